//! Objects in memory: their addresses, and how they are read and written.

use std::sync::Arc;

use raddle_ir::checks::Checks;
use raddle_ir::{Access, Flags, Layout, Opcode, Ordering, Scope, SourceType, Tag, Type, TypeTag, Value};
use raddle_syntax::NodeId;

use super::Lowered;
use super::body::{Body, Operand};
use crate::types::{Bits, Length, Operator, Qualifiers, Shape, Ty};

#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub align: u32,
    pub bits: Option<Bits>,
    /// Whether it may hold another type than it is accessed as, as the member of a union may.
    pub is_punned: bool,
    /// Whether it is a slot that nothing else will use.
    pub is_temporary: bool,
}

impl Place {
    pub fn new(address: Value, align: u32) -> Self {
        Self { address, align, bits: None, is_punned: false, is_temporary: false }
    }
}

impl Body<'_, '_> {
    pub fn slot(&mut self, ty: Ty, align: u32) -> Place {
        let layout = self.types.layout(ty).unwrap_or(Layout::EMPTY);
        let layout = Layout { size: layout.size.max(1), align: layout.align.max(align) };
        Place::new(self.builder.alloca(Type::PTR, layout), layout.align)
    }

    pub fn temporary(&mut self, ty: Ty) -> Place {
        Place { is_temporary: true, ..self.slot(ty, 1) }
    }

    /// An operand as an object: itself, or a copy.
    pub fn in_memory(&mut self, operand: Operand, ty: Ty) -> Lowered<Place> {
        match operand {
            Operand::Place(place) if place.bits.is_none() => Ok(place),
            _ => {
                let (place, value) = (self.temporary(ty), self.load(operand, ty)?);
                self.store(Operand::Place(place), ty.bare(), value).map(|_| place)
            }
        }
    }

    /// A struct of C++ as a value, which is no other object.
    pub fn detached(&mut self, operand: Operand, ty: Ty) -> Lowered<Operand> {
        match operand {
            Operand::Place(place) if !place.is_temporary && self.unit.is_cpp() && self.types.record(ty).is_some() => {
                let copy = Operand::Place(self.temporary(ty));
                self.store(copy, ty.bare(), operand).map(|_| copy)
            }
            _ => Ok(operand),
        }
    }

    /// The part of an object that starts so many bytes into it.
    pub fn within(&mut self, place: Place, offset: u64) -> Place {
        let address = self.builder.offset(place.address, offset as i64, Flags::INBOUNDS);
        Place { address, align: 1 << (offset | u64::from(place.align)).trailing_zeros(), is_temporary: false, ..place }
    }

    pub fn member(&mut self, id: NodeId) -> Operand {
        let (object, field) = (self.unit.tree[id].operands()[0], self.unit.field(id).expect("a member"));
        let Operand::Place(whole) = self.operand(object) else { return Operand::Nothing };
        let is_union = self.types.record(self.unit.ty(object)).is_some_and(|record| record.is_union);
        Operand::Place(Place {
            bits: field.bits,
            is_punned: whole.is_punned || is_union,
            ..self.within(whole, field.offset)
        })
    }

    pub fn dereference(&mut self, id: NodeId) -> Lowered<Operand> {
        let ([pointer, index], ty) = (self.unit.tree[id].operands(), self.unit.ty(id));
        let mut place = Place::new(self.value(pointer), self.types.align(ty));
        // An element of an array is as punned and as packed as the array.
        let mut array = pointer;
        while let Shape::Array(..) = self.types.shape(self.unit.ty(array))
            && let Some(field) = self
                .unit
                .field(array)
                .map(|field| field.offset)
                .or((self.unit.tree[array].kind == crate::unit::Kind::Dereference).then_some(0))
        {
            let outer = self.unit.tree[array].operands()[0];
            if let Operand::Place(whole) = self.operand(outer) {
                let align_at = |offset: u64| 1 << (offset | u64::from(whole.align)).trailing_zeros();
                // A known element of a member may be better aligned than its type, which lets accesses be joined.
                let known = index.some().and_then(|index| self.unit.constant(index)).zip(self.types.layout(ty));
                place.align = match known.filter(|_| self.unit.field(pointer).is_some()) {
                    Some((index, layout)) => align_at(field.wrapping_add((index as u64).wrapping_mul(layout.size))),
                    None => place.align.min(align_at(field)),
                };
                place.is_punned =
                    whole.is_punned || self.types.record(self.unit.ty(outer)).is_some_and(|record| record.is_union);
                break;
            }
            array = outer;
        }
        if self.checks.contains(Checks::BOUNDS) {
            self.check_indices(id);
        }
        if index != NodeId::NONE {
            place.address =
                self.offset(Operator::Add, self.unit.facts[pointer].converted, [place.address, self.value(index)])?;
        }
        Ok(Operand::Place(place))
    }

