//! A template must be the instruction that LLVM, or else NVIDIA's libNVVM, makes of the same call.

use std::collections::HashSet;
use std::fs;
use std::process::Command;

use raddle_ir::{Effects, Type};
use raddle_judges::{judge, llvm, llvm_intrinsics_header, nvidia_libnvvm, venv};
use raddle_ptx::Target;
use raddle_ptx::intrinsics::{Example, Refusal};

use super::kernels::{Inputs, module};
use super::normal::normalize;
use super::{calls, report, select_for};

/// The starts of the names that libNVVM knows and LLVM does not.
const NVVM_ONLY: &[&str] = &["hmma.", "imma.", "bmma.", "tanh.", "cluster.barrier", "bar.sync.all", "atomic.load."];
const NVVM_ONLY_NAMES: &[&str] = &["shfl.sync.i32", "vote.sync", "membar", "match.all.sync.i32", "match.all.sync.i64"];

/// The starts of the names whose PTX is not a judge's.
const NOT_COMPARED: &[&str] = &[
    // Their pointer is generic, but LLVM writes `.shared::cluster`.
    "tcgen05.commit.cg",
    "tcgen05.commit.mc.cg",
    // The judges make it a plain load. Its rows are those of `ldu`.
    "ldg.",
    // They need a texture variable.
    "texsurf.",
    // Neither judge has this old name.
    "wmma.m8n8k128.mma.row",
    // These have no instruction on our targets, or need none.
    "shfl.idx",
    "shfl.up",
    "shfl.down",
    "shfl.bfly",
    "bitcast.",
    "rotate.b64",
    "rotate.right",
    // LLVM keeps the four bytes in one register.
    "f32x4.to.e4m3",
    "f32x4.to.e5m2",
    "f32x4.to.e2m3",
    "f32x4.to.e3m2",
];

#[test]
fn the_table_has_every_intrinsic_of_llvm() {
    let known: HashSet<String> = calls().into_iter().map(|example| example.name).collect();
    let header = fs::read_to_string(llvm_intrinsics_header()).unwrap();
    let names: Vec<&str> = header.split_whitespace().filter(|word| word.starts_with("llvm.nvvm.")).collect();
    let is_refused = |name: &str| {
        let example = Example { name: name.to_owned(), results: Vec::new(), operands: Vec::new() };
        matches!(select_for(&example, Target::default()), Err(Refusal::Unsupported(_)))
    };
    let (refused, missing): (Vec<&str>, Vec<&str>) =
        names.iter().filter(|name| !known.contains(**name)).partition(|name| is_refused(name));
    report(&missing.iter().map(|name| format!("{name} is missing")).collect::<Vec<_>>());
    assert_eq!((names.len(), refused.len()), (2569, 191), "docs/intrinsics.md gives these counts");
}

#[test]
fn llvm_gives_the_same_instructions() {
    let calls: Vec<Example> =
        calls().into_iter().filter(|example| is_compared(example) && !is_nvvm_only(example)).collect();
    compare(&calls, |module, target| {
        let mut llc = Command::new(llvm("llc"));
        llc.args(["-O1", "-mattr=+ptx90", "--disable-symbolication", &format!("-mcpu={target}")]);
        judge(&mut llc, module.as_bytes()).map(|output| output.stdout)
    });
}

#[test]
fn the_optimizer_assumes_no_more_than_llvm() {
    let mut names = HashSet::new();
    let calls = calls();
    let known = calls.iter().filter(|example| is_compared(example) && !is_nvvm_only(example));
    let text = module(&Vec::from_iter(known.filter(|example| names.insert(&example.name))), Inputs::Loaded);
    let output = judge(Command::new(llvm("opt")).arg("-S"), text.as_bytes()).unwrap();
    let text = String::from_utf8(output.stdout).unwrap();

    // A comment on the line before a declaration lists its attributes.
    let (mut checked, mut problems) = (0, Vec::new());
    for (attributes, line) in text.lines().zip(text.lines().skip(1)).filter(|(_, line)| line.starts_with("declare")) {
        let name = line.split(['@', '(']).find(|word| word.starts_with("llvm.")).unwrap();
        // LLVM upgrades some old names to intrinsics that are not NVVM's.
        let Some(ours) = raddle_ir::intrinsics::effects(name) else { continue };
        let memory = attributes.split_once("memory(").map_or("readwrite", |(_, rest)| rest);
        let theirs = [
            (Effects::CONVERGENT, attributes.contains("convergent")),
            (Effects::SIDE_EFFECT, memory.starts_with("inaccessiblemem")),
            (Effects::READS, !memory.starts_with("inaccessiblemem") && memory.contains("read")),
            // A prefetch changes nothing that a program can see.
            (Effects::WRITES, !memory.starts_with("inaccessiblemem") && memory.contains("write") && !is_prefetch(name)),
        ];
        let missing = theirs.iter().filter(|(effect, has)| *has && !ours.intersects(*effect));
        problems.extend(missing.map(|(effect, _)| format!("{name} lacks {effect:?}: {attributes}")));
        checked += usize::from(ours != Effects::ALL);
    }
    report(&problems);
    assert!(checked > 1500, "only {checked} intrinsics have known effects");
}

