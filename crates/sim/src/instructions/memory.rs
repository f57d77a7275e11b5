//! Loads, stores, atomics, fences and the stack.

use raddle_base::Result;
use smallvec::smallvec;

use super::arithmetic::atomic_update;
use super::moves::{VECTORS, extract, insert};
use crate::code::{Access, Action, Address, Atomic, AtomicKind, Scope, Slots};
use crate::decode::{Decoder, Passed};
use crate::formula::Formula;
use crate::lanes::Slot;
use crate::types::{Space, Type};

const SCOPES: &[(&str, Scope)] = &[
    ("cta", Scope::Block),
    ("cluster", Scope::Block),
    ("gpu", Scope::Device),
    ("gl", Scope::Device),
    ("sys", Scope::Device),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Weak,
    /// Any strong read acquires, so acquiring needs no order of its own.
    Strong,
    Releasing,
}

const ORDERS: &[(&str, Order)] = &[
    ("weak", Order::Weak),
    ("volatile", Order::Strong),
    ("relaxed", Order::Strong),
    ("acquire", Order::Strong),
    ("release", Order::Releasing),
    ("acq_rel", Order::Releasing),
    ("sc", Order::Releasing),
];

/// The modifiers that loads, stores and atomics share.
struct Form {
    space: Space,
    element: Type,
    count: usize,
    is_strong: bool,
}

impl Form {
    /// Takes the modifiers, and emits the fence that a release asks for.
    fn take(decoder: &mut Decoder) -> Result<Self> {
        let order = decoder.choice(ORDERS).unwrap_or(Order::Weak);
        let scope = decoder.choice(SCOPES).unwrap_or(Scope::Device);
        if order == Order::Releasing {
            decoder.emit(Action::Fence(scope));
        }
        let is_strong = order != Order::Weak || decoder.flag("cv");
        take_cache_hints(decoder)?;
        let space = decoder.choice(Space::SPELLINGS).unwrap_or(Space::Generic);
        Ok(match (decoder.choice(VECTORS).unwrap_or(1), decoder.ty()?) {
            (_, Type::Pred) | (2.., Type::B128) | (8, Type::B64 | Type::U64 | Type::S64 | Type::F64) => {
                return Err(decoder.unsupported());
            }
            (_, Type::B128) => Self { space, element: Type::B64, count: 2, is_strong },
            (count, element) => Self { space, element, count, is_strong },
        })
    }

    fn check(&self, decoder: &Decoder, values: Slots) -> Result<Slots> {
        if values.len() == self.count { Ok(values) } else { Err(decoder.error("the operands do not match the type")) }
    }

    fn address(&self, decoder: &mut Decoder, index: usize) -> Result<Address> {
        let mut address = decoder.address(index, self.space)?;
        // Outside a kernel, the only parameters that have addresses are copies on the stack.
        if address.space == Space::Parameter && !decoder.is_in_kernel() {
            address.space = Space::Local;
        }
        Ok(address)
    }

    fn parameter(&self, decoder: &mut Decoder, index: usize) -> Result<Option<Passed>> {
        let place = decoder.parameter(index, self.element.bytes() * self.count)?;
        match place {
            Some(Passed::Rows(_, offset)) if offset % self.element.bytes() != 0 => Err(decoder.error("misaligned")),
            place => Ok(place),
        }
    }

    fn access(&self, address: Address, values: Slots) -> Access {
        Access { address, element: self.element, values, is_strong: self.is_strong }
    }
}

/// There are no caches, so hints about them mean nothing.
pub(super) fn take_cache_hints(decoder: &mut Decoder) -> Result<()> {
    if decoder.flag("L2::cache_hint") {
        decoder.operand(decoder.operand_count().saturating_sub(1))?;
    }
    let is_hint = |name: &str| {
        name.starts_with("L1")
            || name.starts_with("L2")
            || ["ca", "cg", "cs", "lu", "wb", "wt", "nc", "mmio"].contains(&name)
    };
    while decoder.modifier(|name| is_hint(name).then_some(())).is_some() {}
    Ok(())
}

pub(super) fn load(decoder: &mut Decoder) -> Result<()> {
    let form = Form::take(decoder)?;
    let outputs = decoder.outputs(0)?;
    let outputs = form.check(decoder, outputs)?;
    let steps = (0..).step_by(form.element.bytes());
    match form.parameter(decoder, 1)? {
        Some(Passed::Kernel(start)) => {
            for (step, output) in steps.zip(outputs) {
                let argument = decoder.argument(start + step, form.element);
                decoder.compute(Formula::copy(), output, &[argument]);
            }
        }
        Some(Passed::Rows(rows, start)) => {
            for (offset, output) in steps.map(|step| start + step).zip(outputs) {
                extract(decoder, output, rows[offset / 8], offset % 8 * 8, form.element);
            }
        }
        None => {
            let access = form.access(form.address(decoder, 1)?, outputs);
            decoder.emit(Action::Load(Box::new(access)));
        }
    }
    Ok(())
}

