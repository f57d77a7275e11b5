//! Arithmetic on floats and integers, and bit manipulation.
//!
//! These name their own rounding and flushing: the compiler's options change only `sqrt.f`.

use super::{SM_75, SM_80, SM_90};
use crate::intrinsics::table::{Choice, Family, Row, case, choice, refuse, row};
use crate::target::Needs;

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    choice("float | type | ftz", &[case("f | f32 |"), case("ftz.f | f32 | .ftz"), case("d | f64 |")]),
    choice("half", &[case("f16"), case("f16x2")]),
    choice(
        "bfloat | bits | sign | magnitude",
        &[case("bf16 | b16 | 0x8000 | 0x7fff"), case("bf16x2 | b32 | 0x80008000 | 0x7fff7fff")],
    ),
    choice("nan | ptx", &[case("|"), case(".nan | .NaN").needs(SM_80)]),
    choice("xorsign", &[case(""), case(".xorsign.abs").needs(Needs::sm(86).ptx(7, 2))]),
    choice("clamp", &[case(""), case(".sat"), case(".relu").needs(SM_80)]),
    choice(
        "abs_type",
        &[
            case("f32"),
            case("f64"),
            case("f16").needs(HALF_ABS),
            case("f16x2").needs(HALF_ABS),
            case("bf16").needs(SM_80),
            case("bf16x2").needs(SM_80),
        ],
    ),
    choice("abs_ftz_type", &[case("f32"), case("f16").needs(HALF_ABS), case("f16x2").needs(HALF_ABS)]),
    choice("ex2_type", &[case("f32"), case("f16").needs(HALF_APPROX), case("f16x2").needs(HALF_APPROX)]),
    choice("ex2_ftz_type", &[case("f32"), case("bf16").needs(SM_90), case("bf16x2").needs(SM_90)]),
    choice(
        "int | ptx | type",
        &[
            case("i   | s32 | i32"),
            case("ui  | u32 | i32"),
            case("ll  | s64 | i64"),
            case("ull | u64 | i64"),
            case("s   | s16 | i16"),
            case("us  | u16 | i16"),
        ],
    ),
    choice("word | bits", &[case("i32 | 32"), case("i64 | 64")]),
    choice("shift_amount | ptx", &[case("0 |"), case("1 | .shiftamt")]),
    choice("way | forth | back", &[case("| shl | shr"), case(".right | shr | shl")]),
    choice("which_half | ptx", &[case("0 | lo"), case("1 | hi")]),
];

const HALF_ABS: Needs = Needs::NOTHING.ptx(6, 5);
const HALF_APPROX: Needs = SM_75.ptx(7, 0);
const NO_BFLOAT_MODE: &str = "PTX has no such mode for bfloat";

