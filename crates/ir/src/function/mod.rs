//! A function's flat arrays, and how to read them.
//!
//! Replacing a value only leaves a forwarding mark in its slot. Every accessor here looks through such marks, so
//! no caller ever sees a replaced operand.

mod compact;
mod constants;
mod edit;

use std::sync::Arc;

use hashbrown::HashTable;
use raddle_base::{Id, Table, View};

use crate::{
    Block, Callee, CalleeId, Effects, Inst, Layout, Location, LocationId, Opcode, OpcodeSet, Origin, Properties, Shape,
    Signature, SymbolId, Tags, Type, Value,
};

/// The body of a function. It owns all its arrays, and refers to its module only by [`SymbolId`].
#[derive(Clone, Debug)]
pub struct Function {
    /// Its parameters and its result.
    pub signature: Arc<Signature>,
    /// The places in the user's source that origins refer to.
    pub locations: Table<LocationId, Location>,
    /// Where the function itself is defined.
    pub origin: Origin,
    /// How many levels of calls have been inlined into it.
    pub inline_depth: u32,
    /// The alias tags that accesses refer to.
    pub tags: Tags,

    insts: Table<Value, Inst>,
    /// The opcodes again, as a dense column that views are selected from.
    opcodes: Vec<u8>,
    links: Table<Value, Link>,
    origins: Table<Value, Origin>,
    blocks: Table<Block, Ends>,

    operand_pool: Vec<Value>,
    /// Successors of terminators, and predecessors of phis.
    block_pool: Vec<Block>,
    callees: Table<CalleeId, Arc<Callee>>,
    callee_index: HashTable<CalleeId>,
    constants: HashTable<Value>,

    /// Whether some operand may still name a replaced value.
    has_forwards: bool,
    /// The values that have not changed since [`Self::mark_unchanged`].
    unchanged: View<Value>,
    rewrites: u64,
    numbering: u32,
    /// Where among a wide phi's predecessors the last search ended.
    last_found: usize,
    /// The builder's memory of recent instructions, by hash.
    pub(crate) recent: Vec<Value>,
}

/// Where an instruction stands.
#[derive(Clone, Copy, Debug)]
struct Link {
    block: Block,
    previous: Value,
    next: Value,
}

impl Link {
    const NOWHERE: Self = Self { block: Block::NONE, previous: Value::NONE, next: Value::NONE };
}

/// The first and the last instruction of a block.
#[derive(Clone, Copy, Debug)]
struct Ends {
    first: Value,
    last: Value,
}

impl Ends {
    const EMPTY: Self = Self { first: Value::NONE, last: Value::NONE };
}

impl Function {
    /// A function with its parameters and an empty entry block.
    pub fn new(signature: Arc<Signature>) -> Self {
        Self::with_capacity(signature, 0)
    }

    /// As [`Self::new`], with room for so many values.
    pub fn with_capacity(signature: Arc<Signature>, values: usize) -> Self {
        let mut function = Self {
            signature: signature.clone(),
            locations: Table::new(),
            origin: Origin::NONE,
            inline_depth: 0,
            tags: Tags::default(),
            insts: Table::new(),
            opcodes: Vec::new(),
            links: Table::new(),
            origins: Table::new(),
            blocks: Table::new(),
            operand_pool: Vec::new(),
            block_pool: Vec::new(),
            callees: Table::new(),
            callee_index: HashTable::new(),
            constants: HashTable::new(),
            has_forwards: false,
            unchanged: View::default(),
            rewrites: 0,
            numbering: 0,
            last_found: 0,
            recent: Vec::new(),
        };
        function.reserve(values);
        function.add_block();
        for (ty, number) in signature.param_types().zip(0_u32..) {
            function.push(Inst::new(Opcode::Param, ty, []).with_immediate(number), Origin::NONE);
        }
        function
    }

