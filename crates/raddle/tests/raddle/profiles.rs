//! Guided optimization: counted programs, samples, and kernels in the simulator.

use crate::Shell;

/// `large` is too large to inline without a profile, and the call through `step` always goes to `twice`.
const PROGRAM: &str = r#"#include <stdio.h>
#include <stdlib.h>
#define MIX x = x * 33 + (x >> 7), x ^= x << 3, x += x >> 11,
static unsigned large(unsigned x) { return MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX x; }
static unsigned twice(unsigned x) { return 2 * x + 1; }
static unsigned thrice(unsigned x) { return 3 * x; }
unsigned (*steps[])(unsigned) = { twice, thrice };
void unused(void) { puts("never"); }
static int open(int n) { return n; }
int main(int count, char **words) {
    unsigned x = 1, (*step)(unsigned) = steps[count > 5];
    for (int i = 0, n = open(atoi(words[1])); i < n; i++) {
        x = step(large(x));
        if (count == 4) {
            printf("%u ", large(x)), puts("a"), puts("b"), puts("c"), puts("d"), puts("e");
            exit(0);
        }
    }
    printf("%u\n", x);
}
"#;

fn counted() -> Shell {
    let shell = Shell::with(&[("t.c", PROGRAM)]);
    shell.run("raddle cc -O2 -fprofile-generate t.c -o counted && mkdir away && cd away && ../counted 1000 && ../counted 2000");
    shell
}

fn main_of(ir: &str) -> &str {
    ir.split("define ").find(|text| text.contains("@main(")).unwrap()
}

#[test]
fn runs_add_up_and_steer_inlining_and_splitting() {
    let shell = counted();
    let profile = shell.run("cat raddle.profile");
    assert_eq!(
        Vec::from_iter(profile.lines().filter_map(|it| it.split_once(" t.c:twice ")).map(|it| it.1)),
        ["1000", "2000"]
    );
    let [plain, guided] =
        ["", "-fprofile-use"].map(|option| shell.run(&format!("raddle cc -O2 {option} -S -emit-llvm t.c -o -")));
    assert_eq!(main_of(&plain).matches("@large").count(), 2);
    assert!(!main_of(&guided).contains("@large") && main_of(&guided).contains("@main.cold"), "{guided}");
    assert!(main_of(&guided).contains("@twice") && !main_of(&plain).contains("@twice"));
    let runs = "./a.out 50 && ./a.out 50 x x && ./a.out 50 x x x x";
    assert_eq!(
        shell.run(&format!("raddle cc -O2 -fprofile-use t.c && {runs}")),
        shell.run(&format!("gcc t.c && {runs}"))
    );
    let symbols = shell.run("raddle cc -O2 -fprofile-use -c t.c && objdump -t t.o");
    assert!(symbols.lines().any(|line| line.contains(".text.unlikely") && line.ends_with(" unused")));
}

#[test]
fn code_is_counted_once_and_gets_no_heat_without_its_profile() {
    let shell = counted();
    let after = |options: &str| shell.run(&format!("raddle opt t.c {options}"));
    assert!(after("--passes=pgo-instr-gen").contains("__raddle_blocks"));
    assert_eq!(after("--passes=pgo-instr-gen"), after("--passes=pgo-instr-gen,pgo-instr-gen"));
    assert!(after("--passes=pgo-instr-use --profile-use=. -w").contains("; heat"));
    assert_eq!(after("--passes=pgo-instr-use"), after("--passes="));
    assert_eq!(after("--passes=sample-profile --profile-use=."), after("--passes="));
}

