//! Whole C programs from csmith: bit fields, packed structs, copies, calls, and globals that point to each other.

use std::process::Command;

use raddle_judges::{csmith, csmith_include, judge, llvm};

use super::Suite;

/// Keeps the program from printing, and lets the case read its checksum.
const PROLOGUE: &str = "#include <stdio.h>\n#define printf(...) 0\n#define main program\n";
const EPILOGUE: &str = "unsigned checksum(void) { program(); return crc32_context; }\n";

fn check(seed: u32, level: &str) {
    let mut generate = Command::new(csmith());
    generate
        .args(["--seed", &seed.to_string(), "--no-argc", "--max-funcs", "4"])
        .current_dir(env!("CARGO_TARGET_TMPDIR"));
    let source = [PROLOGUE.as_bytes(), &judge(&mut generate, b"").unwrap().stdout, EPILOGUE.as_bytes()].concat();
    let mut clang = Command::new(llvm("clang"));
    clang.args([level, "-w", "-fno-pic", "-S", "-emit-llvm", "-xc", "-", "-o", "-", "-I"]).arg(csmith_include());
    let text = String::from_utf8(judge(&mut clang, &source).unwrap().stdout).unwrap();

    let mut suite = Suite::new(8);
    suite.prelude = text.lines().filter(|line| !line.starts_with("target ")).flat_map(|line| [line, "\n"]).collect();
    suite.take_inputs(1, |_| vec![0]);
    suite.add(format!("; seed {seed} at {level}\n%r = call i32 @checksum()\nstore i32 %r, ptr %out"));
    suite.check(&["sm_75"]);
}

#[test]
fn checksums_agree() {
    // Some seeds give programs that never end, or that count on the host to forgive misaligned pointers.
    for seed in [1, 3, 6] {
        check(seed, "-O0");
        check(seed, "-O2");
    }
}
