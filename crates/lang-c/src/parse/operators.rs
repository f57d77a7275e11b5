//! The types of operators' operands and results.

use raddle_syntax::{NodeId, TokenId};

use super::{Failed, Mark, Parsed, Parser, fail};
use crate::types::{Field, Operator, Shape, Ty, Types};
use crate::unit::{Facts, Kind, Traits};
use crate::words::*;

/// Where an expression starts, and its operator.
pub type Site = (Mark, TokenId);

impl Parser<'_> {
    pub(super) fn operate(&mut self, operator: Operator, site: Site, [left, right]: [NodeId; 2]) -> Parsed {
        let ((left, first), (right, second)) = (self.promote(left)?, self.promote(right)?);
        let pointers = [first, second].map(|ty| self.types.is_pointer(ty));
        let ty = match (operator, pointers) {
            (_, [false, false]) => self.balance(operator, [first, second]),
            (Operator::Add | Operator::Subtract, [true, false]) => return self.offset(operator, site, [left, right]),
            (Operator::Add, [false, true]) => return self.offset(operator, site, [right, left]),
            (Operator::Subtract, [true, true]) => {
                self.check_stride(first, site.1)?;
                return Ok(self.value_node(Kind::Difference, 0, site, [left.0, right.0], Ty::LONG));
            }
            _ => {
                let is_address = |ty| self.types.is_pointer(ty) || self.types.is_integer(ty);
                let ty = if pointers[0] { first } else { second };
                (operator.is_comparison() && is_address(first) && is_address(second)).then_some([ty; 3])
            }
        };
        let Some([first, second, ty]) = ty else { return Err(self.bad_operands(site.1, &[left, right])) };
        (self.facts[left].converted, self.facts[right].converted) = (first, second);
        let ty = match self.types.shape(ty) {
            _ if !operator.is_comparison() => ty,
            Shape::Vector(element, lanes) => {
                let mask = Types::integer(self.types.ir(element).layout().size, true).expect("a standard size");
                self.types.intern(Shape::Vector(mask, lanes))
            }
            _ => self.truth_type(),
        };
        Ok(self.value_node(Kind::Binary, operator as u16, site, [left.0, right.0], ty))
    }

    /// The types that two promoted operands are converted to, and the one to compute in. A real number beside a
    /// complex one stays real, since its zero would spoil signs and infinities.
    #[inline]
    fn balance(&mut self, operator: Operator, [first, second]: [Ty; 2]) -> Option<[Ty; 3]> {
        let types = &mut self.unit.types;
        let ty =
            match (types.shape(first), types.shape(second)) {
                _ if types.is_real(first) && types.is_real(second) => {
                    if operator.is_shift() && types.is_integer(second) { first } else { types.common(first, second) }
                }
                (Shape::Vector(..), Shape::Vector(..)) => {
                    Some(first).filter(|_| self.are_like_vectors(first, second))?
                }
                (Shape::Vector(..), _) if types.is_real(second) => first,
                (_, Shape::Vector(..)) if types.is_real(first) => second,
                _ if types.is_arithmetic(first) && types.is_arithmetic(second) && operator <= Operator::NotEqual => {
                    let part = types.common(types.element(first), types.element(second));
                    let complex = types.intern(Shape::Complex(part));
                    let own = |ty| if types.is_real(ty) && !operator.is_comparison() { part } else { complex };
                    return (!operator.takes_only_integers()).then_some([own(first), own(second), complex]);
                }
                _ => return None,
            };
        (!operator.takes_only_integers() || self.types.is_integer(self.types.element(ty))).then_some([ty; 3])
    }

    #[cold]
    fn bad_operands(&mut self, token: TokenId, operands: &[NodeId]) -> Failed {
        let types = Vec::from_iter(operands.iter().map(|&operand| format!("`{}`", self.show(self.ty(operand)))));
        self.error(token, format!("`{}` does not apply to {}", self.spelling(token), types.join(" and ")))
    }

    fn offset(&mut self, operator: Operator, site: Site, [pointer, count]: [NodeId; 2]) -> Parsed {
        let ty = self.facts[pointer].converted;
        self.index(ty, site.1, [pointer, count])?;
        Ok(self.value_node(Kind::Offset, operator as u16, site, [pointer.0, count.0], ty))
    }

    /// Reads the number of elements that a pointer of type `ty` moves by.
    #[inline]
    fn index(&mut self, ty: Ty, token: TokenId, [pointer, count]: [NodeId; 2]) -> Parsed<()> {
        if !self.types.is_integer(self.ty(count)) {
            return Err(self.bad_operands(token, &[pointer, count]));
        }
        self.facts[count].converted = Ty::LONG;
        self.check_stride(ty, token)
    }

    #[inline]
    fn check_stride(&mut self, pointer: Ty, token: TokenId) -> Parsed<()> {
        let element = self.types.pointee(pointer).unwrap_or(pointer);
        if self.stride(pointer).is_none() && !self.types.has_variable_size(element) {
            self.layout(element, token, "an element")?;
        }
        Ok(())
    }

    pub(super) fn subscript(&mut self, site: Site, [left, right]: [NodeId; 2]) -> Parsed {
        if let Shape::Vector(..) = self.types.shape(self.ty(left)) {
            let index = self.convert(right, Ty::LONG)?;
            return Ok(self.element(site, left, index));
        }
        let ((left, first), (right, _)) = (self.promote(left)?, self.promote(right)?);
        let [pointer, index] = if self.types.is_pointer(first) { [left, right] } else { [right, left] };
        self.dereference(site, pointer, index)
    }

    /// A lane of a vector, or a part of a complex number.
    fn element(&mut self, site: Site, whole: NodeId, index: NodeId) -> NodeId {
        let (ty, traits) = (self.ty(whole), self.facts[whole].traits & Traits::LVALUE);
        let element = self.unit.types.qualified(self.unit.types.element(ty), ty.qualifiers());
        self.take_address(whole);
        self.object_node(Kind::Element, site, [whole.0, index.0], Facts::of(element, traits))
    }

    /// `__real__` and `__imag__`.
    pub(super) fn complex_part(&mut self, start: Mark, operand: NodeId, is_imaginary: bool) -> Parsed {
        match self.types.shape(self.ty(operand)) {
            Shape::Complex(_) => {
                let index = self.literal(self.implicit(start.token), Ty::LONG, is_imaginary.into());
                self.read(index);
                Ok(self.element((start, start.token), operand, index))
            }
            _ if !self.types.is_real(self.ty(operand)) => Err(self.bad_operands(start.token, &[operand])),
            _ if is_imaginary => {
                let (ty, zero) =
                    (self.ty(operand).bare(), self.literal(self.implicit(start.token), self.ty(operand).bare(), 0));
                self.read(zero);
                Ok(self.push(Kind::Comma, 0, start, start.token, [operand.0, zero.0], Facts::of(ty, Traits::NONE)))
            }
            _ => Ok(operand),
        }
    }

    /// `*pointer`, or with an index `pointer[index]`.
    pub(super) fn dereference(&mut self, site: Site, pointer: NodeId, index: NodeId) -> Parsed {
        let (pointer, ty) = self.promote(pointer)?;
        let Some(pointee) = self.types.pointee(ty) else {
            fail!(self, site.1, "`{}` needs a pointer, and this is `{}`", self.spelling(site.1), self.show(ty))
        };
        if index != NodeId::NONE {
            self.index(ty, site.1, [pointer, index])?;
        }
        Ok(self.object_node(Kind::Dereference, site, [pointer.0, index.0], Facts::of(pointee, Traits::LVALUE)))
    }

    pub(super) fn address(&mut self, operand: NodeId, start: Mark) -> Parsed {
        if !self.has(operand, Traits::LVALUE) || self.width(operand).is_some() {
            fail!(self, start.token, "this has no address");
        }
        self.take_address(operand);
        let ty = self.unit.types.pointer(self.unit.ty(operand));
        Ok(self.value_node(Kind::Address, 0, (start, start.token), [operand.0, 0], ty))
    }

    /// `+`, `-`, `~` and `!`.
    pub(super) fn prefix_operator(&mut self, start: Mark, operand: NodeId) -> Parsed {
        let (word, site) = (self.text(start.token), (start, start.token));
        if word == BANG {
            let operand = self.truth(operand)?;
            return Ok(self.value_node(Kind::Not, 0, site, [operand.0, 0], self.truth_type()));
        }
        let (operand, ty) = self.promote(operand)?;
        let (element, is_complex) = (self.types.element(ty), matches!(self.types.shape(ty), Shape::Complex(_)));
        let kind = match word {
            PLUS if self.types.is_scalar(element) => Kind::Cast,
            MINUS if self.types.is_real(element) => Kind::Negate,
            TILDE if is_complex || self.types.is_integer(element) => Kind::Complement,
            _ => return Err(self.bad_operands(start.token, &[operand])),
        };
        Ok(self.value_node(kind, 0, site, [operand.0, 0], ty))
    }

    pub(super) fn assign(&mut self, (start, token): Site, [target, value]: [NodeId; 2]) -> Parsed {
        self.assigned(target, token)?;
        let has_own = |it: &Field| self.types.record(self.types.innermost(it.ty)).is_some_and(|it| it.has_assignment);
        if self.types.record(self.ty(target)).is_some_and(|it| it.has_assignment && it.fields.iter().any(has_own)) {
            return Err(self.unsupported(token, "the implicit assignment of a struct whose member has an `operator=`"));
        }
        let value = self.convert(value, self.ty(target))?;
        Ok(self.push(Kind::Assign, 0, start, token, [target.0, value.0], self.assignment_facts(target)))
    }

    fn assignment_facts(&self, target: NodeId) -> Facts {
        Facts::of(self.ty(target).bare(), Traits::LVALUE.when(self.is_cpp()))
    }

    /// `++` and `--`.
    pub(super) fn step(&mut self, kind: Kind, site: Site, target: NodeId) -> Parsed {
        let one = self.literal(self.implicit(site.1), Ty::INT, 1);
        let operator = if self.text(site.1) == INCREMENT { Operator::Add } else { Operator::Subtract };
        self.update(kind, operator, site, [target, one])
    }

    /// A compound assignment.
    pub(super) fn update(
        &mut self,
        kind: Kind,
        operator: Operator,
        (start, token): Site,
        [target, operand]: [NodeId; 2],
    ) -> Parsed {
        self.assigned(target, token)?;
        let (first, (operand, second)) = (self.promoted_type(target), self.promote(operand)?);
        if self.types.is_pointer(first) && matches!(operator, Operator::Add | Operator::Subtract) {
            self.index(first, token, [target, operand])?;
        } else {
            let is_possible =
                |&[_, _, ty]: &[Ty; 3], this: &Self| this.types.ir(ty).is_vector() == this.types.ir(first).is_vector();
            match self.balance(operator, [first, second]).filter(|types| is_possible(types, self)) {
                Some([_, ty, _]) => self.facts[operand].converted = ty,
                None => return Err(self.bad_operands(token, &[target, operand])),
            }
        }
        let facts = if kind == Kind::Step {
            Facts::of(self.ty(target).bare(), Traits::NONE)
        } else {
            self.assignment_facts(target)
        };
        Ok(self.push(kind, operator as u16, start, token, [target.0, operand.0], facts))
    }

    /// The end of `?:`. `middle` is the marker between the arms.
    pub(super) fn choice(&mut self, site: Site, middle: NodeId, [first, second]: [NodeId; 2]) -> Parsed {
        let types = [self.read(first), self.read(second)];
        if self.is_cpp() && types[0] != types[1] && types.iter().any(|&ty| self.types.record(ty).is_some()) {
            return self.converting_choice(site, middle, [first, second]);
        }
        let ty = match types.map(|ty| self.types.pointee(ty)) {
            _ if types.contains(&Ty::VOID) => Some(Ty::VOID),
            _ if types[0] == types[1] && (self.is_cpp() || !self.types.is_integer(types[0])) => Some(types[0]),
            [Some(_), _] if self.is_null(second) || self.types.is_integer(types[1]) => Some(types[0]),
            [_, Some(_)] if self.is_null(first) || self.types.is_integer(types[0]) => Some(types[1]),
            [Some(a), Some(b)] => {
                let pointee = if b.bare() == Ty::VOID { b } else { a };
                let pointee = self.types.qualified(pointee, a.qualifiers().with(b.qualifiers()));
                Some(self.types.pointer(pointee))
            }
            _ => {
                let promoted = [self.promoted_type(first), self.promoted_type(second)];
                self.balance(Operator::Add, promoted).map(|types| types[2])
            }
        };
        let Some(ty) = ty else { return Err(self.bad_operands(site.1, &[first, second])) };
        (self.facts[first].converted, self.facts[second].converted) = (ty, ty);
        let node = self.value_node(Kind::Conditional, 0, site, [middle.0, second.0], ty);
        let is_same_array = self.ty(first) == self.ty(second) && self.types.innermost(self.ty(first)) != self.ty(first);
        let ty = if is_same_array { self.ty(first) } else { ty };
        let is_object = |arm| self.has(arm, Traits::LVALUE) && self.ty(arm).bare() == ty && self.width(arm).is_none();
        if self.is_cpp() && is_object(first) && is_object(second) {
            let qualifiers = self.ty(first).qualifiers().with(self.ty(second).qualifiers());
            self.facts[node].ty = self.types.qualified(ty, qualifiers);
            self.facts[node].traits |= Traits::LVALUE;
        }
        Ok(node)
    }
}
