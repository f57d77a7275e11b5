//! `cargo xtask gpu`: the tests that otherwise run in the simulator, on NVIDIA's driver and a real GPU.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, anyhow};

use crate::driver::Driver;
use crate::project::run as run_command;
use crate::{difftest, kernels};

const DRIVER: &str = "libcuda.so.1";

pub fn run(options: &difftest::Options) -> Result<()> {
    let driver = Driver::load(DRIVER.as_ref()).context("no GPU: this needs one, and NVIDIA's driver")?;
    let (name, capability) = driver.device().map_err(|complaint| anyhow!("no GPU: {complaint}"))?;
    println!("{name}, sm_{capability}");
    // Time on such a machine is dear: the suite runs whatever the cases came to.
    let cases = difftest::run_on(&driver, &options.build.finish()?, options);
    let kernels = if capability >= 90 {
        kernels::run(&kernels::Options::through(DRIVER.into(), options.build.clone()))
    } else {
        println!("The real kernels do not run: their PTX is for sm_90.");
        Ok(())
    };
    let suite = run_command(Command::new(env::current_exe()?).args(["suite", "--device", "gpu"]));
    cases.and(kernels).and(suite)
}
