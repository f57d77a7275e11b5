//! Barrier objects in shared memory.

use super::{SM_80, SM_90};
use crate::intrinsics::table::{Choice, Family, Row, case, choice, row};
use crate::target::Needs;

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    choice("arrive | ptx", &[case("arrive | arrive"), case("arrive.drop | arrive_drop")]),
    choice("expect | ptx", &[case("|"), case(".expect.tx | .expect_tx").needs(SCOPED)]),
    // Release and acquire at block scope are the defaults, and older PTX has no words for them.
    choice(
        "order | arrive | wait",
        &[
            case("scope.cta             |                  |"),
            case("scope.cluster         | .release.cluster | .acquire.cluster").needs(SCOPED),
            case("relaxed.scope.cta     | .relaxed.cta     | .relaxed.cta").needs(RELAXED),
            case("relaxed.scope.cluster | .relaxed.cluster | .relaxed.cluster").needs(RELAXED),
        ],
    ),
    choice("phase | type", &[case("| i64"), case(".parity | i32").needs(SM_80.ptx(7, 1))]),
    choice("time_limit | operand | ptx", &[case("| |"), case(".tl | i32 | , $3")]),
    choice("place | pointer | ptx", &[case("cta | p3 | shared"), case("cluster | p7 | shared::cluster")]),
];

const SCOPED: Needs = SM_90.ptx(8, 0);
const RELAXED: Needs = SM_90.ptx(8, 6);

const ROWS: &[Row] = &[
    row("mbarrier.init<shared>", "(<shared.pointer> %i32)", "mbarrier.init<shared>.b64 [$0], $1;").needs(SM_80),
    row("mbarrier.inval<shared>", "(<shared.pointer>)", "mbarrier.inval<shared>.b64 [$0];").needs(SM_80),
    row("mbarrier.pending.count", "i32(%i64)", "mbarrier.pending_count.b64 $0, $1;").needs(SM_80),
    // Arriving.
    row("mbarrier.<arrive><shared>", "i64(<shared.pointer>)", "mbarrier.<arrive.ptx><shared>.b64 $0, [$1];")
        .needs(SM_80),
    row(
        "mbarrier.<arrive>.noComplete<shared>",
        "i64(<shared.pointer> %i32)",
        "mbarrier.<arrive.ptx>.noComplete<shared>.b64 $0, [$1], $2;",
    )
    .needs(SM_80),
    row(
        "mbarrier.<arrive><expect>.<order>.space.cta",
        "i64(p3 %i32)",
        "mbarrier.<arrive.ptx><expect.ptx><order.arrive>.shared.b64 $0, [$1], $2;",
    )
    .needs(SM_90),
    // A count of one is the default, and the only one before sm_90.
    row("mbarrier.<arrive>.scope.cta.space.cta", "i64(p3 i32=1)", "mbarrier.<arrive.ptx>.shared.b64 $0, [$1];")
        .needs(SM_80),
    row(
        "mbarrier.<arrive><expect>.<order>.space.cluster",
        "(p7 %i32)",
        "mbarrier.<arrive.ptx><expect.ptx><order.arrive>.shared::cluster.b64 _, [$0], $1;",
    )
    .needs(SCOPED),
    row(
        "mbarrier.<op:expect|complete>.tx.scope.<scope:cta|cluster>.space.<place>",
        "(<place.pointer> i32)",
        "mbarrier.<op>_tx.relaxed.<scope>.<place.ptx>.b64 [$0], $1;",
    )
    .needs(SCOPED),
    row(
        "cp.async.mbarrier.arrive<count:|.noinc><shared>",
        "(<shared.pointer>)",
        "cp.async.mbarrier.arrive<count><shared>.b64 [$0];",
    )
    .needs(SM_80),
    // Waiting.
    row("mbarrier.test.wait<shared>", "i1(<shared.pointer> i64)", "mbarrier.test_wait<shared>.b64 $0, [$1], $2;")
        .needs(SM_80),
    row(
        "mbarrier.test.wait<phase>.<order>.space.cta",
        "i1(p3 <phase.type>)",
        "mbarrier.test_wait<phase><order.wait>.shared.b64 $0, [$1], $2;",
    )
    .needs(SM_80),
    row(
        "mbarrier.try.wait<phase><time_limit>.<order>.space.cta",
        "i1(p3 <phase.type> <time_limit.operand>)",
        "mbarrier.try_wait<phase><order.wait>.shared.b64 $0, [$1], $2<time_limit.ptx>;",
    )
    .needs(SM_90),
];
