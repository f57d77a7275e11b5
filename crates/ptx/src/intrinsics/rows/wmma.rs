//! Warp-level matrix operations on opaque fragments, by LLVM's names and by NVVM's.
//!
//! The factors are `a` and `b`, and the sums `c` and `d`. Columns count the registers of their fragments.

use super::{SM_75, SM_80};
use crate::intrinsics::table::{Choice, Family, Row, case, choice, refuse, row};
use crate::target::Needs;

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    choice("layout", &[case("row"), case("col")]),
    choice("layout_code | ptx", &[case("0 | row"), case("1 | col")]),
    choice("layouts_code | ptx", &[case("0 | row.row"), case("1 | row.col"), case("2 | col.row"), case("3 | col.col")]),
    choice("saturate_code | ptx", &[case("0 |"), case("1 | .satfinite")]),
    choice("stride | operand | ptx", &[case("| |"), case(".stride | stride:i32 | , $stride")]),
    choice(
        "shape | a8 | b8 | a16 | b16",
        &[case("m16n16k16 | 2 | 2 | 4 | 4"), case("m32n8k16 | 4 | 1 | 8 | 2"), case("m8n32k16 | 1 | 4 | 2 | 8")],
    ),
    choice("factor | bytes | bfloats", &[case("a | <shape.a8> | <shape.a16>"), case("b | <shape.b8> | <shape.b16>")]),
    // PTX takes factors narrower than a byte in one layout only.
    choice("narrow_factor | layout | code", &[case("a | row | 0"), case("b | col | 1")]),
    choice("byte", &[case("s8").needs(INTEGER), case("u8").needs(INTEGER)]),
    choice("nibble", &[case("s4"), case("u4")]),
    choice("bit_op", &[case("xor"), case("and").needs(SM_80.ptx(7, 1))]),
    choice("float | llvm | nvvm", &[case("f16 | f16x2*4 | i32*4"), case("f32 | f32*8 | f32*8")]),
    choice("sum | values", &[case("f16 | f16x2*4"), case("f32 | f32*8"), case("s32 | i32*8").needs(INTEGER)]),
    choice("tf32_sum | values", &[case("f32 | f32*8")]),
    choice("f64_sum | values", &[case("f64 | f64*2")]),
    choice("narrow_sum | values", &[case("s32 | i32*2")]),
    choice(
        "nvvm_integer | shape | count",
        &[
            case("imma.m16n16k16 | m16n16k16 | 8").needs(INTEGER),
            case("imma.m32n8k16  | m32n8k16  | 8").needs(INTEGER),
            case("imma.m8n32k16  | m8n32k16  | 8").needs(INTEGER),
            case("imma.m8n8k32   | m8n8k32   | 2").needs(SM_75),
            case("bmma.m8n8k128  | m8n8k128  | 2").needs(SM_75),
        ],
    ),
];

/// `.aligned` came with PTX 6.3.
const ALIGNED: Needs = Needs::NOTHING.ptx(6, 3);
const INTEGER: Needs = Needs::sm(72).ptx(6, 3);

