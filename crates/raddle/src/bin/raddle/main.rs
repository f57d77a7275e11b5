//! The `raddle` command.

#![forbid(unsafe_code)]

mod arguments;
mod files;
mod passes;
mod report;

use std::process::ExitCode;

use arguments::{Command, CommandLine, Job};
use clap::Parser;
use raddle::internal::Tuning;
use raddle::{Emit, Library, Options, Program};

/// A message for the user, whole.
type Failure = String;

fn main() -> ExitCode {
    let outcome = match CommandLine::parse_from(std::env::args_os().map(arguments::with_two_dashes)).command {
        Command::Compile { job, level, emit, ptx_version, debug } => {
            let mut options = job.options();
            (options.opt_level, options.emit, options.ptx_version, options.debug) =
                (level, emit.into(), ptx_version, debug);
            let mut program = Program::new();
            if job.libdevice.is_none() {
                program.add_installed_libdevice();
            }
            run(program, &job, &options, job.switches.tuning(None))
        }
        Command::Opt { job, passes } => {
            let mut options = job.options();
            options.emit = Emit::Llvm;
            run(Program::new(), &job, &options, job.switches.tuning(Some(passes)))
        }
        Command::Passes => files::write(None, &passes::table()),
    };
    outcome.map_or_else(
        |failure| {
            eprintln!("{failure}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(mut program: Program, job: &Job, options: &Options, tuning: Result<Tuning, Failure>) -> Result<(), Failure> {
    let mut tuning = tuning?;
    let (output, trace) = (job.output.as_deref(), job.switches.time_trace.as_deref());
    for path in job.files.iter().chain(&job.libdevice) {
        output.iter().chain(&trace).try_for_each(|written| files::check_distinct(path, written))?;
    }
    for path in &job.files {
        program.add_module(&files::name(path), files::read(path)?);
    }
    if let Some(path) = &job.libdevice {
        let path = &if path.is_dir() { path.join("libdevice.10.bc") } else { path.clone() };
        program.add_library(&Library::new(&files::name(path), &files::read(path)?));
    }

    let result = program.compile_with(options, &mut tuning);
    eprint!("{}{}", tuning.report.dump, report::remarks(&tuning.report, &program));
    let text = result.map_err(|error| error.to_string())?.into_text();
    if job.switches.stats {
        eprint!("{}", report::stats(&tuning.report));
    }
    let trace = trace.map(|path| files::Pending::new(path, report::chrome_trace(&tuning.report))).transpose()?;
    files::write(output, &text)?;
    trace.map_or(Ok(()), files::Pending::commit)
}
