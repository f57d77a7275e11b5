//! Copies iterations of a loop, which must be isolated and closed.
//!
//! A copy goes through the folding builder, follows only the edges that can be taken, and goes on in the same block
//! after a jump. So an iteration whose counter is a constant leaves just the code that depends on something else.

use raddle_analysis::{Forest, LoopShape};
use raddle_base::Table;
use raddle_ir::{Block, Builder, Function, Inst, LoopHints, Opcode, Origin, Type, Value};
use smallvec::SmallVec;

use crate::code;
use crate::control::edges::redirect;
use crate::control::taken_successor;
use crate::scalar::phis::only_value;

/// A value for each phi of a loop's header.
pub type Carried = SmallVec<[Value; 8]>;

/// An edge out of a copied block, which is yet to be led somewhere.
#[derive(Clone, Copy)]
pub struct Edge {
    /// If this block has no terminator, the edge is a jump that is not made yet.
    pub from: Block,
    /// The original block that the terminator names meanwhile.
    pub to: Block,
}

/// Copies the loops of one function.
pub struct Copier<'a> {
    pub builder: Builder<'a>,
    forest: &'a Forest,
    /// The latest copy of each value, or none for a value that stands for itself.
    values: Table<Value, Value>,
    /// For each original block, the edges that lead to its next copy: each source, and that source's copy.
    arrivals: Table<Block, SmallVec<[(Block, Block); 2]>>,
    /// The latest copy of each inner loop's header.
    headers: Table<Block, Block>,
}

impl<'a> Copier<'a> {
    pub fn new(function: &'a mut Function, forest: &'a Forest) -> Self {
        let (values, blocks) = (function.value_count(), function.block_count());
        Self {
            builder: Builder::at_end(function, Block::ENTRY, Origin::NONE),
            forest,
            values: Table::filled(values, Value::NONE),
            arrivals: Table::filled(blocks, SmallVec::new()),
            headers: Table::filled(blocks, Block::NONE),
        }
    }

    /// Takes the jump off a loop's preheader. Gives the edge that it was, and what the header's phis got from it.
    pub fn detach(&mut self, shape: &LoopShape) -> (Edge, Carried) {
        let jump = self.builder.terminator(shape.entry);
        self.builder.remove(jump);
        let starts = self.builder.phis(shape.header).map(|phi| shape.start_and_next(&self.builder, phi).0);
        (Edge { from: shape.entry, to: shape.header }, starts.collect())
    }

    /// Copies one iteration to where `entry` leads, and turns `carried` into what the next one starts with.
    ///
    /// `known` tells where a block goes in this iteration. Gives the back edge, if control can get there.
    pub fn iteration(
        &mut self,
        shape: &LoopShape,
        entry: Edge,
        carried: &mut Carried,
        known: impl Fn(Block) -> Option<Block>,
    ) -> Option<Edge> {
        self.builder.phis(shape.header).zip(carried.iter()).for_each(|(phi, &value)| self.values[phi] = value);
        self.continue_along(entry);
        for &block in &shape.blocks {
            if block == shape.header || self.arrive(block) {
                self.instructions(block);
                self.terminator(shape, block, known(block));
            }
        }
        let (_, from) = self.arrivals[shape.header].pop()?;
        let nexts = self.builder.phis(shape.header).map(|phi| self.value(shape.start_and_next(&self.builder, phi).1));
        *carried = nexts.collect();
        Some(Edge { from, to: shape.header })
    }

    /// Makes a new header, with phis that get `starts` from `entry`. Gives the way into the body, and the phis.
    pub fn open_loop(&mut self, shape: &LoopShape, entry: Edge, starts: &Carried) -> (Edge, Carried) {
        let (header, originals) = (self.builder.add_block(), Carried::from_iter(self.builder.phis(shape.header)));
        self.lead(entry, header);
        self.builder.go_to_end(header);
        let phis = originals.into_iter().zip(starts).map(|(phi, &start)| self.phi(phi, &[(entry.from, start)]));
        (Edge { from: header, to: shape.header }, phis.collect())
    }

    /// Leads `back` to the header that [`Self::open_loop`] made.
    pub fn close_loop(&mut self, header: Block, phis: &Carried, back: Edge, nexts: &Carried, hints: LoopHints) {
        // A block that closes an inner loop has that loop's hints.
        let has_hints =
            self.terminator_of(back.from).is_some_and(|it| self.builder.loop_hints(it) != LoopHints::default());
        let back = if has_hints { Edge { from: self.continue_along(back), ..back } } else { back };
        self.lead(back, header);
        phis.iter().zip(nexts).for_each(|(&phi, &next)| self.builder.add_incoming(phi, back.from, next));
        let terminator = self.builder.terminator(back.from);
        self.builder.set_loop_hints(terminator, hints);
    }

    /// The latest copy of a value.
    pub fn value(&self, value: Value) -> Value {
        copy_of(&self.values, value)
    }

    /// Makes copies use `constant` in place of an invariant, or with none, the invariant again.
    pub fn assume(&mut self, invariant: Value, constant: Option<Value>) {
        self.values[invariant] = constant.unwrap_or(Value::NONE);
    }

    /// Makes an edge lead to `target`. Its phis are the caller's concern.
    pub fn lead(&mut self, edge: Edge, target: Block) {
        if self.terminator_of(edge.from).is_some() {
            redirect(&mut self.builder, edge.from, edge.to, target);
        } else {
            self.builder.go_to_end(edge.from);
            self.builder.jump(target);
        }
    }

