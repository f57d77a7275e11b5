//! Runs a program from memory.

use std::path::Path;

use super::complaint;
use super::options::{Kind, Request};
use crate::Failure;

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn run(_: &Request, _: &[(&Path, Kind)]) -> Result<(), Failure> {
    Err(complaint("programs run only on x86-64 Linux"))
}

/// It comes back only if the program does not start.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub fn run(request: &Request, files: &[(&Path, Kind)]) -> Result<(), Failure> {
    use raddle_x64::load;

    use super::options::Input;
    use super::{compile, each, link};

    let images = each(files, |path, kind| {
        compile(request, path, kind, |it, tuning| it.compile_natively(&request.options, request.native, tuning))
            .map(|it| it.0)
    })?;
    for input in &request.inputs {
        let file = match input {
            Input::File(path, Kind::Other) => Path::new(".").join(path),
            // These are part of the C library, which is here already.
            Input::Library(name) if ["c", "dl", "pthread", "rt", "util"].contains(&&**name) => continue,
            Input::Library(name) => {
                let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.so"), String::from);
                link::find_in(&[request.link.folders.clone(), link::folders()].concat(), &file).unwrap_or(file.into())
            }
            _ => continue,
        };
        let open = |path: &Path| load::open_library(&path.to_string_lossy());
        open(&file).or_else(|error| open(&behind_script(&file).ok_or(error)?)).map_err(complaint)?;
    }
    let first = files.first().ok_or_else(|| complaint("there is no C file to run"))?.0.as_os_str();
    let arguments = [first].into_iter().chain(request.arguments.iter().map(|argument| &**argument));
    let arguments = arguments.map(|it| std::ffi::CString::new(it.as_encoded_bytes())).collect::<Result<Vec<_>, _>>();
    Err(complaint(load::load(&images).map_err(complaint)?.run(&arguments.map_err(complaint)?)))
}

/// The first shared library that a script for the linker names, as `libm.so` does.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn behind_script(script: &Path) -> Option<std::path::PathBuf> {
    let text = std::fs::read_to_string(script).ok()?;
    text.split(|it: char| it.is_whitespace() || "(),".contains(it)).find(|word| word.contains(".so.")).map(Into::into)
}
