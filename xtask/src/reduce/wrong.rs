//! Tells whether a kernel still gives a wrong result, as opposed to one that its undefined behaviour allows.
//!
//! The reference must run with no fault under every checker. It must also agree with itself after LLVM's optimizer,
//! which is good at making use of poison.

use std::process::Command;

use anyhow::{Result, anyhow};
use raddle_judges::{judge, llvm};
use raddle_sim::{Device, Module, STEP_LIMIT};

use crate::driver::Launch;
use crate::memo::Verdict;
use crate::simulate::simulate;

/// An edit may make a loop endless. A run is given up after this multiple of the first one's instructions.
const PATIENCE: u64 = 4;

type Compile<'a> = Box<dyn Fn(&str) -> Result<Verdict<String>> + 'a>;
type Buffers = Vec<Vec<u8>>;

pub struct Reference<'a> {
    compile: Compile<'a>,
    launch: &'a Launch,
    step_limit: u64,
    /// Not if LLVM disagrees about the whole module too.
    asks_llvm: bool,
}

impl<'a> Reference<'a> {
    /// A reference that compiles in this way, and has run the whole module.
    pub fn new(compile: Compile<'a>, launch: &'a Launch, module: &str) -> Result<Self> {
        let ptx = compile(module)?.map_err(|log| anyhow!("the reference cannot compile the case: {log}"))?;
        let (buffers, steps) = run(&ptx, launch, STEP_LIMIT).map_err(|fault| anyhow!("the reference has {fault}"))?;
        let mut reference = Self { compile, launch, step_limit: PATIENCE * steps + 10_000, asks_llvm: true };
        reference.asks_llvm = reference.is_confirmed(module, &buffers)?;
        Ok(reference)
    }

    /// How some PTX for the module goes wrong, if the module has one right result and that is another.
    pub fn complaint(&self, module: &str, ptx: &str) -> Result<Option<String>> {
        let Some(expected) = self.result(module)? else { return Ok(None) };
        let complaint = match run(ptx, self.launch, PATIENCE * self.step_limit) {
            Ok((buffers, _)) if buffers == expected => return Ok(None),
            Ok(_) => "a wrong result".to_owned(),
            Err(fault) => fault,
        };
        Ok(self.is_confirmed(module, &expected)?.then_some(complaint))
    }

    fn result(&self, module: &str) -> Result<Option<Buffers>> {
        Ok((self.compile)(module)?.and_then(|ptx| run(&ptx, self.launch, self.step_limit)).ok().map(|run| run.0))
    }

    fn is_confirmed(&self, module: &str, expected: &Buffers) -> Result<bool> {
        if !self.asks_llvm {
            return Ok(true);
        }
        let mut opt = Command::new(llvm("opt"));
        opt.args(["-S", "-passes=function(sroa,instcombine<no-verify-fixpoint>,sccp,gvn,simplifycfg)"]);
        let Ok(output) = judge(&mut opt, module.as_bytes()) else { return Ok(false) };
        Ok(self.result(&String::from_utf8(output.stdout)?)?.as_ref() == Some(expected))
    }
}

/// What the buffers hold afterwards, and how many instructions ran.
fn run(ptx: &str, launch: &Launch, step_limit: u64) -> Verdict<(Buffers, u64)> {
    let attempt = || {
        let device = Device::new();
        let kernel = device.load(&[Module { name: "reduced.ptx", text: ptx }])?.kernel(&launch.kernel)?;
        let is_first = step_limit == STEP_LIMIT;
        simulate(&device, &kernel, launch, |_| true, |it| (it.step_limit, it.profile) = (step_limit, is_first))
    };
    let (outcome, buffers) = attempt().map_err(|error| format!("PTX that does not load: {error}"))?;
    match outcome.fault {
        Some(fault) => Err(format!("a fault of the kind {:?}", fault.kind)),
        None => Ok((buffers, outcome.profile.iter().map(|line| line.counters.instructions).sum())),
    }
}

#[test]
fn a_wrong_result_shrinks_without_a_fault_or_poison() -> Result<()> {
    use crate::driver::Argument;

    let module = "target triple = \"nvptx64-nvidia-cuda\"
        define ptx_kernel void @k(ptr %p) {
          %slot = alloca i32
          %x = load i32, ptr %p
          %count = and i32 %x, 7
          %y = shl i32 %x, %count
          store i32 %y, ptr %slot
          %z = load i32, ptr %slot
          %bits = call i32 @llvm.ctpop.i32(i32 %z)
          store i32 %bits, ptr %p
          ret void
        }";
    let (buffers, arguments) = (vec![vec![0x35; 4]], vec![Argument::Buffer(0)]);
    let launch = Launch { kernel: "k".into(), grid: [1; 3], block: [1; 3], shared_bytes: 0, buffers, arguments };
    let llc = |text: &str| {
        let output = judge(Command::new(llvm("llc")).args(["-O0", "-mcpu=sm_90"]), text.as_bytes());
        Ok(output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()))
    };
    let reference = Reference::new(Box::new(llc), &launch, module)?;
    let mut fails = |text: &str| match llc(text)? {
        Ok(ptx) => Ok(reference.complaint(text, &ptx.replace("popc.b32", "brev.b32"))?.is_some()),
        Err(_) => Ok(false),
    };
    assert!(!fails(&module.replace("store i32 %y, ptr %slot", ""))?, "an uninitialized read");
    assert!(!fails(&module.replace("and i32 %x, 7", "or i32 %x, 32").replace("(i32 %z)", "(i32 %y)"))?, "poison");
    let reduced = super::shrink(super::read(&[("k.ll".into(), module.into())])?, &mut fails)?;
    let text = super::edits::text(&reduced);
    assert!(super::edits::count_instructions(&reduced) == 4 && fails(&text)?, "{text}");
    Ok(())
}
