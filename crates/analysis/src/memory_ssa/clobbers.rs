//! Finds the write that a location's contents come from, by walking up from a state past those that cannot touch it.
//!
//! The walk follows dominating states only. It passes a phi if no write on any path from the phi's dominator may touch
//! the location, which takes it over branches and around loops alike.

use raddle_base::Table;
use raddle_ir::{Block, Effects, Function, Opcode, Value};
use rustc_hash::FxHashMap;

use super::{MemoryDefinition, MemorySsa, MemoryState};
use crate::{Aliases, MemoryLocation};

/// The most states that one walk may look at.
const STEPS_PER_WALK: u32 = 400;
/// Each walk earns so many steps, and what it leaves is saved for later ones. So a few may be long, but not all.
const STEPS_EARNED: u32 = 16;
/// The savings at the start: ordinary functions never run out.
const STEPS_AT_FIRST: u32 = 20_000;

/// Walks over one function's [`MemorySsa`], and remembers what it found.
pub struct Clobbers<'a> {
    memory: &'a MemorySsa,
    aliases: Aliases<'a>,
    across_iterations: Aliases<'a>,
    /// For each location, where its latest walk started and ended. Every state between them has the same answer.
    walks: FxHashMap<(Value, Option<u64>, u32), (MemoryState, MemoryState)>,
    savings: u32,
    /// The states that the search of a phi's paths has yet to look at, each with whether a back edge lies behind it.
    pending: Vec<(MemoryState, bool)>,
    /// For each state, twice the number of the latest search that met it, plus one if that was past a back edge.
    visits: Table<MemoryState, u32>,
    searches: u32,
}

impl<'a> Clobbers<'a> {
    /// A walker that has seen nothing yet.
    pub fn new(memory: &'a MemorySsa, aliases: Aliases<'a>) -> Self {
        Self {
            memory,
            across_iterations: aliases.across_iterations(),
            aliases,
            walks: FxHashMap::default(),
            savings: STEPS_AT_FIRST,
            pending: Vec::new(),
            visits: Table::new(),
            searches: 0,
        }
    }

    /// The alias analysis that it asks.
    pub fn aliases(&self) -> &Aliases<'a> {
        &self.aliases
    }

    /// The earliest state found in which `location` holds what it does in `start`. It dominates `start`.
    ///
    /// It is the entry, or a write or a phi that may change the location, or else where the budget ran out. The
    /// location's pointer must be defined at a place that has the state `start`.
    pub fn find(&mut self, function: &Function, start: MemoryState, location: &MemoryLocation) -> MemoryState {
        if start == MemoryState::ENTRY || self.aliases.is_constant(function, location) {
            return MemoryState::ENTRY;
        }
        let (memory, key) = (self.memory, (location.pointer, location.size, location.access.into()));
        let mut known = self.walks.get(&key).copied();
        let allowance = STEPS_PER_WALK.min(self.savings + STEPS_EARNED);
        let (mut state, mut steps) = (start, allowance);
        loop {
            let spans = |&mut (from, to): &mut _| memory.dominates(state, from) && memory.dominates(to, state);
            if let Some((_, end)) = known.take_if(spans) {
                state = end;
                if memory.block_of(function, state).is_some() {
                    break;
                }
            }
            if !self.passes(function, state, location, &mut steps) {
                break;
            }
            state = memory.previous(state);
        }
        self.savings = (self.savings + STEPS_EARNED - (allowance - steps)).min(STEPS_AT_FIRST);
        self.walks.insert(key, (start, state));
        state
    }

    /// Whether `location` is known to hold the same in `state` as in the previous one.
    fn passes(&mut self, function: &Function, state: MemoryState, location: &MemoryLocation, steps: &mut u32) -> bool {
        match self.memory.definition(state) {
            MemoryDefinition::Entry => false,
            MemoryDefinition::Write(write) => spend(steps) && !may_write(&self.aliases, function, write, location),
            MemoryDefinition::Phi(block) => self.passes_phi(function, block, location, steps),
        }
    }

    /// Searches all paths from the dominator of `join` to it.
    fn passes_phi(&mut self, function: &Function, join: Block, location: &MemoryLocation, steps: &mut u32) -> bool {
        let memory = self.memory;
        let phi = memory.at_start(join);
        // An address that was computed before all those paths is one value along them, whichever way they wind.
        let base = function.base_and_offset(location.pointer).0;
        let is_fixed = function.block_of(base).is_none_or(|block| memory.precedes(block, join));
        self.searches += 1;
        self.visits.grow(memory.states.len(), 0);
        self.visits[memory.previous(phi)] = 2 * self.searches + 1;
        self.pending.clear();
        self.pending.push((phi, false));
        while let Some((state, has_wound)) = self.pending.pop() {
            let visit = 2 * self.searches + u32::from(has_wound);
            if self.visits[state] >= visit {
                continue;
            }
            self.visits[state] = visit;
            if let MemoryDefinition::Phi(block) = memory.definition(state) {
                for &(from, operand) in memory.incoming(state) {
                    if !spend(steps) {
                        return false;
                    }
                    self.pending.push((operand, has_wound || !(is_fixed || memory.precedes(from, block))));
                }
            } else if let MemoryDefinition::Write(write) = memory.definition(state) {
                let aliases = if has_wound { &self.across_iterations } else { &self.aliases };
                if !spend(steps) || may_write(aliases, function, write, location) {
                    return false;
                }
                self.pending.push((memory.previous(state), has_wound));
            }
        }
        true
    }
}

/// Takes a step from the budget, if it has one.
fn spend(steps: &mut u32) -> bool {
    steps.checked_sub(1).map(|left| *steps = left).is_some()
}

fn may_write(aliases: &Aliases, function: &Function, write: Value, location: &MemoryLocation) -> bool {
    !matches!(function.opcode(write), Opcode::Removed | Opcode::Forward)
        && aliases.mod_ref(function, write, location).contains(Effects::WRITES)
}
