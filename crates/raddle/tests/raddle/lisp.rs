//! The Lisp and Brainfuck as their users meet them: `raddle run`, `raddle repl`, and kernels.

use std::path::Path;
use std::process::Command;

use crate::{Shell, outcome, raddle};

fn run(text: &str) -> (i32, String, String) {
    Shell::with(&[("t.lisp", text)]).attempt("raddle run t.lisp")
}

#[test]
fn the_language_checks_itself() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lisp");
    for (file, count) in [("forms.lisp", 95), ("data.lisp", 119), ("control.lisp", 30)] {
        let found = outcome(raddle().args(["run", file]).current_dir(&folder));
        assert_eq!(found, (0, format!("{count} checks\n"), String::new()));
    }
}

#[test]
fn tail_calls_use_no_stack() {
    let text = "(defn odd [n] (if (= n 0) false (even (- n 1)))) (defn even [n] (if (= n 0) true (odd (- n 1))))
                (defn through [f n] (if (= n 0) :done (f f (- n 1))))
                (println (even 10000000) (through @(atom through) 10000000))";
    assert_eq!(run(text).1, "true :done\n");
}

#[test]
fn runaway_recursion_is_an_error() {
    let (status, _, message) = run("(defn deep [n]\n  (+ 1 (deep n)))\n(deep 1)");
    assert!(status == 1 && message.starts_with("t.lisp:") && message.contains("too deep"), "{status} {message}");
}