    /// A lane of a vector, or a part of a complex number.
    pub fn element(&mut self, id: NodeId) -> Lowered<Operand> {
        let ([whole, index], size) = (self.unit.tree[id].operands(), self.types.ir(self.unit.ty(id)).layout().size);
        let place = self.in_memory(self.operand(whole), self.unit.ty(whole))?;
        let bytes = self.builder.binary_constant(Opcode::Mul, self.value(index), size.into());
        let address = self.builder.binary_with(Opcode::PtrAdd, Flags::INBOUNDS, place.address, bytes);
        Ok(Operand::Place(Place { is_punned: true, ..Place::new(address, place.align.min(size as u32)) }))
    }

    /// The bytes of a type, which may depend on the lengths of its arrays.
    pub fn size(&mut self, ty: Ty) -> Lowered<Value> {
        let (count, element) = match (self.types.layout(ty), self.types.shape(ty)) {
            (None, Shape::Array(element, Length::Fixed(count))) => {
                (self.builder.constant(Type::I64, count.into()), element)
            }
            (None, Shape::Array(element, Length::Variable(bound))) => match self.operand(bound) {
                Operand::Value(count) => (count, element),
                _ => return self.unsupported("an array whose length is computed outside of this function's code"),
            },
            (layout, _) => return Ok(self.builder.constant(Type::I64, layout.map_or(1, |layout| layout.size).into())),
        };
        let element = self.size(element)?;
        Ok(self.builder.binary_with(Opcode::Mul, Flags::NUW, count, element))
    }

    #[inline]
    pub fn access(&mut self, place: Place, ty: Ty) -> Lowered<Access> {
        let access = Access::aligned(place.align).with_volatile(ty.is(Qualifiers::VOLATILE));
        let ir = self.types.ir(ty);
        if ty.is(Qualifiers::ATOMIC) {
            if !ir.is_data() || ir.is_vector() || ir.layout().size > 8 || place.bits.is_some() {
                return self.unsupported(&format!("atomic objects of type `{}`", self.unit.show(ty.bare())));
            }
            return Ok(access.with_atomic(Ordering::Sequential, Scope::System));
        }
        // Kernels read memory through other types so freely that their types must promise nothing.
        let may_be_any = place.is_punned || place.bits.is_some() || ty.is(Qualifiers::MAY_ALIAS) || self.unit.is_cpp();
        if may_be_any
            || self.program.options.ignores_types_in_aliasing
            || !ir.is_data()
            || ir.is_vector()
            || ir.bits() <= 8
        {
            return Ok(access);
        }
        let tag = self.memo.tags.entry(ir).or_insert_with(|| {
            let derive = |name: &[u8], members| Arc::new(SourceType::new(name, members).expect("it is shallow"));
            let bytes = derive(b"omnipotent char", vec![(derive(b"raddle's C", Vec::new()), 0)]);
            let own = derive(ir.to_string().as_bytes(), vec![(bytes, 0)]);
            Arc::new(TypeTag { base: own.clone(), access: own, offset: 0 })
        });
        Ok(self.builder.tags.attach(access, Tag { ty: Some(tag.clone()), ..Tag::default() }))
    }

    /// The value of an operand of type `ty`. That of an array or a function is its address.
    #[inline]
    pub fn load(&mut self, operand: Operand, ty: Ty) -> Lowered<Operand> {
        let ir = self.types.ir(ty);
        let place = match operand {
            Operand::Place(place) => place,
            Operand::Local(local) => {
                let (block, origin) = (self.builder.block(), self.builder.origin);
                return Ok(Operand::Value(self.locals.read(&mut self.builder, local, block, origin)));
            }
            Operand::Nothing => return Ok(self.nothing(ty)),
            _ => return Ok(operand),
        };
        Ok(match self.types.shape(ty) {
            Shape::Array(..) | Shape::Function(_) => Operand::Value(place.address),
            Shape::Record(_) => operand,
            Shape::Void => Operand::Nothing,
            Shape::Complex(part) => {
                let (part, access) = (self.types.ir(part), self.access(place, ty)?);
                Operand::Pair([0, part.layout().size].map(|offset| self.load_piece(place, offset, part, access)))
            }
            _ => {
                let access = self.access(place, ty)?;
                Operand::Value(match place.bits {
                    Some(bits) => {
                        let unit = self.builder.load(Type::int(8 * bits.bytes()), place.address, access);
                        let unit = self.builder.binary_constant(Opcode::LShr, unit, bits.start.into());
                        self.field_value(unit, bits, ty)
                    }
                    None => {
                        let loaded =
                            self.builder.load(if ir == Type::I1 { Type::I8 } else { ir }, place.address, access);
                        self.builder.cast(Opcode::Trunc, loaded, ir)
                    }
                })
            }
        })
    }

