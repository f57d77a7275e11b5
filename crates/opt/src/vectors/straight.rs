//! Vectorizes straight code: from adjacent stores upwards, for as long as their values are computed alike (Larsen and
//! Amarasinghe, 2000).
//!
//! ```text
//! c[0] = a[0] * k + b[0];
//! c[1] = a[1] * k + b[1];     =>     c[0..2] = a[0..2] * k + b[0..2];
//! ```
//!
//! All the new code stands at the last of the stores. So nothing between may touch what an earlier one stores, or change
//! what a load has read.

use raddle_analysis::{Aliases, LinearAddress, MemoryLocation, Uses};
use raddle_base::{Result, View};
use raddle_ir::{Access, Block, Builder, Effects, Flags, Function, Inst, Opcode, Properties, Shape, Type, Value};
use rustc_hash::FxHashMap;

use crate::manager::pass::Context;
use crate::{Deed, Target};

const MAX_DEPTH: u32 = 10;
/// An access moves past no more instructions than this.
const MAX_DISTANCE: usize = 256;

/// Scalars that become the lanes of one vector.
struct Bundle {
    lanes: Vec<Value>,
    kind: Kind,
}

enum Kind {
    /// They stay, and are put together.
    Gathered,
    Loaded,
    Computed(Vec<Bundle>),
}

struct Planner<'a> {
    function: &'a Function,
    aliases: &'a Aliases<'a>,
    uses: &'a Uses,
    target: &'a dyn Target,
    stores: &'a [Value],
    /// The last of those.
    last: Value,
    /// The instructions that are saved, less those that are added.
    gain: i32,
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (room, mut changed) = (context.target.vector_bytes(), false);
    let (uses, aliases) = (context.analysis::<Uses>(function), context.aliases(function));
    for block in Vec::from_iter(function.blocks().filter(|_| room > 0)) {
        for run in adjacent_stores(function, block) {
            let (size, mut rest) = (function.ty(function.operand(run[0], 1)).store_size(), &run[..]);
            while rest.len() > 1 {
                let widths = (1..=(rest.len().min((room / size) as usize).max(1)).ilog2()).rev().map(|it| 1 << it);
                let plan = |count| Planner::plan(function, &aliases, &uses, context.target, &rest[..count]);
                let Some((bundle, last)) = widths.into_iter().find_map(plan) else {
                    rest = &rest[1..];
                    continue;
                };
                let stores = rest.split_off(..bundle.lanes.len()).expect("it has as many");
                stores.iter().for_each(|&store| context.record(Deed::Vectorized, function.origin(store)));
                replace(function, stores, last, &bundle);
                changed = true;
            }
        }
    }
    Ok(changed)
}

/// The runs of plain stores of one scalar type, each just above the one before.
fn adjacent_stores(function: &Function, block: Block) -> Vec<Vec<Value>> {
    let (mut families, mut stores) = (FxHashMap::default(), Vec::new());
    for store in function.insts(block).filter(|&it| function.opcode(it) == Opcode::Store) {
        let (inst, ty) = (function.inst(store), function.ty(function.operand(store, 1)));
        if inst.access().is_plain() && (ty.is_int() || ty.is_float()) && ty.bits() == 8 * ty.store_size() {
            let (address, count) = (LinearAddress::of(function, inst.args[0]), families.len());
            let family =
                *families.entry((address.base, address.offset.terms, ty, function.ty(inst.args[0]))).or_insert(count);
            stores.push((family, address.offset.constant, i64::from(ty.store_size()), store));
        }
    }
    stores.sort_by_key(|store| (store.0, store.1));
    let runs = stores.chunk_by(|a, b| a.0 == b.0 && a.1.wrapping_add(a.2) == b.1).filter(|run| run.len() > 1);
    runs.map(|run| run.iter().map(|store| store.3).collect()).collect()
}

