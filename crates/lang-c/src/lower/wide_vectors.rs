//! Refuses the calls in which gcc would use the registers of AVX, where its code might be at the other end.
//!
//! We pass such vectors in memory. That is safe only for a static function that nothing but direct calls reach.

use raddle_base::Id;
use raddle_syntax::{NodeId, TokenId};

use super::order::{self, Step};
use super::{Lowered, Program, abi};
use crate::entities::{EntityId, Marks};
use crate::types::Ty;
use crate::unit::{Kind, Traits};

impl Program<'_> {
    #[cold]
    pub(super) fn refuse_wide_vectors(&self) -> Lowered<()> {
        let unit = self.unit;
        for &id in self.pending.iter().filter(|&&id| unit.entities[id].definition != NodeId::NONE) {
            let (entity, root) = (&unit.entities[id], unit.entities[id].definition);
            if !self.is_private(id) {
                self.check_function(entity.ty, &[], entity.token)?;
            }
            for step in order::steps(unit, self.views, unit.tree[root].first.index()..root.index()).into_iter().rev() {
                if let Step::Node(node) = step {
                    self.check_node(node)?;
                }
            }
        }
        Ok(())
    }

    fn is_private(&self, id: EntityId) -> bool {
        self.unit.entities[id].is(Marks::STATIC | Marks::BUILT_IN)
    }

    fn check_node(&self, id: NodeId) -> Lowered<()> {
        let (unit, node) = (self.unit, &self.unit.tree[id]);
        let callee = node.operands()[0];
        match node.kind {
            Kind::Name if !unit.has(id, Traits::CALLED) => self.check_function(unit.ty(id), &[], node.token),
            Kind::Call
                if !(unit.has(callee, Traits::CALLED) && unit.named(callee).is_some_and(|it| self.is_private(it))) =>
            {
                let ty = unit.types.pointee(unit.facts[callee].converted).expect("a pointer to a function");
                self.check_function(ty, unit.arguments(id), node.token)
            }
            _ => Ok(()),
        }
    }

    /// `arguments` count where there is no prototype. Those for `...` go in memory with gcc too.
    fn check_function(&self, ty: Ty, arguments: &[NodeId], token: TokenId) -> Lowered<()> {
        let unit = self.unit;
        let Some(prototype) = unit.types.prototype(ty) else { return Ok(()) };
        let passed = arguments.iter().filter(|_| prototype.is_old_style).map(|&it| unit.facts[it].converted);
        let mut all = prototype.parameters.iter().copied().chain(passed).chain([prototype.result]);
        if all.any(|ty| abi::is_wide_vector(unit, ty)) {
            let message = "raddle cannot pass or return a vector of 32 or 64 bytes in the registers of AVX; \
                           use a pointer, or a static function whose address is not taken";
            return Err(self.error(token, message.into()));
        }
        Ok(())
    }
}
