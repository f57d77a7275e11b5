//! Addresses, loads, stores, atomics and fences.
//!
//! Orderings map to the PTX memory model as NVIDIA's atomics ABI says: a sequentially consistent operation is a
//! `fence.sc` and then the acquiring (for a store, the releasing) operation.

use raddle_base::{Position, Result, bail};
use raddle_ir::{
    Access, AddressSpace, Function, Inst, Opcode, Ordering, ParamFlags, Passing, Scope, SymbolId, Type, Value,
    VariableKind,
};

use super::Emitter;
use super::operands::{Operand, Source};
use super::plan::Step;
use crate::Needs;
use crate::abi::{Convention, MODERN_SM};
use crate::module::{Context, home_space, parameter_owner};
use crate::registers::{Class, Register, parts, state_space};
use crate::select::{self, POINTER_STEPS, WIDE_ATOMICS};
use crate::text::{List, Offset, Piece, Text, put, statement};

/// What `alloca`, `stacksave` and `stackrestore` need.
pub(super) const DYNAMIC_STACK: Needs = Needs::NOTHING.ptx(7, 3);
/// What a 128-bit register needs.
pub(super) const WIDE_REGISTERS: Needs = Needs::NOTHING.ptx(8, 3);

/// What an address starts from.
#[derive(Clone, Copy)]
pub(super) enum Base {
    Pointer(Value),
    Slot(Value),
    Symbol(SymbolId),
    /// The by-value parameter of a kernel that has this number, and whether its address may be taken.
    Param(usize, bool),
}

/// An address as PTX has it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub base: Base,
    offset: i64,
    space: AddressSpace,
}

/// What an instruction does at an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    Write,
}

/// Finds the [`Place`] of a pointer. The plan and the emitter both ask it, so they agree.
pub(super) struct Addressing<'a> {
    pub context: &'a Context<'a>,
    pub function: &'a Function,
    pub convention: Convention,
}

impl Addressing<'_> {
    /// Absorbs constant offsets, and names the object and its own space where they are known.
    #[inline]
    pub fn place(&self, pointer: Value, usage: Use) -> Place {
        let space = self.function.ty(pointer).space_or_generic();
        let (mut base, mut offset) = (pointer, 0_i64);
        for _ in 0..POINTER_STEPS {
            let (inner, step) = self.function.base_and_offset(base);
            if inner == base || !is_small(offset.saturating_add(step)) {
                break;
            }
            (base, offset) = (inner, offset + step);
        }
        let fits = |object: &Place| match object.space {
            _ if !is_small(object.offset) || !is_small(object.offset + offset) => false,
            AddressSpace::GENERIC => false,
            own if own == space => true,
            AddressSpace::PARAM | AddressSpace::CONSTANT if usage == Use::Write => false,
            _ => space == AddressSpace::GENERIC,
        };
        match self.object(base).filter(fits) {
            Some(object) => Place { offset: object.offset + offset, ..object },
            None => Place { base: Base::Pointer(base), offset, space },
        }
    }

    /// The place that a pointer names outright, perhaps through a cast. A function's is in the generic space.
    #[inline]
    pub fn object(&self, pointer: Value) -> Option<Place> {
        let function = self.function;
        let is_cast = function.opcode(pointer) == Opcode::AddrSpaceCast;
        let object = if is_cast { function.operand(pointer, 0) } else { pointer };
        match function.opcode(object) {
            Opcode::Alloca => Some(Place { base: Base::Slot(object), offset: 0, space: AddressSpace::LOCAL }),
            Opcode::Address => {
                let (id, offset) = function.as_address(object)?;
                let memory = self.context.symbols[id]
                    .variable()
                    .filter(|variable| matches!(variable.kind, VariableKind::Plain | VariableKind::Managed));
                Some(Place { base: Base::Symbol(id), offset, space: memory.map_or(AddressSpace::GENERIC, home_space) })
            }
            Opcode::Param if self.convention == Convention::Kernel => {
                let mut params = function.signature.numbered_params().enumerate();
                let (number, (_, param)) = params.find(|(_, (first, param))| {
                    *first == object.0 as usize && matches!(param.passing, Passing::ByValue { .. })
                })?;
                let base = Base::Param(number, param.flags.contains(ParamFlags::GRID_CONSTANT));
                Some(Place { base, offset: 0, space: AddressSpace::PARAM })
            }
            _ => None,
        }
    }
}

fn is_small(offset: i64) -> bool {
    i32::try_from(offset).is_ok()
}

