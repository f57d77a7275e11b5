//! The `raddle` command.

#![forbid(unsafe_code)]

#[macro_use]
mod failure;

mod arguments;
mod ask;
mod cc;
mod doctor;
mod files;
mod front_end;
mod launch;
mod libraries;
mod make;
mod nvcc;
mod passes;
mod report;
#[cfg(jit)]
mod run;
mod scratch;
mod simulate;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use arguments::{Command, CommandLine, Compiler, Job};
use clap::{CommandFactory, Parser};
use failure::Failure;
use files::Pending;
use raddle::internal::{Tuning, show_warnings};
use raddle::{Emit, Library, Options, Program};

/// A fifth of a large compilation would go to glibc's allocator, and to faults on the small pages that it asks for.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let mut words = Vec::from_iter(std::env::args_os());
    // A link to the command that is named `raddle-cc` stands for `raddle cc`.
    let name = words.first().and_then(|first| Path::new(first).file_stem()?.to_str());
    if let Some(command @ ("cc" | "nvcc")) = name.and_then(|name| name.strip_prefix("raddle-")) {
        words.insert(1, command.into());
    }
    let outcome = match words.get(1).and_then(|word| word.to_str()) {
        Some("nvcc") => nvcc::run(&words[2..]),
        _ => cc::intercept(&words).unwrap_or_else(|| dispatch(CommandLine::parse_from(arguments::respell(words)))),
    };
    outcome.map_or_else(
        |failure| {
            eprintln!("{failure}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn dispatch(line: CommandLine) -> Result<(), Failure> {
    match line.command {
        Command::Launch(launch) => launch::run(&launch),
        Command::Compile { job, emit, code, passes } => {
            let mut options = code.apply(job.compiler.options());
            options.emit = emit.into();
            let mut program = Program::new();
            if job.compiler.libdevice.is_none() {
                program.add_installed_libdevice();
            }
            run(program, &job, &options, passes)
        }
        Command::Opt { job, passes } => {
            let mut options = job.compiler.options();
            (options.emit, options.relocatable) = (Emit::Llvm, true);
            run(Program::new(), &job, &options, Some(passes))
        }
        Command::Query(query) => ask::query(&query),
        Command::Explore(explore) => ask::explore(&explore),
        #[cfg(jit)]
        Command::Repl { files, stats } => run::repl::run(&files, stats),
        #[cfg(not(jit))]
        Command::Repl { .. } => Err(failure::complaint(cc::CANNOT_RUN)),
        Command::Passes => files::write(None, passes::table()),
        Command::Simulate { words } => simulate::run(&words),
        Command::Doctor => files::write(None, doctor::report()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "raddle", &mut script);
            files::write(None, script)
        }
        Command::Cc { .. } | Command::Run { .. } | Command::Nvcc { .. } => {
            unreachable!("their options are gcc's and nvcc's, and are read apart")
        }
    }
}

fn run(mut program: Program, job: &Job, options: &Options, pipeline: Option<String>) -> Result<(), Failure> {
    let mut tuning = job.compiler.switches.tuning(pipeline)?;
    let output = job.output.as_deref();
    add_inputs(&mut program, &job.files, &job.compiler, output.as_slice())?;
    let result = program.compile_with(options, &mut tuning);
    report_compilation(&tuning, &program, &job.compiler);
    let text = result.map_err(|error| error.to_string())?.into_text();
    let trace = report_passes(&tuning, &job.compiler)?;
    files::write(output, &text)?;
    trace.map_or(Ok(()), Pending::commit)
}

/// Reads the inputs and libdevice, none of which may be among the `outputs`.
fn add_inputs(
    program: &mut Program,
    inputs: &[PathBuf],
    compiler: &Compiler,
    outputs: &[&Path],
) -> Result<(), Failure> {
    let trace = compiler.switches.time_trace.as_deref();
    for path in inputs.iter().chain(&compiler.libdevice) {
        outputs.iter().chain(&trace).try_for_each(|written| files::check_distinct(path, written))?;
    }
    for path in inputs {
        match compiler.front_end.language_of(path) {
            Some(language) => program.add_source(&files::name(path), language, files::read(path)?),
            None => program.add_module(&files::name(path), files::read(path)?),
        }
    }
    if let Some(path) = &compiler.libdevice {
        let path = &if path.is_dir() { path.join("libdevice.10.bc") } else { path.clone() };
        program.add_library(&Library::new(&files::name(path), &files::read(path)?));
    }
    Ok(())
}

/// Prints the warnings, the dumps and the remarks, whether the compilation succeeded or not.
fn report_compilation(tuning: &Tuning, program: &Program, compiler: &Compiler) {
    let warnings = if compiler.front_end.disable_warnings { String::new() } else { show_warnings(&tuning.warnings) };
    let remarks = report::remarks(tuning, program, compiler.switches.remarks.as_deref());
    eprint!("{warnings}{}{remarks}", tuning.report.dump);
}

/// Prints the passes' statistics and drafts their trace, where those are wanted.
fn report_passes(tuning: &Tuning, compiler: &Compiler) -> Result<Option<Pending<String>>, Failure> {
    if compiler.switches.stats {
        eprint!("{}", report::stats(&tuning.report));
    }
    let trace = compiler.switches.time_trace.as_deref();
    trace.map(|path| Pending::new(path, report::chrome_trace(&tuning.report))).transpose()
}
