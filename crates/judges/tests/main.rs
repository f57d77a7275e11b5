//! Each judge accepts what is right and refuses what is wrong.

use raddle_judges::*;

fn module(target: &str, body: &str) -> String {
    format!(".version 8.0\n.target {target}\n.address_size 64\n{body}\n")
}

#[test]
fn ptxas_judges_by_the_modules_own_target() {
    let kernel = ".visible .entry k() { .reg .b32 %r; redux.sync.add.s32 %r, 1, -1; ret; }";
    assert_eq!(assemble(&module("sm_90a", kernel)), Ok(()));
    assert_eq!(assemble(&module("sm_70", ".visible .entry k() { ret; }")), Ok(()));
    assert!(assemble(&module("sm_70", kernel)).unwrap_err().contains("sm_80"));
}

#[test]
fn only_incomplete_modules_are_relocatable() {
    let calling = |name| module("sm_80", &format!(".extern .func {name}();\n.entry k() {{ call {name}, (); ret; }}"));
    assert_eq!(assemble(&calling("elsewhere")), Ok(()));
    assert_eq!(ptxas_arguments(&calling("elsewhere")), ["-arch=sm_80", "-c"]);
    assert_eq!(ptxas_arguments(&calling("free")), ["-arch=sm_80"]);
    assert_eq!(ptxas_arguments(&module("sm_80, debug", ".visible .func f() { ret; }")), ["-arch=sm_80", "-c"]);
}

#[test]
fn llvm_verifies_and_assembles() {
    let valid = "define i32 @f() {\n  ret i32 0\n}";
    assert_eq!(verify_llvm(valid), Ok(()));
    assert!(to_bitcode(valid).starts_with(b"BC\xC0\xDE"));
    let cyclic = "define i32 @f() {\n  %a = add i32 %a, 1\n  ret i32 %a\n}";
    assert!(verify_llvm(cyclic).unwrap_err().contains("Only PHI nodes"));
}

#[test]
fn lli_reports_how_a_program_ends() {
    let main = |body| format!("declare i32 @putchar(i32)\ndefine i32 @main() {{\n{body}\n}}");
    let run = run_llvm(&main("call i32 @putchar(i32 65)\nret i32 3"));
    assert_eq!((run.stdout.as_str(), run.status), ("A", Status::Exited(3)));
    assert_eq!(run_llvm(&main("store volatile i8 0, ptr null\nret i32 0")).status, Status::Crashed);
    assert_eq!(run_llvm_within(&main("br label %again\nagain:\nbr label %again"), 1).status, Status::TimedOut);
}

#[test]
fn the_other_judges_are_installed() {
    assert!(libdevice().is_file() && nvidia_libnvvm().is_file() && csmith().is_file());
    assert!(csmith_include().join("csmith.h").is_file());
}
