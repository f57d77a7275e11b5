//! `cargo xtask gpu`: what otherwise runs in the simulator, on NVIDIA's driver and a real GPU.

mod forms;
mod instructions;
pub mod stopwatch;

use std::env;
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};

use crate::corpus::Selection;
use crate::driver::Driver;
use crate::project::{run as run_command, word};
use crate::{difftest, kernels};

/// The real kernels' PTX is for this GPU or a later one.
const KERNELS_CAPABILITY: u32 = 90;

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// What to run [default: all]
    sections: Vec<Section>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    difftest: difftest::Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    /// Single instructions, on an H100 and in the simulator
    Instructions,
    /// The cases of `cargo xtask difftest`
    Difftest,
    /// The launches of `cargo xtask kernels`
    Kernels,
    /// The launches of `cargo xtask tinygrad`, with their whole grids
    Tinygrad,
    /// The time of both kinds of launches, from our PTX and from NVIDIA's
    Timing,
    /// Numba's own tests
    Suite,
}

/// Time on such a machine is dear, so each section runs whatever the others came to.
pub fn run(options: &Options) -> Result<()> {
    let sections = if options.sections.is_empty() { Section::value_variants() } else { &options.sections };
    let mut failed = Vec::new();
    for &section in sections {
        if let Err(error) = section.run(options) {
            eprintln!("error: {error:#}");
            failed.push(word(section));
        }
    }
    ensure!(failed.is_empty(), "these sections failed: {}", failed.join(", "));
    Ok(())
}

impl Section {
    fn run(self, Options { selection, difftest, .. }: &Options) -> Result<()> {
        let (pool, build) = (difftest.pool.clone(), difftest.build.clone());
        let common = kernels::Options { selection: selection.clone(), pool, build };
        match self {
            Self::Instructions => instructions::run(selection, &common.pool),
            Self::Difftest => difftest::run_on(&open(0)?, &common.build.finish()?, difftest),
            Self::Kernels => kernels::run(&common, Some(&open(KERNELS_CAPABILITY)?)),
            Self::Tinygrad => {
                let options = kernels::tinygrad::Options { common, whole_grids: true };
                kernels::tinygrad::run(&options, Some(&open(KERNELS_CAPABILITY)?))
            }
            Self::Timing => kernels::timing::run(&common, &open(KERNELS_CAPABILITY)?),
            Self::Suite => {
                open(0)?;
                run_command(Command::new(env::current_exe()?).args(["suite", "--device", "gpu"]))
            }
        }
    }
}

/// Names the GPU, which must have at least this compute capability.
fn open(least: u32) -> Result<Driver> {
    let driver = Driver::gpu()?;
    let (name, capability) = driver.device().map_err(|complaint| anyhow!(complaint))?;
    ensure!(capability >= least, "this needs sm_{least} or later, and the {name} is sm_{capability}");
    println!("{name}, sm_{capability}");
    Ok(driver)
}
