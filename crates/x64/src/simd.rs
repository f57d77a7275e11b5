//! The vector instructions of SSE2 and AVX2, and which operations they serve.
//!
//! A vector of 4 bytes up to a register's width is held in the low part of a register. A comparison gives a *mask*, whose
//! lanes are as wide as those that were compared, and have all bits set or none.

use raddle_ir::{FloatPredicate, Function, Opcode, Type, Value};

/// The vector instructions that code may use.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Vectors {
    /// Those of every processor, on 16 bytes.
    #[default]
    Sse2,
    /// On 32 bytes.
    Avx2,
}

/// How an instruction takes its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    One,
    Two,
    /// Two, in any order.
    Either,
    OneAndByte,
    TwoAndByte,
    /// A register and a byte. This is its extension of the opcode.
    Shift(u8),
}

pub struct Encoding {
    pub prefix: u8,
    /// 1 for the opcodes after `0F`, 2 after `0F 38`, and 3 after `0F 3A`.
    pub map: u8,
    pub opcode: u8,
    pub takes: Takes,
}

macro_rules! instructions {
    ($($name:ident $prefix:literal $map:literal $opcode:literal $takes:ident$(($digit:literal))?;)*) => {
        /// By its mnemonic. Only AVX2 has those that are not in the first map.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Simd { $($name),* }

        const ENCODINGS: &[Encoding] =
            &[$(Encoding { prefix: $prefix, map: $map, opcode: $opcode, takes: Takes::$takes$(($digit))? }),*];
    };
}

instructions! {
    Paddb 0x66 1 0xfc Either;  Paddw 0x66 1 0xfd Either;  Paddd 0x66 1 0xfe Either;  Paddq 0x66 1 0xd4 Either;
    Psubb 0x66 1 0xf8 Two;     Psubw 0x66 1 0xf9 Two;     Psubd 0x66 1 0xfa Two;     Psubq 0x66 1 0xfb Two;
    Paddsb 0x66 1 0xec Either; Paddsw 0x66 1 0xed Either; Paddusb 0x66 1 0xdc Either; Paddusw 0x66 1 0xdd Either;
    Psubsb 0x66 1 0xe8 Two;    Psubsw 0x66 1 0xe9 Two;    Psubusb 0x66 1 0xd8 Two;   Psubusw 0x66 1 0xd9 Two;
    Pmullw 0x66 1 0xd5 Either; Pmulld 0x66 2 0x40 Either; Pmuludq 0x66 1 0xf4 Either;
    Pmulhw 0x66 1 0xe5 Either; Pmulhuw 0x66 1 0xe4 Either;
    Pand 0x66 1 0xdb Either;   Pandn 0x66 1 0xdf Two;     Por 0x66 1 0xeb Either;    Pxor 0x66 1 0xef Either;
    Pminsb 0x66 2 0x38 Either; Pminsw 0x66 1 0xea Either; Pminsd 0x66 2 0x39 Either;
    Pmaxsb 0x66 2 0x3c Either; Pmaxsw 0x66 1 0xee Either; Pmaxsd 0x66 2 0x3d Either;
    Pminub 0x66 1 0xda Either; Pminuw 0x66 2 0x3a Either; Pminud 0x66 2 0x3b Either;
    Pmaxub 0x66 1 0xde Either; Pmaxuw 0x66 2 0x3e Either; Pmaxud 0x66 2 0x3f Either;
    Pabsb 0x66 2 0x1c One;     Pabsw 0x66 2 0x1d One;     Pabsd 0x66 2 0x1e One;
    Pcmpeqb 0x66 1 0x74 Either; Pcmpeqw 0x66 1 0x75 Either; Pcmpeqd 0x66 1 0x76 Either; Pcmpeqq 0x66 2 0x29 Either;
    Pcmpgtb 0x66 1 0x64 Two;   Pcmpgtw 0x66 1 0x65 Two;   Pcmpgtd 0x66 1 0x66 Two;   Pcmpgtq 0x66 2 0x37 Two;
    Psllw 0x66 1 0x71 Shift(6); Pslld 0x66 1 0x72 Shift(6); Psllq 0x66 1 0x73 Shift(6);
    Psrlw 0x66 1 0x71 Shift(2); Psrld 0x66 1 0x72 Shift(2); Psrlq 0x66 1 0x73 Shift(2);
    Psraw 0x66 1 0x71 Shift(4); Psrad 0x66 1 0x72 Shift(4);
    Psllvd 0x66 2 0x47 Two;    Psrlvd 0x66 2 0x45 Two;    Psravd 0x66 2 0x46 Two;

    Addps 0 1 0x58 Either;  Addpd 0x66 1 0x58 Either;  Subps 0 1 0x5c Two;  Subpd 0x66 1 0x5c Two;
    Mulps 0 1 0x59 Either;  Mulpd 0x66 1 0x59 Either;  Divps 0 1 0x5e Two;  Divpd 0x66 1 0x5e Two;
    Minps 0 1 0x5d Two;     Minpd 0x66 1 0x5d Two;     Maxps 0 1 0x5f Two;  Maxpd 0x66 1 0x5f Two;
    Sqrtps 0 1 0x51 One;    Sqrtpd 0x66 1 0x51 One;    Cmpps 0 1 0xc2 TwoAndByte; Cmppd 0x66 1 0xc2 TwoAndByte;
    Cvtdq2ps 0 1 0x5b One;  Cvttps2dq 0xf3 1 0x5b One; Cvtdq2pd 0xf3 1 0xe6 One; Cvttpd2dq 0x66 1 0xe6 One;
    Cvtps2pd 0 1 0x5a One;  Cvtpd2ps 0x66 1 0x5a One;

    Punpcklbw 0x66 1 0x60 Two; Punpcklwd 0x66 1 0x61 Two; Punpckldq 0x66 1 0x62 Two; Punpcklqdq 0x66 1 0x6c Two;
    Packsswb 0x66 1 0x63 Two;  Packssdw 0x66 1 0x6b Two;  Pshufd 0x66 1 0x70 OneAndByte; Permq 0x66 3 0x00 OneAndByte;
    Inserti128 0x66 3 0x38 TwoAndByte; Pshufb 0x66 2 0x00 Two; Psrldq 0x66 1 0x73 Shift(3);
    Pmovzxbw 0x66 2 0x30 One; Pmovzxbd 0x66 2 0x31 One; Pmovzxbq 0x66 2 0x32 One;
    Pmovzxwd 0x66 2 0x33 One; Pmovzxwq 0x66 2 0x34 One; Pmovzxdq 0x66 2 0x35 One;
    Pmovsxbw 0x66 2 0x20 One; Pmovsxbd 0x66 2 0x21 One; Pmovsxbq 0x66 2 0x22 One;
    Pmovsxwd 0x66 2 0x23 One; Pmovsxwq 0x66 2 0x24 One; Pmovsxdq 0x66 2 0x25 One;
    Pbroadcastb 0x66 2 0x78 One; Pbroadcastw 0x66 2 0x79 One; Pbroadcastd 0x66 2 0x58 One; Pbroadcastq 0x66 2 0x59 One;
}

