//! Atomics, loads through special caches, cache control, and address spaces.

use super::{SM_80, SM_90, SM_100};
use crate::intrinsics::table::{Choice, Family, Row, case, choice, row};
use crate::target::Needs;

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    choice("scope", &[case("cta"), case("sys")]),
    choice("word | bits", &[case("i32 | 32"), case("i64 | 64")]),
    choice("swapped | bits", &[case("i16 | 16").needs(Needs::NOTHING.ptx(6, 3)), case("i32 | 32"), case("i64 | 64")]),
    choice(
        "summand | ptx",
        &[
            case("f32  | f32"),
            case("f64  | f64"),
            case("f16  | noftz.f16").needs(Needs::NOTHING.ptx(6, 3)),
            case("bf16 | noftz.bf16").needs(SM_90),
        ],
    ),
    choice(
        "class | choice | ptx | bytes",
        &[
            case("i | integers | <integers.ptx> | <integers.bytes>"),
            case("f | floats   | <floats.ptx>   | <floats.bytes>"),
            case("p | pointers | <pointers.ptx> | <pointers.bytes>"),
        ],
    ),
    choice(
        "integers | ptx | bytes",
        &[
            case("i8     | b8     | 1"),
            case("i16    | b16    | 2"),
            case("i32    | b32    | 4"),
            case("i64    | b64    | 8"),
            case("i8x2   | v2.b8  | 2"),
            case("i8x4   | v4.b8  | 4"),
            case("i16x2  | b32    | 4"),
            case("i16x4  | v4.b16 | 8"),
            case("i32x2  | v2.b32 | 8"),
            case("i32x4  | v4.b32 | 16"),
            case("i64x2  | v2.b64 | 16"),
        ],
    ),
    choice(
        "floats | ptx | bytes",
        &[
            case("f16    | b16    | 2"),
            case("bf16   | b16    | 2"),
            case("f32    | b32    | 4"),
            case("f64    | b64    | 8"),
            case("f16x2  | b32    | 4"),
            case("bf16x2 | b32    | 4"),
            case("f32x2  | v2.b32 | 8"),
            case("f32x4  | v4.b32 | 16"),
            case("f64x2  | v2.b64 | 16"),
        ],
    ),
    choice("pointers | ptx | bytes", &[case("p0     | b64    | 8"), case("p1     | b64    | 8")]),
    choice("cache | ptx", &[case("ldg | ld.global.nc"), case("ldu | ldu.global")]),
    choice(
        "window | pointer | ptx",
        &[
            case("global   | p1   | global"),
            case("shared   | p3   | shared"),
            case("constant | p4   | const"),
            case("local    | p5   | local"),
            case("param    | p101 | param").needs(Needs::NOTHING.ptx(7, 7)),
        ],
    ),
    choice("prefetched | pointer", &[case("| p0"), case(".global | p1"), case(".local | p5")]),
    choice("global | pointer", &[case("| p0"), case(".global | p1")]),
    choice("map_space | ptx", &[case("p0 |"), case("p4 | .const"), case("p101 | .param")]),
];

const EVICTION: Needs = SM_80.ptx(7, 4);

const ROWS: &[Row] = &[
    // Atomics.
    row("atomic.load.add.<type:f32|f64>*", "<type>(?space <type>)", "atom<space.ptx>.add.<type> $0, [$1], $2;"),
    row("atomic.load.<op:inc|dec>.32*", "i32(?space i32)", "atom<space.ptx>.<op>.u32 $0, [$1], $2;"),
    row(
        "atomic.add.gen.f.<scope>*",
        "?summand(?space ?summand)",
        "atom.<scope><space.ptx>.add.<summand.ptx> $0, [$1], $2;",
    ),
    row(
        "atomic.<op:add=add.u|min=min.s|max=max.s|and=and.b|or=or.b|xor=xor.b|exch=exch.b>.gen.i.<scope>*",
        "?word(?space ?word)",
        "atom.<scope><space.ptx>.<op><word.bits> $0, [$1], $2;",
    ),
    row("atomic.<op:inc|dec>.gen.i.<scope>*", "i32(?space i32)", "atom.<scope><space.ptx>.<op>.u32 $0, [$1], $2;"),
    row(
        "atomic.cas.gen.i.<scope>*",
        "?swapped(?space ?swapped*2)",
        "atom.<scope><space.ptx>.cas.b<swapped.bits> $0, [$1], $2, $3;",
    ),
    // Loads of global memory that nothing writes. The last operand is the alignment.
    row("<cache>.global.<class>*", "?<class.choice>(p1 i32=<class.bytes>..)", "<cache.ptx>.<class.ptx> $0, [$1];"),
    row(
        "<cache>.global.<class>*",
        "?<class.choice>(p0 i32=<class.bytes>..)",
        "{ .reg .b64 %global; cvta.to.global.u64 %global, $1; <cache.ptx>.<class.ptx> $0, [%global]; }",
    ),
    row("st.bulk", "(p0 i64 i64=0)", "st.bulk [$0], $1, $2;").needs(SM_100),
    row("st.bulk.shared.cta", "(p3 i64 i64=0)", "st.bulk.shared::cta [$0], $1, $2;").needs(SM_100),
    // Caches.
    row("prefetch<prefetched>.<level:L1|L2>", "(<prefetched.pointer>)", "prefetch<prefetched>.<level> [$0];"),
    row("prefetch.global.L2.evict.<when:last|normal>", "(p1)", "prefetch.global.L2::evict_<when> [$0];")
        .needs(EVICTION),
    row("prefetch.tensormap*", "(?map_space)", "prefetch<map_space.ptx>.tensormap [$0];").needs(SM_90.ptx(8, 0)),
    row("prefetchu.L1", "(p0)", "prefetchu.L1 [$0];"),
    row(
        "applypriority<global>.L2.evict.normal",
        "(<global.pointer> i64=128)",
        "applypriority<global>.L2::evict_normal [$0], $1;",
    )
    .needs(EVICTION),
    row("discard<global>.L2", "(<global.pointer> i64=128)", "discard<global>.L2 [$0], $1;").needs(EVICTION),
    // Address spaces.
    row("isspacep.<space:global|shared|const|local>", "i1(p0)", "isspacep.<space> $0, $1;"),
    row("isspacep.shared.cluster", "i1(p0)", "isspacep.shared::cluster $0, $1;").needs(SM_90),
    row("ptr.<window>.to.gen*", "p0(<window.pointer>)", "cvta.<window.ptx>.u64 $0, $1;"),
    row("ptr.gen.to.<window>*", "<window.pointer>(p0)", "cvta.to.<window.ptx>.u64 $0, $1;"),
    row("mapa", "p0(p0 i32)", "mapa.u64 $0, $1, $2;").needs(SM_90),
    row("mapa.shared.cluster", "p7(p3 i32)", "mapa.shared::cluster.u64 $0, $1, $2;").needs(SM_90),
    row("getctarank", "i32(p0)", "getctarank.u64 $0, $1;").needs(SM_90),
    row("getctarank.shared.cluster", "i32(p3)", "getctarank.shared::cluster.u64 $0, $1;").needs(SM_90),
];
