//! The sections for the `programs` set with a profile, and with checks.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use raddle_judges::judge;

use super::measure::{Bench, succeed};
use super::native::time_runs;
use super::table::{Row, Unit};
use crate::corpus::{Extent, Set};
use crate::host::programs::{Main, Program};
use crate::statistics::geometric_mean;

/// The workloads are timed on one file, and trained on another.
const INPUT: &str = "sqlite/sqlite3.c";
const TRAINING_INPUT: &str = "sqlite/sqlite3.h";

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Ours,
    Gcc,
}

pub fn guided(bench: &Bench) -> Result<()> {
    let training = Set::Programs.make(Extent::Full)?.join(TRAINING_INPUT);
    compare(bench, "with a profile", &[("gcc -O2", 1.0), ("gcc -O2 with a profile", 0.0)], |program, folder| {
        let trained = |side, name| {
            succeed(
                Command::new(build(bench, side, program, &folder.join(name), "-fprofile-generate")?.0).arg(&training),
            )?;
            build(bench, side, program, &folder.join(name), "-fprofile-use").map(|it| it.0)
        };
        Ok(vec![
            trained(Side::Ours, "ours")?,
            build(bench, Side::Gcc, program, &folder.join("plain"), "")?.0,
            trained(Side::Gcc, "gcc")?,
        ])
    })
}

pub fn sanitizers(bench: &Bench) -> Result<()> {
    let mut shares = Vec::new();
    compare(bench, "with checks", &[("gcc's sanitizers", 1.0), ("gcc -O2", 0.0)], |program, folder| {
        let (ours, said) =
            build(bench, Side::Ours, program, &folder.join("ours"), "-fsanitize=bounds,null,integer -fsanitize-stats")?;
        let numbers = Vec::from_iter(said.split(' ').filter_map(|word| word.parse::<u64>().ok()));
        let [proved, asked] = [0, 1].map(|first| numbers.iter().skip(first).step_by(2).sum::<u64>());
        shares.push(format!(
            "{}: {proved} of {asked} checks are proved away ({}%)",
            program.name,
            100 * proved / asked.max(1)
        ));
        let [checked, plain] = [("gcc", "-fsanitize=address,undefined"), ("plain", "")]
            .map(|(name, flag)| build(bench, Side::Gcc, program, &folder.join(name), flag));
        Ok(vec![ours, checked?.0, plain?.0])
    })?;
    println!("\n{}\n", shares.join("\n"));
    Ok(())
}

/// `make` gives our executable, then that of each peer. A peer has a name and the ratio that we aim at, or zero.
fn compare(
    bench: &Bench,
    what: &str,
    peers: &[(&'static str, f64)],
    mut make: impl FnMut(&Program, &Path) -> Result<Vec<PathBuf>>,
) -> Result<()> {
    let (input, mut all) = (Set::Programs.make(Extent::Full)?.join(INPUT), Vec::new());
    let print = |name: &str, times: &[f64]| {
        for (&(peer, target), &time) in peers.iter().zip(&times[1..]) {
            let row = Row::new(format!("{name}, {what}: run"), Unit::Seconds, times[0]).against(peer, Some(time));
            if target > 0.0 { row.aiming_at(target) } else { row }.print(bench);
        }
    };
    for path in bench.options.selection.paths(Set::Programs, None)? {
        let (program, folder) = (Program::in_folder(&path, Main::Workload)?, tempfile::tempdir()?);
        all.push(time_runs(bench, &make(&program, folder.path())?, &input)?);
        print(&program.name, &all[all.len() - 1]);
    }
    print(
        "geometric mean",
        &Vec::from_iter((0..=peers.len()).map(|side| geometric_mean(all.iter().map(|times| times[side])))),
    );
    Ok(())
}

/// The executable, and what the compiler has said.
fn build(bench: &Bench, side: Side, program: &Program, folder: &Path, flags: &str) -> Result<(PathBuf, String)> {
    std::fs::create_dir_all(folder)?;
    let mut command = if side == Side::Ours { bench.command() } else { Command::new("gcc") };
    command
        .current_dir(folder)
        .args((side == Side::Ours).then_some("cc"))
        .args(["-w", "-O2"])
        .args(flags.split_whitespace());
    command.args(&program.flags).args(&program.sources).args(["-lm", "-o", "program"]);
    let said = judge(&mut command, &[]).map_err(|complaint| anyhow!(complaint))?.stderr;
    Ok((folder.join("program"), String::from_utf8_lossy(&said).into()))
}
