//! Tensor memory and the fifth generation of tensor cores.

use super::TENSOR_MEMORY;
use crate::intrinsics::table::{Choice, Family, Row, case, choice, row};
use crate::target::Needs;

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    choice("group | lanes", &[case("1 | i32x4"), case("2 | i32x8")]),
    choice(
        "place | pointer | own | cluster",
        &[case("| p0 | |"), case(".shared | p3 | .shared::cta | .shared::cluster")],
    ),
    choice("multicast | operand | ptx | use", &[case("| | |"), case(".mc | i16 | .multicast::cluster | , $1")]),
    choice(
        "copied | ptx",
        &[
            case("128x256b             | 128x256b"),
            case("128x128b             | 128x128b"),
            case("4x256b               | 4x256b"),
            case("32x128b_warpx4       | 32x128b.warpx4"),
            case("64x128b_warpx2_01_23 | 64x128b.warpx2::01_23"),
            case("64x128b_warpx2_02_13 | 64x128b.warpx2::02_13"),
        ],
    ),
    // Loads and stores. A wider shape fills more registers with each repeat, up to 128.
    choice(
        "thin | operand | use",
        &[case("16x64b | |"), case("32x32b | |"), case("16x32bx2 | offset:i64=0.. | , $offset")],
    ),
    choice(
        "repeat | type | data",
        &[
            case("x1   | %i32    | {$data}"),
            case("x2   | i32x2   | $data"),
            case("x4   | i32x4   | $data"),
            case("x8   | i32x8   | $data"),
            case("x16  | i32x16  | $data"),
            case("x32  | i32x32  | $data"),
            case("x64  | i32x64  | $data"),
            case("x128 | i32x128 | $data"),
        ],
    ),
    choice(
        "wide | lanes",
        &[
            case("16x128b.x1  | 2"),
            case("16x128b.x2  | 4"),
            case("16x128b.x4  | 8"),
            case("16x128b.x8  | 16"),
            case("16x128b.x16 | 32"),
            case("16x128b.x32 | 64"),
            case("16x128b.x64 | 128"),
            case("16x256b.x1  | 4"),
            case("16x256b.x2  | 8"),
            case("16x256b.x4  | 16"),
            case("16x256b.x8  | 32"),
            case("16x256b.x16 | 64"),
            case("16x256b.x32 | 128"),
        ],
    ),
    choice("pack | load | store", &[case("0 | |"), case("1 | .pack::16b | .unpack::16b")]),
    // Multiplication. The factor `a` is in tensor memory, or in shared memory behind a descriptor.
    choice("sparse | operand | use", &[case("| |"), case(".sp | metadata:p6 | , [$metadata]")]),
    choice("source | type | use", &[case("shared | %i64 | $a"), case("tensor | p6 | [$a]")]),
    choice(
        "scaled | operand | use | kinds | kind",
        &[
            case("| | | kind | <kind.ptx>"),
            case(".scale_d | scale:i64=0..15 | , $scale | float_kind | <float_kind.ptx>").needs(Needs::family(100)),
        ],
    ),
    choice("kind | ptx", &[case("0 | f16"), case("1 | tf32"), case("2 | f8f6f4"), case("3 | i8").needs(INTEGERS)]),
    choice("float_kind | ptx", &[case("0 | f16"), case("1 | tf32")]),
    choice("collector | ptx", &[case("0 | discard"), case("1 | lastuse"), case("2 | fill"), case("3 | use")]),
    choice("last_collector | ptx", &[case("0 | discard"), case("1 | lastuse")]),
    choice("buffer", &[case("0"), case("1"), case("2"), case("3")]),
    choice("zeroed | operand | use", &[case("| |"), case(".zero_col_mask | mask:%i64 | , $mask")]),
    choice("fp8", &[case("mxf8f6f4.block_scale"), case("mxf8f6f4.block_scale.block32").needs(BLOCK_SIZES)]),
    choice(
        "fp4",
        &[
            case("mxf4.block_scale"),
            case("mxf4.block_scale.block32").needs(BLOCK_SIZES),
            case("mxf4nvf4.block_scale.block16").needs(BLOCK_SIZES),
            case("mxf4nvf4.block_scale.block32").needs(BLOCK_SIZES),
        ],
    ),
    choice("sparse_fp4 | operand | use", &[case("| |"), case(".sp | metadata:p6 | , [$metadata]").needs(EXACT)]),
];

