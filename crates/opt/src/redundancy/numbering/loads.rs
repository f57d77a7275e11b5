//! The classes of loads. A load is known by its address and by the last state in which that may have been written.
//!
//! If the write is a store, a fill or a copy that covers the load, the load is those bytes of what was written.
//! Otherwise it may be some bytes of an earlier load. Memory is little-endian on every target.

use raddle_analysis::{Clobbers, LinearAddress, MemoryDefinition, MemoryLocation, MemoryState, keeps_type};
use raddle_base::{Id, Table};
use raddle_ir::{Access, Block, Builder, Flags, Function, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use super::expressions::{Atom, Class};
use super::solver::{Role, Solver, Verdict};
use crate::scalar::instcombine::load_constant;

/// How often one search may go on, past a state where alias analysis stopped.
const MAX_HOPS: usize = 16;
/// How many of the latest loads near an address are looked at.
const RECENT: usize = 32;
/// The most predecessors of a join that are searched for the only live one.
const MAX_EDGES: usize = 8;

raddle_base::id!(LoadId, "load");

/// The walker, and the loads that have been visited.
pub struct Loads<'a> {
    pub clobbers: Clobbers<'a>,
    /// Lists of loads that may be a constant distance apart, the latest first, by their fingerprints' variables.
    latest: FxHashMap<u64, LoadId>,
    /// Each load, with the constant of its fingerprint.
    visited: Table<LoadId, (Value, i64, LoadId)>,
    /// For each class of addresses, the class that was last seen there on any path: a hint.
    last_seen: Table<Class, Class>,
}

/// A question about memory: what does a load of this type find?
#[derive(Clone, Copy)]
pub struct Read {
    pub ty: Type,
    /// The bytes are `offset` bytes into this.
    pub location: MemoryLocation,
    pub offset: i64,
    pub state: MemoryState,
    /// The store that asks whether it is idle. Only an access that [keeps its type](keeps_type) may answer.
    pub store: Option<Value>,
}

impl Read {
    fn accepts(&self, function: &Function, access: Value) -> bool {
        self.store.is_none_or(|store| keeps_type(function, access, store))
    }
}

impl<'a> Loads<'a> {
    pub fn new(clobbers: Clobbers<'a>) -> Self {
        Self { clobbers, latest: FxHashMap::default(), visited: Table::new(), last_seen: Table::new() }
    }

    /// Says what was last seen at `address`, before `contents`.
    fn see(&mut self, address: Class, contents: Class) -> Class {
        self.last_seen.grow(address.index() + 1, Class::NONE);
        std::mem::replace(&mut self.last_seen[address], contents)
    }
}

