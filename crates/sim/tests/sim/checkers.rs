//! Each checker flags its bugs at the right line, and leaves their correct twins alone.

use std::sync::LazyLock;

use raddle_sim::FaultKind::{self, *};
use raddle_sim::{Checks, Fault, Launch};

use crate::support::{Bench, line_of, nvcc};

const SOURCE: &str = include_str!("cuda/checkers.cu");
static PTX: LazyLock<String> = LazyLock::new(|| nvcc("checkers.cu", &[]));

/// The twins' name, their grid and block, and the fault of the wrong one.
const TWINS: &[(&str, [u32; 2], FaultKind)] = &[
    ("past_the_end", [17, 256], OutOfBounds),
    ("before_the_start", [2, 64], OutOfBounds),
    ("past_shared", [1, 64], OutOfBounds),
    ("past_dynamic_shared", [1, 64], OutOfBounds),
    ("past_local", [1, 64], OutOfBounds),
    ("past_constant", [1, 64], OutOfBounds),
    ("after_free", [1, 4], OutOfBounds),
    ("misaligned", [1, 64], Misaligned),
    ("unwritten_global", [1, 64], Uninitialized),
    ("unwritten_shared", [2, 64], Uninitialized),
    ("unwritten_local", [1, 64], Uninitialized),
    ("unwritten_but_only_copied", [1, 64], Uninitialized),
    ("unwritten_but_only_exchanged", [1, 64], Uninitialized),
    ("padding", [1, 1], Uninitialized),
    ("unwritten_sum", [1, 64], Uninitialized),
    ("speculated", [1, 64], Uninitialized),
    ("read_after_write", [1, 64], Race),
    ("write_after_read", [1, 64], Race),
    ("within_a_warp", [1, 32], Race),
    ("warp_barrier_for_a_block", [1, 64], Race),
    ("lost_update", [1, 32], Race),
    ("between_blocks", [4, 64], Race),
    ("same_value", [4, 64], Race),
    ("flag_without_barrier", [1, 64], Race),
    ("copy_over_a_reader", [1, 64], Race),
    ("neighbouring_bytes", [1, 64], Race),
    ("narrow_after_wide", [1, 64], Race),
    ("atomic_after_plain", [1, 64], Race),
    ("lock_without_fence", [3, 64], Race),
    ("relaxed_flag", [2, 1], Race),
    ("narrow_fence", [8, 1], Race),
    ("read_beside_atomics", [2, 64], Race),
    ("read_after_swaps", [1, 64], Race),
    ("skipped_in_a_loop", [1, 64], DivergentBarrier),
    ("skipped_barrier", [1, 64], DivergentBarrier),
    ("merged_tail", [1, 64], DivergentBarrier),
    ("skipped_by_a_warp", [1, 64], DivergentBarrier),
    ("uneven_loop", [1, 64], DivergentBarrier),
    ("uneven_loop_in_a_callee", [1, 64], DivergentBarrier),
    ("two_barriers", [1, 64], DivergentBarrier),
    ("not_a_member", [1, 32], DivergentBarrier),
    ("crossed_barriers", [1, 64], Deadlock),
    ("shuffle_against_barrier", [1, 32], Deadlock),
    ("lock_never_released", [2, 64], Deadlock),
    ("grid_barrier_by_hand", [20, 1], Deadlock),
    ("wait_with_a_timeout", [2, 32], Deadlock),
    ("counted_wait", [300, 1], StepLimit),
    ("endless", [1, 32], StepLimit),
    ("asserts", [1, 64], Assertion),
    ("traps", [1, 64], Trap),
    ("runaway", [1, 2], StackOverflow),
];

fn fault_of(kernel: &str, shape: [u32; 2], threads: usize, checks: Checks) -> Option<Fault> {
    let adjust = |launch: &mut Launch| {
        (launch.threads, launch.checks, launch.shared_bytes, launch.step_limit) = (threads, checks, 256, 1_000_000);
    };
    Bench::new(&[&PTX]).launch(kernel, shape, adjust).fault
}

#[test]
fn every_pair_of_twins_is_in_the_table() {
    assert_eq!(SOURCE.matches("\nTWINS(").count(), TWINS.len());
}

#[test]
fn bugs_are_flagged_at_their_lines() {
    let mut misses = Vec::new();
    for &(name, shape, kind) in TWINS {
        let fault = fault_of(&format!("{name}_wrong"), shape, 1, Checks::ALL);
        let is_right = |fault: &Fault| {
            let mut lines = fault.witnesses.iter().flat_map(|witness| &witness.stack[0].source);
            fault.kind == kind && lines.any(|at| at.file.ends_with("checkers.cu") && at.line == line_of(SOURCE, name))
        };
        if !fault.as_ref().is_some_and(is_right) {
            misses.push(format!("{name}: {}", fault.map_or("no fault".into(), |fault| fault.to_string())));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn twins_are_not_flagged() {
    for threads in [1, 4] {
        let faults = TWINS
            .iter()
            .filter_map(|&(name, shape, _)| fault_of(&format!("{name}_right"), shape, threads, Checks::ALL));
        assert_eq!(Vec::from_iter(faults.map(|fault| fault.to_string())).join("\n"), "");
    }
}

#[test]
fn only_the_optional_checks_can_be_switched_off() {
    for &(name, shape, kind) in TWINS {
        let is_optional = matches!(kind, Race | Uninitialized | DivergentBarrier) && name != "not_a_member";
        let fault = fault_of(&format!("{name}_wrong"), shape, 1, Checks::NONE);
        assert_eq!(fault.map(|fault| fault.kind), (!is_optional).then_some(kind), "{name}");
    }
}

#[test]
fn a_report_gives_the_threads_and_the_address() {
    let bench = Bench::new(&[&PTX]);
    let fault = bench.launch("past_the_end_wrong", [17, 256], |launch| launch.threads = 4).fault.unwrap();
    assert_eq!(fault.address, Some(bench.buffers[0] + 16384));
    assert!(
        fault.message.starts_with("a 4-byte write at byte 16384 of zeros (16384 bytes; global address 0x"),
        "{fault}"
    );
    assert_eq!((fault.witnesses[0].block, fault.witnesses[0].thread), ([16, 0, 0], [0, 0, 0]));

    let fault = bench.launch("between_blocks_wrong", [2, 64], |_| ()).fault.unwrap();
    let parties =
        Vec::from_iter(fault.witnesses.iter().map(|witness| (&*witness.action, witness.block[0], witness.thread[0])));
    assert_eq!(parties, [("writes it", 1, 0), ("wrote it", 0, 0)]);

    let fault = bench.launch("before_the_start_wrong", [1, 64], |_| ()).fault.unwrap();
    assert!(fault.message.starts_with("a 4-byte read at byte -4 of numbers "), "{fault}");
}

#[test]
fn a_narrow_access_may_follow_a_wide_one_into_an_odd_tail() {
    let body =
        "st.shared.b32 [cells], 1; ld.shared.b32 %r0, [cells]; mov.u32 %r1, %tid.x; st.shared.b8 [cells+6], %r1;";
    let bench = Bench::new(&[&crate::support::module(".shared .align 4 .b8 cells[7];", body)]);
    let fault = |threads| bench.launch("kernel", [1, threads], |_| ()).fault.map(|fault| fault.kind);
    assert_eq!((fault(1), fault(2)), (None, Some(Race)));
}
