//! Turns csmith's random C programs into kernels of one thread, which store a checksum of all their variables.

use std::process::Command;

use anyhow::{Result, anyhow};
use raddle_judges::{csmith_include, judge, llvm};

use super::case::Case;
use crate::check::{FORMS, generate};
use crate::driver::{Argument, Launch};
use crate::memo::{Question, Verdict};

const HEADER: &str = include_str!("csmith.h");

/// Seeds take these in turn. csmith's own limits give programs that cost the judges ten times as much.
const SHAPES: [&str; 4] = [
    "--max-funcs 5 --max-block-depth 3 --max-array-len-per-dim 4 --max-expr-complexity 6",
    "--max-funcs 3 --max-block-depth 4 --max-array-len-per-dim 5",
    "--max-funcs 8 --max-block-depth 2 --max-array-len-per-dim 4 --max-array-dim 2",
    "--max-funcs 3 --max-block-depth 5 --max-array-len-per-dim 6 --max-array-dim 2 --max-expr-complexity 4",
];

/// A shorter program is little more than csmith's `main`.
const SMALLEST: usize = 3000;

/// The case of a seed, or why it is unfit to judge.
pub fn case(seed: u32) -> Result<Verdict<Case>> {
    let source = source(seed)?;
    if source.len() < SMALLEST {
        return Ok(Err("does next to nothing".to_owned()));
    }
    let form = FORMS[seed as usize % FORMS.len()].flags;
    let module = lower(&source, form)?;
    let definitions = module.lines().filter(|line| !line.starts_with("target ") && !line.starts_with("source_"));
    let launch = Launch {
        kernel: "kernel".to_owned(),
        grid: [1; 3],
        block: [1; 3],
        shared_bytes: 0,
        buffers: vec![vec![0; 8]],
        arguments: vec![Argument::Buffer(0)],
    };
    let definitions = definitions.map(|line| format!("{line}\n{}", padding(line, form).unwrap_or_default())).collect();
    Ok(Ok(Case {
        seed,
        definitions,
        declarations: [].into(),
        parameters: vec!["ptr".to_owned()],
        launch,
        llvm_gap: None,
    }))
}

/// The C program of a seed, which needs no other file than csmith's `safe_math.h`.
pub fn source(seed: u32) -> Result<String> {
    let shape = SHAPES[seed as usize % SHAPES.len()].split(' ');
    let packing = if seed.is_multiple_of(5) { "--packed-struct" } else { "--no-packed-struct" };
    let options: Vec<_> = shape.chain(["--concise", "--no-argc", packing]).collect();
    Ok(String::from_utf8(generate(seed, &options)?)?.replacen("#include \"csmith.h\"", HEADER, 1))
}

/// clang's optimizer gives a struct's padding a stack slot of its own, and may copy that to global memory unwritten.
/// The simulator would rightly flag it. This is the store that fills a line's slot, if it could be such a one.
fn padding(line: &str, form: &[&str]) -> Option<String> {
    let (slot, rest) = line.split_once(" = alloca ").filter(|_| form.contains(&"-O2"))?;
    let (ty, _) = rest.split_once(',').filter(|(ty, _)| ty.starts_with('i') || ty.ends_with(" x i8]"))?;
    Some(format!("  store {ty} zeroinitializer, ptr {}, align 1\n", slot.trim()))
}

fn lower(source: &str, form: &[&str]) -> Result<String> {
    let mut flags = vec!["--target=nvptx64-nvidia-cuda", "-ffreestanding", "-w", "-S", "-emit-llvm"];
    flags.extend(form);
    if form.contains(&"-O2") {
        // Else a program that never ends would become one whose behaviour is undefined.
        flags.push("-fno-finite-loops");
    }
    if source.contains("#pragma pack") {
        // csmith takes the addresses of packed fields. A GPU faults on those unless the accesses say so.
        flags.push("-fmax-type-align=1");
    }
    let module = Question::new("clang", &llvm("clang"))?.with(flags.join(" ")).with(source).ask_bytes(|| {
        let mut command = Command::new(llvm("clang"));
        command.args(&flags).arg("-I").arg(csmith_include()).args(["-o-", "-xc", "-"]);
        Ok(judge(&mut command, source.as_bytes()).map(|output| output.stdout))
    })?;
    Ok(String::from_utf8(module.map_err(|complaint| anyhow!("clang refuses a csmith program: {complaint}"))?)?)
}
