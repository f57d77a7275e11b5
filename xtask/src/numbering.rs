//! `cargo xtask numbering`: counts the instructions that our `newgvn` and LLVM's leave, from the same input.
//!
//! The input is what raddle prints of a case after inlining, with no redundancy removed. Both results are read again by
//! raddle and counted as it prints them, so its reader's folding helps both alike. Neither pass removes all that it
//! makes dead, so both are also counted after the same `adce`.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::corpus::{Case, Selection, Set};
use crate::memo::Question;
use crate::pool::Pool;
use crate::project::{Build, read_text, show, write_output};

/// What makes the common input.
const PREPARATION: &str = "globaldce,cgscc(function(nvvm-reflect,sroa),always-inline,inline,\
    function(sroa,instcombine,simplifycfg,adce)),globaldce";
/// How many more instructions than LLVM's we may leave.
const TOLERANCE: f64 = 1.02;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    build: Build,
}

/// The instructions of a module as it is, and once the dead ones are gone.
type Counts = [u64; 2];

pub fn run(options: &Options) -> Result<()> {
    let raddle = options.build.finish()?.command;
    let cases = options.selection.cases(Set::Clang)?;
    ensure!(!cases.is_empty(), "no case matches");
    let rows =
        options.pool.map("clang", &cases, || (), |(), case| measure(&raddle, case).context(case.name.clone()))?;

    let mut table = "case\tinput\tinput_adce\tours\tours_adce\tllvm\tllvm_adce\n".to_owned();
    for (case, row) in cases.iter().zip(&rows) {
        writeln!(table, "{}\t{}", case.name, Vec::from_iter(row.as_flattened().iter().map(u64::to_string)).join("\t"))?;
    }
    println!("Instructions in {} cases of the clang set.{}\n", cases.len(), options.selection.caveat());
    println!("| counted | input | our `newgvn` | LLVM's `newgvn` | ours / LLVM's | cases over {TOLERANCE} |");
    println!("|---|--:|--:|--:|--:|--:|");
    let mut worst = 0.0_f64;
    for (column, name) in ["as left", "after `adce`"].into_iter().enumerate() {
        let [input, ours, theirs] = [0, 1, 2].map(|side| rows.iter().map(|row| row[side][column]).sum::<u64>());
        let over = rows.iter().filter(|row| row[1][column] as f64 > TOLERANCE * row[2][column] as f64).count();
        let ratio = ours as f64 / theirs as f64;
        println!("| {name} | {input} | {ours} | {theirs} | {ratio:.4} | {over} |");
        worst = worst.max(ratio);
    }
    println!("\nEvery case is in {}.", write_output("numbering.tsv", table)?.display());
    ensure!(worst <= TOLERANCE, "our `newgvn` leaves {worst:.4} times the instructions of LLVM's");
    Ok(())
}

/// The counts of the input, of our result and of LLVM's.
fn measure(raddle: &Path, case: &Case) -> Result<[Counts; 3]> {
    let folder = tempfile::tempdir()?;
    let [input, ours, theirs] = ["input.ll", "ours.ll", "llvm.ll"].map(|name| folder.path().join(name));
    let optimize = |passes: &str, modules: &[&Path]| {
        output(Command::new(raddle).args(["opt", &format!("--passes={passes}")]).args(modules))
    };
    fs::write(&input, optimize(PREPARATION, &Vec::from_iter(case.job.modules.iter().map(|path| path.as_path())))?)?;
    fs::write(&ours, optimize("newgvn", &[&input])?)?;
    fs::write(&theirs, llvm_newgvn(&input)?)?;
    let counts = |module: &Path| anyhow::Ok([count(&optimize("", &[module])?), count(&optimize("adce", &[module])?)]);
    Ok([counts(&input)?, counts(&ours)?, counts(&theirs)?])
}

fn llvm_newgvn(input: &Path) -> Result<Vec<u8>> {
    let opt = raddle_judges::llvm("opt");
    let answer = Question::new("newgvn", &opt)?
        .with(read_text(input)?)
        .ask_bytes(|| Ok(Ok(output(Command::new(&opt).args(["-S", "-passes=newgvn"]).arg(input))?.into_bytes())))?;
    answer.map_err(anyhow::Error::msg)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start `{}`", show(command)))?;
    ensure!(output.status.success(), "`{}` failed: {}", show(command), String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The instructions in what raddle has printed: lines that are indented once, but for the end of a switch.
fn count(module: &str) -> u64 {
    let starts_instruction = |rest: &str| !rest.starts_with([' ', ']']);
    module.lines().filter(|line| line.strip_prefix("  ").is_some_and(starts_instruction)).count() as u64
}

#[test]
fn a_switch_is_one_instruction() {
    let text =
        "define void @f(i8 %v0) {\nb0:\n  switch i8 %v0, label %b1 [\n    i8 1, label %b1\n  ]\nb1:\n  ret void\n}\n";
    assert_eq!(count(text), 2);
}
