//! The pass manager's switches, through the command.

use crate::{example, outcome, raddle};

/// The output and the messages of `raddle opt` on the example.
fn opt(arguments: &[&str]) -> (String, String) {
    let (status, output, messages) = outcome(raddle().arg("opt").arg(example("saxpy.ll")).args(arguments));
    assert_eq!(status, 0, "{messages}");
    (output, messages)
}

#[test]
fn a_disabled_pass_does_not_run() {
    assert!(!opt(&[]).0.contains("alloca"));
    assert!(opt(&["--disable-pass=mem2reg,dse"]).0.contains("alloca"));
    assert!(opt(&["--passes=sroa<max-size=3>"]).0.contains("alloca"));
}

#[test]
fn a_mandatory_pass_cannot_be_disabled() {
    let (status, _, messages) =
        outcome(raddle().args(["compile", "--disable-pass=lower-args"]).arg(example("saxpy.ll")));
    assert_eq!((status, &*messages), (1, "error: `lower-args` is mandatory, and cannot be disabled\n"));
}

#[test]
fn dumps_follow_the_passes_that_were_asked_for() {
    let headings = |arguments| {
        Vec::from_iter(opt(arguments).1.lines().filter(|line| line.starts_with("; ***")).map(str::to_owned))
    };
    assert_eq!(headings(&["--passes=sroa,adce,sroa", "--print-changed"]), ["; *** after sroa on saxpy ***"]);
    assert_eq!(
        headings(&["--passes=sroa,adce", "--print-after=adce"]),
        ["; *** after adce on global_index ***", "; *** after adce on saxpy ***"]
    );
}

#[test]
fn the_back_ends_step_can_be_watched_too() {
    let compile = |switches: &[&str]| outcome(raddle().arg("compile").arg(example("saxpy.ll")).args(switches));
    let (_, ptx, messages) = compile(&["--print-after=legalize", "--verify-each"]);
    assert!(messages.starts_with("; *** after legalize ***") && ptx == compile(&[]).1, "{messages}");
}

#[test]
fn a_bisection_stops_optional_passes_at_its_limit() {
    let (output, messages) = opt(&["--passes=inline,sroa,globaldce", "--opt-bisect-limit=1"]);
    assert_eq!(messages, "BISECT: running pass (1) inline on saxpy\nBISECT: NOT running pass (2) sroa on saxpy\n");
    assert!(output.contains("alloca") && !output.contains("global_index"), "{output}");
}

#[test]
fn stats_count_runs_changes_and_cache_hits() {
    let (_, messages) = opt(&["--passes=function(fixpoint<max=9>(sroa,early-cse))", "--stats"]);
    let row = |name| {
        Vec::from_iter(messages.lines().find(|line| line.starts_with(name)).unwrap().split_whitespace().skip(1).take(2))
    };
    // `sroa` is skipped where there is no slot, and `early-cse` once it has found nothing in unchanged code.
    assert_eq!([row("sroa"), row("early-cse")], [["1", "1"], ["2", "0"]], "{messages}");
    assert_eq!(row("dominators")[1], "2", "{messages}");
}

#[test]
fn remarks_have_their_place() {
    let (_, messages) = opt(&["--passes=inline", "--remarks"]);
    assert!(
        messages.contains("saxpy.ll:16:") && messages.ends_with("in `saxpy`: inlined `global_index` [inline]\n"),
        "{messages}"
    );
}

#[test]
fn the_trace_is_in_chromes_format() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    opt(&["--time-trace", path.to_str().unwrap()]);
    let trace: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let sroa = events.iter().find(|event| event["name"] == "sroa").unwrap();
    assert!(sroa["ph"] == "X" && sroa["args"]["function"] == "saxpy" && sroa["dur"].is_number(), "{sroa}");
}

#[test]
fn every_listed_name_is_accepted() {
    let (_, table, _) = outcome(raddle().arg("passes"));
    let rows = table.lines().skip(1).filter(|line| !line.starts_with(' '));
    let names = Vec::from_iter(rows.filter_map(|line| line.split(' ').next()).filter(|name| !name.is_empty()));
    assert!(names.contains(&"mem2reg") && names.contains(&"default<O3>"), "{table}");
    opt(&["--verify-each", &format!("--passes={}", names.join(","))]);
}

#[test]
fn constants_that_an_idle_pass_makes_leave_no_analysis_stale() {
    let text = "define void @f() {
        entry: br label %again
        again:
          %x = phi i32 [ 4, %entry ], [ 0, %again ]
          %y = add i32 %x, -1
          br label %again
        }";
    assert!(crate::optimize(text, "rematerialize,sccp").contains("phi i32"));
}
