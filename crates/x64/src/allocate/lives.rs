//! Where each value lives, and what it is worth.
//!
//! An instruction has three points: it reads at the first, clobbers at the second and writes at the third.

use raddle_base::{Groups, Table};
use smallvec::SmallVec;

use crate::machine::{Arithmetic, Code, Inst, Label, Op, Operand, Transfer, Virtual};
use crate::registers::Register;

pub const POINTS: u32 = 3;
/// How many blocks may be found to hold a value, for each instruction. A long stretch counts as several.
const BUDGET: usize = 400;

/// The first and the last point of each stretch, rising.
pub type Life = SmallVec<[[u32; 2]; 2]>;

pub struct Lives {
    pub lives: Table<Virtual, Life>,
    /// How many accesses to memory it takes to keep each value there, but for its copies.
    pub costs: Table<Virtual, f32>,
    pub affinities: Vec<Affinity>,
    /// The registers that values move to or from, with how often.
    pub wishes: Groups<Virtual, (Register, f32)>,
}

/// A move, unless two values have one place.
#[derive(Clone, Copy)]
pub struct Affinity {
    pub values: [Virtual; 2],
    pub weight: f32,
    /// Whether it is all of an instruction, so that it is free on the stack too.
    pub is_copy: bool,
}

impl Lives {
    /// None if that takes too long.
    pub fn new(code: &Code) -> Option<Self> {
        let count = code.is_float.len();
        let (mut costs, mut affinities, mut wishes, mut uses) =
            (Table::filled(count, 0.0), Vec::new(), Vec::new(), Vec::new());
        // Where each value starts. A phi starts with its block, and once more in each jump to that.
        let (mut starts, mut lives) = (Table::filled(count, (Label::NONE, 0)), Table::filled(count, Life::new()));
        for &block in &code.order {
            let (range, weight) = (code.blocks[block].insts.clone(), code.blocks[block].frequency);
            for (inst, point) in code.insts[range.clone()].iter().zip((range.start as u32..).map(|it| it * POINTS)) {
                let cost = if inst.op == Op::Jump { 0.0 } else { weight };
                code.uses(inst, |value| {
                    costs[value] += cost;
                    uses.push((value, (block, point)));
                });
                code.definitions(inst, |value| {
                    costs[value] += cost;
                    lives[value].push([point + 2; 2]);
                    starts[value] = match inst.a {
                        Operand::Label(target) => (target, code.blocks[target].insts.start as u32 * POINTS),
                        _ => (block, point + 2),
                    };
                });
                note_moves(code, inst, weight, &mut affinities, &mut wishes);
            }
        }
        let edges = Vec::from_iter(code.order.iter().flat_map(|&from| code.successors(from).map(move |to| (to, from))));
        let (predecessors, uses) = (Groups::new(code.blocks.len(), &edges), Groups::new(count, &uses));
        let [mut entered, mut left] = [(); 2].map(|()| Table::<Label, _>::filled(code.blocks.len(), Virtual::NONE));
        let (mut pending, mut budget) = (Vec::new(), BUDGET * code.insts.len());
        for (value, life) in lives.iter_mut().filter(|(_, life)| !life.is_empty()) {
            pending.extend(uses[value].iter().copied());
            while let Some((block, last)) = pending.pop() {
                let (home, start) = starts[value];
                life.push([if block == home { start } else { code.blocks[block].insts.start as u32 * POINTS }, last]);
                if block != home && std::mem::replace(&mut entered[block], value) != value {
                    budget = budget.checked_sub(predecessors[block].len())?;
                    let fresh =
                        predecessors[block].iter().filter(|&&it| std::mem::replace(&mut left[it], value) != value);
                    pending.extend(fresh.map(|&it| (it, code.blocks[it].insts.end as u32 * POINTS - 1)));
                }
            }
            normalize(life);
            budget = budget.checked_sub(life.iter().map(|[first, last]| (last - first) as usize / 32).sum())?;
        }
        debug_assert!(lives.ids().all(|value| uses[value].is_empty() || !lives[value].is_empty()));
        Some(Self { lives, costs, affinities, wishes: Groups::new(count, &wishes) })
    }
}

fn note_moves(
    code: &Code,
    inst: &Inst,
    weight: f32,
    all: &mut Vec<Affinity>,
    wishes: &mut Vec<(Virtual, (Register, f32))>,
) {
    let mut pair = |result: Virtual, operand: Operand, weight, is_copy| {
        let operand = operand.as_virtual().filter(|&it| code.is_float[it] == code.is_float[result] && it != result);
        all.extend(operand.map(|operand| Affinity { values: [result, operand], weight, is_copy }));
    };
    match inst.op {
        Op::Pinned | Op::Jump => {
            let Some((_, pinned)) = code.details(inst) else { return };
            for &Transfer { to, from } in code.transfers(&(pinned.before.start..pinned.after.end)) {
                match (to, from) {
                    (Operand::Register(it), Operand::Virtual(value))
                    | (Operand::Virtual(value), Operand::Register(it)) => wishes.push((value, (it, weight))),
                    (Operand::Virtual(phi), _) => pair(phi, from, weight, true),
                    _ => {}
                }
            }
        }
        // An addition may as well be a `lea`.
        Op::Arithmetic(Arithmetic::Add) if !matches!(inst.b, Operand::Memory(_)) => {
            [inst.a, inst.b].into_iter().for_each(|operand| pair(inst.result, operand, weight * 0.1, false))
        }
        Op::Float(operation) if !operation.commutes() => pair(inst.result, inst.a, weight * 0.6, false),
        Op::Arithmetic(Arithmetic::Subtract) | Op::Unary(_) | Op::ByteSwap => {
            pair(inst.result, inst.a, weight * 0.6, false)
        }
        Op::Shift(_) => {
            pair(inst.result, inst.a, weight * 0.6, false);
            wishes.extend(inst.b.as_virtual().map(|count| (count, (crate::registers::RCX, weight))));
        }
        Op::Multiply if matches!(inst.b, Operand::Small(_)) => {}
        Op::Arithmetic(_) | Op::Multiply | Op::Float(_) | Op::Select(_) => {
            pair(inst.result, inst.a, weight * 0.5, false);
            pair(inst.result, inst.b, weight * 0.45, false);
        }
        _ => {}
    }
}

/// Sorts stretches, and joins those that touch.
pub fn normalize(life: &mut Life) {
    life.sort();
    life.dedup_by(|next, known| (next[0] <= known[1] + 1).then(|| known[1] = known[1].max(next[1])).is_some());
}

pub fn overlap(a: &Life, b: &Life) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    short
        .iter()
        .any(|&[first, last]| long.get(long.partition_point(|it| it[1] < first)).is_some_and(|it| it[0] <= last))
}
