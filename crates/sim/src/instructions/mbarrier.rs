//! `mbarrier`: a barrier that is a word of shared memory.
//!
//! Each change is a fence and an atomic operation on that word, and each test a strong load. So the race checker learns
//! of the order that a barrier makes as it would of any flag's.

use raddle_base::Result;
use smallvec::smallvec;

use crate::code::{Access, Action, Atomic, AtomicKind, Scope};
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::lanes::Slot;
use crate::types::{Space, Type};

pub(crate) fn lower(decoder: &mut Decoder) -> Result<()> {
    type Lowering = fn(&mut Decoder) -> Result<()>;
    const OPERATIONS: &[(&str, Lowering)] = &[
        ("init", initialize),
        ("inval", |decoder| store(decoder, Slot::ZERO)),
        ("arrive", |decoder| arrive(decoder, false)),
        ("arrive_drop", |decoder| arrive(decoder, true)),
        ("expect_tx", |decoder| transact(decoder, State::expect)),
        ("complete_tx", |decoder| transact(decoder, |state, bytes| state.expect(bytes.wrapping_neg()))),
        ("test_wait", test),
        ("try_wait", test),
        ("pending_count", |decoder| decoder.apply(Formula::each(|[bits, ..]| State::from(bits).pending), &[Type::B64])),
    ];
    decoder.required(&[("b64", ())])?;
    decoder.choice(&[("cta", ()), ("cluster", ())]);
    decoder.required(OPERATIONS)?(decoder)
}

/// `cp.async.mbarrier.arrive`, once the copies have landed. Without `.noinc`, it adds the arrival that it then makes.
pub(super) fn arrive_after_copies(decoder: &mut Decoder) -> Result<()> {
    decoder.required(&[("arrive", ())])?;
    decoder.required(&[("b64", ())])?;
    let (count, old) = (u64::from(decoder.flag("noinc")), decoder.temporary());
    let access = word(decoder, 0, old)?;
    decoder.emit(Action::Fence(Scope::Block));
    change(decoder, access, Slot::ZERO, move |state, _| state.arrive(count));
    Ok(())
}

fn initialize(decoder: &mut Decoder) -> Result<()> {
    let count = decoder.input(1, Type::U32)?;
    let start = |[count, ..]: [u64; 4]| State { expected: count, pending: count, bytes: 0, is_odd: false }.into();
    let state = decoder.value(Formula::each(start), &[count]);
    store(decoder, state)
}

fn store(decoder: &mut Decoder, state: Slot) -> Result<()> {
    let access = Access { is_strong: false, ..word(decoder, 0, state)? };
    decoder.emit(Action::Store(Box::new(access)));
    Ok(())
}

/// The result is the state before the arrival. A thread that drops out is not expected in later phases.
fn arrive(decoder: &mut Decoder, drops: bool) -> Result<()> {
    let expects_bytes = decoder.flag("expect_tx");
    let releases = decoder.choice(&[("release", true), ("relaxed", false)]).unwrap_or(true);
    decoder.flag("noComplete");
    let operand = if decoder.operand_count() > 2 { decoder.input(2, Type::U32)? } else { decoder.constant(1) };
    let old = decoder.output(0)?;
    let access = word(decoder, 1, old)?;
    if releases {
        decoder.emit(Action::Fence(Scope::Block));
    }
    change(decoder, access, operand, move |mut state, operand| {
        let (count, bytes) = if expects_bytes { (1, operand) } else { (operand, 0) };
        state.expected = state.expected.wrapping_sub(if drops { count } else { 0 });
        state.expect(bytes).arrive(count)
    });
    Ok(())
}

fn transact(decoder: &mut Decoder, update: fn(State, u64) -> State) -> Result<()> {
    decoder.flag("relaxed");
    let (bytes, old) = (decoder.input(1, Type::U32)?, decoder.temporary());
    let access = word(decoder, 0, old)?;
    change(decoder, access, bytes, update);
    Ok(())
}

/// Whether the phase of an earlier state, or the one with a given parity, is over. `try_wait` gives up at once.
fn test(decoder: &mut Decoder) -> Result<()> {
    decoder.choice(&[("acquire", ()), ("relaxed", ())]);
    let by_parity = decoder.flag("parity");
    let (phase, now) = (decoder.input(2, Type::B64)?, decoder.temporary());
    if decoder.operand_count() > 3 {
        decoder.input(3, Type::U32)?;
    }
    let access = word(decoder, 1, now)?;
    decoder.emit(Action::Load(Box::new(access)));
    let is_current = move |[now, phase, ..]: [u64; 4]| {
        u64::from(State::from(now).is_odd == if by_parity { phase & 1 != 0 } else { State::from(phase).is_odd })
    };
    let (must_wait, output) = (decoder.value(Formula::each(is_current), &[now, phase]), decoder.output(0)?);
    decoder.compute(Formula::each(|[must_wait, ..]| must_wait ^ 1), output, &[must_wait]);
    decoder.when(must_wait, |decoder| decoder.emit(Action::Pause));
    Ok(())
}

/// An access to the barrier whose address is this operand.
fn word(decoder: &mut Decoder, index: usize, value: Slot) -> Result<Access> {
    let space = decoder.choice(Space::SPELLINGS).unwrap_or(Space::Generic);
    Ok(Access {
        address: decoder.address(index, space)?,
        element: Type::B64,
        values: smallvec![value],
        is_strong: true,
    })
}

fn change(
    decoder: &mut Decoder,
    access: Access,
    operand: Slot,
    update: impl Fn(State, u64) -> State + Send + Sync + 'static,
) {
    let update = Box::new(move |old: u64, operand, _| update(old.into(), operand).advance().into());
    decoder.emit(Action::Atomic(Box::new(Atomic {
        access,
        operands: smallvec![operand, Slot::ZERO],
        kind: AtomicKind::Combine,
        update,
    })));
}

/// The fields of a barrier's word, whose layout the manual leaves open. Only their low bits count.
#[derive(Clone, Copy)]
struct State {
    /// The arrivals that each phase needs.
    expected: u64,
    /// The arrivals that this phase still needs.
    pending: u64,
    /// The bytes of transactions that this phase still needs.
    bytes: u64,
    is_odd: bool,
}

impl State {
    const FIELD_BITS: u32 = 21;
    const FIELD: u64 = (1 << Self::FIELD_BITS) - 1;

    fn arrive(self, count: u64) -> Self {
        Self { pending: self.pending.wrapping_sub(count), ..self }
    }

    fn expect(self, bytes: u64) -> Self {
        Self { bytes: self.bytes.wrapping_add(bytes), ..self }
    }

    /// Starts the next phase, if this one needs nothing more.
    fn advance(self) -> Self {
        if (self.pending | self.bytes) & Self::FIELD != 0 {
            return self;
        }
        Self { pending: self.expected, is_odd: !self.is_odd, ..self }
    }
}

impl From<u64> for State {
    fn from(bits: u64) -> Self {
        let [bytes, pending, expected, phase] =
            [0, 1, 2, 3].map(|index| bits >> (index * Self::FIELD_BITS) & Self::FIELD);
        Self { expected, pending, bytes, is_odd: phase != 0 }
    }
}

impl From<State> for u64 {
    fn from(State { expected, pending, bytes, is_odd }: State) -> Self {
        [expected, pending, bytes]
            .iter()
            .fold(is_odd.into(), |bits, field| bits << State::FIELD_BITS | field & State::FIELD)
    }
}
