//! `cargo xtask bench`: times raddle and its peers in one run.
//!
//! Both libraries get the same calls, one case at a time, and nothing is remembered between compilations.

mod instrumented;
mod languages;
mod loops;
mod measure;
mod native;
mod numba;
mod scaling;
mod sections;
mod source;
mod table;

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};

use crate::corpus::{Selection, Set};
use crate::nvvm::{self, Input, Library};
use crate::project::Build;
use crate::system::{self, Clock};
use measure::Bench;

#[derive(Args)]
pub struct Options {
    /// What to measure [default: all]
    sections: Vec<Section>,
    #[command(flatten)]
    selection: Selection,
    /// Time raddle alone
    #[arg(long)]
    no_peer: bool,
    /// Which time to count. The comparison of threads always goes by the wall clock
    #[arg(long, default_value = "wall")]
    clock: Clock,
    /// Repeat each measurement in a new process, on both sides, and keep each case's best
    #[arg(long, value_name = "N", default_value = "1")]
    rounds: NonZero<usize>,
    #[command(flatten)]
    build: Build,
    #[command(flatten, next_help_heading = "Scaling")]
    scaling: scaling::Options,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// The numba set, against libNVVM
    Numba,
    /// The clang set on one thread, against LLVM's opt and llc
    Clang,
    /// The first call in a new process, against libNVVM
    FirstCall,
    /// Peak memory on the largest cases, against libNVVM
    Memory,
    /// From IR to cubin, with ptxas counted in, against libNVVM
    Cubin,
    /// Two threads against one
    Threads,
    /// Each SIMD level against portable code
    Simd,
    /// The tinygrad set from source to PTX, against NVRTC
    Nvrtc,
    /// candle's kernels through `raddle nvcc`, against nvcc
    Nvcc,
    /// The front end's stages on SQLite, against tcc
    FrontEnd,
    /// Compiling and running the programs set on the host, against gcc and tcc
    Native,
    /// The programs set with a profile, against gcc with none and with one
    Guided,
    /// The programs set with checks, against gcc's sanitizers
    Sanitizers,
    /// Queries over SQLite's tree, against a walk
    Queries,
    /// The Lisp against Chez Scheme, Guile, Lua and gcc; one redefinition against a full compile
    Lisp,
    /// Brainfuck, against its plain translation to C under gcc
    Brainfuck,
    /// Twenty numeric loops, against `gcc -O3` with AVX2
    Loops,
    /// Numba kernels in the simulator, against Numba's own simulator; its throughput and its memory
    Simulator,
    /// A Numba user's wait for a first launch, stage by stage, against libNVVM
    FirstLaunch,
    /// Time and memory on huge modules of seven shapes, against libNVVM
    Scaling,
}

pub fn run(options: &Options) -> Result<()> {
    if let Some(folder) = &options.scaling.write {
        return scaling::write(&options.scaling, folder);
    }
    let sections = if options.sections.is_empty() { Section::value_variants() } else { &options.sections };
    // Both builds come first, so that their messages stay out of the table.
    let runs_numba = |section: &Section| matches!(section, Section::Simulator | Section::FirstLaunch);
    let package = sections.iter().any(runs_numba).then(|| options.build.package()).transpose()?;
    let library = if sections.iter().all(runs_numba) { PathBuf::new() } else { options.build.finish()?.library };
    let mut bench = Bench::new(options, library.clone());
    let (processor, cores, rounds) = (system::processor(), system::cores(), options.rounds);
    let clock = if options.clock == Clock::Wall { "wall-clock" } else { "CPU" };
    println!("{processor}, {cores} cores; {clock} time, best of {rounds}.{}\n", options.selection.caveat());
    if sections != [Section::Scaling] {
        table::print_header();
    }
    for section in sections {
        match section {
            Section::Numba => sections::numba(&mut bench),
            Section::Clang => sections::clang(&mut bench),
            Section::FirstCall => sections::first_call(&mut bench),
            Section::Memory => sections::memory(&mut bench),
            Section::Cubin => sections::cubin(&mut bench),
            Section::Threads => sections::threads(&mut bench),
            Section::Simd => sections::simd(&mut bench),
            Section::Nvrtc => source::nvrtc(&mut bench),
            Section::Nvcc => source::nvcc(&bench),
            Section::FrontEnd => source::front_end(&bench),
            Section::Native => native::native(&bench),
            Section::Guided => instrumented::guided(&bench),
            Section::Sanitizers => instrumented::sanitizers(&bench),
            Section::Queries => source::queries(&bench),
            Section::Lisp => languages::lisp(&bench),
            Section::Brainfuck => languages::brainfuck(&bench),
            Section::Loops => loops::run(&bench),
            Section::Simulator => package.iter().try_for_each(|package| numba::simulator(&bench, package)),
            Section::FirstLaunch => package.iter().try_for_each(|package| numba::first_launch(&bench, package)),
            // It has a table of its own, which comes last.
            Section::Scaling => Ok(()),
        }?;
    }
    if sections.contains(&Section::Scaling) {
        scaling::run(options, &library)?;
    }
    bench.finish()
}

#[derive(Args)]
pub struct Spin {
    /// The set to compile
    #[arg(long, default_value = "numba")]
    set: Set,
    #[command(flatten)]
    selection: Selection,
    /// How often to compile it
    #[arg(long, value_name = "N", default_value_t = 5)]
    rounds: usize,
    #[command(flatten)]
    build: Build,
}

/// Compiles cases again and again in this process, so that a profile holds little else.
pub fn spin(options: &Spin) -> Result<()> {
    let library = Library::load(&options.build.finish()?.library)?;
    let cases = options.selection.cases(options.set)?;
    ensure!(!cases.is_empty(), "no case matches");
    let inputs = cases.iter().map(|case| Input::read(&case.job)).collect::<Result<Vec<_>>>()?;
    let libdevice = nvvm::read_libdevice()?;
    for _ in 0..options.rounds {
        let (result, elapsed) = system::time(|| {
            cases.iter().zip(&inputs).try_for_each(|(case, input)| {
                library.compile(input, &libdevice).map(drop).map_err(|log| anyhow!("{}: {log}", case.name))
            })
        });
        result?;
        let [wall, cpu] = [Clock::Wall, Clock::Cpu].map(|clock| table::Unit::Seconds.show(elapsed.by(clock)));
        println!("{} cases: {wall}, CPU {cpu}", cases.len());
    }
    Ok(())
}
