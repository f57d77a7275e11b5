//! Computes constants. The parser folds each node as it makes it, and the views and `constexpr` use the same rules.

use raddle_ir::{Inst, Opcode, Type, Value, eval};
use raddle_syntax::NodeId;

use crate::entities::EntityId;
use crate::types::{Operator, Shape, Ty};
use crate::unit::{Builtin, Kind, Traits, Unit};

impl Unit {
    /// The value of a node as its parent reads it, if that is a constant.
    #[inline]
    pub fn constant(&self, node: NodeId) -> Option<u128> {
        if self.has(node, Traits::CONSTANT) { self.as_read(node, self.value(node)) } else { None }
    }

    /// What the parent of a node reads, if the node has these bits.
    #[inline]
    pub fn as_read(&self, node: NodeId, bits: u128) -> Option<u128> {
        let facts = &self.facts[node];
        if facts.converted == Ty::NONE { Some(bits) } else { self.convert_bits(bits, facts.ty, facts.converted) }
    }

    /// The number that an integer constant is, before any conversion.
    pub fn integer(&self, node: NodeId) -> Option<i128> {
        let is_one = self.has(node, Traits::CONSTANT) && self.types.is_integer(self.ty(node));
        is_one.then(|| self.types.number(self.ty(node), self.value(node)))
    }

    pub fn convert_bits(&self, bits: u128, from: Ty, to: Ty) -> Option<u128> {
        let (source, target) = (self.types.ir(from), self.types.ir(to));
        if target == Type::VOID || target.is_vector() || self.types.referent(to).is_some() {
            None
        } else if source == target {
            Some(bits)
        } else if target == Type::I1 {
            self.compute(Operator::NotEqual, from, [bits, 0])
        } else if source.is_float() && target.is_float() && source.bits() == target.bits() {
            self.convert_bits(self.convert_bits(bits, from, Ty::FLOAT)?, Ty::FLOAT, to)
        } else {
            let plain = |ty: Type| if ty.is_pointer() { ty.as_int() } else { ty };
            let cast = Inst::new(self.types.conversion(from, to), plain(target), [Value(0)]);
            eval::evaluate_as_source(&cast, plain(source), [bits, 0, 0])
        }
    }

    /// An operator on two scalars of type `ty`.
    pub fn compute(&self, operator: Operator, ty: Ty, [left, right]: [u128; 2]) -> Option<u128> {
        eval::evaluate_as_source(&self.types.operation(operator, ty), self.types.ir(ty), [left, right, 0])
    }

    /// The value of a node, if those that `read` gives for its operands settle it. It asks only for those that run.
    #[inline]
    pub fn fold(&self, id: NodeId, mut read: impl FnMut(NodeId) -> Option<u128>) -> Option<u128> {
        let (node, ty) = (&self.tree[id], self.ty(id));
        let ([left, right], ir) = (node.operands(), self.types.ir(ty));
        if ir == Type::VOID || ir.is_vector() {
            return None;
        }
        let operator = || Operator::of(node.detail);
        let step = |pointer| Some(i128::from(self.stride(self.facts[pointer].converted)?));
        let bits = match node.kind {
            Kind::Cast if !self.types.is_variably_modified(ty) => read(left).or_else(|| self.fixed_array(left))?,
            Kind::Negate if ir.is_float() => read(left)? ^ ir.sign_bit(),
            Kind::Negate => read(left)?.wrapping_neg(),
            Kind::Complement => !read(left)?,
            Kind::Not => read(left)? ^ 1,
            Kind::Binary => {
                let operands = [read(left)?, read(right)?];
                self.compute(operator(), self.facts[left].converted, operands)?
            }
            Kind::Offset => {
                let (pointer, bytes) = (read(left)?, read(right)?.wrapping_mul(step(left)? as u128));
                if operator() == Operator::Add { pointer.wrapping_add(bytes) } else { pointer.wrapping_sub(bytes) }
            }
            Kind::Difference => {
                ir.signed(read(left)?.wrapping_sub(read(right)?) & ir.mask()).checked_div(step(left)?)? as u128
            }
            Kind::Logical => {
                let first = read(self.tree[left].operands()[0])?;
                if first == u128::from(self.tree[left].detail) { read(right)? } else { first }
            }
            Kind::Conditional if self.tree[left].kind == Kind::Else => {
                let [then, first] = self.tree[left].operands();
                let condition = self.tree[then].operands()[0];
                let is_true = read(condition)? != 0;
                read(if is_true { first } else { right })?
            }
            Kind::Address if self.has(left, Traits::PLACED) => self.value(left),
            Kind::Builtin => self.fold_builtin(id, read)?,
            _ => return None,
        };
        Some(bits & ir.mask())
    }

    fn fold_builtin(&self, id: NodeId, mut read: impl FnMut(NodeId) -> Option<u128>) -> Option<u128> {
        let (node, arguments, ty) = (&self.tree[id], self.arguments(id), self.types.ir(self.ty(id)));
        let inst = match Builtin::of(node.detail) {
            Builtin::Reinterpret => return read(arguments[0]),
            Builtin::Instruction => Inst::new(Opcode::ALL[node.links[0] as usize], ty, []),
            Builtin::CompareFloats => Inst::new(Opcode::FCmp, ty, []).with_immediate(node.links[0]),
            _ => return None,
        };
        let mut operands = [0; 3];
        for (bits, &argument) in operands.iter_mut().zip(arguments) {
            *bits = read(argument)?;
        }
        eval::evaluate_as_source(&inst, self.types.ir(self.facts[arguments[0]].converted), operands)
    }

    /// The address of an object that lies at a constant one.
    #[inline]
    pub fn fold_place(&self, id: NodeId) -> Option<u128> {
        let [base, index] = self.tree[id].operands();
        let address = match self.tree[id].kind {
            Kind::Member if self.has(base, Traits::PLACED) => self.value(base) + u128::from(self.field(id)?.offset),
            Kind::Dereference => {
                let start = self.constant(base).or_else(|| self.fixed_array(base))?;
                let bytes =
                    |index| Some(self.constant(index)?.wrapping_mul(self.types.layout(self.ty(id))?.size.into()));
                start.wrapping_add(index.some().map_or(Some(0), bytes)?)
            }
            _ => return None,
        };
        Some(address & Type::I64.mask())
    }

    fn fixed_array(&self, node: NodeId) -> Option<u128> {
        let is_one = self.has(node, Traits::PLACED) && matches!(self.types.shape(self.ty(node)), Shape::Array(..));
        self.convert_bits(is_one.then(|| self.value(node))?, Ty::ULONG, self.facts[node].converted)
    }

    /// The bytes by which a pointer steps. One to `void` or to a function steps by one.
    pub fn stride(&self, pointer: Ty) -> Option<u64> {
        let pointee = self.types.pointee(pointer)?;
        let is_bytes = matches!(self.types.shape(pointee), Shape::Void | Shape::Function(_));
        if is_bytes { Some(1) } else { Some(self.types.layout(pointee)?.size) }
    }

    /// The constant that a scalar variable starts with.
    pub fn first_value(&self, variable: EntityId) -> Option<u128> {
        let definition = &self.tree[self.entities[variable].definition.some()?];
        match (definition.kind, self.parts(definition.links[1])?) {
            (Kind::Declare, [only]) if only.ty.bare() == self.entities[variable].ty.bare() => {
                self.constant(only.value.some()?)
            }
            _ => None,
        }
    }
}
