//! Times real kernels on a GPU, from our PTX and from NVIDIA's.
//!
//! Most launches are sized for the simulator, and leave a GPU idle. So each is also timed *filled*: with copies of its
//! grid along an axis that the kernel does not read. The copies do the same work on the same data.

use std::fmt::Write;
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};

use super::launch::Launch;
use super::version::Loaded;
use super::{Cases, Compilers, Options, tinygrad};
use crate::corpus::{Level, Set};
use crate::driver::{self, Driver};
use crate::gpu::stopwatch::Stopwatch;
use crate::memo::Verdict;
use crate::project::{read_text, write_output};
use crate::reference::Reference;
use crate::statistics::geometric_mean;
use crate::worker::Worker;

/// A filled launch has so many threads, if the grid's limits allow: four times what an H100 holds.
const FILLED_THREADS: u64 = 4 * 132 * 2048;
const LARGEST_EXTENT: u64 = 65_535;
const WORST_SHOWN: usize = 12;
const WITHIN: f64 = 1.1;

/// Ours, then NVIDIA's.
type Pair<T> = [T; 2];

/// The microseconds of a launch.
struct Row {
    set: Set,
    name: String,
    given: Pair<f64>,
    /// Unless its kernel reads every axis.
    filled: Option<Pair<f64>>,
}

pub fn run(options: &Options, driver: &Driver) -> Result<()> {
    let (compiler, cases) = (options.build.finish()?, Cases::select(&options.selection)?);
    let bench = Bench { driver, stopwatch: Mutex::new(Stopwatch::new(driver)?) };
    let new_compilers = || Compilers::new(&compiler);
    let mut rows = options.pool.map("kernels", &cases.launches_by_case(), new_compilers, |compilers, launches| {
        let (set, case) = cases.case_of(&launches[0])?;
        let mut ptx = |level| read_text(&compilers.write_ptx(set, &case, level)?);
        bench.time(set, [&ptx(Some(Level::Full))?, &ptx(None)?], launches)
    })?;
    let (set, cases) = (Set::Tinygrad, options.selection.cases(Set::Tinygrad)?);
    let new_compilers = || (Worker::new(&compiler.library_for(set), &[]), Reference::new());
    rows.extend(options.pool.map("tinygrad", &cases, new_compilers, |(ours, reference), case| {
        let ours = ours.compile(&case.job)?.ptx.map_err(|log| anyhow!("{}: {log}", case.name))?;
        bench.time(set, [&ours, &reference.ptx(set, case)?], &tinygrad::launches(case)?[..1])
    })?);
    report(rows.into_iter().flatten().collect())
}

struct Bench<'a> {
    driver: &'a Driver,
    /// Whoever holds it has the GPU alone.
    stopwatch: Mutex<Stopwatch<'a>>,
}

impl Bench<'_> {
    /// Times the launches of one module. A graph cannot hold a cooperative one.
    fn time(&self, set: Set, ptx: Pair<&str>, launches: &[Launch]) -> Result<Vec<Verdict<Row>>> {
        let loaded = both(|side| Loaded::new("timed", ptx[side]))?;
        let images = both(|side| self.driver.image(ptx[side]).map_err(|said| anyhow!(said)))?;
        let row = |launch: &Launch| {
            let calls = both(|side| loaded[side].call(launch))?;
            let is_idle = |&axis: &usize| (0..2).all(|side| ignores(ptx[side], &calls[side].kernel, axis));
            let axis = [2, 1].into_iter().filter(|&axis| launch.grid[axis] == 1).find(is_idle);
            let copies = FILLED_THREADS.div_ceil(launch.threads()).min(LARGEST_EXTENT) as u32;
            let stopwatch = self.stopwatch.lock().expect("no thread panics with the lock");
            let time = |side: usize| {
                let (module, mut call): (_, driver::Launch) =
                    (self.driver.load_image(&images[side])?, calls[side].clone());
                let given = stopwatch.time(&module, &call)?;
                let filled = axis.map(|axis| {
                    call.grid[axis] = copies;
                    stopwatch.time(&module, &call)
                });
                Verdict::Ok((given, filled.transpose()?))
            };
            let name = format!("{} {}", launch.case, launch.kernel);
            Ok(match both(time) {
                Ok([ours, theirs]) => {
                    Ok(Row { set, name, given: [ours.0, theirs.0], filled: ours.1.zip(theirs.1).map(Pair::from) })
                }
                Err(complaint) => Err(format!("{name}: {complaint}")),
            })
        };
        launches.iter().filter(|launch| !launch.is_cooperative).map(row).collect()
    }
}

