//! What happens where control leaves a scope: cleanups run, and arrays of variable length are freed.
//!
//! Each way out gets its own copy of that code. As with gcc, a jump past a declaration does not skip its cleanup.

use raddle_base::Id;
use raddle_ir::{Access, Inst, Opcode, Type, Value};
use raddle_syntax::NodeId;

use super::Lowered;
use super::body::{Body, Operand};
use super::places::Place;
use crate::entities::Entity;
use crate::unit::Kind;

/// Something to do on every way out of a scope.
#[derive(Clone, Copy)]
pub struct Duty {
    /// It holds from this node on.
    node: NodeId,
    /// The node that ends its scope, if the function has labels.
    end: NodeId,
    action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    /// Makes the call of the node.
    Cleanup,
    /// Goes back to this top of the stack.
    Free(Value),
}

impl Body<'_, '_> {
    /// The operands of its call are addresses in the frame, which any block of the scope may use.
    pub fn add_cleanup(&mut self, node: NodeId) {
        self.add_duty(node, Action::Cleanup);
    }

    pub fn allocate_array(&mut self, array: &Entity) -> Lowered<Place> {
        let (top, size) = (self.builder.intrinsic("llvm.stacksave.p0", &[Type::PTR], &[]), self.size(array.ty)?);
        self.add_duty(array.definition, Action::Free(top));
        Ok(self.allocate(size, self.types.align(array.ty).max(array.extra.as_ref().map_or(0, |extra| extra.align))))
    }

    pub fn allocate(&mut self, size: Value, align: u32) -> Place {
        let align = align.max(16);
        let inst = Inst::new(Opcode::DynamicAlloca, Type::PTR, [size]).with_immediate(Access::aligned(align));
        Place::new(self.builder.emit(inst), align)
    }

    fn add_duty(&mut self, node: NodeId, action: Action) {
        let tree = &self.unit.tree;
        let is_scope = |&it: &NodeId| matches!(tree[it].kind, Kind::Block | Kind::Loop) && tree[it].first <= node;
        let mut later = (node.index()..tree.end().index()).map(NodeId::new);
        let end = if self.control.places.is_empty() { None } else { later.find(is_scope) };
        self.control.duties.push(Duty { node, end: end.unwrap_or(NodeId::NONE), action });
    }

    /// How many of the duties hold at a label too.
    pub fn duties_at(&self, label: u32) -> usize {
        self.control.duties.partition_point(|duty| (duty.node..duty.end).contains(&self.control.places[&label]))
    }

    /// gcc runs no cleanup there, and clang refuses.
    pub fn check_computed_goto(&self) -> Lowered<()> {
        let Some(last) = self.control.duties.iter().rposition(|duty| duty.action == Action::Cleanup) else {
            return Ok(());
        };
        match self.control.addressed.iter().all(|&label| self.duties_at(label) > last) {
            true => Ok(()),
            false => Err(self.program.error(self.token, "this `goto` may leave the scope of a `cleanup`".into())),
        }
    }

    /// The value of a node or of none, as it is now: a cleanup may change the object that it comes from.
    #[inline]
    pub fn before_cleanups(&mut self, node: NodeId) -> Lowered<Operand> {
        match self.operand(node) {
            Operand::Place(place) if self.control.duties.iter().any(|duty| duty.action == Action::Cleanup) => {
                let ty = self.unit.ty(node);
                let copy = Operand::Place(self.temporary(ty));
                self.store(copy, ty.bare(), Operand::Place(place)).map(|_| copy)
            }
            value => Ok(value),
        }
    }

    /// The end of a block or of a loop.
    #[inline]
    pub fn close_scope(&mut self, scope: NodeId) -> Lowered<()> {
        let kept = self.control.duties.partition_point(|duty| duty.node < self.unit.tree[scope].first);
        if kept < self.control.duties.len() {
            self.leave_scopes(kept)?;
            self.control.duties.truncate(kept);
        }
        Ok(())
    }

    /// Does all duties but the first so many.
    pub fn leave_scopes(&mut self, kept: usize) -> Lowered<()> {
        self.run_cleanups(kept)?;
        let top = |duty: &Duty| if let Action::Free(top) = duty.action { Some(top) } else { None };
        if let Some(top) = self.control.duties[kept..].iter().find_map(top) {
            self.builder.intrinsic("llvm.stackrestore.p0", &[], &[top]);
        }
        Ok(())
    }

    /// A return frees the stack by itself.
    #[inline]
    pub fn leave_function(&mut self) -> Lowered<()> {
        self.run_cleanups(0)
    }

    #[inline]
    fn run_cleanups(&mut self, kept: usize) -> Lowered<()> {
        for index in (kept..self.control.duties.len()).rev() {
            if let Duty { node, action: Action::Cleanup, .. } = self.control.duties[index] {
                self.call(node)?;
            }
        }
        Ok(())
    }
}
