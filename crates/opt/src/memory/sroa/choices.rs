//! Makes a slot qualify whose address is chosen or computed at run time, by choosing among values instead.
//!
//! ```text
//! p = select c, a, b            x = select c, (load a), (load b)
//! x = load p              =>    store a, (select c, y, (load a))
//! store p, y                    store b, (select c, (load b), y)
//! ```
//!
//! Each such pointer gets *twins*, computed as it is: the number of its slot, its offset there, and what it is when it
//! points to other memory. An access then tests the twins at its own place, so nothing moves past anything. Reading
//! all the candidates is safe, as they lie within slots that nobody else sees. Other memory is reached by a branch.

use raddle_analysis::Dominators;
use raddle_base::{Table, View};
use raddle_ir::{Access, Block, Builder, Flags, Function, Inst, IntPredicate, Opcode, Origin, Symbols, Type, Value};
use smallvec::SmallVec;

use super::targets::{Place, Pointers};
use crate::memory::families::{DERIVATIONS, Families};

/// A slot, and an offset in it at which an access may start.
type Candidates = SmallVec<[(Value, i64); 4]>;

#[derive(Clone, Copy)]
struct Twins {
    /// Zero for other memory and for null.
    slot: Value,
    offset: Value,
    foreign: Value,
}

/// Rewrites the families in which that leaves only direct accesses. An index may choose among `max_elements`.
pub fn resolve(function: &mut Function, symbols: &Symbols, dominators: &Dominators, max_elements: u32) -> bool {
    let families = Families::new(function, symbols);
    let Some(pointers) = Pointers::new(function, &families, dominators) else { return false };
    let is_tracked =
        |pointer: Value| function.ty(pointer).is_pointer() && !pointers.of(function, pointer).places.is_empty();
    let (mut indirect, mut hopeless, mut uses) = (View::default(), pointers.lost.clone(), Vec::new());
    for user in dominators.preorder().iter().flat_map(|&block| function.insts(block)) {
        for (index, pointer) in function.operands(user).enumerate().filter(|&(_, operand)| is_tracked(operand)) {
            let (head, opcode) = (families.head(pointer), function.opcode(user));
            let is_derived = DERIVATIONS.contains(opcode) && function.ty(user).is_pointer();
            if opcode == Opcode::ICmp
                || is_derived && opcode != Opcode::AddrSpaceCast && function.base_and_offset(user).0 == user
            {
                indirect.insert(head);
            }
            match opcode {
                _ if is_derived => {}
                Opcode::ICmp if can_compare(function, &families, &pointers, user) => {
                    uses.push((user, index, head, Candidates::new()))
                }
                _ => match candidates(function, &pointers, user, index, max_elements) {
                    Some(candidates) => uses.push((user, index, head, candidates)),
                    None => _ = hopeless.insert(head),
                },
            }
        }
    }
    indirect.and_not(&hopeless);
    if !indirect.any() {
        return false;
    }
    let members =
        Vec::from_iter(pointers.order.iter().copied().filter(|&pointer| indirect.contains(families.head(pointer))));
    let mut rewriter = Rewriter::with_twins(function, &pointers, &members);
    // Splitting a block many times is cheap from its end.
    for (user, index, _, candidates) in uses.into_iter().rev().filter(|each| indirect.contains(each.2)) {
        match rewriter.builder.opcode(user) {
            Opcode::Forward => {}
            Opcode::ICmp => rewriter.compare(user),
            _ => rewriter.access(user, index, &candidates),
        }
    }
    members.into_iter().for_each(|pointer| {
        if function.opcode(pointer) != Opcode::Alloca {
            function.remove(pointer);
        }
    });
    true
}

/// Whether the twins decide a comparison: one within a slot, or for equality with what cannot be in that family.
fn can_compare(function: &Function, families: &Families, pointers: &Pointers, compare: Value) -> bool {
    let inst = function.inst(compare);
    let [left, right] = [0, 1].map(|index| pointers.of(function, inst.args[index]));
    let mut places = left.places.iter().chain(&right.places);
    let is_elsewhere = [left, right].map(|side| side.may_be_foreign || side.may_be_null);
    if !inst.int_predicate().is_equality() {
        return is_elsewhere == [false; 2]
            && places.clone().all(|place| Some(place.slot) == places.clone().next().map(|first| first.slot));
    }
    let is_one_family =
        places.all(|place| families.head(place.slot) == families.head(inst.args[usize::from(left.places.is_empty())]));
    let is_clear = !(left.may_be_foreign && is_elsewhere[1] || right.may_be_foreign && is_elsewhere[0]);
    // Of two families one may keep its pointers, so each must be one whole slot that the other can do without.
    is_clear && (is_one_family || inst.args[..2].iter().all(|&side| function.opcode(side) == Opcode::Alloca))
}

