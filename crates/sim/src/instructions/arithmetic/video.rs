//! The SIMD video instructions, on the two halves or the four bytes of a word, which CUDA's `__vsadu4` and its kin use.
//!
//! Only the plain forms are here: operands with selectors, such as `a.b3210`, are refused.

use raddle_base::Result;

use super::Range;
use super::compare::{RELATIONS, holds};
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::types::Type;

/// The results stand side by side, or with `.add` are summed onto the third operand.
pub(super) fn lower(decoder: &mut Decoder) -> Result<()> {
    let (name, count) = decoder.name().split_at(decoder.name().len() - 1);
    let (width, relation) =
        (if count == "2" { 16 } else { 8 }, (name == "vset").then(|| decoder.required(RELATIONS)).transpose()?);
    let mut range = || decoder.required(&[("u32", Range::new(width, false)), ("s32", Range::new(width, true))]);
    let (result, left, right) = (if name == "vset" { Range::new(width, false) } else { range()? }, range()?, range()?);
    let (saturates, accumulates) = (decoder.flag("sat"), decoder.flag("add"));
    let operation: fn(i128, i128) -> i128 = match name {
        "vadd" => |a, b| a + b,
        "vavrg" => |a, b| (a + b + (a + b).signum()) / 2,
        "vabsdiff" => |a, b| (a - b).abs(),
        "vmin" => i128::min,
        "vmax" => i128::max,
        // `vset` compares the difference with zero.
        _ => |a, b| a - b,
    };
    let formula = Formula::each(move |[a, b, c, _]| {
        let term = |shift: u32| {
            let value = operation(left.read(a >> shift), right.read(b >> shift));
            let value = relation.map_or(value, |relation| holds(relation, value, 0).into());
            let bits = if saturates { result.saturate(value) } else { value as u64 };
            if accumulates { bits } else { (bits & result.mask) << shift }
        };
        (0..32).step_by(width as usize).map(term).fold(if accumulates { c } else { 0 }, u64::wrapping_add)
    });
    decoder.apply(formula, &[Type::B32; 3])
}