/// The value whose low bits a store of `value` may write in its place.
pub(super) fn stored_value(function: &Function, value: Value) -> Value {
    let source = (function.opcode(value) == Opcode::Trunc).then(|| function.operand(value, 0));
    source.filter(|&source| parts(function.ty(source)).is_none()).unwrap_or(value)
}

/// The text of a [`Place`].
#[derive(Clone, Copy)]
enum Start<'a> {
    Register(Register),
    Name(&'a str),
    Param(&'a str, usize),
}

impl Piece for Start<'_> {
    #[inline]
    fn write(self, text: &mut Text) {
        match self {
            Self::Register(register) => register.write(text),
            Self::Name(name) => name.write(text),
            Self::Param(function, number) => put!(*text, function, "_param_", number),
        }
    }
}

/// The operand of a memory instruction, and the suffix for its space.
#[derive(Clone, Copy)]
struct Address<'a> {
    start: Start<'a>,
    offset: i64,
    space: AddressSpace,
    suffix: &'static str,
}

impl Piece for Address<'_> {
    #[inline]
    fn write(self, text: &mut Text) {
        put!(*text, "[", self.start, Offset(self.offset), "]");
    }
}

/// The suffixes for the type of a load or a store.
#[derive(Clone, Copy)]
struct Moved(Type, Opcode);

impl Piece for Moved {
    #[inline]
    fn write(self, text: &mut Text) {
        let mut bits = self.0.bits();
        if select::is_lanes(self.0) {
            put!(*text, ".v", self.0.lanes());
            bits = self.0.element().bits();
        }
        match self.1 {
            Opcode::SExt => put!(*text, ".s"),
            Opcode::ZExt => put!(*text, ".u"),
            _ => put!(*text, ".b"),
        }
        put!(*text, bits, " ");
    }
}

