//! Marks the loads of global memory that nothing writes while the kernel runs. They become `ld.global.nc`.
//!
//! That load goes through a cache that no store keeps up to date, so the order of events does not help: a write by
//! any thread at any time rules it out. All threads run this same code, so its writes are all in sight. What is left
//! is other grids and the host, which a kernel can rely on only after it has waited for them.
//!
//! So a load qualifies if its [family](crate::memory::families) is never written, and is either sealed by `noalias`,
//! or every write that the kernel has goes to some other family that is.

use raddle_base::{Id, Result, View};
use raddle_ir::{
    AddressSpace, Effects, Function, Opcode, OpcodeSet, Ordering, Properties, Scope, Symbols, Target, Value,
};

use crate::manager::pass::Context;
use crate::memory::families::{self, Families, Traits};

/// The intrinsics that only make threads of this grid meet, by the start of their names.
const BARRIERS: &[&str] = &["llvm.nvvm.barrier", "llvm.nvvm.bar.", "llvm.trap", "llvm.nvvm.exit"];
/// What marks an intrinsic or inline assembly that waits for another grid, or takes over what one has written.
const WAITS: &[&str] = &["griddepcontrol.wait", "membar.sys", "fence.sc.sys", "fence.acq_rel.sys", "acquire.sys"];

/// Why a load is not read-only.
#[derive(Clone, Copy)]
enum Obstacle {
    /// The memory is plainly written, or the function is no kernel. That needs no explanation.
    Obvious,
    /// This instruction may wait for another grid.
    Wait(Value),
    /// This instruction may write there.
    Write(Value),
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let is_candidate = |&load: &Value| {
        let inst = function.inst(load);
        function.ty(inst.args[0]).space() == Some(AddressSpace::GLOBAL)
            && inst.access().is_plain()
            && !inst.access().is_invariant()
    };
    let loads = Vec::from_iter(function.view(&const { OpcodeSet::of(&[Opcode::Load]) }).iter().filter(is_candidate));
    if loads.is_empty() || !context.target.is_gpu() {
        return Ok(false);
    }
    let families = Families::new(function, context.symbols);
    let writers = function.view(&const { OpcodeSet::having(Properties::WRITES.with(Properties::CALLS)) });
    let writers = Vec::from_iter(writers.iter().chain(loads_that_order(function)));
    let wait = writers.iter().copied().find(|&value| may_wait(function, context.symbols, value));
    let stray = writers.iter().copied().find(|&value| is_stray(function, &families, value));

    let (mut changed, mut explained) = (false, View::default());
    for load in loads {
        let inst = function.inst(load);
        let traits = families.traits(inst.args[0]);
        let obstacle = match (wait, stray) {
            _ if traits.contains(Traits::WRITTEN) => Some(Obstacle::Obvious),
            (Some(wait), _) if context.symbol.is_kernel() => Some(Obstacle::Wait(wait)),
            _ if traits.starts_only(Traits::CONSTANT) => None,
            _ if !context.symbol.is_kernel() => Some(Obstacle::Obvious),
            (_, Some(write)) if !traits.is_sealed() => Some(Obstacle::Write(write)),
            _ => None,
        };
        match obstacle {
            None => {
                function.set_inst(load, inst.with_immediate(inst.access().with_invariant(true)));
                changed = true;
            }
            Some(Obstacle::Obvious) => {}
            Some(obstacle) => {
                // Families are told apart only where the user could mend one alone.
                let is_own = matches!(obstacle, Obstacle::Write(_)) && traits.contains(Traits::RESTRICTED);
                let topic = if is_own { families.head(inst.args[0]).index() + 1 } else { 0 };
                if explained.insert(Value::new(topic)) {
                    context.remark(function, function.origin(load), || explain(function, &families, load, obstacle));
                }
            }
        }
    }
    Ok(changed)
}

fn may_wait(function: &Function, symbols: &Symbols, value: Value) -> bool {
    if !function.opcode(value).is(Properties::CALLS) {
        let access = function.inst(value).access();
        let acquires = matches!(access.ordering(), Ordering::Acquire | Ordering::AcquireRelease | Ordering::Sequential);
        return access.scope() == Scope::System && (acquires || function.opcode(value) == Opcode::Fence);
    }
    let is_wait = |text: &str| WAITS.iter().any(|wait| text.contains(wait));
    function.effects(value).contains(Effects::SIDE_EFFECT)
        && match &function.callee(value).target {
            Target::Intrinsic(name) => is_wait(name),
            Target::Asm(asm) => is_wait(&asm.template),
            Target::Function => function.direct_callee(value).is_none_or(|id| !super::is_runtime(&symbols[id])),
        }
}

fn loads_that_order(function: &Function) -> Vec<Value> {
    let loads = function.view(&const { OpcodeSet::of(&[Opcode::Load]) });
    loads.iter().filter(|&load| !function.inst(load).access().is_plain()).collect()
}

/// Whether the instruction may write global memory outside the sealed families, or learn that others have.
fn is_stray(function: &Function, families: &Families, value: Value) -> bool {
    use Opcode::*;
    match function.opcode(value) {
        Load | Store | AtomicRmw | CmpXchg | MemCpy | MemMove | MemSet => {
            let pointer = function.operand(value, 0);
            let is_near = matches!(
                function.ty(pointer).space(),
                Some(AddressSpace::SHARED | AddressSpace::SHARED_CLUSTER | AddressSpace::LOCAL)
            );
            !(is_near || function.inst(value).access().is_plain() && families.traits(pointer).is_sealed())
        }
        _ => {
            let is_barrier = |name: &str| BARRIERS.iter().any(|start| name.starts_with(start));
            function.effects(value).contains(Effects::WRITES) && !function.intrinsic_name(value).is_some_and(is_barrier)
        }
    }
}

fn explain(function: &Function, families: &Families, load: Value, obstacle: Obstacle) -> String {
    let head = families.head(function.operand(load, 0));
    let lets_escape = |&user: &Value| {
        families::uses(function, user)
            .any(|(pointer, usage)| usage == Traits::ESCAPES && families.head(pointer) == head)
    };
    let escape = || function.view(&OpcodeSet::PLACED).iter().find(lets_escape);
    let name = |value| crate::memory::mention(function, value);
    let reason = match obstacle {
        Obstacle::Write(write) => match families.traits(head).contains(Traits::RESTRICTED).then(escape).flatten() {
            Some(escape) => format!("its `__restrict__` pointer gets out of sight in {}: use `__ldg`", name(escape)),
            None => format!(
                "the memory may change at {}: if it does not, say so in CUDA C++ by `__ldg`, or by `__restrict__` on \
                 the kernel's own parameters",
                name(write)
            ),
        },
        Obstacle::Wait(wait) => format!("{} may wait for another grid, which may write the same memory", name(wait)),
        Obstacle::Obvious => unreachable!("it is not explained"),
    };
    format!("this load is not read-only (`ld.global.nc`), since {reason}")
}
