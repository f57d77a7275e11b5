//! The options of `newgvn`, and its budgets.

use std::fmt::Write;

use crate::optimize;

const CASES: &str = include_str!("../passes/newgvn.ll");

/// What becomes of one function of the cases.
fn case(name: &str, pipeline: &str) -> String {
    let module = optimize(CASES, pipeline);
    module.split("\n\n").find(|text| text.contains("define") && text.contains(&format!("@{name}("))).unwrap().to_owned()
}

#[test]
fn results_do_not_depend_on_hashes() {
    let expected = optimize(CASES, "newgvn");
    for pipeline in ["newgvn<collide=1>", "newgvn<phi-threshold=0>", "newgvn<collide=1;phi-threshold=0>"] {
        assert_eq!(optimize(CASES, pipeline), expected, "{pipeline}");
    }
}

#[test]
fn options_switch_each_part() {
    assert_eq!(optimize(CASES, "newgvn<numbering=0>"), optimize(CASES, ""));
    assert_eq!(case("cyclic_phis", "newgvn<numbering=1>"), case("cyclic_phis", ""));
    assert_eq!(case("identical", "newgvn<numbering=1>"), case("identical", "newgvn"));
    assert_eq!(case("phi_of_ops", "newgvn<phi-of-ops=0>"), case("phi_of_ops", ""));
    let partial = include_str!("../passes/gvn.ll");
    assert_eq!(optimize(partial, "newgvn<pre=1>"), optimize(partial, "gvn"));
    assert_eq!(optimize(partial, "gvn<pre=0>"), optimize(partial, ""));
}

// Rule: an optimistic search that runs out of budget has proved nothing, and none of its guesses is used.
#[test]
fn an_unfinished_search_is_discarded() {
    for name in ["constants", "cyclic_phis", "keep_once_an_assumption_fails"] {
        assert_eq!(case(name, "newgvn<budget=0>"), case(name, "newgvn<numbering=1>"));
    }
    assert_eq!(case("cyclic_phis", "newgvn<budget=0>"), case("cyclic_phis", ""));
}

#[test]
fn many_phis_of_a_block_are_matched_by_hash() {
    let (mut phis, mut steps) = (String::new(), String::new());
    for number in 0..100 {
        let start = number % 50;
        writeln!(phis, "%i{number} = phi i32 [ {start}, %entry ], [ %next{number}, %loop ]").unwrap();
        writeln!(steps, "%next{number} = mul i32 %i{number}, %x").unwrap();
    }
    let text = format!("define void @f(i32 %x) {{\nentry:\nbr label %loop\nloop:\n{phis}{steps}br label %loop\n}}");
    // The two that start at zero stay there.
    assert_eq!(optimize(&text, "newgvn").matches(" phi ").count(), 49);
}

#[test]
fn a_load_is_reused_past_more_stores_than_one_walk_may_pass() {
    let mut body = "%first = load i32, ptr %p\n".to_owned();
    for number in 1..2000 {
        writeln!(body, "%a{number} = getelementptr i32, ptr %p, i64 {number}").unwrap();
        writeln!(body, "%x{number} = load i32, ptr %p\nstore i32 %x{number}, ptr %a{number}").unwrap();
    }
    let text = format!("define void @f(ptr %p) {{\n{body}ret void\n}}");
    assert_eq!(optimize(&text, "newgvn").matches(" load ").count(), 1);
}
