//! `cargo xtask reduce`: shrinks a module, and a pipeline, while they keep failing in the same way.

mod edits;
mod pipeline;
mod wrong;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use raddle_base::Sources;
use raddle_ir::Module;
use raddle_judges::pipe;
use raddle_llvm::Linker;

use crate::corpus::{Case, Job};
use crate::difftest::{self, Party, Setting};
use crate::project::{self, Build, Compiler, quote, write_output};
use crate::worker::Worker;
use wrong::Reference;

#[derive(Args)]
pub struct Options {
    /// A module, or a case's folder
    #[arg(required_unless_present = "seed", conflicts_with = "seed")]
    input: Option<PathBuf>,
    /// Take this case of `difftest`, which may also fail by its result
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// The seed's set
    #[arg(long, default_value = "kernels", requires = "seed")]
    set: difftest::Set,
    /// The level to compile at [default: the case's own, or 3]
    #[arg(long, value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3), conflicts_with = "passes")]
    opt: Option<u8>,
    /// A pipeline to compile with
    #[arg(long, value_name = "PIPELINE")]
    passes: Option<String>,
    /// After each pass, verify the IR and the analyses that the pass claims to preserve
    #[arg(long)]
    verify_each: bool,
    /// It is a failure too if ptxas refuses the PTX
    #[arg(long)]
    ptxas: bool,
    /// Compare the seed's result with that of LLVM's back end, and not with that of -O0
    #[arg(long, requires = "seed")]
    against_llvm: bool,
    /// Compile nothing: a shell command that succeeds as long as the module "$1" and the pipeline "$2" show the failure
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["seed", "opt", "verify_each", "ptxas"])]
    command: Option<String>,
    /// A compilation that takes longer counts as a hang
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    limit: u32,
    /// One of libNVVM's options, such as -arch=compute_90. Repeat it for several
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, conflicts_with_all = ["seed", "command"])]
    option: Vec<String>,
    #[command(flatten)]
    build: Build,
}

/// How a module fails with a pipeline or, with none, at its level.
type Judge<'a> = dyn FnMut(&str, Option<&str>) -> Result<Option<String>> + 'a;

pub fn run(options: &Options) -> Result<()> {
    match (&options.input, options.seed) {
        (Some(input), _) => reduce_file(options, input),
        (None, seed) => reduce_seed(options, seed.context("name a module or a seed")?),
    }
}

fn reduce_file(options: &Options, input: &Path) -> Result<()> {
    let alone = || Job { modules: vec![input.into()], options: Vec::new() };
    let mut job = if input.is_dir() { Case::read(input.into())?.job } else { alone() };
    let files = job.modules.iter().map(|path| Ok((path.display().to_string(), project::read(path)?)));
    let module = read(&files.collect::<Result<Vec<_>>>()?)?;
    let draft = tempfile::Builder::new().suffix(".ll").tempfile()?;
    if let Some(command) = &options.command {
        return reduce(module, options.passes.clone(), None, &mut |text, passes| {
            fs::write(&draft, text)?;
            let mut shell = Command::new("sh");
            shell.args(["-c", command, "sh"]).arg(draft.path()).args(passes);
            let Output { status, stderr, .. } = pipe(&mut shell, &[])?;
            // The shell's statuses for a program that it cannot start.
            ensure!(!matches!(status.code(), Some(126 | 127)), "{}", String::from_utf8_lossy(&stderr).trim_end());
            Ok(status.success().then(|| "the command succeeds".to_owned()))
        });
    }

    let compiler = options.build.finish()?;
    job.modules = vec![draft.path().into()];
    job.options.extend(options.option.iter().cloned().chain(options.opt.map(|level| format!("-opt={level}"))));
    job.options.extend(options.verify_each.then(|| "-verify-each".to_owned()));
    let level = job.options.iter().rev().find_map(|option| option.strip_prefix("-opt=")?.parse().ok()).unwrap_or(3);
    let mut worker = Worker::new(&compiler.library, &[]);
    reduce(module, options.passes.clone(), Some((&compiler, level)), &mut |text, passes| {
        fs::write(&draft, text)?;
        let mut job = job.clone();
        job.options.extend(passes.into_iter().flat_map(|passes| ["-opt=3".to_owned(), format!("-passes={passes}")]));
        let ptx = worker.compile_within(&job, options.limit)?.ptx;
        Ok(ptx.and_then(|ptx| options.assemble(&ptx)).err())
    })
}

