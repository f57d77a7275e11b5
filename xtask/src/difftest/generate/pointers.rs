//! What is known of a pointer, and the many ways to get from one to another.

use super::Generator;
use super::function::Value;
use super::types::{I8, I32, I64, Type};
use super::values::number;

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Space {
    #[default]
    Generic = 0,
    Global = 1,
    Shared = 3,
    Constant = 4,
    Local = 5,
}

/// The memory behind a pointer. All of it is initialized, and no other thread writes it.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct Region {
    /// The space in the pointer's type.
    pub space: Space,
    /// The space that it really points into. `Generic` if that varies.
    pub home: Space,
    pub size: u32,
    pub align: u32,
    pub rights: u8,
}

/// No other thread reads it either.
pub const WRITABLE: u8 = 1;
/// It is in global or shared memory.
pub const ATOMIC: u8 = 2;
/// Nothing ever writes it.
pub const INVARIANT: u8 = 4;
/// It is not in the frame of the current function.
pub const LASTING: u8 = 8;
/// Its contents stand in the module.
pub const TABLE: u8 = 16;

impl Region {
    /// Memory in any space, through a generic pointer.
    pub fn any(size: u32, align: u32, rights: u8) -> Self {
        Self { size, align, rights, ..Self::default() }
    }

    /// Whether a pointer to this can be made into one to that.
    pub fn covers(self, wanted: Self) -> bool {
        self.size >= wanted.size
            && self.align >= wanted.align
            && self.rights & wanted.rights == wanted.rights
            && [Space::Generic, self.home].contains(&wanted.home)
    }

    /// What is left behind an offset of at most `bytes`, which is a multiple of `step`.
    fn past(self, bytes: u32, step: u32) -> Self {
        Self { size: self.size - bytes, align: 1 << (self.align | step).trailing_zeros(), ..self }
    }
}

impl Value {
    pub fn region(&self) -> Region {
        let Type::Pointer(region) = self.ty else { unreachable!("{self} is no pointer") };
        region
    }
}

impl Generator {
    /// The type of a pointer at hand, with some of what is known of it forgotten, so that others have it too.
    pub(super) fn pointer_type(&mut self) -> Type {
        let mut region = self.base(Region::any(1, 1, 0)).region();
        region.size = region.size.min(self.pick(&[4, 8, 16, 16, 32]));
        region.align = region.align.min(self.pick(&[4, 8, 16, 16])).min(1 << region.size.ilog2());
        region.rights &= self.pick(&[0, WRITABLE, WRITABLE, WRITABLE | ATOMIC, u8::MAX]);
        region.home = self.pick(&[Space::Generic, region.home]);
        region.space = self.pick(&[Space::Generic, region.home]);
        Type::Pointer(region)
    }

    /// A statement that makes a pointer, often by choosing between two.
    pub(super) fn new_pointer(&mut self) {
        let ty = self.pointer_type();
        let mut pointer = self.operand(&ty);
        if self.rng.bool() {
            let (condition, other) = (self.comparison(), self.operand(&ty));
            pointer = self.select(&condition, &pointer, &other);
        }
        self.result(pointer);
    }

    /// A statement that asks whether two pointers are the same, or which of two into one object comes first.
    pub(super) fn pointer_comparison(&mut self) {
        let base = self.base(Region::any(8, 4, WRITABLE));
        let left = self.within(&base, 4, 4);
        let outcome = if self.rng.bool() {
            let (predicate, right) = (self.pick(&["ult", "ule", "ugt", "eq"]), self.within(&base, 4, 4));
            self.compare(predicate, &left, &right)
        } else {
            let (predicate, right) = (self.pick(&["eq", "ne"]), self.pointer(Region::any(4, 4, WRITABLE)));
            let left = self.in_space(&left, Space::Generic);
            self.compare(predicate, &left, &right)
        };
        self.result(outcome);
    }

    /// A pointer that covers a region, and is in its space.
    pub(super) fn pointer(&mut self, wanted: Region) -> Value {
        let base = self.base(wanted);
        let pointer = self.within(&base, wanted.size, wanted.align);
        self.in_space(&pointer, wanted.space)
    }

    /// A pointer that covers a region, in whichever space.
    pub(super) fn address(&mut self, wanted: Region) -> Value {
        let base = self.base(wanted);
        let mut pointer = self.within(&base, wanted.size, wanted.align);
        if self.one_in(4) {
            let space = self.pick(&[Space::Generic, pointer.region().home]);
            pointer = self.in_space(&pointer, space);
        }
        if pointer != base && self.rng.bool() {
            self.offer(&pointer);
        }
        pointer
    }

    /// A pointer at hand that covers a region.
    pub(super) fn find_base(&mut self, wanted: Region) -> Option<Value> {
        let target = self.function.target.clone().filter(|target| target.region().covers(wanted));
        if target.is_some() && !self.one_in(4) {
            return target;
        }
        let focus = self.function.focus.take();
        let is_fit = |value: &Value| matches!(value.ty, Type::Pointer(region) if region.covers(wanted));
        let mut base = self.reuse(is_fit);
        // A table gives every thread the same values, and the compiler too.
        if base.as_ref().is_some_and(|base| base.region().rights & TABLE != 0) && !self.one_in(3) {
            base = self.reuse(|value| is_fit(value) && value.region().rights & TABLE == 0).or(base);
        }
        self.function.focus = focus;
        base
    }

