//! `raddle query`, profiles, and what `raddle explore` writes.

use crate::Shell;

const SUM: &str = include_str!("sum.c");

/// What version 1 of the format holds for `SUM`. Every release must read it.
const PROFILE: &str = include_str!("sum.c.profile");

#[test]
fn a_query_prints_matches_counts_and_json() {
    let shell = Shell::with(&[("sum.c", SUM)]);
    let query = |arguments: &str| shell.run(&format!("raddle query sum.c {arguments}"));
    assert_eq!(query("'call & in(sum) & (tail | !tail) & !dead'"), "sum.c:2:62: square(i)\nsum.c:2:88: square(n)\n");
    assert_eq!(query("--count 'call & pure & !dead'"), "3\n");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&query("--json 'call & dead'")).unwrap(),
        serde_json::json!([{
            "file": "sum.c", "line": 3, "column": 29, "end_line": 3, "end_column": 38, "text": "square(1)", "source": null,
            "whole": true
        }])
    );
    assert!(query("--list").lines().any(|line| line.starts_with("local-memory ")));
}

#[test]
fn a_wrong_query_is_explained() {
    let shell = Shell::with(&[("sum.c", SUM)]);
    let deep = "(".repeat(20_000);
    for (query, message) in [
        ("invarient", "there is no view `invarient`; did you mean `invariant`?"),
        ("in(summ)", "did you mean `sum`?"),
        ("call &", "expected"),
        ("(call", "expected"),
        ("call pure", "expected"),
        ("hot", "need a profile"),
        (&deep, "error: "),
    ] {
        let (status, _, found) = shell.attempt(&format!("raddle query sum.c '{query}'"));
        assert!(status == 1 && found.contains(message), "{query}: {found}");
    }
}

#[test]
fn a_stored_profile_is_read_and_a_wrong_one_is_refused() {
    let (newer, damaged) = (PROFILE.replacen(" 1\n", " 2\n", 1), format!("{PROFILE}12 x\n"));
    let shell = Shell::with(&[("sum.c", SUM), ("old", PROFILE), ("newer", &newer), ("damaged", &damaged)]);
    shell.run("raddle run --profile sum.c");
    for profile in ["", "--profile old"] {
        let query = |query: &str| shell.run(&format!("raddle query sum.c {profile} '{query}'"));
        assert_eq!(query("call & hot"), "sum.c:2:62: square(i)\n");
        assert_eq!(query("call & !executed & !dead"), "sum.c:2:88: square(n)\n");
    }
    let refusal = |line: &str| shell.attempt(line).2;
    assert!(refusal("raddle query sum.c hot --profile newer").contains("has version 2"));
    assert!(refusal("raddle query sum.c hot --profile damaged").contains("is damaged"));
    assert!(refusal("echo >> sum.c; raddle query sum.c hot").contains("run the program again"));
    assert_eq!(shell.run("raddle query sum.c call --count"), "4\n");
}

#[test]
fn the_simulator_profiles_a_kernel() {
    let kernel = "__global__ void k(int *a) {\n  if (threadIdx.x < 9) a[0] = 1;\n  else a[1] = 2;\n}";
    let shell = Shell::with(&[("k.cu", kernel)]);
    shell.run("raddle launch k.cu --grid 1 --block 1 --save-profile k.cu.profile zeros:i32:2");
    assert_eq!(shell.run("raddle query k.cu 'assign & !executed'"), "k.cu:3:8: a[1] = 2\n");
}

#[test]
fn every_language_has_a_page_in_which_text_stays_text() {
    let trap = "</script><!-- <img src=x>";
    let shell = Shell::with(&[
        ("a.c", &format!("const char *f(void) {{ return \"{trap}\"; }}")),
        ("a.cu", &format!("__global__ void k(int *a) {{ *a = 1; }} // {trap}")),
        ("a.lisp", &format!("(defn f [x] (str x \"{trap}\"))")),
        ("a.bf", &format!("+[{trap}]")),
        ("a.ll", &format!("define void @f() {{ ; {trap}\n  ret void\n}}")),
    ]);
    for file in ["a.c", "a.cu", "a.lisp", "a.bf", "a.ll"] {
        let page = shell.run(&format!("raddle explore {file}"));
        let data = page.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0;
        assert!(!data.contains('<'));
        let data = serde_json::from_str::<serde_json::Value>(data).unwrap();
        assert!(data["files"][0][1].as_str().unwrap().contains(trap));
        assert!(!data["functions"][0]["code"].as_array().unwrap().is_empty(), "{file}");
    }
}

