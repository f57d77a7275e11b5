//! Has ptxas assemble a module, and reads off what each kernel costs.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use object::{Object, ObjectSection};
use raddle_judges::{judge, ptxas, ptxas_arguments};
use serde::{Deserialize, Serialize};

use crate::memo::{Question, Verdict};

/// How much of ptxas to run.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Effort {
    /// All of it, as a user's build does
    #[default]
    Full,
    /// Make machine code, with the fewest optimizations
    Quick,
    /// Check syntax, types and targets, and make no machine code
    Parse,
}

/// What a kernel costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub instructions: u64,
    pub registers: u64,
    /// Bytes of spill stores and spill loads.
    pub spill_bytes: u64,
    pub stack_bytes: u64,
}

/// The kernels of a module, by name.
pub type Kernels = BTreeMap<String, Figures>;

const INSTRUCTION_BYTES: usize = 16;

/// Assembles a module. [`Effort::Parse`] finds no kernels.
pub fn assemble(ptx: &str, effort: Effort) -> Result<Verdict<Kernels>> {
    let arguments = arguments(ptx, effort);
    Question::new("ptxas", &ptxas())?.with(arguments.join(" ")).with(ptx).ask(|| {
        let mut command = Command::new(ptxas());
        match judge(command.args(&arguments).args(["-v", "-o", "/proc/self/fd/1", "-"]), ptx.as_bytes()) {
            Ok(output) => Ok(Ok(read_kernels(&String::from_utf8_lossy(&output.stderr), &output.stdout)?)),
            Err(complaint) => Ok(Err(complaint)),
        }
    })
}

pub fn arguments(ptx: &str, effort: Effort) -> Vec<String> {
    let arguments = ptxas_arguments(ptx).into_iter();
    match effort {
        Effort::Full => arguments.collect(),
        Effort::Quick => arguments.chain(["--Ofast-compile=max".to_owned()]).collect(),
        Effort::Parse => arguments.map(|argument| argument.replace("-arch=sm_", "-arch=compute_")).collect(),
    }
}

fn read_kernels(report: &str, cubin: &[u8]) -> Result<Kernels> {
    let mut kernels = read_report(report);
    if kernels.is_empty() {
        return Ok(kernels);
    }
    for section in object::File::parse(cubin).context("ptxas wrote no cubin")?.sections() {
        if let Some(figures) = section.name()?.strip_prefix(".text.").and_then(|name| kernels.get_mut(name)) {
            figures.instructions = count_instructions(section.data()?);
        }
    }
    Ok(kernels)
}

/// Reads what `ptxas -v` prints. Lines about a kernel follow its name, mixed with those about its callees.
fn read_report(report: &str) -> Kernels {
    let mut kernels = Kernels::new();
    let (mut kernel, mut function) = ("", "");
    for line in report.lines() {
        let before = |label| line.split_once(label)?.0.split_whitespace().next_back()?.parse::<u64>().ok();
        if let Some((_, rest)) = line.split_once("Compiling entry function '") {
            kernel = rest.split('\'').next().unwrap_or(rest);
            function = kernel;
            kernels.insert(kernel.to_owned(), Figures::default());
        } else if let Some((_, name)) = line.split_once("Function properties for ") {
            function = name.trim();
        } else if let Some(figures) = kernels.get_mut(kernel).filter(|_| function == kernel) {
            figures.registers = before(" registers").unwrap_or(figures.registers);
            figures.spill_bytes +=
                before(" bytes spill stores").unwrap_or(0) + before(" bytes spill loads").unwrap_or(0);
            let stack = before(" bytes stack frame").or(before(" bytes cumulative stack size"));
            figures.stack_bytes = figures.stack_bytes.max(stack.unwrap_or(0));
        }
    }
    kernels
}

/// Counts a kernel's instructions, without the NOPs that pad its end.
fn count_instructions(text: &[u8]) -> u64 {
    let is_nop = |instruction: &[u8]| instruction.starts_with(&[0x18, 0x79]);
    text.chunks_exact(INSTRUCTION_BYTES).rposition(|instruction| !is_nop(instruction)).map_or(0, |last| last as u64 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callees_figures_are_not_the_kernels() {
        let report = "ptxas info    : Compiling entry function 'k' for 'sm_90'
            ptxas info    : Function properties for k
                16 bytes stack frame, 4 bytes spill stores, 8 bytes spill loads
            ptxas info    : Used 24 registers, used 0 barriers, 40 bytes cumulative stack size
            ptxas info    : Function properties for callee
                64 bytes stack frame, 100 bytes spill stores, 100 bytes spill loads";
        let figures = Figures { instructions: 0, registers: 24, spill_bytes: 12, stack_bytes: 40 };
        assert_eq!(read_report(report), Kernels::from([("k".to_owned(), figures)]));
    }

    #[test]
    fn instruction_counts_agree_with_nvdisasm() -> Result<()> {
        for target in ["sm_75", "sm_90a", "sm_120"] {
            let ptx = format!(
                ".version 8.8\n.target {target}\n.address_size 64\n.visible .entry k(.param .u64 p) {{\n\
                 .reg .b64 %p; .reg .f32 %x; ld.param.u64 %p, [p]; ld.f32 %x, [%p];\n\
                 sqrt.rn.f32 %x, %x; st.f32 [%p], %x; ret; }}"
            );
            let cubin = tempfile::NamedTempFile::new()?;
            std::fs::write(&cubin, judge(&mut raddle_judges::ptxas_command(&ptx), ptx.as_bytes()).unwrap().stdout)?;
            let listing =
                Command::new(raddle_judges::in_toolkit("bin/nvdisasm")).arg("-c").arg(cubin.path()).output()?;
            let listing = String::from_utf8(listing.stdout)?;
            let instructions: Vec<_> = listing.lines().filter(|line| line.trim_start().starts_with("/*")).collect();
            let expected = instructions.iter().rposition(|line| !line.contains("NOP")).unwrap() + 1;
            assert_eq!(assemble(&ptx, Effort::Full)?.unwrap()["k"].instructions, expected as u64, "{target}");
        }
        Ok(())
    }
}
