//! Copies a callee's body in place of a call.
//!
//! The copy goes through the folding builder and follows only the edges that can be taken, so code that the
//! arguments rule out is never made.

use raddle_base::{Id, Table};
use raddle_ir::{
    Access, Block, Builder, Function, Inst, Location, LocationId, Opcode, OpcodeSet, Origin, Passing, Properties,
    Shape, Symbols, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::scopes::{Retagger, SingleCalls};
use crate::control::{remove_unreachable, taken_successor};

type Values = SmallVec<[Value; 8]>;

/// Inlines calls of one function. [`Self::finish`] must follow.
#[derive(Default)]
pub struct Inliner {
    /// The results of each inlined call that has several.
    tuples: FxHashMap<Value, Values>,
    inlined_any: bool,
    /// Whether some callee never returns, which cuts off the code after its call.
    cut_off: bool,
    maps: Maps,
    single_calls: SingleCalls,
}

/// From the callee's numbers to the caller's. It is scratch memory, reused from call to call.
#[derive(Default)]
struct Maps {
    values: Table<Value, Value>,
    blocks: Table<Block, Block>,
    /// For each copied block whose branch folded, the one successor that is left.
    taken: Table<Block, Block>,
    pending: Vec<Block>,
    phis: Vec<Value>,
    returns: Vec<(Block, Values)>,
    calls: Vec<CopiedCall>,
}

/// A direct call that came along with an inlined body.
pub struct CopiedCall {
    pub call: Value,
    /// Whether it was indirect, and the arguments have revealed its target.
    pub is_revealed: bool,
}

impl Inliner {
    /// Replaces `call` with a copy of `callee`, which the call fits. Gives its calls, each block's in order.
    pub fn inline(
        &mut self,
        function: &mut Function,
        call: Value,
        callee: &Function,
        symbols: &Symbols,
    ) -> &[CopiedCall] {
        self.maps.calls.clear();
        let (ty, site) = (function.ty(call), function.origin(call));
        function.inline_depth = function.inline_depth.max(callee.inline_depth + 1);
        let first_location = import_locations(function, callee, site.location);
        let symbol = &symbols[function.direct_callee(call).expect("an inlined call is direct")];
        let retagger = Retagger::new(function, call, (callee, symbol, symbols), &mut self.single_calls);
        let builder = Builder::before(function, call);
        let mut cloner = Cloner { builder, callee, site, first_location, retagger, maps: &mut self.maps };
        cloner.bind_params(call);
        let results = cloner.body(call);
        self.cut_off |= results.is_none();
        self.inlined_any = true;
        let mut results = results.unwrap_or_default();
        if results.is_empty() {
            let signature = function.callee(call).signature.clone();
            results.extend(signature.result_types().map(|ty| function.undef(ty)));
        }
        match ty {
            Type::VOID => function.remove(call),
            Type::TUPLE => {
                function.remove(call);
                self.tuples.insert(call, results);
            }
            _ => function.replace(call, results[0]),
        }
        &self.maps.calls
    }

    /// Hands several results to those who pick them, and says whether anything was inlined.
    pub fn finish(self, function: &mut Function) -> bool {
        if !self.tuples.is_empty() {
            for pick in &function.view(&const { OpcodeSet::of(&[Opcode::Result]) }) {
                let inst = function.inst(pick);
                if let Some(results) = self.tuples.get(&inst.args[0]) {
                    function.replace(pick, results[inst.immediate() as usize]);
                }
            }
        }
        if self.cut_off {
            remove_unreachable(function);
        }
        self.inlined_any
    }
}

/// Appends the callee's locations as inlined at `site`, and gives the number of the first.
fn import_locations(function: &mut Function, callee: &Function, site: LocationId) -> Option<u32> {
    let first = site.some().map(|_| function.locations.len() as u32)?;
    for location in callee.locations.items() {
        let inlined_at = location.inlined_at.some().map_or(site, |inner| LocationId(first + inner.0));
        function.locations.push(Location { inlined_at, ..location.clone() });
    }
    Some(first)
}

struct Cloner<'a> {
    builder: Builder<'a>,
    callee: &'a Function,
    site: Origin,
    first_location: Option<u32>,
    retagger: Retagger<'a>,
    maps: &'a mut Maps,
}

