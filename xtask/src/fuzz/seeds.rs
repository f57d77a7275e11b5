//! What the fuzzer starts from: the project's own tests, and the words in each parser's source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use raddle_judges::{judge, llvm};

use super::Target;
use crate::corpus::entries;
use crate::project::{self, output_path, read_text, root};

const LAUNCH: &str = "launch examples/stencil.cu --grid 1 --block 8 --no-check --save-profile /dev/stdout";

pub fn inputs(target: Target) -> Result<Vec<Vec<u8>>> {
    let modules = || Ok::<_, anyhow::Error>([texts("crates", &["ll"])?, literals("crates", &["define "])?].concat());
    let through = |texts: Vec<String>, command: &mut Command| {
        Vec::from_iter(texts.iter().filter_map(|text| Some(judge(command, text.as_bytes()).ok()?.stdout)))
    };
    let paragraphs = |texts: Vec<String>| texts.iter().flat_map(|it| it.split("\n\n")).map(String::from).collect();
    let raddle = || project::build("dev", &[]).and_then(|_| output_path("debug/raddle")).map(Command::new);
    let texts = match target {
        Target::LlvmText => modules()?,
        Target::Bitcode => return Ok(through(modules()?, Command::new(llvm("llvm-as")).args(["-o", "-"]))),
        Target::Ptx => return Ok(through(modules()?, raddle()?.args(["compile", "-arch=sm_90", "-"]))),
        Target::C => {
            let files = paragraphs(texts("crates/raddle/tests", &["c", "cu"])?);
            [files, literals("crates/lang-c", &["int ", "#"])?, literals("crates/raddle/tests", &["int "])?].concat()
        }
        Target::Lisp => [paragraphs(texts("crates", &["lisp"])?), literals("crates/raddle/tests", &["(def"])?].concat(),
        Target::Query => literals("crates/raddle/tests/raddle/query.rs", &[" & ", " | "])?,
        Target::Pipeline => literals("crates", &["function(", "fixpoint", "default<"])?,
        Target::Profile => {
            let arguments = LAUNCH.split(' ').chain(["zeros:f32:8", "ones:f32:8", "ones:f32:5", "fill:i32:1:8", "2"]);
            let counted = judge(raddle()?.args(arguments).current_dir(root()), &[]).map_err(|it| anyhow!(it))?.stdout;
            vec![String::from_utf8(counted)?, "  401136\n  stencil.cu:13\n  stencil.cu:12 (discriminator 1)\n".into()]
        }
    };
    Ok(texts.into_iter().map(String::into_bytes).collect())
}

/// In libFuzzer's format.
pub fn dictionary(target: Target) -> Result<String> {
    let parser = match target {
        Target::LlvmText | Target::Bitcode => "crates/llvm/src",
        Target::Ptx => "crates/sim/src",
        Target::C => "crates/lang-c/src",
        Target::Lisp => "crates/lang-lisp/src",
        Target::Query => "crates/raddle/src/query",
        Target::Pipeline => "crates/opt/src/table.rs",
        Target::Profile => "crates/raddle/src/counts.rs",
    };
    let is_word =
        |text: &String| text.len() < 40 && text.bytes().all(|it| it.is_ascii_graphic() && !b"\"\\{".contains(&it));
    let edges = ["4294967295", "2147483648", "9223372036854775807", "18446744073709551615", "-1"].map(String::from);
    let words = BTreeSet::from_iter(literals(parser, &[""])?.into_iter().filter(is_word).chain(edges));
    Ok(words.iter().filter(|word| !word.is_empty()).map(|word| format!("\"{word}\"\n")).collect())
}

/// The string literals of Rust files that have one of the `marks`. A quote elsewhere only costs some seeds.
fn literals(under: &str, marks: &[&str]) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for text in texts(under, &["rs"])? {
        let text = text.replace("'\"'", "").replace("\\\"", "\u{1}").replace("\\n", "\n");
        let inner = text.split('"').skip(1).step_by(2).filter(|it| marks.iter().any(|mark| it.contains(mark)));
        all.extend(inner.map(|literal| literal.replace('\u{1}', "\"")));
    }
    Ok(all)
}

fn texts(under: &str, extensions: &[&str]) -> Result<Vec<String>> {
    let is_wanted = |path: &PathBuf| path.extension().is_some_and(|it| extensions.iter().any(|wanted| it == *wanted));
    files(&root().join(under))?.into_iter().filter(is_wanted).map(|path| read_text(&path)).collect()
}

fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    Ok(entries(path)?.iter().map(|entry| files(entry)).collect::<Result<Vec<_>>>()?.concat())
}