pub(super) fn store(decoder: &mut Decoder) -> Result<()> {
    let form = Form::take(decoder)?;
    let inputs = decoder.inputs(1, form.element)?;
    let inputs = form.check(decoder, inputs)?;
    if let Some(Passed::Rows(rows, start)) = form.parameter(decoder, 0)? {
        for (offset, input) in (start..).step_by(form.element.bytes()).zip(inputs) {
            let row = rows[offset / 8];
            insert(decoder, row, [row, input], offset % 8 * 8, form.element.bits() as usize);
        }
    } else {
        let access = form.access(form.address(decoder, 0)?, inputs);
        decoder.emit(Action::Store(Box::new(access)));
    }
    Ok(())
}

/// A vector's elements are each atomic, but not as a whole.
pub(super) fn atomic(decoder: &mut Decoder) -> Result<()> {
    const OPERATIONS: [&str; 10] = ["and", "or", "xor", "exch", "cas", "add", "inc", "dec", "min", "max"];
    let operation = decoder.modifier(|name| OPERATIONS.contains(&name).then_some(name));
    let operation = operation.ok_or_else(|| decoder.unsupported())?;
    decoder.flag("noftz");
    let form = Form { is_strong: true, ..Form::take(decoder)? };
    let kind = match operation {
        "cas" => AtomicKind::CompareAndSwap,
        "exch" => AtomicKind::Exchange,
        _ => AtomicKind::Combine,
    };
    let first = usize::from(decoder.name() == "atom");
    let address = form.address(decoder, first)?;
    let inputs = decoder.inputs(first + 1, form.element)?;
    let (inputs, mut others) = (form.check(decoder, inputs)?, smallvec![Slot::ZERO; form.count]);
    if kind == AtomicKind::CompareAndSwap {
        let slots = decoder.inputs(first + 2, form.element)?;
        others = form.check(decoder, slots)?;
    }
    let old = Slots::from_iter(inputs.iter().map(|_| decoder.temporary()));
    let width = match (form.element, form.count, kind) {
        (Type::B64, 2, AtomicKind::Combine) => return Err(decoder.unsupported()),
        (Type::B64, 2, _) => 2,
        _ => 1,
    };
    for index in (0..form.count).step_by(width) {
        let update = atomic_update(operation, form.element, address.space).ok_or_else(|| decoder.unsupported())?;
        let (part, step) = (index..index + width, (index * form.element.bytes()) as i64);
        let address = Address { offset: address.offset.wrapping_add(step), ..address };
        let operands = [&inputs, &others].iter().flat_map(|slots| &slots[part.clone()]).copied().collect();
        let access = form.access(address, old[part].into());
        decoder.emit(Action::Atomic(Box::new(Atomic { access, operands, kind, update })));
    }
    if first == 1 {
        let outputs = decoder.outputs(0)?;
        for (output, old) in form.check(decoder, outputs)?.into_iter().zip(old) {
            decoder.compute(Formula::copy(), output, &[old]);
        }
    }
    Ok(())
}

pub(super) fn fence(decoder: &mut Decoder) -> Result<()> {
    // All memory is reached in one way here, so there are no proxies to order.
    if decoder.flag("proxy") || decoder.flag("mbarrier_init") {
        return hint(decoder);
    }
    let (order, scope) = (decoder.choice(ORDERS), decoder.required(SCOPES)?);
    decoder.emit(if order == Some(Order::Strong) { Action::Nothing } else { Action::Fence(scope) });
    Ok(())
}

/// An instruction that changes no result, whatever its form.
pub(super) fn hint(decoder: &mut Decoder) -> Result<()> {
    while decoder.modifier(Some).is_some() {}
    (0..decoder.operand_count()).try_for_each(|index| decoder.operand(index).map(drop))?;
    decoder.emit(Action::Nothing);
    Ok(())
}

pub(super) fn stack(decoder: &mut Decoder) -> Result<()> {
    decoder.flag("local");
    let ty = decoder.ty()?;
    let action = match decoder.name() {
        "stacksave" => Action::SaveStack(decoder.output(0)?),
        "stackrestore" => Action::RestoreStack(decoder.input(0, ty)?),
        _ => {
            // Every variable is aligned as much as anything can ask.
            if decoder.operand_count() > 2 {
                decoder.immediate(2)?;
            }
            let (bytes, size) = (decoder.input(1, ty)?, decoder.temporary());
            extract(decoder, size, bytes, 0, ty);
            Action::Allocate { size, output: decoder.output(0)? }
        }
    };
    decoder.emit(action);
    Ok(())
}
