//! Instructions that only compute: arithmetic, casts, addresses, and the parts of vectors and aggregates.

use raddle_base::Result;
use raddle_ir::{Flags, Inst, Opcode, Shape, Type, Value, verify};
use smallvec::SmallVec;

use super::{Lowered, Lowering};
use crate::constants::{Operand, Operation, Path, Step, Term};
use crate::types::{Member, Ty};
use crate::unit::Dialect;

impl Lowering<'_> {
    pub fn compute(&mut self, operation: Operation, operands: &[Operand]) -> Result<Lowered> {
        match (operation, operands) {
            (Operation::Index(source, flags), &[base, ref indices @ ..]) => {
                let base = self.operand(base)?;
                self.index(source, flags, base, indices, |this, index| match (index.term, index.ty) {
                    (Term::Bits(bits), Ty::Plain(ty)) if ty.is_int() => Ok(Index::Known(ty.signed(bits as u128))),
                    (Term::Zero, Ty::Plain(ty)) if ty.is_int() => Ok(Index::Known(0)),
                    _ => this.value(index).map(Index::Value),
                })
            }
            (_, &[a]) => {
                let operands = [self.operand(a)?];
                self.operate(operation, &operands)
            }
            (_, &[a, b]) => {
                let operands = [self.operand(a)?, self.operand(b)?];
                self.operate(operation, &operands)
            }
            _ => {
                let operands: SmallVec<[_; 3]> =
                    operands.iter().map(|&each| self.operand(each)).collect::<Result<_>>()?;
                self.operate(operation, &operands)
            }
        }
    }

    pub(super) fn operate(&mut self, operation: Operation, operands: &[Lowered]) -> Result<Lowered> {
        if self.is_long(operation, operands) {
            return self.operate_on_long(operation, operands);
        }
        let value = match (operation, operands) {
            (Operation::Uniform(opcode, flags), &[a]) => {
                let (a, ty) = self.plain(a)?;
                self.checked::<1>(Inst::new(opcode, ty, [a]).with_flags(self.flags_for(opcode, flags)))?
            }
            (Operation::Uniform(opcode, flags), &[a, b]) => {
                let ((a, ty), (b, _)) = (self.plain(a)?, self.plain(b)?);
                self.checked::<2>(Inst::new(opcode, ty, [a, b]).with_flags(self.flags_for(opcode, flags)))?
            }
            (Operation::Cast(opcode, flags, ty), &[a]) => {
                let ((a, _), ty) = (self.plain(a)?, self.scratch.tables.types.plain(ty)?);
                self.cast(opcode, flags, a, ty)?
            }
            (Operation::ICmp(predicate), &[a, b]) => self.compare(Opcode::ICmp, predicate.into(), Flags::NONE, a, b)?,
            (Operation::FCmp(predicate, flags), &[a, b]) => {
                self.compare(Opcode::FCmp, predicate.into(), flags, a, b)?
            }
            (Operation::Select(flags), &[condition, a, b]) => return self.select(flags, condition, a, b),
            (Operation::Freeze, &[a]) => {
                return self.gather(a.ty, |this, index, _| {
                    let field = this.field(a, index);
                    Ok(this.builder.unary(Opcode::Freeze, field))
                });
            }
            (Operation::Index(source, flags), &[base, ref indices @ ..]) => {
                return self.index(source, flags, base, indices, |this, index| Ok(Index::Value(this.plain(index)?.0)));
            }
            (Operation::ExtractElement, &[vector, lane]) => {
                let ((vector, ty), lane) = (self.plain(vector)?, self.lane_number(lane)?);
                self.checked::<2>(Inst::new(Opcode::ExtractElement, ty.element(), [vector, lane]))?
            }
            (Operation::InsertElement, &[vector, element, lane]) => {
                let ((vector, ty), (element, _), lane) =
                    (self.plain(vector)?, self.plain(element)?, self.lane_number(lane)?);
                self.checked::<3>(Inst::new(Opcode::InsertElement, ty, [vector, element, lane]))?
            }
            (Operation::Shuffle, &[a, b, mask]) => self.shuffle(a, b, mask)?,
            _ => refuse!("this operation cannot have {} operands", operands.len()),
        };
        Ok(self.lowered(value))
    }

    /// The flags that say what the module's dialect means by these.
    #[inline]
    pub(super) fn flags_for(&self, opcode: Opcode, flags: Flags) -> Flags {
        let flags = flags & allowed_flags(opcode);
        match (self.unit.dialect(), opcode) {
            (Dialect::Nvvm, Opcode::FAdd | Opcode::FSub | Opcode::FMul) => flags | Flags::CONTRACT,
            // Only the options choose their precision. A division by a power of two becomes a product, and may fuse.
            (Dialect::Nvvm, Opcode::FDiv) => flags.without(Flags::APPROXIMATE) | Flags::CONTRACT,
            (Dialect::Nvvm, Opcode::Sqrt) => flags.without(Flags::APPROXIMATE),
            _ => flags,
        }
    }

    pub(super) fn cast(&mut self, opcode: Opcode, flags: Flags, value: Value, ty: Type) -> Result<Value> {
        let (inst, from) =
            (Inst::new(opcode, ty, [value]).with_flags(flags & allowed_flags(opcode)), self.builder.ty(value));
        // Between typed pointers of one space, a bitcast changes nothing.
        if opcode == Opcode::Bitcast && from == ty {
            return Ok(value);
        }
        verify::check_types(&inst, &[from])?;
        Ok(if inst.flags == Flags::NONE { self.builder.cast(opcode, value, ty) } else { self.builder.build(inst) })
    }

    #[inline]
    fn compare(&mut self, opcode: Opcode, predicate: u32, flags: Flags, a: Lowered, b: Lowered) -> Result<Value> {
        let ((a, ty), (b, _)) = (self.plain(a)?, self.plain(b)?);
        self.checked::<2>(
            Inst::new(opcode, ty.with_element(Type::I1), [a, b]).with_immediate(predicate).with_flags(flags),
        )
    }

    fn select(&mut self, flags: Flags, condition: Lowered, a: Lowered, b: Lowered) -> Result<Lowered> {
        let (condition, _) = self.plain(condition)?;
        if a.ty != b.ty {
            return Err(self.mismatch(b.ty, a.ty));
        }
        self.gather(a.ty, |this, index, field| {
            let inst = Inst::new(Opcode::Select, field.ty, [condition, this.field(a, index), this.field(b, index)]);
            this.checked::<3>(inst.with_flags(flags.when(field.ty.element().is_float())))
        })
    }

    /// `getelementptr`: the variable parts in order, then all the constant ones, which an access can often absorb.
    #[inline]
    fn index<T: Copy>(
        &mut self,
        source: Ty,
        flags: Flags,
        base: Lowered,
        indices: &[T],
        lower: impl Fn(&mut Self, T) -> Result<Index>,
    ) -> Result<Lowered> {
        let (mut pointer, ty) = self.plain(base)?;
        if !ty.element().is_pointer() {
            refuse!("`getelementptr` needs a pointer, and this is `{ty}`");
        }
        let no_overflow = Flags::NSW.when(flags.contains(Flags::INBOUNDS));
        let (mut path, mut constant, mut flags) = (Path::new(source), 0_i64, flags & Flags::INBOUNDS);
        for &index in indices {
            let (known, value) = match lower(self, index)? {
                Index::Known(number) => (Some(number), Value::NONE),
                Index::Value(value) => {
                    pointer = self.widen(pointer, self.builder.ty(value))?;
                    (self.known_index(value)?, value)
                }
            };
            match path.step(&mut self.scratch.tables.types, known)? {
                Step::Bytes(bytes) => constant = constant.wrapping_add(bytes),
                Step::Scaled(0) => {}
                Step::Scaled(size) => {
                    // Without a constant that the input adds first, the address may be outside the object.
                    flags = flags.when(constant == 0);
                    pointer = self.add_scaled(pointer, value, size, [no_overflow, flags])?;
                }
            }
        }
        let pointer = self.builder.offset(pointer, constant, flags);
        Ok(self.lowered(pointer))
    }

    /// The number that an index is, in every lane if it has several.
    #[inline]
    fn known_index(&self, index: Value) -> Result<Option<i128>> {
        let ty = self.builder.ty(index);
        if !ty.element().is_int() {
            refuse!("an index must be an integer, and this is `{ty}`");
        }
        if self.builder.opcode(index) != Opcode::BuildVector {
            return Ok(self.builder.as_signed(index));
        }
        let first = self.builder.operand(index, 0);
        Ok(self.builder.as_signed(first).filter(|_| self.builder.operands(index).all(|lane| lane == first)))
    }

    #[inline]
    fn add_scaled(&mut self, pointer: Value, index: Value, size: u64, [scaling, adding]: [Flags; 2]) -> Result<Value> {
        let ty = self.builder.ty(pointer).as_int();
        let index = self.widen(index, ty)?;
        let mut bytes = self.builder.resize(Opcode::SExt, index, ty);
        if size != 1 {
            let size = self.builder.splat(ty, size.into());
            bytes = self.builder.binary_with(Opcode::Mul, scaling, bytes, size);
        }
        Ok(self.builder.binary_with(Opcode::PtrAdd, adding, pointer, bytes))
    }

    /// A scalar in every lane, if `like` is a vector.
    #[inline]
    fn widen(&mut self, value: Value, like: Type) -> Result<Value> {
        let ty = self.builder.ty(value);
        if !like.is_vector() || (ty.is_vector() && ty.lanes() == like.lanes()) {
            return Ok(value);
        }
        if ty.is_vector() {
            refuse!("the vectors of a `getelementptr` must have the same number of lanes");
        }
        Ok(self.builder.vector(like.with_element(ty), &vec![value; like.lanes() as usize]))
    }

    /// A lane's number as an `i32`. Truncation can only turn poison into a value.
    fn lane_number(&mut self, lane: Lowered) -> Result<Value> {
        let (lane, ty) = self.plain(lane)?;
        if !ty.is_int() {
            refuse!("the number of a lane must be an integer, and this is `{ty}`");
        }
        Ok(self.builder.resize(Opcode::ZExt, lane, Type::I32))
    }

    fn shuffle(&mut self, a: Lowered, b: Lowered, mask: Lowered) -> Result<Value> {
        let ((a, ty), (b, other), (mask, mask_type)) = (self.plain(a)?, self.plain(b)?, self.plain(mask)?);
        if ty != other || !ty.is_vector() || !mask_type.is_vector() || mask_type.element() != Type::I32 {
            refuse!("`shufflevector` is not valid with operands ({ty}, {other}, {mask_type})");
        }
        let mut lanes = Vec::with_capacity(mask_type.lanes() as usize);
        for index in 0..mask_type.lanes() as usize {
            let is_listed = self.builder.opcode(mask) == Opcode::BuildVector;
            let choice = if is_listed { self.builder.operand(mask, index) } else { mask };
            lanes.push(match self.builder.as_constant(choice).map(|lane| lane as u32) {
                Some(lane) if lane < ty.lanes() => self.builder.lane(a, lane),
                Some(lane) if lane < 2 * ty.lanes() => self.builder.lane(b, lane - ty.lanes()),
                None if self.builder.is_undefined(choice) => self.builder.undef(ty.element()),
                _ => refuse!("the mask of `shufflevector` must be constant numbers of lanes"),
            });
        }
        Ok(self.builder.vector(mask_type.with_element(ty), &lanes))
    }

    pub fn extract_value(&mut self, whole: Operand, path: &[u64]) -> Result<Lowered> {
        let whole = self.operand(whole)?;
        let Member { ty, first_field, .. } = self.member(whole.ty, path)?;
        let at = whole.at + first_field as u32;
        Ok(Lowered { ty, at: if let Ty::Plain(_) = ty { self.scratch.fields[at as usize].0 } else { at } })
    }

    pub fn insert_value(&mut self, whole: Operand, part: Operand, path: &[u64]) -> Result<Lowered> {
        let (whole, part) = (self.operand(whole)?, self.operand(part)?);
        let Member { ty, first_field, .. } = self.member(whole.ty, path)?;
        if part.ty != ty {
            return Err(self.mismatch(part.ty, ty));
        }
        let (at, width) = (self.scratch.fields.len(), self.width(whole.ty)?);
        self.scratch.fields.extend_from_within(whole.at as usize..whole.at as usize + width);
        for index in 0..self.width(ty)? {
            self.scratch.fields[at + first_field as usize + index] = self.field(part, index);
        }
        Ok(Lowered { ty: whole.ty, at: at as u32 })
    }

    #[inline]
    fn member(&mut self, ty: Ty, path: &[u64]) -> Result<Member> {
        if path.is_empty() {
            refuse!("`extractvalue` and `insertvalue` need an index");
        }
        path.iter().try_fold(Member { ty, offset: 0, first_field: 0 }, |outer, &index| {
            let inner = self.scratch.tables.types.member(outer.ty, index)?;
            Ok(Member { first_field: outer.first_field + inner.first_field, ..inner })
        })
    }
}

/// An index of `getelementptr`. A literal one needs no value.
enum Index {
    Known(i128),
    Value(Value),
}

/// The flags that mean something on an opcode. LLVM has a few more, which it is always legal to drop.
#[inline]
fn allowed_flags(opcode: Opcode) -> Flags {
    match opcode {
        Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl => Flags::NSW | Flags::NUW,
        Opcode::UDiv | Opcode::SDiv | Opcode::LShr | Opcode::AShr => Flags::EXACT,
        Opcode::Or => Flags::DISJOINT,
        Opcode::ZExt | Opcode::UiToFp => Flags::NON_NEGATIVE,
        _ => Flags::FAST.when(matches!(opcode.shape(), Shape::Float(_))),
    }
}
