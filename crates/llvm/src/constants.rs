//! Operands as the input spells them. They become values only where an instruction uses them.

use std::sync::Arc;

use raddle_base::Result;
use raddle_ir::{AddressSpace, Flags, FloatPredicate, InlineAsm, IntPredicate, Opcode, SymbolId, Type};

use crate::limits::{self, Fuel};
use crate::types::{Ty, Types};
use crate::unit::{GlobalId, GlobalKind, Globals};

raddle_base::id!(
    /// A parameter, a result or a block of the function that is being decoded.
    pub LocalId, "local"
);
raddle_base::id!(
    /// A [`Constant`] in [`Tables`].
    pub ConstantId, "constant"
);

/// A value with its type.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub ty: Ty,
    pub term: Term,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Term {
    Local(LocalId),
    Global(GlobalId),
    /// The bits of a scalar, or of each lane of a vector, extended with their sign.
    Bits(i64),
    /// All zeros, of any type.
    Zero,
    Undef,
    Poison,
    Constant(ConstantId),
}

/// A constant that is too large for a [`Term`].
#[derive(Debug)]
pub enum Constant {
    /// As [`Term::Bits`].
    Wide(u128),
    /// An integer of over 128 bits, the lowest word first. Zeros follow.
    Limbs(Vec<u64>),
    /// An array or a vector of scalars, as it is in memory.
    Bytes(Vec<u8>),
    /// A struct, an array or a vector.
    Elements(Vec<Operand>),
    Expression(Operation, Vec<Operand>),
    Asm(InlineAsm),
    /// An intrinsic that is called but not declared, as newer text allows.
    Intrinsic(String),
    /// It is an error to use it. This names it.
    Foreign(&'static str),
}

/// What both an instruction and a constant expression can do.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// An opcode whose operands have the type of its result.
    Uniform(Opcode, Flags),
    Cast(Opcode, Flags, Ty),
    ICmp(IntPredicate),
    FCmp(FloatPredicate, Flags),
    Select(Flags),
    Freeze,
    /// `getelementptr`, with the type that its first index steps over.
    Index(Ty, Flags),
    ExtractElement,
    InsertElement,
    Shuffle,
}

/// The types and constants of a module. Each thread that decodes bodies adds to its own copy.
#[derive(Clone, Default)]
pub struct Tables {
    pub types: Types,
    pub constants: Vec<Arc<Constant>>,
}

impl Tables {
    pub fn add(&mut self, constant: Constant) -> Term {
        self.constants.push(Arc::new(constant));
        Term::Constant(ConstantId(self.constants.len() as u32 - 1))
    }

    #[inline]
    pub fn bits(&mut self, bits: i128) -> Term {
        i64::try_from(bits).map_or_else(|_| self.add(Constant::Wide(bits as u128)), Term::Bits)
    }

    pub fn constant(&self, term: Term) -> Option<&Arc<Constant>> {
        if let Term::Constant(id) = term { Some(&self.constants[id.0 as usize]) } else { None }
    }

    /// The bits of a literal scalar, or of each lane of a splat, extended with their sign.
    #[inline]
    pub fn literal(&self, operand: Operand) -> Option<i128> {
        let Ty::Plain(ty) = operand.ty else { return None };
        let bits = match operand.term {
            Term::Bits(bits) => i128::from(bits) as u128,
            Term::Zero => 0,
            term => match **self.constant(term)? {
                Constant::Wide(bits) => bits,
                _ => return None,
            },
        };
        ty.is_data().then(|| ty.element().signed(bits))
    }

