//! The instructions on vectors. With AVX they have three addresses, and with SSE two.

use super::Emitter;
use super::encode::{Form, Place};
use crate::machine::Inst;
use crate::registers::{FLOAT_SCRATCH, Register};
use crate::simd::{Simd, Takes};

const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

impl Emitter<'_> {
    pub(super) fn packed(&mut self, inst: &Inst, simd: Simd, byte: u8) {
        let (home, size, takes) = (self.home(inst.result), inst.size, simd.encoding().takes);
        let (mut own, a) = (if let Place::Register(own) = home { own } else { FLOAT_SCRATCH }, self.place(inst.a));
        let (source, field, operand) = match takes {
            Takes::One | Takes::OneAndByte => (None, own, a),
            Takes::Shift(digit) => (Some(own), Register(digit), self.first_operand(a, own, size).into()),
            Takes::Two | Takes::Either | Takes::TwoAndByte => {
                let b = self.place(inst.b);
                let is_swapped = takes == Takes::Either && (b == own.into() || matches!(a, Place::Memory(_)));
                let (a, b) = if is_swapped { (b, a) } else { (a, b) };
                if !self.is_vex && b == own.into() && a != b {
                    own = FLOAT_SCRATCH;
                }
                (Some(self.first_operand(a, own, size)), own, b)
            }
        };
        let bytes = u8::from(matches!(takes, Takes::OneAndByte | Takes::TwoAndByte | Takes::Shift(_)));
        let form = Form::packed(simd.encoding(), size, source).wide_if(simd == Simd::Permq);
        self.encode_with(form, field, operand, byte.into(), bytes);
        self.assign(home, own.into(), size, FLOAT_SCRATCH);
    }

    /// Has it in a register, which with SSE must be the result's.
    fn first_operand(&mut self, operand: Place, own: Register, size: u8) -> Register {
        let register = match operand {
            _ if !self.is_vex => own,
            Place::Register(register) => register,
            _ => FLOAT_SCRATCH,
        };
        self.load(register, operand, size);
        register
    }

    /// Code that knows only SSE is slow until the upper halves of the registers are cleared.
    pub(super) fn before_other_code(&mut self) {
        if self.code.packed_size == 32 {
            self.buffer.extend(&VZEROUPPER);
        }
    }
}
