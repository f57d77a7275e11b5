//! Atomics of 128 bits, and those that lead to the wrong memory.

use raddle_sim::FaultKind;

use crate::support::{Bench, module};

/// Both halves count up together, so a torn update would leave them apart.
#[test]
fn wide_updates_are_whole() {
    let body = ".reg .b128 %old, %new, %found;
        ld.relaxed.gpu.b128 %found, [%out];
        again: mov.b128 %old, %found; mov.b128 {%d0, %d1}, %old;
        add.u64 %d2, %d0, 1; add.u64 %d3, %d1, 3; mov.b128 %new, {%d2, %d3};
        atom.cas.b128 %found, [%out], %old, %new; mov.b128 {%d2, %d3}, %found;
        setp.ne.u64 %p0, %d0, %d2; setp.ne.or.u64 %p0, %d1, %d3, %p0; @%p0 bra again;
        mov.b64 %d0, 5; mov.b64 %d1, 7; mov.b128 %new, {%d0, %d1}; atom.exch.b128 %old, [%out+16], %new;
        mov.b128 {%d0, %d1}, %old; red.add.u64 [%out+32], %d1;";
    let ptx = module("", body);
    raddle_judges::assemble(&ptx).unwrap();
    let words = Bench::new(&[&ptx]).run("kernel", [50, 40], |launch| launch.threads = 2);
    assert_eq!(words[..10], [2000, 0, 6000, 0, 5, 0, 7, 0, 7 * 1999, 0]);
}

#[test]
fn the_stack_has_no_atomics() {
    let body = ".local .b32 cell; st.local.b32 [cell], 0; cvta.local.u64 %d0, cell; red.add.u32 [%d0], 1;";
    let fault = Bench::new(&[&module("", body)]).launch("kernel", [1, 1], |_| ()).fault.unwrap();
    assert_eq!(fault.kind, FaultKind::OutOfBounds);
    assert!(fault.message.ends_with("which atomics cannot reach"), "{fault}");
}
