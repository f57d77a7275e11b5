//! Which elements of a matrix each thread holds.
//!
//! One rule gives every layout of `mma` but one. A matrix is a stack of *lines*: the rows of A and of the accumulators,
//! and the columns of B. It is cut into tiles of eight lines. Four threads share each line of a tile, and each has a
//! *run* of neighbouring elements from it. The manual leaves the layouts of `wmma` open. They follow the same rule,
//! which for the 16 × 16 shapes is what `sm_80` is known to do.

use raddle_base::Result;

use crate::decode::Decoder;
use crate::instructions::arithmetic::Range;
use crate::instructions::arithmetic::format::Format;
use crate::instructions::arithmetic::real::Rounding;
use crate::lanes::{Row, WARP};
use crate::types::Type;

/// A is `m` × `k`, B is `k` × `n`, and the accumulators are `m` × `n`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl Shape {
    pub fn take(decoder: &mut Decoder) -> Result<Self> {
        let read = |name: &str| {
            let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
            let (n, k) = rest.split_once('k')?;
            let size =
                |digits: &str, most| digits.parse().ok().filter(|&size: &usize| size.is_power_of_two() && size <= most);
            Some(Self { m: size(m, 32)?, n: size(n, 32)?, k: size(k, 256)? })
        };
        decoder.modifier(read).ok_or_else(|| decoder.unsupported())
    }
}

/// The type of a matrix's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    Float(Format),
    Signed(u32),
    Unsigned(u32),
}

impl Element {
    pub const HALF: Self = Self::Float(Format::HALF);
    pub const DOUBLE: Self = Self::Float(Format::DOUBLE);
    pub const BIT: Self = Self::Unsigned(1);

    pub const SPELLINGS: &[(&str, Self)] = &[
        ("e4m3", Self::Float(Format::E4M3)),
        ("e5m2", Self::Float(Format::E5M2)),
        ("f16", Self::HALF),
        ("bf16", Self::Float(Format::BFLOAT)),
        ("tf32", Self::Float(Format::TENSOR)),
        ("f32", Self::Float(Format::SINGLE)),
        ("f64", Self::DOUBLE),
        ("b1", Self::BIT),
        ("u4", Self::Unsigned(4)),
        ("s4", Self::Signed(4)),
        ("u8", Self::Unsigned(8)),
        ("s8", Self::Signed(8)),
        ("s32", Self::Signed(32)),
    ];

    pub fn bits(self) -> usize {
        match self {
            Self::Float(format) => format.bits() as usize,
            Self::Signed(bits) | Self::Unsigned(bits) => bits as usize,
        }
    }

    /// How many of them a register holds.
    pub fn per_register(self) -> usize {
        (32 / self.bits()).max(1)
    }

    /// The type of such a register, as far as constants care.
    pub fn register(self) -> Type {
        match self {
            Self::DOUBLE => Type::F64,
            Self::Float(format) if format.bits() == 32 => Type::F32,
            _ => Type::B32,
        }
    }

    /// Every element is a double exactly, and so is every sum of products of integers.
    #[inline]
    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Float(format) => format.to_f64(bits),
            Self::Signed(width) => Range::new(width, true).extend(bits) as i64 as f64,
            Self::Unsigned(width) => Range::new(width, false).extend(bits) as f64,
        }
    }

    /// Floats are rounded to nearest, and integers wrap.
    #[inline]
    fn encode(self, value: f64) -> u64 {
        match self {
            Self::Float(format) => format.encode(value.into(), Rounding::NearestEven),
            Self::Signed(width) | Self::Unsigned(width) => Range::new(width, false).extend(value as i64 as u64),
        }
    }
}

/// A matrix's part in `D = A × B + C`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    A,
    B,
    Accumulator,
}

/// Whether `.row` and `.col` put the elements of a row next to each other.
pub(super) const ORDERS: &[(&str, bool)] = &[("row", true), ("col", false)];

