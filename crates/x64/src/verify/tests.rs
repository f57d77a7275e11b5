//! Plants faults, each of which must be found.

use raddle_base::Groups;

use super::{Verdict, places, shape};
use crate::allocate::{self, Assignment, Home};
use crate::machine::{Action, Address, Base, Code, Label, Op, Operand, PinnedId, Shift, Virtual};
use crate::registers::{R8, RAX, RBP, RBX, RCX, RDX, RSI, Register, SCRATCH, XMM0};
use crate::sketch::{Sketch, value};

const WORD: Home = Home::Word(0);

/// The values get these homes in turn, and the first pinned instruction saves these registers.
fn assignment(code: &Code, homes: &[Home], saves: &[(Register, u32)]) -> Assignment {
    let (mut assignment, saves) =
        (Assignment::default(), Vec::from_iter(saves.iter().map(|&(it, word)| (PinnedId(0), (it, word, 8)))));
    assignment.homes = homes.iter().copied().collect();
    assignment.homes.grow(code.is_float.len(), Home::Nowhere);
    (assignment.words, assignment.used, assignment.saves) = (2, !0, Some(Groups::new(code.pinned.len(), &saves)));
    assignment
}

fn with_saves(code: &Code, homes: &[Home], saves: &[(Register, u32)]) -> Verdict {
    shape::check(code).and_then(|()| places::check(code, &assignment(code, homes, saves)))
}

fn with<const N: usize>(code: &Code, registers: [Register; N]) -> Verdict {
    with_saves(code, &registers.map(Home::Register), &[])
}

#[track_caller]
fn assert_finds(verdict: Verdict, fault: &str) {
    assert!(verdict.as_ref().is_err_and(|found| found.contains(fault)), "{verdict:?}");
}

#[test]
fn live_values_share_no_place() {
    let code = Sketch::new().number(0).number(1).add(2, 0, 1).give_back(2).0;
    assert_eq!(with(&code, [RAX, RCX, RAX]), Ok(()));
    assert_finds(with(&code, [RAX, RAX, RAX]), "v0 lives in rax, and is lost to v1 at instruction 2");
    assert_finds(with_saves(&code, &[WORD; 3], &[]), "v0 lives in word 0, and is lost to v1");
}

/// The first value is live around a loop, whose last instruction but the jump defines the fourth.
fn counting_loop() -> Code {
    let head = Sketch::new().number(0).jump(1, &[[1, 0]]).label(1).add(2, 1, 0).branch(2, [2, 3]);
    head.label(2).load(3, 2).jump(1, &[[1, 3]]).label(3).give_back(2).0
}

#[test]
fn a_value_lives_around_a_loop() {
    assert_eq!(with(&counting_loop(), [RAX, RCX, RCX, RCX]), Ok(()));
    assert_finds(with(&counting_loop(), [RAX, RCX, RCX, RAX]), "v0 lives in rax, and is lost to v3");
    assert_finds(with(&counting_loop(), [RAX, RAX, RCX, RCX]), "v0 lives in rax, and is lost to v1");
}

#[test]
fn an_unused_phi_needs_a_place_too() {
    let code = Sketch::new().number(0).jump(1, &[[1, 0], [2, 0]]).label(1).give_back(2).0;
    assert_eq!(with(&code, [RAX, RCX, RAX]), Ok(()));
    assert_finds(with(&code, [RAX, RCX, RCX]), "two values to one place");
}

#[test]
fn a_value_outlives_a_call_only_if_it_is_kept() {
    let code = Sketch::new().number(0).number(1).call(2, 1).add(3, 0, 1).add(4, 2, 3).give_back(4).0;
    let homes = |first, second, result| [first, second, result, Home::Register(R8), Home::Register(R8)];
    let [rax, rbx, rdx, rsi] = [RAX, RBX, RDX, RSI].map(Home::Register);
    assert_eq!(with_saves(&code, &homes(rbx, WORD, rax), &[]), Ok(()));
    assert_eq!(with_saves(&code, &homes(rdx, rsi, rax), &[(RDX, 0), (RSI, 1)]), Ok(()));
    assert_finds(with_saves(&code, &homes(rdx, rsi, rax), &[(RDX, 0)]), "v1 lives in rsi, and is lost to a call");
    assert_finds(with_saves(&code, &homes(rdx, rsi, rax), &[(RDX, 0), (RSI, 0)]), "two values to one place");
    assert_finds(with_saves(&code, &homes(rdx, WORD, rax), &[(RDX, 0)]), "word 0, and is lost to a saved register");
    assert_finds(with_saves(&code, &homes(rdx, rbx, WORD), &[(RDX, 0)]), "v0 lives in rdx, and is lost to v2");
    assert_finds(with_saves(&code, &homes(rbx, WORD, rax), &[(RAX, 1)]), "v2 is used on a path");
    assert_finds(with_saves(&code, &homes(rdx, rbx, rax), &[(RDX, 2)]), "cannot be saved in word 2");
}