impl Simd {
    pub fn encoding(self) -> &'static Encoding {
        &ENCODINGS[self as usize]
    }
}

/// The operations that are one instruction: for lanes of so many bytes, and of twice that, and so on.
const DIRECT: &[(Opcode, u32, &[Simd])] = {
    use {Opcode::*, Simd::*};
    &[
        (Add, 1, &[Paddb, Paddw, Paddd, Paddq]),
        (Sub, 1, &[Psubb, Psubw, Psubd, Psubq]),
        (SAddSat, 1, &[Paddsb, Paddsw]),
        (UAddSat, 1, &[Paddusb, Paddusw]),
        (SSubSat, 1, &[Psubsb, Psubsw]),
        (USubSat, 1, &[Psubusb, Psubusw]),
        (Mul, 2, &[Pmullw, Pmulld]),
        (SMulHigh, 2, &[Pmulhw]),
        (UMulHigh, 2, &[Pmulhuw]),
        (And, 1, &[Pand; 4]),
        (Or, 1, &[Por; 4]),
        (Xor, 1, &[Pxor; 4]),
        (SMin, 1, &[Pminsb, Pminsw, Pminsd]),
        (SMax, 1, &[Pmaxsb, Pmaxsw, Pmaxsd]),
        (UMin, 1, &[Pminub, Pminuw, Pminud]),
        (UMax, 1, &[Pmaxub, Pmaxuw, Pmaxud]),
        (Abs, 1, &[Pabsb, Pabsw, Pabsd]),
        (Shl, 4, &[Psllvd]),
        (LShr, 4, &[Psrlvd]),
        (AShr, 4, &[Psravd]),
        (FAdd, 4, &[Addps, Addpd]),
        (FSub, 4, &[Subps, Subpd]),
        (FMul, 4, &[Mulps, Mulpd]),
        (FDiv, 4, &[Divps, Divpd]),
        (Sqrt, 4, &[Sqrtps, Sqrtpd]),
    ]
};

/// The instruction that shifts each lane by a number.
pub fn shift(opcode: Opcode, ty: Type) -> Option<Simd> {
    use Simd::*;
    let forms: &[Simd] = match opcode {
        Opcode::Shl => &[Psllw, Pslld, Psllq],
        Opcode::LShr => &[Psrlw, Psrld, Psrlq],
        Opcode::AShr => &[Psraw, Psrad],
        _ => &[],
    };
    forms.get(column(ty).checked_sub(1)?).copied()
}

/// 0 for lanes of one byte, and up to 3 for those of eight.
pub fn column(ty: Type) -> usize {
    (ty.element().bits() / 8).ilog2() as usize
}

