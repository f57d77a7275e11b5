//! Operations among the threads of a warp.

use super::{SM_80, SM_90};
use crate::intrinsics::table::{Choice, Family, Row, case, choice, row};
use crate::target::Needs;

pub(super) static FAMILY: Family = Family { choices: CHOICES, rows: ROWS };

const CHOICES: &[Choice] = &[
    choice("way", &[case("idx"), case("up"), case("down"), case("bfly")]),
    choice("way_code | ptx", &[case("0 | idx"), case("1 | up"), case("2 | down"), case("3 | bfly")]),
    choice("value", &[case("i32"), case("f32")]),
    choice(
        "poll | type | ptx",
        &[case("all | i1 | pred"), case("any | i1 | pred"), case("uni | i1 | pred"), case("ballot | i32 | b32")],
    ),
    choice(
        "poll_code | ptx",
        &[case("0 | all.pred $1"), case("1 | any.pred $1"), case("2 | uni.pred $1"), case("3 | ballot.b32 $0")],
    ),
];

const ACTIVE_MASK: Needs = Needs::NOTHING.ptx(6, 2);

const ROWS: &[Row] = &[
    row("bar.warp.sync", "(i32)", "bar.warp.sync $0;"),
    row("activemask", "i32()", "activemask.b32 $0;").needs(ACTIVE_MASK),
    // LLVM's shuffles and votes, which have their mode in the name.
    row("shfl.sync.<way>.<value>", "<value>(mask:i32 a:<value> b:i32*2)", "shfl.sync.<way>.b32 $0, $a, $b, $mask;"),
    row(
        "shfl.sync.<way>.<value>p",
        "<value> i1(mask:i32 a:<value> b:i32*2)",
        "shfl.sync.<way>.b32 $0|$1, $a, $b, $mask;",
    ),
    row("vote.<poll>.sync", "<poll.type>(mask:i32 vote:i1)", "vote.sync.<poll>.<poll.ptx> $0, $vote, $mask;"),
    // NVVM's, which have it in an operand. A vote defines only one of its two results.
    row("shfl.sync.i32", "i32 i1(mask:i32 i32=way_code a:i32*3)", "shfl.sync.<way_code.ptx>.b32 $0|$1, $a, $mask;"),
    row("vote.sync", "i32 i1(mask:i32 i32=poll_code vote:i1)", "vote.sync.<poll_code.ptx>, $vote, $mask;"),
    // Some front ends pass the mode through a call or a variable, and only optimization makes it a constant.
    row(
        "shfl.sync.i32",
        "i32 i1(mask:i32 mode:i32 a:i32*3)",
        "{ .reg .pred %idx, %up, %down, %bfly; setp.eq.u32 %idx, $mode, 0; setp.eq.u32 %up, $mode, 1; \
         setp.eq.u32 %down, $mode, 2; setp.eq.u32 %bfly, $mode, 3; \
         @%idx shfl.sync.idx.b32 $0|$1, $a, $mask; @%up shfl.sync.up.b32 $0|$1, $a, $mask; \
         @%down shfl.sync.down.b32 $0|$1, $a, $mask; @%bfly shfl.sync.bfly.b32 $0|$1, $a, $mask; }",
    ),
    row(
        "vote.sync",
        "i32 i1(mask:i32 mode:i32 vote:i1)",
        "{ .reg .pred %all, %any, %uni, %ballot; setp.eq.u32 %all, $mode, 0; setp.eq.u32 %any, $mode, 1; \
         setp.eq.u32 %uni, $mode, 2; setp.eq.u32 %ballot, $mode, 3; \
         @%all vote.sync.all.pred $1, $vote, $mask; @%any vote.sync.any.pred $1, $vote, $mask; \
         @%uni vote.sync.uni.pred $1, $vote, $mask; @%ballot vote.sync.ballot.b32 $0, $vote, $mask; }",
    ),
    // The forms without a mask left PTX with sm_70. They acted on the threads that happened to be active.
    row(
        "shfl.<way>.<value>",
        "<value>(a:<value> b:i32*2)",
        "{ .reg .b32 %mask; activemask.b32 %mask; shfl.sync.<way>.b32 $0, $a, $b, %mask; }",
    )
    .needs(ACTIVE_MASK),
    row(
        "shfl.<way>.<value>p",
        "<value> i1(a:<value> b:i32*2)",
        "{ .reg .b32 %mask; activemask.b32 %mask; shfl.sync.<way>.b32 $0|$1, $a, $b, %mask; }",
    )
    .needs(ACTIVE_MASK),
    row(
        "vote.<poll>",
        "<poll.type>(i1)",
        "{ .reg .b32 %mask; activemask.b32 %mask; vote.sync.<poll>.<poll.ptx> $0, $1, %mask; }",
    )
    .needs(ACTIVE_MASK),
    // Matches and reductions.
    row("match.any.sync.i<bits:32|64>", "i32(mask:i32 a:i<bits>)", "match.any.sync.b<bits> $0, $a, $mask;"),
    row("match.all.sync.i<bits:32|64><p:|p>", "i32 i1(mask:i32 a:i<bits>)", "match.all.sync.b<bits> $0|$1, $a, $mask;"),
    row("redux.sync.<op:add|min|max>", "i32(i32*2)", "redux.sync.<op>.s32 $0, $1, $2;").needs(SM_80),
    row("redux.sync.u<op:min|max>", "i32(i32*2)", "redux.sync.<op>.u32 $0, $1, $2;").needs(SM_80),
    row("redux.sync.<op:and|or|xor>", "i32(i32*2)", "redux.sync.<op>.b32 $0, $1, $2;").needs(SM_80),
    row("redux.sync.f<op:min|max><abs:|.abs><nan:|.NaN>", "f32(f32 i32)", "redux.sync.<op><abs><nan>.f32 $0, $1, $2;")
        .needs(Needs::family(100)),
    row("elect.sync", "i32 i1(i32)", "elect.sync $0|$1, $2;").needs(SM_90.ptx(8, 0)),
];