impl Solver<'_> {
    pub fn visit_load(&mut self, function: &Function, load: Value, block: Block) -> Verdict {
        let location = MemoryLocation::read_by(function, load).expect("a load reads");
        let verdict = self.contents(function, self.read_before(load, function.ty(load), location), block, Some(load));
        let address = self.class(function, location.pointer);
        self.loads.see(address, verdict.0);
        if verdict.1 == Role::Computes {
            let fingerprint = self.expressions.fingerprint(address);
            let latest =
                self.loads.latest.entry(fingerprint.variables & self.setting.hash_mask).or_insert(LoadId::NONE);
            *latest = self.loads.visited.push((load, fingerprint.constant, *latest));
        }
        verdict
    }

    /// A store is a copy if memory has its value already.
    pub fn visit_store(&mut self, function: &Function, store: Value, block: Block) -> Role {
        let location = MemoryLocation::written_by(function, store).expect("a store writes");
        let value = function.operand(store, 1);
        let (address, class) = (self.class(function, location.pointer), self.class(function, value));
        // A store that was found idle under an assumption is tested again, whatever has been seen since.
        let is_likely = self.loads.see(address, class) == class || self.member(store).role == Role::Copies;
        if !is_likely {
            return Role::Computes;
        }
        let mut read = Read { store: Some(store), ..self.read_before(store, function.ty(value), location) };
        let found = self.trace(function, &mut read).or_else(|| self.earlier_load(function, &read, block, Some(store)));
        if found.is_some_and(|found| found.0 == class) { Role::Copies } else { Role::Computes }
    }

    fn read_before(&self, access: Value, ty: Type, location: MemoryLocation) -> Read {
        let state = self.setting.memory.before(access).expect("an access has a state");
        Read { ty, location, offset: 0, state, store: None }
    }

    /// The class of what is read just before an instruction of `block` or, with none, at its end.
    pub fn contents(&mut self, function: &Function, mut read: Read, block: Block, before: Option<Value>) -> Verdict {
        if let Some(verdict) = self.trace(function, &mut read) {
            return verdict;
        }
        let address = self.class(function, read.location.pointer);
        let own = self.expressions.atom(read.ty, Atom::Contents { address, state: read.state });
        self.earlier_load(function, &read, block, before)
            .filter(|verdict| verdict.0 != own)
            .unwrap_or((own, Role::Computes))
    }

    /// Looks for the write that `read` sees. If its value stays unknown, `read` is left with the earliest state found.
    fn trace(&mut self, function: &Function, read: &mut Read) -> Option<Verdict> {
        let memory = self.setting.memory;
        // The same bytes, where copies have taken them from.
        let mut source = *read;
        let mut is_copied = false;
        for _ in 0..MAX_HOPS {
            if let Some(constant) = self.initial_value(function, &source) {
                return Some((constant, Role::Copies));
            }
            source.state = self.loads.clobbers.find(function, source.state, &source.location);
            if !is_copied {
                read.state = source.state;
            }
            let write = match memory.definition(source.state) {
                MemoryDefinition::Entry => return None,
                MemoryDefinition::Write(write) => write,
                MemoryDefinition::Phi(join) => {
                    source.state = self.only_live_state(function, join)?;
                    continue;
                }
            };
            let written = MemoryLocation::written_by(function, write).filter(|written| written.access.is_plain())?;
            let offset =
                self.distance(function, written.pointer, source.location.pointer)?.checked_add(source.offset)?;
            let (size, end) = (i128::from(written.size?), i128::from(offset) + i128::from(read.ty.store_size()));
            source.state = memory.previous(source.state);
            // Classes may show two addresses to be apart, where the instructions do not yet.
            if end <= 0 || i128::from(offset) >= size {
                continue;
            }
            if offset < 0 || end > size || !read.accepts(function, write) {
                return None;
            }
            let operand = self.class(function, function.operand(write, 1));
            match function.opcode(write) {
                Opcode::Store => return self.part(operand, offset as u32, read.ty),
                Opcode::MemSet => return self.derive(Atom::Fill(operand), read.ty),
                _ => {
                    (source.location, source.offset, is_copied) =
                        (MemoryLocation::read_by(function, write)?, offset, true)
                }
            }
        }
        None
    }

    /// What `read` finds in the initializer of a constant.
    fn initial_value(&mut self, function: &Function, read: &Read) -> Option<Class> {
        let (address, symbols) = (self.class(function, read.location.pointer), self.setting.symbols);
        self.expressions.graph.as_address(address.node())?;
        self.expressions.try_build(|builder| {
            let pointer = builder.offset(address.node(), read.offset, Flags::NONE);
            let load = builder.load(read.ty, pointer, Access::aligned(1));
            load_constant(builder, load, symbols)
        })
    }

    /// The state that all live edges bring to a join, if they bring the same, and none leads back.
    fn only_live_state(&mut self, function: &Function, join: Block) -> Option<MemoryState> {
        let (cfg, memory) = (self.setting.cfg, self.setting.memory);
        let incoming = Some(memory.incoming(memory.at_start(join))).filter(|incoming| incoming.len() <= MAX_EDGES)?;
        let mut only = None;
        for &(from, state) in incoming {
            if self.is_live(function, from, join)
                && (cfg.rank(from) >= cfg.rank(join) || *only.get_or_insert(state) != state)
            {
                return None;
            }
        }
        only
    }

    /// The bytes from one pointer to another, where accesses through both have run.
    ///
    /// Neither is poison then, so the flags of their arithmetic may be relied on.
    fn distance(&mut self, function: &Function, from: Value, to: Value) -> Option<i64> {
        let classes = [from, to].map(|pointer| self.class(function, pointer));
        if classes[0] == classes[1] {
            return Some(0);
        }
        let [first, second] = classes.map(|class| self.expressions.fingerprint(class));
        if first.variables != second.variables {
            return None;
        }
        let [origin, target] = classes.map(|class| self.expressions.linear_address(class));
        let by_flags = || LinearAddress::of(function, to).distance_from(&LinearAddress::of(function, from));
        target.distance_from(&origin).or_else(by_flags)
    }

    /// A part of a load that dominates the place, and has seen the state of `read` or a later one.
    fn earlier_load(
        &mut self,
        function: &Function,
        read: &Read,
        block: Block,
        before: Option<Value>,
    ) -> Option<Verdict> {
        let (memory, pointer) = (self.setting.memory, read.location.pointer);
        let address = self.class(function, pointer);
        let fingerprint = self.expressions.fingerprint(address);
        let mut next = *self.loads.latest.get(&(fingerprint.variables & self.setting.hash_mask))?;
        for _ in 0..RECENT {
            let &(load, constant, rest) = self.loads.visited.get(next)?;
            next = rest;
            let room = function.ty(load).store_size().checked_sub(read.ty.store_size());
            let fits = |offset: &i64| room.is_some_and(|room| (0..=i64::from(room)).contains(offset));
            if fits(&fingerprint.constant.wrapping_sub(constant))
                && read.accepts(function, load)
                && self.dominates(function, load, block, before)
                && memory.before(load).is_some_and(|seen| memory.dominates(read.state, seen))
                && let Some(offset) = self.distance(function, function.operand(load, 0), pointer).filter(fits)
            {
                let whole = self.class(function, load);
                return self.part(whole, offset as u32, read.ty);
            }
        }
        None
    }

    /// The bytes of `whole` from `offset` on, as a value of type `ty`.
    fn part(&mut self, whole: Class, offset: u32, ty: Type) -> Option<Verdict> {
        let from = self.expressions.graph.ty(whole.node());
        if from == ty {
            return Some((whole, Role::Copies));
        }
        // A poison lane would spoil its neighbours if a part were cut from the bits of the whole vector.
        let lane = from.element().store_size();
        let is_in_one_lane = offset / lane == (offset + ty.store_size() - 1) / lane;
        let is_possible = is_all_bits(from) && (is_in_one_lane || from.store_size() == ty.store_size());
        is_possible.then(|| self.derive(Atom::Part { whole, offset }, ty))?
    }

    /// The class of a part or a fill: a constant or an older class if it comes to that, otherwise one of its own.
    fn derive(&mut self, atom: Atom, ty: Type) -> Option<Verdict> {
        let (Atom::Part { whole: source, .. } | Atom::Fill(source)) = atom else { return None };
        is_all_bits(ty).then(|| {
            match self.expressions.try_build(|builder| Some(build(builder, atom, source.node(), ty))) {
                Some(class) => (class, Role::Copies),
                None => (self.expressions.atom(ty, atom), Role::Rewrites(Flags::NONE)),
            }
        })
    }
}

