//! What is known of an instruction's value, from what is known of its operands.

use raddle_ir::Opcode::*;
use raddle_ir::{Flags, Inst, Opcode, Type};

use super::Known;

/// The windows of the address spaces start at multiples of this, so a cast between spaces keeps the bits below it.
const WINDOW_ALIGN: u64 = 256;

/// An interval of exact results, before they wrap.
type Hull = (i128, i128);

impl Known {
    /// The value of a pure instruction of a tracked type, unless it is poison. `operand` is asked by index.
    pub fn of_inst(inst: &Inst, operand: impl Fn(usize) -> Option<Self>) -> Self {
        Self::transfer(inst, operand).unwrap_or(Self::any(inst.ty.bits()))
    }

    #[inline]
    fn transfer(inst: &Inst, operand: impl Fn(usize) -> Option<Self>) -> Option<Self> {
        let any = Self::any(inst.ty.bits());
        Some(match inst.opcode {
            Add | Sub | Mul => operand(0)?.arithmetic(inst.opcode, inst.flags, &operand(1)?),
            PtrAdd => operand(0)?.arithmetic(Add, Flags::NONE, &operand(1)?),
            Shl | LShr | AShr => operand(0)?.shift(inst.opcode, inst.flags, &operand(1)?),
            And | Or | Xor => operand(0)?.logic(inst.opcode, &operand(1)?),
            UDiv | URem | SDiv | SRem => operand(0)?.division(inst.opcode, &operand(1)?)?,
            UMin | UMax | SMin | SMax | UMulHigh | USubSat => operand(0)?.bounded(inst.opcode, &operand(1)?),
            Abs => {
                let Self { smin, smax, .. } = operand(0)?;
                Self::between(any.bits, smin.max(0) as u64, smin.unsigned_abs().max(smax.unsigned_abs()))
            }
            Ctlz | Cttz | Ctpop => Self::between(any.bits, 0, any.bits.into()),
            ZExt if inst.flags.contains(Flags::NON_NEGATIVE) => {
                let narrow = operand(0)?;
                Self { smin: narrow.smin.max(0), ..narrow }.tightened_or_any().resized(ZExt, any.bits)
            }
            ZExt | SExt | Trunc => operand(0)?.resized(inst.opcode, any.bits),
            PtrToInt | IntToPtr => operand(0)?,
            AddrSpaceCast => {
                let (from, kept) = (operand(0)?, WINDOW_ALIGN - 1);
                Self { zeros: from.zeros & kept, ones: from.ones & kept, ..any }.tightened_or_any()
            }
            ICmp => Self::constant(Type::I1.bits(), operand(0)?.compare(inst.int_predicate(), &operand(1)?)?.into()),
            Select => match operand(0)?.as_constant() {
                Some(bit) => operand(2 - bit as usize)?,
                None => operand(1)?.union(&operand(2)?),
            },
            // `Freeze` is among these: it may turn poison into anything.
            _ => any,
        })
    }

    /// Which of `NSW` and `NUW` hold for an `Add`, `Sub`, `Mul` or `Shl` of these.
    pub fn no_wrap(&self, opcode: Opcode, other: &Self) -> Flags {
        let (any, [unsigned, signed]) = (Self::any(self.bits), self.hulls(opcode, other));
        Flags::NUW.when(unsigned.0 >= 0 && unsigned.1 <= any.umax.into())
            | Flags::NSW.when(signed.0 >= any.smin.into() && signed.1 <= any.smax.into())
    }

    /// The result of a `Trunc`, `ZExt` or `SExt`.
    pub fn resized(&self, opcode: Opcode, bits: u32) -> Self {
        let any = Self::any(bits);
        let result = match opcode {
            ZExt => Self { zeros: self.zeros | any.umax & !self.mask(), ones: self.ones, ..any }
                .within_unsigned((self.umin.into(), self.umax.into())),
            SExt => {
                let [zeros, ones] = [self.zeros, self.ones].map(|known| self.signed(known) as u64 & any.umax);
                Self { zeros, ones, smin: self.smin, smax: self.smax, ..any }
            }
            _ => Self { zeros: self.zeros & any.umax, ones: self.ones & any.umax, ..any }
                .within_unsigned((self.umin.into(), self.umax.into()))
                .within_signed((self.smin.into(), self.smax.into())),
        };
        result.tightened_or_any()
    }