    /// The same, or else a new one into the stack.
    pub(super) fn base(&mut self, wanted: Region) -> Value {
        let base = self.find_base(wanted).unwrap_or_else(|| self.scratch(wanted.size.next_multiple_of(16)));
        assert!(base.region().covers(wanted), "a pointer's type is drawn from one that stays at hand");
        base
    }

    pub(super) fn in_space(&mut self, pointer: &Value, space: Space) -> Value {
        let region = pointer.region();
        if region.space == space {
            return pointer.clone();
        }
        self.cast("addrspacecast", pointer, &Type::Pointer(Region { space, ..region }))
    }

    /// A pointer to `size` bytes somewhere behind `base`.
    pub(super) fn within(&mut self, base: &Value, size: u32, align: u32) -> Value {
        let stride = align << self.pick(&[0, 0, 0, 1]);
        let places = (base.region().size - size) / stride + 1;
        let counter = self.reuse(|value| value.below.is_some_and(|bound| bound <= places));
        match (self.rng.u32(..10), counter) {
            _ if places == 1 => base.clone(),
            (0..=5, Some(counter)) => {
                let spare = places - counter.below.unwrap_or(places);
                let index = self.plus_constant(&counter, spare);
                self.element(base, stride, &index)
            }
            (0 | 1, _) => base.clone(),
            (2, _) => {
                let (ty, bound) = (self.pick(&[I32, I32, I64, Type::Int(16)]), 1 << places.ilog2());
                let index = self.index(&ty, bound);
                let index = self.plus_constant(&index, places - bound);
                self.element(base, stride, &index)
            }
            (3, _) => self.field(base, size, align),
            _ => {
                let place = self.rng.u32(..places).min(self.rng.u32(..places));
                self.offset(base, place * stride)
            }
        }
    }

    /// Often adds up to `most` to an index.
    fn plus_constant(&mut self, index: &Value, most: u32) -> Value {
        let addend = self.rng.u32(..=most.min(3));
        if addend == 0 || index.ty.bits() < 8 {
            return index.clone();
        }
        let operation = self.pick(&["add", "add nsw", "add nuw nsw"]);
        Value {
            below: index.below.map(|bound| bound + addend),
            ..self.binary(operation, index, &number(&index.ty, addend))
        }
    }

    pub(super) fn offset(&mut self, base: &Value, bytes: u32) -> Value {
        let ty = Type::Pointer(base.region().past(bytes, bytes));
        if self.one_in(8) {
            // There and back again, perhaps through no object at all.
            let detour = self.rng.u32(..200);
            let beyond = self.emit(&ty, format!("getelementptr i8, {base}, i64 {}", bytes + detour));
            return self.emit(&ty, format!("getelementptr i8, {beyond}, i32 -{detour}"));
        }
        let flags = self.pick(&["", "inbounds ", "inbounds nuw "]);
        self.emit(&ty, format!("getelementptr {flags}i8, {base}, i64 {bytes}"))
    }

    fn element(&mut self, base: &Value, stride: u32, index: &Value) -> Value {
        let last = index.below.expect("an index has a bound") - 1;
        let ty = Type::Pointer(base.region().past(last * stride, stride));
        let element = if stride <= 8 { Type::Int(8 * stride) } else { Type::Array(stride, I8.into()) };
        match self.rng.u32(..12) {
            0 => {
                let (address, index) = (self.cast("ptrtoint", base, &I64), self.convert(index, &I64));
                let bytes = self.binary("mul", &index, &number(&I64, stride));
                let address = self.binary("add", &address, &bytes);
                self.cast("inttoptr", &address, &ty)
            }
            1 => {
                let end = self.offset(base, last * stride);
                let back = self.binary("sub", &number(&index.ty, 0), index);
                self.emit(&ty, format!("getelementptr inbounds {element}, {end}, {back}"))
            }
            2..=5 => {
                let index = self.convert(index, &I64);
                self.emit(&ty, format!("getelementptr inbounds {element}, {base}, {index}"))
            }
            _ => self.emit(&ty, format!("getelementptr {element}, {base}, {index}")),
        }
    }

    /// The last field of a random aggregate that leaves room enough.
    fn field(&mut self, base: &Value, size: u32, align: u32) -> Value {
        let (aggregate, region) = (self.aggregate_type(Self::regular_type), base.region());
        let is_fit = |offset: &u32| offset.is_multiple_of(align) && offset + size <= region.size;
        let index = aggregate.offsets().iter().rposition(is_fit).unwrap_or(0);
        let offset = aggregate.offsets()[index];
        let ty = Type::Pointer(region.past(offset, offset));
        self.emit(&ty, format!("getelementptr {aggregate}, {base}, i32 0, i32 {index}"))
    }
}
