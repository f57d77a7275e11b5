//! Each `passes/NAME.ll` is run through the pass `NAME`, and must give `passes/NAME.expected`.
//!
//! A function whose name starts with `keep` must come out as it went in, and every file has one. After a change
//! that is meant, `UPDATE_EXPECT=1 cargo test` writes the expected files anew.

use std::fs;
use std::path::Path;

use raddle_opt::PASSES;

use crate::optimize;

#[test]
fn each_pass_transforms_what_it_should_and_keeps_the_rest() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    for pass in PASSES.iter().filter(|pass| pass.name != "verify") {
        let path = folder.join(pass.name).with_extension("ll");
        let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let (before, after) = (optimize(&text, ""), optimize(&text, pass.name));
        assert_ne!(before, after, "{} changed nothing", pass.name);
        assert!(!kept(&before).is_empty(), "{} has no function that it must keep", pass.name);
        assert_eq!(kept(&before), kept(&after), "{} changed a function that it must keep", pass.name);
        raddle_judges::verify_llvm(&after).unwrap_or_else(|error| panic!("{}: {error}\n{after}", pass.name));
        expect_test::expect_file![path.with_extension("expected")].assert_eq(&after);
        pass.delivers.iter().for_each(|name| assert_eq!(optimize(&text, name), after));
    }
}

fn kept(module: &str) -> Vec<&str> {
    let is_kept =
        |text: &&str| text.starts_with("define") && text.lines().next().is_some_and(|line| line.contains("@keep"));
    module.split("\n\n").map(str::trim).filter(is_kept).collect()
}