    /// The exact results of an `Add`, `Sub`, `Mul` or `Shl`: on unsigned operands, and on signed ones.
    #[inline]
    fn hulls(&self, opcode: Opcode, other: &Self) -> [Hull; 2] {
        let of = |known: &Self| -> [Hull; 2] {
            [(known.umin.into(), known.umax.into()), (known.smin.into(), known.smax.into())]
        };
        let power = |count: u64| 1 << count.min(u64::from(self.bits) - 1);
        let (left, right) =
            (of(self), if opcode == Shl { [(power(other.umin), power(other.umax)); 2] } else { of(other) });
        [0, 1].map(|order| {
            let ((a, b), (c, d)) = (left[order], right[order]);
            match opcode {
                Add => (a + c, b + d),
                Sub => (a - d, b - c),
                // Only unsigned products can be too large, and then the hull is too wide to say anything.
                _ if order == 0 => b.checked_mul(d).map_or((0, i128::MAX), |most| (a * c, most)),
                _ => ((a * c).min(a * d).min(b * c).min(b * d), (a * c).max(a * d).max(b * c).max(b * d)),
            }
        })
    }

    /// With the unsigned interval that `hull` wraps to, if that is in one piece.
    #[inline]
    fn within_unsigned(self, (least, most): Hull) -> Self {
        let is_one_piece = least >> self.bits == most >> self.bits;
        if is_one_piece {
            Self { umin: least as u64 & self.mask(), umax: most as u64 & self.mask(), ..self }
        } else {
            self
        }
    }

    /// With the signed interval that `hull` wraps to, if that is in one piece.
    #[inline]
    fn within_signed(self, (least, most): Hull) -> Self {
        let half = 1 << (self.bits - 1);
        let is_one_piece = (least + half) >> self.bits == (most + half) >> self.bits;
        if is_one_piece {
            Self { smin: self.signed(least as u64), smax: self.signed(most as u64), ..self }
        } else {
            self
        }
    }

    /// An `Add`, `Sub`, `Mul` or `Shl`.
    pub(super) fn arithmetic(&self, opcode: Opcode, flags: Flags, other: &Self) -> Self {
        let (any, [mut unsigned, mut signed]) = (Self::any(self.bits), self.hulls(opcode, other));
        let clamped = |(least, most): Hull, low: i128, high: i128| (least.clamp(low, high), most.clamp(low, high));
        if flags.contains(Flags::NUW) {
            unsigned = clamped(unsigned, 0, any.umax.into());
        }
        if flags.contains(Flags::NSW) {
            signed = clamped(signed, any.smin.into(), any.smax.into());
        }
        let below = |count: u32| !u64::MAX.unbounded_shl(count);
        let (zeros, ones) = match (opcode, other.as_constant()) {
            (Add, _) => self.sum_bits(other.zeros, other.ones, 0),
            (Sub, _) => self.sum_bits(other.ones, other.zeros, 1),
            (Mul, _) => (below(self.trailing_zeros() + other.trailing_zeros()), 0),
            (_, Some(count @ ..64)) => (self.zeros << count | below(count as u32), self.ones << count),
            _ => (below(self.trailing_zeros() + other.umin.min(64) as u32), 0),
        };
        let result = Self { zeros: zeros & any.umax, ones: ones & any.umax, ..any };
        result.within_unsigned(unsigned).within_signed(signed).tightened_or_any()
    }

    /// The zeros and ones of a sum. A carry is known where the least and the greatest sum agree on it.
    #[inline]
    fn sum_bits(&self, zeros: u64, ones: u64, carry: u64) -> (u64, u64) {
        let least = self.ones.wrapping_add(ones).wrapping_add(carry);
        let most = (!self.zeros).wrapping_add(!zeros).wrapping_add(carry);
        let known = (self.zeros | self.ones) & (zeros | ones) & !(least ^ most);
        (known & !least, known & least)
    }

