//! Accesses to memory that no other thread writes. It has no types: any access may overlap any other.

use super::function::Value;
use super::pointers::{ATOMIC, INVARIANT, Region, Space, WRITABLE};
use super::types::{I1, I8, I32, I64, LARGEST, Type};
use super::values::number;
use super::{Generator, Statement};

const ATOMIC_OPERATIONS: [&str; 13] =
    ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap", "udec_wrap"];

/// What may come between the two accesses of a hazard.
const INTRUDERS: [Statement; 11] = [
    Generator::load,
    Generator::store,
    Generator::store,
    Generator::narrow_store,
    Generator::transfer,
    Generator::transfer,
    Generator::private_atomic,
    Generator::call,
    Generator::call,
    Generator::conditional,
    Generator::counted_loop,
];

impl Generator {
    pub(super) fn load(&mut self) {
        let ty = self.memory_type();
        let value = self.load_of(&ty);
        self.result(value);
    }

    pub(super) fn load_of(&mut self, ty: &Type) -> Value {
        let wanted = Region::any(ty.stored_size(), self.alignment(ty), 0);
        let address = self.address(wanted);
        self.load_from(ty, &address)
    }

    fn load_from(&mut self, ty: &Type, address: &Value) -> Value {
        let (volatile, align) = self.manner(ty, address);
        let is_invariant = address.region().rights & INVARIANT != 0 && volatile.is_empty() && self.one_in(4);
        let note = if is_invariant { ", !invariant.load !{}" } else { "" };
        self.emit(ty, format!("load {volatile}{ty}, {address}, align {align}{note}"))
    }

    pub(super) fn store(&mut self) {
        let ty = self.stored_type();
        let wanted = Region::any(ty.stored_size(), self.alignment(&ty), WRITABLE);
        let address = self.address(wanted);
        self.store_to(&ty, &address);
    }

    pub(super) fn narrow_store(&mut self) {
        let address = self.address(Region::any(1, 1, WRITABLE));
        self.store_to(&I8, &address);
    }

    fn stored_type(&mut self) -> Type {
        let ty = self.memory_type();
        if ty.has_padding() { self.regular_type() } else { ty }
    }

    fn store_to(&mut self, ty: &Type, address: &Value) {
        let value = self.operand(ty);
        let value = self.canonical(&value);
        let (volatile, align) = self.manner(ty, address);
        self.write(format_args!("store {volatile}{value}, {address}, align {align}"));
    }

    /// Mostly the natural one.
    fn alignment(&mut self, ty: &Type) -> u32 {
        let natural = ty.align().min(16);
        if self.one_in(10) { 1 << self.rng.u32(..=natural.ilog2()) } else { natural }
    }

    /// Whether an access is volatile, and the alignment that it claims.
    fn manner(&mut self, ty: &Type, address: &Value) -> (&'static str, u32) {
        let known = address.region().align;
        (if self.one_in(25) { "volatile " } else { "" }, if self.rng.bool() { known } else { known.min(ty.align()) })
    }

    /// A statement of accesses side by side, which could be one. Others that may touch them come between.
    pub(super) fn neighbouring_accesses(&mut self) {
        let (ty, is_store) = (self.regular_type(), self.rng.bool());
        let count = self.rng.u32(2..=4).min(32 / ty.size());
        let align = self.pick(&[ty.align(), 16, 16]);
        let first = self.address(Region::any(count * ty.size(), align, if is_store { WRITABLE } else { 0 }));
        let mut places: Vec<_> = (0..count).collect();
        if self.one_in(3) {
            self.rng.shuffle(&mut places);
        }
        for place in places {
            let address = self.offset(&first, place * ty.size());
            self.access(&ty, &address, is_store);
            if self.one_in(6) {
                self.offer(&address);
                if is_store { self.load() } else { self.store() }
            }
        }
    }