impl Planner<'_> {
    /// The bundle of the stored values and the last store, if it pays.
    fn plan(
        function: &Function,
        aliases: &Aliases,
        uses: &Uses,
        target: &dyn Target,
        stores: &[Value],
    ) -> Option<(Bundle, Value)> {
        let following = |store| std::iter::successors(Some(store), |&it| function.next(it)).take(MAX_DISTANCE);
        let last = following(stores[0]).filter(|it| stores.contains(it)).last()?;
        let mut planner = Planner { function, aliases, uses, target, stores, last, gain: stores.len() as i32 };
        let ty = function.ty(function.operand(last, 1)).vector(stores.len() as u32);
        planner.gain -= target.vector_cost(Opcode::Store, ty, ty)? as i32;
        let is_free = |&store: &Value| {
            planner.may_sink(store, MemoryLocation::written_by(function, store), Effects::READS | Effects::WRITES)
        };
        stores.iter().all(is_free).then_some(())?;
        let bundle = planner.bundle(stores.iter().map(|&store| function.operand(store, 1)).collect(), MAX_DEPTH);
        (planner.gain > 0).then_some((bundle, last))
    }

    /// Whether nothing between an access and the last store has these effects on its place, but for the other stores.
    fn may_sink(&self, access: Value, place: Option<MemoryLocation>, effects: Effects) -> bool {
        let after = std::iter::successors(Some(access), |&it| self.function.next(it));
        let is_harmless = |other: Value| {
            let has_effect = |place| self.aliases.mod_ref(self.function, other, &place).intersects(effects);
            other == access || self.stores.contains(&other) || place.is_some_and(|place| !has_effect(place))
        };
        after.take(MAX_DISTANCE).take_while(|&other| is_harmless(other)).any(|it| it == self.last)
    }

    fn bundle(&mut self, lanes: Vec<Value>, depth: u32) -> Bundle {
        let function = self.function;
        let (first, count) = (function.inst(lanes[0]), lanes.len() as i32);
        let is_alike = |(index, &lane): (usize, &Value)| {
            (function.opcode(lane), function.block_of(lane)) == (first.opcode, function.block_of(self.last))
                && lane.0 < self.uses.value_count() as u32
                && self.uses.of(lane).len() == 1
                && !lanes[..index].contains(&lane)
        };
        let cost = (depth > 0 && lanes.iter().enumerate().all(is_alike)).then(|| self.cost(&lanes)).flatten();
        let Some(cost) = cost else {
            let is_constant = lanes.iter().all(|&lane| function.as_constant(lane).is_some());
            self.gain -= if is_constant {
                1
            } else if lanes.iter().all(|&lane| lane == lanes[0]) {
                2
            } else {
                2 * count - 1
            };
            return Bundle { lanes, kind: Kind::Gathered };
        };
        self.gain += count * first.opcode.cost().clamp(1, 4) as i32 - cost as i32;
        if first.opcode == Opcode::Load {
            return Bundle { lanes, kind: Kind::Loaded };
        }
        let rows = Vec::from_iter(lanes.iter().map(|&lane| self.operands_like(lane, first)));
        let column = |index: usize| rows.iter().map(|row| row[index]).collect();
        let operands = (0..first.opcode.arity()).map(|index| self.bundle(column(index), depth - 1)).collect();
        Bundle { lanes, kind: Kind::Computed(operands) }
    }

    /// That of one instruction in place of these, which have one opcode.
    fn cost(&self, lanes: &[Value]) -> Option<u32> {
        let (function, first, count) = (self.function, self.function.inst(lanes[0]), lanes.len() as u32);
        let ty = first.ty.vector(count);
        if first.opcode == Opcode::Load {
            let start = LinearAddress::of(function, first.args[0]);
            let is_next = |(&load, index): (&Value, i64)| {
                let (inst, bytes) = (function.inst(load), index * i64::from(first.ty.store_size()));
                LinearAddress::of(function, inst.args[0]).distance_from(&start) == Some(bytes)
                    && inst.access().is_plain()
                    && self.may_sink(load, MemoryLocation::read_by(function, load), Effects::WRITES)
            };
            return self.target.vector_cost(Opcode::Load, ty, ty).filter(|_| lanes.iter().zip(0..).all(is_next));
        }
        matches!(first.opcode.shape(), Shape::Int(_) | Shape::Float(_) | Shape::Cast).then_some(())?;
        let last = |lane| function.operand(lane, first.opcode.arity() - 1);
        let from = Some(function.ty(last(lanes[0])))
            .filter(|&from| !from.is_vector() && lanes.iter().all(|&it| function.ty(last(it)) == from))?;
        let is_count = matches!(first.opcode, Opcode::Shl | Opcode::LShr | Opcode::AShr)
            && lanes.iter().all(|&lane| last(lane) == first.args[1] && function.as_constant(last(lane)).is_some());
        self.target.vector_cost(first.opcode, ty, if is_count { from } else { from.vector(count) })
    }

    /// The operands of a lane, in the order that looks most like that of the first lane.
    fn operands_like(&self, lane: Value, first: Inst) -> [Value; 3] {
        let function = self.function;
        let [a, b, c] = function.inst(lane).args;
        let base = |load| LinearAddress::of(function, function.operand(load, 0)).base;
        let likeness = |one: Value, other: Value| match (function.opcode(one), function.opcode(other)) {
            _ if one == other => 3,
            (Opcode::Load, Opcode::Load) => 1 + u32::from(base(one) == base(other)),
            (one, other) => u32::from(one == other),
        };
        let score = |[a, b]: [Value; 2]| likeness(a, first.args[0]) + likeness(b, first.args[1]);
        if first.opcode.is(Properties::COMMUTES) && score([b, a]) > score([a, b]) { [b, a, c] } else { [a, b, c] }
    }
}

fn replace(function: &mut Function, stores: &[Value], last: Value, bundle: &Bundle) {
    let (first, mut replaced) = (function.inst(stores[0]), View::from_iter(stores.iter().copied()));
    let builder = &mut Builder::before(function, last);
    let vector = build(builder, bundle, &mut replaced);
    builder.store(first.args[0], vector, widened(first));
    replaced.iter().for_each(|scalar| function.remove(scalar));
}

fn build(builder: &mut Builder, Bundle { lanes, kind }: &Bundle, replaced: &mut View<Value>) -> Value {
    let mut inst = builder.inst(lanes[0]);
    let ty: Type = inst.ty.vector(lanes.len() as u32);
    let vector = match kind {
        Kind::Gathered => return builder.vector(ty, lanes),
        Kind::Loaded => builder.load(ty, inst.args[0], widened(inst)),
        Kind::Computed(operands) => {
            inst.args.iter_mut().zip(operands).for_each(|(arg, operand)| *arg = build(builder, operand, replaced));
            let flags = lanes.iter().fold(Flags::FAST, |all, &lane| all & builder.inst(lane).flags);
            builder.build(Inst { ty, flags, ..inst })
        }
    };
    lanes.iter().for_each(|&lane| _ = replaced.insert(lane));
    vector
}

/// What holds of the first lane's access holds of no other.
fn widened(access: Inst) -> Access {
    Access::aligned(access.access().align())
}
