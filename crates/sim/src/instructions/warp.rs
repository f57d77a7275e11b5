//! Shuffles, votes and the other operations that a warp's threads do together.

use raddle_base::Result;

use crate::code::{Action, Collective, Exchange, Members, Special};
use crate::decode::Decoder;
use crate::lanes::{Mask, Row};
use crate::types::Type;

pub(super) fn shuffle(decoder: &mut Decoder) -> Result<()> {
    /// From a lane, the operand `b`, and the first and last lanes of the segment: the source, and whether it is valid.
    type Source = fn(i32, i32, i32, [i32; 2]) -> (i32, bool);
    const MODES: &[(&str, Source)] = &[
        ("up", |lane, b, _, [_, bound]| (lane - b, lane - b >= bound)),
        ("down", |lane, b, _, [_, bound]| (lane + b, lane + b <= bound)),
        ("bfly", |lane, b, _, [_, bound]| (lane ^ b, lane ^ b <= bound)),
        ("idx", |_, b, segment, [first, bound]| (first | b & !segment, first | b & !segment <= bound)),
    ];
    let (source, ty) = (decoder.required(MODES)?, decoder.ty()?);
    collective(decoder, &[ty, Type::B32, Type::B32], move |inputs, outputs, lanes| {
        for lane in lanes.iter() {
            let (b, c) = (inputs[1][lane] as i32 & 31, inputs[2][lane] as i32);
            let (segment, first) = (c >> 8 & 31, lane as i32 & c >> 8 & 31);
            let (from, is_valid) = source(lane as i32, b, segment, [first, first | c & 31 & !segment]);
            outputs[0][lane] = inputs[0][if is_valid { from as usize } else { lane }];
            outputs[1][lane] = is_valid.into();
        }
    })
}

pub(super) fn vote(decoder: &mut Decoder) -> Result<()> {
    /// From the lanes that said yes, and all that voted.
    type Tally = fn(Mask, Mask) -> u64;
    const MODES: &[(&str, Tally)] = &[
        ("all", |yes, all| (yes == all).into()),
        ("any", |yes, _| (!yes.is_empty()).into()),
        ("uni", |yes, all| (yes == all || yes.is_empty()).into()),
        ("ballot", |yes, _| yes.0.into()),
    ];
    let (tally, _) = (decoder.required(MODES)?, decoder.ty()?);
    collective(decoder, &[Type::Pred], move |inputs, outputs, lanes| {
        outputs[0] = Row::splat(tally(inputs[0].lanes_where(|value| value & 1 != 0), lanes));
    })
}

pub(super) fn matching(decoder: &mut Decoder) -> Result<()> {
    let (wants_all, ty) = (decoder.required(&[("any", false), ("all", true)])?, decoder.ty()?);
    collective(decoder, &[ty], move |inputs, outputs, lanes| {
        for lane in lanes.iter() {
            let equal = lanes.filter(|other| ty.extend(inputs[0][other] ^ inputs[0][lane]) == 0);
            outputs[0][lane] = if wants_all && equal != lanes { 0 } else { equal.0.into() };
            outputs[1][lane] = (equal == lanes).into();
        }
    })
}

pub(super) fn reduce(decoder: &mut Decoder) -> Result<()> {
    type Combine = fn(i64, i64) -> i64;
    const OPERATIONS: &[(&str, Combine)] = &[
        ("add", i64::wrapping_add),
        ("min", i64::min),
        ("max", i64::max),
        ("and", |a, b| a & b),
        ("or", |a, b| a | b),
        ("xor", |a, b| a ^ b),
    ];
    let combine = decoder.required(OPERATIONS)?;
    let ty = decoder.required(&[("u32", Type::U32), ("s32", Type::S32), ("b32", Type::B32)])?;
    collective(decoder, &[ty], move |inputs, outputs, lanes| {
        let total = lanes.iter().map(|lane| ty.extend(inputs[0][lane]) as i64).reduce(combine);
        outputs[0] = Row::splat(total.unwrap_or(0) as u64);
    })
}

pub(super) fn elect(decoder: &mut Decoder) -> Result<()> {
    collective(decoder, &[], |_, outputs, lanes| {
        let leader = lanes.first().unwrap_or(0);
        outputs[0] = Row::splat(leader as u64);
        outputs[1] = Row::from_fn(|lane| (lane == leader).into());
    })
}

pub(super) fn active_mask(decoder: &mut Decoder) -> Result<()> {
    decoder.ty()?;
    let output = decoder.output(0)?;
    decoder.emit(Action::Special(output, Special::ActiveLanes));
    Ok(())
}

/// `bar.warp.sync`
pub(super) fn synchronize(decoder: &mut Decoder) -> Result<()> {
    let (members, exchange) = (members(decoder, 0)?, Box::new(|_: &[Row], _: &mut [Row], _| ()));
    let collective = Collective { members, inputs: Vec::new(), outputs: Vec::new(), exchange, orders_memory: true };
    decoder.emit(Action::Collective(Box::new(collective)));
    Ok(())
}

/// `name.sync d|p, inputs, mask`. The exchange always has two outputs to fill.
fn collective(
    decoder: &mut Decoder,
    types: &[Type],
    exchange: impl Fn(&[Row], &mut [Row], Mask) + Send + Sync + 'static,
) -> Result<()> {
    emit(decoder, types, Box::new(exchange))
}

fn emit(decoder: &mut Decoder, types: &[Type], exchange: Exchange) -> Result<()> {
    let inputs = (1..).zip(types).map(|(index, &ty)| decoder.input(index, ty)).collect::<Result<_>>()?;
    let members = members(decoder, types.len() + 1)?;
    let mut outputs = decoder.outputs(0)?.to_vec();
    match outputs.len() {
        1 => outputs.push(decoder.temporary()),
        2 => {}
        _ => return Err(decoder.error("the result must go to a register")),
    }
    decoder.emit(Action::Collective(Box::new(Collective { members, inputs, outputs, exchange, orders_memory: false })));
    Ok(())
}

fn members(decoder: &mut Decoder, index: usize) -> Result<Members> {
    if !decoder.flag("sync") {
        return Ok(Members::Active);
    }
    Ok(Members::Named { mask: decoder.input(index, Type::B32)?, opcode: decoder.opcode_hash() })
}
