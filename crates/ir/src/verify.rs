//! Checks that a function is well formed. All input passes through here, so passes and back ends can trust it.

use raddle_base::{Error, Position, Result, Table, View, bail};

use crate::cfg::{Cfg, Dominators};
use crate::{AtomicOperation, Block, Function, Inst, Module, Opcode, Ordering, Properties, Shape, Type, Value};

/// Checks every function of a module.
pub fn module(module: &Module) -> Result<()> {
    for (id, body) in module.functions() {
        let symbol = &module.symbols[id];
        function(body).map_err(|error| error.or_at(symbol.position).in_function(&symbol.name))?;
    }
    Ok(())
}

/// Checks the reachable blocks of a function: their structure, their types, and that definitions dominate uses.
pub fn function(function: &Function) -> Result<()> {
    let cfg = Cfg::new(function);
    let mut verifier = Verifier {
        function,
        dominators: Dominators::new(&cfg),
        cfg: &cfg,
        seen: View::empty(function.value_count()),
        last_phi: Table::filled(function.block_count(), Value::NONE),
    };
    cfg.order().iter().try_for_each(|&block| verifier.block(block))
}

struct Verifier<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    dominators: Dominators,
    seen: View<Value>,
    /// For each block, the last phi that named it as a predecessor.
    last_phi: Table<Block, Value>,
}

impl Verifier<'_> {
    fn block(&mut self, block: Block) -> Result<()> {
        let function = self.function;
        let Some(last) = function.last(block) else {
            let from = self.cfg.predecessors(block).first().map(|&from| function.origin(function.terminator(from)));
            bail!(from.unwrap_or(function.origin).position, "control reaches a block that is empty or not defined");
        };
        let mut in_phis = true;
        for value in function.insts(block) {
            let inst = function.inst(value);
            let at = |error: Error| error.or_at(function.origin(value).position);
            in_phis &= inst.opcode == Opcode::Phi;
            let misplaced = match inst.opcode {
                opcode if opcode.is(Properties::ENDS_BLOCK) != (value == last) => {
                    "a block must end in its one terminator"
                }
                _ if value == last && function.targets(value).contains(&Block::ENTRY) => {
                    "nothing may branch to the entry block"
                }
                Opcode::Alloca if block != Block::ENTRY => "a fixed stack slot must be in the entry block",
                Opcode::Phi if !in_phis => "a phi must stand at the start of its block",
                Opcode::Load | Opcode::Store
                    if inst.access().tag() != 0 && function.tags.of(inst.access()).is_none() =>
                {
                    "an access has an alias tag that its function lacks"
                }
                _ => {
                    self.instruction(value, &inst, block).map_err(at)?;
                    self.seen.insert(value);
                    continue;
                }
            };
            bail!(function.origin(value).position, "{misplaced}");
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, value: Value, inst: &Inst, block: Block) -> Result<()> {
        let function = self.function;
        let is_well_typed = if inst.opcode.shape() == Shape::List || inst.opcode == Opcode::Result {
            match inst.opcode {
                Opcode::Phi => self.phi(value, block)?,
                _ => {
                    function.operands(value).try_for_each(|operand| self.available(operand, block, Some(&self.seen)))?
                }
            }
            accepts_list(function, value)
        } else {
            let (mut types, arity) = ([Type::VOID; 3], inst.opcode.arity());
            for (ty, &operand) in types.iter_mut().zip(&inst.args[..arity]) {
                self.available(operand, block, Some(&self.seen))?;
                *ty = function.ty(operand);
            }
            accepts(inst, &types[..arity])
        };
        if is_well_typed {
            Ok(())
        } else {
            Err(type_error(inst, function.operands(value).map(|operand| function.ty(operand))))
        }
    }

    fn phi(&mut self, phi: Value, block: Block) -> Result<()> {
        const MISMATCH: &str = "a phi must have one value for each predecessor of its block";
        let mut count = 0;
        for (from, value) in self.function.incoming(phi).filter(|&(from, _)| self.cfg.is_reachable(from)) {
            if std::mem::replace(&mut self.last_phi[from], phi) == phi {
                return Err(Error::new(Position::NONE, MISMATCH));
            }
            self.available(value, from, None)?;
            count += 1;
        }
        let predecessors = self.cfg.predecessors(block);
        let matches = count == predecessors.len() && predecessors.iter().all(|&from| self.last_phi[from] == phi);
        if matches && count > 0 { Ok(()) } else { Err(Error::new(Position::NONE, MISMATCH)) }
    }

    /// Whether `value` may be used in `block`: after the instructions of `earlier`, or at its end.
    #[inline]
    fn available(&self, value: Value, block: Block, earlier: Option<&View<Value>>) -> Result<()> {
        let available = match self.function.block_of(value) {
            Some(home) if home == block => earlier.is_none_or(|earlier| earlier.contains(value)),
            Some(home) => self.dominators.dominates(home, block),
            None => self.function.opcode(value).is_constant() || self.function.opcode(value) == Opcode::Param,
        };
        if available {
            Ok(())
        } else {
            Err(Error::new(Position::NONE, "a value is used where its definition does not dominate"))
        }
    }
}