    /// Puts the builder where control is once it has taken `edge`, and gives that block.
    pub fn continue_along(&mut self, edge: Edge) -> Block {
        let mut block = edge.from;
        if self.terminator_of(block).is_some() {
            block = self.builder.add_block();
            self.lead(edge, block);
        }
        // Staying put lets the builder share instructions between iterations.
        if self.builder.block() != block {
            self.builder.go_to_end(block);
        }
        block
    }

    /// Tells the phis of `target` of an edge from `copy`, which stands for the one from `original`.
    pub fn add_to_phis(&mut self, target: Block, original: Block, copy: Block) {
        let mut walk = self.builder.walk(target);
        while let Some(phi) = walk.next_phi(&self.builder) {
            let value = self.incoming(phi, original);
            self.builder.add_incoming(phi, copy, value);
        }
    }

    /// Starts the copy of a block with its phis, and says whether any edge leads there.
    fn arrive(&mut self, block: Block) -> bool {
        let arrivals = std::mem::take(&mut self.arrivals[block]);
        let is_header = self.forest.loops.headed_by(block).is_some();
        match arrivals[..] {
            [] => return false,
            [(_, from)] if !is_header => _ = self.continue_along(Edge { from, to: block }),
            _ => {
                self.headers[block] = self.builder.add_block();
                arrivals.iter().for_each(|&(_, from)| self.lead(Edge { from, to: block }, self.headers[block]));
                self.builder.go_to_end(self.headers[block]);
            }
        }
        let mut walk = self.builder.walk(block);
        while let Some(phi) = walk.next_phi(&self.builder) {
            let incoming = arrivals.iter().map(|&(original, copy)| (copy, self.incoming(phi, original)));
            let incoming = SmallVec::<[_; 4]>::from_iter(incoming);
            let only = only_value(incoming.iter().map(|pair| pair.1), Value::NONE).filter(|_| !is_header);
            self.values[phi] = only.unwrap_or_else(|| self.phi(phi, &incoming));
        }
        true
    }

    fn instructions(&mut self, block: Block) {
        let (mut walk, terminator) = (self.builder.walk(block), self.builder.terminator(block));
        while let Some(value) = walk.next(&self.builder).filter(|&value| value != terminator) {
            if self.builder.opcode(value) != Opcode::Phi {
                self.values[value] = code::copy(&mut self.builder, value, |_, operand| copy_of(&self.values, operand));
            }
        }
    }

    fn terminator(&mut self, shape: &LoopShape, block: Block, known: Option<Block>) {
        let (original, from) = (self.builder.terminator(block), self.builder.block());
        let operands = Carried::from_iter(self.builder.operands(original).map(|operand| self.value(operand)));
        let mut targets = SmallVec::<[Block; 2]>::from_slice(self.builder.targets(original));
        self.builder.origin = self.builder.origin(original);
        if let Some(taken) = known.or_else(|| taken_successor(&self.builder, operands.iter().copied(), &targets)) {
            targets = SmallVec::from_slice(&[taken]);
        } else if self.builder.opcode(original) != Opcode::Jump {
            let inst = match self.builder.opcode(original) {
                Opcode::Switch => self.builder.list(Opcode::Switch, Type::VOID, operands),
                opcode => Inst::new(opcode, Type::VOID, [operands[0]]),
            };
            let inst = self.builder.with_targets(inst, targets.iter().copied());
            self.builder.emit(inst);
            targets.sort_unstable();
            targets.dedup();
        }
        let (loops, cfg) = (&self.forest.loops, &self.forest.cfg);
        for to in targets {
            if !loops.contains(shape.id, to) {
                self.lead(Edge { from, to }, to);
                self.add_to_phis(to, block, from);
            } else if to != shape.header && cfg.rank(to) <= cfg.rank(block) {
                self.close_inner_loop(block, Edge { from, to });
            } else {
                self.arrivals[to].push((block, from));
            }
        }
    }

    fn close_inner_loop(&mut self, latch: Block, back: Edge) {
        let header = self.headers[back.to];
        self.lead(back, header);
        let mut walk = self.builder.walk(back.to);
        while let Some(phi) = walk.next_phi(&self.builder) {
            let value = self.incoming(phi, latch);
            self.builder.add_incoming(self.values[phi], back.from, value);
        }
        let [copy, original] = [back.from, latch].map(|block| self.builder.terminator(block));
        self.builder.inherit_loop_hints(copy, original);
    }

    /// A phi like `original`, at the end of the block under construction, which has only phis so far.
    fn phi(&mut self, original: Value, incoming: &[(Block, Value)]) -> Value {
        self.builder.origin = self.builder.origin(original);
        let phi = self.builder.emit(Inst::new(Opcode::Phi, self.builder.ty(original), []));
        self.builder.set_incoming(phi, incoming);
        phi
    }

    fn incoming(&self, phi: Value, from: Block) -> Value {
        self.value(self.builder.incoming_from(phi, from).expect("an operand for each predecessor"))
    }

    fn terminator_of(&self, block: Block) -> Option<Value> {
        self.builder.last(block).filter(|_| !self.builder.successors(block).is_empty())
    }
}

fn copy_of(values: &Table<Value, Value>, value: Value) -> Value {
    values.get(value).and_then(|copy| copy.some()).unwrap_or(value)
}
