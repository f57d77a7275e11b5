//! Matrix operations on fragments with a known layout: dense and sparse `mma`, `ldmatrix`, `stmatrix`, `wgmma`.
//!
//! The factors are `a` and `b`, and the sums `c` and `d`. Columns count the registers of their fragments.

use super::{BLACKWELL_SPECIFIC, SM_75, SM_80, SM_90};
use crate::intrinsics::table::{Choice, Family, Row, case, choice, row};
use crate::target::Needs;

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    choice("fp8_sum | values", &[case("f16 | f16x2*2").needs(FP8.ptx(8, 7)), case("f32 | f32*4")]),
    choice(
        "volta | d | c | ptx",
        &[
            case("f16.f16 | f16x2*4 | f16x2*4 | f16.f16.f16.f16"),
            case("f32.f16 | f32*8   | f16x2*4 | f32.f16.f16.f16"),
            case("f32.f32 | f32*8   | f32*8   | f32.f16.f16.f32"),
        ],
    ),
    choice("half_sums | ptx | values", &[case("f16.f16 | f16 | f16x2*2"), case("f32.f32 | f32 | f32*4")]),
    choice("bytes | ptx", &[case("s8 | s8.s8"), case("u8 | u8.u8"), case("s8.u8 | s8.u8"), case("u8.s8 | u8.s8")]),
    choice("nibbles | ptx", &[case("s4 | s4.s4"), case("u4 | u4.u4"), case("s4.u4 | s4.u4"), case("u4.s4 | u4.s4")]),
    choice("fp8", &[case("e4m3"), case("e5m2")]),
    choice(
        "tiny",
        &[
            case("e4m3"),
            case("e5m2"),
            case("e3m2").needs(TINY_FLOATS),
            case("e2m3").needs(TINY_FLOATS),
            case("e2m1").needs(TINY_FLOATS),
        ],
    ),
    choice("sparse_sum | values", &[case("f16 | f16x2*2").needs(TINY_FLOATS), case("f32 | f32*4")]),
    choice("bit_op", &[case("xor"), case("and").needs(SM_80.ptx(7, 1))]),
    // Dense shapes, by the width of the factors.
    choice(
        "shape1 | a | b | c",
        &[
            case("m8n8k128 | 1 | 1 | 2"),
            case("m16n8k128 | 2 | 1 | 4").needs(SM_80),
            case("m16n8k256 | 4 | 2 | 4").needs(SM_80),
        ],
    ),
    choice(
        "shape4 | a | b | c",
        &[
            case("m8n8k32 | 1 | 1 | 2"),
            case("m16n8k32 | 2 | 1 | 4").needs(SM_80),
            case("m16n8k64 | 4 | 2 | 4").needs(SM_80),
        ],
    ),
    choice(
        "shape8 | a | b | c",
        &[
            case("m8n8k16 | 1 | 1 | 2"),
            case("m16n8k16 | 2 | 1 | 4").needs(SM_80),
            case("m16n8k32 | 4 | 2 | 4").needs(SM_80),
        ],
    ),
    choice("shape_fp8 | a | b", &[case("m16n8k16 | 2 | 1").needs(FP8.ptx(8, 7)), case("m16n8k32 | 4 | 2")]),
    choice("shape16 | a | b", &[case("m16n8k8 | 2 | 1"), case("m16n8k16 | 4 | 2").needs(SM_80)]),
    choice("shape32 | a | b", &[case("m16n8k4 | 2 | 1"), case("m16n8k8 | 4 | 2")]),
    choice(
        "shape64 | a | b | c",
        &[
            case("m8n8k4   | 1 | 1 | 2"),
            case("m16n8k4  | 2 | 1 | 4").needs(SM_90),
            case("m16n8k8  | 4 | 2 | 4").needs(SM_90),
            case("m16n8k16 | 8 | 4 | 4").needs(SM_90),
        ],
    ),
    // Sparse shapes. The selector picks the threads that hold the metadata.
    choice(
        "sparse | ptx",
        &[case("sp | sp"), case("sp.ordered.metadata | sp::ordered_metadata").needs(SM_80.ptx(8, 5))],
    ),
    choice("sparse4 | count | selector", &[case("m16n8k64 | 2 | 0..1"), case("m16n8k128 | 4 | 0")]),
    choice("sparse8 | count | selector", &[case("m16n8k32 | 2 | 0..1"), case("m16n8k64 | 4 | 0")]),
    choice("sparse16 | count | selector", &[case("m16n8k16 | 2 | 0..3"), case("m16n8k32 | 4 | 0..1")]),
    choice("sparse32 | count | selector", &[case("m16n8k8 | 2 | 0..3"), case("m16n8k16 | 4 | 0..1")]),
    // Block scaling.
    choice("scale_1x | ptx", &[case("|"), case(".scale.1x | .scale_vec::1X")]),
    choice(
        "scaled_fp4 | ptx | scale",
        &[
            case("mxf4.f32.e2m1.e2m1.f32.ue8m0              | mxf4.block_scale                    | ue8m0"),
            case("mxf4.scale.2x.f32.e2m1.e2m1.f32.ue8m0     | mxf4.block_scale.scale_vec::2X      | ue8m0"),
            case("mxf4nvf4.scale.2x.f32.e2m1.e2m1.f32.ue8m0 | mxf4nvf4.block_scale.scale_vec::2X  | ue8m0"),
            case("mxf4nvf4.scale.4x.f32.e2m1.e2m1.f32.ue4m3 | mxf4nvf4.block_scale.scale_vec::4X  | ue4m3"),
        ],
    ),
    // Loads and stores.
    choice("matrix_space | ptx", &[case("p0 |"), case("p3 | .shared")]),
    choice("packed", &[case("b8x16.b4x16_p64"), case("b8x16.b6x16_p32")]),
    choice("pairs | count", &[case("1 | 2"), case("2 | 4")]),
];