const ROWS: &[Row] = &[
    // Correctly rounded operations.
    row("fma.<round>.<float>", "<float.type>(<float.type>*3)", "fma.<round><float.ftz>.<float.type> $0, $1, $2, $3;"),
    row(
        "<op:add|mul|div>.<round>.<float>",
        "<float.type>(<float.type>*2)",
        "<op>.<round><float.ftz>.<float.type> $0, $1, $2;",
    ),
    row("<op:sqrt|rcp>.<round>.<float>", "<float.type>(<float.type>)", "<op>.<round><float.ftz>.<float.type> $0, $1;"),
    row("add.<round><ftz>.sat.f", "f32(f32*2)", "add.<round><ftz>.sat.f32 $0, $1, $2;"),
    row("fma.<round><ftz>.sat.f", "f32(f32*3)", "fma.<round><ftz>.sat.f32 $0, $1, $2, $3;"),
    row("fma.rn<ftz><clamp>.<half>", "<half>(<half>*3)", "fma.rn<ftz><clamp>.<half> $0, $1, $2, $3;"),
    row("fma.rn<relu>.<bfloat>", "<bfloat>(<bfloat>*3)", "fma.rn<relu>.<bfloat> $0, $1, $2, $3;").needs(SM_80),
    refuse("fma.rn.<mode:ftz|ftz.relu|ftz.sat|sat>.<bfloat>", NO_BFLOAT_MODE),
    row("sqrt.f", "f32(f32)", "sqrt<option.sqrt><option.ftz>.f32 $0, $1;"),
    // Approximations.
    row("<op:ex2|lg2|sin|cos|sqrt|rsqrt>.approx<ftz>.f", "f32(f32)", "<op>.approx<ftz>.f32 $0, $1;"),
    row("rsqrt.approx<ftz>.d", "f64(f64)", "rsqrt.approx<ftz>.f64 $0, $1;"),
    row("rcp.approx.ftz.<type:f=f32|d=f64>", "<type>(<type>)", "rcp.approx.ftz.<type> $0, $1;"),
    row("div.approx<ftz>.f", "f32(f32*2)", "div.approx<ftz>.f32 $0, $1, $2;"),
    row("div.full<ftz>", "f32(f32*2)", "div.full<ftz>.f32 $0, $1, $2;"),
    row("ex2.approx*", "?ex2_type(?ex2_type)", "ex2.approx.<ex2_type> $0, $1;"),
    row("ex2.approx.ftz*", "?ex2_ftz_type(?ex2_ftz_type)", "ex2.approx.ftz.<ex2_ftz_type> $0, $1;"),
    row("tanh.approx.f32", "f32(f32)", "tanh.approx.f32 $0, $1;").needs(HALF_APPROX),
    refuse("<op:ex2|lg2>.approx.d", "PTX has this approximation only for float"),
    // Rounding to an integer. Unlike C's `round`, this one takes ties to even.
    row(
        "<round:floor=rmi|ceil=rpi|trunc=rzi|round=rni>.<float>",
        "<float.type>(<float.type>)",
        "cvt.<round><float.ftz>.<float.type>.<float.type> $0, $1;",
    ),
    row("saturate.<float>", "<float.type>(<float.type>)", "cvt<float.ftz>.sat.<float.type>.<float.type> $0, $1;"),
    // Signs.
    row("fabs.<float>", "<float.type>(<float.type>)", "abs<float.ftz>.<float.type> $0, $1;"),
    row("fabs*", "?abs_type(?abs_type)", "abs.<abs_type> $0, $1;"),
    row("fabs*", "?bfloat(?bfloat)", "and.<bfloat.bits> $0, $1, <bfloat.magnitude>;"),
    row("fabs.ftz*", "?abs_ftz_type(?abs_ftz_type)", "abs.ftz.<abs_ftz_type> $0, $1;"),
    row("<op:abs|neg>.<bfloat>", "<bfloat>(<bfloat>)", "<op>.<bfloat> $0, $1;").needs(SM_80),
    row("abs.<bfloat>", "<bfloat>(<bfloat>)", "and.<bfloat.bits> $0, $1, <bfloat.magnitude>;"),
    row("neg.<bfloat>", "<bfloat>(<bfloat>)", "xor.<bfloat.bits> $0, $1, <bfloat.sign>;"),
    // Minimum and maximum.
    row("f<op:min|max>.d", "f64(f64*2)", "<op>.f64 $0, $1, $2;"),
    row("f<op:min|max><ftz><nan><xorsign>.f", "f32(f32*2)", "<op><ftz><nan.ptx><xorsign>.f32 $0, $1, $2;"),
    row(
        "f<op:min|max><ftz>.nan.f",
        "f32(%f32*2)",
        "{ .reg .pred %nan; .reg .f32 %number; setp.nan.f32 %nan, $1, $2; <op><ftz>.f32 %number, $1, $2; \
         selp.f32 $0, 0f7FFFFFFF, %number, %nan; }",
    ),
    row(
        "f<op:min|max><ftz><nan><xorsign>.<half>",
        "<half>(<half>*2)",
        "<op><ftz><nan.ptx><xorsign>.<half> $0, $1, $2;",
    )
    .needs(SM_80),
    row(
        "f<op:min|max>.f16",
        "f16(f16*2)",
        "{ .reg .f32 %a, %b; cvt.f32.f16 %a, $1; cvt.f32.f16 %b, $2; <op>.f32 %a, %a, %b; \
         cvt.rn.f16.f32 $0, %a; }",
    ),
    row("f<op:min|max><nan><xorsign>.<bfloat>", "<bfloat>(<bfloat>*2)", "<op><nan.ptx><xorsign>.<bfloat> $0, $1, $2;")
        .needs(SM_80),
    refuse("f<op:min|max>.ftz<nan><xorsign>.<bfloat>", NO_BFLOAT_MODE),
    // Integers.
    row("mulhi.<int>", "<int.type>(<int.type>*2)", "mul.hi.<int.ptx> $0, $1, $2;"),
    row("mul24.<sign:i=s|ui=u>", "i32(i32*2)", "mul24.lo.<sign>32 $0, $1, $2;"),
    row("sad.<int>", "<int.type>(<int.type>*3)", "sad.<int.ptx> $0, $1, $2, $3;"),
    row("<op:min|max>.<int>", "<int.type>(<int.type>*2)", "<op>.<int.ptx> $0, $1, $2;"),
    row("abs.<bits:i=32|ll=64>", "i<bits>(i<bits>)", "abs.s<bits> $0, $1;"),
    row("idp4a.<a:s|u>.<b:s|u>", "i32(i32*3)", "dp4a.<a>32.<b>32 $0, $1, $2, $3;"),
    row("idp2a.<a:s|u>.<b:s|u>", "i32(i32*2 i1=which_half i32)", "dp2a.<which_half.ptx>.<a>32.<b>32 $0, $1, $2, $4;"),
    // Bits.
    row("<op:clz|popc>.<bits:i=32|ll=64>", "i32(i<bits>)", "<op>.b<bits> $0, $1;"),
    row("brev<bits:32|64>", "i<bits>(i<bits>)", "brev.b<bits> $0, $1;"),
    row("flo.<sign:s|u>*", "i32(?word i1=shift_amount)", "bfind<shift_amount.ptx>.<sign><word.bits> $0, $1;"),
    row("fns", "i32(i32*3)", "fns.b32 $0, $1, $2, $3;"),
    row("bmsk.<mode:clamp|wrap>", "i32(i32*2)", "bmsk.<mode>.b32 $0, $1, $2;").needs(Needs::NOTHING.ptx(7, 6)),
    row("<sign:sext=s|zext=u>.<mode:clamp|wrap>", "i32(i32*2)", "szext.<mode>.<sign>32 $0, $1, $2;")
        .needs(Needs::NOTHING.ptx(7, 6)),
    row("prmt<mode:|.f4e|.b4e>", "i32(i32*3)", "prmt.b32<mode> $0, $1, $2, $3;"),
    row("prmt.<mode:rc8|rc16|ecl|ecr>", "i32(i32*2)", "prmt.b32.<mode> $0, $1, 0, $2;"),
    row("fsh<way:l|r>.clamp*", "i32(high:i32 low:i32 count:i32)", "shf.<way>.clamp.b32 $0, $low, $high, $count;"),
    row("rotate.b32", "i32(i32*2)", "shf.l.wrap.b32 $0, $1, $1, $2;"),
    row(
        "rotate<way>.b64",
        "i64(i64 i32)",
        "{ .reg .b32 %n, %rest; .reg .b64 %a, %b; and.b32 %n, $2, 63; sub.u32 %rest, 64, %n; \
         <way.forth>.b64 %a, $1, %n; <way.back>.b64 %b, $1, %rest; or.b64 $0, %a, %b; }",
    ),
    row(
        "swap.lo.hi.b64",
        "i64(%i64)",
        "{ .reg .b32 %low, %high; mov.b64 {%low, %high}, $1; mov.b64 $0, {%high, %low}; }",
    ),
];
