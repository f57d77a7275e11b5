//! Takes intrinsics through the reader and the back end, to see that both keep the table's conventions.

use std::collections::{BTreeMap, HashSet};
use std::process::Command;

use raddle_base::Source;
use raddle_judges::{assemble, judge, ptxas};
use raddle_ptx::intrinsics::Example;
use raddle_ptx::{Options, Target};

use super::kernels::{Inputs, module};
use super::{calls, report, select_for};

/// An old target, for the emulations, and enough others to run everything.
const TARGETS: [&str; 5] = ["sm_75", "sm_90a", "sm_120a", "sm_100a", "sm_103a"];

#[test]
fn ptxas_takes_every_call_on_variables_and_on_constants() {
    let calls = calls();
    let mut problems = Vec::new();
    for (target, batch) in batches(&calls) {
        for inputs in [Inputs::Loaded, Inputs::Zeros] {
            let ptx = compile(&module(&batch, inputs), target).unwrap();
            let gpu = target.name().replace("sm_", "compute_");
            let verdict =
                judge(Command::new(ptxas()).args(["-c", "-arch", &gpu, "-o", "/dev/null", "-"]), ptx.as_bytes());
            let lines = Vec::from_iter(ptx.lines());
            problems.extend(
                verdict.err().iter().flat_map(|said| said.lines()).filter(|line| !line.contains("; info")).map(
                    |message| {
                        let number = message.split([' ', ';']).find_map(|word| word.parse::<usize>().ok());
                        format!("{} {message}", number.map_or("", |number| lines[number - 1]))
                    },
                ),
            );
        }
    }
    report(&problems);
}

/// Code generation is slow, so it gets one call of each instruction.
#[test]
fn ptxas_makes_code_of_every_instruction() {
    let calls = calls();
    for (target, mut batch) in batches(&calls) {
        let mut seen = HashSet::new();
        batch.retain(|example| seen.insert(Vec::from_iter(example.name.split('.').take(4))));
        assemble(&compile(&module(&batch, Inputs::Loaded), target).unwrap()).unwrap();
    }
}

#[test]
fn a_call_raises_the_version_or_is_refused() {
    let text = "define void @f() {\n call void @llvm.nvvm.fence.proxy.tensormap_generic.release.gpu()\n ret void\n}";
    let ptx = compile(text, "sm_90".parse().unwrap()).unwrap();
    assert!(ptx.contains(".version 8.3\n"), "{ptx}");
    let message = compile(text, "sm_89".parse().unwrap()).unwrap_err();
    assert!(
        message.contains("`llvm.nvvm.fence.proxy.tensormap_generic.release.gpu` needs sm_90 or later"),
        "{message}"
    );
}

#[test]
fn texture_and_surface_variables_give_handles() {
    let text = r#"
        @image = addrspace(1) global i64 0
        @canvas = addrspace(1) global i64 0
        declare i64 @llvm.nvvm.texsurf.handle.p1i64(metadata, i64 addrspace(1)*)
        declare { i32, i32, i32, i32 } @llvm.nvvm.tex.unified.1d.v4s32.s32(i64, i32)
        declare void @llvm.nvvm.sust.b.1d.i32.trap(i64, i32, i32)
        define void @copy(i32 %x) {
          %image = call i64 @llvm.nvvm.texsurf.handle.p1i64(metadata i64 addrspace(1)* @image, i64 addrspace(1)* @image)
          %canvas = call i64 @llvm.nvvm.texsurf.handle.p1i64(metadata !2, i64 addrspace(1)* @canvas)
          %texel = call { i32, i32, i32, i32 } @llvm.nvvm.tex.unified.1d.v4s32.s32(i64 %image, i32 %x)
          %red = extractvalue { i32, i32, i32, i32 } %texel, 0
          call void @llvm.nvvm.sust.b.1d.i32.trap(i64 %canvas, i32 %x, i32 %red)
          ret void
        }
        !nvvm.annotations = !{!0, !1, !2}
        !0 = !{void (i32)* @copy, !"kernel", i32 1}
        !1 = !{i64 addrspace(1)* @image, !"texture", i32 1}
        !2 = !{i64 addrspace(1)* @canvas, !"surface", i32 1}
    "#;
    let ptx = compile(text, Target::default()).unwrap();
    assert!(ptx.contains(".texref image;") && ptx.contains(".surfref canvas;"), "{ptx}");
    assemble(&ptx).unwrap();
}

/// Each call under the first target that can run it, and under any other that runs it differently.
fn batches(calls: &[Example]) -> Vec<(Target, Vec<&Example>)> {
    let mut batches: BTreeMap<&str, Vec<&Example>> = BTreeMap::new();
    for example in calls {
        let mut templates = HashSet::new();
        for name in TARGETS {
            if select_for(example, name.parse().unwrap()).is_ok_and(|selection| templates.insert(selection.template)) {
                batches.entry(name).or_default().push(example);
            }
        }
        assert!(!templates.is_empty(), "no target runs {example:?}");
    }
    batches.into_iter().map(|(name, batch)| (name.parse().unwrap(), batch)).collect()
}

fn compile(text: &str, target: Target) -> Result<String, String> {
    let module = raddle_llvm::read(Source::detached("test.ll", text.as_bytes()), 1);
    let ptx = module.and_then(|mut module| raddle_ptx::emit(&mut module, &Options { target, ..Options::default() }));
    ptx.map_err(|error| format!("{error:?}"))
}
