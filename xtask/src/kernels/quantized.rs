//! ggml's quantized formats, which candle shares: random blocks, and what they stand for.

use super::tensor::Element::{self, F16, F32};
use super::tensor::{Tensor, between};

/// A format of weights. Any bytes make a valid block, as long as its scales are sane.
pub struct Format {
    pub name: &'static str,
    /// Its `ggml_type`.
    pub code: usize,
    /// How many weights a block holds.
    pub weights: usize,
    pub bytes: usize,
    /// Where the block's scales lie, as halves.
    scales: &'static [usize],
    /// The weight at an index in a block.
    weight: fn(Block, usize) -> f64,
}

pub const Q4_0: Format = Format { name: "q4_0", code: 2, weights: 32, bytes: 18, scales: &[0], weight: q4_0 };
pub const Q4_1: Format = Format { name: "q4_1", code: 3, weights: 32, bytes: 20, scales: &[0, 2], weight: q4_1 };
pub const Q5_0: Format = Format { name: "q5_0", code: 6, weights: 32, bytes: 22, scales: &[0], weight: q5_0 };
pub const Q5_1: Format = Format { name: "q5_1", code: 7, weights: 32, bytes: 24, scales: &[0, 2], weight: q5_1 };
pub const Q8_0: Format = Format { name: "q8_0", code: 8, weights: 32, bytes: 34, scales: &[0], weight: q8_0 };
pub const Q2_K: Format = Format { name: "q2_K", code: 10, weights: 256, bytes: 84, scales: &[80, 82], weight: q2_k };
pub const Q3_K: Format = Format { name: "q3_K", code: 11, weights: 256, bytes: 110, scales: &[108], weight: q3_k };
pub const Q4_K: Format = Format { name: "q4_K", code: 12, weights: 256, bytes: 144, scales: &[0, 2], weight: q4_k };
pub const Q5_K: Format = Format { name: "q5_K", code: 13, weights: 256, bytes: 176, scales: &[0, 2], weight: q5_k };
pub const Q6_K: Format = Format { name: "q6_K", code: 14, weights: 256, bytes: 210, scales: &[208], weight: q6_k };

pub const FORMATS: [Format; 10] = [Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K];

impl Format {
    /// `count` random weights.
    pub fn random(&self, count: usize) -> Tensor {
        let bytes = random_blocks(count / self.weights, self.bytes, self.scales);
        let weights = |block| (0..self.weights).map(move |index| (self.weight)(Block(block), index));
        Tensor { values: bytes.chunks(self.bytes).flat_map(weights).collect(), bytes }
    }
}

/// Blocks of random bytes, with small positive halves at the offsets in `scales`.
pub fn random_blocks(count: usize, size: usize, scales: &[usize]) -> Vec<u8> {
    let mut bytes: Vec<u8> = (0..count * size).map(|_| fastrand::u8(..)).collect();
    for block in bytes.chunks_mut(size) {
        for &offset in scales {
            block[offset..offset + 2].copy_from_slice(&between(F16, 1, 0.002..0.01).bytes);
        }
    }
    bytes
}

#[derive(Clone, Copy)]
struct Block<'a>(&'a [u8]);

impl Block<'_> {
    fn half(self, offset: usize) -> f64 {
        F16.decode(&self.0[offset..])
    }

    fn signed(self, offset: usize) -> f64 {
        (self.0[offset] as i8).into()
    }

    /// An entry of an array of `width`-bit numbers that fills `run` bytes from their low bits up, then the next `run`.
    fn packed(self, offset: usize, width: usize, run: usize, index: usize) -> f64 {
        let (layer, layers) = (index / run, 8 / width);
        let byte = self.0[offset + layer / layers * run + index % run];
        (byte >> (layer % layers * width) & ((1 << width) - 1)).into()
    }

    /// The scale and the offset of a weight of `Q4_K` or `Q5_K`, from six-bit factors for each 32 weights.
    fn affine(self, index: usize) -> (f64, f64) {
        let factor = |offset: usize, shift: u8| match index / 32 {
            group @ 0..4 => f64::from(self.0[offset + group] & 63),
            group => f64::from(self.0[8 + group] >> shift & 15 | self.0[offset + group - 4] >> 6 << 4),
        };
        (self.half(0) * factor(4, 0), -self.half(2) * factor(8, 4))
    }
}

