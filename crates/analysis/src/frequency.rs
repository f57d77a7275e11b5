//! How often each block runs: by a profile, or else by guesses (after Ball and Larus, 1993, and Wu and Larus, 1994).

use raddle_base::{Table, View};
use raddle_ir::{Block, FloatPredicate, Function, IntPredicate, Opcode, Value, intrinsics};

use crate::{Cfg, Dominators, Loop, Loops, layout};

/// The odds for a branch to go to a block that is cold, that leaves a loop, that calls, or that returns.
const COLD: f32 = 1.0 / 500.0;
const EXIT: f32 = 1.0 / 14.0;
const CALL: f32 = 0.55;
const RETURN: f32 = 0.7;
/// The odds for a value to be a particular one, or to be negative.
const SPECIAL: f32 = 0.5;
/// How often a loop runs at most, and at least, for each time that it is entered.
const TRIPS: [f32; 2] = [32.0, 3.0];
/// A loop around so many levels of others is not looked into.
const MAX_HEIGHT: u32 = 8;

/// How often the blocks of a function run.
pub struct Frequencies {
    /// The blocks, with those of each loop together.
    pub order: Vec<Block>,
    /// For each run of the function.
    pub frequencies: Table<Block, f32>,
    /// For a block that ends in a branch, how likely its condition is to hold.
    pub probabilities: Table<Block, f32>,
    cold: View<Block>,
}

impl Frequencies {
    /// Those of the function with this graph.
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let loops = Loops::new(cfg, &Dominators::new(cfg));
        let [frequencies, probabilities] = [0.0, 0.5].map(|first| Table::filled(function.block_count(), first));
        let order = layout::around_loops(cfg, &loops);
        let mut this = Self { order, frequencies, probabilities, cold: cold_blocks(function, cfg) };
        let mut ranks = Table::filled(function.block_count(), 0);
        for (rank, &block) in this.order.iter().enumerate() {
            ranks[block] = rank;
            if function.opcode(function.terminator(block)) == Opcode::Branch {
                let odds = odds(function, block, &loops, &this.cold);
                this.probabilities[block] = odds / (1.0 + odds);
            }
        }
        if let Some(entries) = function.origin.heat.get().filter(|&entries| entries > 0.0) {
            this.measure(function, cfg, &loops, entries);
            return this;
        }
        let mut trips = Table::<Loop, f32>::new();
        for inner in loops.inner_first() {
            let start = ranks[loops.header(inner)];
            let measure = |this: &mut Self| {
                let size = this.order[start..].iter().take_while(|&&block| loops.contains(inner, block)).count();
                this.flow(function, start..start + size, &ranks, |block| trips.get(loops.headed_by(block)?).copied())
            };
            let back = if loops.height(inner) < MAX_HEIGHT { measure(&mut this) } else { 0.0 };
            trips.push((1.0 / (1.0 - back).max(0.0)).clamp(TRIPS[1], TRIPS[0]));
        }
        this.flow(function, 0..this.order.len(), &ranks, |block| Some(trips[loops.headed_by(block)?]));
        this
    }

    /// Takes the blocks' heat. A copy of code keeps all the heat of the original, so that is only an upper bound, and so
    /// is the heat of a block's predecessors, and of where it jumps to.
    fn measure(&mut self, function: &Function, cfg: &Cfg, loops: &Loops, entries: f32) {
        let own = |block| function.origin(function.terminator(block)).heat.get().map_or(f32::MAX, |it| it / entries);
        for &block in cfg.order() {
            let sources = cfg.predecessors(block);
            let inflow =
                match loops.headed_by(block).is_some() || sources.iter().any(|&it| cfg.rank(it) > cfg.rank(block)) {
                    _ if block == Block::ENTRY => 1.0,
                    true if own(block) != f32::MAX => f32::MAX,
                    _ => sources.iter().map(|&source| self.frequencies[source]).sum(),
                };
            let outflow = if let &[next] = function.successors(block) { own(next) } else { f32::MAX };
            self.frequencies[block] = own(block).min(inflow).min(outflow).min(1e12);
        }
        for &block in cfg.order().iter().filter(|&&it| function.opcode(function.terminator(it)) == Opcode::Branch) {
            let (all, targets) = (self.frequencies[block], [0, 1].map(|side| function.successors(block)[side]));
            let mut flows = targets.map(|to| self.frequencies[to].min(all));
            // A join's count may come by other edges, so the edge to it gets what the other edge leaves.
            let is_join = targets.map(|to| cfg.predecessors(to).len() > 1);
            let doubtful =
                if is_join == [true; 2] { usize::from(flows[1] > flows[0]) } else { usize::from(is_join[1]) };
            if is_join[doubtful] {
                flows[doubtful] = (all - flows[1 - doubtful]).clamp(flows[doubtful] / 32.0, flows[doubtful]);
            }
            if flows[0] + flows[1] > 0.0 && (is_join != [true; 2] || flows[1 - doubtful] < all) {
                self.probabilities[block] = (flows[0] / (flows[0] + flows[1])).clamp(COLD, 1.0 - COLD);
            }
        }
        self.frequencies.items_mut().iter_mut().for_each(|frequency| *frequency = frequency.max(1e-4));
    }

    /// Sends one run through some blocks, and gives how much of it comes back to the first.
    fn flow(
        &mut self,
        function: &Function,
        range: std::ops::Range<usize>,
        ranks: &Table<Block, usize>,
        trips: impl Fn(Block) -> Option<f32>,
    ) -> f32 {
        let (first, mut back) = (self.order[range.start], 0.0);
        self.order[range.clone()].iter().for_each(|&block| self.frequencies[block] = f32::from(block == first));
        for rank in range {
            let block = self.order[rank];
            let frequency = (self.frequencies[block] * trips(block).unwrap_or(1.0)).clamp(1e-6, 1e12);
            self.frequencies[block] = frequency;
            let successors = function.successors(block);
            let weights = successors.iter().enumerate().map(|(index, &to)| self.weight(function, block, index, to));
            let total: f32 = weights.sum();
            for (index, &to) in successors.iter().enumerate() {
                let share = frequency * self.weight(function, block, index, to) / total;
                back += if to == first { share } else { 0.0 };
                self.frequencies[to] += if ranks[to] > rank { share } else { 0.0 };
            }
        }
        back
    }

    fn weight(&self, function: &Function, from: Block, index: usize, to: Block) -> f32 {
        match (function.opcode(function.terminator(from)), index) {
            (Opcode::Branch, 0) => self.probabilities[from],
            (Opcode::Branch, _) => 1.0 - self.probabilities[from],
            _ if self.cold.contains(to) => COLD,
            _ => 1.0,
        }
    }
}

