//! Gives accesses the alias tags that both formats state after them.

use std::ops::Range;

use raddle_base::Id;
use raddle_ir::cfg::Cfg;
use raddle_ir::{Opcode, Value};

use super::Lowering;
use crate::debug::NodeId;
use crate::tags::{TagNodes, TagPart};

impl Lowering<'_> {
    /// Whether any of these values is an access that a tag would say more of.
    #[inline]
    pub fn wants_tag(&self, values: Range<usize>) -> bool {
        values.map(Value::new).any(|value| self.is_worth_a_tag(value))
    }

    /// Adds one part of their tag to the accesses among these values.
    pub fn tag(&mut self, values: Range<usize>, part: TagPart, node: NodeId, nodes: &dyn TagNodes) {
        for value in values.map(Value::new) {
            if self.is_worth_a_tag(value) {
                let access = self.builder.inst(value).access();
                let access = self.scratch.tags.attach(&mut self.builder.tags, access, part, node, nodes);
                self.builder.set_access(value, access);
            }
        }
    }

    /// Most of the tags that clang writes are on stack slots, which their address tells apart.
    #[inline]
    fn is_worth_a_tag(&self, value: Value) -> bool {
        matches!(self.builder.opcode(value), Opcode::Load | Opcode::Store | Opcode::AtomicRmw)
            && self.builder.opcode(self.builder.operand(value, 0)) != Opcode::Alloca
    }

    /// A scope that is declared in a loop holds for one iteration only, and ours hold for the whole function.
    pub(super) fn drop_repeated_scopes(&mut self) {
        if !self.scratch.scope_blocks.is_empty() && !self.builder.tags.domains().is_empty() {
            let repeated = Cfg::new(&self.builder).blocks_in_cycles();
            if self.scratch.scope_blocks.iter().any(|&block| repeated.contains(block)) {
                self.builder.tags.drop_scopes();
            }
        }
    }
}
