//! Replaces accesses to pieces with SSA values.
//!
//! This is the classic construction, with dominance frontiers and one walk of the dominator tree. But a phi is at
//! first only a record, and becomes an instruction when something reads it, so dead phis are never built.

use raddle_analysis::{Cfg, Dominators, Frontiers};
use raddle_base::{Groups, Table};
use raddle_ir::{Access, Block, Builder, Flags, Function, Opcode, Origin, Type, Value};
use smallvec::SmallVec;

use super::pieces::{Piece, Pieces};
use super::slots::Touch;

pub struct Graph<'a> {
    pub cfg: &'a Cfg,
    pub dominators: &'a Dominators,
    pub frontiers: &'a Frontiers,
}

raddle_base::id!(
    /// A place where definitions of a piece meet.
    Join, "join"
);

struct JoinRecord {
    piece: Piece,
    block: Block,
    /// Where its operands start in [`Renamer::operands`]: one for each predecessor, by rank.
    operands: usize,
    phi: Value,
}

/// What a piece holds.
#[derive(Clone, Copy)]
enum Content {
    Nothing,
    Zero,
    Value(Value),
    Join(Join),
}

pub fn rename(function: &mut Function, touches: &[Touch], pieces: &Pieces, graph: &Graph) {
    let joins = place_joins(touches, pieces, graph);
    let by_block =
        Groups::new(function.block_count(), &Vec::from_iter(joins.iter().map(|(join, record)| (record.block, join))));
    let operand_count = joins.items().last().map_or(0, |last| last.operands + graph.cfg.predecessors(last.block).len());
    let mut renamer = Renamer {
        builder: Builder::at_end(function, Block::ENTRY, Origin::NONE),
        pieces,
        joins,
        operands: vec![Content::Nothing; operand_count],
        contents: Table::filled(pieces.count(), Content::Nothing),
        undo: Vec::with_capacity(touches.len()),
        unfilled: Vec::new(),
    };
    let mut touches = touches.iter().peekable();
    // The blocks from the root of the dominator tree to here, each with the length of `undo` before it.
    let mut path: Vec<(Block, usize)> = Vec::new();
    for &block in graph.dominators.preorder() {
        while let Some((_, length)) = path.pop_if(|(above, _)| !graph.dominators.dominates(*above, block)) {
            renamer.undo.drain(length..).rev().for_each(|(piece, content)| renamer.contents[piece] = content);
        }
        path.push((block, renamer.undo.len()));
        by_block[block].iter().for_each(|&join| renamer.set(renamer.joins[join].piece, Content::Join(join)));
        while let Some(touch) = touches.next_if(|touch| touch.block == block) {
            renamer.rewrite(touch);
        }
        for &successor in renamer.builder.successors(block).iter().filter(|&&successor| !by_block[successor].is_empty())
        {
            let index = graph
                .cfg
                .predecessors(successor)
                .partition_point(|&other| graph.cfg.rank(other) < graph.cfg.rank(block));
            for record in by_block[successor].iter().map(|&join| &renamer.joins[join]) {
                renamer.operands[record.operands + index] = renamer.contents[record.piece];
            }
        }
    }
    renamer.fill_phis(graph.cfg);
}

/// The iterated dominance frontier of each piece's definitions, as far as some read can see it.
fn place_joins(touches: &[Touch], pieces: &Pieces, graph: &Graph) -> Table<Join, JoinRecord> {
    let Graph { cfg, dominators, frontiers } = graph;
    let mut joins = Table::new();
    if cfg.order().len() == 1 {
        return joins;
    }
    let (definitions, readers) = definitions_and_readers(touches, pieces);
    let mut joined = Table::filled(cfg.block_count(), Piece::NONE);
    let (mut pending, mut operands) = (Vec::new(), 0);
    for (piece, &[first, last]) in readers.iter().filter(|(_, readers)| readers[0] != Block::NONE) {
        // A definition above all readers hides whatever happens outside its own part of the dominator tree.
        let covers = |&&block: &&Block| {
            block != first && dominators.dominates(block, first) && dominators.dominates(block, last)
        };
        let top = *definitions[piece].iter().rfind(covers).unwrap_or(&Block::ENTRY);
        pending.extend(definitions[piece].iter().filter(|&&block| dominators.dominates(top, block)));
        while let Some(definition) = pending.pop() {
            // Those that are deeper than `top` are below it.
            for block in frontiers.of(definition).take_while(|&block| dominators.depth(block) > dominators.depth(top)) {
                if std::mem::replace(&mut joined[block], piece) != piece {
                    joins.push(JoinRecord { piece, block, operands, phi: Value::NONE });
                    operands += cfg.predecessors(block).len();
                    pending.push(block);
                }
            }
        }
    }
    joins
}