/// The rules of instructions with any number of operands, and of those that pick their results.
fn accepts_list(function: &Function, value: Value) -> bool {
    let inst = function.inst(value);
    let mut types = function.operands(value).map(|operand| function.ty(operand));
    match inst.opcode {
        Opcode::Phi => inst.ty.is_data() && types.all(|ty| ty == inst.ty),
        Opcode::BuildVector => {
            inst.ty.is_vector() && types.len() == inst.ty.lanes() as usize && types.all(|ty| ty == inst.ty.element())
        }
        Opcode::Call | Opcode::Intrinsic | Opcode::Asm => {
            let signature = &function.callee(value).signature;
            (inst.opcode != Opcode::Call || types.next_back().is_some_and(Type::is_pointer))
                && inst.ty == signature.call_type()
                && types.eq(signature.param_types())
        }
        Opcode::Result => {
            function.opcode(inst.args[0]).is(Properties::CALLS)
                && types.eq([Type::TUPLE])
                && function.callee(inst.args[0]).signature.result_types().nth(inst.immediate() as usize)
                    == Some(inst.ty)
        }
        Opcode::Return => types.eq(function.signature.result_types()),
        Opcode::Switch => {
            let mut cases = Vec::from_iter(function.operands(value).skip(1));
            cases.sort_unstable();
            types.next().is_some_and(|first| first.is_int() && types.all(|ty| ty == first))
                && cases.iter().all(|&case| function.opcode(case) == Opcode::Const)
                && cases.windows(2).all(|pair| pair[0] != pair[1])
        }
        _ => {
            let count = types.len();
            let types: [Type; 3] = std::array::from_fn(|_| types.next().unwrap_or(Type::VOID));
            count <= 3 && accepts(&inst, &types[..count])
        }
    }
}

/// Checks an instruction of up to three operands, before it is built: the builder trusts its caller.
///
/// Only the opcode, the type and the immediate of `inst` count. Pointers may convert to and from any integer.
#[inline]
pub fn check_types(inst: &Inst, operands: &[Type]) -> Result<()> {
    let sized = match (inst.opcode, operands) {
        (Opcode::PtrToInt, &[from]) if inst.ty.element().is_int() && from.is_data() => {
            accepts(&Inst { ty: inst.ty.with_element(from.as_int()), ..*inst }, operands)
        }
        (Opcode::IntToPtr, &[from]) if from.element().is_int() && inst.ty.is_data() => {
            accepts(inst, &[from.with_element(inst.ty.as_int())])
        }
        _ => accepts(inst, operands),
    };
    if sized { Ok(()) } else { Err(type_error(inst, operands.iter().copied())) }
}

#[inline]
fn accepts(inst: &Inst, operands: &[Type]) -> bool {
    use Opcode::*;
    let ty = inst.ty;
    let uniform = |arity| operands.len() == usize::from(arity) && operands.iter().all(|&operand| operand == ty);
    let condition = |of: Type| of.with_element(Type::I1);
    match (inst.opcode, inst.opcode.shape(), operands) {
        (ByteSwap, ..) if !ty.element().bits().is_multiple_of(16) => false,
        (_, Shape::Int(arity), _) => ty.element().is_int() && uniform(arity),
        (_, Shape::Float(arity), _) => ty.element().is_float() && uniform(arity),
        (opcode, Shape::Cast, &[from]) => from.is_data() && ty.is_data() && can_cast(opcode, from, ty),
        (ICmp, _, &[a, b]) => a == b && (a.element().is_int() || a.element().is_pointer()) && ty == condition(a),
        (FCmp, _, &[a, b]) => a == b && a.element().is_float() && ty == condition(a),
        (Select, _, &[test, a, b]) => ty.is_data() && a == ty && b == ty && (test == Type::I1 || test == condition(ty)),
        (Freeze, ..) => ty.is_data() && uniform(1),
        (PtrAdd, _, &[pointer, offset]) => ty.element().is_pointer() && pointer == ty && offset == ty.as_int(),
        (ExtractElement, _, &[vector, Type::I32]) => vector.is_vector() && ty == vector.element(),
        (InsertElement, _, &[vector, element, Type::I32]) => ty.is_vector() && vector == ty && element == ty.element(),
        (Alloca, _, []) | (DynamicAlloca, _, [Type::I64]) => ty.is_pointer(),
        (Branch, _, [Type::I1]) | (Jump | Unreachable, _, []) => true,
        (Fence, _, []) => inst.access().ordering() > Ordering::Relaxed,
        (_, _, [pointer, rest @ ..]) => pointer.is_pointer() && can_access(inst, rest),
        _ => false,
    }
}

