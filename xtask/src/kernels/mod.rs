//! `cargo xtask kernels`: runs real kernels in the simulator, from our PTX and NVIDIA's, and compares the results.

mod compare;
pub mod dfdx;
pub mod executed;
mod host;
mod launch;
mod quantized;
mod table;
mod tensor;
pub mod timing;
pub mod tinygrad;
mod version;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

use crate::corpus::{Case, Extent, Level, Selection, Set};
use crate::driver::Driver;
use crate::pool::Pool;
use crate::project::{Build, Compiler, read_text, write_output};
use crate::reference::Reference;
use crate::worker::Worker;
use launch::{Argument, Launch};
use version::Run;

/// Their names, and the level of ours.
const VERSIONS: [(&str, Option<Level>); 3] =
    [("NVIDIA", None), ("raddle -opt=0", Some(Level::Off)), ("raddle -opt=3", Some(Level::Full))];

/// The options of the commands that run real kernels.
#[derive(Args, Clone)]
pub struct Options {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub pool: Pool,
    #[command(flatten)]
    pub build: Build,
}

impl Options {
    pub fn slice(build: Build) -> Self {
        Self { selection: Selection::slices(), pool: Pool::default(), build }
    }
}

/// The largest distances among the outputs of a launch that passed.
#[derive(Default)]
struct Agreement {
    /// Of ours from NVIDIA's.
    peer: f64,
    /// Of any version from the host's values, if it has any.
    host: Option<f64>,
}

/// Runs them through a driver, or else in the simulator.
pub fn run(options: &Options, driver: Option<&Driver>) -> Result<()> {
    let (compiler, cases) = (options.build.finish()?, Cases::select(&options.selection)?);
    let new_compilers = || Compilers::new(&compiler);
    let verdicts = options.pool.map("kernels", &cases.launches_by_case(), new_compilers, |compilers, launches| {
        let (set, case) = cases.case_of(&launches[0])?;
        let run_version = |(name, level)| {
            let file = compilers.write_ptx(set, &case, level)?;
            let runs = version::run(&file.to_string_lossy(), &read_text(&file)?, launches, driver);
            Ok(runs.with_context(|| format!("cannot load {} from {name}", case.name))?.into_iter())
        };
        let mut runs = VERSIONS.into_iter().map(run_version).collect::<Result<Vec<_>>>()?;
        let next = |launch| judge(launch, runs.iter_mut().flat_map(Iterator::next));
        Ok(launches.iter().map(next).collect::<Vec<_>>())
    })?;
    report(&cases.launches, verdicts.into_iter().flatten().collect(), options.selection.caveat())
}

/// The selected launches, and the folders that hold their cases.
struct Cases {
    launches: Vec<Launch>,
    folders: Vec<(Set, PathBuf)>,
}

impl Cases {
    fn select(selection: &Selection) -> Result<Self> {
        let parts = [(Set::Clang, selection.extent()), (Set::Clang, Extent::Extra), (Set::Numba, Extent::Extra)];
        let folders = parts.into_iter().map(|(set, extent)| Ok((set, set.make(extent)?)));
        let mut cases = Self { launches: Vec::new(), folders: folders.collect::<Result<_>>()? };
        let launches = table::launches().into_iter().filter(|launch| !selection.slice || cases.find(launch).is_some());
        cases.launches = selection.pick(launches, |launch| format!("{} {}", launch.case, launch.kernel));
        ensure!(!cases.launches.is_empty(), "no launch is selected");
        Ok(cases)
    }

    fn launches_by_case(&self) -> Vec<&[Launch]> {
        self.launches.chunk_by(|a, b| a.case == b.case).collect()
    }

    fn case_of(&self, launch: &Launch) -> Result<(Set, Case)> {
        let (set, folder) = self.find(launch).with_context(|| format!("there is no {}", launch.case))?;
        Ok((set, Case::read(folder)?))
    }

    fn find(&self, launch: &Launch) -> Option<(Set, PathBuf)> {
        self.folders.iter().map(|(set, folder)| (*set, folder.join(&launch.case))).find(|(_, case)| case.is_dir())
    }
}

/// raddle, and NVIDIA's compilers.
struct Compilers(Worker, Reference);

impl Compilers {
    fn new(ours: &Compiler) -> Self {
        Self(Worker::new(&ours.library, &[]), Reference::new())
    }

    /// The file with our PTX at a level, or else with NVIDIA's. It stays on disk, because faults name its lines.
    fn write_ptx(&mut self, set: Set, case: &Case, level: Option<Level>) -> Result<PathBuf> {
        let Some(level) = level else {
            return write_output(&format!("kernels/{}/nvidia.ptx", case.name), self.1.ptx(set, case)?);
        };
        let ptx = self.0.compile(&case.job.at(level))?.ptx.map_err(|log| anyhow!("{}: {log}", case.name))?;
        write_output(&format!("kernels/{}/O{level}.ptx", case.name), ptx)
    }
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
            let distance =
                compare::with_peer(output, &written.after, theirs).map_err(blame("differs from NVIDIA's"))?;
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
    println!("| case | kernel | from NVIDIA's | from the host's | flaws of the source |\n|---|---|--:|--:|---|");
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