    /// A member, an element or a lane of a literal constant. `index` is below the length of its type.
    pub fn element(&mut self, whole: Operand, index: u64) -> Result<Operand> {
        let ty = self.types.element(whole.ty).map_or_else(|| self.types.member(whole.ty, index).map(|m| m.ty), Ok)?;
        let len = self.types.len(whole.ty).unwrap_or(0);
        let is_long = self.types.long_bits(whole.ty).is_some();
        let term = match (whole.term, self.constant(whole.term).map(|constant| &**constant), ty) {
            (Term::Zero | Term::Undef | Term::Poison, ..) => whole.term,
            (Term::Bits(_), ..) | (_, Some(Constant::Wide(_)), _) if matches!(whole.ty, Ty::Plain(_)) => whole.term,
            (_, Some(Constant::Wide(bits)), _) if is_long => Term::Bits(bits.unbounded_shr(64 * index as u32) as i64),
            (_, Some(Constant::Limbs(all)), _) if is_long => {
                Term::Bits(all.get(index as usize).map_or(0, |&limb| limb as i64))
            }
            (_, Some(Constant::Elements(all)), _) if all.len() as u64 == len && all[index as usize].ty == ty => {
                all[index as usize].term
            }
            (_, Some(Constant::Bytes(bytes)), Ty::Plain(ty)) if is_bytes_of(bytes, ty, len) => {
                let size = ty.store_size() as usize;
                let bytes = bytes[index as usize * size..][..size].iter().rev();
                Term::Bits(bytes.fold(0, |bits, &byte| bits << 8 | i64::from(byte)))
            }
            _ => refuse!("a constant does not match its type, which is {}", self.types.describe(whole.ty)),
        };
        Ok(Operand { ty, term })
    }
}

/// Whether `bytes` can be `count` scalars of type `ty`.
pub fn is_bytes_of(bytes: &[u8], ty: Type, count: u64) -> bool {
    !ty.is_vector()
        && matches!(ty.bits(), 8 | 16 | 32 | 64)
        && count.checked_mul(ty.store_size().into()) == Some(bytes.len() as u64)
}

/// A scalar that is known once the program is loaded: a number, plus perhaps the address of a symbol.
#[derive(Clone, Copy)]
pub struct Known {
    /// The symbol, and the space that its address is taken in.
    pub address: Option<(SymbolId, AddressSpace)>,
    pub number: i128,
}

/// Evaluates constant expressions, as far as a linker could.
pub struct Evaluator<'a> {
    pub globals: &'a Globals,
    pub tables: &'a mut Tables,
    pub fuel: &'a mut Fuel,
}

impl Evaluator<'_> {
    /// The value of a scalar constant, unless it takes instructions to compute.
    pub fn evaluate(&mut self, operand: Operand, depth: u32) -> Result<Option<Known>> {
        self.descend(depth)?;
        let Ty::Plain(ty) = operand.ty else { return Ok(None) };
        if !ty.is_data() || ty.is_vector() {
            return Ok(None);
        }
        if let Some(number) = self.tables.literal(operand) {
            return Ok(Some(Known { address: None, number }));
        }
        if let Term::Global(id) = operand.term {
            return self.global(id, ty, depth);
        }
        let constant = self.tables.constant(operand.term).cloned();
        let Some(Constant::Expression(operation, operands)) = constant.as_deref() else { return Ok(None) };
        let mut known = Vec::with_capacity(operands.len());
        for &operand in operands {
            let (Some(value), Ty::Plain(ty)) = (self.evaluate(operand, depth + 1)?, operand.ty) else {
                return Ok(None);
            };
            known.push((value, ty));
        }
        let value = match (*operation, &known[..]) {
            (Operation::Cast(opcode, ..), &[(value, from)]) => cast(opcode, value, from, ty),
            (Operation::Uniform(opcode, _), &[(left, a), (right, b)]) if a == ty && b == ty => {
                binary(opcode, left, right)
            }
            (Operation::Index(source, _), [(base, from), indices @ ..]) if *from == ty && ty.is_pointer() => {
                self.offset(source, indices)?.map(|offset| Known { number: base.number + i128::from(offset), ..*base })
            }
            _ => None,
        };
        Ok(value.map(|value| Known { number: ty.signed(value.number as u128), ..value }))
    }

    /// Accounts for one more part of a constant. Bitcode can make constants that are cycles, or huge trees.
    pub fn descend(&mut self, depth: u32) -> Result<()> {
        if depth > limits::NESTING {
            refuse!("a constant contains itself, or is nested more than {} deep", limits::NESTING);
        }
        self.fuel.spend(1)
    }

    fn global(&mut self, id: GlobalId, ty: Type, depth: u32) -> Result<Option<Known>> {
        let global = &self.globals[id];
        if ty != Type::pointer(global.space) {
            refuse!("a global of type `{}` is used as `{ty}`", Type::pointer(global.space));
        }
        match global.kind {
            GlobalKind::Alias(aliasee) if aliasee.ty == Ty::Plain(ty) => self.evaluate(aliasee, depth + 1),
            _ if global.symbol == SymbolId::NONE => {
                refuse!("`{}` has no address: it is built in, or its type is not supported", global.name.escape_debug())
            }
            _ => Ok(Some(Known { address: Some((global.symbol, global.space)), number: 0 })),
        }
    }

    fn offset(&mut self, source: Ty, indices: &[(Known, Type)]) -> Result<Option<i64>> {
        let (mut path, mut offset) = (Path::new(source), 0_i64);
        for (index, ty) in indices {
            if index.address.is_some() || !ty.is_int() {
                return Ok(None);
            }
            if let Step::Bytes(bytes) = path.step(&mut self.tables.types, Some(index.number))? {
                offset = offset.wrapping_add(bytes);
            }
        }
        Ok(Some(offset))
    }
}

