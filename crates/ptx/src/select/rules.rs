//! The selection table: an operation, its types and its least target give a sequence of instructions.
//!
//! The rows of an opcode stand together, cheapest first, so the first that matches wins. What has no row is the
//! legalizer's work. Only a template's last instruction writes the result, which may share a register with an operand.
//! In a template:
//!
//! | | stands for |
//! |---|---|
//! | `$d`, `$a`, `$b`, `$c` | the result, and the operands that the row's [`Pattern`] gives |
//! | `$t`, `$u`, `$x` | a spare register like the result's, like the first operand's, and of 32 bits |
//! | `$w`, `$v` | the width of the result's register, and of the first operand's |
//! | `$n`, `$m`, `$k` | the first operand's own width, the mask of so many bits, and `$w` less `$n` |
//! | `$P` | two to the power of the constant `$b` |
//! | `$D`, `$S` | the floating-point type of the result, and of the first operand |
//! | `$C` | the comparison, and for integers whether it is signed |
//! | `$f` | `.ftz`, if a `float` is involved and subnormals are flushed |
//! | `$r` | `.rn`, if ptxas must not fuse the operation |
//! | `$q`, `$Q`, `$s` | the precision of a `float` division, reciprocal and square root |

use raddle_ir::Opcode::*;

use super::Pattern::*;
use super::template::segments;
use super::{Rule, Types};
use crate::Needs;

const I1: Types = Types::I1;
const I8: Types = Types::I8;
const I16: Types = Types::I16;
const I32: Types = Types::I32;
const I64: Types = Types::I64;
const ODD: Types = Types::ODD;
const F16: Types = Types::F16;
const BF16: Types = Types::BF16;
const F32: Types = Types::F32;
const F64: Types = Types::F64;
const BF16X2: Types = Types::BF16X2;

/// The integers that fill their register.
const FULL: Types = I16.with(I32).with(I64);
/// The integers of 2 to 64 bits. Operations that carry nothing downwards take them all.
const INTS: Types = FULL.with(I8).with(ODD);
const BITS: Types = INTS.with(Types::I16X2);
const HALVES: Types = F16.with(Types::F16X2);
const BFLOATS: Types = BF16.with(BF16X2);
const FLOATS: Types = F32.with(F64);

const ALL: Needs = Needs::NOTHING;
const PTX65: Needs = Needs::NOTHING.ptx(6, 5);
const SM80: Needs = Needs::sm(80).ptx(7, 0);
const SM90: Needs = Needs::sm(90).ptx(7, 8);

macro_rules! rules {
    ($($opcode:ident $($result:ident)|+ $(< $($source:ident)|+)?, $needs:ident, $pattern:ident, $template:literal;)*) => {
        &[$(Rule {
            opcode: $opcode,
            results: Types::NONE$(.with($result))+,
            sources: rules!(@sources $($($source)+)?),
            needs: $needs,
            pattern: $pattern,
            template: &const { segments::<{ segments::<0>($template).1 }>($template).0 },
        }),*]
    };
    (@sources) => { Types::ANY };
    (@sources $($source:ident)+) => { Types::NONE$(.with($source))+ };
}

