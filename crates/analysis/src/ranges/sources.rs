//! What is known of the values that are not computed: constants, addresses, parameters and special registers.

use raddle_ir::{Function, LaunchBounds, Opcode, Param, Passing, Symbols, Value};

use super::Known;

/// How many threads a block may have along each axis.
const BLOCK_LIMITS: [u64; 3] = [1024, 1024, 64];
/// How many blocks a grid may have along each axis.
const GRID_LIMITS: [u64; 3] = [(1 << 31) - 1, 65535, 65535];
const WARP_SIZE: u64 = 32;

/// A constant, an address or a stack slot of a tracked type.
pub(super) fn leaf(function: &Function, value: Value, symbols: &Symbols) -> Known {
    let bits = function.ty(value).bits();
    if let Some(constant) = function.as_constant(value) {
        return Known::constant(bits, constant as u64);
    }
    let (align, offset) = match function.as_address(value) {
        Some((symbol, offset)) => {
            (symbols.get(symbol).and_then(|symbol| symbol.variable()).map_or(1, |it| it.layout.align), offset)
        }
        None if function.opcode(value) == Opcode::Alloca => (function.slot_layout(value).align, 0),
        None => (1, 0),
    };
    let low = u64::from(align - 1) & Known::any(bits).umax;
    Known { zeros: low & !offset as u64, ones: low & offset as u64, ..Known::any(bits) }.tightened_or_any()
}

/// The alignment that a parameter promises, if it is a pointer.
pub(super) fn alignment(param: &Param) -> u32 {
    match param.passing {
        Passing::Scalar(ty) if ty.is_pointer() => param.pointee_align,
        Passing::ByValue { layout, .. } => layout.align,
        _ => 1,
    }
}

/// The least and the greatest result of an intrinsic, if the hardware or a kernel's bounds limit it.
pub(super) fn intrinsic(name: &str, bounds: &LaunchBounds) -> Option<(u64, u64)> {
    let name = name.strip_prefix("llvm.nvvm.")?;
    let Some(register) = name.strip_prefix("read.ptx.sreg.") else {
        return matches!(name, "clz.ll" | "popc.ll").then_some((0, 64));
    };
    let (register, axis) = register.split_once('.').unwrap_or((register, "x"));
    let axis = ["x", "y", "z"].iter().position(|&known| known == axis)?;
    // `maxntid` limits only the product of the sizes.
    let product = bounds.max_threads.iter().fold(1, |product: u64, &size| product.saturating_mul(size.max(1).into()));
    let block = match u64::from(bounds.required_threads[axis]) {
        0 if bounds.max_threads != [0; 3] => (1, product.min(BLOCK_LIMITS[axis])),
        0 => (1, BLOCK_LIMITS[axis]),
        required => (required, required),
    };
    Some(match register {
        "tid" => (0, block.1 - 1),
        "ntid" => block,
        "ctaid" => (0, GRID_LIMITS[axis] - 1),
        "nctaid" => (1, GRID_LIMITS[axis]),
        "laneid" => (0, WARP_SIZE - 1),
        "warpsize" => (WARP_SIZE, WARP_SIZE),
        _ => return None,
    })
}