const TURING: Needs = SM_75.ptx(6, 5);
const SPARSE: Needs = SM_80.ptx(7, 1);
const FP8: Needs = Needs::sm(89).ptx(8, 4);
const TINY_FLOATS: Needs = Needs::family(120);
const SPARSE_FP4: Needs = Needs::architecture(120).or(Needs::architecture(121));

const ROWS: &[Row] = &[
    // Dense floats.
    row(
        "mma.m8n8k4.<a:row|col>.<b:row|col>.<volta>",
        "d:<volta.d>(a:f16x2*2 b:f16x2*2 c:%<volta.c>)",
        "mma.sync.aligned.m8n8k4.<a>.<b>.<volta.ptx> {$d}, {$a}, {$b}, {$c};",
    )
    .needs(Needs::NOTHING.ptx(6, 4)),
    row(
        "mma.<shape=shape16>.row.col.<sum=half_sums>",
        "d:<sum.values>(a:f16x2*<shape.a> b:f16x2*<shape.b> c:%<sum.values>)",
        "mma.sync.aligned.<shape>.row.col.<sum.ptx>.f16.f16.<sum.ptx> {$d}, {$a}, {$b}, {$c};",
    )
    .needs(TURING),
    row("mma.<shape=shape16>.row.col.<type:bf16>", FLOAT_SIGNATURE, FLOAT).needs(SM_80),
    row("mma.<shape=shape32>.row.col.<type:tf32>", FLOAT_SIGNATURE, FLOAT).needs(SM_80),
    row(
        "mma.<shape=shape64>.row.col.f64",
        "d:f64*<shape.c>(a:%f64*<shape.a> b:%f64*<shape.b> c:%f64*<shape.c>)",
        "mma.sync.aligned.<shape>.row.col.f64.f64.f64.f64 {$d}, {$a}, {$b}, {$c};",
    )
    .needs(SM_80),
    row(
        "mma.<shape=shape_fp8>.row.col.<sum=fp8_sum>.<a=fp8>.<b=fp8>.<sum>",
        "d:<sum.values>(a:%i32*<shape.a> b:%i32*<shape.b> c:%<sum.values>)",
        "mma.sync.aligned.<shape>.row.col.<sum>.<a>.<b>.<sum> {$d}, {$a}, {$b}, {$c};",
    )
    .needs(FP8),
    row(
        "mma.m16n8k32.row.col.kind.f8f6f4.<sum=fp8_sum>.<a=tiny>.<b=tiny>.<sum>",
        "d:<sum.values>(a:%i32*4 b:%i32*2 c:%<sum.values>)",
        "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.<sum>.<a>.<b>.<sum> {$d}, {$a}, {$b}, {$c};",
    )
    .needs(BLACKWELL_SPECIFIC),
    // Dense integers.
    row("mma.<shape=shape8>.row.col<satfinite>.<types=bytes>", INTEGER_SIGNATURE, INTEGER).needs(TURING),
    row("mma.<shape=shape4>.row.col<satfinite>.<types=nibbles>", INTEGER_SIGNATURE, INTEGER).needs(TURING),
    row(
        "mma.<bit_op>.popc.<shape=shape1>.row.col.b1",
        INTEGER_SIGNATURE,
        "mma.sync.aligned.<shape>.row.col.s32.b1.b1.s32.<bit_op>.popc {$d}, {$a}, {$b}, {$c};",
    )
    .needs(SM_75.ptx(7, 0)),
    // Sparse floats.
    row(
        "mma.<sparse>.<shape=sparse16>.row.col.<sum=half_sums>",
        "d:<sum.values>(a:f16x2*<shape.count> b:f16x2*<shape.count> c:%<sum.values> e:%i32 f:i32=<shape.selector>)",
        "mma.<sparse.ptx>.sync.aligned.<shape>.row.col.<sum.ptx>.f16.f16.<sum.ptx> {$d}, {$a}, {$b}, {$c}, $e, $f;",
    )
    .needs(SPARSE),
    row("mma.<sparse>.<shape=sparse16>.row.col.<type:bf16>", SPARSE_FLOAT_SIGNATURE, SPARSE_FLOAT).needs(SPARSE),
    row("mma.<sparse>.<shape=sparse32>.row.col.<type:tf32>", SPARSE_FLOAT_SIGNATURE, SPARSE_FLOAT).needs(SPARSE),
    row(
        "mma.<sparse>.m16n8k64.row.col.f32.<a=fp8>.<b=fp8>.f32",
        "d:f32*4(a:%i32*4 b:%i32*4 c:%f32*4 e:%i32 f:i32=0)",
        "mma.<sparse.ptx>.sync.aligned.m16n8k64.row.col.f32.<a>.<b>.f32 {$d}, {$a}, {$b}, {$c}, $e, $f;",
    )
    .needs(FP8),
    row(
        "mma.sp.ordered.metadata.m16n8k64.row.col.kind.f8f6f4.<sum=sparse_sum>.<a=tiny>.<b=tiny>.<sum>",
        "d:<sum.values>(a:%i32*4 b:%i32*4 c:%<sum.values> e:%i32 f:i32=0)",
        "mma.sp::ordered_metadata.sync.aligned.m16n8k64.row.col.kind::f8f6f4.<sum>.<a>.<b>.<sum> \
         {$d}, {$a}, {$b}, {$c}, $e, $f;",
    )
    .needs(BLACKWELL_SPECIFIC),
    // Sparse integers.
    row("mma.<sparse>.<shape=sparse8>.row.col<satfinite>.<types=bytes>", SPARSE_INTEGER_SIGNATURE, SPARSE_INTEGER)
        .needs(SPARSE),
    row("mma.<sparse>.<shape=sparse4>.row.col<satfinite>.<types=nibbles>", SPARSE_INTEGER_SIGNATURE, SPARSE_INTEGER)
        .needs(SPARSE),
    // With a scale for each block.
    row(
        "mma.block.scale.m16n8k32.row.col.mxf8f6f4<scale_1x>.f32.<a=tiny>.<b=tiny>.f32.ue8m0",
        SCALED_SIGNATURE,
        "mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale<scale_1x.ptx>.f32.<a>.<b>.f32.ue8m0 \
         {$d}, {$a}, {$b}, {$c}, $scale_a, {$ids_a}, $scale_b, {$ids_b};",
    )
    .needs(TINY_FLOATS),
    row(
        "mma.block.scale.m16n8k64.row.col.<kind=scaled_fp4>",
        SCALED_SIGNATURE,
        "mma.sync.aligned.m16n8k64.row.col.kind::<kind.ptx>.f32.e2m1.e2m1.f32.<kind.scale> \
         {$d}, {$a}, {$b}, {$c}, $scale_a, {$ids_a}, $scale_b, {$ids_b};",
    )
    .needs(TINY_FLOATS),
    row(
        "mma.sp.ordered.metadata.block.scale.m16n8k64.row.col.mxf8f6f4<scale_1x>.f32.<a=tiny>.<b=tiny>.f32.ue8m0",
        SPARSE_SCALED_SIGNATURE,
        "mma.sp::ordered_metadata.sync.aligned.m16n8k64.row.col.kind::mxf8f6f4.block_scale<scale_1x.ptx>\
         .f32.<a>.<b>.f32.ue8m0 {$d}, {$a}, {$b}, {$c}, $e, $f, $scale_a, {$ids_a}, $scale_b, {$ids_b};",
    )
    .needs(TINY_FLOATS),
    row(
        "mma.sp.ordered.metadata.block.scale.m16n8k128.row.col.<kind=scaled_fp4>",
        SPARSE_SCALED_SIGNATURE,
        "mma.sp::ordered_metadata.sync.aligned.m16n8k128.row.col.kind::<kind.ptx>.f32.e2m1.e2m1.f32.<kind.scale> \
         {$d}, {$a}, {$b}, {$c}, $e, $f, $scale_a, {$ids_a}, $scale_b, {$ids_b};",
    )
    .needs(SPARSE_FP4),
    // Loads and stores.
    row(
        "ldmatrix.sync.aligned.m8n8.x<count:1|2|4><trans:|.trans>.b16*",
        "d:i32*<count>(from:?matrix_space)",
        "ldmatrix.sync.aligned.m8n8.x<count><trans><matrix_space.ptx>.b16 {$d}, [$from];",
    )
    .needs(TURING),
    row(
        "ldmatrix.sync.aligned.m8n16.x<count:1|2|4>.<packed>*",
        "d:i32*<count>(from:?matrix_space)",
        "ldmatrix.sync.aligned.m8n16.x<count><matrix_space.ptx>.<packed> {$d}, [$from];",
    )
    .needs(BLACKWELL_SPECIFIC),
    row(
        "ldmatrix.sync.aligned.m16n16.x<pairs>.trans.<type:b8|b8x16.b4x16_p64|b8x16.b6x16_p32>*",
        "d:i32*<pairs.count>(from:?matrix_space)",
        "ldmatrix.sync.aligned.m16n16.x<pairs>.trans<matrix_space.ptx>.<type> {$d}, [$from];",
    )
    .needs(BLACKWELL_SPECIFIC),
    row(
        "stmatrix.sync.aligned.m8n8.x<count:1|2|4><trans:|.trans>.b16*",
        "(to:?matrix_space values:%i32*<count>)",
        "stmatrix.sync.aligned.m8n8.x<count><trans><matrix_space.ptx>.b16 [$to], {$values};",
    )
    .needs(SM_90),
    row(
        "stmatrix.sync.aligned.m16n8.x<count:1|2|4>.trans.b8*",
        "(to:?matrix_space values:%i32*<count>)",
        "stmatrix.sync.aligned.m16n8.x<count>.trans<matrix_space.ptx>.b8 [$to], {$values};",
    )
    .needs(BLACKWELL_SPECIFIC),
    // Warpgroups. Their multiplication has no intrinsic: it comes as inline assembly.
    row("wgmma.<op:fence|commit_group>.sync.aligned", "()", "wgmma.<op>.sync.aligned;").needs(Needs::architecture(90)),
    row("wgmma.wait_group.sync.aligned", "(i64=0..)", "wgmma.wait_group.sync.aligned $0;")
        .needs(Needs::architecture(90)),
];

