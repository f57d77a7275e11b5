//! `raddle cc` and `raddle run`: C for the host, with gcc's options.

mod gcc;
pub mod instruments;
pub mod link;
mod make;
pub mod options;
mod response;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use raddle::internal::{Pipeline, Tuning, show_warnings};
use raddle::{Error, Language, Program};
use raddle_lang_c::Listing;

use crate::failure::{complaint, in_parallel};
use crate::files::{self, Pending};
use crate::scratch::Scratch;
use crate::{Failure, report};
use options::{Goal, Input, Kind, Request};

#[cfg(not(jit))]
pub const CANNOT_RUN: &str = "programs run only on x86-64 Linux";

/// Carries out the command line if it is one of these two.
pub fn intercept(words: &[OsString]) -> Option<Result<(), Failure>> {
    let (is_run, rest) = match words.get(1).and_then(|word| word.to_str()) {
        Some(command @ ("cc" | "run")) => (command == "run", &words[2..]),
        // The line `#!raddle run -O2` arrives as one word.
        Some(line) if line.starts_with("run ") => {
            let first = line.split_whitespace().skip(1).map(OsString::from);
            return Some(Request::parse(first.chain(words[2..].iter().cloned()).collect(), true).and_then(carry_out));
        }
        Some("help") if words.get(2).is_some_and(|word| word == "cc" || word == "run") => {
            return Some(files::write(None, options::HELP));
        }
        _ => return None,
    };
    Some(Request::parse(rest.to_vec(), is_run).and_then(carry_out))
}

fn carry_out(request: Request) -> Result<(), Failure> {
    if let Some(answer) = &request.answer {
        return files::write(None, answer);
    }
    let compiled = Vec::from_iter(request.inputs.iter().filter_map(Input::as_compiled));
    if request.inputs.is_empty() && !request.is_verbose {
        return Err(complaint("there is no input file"));
    } else if request.goal != Goal::Link && request.output.is_some() && compiled.len() > 1 {
        return Err(complaint("-o names one output, and there are several inputs"));
    }
    for (path, output) in request.inputs.iter().filter_map(Input::path).zip(request.output.iter().cycle()) {
        files::check_distinct(path, output)?;
    }
    match request.goal {
        _ if request.inputs.is_empty() => Ok(()),
        #[cfg(jit)]
        Goal::Run => crate::run::run(&request, &compiled),
        #[cfg(not(jit))]
        Goal::Run => Err(complaint(CANNOT_RUN)),
        Goal::Link => link::link(&request, each(&compiled, |path, kind| object(&request, path, kind))?),
        Goal::Object | Goal::Ir | Goal::Preprocess | Goal::Check => {
            // Nothing is written unless everything can be.
            let products = each(&compiled, |path, kind| stop_early(&request, path, kind))?;
            products.into_iter().flatten().try_for_each(Pending::commit)
        }
    }
}

/// Works on files in parallel, and gives all failures.
pub fn each<T: Send>(
    files: &[(&Path, Kind)],
    work: impl Fn(&Path, Kind) -> Result<T, Failure> + Sync,
) -> Result<Vec<T>, Failure> {
    let threads = if files.len() > 1 { raddle::internal::default_threads().get() } else { 1 };
    in_parallel(threads, files.to_vec(), |(path, kind)| work(path, kind))
}

/// Files that are ready to be put in their places.
type Drafts = Vec<Pending<Vec<u8>>>;

fn stop_early(request: &Request, path: &Path, kind: Kind) -> Result<Drafts, Failure> {
    let (bytes, mut drafts) = match request.goal {
        Goal::Object => object(request, path, kind)?,
        Goal::Preprocess => {
            compile(request, path, kind, |it, tuning| it.preprocess(&request.options, request.listing, tuning))?
        }
        _ => compile(request, path, kind, |it, tuning| {
            it.show_host_ir(&request.options, tuning).map(String::into_bytes)
        })?,
    };
    if request.goal != Goal::Check && !request.make.replaces_output {
        drafts.push(Pending::new(&request.output_for(path), bytes)?);
    }
    Ok(drafts)
}

