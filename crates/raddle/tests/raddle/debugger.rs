//! Debug information, as gdb and LLVM's tools read it.

use raddle_judges::{llvm, ptxas};

use crate::Shell;

const PROGRAM: &str = r#"#include <stdio.h>
enum color { RED, GREEN = 5, BLUE = -1 };
typedef struct { int x, y; } point;
struct node { struct node *next; point at; enum color color; unsigned flag : 1; int level : 4; union { float f; char c[4]; }; };
static const char *names[] = { "zero", "one" };
_Thread_local long own = 9;
int visit(struct node *node, point by, double scale, int a, int b, int c, int d, long e, char last) {
    static int calls = 41;
    int total = by.x * scale, grid[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
    for (int i = 0; i < 2; i++) {
        float total = 0.5f + i;
        _Bool is_last = i == 1;
        calls += grid[i][1] + total + is_last;
    }
    printf("total %d\n", total);
    return calls + own + !names[a];
}
int main(void) {
    struct node second = { 0, { 7, 8 }, BLUE }, first = { &second, { 1, 2 }, GREEN, 1, -3, { 1.5f } };
    int (*function)() = (int (*)())visit;
    return !visit(&first, (point){ 3, 4 }, 2.5, 1, 2, 3, 4, 1L << 40, 'z') || !function;
}
"#;

/// Each command, and a part of its answer.
const DIALOGUE: &[(&str, &str)] = &[
    ("break visit", "line 9"),
    ("run", "by=..., scale=2.5, a=1, b=2, c=3, d=4, e=1099511627776, last=122 'z')"),
    ("print by", "{x = 3, y = 4}"),
    ("print *node", "at = {x = 1, y = 2}, color = GREEN, flag = 1, level = -3, {f = 1.5,"),
    ("print node->next->color", "BLUE"),
    ("whatis by", "type = point"),
    ("print names[1]", "\"one\""),
    ("print own", "= 9"),
    ("print calls", "= 41"),
    ("break 13 if i == 1", "line 13"),
    ("continue", "13\t"),
    ("info locals", "total = 1.5\nis_last = true\ni = 1\ncalls = 43\ntotal = 7\ngrid = {{1, 2, 3}, {4, 5, 6}}"),
    ("advance 15", "15\t"),
    ("print total", "= 7"),
    ("up", "in main () at t.c:21"),
    ("print function", "<visit>"),
    ("print second.at", "{x = 7, y = 8}"),
    ("down", "visit"),
    ("set var total = 12", ""),
    ("finish", "Value returned is"),
    ("continue", "total 12"),
];

fn verify(shell: &Shell, object: &str) {
    shell.run(&format!("{} --verify --quiet {object}", llvm("llvm-dwarfdump").display()));
}

fn converse(shell: &Shell, dialogue: &[(&str, &str)]) {
    let commands = String::from_iter(dialogue.iter().map(|(command, _)| format!(" -ex '{command}' -ex 'echo @@'")));
    let transcript = shell.run(&format!("gdb -nx -batch{commands} ./a.out 2>&1"));
    for ((command, wanted), answer) in dialogue.iter().zip(transcript.split("@@").chain(std::iter::repeat(""))) {
        assert!(answer.contains(wanted), "`{command}` lacks {wanted:?}:\n{transcript}");
    }
}

#[test]
fn gdb_prints_arguments_locals_and_structs() {
    let shell = Shell::with(&[("t.c", PROGRAM)]);
    shell.run("raddle cc -w -O0 -g t.c");
    verify(&shell, "a.out");
    converse(&shell, DIALOGUE);
    // Checks keep variables as values, of which a debugger sees copies.
    shell.run("raddle cc -w -O0 -g -fsanitize=undefined t.c");
    converse(&shell, &DIALOGUE[..DIALOGUE.len() - 3]);
}

#[test]
fn gdb_stops_after_the_prologue_and_at_jumps() {
    let source = "struct pair { long a, b, c; }; long use(struct pair pair) { return pair.a; }
        long f(int a, int b, int c, int d, int e, int f, int last) {
            for (; a < last; a++)
                if (a == 5)
                    continue;
            return use((struct pair){ 0 }); }
        int main(void) { return f(1, 2, 3, 4, 5, 6, 7); }";
    let shell = Shell::with(&[("t.c", source)]);
    shell.run("raddle cc -g t.c");
    converse(
        &shell,
        &[
            ("break f", "line 3"),
            ("break 5", "line 5"),
            ("run", "a=1, b=2, c=3, d=4, e=5, f=6, last=7"),
            ("continue", "a=5"),
        ],
    );
}

#[test]
fn the_same_holds_for_clangs_ir_as_text_and_as_bitcode() {
    let (shell, clang) = (Shell::with(&[("t.c", PROGRAM)]), llvm("clang"));
    let is_local = |row: &&(&str, &str)| {
        ["print by", "print *node", "print node->next->color", "whatis by", "break visit", "run"].contains(&row.0)
    };
    for (form, file) in [("-S", "t.ll"), ("-c", "t.bc")] {
        shell.run(&format!("{} -w -g {form} -emit-llvm t.c && raddle cc -g {file}", clang.display()));
        verify(&shell, "a.out");
        let mut dialogue = Vec::from_iter(DIALOGUE.iter().filter(is_local).copied());
        dialogue.extend([
            ("advance 13", ""),
            ("info locals", "total = 0.5\nis_last = false\ni = 0\ntotal = 7\ngrid = {{1, 2, 3}, {4, 5, 6}}"),
        ]);
        converse(&shell, &dialogue);
    }
}

#[test]
fn optimized_code_shows_its_inlined_calls_and_no_wrong_value() {
    let source = "#include <stdlib.h>\nstatic void fail(int code) {\n if (code) abort(); }\nint main(int count, char **words) {\n fail(count); }";
    let shell = Shell::with(&[("t.c", source)]);
    shell.run("raddle cc -O2 -g t.c");
    verify(&shell, "a.out");
    converse(
        &shell,
        &[
            ("run", "SIGABRT"),
            ("backtrace", "in fail (code=<optimized out>) at t.c:3"),
            ("backtrace", "main (count=<optimized out>"),
        ],
    );
}

#[test]
fn ptxas_carries_variables_into_the_cubin() {
    let kernel = "struct pair { int first; float second; };
        __device__ pair last;
        __global__ void k(float *out, pair given) { __shared__ float tile[32];
            for (int i = 0; i < given.first; i++) { float twice = 2 * given.second; tile[i] = twice; }
            *out = tile[0]; last = given; }";
    let values = r#"define void @f(ptr %p, i64 %n) !dbg !2 {
          call void @llvm.dbg.value(metadata i64 %n, metadata !3, metadata !DIExpression()), !dbg !5
          store i64 %n, ptr %p, !dbg !5
          ret void, !dbg !5
        }
        declare void @llvm.dbg.value(metadata, metadata, metadata)
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!6}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "a.py", directory: "/")
        !2 = distinct !DISubprogram(name: "f", file: !1, line: 1, unit: !0, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition)
        !3 = !DILocalVariable(name: "count", arg: 2, scope: !2, file: !1, line: 1, type: !4)
        !4 = !DIBasicType(name: "int64", size: 64, encoding: DW_ATE_signed)
        !5 = !DILocation(line: 2, scope: !2)
        !6 = !{i32 2, !"Debug Info Version", i32 3}"#;
    let shell = Shell::with(&[("k.cu", kernel), ("f.ll", values)]);
    shell.run(&format!("{} f.ll", llvm("llvm-as").display()));
    let local = [("count", 6)];
    for (file, variables) in [
        ("k.cu", &[("out", 6), ("given", 6), ("twice", 6), ("tile", 8), ("last", 5)][..]),
        ("f.ll", &local),
        ("f.bc", &local),
    ] {
        let (ptxas, dump) = (ptxas(), llvm("llvm-dwarfdump"));
        shell.run(&format!(
            "raddle compile -g -O0 --arch sm_90 {file} -o k.ptx && {} -c -g -arch sm_90 k.ptx -o k.cubin",
            ptxas.display()
        ));
        let text = shell.attempt(&format!("{} --debug-info k.cubin", dump.display())).1;
        for (name, class) in variables {
            let entry = text
                .split("\n\n")
                .find(|entry| entry.contains(&format!("(\"{name}\")")))
                .unwrap_or_else(|| panic!("no {name}: {text}"));
            assert!(
                entry.contains("DW_AT_location") && entry.contains(&format!("DW_AT_address_class\t(0x0{class})")),
                "{file}: {entry}"
            );
        }
    }
    assert!(shell.run("raddle launch -g -O0 k.cu --grid 1 --block 1 zeros:f32:1 i32:1,f32:1.5").contains('3'));
}