fn cast(opcode: Opcode, value: Known, from: Type, to: Type) -> Option<Known> {
    let same_width = from.bits() == to.bits();
    match (opcode, value.address) {
        (Opcode::AddrSpaceCast, Some((symbol, _))) if from.is_pointer() => {
            Some(Known { address: Some((symbol, to.space()?)), ..value })
        }
        (Opcode::AddrSpaceCast, None) if value.number == 0 => Some(value),
        (Opcode::PtrToInt, Some(_)) if same_width && to.is_int() => Some(value),
        (Opcode::IntToPtr, Some((_, space))) if to.space() == Some(space) => Some(value),
        (Opcode::SExt | Opcode::Bitcast, None) => Some(value),
        (Opcode::Trunc | Opcode::ZExt | Opcode::PtrToInt | Opcode::IntToPtr, None) => {
            Some(Known { number: value.number & from.mask() as i128, ..value })
        }
        _ => None,
    }
}

fn binary(opcode: Opcode, left: Known, right: Known) -> Option<Known> {
    let (a, b) = (left.number, right.number);
    let (address, number) = match (opcode, left.address, right.address) {
        (Opcode::Add, address, None) | (Opcode::Add, None, address) => (address, a.wrapping_add(b)),
        (Opcode::Sub, address, None) => (address, a.wrapping_sub(b)),
        (Opcode::Sub, first, second) if first == second => (None, a.wrapping_sub(b)),
        (Opcode::Mul, None, None) => (None, a.wrapping_mul(b)),
        (Opcode::Xor, None, None) => (None, a ^ b),
        _ => return None,
    };
    Some(Known { address, number })
}

/// The way of a `getelementptr` into a type, index by index.
pub struct Path {
    ty: Ty,
    is_first: bool,
}

/// What one index adds to an address.
pub enum Step {
    Bytes(i64),
    /// The index times so many bytes.
    Scaled(u64),
}

impl Path {
    #[inline]
    pub fn new(source: Ty) -> Self {
        Self { ty: source, is_first: true }
    }

    /// Takes the next index, which may be a known one.
    #[inline]
    pub fn step(&mut self, types: &mut Types, index: Option<i128>) -> Result<Step> {
        if !std::mem::take(&mut self.is_first) {
            let Some(element) = types.element(self.ty) else {
                let Some(index) = index else {
                    refuse!("an index into {} must be a constant", types.describe(self.ty))
                };
                let member = types.member(self.ty, index as u64)?;
                self.ty = member.ty;
                return Ok(Step::Bytes(member.offset as i64));
            };
            self.ty = element;
        }
        Ok(match index {
            Some(0) => Step::Bytes(0),
            Some(index) => Step::Bytes((index as i64).wrapping_mul(types.layout(self.ty)?.size as i64)),
            None => Step::Scaled(types.layout(self.ty)?.size),
        })
    }
}
