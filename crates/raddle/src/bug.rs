//! raddle lives in other people's processes, so a bug of its own is an error like any other. It leaves an archive that
//! reproduces it: the inputs, and a script with the command.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use raddle_lang_c::Listing;

use crate::program::File;
use crate::spelling::{Work, spell_host_options, spell_options, spell_tuning};
use crate::tuning::Tuning;
use crate::{Error, ErrorKind, Language, Options, Program};

pub(crate) fn without_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(
            ErrorKind::Internal,
            format!("raddle has a bug: {}\nPlease report it.", text.unwrap_or("it panicked")),
        ))
    })
}

impl Program {
    /// Does some work on the program, and makes the archive if that shows a bug.
    pub(crate) fn guarded<T>(
        &mut self,
        kind: Work,
        options: &Options,
        tuning: &mut Tuning,
        work: impl FnOnce(&mut Self, &mut Tuning) -> Result<T, Error>,
    ) -> Result<T, Error> {
        without_panic(|| work(self, tuning)).map_err(|error| {
            if error.kind() != ErrorKind::Internal {
                return error;
            }
            let advice = match save(&self.reproducer(kind, options, tuning)) {
                Ok(path) => format!("{} should reproduce it, and holds your code.", path.display()),
                Err(problem) => format!("No file could be written that reproduces it: {problem}"),
            };
            Error::new(ErrorKind::Internal, format!("{}\n{advice}", error.message()))
        })
    }

    fn reproducer(&self, kind: Work, options: &Options, tuning: &Tuning) -> Vec<File> {
        let mut options = options.clone();
        let mut files = Vec::from_iter(self.modules.iter().map(|(_, bytes)| ("ll", bytes.clone())));
        // libdevice is not the user's to pass on, and the command finds it.
        let is_libdevice = |library: &&crate::Library| library.index().is_ok_and(|it| it.defines("__nv_sin"));
        files.extend(self.libraries.iter().filter(|it| !is_libdevice(it)).map(|it| ("ll", it.contents().to_vec())));
        let mut is_preprocessed = true;
        for source in &self.sources {
            let preprocess = || {
                let options = source.front_end_options(self, &options, tuning);
                Ok(raddle_lang_c::preprocess(&source.name, &source.bytes, &options, Listing::Marked).0)
            };
            let text = matches!(source.language, Language::C | Language::Cuda).then(|| without_panic(preprocess).ok());
            is_preprocessed &= !matches!(text, Some(None));
            files.push((source.language.extension(), text.flatten().unwrap_or_else(|| source.bytes.clone())));
        }
        if is_preprocessed {
            (options.macros, options.include_paths, options.pre_includes) = Default::default();
        }
        let mut files = Vec::from_iter(files.into_iter().zip(0..).map(|(it, at)| (format!("{at}.{}", it.0), it.1)));
        let mut words = match kind {
            Work::Compile => [vec!["compile".into()], spell_options(&options)].concat(),
            Work::Native => spell_host_options(&options, tuning),
        };
        words.extend(spell_tuning(kind, tuning).chain(files.iter().map(|file| file.0.clone())));
        let command = shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default();
        let names = tuning.run_time.iter().flat_map(|it| &it.name_expressions);
        let names = String::from_iter(names.map(|name| format!("# NVRTC was asked for {name:?}\n")));
        let script = format!(
            "#!/bin/sh\n# raddle {}\n{names}cd \"$(dirname \"$0\")\" && raddle {command}\n",
            env!("CARGO_PKG_VERSION")
        );
        files.push(("reproduce.sh".into(), script.into_bytes()));
        files
    }
}

/// Writes an archive that only the user can read, among the temporary files.
fn save(files: &[File]) -> io::Result<PathBuf> {
    let mut archive = tar::Builder::new(tempfile::Builder::new().prefix("raddle-bug-").suffix(".tar").tempfile()?);
    for (name, bytes) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(if name.ends_with(".sh") { 0o755 } else { 0o644 });
        archive.append_data(&mut header, Path::new("raddle-bug").join(name), &bytes[..])?;
    }
    Ok(archive.into_inner()?.keep()?.1)
}