fn reduce_seed(options: &Options, seed: u32) -> Result<()> {
    let (compiler, (text, launch, turn)) = (options.build.finish()?, options.set.module(seed)?);
    let module = read(&[(format!("seed {seed}"), text.into_bytes())])?;
    let (verify_each, seconds) = (options.verify_each, options.limit);
    let setting = Setting { raddle: &compiler.command, capability: u32::MAX, turn, verify_each, seconds };
    let trusted = if options.against_llvm { Party::Llvm } else { Party::Level(0) };
    let reference = Reference::new(Box::new(|text| trusted.compile(text, setting)), &launch, &edits::text(&module));
    let level = options.opt.unwrap_or(3);
    reduce(module, options.passes.clone(), Some((&compiler, level)), &mut |text, passes| {
        let party = passes.map_or(Party::Level(level), |passes| Party::Pipeline(passes.to_owned()));
        match (party.compile(text, setting)?.and_then(|ptx| options.assemble(&ptx).map(|()| ptx)), &reference) {
            (Ok(ptx), Ok(reference)) => reference.complaint(text, &ptx),
            (Ok(_), Err(_)) => Ok(None),
            (Err(complaint), _) => Ok(Some(complaint)),
        }
    })
    .with_context(|| reference.as_ref().err().map_or(format!("cannot reduce seed {seed}"), ToString::to_string))
}

impl Options {
    fn assemble(&self, ptx: &str) -> Result<(), String> {
        if self.ptxas { raddle_judges::assemble(ptx) } else { Ok(()) }
    }
}

/// Shrinks the pipeline and the module in turn, and writes the result. `level` names the pipeline if none is given.
fn reduce(
    mut module: Module,
    mut passes: Option<String>,
    level: Option<(&Compiler, u8)>,
    judge: &mut Judge,
) -> Result<()> {
    let (text, before) = (edits::text(&module), edits::count_instructions(&module));
    let failure =
        judge(&text, passes.as_deref())?.context("the module does not fail, as raddle reads and prints it")?;
    let kind = gist(&failure);
    let blames_no_code = judge(&edits::bare(&module), passes.as_deref())?.is_some_and(|said| gist(&said) == kind);
    ensure!(!blames_no_code, "a module with no code fails too, so look at the options: {}", failure.trim_end());
    eprintln!("{before} instructions fail with: {kind}");
    let mut fails = |text: &str, passes: Option<&str>| Ok(judge(text, passes)?.is_some_and(|said| gist(&said) == kind));
    if let Some((compiler, level)) = level {
        let spelled = pipeline::expand(&compiler.command, passes.as_ref().unwrap_or(&format!("default<O{level}>")))?;
        passes = if fails(&text, Some(&spelled))? { Some(spelled) } else { passes };
    }
    // A short pipeline makes each trial cheap, and a small module lets more passes go.
    for is_first in [true, false] {
        let text = edits::text(&module);
        let shorter = passes.as_ref().map(|passes| pipeline::shrink(passes, &mut |passes| fails(&text, Some(passes))));
        let shorter = shorter.transpose()?;
        if is_first || shorter != passes {
            passes = shorter;
            module = shrink(module, &mut |text| fails(text, passes.as_deref()))?;
        }
    }
    let text = edits::text(&module);
    ensure!(fails(&text, passes.as_deref())?, "the failure comes and goes");
    let (file, after) = (write_output("reduced.ll", text)?, edits::count_instructions(&module));
    let passes = passes.map_or(String::new(), |passes| format!(", with --passes={}", quote(&passes)));
    println!("{after} of {before} instructions are left in {}{passes}", file.display());
    Ok(())
}

