//! Rebuilds a function without its garbage.

use std::sync::Arc;

use raddle_base::{Table, View};

use super::Function;
use crate::cfg::reverse_post_order;
use crate::{Block, CalleeId, Location, LocationId, Opcode, OpcodeSet, Properties, Shape, Signature, Value};

impl Function {
    /// Drops unreachable blocks, removed instructions and unused constants, and renumbers the rest.
    ///
    /// Afterwards blocks are numbered in reverse post-order, and instructions in the order in which they stand.
    /// The result depends only on the code, not on how it came about.
    pub fn compact(&mut self) {
        self.rebuild(self.signature.clone(), self.params());
    }

    /// As [`Self::compact`], with another signature. `params` are the parameters or placeholders that become its flat
    /// parameters. No others are in use.
    pub fn compact_as(&mut self, signature: Arc<Signature>, params: &[Value]) {
        self.rebuild(signature, params.iter().copied());
    }

    fn rebuild(&mut self, signature: Arc<Signature>, params: impl Iterator<Item = Value>) {
        let order = reverse_post_order(self);
        let leaves = self.params().count() + self.constants.len();
        let mut new = Function::with_capacity(signature, self.view(&OpcodeSet::PLACED).count() + leaves);
        new.constants.reserve(self.constants.len(), |_| unreachable!("the table is empty"));
        let mut blocks = Table::filled(self.block_count(), Block::NONE);
        for &block in &order {
            blocks[block] = if block == Block::ENTRY { block } else { new.add_block() };
        }
        let mut values = Table::filled(self.value_count(), Value::NONE);
        params.zip(new.params()).for_each(|(old, param)| values[old] = param);
        let mut callees = Table::filled(self.callees.len(), CalleeId::NONE);
        let mut phis = Vec::new();

        for &block in &order {
            for value in self.insts(block) {
                let mut inst = self.insts[value];
                if inst.opcode == Opcode::Phi {
                    phis.push(value);
                } else if inst.opcode.shape() == Shape::List {
                    inst.args[0] = Value(new.operand_pool.len() as u32);
                    for operand in self.operands(value) {
                        let operand = self.translate(operand, &mut values, &mut new);
                        new.operand_pool.push(operand);
                    }
                } else {
                    for arg in &mut inst.args[..inst.opcode.arity()] {
                        *arg = self.translate(self.resolve(*arg), &mut values, &mut new);
                    }
                }
                if inst.opcode.is(Properties::ENDS_BLOCK) {
                    inst = new.with_targets(inst, self.targets(value).iter().map(|&target| blocks[target]));
                } else if inst.opcode.is(Properties::CALLS) {
                    let callee = &mut callees[CalleeId(inst.immediate())];
                    *callee = callee.some().unwrap_or_else(|| new.intern_callee(self.callee(value)));
                    inst = inst.with_immediate(callee.0);
                }
                values[value] = new.push(inst, self.origins[value]);
                new.place(values[value], blocks[block], None);
            }
        }

        let mut incoming = Vec::new();
        for phi in phis {
            incoming.clear();
            incoming.extend(self.incoming(phi).filter_map(|(from, value)| Some((blocks[from].some()?, value))));
            incoming.sort_unstable();
            incoming.iter_mut().for_each(|(_, value)| *value = self.translate(*value, &mut values, &mut new));
            new.set_incoming(values[phi], &incoming);
        }
        new.locations = std::mem::take(&mut self.locations);
        (new.origin, new.inline_depth) = (self.origin, self.inline_depth);
        new.tags = std::mem::take(&mut self.tags);
        (new.rewrites, new.numbering) = (self.rewrites + 1, self.numbering + 1);
        *self = new;
        if !self.locations.is_empty() {
            self.drop_unused_locations();
        }
    }

    /// Inlining copies a callee's whole table, so without this it could double at every level of calls.
    fn drop_unused_locations(&mut self) {
        let mut used = View::from_iter(
            self.origins.items().iter().chain([&self.origin]).filter_map(|origin| origin.location.some()),
        );
        for (id, location) in self.locations.iter().rev() {
            if used.contains(id) && location.inlined_at != LocationId::NONE {
                used.insert(location.inlined_at);
            }
        }
        let mut numbers = Table::filled(self.locations.len(), LocationId::NONE);
        used.iter().zip(0..).for_each(|(old, new)| numbers[old] = LocationId(new));
        let renumber = |id: LocationId| id.some().map_or(id, |id| numbers[id]);
        let kept = used.iter().map(|id| &self.locations[id]);
        self.locations =
            kept.map(|location| Location { inlined_at: renumber(location.inlined_at), ..location.clone() }).collect();
        for origin in self.origins.items_mut().iter_mut().chain([&mut self.origin]) {
            origin.location = renumber(origin.location);
        }
    }

    /// The new number of `value`. Definitions come before their uses, so only a constant can lack one.
    #[inline]
    fn translate(&self, value: Value, values: &mut Table<Value, Value>, new: &mut Function) -> Value {
        if values[value] == Value::NONE {
            values[value] = self.translate_constant(value, new);
        }
        values[value]
    }

    #[inline(never)]
    fn translate_constant(&self, value: Value, new: &mut Function) -> Value {
        assert!(self.opcode(value).is_constant(), "{value} is used where its definition does not dominate");
        new.import_constant(self, value)
    }
}
