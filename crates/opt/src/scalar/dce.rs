//! Removes dead instructions, cycles of phis among them, and with `adce` dead branches too.
//!
//! An instruction is presumed dead until something with an effect is found to depend on it. A branch is alive if it
//! decides whether a live instruction runs, or which operand a live phi takes. One that closes a cycle always is, as the
//! cycle may never end. A dead branch gets a constant condition, and `simplifycfg` removes the edge that is not taken.

use raddle_analysis::{Cfg, Dominators};
use raddle_base::{Descent, Groups, Result, View};
use raddle_ir::{Block, Function, Opcode, OpcodeSet, Properties, Value};

use crate::manager::pass::Context;

const MAY_HAVE_EFFECT: OpcodeSet =
    OpcodeSet::having(Properties::READS.with(Properties::WRITES).with(Properties::CALLS).with(Properties::ENDS_BLOCK));
const CHOICES: OpcodeSet = OpcodeSet::of(&[Opcode::Branch, Opcode::Switch]);
/// How many control dependences may be followed for each block. Past that, all branches stay.
const DEPENDENCES_PER_BLOCK: usize = 16;

/// Takes every branch to be alive.
pub fn values(function: &mut Function, _: &mut Context) -> Result<bool> {
    Ok(remove_dead_values(function))
}

pub fn values_and_branches(function: &mut Function, context: &mut Context) -> Result<bool> {
    let mut dead = function.view(&CHOICES);
    match dead.any().then(|| live_with_branches(function, &context.analysis::<Cfg>(function))).flatten() {
        Some(live) => dead.and_not(&live),
        None => dead.clear(),
    }
    let mut changed = false;
    for branch in &dead {
        let condition = function.operand(branch, 0);
        if function.opcode(condition) != Opcode::Const {
            let constant = function.constant(function.ty(condition), 0);
            function.set_operand(branch, 0, constant);
            changed = true;
        }
    }
    Ok(remove_dead_values(function) || changed)
}

fn remove_dead_values(function: &mut Function) -> bool {
    let mut live = View::empty(function.value_count());
    let candidates = function.view(&MAY_HAVE_EFFECT);
    candidates.iter().filter(|&value| function.effects(value).must_run()).for_each(|root| _ = live.insert(root));
    let mut pending = Descent::from(live.clone());
    while let Some(value) = pending.pop() {
        function.operands(value).filter(|&operand| live.insert(operand)).for_each(|operand| pending.push(operand));
    }
    let mut dead = function.view(&OpcodeSet::PLACED);
    dead.and_not(&live);
    dead.iter().for_each(|value| function.remove(value));
    dead.any()
}

/// The live instructions, unless the budget runs out.
fn live_with_branches(function: &Function, cfg: &Cfg) -> Option<View<Value>> {
    let ends = |block| {
        let successors = function.successors(block);
        successors.is_empty() || successors.iter().any(|&next| cfg.rank(next) <= cfg.rank(block))
    };
    let controllers = control_dependences(function, cfg, ends)?;
    let is_root = |&value: &Value| match function.opcode(value).is(Properties::ENDS_BLOCK) {
        true => function.block_of(value).is_some_and(ends),
        false => function.effects(value).must_run(),
    };
    let mut pending = Vec::from_iter(function.view(&MAY_HAVE_EFFECT).iter().filter(is_root));
    let (mut live, mut live_blocks) = (View::empty(function.value_count()), View::default());
    while let Some(value) = pending.pop() {
        let Some(block) = function.block_of(value).filter(|_| live.insert(value)) else { continue };
        pending.extend(function.operands(value));
        if function.opcode(value) == Opcode::Phi {
            pending.extend(function.targets(value).iter().map(|&from| function.terminator(from)));
        }
        if live_blocks.insert(block) {
            pending.extend(&controllers[block]);
        }
    }
    Some(live)
}

/// For each block, the branches that decide whether it runs, unless there are too many.
fn control_dependences(function: &Function, cfg: &Cfg, ends: impl Fn(Block) -> bool) -> Option<Groups<Block, Value>> {
    // In the reversed graph each block's number is one higher, and the first stands for all `ends`.
    let shifted = |block: Block| Block(block.0 + 1);
    let mut edges = Vec::new();
    for &block in cfg.order() {
        edges.extend(ends(block).then_some((Block::ENTRY, shifted(block))));
        edges.extend(cfg.predecessors(block).iter().map(|&from| (shifted(block), shifted(from))));
    }
    let successors = Groups::new(cfg.block_count() + 1, &edges);
    let reversed = Cfg::of_graph(successors.len(), |block| &successors[block]);
    let post_dominators = Dominators::new(&reversed);

    // An edge makes certain what post-dominates its target, up to what was certain before the branch.
    let (mut dependences, mut budget) = (Vec::new(), DEPENDENCES_PER_BLOCK * cfg.order().len());
    for &block in cfg.order() {
        let certain = post_dominators.parent(shifted(block));
        for &successor in function.successors(block) {
            let mut decided = Some(shifted(successor));
            while let Some(current) = decided.filter(|_| decided != certain && decided != Some(Block::ENTRY)) {
                budget = budget.checked_sub(1)?;
                dependences.push((Block(current.0 - 1), function.terminator(block)));
                decided = post_dominators.parent(current);
            }
        }
    }
    Some(Groups::new(cfg.block_count(), &dependences))
}
