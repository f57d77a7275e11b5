//! The sections of the benchmark. Each prints its rows of the table.

use std::cmp::Reverse;

use anyhow::Result;

use super::measure::{Bench, llvm_times};
use super::table::{Row, Unit};
use crate::corpus::{Case, Set};
use crate::system::Clock;

const THREADS: &str = "RADDLE_THREADS";
const SIMD: &str = "RADDLE_SIMD";

const SLOWEST_CASES: usize = 50;
const FIRST_CALL_CASES: usize = 25;
const LARGEST_CASES: usize = 5;
const CUBIN_CASES: usize = 600;

pub fn numba(bench: &mut Bench) -> Result<()> {
    let (cases, clock) = (bench.cases(Set::Numba)?, bench.options.clock);
    let (ours, theirs) = bench.both(|bench, side| bench.compile_times(side, &cases, clock))?;
    let row = |what: String, figure: &dyn Fn(&[f64]) -> f64| {
        Row::new(format!("numba, {what}"), Unit::Seconds, figure(&ours))
            .against("libNVVM", theirs.as_deref().map(figure))
    };
    row(format!("all {} cases", cases.len()), &total).aiming_at(40.0).print(bench);

    let mut slowest: Vec<usize> = (0..cases.len()).collect();
    let (ranking, ranker) = theirs.as_ref().map_or((&ours, "raddle"), |theirs| (theirs, "libNVVM"));
    slowest.sort_by(|&a, &b| ranking[b].total_cmp(&ranking[a]));
    slowest.truncate(SLOWEST_CASES);
    let slowest_total = |times: &[f64]| slowest.iter().map(|&index| times[index]).sum();
    row(format!("the {} that take {ranker} longest", slowest.len()), &slowest_total).aiming_at(25.0).print(bench);
    row("median case".to_owned(), &median).print(bench);
    Ok(())
}

pub fn clang(bench: &mut Bench) -> Result<()> {
    let (cases, options) = (bench.cases(Set::Clang)?, bench.options);
    let ours = total(&bench.compile_times(&bench.ours().with(THREADS, "1"), &cases, options.clock)?);
    let llvm = (!options.no_peer).then(|| llvm_times(options, &cases)).transpose()?;
    let row = || Row::new(format!("clang, all {} cases, one thread", cases.len()), Unit::Seconds, ours);
    row().against("opt -O3, llc", llvm.map(|(all, _)| all)).aiming_at(15.0).print(bench);
    if let Some((all, starts)) = llvm {
        row().against("the same, less starting processes", Some(all - starts)).print(bench);
    }
    Ok(())
}

pub fn first_call(bench: &mut Bench) -> Result<()> {
    let (cases, clock) = (spread(bench.cases(Set::Numba)?, FIRST_CALL_CASES), bench.options.clock);
    let (ours, theirs) = bench.both(|bench, side| {
        let costs = cases.iter().map(|case| bench.first_cost(side, case)).collect::<Result<Vec<_>>>()?;
        Ok(median(&costs.iter().map(|cost| cost.load.by(clock) + cost.compile.by(clock)).collect::<Vec<_>>()))
    })?;
    let what = format!("load and first call in a new process, median of {} numba cases", cases.len());
    Row::new(what, Unit::Seconds, ours).against("libNVVM", theirs).print(bench);
    Ok(())
}

pub fn memory(bench: &mut Bench) -> Result<()> {
    let mut cases = bench.cases(Set::Numba)?;
    cases.sort_by_key(|case| Reverse(case.bytes));
    for case in cases.iter().take(LARGEST_CASES) {
        let (ours, theirs) = bench.both(|bench, side| bench.first_cost(side, case))?;
        let what = format!("peak memory, {} ({})", case.name, Unit::Bytes.show(case.bytes as f64));
        let [ours, theirs] = [Some(ours), theirs].map(|cost| {
            cost.map(|cost| [cost.peak_after - cost.peak_before, cost.peak_after].map(|bytes| bytes as f64))
        });
        for (at, part) in ["growth", "whole process"].into_iter().enumerate() {
            let row = Row::new(format!("{what}: {part}"), Unit::Bytes, ours.unwrap_or_default()[at]);
            row.against("libNVVM", theirs.map(|theirs| theirs[at])).aiming_at(4.0).print(bench);
        }
    }
    Ok(())
}

pub fn cubin(bench: &mut Bench) -> Result<()> {
    let (cases, clock) = (spread(bench.cases(Set::Numba)?, CUBIN_CASES), bench.options.clock);
    let (ours, theirs) = bench.both(|bench, side| {
        let (compile, ptxas) =
            (total(&bench.compile_times(side, &cases, clock)?), total(&bench.ptxas_times(side, &cases)?));
        Ok([compile + ptxas, ptxas])
    })?;
    let whole = format!("IR to cubin, {} numba cases spread evenly", cases.len());
    for (at, what) in [whole, "of that, the ptxas command".to_owned()].into_iter().enumerate() {
        Row::new(what, Unit::Seconds, ours[at]).against("libNVVM", theirs.map(|theirs| theirs[at])).print(bench);
    }
    Ok(())
}

pub fn threads(bench: &mut Bench) -> Result<()> {
    for set in Set::IR {
        let cases = bench.cases(set)?;
        let mut time = |count| bench.compile_times(&bench.ours().with(THREADS, count), &cases, Clock::Wall);
        let (one, two) = (total(&time("1")?), total(&time("2")?));
        Row::new(format!("{set}, two threads"), Unit::Seconds, two).against("one thread", Some(one)).print(bench);
    }
    Ok(())
}

pub fn simd(bench: &mut Bench) -> Result<()> {
    for set in Set::IR {
        let (cases, clock) = (bench.cases(set)?, bench.options.clock);
        let time = |bench: &mut Bench, level| {
            bench.compile_times(&bench.ours().with(THREADS, "1").with(SIMD, level), &cases, clock)
        };
        let portable = total(&time(bench, "portable")?);
        for (level, is_supported) in simd_levels() {
            let what = format!("{set}, {level}, one thread");
            if is_supported {
                let seconds = total(&time(bench, level)?);
                Row::new(what, Unit::Seconds, seconds).against("portable", Some(portable)).print(bench);
            } else {
                println!("| {what} | this processor lacks it | | | | |");
            }
        }
    }
    Ok(())
}

fn simd_levels() -> [(&'static str, bool); 2] {
    #[cfg(target_arch = "x86_64")]
    return [("avx2", is_x86_feature_detected!("avx2")), ("avx512", is_x86_feature_detected!("avx512f"))];
    #[cfg(not(target_arch = "x86_64"))]
    return [("avx2", false), ("avx512", false)];
}

/// At most `count` cases, at even steps through the set.
fn spread(cases: Vec<Case>, count: usize) -> Vec<Case> {
    let count = count.min(cases.len());
    (0..count).map(|step| cases[step * cases.len() / count].clone()).collect()
}

pub fn total(times: &[f64]) -> f64 {
    times.iter().sum()
}

pub fn median(times: &[f64]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}
