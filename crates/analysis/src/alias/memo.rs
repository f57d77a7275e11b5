//! What alias analysis remembers of a function. All of it is filled in on demand, and checked against edits on use.

use std::cell::{RefCell, RefMut};

use raddle_base::{Id, Table, View};
use raddle_ir::{Block, Flags, Function, Opcode, Param, Passing, Value};

use super::guards::Guards;
use super::objects::{Object, Sources};
use super::{Query, Treatments, is_gone};
use crate::{Base, Cfg, Known, LinearAddress};

/// How many integers' ranges are remembered at a time.
const RANGE_SLOTS: usize = 64;

/// What alias analysis remembers of a function. It starts empty, so a pass that asks nothing pays nothing.
pub struct AliasMemo(RefCell<Tables>);

#[derive(Default)]
pub(super) struct Tables {
    numbering: u32,
    pub sources: Table<Value, Sources>,
    /// What [`Sources`] refer to.
    pub objects: Vec<Object>,
    /// Scratch memory for a walk.
    pub path: Vec<Value>,
    /// For each pointer, one more than its place in `addresses`.
    places: Table<Value, u32>,
    pub addresses: Vec<Address>,
    ranges: Vec<Option<(Value, u64, Known)>>,
    /// For each flat parameter, its number in the signature.
    params: Vec<u32>,
    treatments: Option<Treatments>,
    guards: Option<Guards>,
    /// The blocks that run at most once.
    straight: Option<View<Block>>,
}

/// A pointer, taken apart.
#[derive(Clone)]
pub(super) struct Address {
    pub pointer: Value,
    pub linear: LinearAddress,
    /// Whether the offset may hold only modulo two to the pointer's width.
    pub may_wrap: bool,
    /// [`Function::rewrites`] when it was made. A later rewrite may have dropped a flag that it rests on.
    rewrites: u64,
}

impl AliasMemo {
    /// An empty one.
    pub fn new(function: &Function) -> Self {
        Self(RefCell::new(Tables { numbering: function.numbering(), ..Tables::default() }))
    }

    #[inline]
    pub(super) fn tables(&self, function: &Function) -> RefMut<'_, Tables> {
        let mut tables = self.0.borrow_mut();
        if tables.numbering != function.numbering() {
            *tables = Self::new(function).0.into_inner();
        }
        tables
    }
}

/// How much is remembered makes no difference to a check for stale analyses.
impl PartialEq for AliasMemo {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<'q> Query<'q> {
    /// The place in [`Tables::addresses`] of a pointer, which is up to date.
    #[inline]
    pub(super) fn address(&mut self, pointer: Value) -> usize {
        let (function, tables) = (self.function, &mut *self.tables);
        tables.places.grow(function.value_count(), 0);
        let place = (tables.places[pointer] as usize).wrapping_sub(1);
        let is_current = |Address { linear, rewrites, .. }: &Address| {
            *rewrites == function.rewrites()
                && !matches!(linear.base, Base::Value(base) if is_gone(function, base))
                && !linear.offset.terms.iter().any(|term| is_gone(function, term.value))
        };
        if tables.addresses.get(place).is_some_and(is_current) {
            return place;
        }
        let (linear, may_wrap) = LinearAddress::with_wrapping(function, function.resolve(pointer));
        let address = Address { pointer, linear, may_wrap, rewrites: function.rewrites() };
        match tables.addresses.get_mut(place) {
            Some(stale) => *stale = address,
            None => {
                tables.addresses.push(address);
                tables.places[pointer] = tables.addresses.len() as u32;
            }
        }
        tables.places[pointer] as usize - 1
    }

    /// What is known of an integer.
    pub(super) fn range(&mut self, value: Value) -> Option<Known> {
        self.tables.ranges.resize(RANGE_SLOTS, None);
        let (slot, rewrites) = (&mut self.tables.ranges[value.index() % RANGE_SLOTS], self.function.rewrites());
        if slot.is_none_or(|(owner, then, _)| (owner, then) != (value, rewrites)) {
            *slot =
                Some((value, rewrites, of_counter(self.function, value).or_else(|| Known::of(self.function, value))?));
        }
        slot.map(|(_, _, known)| known)
    }

    /// The parameter that a flat one is, unless it is a field of a struct.
    pub(super) fn param(&mut self, value: Value) -> Option<&'q Param> {
        let params = &self.function.signature.params;
        if self.tables.params.is_empty() {
            let numbers = params.iter().zip(0..).flat_map(|(param, number)| std::iter::repeat_n(number, param.len()));
            self.tables.params.extend(numbers);
        }
        let param = &params[self.tables.params[value.index()] as usize];
        (!matches!(param.passing, Passing::Aggregate(_))).then_some(param)
    }

    pub(super) fn treatments(&mut self) -> &Treatments {
        self.tables.treatments.get_or_insert_with(|| Treatments::new(self.function))
    }

    /// Whether an integer is not zero where `pointer` is computed.
    pub(super) fn is_guarded(&mut self, value: Value, pointer: Value) -> bool {
        let block = self.function.block_of(pointer).filter(|&block| block != Block::ENTRY);
        let guards = &mut self.tables.guards;
        block.is_some_and(|block| guards.get_or_insert_with(|| Guards::new(self.function)).rule_out_zero(value, block))
    }

    /// Whether a value is computed at most once in a run of the function.
    pub(super) fn is_computed_once(&mut self, value: Value) -> bool {
        let Some(block) = self.function.block_of(value).filter(|&block| block != Block::ENTRY) else { return true };
        let straight = self.tables.straight.get_or_insert_with(|| {
            let cfg = Cfg::new(self.function);
            let mut straight = View::from_iter(cfg.order().iter().copied());
            straight.and_not(&cfg.blocks_in_cycles());
            straight
        });
        straight.contains(block)
    }
}

/// A phi that is added to around a loop keeps the low zeros of its start and its step, and may never go below its start.
fn of_counter(function: &Function, phi: Value) -> Option<Known> {
    (function.opcode(phi) == Opcode::Phi && function.operands(phi).len() == 2).then_some(())?;
    let is_step = |&index: &usize| {
        let next = function.operand(phi, index);
        function.opcode(next) == Opcode::Add && function.operand(next, 0) == phi
    };
    let back = (0..2).find(is_step)?;
    let next = function.inst(function.operand(phi, back));
    let (start, step) = (Known::of(function, function.operand(phi, 1 - back))?, Known::of(function, next.args[1])?);
    let known = Known::multiple_of(start.bits, 1 << start.trailing_zeros().min(step.trailing_zeros()).min(63));
    let rises = next.flags.contains(Flags::NSW) && step.smin >= 0 && start.smin >= 0;
    Some(if rises {
        Known { smin: start.smin, umin: start.smin as u64, umax: known.smax as u64, ..known }
    } else {
        known
    })
}
