//! Stages the Python package under the target folder, laid out as in its wheel.
//!
//! It is never installed, since every checkout on a machine shares one Python environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use clap::Args;

use crate::project::{self, output_path, root};
use crate::setup;

const TRITON: &str = "triton==3.9.0";
const MANUAL: &str = "python/tests/test_manual.py";

#[derive(Args)]
pub struct Options {
    /// The cargo profile to build the native half with
    #[arg(long, default_value = "dev")]
    profile: String,
    /// Python's arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// Runs Python with the package.
pub fn run(options: &Options) -> Result<()> {
    let status = Package::stage(&options.profile)?.python().args(&options.arguments).status()?;
    ensure!(status.success(), "Python ended with {status}");
    Ok(())
}

/// Runs the package's tests.
pub fn test() -> Result<()> {
    project::run(Package::stage("dev")?.python().args(["-m", "pytest", "--quiet"]))
}

/// Installs the last commit in each way that the manual gives, and uses it from elsewhere.
pub fn test_installing(arguments: &[OsString]) -> Result<()> {
    setup::python()?;
    project::run(
        Command::new(setup::interpreter()).args(["-m", "pytest", "-v", "-m", "install"]).arg(MANUAL).args(arguments),
    )
}

/// Triton takes a gigabyte, so it stays out of the environment, in a folder of its own.
pub fn test_triton(build: &project::Build) -> Result<()> {
    let (package, folder) = (build.package()?, raddle_judges::cache().join(TRITON.replace("==", "-")));
    if !folder.exists() {
        let pip = ["-m", "pip", "install", "--quiet", "--no-deps", TRITON, "--target"];
        project::run(Command::new(setup::interpreter()).args(pip).arg(&folder))?;
    }
    let path = env::join_paths([&package.folder, &folder])?;
    project::run(package.python().env("PYTHONPATH", path).arg("tools/triton_kernels.py"))
}

/// A staged package.
pub struct Package {
    folder: PathBuf,
    /// Where the command and the C libraries of the same profile lie.
    products: PathBuf,
}

impl Package {
    /// Builds the native half, and puts it together with the Python half.
    pub fn stage(profile: &str) -> Result<Self> {
        setup::python()?;
        let products = project::build(profile, &["--package", "raddle-python"])?;
        let folder = output_path("python")?;
        copy_tree(&root().join("python/raddle"), &folder.join("raddle"))?;
        replace(&products.join("lib_native.so"), &folder.join("raddle/_native.abi3.so"))?;
        Ok(Self { folder, products })
    }

    /// A Python that imports the package.
    pub fn python(&self) -> Command {
        let mut command = Command::new(setup::interpreter());
        let present = env::var_os("PATH").unwrap_or_default();
        let path = [self.products.clone()].into_iter().chain(env::split_paths(&present));
        command.env("PYTHONPATH", &self.folder).env("PATH", env::join_paths(path).expect("they were joined before"));
        // Cargo puts its folders on this path. Numba would find our `libcuda.so` there, even when it wants a GPU.
        if let (Some(path), Some(target)) = (env::var_os("LD_LIBRARY_PATH"), self.folder.parent()) {
            let others = env::split_paths(&path).filter(|folder| !folder.starts_with(target));
            command.env("LD_LIBRARY_PATH", env::join_paths(others).expect("they were joined before"));
        }
        command
    }
}

fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        let copy = if entry.file_type()?.is_dir() { copy_tree } else { replace };
        copy(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(())
}

/// Copies a file without disturbing the processes that have the old one open.
fn replace(from: &Path, to: &Path) -> Result<()> {
    let draft = to.with_extension(std::process::id().to_string());
    fs::copy(from, &draft)?;
    Ok(fs::rename(draft, to)?)
}
