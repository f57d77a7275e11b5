//! Installs the pinned judges. What is already there is left alone.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use raddle_judges::{LLVM_VERSION, cache, find_csmith_include, find_program, venv};

use crate::project::{read, root, run};
use crate::system;

/// Installs everything that the tests need.
pub fn all() -> Result<()> {
    let lacks = |program: &str| find_program(program).is_none();
    let lacks_llvm = |tool: &str| lacks(&format!("{tool}-{LLVM_VERSION}"));
    let packages = [
        (format!("clang-{LLVM_VERSION}"), lacks_llvm("clang")),
        (format!("llvm-{LLVM_VERSION}"), ["opt", "llc", "lli", "llvm-as"].into_iter().any(lacks_llvm)),
        (format!("llvm-{LLVM_VERSION}-dev"), raddle_judges::find_llvm_intrinsics_header().is_none()),
        ("csmith".to_owned(), lacks("csmith")),
        ("ccache".to_owned(), lacks("ccache")),
        ("cmake".to_owned(), lacks("cmake")),
        ("gdb".to_owned(), lacks("gdb")),
        ("libcsmith-dev".to_owned(), find_csmith_include().is_none()),
        ("chromium".to_owned(), lacks("chromium")),
        // nvcc preprocesses with the host's compiler.
        ("g++".to_owned(), lacks("g++")),
    ];
    let missing: Vec<&str> = packages.iter().filter(|(_, missing)| *missing).map(|(name, _)| &**name).collect();
    install_packages(&missing)?;
    python()
}

/// Makes the Python environment hold `tools/requirements.txt`.
pub fn python() -> Result<()> {
    let _lock = lock("venv")?;
    let (requirements, installed) = (root().join("tools/requirements.txt"), venv().join("requirements.installed"));
    let wanted = read(&requirements)?;
    if interpreter().exists() && fs::read(&installed).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    if !interpreter().exists() || !venv().join("bin/pip").exists() {
        if !Command::new("python3").args(["-c", "import ensurepip"]).output().is_ok_and(|run| run.status.success()) {
            install_packages(&["python3-venv"])?;
        }
        run(Command::new("python3").args(["-m", "venv"]).arg(venv()))?;
    }
    let pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement"];
    run(Command::new(interpreter()).args(pip).arg(&requirements))
        .context("the pinned wheels need Linux and Python 3.11 or later")?;
    Ok(fs::write(installed, wanted)?)
}

/// A program that only benchmarks need, from the package of its name.
pub fn peer(name: &str) -> Result<PathBuf> {
    install_packages(Some(name).filter(|_| find_program(name).is_none()).as_slice())?;
    find_program(name).with_context(|| format!("{name} is not on PATH"))
}

/// The Python of our environment.
pub fn interpreter() -> PathBuf {
    venv().join("bin/python")
}

/// Keeps other runs away from one part of the cache, until the result is dropped.
pub fn lock(part: &str) -> Result<File> {
    let folder = cache().join("locks");
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}: set RADDLE_CACHE", folder.display()))?;
    let file = File::create(folder.join(part))?;
    if file.try_lock().is_err() {
        eprintln!("waiting for another run that is making {part}");
        file.lock()?;
    }
    Ok(file)
}

fn install_packages(packages: &[&str]) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    let advice = format!("install these Debian packages, or their like, and run this again: {}", packages.join(" "));
    if find_program("apt-get").is_none() || !system::is_root() && find_program("sudo").is_none() {
        bail!("installing needs apt-get, and root or sudo: {advice}");
    }
    let apt = || {
        let mut command = Command::new(if system::is_root() { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
        command
    };
    // One unreachable source fails the update, though the others may have all that we need.
    if let Err(error) = run(apt().arg("update")) {
        eprintln!("warning: {error}");
    }
    run(apt().args(["install", "--yes", "--no-install-recommends"]).args(packages)).context(advice)
}