/// The places that an access may touch through its operand `index`, if it can be made to choose among them.
fn candidates(
    function: &Function,
    pointers: &Pointers,
    user: Value,
    index: usize,
    max_elements: u32,
) -> Option<Candidates> {
    let (inst, targets) = (function.inst(user), pointers.of(function, function.operand(user, index)));
    let length = || function.as_constant(function.operand(user, 2)).and_then(|length| i64::try_from(length).ok());
    let (size, align, is_bulk) = match (inst.opcode, index) {
        (Opcode::Load, 0) => (inst.ty.store_size().into(), inst.access().align(), false),
        (Opcode::Store, 0) => (function.ty(inst.args[1]).store_size().into(), inst.access().align(), false),
        (Opcode::MemCpy | Opcode::MemMove | Opcode::MemSet, _) => (length()?, 1, true),
        _ => return None,
    };
    let mut found = Candidates::new();
    for &Place { slot, offset, stride } in &targets.places {
        let layout = function.slot_layout(slot);
        // An access beyond the slot is undefined, so it is none that runs.
        let last = layout.size as i64 - size;
        if stride == 0 {
            found.extend((0..=last).contains(&offset).then_some((slot, offset)));
            continue;
        }
        let step = i64::from(if offset == 0 { stride.max(align.min(layout.align)) } else { stride });
        let count = (last - offset).div_euclid(step) + 1;
        if count > max_elements.into() || count > 1 && step < size {
            return None;
        }
        found.extend((0..count).map(|element| (slot, offset + element * step)));
    }
    found.sort_unstable();
    found.dedup();
    let is_certain = found.len() == 1 && !targets.may_be_foreign;
    (inst.access().is_plain() && (is_certain || !is_bulk)).then_some(found)
}

struct Rewriter<'a> {
    builder: Builder<'a>,
    pointers: &'a Pointers,
    twins: Table<Value, Option<Twins>>,
}

impl<'a> Rewriter<'a> {
    fn with_twins(function: &'a mut Function, pointers: &'a Pointers, members: &[Value]) -> Self {
        let twins = Table::filled(function.value_count(), None);
        // A fold could copy a comparison of pointers that are about to go.
        let builder = Builder::at_end(function, Block::ENTRY, Origin::NONE).without_folding();
        let mut rewriter = Self { builder, pointers, twins };
        members.iter().for_each(|&pointer| rewriter.twins[pointer] = Some(rewriter.make_twins(pointer)));
        for &phi in members {
            if rewriter.builder.opcode(phi) == Opcode::Phi {
                let incoming = Vec::from_iter(rewriter.builder.incoming(phi));
                let incoming =
                    Vec::from_iter(incoming.into_iter().map(|(from, source)| (from, rewriter.twins_of(source))));
                let own = rewriter.twins_of(phi);
                for part in [|twins: Twins| twins.slot, |twins: Twins| twins.offset, |twins: Twins| twins.foreign] {
                    let incoming = Vec::from_iter(incoming.iter().map(|&(from, twins)| (from, part(twins))));
                    rewriter.builder.set_incoming(part(own), &incoming);
                }
            }
        }
        rewriter
    }

    fn make_twins(&mut self, pointer: Value) -> Twins {
        let (inst, origin) = (self.builder.inst(pointer), self.builder.origin(pointer));
        if inst.opcode == Opcode::Alloca {
            let (slot, offset) = (self.number(pointer), self.builder.int(Type::I64, 0));
            return Twins { slot, offset, foreign: self.builder.poison(inst.ty) };
        }
        if inst.opcode == Opcode::Phi {
            let block = self.builder.block_of(pointer).expect("a phi stands in a block");
            let [slot, offset, foreign] =
                [Type::I32, Type::I64, inst.ty].map(|ty| self.builder.add_phi(block, ty, origin));
            return Twins { slot, offset, foreign };
        }
        self.builder.go_before(pointer);
        if inst.opcode == Opcode::Select {
            let [a, b] = [1, 2].map(|index| self.twins_of(inst.args[index]));
            let pairs = [(a.slot, b.slot), (a.offset, b.offset), (a.foreign, b.foreign)];
            let [slot, offset, foreign] = pairs.map(|(a, b)| self.builder.select(inst.args[0], a, b));
            return Twins { slot, offset, foreign };
        }
        let source = self.twins_of(inst.args[0]);
        let foreign = self.builder.build(Inst { args: [source.foreign, inst.args[1], inst.args[2]], ..inst });
        match inst.opcode {
            Opcode::PtrAdd => {
                let step = self.builder.resize(Opcode::SExt, inst.args[1], Type::I64);
                Twins { offset: self.builder.binary(Opcode::Add, source.offset, step), foreign, ..source }
            }
            Opcode::Freeze => {
                let [slot, offset] = [source.slot, source.offset].map(|twin| self.builder.unary(Opcode::Freeze, twin));
                Twins { slot, offset, foreign }
            }
            _ => Twins { foreign, ..source },
        }
    }