/// Each row: the opcode, the result's types `<` the first operand's, the least target, the pattern, the template.
pub(super) const RULES: &[Rule] = rules! {
    Add         INTS,               ALL,   MultiplyAdd,   "mad.lo.s$w $d, $a, $b, $c";
    Add         INTS,               ALL,   Plain,         "add.s$w $d, $a, $b";
    Add         I1,                 ALL,   Plain,         "xor.pred $d, $a, $b";
    PtrAdd      I32|I64,            ALL,   Plain,         "add.s$w $d, $a, $b";
    Sub         INTS,               ALL,   Plain,         "sub.s$w $d, $a, $b";
    Sub         I1,                 ALL,   Plain,         "xor.pred $d, $a, $b";
    Mul         I64,                ALL,   SignedWords,   "mul.wide.s32 $d, $a, $b";
    Mul         I64,                ALL,   UnsignedWords, "mul.wide.u32 $d, $a, $b";
    Mul         INTS,               ALL,   Plain,         "mul.lo.s$w $d, $a, $b";
    Mul         I1,                 ALL,   Plain,         "and.pred $d, $a, $b";
    UDiv        FULL,               ALL,   Plain,         "div.u$w $d, $a, $b";
    SDiv        FULL,               ALL,   Plain,         "div.s$w $d, $a, $b";
    URem        FULL,               ALL,   Plain,         "rem.u$w $d, $a, $b";
    SRem        FULL,               ALL,   Plain,         "rem.s$w $d, $a, $b";
    And         BITS,               ALL,   Plain,         "and.b$w $d, $a, $b";
    And         I1,                 ALL,   Plain,         "and.pred $d, $a, $b";
    Or          BITS,               ALL,   Plain,         "or.b$w $d, $a, $b";
    Or          I1,                 ALL,   Plain,         "or.pred $d, $a, $b";
    Xor         INTS,               ALL,   Complement,    "not.b$w $d, $a";
    Xor         BITS,               ALL,   Plain,         "xor.b$w $d, $a, $b";
    Xor         I1,                 ALL,   Complement,    "not.pred $d, $a";
    Xor         I1,                 ALL,   Plain,         "xor.pred $d, $a, $b";
    Shl         I64,                ALL,   SignedScale,   "mul.wide.s32 $d, $a, $P";
    Shl         I64,                ALL,   UnsignedScale, "mul.wide.u32 $d, $a, $P";
    Shl         INTS,               ALL,   ConstantCount, "shl.b$w $d, $a, $b";
    Shl         I32,                ALL,   Plain,         "shl.b32 $d, $a, $b";
    Shl         I16|I64,            ALL,   Plain,         "cvt.u32.u$w $x, $b; shl.b$w $d, $a, $x";
    LShr        FULL,               ALL,   ConstantCount, "shr.u$w $d, $a, $b";
    LShr        I32,                ALL,   Plain,         "shr.u32 $d, $a, $b";
    LShr        I16|I64,            ALL,   Plain,         "cvt.u32.u$w $x, $b; shr.u$w $d, $a, $x";
    AShr        FULL,               ALL,   ConstantCount, "shr.s$w $d, $a, $b";
    AShr        I32,                ALL,   Plain,         "shr.s32 $d, $a, $b";
    AShr        I16|I64,            ALL,   Plain,         "cvt.u32.u$w $x, $b; shr.s$w $d, $a, $x";
    UMulHigh    FULL,               ALL,   Plain,         "mul.hi.u$w $d, $a, $b";
    SMulHigh    FULL,               ALL,   Plain,         "mul.hi.s$w $d, $a, $b";
    UMin        FULL,               ALL,   Plain,         "min.u$w $d, $a, $b";
    UMax        FULL,               ALL,   Plain,         "max.u$w $d, $a, $b";
    SMin        FULL,               ALL,   Plain,         "min.s$w $d, $a, $b";
    SMax        FULL,               ALL,   Plain,         "max.s$w $d, $a, $b";
    SAddSat     I32,                ALL,   Plain,         "add.sat.s32 $d, $a, $b";
    SSubSat     I32,                ALL,   Plain,         "sub.sat.s32 $d, $a, $b";
    Abs         FULL,               ALL,   Plain,         "abs.s$w $d, $a";
    Ctlz        I32,                ALL,   Plain,         "clz.b32 $d, $a";
    Ctlz        I64,                ALL,   Plain,         "clz.b64 $x, $a; cvt.u64.u32 $d, $x";
    Ctpop       I32,                ALL,   Plain,         "popc.b32 $d, $a";
    Ctpop       I64,                ALL,   Plain,         "popc.b64 $x, $a; cvt.u64.u32 $d, $x";
    BitReverse  I32|I64,            ALL,   Plain,         "brev.b$w $d, $a";
    ByteSwap    I32,                ALL,   Plain,         "prmt.b32 $d, $a, 0, 0x0123";
    Fshl        I32,                ALL,   Plain,         "shf.l.wrap.b32 $d, $b, $a, $c";
    Fshr        I32,                ALL,   Plain,         "shf.r.wrap.b32 $d, $b, $a, $c";

    FAdd        FLOATS|HALVES,      ALL,   Plain,         "add$r$f.$D $d, $a, $b";
    FAdd        BFLOATS,            SM90,  Plain,         "add$r.$D $d, $a, $b";
    FAdd        BF16,               SM80,  Plain,         "mov.b16 $t, 0x3F80; fma.rn.$D $d, $a, $t, $b";
    FAdd        BF16X2,             SM80,  Plain,         "mov.b32 $t, 0x3F803F80; fma.rn.$D $d, $a, $t, $b";
    FSub        FLOATS|HALVES,      ALL,   Plain,         "sub$r$f.$D $d, $a, $b";
    FSub        BFLOATS,            SM90,  Plain,         "sub$r.$D $d, $a, $b";
    FSub        BF16,               SM80,  Plain,         "mov.b16 $t, 0xBF80; fma.rn.$D $d, $b, $t, $a";
    FSub        BF16X2,             SM80,  Plain,         "mov.b32 $t, 0xBF80BF80; fma.rn.$D $d, $b, $t, $a";
    FMul        FLOATS|HALVES,      ALL,   Plain,         "mul$r$f.$D $d, $a, $b";
    FMul        BFLOATS,            SM90,  Plain,         "mul$r.$D $d, $a, $b";
    FMul        BF16,               SM80,  Plain,         "mov.b16 $t, 0x8000; fma.rn.$D $d, $a, $b, $t";
    FMul        BF16X2,             SM80,  Plain,         "mov.b32 $t, 0x80008000; fma.rn.$D $d, $a, $b, $t";
    FDiv        F32,                ALL,   Reciprocal,    "rcp$Q$f.f32 $d, $a";
    FDiv        F32,                ALL,   Plain,         "div$q$f.f32 $d, $a, $b";
    FDiv        F64,                ALL,   Reciprocal,    "rcp.rn.f64 $d, $a";
    FDiv        F64,                ALL,   Plain,         "div.rn.f64 $d, $a, $b";
    MinNum      FLOATS,             ALL,   Plain,         "min$f.$D $d, $a, $b";
    MinNum      HALVES|BFLOATS,     SM80,  Plain,         "min.$D $d, $a, $b";
    MaxNum      FLOATS,             ALL,   Plain,         "max$f.$D $d, $a, $b";
    MaxNum      HALVES|BFLOATS,     SM80,  Plain,         "max.$D $d, $a, $b";
    MinimumNum  FLOATS,             ALL,   Plain,         "min$f.$D $d, $a, $b";
    MinimumNum  HALVES|BFLOATS,     SM80,  Plain,         "min.$D $d, $a, $b";
    MaximumNum  FLOATS,             ALL,   Plain,         "max$f.$D $d, $a, $b";
    MaximumNum  HALVES|BFLOATS,     SM80,  Plain,         "max.$D $d, $a, $b";
    Minimum     F32|HALVES|BFLOATS, SM80,  Plain,         "min$f.NaN.$D $d, $a, $b";
    Maximum     F32|HALVES|BFLOATS, SM80,  Plain,         "max$f.NaN.$D $d, $a, $b";
    CopySign    FLOATS,             ALL,   Plain,         "copysign.$D $d, $b, $a";
    FNeg        FLOATS|HALVES,      ALL,   Plain,         "neg$f.$D $d, $a";
    FNeg        BFLOATS,            SM80,  Plain,         "neg.$D $d, $a";
    FAbs        FLOATS,             ALL,   Plain,         "abs$f.$D $d, $a";
    FAbs        HALVES,             PTX65, Plain,         "abs.$D $d, $a";
    FAbs        BFLOATS,            SM80,  Plain,         "abs.$D $d, $a";
    Sqrt        F32,                ALL,   Plain,         "sqrt$s$f.f32 $d, $a";
    Sqrt        F64,                ALL,   Plain,         "sqrt.rn.f64 $d, $a";
    Floor       FLOATS|F16,         ALL,   Plain,         "cvt.rmi$f.$D.$D $d, $a";
    Floor       BF16,               SM90,  Plain,         "cvt.rmi.$D.$D $d, $a";
    Ceil        FLOATS|F16,         ALL,   Plain,         "cvt.rpi$f.$D.$D $d, $a";
    Ceil        BF16,               SM90,  Plain,         "cvt.rpi.$D.$D $d, $a";
    RoundToZero FLOATS|F16,         ALL,   Plain,         "cvt.rzi$f.$D.$D $d, $a";
    RoundToZero BF16,               SM90,  Plain,         "cvt.rzi.$D.$D $d, $a";
    RoundEven   FLOATS|F16,         ALL,   Plain,         "cvt.rni$f.$D.$D $d, $a";
    RoundEven   BF16,               SM90,  Plain,         "cvt.rni.$D.$D $d, $a";
    Fma         FLOATS|HALVES,      ALL,   Plain,         "fma.rn$f.$D $d, $a, $b, $c";
    Fma         BFLOATS,            SM80,  Plain,         "fma.rn.$D $d, $a, $b, $c";

    Trunc       INTS < INTS,        ALL,   Plain,         "cvt.u$w.u$v $d, $a";
    Trunc       I1 < INTS,          ALL,   Plain,         "and.b$v $u, $a, 1; setp.ne.b$v $d, $u, 0";
    ZExt        INTS < I1,          ALL,   Plain,         "selp.u$w $d, 1, 0, $a";
    ZExt        INTS < FULL|I8,     ALL,   Plain,         "cvt.u$w.u$n $d, $a";
    ZExt        INTS < ODD,         ALL,   Plain,         "cvt.u$w.u$v $t, $a; and.b$w $d, $t, $m";
    SExt        INTS < I1,          ALL,   Plain,         "selp.s$w $d, -1, 0, $a";
    SExt        INTS < FULL|I8,     ALL,   Plain,         "cvt.s$w.s$n $d, $a";
    SExt        INTS < ODD,         ALL,   Plain,         "cvt.u$w.u$v $t, $a; shl.b$w $t, $t, $k; shr.s$w $d, $t, $k";
    FpTrunc     F32 < F64,          ALL,   Plain,         "cvt.rn$f.f32.f64 $d, $a";
    FpTrunc     F16 < FLOATS,       ALL,   Plain,         "cvt.rn.f16.$S $d, $a";
    FpTrunc     BF16 < F32,         SM80,  Plain,         "cvt.rn.bf16.f32 $d, $a";
    FpTrunc     BF16 < F64,         SM90,  Plain,         "cvt.rn.bf16.f64 $d, $a";
    FpExt       F64 < F32,          ALL,   Plain,         "cvt$f.f64.f32 $d, $a";
    FpExt       FLOATS < F16,       ALL,   Plain,         "cvt.$D.f16 $d, $a";
    FpExt       F32 < BF16,         ALL,   Plain,         "cvt.u32.u16 $t, $a; shl.b32 $d, $t, 16";
    FpToUi      INTS < FLOATS|F16,  ALL,   Plain,         "cvt.rzi$f.u$w.$S $d, $a";
    FpToSi      INTS < FLOATS|F16,  ALL,   Plain,         "cvt.rzi$f.s$w.$S $d, $a";
    UiToFp      FLOATS|F16 < FULL,  ALL,   Plain,         "cvt.rn.$D.u$n $d, $a";
    UiToFp      BF16 < FULL,        SM90,  Plain,         "cvt.rn.$D.u$n $d, $a";
    SiToFp      FLOATS|F16 < FULL,  ALL,   Plain,         "cvt.rn.$D.s$n $d, $a";
    SiToFp      BF16 < FULL,        SM90,  Plain,         "cvt.rn.$D.s$n $d, $a";

    ICmp        I1 < FULL,          ALL,   Plain,         "setp.$C$v $d, $a, $b";
    FCmp        I1 < FLOATS|F16,    ALL,   Plain,         "setp.$C$f.$S $d, $a, $b";
    FCmp        I1 < BF16,          SM90,  Plain,         "setp.$C.$S $d, $a, $b";
    Select      FLOATS < I1,        ALL,   Plain,         "selp.$D $d, $b, $c, $a";
    Select      BITS|HALVES|BFLOATS < I1, ALL, Plain,     "selp.b$w $d, $b, $c, $a";
};
