//! Asynchronous copies: by one thread, in bulk, and of tensors through a tensor map.

use super::{BLACKWELL_SPECIFIC, HOPPER_SPECIFIC, SM_80, SM_90, SM_100, TENSOR_MEMORY};
use crate::intrinsics::table::{Choice, Family, Row, case, choice, row};
use crate::target::Needs;

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    choice("partial | operand | ptx", &[case("| |"), case(".s | i32 | , $2")]),
    // These two flags say whether the operand before them is used.
    choice("hinted | ptx | operand", &[case("0 | |"), case("1 | .L2::cache_hint | , $hint")]),
    choice("multicast | ptx | operand", &[case("0 | |"), case("1 | .multicast::cluster | , $blocks")]),
    choice(
        "group | ptx",
        &[case("0 |"), case("1 | .cta_group::1").needs(TENSOR_MEMORY), case("2 | .cta_group::2").needs(TENSOR_MEMORY)],
    ),
    choice(
        "load | rank | ptx | coordinates | offsets | operand",
        &[
            case("tile.1d   | 1d | tile   | 1 | 0 |"),
            case("tile.2d   | 2d | tile   | 2 | 0 |"),
            case("tile.3d   | 3d | tile   | 3 | 0 |"),
            case("tile.4d   | 4d | tile   | 4 | 0 |"),
            case("tile.5d   | 5d | tile   | 5 | 0 |"),
            case("im2col.3d | 3d | im2col | 3 | 1 | , {$offsets}"),
            case("im2col.4d | 4d | im2col | 4 | 2 | , {$offsets}"),
            case("im2col.5d | 5d | im2col | 5 | 3 | , {$offsets}"),
        ],
    ),
    choice(
        "blackwell_load | rank | ptx | coordinates | offsets | operand",
        &[
            case("tile.gather4.2d | 2d | tile::gather4  | 5 | 0 |"),
            case("im2col.w.3d     | 3d | im2col::w      | 3 | 2 | , {$offsets}"),
            case("im2col.w.4d     | 4d | im2col::w      | 4 | 2 | , {$offsets}"),
            case("im2col.w.5d     | 5d | im2col::w      | 5 | 2 | , {$offsets}"),
            case("im2col.w.128.3d | 3d | im2col::w::128 | 3 | 2 | , {$offsets}").needs(TENSOR_MEMORY),
            case("im2col.w.128.4d | 4d | im2col::w::128 | 4 | 2 | , {$offsets}").needs(TENSOR_MEMORY),
            case("im2col.w.128.5d | 5d | im2col::w::128 | 5 | 2 | , {$offsets}").needs(TENSOR_MEMORY),
        ],
    ),
    choice(
        "store | rank | ptx",
        &[
            case("tile.1d   | 1 | tile"),
            case("tile.2d   | 2 | tile"),
            case("tile.3d   | 3 | tile"),
            case("tile.4d   | 4 | tile"),
            case("tile.5d   | 5 | tile"),
            case("im2col.3d | 3 | im2col_no_offs"),
            case("im2col.4d | 4 | im2col_no_offs"),
            case("im2col.5d | 5 | im2col_no_offs"),
        ],
    ),
    choice("map | ptx", &[case("p1 | global"), case("p3 | shared::cta")]),
    choice(
        "field | ptx | operands | values",
        &[
            case("global.address    | global_address    | i64           | b64 [$0], $1"),
            case("rank              | rank              | i32           | b32 [$0], $1"),
            case("box.dim           | box_dim           | i32=0..4 i32  | b32 [$0], $1, $2"),
            case("global.dim        | global_dim        | i32=0..4 i32  | b32 [$0], $1, $2"),
            case("global.stride     | global_stride     | i32=0..4 i64  | b64 [$0], $1, $2"),
            case("element.stride    | element_stride    | i32=0..4 i32  | b32 [$0], $1, $2"),
            case("elemtype          | elemtype          | i32=0..12     | b32 [$0], $1"),
            case("interleave.layout | interleave_layout | i32=0..2      | b32 [$0], $1"),
            case("swizzle.mode      | swizzle_mode      | i32=0..3      | b32 [$0], $1"),
            case("fill.mode         | fill_mode         | i32=0..1      | b32 [$0], $1"),
            case("swizzle.atomicity | swizzle_atomicity | i32=0..3      | b32 [$0], $1").needs(BLACKWELL_SPECIFIC),
        ],
    ),
];