impl<'a> Emitter<'a> {
    fn addressing(&self) -> Addressing<'a> {
        Addressing { context: self.context, function: self.function, convention: self.convention }
    }

    /// The value of a symbol's address, a stack slot, a kernel's by-value parameter or an `AddrSpaceCast`.
    pub fn address_of(&mut self, pointer: Value) -> Result<Operand> {
        let function = self.function;
        let space_of = |value| function.ty(value).space_or_generic();
        let Some(place) = self.addressing().object(pointer) else {
            let source = function.operand(pointer, 0);
            return self.convert_space(self.operand(source), space_of(source), space_of(pointer));
        };
        if matches!(place.base, Base::Param(_, false)) && space_of(pointer) != AddressSpace::PARAM {
            bail!(Position::NONE, "the address of a kernel's by-value parameter is taken: run `lower-args` first");
        }
        if function.ty(pointer).bits() != 64 {
            bail!(Position::NONE, "no variable has an address of type {}", function.ty(pointer));
        }
        let (start, offset) = self.start(place)?;
        let mut register = self.register(Class::B64);
        statement!(self.text, "mov.u64 ", register, ", ", start);
        if offset != 0 {
            let base = std::mem::replace(&mut register, self.register(Class::B64));
            statement!(self.text, "add.s64 ", register, ", ", base, ", ", offset);
        }
        match place.space {
            AddressSpace::GENERIC => Ok(Operand::Register(register)),
            own => self.convert_space(Operand::Register(register), own, space_of(pointer)),
        }
    }

    pub fn convert_space(&mut self, mut pointer: Operand, from: AddressSpace, to: AddressSpace) -> Result<Operand> {
        for (direction, space) in [("cvta", from), ("cvta.to", to)] {
            if from != to && space != AddressSpace::GENERIC {
                let suffix = self.space_suffix(space)?;
                if space == AddressSpace::PARAM {
                    self.require(const { Needs::NOTHING.ptx(7, 7) }, "the address of a kernel's parameter")?;
                }
                let (source, result) = (self.in_register(pointer, Class::B64), self.register(Class::B64));
                statement!(self.text, direction, suffix, ".u64 ", result, ", ", source);
                pointer = Operand::Register(result);
            }
        }
        Ok(pointer)
    }

    #[inline]
    pub fn space_suffix(&mut self, space: AddressSpace) -> Result<&'static str> {
        let Some((suffix, needs)) = state_space(space) else {
            bail!(Position::NONE, "PTX cannot load from, store to or convert address space {}", space.number());
        };
        self.require(needs, "the shared memory of a cluster")?;
        Ok(suffix)
    }

    #[inline]
    fn start(&mut self, place: Place) -> Result<(Start<'a>, i64)> {
        Ok(match (place.base, place.offset) {
            (Base::Pointer(pointer), offset) => {
                (Start::Register(self.in_register(self.operand(pointer), Class::B64)), offset)
            }
            (Base::Slot(slot), offset) => match self.plan.steps[slot] {
                Step::Slot(start) => (Start::Name(self.frame), offset + i64::from(start)),
                _ => unreachable!("the plan gives every slot that is used its offset"),
            },
            (Base::Symbol(id), offset) => (Start::Name(self.refer_to(id)?), offset),
            (Base::Param(number, _), _) if self.slots.params[number].is_empty() => {
                (Start::Register(self.in_register(Operand::ZERO, Class::B64)), 0)
            }
            (Base::Param(number, _), offset) => (Start::Param(self.name, number), offset),
        })
    }

    /// The name of a symbol, which the module then declares.
    pub fn refer_to(&mut self, id: SymbolId) -> Result<&'a str> {
        let name: &str = &self.context.names[id];
        if parameter_owner(name) == Some(self.name) {
            bail!(Position::NONE, "the name `{name}` is that of a parameter in PTX: rename the symbol");
        }
        self.referenced.push(id);
        Ok(name)
    }

    #[inline]
    fn address(&mut self, pointer: Value, usage: Use) -> Result<Address<'a>> {
        let place = self.addressing().place(pointer, usage);
        let suffix = self.space_suffix(place.space)?;
        if usage == Use::Write && matches!(place.space, AddressSpace::CONSTANT | AddressSpace::PARAM) {
            bail!(Position::NONE, "a store to address space {}, which is read-only", place.space.number());
        }
        let (start, offset) = self.start(place)?;
        Ok(Address { start, offset, space: place.space, suffix })
    }

    #[inline]
    pub fn load(&mut self, value: Value, inst: &Inst, step: Step) -> Result<Operand> {
        let address = self.address(inst.args[0], Use::Read)?;
        let access = inst.access();
        let (order, scope) = self.semantics(Opcode::Load, access, address.space);
        let is_read_only = access.is_invariant() && access.is_plain() && address.space == AddressSpace::GLOBAL;
        let head = ((("ld", order), scope), (address.suffix, if is_read_only { ".nc" } else { "" }));
        if inst.ty == Type::I128 {
            self.require_wide(scope, WIDE_REGISTERS)?;
            return Ok(self.with_wide(&[], |text| statement!(*text, head, ".b128 %wide, ", address)));
        }
        let (ty, extension) = match step {
            Step::Extending(user) => (self.function.ty(user), self.function.opcode(user)),
            _ => (inst.ty, Opcode::Load),
        };
        let result = self.home(value).unwrap_or_else(|| self.fresh(ty));
        put!(self.text, "\t", head, Moved(inst.ty, extension));
        self.put_bits(result, ty);
        put!(self.text, ", ", address, ";\n");
        Ok(result)
    }

    #[inline]
    pub fn store(&mut self, inst: &Inst) -> Result<()> {
        let address = self.address(inst.args[0], Use::Write)?;
        let (order, scope) = self.semantics(Opcode::Store, inst.access(), address.space);
        let (ty, head) = (self.function.ty(inst.args[1]), ((("st", order), scope), address.suffix));
        let operand = self.operand(stored_value(self.function, inst.args[1]));
        if ty == Type::I128 {
            self.require_wide(scope, WIDE_REGISTERS)?;
            put!(self.text, "\t{\n");
            self.declare_wide("%wide", Some(operand));
            put!(self.text, "\t", head, ".b128 ", address, ", %wide;\n\t}\n");
            return Ok(());
        }
        put!(self.text, "\t", head, Moved(ty, Opcode::Store), address, ", ");
        self.put_bits(operand, ty);
        put!(self.text, ";\n");
        Ok(())
    }

    /// Writes an operand as plain bits, and one with lanes in braces.
    #[inline]
    fn put_bits(&mut self, operand: Operand, ty: Type) {
        if !select::is_lanes(ty) {
            return put!(self.text, operand.bits(ty));
        }
        let lanes = self.leaves(operand, ty);
        put!(self.text, "{", List(lanes.iter().map(|&(lane, ty)| lane.bits(ty))), "}");
    }

    /// An `AtomicRmw` or a `CmpXchg`.
    pub fn atomic(&mut self, value: Value, inst: &Inst) -> Result<Operand> {
        let function = self.function;
        let (operation, needs) = match (inst.opcode, inst.ty.bits()) {
            (Opcode::CmpXchg, 16) => (".cas.b16", const { Needs::NOTHING.ptx(6, 3) }),
            (Opcode::CmpXchg, 32) => (".cas.b32", Needs::NOTHING),
            (Opcode::CmpXchg, 64) => (".cas.b64", Needs::NOTHING),
            (Opcode::CmpXchg, _) => (".cas.b128", WIDE_ATOMICS),
            _ => select::atomic(inst.access().operation(), inst.ty).expect("the operation is legal"),
        };
        self.require(needs, format_args!("an atomic operation on {}", inst.ty))?;
        let address = self.address(function.operand(value, 0), Use::Write)?;
        let (order, scope) = self.semantics(inst.opcode, inst.access(), address.space);
        let head = ((("atom", order), scope), (address.suffix, operation));
        let operands: smallvec::SmallVec<[_; 2]> =
            function.operands(value).skip(1).map(|operand| self.operand(operand)).collect();
        if inst.ty == Type::I128 {
            self.require_wide(scope, needs)?;
            let inputs = List((0..operands.len()).map(|index| ("%wide", index)));
            return Ok(self.with_wide(&operands, |text| statement!(*text, head, " %wide, ", address, ", ", inputs)));
        }
        let is_typed = operation.starts_with(".add");
        let sources: smallvec::SmallVec<[Source; 2]> = operands
            .iter()
            .map(|&operand| if is_typed { self.source(operand, inst.ty) } else { operand.bits(inst.ty) })
            .collect();
        let result = self.register(Class::of(inst.ty));
        statement!(self.text, head, " ", result, ", ", address, ", ", List(sources));
        Ok(Operand::Register(result))
    }

    fn require_wide(&mut self, scope: &str, needs: Needs) -> Result<()> {
        self.require(if scope == ".sys" { needs.ptx(8, 4) } else { needs }, "an atomic operation on i128")
    }

    /// Writes an instruction that reads `%wide0` and so on, and gives `%wide`.
    fn with_wide(&mut self, inputs: &[Operand], write: impl FnOnce(&mut Text)) -> Operand {
        put!(self.text, "\t{\n");
        self.declare_wide("%wide", None);
        inputs.iter().enumerate().for_each(|(index, &input)| self.declare_wide(("%wide", index), Some(input)));
        write(&mut self.text);
        let result = self.read_wide("%wide");
        put!(self.text, "\t}\n");
        result
    }

    /// The suffixes for an access's ordering and scope. It writes the fence that must come first, if one must.
    #[inline]
    fn semantics(&mut self, opcode: Opcode, access: Access, space: AddressSpace) -> (&'static str, &'static str) {
        if access.is_plain() || matches!(space, AddressSpace::LOCAL | AddressSpace::CONSTANT | AddressSpace::PARAM) {
            return ("", "");
        }
        let is_update = matches!(opcode, Opcode::AtomicRmw | Opcode::CmpXchg);
        if is_update && access.scope() == Scope::Default && self.context.options.target.sm() < MODERN_SM {
            // NVIDIA's older compiler ignores the ordering, and what was written for it brings its own fences.
            return ("", "");
        }
        let scope = self.scope(access.scope());
        let order = match access.ordering() {
            Ordering::NotAtomic => return (".volatile", ""),
            // This is what a bare `atom` means.
            Ordering::Relaxed if is_update && scope == ".gpu" => return ("", ""),
            Ordering::Relaxed => ".relaxed",
            Ordering::Acquire => ".acquire",
            Ordering::Release => ".release",
            Ordering::AcquireRelease => ".acq_rel",
            Ordering::Sequential => {
                statement!(self.text, "fence.sc", scope);
                if opcode == Opcode::Store { ".release" } else { ".acquire" }
            }
        };
        (order, scope)
    }

    /// A wider scope is always correct, and stands in for one that PTX or the target lacks.
    fn scope(&self, scope: Scope) -> &'static str {
        let sm = self.context.options.target.sm();
        match scope {
            Scope::Thread | Scope::Block => ".cta",
            Scope::Cluster if sm >= 90 => ".cluster",
            Scope::Cluster | Scope::Device => ".gpu",
            Scope::Default | Scope::System => ".sys",
        }
    }

    pub fn fence(&mut self, access: Access) -> Result<()> {
        if access.scope() != Scope::Thread {
            let order = if access.ordering() == Ordering::Sequential { ".sc" } else { ".acq_rel" };
            statement!(self.text, "fence", order, self.scope(access.scope()));
        }
        Ok(())
    }

    pub fn dynamic_alloca(&mut self, inst: &Inst) -> Result<Operand> {
        self.require(DYNAMIC_STACK, "an `alloca` of variable size")?;
        let (size, slot) = (self.in_register(self.operand(inst.args[0]), Class::B64), self.register(Class::B64));
        statement!(self.text, "alloca.u64 ", slot, ", ", size, ", ", inst.access().align().max(8));
        let space = inst.ty.space_or_generic();
        self.convert_space(Operand::Register(slot), AddressSpace::LOCAL, space)
    }
}
