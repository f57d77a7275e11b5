//! The drop-in libraries that came with this command, and `raddle simulate`, which preloads one.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use crate::Failure;
use crate::cc::complaint;

pub const REMEDY: &str =
    "install raddle with pip, or run `cargo build --release` in a clone: `cargo install` brings only commands";

/// From the command's folder: where the libraries lie, and the driver among them. The first is a wheel's layout, and the
/// second cargo's. In a wheel's the driver stands apart, so that the others can go on a search path without hiding a real one.
const LAYOUTS: [(&str, &str); 2] = [("../lib/raddle", "simulator/libcuda.so.1"), (".", "libcuda.so")];

fn layout() -> Option<(PathBuf, PathBuf)> {
    let own = env::current_exe().and_then(|own| own.canonicalize()).ok()?;
    LAYOUTS.into_iter().find_map(|(folder, driver)| {
        let folder = own.parent()?.join(folder).canonicalize().ok()?;
        Some((folder.clone(), folder.join(driver))).filter(|it| it.1.is_file())
    })
}

pub fn folder() -> Option<PathBuf> {
    layout().map(|(folder, _)| folder)
}

/// Becomes a program that has the simulator for its GPU.
pub fn simulate(words: &[OsString]) -> Result<(), Failure> {
    let (_, driver) = layout().ok_or_else(|| complaint(format!("the simulator's libcuda was not found: {REMEDY}")))?;
    let (folder, name) = (driver.parent().map(PathBuf::from), driver.file_name().map(PathBuf::from));
    // The program may be linked to NVIDIA's runtime, which a wheel puts on no search path.
    let toolkit = raddle::internal::find_nvcc().and_then(|nvcc| Some(nvcc.parent()?.with_file_name("lib")));
    let joined = |variable, first: Option<PathBuf>, last: Vec<PathBuf>| {
        let present = env::var_os(variable).filter(|it| !it.is_empty());
        env::join_paths(first.into_iter().chain(present.iter().flat_map(env::split_paths)).chain(last))
            .map_err(complaint)
    };
    let mut command = Command::new(&words[0]);
    // A space would split a path in the list of preloaded libraries, so that has only the name.
    command.args(&words[1..]).env("LD_PRELOAD", joined("LD_PRELOAD", name, Vec::new())?);
    command.env("LD_LIBRARY_PATH", joined("LD_LIBRARY_PATH", folder, Vec::from_iter(toolkit))?);
    #[cfg(target_os = "linux")]
    let error = std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(target_os = "linux"))]
    let error = "that works only on Linux";
    Err(complaint(format!("cannot run {}: {error}", words[0].display())))
}