    /// Stands for a value that no running code has.
    fn nothing(&mut self, ty: Ty) -> Operand {
        match self.types.shape(ty) {
            Shape::Void => Operand::Nothing,
            Shape::Complex(part) => Operand::Pair([self.builder.undef(self.types.ir(part)); 2]),
            Shape::Record(_) => Operand::Place(self.temporary(ty)),
            Shape::Array(..) | Shape::Function(_) => Operand::Value(self.builder.undef(Type::PTR)),
            _ => Operand::Value(self.builder.undef(self.types.ir(ty))),
        }
    }

    /// The low bits of a value as a bit-field of type `ty` holds them.
    fn field_value(&mut self, value: Value, bits: Bits, ty: Ty) -> Value {
        let (ir, is_signed) = (self.types.ir(ty), self.types.is_signed(ty));
        let (value, spare) = (self.builder.resize(Opcode::ZExt, value, ir), ir.bits() - u32::from(bits.width));
        if !is_signed {
            return self.builder.binary_constant(Opcode::And, value, ir.mask() >> spare);
        }
        let high = self.builder.binary_constant(Opcode::Shl, value, spare.into());
        self.builder.binary_constant(Opcode::AShr, high, spare.into())
    }

    pub fn load_piece(&mut self, place: Place, offset: u64, ty: Type, access: Access) -> Value {
        let piece = self.within(place, offset);
        self.builder.load(ty, piece.address, access.with_align(piece.align))
    }

    pub fn store_piece(&mut self, place: Place, offset: u64, value: Value, access: Access) {
        let piece = self.within(place, offset);
        self.builder.store(piece.address, value, access.with_align(piece.align));
    }

    /// Writes a value that has been read as `ty`. Gives what the object then holds.
    #[inline]
    pub fn store(&mut self, target: Operand, ty: Ty, value: Operand) -> Lowered<Operand> {
        let place = match (target, value) {
            (Operand::Place(place), _) => place,
            (Operand::Local(local), Operand::Value(new)) => {
                self.locals.write(local, self.builder.block(), new);
                if self.description.is_some() {
                    self.update_mirror(local, new);
                }
                return Ok(value);
            }
            _ => return Ok(value),
        };
        let access = self.access(place, ty)?;
        match (value, place.bits) {
            (Operand::Value(new), Some(bits)) => {
                let unit = Type::int(8 * bits.bytes());
                let mask = Type::int(bits.width.into()).mask() << bits.start;
                let wide = self.builder.resize(Opcode::ZExt, new, unit);
                let shifted = self.builder.binary_constant(Opcode::Shl, wide, bits.start.into());
                let mut all = self.builder.binary_constant(Opcode::And, shifted, mask);
                if mask != unit.mask() {
                    let old = self.builder.load(unit, place.address, access);
                    // The neighbours may be unwritten, and must not spoil this field.
                    let old = self.builder.unary(Opcode::Freeze, old);
                    let others = self.builder.binary_constant(Opcode::And, old, !mask);
                    all = self.builder.binary(Opcode::Or, others, all);
                }
                self.builder.store(place.address, all, access);
                return Ok(Operand::Value(self.field_value(new, bits, ty)));
            }
            (Operand::Value(new), None) => {
                let new =
                    if self.builder.ty(new) == Type::I1 { self.builder.cast(Opcode::ZExt, new, Type::I8) } else { new };
                self.builder.store(place.address, new, access);
            }
            (Operand::Pair(parts), _) => {
                let size = self.builder.ty(parts[0]).layout().size;
                parts
                    .into_iter()
                    .zip([0, size])
                    .for_each(|(part, offset)| self.store_piece(place, offset, part, access));
            }
            (Operand::Place(source), _) => {
                let size = self.size(ty)?;
                self.builder.memory(
                    Opcode::MemCpy,
                    [place.address, source.address, size],
                    access.with_source_align(source.align),
                );
                return Ok(Operand::Place(Place { is_temporary: false, ..place }));
            }
            _ => {}
        }
        Ok(value)
    }
}
