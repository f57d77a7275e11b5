//! Branches, loops and jumps. Each marker ends one block and starts another.

use raddle_base::Id;
use raddle_ir::{Block, Inst, IntPredicate, LoopHints, Opcode, Type, Value, intrinsics};
use raddle_syntax::NodeId;
use rustc_hash::FxHashMap;

use super::Lowered;
use super::body::{Body, Operand};
use super::places::Place;
use super::scopes::Duty;
use crate::unit::{Kind, Traits, Unit};

/// A range of cases with more values is a comparison.
const MAX_RANGE: u128 = 64;

#[derive(Default)]
pub struct Control {
    /// Whether the function has labels or cases, so that a declaration need not dominate its scope.
    pub has_entries: bool,
    frames: Vec<Frame>,
    labels: FxHashMap<u32, Block>,
    /// The node of each label.
    pub places: FxHashMap<u32, NodeId>,
    /// The labels whose addresses the function takes.
    pub addressed: Vec<u32>,
    /// The block that each computed jump is to end, and the number of its label.
    computed: Vec<(Block, Value)>,
    /// What the open scopes must do at their ends, the innermost last.
    pub duties: Vec<Duty>,
}

/// A loop or a switch.
struct Frame {
    exit: Block,
    /// Where `continue` goes. A switch has none.
    next: Block,
    /// A loop's header, or the block that a switch's value is tested in.
    head: Block,
    /// The body of a loop that tests first, or a switch's default.
    body: Block,
    hints: LoopHints,
    /// A switch's value, and the least and the greatest value of each case.
    cases: (Value, Vec<([u128; 2], Block)>),
    /// How many duties lie outside it.
    duties: usize,
}

impl Control {
    pub fn new(unit: &Unit, function: NodeId) -> Self {
        let mut control = Self::default();
        for id in unit.tree.range(function).map(NodeId::new) {
            let node = &unit.tree[id];
            match node.kind {
                Kind::Label => {
                    control.has_entries = true;
                    control.places.insert(node.links[0], id);
                }
                Kind::Case => control.has_entries = true,
                Kind::LabelAddress => control.addressed.push(node.links[0]),
                _ => {}
            }
        }
        control.addressed.sort_unstable();
        control.addressed.dedup();
        control
    }
}