fn q4_0(block: Block, index: usize) -> f64 {
    block.half(0) * (block.packed(2, 4, 16, index) - 8.0)
}

fn q4_1(block: Block, index: usize) -> f64 {
    block.half(0) * block.packed(4, 4, 16, index) + block.half(2)
}

fn q5_0(block: Block, index: usize) -> f64 {
    block.half(0) * (block.packed(6, 4, 16, index) + 16.0 * block.packed(2, 1, 1, index) - 16.0)
}

fn q5_1(block: Block, index: usize) -> f64 {
    block.half(0) * (block.packed(8, 4, 16, index) + 16.0 * block.packed(4, 1, 1, index)) + block.half(2)
}

fn q8_0(block: Block, index: usize) -> f64 {
    block.half(0) * block.signed(2 + index)
}

fn q2_k(block: Block, index: usize) -> f64 {
    let factor = |which| block.packed(index / 16, 4, 1, which);
    block.half(80) * factor(0) * block.packed(16, 2, 32, index) - block.half(82) * factor(1)
}

fn q3_k(block: Block, index: usize) -> f64 {
    let factor = block.packed(96, 4, 8, index / 16) + 16.0 * block.packed(104, 2, 4, index / 16) - 32.0;
    block.half(108) * factor * (block.packed(32, 2, 32, index) + 4.0 * block.packed(0, 1, 32, index) - 4.0)
}

fn q4_k(block: Block, index: usize) -> f64 {
    let (scale, offset) = block.affine(index);
    scale * block.packed(16, 4, 32, index) + offset
}

fn q5_k(block: Block, index: usize) -> f64 {
    let (scale, offset) = block.affine(index);
    scale * (block.packed(48, 4, 32, index) + 16.0 * block.packed(16, 1, 32, index)) + offset
}

fn q6_k(block: Block, index: usize) -> f64 {
    let number = block.packed(0, 4, 64, index) + 16.0 * block.packed(128, 2, 32, index) - 32.0;
    block.half(208) * block.signed(192 + index / 16) * number
}

/// The other factor of a quantized product: signed bytes, with a scale for each 32.
pub struct Activations(Vec<Group>);

struct Group {
    scale: f64,
    numbers: [i8; 32],
}

impl Activations {
    /// The scales are powers of two, so that a half holds a group's sum exactly.
    pub fn random(count: usize) -> Self {
        let group =
            |_| Group { scale: 2f64.powi(fastrand::i32(-8..-5)), numbers: [0; 32].map(|_| fastrand::i8(-127..)) };
        Self((0..count / 32).map(group).collect())
    }

    /// As `block_q8_1`.
    pub fn blocks(&self) -> Tensor {
        self.with_bytes(self.0.iter().flat_map(|group| [group.header(F16), group.bytes()].concat()).collect())
    }

    /// As `block_q8_1_mmq`: four groups to a block, and the first block of every column first.
    pub fn tiles(&self, columns: usize, header: Element) -> Tensor {
        let (blocks, mut bytes): (Vec<&[Group]>, _) = (self.0.chunks(4).collect(), Vec::new());
        let depth = blocks.len() / columns;
        for block in (0..blocks.len()).map(|index| blocks[index % columns * depth + index / columns]) {
            bytes.extend(block.iter().flat_map(|group| group.header(header)));
            bytes.extend(block.iter().flat_map(Group::bytes));
        }
        // Every thread loads a word, needed or not, and ggml pads the array for that.
        bytes.extend([0; 1024]);
        self.with_bytes(bytes)
    }

    fn with_bytes(&self, bytes: Vec<u8>) -> Tensor {
        let values = self.0.iter().flat_map(|group| group.numbers.map(|number| group.scale * f64::from(number)));
        Tensor { values: values.collect(), bytes }
    }
}

impl Group {
    /// Four bytes: the scale as a float, or the scale and the sum as halves.
    fn header(&self, element: Element) -> Vec<u8> {
        let sum = self.scale * self.numbers.map(f64::from).iter().sum::<f64>();
        if element == F32 { F32.encode(self.scale) } else { Tensor::new(F16, [self.scale, sum]).bytes }
    }

    fn bytes(&self) -> Vec<u8> {
        self.numbers.map(|number| number as u8).to_vec()
    }
}