const ROWS: &[Row] = &[
    // Loading factors.
    row(
        "wmma.<shape>.load.<factor>.<layout><stride>.f16*",
        "d:f16x2*8(from:?space <stride.operand>)",
        "wmma.load.<factor>.sync.aligned.<layout>.<shape><space.ptx>.f16 {$d}, [$from]<stride.ptx>;",
    )
    .needs(ALIGNED),
    row(
        "wmma.<shape>.load.<factor>.<layout><stride>.bf16*",
        "d:i32*<factor.bfloats>(from:?space <stride.operand>)",
        "wmma.load.<factor>.sync.aligned.<layout>.<shape><space.ptx>.bf16 {$d}, [$from]<stride.ptx>;",
    )
    .needs(SM_80),
    row(
        "wmma.<shape>.load.<factor>.<layout><stride>.<byte>*",
        "d:i32*<factor.bytes>(from:?space <stride.operand>)",
        "wmma.load.<factor>.sync.aligned.<layout>.<shape><space.ptx>.<byte> {$d}, [$from]<stride.ptx>;",
    ),
    row(
        "wmma.m16n16k8.load.<factor>.<layout><stride>.tf32*",
        "d:i32*4(from:?space <stride.operand>)",
        "wmma.load.<factor>.sync.aligned.<layout>.m16n16k8<space.ptx>.tf32 {$d}, [$from]<stride.ptx>;",
    )
    .needs(SM_80),
    row(
        "wmma.m8n8k4.load.<factor>.<layout><stride>.f64*",
        "f64(from:?space <stride.operand>)",
        "wmma.load.<factor>.sync.aligned.<layout>.m8n8k4<space.ptx>.f64 {$0}, [$from]<stride.ptx>;",
    )
    .needs(SM_80),
    row(
        "wmma.m8n8k32.load.<factor:a.row=a.sync.aligned.row|b.col=b.sync.aligned.col><stride>.<nibble>*",
        "i32(from:?space <stride.operand>)",
        "wmma.load.<factor>.m8n8k32<space.ptx>.<nibble> {$0}, [$from]<stride.ptx>;",
    )
    .needs(SM_75),
    row(
        "wmma.m8n8k128.load.<factor:a.row=a.sync.aligned.row|b.col=b.sync.aligned.col><stride>.b1*",
        "i32(from:?space <stride.operand>)",
        "wmma.load.<factor>.m8n8k128<space.ptx>.b1 {$0}, [$from]<stride.ptx>;",
    )
    .needs(SM_75),
    // Loading and storing sums.
    row("wmma.<shape>.load.c.<layout><stride>.<sum>*", LOAD_SUM_SIGNATURE, LOAD_SUM).needs(ALIGNED),
    row("wmma.<shape>.store.d.<layout><stride>.<sum>*", STORE_SUM_SIGNATURE, STORE_SUM).needs(ALIGNED),
    row("wmma.<shape:m16n16k8>.load.c.<layout><stride>.<sum=tf32_sum>*", LOAD_SUM_SIGNATURE, LOAD_SUM).needs(SM_80),
    row("wmma.<shape:m16n16k8>.store.d.<layout><stride>.<sum=tf32_sum>*", STORE_SUM_SIGNATURE, STORE_SUM).needs(SM_80),
    row("wmma.<shape:m8n8k4>.load.c.<layout><stride>.<sum=f64_sum>*", LOAD_SUM_SIGNATURE, LOAD_SUM).needs(SM_80),
    row("wmma.<shape:m8n8k4>.store.d.<layout><stride>.<sum=f64_sum>*", STORE_SUM_SIGNATURE, STORE_SUM).needs(SM_80),
    row("wmma.<shape:m8n8k32|m8n8k128>.load.c.<layout><stride>.<sum=narrow_sum>*", LOAD_SUM_SIGNATURE, LOAD_SUM)
        .needs(SM_75),
    row("wmma.<shape:m8n8k32|m8n8k128>.store.d.<layout><stride>.<sum=narrow_sum>*", STORE_SUM_SIGNATURE, STORE_SUM)
        .needs(SM_75),
    // Multiplying.
    row(
        "wmma.<shape>.mma.<a=layout>.<b=layout>.<d=float>.<c=float>",
        "d:<d.llvm>(a:f16x2*8 b:f16x2*8 c:%<c.llvm>)",
        "wmma.mma.sync.aligned.<a>.<b>.<shape>.<d>.<c> {$d}, {$a}, {$b}, {$c};",
    )
    .needs(ALIGNED),
    refuse(
        "wmma.<shape>.mma.<a=layout>.<b=layout>.<d=float>.<c=float>.satfinite",
        "PTX 6.5 removed saturation of floats",
    ),
    row(
        "wmma.<shape>.mma.<a=layout>.<b=layout>.bf16",
        "d:f32*8(a:%i32*<shape.a16> b:%i32*<shape.b16> c:%f32*8)",
        "wmma.mma.sync.aligned.<a>.<b>.<shape>.f32.bf16.bf16.f32 {$d}, {$a}, {$b}, {$c};",
    )
    .needs(SM_80),
    row(
        "wmma.<shape>.mma.<a=layout>.<b=layout>.<byte><satfinite>",
        "d:i32*8(a:%i32*<shape.a8> b:%i32*<shape.b8> c:%i32*8)",
        "wmma.mma.sync.aligned.<a>.<b>.<shape>.s32.<byte>.<byte>.s32<satfinite> {$d}, {$a}, {$b}, {$c};",
    ),
    row(
        "wmma.m16n16k8.mma.<a=layout>.<b=layout>.tf32",
        "d:f32*8(a:%i32*4 b:%i32*4 c:%f32*8)",
        "wmma.mma.sync.aligned.<a>.<b>.m16n16k8.f32.tf32.tf32.f32 {$d}, {$a}, {$b}, {$c};",
    )
    .needs(SM_80),
    row(
        "wmma.m8n8k4.mma.<a=layout>.<b=layout><round:|.rn|.rz|.rm|.rp>.f64",
        "d:f64*2(a:%f64 b:%f64 c:%f64*2)",
        "wmma.mma.sync.aligned.<a>.<b>.m8n8k4<round>.f64.f64.f64.f64 {$d}, {$a}, {$b}, {$c};",
    )
    .needs(SM_80),
    row(
        "wmma.m8n8k32.mma.row.col.<nibble><satfinite>",
        "d:i32*2(a:%i32 b:%i32 c:%i32*2)",
        "wmma.mma.sync.aligned.row.col.m8n8k32.s32.<nibble>.<nibble>.s32<satfinite> {$d}, {$a}, {$b}, {$c};",
    )
    .needs(SM_75),
    row("wmma.m8n8k128.mma.<bit_op>.popc.row.col.b1", "d:i32*2(a:%i32 b:%i32 c:%i32*2)", MULTIPLY_BITS).needs(SM_75),
    // Before LLVM 13 the only operation on bits had no name.
    row("wmma.m8n8k128.mma<bit_op:=xor>.row.col.b1", "d:i32*2(a:%i32 b:%i32 c:%i32*2)", MULTIPLY_BITS).needs(SM_75),
    // NVVM's halves, two to an integer.
    row(
        "hmma.<shape>.ld.<factor>*",
        "d:i32*8(from:?space stride:i32 i32=layout_code)",
        "wmma.load.<factor>.sync.aligned.<layout_code.ptx>.<shape><space.ptx>.f16 {$d}, [$from], $stride;",
    )
    .needs(ALIGNED),
    row(
        "hmma.<shape>.ld.c.<float>*",
        "d:<float.nvvm>(from:?space stride:i32 i32=layout_code)",
        "wmma.load.c.sync.aligned.<layout_code.ptx>.<shape><space.ptx>.<float> {$d}, [$from], $stride;",
    )
    .needs(ALIGNED),
    row(
        "hmma.<shape>.st.c.<float>*",
        "(to:?space stride:i32 i32=layout_code d:%<float.nvvm>)",
        "wmma.store.d.sync.aligned.<layout_code.ptx>.<shape><space.ptx>.<float> [$to], {$d}, $stride;",
    )
    .needs(ALIGNED),
    row(
        "hmma.<shape>.mma.<d=float>.<c=float>",
        "d:<d.nvvm>(i32=layouts_code i32=0 a:%i32*8 b:%i32*8 c:%<c.nvvm>)",
        "wmma.mma.sync.aligned.<layouts_code.ptx>.<shape>.<d>.<c> {$d}, {$a}, {$b}, {$c};",
    )
    .needs(ALIGNED),
    // NVVM's integers and bits.
    row(
        "imma.<shape>.ld.<factor>.<byte>*",
        "d:i32*<factor.bytes>(from:?space stride:i32 i32=layout_code)",
        "wmma.load.<factor>.sync.aligned.<layout_code.ptx>.<shape><space.ptx>.<byte> {$d}, [$from], $stride;",
    ),
    row(
        "imma.m8n8k32.ld.<factor=narrow_factor>.<nibble>*",
        "i32(from:?space stride:i32 i32=<factor.code>)",
        "wmma.load.<factor>.sync.aligned.<factor.layout>.m8n8k32<space.ptx>.<nibble> {$0}, [$from], $stride;",
    )
    .needs(SM_75),
    row(
        "bmma.m8n8k128.ld.<factor=narrow_factor>.b1*",
        "i32(from:?space stride:i32 i32=<factor.code>)",
        "wmma.load.<factor>.sync.aligned.<factor.layout>.m8n8k128<space.ptx>.b1 {$0}, [$from], $stride;",
    )
    .needs(SM_75),
    row(
        "<sum=nvvm_integer>.ld.c*",
        "d:i32*<sum.count>(from:?space stride:i32 i32=layout_code)",
        "wmma.load.c.sync.aligned.<layout_code.ptx>.<sum.shape><space.ptx>.s32 {$d}, [$from], $stride;",
    ),
    row(
        "<sum=nvvm_integer>.st.c.i32*",
        "(to:?space stride:i32 i32=layout_code d:%i32*<sum.count>)",
        "wmma.store.d.sync.aligned.<layout_code.ptx>.<sum.shape><space.ptx>.s32 [$to], {$d}, $stride;",
    ),
    row(
        "imma.<shape>.mma.<byte>",
        "d:i32*8(i32=layouts_code i32=saturate_code a:%i32*<shape.a8> b:%i32*<shape.b8> c:%i32*8)",
        "wmma.mma.sync.aligned.<layouts_code.ptx>.<shape>.s32.<byte>.<byte>.s32<saturate_code.ptx> \
         {$d}, {$a}, {$b}, {$c};",
    ),
    row(
        "imma.m8n8k32.mma.<nibble>",
        "d:i32*2(i32=1 i32=saturate_code a:%i32 b:%i32 c:%i32*2)",
        "wmma.mma.sync.aligned.row.col.m8n8k32.s32.<nibble>.<nibble>.s32<saturate_code.ptx> {$d}, {$a}, {$b}, {$c};",
    )
    .needs(SM_75),
    row("bmma.m8n8k128.mma.<bit_op:xor>.popc.b1", "d:i32*2(i32=1 a:%i32 b:%i32 c:%i32*2)", MULTIPLY_BITS).needs(SM_75),
];

const LOAD_SUM_SIGNATURE: &str = "d:<sum.values>(from:?space <stride.operand>)";
const LOAD_SUM: &str = "wmma.load.c.sync.aligned.<layout>.<shape><space.ptx>.<sum> {$d}, [$from]<stride.ptx>;";
const STORE_SUM_SIGNATURE: &str = "(to:?space d:%<sum.values> <stride.operand>)";
const STORE_SUM: &str = "wmma.store.d.sync.aligned.<layout>.<shape><space.ptx>.<sum> [$to], {$d}<stride.ptx>;";
const MULTIPLY_BITS: &str =
    "wmma.mma.<bit_op>.popc.sync.aligned.row.col.m8n8k128.s32.b1.b1.s32 {$d}, {$a}, {$b}, {$c};";
