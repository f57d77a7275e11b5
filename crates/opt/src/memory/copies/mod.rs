//! `memcpyopt`: reads memory where it came from, rather than from a copy.
//!
//! - A slot that is only a copy [becomes](slots) what it is a copy of.
//! - A copy of a fill is a fill. A copy of a slot, or a by-value argument in one, that was itself copied there reads the
//!   first source, if nothing may have written either since. The first copy is then often dead.
//! - A short copy or fill becomes loads and stores, which other passes can see through. Where it touches a slot it is
//!   left to `sroa`, which knows the types of the fields.

mod slots;

use raddle_analysis::{Alias, Aliases, Base, Cfg, Dominators, MemoryLocation};
use raddle_base::Result;
use raddle_ir::{Access, Builder, Effects, Flags, Function, Inst, Opcode, OpcodeSet, Passing, Type, Value};
use smallvec::SmallVec;

use super::alignment;
use super::spans::{Budget, Extent, Listing, Operation, Span};
use crate::manager::pass::Context;

pub const BULK: OpcodeSet = OpcodeSet::of(&[Opcode::MemCpy, Opcode::MemMove, Opcode::MemSet]);
/// A copy that takes more loads than this stays whole.
const MAX_PIECES: usize = 8;
/// A longer copy that may overlap costs a test of its direction.
const MAX_OVERLAPPING: u64 = 64;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (cfg, dominators) = (context.analysis::<Cfg>(function), context.analysis::<Dominators>(function));
    let has_slots = function.has_any(&const { OpcodeSet::of(&[Opcode::Alloca]) });
    let mut changed = has_slots && slots::merge(function, context.symbols, &dominators);
    let (aliases, listing) = (context.aliases(function), Listing::new(function, cfg.order().iter().copied()));
    let mut copies = Copies { function, cfg: &cfg, aliases, listing, budget: Budget::FULL };
    for place in 0..copies.listing.operations.len() {
        changed |= match copies.function.opcode(copies.listing.operations[place].value) {
            Opcode::MemCpy | Opcode::MemMove => copies.forward_copy(place).is_some() | copies.rule_out_overlap(place),
            Opcode::Call => copies.forward_arguments(place),
            _ => false,
        };
    }
    let Copies { function, listing, .. } = copies;
    for operation in &listing.operations {
        let is_in_frame = |span: Span| match listing.streams.origin(span.stream).base {
            Base::Symbol(_) => false,
            base => alignment::object(function, context.symbols, base).is_some(),
        };
        if let Some(written) = operation.writes.filter(|_| BULK.contains(function.opcode(operation.value)))
            && !is_in_frame(written)
            && !operation.reads.is_some_and(is_in_frame)
        {
            changed |= expand(function, operation.value, written.size(), context.target.widest_access());
        }
    }
    Ok(changed)
}

struct Copies<'a, 'c> {
    function: &'a mut Function,
    cfg: &'a Cfg,
    aliases: Aliases<'c>,
    listing: Listing,
    budget: Budget,
}

/// Where else the contents of some memory are to be had.
enum Source {
    /// Each byte is this value.
    Fill(Value),
    /// So many bytes into the source of this copy.
    Copy(Operation, u64),
}

impl Copies<'_, '_> {
    fn forward_copy(&mut self, place: usize) -> Option<()> {
        let copy = self.listing.operations[place];
        let (from, to) = (copy.source(self.function)?, copy.target(self.function)?);
        let inst = self.function.inst(copy.value);
        let (opcode, source, access) = match self.source_of(place, &from)? {
            Source::Fill(byte) => (Opcode::MemSet, byte, inst.access()),
            Source::Copy(first, offset) => {
                let whole = first.source(self.function)?;
                if whole.span.stream == to.span.stream && whole.span.start + offset as i64 == to.span.start {
                    self.function.remove(copy.value);
                    self.listing.operations[place] = Operation::GONE;
                    return Some(());
                }
                let may_overlap = copy.may(Effects::WRITES, &whole, self.function, &self.aliases);
                if may_overlap && from.span.size() > MAX_OVERLAPPING {
                    return None;
                }
                let pointer = Builder::before(self.function, copy.value).offset(
                    whole.location.pointer,
                    offset as i64,
                    Flags::INBOUNDS,
                );
                let access = inst.access().with_source_align(whole.location.access.at_offset(offset).source_align());
                (if may_overlap { Opcode::MemMove } else { Opcode::MemCpy }, pointer, access)
            }
        };
        self.function.set_operand(copy.value, 1, source);
        self.function.set_inst(copy.value, Inst { opcode, ..inst }.with_immediate(access.without_tag()));
        self.listing.operations[place] = self.listing.streams.operation(self.function, copy.value);
        Some(())
    }

    /// Makes a `memmove` between places that are apart a `memcpy`.
    fn rule_out_overlap(&mut self, place: usize) -> bool {
        let (function, copy) = (&mut *self.function, self.listing.operations[place]);
        let (Some(from), Some(to)) = (copy.source(function), copy.target(function)) else { return false };
        let inst = function.inst(copy.value);
        let is_apart =
            inst.opcode == Opcode::MemMove && self.aliases.alias(function, &from.location, &to.location) == Alias::No;
        if is_apart {
            function.set_inst(copy.value, Inst { opcode: Opcode::MemCpy, ..inst });
        }
        is_apart
    }

