//! Alias analysis, as `aa-eval` and `print-alias-sets` show it.
//!
//! In `aliases/*.ll`, comments above a function give the answers to all its questions, in order: `; alias:` for each
//! pair of accesses with a store, `; across:` for the same pairs in different iterations, and `; mod-ref:` for each
//! call, fence or special access on each load and store. First lines `; passes:` and `; aa:` prepare the file.

use std::fs;
use std::path::Path;

use raddle::internal::Tuning;
use raddle::{Emit, Options};
use raddle_opt::Pipeline;

use crate::{example, optimize, outcome, program, raddle};

/// What a pipeline prints with these providers.
pub fn report(module: impl Into<Vec<u8>>, pipeline: &str, providers: &str) -> String {
    let mut tuning = Tuning { pipeline: Some(Pipeline::parse(pipeline).unwrap()), ..Tuning::default() };
    (tuning.switches.verify_each, tuning.switches.aliases) = (true, Some(providers.parse().unwrap()));
    let mut options = Options::default();
    options.emit = Emit::Llvm;
    program(module).compile_with(&options, &mut tuning).unwrap_or_else(|error| panic!("{error}"));
    tuning.report.dump
}

/// The answers that `aa-eval` printed for one function: to questions of mod-ref, or to the others.
fn answers(report: &str, function: &str, of_effects: bool) -> String {
    let lines = report.lines().skip_while(|line| *line != format!("aa-eval of {function}")).skip(1);
    let lines =
        lines.take_while(|line| !line.starts_with("  alias:")).filter(|line| line.contains(" on ") == of_effects);
    Vec::from_iter(lines.map(|line| line.rsplit_once(": ").unwrap().1.trim_end_matches(" by basic-aa"))).join(", ")
}

/// Where the answers for `module` differ from the comments in `text`.
fn mistakes(text: &str, module: &[u8]) -> Vec<String> {
    let setting = |key: &str| text.lines().find_map(|line| line.strip_prefix(key));
    let [together, across] = [0, 1].map(|across| {
        let passes = setting("; passes: ").map(|passes| format!("{passes},")).unwrap_or_default();
        let pipeline = format!("{passes}function(aa-eval<print=1;tags=1;across={across}>)");
        report(module, &pipeline, setting("; aa: ").unwrap_or("default"))
    });
    let (mut mistakes, mut claims) = (Vec::new(), Vec::new());
    for line in text.lines() {
        for (key, report) in [("; alias: ", &together), ("; across: ", &across), ("; mod-ref: ", &together)] {
            claims.extend(line.strip_prefix(key).map(|expected| (key, report, expected)));
        }
        if let Some(name) = line.strip_prefix("define").and_then(|line| line.split(['@', '(']).nth(1)) {
            for (key, report, expected) in claims.drain(..) {
                let found = answers(report, name, key == "; mod-ref: ");
                mistakes.extend((found != expected).then(|| format!("{name}{key}{found}")));
            }
        }
    }
    assert!(claims.is_empty() && together.contains(": no"));
    mistakes
}

#[test]
fn each_question_gets_the_answer_that_stands_above_it() {
    let mut all = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/aliases")).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        all.extend(mistakes(&text, text.as_bytes()));
    }
    assert!(all.is_empty(), "{all:#?}");
}

#[test]
fn tags_mean_the_same_in_bitcode_and_once_they_are_printed() {
    for text in [include_str!("../aliases/tbaa.ll"), include_str!("../aliases/scoped-noalias-aa.ll")] {
        assert_eq!(mistakes(text, &raddle_judges::to_bitcode(text)), [""; 0]);
        let printed = optimize(text, "always-inline");
        assert_eq!(mistakes(text, &raddle_judges::to_bitcode(&printed)), [""; 0]);
    }
}

#[test]
fn a_tag_that_cannot_be_kept_is_dropped() {
    let many = 600;
    let mut text =
        String::from("!0 = !{!\"root\"}\n!1 = !{!\"circle\", !1, i64 0}\ndefine void @f(ptr %p, ptr %q) {\n");
    text += "store i8 0, ptr %p, !tbaa !{!\"first\", !0}\n";
    let tags = ["!9", "!{}", "!{!1, !1, i64 0}", "!{!0, !{!\"stranger\", !0}, i64 0}"].map(String::from);
    for tag in tags.into_iter().chain((0..many).map(|number| format!("!{{!\"{number}\", !0}}"))) {
        text += &format!("load i8, ptr %q, !tbaa {tag}\n");
    }
    let report = report(text + "ret void\n}", "aa-eval<tags=1>", "tbaa");
    assert!(report.contains("alias: 510 no, 94 may"), "{report}");
}

const TWO_SPACES: &str = "define void @f(ptr addrspace(1) %a, ptr addrspace(3) %b, ptr addrspace(3) %c) {
  %x = load i32, ptr addrspace(1) %a
  store i32 %x, ptr addrspace(3) %b
  store i32 %x, ptr addrspace(3) %c
  ret void
}";

#[test]
fn a_provider_that_is_left_out_gives_no_answer() {
    let counts = |providers| report(TWO_SPACES, "aa-eval", providers).lines().skip(1).take(2).collect::<String>();
    assert_eq!(counts("default"), "  alias: 2 no, 1 may, 0 partial, 0 must  by: 2 gpu-aa");
    assert_eq!(counts("basic-aa,tbaa"), "  alias: 0 no, 3 may, 0 partial, 0 must  by: nothing");
}

#[test]
fn alias_sets_group_what_may_overlap() {
    let expected = "alias sets of f\n  must, reads: load 4 at %v0\n  may, writes: store 4 at %v1, store 4 at %v2\n  \
        kept apart by gpu-aa\n";
    assert_eq!(report(TWO_SPACES, "print-alias-sets", "default"), expected);
}

#[test]
fn the_command_takes_a_list_of_providers() {
    let run = |list| outcome(raddle().args(["opt", "--passes=aa-eval", list]).arg(example("saxpy.ll")));
    assert!(run("--aa=basic-aa").2.contains(" basic-aa\n"));
    assert!(!run("--aa=gpu-aa").2.contains("basic-aa"));
    let (status, _, message) = run("--aa=basic");
    assert!(status == 1 && message.starts_with("error: unknown alias analysis \"basic\": use basic-aa,"), "{message}");
}
