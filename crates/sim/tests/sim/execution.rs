//! Scheduling, warp operations, barriers, calls and printing, on optimized and on debug code.

use std::sync::LazyLock;

use raddle_sim::FaultKind;

use crate::support::{Bench, module, nvcc};

pub static OPTIMIZED: LazyLock<String> = LazyLock::new(|| nvcc("execution.cu", &[]));
static DEBUG: LazyLock<String> = LazyLock::new(|| nvcc("execution.cu", &["-G"]));

/// Checks the start of the first buffer, for both builds, on one thread of the host and on several.
fn expect(kernel: &str, shape: [u32; 2], expected: impl IntoIterator<Item = u32>) {
    let expected = Vec::from_iter(expected);
    for (ptx, threads) in [(&OPTIMIZED, 1), (&OPTIMIZED, 4), (&DEBUG, 1)] {
        let words = Bench::new(&[ptx]).run(kernel, shape, |launch| {
            (launch.threads, launch.cooperative) = (threads, kernel == "rotates_over_the_grid");
        });
        assert_eq!(words[..expected.len()], expected);
    }
}

#[test]
fn a_spin_lock_within_a_warp_makes_progress() {
    expect("spin_lock", [6, 100], [0, 6 * 4950]);
    expect("counting_lock", [1, 4], [0, 10]);
}

#[test]
fn threads_may_wait_for_later_threads_and_blocks() {
    expect("relay", [3, 40], [120, (0..120).fold(0u32, |hash, place| hash.wrapping_mul(31).wrapping_add(place))]);
}

#[test]
fn threads_meet_again_after_a_loop() {
    assert_eq!(Bench::new(&[&OPTIMIZED]).run("reconverges", [1, 32], |_| ())[..32], [u32::MAX; 32]);
}

#[test]
fn warp_operations() {
    let row = |t: u32| {
        [
            10 * if t < 3 { t } else { t - 3 },
            10 * if t % 8 < 5 { t + 3 } else { t },
            10 * (t ^ 5),
            10 * (t / 16 * 16 + 2),
            0x4924_9249,
            6,
            0xf << (t / 4 * 4),
            if t < 16 { 0x10000 } else { 0 },
            280 + t / 8 * 640,
            -26i32 as u32,
            10 * (t ^ 16) + u32::from(t < 16),
            108,
        ]
    };
    expect("shuffles", [1, 32], (0..32).flat_map(row));
}

#[test]
fn named_barriers() {
    expect("producer_and_consumer", [1, 64], (0..32).map(|t| 5 * (31 - t) + 10));
}

#[test]
fn a_cooperative_grid_synchronizes() {
    expect("rotates_over_the_grid", [16, 64], (0..1024).map(|i| (i + 300) % 1024));
    let bench = Bench::new(&[&OPTIMIZED]);
    let kind = |shape, cooperative| {
        bench.launch("rotates_over_the_grid", shape, |launch| launch.cooperative = cooperative).fault.unwrap().kind
    };
    assert_eq!(kind([2, 64], false), FaultKind::Trap);
    assert_eq!(kind([265, 1024], true), FaultKind::InvalidLaunch);
}

#[test]
fn the_device_runtime_synchronizes_a_grid() {
    let declarations = ".extern .func (.param .b64 h) cudaCGGetIntrinsicHandle(.param .b32 scope);
        .extern .func (.param .b32 status) cudaCGSynchronize(.param .b64 h, .param .b32 flags);";
    let body = "red.global.add.u32 [%out], 1; call (%d1), cudaCGGetIntrinsicHandle, (1); call (%r1), cudaCGSynchronize, (%d1, 0);
        ld.global.u32 %r2, [%out]; red.global.add.u32 [%out+4], %r2;";
    let words = Bench::new(&[&module(declarations, body)]).run("kernel", [10, 50], |launch| launch.cooperative = true);
    assert_eq!(words[..2], [500, 250_000]);
}

#[test]
fn recursion_pointers_and_structs() {
    let fibonacci = [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89];
    let called = |t: u32| if t.is_multiple_of(2) { fibonacci[t as usize % 12] } else { (t % 12).pow(2) };
    expect("calls", [1, 40], (0..40).map(|t| called(t) + if t % 5 == 2 { 27_003 } else { 30_003 }));
}

/// The expected text is glibc's.
#[test]
fn printf() {
    let outcome = Bench::new(&[&OPTIMIZED]).launch("prints", [2, 2], |_| ());
    assert_eq!(outcome.fault, None);
    let expected = "0.0 0.1 1.0 1.1 \n[  -42|42   |-0042|+1|007|ff|0XFF|010|z|-1|-1099511627776|   9]\n\
        [1.500000|0.2|1.23e+04|100000|1e+06|1e-05|2.00000|1E-10|0x1.8p-1|0x2.0p+0| -inf]\n[text|    ab|xy  |%|0x10]";
    assert_eq!(String::from_utf8(outcome.output).unwrap(), expected);
}

#[test]
fn handwritten_forms() {
    let body = "
        .reg .v2 .b32 pair; .reg .b128 wide; .local .align 8 .b8 depot[8];
        mov.u32 %r1, %laneid;
        table: .branchtargets even, odd;
        and.b32 %r2, %r1, 1;
        brx.idx %r2, table;
        odd: { .reg .b32 %r2; mov.b32 %r2, (1 << 4) + 010 - 0b11; mov.b32 pair.x, %r2; } bra.uni join;
        even: mov.b32 pair.x, 0f3F800000;
        join: mov.b32 pair.y, -1;
        st.local.v2.b32 [depot], pair;
        ld.local.s8 %d1, [depot+4];
        mov.b64 %d2, {pair.x, %r2};
        mov.b128 wide, {%d2, %d1};
        mad.wide.u32 %d3, %r1, 16, %out;
        st.global.b128 [%d3], wide;";
    let ptx = module("", body);
    raddle_judges::assemble(&ptx).unwrap();
    let words = Bench::new(&[&ptx]).run("kernel", [1, 2], |_| ());
    assert_eq!(words[..8], [0x3f80_0000, 0, u32::MAX, u32::MAX, 21, 1, u32::MAX, u32::MAX]);
}