/// The blocks that are marked as unlikely, or never come back, or lead only to others that are cold.
pub fn cold_blocks(function: &Function, cfg: &Cfg) -> View<Block> {
    let calls = function.view(&const { raddle_ir::OpcodeSet::of(&[Opcode::Intrinsic]) });
    let marks = calls.iter().filter(|&call| function.intrinsic_name(call) == Some(intrinsics::UNLIKELY));
    let mut cold = View::from_iter(marks.filter_map(|mark| function.block_of(mark)));
    for &block in cfg.order().iter().rev() {
        let is_return = function.opcode(function.terminator(block)) == Opcode::Return;
        if !is_return && function.successors(block).iter().all(|&successor| cold.contains(successor)) {
            cold.insert(block);
        }
    }
    cold
}

/// How much more likely a branch is to take its first way than its second.
fn odds(function: &Function, block: Block, loops: &Loops, cold: &View<Block>) -> f32 {
    let branch = function.terminator(block);
    let ratio =
        |weight: &dyn Fn(Block) -> f32| weight(function.targets(branch)[0]) / weight(function.targets(branch)[1]);
    let leaves = |to| loops.around(block).is_some_and(|inner| !loops.contains(inner, to));
    let sure =
        [ratio(&|to| if cold.contains(to) { COLD } else { 1.0 }), ratio(&|to| if leaves(to) { EXIT } else { 1.0 })];
    sure.into_iter().find(|&odds| odds != 1.0).unwrap_or_else(|| {
        let contents = |to| {
            let calls = function.insts(to).take(24).any(|value| function.opcode(value) == Opcode::Call);
            let returns = function.opcode(function.terminator(to)) == Opcode::Return;
            (if calls { CALL } else { 1.0 }) * (if returns { RETURN } else { 1.0 })
        };
        ratio(&contents) * condition_odds(function, function.operand(branch, 0))
    })
}

fn condition_odds(function: &Function, condition: Value) -> f32 {
    use IntPredicate::*;
    let inst = function.inst(condition);
    match inst.opcode {
        Opcode::FCmp => match inst.float_predicate() {
            FloatPredicate::Uno => COLD,
            FloatPredicate::Ord => 1.0 / COLD,
            FloatPredicate::Ueq => SPECIAL,
            FloatPredicate::One => 1.0 / SPECIAL,
            _ => 1.0,
        },
        Opcode::ICmp => match (inst.int_predicate(), function.as_signed(inst.args[1])) {
            // Flags and truth values are as often zero as not.
            (Eq | Ne, Some(0)) if !function.ty(inst.args[0]).is_pointer() => 1.0,
            (Eq, _) | (Slt | Sle, Some(-1..=1)) => SPECIAL,
            (Ne, _) | (Sgt | Sge, Some(-1..=1)) => 1.0 / SPECIAL,
            _ => 1.0,
        },
        _ => 1.0,
    }
}
