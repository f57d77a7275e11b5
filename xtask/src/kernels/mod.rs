//! `cargo xtask kernels`: runs real kernels in the simulator, from our PTX and from nvcc's, and compares the results.

mod compare;
mod host;
mod launch;
mod quantized;
mod table;
mod tensor;
mod version;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

use crate::corpus::{Case, Extent, Level, Selection, Set};
use crate::driver::Driver;
use crate::pool::Pool;
use crate::project::{Build, read_text, write_output};
use crate::worker::Worker;
use launch::{Argument, Launch};
use version::Run;

/// Their names, and the level of ours.
const VERSIONS: [(&str, Option<Level>); 3] =
    [("nvcc", None), ("raddle -opt=0", Some(Level::Off)), ("raddle -opt=3", Some(Level::Full))];

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Run through this CUDA driver, such as libcuda.so.1, and not in the simulator. It needs sm_90 or later
    #[arg(long, value_name = "LIBRARY")]
    driver: Option<PathBuf>,
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    build: Build,
}

impl Options {
    /// The launches of the slice.
    pub fn slice(build: Build) -> Self {
        Self { selection: Selection::slices(), driver: None, pool: Pool::default(), build }
    }

    /// Every launch, through a driver.
    pub fn through(driver: PathBuf, build: Build) -> Self {
        Self { selection: Selection::default(), driver: Some(driver), ..Self::slice(build) }
    }
}

/// The largest distances among the outputs of a launch that passed.
#[derive(Default)]
struct Agreement {
    /// Of ours from nvcc's.
    peer: f64,
    /// Of any version from the host's values, if it has any.
    host: Option<f64>,
}

pub fn run(options: &Options) -> Result<()> {
    let (compiler, selection) = (options.build.finish()?, &options.selection);
    let driver = options.driver.as_deref().map(Driver::load).transpose()?;
    let folders = [Set::Clang.make(selection.extent())?, Set::Clang.make(Extent::Extra)?];
    let folder = |launch: &Launch| folders.iter().map(|set| set.join(&launch.case)).find(|folder| folder.is_dir());
    let mut launches = table::launches();
    launches.retain(|launch| !selection.slice || folder(launch).is_some());
    let launches = selection.pick(launches, |launch| format!("{} {}", launch.case, launch.kernel));
    ensure!(!launches.is_empty(), "no launch is selected");

    let cases: Vec<&[Launch]> = launches.chunk_by(|a, b| a.case == b.case).collect();
    let new_worker = || Worker::new(&compiler.library, &[]);
    let verdicts = options.pool.map("kernels", &cases, new_worker, |worker, launches| {
        let case = Case::read(folder(&launches[0]).with_context(|| format!("there is no {}", launches[0].case))?)?;
        let runs = run_versions(&case, launches, worker, driver.as_ref())?;
        let mut runs: Vec<_> = runs.into_iter().map(Vec::into_iter).collect();
        let next = |launch| judge(launch, runs.iter_mut().flat_map(Iterator::next));
        Ok(launches.iter().map(next).collect::<Vec<_>>())
    })?;
    report(&launches, verdicts.into_iter().flatten().collect(), selection.caveat())
}

/// What each of the `VERSIONS` makes of each launch. Our PTX stays on disk, because faults name its lines.
fn run_versions(
    case: &Case,
    launches: &[Launch],
    worker: &mut Worker,
    driver: Option<&Driver>,
) -> Result<Vec<Vec<Run>>> {
    let run_version = |(name, level): (&str, Option<Level>)| {
        let file = match level {
            None => case.folder.join("reference.ptx"),
            Some(level) => {
                let ptx = worker.compile(&case.job.at(level))?.ptx.map_err(|log| anyhow!("{}: {log}", case.name))?;
                write_output(&format!("kernels/{}/O{level}.ptx", case.name), ptx)?
            }
        };
        let runs = version::run(&file.to_string_lossy(), &read_text(&file)?, launches, driver);
        runs.with_context(|| format!("cannot load {} from {name}", case.name))
    };
    VERSIONS.into_iter().map(run_version).collect()
}

/// Holds each output of each version to the first version's, and to the host's.
fn judge(launch: &Launch, runs: impl Iterator<Item = Run>) -> Result<Agreement> {
    let runs = runs.zip(VERSIONS).map(|(run, (name, _))| run.context(name)).collect::<Result<Vec<_>>>()?;
    let outputs = launch.arguments.iter().enumerate().filter_map(|(number, argument)| match argument {
        Argument::Output(output) => Some((number, output)),
        _ => None,
    });
    ensure!(!runs[0].is_empty(), "the launch has no output");
    let mut agreement = Agreement::default();
    for (index, (number, output)) in outputs.enumerate() {
        for ((name, _), run) in VERSIONS.iter().zip(&runs) {
            let blame = |what| move |said| anyhow!("{name}: argument {number} {what}: {said}");
            let (written, theirs) = (&run[index], &runs[0][index].after);
            compare::is_telling(&written.before, &written.after).map_err(blame("proves nothing"))?;
            let distance = compare::with_peer(output, &written.after, theirs).map_err(blame("differs from nvcc's"))?;
            agreement.peer = agreement.peer.max(distance);
            if let Some(expected) = &output.expected {
                let distance = compare::distance(&written.after.values, expected, output.host_tolerance);
                let distance = distance.map_err(blame("differs from the host's"))?;
                agreement.host = Some(agreement.host.unwrap_or_default().max(distance));
            }
        }
    }
    Ok(agreement)
}

fn report(launches: &[Launch], verdicts: Vec<Result<Agreement>>, caveat: &str) -> Result<()> {
    println!("| case | kernel | from nvcc's | from the host's | flaws of the source |\n|---|---|--:|--:|---|");
    let show = |distance: f64| if distance == 0.0 { "0".to_owned() } else { format!("{distance:.1e}") };
    let (mut passed, mut failures) = (Vec::new(), Vec::new());
    for (launch, verdict) in launches.iter().zip(verdicts) {
        let Launch { case, kernel, flaws, .. } = launch;
        match verdict {
            Ok(agreement) => {
                let (peer, host) = (show(agreement.peer), agreement.host.map(show).unwrap_or_default());
                let flaws: Vec<&str> = flaws.iter().map(|flaw| flaw.cause).collect();
                println!("| {case} | `{kernel}` | {peer} | {host} | {} |", flaws.join("; "));
                passed.push((launch, agreement));
            }
            Err(error) => failures.push(format!("\n{case} {kernel}\n{error:#}\n")),
        }
    }
    let kernels: BTreeSet<_> = passed.iter().map(|(launch, _)| (&launch.case, &launch.kernel)).collect();
    println!(
        "{}\n{} of {} launches agree, of {} kernels: {} with no difference at all, and {} with the host too.{caveat}",
        failures.concat(),
        passed.len(),
        launches.len(),
        kernels.len(),
        passed.iter().filter(|(_, agreement)| agreement.peer == 0.0).count(),
        passed.iter().filter(|(_, agreement)| agreement.host.is_some()).count(),
    );
    ensure!(failures.is_empty(), "{} launches failed", failures.len());
    Ok(())
}
