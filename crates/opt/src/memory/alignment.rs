//! What is proven of the alignment of an address.

use raddle_analysis::{Base, Linear, LinearAddress};
use raddle_base::Id;
use raddle_ir::{Function, Layout, Opcode, Param, Passing, Symbols, Value};

/// No access gains from more.
const MOST: u32 = 1 << 12;

/// The alignment of an address.
pub fn of_address(function: &Function, symbols: &Symbols, address: &LinearAddress) -> u32 {
    of_base(function, symbols, address.base).min(of_offset(function, &address.offset))
}

/// The greatest power of two that certainly divides a sum.
pub fn of_offset(function: &Function, offset: &Linear) -> u32 {
    let zeros = offset.terms.iter().map(|term| {
        let own =
            if function.ty(term.value).is_int() { function.possible_bits(term.value).trailing_zeros() } else { 0 };
        term.scale.trailing_zeros() + own
    });
    1 << zeros.fold((offset.constant | i64::from(MOST)).trailing_zeros(), u32::min)
}

/// The alignment of what an address starts from.
pub fn of_base(function: &Function, symbols: &Symbols, base: Base) -> u32 {
    match (object(function, symbols, base), base) {
        (Some(layout), _) => layout.align,
        (None, Base::Value(value)) => param(function, value).map_or(1, |param| param.pointee_align),
        _ => 1,
    }
}

/// The layout of the slot, the variable or the by-value parameter that starts at `base`.
pub fn object(function: &Function, symbols: &Symbols, base: Base) -> Option<Layout> {
    match base {
        Base::Symbol(id) => symbols[id].variable().map(|variable| variable.layout),
        Base::Value(slot) if function.opcode(slot) == Opcode::Alloca => Some(function.slot_layout(slot)),
        Base::Value(value) => match param(function, value)?.passing {
            Passing::ByValue { layout, .. } => Some(layout),
            _ => None,
        },
    }
}

/// The parameter that is this value.
pub fn param(function: &Function, value: Value) -> Option<&Param> {
    let mut params = (function.opcode(value) == Opcode::Param).then(|| function.signature.numbered_params())?;
    params.find(|(first, param)| *first == value.index() && param.len() == 1).map(|(_, param)| param)
}

/// Gives a slot at least this alignment.
pub fn raise(function: &mut Function, slot: Value, align: u32) {
    let inst = function.inst(slot);
    if inst.access().align() < align {
        function.set_inst(slot, inst.with_immediate(inst.access().with_align(align)));
    }
}
