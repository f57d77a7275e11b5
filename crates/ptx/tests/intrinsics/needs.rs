//! ptxas must take each template at the targets and the version that it claims, and nowhere else.

use std::collections::BTreeMap;
use std::process::Command;

use raddle_ir::Type;
use raddle_judges::{pipe, ptxas};
use raddle_ptx::intrinsics::{Example, Refusal};
use raddle_ptx::{Needs, PtxVersion, Target};

use super::{calls, report, select_for};

/// A template with registers put in, and the needs of each row that gives it.
type Claims = BTreeMap<String, Vec<Needs>>;

#[test]
fn ptxas_agrees_on_the_targets() {
    let claims = claims();
    let code: Vec<&str> = claims.keys().map(String::as_str).collect();
    let mut wrong: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for target in Target::all() {
        let refusals = refusals(&code, target, newest_version(target));
        for (index, (code, needs)) in claims.iter().enumerate() {
            match (least_version(needs, target).is_some(), refusals.get(&index)) {
                (true, Some(message)) => wrong.entry(code).or_default().push(format!("{target}: {message}")),
                (false, None) => wrong.entry(code).or_default().push(format!("{target} has it too")),
                _ => {}
            }
        }
    }
    report(&wrong.iter().map(|(code, verdicts)| format!("{code} {verdicts:?}")).collect::<Vec<_>>());
}

#[test]
fn ptxas_agrees_on_the_versions() {
    let mut groups: BTreeMap<(&str, PtxVersion), (Target, Vec<&str>)> = BTreeMap::new();
    let claims = claims();
    for (code, needs) in &claims {
        let lowest = Target::all().filter_map(|target| least_version(needs, target)).min();
        for target in Target::all() {
            let Some(version) = least_version(needs, target) else { continue };
            // Where only the target raises the version, an older target has shown more.
            if Some(version) == lowest || version > target.least_version() {
                groups.entry((target.name(), version)).or_insert((target, Vec::new())).1.push(code);
            }
        }
    }
    let mut problems = Vec::new();
    for (&(_, version), (target, code)) in &groups {
        for (index, message) in refusals(code, *target, version) {
            problems.push(format!("{} at {target} {version}: {message}", code[index]));
        }
        if version > target.least_version() {
            let older = PtxVersion::all().filter(|&older| older < version).last().unwrap();
            let refused = refusals(code, *target, older);
            let taken = code.iter().enumerate().filter(|(index, _)| !refused.contains_key(index));
            problems.extend(taken.map(|(_, code)| format!("{code} at {target}: {older} is enough")));
        }
    }
    report(&problems);
}

#[test]
fn ptxas_agrees_on_each_targets_least_version() {
    for target in Target::all() {
        let takes = |version| assemble(&[], target, version).is_empty();
        assert_eq!(PtxVersion::all().find(|&version| takes(version)), Some(target.least_version()), "{target}");
    }
}

/// Every selection for any target: the native instruction, and the emulation where there is one.
fn claims() -> Claims {
    let mut claims = Claims::new();
    for example in calls() {
        let mut left: Vec<Target> = Target::all().collect();
        while let Some(target) = left.pop() {
            match select_for(&example, target) {
                Ok(selection) => {
                    left.retain(|target| !target.has(selection.needs));
                    claims.entry(with_registers(&selection.template, &example)).or_default().push(selection.needs);
                }
                Err(Refusal::Target(needs)) => left.retain(|target| target.has(needs)),
                Err(refusal) => panic!("{} {refusal}", example.name),
            }
        }
    }
    claims
}

/// The least version at which any of `claims` holds for `target`.
fn least_version(claims: &[Needs], target: Target) -> Option<PtxVersion> {
    claims.iter().filter(|needs| target.has(**needs)).map(|needs| needs.version().max(target.least_version())).min()
}

/// The template with a register of the right class, or a list of them, for each value.
fn with_registers(template: &str, example: &Example) -> String {
    let types: Vec<Type> =
        example.results.iter().copied().chain(example.operands.iter().map(|operand| operand.ty)).collect();
    let mut code = template.to_owned();
    for (index, ty) in types.into_iter().enumerate().rev() {
        let list = |bits: u32, count: u32| {
            format!("{{{}}}", (0..count).map(|lane| format!("%b{bits}_{lane}")).collect::<Vec<_>>().join(", "))
        };
        let register = match ty.bits() {
            128 if ty.is_int() => list(64, 2),
            bits if !ty.is_vector() || bits == 32 && ty.lanes() == 2 => {
                format!("%b{}_{index}", if bits == 8 { 16 } else { bits })
            }
            _ => list(ty.element().bits().max(16), ty.lanes()),
        };
        code = code.replace(&format!("${index}"), &register);
    }
    code
}

/// ptxas no longer knows `sm_101` in the versions after its renaming.
fn newest_version(target: Target) -> PtxVersion {
    if target.sm() == 101 { PtxVersion::new(8, 8) } else { PtxVersion::NEWEST }
}

/// The pieces of `code` that ptxas refuses, by index, with its first complaint of each.
fn refusals(code: &[&str], target: Target, version: PtxVersion) -> BTreeMap<usize, String> {
    let mut refusals = BTreeMap::new();
    for line in assemble(code, target, version).lines().filter(|line| !line.contains("aborted due to errors")) {
        let place = line.split_once(", line ").and_then(|(_, rest)| rest.split_once(';'));
        let (number, message) =
            place.filter(|_| !line.contains("fatal")).unwrap_or_else(|| panic!("{target} {version}: {line}"));
        if message.trim_start().starts_with("error") {
            refusals.entry(number.parse::<usize>().unwrap() - 2).or_insert(message.trim().to_owned());
        }
    }
    refusals
}

/// What ptxas says of a kernel that has the first piece of `code` on line 2, and so on. It generates no code.
fn assemble(code: &[&str], target: Target, version: PtxVersion) -> String {
    let registers = ".reg .pred %b1_<128>; .reg .b16 %b16_<128>; .reg .b32 %b32_<128>; .reg .b64 %b64_<128>;";
    let header = format!(".version {version} .target {target} .address_size 64");
    let ptx = format!("{header} .visible .entry k() {{ {registers}\n{}\nret; }}\n", code.join("\n"));
    let gpu = match target.sm() {
        ..75 => "compute_75".to_owned(),
        _ => target.name().replace("sm_101", "sm_110").replace("sm_", "compute_"),
    };
    let output = pipe(Command::new(ptxas()).args(["-arch", &gpu, "-o", "/dev/null", "-"]), ptx.as_bytes()).unwrap();
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success() || !said.is_empty(), "ptxas ended with {}", output.status);
    if output.status.success() { String::new() } else { said }
}
