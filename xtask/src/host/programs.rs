//! `cargo xtask programs`: whole programs, which must print what their builds by gcc print.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use raddle_judges::find_program;

use super::{Failure, LEVELS, Level, Route, Stage, build_and_run, link, print_failures, run as run_program};
use crate::corpus::{Selection, Set, entries, stem_of};
use crate::memo::Question;
use crate::pool::Pool;
use crate::project::{Build, Compiler, read, root};

/// The files that are no part of a program's library: they have a `main` of their own, or need more.
const LEFT_OUT: [&str; 10] =
    ["bzip2", "bzip2recover", "dlltest", "mk251", "spewG", "unzcrash", "wasm32-wasi-vfs", "lua", "luac", "onelua"];
/// What the programs' own builds define on Linux.
const MACROS: [&str; 2] = ["-DLUA_USE_POSIX", "-DHAVE_UNISTD_H"];

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Compile at this level alone [default: 0 and 2]
    #[arg(long)]
    opt: Option<Level>,
    /// How the code gets to run
    #[arg(long, default_value = "objects")]
    route: Route,
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    build: Build,
}

impl Options {
    pub fn slice(build: Build) -> Self {
        Self { selection: Selection::slices(), opt: None, route: Route::Objects, pool: Pool::default(), build }
    }
}

/// A library of the set, with a `main` of ours.
pub struct Program {
    pub name: String,
    pub sources: Vec<PathBuf>,
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Main {
    /// It touches much of the library, briefly.
    Driver,
    /// It works for about a second, on the file that it is given.
    Workload,
}

pub fn run(options: &Options) -> Result<()> {
    let compiler = options.build.finish()?;
    let folders = options.selection.paths(Set::Programs, None)?;
    let programs = folders.iter().map(|folder| Program::in_folder(folder, Main::Driver)).collect::<Result<Vec<_>>>()?;
    ensure!(!programs.is_empty(), "no program matches");
    let expected = options.pool.map("gcc", &programs, || (), |(), program| program.output_by_gcc())?;
    let levels = options.opt.as_ref().map_or(&LEVELS[..], std::slice::from_ref);
    let builds = programs.iter().zip(&expected).flat_map(|pair| levels.iter().map(move |&level| (pair, level)));
    let builds = Vec::from_iter(builds);
    let check = |(): &mut (), &((program, expected), level): &((&Program, &String), Level)| {
        program.check(&compiler, level, options.route, expected)
    };
    let verdicts = options.pool.map("programs", &builds, || (), check)?;

    let mut failures = Vec::new();
    println!("| program | files | level | lines of output | the same as gcc's |\n|---|--:|---|--:|---|");
    for (((program, expected), level), verdict) in builds.iter().zip(verdicts) {
        let (name, files, lines) = (&program.name, program.sources.len(), expected.lines().count());
        println!("| {name} | {files} | -O{level} | {lines} | {} |", if verdict.is_ok() { "yes" } else { "no" });
        failures.extend(verdict.err().map(|failure| (format!("{name}(-O{level})"), failure)));
    }
    println!();
    print_failures(&failures);
    ensure!(failures.is_empty(), "{} of {} builds failed", failures.len(), builds.len());
    println!("All {} builds print what gcc's do.{}", builds.len(), options.selection.caveat());
    Ok(())
}

impl Program {
    pub fn in_folder(folder: &Path, main: Main) -> Result<Self> {
        let name = stem_of(folder);
        let mut sources = entries(folder)?;
        sources.retain(|file| file.extension().is_some_and(|kind| kind == "c") && !LEFT_OUT.contains(&&*stem_of(file)));
        let kind = if main == Main::Driver { "drivers/" } else { "workloads/time_" };
        sources.push(root().join(format!("xtask/src/host/{kind}{name}.c")));
        let flags = MACROS.map(str::to_owned).into_iter().chain([format!("-I{}", folder.display())]).collect();
        Ok(Self { name, sources, flags })
    }

    fn output_by_gcc(&self) -> Result<String> {
        let gcc = find_program("gcc").context("gcc is missing: run `cargo xtask setup`")?;
        let mut question =
            Question::new("gcc-run", &gcc)?.with(MACROS.join(" ")).with(include_bytes!("drivers/sample.h"));
        for source in &self.sources {
            question = question.with(read(source)?);
        }
        let verdict = question.ask(|| {
            let folder = tempfile::tempdir()?;
            match link(Command::new(&gcc).args(&self.flags).args(&self.sources), folder.path()) {
                Ok(()) => run_program(folder.path()),
                Err(complaint) => Ok(Err(complaint)),
            }
        })?;
        let output = verdict.map_err(|complaint| anyhow!("gcc's build of {} fails: {complaint}", self.name))?;
        ensure!(!output.is_empty(), "gcc's build of {} prints nothing", self.name);
        Ok(output)
    }

    fn check(&self, compiler: &Compiler, level: Level, route: Route, expected: &str) -> Result<Result<(), Failure>> {
        Ok(build_and_run(compiler, &self.sources, &self.flags, level, route)?.and_then(|output| {
            let mut pairs = output.lines().chain(["(the end)"]).zip(expected.lines().chain(["(the end)"]));
            match pairs.find(|(ours, theirs)| ours != theirs) {
                Some((ours, theirs)) => {
                    Err(Failure { stage: Stage::Wrong, message: format!("it prints\n{ours}\nin place of\n{theirs}") })
                }
                None => Ok(()),
            }
        }))
    }
}