fn object(request: &Request, path: &Path, kind: Kind) -> Result<(Vec<u8>, Drafts), Failure> {
    match kind {
        Kind::Assembly => Ok((assemble(request, path)?, Drafts::new())),
        Kind::MacroAssembly => {
            let (text, drafts) =
                compile(request, path, kind, |it, tuning| it.preprocess(&request.options, Listing::Marked, tuning))?;
            let scratch = Scratch::folder()?;
            let file = scratch.path().join("preprocessed.s");
            std::fs::write(&file, text).map_err(complaint)?;
            Ok((assemble(request, &file)?, drafts))
        }
        _ => {
            let (image, drafts) = compile(request, path, kind, |it, tuning| {
                it.compile_natively(&request.options, request.native, tuning)
            })?;
            let object = image.into_object(&path.file_name().unwrap_or_default().to_string_lossy());
            Ok((object.map_err(|message| format!("{}: error: {message}", files::name(path)))?, drafts))
        }
    }
}

fn assemble(request: &Request, path: &Path) -> Result<Vec<u8>, Failure> {
    let scratch = Scratch::folder()?;
    let (object, mut command) = (scratch.path().join("assembled.o"), Command::new("as"));
    command.arg("--64").args(request.options.include_paths.iter().flat_map(|folder| [Path::new("-I"), folder]));
    execute(command.args(&request.assembler_options).arg("-o").arg(&object).arg(as_operand(path)), request)?;
    files::read(&object)
}

/// Reads a file and has it compiled, prints what that says, and drafts its rule for make.
pub fn compile<T>(
    request: &Request,
    path: &Path,
    kind: Kind,
    work: impl FnOnce(&mut Program, &mut Tuning) -> Result<T, Error>,
) -> Result<(T, Drafts), Failure> {
    let (mut program, mut tuning) =
        (Program::new(), Tuning { host: request.host.clone(), has_avx2: request.has_avx2, ..Tuning::default() });
    (tuning.is_freestanding, tuning.feigns_bug) = (request.is_freestanding, request.feigns_bug);
    let mut bytes = files::read(path)?;
    if request.goal == Goal::Run && bytes.starts_with(b"#!") {
        bytes[..2].copy_from_slice(b"//");
    }
    tuning.host.is_assembly =
        kind == Kind::MacroAssembly && !matches!(request.goal, Goal::Run | Goal::Ir | Goal::Check);
    match kind {
        _ if kind == Kind::C || tuning.host.is_assembly => program.add_source(&files::name(path), Language::C, bytes),
        Kind::Brainfuck if request.goal != Goal::Preprocess => {
            program.add_source(&files::name(path), Language::Brainfuck, bytes)
        }
        Kind::Lisp => return Err(format!("{}: error: Lisp has no objects: use `raddle run`", files::name(path))),
        Kind::Ir => program.add_module(&files::name(path), bytes),
        _ => return Err(format!("{}: error: this is neither C nor LLVM IR", files::name(path))),
    }
    tuning.pipeline = request.passes.as_deref().map(Pipeline::parse).transpose().map_err(complaint)?;
    (tuning.switches.timing, tuning.switches.verify_each) = (request.reports_time, request.verifies);
    if request.goal > Goal::Check {
        request.instruments.apply(&mut tuning)?;
    }
    let result = work(&mut program, &mut tuning);
    request.instruments.report(&tuning, path);
    tuning.warnings.retain(|warning| request.warnings.treatment(warning) != gcc::Treatment::Hide);
    eprint!("{}", show_warnings(&tuning.warnings));
    if request.reports_time {
        eprint!("{}", report::stats(&tuning.report));
    }
    let product = result.map_err(|error| error.to_string())?;
    if tuning.warnings.iter().any(|warning| request.warnings.treatment(warning) == gcc::Treatment::Refuse) {
        return Err(format!("{}: error: warnings count as errors (-Werror)", files::name(path)));
    }
    let rule = request.make.rule(request, path, &tuning.dependencies);
    Ok((product, rule.map(|(file, text)| Pending::new(&file, text)).into_iter().collect::<Result<_, _>>()?))
}

/// Runs one of the system's tools, which speaks for itself.
fn execute(command: &mut Command, request: &Request) -> Result<(), Failure> {
    let name = command.get_program().to_string_lossy().into_owned();
    if request.is_verbose {
        eprintln!(" {name} {}", Vec::from_iter(command.get_args().map(|it| it.to_string_lossy())).join(" "));
    }
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(complaint(format!("`{name}` has failed, with {status}"))),
        Err(error) => Err(complaint(format!("cannot run `{name}`, which comes with binutils: {error}"))),
    }
}

/// A path that no tool takes for an option.
fn as_operand(path: &Path) -> PathBuf {
    if path.as_os_str().as_encoded_bytes().starts_with(b"@") { Path::new(".").join(path) } else { path.into() }
}