    /// One more than the highest value: the length of a table indexed by values.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// One more than the highest block.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The flat parameters: the first values.
    pub fn params(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.signature.param_types().count()).map(Value::new)
    }

    /// The value that stands for `value` now: itself, unless it was replaced.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self.has_forwards && self.opcodes[value.index()] == Opcode::Forward as u8 {
            value = self.insts[value].args[0];
        }
        value
    }

    /// The instruction. Read the operands of a [`Shape::List`] with [`Self::operands`].
    #[inline]
    pub fn inst(&self, value: Value) -> Inst {
        let mut inst = self.insts[value];
        if self.has_forwards {
            inst.args.iter_mut().take(inst.opcode.arity()).for_each(|arg| *arg = self.resolve(*arg));
        }
        inst
    }

    /// Its opcode.
    #[inline]
    pub fn opcode(&self, value: Value) -> Opcode {
        self.insts[value].opcode
    }

    /// Its type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    /// Where it came from.
    #[inline]
    pub fn origin(&self, value: Value) -> Origin {
        self.origins[value]
    }

    #[inline]
    fn raw_operands(&self, value: Value) -> &[Value] {
        let inst = &self.insts[value];
        match inst.opcode.shape() {
            Shape::List => &self.operand_pool[inst.args[0].index()..][..inst.args[1].index()],
            _ => &inst.args[..inst.opcode.arity()],
        }
    }

    /// Its operands, whatever its shape.
    #[inline]
    pub fn operands(&self, value: Value) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone {
        self.raw_operands(value).iter().map(|&operand| self.resolve(operand))
    }

    /// One of its operands.
    #[inline]
    pub fn operand(&self, value: Value, index: usize) -> Value {
        self.resolve(self.raw_operands(value)[index])
    }

    #[inline]
    fn target_range(&self, value: Value) -> std::ops::Range<usize> {
        let inst = &self.insts[value];
        let len = match inst.opcode {
            Opcode::Jump => 1,
            Opcode::Branch => 2,
            Opcode::Switch | Opcode::Phi => inst.args[1].index(),
            _ => return 0..0,
        };
        inst.immediate() as usize..inst.immediate() as usize + len
    }

    /// The blocks that an instruction names: a terminator's successors, or a phi's predecessors.
    #[inline]
    pub fn targets(&self, value: Value) -> &[Block] {
        &self.block_pool[self.target_range(value)]
    }

    /// A phi's predecessors, each with its value.
    #[inline]
    pub fn incoming(&self, phi: Value) -> impl Iterator<Item = (Block, Value)> + Clone {
        self.targets(phi).iter().copied().zip(self.operands(phi))
    }

    /// A phi's value when control comes from `predecessor`, by a linear search.
    pub fn incoming_from(&self, phi: Value, predecessor: Block) -> Option<Value> {
        Some(self.operand(phi, self.targets(phi).iter().position(|&block| block == predecessor)?))
    }

    /// What a call, an intrinsic or inline assembly runs.
    #[inline]
    pub fn callee(&self, call: Value) -> &Arc<Callee> {
        &self.callees[CalleeId(self.insts[call].immediate())]
    }

    /// The arguments of a call, an intrinsic or inline assembly: its operands, less a call's function pointer.
    pub fn arguments(&self, call: Value) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone {
        let operands = self.operands(call);
        let count = operands.len() - usize::from(self.opcode(call) == Opcode::Call);
        operands.take(count)
    }

    /// The symbol that `value` calls, if it is a direct call. Its signature may differ from the call's.
    pub fn direct_callee(&self, value: Value) -> Option<SymbolId> {
        let pointer = (self.opcode(value) == Opcode::Call).then(|| self.operands(value).next_back())??;
        self.as_address(pointer).and_then(|(symbol, offset)| (offset == 0).then_some(symbol))
    }

    /// The name of the intrinsic that `value` calls, if it calls one.
    pub fn intrinsic_name(&self, value: Value) -> Option<&str> {
        match (self.opcode(value) == Opcode::Intrinsic).then(|| &self.callee(value).target)? {
            crate::Target::Intrinsic(name) => Some(name),
            _ => None,
        }
    }

    /// The size and alignment of an `Alloca`.
    pub fn slot_layout(&self, slot: Value) -> Layout {
        let inst = &self.insts[slot];
        Layout { size: u64::from(inst.args[0].0) | u64::from(inst.args[1].0) << 32, align: inst.access().align() }
    }

    /// A pointer as a base and a constant number of bytes. The builder leaves at most one such step.
    #[inline]
    pub fn base_and_offset(&self, pointer: Value) -> (Value, i64) {
        if self.opcode(pointer) == Opcode::PtrAdd {
            let [base, offset, _] = self.inst(pointer).args;
            if let Some(offset) = self.as_signed(offset) {
                return (base, offset as i64);
            }
        }
        (pointer, 0)
    }

    /// What running the instruction may do. A terminator has a side effect.
    #[inline]
    pub fn effects(&self, value: Value) -> Effects {
        let inst = &self.insts[value];
        let has = |properties| inst.opcode.is(properties);
        if has(Properties::CALLS) {
            return self.callee(value).effects;
        }
        let memory = Effects::READS.when(has(Properties::READS)) | Effects::WRITES.when(has(Properties::WRITES));
        let mut effects = memory | Effects::TRAPS.when(has(Properties::TRAPS));
        if memory != Effects::NONE && !inst.access().is_plain() {
            // Volatile accesses are how older CUDA code talks to other threads, so they order like atomic ones.
            effects |= Effects::READS | Effects::WRITES | Effects::SIDE_EFFECT;
        }
        effects | Effects::SIDE_EFFECT.when(has(Properties::ENDS_BLOCK))
    }

    /// The values whose opcode is in `class`.
    pub fn view(&self, class: &OpcodeSet) -> View<Value> {
        View::select(&self.opcodes, &class.0)
    }

    /// Whether the view of `class` has any value.
    pub fn has_any(&self, class: &OpcodeSet) -> bool {
        class.0.occurs_in(&self.opcodes)
    }

    /// Whether the instruction, or one that it uses, is new or different since the last [`Self::mark_unchanged`].
    #[inline]
    pub fn has_changed(&self, value: Value) -> bool {
        !self.unchanged.contains(value)
            || self.raw_operands(value).iter().any(|&operand| !self.unchanged.contains(operand))
    }

    /// Counts the instructions that changed where they stand. To add, move, replace or remove one does not count.
    #[inline]
    pub fn rewrites(&self) -> u64 {
        self.rewrites
    }

    /// Counts the times that its values were numbered anew.
    #[inline]
    pub fn numbering(&self) -> u32 {
        self.numbering
    }

    /// The blocks that have instructions, in no useful order. A removed block has none.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.blocks.iter().filter_map(|(block, ends)| ends.first.some().map(|_| block))
    }

    /// The block that `value` stands in: none for a leaf, or once it is removed.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.links[value].block.some()
    }

    /// The first instruction of a block.
    #[inline]
    pub fn first(&self, block: Block) -> Option<Value> {
        self.blocks[block].first.some()
    }

    /// The last instruction of a block.
    #[inline]
    pub fn last(&self, block: Block) -> Option<Value> {
        self.blocks[block].last.some()
    }

    /// The last instruction of a finished block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.blocks[block].last
    }

    /// The instruction after `value` in its block.
    #[inline]
    pub fn next(&self, value: Value) -> Option<Value> {
        self.links[value].next.some()
    }

    /// The instruction before `value` in its block.
    #[inline]
    pub fn previous(&self, value: Value) -> Option<Value> {
        self.links[value].previous.some()
    }

    /// The instructions of a block, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> + Clone {
        std::iter::successors(self.first(block), |&value| self.next(value))
    }

    /// The phis of a block. They stand first.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + Clone {
        self.insts(block).take_while(|&value| self.opcode(value) == Opcode::Phi)
    }

    /// A walk over a block that lets the function change meanwhile.
    #[inline]
    pub fn walk(&self, block: Block) -> Walk {
        Walk(self.blocks[block].first)
    }

    /// Where a block may go next, with repeats if several edges lead to one block.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        match self.last(block) {
            Some(last) if self.opcode(last) != Opcode::Phi => self.targets(last),
            _ => &[],
        }
    }

    /// The symbols whose addresses its instructions use, perhaps with repeats.
    pub fn referenced_symbols(&self) -> Vec<SymbolId> {
        let mut unseen = self.view(&const { OpcodeSet::of(&[Opcode::Address]) });
        let (placed, mut symbols) = (self.view(&OpcodeSet::PLACED), Vec::new());
        // A constant is made for its first user, so the next instruction most often settles it.
        let likely = Vec::from_iter(unseen.iter().filter_map(|it| placed.next_in(it.index()..self.value_count())));
        let mut left = unseen.count();
        for user in likely.into_iter().chain(&placed) {
            if left == 0 {
                break;
            }
            for operand in self.operands(user) {
                if unseen.contains(operand) {
                    unseen.remove(operand);
                    symbols.extend(self.as_address(operand).map(|(symbol, _)| symbol));
                    left -= 1;
                }
            }
        }
        symbols
    }
}

/// A walk over a block that does not borrow the function.
///
/// Any instruction may be removed or replaced meanwhile, and the current one may move. Instructions that are
/// inserted just before or just after the current one are not visited.
pub struct Walk(Value);

impl Walk {
    /// The next instruction.
    #[inline]
    pub fn next(&mut self, function: &Function) -> Option<Value> {
        loop {
            let value = self.0.some()?;
            let link = function.links[value];
            self.0 = link.next;
            if link.block != Block::NONE {
                return Some(value);
            }
        }
    }

    /// The next instruction, if it is a phi.
    #[inline]
    pub fn next_phi(&mut self, function: &Function) -> Option<Value> {
        self.next(function).filter(|&value| function.opcode(value) == Opcode::Phi)
    }
}