/// Whether a value of the type is just the bits of its bytes, and one integer can hold them.
fn is_all_bits(ty: Type) -> bool {
    ty.element().bits() == 8 * ty.element().store_size() && (ty.is_vector() || ty.bits() <= 128)
}

/// Computes a part or a fill of type `ty`, from the value of its source.
pub fn build(builder: &mut Builder, atom: Atom, mut source: Value, ty: Type) -> Value {
    let from = builder.ty(source);
    let Atom::Part { mut offset, .. } = atom else {
        let bits = ty.element().as_int();
        let byte = builder.cast(Opcode::ZExt, source, bits);
        let repeated = builder.binary_constant(Opcode::Mul, byte, u128::MAX / 0xff);
        let lane = builder.reinterpret(repeated, ty.element());
        return if ty.is_vector() { builder.vector(ty, &vec![lane; ty.lanes() as usize]) } else { lane };
    };
    if from.is_vector() && from.store_size() != ty.store_size() {
        let lane = from.element().store_size();
        (source, offset) = (builder.lane(source, offset / lane), offset % lane);
    }
    if builder.ty(source).store_size() != ty.store_size() {
        let bits = builder.ty(source).as_int();
        source = builder.reinterpret(source, bits);
        source = builder.binary_constant(Opcode::LShr, source, (8 * offset).into());
        source = builder.cast(Opcode::Trunc, source, Type::int(8 * ty.store_size()));
    }
    builder.reinterpret(source, ty)
}