const INTEGERS: Needs = Needs::architecture(100).or(Needs::architecture(110));
const EXACT: Needs = INTEGERS.or(Needs::architecture(103)).or(Needs::architecture(107));
const BLOCK_SIZES: Needs = TENSOR_MEMORY.ptx(8, 8);

const ROWS: &[Row] = &[
    // Allocation.
    row(
        "tcgen05.alloc<place>.cg<group>",
        "(<place.pointer> %i32)",
        "tcgen05.alloc.cta_group::<group>.sync.aligned<place.own>.b32 [$0], $1;",
    )
    .needs(TENSOR_MEMORY),
    row("tcgen05.dealloc.cg<group>", "(p6 %i32)", "tcgen05.dealloc.cta_group::<group>.sync.aligned.b32 $0, $1;")
        .needs(TENSOR_MEMORY),
    row(
        "tcgen05.relinq.alloc.permit.cg<group>",
        "()",
        "tcgen05.relinquish_alloc_permit.cta_group::<group>.sync.aligned;",
    )
    .needs(TENSOR_MEMORY),
    // Synchronization.
    row("tcgen05.wait.<access:ld|st>", "()", "tcgen05.wait::<access>.sync.aligned;").needs(TENSOR_MEMORY),
    row("tcgen05.fence.<side:before|after>.thread.sync", "()", "tcgen05.fence::<side>_thread_sync;")
        .needs(TENSOR_MEMORY),
    row(
        "tcgen05.commit<multicast><place>.cg<group>",
        "(<place.pointer> <multicast.operand>)",
        "tcgen05.commit.cta_group::<group>.mbarrier::arrive::one<place.cluster><multicast.ptx>.b64 \
         [$0]<multicast.use>;",
    )
    .needs(TENSOR_MEMORY),
    // Moving data.
    row("tcgen05.shift.down.cg<group>", "(p6)", "tcgen05.shift.cta_group::<group>.down [$0];").needs(EXACT),
    row(
        "tcgen05.cp.<copied><format:|.b4x16_p64=.b8x16.b4x16_p64|.b6x16_p32=.b8x16.b6x16_p32>.cg<group>",
        "(p6 %i64)",
        "tcgen05.cp.cta_group::<group>.<copied.ptx><format> [$0], $1;",
    )
    .needs(TENSOR_MEMORY),
    row(
        "tcgen05.ld.<thin>.<repeat>",
        "data:<repeat.type>(from:p6 <thin.operand> i1=pack)",
        "tcgen05.ld.sync.aligned.<thin>.<repeat><pack.load>.b32 <repeat.data>, [$from]<thin.use>;",
    )
    .needs(TENSOR_MEMORY),
    row("tcgen05.ld.<wide>", "i32x<wide.lanes>(p6 i1=pack)", "tcgen05.ld.sync.aligned.<wide><pack.load>.b32 $0, [$1];")
        .needs(TENSOR_MEMORY),
    row(
        "tcgen05.st.<thin>.<repeat>",
        "(to:p6 <thin.operand> data:<repeat.type> i1=pack)",
        "tcgen05.st.sync.aligned.<thin>.<repeat><pack.store>.b32 [$to]<thin.use>, <repeat.data>;",
    )
    .needs(TENSOR_MEMORY),
    row(
        "tcgen05.st.<wide>",
        "(p6 i32x<wide.lanes> i1=pack)",
        "tcgen05.st.sync.aligned.<wide><pack.store>.b32 [$0], $1;",
    )
    .needs(TENSOR_MEMORY),
    // Multiplication.
    row(
        "tcgen05.mma<sparse>.<source><scaled>",
        "(d:p6 a:<source.type> b:%i64 shape:%i32 add:i1 <sparse.operand> <scaled.operand> \
         i32=<scaled.kinds> i32=group i32=collector)",
        "tcgen05.mma<sparse>.cta_group::<group>.kind::<scaled.kind>.collector::a::<collector.ptx> \
         [$d], <source.use>, $b<sparse.use>, $shape, $add<scaled.use>;",
    )
    .needs(TENSOR_MEMORY),
    row(
        "tcgen05.mma<sparse>.tensor<scaled>.ashift",
        "(d:p6 a:p6 b:%i64 shape:%i32 add:i1 <sparse.operand> <scaled.operand> \
         i32=<scaled.kinds> i32=group i32=last_collector)",
        "tcgen05.mma<sparse>.cta_group::<group>.kind::<scaled.kind>.ashift.collector::a::<last_collector.ptx> \
         [$d], [$a], $b<sparse.use>, $shape, $add<scaled.use>;",
    )
    .needs(TENSOR_MEMORY),
    row(
        "tcgen05.mma<sparse>.<source><scaled>.disable_output_lane.cg<group>",
        "(d:p6 a:<source.type> b:%i64 shape:%i32 add:i1 <sparse.operand> <scaled.operand> off:<group.lanes> \
         i32=<scaled.kinds> i32=collector)",
        "tcgen05.mma<sparse>.cta_group::<group>.kind::<scaled.kind>.collector::a::<collector.ptx> \
         [$d], <source.use>, $b<sparse.use>, $shape, $off, $add<scaled.use>;",
    )
    .needs(TENSOR_MEMORY),
    row(
        "tcgen05.mma<sparse>.tensor<scaled>.disable_output_lane.cg<group>.ashift",
        "(d:p6 a:p6 b:%i64 shape:%i32 add:i1 <sparse.operand> <scaled.operand> off:<group.lanes> \
         i32=<scaled.kinds> i32=last_collector)",
        "tcgen05.mma<sparse>.cta_group::<group>.kind::<scaled.kind>.ashift.collector::a::<last_collector.ptx> \
         [$d], [$a], $b<sparse.use>, $shape, $off, $add<scaled.use>;",
    )
    .needs(TENSOR_MEMORY),
    row("tcgen05.mma<sparse>.<source>.<kind=fp8>", BLOCK_SCALED_SIGNATURE, BLOCK_SCALED).needs(TENSOR_MEMORY),
    row("tcgen05.mma<sparse=sparse_fp4>.<source>.<kind=fp4>", BLOCK_SCALED_SIGNATURE, BLOCK_SCALED)
        .needs(TENSOR_MEMORY),
    row(
        "tcgen05.mma.ws<sparse>.<source><zeroed>",
        "(d:p6 a:<source.type> b:%i64 shape:%i32 add:i1 <sparse.operand> <zeroed.operand> \
         i32=kind i32=buffer i32=collector)",
        "tcgen05.mma.ws<sparse>.cta_group::1.kind::<kind.ptx>.collector::b<buffer>::<collector.ptx> \
         [$d], <source.use>, $b<sparse.use>, $shape, $add<zeroed.use>;",
    )
    .needs(TENSOR_MEMORY),
];

const BLOCK_SCALED_SIGNATURE: &str = "(d:p6 a:<source.type> b:%i64 shape:%i32 add:i1 <sparse.operand> \
    scale_a:p6 scale_b:p6 i32=group i32=collector)";
const BLOCK_SCALED: &str = "tcgen05.mma<sparse>.cta_group::<group>.kind::<kind>.collector::a::<collector.ptx> \
    [$d], <source.use>, $b<sparse.use>, $shape, [$scale_a], [$scale_b], $add;";