impl Body<'_, '_> {
    pub fn control_flow(&mut self, id: NodeId) -> Lowered<Operand> {
        let node = &self.unit.tree[id];
        let [first, second] = node.operands();
        match node.kind {
            Kind::Then => {
                let [if_false, if_true] = self.branch(first, [Block::NONE; 2]);
                return Ok(self.switch_to(if_true, if_false));
            }
            Kind::Shortcut => {
                let targets = self.branch(first, [Block::NONE; 2]);
                return Ok(self.switch_to(targets[usize::from(node.detail)], targets[usize::from(node.detail == 0)]));
            }
            Kind::Else | Kind::Resume => return Ok(self.switch_to(self.left_by(first), self.builder.block())),
            Kind::Logical => return Ok(self.logical(id)),
            Kind::Conditional => return self.conditional(id),
            Kind::LabelAddress => return Ok(Operand::Value(self.label_address(first.0))),
            Kind::Block => {
                let value = self.before_cleanups(first)?;
                return self.close_scope(id).map(|()| value);
            }
            Kind::Cleanup => self.add_cleanup(id),
            Kind::If if self.unit.tree[first].kind == Kind::Then => self.continue_at(self.left_by(first)),
            Kind::If => _ = self.join(self.left_by(first)),
            Kind::Head => {
                let [exit, next, head] = [(); 3].map(|()| self.builder.add_block());
                self.open_frame(exit, next, head).hints = self.unit.hints[second.index()];
                self.add_stop();
                self.continue_at(head);
            }
            Kind::Test => {
                let (exit, body) = (self.frame().exit, self.builder.add_block());
                match first.some() {
                    Some(condition) => _ = self.branch(condition, [exit, body]),
                    None => _ = self.builder.jump(body),
                }
                self.frame().body = body;
                let next = self.frame().next;
                self.builder.go_to_end(next);
            }
            Kind::Turn => match (self.frame().body.some(), self.frame().next) {
                (Some(body), _) => self.close_loop(body),
                (None, next) => self.continue_at(next),
            },
            Kind::Loop => {
                let frame = self.control.frames.pop().expect("a loop");
                self.builder.jump(frame.next);
                self.builder.go_to_end(frame.exit);
                self.close_scope(id)?;
            }
            Kind::DoLoop => {
                let exit = self.frame().exit;
                let [_, latch] = self.branch(first, [exit, Block::NONE]);
                self.builder.go_to_end(latch);
                self.close_loop(exit);
                self.control.frames.pop();
            }
            Kind::Select => {
                let (exit, head, value) = (self.builder.add_block(), self.builder.block(), self.value(first));
                self.open_frame(exit, Block::NONE, head).cases.0 = value;
                self.go_nowhere();
            }
            Kind::Case => {
                self.case(first.some().map(|_| [first, second].map(|bound| self.unit.constant(bound).unwrap_or(0))))
            }
            Kind::Switch => self.switch(),
            Kind::Label => {
                let block = self.label(first.0);
                self.continue_at(block);
            }
            Kind::Goto => {
                let block = self.label(first.0);
                self.leave_for(block, self.duties_at(first.0))?;
            }
            Kind::Break | Kind::Continue => {
                let mut frames = self.control.frames.iter().rev();
                let frame = frames
                    .find(|frame| node.kind == Kind::Break || frame.next != Block::NONE)
                    .expect("the parser has checked");
                self.leave_for(if node.kind == Kind::Break { frame.exit } else { frame.next }, frame.duties)?;
            }
            Kind::ComputedGoto => {
                self.check_computed_goto()?;
                self.computed_goto(self.value(first));
            }
            Kind::Return => {
                let value = self.before_cleanups(first)?;
                self.leave_function()?;
                self.give_back(value)?;
                self.go_nowhere();
            }
            _ => unreachable!("{:?} is no control flow", node.kind),
        }
        Ok(Operand::Nothing)
    }

    /// Lets control run on into `block`, and goes there.
    pub fn continue_at(&mut self, block: Block) {
        self.builder.jump(block);
        self.builder.go_to_end(block);
    }

    /// What follows goes to a block that nothing leads to.
    pub fn go_nowhere(&mut self) {
        let block = self.builder.add_block();
        self.builder.go_to_end(block);
    }

    fn switch_to(&mut self, block: Block, left: Block) -> Operand {
        self.builder.go_to_end(block);
        Operand::Block(left)
    }

    fn left_by(&self, marker: NodeId) -> Block {
        let Operand::Block(block) = self.operand(marker) else { unreachable!("a marker leaves a block") };
        block
    }

    /// Leads the current block and `other` to a new one. Gives the one that was current.
    fn join(&mut self, other: Block) -> Block {
        let (own, join) = (self.builder.block(), self.builder.add_block());
        self.builder.jump(join);
        self.builder.go_to_end(other);
        self.continue_at(join);
        own
    }

    /// Ends the block with a branch, to the blocks for false and for true. It makes those that are none.
    fn branch(&mut self, condition: NodeId, mut targets: [Block; 2]) -> [Block; 2] {
        let (value, exits) = self.condition(condition);
        let block = self.builder.block();
        for (target, exit) in targets.iter_mut().zip(exits) {
            match (target.some(), exit.some()) {
                (Some(target), Some(exit)) => self.lead(exit, target, block),
                (None, _) => *target = exit.some().unwrap_or_else(|| self.builder.add_block()),
                _ => {}
            }
        }
        let mut edges = targets;
        if let Some(outcome) = self.program.options.host.optimizes.then(|| self.expected(condition)).flatten() {
            let (side, marked) = (usize::from(!outcome), self.builder.add_block());
            self.builder.go_to_end(marked);
            self.builder.intrinsic(intrinsics::UNLIKELY, &[], &[]);
            self.lead(marked, std::mem::replace(&mut edges[side], marked), block);
        }
        match self.builder.as_constant(value) {
            Some(bit) => self.builder.jump(edges[bit as usize]),
            None => self.builder.branch(value, edges[1], edges[0]),
        };
        targets
    }

