//! `raddle repl`: reads Lisp, runs it and prints its value.

use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use raddle_lang_lisp::{Mode, is_unfinished};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper};

use super::lisp::{machine, settle};
use super::watch::report;
use crate::failure::complaint;
use crate::{Failure, files};

const HISTORY: usize = 2000;

/// The names that are defined, in order.
struct Names(Vec<String>);

pub fn run(preloaded: &[PathBuf], shows_work: bool) -> Result<(), Failure> {
    let mut machine = machine(Mode::Run, Vec::new())?;
    for path in preloaded {
        settle(machine.load(&files::name(path), files::read(path)?))?;
    }
    let config =
        Config::builder().completion_type(CompletionType::List).max_history_size(HISTORY).map_err(complaint)?;
    let mut editor = Editor::<Names, FileHistory>::with_config(config.build()).map_err(complaint)?;
    let (is_interactive, mut has_failed) = (io::stdin().is_terminal(), false);
    // A history that cannot be read or written is no reason to stop.
    let history = history_file().filter(|_| is_interactive).inspect(|file| _ = editor.load_history(file));
    for number in 1.. {
        editor.set_helper(Some(Names(machine.vocabulary())));
        let entry = match editor.readline("lisp> ") {
            Ok(entry) if !entry.trim().is_empty() => entry,
            Ok(_) | Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(complaint(error)),
        };
        _ = editor.add_history_entry(&entry);
        history.iter().for_each(|file| _ = editor.append_history(file));
        machine.take_work();
        match settle(machine.evaluate(&format!("<entry {number}>"), entry.into_bytes())) {
            Ok(value) => files::write(None, value.map_or(String::new(), |value| value + "\n"))?,
            Err(failure) => {
                eprintln!("{failure}");
                has_failed = true;
            }
        }
        let work = machine.take_work();
        shows_work.then(|| report(&work.compiled, work.time));
    }
    if has_failed && !is_interactive { std::process::exit(1) } else { Ok(()) }
}

fn history_file() -> Option<PathBuf> {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = folder("XDG_STATE_HOME").or_else(|| Some(folder("HOME")?.join(".local/state")))?.join("raddle");
    std::fs::create_dir_all(&folder).ok().map(|()| folder.join("history"))
}

impl Completer for Names {
    type Candidate = String;

    fn complete(&self, line: &str, end: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let stem = line[..end]
            .rsplit(|it: char| it.is_whitespace() || "()[]{}'`~@^,\"".contains(it))
            .next()
            .unwrap_or_default();
        Ok((end - stem.len(), self.0.iter().filter(|name| name.starts_with(stem)).cloned().collect()))
    }
}

impl Validator for Names {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(if is_unfinished(context.input()) { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Hinter for Names {
    type Hint = String;
}

impl Highlighter for Names {}

impl Helper for Names {}
