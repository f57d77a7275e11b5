//! Runs single instructions on seeded operands, on an H100 and in the simulator, and compares the bits.
//!
//! The GPU's answers are remembered, so that the simulator can be held to them again without one.

use std::fmt::Write;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, ensure};
use raddle_judges::operands::{ones, operand, width};
use raddle_sim::{Checks, Device, Module};

use super::forms::{EXACT, OPEN, expand};
use crate::corpus::Selection;
use crate::driver::{Argument, Driver, Launch};
use crate::memo::Question;
use crate::pool::Pool;
use crate::simulate::simulate;

const THREADS: usize = 512;
/// The GPU that the simulator models.
const CAPABILITY: u32 = 90;

static GPU: LazyLock<Result<Driver>> = LazyLock::new(|| {
    let driver = super::open(CAPABILITY)?;
    ensure!(driver.device().is_ok_and(|(_, capability)| capability == CAPABILITY), "this needs sm_{CAPABILITY}");
    Ok(driver)
});

enum Finding {
    /// ptxas refuses the form.
    Illegal,
    /// The simulator refuses it.
    Unsupported,
    Same,
    Different(String),
}

pub fn run(selection: &Selection, pool: &Pool) -> Result<()> {
    let mut wrong = 0;
    for (rows, heading) in [(OPEN, "whose bits are open"), (EXACT, "whose bits are fixed")] {
        let forms = selection.pick(rows.iter().flat_map(|row| expand(row)), String::clone);
        let findings = pool.map("instructions", &forms, || (), |(), form| Kernel::new(form).compare())?;
        let [mut unsupported, mut same, mut different] = [0; 3];
        for (form, finding) in forms.iter().zip(findings) {
            let (count, remark) = match &finding {
                Finding::Illegal => continue,
                Finding::Same => (&mut same, ""),
                Finding::Unsupported => (&mut unsupported, "the simulator refuses it"),
                Finding::Different(how) => (&mut different, how.as_str()),
            };
            *count += 1;
            if !remark.is_empty() {
                println!("{}: {remark}", form.split(' ').next().unwrap_or(form));
            }
        }
        println!(
            "Of the forms {heading}, {same} agree, {different} differ, and the simulator refuses {unsupported}.\n"
        );
        wrong = different;
    }
    ensure!(wrong == 0, "{wrong} forms differ");
    Ok(())
}

/// A kernel of one instruction. Each thread has a row of 64-bit cells, one for each register that the instruction names.
struct Kernel {
    ptx: String,
    /// The type of each cell.
    cells: Vec<String>,
    /// How many of the first cells are the result.
    results: usize,
}

impl Kernel {
    fn new(form: &str) -> Self {
        let (opcode, operands) = form.split_once(' ').expect("a form has operands");
        let suffix = |back: usize| opcode.rsplit('.').nth(back).unwrap_or_default();
        let operands = operands.replace('$', suffix(0)).replace('^', suffix(1));
        let (mut cells, mut results, mut names) = (Vec::<String>::new(), 0, Vec::new());
        let (mut before, mut after) = (String::new(), String::new());
        for (index, operand) in operands.split(' ').enumerate() {
            let mut register = |ty: &str| {
                let (name, cell) = (format!("%v{}", cells.len()), format!("[%row+{}]", 8 * cells.len()));
                let (declaration, load, store) = transfers(ty, &name, &cell);
                before += &declaration;
                if index == 0 {
                    after += &store
                } else {
                    before += &load
                }
                cells.push(ty.to_owned());
                (name, cell)
            };
            names.push(if let Some(text) = operand.strip_prefix('=') {
                text.to_owned()
            } else if let Some((count, ty)) = operand.split_once('*') {
                let list = (0..count.parse().expect("a list has a length")).map(|_: u32| register(ty).0);
                format!("{{{}}}", Vec::from_iter(list).join(", "))
            } else if let Some(ty) = operand.strip_prefix('[') {
                register(ty.trim_end_matches(']')).1
            } else {
                register(operand).0
            });
            results = if index == 0 { cells.len() } else { results };
        }
        let ptx = format!(
            ".version 8.8\n.target sm_{CAPABILITY}\n.address_size 64\n\
             .visible .entry form(.param .u64 rows, .param .u64 tile) {{\n.reg .b64 %row, %tile; .reg .b32 %word;\n\
             ld.param.u64 %row, [rows]; ld.param.u64 %tile, [tile];\n\
             mov.u32 %word, %tid.x; mad.wide.u32 %row, %word, {}, %row;\n{before}{opcode} {};\n{after}}}\n",
            8 * cells.len(),
            names.join(", ")
        );
        Self { ptx, cells, results }
    }

