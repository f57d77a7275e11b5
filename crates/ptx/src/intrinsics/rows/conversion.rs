//! Conversions between number formats, and moves.

use super::{BLACKWELL_SPECIFIC, SM_80, SM_90, SM_100};
use crate::intrinsics::table::{Choice, Family, Row, case, choice, refuse, row};
use crate::target::Needs;

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    choice(
        "int | ptx | type",
        &[case("i | s32 | i32"), case("ui | u32 | i32"), case("ll | s64 | i64"), case("ull | u64 | i64")],
    ),
    choice(
        "cast | to | from | bits",
        &[
            case("f2i  | i32 | f32 | 32"),
            case("i2f  | f32 | i32 | 32"),
            case("d2ll | i64 | f64 | 64"),
            case("ll2d | f64 | i64 | 64"),
        ],
    ),
    choice(
        "moved | type | ptx",
        &[
            case("i16    | i16 | b16"),
            case("i32    | i32 | b32"),
            case("i64    | i64 | b64"),
            case("float  | f32 | f32"),
            case("double | f64 | f64"),
        ],
    ),
    choice("narrow", &[case("f16"), case("bf16")]),
    choice("finite", &[case(""), case(".satfinite").needs(Needs::NOTHING.ptx(8, 1))]),
    choice("tf32_finite", &[case(""), case(".satfinite").needs(SM_100)]),
    choice("fp8", &[case("e4m3"), case("e5m2")]),
    choice("fp6", &[case("e2m3"), case("e3m2")]),
];

/// These conversions reached sm_89 in a later version than sm_90, so each has a row for either.
const FP8: Needs = Needs::sm(89).ptx(8, 1);
const STOCHASTIC: Needs = Needs::architecture(100).or(Needs::architecture(103)).or(Needs::architecture(107)).ptx(8, 7);

