//! What a function does with each of its pointers, and with all that it derives from them.
//!
//! Each use marks its operand, and marks flow up to what that is derived from. A value changes at most once for each
//! kind of mark, so this takes linear time.

use raddle_base::Table;
use raddle_ir::{Effects, Function, Opcode, OpcodeSet, ParamFlags, Passing, Properties, Shape, Value};

use super::objects::derived_from;

raddle_base::flags! {
    /// What may be done with a pointer.
    pub struct Treatment: u8 {
        /// Memory is read through it.
        READ = 1;
        /// Memory is written through it.
        WRITTEN = 1 << 1;
        /// A copy goes where it cannot be followed: to memory, to an integer, or to a callee that may keep it.
        CAPTURED = 1 << 2;
        /// It is an argument of a call.
        PASSED = 1 << 3;
        /// It is the function's result.
        RETURNED = 1 << 4;
        /// Anything.
        ALL = 0x1f;
    }
}

/// The treatment of each pointer of a function.
pub struct Treatments(Table<Value, Treatment>);

impl Treatments {
    /// Those of `function`.
    pub fn new(function: &Function) -> Self {
        let mut marks = Table::filled(function.value_count(), Treatment::NONE);
        let mut pending = Vec::new();
        for user in &function.view(&OpcodeSet::PLACED) {
            for_each_use(function, user, |pointer, treatment| pending.push((pointer, treatment)));
            while let Some((pointer, treatment)) = pending.pop() {
                if !marks[pointer].contains(treatment) {
                    marks[pointer] |= treatment;
                    let operands = derived_from(function, pointer).unwrap_or_default();
                    pending.extend(operands.map(|index| (function.operand(pointer, index), treatment)));
                }
            }
        }
        Self(marks)
    }

    /// The treatment of a pointer. That of a newer one is unknown.
    #[inline]
    pub fn of(&self, pointer: Value) -> Treatment {
        self.0.get(pointer).copied().unwrap_or(Treatment::ALL)
    }

    pub(super) fn value_count(&self) -> usize {
        self.0.len()
    }
}

/// The pointers that an instruction does something with, other than to compare them or derive one from them.
#[inline]
pub(super) fn for_each_use(function: &Function, user: Value, mut visit: impl FnMut(Value, Treatment)) {
    use Opcode::*;
    const BOTH: Treatment = Treatment::READ.with(Treatment::WRITTEN);
    let opcode = function.opcode(user);
    let (first, rest) = match opcode {
        _ if matches!(opcode.shape(), Shape::Int(_) | Shape::Float(_)) => return,
        _ if opcode.is(Properties::CALLS) => return for_each_argument(function, user, visit),
        PtrAdd | AddrSpaceCast | Freeze | Select | Phi if !function.ty(user).is_vector() => return,
        ICmp => return,
        Load => (Treatment::READ, Treatment::NONE),
        Store | MemSet => (Treatment::WRITTEN, Treatment::CAPTURED),
        AtomicRmw | CmpXchg => (BOTH, Treatment::CAPTURED),
        MemCpy | MemMove => (Treatment::WRITTEN, Treatment::READ),
        VaArg => (BOTH | Treatment::CAPTURED, Treatment::NONE),
        Return => (Treatment::RETURNED, Treatment::RETURNED),
        _ => (Treatment::CAPTURED, Treatment::CAPTURED),
    };
    for (index, operand) in function.operands(user).enumerate() {
        if function.ty(operand).is_pointer() {
            visit(operand, if index == 0 { first } else { rest });
        }
    }
}

/// The pointers among the arguments of a call, an intrinsic or inline assembly.
pub(super) fn for_each_argument(function: &Function, call: Value, mut visit: impl FnMut(Value, Treatment)) {
    let callee = function.callee(call);
    for (first, param) in callee.signature.numbered_params() {
        for pointer in (first..first + param.len()).map(|index| function.operand(call, index)) {
            if !function.ty(pointer).is_pointer() {
                continue;
            }
            let may = |effect, flag| callee.effects.contains(effect) && !param.flags.contains(flag);
            let treatment = match param.passing {
                Passing::ByValue { .. } => Treatment::READ,
                _ => {
                    Treatment::PASSED
                        | Treatment::READ.when(may(Effects::READS, ParamFlags::WRITE_ONLY))
                        | Treatment::WRITTEN.when(may(Effects::WRITES, ParamFlags::READ_ONLY))
                        | Treatment::CAPTURED
                            .when(!param.flags.contains(ParamFlags::NO_CAPTURE) && !is_access(function, call))
                }
            };
            visit(pointer, treatment);
        }
    }
}

/// Whether a call is one of NVVM's intrinsics that only load or store through their pointer, such as `ldg`.
pub(super) fn is_access(function: &Function, call: Value) -> bool {
    let callee = function.callee(call);
    callee.effects.contains(Effects::TRAPS)
        && !callee.effects.may_synchronize()
        && is_nvvm(function, call)
        && callee.signature.param_types().filter(|ty| ty.is_pointer()).count() == 1
}

pub(super) fn is_nvvm(function: &Function, call: Value) -> bool {
    function.intrinsic_name(call).is_some_and(|name| name.starts_with("llvm.nvvm."))
}