#[test]
fn clobbers_count_whether_declared_or_not() {
    let start = || Sketch::new().number(0).number(1);
    let shift = start().define(2, Op::Shift(Shift::Left), value(0), value(1)).give_back(0).0;
    assert_eq!(with(&shift, [RAX, RDX, RCX]), Ok(()));
    assert_finds(with(&shift, [RCX, RDX, RSI]), "v0 lives in rcx, and is lost to a clobber");
    let pinned = start().pinned(RDX, 1, Action::Nothing, &[]).give_back(0).0;
    assert_finds(with(&pinned, [RDX, RAX]), "v0 lives in rdx, and is lost to a clobber");
}

#[test]
fn every_path_defines_what_it_uses() {
    let code = Sketch::new().number(0).branch(0, [1, 2]).label(1).number(1).jump(2, &[]).label(2).give_back(1).0;
    assert_finds(with(&code, [RAX, RCX]), "v1 is used on a path that does not define it");
    assert_finds(with(&Sketch::new().load(1, 0).number(0).give_back(1).0, [RAX, RCX]), "v0 is used on a path");
    assert_finds(with(&Sketch::new().give_back(0).0, []), "v0 is used, and never defined");
}

#[test]
fn a_home_is_of_the_right_kind() {
    let mut code = Sketch::new().number(0).give_back(0).0;
    assert_eq!(with(&code, [RBP]), Ok(()));
    code.frame.has_frame_pointer = true;
    [RBP, SCRATCH, XMM0].into_iter().for_each(|it| assert_finds(with(&code, [it]), "v0 cannot live in"));
    assert_finds(with_saves(&code, &[Home::Word(2)], &[]), "v0 cannot live in word 2");
    let mut unpushed = assignment(&code, &[Home::Register(RBX)], &[]);
    unpushed.used = 0;
    assert_finds(places::check(&code, &unpushed), "v0 cannot live in rbx");
}

#[test]
fn code_keeps_its_shape() {
    let start = || Sketch::new().number(0);
    let check = |sketch: Sketch| shape::check(&sketch.0);
    assert_finds(check(start()), "b0 does not run from its label to one end");
    assert_finds(check(start().give_back(0).give_back(0)), "b0 does not run");
    assert_finds(check(start().jump(1, &[])), "b0 leads to b1, which has no code");
    assert_finds(check(start().number(0).give_back(0)), "defines v0 again");
    assert_finds(check(start().jump(1, &[[0, 0]]).label(1).give_back(0)), "defines v0 again");

    let mut code = start().number(1).branch(0, [1, 1]).label(1).give_back(1).0;
    code.insts.swap(2, 3);
    assert_finds(shape::check(&code), "instruction 4 tests flags");

    let mut code = start().give_back(0).0;
    code.transfers[0].from = Operand::Memory(code.addresses.push(Address::of(Base::Virtual(Virtual(0)))));
    assert_finds(shape::check(&code), "has an address with a value in it");
    code.blocks[Label(0)].insts.end += 1;
    assert_finds(shape::check(&code), "b0 does not run");
}

/// Twenty values are live together, across a call. So no two of them may have one home, whichever allocator ran.
#[test]
fn any_two_homes_that_are_merged_are_found() {
    let live = (0..20).fold(Sketch::new(), Sketch::number).call(20, 0);
    let code = (0..10).fold(live, |sketch, it| sketch.add(21 + it, 2 * it, 2 * it + 1)).give_back(20).0;
    for optimizes in [false, true] {
        let mut assignment = Assignment::default();
        allocate::registers(&code, optimizes, &mut assignment);
        assert_eq!(places::check(&code, &assignment), Ok(()));
        for (one, other) in (0..=20).flat_map(|one| (0..one).flat_map(move |other| [(one, other), (other, one)])) {
            let shared = assignment.homes[Virtual(other)];
            let own = std::mem::replace(&mut assignment.homes[Virtual(one)], shared);
            assert!(places::check(&code, &assignment).is_err(), "v{one} and v{other}");
            assignment.homes[Virtual(one)] = own;
        }
    }
}
