//! raddle lives in other people's processes, so a bug of its own is an error like any other. It leaves an archive that
//! reproduces it: the inputs, and a script with the command.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use raddle_lang_c::Listing;

use crate::program::{File, Tuning};
use crate::{Emit, Error, ErrorKind, Language, Macro, Options, Program};

/// Which command does the work that has failed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Work {
    Compile,
    #[cfg_attr(not(feature = "native"), allow(dead_code))]
    Native,
}

pub(crate) fn without_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(ErrorKind::Internal, format!("raddle has a bug: {}", text.unwrap_or("it panicked"))))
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
                Ok(path) => format!("{} reproduces it, and holds your code", path.display()),
                Err(problem) => format!("no file could be written that reproduces it ({problem})"),
            };
            Error::new(ErrorKind::Internal, format!("{}\nPlease report it: {advice}", error.message()))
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
        let script = format!(
            "#!/bin/sh\n# raddle {}\ncd \"$(dirname \"$0\")\" && raddle {command}\n",
            env!("CARGO_PKG_VERSION")
        );
        files.push(("reproduce.sh".into(), script.into_bytes()));
        files
    }
}

/// The options of `raddle compile` that mean the same.
pub fn spell_options(options: &Options) -> Vec<String> {
    let switches = [
        (options.emit == Emit::Llvm, "--emit=llvm"),
        (options.flush_to_zero, "--ftz"),
        (!options.precise_division, "--no-prec-div"),
        (!options.precise_sqrt, "--no-prec-sqrt"),
        (!options.fma, "--no-fma"),
        (options.line_info, "-lineinfo"),
        (options.relocatable, "-rdc=true"),
        (options.remarks, "--remarks"),
        (options.fast_math_functions, "--use_fast_math"),
        (options.fast_math_functions && !options.flush_to_zero, "--ftz=false"),
        (options.fast_math_functions && options.precise_division, "--prec-div=true"),
        (options.fast_math_functions && options.precise_sqrt, "--prec-sqrt=true"),
    ];
    let values = [
        Some(format!("--arch={}", options.arch)),
        options.ptx_version.map(|version| format!("--ptx-version={version}")),
        options.max_registers.map(|limit| format!("--maxrregcount={limit}")),
        options.jump_table_density.map(|density| format!("--jump-table-density={density}")),
    ];
    values.into_iter().flatten().chain(chosen(switches)).chain(spell_common(options)).collect()
}

fn spell_host_options(options: &Options, tuning: &Tuning) -> Vec<String> {
    let switches = [
        (true, "cc"),
        (true, "-c"),
        (tuning.has_avx2, "-mavx2"),
        (tuning.is_freestanding, "-ffreestanding"),
        (tuning.host.wraps, "-fwrapv"),
        (tuning.host.shares_tentatives, "-fcommon"),
        (tuning.host.has_old_inline, "-fgnu89-inline"),
        (tuning.host.checks != Default::default(), "-fsanitize=bounds,null,integer"),
    ];
    chosen(switches).chain(spell_common(options)).collect()
}

fn spell_common(options: &Options) -> impl Iterator<Item = String> {
    let macros = options.macros.iter().map(|each| match each {
        Macro::Define(definition) => format!("-D{definition}"),
        Macro::Undefine(name) => format!("-U{name}"),
    });
    let folders = options.include_paths.iter().map(|folder| format!("-I{}", folder.display()));
    let headers = options.pre_includes.iter().flat_map(|header| ["-include".into(), header.clone()]);
    let switches = chosen([(options.debug, "-g"), (!options.strict_aliasing, "-fno-strict-aliasing")]);
    [format!("-O{}", options.opt_level as u8)].into_iter().chain(switches).chain(macros).chain(folders).chain(headers)
}

fn spell_tuning(kind: Work, tuning: &Tuning) -> impl Iterator<Item = String> {
    let start = if kind == Work::Native { "-f" } else { "--" };
    let pipeline = tuning.pipeline.as_ref().map(|pipeline| format!("passes={pipeline}"));
    let switches = chosen([(tuning.switches.verify_each, "verify-each"), (tuning.feigns_bug, "feign-bug")]);
    pipeline.into_iter().chain(switches).map(move |name| format!("{start}{name}"))
}

fn chosen<const N: usize>(switches: [(bool, &'static str); N]) -> impl Iterator<Item = String> {
    switches.into_iter().filter(|switch| switch.0).map(|switch| switch.1.into())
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