/// How a matrix is spread over a warp.
pub(super) struct Fragment {
    pub element: Element,
    pub lines: usize,
    /// The elements in a line.
    pub length: usize,
    pub run: usize,
    /// For each of a thread's elements, and each lane, its index in the matrix, line after line.
    places: Vec<[u16; WARP]>,
}

impl Fragment {
    /// The usual layout, if the tiles fit the matrix.
    pub fn tiled(shape: Shape, role: Role, element: Element) -> Option<Self> {
        let (lines, length, run) = match role {
            Role::A => (shape.m, shape.k, element.per_register()),
            Role::B => (shape.n, shape.k, element.per_register()),
            Role::Accumulator => (shape.m, shape.n, 2),
        };
        let (down, across) = (lines / 8, length / (4 * run));
        (down > 0 && across > 0 && run >= element.per_register()).then(|| {
            Self::new(element, (lines, length, run), |index, lane| {
                let tile = index / run;
                let (y, x) = if role == Role::B { (tile / across, tile % across) } else { (tile % down, tile / down) };
                (y * 8 + lane / 4, (x * 4 + lane % 4) * run + index % run)
            })
        })
    }

    /// The layout of `mma.m8n8k4` on halves. That makes four products at once, whose matrices are stacked here.
    pub fn stacked(role: Role, element: Element, is_by_rows: bool) -> Self {
        let length = if role == Role::Accumulator { 8 } else { 4 };
        Self::new(element, (32, length, 1), |index, lane| {
            let (line, place) = match role {
                Role::Accumulator if element != Element::HALF => (lane & 1 | index & 2, index & 5 | lane & 2),
                _ if is_by_rows == (role == Role::B) => (index, lane % 4),
                _ => (lane % 4, index),
            };
            (lane / 4 % 4 * 8 + lane / 16 * 4 + line, place)
        })
    }

    fn new(
        element: Element,
        (lines, length, run): (usize, usize, usize),
        locate: impl Fn(usize, usize) -> (usize, usize),
    ) -> Self {
        let flat = |(line, place)| (line * length + place) as u16;
        let places = (0..lines * length / WARP).map(|index| std::array::from_fn(|lane| flat(locate(index, lane))));
        Self { element, lines, length, run, places: places.collect() }
    }

    /// The registers that each thread needs.
    pub fn registers(&self) -> usize {
        self.places.len() / self.element.per_register()
    }

    /// The registers that `wmma` names. Its A and B of halves always have eight, and repeat themselves to fill them.
    pub fn named_registers(&self, role: Role) -> usize {
        if self.element == Element::HALF && role != Role::Accumulator {
            self.registers().max(8)
        } else {
            self.registers()
        }
    }

    /// The line of a thread's element, and its place in that line.
    pub fn locate(&self, index: usize, lane: usize) -> (usize, usize) {
        let flat = usize::from(self.places[index][lane]);
        (flat / self.length, flat % self.length)
    }

    /// The whole matrix, line after line.
    pub fn gather(&self, registers: &[Row]) -> Vec<f64> {
        let mut matrix = vec![0.0; self.lines * self.length];
        for (register, shift, places) in self.fields() {
            for (&place, bits) in places.iter().zip(registers[register].iter()) {
                matrix[usize::from(place)] = self.element.decode(bits >> shift);
            }
        }
        matrix
    }

    /// The reverse of [`Self::gather`].
    pub fn scatter(&self, matrix: &[f64], registers: &mut [Row]) {
        registers.fill(Row::ZERO);
        for (register, shift, places) in self.fields() {
            for (&place, bits) in places.iter().zip(registers[register].iter_mut()) {
                *bits |= self.element.encode(matrix[usize::from(place)]) << shift;
            }
        }
    }

    /// For each of a thread's elements: its register, its lowest bit there, and its places.
    fn fields(&self) -> impl Iterator<Item = (usize, usize, &[u16; WARP])> {
        let (count, bits) = (self.element.per_register(), self.element.bits());
        self.places.iter().enumerate().map(move |(index, places)| (index / count, index % count * bits, places))
    }
}
