//! `raddle run`: runs a program from memory, once, with counters, or again after each edit.

mod lisp;
pub mod repl;
mod watch;

use std::ffi::CString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Instant;

use raddle::internal::{Counters, Instrument, Pieces, join_profiles};
use raddle_x64::Image;
use raddle_x64::load::{self, Child, SmallPages};
use rustc_hash::FxHashMap;

use crate::cc::options::{Input, Kind, Request};
use crate::cc::{compile, each, link};
use crate::failure::complaint;
use crate::{Failure, ask, files};

/// In bytes of source.
const SMALL_PROGRAM: u64 = 4096;

type Files<'a> = [(&'a Path, Kind)];

/// It comes back only if the program does not start.
pub fn run(request: &Request, files: &Files) -> Result<(), Failure> {
    let (first, _) =
        *files.first().ok_or_else(|| complaint("there is nothing to run: name a .c, .ll, .lisp or .bf file"))?;
    let profile = request.profile.as_ref().map(|path| path.clone().unwrap_or_else(|| ask::profile_of(first)));
    files.iter().zip(profile.iter().cycle()).try_for_each(|(file, profile)| files::check_distinct(file.0, profile))?;
    match files {
        _ if request.watches && profile.is_some() => return Err(complaint("--watch and --profile do not go together")),
        [(path, Kind::Lisp)] => return lisp::run(request, path, profile),
        [_, _, ..] if files.iter().any(|file| matches!(file.1, Kind::Lisp | Kind::Brainfuck)) => {
            return Err(complaint("a program in Lisp or Brainfuck is one file; put `--` before its arguments"));
        }
        _ => open_libraries(request)?,
    }
    let arguments = [first.as_os_str()].into_iter().chain(request.arguments.iter().map(|argument| &**argument));
    let arguments =
        arguments.map(|it| CString::new(it.as_encoded_bytes())).collect::<Result<Vec<_>, _>>().map_err(complaint)?;
    if request.watches {
        return watch(request, files, &arguments);
    }
    let size: u64 = files.iter().filter_map(|file| file.0.metadata().ok()).map(|file| file.len()).sum();
    let small_pages = (size < SMALL_PROGRAM).then(SmallPages::only);
    let built = each(files, |path, kind| {
        let built = compile(request, path, kind, |program, tuning| {
            let number = files.iter().position(|file| file.0 == path).unwrap_or_default();
            tuning.instrument =
                profile.as_ref().map_or(Instrument::Nothing, |_| Instrument::Counts(format!("raddle.counts.{number}")));
            Ok((
                program.compile_natively(&request.options, request.native, tuning)?,
                std::mem::take(&mut tuning.counters),
            ))
        });
        built.map(|it| it.0)
    })?;
    drop(small_pages);
    let (images, counters): (Vec<_>, Vec<_>) = built.into_iter().unzip();
    match profile {
        Some(path) => count(&images, &counters, &arguments, &path),
        None => Err(start(&images, FxHashMap::default(), &arguments)),
    }
}

/// Says why the program has not started.
fn start(images: &[Image], known: FxHashMap<String, u64>, arguments: &[CString]) -> Failure {
    complaint(load::load(images, known).map_or_else(|problem| problem, |program| program.run(arguments)))
}

/// The program runs in another process, so that its counts are written however it ends.
fn count(images: &[Image], counters: &[Counters], arguments: &[CString], path: &Path) -> Result<(), Failure> {
    let share = |file: &Counters| {
        file.arrays.iter().map(|array| load::shared_words(array.1.len())).collect::<Result<Vec<_>, _>>()
    };
    let words = counters.iter().map(share).collect::<Result<Vec<_>, _>>().map_err(complaint)?;
    let arrays = counters.iter().flat_map(|file| &file.arrays).zip(words.iter().flatten());
    let known = arrays.map(|(array, words)| (array.0.clone(), words.as_ptr().addr() as u64)).collect();
    let program = load::load(images, known).map_err(complaint)?;
    let status = Child::start(|| eprintln!("{}", complaint(program.run(arguments)))).map_err(complaint)?.wait();
    let parts = counters
        .iter()
        .zip(&words)
        .map(|(file, words)| file.profile(|array, at| words[array][at as usize].load(Ordering::Relaxed)));
    files::write(Some(path), join_profiles(parts))?;
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}

/// An edit ends the program if it is still running.
fn watch(request: &Request, files: &Files, arguments: &[CString]) -> Result<(), Failure> {
    let (mut pieces, mut watched) = (Pieces::default(), watch::Watched::default());
    loop {
        watched.start(files.iter().map(|file| file.0));
        let (started, mut headers) = (Instant::now(), Vec::new());
        let built = files.iter().try_for_each(|&(path, kind)| {
            let built = compile(request, path, kind, |program, tuning| {
                let added = pieces.add(program, &request.options, tuning);
                headers.extend(tuning.dependencies.iter().filter(|it| !it.is_system).map(|it| it.path.clone()));
                added
            });
            built.map(drop)
        });
        watched.keep_only_files();
        if built.is_err() {
            // A missing header may yet appear.
            let beside = files.iter().map(|file| file.0).chain(headers.iter().map(PathBuf::as_path));
            let beside = beside.filter_map(Path::parent).map(|folder| Path::new(".").join(folder));
            watched.add(beside.chain(request.options.include_paths.iter().cloned()));
        }
        watched.add(headers);
        let child = built.and_then(|()| {
            watch::report(&pieces.compiled, started.elapsed());
            Child::start(|| eprintln!("{}", start(&pieces.images, FxHashMap::default(), arguments))).map_err(complaint)
        });
        pieces.start_over(child.is_ok());
        let mut child = child.inspect_err(|failure| eprintln!("{failure}")).ok();
        watched.wait(|| {
            child
                .iter_mut()
                .filter_map(Child::poll)
                .for_each(|status| eprintln!("raddle: the program has ended, with {status}"))
        });
    }
}

fn open_libraries(request: &Request) -> Result<(), Failure> {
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
    Ok(())
}

/// The first shared library that a script for the linker names, as `libm.so` does.
fn behind_script(script: &Path) -> Option<PathBuf> {
    let text = std::fs::read_to_string(script).ok()?;
    text.split(|it: char| it.is_whitespace() || "(),".contains(it)).find(|word| word.contains(".so.")).map(Into::into)
}
