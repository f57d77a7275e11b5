//! The checkout: its folders, how to build the compiler, and how to run commands in it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use crate::corpus::Set;
use crate::python::Package;

/// Which compiler to put to the test.
#[derive(Args, Clone)]
pub struct Build {
    /// The cargo profile to build the compiler with
    #[arg(long, default_value = "release")]
    profile: String,
    /// Build nothing, and use this libnvvm, with the `raddle` command and the libnvrtc that lie beside it
    #[arg(long, value_name = "PATH", conflicts_with = "profile")]
    library: Option<PathBuf>,
}

/// The faces of a built compiler.
pub struct Compiler {
    pub library: PathBuf,
    pub command: PathBuf,
}

impl Compiler {
    /// The library that compiles a set's cases.
    pub fn library_for(&self, set: Set) -> PathBuf {
        if set == Set::Tinygrad { self.library.with_file_name("libnvrtc.so") } else { self.library.clone() }
    }
}

impl Build {
    /// Builds the compiler, unless one was named.
    pub fn finish(&self) -> Result<Compiler> {
        let library = match &self.library {
            Some(library) => std::path::absolute(library)?,
            None => build(&self.profile, &[])?.join("libnvvm.so"),
        };
        ensure!(library.is_file(), "{} does not exist", library.display());
        Ok(Compiler { command: library.with_file_name("raddle"), library })
    }

    /// Builds and stages the Python package.
    pub fn package(&self) -> Result<Package> {
        ensure!(self.library.is_none(), "--library cannot stand for the Python package: leave out what needs that");
        Package::stage(&self.profile)
    }

    /// The arguments that choose this compiler again.
    pub fn arguments(&self) -> String {
        match &self.library {
            Some(library) => format!("--library {}", quote(&library.to_string_lossy())),
            None => format!("--profile {}", quote(&self.profile)),
        }
    }
}

/// Everything, with the features that `cargo test --workspace` gives it. Any other choice would compile it all again.
const AS_TESTED: &[&str] = &["--workspace", "--lib", "--examples", "--bin=raddle", "--bin=raddle-nvcc"];

/// Runs `cargo build`, and returns the folder of its products.
pub fn build(profile: &str, arguments: &[&str]) -> Result<PathBuf> {
    let arguments = if profile == "dev" { AS_TESTED } else { arguments };
    run(cargo().args(["build", "--profile", profile]).args(arguments))?;
    output_path(if profile == "dev" { "debug" } else { profile })
}

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the checkout")
}

/// Cargo's target folder, wherever it was configured to be: this program lies two levels below it.
fn target() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).context("xtask lies outside a target folder")?.to_owned())
}

/// A path under the target folder.
pub fn output_path(name: &str) -> Result<PathBuf> {
    Ok(target()?.join(name))
}

/// Writes a file under the target folder.
pub fn write_output(name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
    let path = output_path(name)?;
    fs::create_dir_all(path.parent().context("an output needs a folder")?)?;
    fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Reads a file. The error names it.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a text file. The error names it.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8(read(path)?)?)
}

/// The cargo that started us.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Shows a command and runs it in the root of the checkout. Its output stays out of our reports.
pub fn run(command: &mut Command) -> Result<()> {
    let shown = show(command);
    eprintln!("$ {shown}");
    let status = command.current_dir(root()).stdout(std::io::stderr()).status();
    ensure!(status.with_context(|| format!("cannot start `{shown}`"))?.success(), "`{shown}` failed");
    Ok(())
}

/// A command as one would type it into a shell.
pub fn show(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| quote(&word.to_string_lossy()).into_owned()).collect::<Vec<_>>().join(" ")
}

/// One word for a shell.
pub fn quote(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "+,-./:=@_".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

/// A choice, as it is spelled on the command line.
pub fn word(choice: impl ValueEnum) -> String {
    choice.to_possible_value().expect("no choice is hidden").get_name().to_owned()
}

#[test]
fn shown_commands_survive_a_shell() {
    let mut command = Command::new("raddle");
    command.args(["opt", "--passes=default<O3>", "it's", ""]);
    assert_eq!(show(&command), r"raddle opt '--passes=default<O3>' 'it'\''s' ''");
}
