//! `raddle nvcc` as one word, for the build systems that want the path of a compiler.

#![forbid(unsafe_code)]

use std::env;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let name = format!("raddle{}", env::consts::EXE_SUFFIX);
    let beside = env::current_exe().map(|own| own.with_file_name(&name)).ok().filter(|path| path.is_file());
    let mut command = Command::new(beside.unwrap_or(name.into()));
    command.arg("nvcc").args(env::args_os().skip(1));
    #[cfg(unix)]
    let status = Err::<std::process::ExitStatus, _>(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    let status = command.status();
    let status = status.inspect_err(|error| eprintln!("raddle-nvcc: error: cannot run `raddle`: {error}"));
    if status.is_ok_and(|status| status.success()) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
