//! Calls the system's linker, with the start-up files and libraries that gcc would give it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::options::{Input, Request};
use super::{Drafts, as_operand, complaint, execute};
use crate::Failure;
use crate::files::Pending;
use crate::scratch::Scratch;

const LOADER: &str = "/lib64/ld-linux-x86-64.so.2";
const SYSTEM_FOLDERS: [&str; 7] = [
    "/usr/local/lib",
    "/usr/lib/x86_64-linux-gnu",
    "/lib/x86_64-linux-gnu",
    "/usr/lib64",
    "/lib64",
    "/usr/lib",
    "/lib",
];
/// Each has a folder for every target, and that one for every version of gcc.
const GCC_FOLDERS: [&str; 2] = ["/usr/lib/gcc", "/usr/lib64/gcc"];

#[derive(Default)]
pub struct Settings {
    pub folders: Vec<PathBuf>,
    pub is_shared: bool,
    pub has_threads: bool,
    is_static: bool,
    is_fixed: bool,
    is_partial: bool,
    lacks_start: bool,
    lacks_libraries: bool,
    linker: Option<String>,
}

impl Settings {
    /// Takes an option, if it is one of these.
    pub fn flag(&mut self, text: &str, inputs: &mut Vec<Input>) -> bool {
        match text {
            "-shared" => self.is_shared = true,
            "-static" => self.is_static = true,
            "-pie" | "-no-pie" => self.is_fixed = text == "-no-pie",
            "-r" => (self.is_partial, self.lacks_start, self.lacks_libraries) = (true, true, true),
            "-nostdlib" => (self.lacks_start, self.lacks_libraries) = (true, true),
            "-nostartfiles" => self.lacks_start = true,
            "-nodefaultlibs" => self.lacks_libraries = true,
            "-s" => inputs.push(Input::LinkerOption(text.into())),
            "-rdynamic" => inputs.push(Input::LinkerOption("--export-dynamic".into())),
            "-fuse-ld=bfd" | "-fuse-ld=gold" | "-fuse-ld=lld" | "-fuse-ld=mold" => {
                self.linker = Some(text.replace("-fuse-ld=", "ld."))
            }
            _ => return false,
        }
        true
    }

    /// The linker's options, and the files that come before and after the program's.
    fn mode(&self) -> (&'static [&'static str], &'static [&'static str], &'static str) {
        match self {
            Self { is_partial: true, .. } => (&["-r"], &[], ""),
            Self { is_shared: true, .. } => (&["--eh-frame-hdr", "-shared"], &["crti.o", "crtbeginS.o"], "crtendS.o"),
            Self { is_static: true, .. } => (&["-static"], &["crt1.o", "crti.o", "crtbeginT.o"], "crtend.o"),
            Self { is_fixed: true, .. } => {
                (&["--eh-frame-hdr", "-dynamic-linker", LOADER], &["crt1.o", "crti.o", "crtbegin.o"], "crtend.o")
            }
            _ => (
                &["--eh-frame-hdr", "-pie", "-dynamic-linker", LOADER],
                &["Scrt1.o", "crti.o", "crtbeginS.o"],
                "crtendS.o",
            ),
        }
    }
}

/// `objects` are those of the inputs that had to be compiled.
pub fn link(request: &Request, objects: Vec<(Vec<u8>, Drafts)>) -> Result<(), Failure> {
    let (settings, folders) = (&request.link, folders());
    let (mode, first, last) = settings.mode();
    let start_file = |name: &str| match find_in(&folders, name) {
        Some(path) => Ok(path.into_os_string()),
        None => Err(complaint(format!(
            "linking needs `{name}`: install the development files of the C library and of libgcc"
        ))),
    };
    let mut words =
        Vec::from_iter(["-m", "elf_x86_64", "--build-id", "--hash-style=gnu"].iter().chain(mode).map(OsString::from));
    if !settings.lacks_start {
        words.extend(first.iter().map(|name| start_file(name)).collect::<Result<Vec<_>, _>>()?);
    }
    words.extend(
        settings.folders.iter().chain(&folders).map(|folder| OsString::from_iter(["-L".as_ref(), folder.as_os_str()])),
    );
    let (scratch, (objects, drafts)): (_, (Vec<_>, Vec<_>)) = (Scratch::folder()?, objects.into_iter().unzip());
    let mut objects = objects.into_iter().enumerate();
    for input in &request.inputs {
        words.push(match input {
            Input::File(path, _) if input.as_compiled().is_some() => {
                let (number, bytes) = objects.next().expect("it has been compiled");
                let file =
                    scratch.path().join(format!("{number}-{}.o", path.file_stem().unwrap_or_default().display()));
                std::fs::write(&file, bytes).map(|()| file.into()).map_err(complaint)?
            }
            Input::File(path, _) => as_operand(path).into(),
            Input::Library(name) => format!("-l{name}").into(),
            Input::LinkerOption(option) => option.clone(),
        });
    }
    if !settings.lacks_libraries {
        let libraries = match settings.is_static {
            true => "--start-group -lgcc -lgcc_eh -lc --end-group",
            false => "-lgcc -lc -lgcc --as-needed -lgcc_s --no-as-needed",
        };
        words.extend(
            settings.has_threads.then_some("-lpthread").into_iter().chain(libraries.split(' ')).map(OsString::from),
        );
    }
    if !settings.lacks_start {
        words.extend([start_file(last)?, start_file("crtn.o")?]);
    }
    // The linker would remove an old output before it fails, so it writes under that name elsewhere.
    let output = request.output.as_deref().unwrap_or(Path::new("a.out"));
    let draft = scratch.path().join(output.file_name().unwrap_or("a.out".as_ref()));
    execute(Command::new(settings.linker.as_deref().unwrap_or("ld")).arg("-o").arg(&draft).args(words), request)?;
    if draft.exists() {
        Pending::copy_of(&draft, output)?.commit()?;
    }
    drafts.into_iter().flatten().try_for_each(Pending::commit)
}

/// Where libraries are, but for those of `-L`.
pub fn folders() -> Vec<PathBuf> {
    let within = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_ours = |target: &PathBuf| {
        target
            .file_name()
            .is_some_and(|it| it.as_encoded_bytes().starts_with(b"x86_64") && it.to_string_lossy().contains("linux"))
    };
    let versions = GCC_FOLDERS.map(PathBuf::from).into_iter().flat_map(within).filter(is_ours).flat_map(within);
    let number = |version: &PathBuf| version.file_name()?.to_str()?.split('.').next()?.parse::<u32>().ok();
    let gcc = versions.filter(|version| version.join("crtbeginS.o").exists()).max_by_key(number);
    let named = std::env::var_os("LIBRARY_PATH").unwrap_or_default();
    let all = std::env::split_paths(&named).chain(gcc).chain(SYSTEM_FOLDERS.map(PathBuf::from));
    all.filter(|folder| folder.is_dir()).collect()
}

pub fn find_in(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// As gcc does, it gives the name back if there is no such file.
pub fn find(name: &str) -> PathBuf {
    find_in(&folders(), name).unwrap_or_else(|| name.into())
}

pub fn search_folders() -> String {
    let folders = Vec::from_iter(folders().iter().map(|folder| folder.display().to_string()));
    format!("install: /usr/lib\nprograms: =/usr/bin\nlibraries: ={}\n", folders.join(":"))
}