/// Tries each kind of edit on all its sites at once, then on halves, and so on down to single ones, until none is kept.
fn shrink(mut module: Module, fails: &mut dyn FnMut(&str) -> Result<bool>) -> Result<Module> {
    let mut has_shrunk = true;
    while std::mem::take(&mut has_shrunk) {
        for kind in edits::KINDS {
            let sites = kind.sites(&module);
            let mut pending = vec![&sites[..]];
            while let Some(sites) = pending.pop() {
                match kind.apply(&module, sites) {
                    Some(smaller) if fails(&edits::text(&smaller))? => (module, has_shrunk) = (smaller, true),
                    _ if sites.len() > 1 => pending.extend([&sites[sites.len() / 2..], &sites[..sites.len() / 2]]),
                    _ => {}
                }
            }
        }
        eprintln!("{} instructions are left", edits::count_instructions(&module));
    }
    Ok(module)
}

/// Reads and links modules, given their names and contents.
fn read(files: &[(String, Vec<u8>)]) -> Result<Module> {
    let (mut sources, mut linker) = (Sources::default(), None::<Linker>);
    for (name, bytes) in files {
        let unreadable = |error| anyhow!("the reducer needs a module that raddle can read: {name}: {error}");
        let module = sources.add(name, bytes).and_then(|source| raddle_llvm::read(source, 1)).map_err(unreadable)?;
        match &mut linker {
            Some(linker) => linker.link(module).map_err(unreadable)?,
            None => linker = Some(Linker::new(module)),
        }
    }
    linker.map(Linker::finish).context("there is no module")
}

/// What kind of failure a message tells of: its first complaint, without the places, numbers and names that edits change.
pub fn gist(message: &str) -> String {
    let is_complaint = |line: &&str| ["panicked at", "error", "ERROR", "fatal"].iter().any(|word| line.contains(word));
    let line = message.lines().find(is_complaint).or(message.lines().next()).unwrap_or_default();
    if let Some((_, place)) = line.split_once("panicked at") {
        return format!("a panic at{}", place.trim_end_matches(':'));
    }
    let line = line.split_once("error").map_or(line, |(_, rest)| rest.trim_start_matches([' ', ':']));
    let is_stable = |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || "%@".contains(c));
    Vec::from_iter(line.split_whitespace().filter(is_stable)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generated_kernel_shrinks_to_the_instruction_that_matters() -> Result<()> {
        for seed in 0..4 {
            let (text, ..) = difftest::Set::Kernels.module(seed)?;
            let module = read(&[("kernel.ll".into(), text.into_bytes())])?;
            assert!(edits::count_instructions(&module) > 50);
            let reduced = shrink(module, &mut |text| Ok(text.contains("= load ") && text.contains("ptx_kernel")))?;
            let text = edits::text(&reduced);
            raddle_judges::verify_llvm(&text).unwrap();
            assert!(edits::count_instructions(&reduced) <= 3 && text.contains("= load "), "{text}");
        }
        Ok(())
    }

    #[test]
    fn another_failure_is_not_the_same_one() {
        let verifier =
            |place, pass, value| gist(&format!("{place}: error: internal error: after `{pass}`, {value} is unused"));
        assert_eq!(verifier("a.ll:3:1", "gvn", "v12"), verifier("b.ll:90:7", "gvn", "v3"));
        assert_ne!(verifier("a.ll:3:1", "gvn", "v12"), verifier("a.ll:3:1", "dse", "v12"));
        let panic = |line| gist(&format!("\nthread 'main' ({line}7) panicked at src/gvn.rs:{line}:5:\nerror: a bug"));
        assert_eq!(panic(40), "a panic at src/gvn.rs:40:5");
        assert_ne!(panic(40), panic(41));
    }
}