    fn launch(&self) -> Launch {
        let mut random = fastrand::Rng::with_seed(0);
        let cells = self.cells.iter().enumerate().cycle().take(THREADS * self.cells.len());
        let rows = cells.map(|(index, ty)| if index < self.results { 0 } else { operand(&mut random, ty) });
        let rows = rows.flat_map(u64::to_le_bytes).collect();
        Launch {
            kernel: "form".to_owned(),
            grid: [1; 3],
            block: [THREADS as u32, 1, 1],
            shared_bytes: 0,
            buffers: vec![rows, (0..4096_u16).flat_map(u16::to_le_bytes).collect()],
            arguments: vec![Argument::Buffer(0), Argument::Buffer(1)],
        }
    }

    fn compare(&self) -> Result<Finding> {
        let (launch, device) = (self.launch(), Device::new());
        let Some(real) = self.on_gpu(&launch)? else { return Ok(Finding::Illegal) };
        let program = device.load(&[Module { name: "form", text: &self.ptx }])?;
        let Ok(kernel) = program.kernel("form") else { return Ok(Finding::Unsupported) };
        let (outcome, buffers) = simulate(&device, &kernel, &launch, |_| true, |it| it.checks = Checks::NONE)?;
        ensure!(outcome.fault.is_none(), "the simulator faults in {}", self.ptx);
        let [given, real, simulated] = [&launch.buffers[0], &real, &buffers[0]].map(|bytes| self.rows(bytes));
        let differing = Vec::from_iter((0..THREADS).filter(|&thread| real[thread] != simulated[thread]));
        let Some(&thread) = differing.first() else { return Ok(Finding::Same) };
        let mut how =
            format!("{} of {THREADS} threads differ; on {:x?}", differing.len(), &given[thread][self.results..]);
        let pairs = real[thread].iter().zip(&simulated[thread]);
        for (real, simulated) in pairs.filter(|(real, simulated)| real != simulated).take(1) {
            write!(how, " the GPU has {real:x}, and the simulator {simulated:x}")?;
        }
        Ok(Finding::Different(how))
    }

    /// The rows afterwards, unless ptxas refuses the kernel.
    fn on_gpu(&self, launch: &Launch) -> Result<Option<Vec<u8>>> {
        // What is kept is the change, which is mostly zeros.
        let change = |rows: &[u8]| Vec::from_iter(rows.iter().zip(&launch.buffers[0]).map(|(one, other)| one ^ other));
        let answer = Question::about("H100").with(&self.ptx).with(launch.buffers.concat()).ask_bytes(|| {
            let driver = GPU.as_ref().map_err(|error| anyhow!("{error:#}"))?;
            let Ok(image) = driver.image(&self.ptx) else { return Ok(Ok(Vec::new())) };
            Ok(driver.load_image(&image).and_then(|module| module.run(launch)).map(|buffers| change(&buffers[0])))
        })?;
        let answer = answer.map_err(|complaint| anyhow!("{complaint} in {}", self.ptx))?;
        Ok((!answer.is_empty()).then(|| change(&answer)))
    }

    fn rows(&self, bytes: &[u8]) -> Vec<Vec<u64>> {
        let cell = |(&cell, ty): (&[u8; 8], &String)| u64::from_le_bytes(cell) & ones(width(ty));
        bytes
            .as_chunks()
            .0
            .chunks(self.cells.len())
            .map(|row| row.iter().zip(&self.cells).map(cell).collect())
            .collect()
    }
}

/// The code that declares a register of a type, that loads it from a cell, and that stores it there.
fn transfers(ty: &str, name: &str, cell: &str) -> (String, String, String) {
    if ty == "pred" {
        let load = format!("ld.b32 %word, {cell}; setp.ne.b32 {name}, %word, 0;\n");
        return (
            format!(".reg .pred {name};\n"),
            load,
            format!("selp.b32 %word, 1, 0, {name}; st.b32 {cell}, %word;\n"),
        );
    }
    let bits = width(ty).max(16);
    (
        format!(".reg .b{bits} {name};\n"),
        format!("ld.b{bits} {name}, {cell};\n"),
        format!("st.b{bits} {cell}, {name};\n"),
    )
}

#[test]
fn ptxas_takes_a_form_of_every_row() {
    for row in EXACT.iter().chain(OPEN) {
        assert!(expand(row).iter().any(|form| raddle_judges::assemble(&Kernel::new(form).ptx).is_ok()), "{row}");
    }
}
