//! Lowers a program to `main`, in one loop over its nodes.
//!
//! Moves only change an offset that is known here. A stretch with no input, output or loop is checked once, at its
//! farthest reach, and not at all where an earlier check covers it. Each move that goes further than those before has
//! its place in a table, so a failed check still names the very move that leaves the tape.

use raddle_base::{Id, Source};
use raddle_ir::instrument::{Counted, Instrument};
use raddle_ir::{Access, Block, Builder, Faults, Flags, Function, Module, Origin, Signature, Type, Value};
use raddle_ir::{IntPredicate::*, Opcode::*};
use raddle_syntax::{NodeId, Outline};

use crate::{Kind, MARGIN, Program};

const CELLS: i64 = 1 << 20;

/// The body or the exit of a loop, with a phi for the base unless that stays.
type Way = (Block, Option<Value>);

struct Lowerer<'a> {
    program: &'a Program,
    code: Builder<'a>,
    faults: Faults,
    tape: Value,
    /// The current cell is `offset` after `base`. Those from `safe[0]` to `safe[1]` after it are on the tape.
    base: Value,
    offset: i64,
    safe: [i64; 2],
}

impl Program {
    /// The module, for the host.
    pub fn lower(&self, source: Source, instrument: &Instrument) -> (Module, Counted) {
        let (mut module, mut main) = (Module::for_host(), Function::new(Signature::of(&[], &[Type::I32]).into()));
        let (counters, is_watched) =
            (instrument.counters(&mut module, self.count()), *instrument != Instrument::Nothing);
        let mut code = Builder::at_end(&mut main, Block::ENTRY, Origin::NONE);
        let tape = code.address(Type::PTR, module.add_data("tape", vec![], Some((CELLS + 2 * MARGIN) as u64)), MARGIN);
        let (success, faults) = (code.int(Type::I32, 0), Faults::new(&mut code));
        let mut this = Lowerer { program: self, code, faults, tape, base: tape, offset: 0, safe: [0, CELLS - 1] };
        let (mut open, mut nodes) = (Vec::new(), self.tree.ids());
        while let Some(id) = nodes.next() {
            this.code.origin.position = self.site(id).anchor;
            if let (Some(counters), false) = (counters, self.views.dead.contains(id)) {
                this.code.count(counters, id.0, false);
            }
            match (self.tree[id].kind, self.loops[id]) {
                (Kind::Open, whole) if self.views.dead.contains(id) || (!is_watched && this.idiom(whole)) => {
                    nodes.find(|&node| node == whole);
                }
                (Kind::Open, whole) => open.push((this.open(whole), this.safe)),
                (Kind::Loop, _) => {
                    // After an inner loop the cell is zero, so this one does not repeat.
                    let (ways, safe) = open.pop().expect("brackets match");
                    this.test(&ways[usize::from(self.tree[NodeId(id.0 - 1)].kind == Kind::Loop && !is_watched)..], 1);
                    this.safe = safe;
                }
                (Kind::Add, _) => this.update(|code, it| code.binary_constant(Add, it, (self.amount(id) as u8).into())),
                (Kind::Move, _) => {
                    let stretch = (id.0..self.count() as u32).map(NodeId).take(if is_watched { 1 } else { 64 });
                    this.check(stretch.take_while(|&it| matches!(self.tree[it].kind, Kind::Add | Kind::Move)), None);
                    this.offset += self.amount(id);
                }
                (Kind::Output, _) => this.update(|code, cell| {
                    let byte = code.cast(ZExt, cell, Type::I32);
                    code.call_library(&mut module, "putchar_unlocked", &[byte], None);
                    cell
                }),
                (Kind::Input, _) => this.update(|code, cell| {
                    let read = code.call_library(&mut module, "getchar_unlocked", &[], None);
                    let (is_end, byte) = (code.icmp_constant(Slt, read, 0), code.cast(Trunc, read, Type::I8));
                    code.select(is_end, cell, byte)
                }),
            }
            if *instrument == Instrument::Probes && !matches!(self.tree[id].kind, Kind::Open | Kind::Loop) {
                let (_, place) = this.cell();
                this.code.probe(id.0, Some(place));
            }
        }
        this.code.ret(&[success]);
        this.faults.finish(&mut this.code, &mut module, source, &format!("this move leaves the tape of {CELLS} cells"));
        module.add_function("main", source.whole(), main);
        (module, self.tree.ids().map(|id| (self.site(id).anchor, Some(id.0))).collect())
    }
}