#[test]
fn a_long_allocating_loop_stays_in_bounded_memory() {
    // It allocates over a gigabyte, and reads its own peak.
    let text = "(println (loop [i 0 kept nil] (if (< i 20000000) (recur (+ i 1) (cons i (cons [i] nil))) kept)))
                (print (slurp \"/proc/self/status\"))";
    let output = run(text).1;
    assert!(output.starts_with("(19999999 [19999999])\n"), "{output}");
    let peak = output.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    assert!(peak.parse::<u32>().unwrap() < 100_000, "{peak} kB");
}

#[test]
fn an_unhandled_error_shows_its_place() {
    let (status, output, message) = run("(println 1)\n(defn f [x] (* x x))\n(f 4611686018427387904)");
    assert_eq!((status, &*output), (1, "1\n"));
    assert!(message.starts_with("t.lisp:") && message.contains("error: "), "{message}");
}

/// Function `i` calls function `i / 2`, and has a factor of its own.
fn definition(index: usize, factor: usize) -> String {
    let inner = if index == 0 { "x".into() } else { format!("(f{} x)", index / 2) };
    format!(
        "(defn f{index} [x] (loop [i 0 s {inner}] (if (< i 3) (recur (+ i 1) (mod (+ (* s {factor}) i) 9973)) s)))\n"
    )
}

#[test]
fn redefinitions_give_what_a_fresh_start_gives() {
    let (mut random, mut factors) = (fastrand::Rng::with_seed(1), Vec::from_iter(2..42));
    let ask = format!("(println {})\n", String::from_iter((0..40).map(|index| format!("(f{index} 5) "))));
    let whole =
        |factors: &[usize]| String::from_iter(factors.iter().enumerate().map(|(at, &it)| definition(at, it))) + &ask;
    let (mut entries, mut expected) = (whole(&factors), run(&whole(&factors)).1);
    for _ in 0..8 {
        let index = random.usize(..40);
        factors[index] = random.usize(2..100);
        entries += &(definition(index, factors[index]) + &ask);
        expected += &run(&whole(&factors)).1;
    }
    assert_eq!(run(&entries).1, expected);
    let output = Shell::with(&[("entries", &entries)]).run("raddle repl < entries | grep ' '");
    assert_eq!(output, expected);
}

#[test]
fn a_redefinition_compiles_only_what_relied_on_it() {
    let entries = "(defn a [x] (+ x 1))\n(defn b [n] (if (< n 1) (a n) (+ 1 (b (- n 1)))))\n\
                   (defn c [n] (if (< n 1) 0 (+ 2 (c (- n 1)))))\n(+ (b 3) (c 3))\n(defn a [x] (+ x 2))\n(+ (b 3) (c 3))\n";
    let (_, output, work) = Shell::with(&[("entries", entries)]).attempt("raddle repl --stats < entries");
    assert_eq!(output, "a\nb\nc\n10\na\n11\n");
    assert!(work.trim_end().ends_with(" ms: b.long, a.long"), "{work}");
}

#[test]
fn a_hot_function_is_specialized_behind_a_guard() {
    let text = "(defn poly [x] (loop [i 0 s x] (if (< i 5) (recur (+ i 1) (+ s (* x i))) s)))
                (def f (atom poly))
                (println (reduce + (map @f (range 100000))) (@f 0.5) (@f 3))";
    let (_, output, work) = Shell::with(&[("t.lisp", text)]).attempt("raddle run -ftime-report t.lisp");
    assert_eq!(output, "54999450000 5.5 33\n");
    assert!(work.contains("poly.long"), "{work}");
}

#[test]
fn a_kernel_runs_in_the_simulator_and_passes_ptxas() {
    let kernel = crate::example("saxpy.lisp");
    let arguments = ["--grid", "2", "--block", "2", "2.0", "range:f32:5", "5", "fill:f32:5:30", "5"];
    let (status, output, message) = outcome(raddle().arg("launch").arg(&kernel).args(arguments));
    assert!(status == 0 && output.contains("32") && output.contains("38"), "{output}{message}");
    raddle_judges::assemble(&outcome(raddle().arg("compile").arg(&kernel)).1).unwrap();

    let shell = Shell::with(&[("k.lisp", "(defkernel k [^longs out]\n  (aset out 0 (count (str out))))")]);
    let (status, _, message) = shell.attempt("raddle compile k.lisp");
    assert!(status == 1 && message.starts_with("k.lisp:2:"), "{message}");

    // The second definition is not run, so the first value must not count.
    let text = "(def scale 2) (def scale (* scale 10))\n(defkernel k [^longs out] (aset out 0 scale))";
    assert!(Shell::with(&[("k.lisp", text)]).attempt("raddle compile k.lisp").2.starts_with("k.lisp:2:39: error"));
}

#[test]
fn brainfuck_reads_and_writes() {
    let shell = Shell::with(&[("echo.bf", "A comment\n,[.[-],]+++,."), ("open.bf", "+\n[[-]")]);
    assert_eq!(shell.run("printf 'one two' | raddle run echo.bf"), "one two\x03");
    assert!(shell.attempt("raddle run open.bf").2.starts_with("open.bf:2:1: error: this `[` is never closed"));
}

#[test]
fn an_edit_under_watch_compiles_one_function_again() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let c = "int printf(const char *, ...);\nstatic int big(int n) { return n < 2 ? n : big(n - 1) + big(n - 2); }\n\
             __attribute__((noinline)) int small(int x) { for (int i = 0; i < x; i++) printf(\"\"); return x * 20; }\n\
             int other(int n) { return big(n); }\nint main(void) { printf(\"%d %d\\n\", small(2), other(10)); }";
    let lisp = "(defn big [n] (if (< n 2) n (+ (big (- n 1)) (big (- n 2)))))\n\
                (defn small [x] (if (< x 1) 0 (+ 20 (small (- x 1)))))\n(println (small 2) (big 10))";
    for (name, text) in [("w.c", c), ("w.lisp", lisp)] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        // It ends by itself, should an assertion fail.
        let mut command = Command::new("timeout");
        command.args(["60", env!("CARGO_BIN_EXE_raddle"), "run", "--watch"]).arg(&path);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let mut work = messages.filter(|line| line.contains("compiled"));
        assert_eq!(output.next().unwrap(), "40 55");
        assert!(work.next().unwrap().contains("big"));
        std::fs::write(path.with_extension("new"), text.replace("20", "300")).unwrap();
        std::fs::rename(path.with_extension("new"), &path).unwrap();
        assert_eq!(output.next().unwrap(), "600 55");
        let again = work.next().unwrap();
        assert!(again.contains("compiled 1 function ") && again.contains("small"), "{again}");
        assert!(Command::new("kill").arg(child.id().to_string()).status().unwrap().success());
        child.wait().unwrap();
    }
}
