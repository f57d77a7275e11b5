//! A switch becomes a binary search, down to stretches of cases that a table, a mask or a few comparisons tell apart.

use raddle_ir::{Block, Opcode};
use rustc_hash::FxHashMap;

use super::operands::Extension;
use super::{Selector, working_size};
use crate::machine::{Address, Anchor, Arithmetic, Base, Condition, Label, Op, Operand, Virtual};

/// So many runs of cases are compared one by one.
const FEW: usize = 3;
/// A table may have so many entries for each run.
const SPARSENESS: u64 = 10;

/// Cases in a row that go to one place.
#[derive(Clone, Copy)]
struct Run {
    least: i64,
    most: i64,
    target: Label,
}

struct Switch {
    /// It is extended with its sign.
    value: Operand,
    size: u8,
    /// None if it is never taken.
    default: Option<Label>,
    /// The share of all runs that one has.
    share: f32,
}

impl Selector<'_> {
    pub(super) fn switch(&mut self) {
        let (function, targets) = (self.function, self.function.targets(self.at));
        let (value, mut labels) = (function.operand(self.at, 0), FxHashMap::<Block, Label>::default());
        let share = 1.0 / targets.len() as f32;
        let mut label = |this: &mut Self, target| *labels.entry(target).or_insert_with(|| this.edge(target, share));
        let is_unreachable = function.first(targets[0]).is_some_and(|it| function.opcode(it) == Opcode::Unreachable);
        let default = (!is_unreachable || targets.len() == 1).then(|| label(self, targets[0]));
        let mut runs = Vec::from_iter(function.operands(self.at).zip(targets).skip(1).map(|(case, &target)| {
            let number = function.as_signed(case).expect("a constant") as i64;
            Run { least: number, most: number, target: label(self, target) }
        }));
        runs.sort_unstable_by_key(|run| run.least);
        runs.dedup_by(|next, run| {
            let joins = next.target == run.target && (default.is_none() || run.most + 1 == next.least);
            run.most = if joins { next.most } else { run.most };
            joins
        });
        let size = working_size(function.ty(value));
        // With no negative case, either extension will do, and a load has made this one already.
        let is_positive = runs.first().is_none_or(|run| run.least >= 0) && self.is_clean(value);
        let value = self.extended(value, Extension::signed_if(!is_positive), size);
        let switch = Switch { value: self.in_register(value, false).into(), size, default, share };
        self.search(&switch, &runs);
    }

    /// Ends the current block.
    fn search(&mut self, switch: &Switch, runs: &[Run]) {
        let ([first, .., last] | [first @ last]) = runs else {
            return self.go_to(switch.default.expect("there is no case"));
        };
        let span = last.most.abs_diff(first.least);
        let is_uniform = runs.iter().all(|run| run.target == first.target);
        if runs.len() > 2 && span < 64 && is_uniform {
            self.by_mask(switch, runs, span);
        } else if runs.len() <= FEW {
            self.one_by_one(switch, runs);
        } else if span / SPARSENESS < runs.len() as u64 {
            self.by_table(switch, runs, span);
        } else {
            // Near the middle, at the widest gap.
            let gaps = (runs.len() / 4).max(1)..=(3 * runs.len() / 4);
            let middle = gaps.max_by_key(|&at| runs[at].least.abs_diff(runs[at - 1].most)).expect("there are several");
            let (low, high) = runs.split_at(middle);
            let halves = [low, high].map(|half| (half, self.new_block(switch.share * half.len() as f32)));
            self.compare(switch.value, switch.size, high[0].least);
            self.branch(Condition::LESS, halves[0].1, halves[1].1);
            for (half, label) in halves {
                self.start(label);
                self.search(switch, half);
            }
        }
    }

    fn one_by_one(&mut self, switch: &Switch, runs: &[Run]) {
        for (run, left) in runs.iter().zip((0..runs.len()).rev()) {
            let next = match switch.default {
                None if left == 0 => return self.go_to(run.target),
                Some(default) if left == 0 => default,
                _ => self.new_block(switch.share * (left + 1) as f32),
            };
            if run.least == run.most {
                self.compare(switch.value, switch.size, run.least);
                self.branch(Condition::EQUAL, run.target, next);
            } else {
                let distance = self.distance(switch, run.least);
                self.compare(distance.into(), switch.size, run.most.wrapping_sub(run.least));
                self.branch(Condition::ABOVE, next, run.target);
            }
            if left > 0 {
                self.start(next);
            }
        }
    }

    fn by_mask(&mut self, switch: &Switch, runs: &[Run], span: u64) {
        let (index, least) = self.index(switch, runs, span, 0);
        let cases = runs.iter().flat_map(|run| run.least..=run.most);
        let mask = self.number(cases.fold(0, |mask, case| mask | 1 << (case - least)));
        let mask = self.in_register(mask, false).into();
        self.act(Op::BitTest, 8, mask, index.into());
        self.branch(Condition::BELOW, runs[0].target, switch.default.unwrap_or(runs[0].target));
    }

    /// A table holds the distance from itself to each target.
    fn by_table(&mut self, switch: &Switch, runs: &[Run], span: u64) {
        let (index, least) = self.index(switch, runs, span, 4);
        let mut targets = Vec::new();
        for run in runs {
            targets.resize((run.least - least) as usize, switch.default.unwrap_or(run.target));
            targets.resize((run.most - least) as usize + 1, run.target);
        }
        let table = self.code.tables.push(targets);
        let start = Operand::Address(self.code.addresses.push(Address::of(Base::Image(Anchor::Table(table)))));
        let start = self.in_register(start, false);
        let entry = self.memory(Address { index, shift: 2, ..Address::of(Base::Virtual(start)) });
        let distance = self.compute(Op::SignExtend(8), 4, entry, Operand::None);
        let target = self.compute(Op::Arithmetic(Arithmetic::Add), 8, distance, start.into());
        self.act(Op::Dispatch, 8, target, Operand::Table(table));
    }

    /// Leaves for the default if the value is beyond these runs. Gives its distance from a number, and that number,
    /// which is zero if that wastes at most `slack` entries.
    fn index(&mut self, switch: &Switch, runs: &[Run], span: u64, slack: i64) -> (Virtual, i64) {
        let least = if (0..=slack).contains(&runs[0].least) { 0 } else { runs[0].least };
        let index = self.distance(switch, least);
        if let Some(default) = switch.default {
            let within = self.new_block(switch.share * runs.len() as f32);
            self.compare(index.into(), switch.size, span as i64 + (runs[0].least - least));
            self.branch(Condition::ABOVE, default, within);
            self.start(within);
        }
        (index, least)
    }

    /// It has zeros above the switch's size.
    fn distance(&mut self, switch: &Switch, from: i64) -> Virtual {
        let distance = match (from, switch.size) {
            (0, 8) => switch.value,
            (0, _) => self.compute(Op::ZeroExtend, 4, switch.value, Operand::None),
            _ => {
                let from = self.number(if switch.size == 4 {
                    (from as i32).wrapping_neg().into()
                } else {
                    from.wrapping_neg()
                });
                let from = self.simplified(from);
                self.compute(Op::Arithmetic(Arithmetic::Add), switch.size, switch.value, from)
            }
        };
        self.in_register(distance, false)
    }

    fn compare(&mut self, value: Operand, size: u8, number: i64) {
        let number = self.number(if size == 4 { (number as i32).into() } else { number });
        let number = self.simplified(number);
        self.act(Op::Compare, size, value, number);
    }

    fn branch(&mut self, condition: Condition, if_true: Label, if_false: Label) {
        // "Above" leaves a stretch, which few values do.
        let mut recent = self.code.insts.iter().rev().take_while(|inst| inst.source == self.at);
        let block = recent.find(|inst| inst.op == Op::Label).and_then(|inst| inst.a.as_label());
        let probability = if matches!(condition, Condition::ABOVE | Condition::EQUAL) { 0.3 } else { 0.5 };
        self.code.blocks[block.unwrap_or(Label(self.block.0))].probability = probability;
        self.act(Op::Branch(condition), 0, Operand::Label(if_true), Operand::Label(if_false));
    }

    fn go_to(&mut self, target: Label) {
        self.act(Op::Jump, 0, Operand::Label(target), Operand::None);
    }
}