    fn shift(&self, opcode: Opcode, flags: Flags, count: &Self) -> Self {
        if opcode == Shl {
            return self.arithmetic(Shl, flags, count);
        }
        let any = Self::any(self.bits);
        let [least, most] = [count.umin, count.umax].map(|count| count.min(u64::from(self.bits) - 1));
        let [zeros, ones] = [self.zeros, self.ones].map(|known| match opcode {
            _ if least != most => 0,
            LShr => known >> least,
            _ => (self.signed(known) >> least) as u64 & any.umax,
        });
        let result = match opcode {
            LShr => Self { umin: self.umin >> most, umax: self.umax >> least, ..any },
            _ => Self {
                smin: (self.smin >> least).min(self.smin >> most),
                smax: (self.smax >> least).max(self.smax >> most),
                ..any
            },
        };
        Self { zeros, ones, ..result }.tightened_or_any()
    }

    fn logic(&self, opcode: Opcode, other: &Self) -> Self {
        let any = Self::any(self.bits);
        let result = match opcode {
            And => Self {
                zeros: self.zeros | other.zeros,
                ones: self.ones & other.ones,
                umax: self.umax.min(other.umax),
                ..any
            },
            Or => Self {
                zeros: self.zeros & other.zeros,
                ones: self.ones | other.ones,
                umin: self.umin.max(other.umin),
                umax: self.umax.saturating_add(other.umax).min(any.umax),
                ..any
            },
            _ => Self {
                zeros: self.zeros & other.zeros | self.ones & other.ones,
                ones: self.zeros & other.ones | self.ones & other.zeros,
                ..any
            },
        };
        // The result has as many copies of its sign as both operands have.
        let magnitude = [self.smin, self.smax, other.smin, other.smax].map(|end| (end ^ end >> 63) as u64);
        let limit = u64::MAX.unbounded_shr(magnitude.into_iter().fold(0, |all, end| all | end).leading_zeros()) as i64;
        Self { smin: !limit, smax: limit, ..result }.tightened_or_any()
    }

    /// Division by zero is undefined, so the divisor is taken to be something else.
    fn division(&self, opcode: Opcode, divisor: &Self) -> Option<Self> {
        let any = Self::any(self.bits);
        let is_unsigned = matches!(opcode, UDiv | URem) || self.is_non_negative() && divisor.is_non_negative();
        let result = match opcode {
            UDiv | SDiv if is_unsigned => {
                Self { umin: self.umin.checked_div(divisor.umax)?, umax: self.umax / divisor.umin.max(1), ..any }
            }
            _ if is_unsigned => Self { umax: self.umax.min(divisor.umax.checked_sub(1)?), ..any },
            SDiv if divisor.is_non_negative() => {
                let least = divisor.smin.max(1);
                Self { smin: (self.smin / least).min(0), smax: (self.smax / least).max(0), ..any }
            }
            SDiv => {
                let most = self.smin.checked_neg()?.max(self.smax).min(any.smax);
                Self { smin: self.smin.min(-most), smax: most, ..any }
            }
            _ => {
                let most = divisor.smin.unsigned_abs().max(divisor.smax.unsigned_abs()).checked_sub(1)? as i64;
                Self { smin: self.smin.clamp(-most, 0), smax: self.smax.clamp(0, most), ..any }
            }
        };
        Some(result.tightened_or_any())
    }

    /// The operations whose ends are those of their operands' ends.
    fn bounded(&self, opcode: Opcode, other: &Self) -> Self {
        let (either, any) = (self.union(other), Self::any(self.bits));
        let high = |a: u64, b: u64| ((u128::from(a) * u128::from(b)) >> self.bits) as u64;
        let result = match opcode {
            UMin => Self { umax: self.umax.min(other.umax), ..either },
            UMax => Self { umin: self.umin.max(other.umin), ..either },
            SMin => Self { smax: self.smax.min(other.smax), ..either },
            SMax => Self { smin: self.smin.max(other.smin), ..either },
            UMulHigh => Self { umin: high(self.umin, other.umin), umax: high(self.umax, other.umax), ..any },
            _ => Self { umin: self.umin.saturating_sub(other.umax), umax: self.umax.saturating_sub(other.umin), ..any },
        };
        result.tightened_or_any()
    }
}