fn can_cast(opcode: Opcode, from: Type, to: Type) -> bool {
    let (a, b) = (from.element(), to.element());
    let elements = match opcode {
        Opcode::Bitcast => return from == to || (from.bits() == to.bits() && !a.is_pointer() && !b.is_pointer()),
        Opcode::Trunc => a.is_int() && b.is_int() && a.bits() > b.bits(),
        Opcode::ZExt | Opcode::SExt => a.is_int() && b.is_int() && a.bits() < b.bits(),
        Opcode::FpTrunc => a.is_float() && b.is_float() && a.bits() > b.bits(),
        Opcode::FpExt => a.is_float() && b.is_float() && a.bits() < b.bits(),
        Opcode::FpToUi | Opcode::FpToSi => a.is_float() && b.is_int(),
        Opcode::UiToFp | Opcode::SiToFp => a.is_int() && b.is_float(),
        Opcode::PtrToInt => a.is_pointer() && b == a.as_int(),
        Opcode::IntToPtr => b.is_pointer() && a == b.as_int(),
        _ => a.is_pointer() && b.is_pointer(),
    };
    elements && from.with_element(to) == to
}

/// The rules of memory operations, for the operands after the pointer.
#[inline]
fn can_access(inst: &Inst, operands: &[Type]) -> bool {
    use Ordering::*;
    let ty = inst.ty;
    let ordering = || inst.access().ordering();
    let atomic = |ty: Type| ordering() != NotAtomic && ty.bits() >= 8 && ty.bits().is_power_of_two();
    let data = |ty: Type| ty.is_data() && (ordering() == NotAtomic || atomic(ty));
    match (inst.opcode, operands) {
        (Opcode::Load, []) => data(ty) && !matches!(ordering(), Release | AcquireRelease),
        (Opcode::Store, &[value]) => data(value) && !matches!(ordering(), Acquire | AcquireRelease),
        (Opcode::AtomicRmw, &[value]) if value == ty && atomic(ty) => match inst.access().operation() {
            AtomicOperation::Exchange => !ty.is_vector(),
            operation if operation.is_float() => ty.element().is_float(),
            _ => ty.is_int(),
        },
        (Opcode::CmpXchg, &[old, new]) => old == ty && new == ty && atomic(ty) && (ty.is_int() || ty.is_pointer()),
        (Opcode::MemCpy | Opcode::MemMove, &[source, Type::I64]) => source.is_pointer(),
        (Opcode::MemSet, [Type::I8, Type::I64]) => true,
        (Opcode::VaArg, []) => ty.is_data(),
        _ => false,
    }
}

#[cold]
fn type_error(inst: &Inst, operands: impl Iterator<Item = Type>) -> Error {
    let operands = Vec::from_iter(operands.take(16).map(|ty| ty.to_string())).join(", ");
    let (name, position) = (inst.opcode.name(), Position::NONE);
    let rule = match inst.opcode {
        Opcode::Switch => ": its cases must be distinct constants of the value's type",
        Opcode::Return => ": they must match the function's result",
        Opcode::Call | Opcode::Intrinsic | Opcode::Asm => ": they must match the callee's type",
        Opcode::Load | Opcode::Store | Opcode::AtomicRmw | Opcode::CmpXchg | Opcode::Fence => " and this ordering",
        _ => "",
    };
    let result = if inst.ty == Type::VOID { String::new() } else { format!(" of type {}", inst.ty) };
    Error::new(position, format!("`{name}`{result} is not valid with operands ({operands}){rule}"))
}
