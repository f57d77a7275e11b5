//! `ldmatrix`, `stmatrix` and `movmatrix`, on 8 × 8 tiles of 16-bit elements.
//!
//! In memory, each of a tile's rows is at the address that one thread gives. That thread accesses the row here, as four
//! words, so a fault names the thread whose address is wrong.

use raddle_base::Result;

use super::{expect_registers, synchronize, take_sync, together};
use crate::code::{Access, Action, Slots};
use crate::decode::Decoder;
use crate::lanes::{Row, WARP};
use crate::types::{Space, Type};

pub(super) fn load(decoder: &mut Decoder) -> Result<()> {
    let (tiles, outputs) = (Tiles::take(decoder)?, decoder.outputs(0)?);
    expect_registers(decoder, 0, &outputs, tiles.count)?;
    let words = Slots::from_iter((0..4).map(|_| decoder.temporary()));
    synchronize(decoder);
    tiles.access(decoder, 1, words.clone(), Action::Load)?;
    together(decoder, (&words, &outputs), true, move |words, registers| {
        for (tile, register) in registers.iter_mut().enumerate() {
            *register = tiles.orient(Row::from_fn(|lane| words[lane % 4][tile * 8 + lane / 4]));
        }
    });
    Ok(())
}

pub(super) fn store(decoder: &mut Decoder) -> Result<()> {
    let (tiles, inputs) = (Tiles::take(decoder)?, decoder.inputs(1, Type::B32)?);
    expect_registers(decoder, 1, &inputs, tiles.count)?;
    let words = Slots::from_iter((0..4).map(|_| decoder.temporary()));
    together(decoder, (&inputs, &words), true, move |registers, words| {
        for (tile, &register) in registers.iter().enumerate() {
            let register = tiles.orient(register);
            for lane in 0..WARP {
                words[lane % 4][tile * 8 + lane / 4] = register[lane];
            }
        }
    });
    tiles.access(decoder, 0, words, Action::Store)?;
    synchronize(decoder);
    Ok(())
}

pub(super) fn transpose(decoder: &mut Decoder) -> Result<()> {
    take_tile(decoder)?;
    decoder.required(&[("trans", ())])?;
    let (input, output) = (decoder.input(1, Type::B32)?, decoder.output(0)?);
    together(decoder, (&[input], &[output]), false, |inputs, outputs| outputs[0] = transposed(&inputs[0]));
    Ok(())
}

#[derive(Clone, Copy)]
struct Tiles {
    count: usize,
    transposes: bool,
    space: Space,
}

impl Tiles {
    fn take(decoder: &mut Decoder) -> Result<Self> {
        take_tile(decoder)?;
        Ok(Self {
            count: decoder.required(&[("x1", 1), ("x2", 2), ("x4", 4)])?,
            transposes: decoder.flag("trans"),
            space: decoder.choice(Space::SPELLINGS).unwrap_or(Space::Generic),
        })
    }

    /// Only eight threads for each tile have an address that counts.
    fn access(
        self,
        decoder: &mut Decoder,
        index: usize,
        values: Slots,
        action: fn(Box<Access>) -> Action,
    ) -> Result<()> {
        let access =
            Access { address: decoder.address(index, self.space)?, element: Type::B32, values, is_strong: false };
        let has_row = decoder.by_lane(|lane| u64::from(lane < self.count * 8));
        decoder.when(has_row, |decoder| decoder.emit(action(Box::new(access))));
        Ok(())
    }

    fn orient(self, tile: Row) -> Row {
        if self.transposes { transposed(&tile) } else { tile }
    }
}

fn take_tile(decoder: &mut Decoder) -> Result<()> {
    take_sync(decoder)?;
    decoder.required(&[("m8n8", ())])?;
    decoder.required(&[("b16", ())])
}

/// In a register, four threads share each row of a tile, and each has two neighbouring elements.
fn transposed(tile: &Row) -> Row {
    let element = |row: usize, column: usize| tile[row * 4 + column / 2] >> (column % 2 * 16) & 0xffff;
    Row::from_fn(|lane| element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16)
}
