//! Replaces each switch with a balanced tree of comparisons.
//!
//! Neighbouring cases that go to one block form a range. The ranges and the gaps between them, which go to the default,
//! cover all values, so each comparison with the start of a range halves what is left, and a leaf needs no test.

use raddle_base::{Result, Table};
use raddle_ir::{Block, Builder, Function, IntPredicate, Opcode, OpcodeSet, Value};

use super::remove_unreachable;
use crate::manager::pass::Context;

/// The values from `start`, read as signed, up to the start of the next range.
#[derive(Clone, Copy)]
struct Range {
    start: i128,
    target: Block,
}

pub fn run(function: &mut Function, _: &mut Context) -> Result<bool> {
    let mut landings = Table::filled(function.block_count(), (Value::NONE, Block::NONE));
    for switch in &function.view(&const { OpcodeSet::of(&[Opcode::Switch]) }) {
        add_landings(function, switch, &mut landings);
        let ranges = ranges(function, switch);
        build_tree(function, switch, &ranges);
    }
    // Cases that cover every value leave nothing for the default.
    remove_unreachable(function);
    Ok(true)
}

/// Leads all edges to a successor with phis through one new block, so that the tree may reach it by any number.
fn add_landings(function: &mut Function, switch: Value, landings: &mut Table<Block, (Value, Block)>) {
    let (block, origin) =
        (function.block_of(switch).expect("a view holds placed instructions"), function.origin(switch));
    for index in 0..function.targets(switch).len() {
        let target = function.targets(switch)[index];
        if function.phis(target).next().is_none() {
            continue;
        }
        if landings[target].0 != switch {
            let landing = function.add_block();
            Builder::at_end(function, landing, origin).jump(target);
            function.rename_predecessor(target, block, landing);
            landings[target] = (switch, landing);
        }
        function.targets_mut(switch)[index] = landings[target].1;
    }
}

fn ranges(function: &Function, switch: Value) -> Vec<Range> {
    let (ty, targets) = (function.ty(function.operand(switch, 0)), function.targets(switch));
    let (least, greatest) = (ty.signed(ty.sign_bit()), ty.signed(ty.sign_bit() - 1));
    let keys = function.operands(switch).skip(1).filter_map(|key| function.as_signed(key));
    let mut cases = Vec::from_iter(keys.zip(targets[1..].iter().copied()));
    cases.sort_unstable();
    let mut ranges = vec![Range { start: least, target: targets[0] }];
    for (key, target) in cases {
        ranges.pop_if(|gap| gap.start == key);
        ranges.push(Range { start: key, target });
        ranges.extend((key != greatest).then(|| Range { start: key + 1, target: targets[0] }));
    }
    ranges.dedup_by_key(|range| range.target);
    ranges
}

fn build_tree(function: &mut Function, switch: Value, ranges: &[Range]) {
    let value = function.operand(switch, 0);
    let mut builder = Builder::before(function, switch);
    let mut pending = vec![(builder.block(), ranges)];
    while let Some((block, ranges)) = pending.pop() {
        builder.go_to_end(block);
        let (predicate, bound, halves) = match *ranges {
            [only] => {
                builder.jump(only.target);
                continue;
            }
            [below, one, above] if below.target == above.target && one.start + 1 == above.start => {
                (IntPredicate::Eq, one.start, [&ranges[1..2], &ranges[..1]])
            }
            _ => (IntPredicate::Slt, ranges[ranges.len() / 2].start, ranges.split_at(ranges.len() / 2).into()),
        };
        let [if_true, if_false] = halves.map(|half| match half {
            [only] => only.target,
            _ => {
                pending.push((builder.add_block(), half));
                pending[pending.len() - 1].0
            }
        });
        let condition = builder.icmp_constant(predicate, value, bound as u128);
        builder.branch(condition, if_true, if_false);
    }
    function.remove(switch);
}
