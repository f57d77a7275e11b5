//! Which values are the same in all threads of a block that compute them together.
//!
//! A value may *diverge* in three ways: it is computed from one that does; it is a phi where the sides of a divergent
//! branch meet; or it is used after a loop that threads leave in different iterations. Sweeps in reverse post-order
//! spread all three until nothing moves. The second is judged by order alone: a join diverges if a divergent branch
//! leads to it and stands no earlier than its immediate dominator.

use raddle_base::{Table, View};
use raddle_ir::{AddressSpace, Block, Effects, Function, Opcode, Properties, Value};

use crate::{Forest, Loop};

/// A sweep carries news around one more loop. An unfinished search proves nothing.
const MAX_SWEEPS: usize = 8;

/// The starts of the names of the special registers that a whole block agrees on.
const UNIFORM_REGISTERS: &[&str] =
    &["ctaid.", "nctaid.", "ntid.", "warpsize", "gridid", "cluster", "nclusterid.", "dynamic_smem_size"];

/// The values of one function that may differ between threads.
pub struct Uniformity {
    /// With the terminators that may part threads. None if anything may diverge.
    divergent: Option<View<Value>>,
}

impl Uniformity {
    /// Only a kernel's parameters are uniform.
    pub fn new(function: &Function, forest: &Forest, is_kernel: bool) -> Self {
        let Forest { cfg, dominators, loops } = forest;
        let is_irreducible = cfg.order().iter().any(|&block| {
            let is_entry = |&from: &Block| cfg.rank(from) >= cfg.rank(block) && !dominators.dominates(block, from);
            cfg.predecessors(block).iter().any(is_entry)
        });
        let mut roots = Table::from_iter(loops.inner_first());
        for this in loops.inner_first().rev() {
            roots[this] = loops.parent(this).map_or(this, |parent| roots[parent]);
        }
        let mut solver = Solver {
            function,
            forest,
            divergent: function.params().filter(|_| !is_kernel).collect(),
            latest: Table::filled(cfg.block_count(), None),
            ragged: View::default(),
            roots,
        };
        let is_solved = !is_irreducible && (0..MAX_SWEEPS).any(|_| !solver.sweep());
        Self { divergent: is_solved.then_some(solver.divergent) }
    }

    /// Whether a value is the same in all threads where it is defined, or a terminator sends them all the same way.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.divergent.as_ref().is_some_and(|divergent| !divergent.contains(value))
    }
}

struct Solver<'a> {
    function: &'a Function,
    forest: &'a Forest,
    divergent: View<Value>,
    /// For each block, the rank of the latest block before it where threads may part.
    latest: Table<Block, Option<u32>>,
    /// The loops that threads may leave in different iterations, and all loops within those.
    ragged: View<Loop>,
    /// The outermost loop around each.
    roots: Table<Loop, Loop>,
}

impl Solver<'_> {
    /// Says whether it found anything new.
    fn sweep(&mut self) -> bool {
        let (function, Forest { cfg, dominators, loops }) = (self.function, self.forest);
        let mut changed = false;
        for &block in cfg.order() {
            let predecessors = cfg.predecessors(block);
            let earlier = predecessors.iter().filter(|&&from| cfg.rank(from) < cfg.rank(block));
            self.latest[block] = earlier.filter_map(|&from| self.latest_on_edge(from, block)).max();
            let is_mixed = match loops.headed_by(block) {
                Some(this) => self.forest.entry_and_latch(this).is_none(),
                None => predecessors.len() > 1 && self.latest[block] >= dominators.parent(block).map(|it| cfg.rank(it)),
            };
            for value in function.insts(block) {
                if !self.divergent.contains(value) && self.diverges(value, block, is_mixed) {
                    changed |= self.divergent.insert(value);
                }
            }
            changed |= self.note_exits(block);
        }
        for this in loops.inner_first().rev() {
            changed |=
                loops.parent(this).is_some_and(|parent| self.ragged.contains(parent)) && self.ragged.insert(this);
        }
        changed
    }

    fn latest_on_edge(&self, from: Block, to: Block) -> Option<u32> {
        let parts = self.divergent.contains(self.function.terminator(from)) || self.leaves_ragged_loop(from, to);
        if parts { Some(self.forest.cfg.rank(from)) } else { self.latest[from] }
    }

    /// `is_mixed` says that threads may come to `block` by different edges.
    fn diverges(&self, value: Value, block: Block, is_mixed: bool) -> bool {
        let (function, inst) = (self.function, self.function.inst(value));
        let is_source = match inst.opcode {
            Opcode::Phi => is_mixed,
            // Threads see different memory at one address of their stacks.
            Opcode::Load => {
                let space = function.ty(inst.args[0]).space_or_generic();
                !inst.access().is_plain() || space == AddressSpace::GENERIC || space == AddressSpace::LOCAL
            }
            Opcode::Intrinsic => match function.intrinsic_name(value).and_then(|it| it.split_once("read.ptx.sreg.")) {
                Some((_, register)) => !UNIFORM_REGISTERS.iter().any(|start| register.starts_with(start)),
                None => function.effects(value) != Effects::NONE,
            },
            opcode => !opcode.is(Properties::PURE | Properties::ENDS_BLOCK),
        };
        let differs = |operand| {
            self.divergent.contains(operand)
                || function.block_of(operand).is_some_and(|home| self.leaves_ragged_loop(home, block))
        };
        is_source || function.operands(value).any(differs)
    }

    fn note_exits(&mut self, block: Block) -> bool {
        let Forest { cfg, loops, .. } = self.forest;
        let Some(inner) = loops.around(block) else { return false };
        let mut changed = false;
        for &exit in self.function.successors(block).iter().filter(|&&exit| !loops.contains(inner, exit)) {
            let leaves_more = loops.parent(inner).is_some_and(|parent| !loops.contains(parent, exit));
            let left = if leaves_more { self.roots[inner] } else { inner };
            changed |=
                self.latest_on_edge(block, exit) >= Some(cfg.rank(loops.header(left))) && self.ragged.insert(left);
        }
        changed
    }

    fn leaves_ragged_loop(&self, from: Block, to: Block) -> bool {
        let loops = &self.forest.loops;
        loops.around(from).is_some_and(|this| self.ragged.contains(this) && !loops.contains(this, to))
    }
}