const FLOAT_SIGNATURE: &str = "d:f32*4(a:%i32*<shape.a> b:%i32*<shape.b> c:%f32*4)";
const FLOAT: &str = "mma.sync.aligned.<shape>.row.col.f32.<type>.<type>.f32 {$d}, {$a}, {$b}, {$c};";
const INTEGER_SIGNATURE: &str = "d:i32*<shape.c>(a:%i32*<shape.a> b:%i32*<shape.b> c:%i32*<shape.c>)";
const INTEGER: &str = "mma.sync.aligned.<shape>.row.col<satfinite>.s32.<types.ptx>.s32 {$d}, {$a}, {$b}, {$c};";
const SPARSE_FLOAT_SIGNATURE: &str =
    "d:f32*4(a:%i32*<shape.count> b:%i32*<shape.count> c:%f32*4 e:%i32 f:i32=<shape.selector>)";
const SPARSE_FLOAT: &str =
    "mma.<sparse.ptx>.sync.aligned.<shape>.row.col.f32.<type>.<type>.f32 {$d}, {$a}, {$b}, {$c}, $e, $f;";
const SPARSE_INTEGER_SIGNATURE: &str =
    "d:i32*4(a:%i32*<shape.count> b:%i32*<shape.count> c:%i32*4 e:%i32 f:i32=<shape.selector>)";
const SPARSE_INTEGER: &str =
    "mma.<sparse.ptx>.sync.aligned.<shape>.row.col<satfinite>.s32.<types.ptx>.s32 {$d}, {$a}, {$b}, {$c}, $e, $f;";
const SCALED_SIGNATURE: &str = "d:f32*4(a:%i32*4 b:%i32*2 c:%f32*4 scale_a:%i32 ids_a:i16*2 scale_b:%i32 ids_b:i16*2)";
const SPARSE_SCALED_SIGNATURE: &str =
    "d:f32*4(a:%i32*4 b:%i32*4 c:%f32*4 e:%i32 f:i32=0 scale_a:%i32 ids_a:i16*2 scale_b:%i32 ids_b:i16*2)";
