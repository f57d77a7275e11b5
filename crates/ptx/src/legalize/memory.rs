//! Loads and stores that no one instruction does, and copies and fills of blocks.
//!
//! PTX faults on an access that is not aligned to its size, so a piece is never larger than its proven alignment.

use raddle_base::{Position, Result, bail};
use raddle_ir::{Access, Inst, Opcode, Ordering, Scope, Type};
use raddle_legalize::bits::Stream;
use raddle_legalize::{Operand, Term, Terms};

use crate::select::is_private;

/// The most bytes that one instruction moves.
const WIDEST: u32 = 16;
/// A block of up to so many pieces is copied or filled without a loop.
const UNROLLED_PIECES: u128 = 32;

pub(super) fn load(ty: Type, pointer: Term, access: Access) -> Result<Term> {
    let access = needed_ordering(pointer, ty, access)?;
    if access.ordering() != Ordering::NotAtomic {
        return Ok(pointer.load(Type::int(ty.bits()), access).reinterpret(ty));
    }
    let pieces = pieces(ty.store_size().into(), access.align(), word_for(ty));
    let words = pieces.flat_map(|(offset, piece)| pointer.offset(offset).load(piece, access.at_offset(offset)).lanes());
    Ok(Stream::new(&Terms::from_iter(words)).take(ty))
}

pub(super) fn store<'a>(pointer: Term<'a>, value: Term<'a>, access: Access) -> Result<()> {
    let access = needed_ordering(pointer, value.ty, access)?;
    if access.ordering() != Ordering::NotAtomic {
        pointer.store(value.bits(), access);
        return Ok(());
    }
    let lanes = value.lanes();
    let mut stream = Stream::new(&lanes);
    for (offset, piece) in pieces(value.ty.store_size().into(), access.align(), word_for(value.ty)) {
        pointer.offset(offset).store(stream.take(piece), access.at_offset(offset));
    }
    Ok(())
}

/// The access, but not atomic if no other thread can write there. One that stays atomic cannot be split.
pub(super) fn needed_ordering(pointer: Term, ty: Type, access: Access) -> Result<Access> {
    if is_private(&pointer.code.builder(), pointer.value) {
        return Ok(access.with_atomic(Ordering::NotAtomic, Scope::Default));
    }
    if access.ordering() != Ordering::NotAtomic && (access.align() < ty.store_size() || ty.store_size() > WIDEST) {
        bail!(Position::NONE, "an atomic access of type {ty} must be aligned to its size, of at most {WIDEST} bytes");
    }
    Ok(access)
}

/// The size of the words that a value of this type is best moved in.
fn word_for(ty: Type) -> u32 {
    if ty.element().bits() > 32 { 8 } else { 4 }
}

/// The offsets and types of the fewest accesses that cover so many bytes. Those above `word` bytes are vectors.
fn pieces(size: u64, align: u32, word: u32) -> impl Iterator<Item = (u64, Type)> + Clone {
    let at = move |offset: u64| {
        let bytes = 1 << (size - offset).min(align.min(WIDEST).into()).checked_ilog2()?;
        Some((offset, if bytes > word { Type::int(word * 8).vector(bytes / word) } else { Type::int(bytes * 8) }))
    };
    std::iter::successors(at(0), move |&(offset, ty)| at(offset + u64::from(ty.store_size())))
}

/// A `MemCpy`, `MemMove` or `MemSet`. For the last, `from` is the byte.
pub(super) fn block<'a>(inst: &Inst, to: Term<'a>, from: Term<'a>, length: Term<'a>) {
    let (code, access) = (to.code, inst.access());
    let align = if inst.opcode == Opcode::MemSet { access.align() } else { access.align().min(access.source_align()) };
    let unit = align.min(WIDEST);
    let access = Access::aligned(unit).with_volatile(access.is_volatile());
    // Moves `size` bytes at `start`. It reads them all before it writes any, so the two places may overlap.
    let transfer = |start: Term<'a>, size: u64, access: Access| {
        let pieces = pieces(size, access.align(), 4);
        let values = Terms::from_iter(pieces.clone().map(|(offset, ty)| match inst.opcode {
            Opcode::MemSet => repeated(from, ty),
            _ => from.plus(start).offset(offset).load(ty, access.at_offset(offset)),
        }));
        pieces
            .zip(values)
            .for_each(|((offset, _), value)| to.plus(start).offset(offset).store(value, access.at_offset(offset)));
    };

    let step = u128::from(unit);
    match length.constant() {
        Some(size) if size <= UNROLLED_PIECES * step => transfer(0.like(length), size as u64, access),
        size if inst.opcode == Opcode::MemMove => {
            let step = if size.is_some_and(|size| size % step == 0) { step } else { 1 };
            let [to, from] =
                [to, from].map(|end| if to.ty == from.ty { end } else { end.cast(Opcode::AddrSpaceCast, Type::PTR) });
            let (is_backwards, last) = (from.below(to), length - step);
            code.count_up(length, step, |index| {
                transfer(index.unless(is_backwards, last - index), step as u64, access.with_align(step as u32));
            });
        }
        size => {
            let (whole, rest) = (length & !(step - 1), length & (step - 1));
            code.count_up(whole, step, |index| transfer(index, unit.into(), access));
            match size {
                Some(size) => transfer(whole, (size % step) as u64, access),
                None => code.count_up(rest, 1, |index| transfer(whole + index, 1, access.with_align(1))),
            }
        }
    }
}

/// The value of this type that has `byte` in each of its bytes.
fn repeated(byte: Term, ty: Type) -> Term {
    let word = if ty == Type::I8 { byte } else { byte.to(ty.element()) * (u128::MAX / 0xff) };
    if ty.is_vector() { byte.code.vector(&Terms::from_elem(word, ty.lanes() as usize)) } else { word }
}