const ROWS: &[Row] = &[
    // Between floats and integers.
    row("f2<int>.<round><ftz>", "<int.type>(f32)", "cvt.<round>i<ftz>.<int.ptx>.f32 $0, $1;"),
    row("d2<int>.<round>", "<int.type>(f64)", "cvt.<round>i.<int.ptx>.f64 $0, $1;"),
    row("<int>2<to:f=f32|d=f64>.<round>", "<to>(<int.type>)", "cvt.<round>.<to>.<int.ptx> $0, $1;"),
    row("d2f.<round><ftz>", "f32(f64)", "cvt.<round><ftz>.f32.f64 $0, $1;"),
    // The same bits as another type.
    row("d2i.lo", "i32(%f64)", "{ .reg .b32 %high; mov.b64 {$0, %high}, $1; }"),
    row("d2i.hi", "i32(%f64)", "{ .reg .b32 %low; mov.b64 {%low, $0}, $1; }"),
    row("lohi.i2d", "f64(i32*2)", "mov.b64 $0, {$1, $2};"),
    row("bitcast.<cast>", "<cast.to>(<cast.from>)", "mov.b<cast.bits> $0, $1;"),
    row("move.<moved>", "<moved.type>(<moved.type>)", "mov.<moved.ptx> $0, $1;"),
    row("move.ptr*", "?space(?space)", "mov.u64 $0, $1;"),
    // Sixteen bits.
    row("h2f", "f32(i16)", "cvt.f32.f16 $0, $1;"),
    row("f2h.rn<ftz>", "i16(f32)", "cvt.rn<ftz>.f16.f32 $0, $1;"),
    row("f2f16.<round:rn|rz><finite>", "f16(f32)", "cvt.<round><finite>.f16.f32 $0, $1;"),
    row("f2<narrow>.<round:rn|rz><relu><finite>", "<narrow>(f32)", "cvt.<round><relu><finite>.<narrow>.f32 $0, $1;")
        .needs(SM_80),
    // Adding just under half a unit, and the last bit that stays, rounds ties to even.
    row(
        "f2bf16.rn",
        "bf16(%f32)",
        "{ .reg .b32 %sum; .reg .pred %nan; bfe.u32 %sum, $1, 16, 1; add.u32 %sum, %sum, $1; \
         add.u32 %sum, %sum, 0x7fff; shr.u32 %sum, %sum, 16; setp.nan.f32 %nan, $1, $1; \
         selp.b32 %sum, 0x7fff, %sum, %nan; cvt.u16.u32 $0, %sum; }",
    ),
    row(
        "ff2<narrow>x2.<round:rn|rz><relu><finite>",
        "<narrow>x2(f32*2)",
        "cvt.<round><relu><finite>.<narrow>x2.f32 $0, $1, $2;",
    )
    .needs(SM_80),
    row(
        "ff2f16x2.<round:rn|rz>",
        "f16x2(f32*2)",
        "{ .reg .b16 %low, %high; cvt.<round>.f16.f32 %high, $1; cvt.<round>.f16.f32 %low, $2; \
         mov.b32 $0, {%low, %high}; }",
    ),
    row(
        "ff2<narrow>x2.rs<relu><satfinite>",
        "<narrow>x2(f32*2 %i32)",
        "cvt.rs<relu><satfinite>.<narrow>x2.f32 $0, $1, $2, $3;",
    )
    .needs(STOCHASTIC),
    refuse("bf2h.rn<ftz>", "neither LLVM nor libNVVM gives it a meaning"),
    // TensorFloat-32.
    row("f2tf32.rna<finite>", "i32(f32)", "cvt.rna<finite>.tf32.f32 $0, $1;").needs(SM_80),
    row("f2tf32.<round:rn|rz><relu><tf32_finite>", "i32(f32)", "cvt.<round><relu><tf32_finite>.tf32.f32 $0, $1;")
        .needs(SM_90),
    // Eight bits and fewer.
    row("ff.to.<fp8>x2.rn<relu>", "i16(f32*2)", "cvt.rn.satfinite<relu>.<fp8>x2.f32 $0, $1, $2;").needs(SM_90),
    row("ff.to.<fp8>x2.rn<relu>", "i16(f32*2)", "cvt.rn.satfinite<relu>.<fp8>x2.f32 $0, $1, $2;").needs(FP8),
    row("f16x2.to.<fp8>x2.rn<relu>", "i16(f16x2)", "cvt.rn.satfinite<relu>.<fp8>x2.f16x2 $0, $1;").needs(SM_90),
    row("f16x2.to.<fp8>x2.rn<relu>", "i16(f16x2)", "cvt.rn.satfinite<relu>.<fp8>x2.f16x2 $0, $1;").needs(FP8),
    row("<fp8>x2.to.f16x2.rn<relu>", "f16x2(i16)", "cvt.rn<relu>.f16x2.<fp8>x2 $0, $1;").needs(SM_90),
    row("<fp8>x2.to.f16x2.rn<relu>", "f16x2(i16)", "cvt.rn<relu>.f16x2.<fp8>x2 $0, $1;").needs(FP8),
    row("ff.to.<fp6>x2.rn<relu>.satfinite", "i16(f32*2)", "cvt.rn.satfinite<relu>.<fp6>x2.f32 $0, $1, $2;")
        .needs(BLACKWELL_SPECIFIC),
    row("<fp6>x2.to.f16x2.rn<relu>", "f16x2(i16)", "cvt.rn<relu>.f16x2.<fp6>x2 $0, $1;").needs(BLACKWELL_SPECIFIC),
    row(
        "ff.to.e2m1x2.rn<relu>.satfinite",
        "i16(f32*2)",
        "{ .reg .b8 %pair; cvt.rn.satfinite<relu>.e2m1x2.f32 %pair, $1, $2; cvt.u16.u8 $0, %pair; }",
    )
    .needs(BLACKWELL_SPECIFIC),
    row(
        "e2m1x2.to.f16x2.rn<relu>",
        "f16x2(i16)",
        "{ .reg .b8 %pair; cvt.u8.u16 %pair, $1; cvt.rn<relu>.f16x2.e2m1x2 $0, %pair; }",
    )
    .needs(BLACKWELL_SPECIFIC),
    row("ff.to.ue8m0x2.<round:rz|rp><satfinite>", "i16(f32*2)", "cvt.<round><satfinite>.ue8m0x2.f32 $0, $1, $2;")
        .needs(BLACKWELL_SPECIFIC),
    row("bf16x2.to.ue8m0x2.<round:rz|rp><satfinite>", "i16(bf16x2)", "cvt.<round><satfinite>.ue8m0x2.bf16x2 $0, $1;")
        .needs(BLACKWELL_SPECIFIC),
    row("ue8m0x2.to.bf16x2", "bf16x2(i16)", "cvt.rn.bf16x2.ue8m0x2 $0, $1;").needs(BLACKWELL_SPECIFIC),
    row("f32x4.to.e2m1x4.rs<relu>.satfinite", "i16(f32x4 %i32)", "cvt.rs<relu>.satfinite.e2m1x4.f32 $0, $1, $2;")
        .needs(STOCHASTIC),
    // The result is four 16-bit registers, so each byte is widened to two.
    row(
        "f32x4.to.<format:e4m3|e5m2|e2m3|e3m2>x4.rs<relu>.satfinite",
        "i8x4(f32x4 %i32)",
        "{ .reg .b32 %bytes, %low, %high; .reg .b64 %lanes; cvt.rs<relu>.satfinite.<format>x4.f32 %bytes, $1, $2; \
         prmt.b32 %low, %bytes, 0, 0x4140; prmt.b32 %high, %bytes, 0, 0x4342; mov.b64 %lanes, {%low, %high}; \
         mov.b64 $0, %lanes; }",
    )
    .needs(STOCHASTIC),
];
