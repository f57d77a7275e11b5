//! `cargo xtask dfdx`: compiles dfdx's kernel files from their source, and runs them beside nvcc's PTX.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::launch::Launch;
use super::{Agreement, Options, VERSIONS, judge, report, table, version};
use crate::check::run_command;
use crate::corpus::{Case, Extent, Level, Set, entries, stem_of};
use crate::failures;
use crate::memo::Verdict;
use crate::project::{Compiler, read_text, write_output};
use crate::ptxas::{self, Effort};

/// The start of the names of dfdx's cases in the `clang` set, which holds nvcc's PTX.
const PREFIX: &str = "dfdx-";
/// How many of the 49 files may use C++ that the front end lacks.
const MOST_REFUSED: f64 = 9.0 / 49.0;

pub fn run(options: &Options) -> Result<()> {
    let (compiler, sources) = (options.build.finish()?, Set::Dfdx.make(Extent::Full)?);
    let folders = entries(&Set::Clang.make(options.selection.extent())?)?;
    let folders = folders.into_iter().filter(|folder| stem_of(folder).starts_with(PREFIX));
    let cases = options.selection.pick(folders, |folder| stem_of(folder)).into_iter().map(Case::read);
    let cases = cases.collect::<Result<Vec<_>>>()?;
    ensure!(!cases.is_empty(), "no file matches");

    let compiled = options.pool.map("dfdx", &cases, || (), |(), case| compile(&compiler, &sources, case))?;
    let named = || cases.iter().map(|case| &*case.name).zip(&compiled);
    let refused = Vec::from_iter(named().filter_map(|(name, files)| Some((name, &**files.as_ref().err()?))));
    failures::print("Files that do not compile", refused.iter().copied());

    let files_of = |case: &str| named().find(|(name, _)| *name == case).and_then(|(_, files)| files.as_ref().ok());
    let launches = Vec::from_iter(table::launches().into_iter().filter(|launch| files_of(&launch.case).is_some()));
    let by_case = Vec::from_iter(launches.chunk_by(|a, b| a.case == b.case));
    let run_case =
        |(): &mut (), launches: &&[Launch]| compare(files_of(&launches[0].case).into_iter().flatten(), launches);
    let verdicts = options.pool.map("dfdx", &by_case, || (), run_case)?;
    let agreed = report(&launches, verdicts.into_iter().flatten().collect(), options.selection.caveat());

    let (all, refused) = (cases.len(), refused.len());
    println!("{} of {all} files compile from source to PTX that ptxas accepts, with nvcc's kernels.", all - refused);
    ensure!(refused as f64 <= MOST_REFUSED * all as f64, "too many files are refused");
    agreed
}

/// The PTX file of each of the [`VERSIONS`], or why ours is lacking. A refusal is the only failure that may be.
fn compile(compiler: &Compiler, sources: &Path, case: &Case) -> Result<Verdict<Vec<PathBuf>>> {
    let (source, reference) = (sources.join(&case.name[PREFIX.len()..]), case.folder.join("reference.ptx"));
    let expected = kernel_names(&read_text(&reference)?);
    let mut files = vec![reference];
    for level in VERSIONS.into_iter().filter_map(|(_, level)| level) {
        let ptx = match to_ptx(compiler, &source.with_extension("cu"), level) {
            Ok(ptx) => ptx,
            Err(log) => return Ok(Err(log)),
        };
        let file = write_output(&format!("dfdx/{}-O{level}.ptx", case.name), &ptx)?;
        ensure!(kernel_names(&ptx) == expected, "{} has other kernels than nvcc's PTX", file.display());
        let effort = if matches!(level, Level::Off) { Effort::Parse } else { Effort::Full };
        let assembled = ptxas::assemble(&ptx, effort)?.map_err(anyhow::Error::msg);
        assembled.with_context(|| format!("ptxas refuses {}", file.display()))?;
        files.push(file);
    }
    Ok(Ok(files))
}

fn to_ptx(compiler: &Compiler, source: &Path, level: Level) -> Verdict<String> {
    let mut command = Command::new(&compiler.command);
    command.args(["compile", "-w", "-arch=sm_90", "-DNDEBUG", "--threads=1", &format!("-O{level}")]).arg(source);
    run_command(command.env("RADDLE_LIBDEVICE", raddle_judges::libdevice()))
}

fn kernel_names(ptx: &str) -> BTreeSet<String> {
    let names = ptx.lines().filter_map(|line| line.split_once(".entry ")?.1.split('(').next());
    names.map(|name| name.trim().to_owned()).collect()
}

fn compare<'a>(files: impl Iterator<Item = &'a PathBuf>, launches: &[Launch]) -> Result<Vec<Result<Agreement>>> {
    let run =
        |file: &PathBuf| Ok(version::run(&file.to_string_lossy(), &read_text(file)?, launches, None)?.into_iter());
    let mut runs = files.map(run).collect::<Result<Vec<_>>>()?;
    Ok(launches.iter().map(|launch| judge(launch, runs.iter_mut().flat_map(Iterator::next))).collect())
}