fn is_prefetch(name: &str) -> bool {
    name.starts_with("llvm.nvvm.prefetch") || name.starts_with("llvm.nvvm.applypriority")
}

#[test]
fn libnvvm_gives_the_same_instructions() {
    let calls: Vec<Example> =
        calls().into_iter().filter(|example| is_compared(example) && is_nvvm_only(example)).collect();
    compare(&calls, |module, target| {
        let mut python = Command::new(venv().join("bin/python"));
        python.args(["-c", include_str!("libnvvm.py")]).arg(nvidia_libnvvm());
        python.arg(format!("-arch={}", target.name().replace("sm_", "compute_")));
        judge(&mut python, module.as_bytes()).map(|output| output.stdout)
    });
}

fn is_compared(example: &Example) -> bool {
    let name = &example.name["llvm.nvvm.".len()..];
    let has_specific_pointer =
        example.operands.iter().any(|operand| operand.ty.is_pointer() && operand.ty != Type::PTR);
    let is_excused = NOT_COMPARED.iter().any(|start| name.starts_with(start))
        || name.starts_with("vote.") && !name.ends_with(".sync")
        // LLVM takes the pointer of a scoped atomic to be generic, whatever its type.
        || name.contains(".gen.") && has_specific_pointer
        // LLVM forgets `.noftz`, without which ptxas refuses these.
|| name.starts_with("atomic.add.gen.f") && example.results[0].bits() == 16
// libNVVM crashes on a mode that is not a constant.
|| matches!(name, "shfl.sync.i32" | "vote.sync") && example.operands[1].constant.is_none()
// LLVM loads short vectors as one word, and takes a generic address for a global one.
|| name.starts_with("ldu.") && (example.results[0].is_vector() || !has_specific_pointer)
// The same call with a variable count is compared.
        || name.starts_with("mbarrier.") && example.operands.iter().any(|operand| operand.constant.is_some());
    !is_excused
}

fn is_nvvm_only(example: &Example) -> bool {
    let name = &example.name["llvm.nvvm.".len()..];
    NVVM_ONLY_NAMES.contains(&name) || NVVM_ONLY.iter().any(|start| name.starts_with(start))
}

/// Has `compile` translate each call, for the first of a few targets that can run it.
fn compare(calls: &[Example], compile: impl Fn(&str, Target) -> Result<Vec<u8>, String>) {
    let (mut left, mut problems) = (Vec::from_iter(calls), Vec::new());
    for target in ["sm_120a", "sm_100a", "sm_90a", "sm_103a"].map(|name| name.parse().unwrap()) {
        let batch: Vec<&Example>;
        (batch, left) = left.into_iter().partition(|example| select_for(example, target).is_ok());
        let mut work = Vec::from_iter(batch.chunks(2048));
        while let Some(batch) = work.pop() {
            match (batch, compile(&module(batch, Inputs::Loaded), target)) {
                (_, Ok(ptx)) => problems.extend(differences(batch, &String::from_utf8(ptx).unwrap(), target)),
                ([example], Err(message)) => problems.push(format!("{example:?}: {}", message.lines().next().unwrap())),
                (_, Err(_)) => work.extend(batch.chunks(batch.len().div_ceil(8))),
            }
        }
    }
    assert!(left.is_empty(), "no target runs {left:?}");
    report(&problems);
}

fn differences(batch: &[&Example], ptx: &str, target: Target) -> Vec<String> {
    let bodies: Vec<&str> = ptx.split(".func call").skip(1).collect();
    assert_eq!(bodies.len(), batch.len());
    let differences = batch.iter().zip(bodies).filter_map(|(example, body)| {
        let theirs = normalize(&body[body.find('{').unwrap()..body.rfind("ret;").or(body.rfind('}')).unwrap()]);
        let ours = normalize(&select_for(example, target).unwrap().template);
        (ours != theirs).then(|| format!("{}: {ours:?}, not {theirs:?}", example.name))
    });
    differences.collect()
}
