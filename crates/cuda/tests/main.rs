//! Drives the built library from C programs that are compiled with NVIDIA's `cuda.h`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use raddle_judges::{in_toolkit, judge, llvm};

#[test]
fn self_checking_scenarios_pass() {
    for scenario in ["contexts", "memory", "boxes", "streams", "linking"] {
        run(scenario, &[]).unwrap_or_else(|message| panic!("{scenario}: {message}"));
    }
}

#[test]
fn printf_keeps_its_place_in_standard_output() {
    assert_eq!(run("launches", &[]).unwrap().0, "before\nkernel\nkernel\nafter\n");
}

#[test]
fn faults_are_reported_and_leave_the_context_usable() {
    let (statuses, reports) = run("faults", &[]).unwrap();
    assert_eq!(
        statuses,
        "CUDA_ERROR_ILLEGAL_ADDRESS\nCUDA_ERROR_LAUNCH_FAILED\nCUDA_ERROR_LAUNCH_FAILED\nCUDA_SUCCESS\n"
    );
    assert_eq!(reports.matches("raddle: ").count(), 3, "{reports}");
    assert!(reports.contains("kernels.ptx:18"), "{reports}");
}

#[test]
fn the_environment_sets_the_simulator_up() {
    let statuses = run("faults", &[("RADDLE_CHECKS", "races,barriers"), ("RADDLE_THREADS", "1")]).unwrap().0;
    assert_eq!(statuses, "CUDA_ERROR_ILLEGAL_ADDRESS\nCUDA_SUCCESS\nCUDA_ERROR_LAUNCH_FAILED\nCUDA_SUCCESS\n");
    assert!(run("endless", &[("RADDLE_STEP_LIMIT", "4321")]).unwrap().1.contains("4321"));
    assert_eq!(run("device", &[]).unwrap().0, "raddle 9.0\n");
    assert_eq!(run("device", &[("RADDLE_COMPUTE_CAPABILITY", "7.5")]).unwrap().0, "raddle 7.5\n");
    assert!(run("device", &[("RADDLE_CHECKS", "most")]).unwrap_err().contains("RADDLE_CHECKS takes"));
}

/// Every function links, `cuGetProcAddress` finds one of its declared variants, and every status has its name.
#[test]
fn the_whole_header_is_there() {
    let mut preprocess = Command::new(llvm("clang"));
    let header = judge(preprocess.args(["-E", "-P"]).arg(in_toolkit("include/cuda.h")), b"").unwrap().stdout;
    let header = String::from_utf8(header).unwrap();
    let words = Vec::from_iter(header.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|w| !w.is_empty()));
    let mut conditions = BTreeMap::<&str, String>::new();
    for pair in words.windows(2) {
        let (word, name) = (pair[1], pair[1].split("_v").next().unwrap());
        if pair[0] == "CUresult" && word.starts_with("cu") {
            *conditions.entry(name).or_default() += &format!(" || find(\"{name}\") == {word}");
        } else if word.starts_with("CUDA_ERROR_") {
            conditions.insert(word, format!(" || !strcmp(spell({word}), \"{word}\")"));
        }
    }
    assert!(conditions.len() > 500);
    let checks = String::from_iter(conditions.iter().map(|(name, any)| format!("if (!(0{any})) puts(\"{name}\");\n")));
    let source = format!(
        "#include <cuda.h>\n#include <stdio.h>\n#include <string.h>
        void *find(const char *name) {{ void *at; cuGetProcAddress(name, &at, CUDA_VERSION, 0, 0); return at; }}
        const char *spell(CUresult status) {{ const char *name; return cuGetErrorName(status, &name) ? \"\" : name; }}
        int main(void) {{ {checks} }}"
    );
    let missing = judge(&mut Command::new(compile("header", &source)), b"").unwrap().stdout;
    assert_eq!(String::from_utf8(missing).unwrap(), "");
}

/// Runs a scenario of `client.c`. It gives its output and its errors, or only those if it fails.
fn run(scenario: &str, environment: &[(&str, &str)]) -> Result<(String, String), String> {
    static CLIENT: LazyLock<PathBuf> = LazyLock::new(|| compile("client", include_str!("client.c")));
    let mut client = Command::new(&*CLIENT);
    client.args([scenario, "kernels.ptx"]).current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    let output = judge(client.env_clear().envs(environment.iter().copied()), b"")?;
    Ok((String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap()))
}

/// Builds a program that finds our library as `libcuda.so.1`.
fn compile(name: &str, source: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("cuda-{name}"));
    let (program, link) = (folder.join(name), folder.join("libcuda.so.1"));
    std::fs::create_dir_all(&folder).unwrap();
    let _ = std::fs::remove_file(&link);
    std::os::unix::fs::symlink(std::env::current_exe().unwrap().with_file_name("libcuda.so"), &link).unwrap();
    let mut clang = Command::new(llvm("clang"));
    clang.arg(&link).args(["-Wl,-rpath,$ORIGIN", "-I"]).arg(in_toolkit("include")).arg("-o").arg(&program);
    judge(clang.args(["-x", "c", "-"]), source.as_bytes()).unwrap_or_else(|message| panic!("{message}"));
    program
}