/// Each line has a file, its text, a query, and the texts that it finds.
#[test]
fn views_hold_in_the_corners_of_each_language() {
    let statics = "void ext(void *); static int a, b; static int f(void) { return b; } static int g(void) { return 1; }
                   int h(void) { static int c, d; ext(&a); ext(&c); ext(f); return d++ + g(); }";
    let copies = "template <int N> __device__ int t(int x) { if (N > 1) return x + N; return N; }
                  __global__ void k(int *a) { *a = t<1>(*a) + t<2>(*a); }";
    let branch = "define i32 @f(i32 %x) {
          br label %again
        again:
          %one = phi i32 [ 1, %0 ], [ %square, %again ]
          %square = mul i32 %one, %one
          %same = icmp eq i32 %square, 1
          br i1 %same, label %again, label %never
        never:
          ret i32 %x
        }";
    for (name, text, query, expected) in [
        ("a.c", statics, "def & !escapes & !parameter", &["b", "g(void) { return 1; }", "d"][..]),
        (
            "a.c",
            "__attribute__((weak)) int w(void) { return 1; } int f(void) { return w(); }",
            "call & !pure",
            &["w()"],
        ),
        ("a.c", "void f(int x) { x++; }", "pure & !block & !def & !ref", &["x++"]),
        ("a.cu", copies, "return & dead", &["return x + N [in part]"]),
        ("a.ll", branch, "dead", &["ret i32 %x"]),
        ("a.lisp", "(def x 1.5) (println (+ x 1)) (def x 2)", "call & int", &[]),
        ("a.lisp", "(println (inc 1.5)) (defn inc [x] 1)", "call & int", &[]),
        ("a.lisp", "(defn f [a] (nth a 0))", "call & pure", &["(nth a 0)"]),
        ("a.lisp", "(defn f [a] (nth a 0)) (f (long-array 1))", "call & pure", &[]),
        ("a.lisp", "(defn f [x] (unwind-protect x (prn x)))", "tail", &["(unwind-protect x (prn x))"]),
        ("a.lisp", "(defn f [x] (when x 1))", "const", &["(when x 1) [in part]", "1"]),
    ] {
        let found = Shell::with(&[(name, text)]).run(&format!("raddle query {name} '{query}'"));
        assert_eq!(Vec::from_iter(found.lines().map(|line| line.split_once(": ").unwrap().1)), expected, "{text}");
    }
}

#[test]
fn a_profile_of_other_macros_is_refused() {
    let shell = Shell::with(&[
        ("a.c", "#include \"a.h\"\nint main(void) { return FAST ? ZERO : 0; }"),
        ("a.h", "#define ZERO 0"),
    ]);
    shell.run("raddle run -O2 -DFAST=1 --profile a.c && raddle query a.c -DFAST=1 hot");
    for line in ["raddle query a.c -DFAST=0 hot", "echo >> a.h; raddle query a.c -DFAST=1 hot"] {
        assert!(shell.attempt(line).2.contains("run the program again"), "{line}");
    }
}

#[test]
fn an_analysis_notices_that_a_header_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    let (header, mut program) = (folder.path().join("a.h"), raddle::Program::new());
    std::fs::write(&header, "int f(void) { return 1; }").unwrap();
    program.add_source("a.c", raddle::Language::C, format!("#include {header:?}\n"));
    let mut analysis = program.analyze(&raddle::Options::default()).unwrap();
    std::fs::write(&header, "int f(void) { return 1 + 2; }").unwrap();
    assert!(analysis.query("invariant").unwrap_err().to_string().contains("has changed"));
}
