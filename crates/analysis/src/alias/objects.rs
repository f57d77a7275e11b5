//! The objects that a pointer may come from, and when two objects are not the same.
//!
//! A pointer may only access the object that it is derived from, however far an offset takes it. So the objects follow
//! from a walk up through offsets, casts, phis and selects, and they hold in every iteration of every loop.

use std::ops::Range;

use raddle_base::Id;
use raddle_ir::{AddressSpace, Function, Opcode, ParamFlags, Passing, SymbolId, Symbols, Value, Variable};
use smallvec::{SmallVec, smallvec};

use super::spaces::Spaces;
use super::{Query, Treatment, is_gone};
use crate::Base;

/// How many values the walk from a phi or a select may visit, and how many objects it may find.
const MAX_STEPS: usize = 128;
const MAX_OBJECTS: usize = 8;

/// Where a walk up from a pointer ends.
#[derive(Clone, Copy)]
pub(super) struct Object {
    pub base: Base,
    pub kind: Kind,
    /// Its size in bytes, or more.
    size: u64,
}

/// What an object is. Those that are made within the function come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// A fixed stack slot, or the copy that a by-value argument is.
    Slot,
    /// The result of a call such as `malloc`, or a stack slot of a varying size.
    Allocation,
    /// What a `noalias` argument points to.
    Restricted,
    /// A variable or a function.
    Symbol,
    /// An `extern` shared array. All of these are one memory.
    DynamicShared,
    /// Any other argument.
    Argument,
    /// What came from memory, a call or an integer, and so is nothing whose address the function has kept to itself.
    Opaque,
    /// The walk gave up.
    Any,
}

/// All that a pointer may come from. Null and undefined pointers come from nothing.
#[derive(Clone, Copy)]
pub(super) struct Sources {
    first: u32,
    count: u8,
    pub spaces: Spaces,
}

/// How the objects of two pointers relate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    Distinct,
    /// Where they may be the same, they have the same name. Offsets may tell more.
    SameOrDistinct,
    Unknown,
}

impl Sources {
    const UNSEEN: Self = Self { first: u32::MAX, count: 0, spaces: Spaces::ALL };

    #[inline]
    pub fn indices(self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.count)
    }
}