    /// A call copies its by-value arguments itself.
    fn forward_arguments(&mut self, place: usize) -> bool {
        let call = self.listing.operations[place].value;
        let mut changed = false;
        for (index, param) in self.function.callee(call).signature.clone().numbered_params() {
            let Passing::ByValue { pointer: ty, layout, .. } = param.passing else { continue };
            let pointer = self.function.operand(call, index);
            let location = MemoryLocation { pointer, size: Some(layout.size), access: Access::aligned(layout.align) };
            if let Some(span) = self.listing.streams.span(self.function, &location)
                && let Some(Source::Copy(first, offset)) = self.source_of(place, &Extent { span, location })
                && let Some(whole) = first.source(self.function)
                && self.function.ty(whole.location.pointer) == ty
                && whole.location.access.at_offset(offset).source_align() >= layout.align
                && !is_by_value_parameter(self.function, self.listing.streams.origin(whole.span.stream).base)
            {
                let source =
                    Builder::before(self.function, call).offset(whole.location.pointer, offset as i64, Flags::INBOUNDS);
                self.function.set_operand(call, index, source);
                changed = true;
            }
        }
        changed
    }

    /// Looks back from `place`, as far as there is one path, for the copy or the fill that last wrote `extent`.
    fn source_of(&mut self, place: usize, extent: &Extent) -> Option<Source> {
        let (function, listing) = (&*self.function, &self.listing);
        let block = function.block_of(listing.operations[place].value)?;
        let only_predecessor = |&block: &_| if let &[only] = self.cfg.predecessors(block) { Some(only) } else { None };
        let earlier_blocks = std::iter::successors(only_predecessor(&block), only_predecessor).take(8);
        let earlier = (listing.range(block).start..place)
            .rev()
            .chain(earlier_blocks.flat_map(|block| listing.range(block).rev()));
        let earlier = earlier.map(|place| &listing.operations[place]);
        let writes =
            |operation: &Operation, extent: &Extent| operation.may(Effects::WRITES, extent, function, &self.aliases);

        self.budget.renew();
        let mut within_reach = earlier.clone().take_while(|_| self.budget.step()).enumerate();
        let (distance, &last) = within_reach.find(|(_, operation)| writes(operation, extent))?;
        let written = last.writes.filter(|written| written.covers(extent.span))?;
        match function.opcode(last.value) {
            Opcode::MemSet => Some(Source::Fill(function.operand(last.value, 1))),
            Opcode::MemCpy | Opcode::MemMove => {
                // Other memory than a slot was copied to since it is closer at hand.
                let base = listing.streams.origin(written.stream).base;
                let is_slot = matches!(base, Base::Value(base) if function.opcode(base) == Opcode::Alloca);
                let source = last.source(function).filter(|_| is_slot)?;
                let mut since = earlier.take(distance + usize::from(function.opcode(last.value) == Opcode::MemMove));
                (!since.any(|operation| writes(operation, &source)))
                    .then_some(Source::Copy(last, extent.span.start.abs_diff(written.start)))
            }
            _ => None,
        }
    }
}

/// A kernel's has no address that a call could be given.
fn is_by_value_parameter(function: &Function, base: Base) -> bool {
    let Base::Value(base) = base else { return false };
    alignment::param(function, base).is_some_and(|param| matches!(param.passing, Passing::ByValue { .. }))
}

/// Writes a short copy or fill as the fewest aligned accesses. All is read before anything is written.
fn expand(function: &mut Function, bulk: Value, size: u64, widest: u32) -> bool {
    let ([target, source], access) = ([0, 1].map(|index| function.operand(bulk, index)), function.inst(bulk).access());
    let is_fill = function.opcode(bulk) == Opcode::MemSet;
    let unit = if is_fill { access.align() } else { access.align().min(access.source_align()) }.min(widest);
    let at = |offset: u64| Some((offset, 1_u32 << (size - offset).min(unit.into()).checked_ilog2()?));
    let pieces = std::iter::successors(at(0), |&(offset, bytes)| at(offset + u64::from(bytes)));
    if pieces.clone().nth(MAX_PIECES).is_some() {
        return false;
    }
    let mut builder = Builder::before(function, bulk);
    let values = SmallVec::<[Value; MAX_PIECES]>::from_iter(pieces.clone().map(|(offset, bytes)| {
        let ty = if bytes > 4 { Type::I32.vector(bytes / 4) } else { Type::int(8 * bytes) };
        if is_fill {
            let word = builder.resize(Opcode::ZExt, source, ty.element());
            let word = builder.binary_constant(Opcode::Mul, word, u128::MAX / 0xff);
            return if ty.is_vector() { builder.vector(ty, &vec![word; ty.lanes() as usize]) } else { word };
        }
        let pointer = builder.offset(source, offset as i64, Flags::INBOUNDS);
        builder.load(ty, pointer, Access::aligned(access.at_offset(offset).source_align()))
    }));
    for ((offset, _), value) in pieces.zip(values) {
        let pointer = builder.offset(target, offset as i64, Flags::INBOUNDS);
        builder.store(pointer, value, Access::aligned(access.at_offset(offset).align()));
    }
    function.remove(bulk);
    true
}