/// For each piece, the blocks that write it, and the first and the last that read what another block left there.
fn definitions_and_readers(touches: &[Touch], pieces: &Pieces) -> (Groups<Piece, Block>, Table<Piece, [Block; 2]>) {
    let mut last_written = Table::filled(pieces.count(), Block::NONE);
    let mut readers = Table::filled(pieces.count(), [Block::NONE; 2]);
    let mut definitions = Vec::new();
    for &Touch { block, size, reads, writes, .. } in touches {
        if let Some(start) = reads {
            for piece in pieces.covering(start, size).filter(|&piece| last_written[piece] != block) {
                readers[piece] = [readers[piece][0].some().unwrap_or(block), block];
            }
        }
        if let Some(start) = writes {
            let fresh = pieces
                .covering(start, size)
                .filter(|&piece| std::mem::replace(&mut last_written[piece], block) != block);
            fresh.for_each(|piece| definitions.push((piece, block)));
        }
    }
    (Groups::new(pieces.count(), &definitions), readers)
}

struct Renamer<'a> {
    builder: Builder<'a>,
    pieces: &'a Pieces,
    joins: Table<Join, JoinRecord>,
    operands: Vec<Content>,
    contents: Table<Piece, Content>,
    undo: Vec<(Piece, Content)>,
    /// The joins that have become phis, and still lack operands.
    unfilled: Vec<Join>,
}

