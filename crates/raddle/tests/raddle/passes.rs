//! Each `passes/NAME.ll` is run through the pass `NAME`, and must give `passes/NAME.expected`.
//!
//! Every name in the table has such a file, also a name that a pass delivers beside its own. A function whose name
//! starts with `keep` must come out as it went in, and every file has one. A first line `; passes: PIPELINE` runs
//! that in place of `NAME`. After a change that is meant, `UPDATE_EXPECT=1 cargo test` writes the expected files anew.

use std::fs;
use std::path::{Path, PathBuf};

use raddle_opt::PASSES;

use crate::optimize;

/// They change nothing, and are tested by what they say.
const OBSERVERS: &[&str] = &["aa-eval", "print-alias-sets", "verify"];
/// Other spellings of a pass's own name, rather than capabilities of their own.
const SYNONYMS: &[&str] = &["dce", "instsimplify", "mem2reg", "strip-dead-prototypes"];

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes")
}

#[test]
fn every_name_has_a_file() {
    let names = PASSES.iter().flat_map(|pass| pass.names());
    for name in names.filter(|name| !OBSERVERS.contains(name) && !SYNONYMS.contains(name)) {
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