#[test]
fn a_stale_or_damaged_profile_only_warns() {
    let shell = counted();
    let expected = shell.run("gcc t.c && ./a.out 77");
    let cases = [
        (
            "sed 's/return 3 \\* x/return x ? 3 * x : 0/' t.c > u.c; cp t.c v.c; mv u.c t.c; cp raddle.profile p",
            "is not used for `thrice`",
        ),
        ("cp v.c t.c; sed '3s/$/ x/' raddle.profile > p", "line 3 of the profile is damaged"),
        ("sed 's/profile 1/profile 9/' raddle.profile > p", "has version 9"),
        ("head -c 5000 counted > p", "neither a profile"),
        ("rm p", "cannot read"),
        ("sed -E 's/^(function [^ ]+) /\\1 other/' raddle.profile > p", "none of these functions"),
        // Counts that cannot all be true are still only hints.
        ("sed -E '/function/s/ 0\\b/ 18446744073709551615/g; s/ [12]000\\b/ 0/' raddle.profile > p", ""),
    ];
    for (change, warning) in cases {
        let (status, output, messages) =
            shell.attempt(&format!("{change}; raddle cc -O2 -fprofile-use=p t.c && ./a.out 77"));
        assert_eq!((status, &output), (0, &expected), "{change}: {messages}");
        assert!(
            messages.contains(warning) && messages.contains("p: warning: ") != warning.is_empty(),
            "{change}: {messages}"
        );
    }
}

#[test]
fn the_profile_of_a_run_from_memory_guides_too() {
    let shell = Shell::with(&[("t.c", PROGRAM)]);
    let guided =
        shell.run("raddle run --profile=p t.c 900 > /dev/null && raddle cc -O2 -fprofile-use=p -S -emit-llvm t.c -o -");
    assert!(!main_of(&guided).contains("@large"));
}

#[test]
fn private_functions_of_two_files_have_their_own_counts() {
    let shell = Shell::with(&[
        ("a.c", "static int own(void) { return 0; } int main(void) { return own(); }"),
        ("b.c", "__attribute__((noinline)) static int own(void) { return 1; } int (*other)(void) = own;"),
    ]);
    assert!(shell.run("raddle cc -O2 -fprofile-generate a.c b.c && ./a.out && raddle cc -O2 -fprofile-use -S -emit-llvm b.c -o -").contains("; heat 0\n"));
}

#[test]
fn samples_steer_inlining() {
    let samples = |lines: &[u32]| {
        String::from_iter(
            lines.iter().map(|line| format!("     55d0c1a0{line}\n  /src/t.c:{line} (discriminator 1)\n").repeat(200)),
        )
    };
    let shell = Shell::with(&[("t.c", PROGRAM), ("good", &samples(&[4, 12, 13])), ("moved", &samples(&[2, 3]))]);
    let guided = shell.run("raddle cc -O2 -fauto-profile=good -S -emit-llvm t.c -o -");
    assert_eq!(main_of(&guided).matches("@large").count(), 1, "{guided}");
    assert!(!guided.contains("!dbg"));
    assert!(
        shell.attempt("raddle cc -O2 -fauto-profile=moved -c t.c").2.contains("moved: warning: the profile is stale")
    );
}

#[test]
fn the_simulator_tells_which_loop_of_a_kernel_to_unroll() {
    let kernel = "__global__ void k(float *a, int n, int m) { float s = 0;
        for (int i = 0; i < n; i++) s += a[i];
        for (int i = 0; i < m; i++) s *= a[i];
        a[threadIdx.x + 100] = s; }";
    let shell = Shell::with(&[("k.cu", kernel)]);
    shell.run("raddle launch k.cu --grid 1 --block 4 --save-profile p ones:f32:200 100 2");
    let remarks = |option| shell.run(&format!("raddle compile k.cu {option} --remarks=loop-unroll -o k.ptx 2>&1"));
    assert_eq!(remarks("").matches("unrolled this loop by 4").count(), 2);
    let guided = remarks("--profile-use p");
    assert!(guided.contains("k.cu:2:") && guided.matches("unrolled this loop by 4").count() == 1, "{guided}");
    assert!(guided.lines().any(|line| line.starts_with("k.cu:3:") && line.contains("too few iterations")), "{guided}");
}
