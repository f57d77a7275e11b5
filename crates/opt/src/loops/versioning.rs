//! Keeps a place in a register for the length of a loop, if a test before it shows that nothing else there touches it.
//!
//! ```text
//! for (...) *sum += a[i];    =>    if (sum lies outside a[0..n]) { s = *sum; for (...) s += a[i]; *sum = s; } else ...
//! ```
//!
//! Every iteration must make each access of the place, so the load and the store that are left run only where some did.

use raddle_analysis::{Dependence, Stream};
use raddle_base::Result;
use raddle_ir::{Builder, Function, IntPredicate, Opcode, Type, Value};

use super::counted::{self, Counted};
use super::one_by_one::{self, Edit, Site};
use crate::control::edges::join_edges;
use crate::manager::pass::Context;

const MAX_CHECKS: usize = 16;

/// The accesses of one invariant address, in order, and the streams that may run into it.
struct Place {
    accesses: Vec<Stream>,
    rivals: Vec<Stream>,
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    one_by_one::run(function, context, "this loop has a version that keeps memory in registers", look)
}

fn look<'a>(function: &Function, site: &'a Site<'a>) -> Option<Edit<'a>> {
    let this =
        Counted::of(function, site.forest, site.shape).ok().filter(|_| site.forest.loops.height(site.shape.id) == 0)?;
    let is_first = |it: &&Stream| {
        this.streams.iter().find(|other| other.address == it.address).is_some_and(|first| first.access == it.access)
    };
    let firsts = this.streams.iter().filter(|it| it.step == 0).filter(is_first);
    let places = Vec::from_iter(firsts.filter_map(|first| place(function, site, &this, first)));
    let checks: usize = places.iter().map(|place| place.rivals.len()).sum();
    (1..=MAX_CHECKS).contains(&checks).then_some(())?;
    Some(Box::new(move |function| {
        let builder = &mut Builder::before(function, function.terminator(site.shape.entry));
        let mut is_clear = builder.boolean(true);
        for (own, rival) in places.iter().flat_map(|place| place.rivals.iter().map(|rival| (&place.accesses[0], rival)))
        {
            let are_apart = are_apart(builder, &this, [own, rival]);
            is_clear = builder.binary(Opcode::And, is_clear, are_apart);
        }
        let shape = site.guard(function, is_clear);
        let exit = join_edges(function, &[shape.latch], shape.exits[0].1);
        places.iter().for_each(|place| promote(function, &this, &shape, &place.accesses, function.terminator(exit)));
    }))
}

fn place(function: &Function, site: &Site, this: &Counted, first: &Stream) -> Option<Place> {
    let (accesses, others): (Vec<_>, Vec<_>) = this.streams.iter().cloned().partition(|it| it.address == first.address);
    let types = |it: &Stream| [function.ty(function.operand(it.access, 0)), function.ty(value_of(function, it))];
    accesses.iter().all(|it| types(it) == types(first) && this.is_certain(function, it)).then_some(())?;
    let mut rivals = Vec::new();
    for other in others {
        let may_meet = |own: &Stream| match own.dependence(&other, function, site.aliases) {
            Dependence::Distance(bytes) => (1 - other.size..own.size).contains(&bytes),
            dependence => dependence == Dependence::Unknown,
        };
        if accesses.iter().any(may_meet) {
            // The span of an access that is not sure to be made may be nonsense.
            let has_span = this.is_certain(function, &other) && other.shares_space_with(first, function);
            (has_span && !other.moves_with(first)).then(|| rivals.push(other))?;
        }
    }
    Some(Place { accesses, rivals })
}

fn value_of(function: &Function, stream: &Stream) -> Value {
    if stream.writes { function.operand(stream.access, 1) } else { stream.access }
}

fn are_apart(builder: &mut Builder, this: &Counted, streams: [&Stream; 2]) -> Value {
    let back_edges = this.back_edges(builder);
    let [ours, theirs] = streams.map(|stream| {
        let first = this.first_address(builder, stream);
        let first = builder.cast(Opcode::PtrToInt, first, Type::I64);
        let last = counted::advance(builder, first, stream.step, back_edges);
        let (low, high) = if stream.step < 0 { (last, first) } else { (first, last) };
        low..builder.binary_constant(Opcode::Add, high, stream.size as u128)
    });
    let [below, above] = [(ours.end, theirs.start), (theirs.end, ours.start)]
        .map(|(end, start)| builder.icmp(IntPredicate::Ule, end, start));
    builder.binary(Opcode::Or, below, above)
}

fn promote(
    function: &mut Function,
    this: &Counted,
    shape: &raddle_analysis::LoopShape,
    accesses: &[Stream],
    after: Value,
) {
    let (first, builder) = (&accesses[0], &mut Builder::before(function, function.terminator(shape.entry)));
    let (address, ty) = (this.first_address(builder, first), builder.ty(value_of(builder, first)));
    let access = accesses
        .iter()
        .fold(builder.inst(first.access).access(), |all, it| all.common(builder.inst(it.access).access()));
    let start = if first.writes { builder.poison(ty) } else { builder.load(ty, address, access) };
    let is_written = accesses.iter().any(|it| it.writes);
    let phi = is_written.then(|| function.add_phi(shape.header, ty, function.origin(first.access)));
    let mut held = phi.unwrap_or(start);
    for stream in accesses {
        if stream.writes {
            held = value_of(function, stream);
            function.remove(stream.access);
        } else {
            function.replace(stream.access, held);
        }
    }
    if let Some(phi) = phi {
        function.set_incoming(phi, &[(shape.entry, start), (shape.latch, held)]);
        Builder::before(function, after).store(address, held, access);
    }
}
