//! The sections that start from source: CUDA C against NVRTC and nvcc, and C against tcc.

use std::process::Command;

use anyhow::{Context, Result, anyhow, bail};
use raddle_judges::judge;

use super::measure::{Bench, best_of, succeed};
use super::sections::{median, total};
use super::table::{Row, Unit};
use crate::corpus::{Extent, Set, entries};
use crate::project::{self, read, read_text};
use crate::{setup, system};

/// The stages of the front end, as `--stats` names them. All but the last are held against tcc.
const STAGES: [&str; 4] = ["preprocess", "parse", "views", "lower"];
/// Views that are kept, views that are made of the kinds when asked for, and one that is made of a column.
const QUERIES: [&str; 3] = ["pure & !const & !dead", "call & pure & !dead", "deref & float & !dead"];
const CANDLE_OPTIONS: [&str; 5] = ["-ptx", "-arch=sm_90", "-O3", "-std=c++17", "--expt-relaxed-constexpr"];

pub fn nvrtc(bench: &mut Bench) -> Result<()> {
    let (cases, clock, (ours, theirs)) = (bench.cases(Set::Tinygrad)?, bench.options.clock, bench.nvrtcs());
    let ours = bench.compile_times(&ours, &cases, clock)?;
    let theirs = theirs.map(|side| bench.compile_times(&side, &cases, clock)).transpose()?;
    let has_header = cases.iter().map(|case| Ok(read_text(&case.job.modules[0])?.contains("#include")));
    let has_header = has_header.collect::<Result<Vec<_>>>()?;
    for (which, wanted) in [("", None), (" with no header", Some(false)), (" with a header", Some(true))] {
        let part = |times: &Vec<f64>| {
            let kept = times.iter().zip(&has_header).filter(|(_, has)| wanted.is_none_or(|wanted| wanted == **has));
            Vec::from_iter(kept.map(|(time, _)| *time))
        };
        let (ours, theirs) = (part(&ours), theirs.as_ref().map(part));
        let row = |what: String, figure: fn(&[f64]) -> f64| {
            Row::new(what, Unit::Seconds, figure(&ours)).against("NVRTC", theirs.as_deref().map(figure))
        };
        if !ours.is_empty() {
            row(format!("tinygrad, all {} kernels{which}", ours.len()), total).aiming_at(30.0).print(bench);
            row(format!("tinygrad, median kernel{which}"), median).print(bench);
        }
    }
    Ok(())
}

/// As candle's build does it: a process for each file, which makes PTX. They run one at a time, on one thread.
pub fn nvcc(bench: &Bench) -> Result<()> {
    let (folder, options) = (tempfile::tempdir()?, bench.options);
    let mut sources = entries(&Set::Candle.make(Extent::Full)?)?;
    sources.retain(|path| path.extension().is_some_and(|it| it == "cu"));
    let nvcc = raddle_judges::in_toolkit("bin/nvcc");
    let time = |is_ours: bool| {
        let build = |source| {
            let mut command = if is_ours { bench.command() } else { Command::new(&nvcc) };
            command.args(is_ours.then_some("nvcc")).args(CANDLE_OPTIONS).arg(source).current_dir(&folder);
            let (result, elapsed) =
                system::time(|| succeed(command.env("RADDLE_NVCC", &nvcc).env("RADDLE_THREADS", "1")));
            result.map(|()| elapsed.by(options.clock))
        };
        best_of(options, || sources.iter().map(build).collect()).map(|times| total(&times))
    };
    let row = Row::new(format!("candle, {} files to PTX", sources.len()), Unit::Seconds, time(true)?);
    row.against("nvcc", (!options.no_peer).then(|| time(false)).transpose()?).print(bench);
    Ok(())
}

/// Our clock is the one within the command, on one thread. tcc's covers its whole process.
pub fn front_end(bench: &Bench) -> Result<()> {
    let (source, options) = (Set::Programs.make(Extent::Full)?.join("sqlite/sqlite3.c"), bench.options);
    let lines = read(&source)?.iter().filter(|&&byte| byte == b'\n').count();
    let folder = tempfile::tempdir()?;
    let stages = best_of(options, || {
        let mut command = bench.command();
        command.args(["compile", "-w", "-O0", "--emit=llvm", "--threads=1", "--stats", "-o"]);
        let output = judge(command.arg(folder.path().join("ours.ll")).arg(&source), &[]).map_err(|log| anyhow!(log))?;
        let stats = String::from_utf8(output.stderr)?;
        STAGES.iter().map(|stage| seconds_of(stage, &stats)).collect()
    })?;
    let time_tcc = || {
        let mut command = Command::new(setup::peer("tcc")?);
        command.args(["-w", "-c", "-o"]).arg(folder.path().join("theirs.o")).arg(&source);
        let (result, elapsed) = system::time(|| succeed(&mut command));
        result.map(|()| vec![elapsed.by(options.clock)])
    };
    let tcc = (!options.no_peer).then(|| best_of(options, time_tcc)).transpose()?.map(|times| times[0]);

    let row = |what: &str, seconds: f64| {
        let each = seconds * 1e9 / lines as f64;
        Row::new(format!("sqlite3.c ({lines} lines), {what}: {each:.0} ns a line"), Unit::Seconds, seconds)
    };
    row("preprocess, parse and views", total(&stages[..3])).against("tcc -c", tcc).aiming_at(1.0).print(bench);
    STAGES.iter().zip(stages).for_each(|(stage, seconds)| row(stage, seconds).print(bench));
    Ok(())
}

pub fn queries(bench: &Bench) -> Result<()> {
    let source = Set::Programs.make(Extent::Full)?.join("sqlite/sqlite3.c");
    let timer = project::build("release", &["--package", "raddle", "--example", "queries"])?;
    let output = judge(Command::new(timer.join("examples/queries")).arg(&source).args(QUERIES), &[]);
    for (query, line) in QUERIES.iter().zip(String::from_utf8(output.map_err(|log| anyhow!(log))?.stdout)?.lines()) {
        let [matches, ours, walk, first] = Vec::from_iter(line.split(' '))[..] else {
            bail!("expected a count and three times")
        };
        let row = Row::new(format!("sqlite3.c, `{query}`: {matches} nodes"), Unit::Seconds, ours.parse()?);
        row.against("a walk", Some(walk.parse()?)).aiming_at(100.0).print(bench);
        Row::new("the same, the first time".into(), Unit::Seconds, first.parse()?).print(bench);
    }
    Ok(())
}

fn seconds_of(stage: &str, stats: &str) -> Result<f64> {
    let row = stats.lines().find(|line| line.starts_with(&format!("({stage})")));
    let milliseconds = row.and_then(|row| row.split_whitespace().next_back()?.parse::<f64>().ok());
    Ok(milliseconds.with_context(|| format!("--stats has no time for {stage}"))? / 1e3)
}
