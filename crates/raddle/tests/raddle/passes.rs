//! Each `passes/NAME.ll` is run through the pass `NAME`, and must give `passes/NAME.expected`.
//!
//! Every name in the table has such a file, also a name that a pass delivers beside its own. A function whose name
//! starts with `keep` must come out as it went in, and every file has one. A first line `; passes: PIPELINE` runs
//! that in place of `NAME`. After a change that is meant, `UPDATE_EXPECT=1 cargo test` writes the expected files anew.

use std::fs;
use std::path::{Path, PathBuf};

use raddle_opt::{PASSES, Pipeline};

use crate::{Shell, optimize};

/// They change nothing, and are tested by what they say.
const OBSERVERS: &[&str] = &["aa-eval", "dot-callgraph", "dot-cfg", "print-alias-sets", "transform-warning", "verify"];
/// They need a program that runs, and are tested in `profiles.rs`.
const ON_PROFILES: &[&str] = &["pgo-instr-gen", "pgo-instr-use", "sample-profile"];
/// Other spellings of a pass's own name, rather than capabilities of their own.
const SYNONYMS: &[&str] = &["dce", "instsimplify", "mem2reg", "strip-dead-prototypes"];

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes")
}

#[test]
fn every_name_has_a_file() {
    let names = PASSES.iter().flat_map(|pass| pass.names());
    for name in names.filter(|name| ![OBSERVERS, ON_PROFILES, SYNONYMS].concat().contains(name)) {
        assert!(folder().join(name).with_extension("ll").is_file(), "`{name}` has no test");
    }
}

#[test]
fn each_pass_transforms_what_it_should_and_keeps_the_rest() {
    let paths = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "ll"));
    for path in paths {
        let (name, text) = (path.file_stem().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        let pipeline = text.lines().next().and_then(|line| line.strip_prefix("; passes: ")).unwrap_or(name);
        let (before, after) = (optimize(&text, ""), optimize(&text, pipeline));
        assert_ne!(before, after, "{name} changed nothing");
        assert!(!kept(&before).is_empty(), "{name} has no function that it must keep");
        assert_eq!(kept(&before), kept(&after), "{name} changed a function that it must keep");
        // LLVM judges each text once: when it is written, or differs from what was written.
        let expected = path.with_extension("expected");
        if fs::read_to_string(&expected).ok().as_ref() != Some(&after) {
            raddle_judges::verify_llvm(&after).unwrap_or_else(|error| panic!("{name}: {error}\n{after}"));
        }
        expect_test::expect_file![expected].assert_eq(&after);
    }
}

fn kept(module: &str) -> Vec<&str> {
    let is_kept =
        |text: &&str| text.starts_with("define") && text.lines().next().is_some_and(|line| line.contains("@keep"));
    module.split("\n\n").map(str::trim).filter(is_kept).collect()
}

#[test]
fn graphs_have_each_edge_and_keep_names_as_text() {
    let text = "define void @\"a\\22b\"(i1 %c) {\n br i1 %c, label %x, label %y\nx:\n call void @f()\n br label %y\ny:\n ret void\n}\ndeclare void @f()";
    let shell = Shell::with(&[("t.ll", text)]);
    let graph = |pass| {
        shell.run(&format!(
            "raddle opt --passes={pass} t.ll 2>&1 -o {pass}.ll && raddle opt --passes= t.ll | cmp - {pass}.ll"
        ))
    };
    let (blocks, calls) = (graph("dot-cfg"), graph("dot-callgraph"));
    assert!(blocks.starts_with("digraph \"a\\\"b\" {") && blocks.matches(" -> ").count() == 3, "{blocks}");
    assert!(calls.contains("symbol0 -> symbol1;") && calls.contains("symbol1 [label=\"f\", style=dashed]"), "{calls}");
}

#[test]
fn a_pragma_that_is_not_followed_gets_a_remark() {
    let shell = Shell::with(&[(
        "k.cu",
        "__global__ void k(int *a) {\n#pragma unroll\nfor (int i = 0; i < 4; i++) a[i] = i; }",
    )]);
    let remarks = |passes| {
        shell.run(&format!(
            "raddle opt --remarks=transform-warning --passes={passes}transform-warning k.cu 2>&1 -o k.ll"
        ))
    };
    assert!(remarks("").starts_with("k.cu:3:"));
    assert_eq!(remarks("loop-unroll,"), "");
}

#[test]
fn the_list_in_the_docs_is_the_table() {
    let mut text = String::from(
        "# The passes\n\nThis page is generated from the table of passes: `UPDATE_EXPECT=1 cargo test -p raddle` writes it.\n\
         [optimizer.md](optimizer.md) explains the pipelines. A pass that is in none runs on request.\n\n\
         | pass | level | pipelines | what it does |\n|---|---|---|---|\n",
    );
    for pass in PASSES {
        let users = Vec::from_iter(Pipeline::all().filter(|it| it.2.runs(pass)));
        let families = users.chunk_by(|a, b| a.0 == b.0).map(|all| {
            format!("`{}` {}", all[0].0, Vec::from_iter(all.iter().map(|it| format!("O{}", it.1))).join(" "))
        });
        let (names, families) = (Vec::from_iter(pass.names()).join("`, `"), Vec::from_iter(families).join(", "));
        text += &format!("| `{names}` | {} | {families} | {} |\n", pass.level().name(), pass.summary);
    }
    expect_test::expect_file![Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/passes.md")].assert_eq(&text);
}

#[test]
fn each_rule_of_soundness_names_files_that_state_it() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let text = fs::read_to_string(docs.join("soundness.md")).unwrap();
    for row in text.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| rule")) {
        let files = Vec::from_iter(row.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)));
        assert!(!files.is_empty(), "no test for {row}");
        for file in files {
            assert!(fs::read_to_string(docs.join(file)).is_ok_and(|test| test.contains(" Rule: ")), "{file}");
        }
    }
}
