//! Runs a Lisp program, in this process.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use raddle::internal::{lisp_error, lisp_options, write_profile};
use raddle_lang_lisp::{Failure as Stop, Machine, Mode};

use super::watch::{Watched, report};
use crate::cc::options::Request;
use crate::{Failure, files};

/// One that prints to standard output: by lines to a terminal, and in blocks elsewhere.
pub fn machine(mode: Mode, arguments: Vec<String>) -> Result<Machine, Failure> {
    let output: Box<dyn Write> =
        if io::stdout().is_terminal() { Box::new(io::stdout()) } else { Box::new(BufWriter::new(io::stdout())) };
    Machine::new(raddle_lang_lisp::Options { output, arguments, ..lisp_options(mode) })
        .map_err(|stop| lisp_error(stop).to_string())
}

/// `exit` ends the process.
pub fn settle<T>(outcome: Result<T, Stop>) -> Result<T, Failure> {
    outcome.map_err(|stop| match stop {
        Stop::Exit(status) => std::process::exit(status),
        error => lisp_error(error).to_string(),
    })
}

pub fn run(request: &Request, path: &Path, profile: Option<PathBuf>) -> Result<(), Failure> {
    let arguments = request.arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let mut machine = machine(if profile.is_some() { Mode::Count } else { Mode::Run }, arguments)?;
    if request.watches {
        watch(&mut machine, path);
    }
    let outcome = machine.load(&files::name(path), files::read(path)?);
    if request.reports_time {
        let work = machine.take_work();
        report(&work.compiled, work.time);
    }
    profile
        .iter()
        .try_for_each(|profile| files::write(Some(profile), write_profile(&machine.files(), machine.counts())))?;
    settle(outcome)
}

/// An edit takes effect when the program has ended.
fn watch(machine: &mut Machine, path: &Path) -> ! {
    let mut watched = Watched::default();
    loop {
        watched.start([path].into_iter());
        machine.start_over();
        match files::read(path).map(|text| machine.load(&files::name(path), text)) {
            Ok(Ok(()) | Err(Stop::Exit(_))) => {}
            Ok(Err(error)) => eprintln!("{}", lisp_error(error)),
            Err(failure) => eprintln!("{failure}"),
        }
        let work = machine.take_work();
        report(&work.compiled, work.time);
        watched.add(work.loaded.into_iter().map(PathBuf::from));
        watched.wait(|| {});
    }
}
