//! Barriers and fences of blocks and clusters, and the control of threads and launches.

use super::{BLACKWELL_SPECIFIC, HOPPER_SPECIFIC, SM_90, SM_100};
use crate::intrinsics::table::{Choice, Family, Row, case, choice, refuse, row};
use crate::target::Needs;

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    // `bar` is `barrier.aligned`.
    choice("aligned | ptx", &[case("| barrier"), case(".aligned | bar")]),
    choice("threads | operand | ptx", &[case(".all | |"), case(".count | count:i32 | , $count")]),
    choice("reduction | type | ptx", &[case("popc | i32 | u32"), case("and | i1 | pred"), case("or | i1 | pred")]),
    choice(
        "level | ptx",
        &[
            case("0 | membar.gl"),
            case("1 | membar.cta"),
            case("2 | membar.sys"),
            case("4 | fence.sc.cluster").needs(SM_90),
        ],
    ),
    choice("phase | ptx", &[case("0 | arrive"), case("1 | wait"), case("16 | arrive.relaxed").needs(SM_90.ptx(8, 0))]),
    choice("step", &[case("arrive"), case("wait"), case("arrive.relaxed").needs(SM_90.ptx(8, 0))]),
    choice("message", &[case("p0"), case("p1"), case("p4")]),
    choice("scope", &[case("cta"), case("cluster"), case("gpu"), case("sys")]),
    choice(
        "restricted | ptx",
        &[
            case("acquire.sync_restrict.space.cluster | acquire.sync_restrict::shared::cluster"),
            case("release.sync_restrict.space.cta     | release.sync_restrict::shared::cta"),
        ],
    ),
    choice("multicast | ptx", &[case("|"), case(".multicast | .multicast::cluster::all").needs(BLACKWELL_SPECIFIC)]),
];

const ROWS: &[Row] = &[
    // Barriers of a block.
    row("barrier0", "()", "bar.sync 0;"),
    row("barrier.cta.sync<aligned><threads>", "(i32 <threads.operand>)", "<aligned.ptx>.sync $0<threads.ptx>;"),
    row("barrier.cta.arrive<aligned>.count", "(i32 %i32)", "<aligned.ptx>.arrive $0, $1;"),
    row(
        "barrier.cta.red.<reduction><aligned><threads>",
        "<reduction.type>(i32 <threads.operand> vote:i1)",
        "<aligned.ptx>.red.<reduction>.<reduction.ptx> $0, $1<threads.ptx>, $vote;",
    ),
    row("barrier0.popc", "i32(i32)", "{ .reg .pred %vote; setp.ne.b32 %vote, $1, 0; bar.red.popc.u32 $0, 0, %vote; }"),
    row(
        "barrier0.<op:and|or>",
        "i32(i32)",
        "{ .reg .pred %vote, %outcome; setp.ne.b32 %vote, $1, 0; bar.red.<op>.pred %outcome, 0, %vote; \
         selp.b32 $0, 1, 0, %outcome; }",
    ),
    row("bar.sync<op:=bar|.all=barrier>", "(i32)", "<op>.sync $0;"),
    row("barrier<op:.n=bar|.sync=barrier>", "(i32)", "<op>.sync $0;"),
    row("barrier<op:=bar|.sync.cnt=barrier>", "(i32*2)", "<op>.sync $0, $1;"),
    // Barriers of a cluster.
    row("barrier.cluster.<step><aligned>", "()", "barrier.cluster.<step><aligned>;").needs(SM_90),
    row("cluster.barrier", "(i32=phase)", "barrier.cluster.<phase.ptx>;").needs(SM_90),
    // Fences.
    row("membar.<level:cta|gl|sys>", "()", "membar.<level>;"),
    row("membar", "(i32=level)", "<level.ptx>;"),
    row("fence.sc.cluster", "()", "fence.sc.cluster;").needs(SM_90),
    row("fence.mbarrier_init.release.cluster", "()", "fence.mbarrier_init.release.cluster;").needs(SM_90.ptx(8, 0)),
    row("fence.<restricted>.scope.cluster", "()", "fence.<restricted.ptx>.cluster;").needs(SM_90.ptx(8, 6)),
    row("fence.proxy.alias", "()", "fence.proxy.alias;").needs(Needs::NOTHING.ptx(7, 5)),
    row(
        "fence.proxy.async<space:|.global|.shared_cta=.shared::cta|.shared_cluster=.shared::cluster>",
        "()",
        "fence.proxy.async<space>;",
    )
    .needs(SM_90.ptx(8, 0)),
    row(
        "fence.proxy.async_generic.<restricted>.scope.cluster",
        "()",
        "fence.proxy.async::generic.<restricted.ptx>.cluster;",
    )
    .needs(SM_90.ptx(8, 6)),
    row("fence.proxy.tensormap_generic.release.<scope>", "()", "fence.proxy.tensormap::generic.release.<scope>;")
        .needs(SM_90.ptx(8, 3)),
    row(
        "fence.proxy.tensormap_generic.acquire.<scope>",
        "(p0 i32=128)",
        "fence.proxy.tensormap::generic.acquire.<scope> [$0], $1;",
    )
    .needs(SM_90.ptx(8, 3)),
    // Threads.
    row("exit", "()", "exit;"),
    row("nanosleep", "(i32)", "nanosleep.u32 $0;").needs(Needs::NOTHING.ptx(6, 2)),
    row("setmaxnreg.<way:inc|dec>.sync.aligned.u32", "(i32=24..256)", "setmaxnreg.<way>.sync.aligned.u32 $0;")
        .needs(HOPPER_SPECIFIC),
    // Launches.
    row("griddepcontrol.<op:wait|launch.dependents=launch_dependents>", "()", "griddepcontrol.<op>;").needs(SM_90),
    row(
        "clusterlaunchcontrol.try_cancel.async<multicast>.shared",
        "(p3*2)",
        "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes<multicast.ptx>.b128 \
         [$0], [$1];",
    )
    .needs(SM_100),
    row(
        "clusterlaunchcontrol.query_cancel.is_canceled",
        "i1(i128)",
        "{ .reg .b128 %answer; mov.b128 %answer, $1; \
         clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 $0, %answer; }",
    )
    .needs(SM_100),
    row(
        "clusterlaunchcontrol.query_cancel.get_first_ctaid.<axis:x|y|z>",
        "i32(i128)",
        "{ .reg .b128 %answer; mov.b128 %answer, $1; \
         clusterlaunchcontrol.query_cancel.get_first_ctaid::<axis>.b32.b128 $0, %answer; }",
    )
    .needs(SM_100),
    // Requests to the compiler. LLVM and libNVVM drop those for a message, too.
    refuse("reflect", "its operand must be a constant string"),
    row("compiler.<severity:error|warn>*", "(?message)", ""),
    refuse("internal.addrspace.wrap*", "it is internal to LLVM's own back end"),
];
