//! `cargo xtask difftest-x64`: the generated kernels as our machine code, against lli.
//!
//! They have what C seldom does: integers of odd widths, vectors, 16-bit floats, and every intrinsic.

use std::ops::Range;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;
use raddle_judges::judge;

use super::Set;
use super::native::{self, Host};
use crate::pool::Pool;
use crate::project::{Build, Compiler, write_output};

/// The second gives the optimizing back end the code nearly as it was generated.
const FLAGS: [&[&str]; 4] = [&["-O0"], &["-O2", "-fpasses=dce"], &["-O2"], &["-O3", "-march=native"]];

#[derive(Args)]
pub struct Options {
    /// How many seeds to take
    #[arg(long, value_name = "N", default_value_t = 5000)]
    count: u32,
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    from: u32,
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    build: Build,
}

impl Options {
    pub fn slice(build: Build) -> Self {
        Self { count: 200, from: 0, pool: Pool::default(), build }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let (compiler, host) = (options.build.finish()?, Host::new()?);
    let batches = Set::Kernels.batches(options.from..options.from.saturating_add(options.count));
    let results = options.pool.map("x64", &batches, || (), |(), seeds| check(&compiler, &host, seeds.clone()))?;
    let failures = Vec::from_iter(results.iter().flat_map(|result| &result.1));
    crate::failures::print("Failures", failures.iter().map(|(case, message)| (&**case, &**message)));
    ensure!(failures.is_empty(), "{} builds disagree with lli", failures.len());
    let kernels = results.iter().map(|result| result.0).sum::<usize>();
    println!("Of {kernels} kernels, all {} builds agree with lli.", kernels * FLAGS.len());
    Ok(())
}

/// How many cases have judged, and the failures.
fn check(compiler: &Compiler, host: &Host, seeds: Range<u32>) -> Result<(usize, Vec<(String, String)>)> {
    let cases = seeds.clone().map(|seed| Set::Kernels.case(seed)).collect::<Result<Vec<_>>>()?;
    let cases = Vec::from_iter(cases.iter().flatten());
    let (expected, mut failures) = (host.run(&cases)?.map(|buffers| buffers.concat().concat()), Vec::new());
    if let Ok(expected) = &expected {
        let (program, folder) = (native::program(&cases), tempfile::tempdir()?);
        for flags in FLAGS {
            let (executable, mut command) = (folder.path().join("program"), Command::new(&compiler.command));
            command.args(["cc", "-x", "ir", "-", "-x", "none"]).arg(&host.object).args(flags).args(["-lm", "-o"]);
            let run = |_| judge(Command::new("timeout").arg("20").arg(&executable), &[]);
            let message = match judge(command.arg(&executable), program.as_bytes()).and_then(run) {
                Ok(output) if output.stdout == *expected => continue,
                Ok(_) => "it leaves other bytes".to_owned(),
                Err(complaint) => complaint,
            };
            let file = write_output(&format!("difftest/x64-{}.ll", seeds.start), &program)?;
            failures.push((format!("{}({})", file.display(), flags.join(" ")), message));
        }
    }
    Ok((expected.map_or(0, |_| cases.len()), failures))
}
