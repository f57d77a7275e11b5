//! `cargo xtask bench scaling`: how time and memory grow with the size of a module.

mod shapes;

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use raddle_judges::nvidia_libnvvm;

use super::table::Unit;
use crate::corpus::Case;
use crate::project::word;
use crate::worker::{SECONDS_LIMIT, Worker};
use shapes::Shape;

/// What ten times the input may cost.
const MOST_GROWTH: f64 = 13.0;

#[derive(Args)]
#[group(id = "scaling")]
pub struct Options {
    /// The shapes to compile [default: all]
    #[arg(long, value_delimiter = ',')]
    shape: Vec<Shape>,
    /// The numbers of instructions, rising
    #[arg(long, value_delimiter = ',', value_name = "N", default_value = "10000,100000,1000000")]
    size: Vec<NonZero<usize>>,
    /// Give a compilation up after so long, and leave out that compiler's larger sizes
    #[arg(long, value_name = "SECONDS", default_value_t = SECONDS_LIMIT)]
    limit: u32,
    /// Time libNVVM alone
    #[arg(long, conflicts_with = "no_peer")]
    peer_only: bool,
    /// Measure nothing, and write each module to FOLDER/SHAPE-SIZE/0.ll
    #[arg(long, value_name = "FOLDER")]
    pub write: Option<PathBuf>,
}

/// What one compilation took.
#[derive(Clone, Copy)]
struct Point {
    size: usize,
    seconds: f64,
    bytes: f64,
}

/// One compiler's way up the sizes of a shape.
struct Series<'a> {
    library: Option<&'a Path>,
    last: Option<Point>,
    /// The largest growth so far, of time or of memory.
    steepest: f64,
    failure: Option<String>,
}

pub fn write(options: &Options, folder: &Path) -> Result<()> {
    let mut all = options.shapes().iter().flat_map(|&shape| options.size.iter().map(move |size| (shape, size.get())));
    all.try_for_each(|(shape, size)| write_case(folder, shape, size).map(|case| println!("{}", case.folder.display())))
}

pub fn run(bench: &super::Options, library: &Path) -> Result<()> {
    let (options, nvidia) = (&bench.scaling, nvidia_libnvvm());
    println!("\nOne thread, in a new process. In brackets, the growth for ten times the input.\n");
    println!("| shape | instructions | raddle's time | its memory | libNVVM's time | its memory |");
    println!("|---|--:|--:|--:|--:|--:|");
    let (mut steep, mut failures) = (Vec::new(), Vec::new());
    for &shape in options.shapes() {
        let libraries = [(!options.peer_only).then_some(library), (!bench.no_peer).then_some(&*nvidia)];
        let mut sides = libraries.map(|library| Series { library, last: None, steepest: 0.0, failure: None });
        for size in options.size.iter().map(|size| size.get()) {
            let folder = tempfile::tempdir()?;
            let case = write_case(folder.path(), shape, size)?;
            let [ours, theirs] = sides.each_mut().map(|series| series.step(bench, &case, size));
            println!("| {} | {size} | {} | {} |", word(shape), ours?, theirs?);
        }
        let [ours, _] = sides;
        steep.extend((ours.steepest > MOST_GROWTH).then(|| word(shape)));
        failures.extend(ours.failure.map(|failure| format!("{}: {failure}", word(shape))));
    }
    ensure!(failures.is_empty(), "raddle failed on {}", failures.join("\nand on "));
    if !options.peer_only && options.size.len() > 1 {
        let verdict = if steep.is_empty() { "met".to_owned() } else { format!("missed on {}", steep.join(", ")) };
        println!("\nraddle's target of at most {MOST_GROWTH}×: {verdict}.");
    }
    Ok(())
}

impl Options {
    fn shapes(&self) -> &[Shape] {
        if self.shape.is_empty() { Shape::value_variants() } else { &self.shape }
    }
}

fn write_case(parent: &Path, shape: Shape, size: usize) -> Result<Case> {
    let folder = parent.join(format!("{}-{size}", word(shape)));
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("0.ll"), shape.module(size))?;
    fs::write(folder.join("options.txt"), "-opt=3\n-arch=compute_90\n")?;
    Case::read(folder)
}

impl Series<'_> {
    /// Measures the next size, and returns its two cells of the table.
    fn step(&mut self, bench: &super::Options, case: &Case, size: usize) -> Result<String> {
        let Some(library) = self.library.filter(|_| self.failure.is_none()) else { return Ok(" | ".into()) };
        let mut point = Point { size, seconds: f64::INFINITY, bytes: f64::INFINITY };
        for _ in 0..bench.rounds.get() {
            let mut worker = Worker::new(library, &[("RADDLE_THREADS", "1")]);
            let reply = worker.compile_within(&case.job, bench.scaling.limit)?;
            if let Err(log) = reply.ptx {
                let cells = format!("{} | ", log.lines().next().unwrap_or_default().trim_start_matches("error: "));
                self.failure = Some(log);
                return Ok(cells);
            }
            point.seconds = point.seconds.min(reply.cost.compile.by(bench.clock));
            point.bytes = point.bytes.min((reply.cost.peak_after - reply.cost.peak_before) as f64);
        }
        let last = self.last.replace(point);
        let mut cell = |unit: Unit, figure: fn(Point) -> f64| {
            let Some(last) = last else { return unit.show(figure(point)) };
            let growth = (figure(point) / figure(last)).powf(1.0 / (size as f64 / last.size as f64).log10());
            self.steepest = self.steepest.max(growth);
            format!("{} ({growth:.1}×)", unit.show(figure(point)))
        };
        Ok(format!("{} | {}", cell(Unit::Seconds, |point| point.seconds), cell(Unit::Bytes, |point| point.bytes)))
    }
}