fn both<T, E>(make: impl Fn(usize) -> Result<T, E>) -> Result<Pair<T>, E> {
    Ok([make(0)?, make(1)?])
}

/// Whether a kernel reads neither its block's place nor the grid's extent on an axis.
fn ignores(ptx: &str, kernel: &str, axis: usize) -> bool {
    let body = ptx.split_once(&format!(".entry {kernel}(")).and_then(|(_, rest)| rest.split("\n}\n").next());
    !body.filter(|body| !body.contains("call")).unwrap_or(ptx).contains(["ctaid.x", "ctaid.y", "ctaid.z"][axis])
}

fn report(rows: Vec<Verdict<Row>>) -> Result<()> {
    let failures = Vec::from_iter(rows.iter().filter_map(|row| row.as_ref().err().map(String::as_str)));
    let mut table = "set\tlaunch\tours\tNVIDIA's\tours, filled\tNVIDIA's, filled\n".to_owned();
    for Row { set, name, given: [ours, theirs], filled } in rows.iter().flatten() {
        let filled = filled.map_or("\t".to_owned(), |[ours, theirs]| format!("{ours:.2}\t{theirs:.2}"));
        writeln!(table, "{set}\t{name}\t{ours:.2}\t{theirs:.2}\t{filled}")?;
    }
    println!(
        "| set | grids | launches | ours / NVIDIA's | of the totals | within {WITHIN} |\n|---|---|--:|--:|--:|--:|"
    );
    let mut worst = Vec::new();
    for set in [Set::Clang, Set::Numba, Set::Tinygrad] {
        for (grids, is_filled) in [("as given", false), ("filled", true)] {
            let rows = rows.iter().flatten().filter(|row| row.set == set);
            let pick = |row: &Row| if is_filled { row.filled } else { Some(row.given) };
            let (names, times): (Vec<_>, Vec<_>) = rows.filter_map(|row| Some((&row.name, pick(row)?))).unzip();
            let (ratios, count) = (times.iter().map(|[ours, theirs]| ours / theirs), times.len());
            let [ours, theirs] = [0, 1].map(|side| times.iter().map(|pair| pair[side]).sum::<f64>());
            let within = 100 * ratios.clone().filter(|&ratio| ratio <= WITHIN).count() / count.max(1);
            let (mean, total) = (geometric_mean(ratios.clone()), ours / theirs);
            println!("| {set} | {grids} | {count} | {mean:.3} | {total:.3} | {within}% |");
            worst.extend(ratios.zip(names).map(|(ratio, name)| (ratio, name, grids)));
        }
    }
    worst.sort_by(|one, other| other.0.total_cmp(&one.0));
    worst.iter().take(WORST_SHOWN).for_each(|(ratio, name, grids)| println!("{ratio:.2} {name}, {grids}"));
    println!("{} has every launch.", write_output("timing.tsv", table)?.display());
    ensure!(failures.is_empty(), "{} launches failed:\n{}", failures.len(), failures.join("\n"));
    Ok(())
}

#[test]
fn only_a_kernels_own_reads_count_unless_it_calls() {
    let ptx = ".entry a(\n{ mov %r, %nctaid.z;\n}\n.entry b(\n{ mov %r, %ctaid.y;\n}\n.entry c(\n{ call f;\n}\n";
    assert_eq!(["a", "b", "c"].map(|kernel| ignores(ptx, kernel, 2)), [false, true, false]);
}
