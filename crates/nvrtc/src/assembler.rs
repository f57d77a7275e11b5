//! Has NVIDIA's ptxas make a cubin.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{fs, io};

const MISSING: &str = "a cubin needs NVIDIA's ptxas, which was not found: install it (`pip install nvidia-cuda-nvcc`, \
     or the CUDA toolkit), name it with RADDLE_PTXAS, or take the PTX, which the driver loads too";

/// The cubin if there is one, and what ptxas said or why it did not run.
pub fn assemble(ptx: &str, arguments: &[String]) -> (Option<Vec<u8>>, String) {
    let failure = |reason: &str| (None, format!("libnvrtc (raddle): error: {reason}\n"));
    match installed() {
        Some(ptxas) => run(ptxas, ptx, arguments)
            .unwrap_or_else(|error| failure(&format!("a cubin needs {}, which cannot run: {error}", ptxas.display()))),
        None => failure(MISSING),
    }
}

/// It is looked for until it is found, and then no more.
fn installed() -> Option<&'static Path> {
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    let found = FOUND.get().or_else(|| raddle::internal::find_ptxas().map(|path| FOUND.get_or_init(|| path)));
    found.map(PathBuf::as_path)
}

fn run(ptxas: &Path, ptx: &str, arguments: &[String]) -> io::Result<(Option<Vec<u8>>, String)> {
    let folder = tempfile::Builder::new().prefix("raddle-").tempdir()?;
    let [input, output] = ["program.ptx", "program.cubin"].map(|name| folder.path().join(name));
    fs::write(&input, ptx)?;
    let ran = Command::new(ptxas).args(arguments).arg("-o").arg(&output).arg(&input).stdin(Stdio::null()).output()?;
    let mut said = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    if !ran.status.success() && said.is_empty() {
        said = format!("libnvrtc (raddle): error: ptxas ended with {}\n", ran.status);
    }
    Ok((ran.status.success().then(|| fs::read(output)).transpose()?, said))
}
