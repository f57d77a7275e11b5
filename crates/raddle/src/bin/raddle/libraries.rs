//! Finds the drop-in libraries that came with this command.

use std::env;
use std::path::PathBuf;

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

pub fn driver() -> Option<PathBuf> {
    layout().map(|(_, driver)| driver)
}