    /// A statement of accesses to a few bytes by several routes, so that it matters which of them overlap.
    pub(super) fn overlapping_accesses(&mut self) {
        let mut ty = self.regular_type();
        let wanted = Region::any(16, ty.align().max(8), WRITABLE);
        let routes = [self.address(wanted), self.address(wanted)];
        for _ in 0..self.rng.u32(3..=5) {
            if self.one_in(3) {
                ty = self.regular_type();
            }
            let route = self.pick(&routes);
            let window = route.typed(Type::Pointer(Region { size: (2 * ty.size()).min(16), ..route.region() }));
            let address = self.within(&window, ty.size(), ty.align().min(wanted.align));
            let is_store = self.rng.bool();
            self.access(&ty, &address, is_store);
        }
    }

    /// A statement of two accesses to one place, around another statement that may well touch it.
    pub(super) fn hazard(&mut self) {
        let ty = self.regular_type();
        let rights = if self.find_base(Region::any(16, 16, WRITABLE | ATOMIC)).is_some() { ATOMIC } else { 0 };
        let rights = WRITABLE | self.pick(&[0, rights]);
        let place = self.address(Region::any(16, 16, rights));
        let place = place.typed(Type::Pointer(Region { size: ty.size().max(8), ..place.region() }));
        self.offer(&place);
        let outer = self.function.target.replace(place.clone());
        let (first_stores, second_stores) = (self.one_in(3), self.one_in(4));
        self.access(&ty, &place, first_stores);
        self.pick(&INTRUDERS)(self);
        self.access(&ty, &place, second_stores);
        self.function.target = outer;
    }

    fn access(&mut self, ty: &Type, address: &Value, is_store: bool) {
        if is_store {
            return self.store_to(ty, address);
        }
        let value = self.load_from(ty, address);
        self.result(value);
    }

    /// A statement that copies or fills.
    pub(super) fn transfer(&mut self) {
        let (size, align) = (self.pick(&[1, 3, 4, 7, 8, 8, 12, 16, 16, 24, 32]), self.pick(&[1, 4, 4, 8, 16]));
        let mut to = self.address(Region::any(size, align, WRITABLE));
        let length = match self.rng.u32(..8) {
            // The host does not extend a narrower length that varies.
            0 | 1 => self.index(&I64, size + 1),
            2 => number(&I32, size),
            _ => number(&I64, size),
        };
        if self.one_in(3) {
            let byte = self.operand(&I8);
            return self.copy_or_fill("memset", &to, &byte, &length);
        }
        let mut from = self.address(Region::any(size, align, 0));
        let (one, other) = (to.region(), from.region());
        let are_apart = other.rights & INVARIANT != 0
            || one.home != other.home && ![one.home, other.home].contains(&Space::Generic);
        let is_mixed = !are_apart && length.recipe.is_some() && one.space != other.space;
        if is_mixed && !self.dares("it drops a `memmove` of varying length between two spaces") {
            (to, from) = (self.in_space(&to, Space::Generic), self.in_space(&from, Space::Generic));
        }
        self.copy_or_fill(if are_apart { "memcpy" } else { "memmove" }, &to, &from, &length);
    }

    pub(super) fn copy_or_fill(&mut self, name: &str, to: &Value, from: &Value, length: &Value) {
        let describe = |value: &Value| match value.ty {
            Type::Pointer(region) => {
                (format!(".{}", value.ty.suffix()), format!("{} align {} {value:#}", value.ty, region.align))
            }
            _ => (String::new(), value.to_string()),
        };
        let ((to_suffix, to_text), (from_suffix, from_text)) = (describe(to), describe(from));
        let name = format!("@llvm.{name}{to_suffix}{from_suffix}.{}", length.ty);
        self.declarations.insert(format!("declare void {name}({}, {}, {}, i1)", to.ty, from.ty, length.ty));
        self.write(format_args!("call void {name}({to_text}, {from_text}, {length}, i1 false)"));
    }

    /// A statement whose load would fault if it ran without its condition.
    pub(super) fn guarded_load(&mut self) {
        let (base, ty) = (self.base(Region::any(16, 4, 0)), self.pick(&[I8, I32]));
        let source = self.unknown(&I32);
        let index = self.binary("and", &source, &number(&I32, 0x0100_0003));
        let is_inside = self.compare("ult", &index, &number(&I32, 4));
        self.only_if(&is_inside, |this| {
            let address = this.emit(&base.ty, format!("getelementptr inbounds {ty}, {base}, {index}"));
            let value = this.emit(&ty, format!("load {ty}, {address}"));
            this.observe(&[value]);
        });
    }