const BULK: Needs = SM_90.ptx(8, 0);

const TO_CLUSTER_SIGNATURE: &str = "(to:p7 barrier:p3 map:p0 at:i32*<load.coordinates> offsets:i16*<load.offsets> \
    blocks:i16 hint:i64 i1=multicast i1=hinted i32=group)";
const TO_CLUSTER: &str = "cp.async.bulk.tensor.<load.rank>.shared::cluster.global.<load.ptx>\
    .mbarrier::complete_tx::bytes<multicast.ptx><hinted.ptx><group.ptx> \
    [$to], [$map, {$at}], [$barrier]<load.operand><multicast.operand><hinted.operand>;";
const TO_BLOCK_SIGNATURE: &str =
    "(to:p3 barrier:p3 map:p0 at:i32*<load.coordinates> offsets:i16*<load.offsets> hint:i64 i1=hinted)";
const TO_BLOCK: &str = "cp.async.bulk.tensor.<load.rank>.shared::cta.global.<load.ptx>\
    .mbarrier::complete_tx::bytes<hinted.ptx> [$to], [$map, {$at}], [$barrier]<load.operand><hinted.operand>;";
const PREFETCH_SIGNATURE: &str = "(map:p0 at:i32*<load.coordinates> offsets:i16*<load.offsets> hint:i64 i1=hinted)";
const PREFETCH: &str = "cp.async.bulk.prefetch.tensor.<load.rank>.L2.global.<load.ptx><hinted.ptx> \
         [$map, {$at}]<load.operand><hinted.operand>;";

