//! A warp's registers: each is a row with one 64-bit lane for each thread.
//!
//! A value stands in the low bits of its lane. The bits above it are unspecified, so readers drop them.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Deref, DerefMut, Sub, SubAssign};

/// The threads in a warp.
pub(crate) const WARP: usize = 32;

/// One register of a warp.
#[derive(Clone, Copy, Hash, Debug)]
#[repr(align(64))]
pub(crate) struct Row(pub [u64; WARP]);

impl Row {
    pub const ZERO: Self = Self::splat(0);
    /// What a register holds before it is written. Zero would hide too many mistakes.
    pub const GARBAGE: Self = Self::splat(0x7bad_7bad_7bad_7bad);

    pub const fn splat(value: u64) -> Self {
        Self([value; WARP])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> u64) -> Self {
        let mut row = Self::ZERO;
        for lane in 0..WARP {
            row[lane] = value(lane);
        }
        row
    }

    /// The lanes whose values pass a test.
    #[inline(always)]
    pub fn lanes_where(&self, test: impl Fn(u64) -> bool) -> Mask {
        let mut bits = 0;
        for lane in 0..WARP {
            bits |= u32::from(test(self[lane])) << lane;
        }
        Mask(bits)
    }

    /// The lanes that equal the one before.
    #[inline(always)]
    pub fn repeats(&self) -> Mask {
        Row::from_fn(|lane| self[lane] ^ self[lane.saturating_sub(1)]).lanes_where(|change| change == 0) - Mask::only(0)
    }

    /// Takes `lanes` from another row.
    #[inline(always)]
    pub fn blend(&mut self, other: &Self, lanes: Mask) {
        if lanes == Mask::ALL {
            *self = *other;
        } else if let Some(lane) = lanes.single() {
            self[lane] = other[lane];
        } else {
            for lane in 0..WARP {
                let taken = (u64::from(lanes.0) >> lane & 1).wrapping_neg();
                self[lane] ^= (self[lane] ^ other[lane]) & taken;
            }
        }
    }
}

impl Deref for Row {
    type Target = [u64; WARP];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// A set of lanes, or of a block's warps.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub(crate) struct Mask(pub u32);

impl Mask {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u32::MAX);

    #[inline]
    pub fn only(lane: usize) -> Self {
        Self(1 << lane)
    }

    /// The lanes below `count`.
    #[inline]
    pub fn below(count: usize) -> Self {
        Self(((1u64 << count.min(WARP)) - 1) as u32)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    #[inline]
    pub fn contains(self, lane: usize) -> bool {
        self.0 >> lane & 1 != 0
    }

    #[inline]
    pub fn covers(self, other: Self) -> bool {
        (other - self).is_empty()
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub fn first(self) -> Option<usize> {
        (!self.is_empty()).then(|| self.0.trailing_zeros() as usize % WARP)
    }

    /// Its lane, if it has only one. Serial sections are common enough to be worth a path of their own.
    #[inline]
    pub fn single(self) -> Option<usize> {
        self.first().filter(|_| self.0 & self.0.wrapping_sub(1) == 0)
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }

    /// Quicker than [`Self::iter`] on a full warp.
    #[inline(always)]
    pub fn each(self, visit: impl FnMut(usize)) {
        if self == Self::ALL { (0..WARP).for_each(visit) } else { self.iter().for_each(visit) }
    }

    /// Those of the lanes that pass a test.
    #[inline]
    pub fn filter(self, mut test: impl FnMut(usize) -> bool) -> Self {
        Self(self.iter().fold(0, |bits, lane| bits | u32::from(test(lane)) << lane))
    }
}

macro_rules! operator {
    ($trait:ident $method:ident, $assign:ident $assign_method:ident, |$a:ident, $b:ident| $result:expr) => {
        impl $trait for Mask {
            type Output = Self;

            #[inline]
            fn $method(self, Self($b): Self) -> Self {
                let $a = self.0;
                Self($result)
            }
        }

        impl $assign for Mask {
            #[inline]
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}

operator!(BitAnd bitand, BitAndAssign bitand_assign, |a, b| a & b);
operator!(BitOr bitor, BitOrAssign bitor_assign, |a, b| a | b);
operator!(Sub sub, SubAssign sub_assign, |a, b| a & !b);

/// Where an operand is: a row of the running function's frame, or of the kernel's constants.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Slot(u32);

impl Slot {
    const CONSTANT: u32 = 1 << 31;

    /// Every kernel's first constant.
    pub const ZERO: Self = Self::constant(0);

    pub const fn register(index: usize) -> Self {
        Self(index as u32)
    }

    pub const fn constant(index: usize) -> Self {
        Self(index as u32 | Self::CONSTANT)
    }
}

/// The rows that one call of a function can name.
pub(crate) struct Frame<'a> {
    pub registers: &'a mut [Row],
    pub constants: &'a [Row],
}

impl Frame<'_> {
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> &Row {
        let rows = if slot.0 & Slot::CONSTANT == 0 { &*self.registers } else { self.constants };
        &rows[(slot.0 & !Slot::CONSTANT) as usize]
    }

    #[inline(always)]
    pub fn copy(&mut self, to: Slot, from: Slot, lanes: Mask) {
        if from.0 & Slot::CONSTANT != 0 {
            self.registers[to.0 as usize].blend(&self.constants[(from.0 & !Slot::CONSTANT) as usize], lanes);
        } else if let Ok([to, from]) = self.registers.get_disjoint_mut([to.0 as usize, from.0 as usize]) {
            to.blend(from, lanes);
        }
    }

    /// A register's row. The decoder never makes a constant an output.
    #[inline(always)]
    pub fn get_mut(&mut self, slot: Slot) -> &mut Row {
        &mut self.registers[slot.0 as usize]
    }
}

/// A Rust type that can stand in a lane.
pub(crate) trait Lane: Copy + 'static {
    fn from_lane(bits: u64) -> Self;

    /// A signed integer is extended by its sign, so that it suits a register of any width.
    fn to_lane(self) -> u64;
}

macro_rules! lane {
    ($($ty:ty),* => |$bits:ident| $from:expr, |$value:ident| $to:expr) => {$(
        impl Lane for $ty {
            #[inline(always)]
            fn from_lane($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn to_lane(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

lane!(u8, u16, u32, u64, i8, i16, i32, i64 => |bits| bits as _, |value| value as _);
lane!(bool => |bits| bits & 1 != 0, |value| value.into());
lane!(f32 => |bits| Self::from_bits(bits as u32), |value| value.to_bits().into());
lane!(f64 => |bits| Self::from_bits(bits), |value| value.to_bits());