impl Renamer<'_> {
    #[inline]
    fn rewrite(&mut self, touch: &Touch) {
        self.builder.go_before(touch.value);
        match (touch.ty, touch.reads, touch.writes) {
            (Some(ty), Some(start), _) => {
                let loaded = self.load(start, ty);
                return self.builder.replace(touch.value, loaded);
            }
            (Some(_), _, Some(start)) => self.store(start, self.builder.operand(touch.value, 1)),
            (.., Some(start)) if self.builder.opcode(touch.value) == Opcode::MemSet => {
                self.fill(start, touch.size, self.builder.operand(touch.value, 1));
            }
            _ => self.copy(touch, self.builder.inst(touch.value).access()),
        }
        self.builder.remove(touch.value);
    }

    #[inline]
    fn load(&mut self, start: u32, ty: Type) -> Value {
        let piece = self.pieces.at(start);
        if self.pieces.ty(piece) == ty { self.get(piece) } else { self.load_converted(start, ty) }
    }

    fn load_converted(&mut self, start: u32, ty: Type) -> Value {
        let pieces = self.pieces.covering(start, ty.store_size());
        if ty.is_vector() {
            let lane = |lane| self.load(start + lane * ty.element().store_size(), ty.element());
            let lanes = Vec::from_iter((0..ty.lanes()).map(lane));
            return self.builder.vector(ty, &lanes);
        }
        if pieces.len() == 1 {
            let value = self.get(self.pieces.at(start));
            return self.convert(value, ty);
        }
        let wide = Type::int(8 * ty.store_size());
        let mut whole = self.builder.constant(wide, 0);
        for piece in pieces {
            let part = self.get(piece);
            let part = self.convert(part, wide);
            let part = self.builder.binary_constant(Opcode::Shl, part, (8 * (self.pieces.start(piece) - start)).into());
            whole = self.builder.binary_with(Opcode::Or, Flags::DISJOINT, whole, part);
        }
        self.convert(whole, ty)
    }

    #[inline]
    fn store(&mut self, start: u32, value: Value) {
        let piece = self.pieces.at(start);
        if self.pieces.ty(piece) == self.builder.ty(value) {
            self.set(piece, Content::Value(value));
        } else {
            self.store_converted(start, value);
        }
    }

    fn store_converted(&mut self, start: u32, value: Value) {
        let ty = self.builder.ty(value);
        let pieces = self.pieces.covering(start, ty.store_size());
        if ty.is_vector() {
            for lane in 0..ty.lanes() {
                let element = self.builder.lane(value, lane);
                self.store(start + lane * ty.element().store_size(), element);
            }
        } else if pieces.len() == 1 {
            self.assign(self.pieces.at(start), value);
        } else {
            let whole = self.convert(value, Type::int(8 * ty.store_size()));
            for piece in pieces {
                let part =
                    self.builder.binary_constant(Opcode::LShr, whole, (8 * (self.pieces.start(piece) - start)).into());
                self.assign(piece, part);
            }
        }
    }

    fn fill(&mut self, start: u32, size: u32, byte: Value) {
        let is_zero = self.builder.as_constant(byte) == Some(0);
        for piece in self.pieces.covering(start, size) {
            if is_zero {
                self.set(piece, Content::Zero);
                continue;
            }
            let wide = self.convert(byte, self.pieces.ty(piece).as_int());
            let repeated = self.builder.binary_constant(Opcode::Mul, wide, u128::MAX / 0xff);
            self.assign(piece, repeated);
        }
    }

    /// Copies piece by piece. One side may be other memory. All is read before anything is written.
    fn copy(&mut self, touch: &Touch, access: Access) {
        let Some(start) = touch.reads.or(touch.writes) else { return };
        let [target, source] = [0, 1].map(|index| self.builder.operand(touch.value, index));
        let mut parts = SmallVec::<[(u32, Value); 8]>::new();
        for piece in self.pieces.covering(start, touch.size) {
            let offset = self.pieces.start(piece) - start;
            let part = if touch.reads.is_some() {
                self.get(piece)
            } else {
                let pointer = self.builder.offset(source, offset.into(), Flags::INBOUNDS);
                self.builder.load(
                    self.pieces.ty(piece),
                    pointer,
                    Access::aligned(access.at_offset(offset.into()).source_align()),
                )
            };
            parts.push((offset, part));
        }
        for (offset, part) in parts {
            match touch.writes {
                Some(start) => self.assign(self.pieces.at(start + offset), part),
                None if self.builder.is_undefined(part) => {}
                None => {
                    let pointer = self.builder.offset(target, offset.into(), Flags::INBOUNDS);
                    self.builder.store(pointer, part, Access::aligned(access.at_offset(offset.into()).align()));
                }
            }
        }
    }

    /// The low bits of a scalar as another scalar, with zeros above them if that is wider.
    #[inline]
    fn convert(&mut self, value: Value, ty: Type) -> Value {
        let from = self.builder.ty(value);
        if from == ty {
            return value;
        }
        let bits = self.builder.reinterpret(value, from.as_int());
        let bits = self.builder.resize(Opcode::ZExt, bits, ty.as_int());
        self.builder.reinterpret(bits, ty)
    }

    #[inline]
    fn assign(&mut self, piece: Piece, value: Value) {
        let value = self.convert(value, self.pieces.ty(piece));
        self.set(piece, Content::Value(value));
    }

    #[inline]
    fn set(&mut self, piece: Piece, content: Content) {
        self.undo.push((piece, std::mem::replace(&mut self.contents[piece], content)));
    }

    #[inline]
    fn get(&mut self, piece: Piece) -> Value {
        self.value_of(self.contents[piece], self.pieces.ty(piece))
    }

    #[inline]
    fn value_of(&mut self, content: Content, ty: Type) -> Value {
        match content {
            Content::Nothing => self.builder.undef(ty),
            Content::Zero => self.builder.splat(ty, 0),
            Content::Value(value) => value,
            Content::Join(join) => {
                if self.joins[join].phi == Value::NONE {
                    self.joins[join].phi = self.builder.add_phi(self.joins[join].block, ty, Origin::NONE);
                    self.unfilled.push(join);
                }
                self.joins[join].phi
            }
        }
    }

    fn fill_phis(&mut self, cfg: &Cfg) {
        let mut incoming = Vec::new();
        while let Some(join) = self.unfilled.pop() {
            let JoinRecord { piece, block, operands, phi } = self.joins[join];
            incoming.clear();
            for (&predecessor, index) in cfg.predecessors(block).iter().zip(operands..) {
                incoming.push((predecessor, self.value_of(self.operands[index], self.pieces.ty(piece))));
            }
            self.builder.set_incoming(phi, &incoming);
        }
    }
}
