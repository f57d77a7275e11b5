//! `raddle simulate`: runs a program with the simulator's driver preloaded, and fails if that has anything to report.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use crate::failure::{Failure, complaint};
use crate::libraries::{self, REMEDY};
use crate::scratch::Scratch;

pub fn run(words: &[OsString]) -> Result<(), Failure> {
    let missing = || complaint(format!("the simulator's libcuda was not found: {REMEDY}"));
    let (driver, scratch, program) = (libraries::driver().ok_or_else(missing)?, Scratch::folder()?, words[0].display());
    let (folder, name) = (driver.parent().map(PathBuf::from), driver.file_name().map(PathBuf::from));
    // The program may be linked to NVIDIA's runtime, which a wheel puts on no search path.
    let toolkit = raddle::internal::find_nvcc().and_then(|nvcc| Some(nvcc.parent()?.with_file_name("lib")));
    let (mut command, log) = (Command::new(&words[0]), scratch.path().join("reports"));
    // A space would split a path in the list of preloaded libraries, so that has only the name.
    command.args(&words[1..]).env("RADDLE_REPORTS", &log).env("LD_PRELOAD", around("LD_PRELOAD", name, None)?);
    command.env("LD_LIBRARY_PATH", around("LD_LIBRARY_PATH", folder, toolkit)?);
    // AddressSanitizer would insist on being loaded first.
    command.env("ASAN_OPTIONS", around("ASAN_OPTIONS", Some("verify_asan_link_order=0".into()), None)?);
    let status = command.status().map_err(|error| complaint(format!("cannot run {program}: {error}")))?;
    match status.code() {
        Some(0) if log.exists() => Err(complaint(format!("{program} has ended well, but for the reports above"))),
        Some(0) => Ok(()),
        Some(code) => {
            drop(scratch);
            std::process::exit(code)
        }
        None => Err(complaint(format!("{program} has ended with {status}"))),
    }
}

/// A variable's list, with more at each end.
fn around(variable: &str, first: Option<PathBuf>, last: Option<PathBuf>) -> Result<OsString, Failure> {
    let present = env::var_os(variable).filter(|it| !it.is_empty());
    env::join_paths(first.into_iter().chain(present.iter().flat_map(env::split_paths)).chain(last)).map_err(complaint)
}
