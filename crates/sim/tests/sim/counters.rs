//! The counters of each source line.

use crate::execution::OPTIMIZED;
use crate::support::{Bench, line_of};

#[test]
fn transactions_conflicts_and_divergence() {
    let outcome = Bench::new(&[&OPTIMIZED]).launch("coalescing", [1, 32], |launch| launch.profile = true);
    assert_eq!(outcome.fault, None);
    let at = |comment| {
        let line = line_of(include_str!("cuda/execution.cu"), comment);
        outcome.profile.iter().find(|row| row.line.line == line && row.line.file.ends_with(".cu")).unwrap().counters
    };
    let global =
        |comment| (at(comment).global_requests, at(comment).global_transactions, at(comment).global_ideal_transactions);
    assert_eq!((global("consecutive"), global("strided")), ((1, 4, 4), (1, 32, 4)));
    let shared = |comment| (at(comment).shared_requests, at(comment).bank_conflicts);
    assert_eq!((shared("one bank"), shared("all banks"), shared("broadcast")), ((1, 31), (1, 0), (1, 0)));
    assert_eq!((at("parts").branches, at("parts").divergent_branches), (1, 1));
    assert_eq!(at("broadcast").thread_instructions, 8 * at("broadcast").instructions);
}

#[test]
fn counts_do_not_depend_on_the_hosts_threads() {
    let profile = |threads| {
        let adjust = |launch: &mut raddle_sim::Launch| {
            (launch.profile, launch.threads, launch.checks) = (true, threads, raddle_sim::Checks::NONE);
        };
        Bench::new(&[&OPTIMIZED]).launch("calls", [40, 64], adjust).profile
    };
    assert!(!profile(1).is_empty());
    assert_eq!(profile(1), profile(4));
}
