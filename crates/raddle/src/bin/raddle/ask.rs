//! `raddle query` and `raddle explore`.

use std::path::{Path, PathBuf};

use clap::Args;
use raddle::{Analysis, ErrorKind, Program};
use serde_json::json;

use crate::arguments::{Code, Compiler};
use crate::{Failure, files};

pub const QUERY_FORMS: &str = "\
A QUERY is made of views, with `!`, `&`, `|`, parentheses and `in(FUNCTION)`:
  raddle query sum.c 'call & pure & !dead'
  raddle query sum.cu 'in(sum) & deref & !uniform'
  raddle query sum.c --list";

#[derive(Args)]
pub struct Query {
    #[command(flatten)]
    subject: Subject,
    /// The nodes to find
    #[arg(required_unless_present = "list")]
    query: Option<String>,
    /// Print only how many there are
    #[arg(long)]
    count: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Name the views that the file has
    #[arg(long, conflicts_with_all = ["query", "count"])]
    list: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Args)]
pub struct Explore {
    #[command(flatten)]
    subject: Subject,
    /// Where to write the page [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Args)]
struct Subject {
    /// C (.c), CUDA C (.cu), Lisp (.lisp), Brainfuck (.bf), or LLVM IR as text or bitcode
    file: PathBuf,
    /// The profile for `executed`, `hot` and the heat map [default: FILE.profile, if there is one]
    #[arg(long, value_name = "PROFILE")]
    profile: Option<PathBuf>,
}

#[derive(Args)]
struct Settings {
    #[command(flatten, next_help_heading = "Compiler")]
    code: Code,
    #[command(flatten)]
    compiler: Compiler,
}

/// Where `raddle run --profile` writes, unless it is told.
pub fn profile_of(file: &Path) -> PathBuf {
    [file.as_os_str(), ".profile".as_ref()].join("".as_ref()).into()
}

pub fn query(command: &Query) -> Result<(), Failure> {
    let (mut analysis, stale) = analyze(&command.subject, &command.settings, &[])?;
    let failed = |error: raddle::Error| {
        stale.clone().filter(|_| error.kind() == ErrorKind::InvalidProfile).unwrap_or(error.to_string())
    };
    let text = match (&command.query, command.count, command.json) {
        (None, _, true) => format!(
            "{}\n",
            json!(Vec::from_iter(analysis.views().into_iter().map(|it| json!({"name": it.0, "meaning": it.1}))))
        ),
        (None, ..) => analysis.views().iter().map(|(name, meaning)| format!("{name:16}{meaning}\n")).collect(),
        (Some(query), true, _) => format!("{}\n", analysis.count(query).map_err(failed)?),
        (Some(query), _, false) => {
            analysis.query(query).map_err(failed)?.iter().map(|found| format!("{found}\n")).collect()
        }
        (Some(query), _, true) => {
            let matches = analysis.query(query).map_err(failed)?.into_iter().map(|found| {
                let ((line, column), (end_line, end_column)) = (found.start(), found.end());
                let source = found.source().map(|line| json!({"file": line.file(), "line": line.number()}));
                json!({
                    "file": found.file(), "line": line, "column": column, "end_line": end_line, "end_column": end_column,
                    "text": found.text(), "whole": found.is_whole(), "source": source,
                })
            });
            format!("{}\n", json!(Vec::from_iter(matches)))
        }
    };
    files::write(None, text)
}

pub fn explore(command: &Explore) -> Result<(), Failure> {
    let output = command.output.as_deref();
    let (mut analysis, stale) = analyze(&command.subject, &command.settings, output.as_slice())?;
    stale.iter().for_each(|problem| eprintln!("{}", problem.replacen(": error: ", ": warning: ", 1)));
    files::write(output, analysis.page().map_err(|error| error.to_string())?)
}

/// Also gives what is wrong with a profile that nobody has named, which matters only if it is needed.
fn analyze(
    subject: &Subject,
    Settings { code, compiler }: &Settings,
    outputs: &[&Path],
) -> Result<(Analysis, Option<Failure>), Failure> {
    if compiler.switches != Default::default() {
        return Err("error: the pass manager's switches are for `compile`, `opt` and `launch`".into());
    }
    let mut program = Program::new();
    crate::add_inputs(&mut program, std::slice::from_ref(&subject.file), compiler, outputs)?;
    if compiler.libdevice.is_none() {
        program.add_installed_libdevice();
    }
    let mut analysis = program.analyze(&code.apply(compiler.options())).map_err(|error| error.to_string())?;
    let Some(path) = subject.profile.clone().or(Some(profile_of(&subject.file)).filter(|path| path.is_file())) else {
        return Ok((analysis, None));
    };
    outputs.iter().try_for_each(|output| files::check_distinct(&path, output))?;
    match analysis.add_profile(&files::read(&path)?).map_err(|error| format!("{}: {error}", files::name(&path))) {
        Err(problem) if subject.profile.is_some() => Err(problem),
        added => Ok((analysis, added.err())),
    }
}