impl Query<'_> {
    #[inline]
    pub(super) fn sources(&mut self, pointer: Value) -> Sources {
        self.known_sources(pointer).unwrap_or_else(|| self.find_sources(pointer))
    }

    #[inline]
    pub(super) fn objects(&self, sources: Sources) -> &[Object] {
        &self.tables.objects[sources.indices()]
    }

    #[inline]
    fn known_sources(&self, pointer: Value) -> Option<Sources> {
        let sources = *self.tables.sources.get(pointer)?;
        let is_stale = |object: &Object| matches!(object.base, Base::Value(value) if is_gone(self.function, value));
        (!self.tables.objects.get(sources.indices())?.iter().any(is_stale)).then_some(sources)
    }

    /// Each pointer on the way up is remembered, so a chain of any length is walked once.
    fn find_sources(&mut self, pointer: Value) -> Sources {
        let function = self.function;
        self.tables.sources.grow(function.value_count(), Sources::UNSEEN);
        let mut pointer = function.resolve(pointer);
        let mut sources = loop {
            if let Some(known) = self.known_sources(pointer) {
                break known;
            }
            self.tables.path.push(pointer);
            match function.opcode(pointer) {
                // Code that an edit has just cut off may be a circle.
                _ if self.tables.path.len() > function.value_count() => break self.anything(pointer),
                Opcode::PtrAdd | Opcode::AddrSpaceCast | Opcode::Freeze => pointer = function.operand(pointer, 0),
                Opcode::Phi | Opcode::Select => break self.merged_sources(pointer),
                _ => {
                    let (object, spaces) = self.classify(pointer);
                    break self.remember(object.as_slice(), spaces);
                }
            }
        };
        while let Some(pointer) = self.tables.path.pop() {
            sources.spaces = sources.spaces.narrowed(spaces_of(function, pointer));
            self.tables.sources[pointer] = sources;
        }
        sources
    }

    /// Only the result for `merge` itself is remembered: those within a cycle are incomplete until the walk ends.
    fn merged_sources(&mut self, merge: Value) -> Sources {
        let function = self.function;
        let (mut objects, mut spaces) = (SmallVec::<[Object; MAX_OBJECTS + 1]>::new(), Spaces::NONE);
        let mut seen = SmallVec::<[(Value, Spaces); 16]>::new();
        let mut pending: SmallVec<[(Value, Spaces); 16]> = smallvec![(merge, Spaces::ALL)];
        let mut steps = 0;
        while let Some((pointer, below)) = pending.pop() {
            let within = below.narrowed(spaces_of(function, pointer));
            let mut note = |found: &[Object], found_spaces: Spaces| {
                spaces |= found_spaces.narrowed(within).when(!found.is_empty());
                for object in found {
                    objects.extend((!objects.iter().any(|known| known.base == object.base)).then_some(*object));
                }
            };
            match (self.known_sources(pointer), derived_from(function, pointer)) {
                (Some(known), _) => note(self.objects(known), known.spaces),
                (None, None) => {
                    let (object, object_spaces) = self.classify(pointer);
                    note(object.as_slice(), object_spaces);
                }
                (None, Some(operands)) if operands.is_empty() || steps + operands.len() > MAX_STEPS => {
                    return self.anything(merge);
                }
                (None, Some(operands)) if !seen.contains(&(pointer, within)) => {
                    steps += operands.len();
                    seen.extend((function.opcode(pointer) == Opcode::Phi).then_some((pointer, within)));
                    pending.extend(operands.map(|index| (function.operand(pointer, index), within)));
                }
                _ => {}
            }
            if objects.len() > MAX_OBJECTS {
                return self.anything(merge);
            }
        }
        self.remember(&objects, if objects.is_empty() { Spaces::ALL } else { spaces })
    }

    fn anything(&mut self, pointer: Value) -> Sources {
        self.remember(&[Object { base: Base::Value(pointer), kind: Kind::Any, size: u64::MAX }], Spaces::ALL)
    }

    fn remember(&mut self, objects: &[Object], spaces: Spaces) -> Sources {
        let first = self.tables.objects.len() as u32;
        self.tables.objects.extend_from_slice(objects);
        Sources { first, count: objects.len() as u8, spaces }
    }

    /// The object that a pointer is, when it is derived from no other.
    fn classify(&mut self, pointer: Value) -> (Option<Object>, Spaces) {
        let function = self.function;
        if let Some((symbol, _)) = function.as_address(pointer) {
            return classify_symbol(self.aliases.symbols, symbol);
        }
        // The host can pass only global memory.
        let passed = if self.aliases.is_kernel { Spaces::GLOBAL } else { Spaces::ALL };
        let own = spaces_of(function, pointer);
        let (kind, size, spaces) = match function.opcode(pointer) {
            Opcode::Undef | Opcode::Poison => return (None, Spaces::ALL),
            Opcode::Alloca => (Kind::Slot, Some(function.slot_layout(pointer).size), Spaces::LOCAL),
            Opcode::DynamicAlloca => (Kind::Allocation, None, Spaces::LOCAL),
            Opcode::Param => match self.param(pointer).map(|param| (&param.passing, param.flags)) {
                Some((Passing::ByValue { layout, .. }, _)) => (Kind::Slot, Some(layout.size), Spaces::OWN),
                Some((_, flags)) if flags.contains(ParamFlags::NO_ALIAS) => (Kind::Restricted, None, passed),
                _ => (Kind::Argument, None, passed),
            },
            Opcode::Call if returns_new_memory(function, pointer) => (Kind::Allocation, None, Spaces::ALL),
            Opcode::Load if spaces_of(function, function.operand(pointer, 0)) == Spaces::PARAM => {
                (Kind::Opaque, None, passed)
            }
            Opcode::Placeholder | Opcode::Removed => (Kind::Any, None, Spaces::ALL),
            // Outside the generic space, zero is an address like any other.
            _ if function.as_constant(pointer) == Some(0) && function.ty(pointer) == raddle_ir::Type::PTR => {
                return (None, Spaces::ALL);
            }
            _ => (Kind::Opaque, None, Spaces::ALL),
        };
        let object = Object { base: Base::Value(pointer), kind, size: size.unwrap_or(u64::MAX) };
        (Some(object), if own == Spaces::ALL { spaces } else { own })
    }

    /// How the objects of two accesses with these sizes relate.
    #[inline]
    pub(super) fn relate(&mut self, [a, b]: [Sources; 2], sizes: [Option<u64>; 2]) -> Relation {
        if sizes.contains(&Some(0)) {
            return Relation::Distinct;
        }
        // Addresses that are computed from null are not to be trusted with that.
        if a.count == 0 || b.count == 0 {
            return Relation::Unknown;
        }
        if a.first == b.first {
            return Relation::SameOrDistinct;
        }
        let [a_size, b_size] = sizes.map(|size| size.unwrap_or(0));
        let mut relation = Relation::Distinct;
        for (a, b) in a.indices().flat_map(|a| b.indices().map(move |b| (a, b))) {
            let (a, b) = (self.tables.objects[a], self.tables.objects[b]);
            if a.base == b.base {
                relation = Relation::SameOrDistinct;
            } else if a_size <= b.size && b_size <= a.size && !self.are_distinct(a, b) {
                return Relation::Unknown;
            }
        }
        relation
    }

    /// Whether two accesses are to one object, and one of them is to all of it.
    pub(super) fn one_fills_the_object(&self, sources: [Sources; 2], sizes: [Option<u64>; 2]) -> bool {
        match (sources.map(|sources| self.objects(sources)), sizes) {
            ([[a], [b]], [Some(first), Some(second)]) => a.base == b.base && a.size == first.max(second),
            _ => false,
        }
    }

    #[inline]
    fn are_distinct(&mut self, a: Object, b: Object) -> bool {
        let (first, second) = if a.kind <= b.kind { (a, b) } else { (b, a) };
        match (first.kind, second.kind) {
            (Kind::DynamicShared, _) => false,
            (_, kind) if kind <= Kind::DynamicShared => true,
            (kind, Kind::Argument) => kind <= Kind::Restricted,
            (_, Kind::Opaque) => {
                // A load that is newer than the look at escapes may be a pass's stand-in for any value.
                self.is_confined(first)
                    && matches!(second.base, Base::Value(value) if value.index() < self.treatments().value_count())
            }
            _ => false,
        }
    }

    /// Whether the object is made within the function, and no copy of its address is kept in memory or an integer.
    pub(super) fn is_confined(&mut self, object: Object) -> bool {
        match object.base {
            // Restoring the stack pointer ends the life of a varying slot without naming it.
            Base::Value(value) if object.kind <= Kind::Restricted => {
                self.function.opcode(value) != Opcode::DynamicAlloca
                    && !self.treatments().of(value).contains(Treatment::CAPTURED)
            }
            _ => false,
        }
    }
}

