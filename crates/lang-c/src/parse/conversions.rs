//! How the value of a node is read, and as which type.

use raddle_syntax::{NodeId, TokenId};

use super::{Mark, Parsed, Parser, fail};
use crate::diagnostics::Concern;
use crate::entities::{EntityId, Marks};
use crate::types::{Qualifiers, Shape, Ty};
use crate::unit::{Builtin, Facts, Kind, Part, Traits};

impl Parser<'_> {
    /// Reads a node as a type that it is known to convert to.
    #[inline]
    pub(super) fn read_as(&mut self, node: NodeId, ty: Ty) {
        self.facts[node].converted = ty;
        if matches!(self.types.shape(self.ty(node)), Shape::Array(..)) {
            self.take_address(node);
        }
    }

    /// Reads a node as it is, and gives the type of that value.
    #[inline]
    pub(super) fn read(&mut self, node: NodeId) -> Ty {
        let ty = self.unit.types.decayed(self.unit.ty(node));
        self.read_as(node, ty);
        ty
    }

    /// Nothing uses this value. A volatile one is still read.
    #[inline]
    pub(super) fn discard(&mut self, node: NodeId) {
        if self.ty(node).is(Qualifiers::VOLATILE) && self.types.is_scalar(self.ty(node)) && !self.is_cpp() {
            self.read(node);
        }
    }

    /// The type of a comparison.
    pub(super) fn truth_type(&self) -> Ty {
        if self.is_cpp() { Ty::BOOL } else { Ty::INT }
    }

    /// Reads the condition of a branch.
    #[inline]
    pub(super) fn test(&mut self, node: NodeId) -> Parsed {
        let node = self.truth(node)?;
        self.facts[node].traits |= Traits::BRANCHED;
        Ok(node)
    }

    pub(super) fn truth(&mut self, mut node: NodeId) -> Parsed {
        if self.is_cpp() && self.types.record(self.ty(node)).is_some() {
            node = self.user_conversion(node, Ty::BOOL, true)?.unwrap_or(node);
        }
        let ty = self.read(node);
        if !self.types.is_scalar(ty) {
            fail!(self, self.tree[node].token, "`{}` is neither true nor false", self.show(ty));
        }
        self.facts[node].converted = Ty::BOOL;
        Ok(node)
    }

    /// Reads an operand with the integer promotions. A struct of C++ becomes the number or pointer that it offers.
    #[inline]
    pub(super) fn promote(&mut self, mut node: NodeId) -> Parsed<(NodeId, Ty)> {
        if self.is_cpp() && self.types.record(self.ty(node)).is_some() {
            node = self.scalar_conversion(node)?;
        }
        let ty = self.promoted_type(node);
        self.read_as(node, ty);
        Ok((node, ty))
    }

    #[inline]
    pub(super) fn promoted_type(&mut self, node: NodeId) -> Ty {
        let ty = self.unit.types.decayed(self.unit.ty(node));
        match self.width(node) {
            Some(..32) => Ty::INT,
            Some(32) => [Ty::UINT, Ty::INT][usize::from(self.types.is_signed(ty))],
            _ => self.types.promoted(ty),
        }
    }

    /// The bits of the bit-field whose value a node has.
    #[inline]
    pub(super) fn width(&self, mut node: NodeId) -> Option<u8> {
        loop {
            node = match self.tree[node].kind {
                Kind::Member => return Some(self.field(node)?.bits?.width),
                Kind::Assign | Kind::Update => self.tree[node].operands()[0],
                Kind::Comma => self.tree[node].operands()[1],
                _ => return None,
            };
        }
    }

    /// The type in which an argument is passed where no parameter says.
    pub(super) fn argument_promotion(&self, ty: Ty) -> Ty {
        if matches!(self.types.shape(ty), Shape::Float(..3)) { Ty::DOUBLE } else { self.types.promoted(ty) }
    }

    pub(super) fn is_null(&self, node: NodeId) -> bool {
        let ty = self.ty(node);
        let may_be = self.types.is_integer(ty) || (!self.is_cpp() && self.types.pointee(ty) == Some(Ty::VOID));
        ty.bare() == Ty::NULL || (may_be && self.has(node, Traits::CONSTANT) && self.value(node) == 0)
    }

    /// Converts as an assignment does. Gives the node that has the new value.
    #[inline]
    pub(super) fn convert(&mut self, node: NodeId, to: Ty) -> Parsed {
        if self.ty(node).bare() == to.bare() && !matches!(self.types.shape(to), Shape::Array(..) | Shape::Void) {
            self.facts[node].converted = to.bare();
            return Ok(node);
        } else if self.is_cpp() {
            return self.implicit_conversion(node, to);
        }
        let (from, to, types) = (self.read(node), to.bare(), &self.types);
        let token = self.tree[node].span[0];
        if types.is_pointer(from) != types.is_pointer(to) && (types.is_integer(from) || types.is_integer(to)) {
            if to != Ty::BOOL && !(types.is_pointer(to) && self.is_null(node)) {
                let message = format!("this makes `{}` of `{}` without a cast", self.show(to), self.show(from));
                self.warn(Concern::IntegerAndPointer, token, message);
            }
        } else if let (Some(source), Some(target)) = (types.pointee(from), types.pointee(to)) {
            if source.bare() != target.bare() && source.bare() != Ty::VOID && target.bare() != Ty::VOID {
                self.check_pointers(token, from, to);
            }
        } else if !((types.is_arithmetic(from) && types.is_arithmetic(to))
            || (types.is_pointer(from) && types.is_pointer(to))
            || self.are_like_vectors(from, to))
        {
            return Err(self.no_conversion(node, to));
        }
        self.facts[node].converted = to;
        Ok(node)
    }

    /// Warns where gcc does with no option. A parameter that is a transparent union has the type of its first member.
    #[cold]
    fn check_pointers(&mut self, token: TokenId, from: Ty, to: Ty) {
        let types = &self.types;
        let fits = |to: Ty| types.pointee(from).zip(types.pointee(to)).is_some_and(|(a, b)| types.are_alike(a, b));
        let unions = types.records.items().iter().filter(|record| record.is_transparent);
        let mut unions = unions.filter(|record| record.fields.first().is_some_and(|first| first.ty.bare() == to));
        if !fits(to) && !unions.any(|record| record.fields.iter().any(|field| fits(field.ty))) {
            let message = format!("this makes `{}` of the incompatible `{}`", self.show(to), self.show(from));
            self.warn(Concern::IncompatiblePointers, token, message);
        }
    }

    /// As [`Self::convert`], for a builtin that takes integers and any pointers alike.
    pub(super) fn convert_quietly(&mut self, node: NodeId, to: Ty) -> Parsed {
        let (before, converted) = (self.diagnostics.len(), self.convert(node, to)?);
        if !self.is_cpp() {
            self.diagnostics.truncate(before);
        }
        Ok(converted)
    }

    pub(super) fn are_like_vectors(&self, a: Ty, b: Ty) -> bool {
        let [a, b] = [a, b].map(|ty| self.types.ir(ty));
        a.is_vector() && b.is_vector() && a.store_size() == b.store_size()
    }

    #[cold]
    pub(super) fn no_conversion(&mut self, node: NodeId, to: Ty) -> super::Failed {
        let message = format!("`{}` does not convert to `{}`", self.show(self.ty(node)), self.show(to));
        self.error(self.tree[node].span[0], message)
    }

    pub(super) fn explicit_cast(&mut self, operand: NodeId, to: Ty, start: Mark) -> Parsed {
        let (site, to) = ((start, start.token), to.bare());
        if self.is_cpp()
            && let Some(node) = self.cpp_cast(operand, to, start)?
        {
            return Ok(node);
        } else if to == Ty::VOID {
            self.discard(operand);
            return Ok(self.value_node(Kind::Cast, 0, site, [operand.0, 0], to));
        }
        let (from, types) = (self.read(operand), &self.types);
        let is_float = |ty| matches!(types.shape(ty), Shape::Float(_) | Shape::Complex(_));
        let mixes = (types.is_pointer(from) && is_float(to)) || (is_float(from) && types.is_pointer(to));
        if from == to || (types.is_scalar(from) && types.is_scalar(to) && !mixes) {
            self.facts[operand].converted = to;
            return Ok(self.value_node(Kind::Cast, 0, site, [operand.0, 0], to));
        }
        let (source, target) = (types.ir(from), types.ir(to));
        if (source.is_vector() || target.is_vector())
            && source.is_data()
            && target.is_data()
            && source.store_size() == target.store_size()
        {
            return Ok(self.builtin_node(Builtin::Reinterpret, start, 0, &[operand], to));
        }
        let is_member = |field: &crate::types::Field| types.are_compatible(field.ty.bare(), from);
        if !types.record(to).is_some_and(|record| record.is_union && record.fields.iter().any(is_member)) {
            return Err(self.no_conversion(operand, to));
        }
        let initializer = self.add_initializer(&[Part { offset: 0, ty: from, bits: None, value: operand }]);
        Ok(self.push(Kind::Temporary, 0, start, start.token, [initializer, 0], Facts::of(to, Traits::NONE)))
    }

    /// Notes that the object which a node names must lie in memory.
    pub(super) fn take_address(&mut self, node: NodeId) {
        let mut pending = smallvec::SmallVec::<[NodeId; 4]>::from_slice(&[node]);
        while let Some(node) = pending.pop() {
            let traits = &mut self.facts[node].traits;
            *traits = traits.without(Traits::CONSTANT.when(traits.contains(Traits::LVALUE))) | Traits::ADDRESSED;
            let [left, right] = self.tree[node].operands();
            let mut by_reference = |this: &mut Self, arm: NodeId| {
                this.facts[arm].converted = this.unit.types.reference(this.unit.ty(arm));
                pending.push(arm);
            };
            match self.tree[node].kind {
                _ if !self.has(node, Traits::LVALUE) => {}
                Kind::Comma => by_reference(self, right),
                Kind::Conditional => {
                    [self.tree[left].operands()[1], right].into_iter().for_each(|arm| by_reference(self, arm))
                }
                Kind::Member | Kind::Element | Kind::Assign | Kind::Update => pending.push(left),
                _ => {}
            }
        }
    }

    /// Checks and notes that the operator at `token` writes the object which a node names.
    pub(super) fn assigned(&mut self, mut node: NodeId, token: TokenId) -> Parsed<()> {
        let ty = self.ty(node);
        if !self.has(node, Traits::LVALUE)
            || matches!(self.types.shape(ty), Shape::Array(..) | Shape::Function(_) | Shape::Void)
        {
            fail!(self, token, "this cannot be assigned to");
        } else if ty.is(Qualifiers::CONST) {
            fail!(self, token, "this is `{}`, and cannot be assigned to", self.show(ty));
        }
        if self.is_cpp() && !self.function.is_host && self.is_in_constant_memory(node) {
            fail!(self, token, "device code cannot assign to a `__constant__` variable");
        }
        while matches!(self.tree[node].kind, Kind::Member | Kind::Element) {
            node = self.tree[node].operands()[0];
        }
        match self.tree[node].kind {
            Kind::Name => self.facts[node].traits |= Traits::WRITTEN,
            Kind::Dereference => {}
            _ => self.take_address(node),
        }
        Ok(())
    }

    fn is_in_constant_memory(&self, mut node: NodeId) -> bool {
        loop {
            let outer = self.tree[node].operands()[0];
            match self.tree[node].kind {
                Kind::Name => return self.entities[EntityId(outer.0)].is(Marks::CONSTANT),
                Kind::Dereference if matches!(self.types.shape(self.ty(outer)), Shape::Array(..)) => node = outer,
                Kind::Member => node = outer,
                _ => return false,
            }
        }
    }
}
