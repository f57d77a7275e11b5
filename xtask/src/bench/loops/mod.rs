//! The section for numeric loops. Each program is built by both compilers, and only its run is timed.

use std::process::Command;

use anyhow::Result;

use super::measure::{Bench, race, succeed};
use super::table::{Row, Unit};
use crate::corpus::{entries, stem_of};
use crate::project::root;
use crate::statistics::geometric_mean;

const OPTIONS: [&str; 4] = ["-O3", "-march=x86-64-v3", "-lm", "-o"];
const PEER: &str = "gcc -O3";

pub fn run(bench: &Bench) -> Result<()> {
    let (folder, mut all) = (tempfile::tempdir()?, Vec::new());
    let executables = ["ours", "theirs"].map(|name| folder.path().join(name));
    for source in
        entries(&root().join("xtask/src/bench/loops"))?.iter().filter(|it| it.extension() == Some("c".as_ref()))
    {
        succeed(bench.command().arg("cc").arg(source).args(OPTIONS).arg(&executables[0]))?;
        succeed(Command::new("gcc").arg(source).args(OPTIONS).arg(&executables[1]))?;
        let times = race(bench, &mut executables.each_ref().map(Command::new), &[])?;
        Row::new(stem_of(source), Unit::Seconds, times[0]).against(PEER, Some(times[1])).print(bench);
        all.push(times);
    }
    let [ours, theirs] = [0, 1].map(|side| geometric_mean(all.iter().map(|times| times[side])));
    let mean = Row::new("loops, geometric mean".into(), Unit::Seconds, ours);
    mean.against(PEER, Some(theirs)).aiming_at(1.0 / 1.15).print(bench);
    Ok(())
}