const ROWS: &[Row] = &[
    // By one thread.
    row(
        "cp.async.ca.shared.global.<bytes:4|8|16><partial>",
        "(p3 p1 <partial.operand>)",
        "cp.async.ca.shared.global [$0], [$1], <bytes><partial.ptx>;",
    )
    .needs(SM_80),
    row(
        "cp.async.cg.shared.global.16<partial>",
        "(p3 p1 <partial.operand>)",
        "cp.async.cg.shared.global [$0], [$1], 16<partial.ptx>;",
    )
    .needs(SM_80),
    row("cp.async.commit.group", "()", "cp.async.commit_group;").needs(SM_80),
    row("cp.async.wait.group", "(i32=0..)", "cp.async.wait_group $0;").needs(SM_80),
    row("cp.async.wait.all", "()", "cp.async.wait_all;").needs(SM_80),
    // In bulk.
    row("cp.async.bulk.commit.group", "()", "cp.async.bulk.commit_group;").needs(BULK),
    row("cp.async.bulk.wait.group<read:|.read>", "(i32=0..)", "cp.async.bulk.wait_group<read> $0;").needs(BULK),
    row(
        "cp.async.bulk.global.to.shared.cluster",
        "(to:p7 barrier:p3 from:p1 size:i32 blocks:i16 hint:i64 i1=multicast i1=hinted)",
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes<multicast.ptx><hinted.ptx> \
         [$to], [$from], $size, [$barrier]<multicast.operand><hinted.operand>;",
    )
    .needs(BULK),
    row(
        "cp.async.bulk.global.to.shared.cta",
        "(to:p3 barrier:p3 from:p1 size:i32 hint:i64 i1=hinted)",
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes<hinted.ptx> \
         [$to], [$from], $size, [$barrier]<hinted.operand>;",
    )
    .needs(SM_90.ptx(8, 6)),
    row(
        "cp.async.bulk.shared.cta.to.cluster",
        "(to:p7 barrier:p3 from:p3 size:i32)",
        "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [$to], [$from], $size, [$barrier];",
    )
    .needs(BULK),
    row(
        "cp.async.bulk.shared.cta.to.global",
        "(to:p1 from:p3 size:i32 hint:i64 i1=hinted)",
        "cp.async.bulk.global.shared::cta.bulk_group<hinted.ptx> [$to], [$from], $size<hinted.operand>;",
    )
    .needs(BULK),
    row(
        "cp.async.bulk.shared.cta.to.global.bytemask",
        "(to:p1 from:p3 size:i32 hint:i64 i1=hinted mask:i16)",
        "cp.async.bulk.global.shared::cta.bulk_group<hinted.ptx>.cp_mask [$to], [$from], $size<hinted.operand>, $mask;",
    )
    .needs(SM_100),
    row(
        "cp.async.bulk.prefetch.L2",
        "(from:p1 size:i32 hint:i64 i1=hinted)",
        "cp.async.bulk.prefetch.L2.global<hinted.ptx> [$from], $size<hinted.operand>;",
    )
    .needs(BULK),
    // Tensors from global memory.
    row("cp.async.bulk.tensor.g2s.<load>", TO_CLUSTER_SIGNATURE, TO_CLUSTER).needs(BULK),
    row("cp.async.bulk.tensor.g2s.<load=blackwell_load>", TO_CLUSTER_SIGNATURE, TO_CLUSTER).needs(TENSOR_MEMORY),
    // Before LLVM 21 there was no operand for the group.
    row(
        "cp.async.bulk.tensor.g2s.<load>",
        "(to:p7 barrier:p3 map:p0 at:i32*<load.coordinates> offsets:i16*<load.offsets> blocks:i16 hint:i64 \
         i1=multicast i1=hinted)",
        "cp.async.bulk.tensor.<load.rank>.shared::cluster.global.<load.ptx>\
         .mbarrier::complete_tx::bytes<multicast.ptx><hinted.ptx> \
         [$to], [$map, {$at}], [$barrier]<load.operand><multicast.operand><hinted.operand>;",
    )
    .needs(BULK),
    row("cp.async.bulk.tensor.g2s.cta.<load>", TO_BLOCK_SIGNATURE, TO_BLOCK).needs(SM_90.ptx(8, 6)),
    row("cp.async.bulk.tensor.g2s.cta.<load=blackwell_load>", TO_BLOCK_SIGNATURE, TO_BLOCK).needs(SM_100),
    row("cp.async.bulk.tensor.prefetch.<load>", PREFETCH_SIGNATURE, PREFETCH).needs(BULK),
    row("cp.async.bulk.tensor.prefetch.<load=blackwell_load>", PREFETCH_SIGNATURE, PREFETCH).needs(TENSOR_MEMORY),
    // Tensors to global memory.
    row(
        "cp.async.bulk.tensor.s2g.<store>",
        "(from:p3 map:p0 at:i32*<store.rank> hint:i64 i1=hinted)",
        "cp.async.bulk.tensor.<store.rank>d.global.shared::cta.<store.ptx>.bulk_group<hinted.ptx> \
         [$map, {$at}], [$from]<hinted.operand>;",
    )
    .needs(BULK),
    row(
        "cp.async.bulk.tensor.s2g.tile.scatter4.2d",
        "(from:p3 map:p0 at:i32*5 hint:i64 i1=hinted)",
        "cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group<hinted.ptx> \
         [$map, {$at}], [$from]<hinted.operand>;",
    )
    .needs(TENSOR_MEMORY),
    row(
        "cp.async.bulk.tensor.reduce.<op:add|min|max|inc|dec|and|or|xor>.<store>",
        "(from:p3 map:p0 at:i32*<store.rank> hint:i64 i1=hinted)",
        "cp.reduce.async.bulk.tensor.<store.rank>d.global.shared::cta.<op>.<store.ptx>.bulk_group<hinted.ptx> \
         [$map, {$at}], [$from]<hinted.operand>;",
    )
    .needs(BULK),
    // Tensor maps.
    row(
        "tensormap.replace.<field>*",
        "(?map <field.operands>)",
        "tensormap.replace.tile.<field.ptx>.<map.ptx>.b1024.<field.values>;",
    )
    .needs(HOPPER_SPECIFIC.ptx(8, 3)),
    row(
        "tensormap.replace.elemtype*",
        "(?map i32=13..15)",
        "tensormap.replace.tile.elemtype.<map.ptx>.b1024.b32 [$0], $1;",
    )
    .needs(BLACKWELL_SPECIFIC.ptx(8, 7)),
    row(
        "tensormap.replace.swizzle.mode*",
        "(?map i32=4)",
        "tensormap.replace.tile.swizzle_mode.<map.ptx>.b1024.b32 [$0], $1;",
    )
    .needs(Needs::architecture(103).or(Needs::architecture(107))),
];
