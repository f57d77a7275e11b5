//! LLVM's PTX for a case: link, `opt -O3`, `llc -O3`, with options that mean what the case's do.

use std::process::Command;

use anyhow::Result;
use raddle_judges::{judge, libdevice, llvm};

use crate::corpus::Job;
use crate::memo::{Question, Verdict};
use crate::project::{read, show};

/// One of libNVVM's options, whether it must be present or absent, and what `opt` and `llc` then get.
const TRANSLATIONS: [(&str, bool, &[&str]); 7] = [
    ("-ftz=1", true, &["-nvvm-reflect-add=__CUDA_FTZ=1", "-denormal-fp-math-f32=preserve-sign"]),
    ("-prec-div=0", true, &["-nvptx-prec-divf32=1"]),
    ("-prec-div=0", false, &["-nvvm-reflect-add=__CUDA_PREC_DIV=1"]),
    ("-prec-sqrt=0", true, &["-nvptx-prec-sqrtf32=0"]),
    ("-prec-sqrt=0", false, &["-nvvm-reflect-add=__CUDA_PREC_SQRT=1"]),
    ("-fma=0", true, &["-fp-contract=off"]),
    ("-fma=0", false, &["-fp-contract=fast"]),
];

/// The PTX, or what LLVM said. It is remembered.
pub fn ptx(job: &Job) -> Result<Verdict<String>> {
    let modules = job.modules.iter().map(|module| read(module)).collect::<Result<Vec<_>>>()?;
    let stages = ["opt", "llc"].map(|tool| stage(tool, job));
    let question = Question::new("optimized PTX", &llvm("llc"))?.with(show(&stages[0]));
    let ptx = modules.iter().fold(question, Question::with).ask_bytes(|| {
        let run = |input: Vec<u8>, mut command| judge(&mut command, &input).map(|output| output.stdout);
        Ok(links(job, &modules).into_iter().chain(stages).try_fold(modules[0].clone(), run))
    })?;
    Ok(ptx.map(|ptx| String::from_utf8_lossy(&ptx).into_owned()))
}

/// The commands that add the other modules to the first, and then what they need of libdevice.
fn links(job: &Job, modules: &[Vec<u8>]) -> Vec<Command> {
    let link = |options: &[&str], others: &[_]| {
        let mut command = Command::new(llvm("llvm-link"));
        command.args(options).args(["-o", "-", "-"]).args(others);
        command
    };
    let calls_libdevice = modules.iter().any(|module| String::from_utf8_lossy(module).contains("__nv_"));
    let own = (modules.len() > 1).then(|| link(&[], &job.modules[1..]));
    own.into_iter().chain(calls_libdevice.then(|| link(&["--only-needed", "--internalize"], &[libdevice()]))).collect()
}

fn stage(tool: &str, job: &Job) -> Command {
    let mut command = Command::new(llvm(tool));
    command.args(["-O3", "-mattr=+ptx88", &format!("-mcpu={}", job.target()), "--disable-symbolication", "-o", "-"]);
    for (option, is_present, arguments) in TRANSLATIONS {
        if job.options.iter().any(|given| given == option) == is_present {
            command.args(arguments);
        }
    }
    command
}

#[test]
fn options_reach_llvms_code_and_libdevices() -> Result<()> {
    let module = tempfile::NamedTempFile::new()?;
    let text = "target triple = \"nvptx64-nvidia-cuda\"
        declare float @__nv_sqrtf(float)
        define float @f(float %x, float %y) {
          %root = call float @__nv_sqrtf(float %x)
          %quotient = fdiv float %root, %y
          %product = fmul float %quotient, %y
          %sum = fadd float %product, %x
          ret float %sum
        }";
    std::fs::write(&module, text)?;
    let cases = [
        ("-arch=compute_90", [".target sm_90", "sqrt.rn.f32", "div.rn.f32", "fma.rn.f32"]),
        ("-ftz=1 -prec-div=0 -prec-sqrt=0 -fma=0", ["sm_75", "sqrt.approx.ftz.f32", "div.full.ftz.f32", "mul.rn.ftz"]),
    ];
    for (options, expected) in cases {
        let job = Job { modules: vec![module.path().into()], options: options.split(' ').map(String::from).collect() };
        let ptx = ptx(&job)?.unwrap();
        assert!(expected.iter().all(|text| ptx.contains(text)), "{options}: {ptx}");
    }
    Ok(())
}