/// The byte of `cmpps` for a predicate, and whether it needs the operands swapped.
pub fn float_test(predicate: FloatPredicate) -> Option<(u8, bool)> {
    use FloatPredicate::*;
    let byte = |wanted| [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord].iter().position(|&it| it == wanted);
    byte(predicate).map(|it| (it as u8, false)).or_else(|| Some((byte(predicate.swapped())? as u8, true)))
}

/// The value that all lanes of a `BuildVector` have.
pub fn splatted(function: &Function, value: Value) -> Option<Value> {
    let first = (function.opcode(value) == Opcode::BuildVector).then(|| function.operand(value, 0))?;
    function.operands(value).all(|lane| lane == first).then_some(first)
}

impl Vectors {
    /// The width of its registers.
    pub fn bytes(self) -> u32 {
        if self == Self::Avx2 { 32 } else { 16 }
    }

    /// Whether a register holds a vector of this type.
    pub fn holds(self, ty: Type) -> bool {
        matches!(ty.element(), Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64)
            && ty.lanes() > 1
            && ty.lanes().is_power_of_two()
            && (4..=self.bytes()).contains(&ty.store_size())
    }

    /// The one instruction for an operation on lanes of a type.
    pub(crate) fn direct(self, opcode: Opcode, ty: Type) -> Option<Simd> {
        let &(_, least, forms) = DIRECT.iter().find(|row| row.0 == opcode)?;
        let simd = *forms.get(column(ty).checked_sub(least.ilog2() as usize)?)?;
        (self == Self::Avx2 || simd.encoding().map == 1).then_some(simd)
    }

    /// How many instructions an operation on vectors takes, unless it would go lane by lane.
    ///
    /// `from` is the type of its last operand, which is a scalar for a shift by a constant. A mask counts as held.
    /// For a `BuildVector` of the lanes of other vectors, it is the cost for each of those.
    pub fn cost(self, opcode: Opcode, ty: Type, from: Type) -> Option<u32> {
        use Opcode::*;
        let (is_avx, lane) = (self == Self::Avx2, from.element());
        let can_compare = is_avx || lane != Type::I64;
        let resizing = |from: Type, to: Type| match column(to).checked_sub(column(from)) {
            Some(steps) if is_avx => steps.min(1) as u32,
            Some(steps) => 2 * steps as u32,
            None => 3 * (column(from) - column(to)) as u32,
        };
        let (words, is_narrow) = (ty.with_element(Type::I32), |ty: Type| ty.element().bits() < 32);
        Some(match opcode {
            ICmp | FCmp if self.holds(from) && can_compare => 2,
            _ if !self.holds(ty) => return None,
            Shl | LShr | AShr if !from.is_vector() => shift(opcode, ty).map(|_| 1)?,
            SExt if lane == Type::I1 => 0,
            _ if !self.holds(from) => return None,
            _ if self.direct(opcode, ty).is_some() => opcode.cost().min(4),
            FNeg | FAbs | FpExt | FpTrunc | Load | Store => 1,
            Freeze | Bitcast => 0,
            BuildVector if is_avx => 2 * ty.store_size().div_ceil(16),
            Select | Abs if can_compare || opcode == Select => 3,
            SMin | SMax | UMin | UMax if can_compare => 5,
            Mul if lane == Type::I32 => 7,
            Trunc | ZExt | SExt => resizing(from, ty),
            SiToFp | UiToFp if is_narrow(from) || (opcode, lane) == (SiToFp, Type::I32) => 1 + resizing(from, words),
            FpToSi | FpToUi if is_narrow(ty) || (opcode, ty) == (FpToSi, words) => 1 + resizing(words, ty),
            _ => return None,
        })
    }

    /// Whether an operation that gives a vector has instructions as it stands.
    pub(crate) fn computes(self, function: &Function, value: Value) -> bool {
        use Opcode::*;
        let inst = function.inst(value);
        let Some(last) = function.operands(value).next_back() else { return false };
        let is_mask = |it| matches!(function.opcode(it), ICmp | FCmp) && self.computes(function, it);
        let mut from = function.ty(last);
        match inst.opcode {
            Shl | LShr | AShr if splatted(function, last).is_some_and(|it| function.as_constant(it).is_some()) => {
                from = from.element()
            }
            FCmp if float_test(inst.float_predicate()).is_none() => return false,
            Select if !is_mask(inst.args[0]) => return false,
            SExt if from.element() == Type::I1 && !is_mask(last) => return false,
            Load | Store => return false,
            _ => {}
        }
        inst.ty.is_vector() && self.cost(inst.opcode, inst.ty, from).is_some()
    }

    /// Whether a value of a legal function is in a register. Any other vector lies in a slot.
    pub(crate) fn packs(self, function: &Function, value: Value) -> bool {
        function.ty(value).is_vector()
            && match function.opcode(value) {
                Opcode::Phi | Opcode::Load | Opcode::BuildVector => self.holds(function.ty(value)),
                _ => self.computes(function, value),
            }
    }
}