/// Which of its operands a pointer is derived from, if any.
#[inline]
pub(super) fn derived_from(function: &Function, pointer: Value) -> Option<Range<usize>> {
    match function.opcode(pointer) {
        Opcode::PtrAdd | Opcode::AddrSpaceCast | Opcode::Freeze => Some(0..1),
        Opcode::Select => Some(1..3),
        Opcode::Phi => Some(0..function.operands(pointer).len()),
        _ => None,
    }
}

fn classify_symbol(symbols: &Symbols, id: SymbolId) -> (Option<Object>, Spaces) {
    let (symbol, mut object) = (&symbols[id], Object { base: Base::Symbol(id), kind: Kind::Symbol, size: u64::MAX });
    let Some(variable) = symbol.variable() else { return (Some(object), Spaces::ALL) };
    if is_dynamic_shared(variable) {
        object.kind = Kind::DynamicShared;
    } else if variable.initializer.is_some() && !symbol.linkage.is_replaceable() {
        object.size = variable.layout.size;
    }
    (Some(object), Spaces::of(variable.space))
}

/// Whether a variable is shared memory whose size the launch decides.
pub(super) fn is_dynamic_shared(variable: &Variable) -> bool {
    variable.space == AddressSpace::SHARED && (variable.initializer.is_none() || variable.layout.size == 0)
}

fn returns_new_memory(function: &Function, call: Value) -> bool {
    function.callee(call).signature.result.as_ref().is_some_and(|result| result.flags.contains(ParamFlags::NO_ALIAS))
}

#[inline]
fn spaces_of(function: &Function, pointer: Value) -> Spaces {
    function.ty(pointer).space().map_or(Spaces::ALL, Spaces::of)
}