    /// A statement of an atomic operation that has no rival, so that it may be of any kind and its result is fixed.
    pub(super) fn private_atomic(&mut self) {
        let ty = Type::Int(self.pick(&[8, 16, 32, 32, 64, 64]));
        let Some(base) = self.find_base(Region::any(8, 8, WRITABLE | ATOMIC)) else { return };
        let (address, operand) = (self.within(&base, ty.size(), ty.size()), self.operand(&ty));
        let scope = self.pick(&["", "syncscope(\"block\") ", "syncscope(\"device\") "]);
        let (order, align) = (self.pick(&["monotonic", "monotonic", "seq_cst"]), ty.size());
        let old = match self.rng.u32(..8) {
            0 => return self.write(format_args!("store atomic {operand}, {address} {scope}{order}, align {align}")),
            1 => self.effect(&ty, format!("load atomic {ty}, {address} {scope}{order}, align {align}")),
            2 | 3 => {
                let (held, guess) = (self.load_from(&ty, &address), self.operand(&ty));
                let is_right = self.comparison();
                let expected = self.select(&is_right, &held, &guess);
                let pair = Type::Struct { fields: [ty, I1].into(), is_packed: false };
                let pair =
                    self.effect(&pair, format!("cmpxchg {address}, {expected}, {operand} {scope}{order} monotonic"));
                return self.observe(&[pair]);
            }
            _ => {
                let operation = self.pick(&ATOMIC_OPERATIONS);
                self.effect(&ty, format!("atomicrmw {operation} {address}, {operand} {scope}{order}"))
            }
        };
        self.result(old);
    }

    /// A statement that makes an object on the stack.
    pub(super) fn new_scratch(&mut self) {
        let size = self.pick(&[16, 16, 32, 48, LARGEST]);
        let scratch = self.scratch(size);
        self.result(scratch);
    }

    pub(super) fn scratch(&mut self, size: u32) -> Value {
        let ty = Type::Pointer(Region { home: Space::Local, ..Region::any(size, 16, WRITABLE) });
        let scratch = if self.function.frequency == 1 && self.one_in(12) {
            let more = self.index(&I32, 32);
            let bytes = self.binary("add", &more, &number(&I32, size));
            self.effect(&ty, format!("alloca i8, {bytes}, align 16"))
        } else {
            let contents = self.dense_type(size);
            self.alloca(&ty, format!("{contents}, align 16"))
        };
        self.initialize(&scratch);
        scratch
    }

    /// Fills new memory, and offers it.
    pub(super) fn initialize(&mut self, memory: &Value) {
        let size = memory.region().size;
        // In a loop the memory is not new, and a writable source might be the memory itself.
        let source = self.base(Region::any(size, 16, INVARIANT));
        match self.rng.u32(..4) {
            0 => {
                let byte = self.constant(&I8);
                self.copy_or_fill("memset", memory, &byte, &number(&I64, size));
            }
            1 => self.copy_or_fill("memcpy", memory, &source, &number(&I64, size)),
            _ => {
                let ty = if size > 16 { Type::Vector(4, I32.into()) } else { self.pick(&[I32, I64]) };
                for offset in (0..size).step_by(ty.size() as usize) {
                    let (from, to) = (self.offset(&source, offset), self.offset(memory, offset));
                    let value = self.load_from(&ty, &from);
                    self.write(format_args!("store {value}, {to}"));
                }
            }
        }
        self.offer(memory);
    }

    /// Mixes all the bytes behind a pointer into the checksum.
    pub(super) fn observe_memory(&mut self, memory: &Value) {
        let region = memory.region();
        let word = Type::Int(8 * region.align.min(8));
        let offsets = (0..region.size / word.size()).map(|index| index * word.size());
        let words = offsets.map(|offset| {
            let address = self.offset(memory, offset);
            self.effect(&word, format!("load {word}, {address}"))
        });
        let words: Vec<_> = words.collect();
        self.observe(&words);
    }
}