    /// What `__builtin_expect` says of the last test of a condition.
    fn expected(&self, mut condition: NodeId) -> Option<bool> {
        let mut is_inverted = false;
        loop {
            let node = &self.unit.tree[condition];
            let [left, right] = node.operands();
            (condition, is_inverted) = match node.kind {
                Kind::Cast if node.detail != 0 => return Some((node.detail == 2) != is_inverted),
                Kind::Cast => (left, is_inverted),
                Kind::Not => (left, !is_inverted),
                Kind::Logical => (right, is_inverted),
                _ => return None,
            };
        }
    }

    fn condition(&mut self, node: NodeId) -> (Value, [Block; 2]) {
        match self.operand(node) {
            Operand::Condition(value, exits) => (value, exits),
            Operand::Value(value) => (value, [Block::NONE; 2]),
            _ => (self.builder.boolean(false), [Block::NONE; 2]),
        }
    }

    /// Ends an empty block with a jump, and goes back.
    fn lead(&mut self, from: Block, to: Block, back: Block) {
        self.builder.go_to_end(from);
        self.builder.jump(to);
        self.builder.go_to_end(back);
    }

    fn logical(&mut self, id: NodeId) -> Operand {
        let [shortcut, right] = self.unit.tree[id].operands();
        let ((value, mut exits), side) = (self.condition(right), usize::from(self.unit.tree[shortcut].detail == 0));
        let (own, block) = (self.left_by(shortcut), self.builder.block());
        std::mem::replace(&mut exits[side], own).some().into_iter().for_each(|inner| self.lead(inner, own, block));
        if self.unit.has(id, Traits::BRANCHED) {
            return Operand::Condition(value, exits);
        }
        let (join, mut incoming) = (self.builder.add_block(), vec![(block, value)]);
        for (exit, outcome) in exits.into_iter().zip([false, true]).filter(|exit| exit.0 != Block::NONE) {
            self.lead(exit, join, block);
            incoming.push((exit, self.builder.boolean(outcome)));
        }
        self.continue_at(join);
        Operand::Value(self.phi(&incoming))
    }

    pub fn phi(&mut self, incoming: &[(Block, Value)]) -> Value {
        let phi = self.builder.emit(Inst::new(Opcode::Phi, self.builder.ty(incoming[0].1), []));
        self.builder.set_incoming(phi, incoming);
        phi
    }

    fn conditional(&mut self, id: NodeId) -> Lowered<Operand> {
        let [marker, last] = self.unit.tree[id].operands();
        let (other, arms) =
            (self.left_by(marker), [self.as_object(self.unit.tree[marker].operands()[1]), self.as_object(last)]);
        let own = self.join(other);
        let mut choose = |a, b| self.phi(&[(other, a), (own, b)]);
        Ok(match arms {
            [Operand::Value(a), Operand::Value(b)] => Operand::Value(choose(a, b)),
            [Operand::Pair(a), Operand::Pair(b)] => Operand::Pair([choose(a[0], b[0]), choose(a[1], b[1])]),
            [Operand::Place(a), Operand::Place(b)] => {
                let chosen = Operand::Place(Place::new(choose(a.address, b.address), a.align.min(b.align)));
                if self.unit.has(id, Traits::LVALUE) { chosen } else { self.detached(chosen, self.unit.ty(id))? }
            }
            // One arm is dead, so the other's values dominate what follows.
            [Operand::Nothing, only] | [only, _] if self.unit.has(id, Traits::LVALUE) => only,
            [Operand::Nothing, only] | [only, _] => self.detached(only, self.unit.ty(id))?,
        })
    }

