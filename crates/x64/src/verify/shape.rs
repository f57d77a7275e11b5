//! The form of machine code: its blocks, its flags, and one definition for each value.

use raddle_base::{Table, View};

use super::Verdict;
use crate::machine::{Action, Base, Code, Inst, Label, Op, Operand, Virtual};

pub fn check(code: &Code) -> Verdict {
    blocks(code)?;
    // For each value that has been defined, the block whose phi it is, if any.
    let mut owners = Table::<Virtual, _>::filled(code.is_float.len(), None);
    for (index, inst) in code.insts.iter().enumerate() {
        let (owner, mut repeated) = (inst.a.as_label(), None);
        code.definitions(inst, |value| {
            if owners[value].replace(owner).is_some_and(|known| known != owner || owner.is_none()) {
                repeated = Some(value);
            }
        });
        if let Some(value) = repeated {
            return Err(format!("instruction {index} defines {value} again"));
        } else if inst.op.reads_flags() && !ends_in_flags(&code.insts[..index]) {
            return Err(format!("instruction {index} tests flags that the one before does not set"));
        } else if hides_a_use(code, inst) {
            return Err(format!("a transfer of instruction {index} has an address with a value in it"));
        }
    }
    Ok(())
}

/// The blocks lie end to end. Each has one label and one end, and leads only to others of them.
fn blocks(code: &Code) -> Verdict {
    let (placed, mut next) = (View::from_iter(code.order.iter().copied()), 0);
    for &block in &code.order {
        let range = code.blocks[block].insts.clone();
        if range.start != std::mem::replace(&mut next, range.end) || !is_whole(code, block) {
            return Err(format!("{block} does not run from its label to one end"));
        } else if let Some(target) = code.successors(block).find(|&target| !placed.contains(target)) {
            return Err(format!("{block} leads to {target}, which has no code"));
        }
    }
    if next == code.insts.len() { Ok(()) } else { Err(format!("instruction {next} is in no block")) }
}

fn is_whole(code: &Code, block: Label) -> bool {
    let is_end = |inst: &Inst| {
        let action = code.details(inst).map(|(_, pinned)| &pinned.action);
        matches!(inst.op, Op::Jump | Op::Branch(_) | Op::Dispatch)
            || matches!(action, Some(Action::Return | Action::TailCall(_) | Action::Trap))
    };
    let Some([first, middle @ .., last]) = code.insts.get(code.blocks[block].insts.clone()) else { return false };
    (first.op, first.a) == (Op::Label, Operand::Label(block))
        && middle.iter().all(|inst| inst.op != Op::Label && !is_end(inst))
        && is_end(last)
}

/// Whether the last instruction leaves flags to test. The emitter may change them in any other.
fn ends_in_flags(insts: &[Inst]) -> bool {
    insts.last().is_some_and(|last| {
        matches!(
            last.op,
            Op::Compare | Op::Test | Op::TryAdd | Op::BitTest | Op::FloatCompare | Op::Scan { .. } | Op::X87(_)
        )
    })
}

/// [`Code::uses`] does not look into the addresses of transfers.
fn hides_a_use(code: &Code, inst: &Inst) -> bool {
    let Some((_, pinned)) = code.details(inst) else { return false };
    let transfers = code.transfers(&pinned.before).iter().chain(code.transfers(&pinned.after));
    transfers.flat_map(|transfer| [transfer.to, transfer.from]).any(|operand| {
        let (Operand::Memory(id) | Operand::Address(id)) = operand else { return false };
        matches!(code.addresses[id].base, Base::Virtual(_)) || code.addresses[id].index != Virtual::NONE
    })
}