impl Lowerer<'_> {
    /// Its value and its address.
    fn cell(&mut self) -> (Value, Value) {
        let place = self.code.offset(self.base, self.offset, Flags::NONE);
        (self.code.load(Type::I8, place, Access::aligned(1)), place)
    }

    fn update(&mut self, change: impl FnOnce(&mut Builder, Value) -> Value) {
        let (cell, place) = self.cell();
        let changed = change(&mut self.code, cell);
        if changed != cell {
            self.code.store(place, changed, Access::aligned(1));
        }
    }

    /// Makes sure that the moves among some nodes stay on the tape, unless `excuse` holds.
    fn check(&mut self, nodes: impl Iterator<Item = NodeId>, excuse: Option<Value>) {
        let (program, mut at, mut reach, mut farther) = (self.program, self.offset, self.safe, [vec![], vec![]]);
        for node in nodes.filter(|&node| program.tree[node].kind == Kind::Move) {
            let ([start, end], side) = (program.tree[node].span, usize::from(program.amount(node) > 0));
            for token in &program.tokens[start.index()..end.index()] {
                at += program.amount(node).signum();
                farther[side].extend((at < reach[0] || at > reach[1]).then_some(token.position));
                reach = [reach[0].min(at), reach[1].max(at)];
            }
        }
        for (side, moves) in farther.into_iter().enumerate().filter(|it| !it.1.is_empty()) {
            self.faults.places.extend(moves);
            let edge = self.code.offset(self.tape, [0, CELLS - 1][side] - reach[side], Flags::NONE);
            let [low, high] = [[edge, self.base], [self.base, edge]][side];
            let fits = self.code.icmp(Ule, low, high);
            let (fits, end) = (excuse.map_or(fits, |it| self.code.binary(Or, fits, it)), self.faults.places.len());
            self.faults.require(&mut self.code, fits, |code| {
                let [low, high] = [low, high].map(|place| code.cast(PtrToInt, place, Type::I64));
                let room = code.binary(Sub, high, low);
                code.binary_constant(Add, room, end as u128)
            });
        }
        self.safe = if excuse.is_some() { self.safe } else { reach };
    }

    /// Lowers a whole loop, if it is an idiom.
    fn idiom(&mut self, id: NodeId) -> bool {
        let program = self.program;
        if program.scan.contains(id) {
            // The margin's zeros stop it, so only its last step is checked.
            let (ways, step) = (self.open(id), program.amount(NodeId(id.0 - 1)));
            self.offset = step;
            self.test(&ways, 1);
            (self.offset, self.safe) = (-step, [-step; 2]);
            self.check(program.body(id), None);
            (self.offset, self.safe) = (0, [0; 2]);
        } else if program.multiply.contains(id) {
            let ((cell, _), start, mut step, mut terms) = (self.cell(), self.offset, 0_u8, Vec::new());
            let is_zero = self.code.icmp_constant(Eq, cell, 0);
            self.check(program.body(id), Some(is_zero));
            for node in program.body(id) {
                match program.tree[node].kind {
                    Kind::Move => self.offset += program.amount(node),
                    _ if self.offset == start => step = step.wrapping_add(program.amount(node) as u8),
                    _ => terms.push((self.offset, program.amount(node) as u8)),
                }
            }
            self.update(|code, _| code.int(Type::I8, 0));
            // The rounds are the cell times the number that takes an odd step to -1.
            let rounds = (1..=u8::MAX).find(|it| it.wrapping_mul(step) == u8::MAX).expect("the step is odd");
            for (offset, amount) in terms {
                let product = self.code.binary_constant(Mul, cell, rounds.wrapping_mul(amount).into());
                self.offset = offset;
                self.update(|code, other| code.binary(Add, other, product));
            }
            self.offset = start;
        }
        program.scan.contains(id) || program.multiply.contains(id)
    }

    fn open(&mut self, id: NodeId) -> [Way; 2] {
        let (ways, moves) = ([(); 2].map(|()| self.code.add_block()), !self.program.balanced.contains(id));
        let ways = ways.map(|block| (block, moves.then(|| self.code.add_phi(block, Type::PTR, Origin::NONE))));
        self.test(&ways, 0);
        ways
    }

    /// Branches on the cell, unless there is only the exit, and goes on in the first way or in the last.
    fn test(&mut self, ways: &[Way], way: usize) {
        let ((cell, place), from, next) = (self.cell(), self.code.block(), ways[way.min(ways.len() - 1)]);
        let goes_on = self.code.icmp_constant(Ne, cell, 0);
        ways.iter().filter_map(|way| way.1).for_each(|phi| self.code.add_incoming(phi, from, place));
        match ways {
            [body, exit] => self.code.branch(goes_on, body.0, exit.0),
            _ => self.code.jump(next.0),
        };
        self.code.go_to_end(next.0);
        if let Some(phi) = next.1 {
            (self.base, self.offset, self.safe) = (phi, 0, [0; 2]);
        }
    }
}
