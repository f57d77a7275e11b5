//! The project's chores: set-up, corpora, checks and benchmarks. `docs/testing.md` is the manual.

mod aliases;
mod bench;
mod check;
mod corpus;
mod difftest;
mod driver;
mod failures;
mod fuzz;
mod gpu;
mod host;
mod kernels;
mod limits;
mod memo;
mod names;
mod numbering;
mod nvrtc;
mod nvvm;
mod pool;
mod project;
mod ptxas;
mod python;
mod quality;
mod reduce;
mod reference;
mod setup;
mod shuffle;
mod simulate;
mod statistics;
mod suite;
mod system;
mod worker;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Result, anyhow};
use clap::{Parser, ValueEnum};

use corpus::{Case, Extent, Level, Set};
use project::{Build, cargo, run};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Sets up, tests and measures raddle")]
enum Task {
    /// Install the pinned judges: NVIDIA's wheels, LLVM and csmith
    Setup,
    /// Run rustfmt, clippy, ruff and mypy
    Lint,
    /// Install the judges, run all tests, and check a slice of each set
    #[command(mut_arg("profile", |profile| profile.default_value("dev")))]
    Test(Build),
    /// Stage the Python package under the target folder, and run Python with it
    Python(python::Options),
    /// Install the last commit in each way that the manual gives, and use it from elsewhere
    Install {
        /// More arguments for pytest
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Run Triton's kernels in the simulator, with raddle for its back end and with LLVM's
    Triton(Build),
    /// Make the full sets of real inputs, once per machine
    Corpus {
        /// The sets to make [default: all]
        sets: Vec<Set>,
    },
    /// Compile every case, and put the results before the judges
    Check(check::Options),
    /// Run random programs as our PTX, as LLVM's and natively, and compare the results
    Difftest(difftest::Options),
    /// Run the same kernels as our x86-64 code and under lli, and compare the results
    DifftestX64(difftest::x64::Options),
    /// Check results and the simulator against a real GPU, and time kernels on it
    Gpu(gpu::Options),
    /// Run real kernels in the simulator, from our PTX and from NVIDIA's, and compare the results
    Kernels(kernels::Options),
    /// Count what those kernels execute, from our PTX and from NVIDIA's
    Executed(kernels::executed::Options),
    /// Compile tinygrad's kernels through our libnvrtc, and run them beside NVRTC's PTX
    Tinygrad(kernels::tinygrad::Options),
    /// Compile dfdx's kernels from their source, and run them beside nvcc's PTX
    Dfdx(kernels::Options),
    /// Compile gcc's execution tests, and run them
    Torture(host::torture::Options),
    /// Compile SQLite, Lua and three compressors, and run them beside their builds by gcc
    Programs(host::programs::Options),
    /// Run random C programs natively, beside their builds by gcc
    Csmith(host::csmith::Options),
    /// Run Numba's own tests on the simulator, or on a GPU
    Suite(suite::Options),
    /// Fuzz each of our parsers
    Fuzz(fuzz::Options),
    /// Give the command inputs within and past each of its limits
    Limits(limits::Options),
    /// Time raddle against libNVVM, LLVM, NVRTC, gcc and tcc
    Bench(bench::Options),
    /// Compile cases in a loop and do nothing else, for a profiler
    Spin(bench::Spin),
    /// Compare what ptxas makes of our PTX and of NVIDIA's
    Quality(quality::Options),
    /// Compare the answers of our alias analysis with those of LLVM's
    Aliases(aliases::Options),
    /// Shrink a module and a pipeline while they keep failing in the same way
    Reduce(reduce::Options),
    /// Count the instructions that our `newgvn` and LLVM's leave
    Numbering(numbering::Options),
    /// Print the PTX of one case, compiled through the C interface
    Ptx {
        /// The case's folder
        case: PathBuf,
        /// Override the case's own level
        #[arg(long)]
        opt: Option<Level>,
        #[command(flatten)]
        build: Build,
    },
    #[command(hide = true)]
    Worker { library: PathBuf },
}

fn main() -> ExitCode {
    let Err(error) = perform(Task::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn perform(task: Task) -> Result<()> {
    match task {
        Task::Setup => setup::all(),
        Task::Lint => lint(),
        Task::Test(build) => test(build),
        Task::Python(options) => python::run(&options),
        Task::Install { arguments } => python::test_installing(&arguments),
        Task::Triton(build) => python::test_triton(&build),
        Task::Corpus { sets } => {
            let sets = if sets.is_empty() { Set::value_variants() } else { &sets };
            sets.iter().try_for_each(|set| set.make(Extent::Full).map(|folder| println!("{}", folder.display())))
        }
        Task::Check(options) => check::run(&options),
        Task::Difftest(options) => difftest::run(&options),
        Task::DifftestX64(options) => difftest::x64::run(&options),
        Task::Gpu(options) => gpu::run(&options),
        Task::Kernels(options) => kernels::run(&options, None),
        Task::Executed(options) => kernels::executed::run(&options),
        Task::Tinygrad(options) => kernels::tinygrad::run(&options, None),
        Task::Dfdx(options) => kernels::dfdx::run(&options),
        Task::Torture(options) => host::torture::run(&options),
        Task::Programs(options) => host::programs::run(&options),
        Task::Csmith(options) => host::csmith::run(&options),
        Task::Suite(options) => suite::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Limits(options) => limits::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Spin(options) => bench::spin(&options),
        Task::Quality(options) => quality::run(&options),
        Task::Aliases(options) => aliases::run(&options),
        Task::Reduce(options) => reduce::run(&options),
        Task::Numbering(options) => numbering::run(&options),
        Task::Ptx { case, opt, build } => print_ptx(Case::read(case)?, opt, &build),
        Task::Worker { library } => worker::serve(&library),
    }
}

fn lint() -> Result<()> {
    setup::python()?;
    run(cargo().args(["fmt", "--all", "--check"]))?;
    run(cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))?;
    for arguments in [&["ruff", "check"][..], &["ruff", "format", "--check"], &["mypy"]] {
        run(Command::new(setup::interpreter()).arg("-m").args(arguments))?;
    }
    Ok(())
}

fn test(build: Build) -> Result<()> {
    setup::all()?;
    // `raddle simulate` needs the library beside the command, where only a build puts it.
    project::build("dev", &[])?;
    run(cargo().args(["test", "--workspace"]))?;
    python::test()?;
    difftest::slice(build.clone())?;
    difftest::x64::run(&difftest::x64::Options::slice(build.clone()))?;
    kernels::run(&kernels::Options::slice(build.clone()), None)?;
    kernels::tinygrad::run(&kernels::tinygrad::Options::slice(build.clone()), None)?;
    kernels::dfdx::run(&kernels::Options::slice(build.clone()))?;
    host::torture::run(&host::torture::Options::slice(build.clone()))?;
    host::programs::run(&host::programs::Options::slice(build.clone()))?;
    host::csmith::run(&host::csmith::Options::slice(build.clone()))?;
    limits::run(&limits::Options::all(build.clone()))?;
    suite::run(&suite::Options::slice())?;
    check::run(&check::Options::slice(build))
}

fn print_ptx(case: Case, level: Option<Level>, build: &Build) -> Result<()> {
    let job = level.map_or_else(|| case.job.clone(), |level| case.job.at(level));
    let library = nvvm::Library::load(&build.finish()?.library)?;
    let ptx = library.compile(&nvvm::Input::read(&job)?, &nvvm::read_libdevice()?);
    print!("{}", String::from_utf8_lossy(&ptx.map_err(|log| anyhow!(log))?));
    Ok(())
}

#[test]
fn every_task_has_sound_arguments() {
    <Task as clap::CommandFactory>::command().debug_assert();
}

#[test]
fn the_manuals_tasks_parse() {
    let pages = project::root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages =
        pages.filter(|page| page.extension().is_some_and(|it| it == "md")).chain([project::root().join("README.md")]);
    let text = String::from_iter(pages.map(|page| project::read_text(&page).unwrap()));
    let lines = text.lines().filter_map(|line| line.strip_prefix("cargo xtask "));
    let spans = text.split("`cargo xtask ").skip(1).filter_map(|rest| rest.split('`').next());
    let is_pattern = |span: &&str| {
        span.split([' ', '[', '.']).any(|word| word.len() > 2 && word.bytes().all(|it| it.is_ascii_uppercase()))
    };
    let commands = Vec::from_iter(lines.chain(spans.filter(|span| !is_pattern(span) && *span != "reduce")));
    assert!(commands.len() > 40);
    for command in commands {
        let words = ["xtask".into()].into_iter().chain(shlex::split(command).unwrap());
        Task::try_parse_from(words).map_err(|error| format!("{command}: {error}")).unwrap();
    }
}
