//! `mma` and `wmma.mma`: `D = A × B + C`.
//!
//! Integers are exact. Doubles are a chain of fused multiply-adds, as on the hardware. For the other floats the manual
//! leaves the order and the rounding open: here the sum is made in doubles, and rounded once to nearest.

use raddle_base::Result;

use super::fragment::{Element, Fragment, ORDERS, Role, Shape};
use super::{expect_registers, take_sync, together};
use crate::decode::Decoder;
use crate::instructions::arithmetic::format::Format;
use crate::instructions::arithmetic::real::{Real, Rounding};

/// The roles of the operands, which are D, A, B and C.
const ROLES: [Role; 4] = [Role::Accumulator, Role::A, Role::B, Role::Accumulator];

pub(super) fn mma(decoder: &mut Decoder) -> Result<()> {
    let (shape, orders) = take_form(decoder)?;
    let mut element = || decoder.required(Element::SPELLINGS);
    let elements = [element()?, element()?, element()?, element()?];
    let is_stacked = shape == Shape { m: 8, n: 8, k: 4 } && elements[1..3] == [Element::HALF; 2];
    let fragments = std::array::from_fn(|index| match (ROLES[index], elements[index]) {
        (role, element) if is_stacked => {
            Some(Fragment::stacked(role, element, [true, orders[0], orders[1], true][index]))
        }
        (role, element) => Fragment::tiled(shape, role, element).filter(|_| orders == [true, false]),
    });
    lower(decoder, shape, fragments, |fragment, _| fragment.registers())
}

/// The orders matter only to loads and stores. A form with two types multiplies halves.
pub(super) fn wmma(decoder: &mut Decoder) -> Result<()> {
    let (shape, _) = take_form(decoder)?;
    let elements = match Vec::from_iter(std::iter::from_fn(|| decoder.choice(Element::SPELLINGS)))[..] {
        [d, c] => [d, Element::HALF, Element::HALF, c],
        [d, a, b, c] => [d, a, b, c],
        _ => return Err(decoder.unsupported()),
    };
    let fragments = std::array::from_fn(|index| Fragment::tiled(shape, ROLES[index], elements[index]));
    lower(decoder, shape, fragments, Fragment::named_registers)
}

fn take_form(decoder: &mut Decoder) -> Result<(Shape, [bool; 2])> {
    take_sync(decoder)?;
    Ok((Shape::take(decoder)?, [decoder.required(ORDERS)?, decoder.required(ORDERS)?]))
}

fn lower(
    decoder: &mut Decoder,
    shape: Shape,
    fragments: [Option<Fragment>; 4],
    named_registers: fn(&Fragment, Role) -> usize,
) -> Result<()> {
    let [Some(d), Some(a), Some(b), Some(c)] = fragments else { return Err(decoder.unsupported()) };
    let sum = Sum::take(decoder, a.element)?;
    let mut inputs = Vec::new();
    for (index, fragment) in [(1, &a), (2, &b), (3, &c)] {
        let slots = decoder.inputs(index, fragment.element.register())?;
        expect_registers(decoder, index, &slots, named_registers(fragment, ROLES[index]))?;
        inputs.extend_from_slice(&slots[..fragment.registers()]);
    }
    let outputs = decoder.outputs(0)?;
    expect_registers(decoder, 0, &outputs, d.registers())?;
    together(decoder, (&inputs, &outputs), false, move |inputs, outputs| {
        let (left, right) = (a.gather(inputs), b.gather(&inputs[a.registers()..]));
        let mut totals = c.gather(&inputs[a.registers() + b.registers()..]);
        for (index, (row, totals)) in left.chunks(shape.k).zip(totals.chunks_mut(shape.n)).enumerate() {
            // Where products are stacked, each has its own B.
            let columns = right[index / shape.m * shape.n * shape.k..].chunks(shape.k);
            for (column, total) in columns.zip(totals) {
                *total = sum.of(row, column, *total);
            }
        }
        d.scatter(&totals, outputs);
    });
    Ok(())
}

/// How a row and a column make an element.
#[derive(Clone, Copy)]
enum Sum {
    Products,
    /// Of integers, kept within 32 bits.
    Saturated,
    /// Of single bits: how many differ.
    Differences,
    Fused(Rounding),
}

impl Sum {
    fn take(decoder: &mut Decoder, element: Element) -> Result<Self> {
        Ok(match element {
            Element::DOUBLE => Self::Fused(decoder.choice(Rounding::TO_FLOAT).unwrap_or(Rounding::NearestEven)),
            Element::BIT => {
                decoder.required(&[("popc", ())])?;
                decoder.required(&[("and", Self::Products), ("xor", Self::Differences)])?
            }
            Element::Signed(_) | Element::Unsigned(_) if decoder.flag("satfinite") => Self::Saturated,
            _ => Self::Products,
        })
    }

    #[inline]
    fn of(self, row: &[f64], column: &[f64], start: f64) -> f64 {
        let pairs = row.iter().zip(column);
        match self {
            Self::Products => pairs.fold(start, |total, (a, b)| total + a * b),
            Self::Saturated => Self::Products.of(row, column, start).clamp(i32::MIN.into(), i32::MAX.into()),
            Self::Differences => start + pairs.filter(|(a, b)| a != b).count() as f64,
            Self::Fused(rounding) => pairs.fold(start, |total, (&a, &b)| {
                f64::from_bits(Format::DOUBLE.encode(Real::from(a).fused(b.into(), total.into(), rounding), rounding))
            }),
        }
    }
}