    fn twins_of(&mut self, pointer: Value) -> Twins {
        self.twins.get(pointer).copied().flatten().unwrap_or_else(|| match self.builder.opcode(pointer) {
            Opcode::Alloca => self.make_twins(pointer),
            _ => {
                Twins { slot: self.builder.int(Type::I32, 0), offset: self.builder.int(Type::I64, 0), foreign: pointer }
            }
        })
    }

    fn number(&mut self, slot: Value) -> Value {
        self.builder.constant(Type::I32, u128::from(slot.0) + 1)
    }

    fn compare(&mut self, compare: Value) {
        let inst = self.builder.inst(compare);
        self.builder.go_before(compare);
        let [left, right] = [0, 1].map(|index| self.twins_of(inst.args[index]));
        let result = if inst.int_predicate().is_equality() {
            let slots = self.builder.icmp(inst.int_predicate(), left.slot, right.slot);
            let offsets = self.builder.icmp(inst.int_predicate(), left.offset, right.offset);
            self.builder.binary(
                if inst.int_predicate() == IntPredicate::Eq { Opcode::And } else { Opcode::Or },
                slots,
                offsets,
            )
        } else {
            // A pointer just before its slot is still below it.
            let signed =
                IntPredicate::ALL.into_iter().rfind(|other| other.unsigned() == inst.int_predicate().unsigned());
            self.builder.icmp(signed.expect("each order has a signed form"), left.offset, right.offset)
        };
        self.builder.replace(compare, result);
    }

    fn access(&mut self, access: Value, index: usize, candidates: &Candidates) {
        let pointer = self.builder.operand(access, index);
        let (inst, twins) = (self.builder.inst(access), self.twins_of(pointer));
        let is_mixed = self.pointers.of(&self.builder, pointer).may_be_foreign;
        self.builder.go_before(access);
        if let (&[(slot, offset)], false) = (&candidates[..], is_mixed) {
            let direct = self.builder.offset(slot, offset, Flags::INBOUNDS);
            return self.builder.set_operand(access, index, direct);
        }
        let ty = if inst.opcode == Opcode::Load { inst.ty } else { self.builder.ty(inst.args[1]) };
        let mut loaded = None;
        for &(slot, offset) in candidates {
            let is_chosen = self.is_chosen(twins, (slot, offset), candidates, is_mixed);
            let direct = self.builder.offset(slot, offset, Flags::INBOUNDS);
            let plain = Access::aligned(self.builder.slot_layout(slot).align).at_offset(offset as u64);
            let old = self.builder.load(ty, direct, plain);
            if inst.opcode == Opcode::Load {
                loaded = Some(loaded.map_or(old, |other| self.builder.select(is_chosen, old, other)));
            } else {
                let new = self.builder.select(is_chosen, inst.args[1], old);
                self.builder.store(direct, new, plain);
            }
        }
        let loaded = (inst.opcode == Opcode::Load).then(|| loaded.unwrap_or_else(|| self.builder.poison(ty)));
        let loaded = if is_mixed { self.branch_to_foreign(access, twins, loaded) } else { loaded };
        match loaded {
            Some(loaded) => self.builder.replace(access, loaded),
            None => self.builder.remove(access),
        }
    }

    /// Tests no more than tells a candidate from the others.
    fn is_chosen(&mut self, twins: Twins, (slot, offset): (Value, i64), all: &Candidates, is_mixed: bool) -> Value {
        let mut is_chosen = self.builder.boolean(true);
        if is_mixed || all.iter().any(|other| other.0 != slot) {
            let number = self.number(slot);
            is_chosen = self.builder.icmp(IntPredicate::Eq, twins.slot, number);
        }
        if all.iter().any(|other| other.0 == slot && other.1 != offset) {
            let is_short = self.builder.slot_layout(slot).size <= u32::MAX.into();
            let own = self.builder.cast(Opcode::Trunc, twins.offset, if is_short { Type::I32 } else { Type::I64 });
            let is_here = self.builder.icmp_constant(IntPredicate::Eq, own, offset as u128);
            is_chosen = self.builder.binary(Opcode::And, is_chosen, is_here);
        }
        is_chosen
    }

    /// Repeats the access on other memory, if that is where it points. For a load it gives the result of either.
    fn branch_to_foreign(&mut self, access: Value, twins: Twins, loaded: Option<Value>) -> Option<Value> {
        let (mut inst, origin, before) = (self.builder.inst(access), self.builder.origin(access), self.builder.block());
        let is_foreign = self.builder.icmp_constant(IntPredicate::Eq, twins.slot, 0);
        let (after, aside) = (self.builder.split_before(access), self.builder.add_block());
        self.builder.go_to_end(before);
        self.builder.branch(is_foreign, aside, after);
        self.builder.go_to_end(aside);
        inst.args[0] = twins.foreign;
        let foreign = self.builder.emit(inst);
        self.builder.jump(after);
        let (loaded, either) = (loaded?, self.builder.add_phi(after, inst.ty, origin));
        self.builder.set_incoming(either, &[(before, loaded), (aside, foreign)]);
        Some(either)
    }
}