impl Cloner<'_> {
    fn bind_params(&mut self, call: Value) {
        let (builder, values) = (&mut self.builder, &mut self.maps.values);
        values.reset(self.callee.value_count(), Value::NONE);
        self.callee.params().zip(builder.arguments(call)).for_each(|(param, argument)| values[param] = argument);
        let at_call = builder.callee(call).signature.clone();
        for ((number, param), passed) in self.callee.signature.numbered_params().zip(&at_call.params) {
            if let Passing::ByValue { pointer, layout, .. } = param.passing {
                let source_align = if let Passing::ByValue { layout, .. } = passed.passing { layout.align } else { 1 };
                let (slot, size) = (builder.alloca(pointer, layout), builder.constant(Type::I64, layout.size.into()));
                let original = std::mem::replace(&mut values[Value::new(number)], slot);
                builder.memory(
                    Opcode::MemCpy,
                    [slot, original, size],
                    Access::aligned(layout.align).with_source_align(source_align),
                );
            }
        }
    }

    /// Copies the code, and gives its results unless it never returns.
    fn body(&mut self, call: Value) -> Option<Values> {
        let terminator = self.callee.terminator(Block::ENTRY);
        self.instructions(Block::ENTRY);
        if self.callee.opcode(terminator) == Opcode::Return {
            return Some(self.operands(terminator));
        }

        let head = self.builder.block();
        let tail = self.builder.split_before(call);
        self.maps.blocks.reset(self.callee.block_count(), Block::NONE);
        self.maps.taken.reset(self.callee.block_count(), Block::NONE);
        self.maps.blocks[Block::ENTRY] = head;
        self.builder.go_to_end(head);
        self.terminator(Block::ENTRY, tail);
        // Every path to a block passes its dominators, so in any order definitions are copied before their uses.
        while let Some(block) = self.maps.pending.pop() {
            self.builder.go_to_end(self.maps.blocks[block]);
            self.instructions(block);
            self.terminator(block, tail);
        }
        self.fill_phis();
        self.join_returns(tail)
    }

    /// Copies all of a block but its terminator.
    fn instructions(&mut self, block: Block) {
        let callee = self.callee;
        for value in callee.insts(block).take_while(|&value| value != callee.terminator(block)) {
            let mut inst = callee.inst(value);
            self.builder.origin = self.origin(value);
            if inst.opcode.is(Properties::READS | Properties::WRITES) {
                inst = inst.with_immediate(self.retagger.access(&mut self.builder.tags, value));
            }
            self.maps.values[value] = match inst.opcode {
                Opcode::Phi => {
                    self.maps.phis.push(value);
                    self.builder.emit(Inst::new(Opcode::Phi, inst.ty, []))
                }
                // A library's slot stays without a position, so that no remark takes it for the caller's.
                Opcode::Alloca => {
                    self.builder.origin.position = callee.origin(value).position;
                    self.builder.alloca(inst.ty, callee.slot_layout(value))
                }
                opcode if opcode.shape() == Shape::List => {
                    let operands = self.operands(value);
                    if opcode.is(Properties::CALLS) {
                        self.call(value, &operands)
                    } else {
                        let list = self.builder.list(opcode, inst.ty, operands).with_immediate(inst.immediate());
                        self.builder.emit(list)
                    }
                }
                opcode => {
                    inst.args[..opcode.arity()].iter_mut().for_each(|arg| *arg = self.value(*arg));
                    self.builder.build(inst)
                }
            };
        }
    }

    fn call(&mut self, original: Value, operands: &[Value]) -> Value {
        let call = self.builder.call(self.callee.callee(original), operands);
        self.builder.set_flags(call, self.callee.inst(original).flags);
        if self.builder.direct_callee(call).is_some() {
            self.maps.calls.push(CopiedCall { call, is_revealed: self.callee.direct_callee(original).is_none() });
        }
        call
    }

    fn terminator(&mut self, block: Block, tail: Block) {
        let callee = self.callee;
        let terminator = callee.terminator(block);
        let (opcode, operands) = (callee.opcode(terminator), self.operands(terminator));
        self.builder.origin = self.origin(terminator);
        if opcode == Opcode::Return {
            self.maps.returns.push((self.builder.block(), operands));
            self.builder.jump(tail);
        } else if let Some(taken) = taken_successor(&self.builder, operands.iter().copied(), callee.targets(terminator))
        {
            self.maps.taken[block] = taken;
            let target = self.block(taken);
            self.builder.jump(target);
        } else {
            let targets =
                SmallVec::<[Block; 2]>::from_iter(callee.targets(terminator).iter().map(|&target| self.block(target)));
            let inst = match opcode {
                Opcode::Switch => self.builder.list(opcode, Type::VOID, operands),
                _ => Inst::new(opcode, Type::VOID, [operands.first().copied().unwrap_or(Value(0))]),
            };
            let inst = self.builder.with_targets(inst, targets);
            self.builder.emit(inst.with_flags(callee.inst(terminator).flags));
        }
    }

    fn fill_phis(&mut self) {
        let (callee, mut incoming) = (self.callee, Vec::new());
        while let Some(phi) = self.maps.phis.pop() {
            incoming.clear();
            for (from, value) in callee.incoming(phi) {
                let edge_is_left = self.maps.taken[from].some().is_none_or(|taken| Some(taken) == callee.block_of(phi));
                if let Some(from) = self.maps.blocks[from].some().filter(|_| edge_is_left) {
                    incoming.push((from, self.value(value)));
                }
            }
            self.builder.set_incoming(self.maps.values[phi], &incoming);
        }
    }

    fn join_returns(&mut self, tail: Block) -> Option<Values> {
        let mut returns = std::mem::take(&mut self.maps.returns);
        if returns.len() <= 1 {
            return returns.pop().map(|(_, results)| results);
        }
        let phi = |(index, ty): (usize, Type)| {
            let phi = self.builder.add_phi(tail, ty, self.site);
            self.builder
                .set_incoming(phi, &Vec::from_iter(returns.iter().map(|(from, results)| (*from, results[index]))));
            phi
        };
        Some(self.callee.signature.result_types().enumerate().map(phi).collect())
    }

    #[inline]
    fn value(&mut self, value: Value) -> Value {
        if self.maps.values[value] == Value::NONE {
            self.maps.values[value] = self.builder.import_constant(self.callee, value);
        }
        self.maps.values[value]
    }

    fn operands(&mut self, value: Value) -> Values {
        let callee = self.callee;
        callee.operands(value).map(|operand| self.value(operand)).collect()
    }

    /// The copy of a block. Asking for it is what gets it made.
    fn block(&mut self, block: Block) -> Block {
        if self.maps.blocks[block] == Block::NONE {
            self.maps.blocks[block] = self.builder.add_block();
            self.maps.pending.push(block);
        }
        self.maps.blocks[block]
    }

    /// Where the copy of an instruction comes from: the call, for whatever the callee does not say.
    #[inline]
    fn origin(&self, value: Value) -> Origin {
        let Origin { position, location, heat } = self.callee.origin(value);
        let own = self.first_location.zip(location.some()).map(|(first, location)| LocationId(first + location.0));
        let heat = heat.at_call(self.callee.origin.heat, self.site.heat);
        Origin { position: position.or(self.site.position), location: own.unwrap_or(self.site.location), heat }
    }
}