    fn frame(&mut self) -> &mut Frame {
        self.control.frames.last_mut().expect("a marker has opened it")
    }

    fn open_frame(&mut self, exit: Block, next: Block, head: Block) -> &mut Frame {
        let (hints, cases, duties) = (LoopHints::default(), (Value::NONE, Vec::new()), self.control.duties.len());
        self.control.frames.push(Frame { exit, next, head, body: Block::NONE, hints, cases, duties });
        self.frame()
    }

    /// Makes the back edge, and goes on in `after`.
    fn close_loop(&mut self, after: Block) {
        let &mut Frame { head, hints, .. } = self.frame();
        let jump = self.builder.jump(head);
        self.builder.set_loop_hints(jump, hints);
        self.builder.go_to_end(after);
    }

    /// With no bounds, it is the default.
    fn case(&mut self, bounds: Option<[u128; 2]>) {
        let block = self.builder.add_block();
        self.continue_at(block);
        let frame =
            self.control.frames.iter_mut().rfind(|frame| frame.next == Block::NONE).expect("the parser has checked");
        match bounds {
            Some(bounds) => frame.cases.1.push((bounds, block)),
            None => frame.body = block,
        }
    }

    fn switch(&mut self) {
        let Frame { exit, head, body, cases: (value, cases), .. } = self.control.frames.pop().expect("a switch");
        let (ty, mut single) = (self.builder.ty(value), Vec::new());
        self.builder.jump(exit);
        self.builder.go_to_end(head);
        for ([least, most], block) in cases {
            let span = most.wrapping_sub(least) & ty.mask();
            if span < MAX_RANGE {
                single.extend((0..=span).map(|step| (self.builder.constant(ty, least.wrapping_add(step)), block)));
                continue;
            }
            let (distance, other) = (self.builder.binary_constant(Opcode::Sub, value, least), self.builder.add_block());
            let is_within = self.builder.icmp_constant(IntPredicate::Ule, distance, span);
            self.builder.branch(is_within, block, other);
            self.builder.go_to_end(other);
        }
        self.builder.switch(value, body.some().unwrap_or(exit), &single);
        self.builder.go_to_end(exit);
    }

    fn label(&mut self, number: u32) -> Block {
        *self.control.labels.entry(number).or_insert_with(|| self.builder.add_block())
    }

    /// A label's address is a small number, and a jump to one is a switch. So tables of them need no relocations.
    fn label_address(&mut self, number: u32) -> Value {
        self.builder.constant(Type::PTR, u128::from(number) + 1)
    }

    fn computed_goto(&mut self, address: Value) {
        let number = self.builder.cast(Opcode::PtrToInt, address, Type::I32);
        self.control.computed.push((self.builder.block(), number));
        self.go_nowhere();
    }

    /// Leads all computed jumps to one switch, so that their edges do not multiply with the labels.
    pub fn dispatch(&mut self) {
        let jumps = std::mem::take(&mut self.control.computed);
        if jumps.is_empty() {
            return;
        }
        let [block, nowhere] = [(); 2].map(|()| self.builder.add_block());
        jumps.iter().for_each(|jump| self.lead(jump.0, block, block));
        let number = self.phi(&jumps);
        let labels = self.control.addressed.clone().into_iter();
        let cases = Vec::from_iter(
            labels.map(|label| (self.builder.constant(Type::I32, u128::from(label) + 1), self.label(label))),
        );
        self.builder.switch(number, nowhere, &cases);
        self.builder.go_to_end(nowhere);
        self.builder.unreachable();
    }

    /// Jumps to where only so many duties remain.
    fn leave_for(&mut self, target: Block, kept: usize) -> Lowered<()> {
        self.leave_scopes(kept)?;
        self.add_stop();
        self.builder.jump(target);
        self.go_nowhere();
        Ok(())
    }
}
