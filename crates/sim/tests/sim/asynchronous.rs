//! `cp.async` and `mbarrier`.

use raddle_sim::FaultKind;

use crate::buffer::Buffer;
use crate::support::nvcc;

/// `%cell` is 16 bytes of shared memory that hold ones, and `%mine` is 16 bytes of the buffer.
const CELLS: &str = ".shared .align 16 .b8 cells[1024]; .shared .b64 gate;
    .reg .b32 %cell, %w<4>; .reg .b64 %mine, %state;
    mov.u32 %cell, cells; mad.lo.u32 %cell, %thread, 16, %cell; mad.wide.u32 %mine, %thread, 16, %buffer;
    mov.b32 %w0, -1; st.shared.v4.b32 [%cell], {%w0, %w0, %w0, %w0};";

/// Copies a thread's cell to its part of the buffer.
const SHOW: &str = "ld.shared.v4.b32 {%w0, %w1, %w2, %w3}, [%cell]; st.v4.b32 [%mine], {%w0, %w1, %w2, %w3};";

#[test]
fn groups_land_when_they_are_waited_for() {
    let copy = |word: u32| format!("cp.async.ca.shared.global [%cell+{0}], [%mine+{0}], 4;", word * 4);
    let copies = [0, 1, 2, 3].map(copy).join("cp.async.commit_group;");
    for (wait, landed) in [("wait_group 3", 0), ("wait_group 2", 1), ("wait_group 0", 3), ("wait_all", 4)] {
        let words =
            Buffer::of_words(0..4).run(&format!("{CELLS} {copies} cp.async.{wait}; {SHOW}"), 1).unwrap().words();
        assert_eq!(words, [0, 1, 2, 3].map(|word| if word < landed { word } else { u32::MAX }), "{wait}");
    }
}

#[test]
fn what_is_not_read_is_zero() {
    let run = |code: &str, threads: u8| {
        let bytes = (0..threads).flat_map(|_| 1..=16).collect();
        Buffer(bytes).run(&format!("{CELLS} {code} cp.async.wait_all; {SHOW}"), threads.into()).unwrap().0
    };
    let cut = |length: u8| (1..=16).map(move |byte| if byte <= length { byte } else { 0 });
    assert_eq!(
        run("cp.async.cg.shared.global.L2::128B [%cell], [%mine], 16, %thread;", 17),
        Vec::from_iter((0..17).flat_map(cut))
    );
    let ignore = "setp.eq.u32 %p, %thread, 1; selp.b64 %state, 0, %mine, %p; cp.async.cg.shared.global [%cell], [%state], 16, %p;";
    assert_eq!(run(ignore, 3), Vec::from_iter([16, 0, 16].into_iter().flat_map(cut)));
    let hinted = "createpolicy.fractional.L2::evict_first.b64 %state; cp.async.ca.shared.global.L2::cache_hint [%cell], [%mine], 16, 6, %state;";
    assert_eq!(run(hinted, 1), Vec::from_iter(cut(6)));
}

#[test]
fn only_the_bytes_that_are_read_must_exist() {
    let fault = |length| {
        let code = format!("{CELLS} cp.async.ca.shared.global [%cell], [%mine], 16, {length}; cp.async.wait_all;");
        Buffer(vec![0; 5]).run(&code, 1).err().map(|fault| fault.kind)
    };
    assert_eq!((fault(5), fault(6)), (None, Some(FaultKind::OutOfBounds)));
}

/// Each of 64 threads copies its part, and then shows the part of a thread in the other warp.
fn swap_through(expected: u32, meeting: &str) -> Result<Vec<u32>, FaultKind> {
    let code = format!(
        "{CELLS} setp.eq.u32 %p, %thread, 0; @%p mbarrier.init.shared.b64 [gate], {expected}; bar.sync 0;
        cp.async.cg.shared.global [%cell], [%mine], 16; {meeting}
        xor.b32 %w0, %thread, 63; mov.u32 %cell, cells; mad.lo.u32 %cell, %w0, 16, %cell; {SHOW}"
    );
    Buffer::of_words(0..256).run(&code, 64).map(|buffer| buffer.words()).map_err(|fault| fault.kind)
}

#[test]
fn a_barrier_orders_what_it_waits_for() {
    let swapped = Ok(Vec::from_iter((0..256).map(|word| word ^ (63 * 4))));
    let by_state = "mbarrier.arrive.shared.b64 %state, [gate]; spin: mbarrier.test_wait.shared.b64 %p, [gate], %state; @!%p bra spin;";
    let by_parity = "spin: mbarrier.try_wait.parity.shared::cta.b64 %p, [gate], 0; @!%p bra spin;";
    assert_eq!(swap_through(64, &format!("cp.async.wait_all; {by_state}")), swapped);
    assert_eq!(swap_through(64, &format!("cp.async.mbarrier.arrive.shared.b64 [gate]; {by_state}")), swapped);
    let arrival = "cp.async.mbarrier.arrive.noinc.shared.b64 [gate];";
    assert_eq!(swap_through(64, &format!("{arrival} {by_parity}")), swapped);

    assert_eq!(swap_through(64, arrival), Err(FaultKind::Race));
    assert_eq!(swap_through(65, &format!("{arrival} {by_parity}")), Err(FaultKind::Deadlock));
}

/// After each step, whether the phase is odd.
#[test]
fn phases_count_arrivals_and_bytes() {
    let steps = [
        ("init.shared.b64 [gate], 5", 0),
        ("arrive.noComplete.shared.b64 %state, [gate], 2", 0),
        ("arrive_drop.shared.b64 _, [gate], 2", 0),
        ("arrive.shared.b64 _, [gate]", 1),
        ("arrive.shared.b64 _, [gate], 2", 1),
        ("arrive.expect_tx.shared.b64 _, [gate], 100", 1),
        ("complete_tx.relaxed.cta.shared.b64 [gate], 60", 1),
        ("expect_tx.relaxed.cta.shared.b64 [gate], 8", 1),
        ("complete_tx.relaxed.cta.shared.b64 [gate], 48", 0),
    ];
    let mut code = CELLS.to_owned();
    for (index, (step, _)) in steps.iter().enumerate() {
        code += &format!(
            "mbarrier.{step}; mbarrier.test_wait.parity.shared.b64 %p, [gate], 0;
            selp.u32 %w0, 1, 0, %p; st.u32 [%buffer+{}], %w0;\n",
            index * 4 + 4
        );
    }
    code += "mbarrier.pending_count.b64 %w0, %state; st.u32 [%buffer], %w0; mbarrier.inval.shared.b64 [gate];";
    let words = Buffer::of_words(0..=steps.len() as u32).run(&code, 1).unwrap().words();
    assert_eq!((words[0], &words[1..]), (5, &steps.map(|step| step.1)[..]));
}

#[test]
fn a_ring_from_nvcc() {
    let ptx = nvcc("ring.cu", &[]);
    let words = Buffer::of_words(0..96).launch(&ptx, "ring", 96).unwrap().words();
    assert_eq!(words, Vec::from_iter((0..96).map(|word| (word + 35) % 96)));
}
