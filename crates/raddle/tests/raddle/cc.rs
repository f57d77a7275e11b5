//! `raddle cc` and `raddle run`, as build tools and shells use them.

use crate::Shell;

const HELLO: &str =
    "#include <stdio.h>\nint main(int count, char **words) { printf(\"%d %s\\n\", count, words[count - 1]); }\n";

#[test]
fn a_program_runs_from_memory_and_as_a_script() {
    let script = format!("#!/usr/bin/env -S raddle run -O2\n{HELLO}");
    let shell = Shell::with(&[
        ("hello.c", HELLO),
        ("script", &script),
        ("exit.c", "#include <pthread.h>\nint main(void) { pthread_exit(0); }"),
        ("a.c", "#include <math.h>\n#include <stdlib.h>\nextern double x; int main(void) { exit(pow(x, 2)); }"),
        ("b.c", "double x; __attribute__((constructor)) static void start(void) { x = 3; }"),
    ]);
    assert_eq!(shell.run("raddle run hello.c -- -O2 b.c"), "3 b.c\n");
    assert_eq!(shell.run("chmod +x script; ./script -x other.c"), "3 other.c\n");
    assert_eq!(shell.run("raddle run exit.c"), "");
    assert_eq!(shell.attempt("raddle run a.c b.c -lm").0, 9);
    assert!(shell.attempt("raddle run a.c -lm").2.contains("`x` is not defined"));
}

#[test]
fn no_memory_is_writable_and_executable() {
    let source = "#include <stdio.h>\nint main(void) { FILE *maps = fopen(\"/proc/self/maps\", \"r\"); \
                  for (int c; (c = getc(maps)) > 0;) putchar(c); }";
    let shell = Shell::with(&[("maps.c", source)]);
    for maps in [shell.run("raddle run maps.c"), shell.run("raddle cc maps.c && ./a.out")] {
        assert!(maps.contains(" r-xp ") && !maps.contains(" rwx"), "{maps}");
    }
}

#[test]
fn libraries_and_thread_local_data_mix_with_gcc() {
    let library = "__thread int own = 4; static __thread long calls; int shared = 1;\n\
        __attribute__((visibility(\"hidden\"))) int secret(void) { return shared; }\n\
        int bump(void) { return ++own + ++calls + secret(); }\n\
        int other(void) __attribute__((weak, alias(\"bump\")));";
    let main = "#include <pthread.h>\n#include <stdio.h>\nextern __thread int own; extern int shared; int bump(void), other(void);\n\
        static void *work(void *_) { own = 100; pthread_exit((void *)(long)other()); }\n\
        int main(void) { pthread_t thread; void *result; shared = 2; pthread_create(&thread, 0, work, 0);\n\
        pthread_join(thread, &result); int first = bump(); printf(\"%ld %d %d\", (long)result, first, own); }";
    let shell = Shell::with(&[("library.c", library), ("main.c", main)]);
    for (first, second) in [("raddle cc", "gcc"), ("gcc", "raddle cc -O2"), ("raddle-cc -O2", "raddle cc -no-pie")] {
        let line = format!(
            "{first} -fPIC -shared library.c -o libl.so && {second} -pthread main.c -L. -ll -Wl,-rpath,. && ./a.out"
        );
        assert_eq!(shell.run(&line), "104 8 5");
        assert!(!shell.run("nm -D libl.so").contains("secret"));
    }
    assert_eq!(shell.run("raddle cc -static -pthread main.c library.c && ./a.out"), "104 8 5");
    assert_eq!(shell.run("raddle run main.c library.c"), "104 8 5");
}

#[test]
fn frames_unwind_and_code_has_its_lines() {
    let source = "#include <execinfo.h>\n#include <stdio.h>\n\
        __attribute__((noinline)) int deep(int n) { void *frames[64]; char room[n + 1]; room[n] = n;\n\
        if (n == 0) return backtrace(frames, 64);\n\
        int count = deep(n - 1);\n\
        __asm__ volatile(\"\" :: \"r\"(room) : \"rbx\", \"memory\"); return count; }\n\
        int main(void) { printf(\"%d\", deep(9) - deep(2)); }";
    let shell = Shell::with(&[("deep.c", source)]);
    for level in ["-O0", "-O2"] {
        assert_eq!(shell.run(&format!("raddle run {level} deep.c; raddle cc -g {level} deep.c && ./a.out")), "77");
        let calls = "objdump -d a.out | sed -n '/<deep>:/,/^$/s/:.*call.*<deep>//p' | addr2line -sf -e a.out";
        assert_eq!(shell.run(calls), "deep\ndeep.c:5\n");
    }
}

#[test]
fn the_preprocessor_writes_text_and_rules() {
    let shell = Shell::with(&[
        ("a b.h", "#define MINUS -\n"),
        ("a.c", "#include <stddef.h>\n#include \"a b.h\"\n#pragma pack(1)\nint x = MINUS-ONE;\n\nint y = absent;\n"),
        ("flags", "'-DONE=(1 + 0)'\r\n-MMD -MP\n"),
    ]);
    assert!(
        shell.run("raddle cc -E -P @flags a.c").ends_with("#pragma pack(1)\nint x = - -(1 + 0);\nint y = absent;\n")
    );
    assert_eq!(
        shell.run("raddle cc -c @flags -Dabsent=0 a.c -o 'o$.o' && cat o*.d"),
        "o$$.o: a.c \\\n a\\ b.h\na\\ b.h:\n"
    );
    assert!(shell.attempt("raddle cc -E @flags a.c -o a.i && raddle cc -c a.i").2.starts_with("a.c:6:"));
    assert!(shell.run("raddle cc -dM -E -std=c99 - < /dev/null").contains("#define __STDC_VERSION__ 199901L\n"));
    for (level, name) in [("-O0", "NO_INLINE"), ("-Os", "OPTIMIZE")] {
        let line = format!("raddle cc -dM -E {level} - < /dev/null | grep -o -e OPTIMIZE -e NO_INLINE");
        assert_eq!(shell.run(&line).trim(), name);
    }
}

#[test]
fn pragmas_make_symbols_weak_and_hidden() {
    let source = "int absent(void);\n#pragma weak absent\n#pragma GCC visibility push(hidden)\nint inner;\n\
        __attribute__((visibility(\"default\"))) int chosen;\n#pragma GCC visibility pop\n\
        int main(void) { return absent ? absent() : 0; }";
    let line = "raddle cc -O2 -rdynamic a.c && ./a.out && nm -Dj a.out | grep -x -e inner -e chosen -e main";
    assert_eq!(Shell::with(&[("a.c", source)]).run(line), "chosen\nmain\n");
}

#[test]
fn a_named_warning_outranks_werror() {
    let shell = Shell::with(&[("a.c", "int main(void) { return late(); } int late(void) { return 0; }")]);
    assert_eq!(shell.run("raddle cc -Wno-implicit-function-declaration -Werror a.c"), "");
    assert_eq!(shell.attempt("raddle cc -Werror -Wno-error=implicit-function-declaration a.c").0, 0);
    assert_eq!(shell.attempt("raddle cc -Werror=implicit-function-declaration a.c").0, 1);
}

#[test]
fn conversions_get_the_warnings_that_gcc_gives() {
    let start = "#define _GNU_SOURCE\n#include <netinet/in.h>\n#include <old.h>\nenum e { E }; struct s; struct t;\n";
    let cases = [
        "char **a; const char **b = a;",
        "long *a; long long *b = a;",
        "struct s *a; struct t *b = a;",
        "int (*a)(char *); int (*b)(void *) = a;",
        "int a[2][3]; int (*b)[4] = a;",
        "int a[3]; int *b = &a;",
        "_Bool *a; char *b = a;",
        "enum e *a; int *b = a;",
        "int *a; long b = a;",
        "int b = (void *)0;",
        "char *a = 1;",
        "char *a; const unsigned char *b = a; signed char *c = a; void *d = b ? a : 0; int *e = d;",
        "int a[2][3]; const int (*b)[3] = a; int (*c)[] = a;",
        "enum e *a; unsigned *b = a; int (*c)(int); int (*d)() = c; void *e = c;",
        "struct sockaddr_in a; bind(0, &a, 0);",
        "int *a; char *b; __sync_lock_test_and_set(&a, b);",
        "int a = {1, 2};",
    ];
    let source =
        start.to_owned() + &String::from_iter(cases.iter().zip(0..).map(|(it, n)| format!("void f{n}() {{ {it} }}\n")));
    let silenced = "#pragma GCC diagnostic ignored \"-Wint-conversion\"\nchar *a = 1;";
    let shell = Shell::with(&[("a.c", &source), ("old.h", "static char *old = 1;"), ("silenced.c", silenced)]);
    let named = |compiler| {
        shell.run(&format!("{compiler} -isystem . -c a.c 2>&1 | sed -n 's/^\\([a-z.]*:[0-9]*\\).*\\[-Win/\\1 /p'"))
    };
    assert_eq!((named("raddle cc"), named("gcc").lines().count()), (named("gcc"), 11));
    let line = "raddle cc -c -isystem . -Werror -Wno-int-conversion -Wno-incompatible-pointer-types a.c";
    assert!(shell.attempt(line).2.contains("[-Wexcess-initializers]"));
    shell.run(&format!("{line} -Wno-excess-initializers silenced.c && raddle cc -c -Werror silenced.c"));
}

#[test]
fn a_wide_vector_is_refused_where_gcc_would_pass_it_otherwise() {
    let start = "typedef float V __attribute__((vector_size(32))); struct W { V v[1]; }; struct Two { V a, b; };\n\
                 static V own(V v) { return v + v; } V other(V); void old(), many(int, ...);\n";
    let cases = [
        ("-mavx2", "V f(void) { return (V){0}; }", true),
        ("-march=haswell", "void f(struct W w) {}", true),
        ("-march=x86-64-v3", "void f(V *v) { other(*v); }", true),
        ("-mavx -march=core2", "void f(V *v) { old(*v); }", true),
        ("-mavx", "void *address = own;", true),
        ("", "__attribute__((target(\"sse2,avx2\"))) void f(V v) {}", true),
        ("", "_Pragma(\"GCC target(\\\"arch=znver2\\\")\") void f(V v) {}", true),
        ("-mavx", "void f(V *v, struct Two t) { many(sizeof other(*v), own(*v)); }", false),
        ("-march=x86-64-v2", "V f(V v) { return v; }", false),
        ("-mno-avx -march=native", "V f(V v) { return v; }", false),
    ];
    for (flags, line, is_refused) in cases {
        let (status, _, messages) =
            Shell::with(&[("a.c", &[start, line].concat())]).attempt(&format!("raddle cc -c {flags} a.c"));
        let names_it = messages.starts_with("a.c:3:") && messages.contains("registers of AVX");
        assert_eq!((status != 0, names_it), (is_refused, is_refused), "{flags} {line}: {messages}");
    }
}

#[test]
fn it_takes_what_clang_makes() {
    let (shell, clang) = (Shell::with(&[("hello.c", HELLO)]), raddle_judges::llvm("clang"));
    for (flag, file) in [("-S", "hello.ll"), ("-c", "hello.bc")] {
        let line = format!("{} -O2 -emit-llvm {flag} hello.c && raddle cc {file} && ./a.out x", clang.display());
        assert_eq!(shell.run(&line), "2 x\n");
    }
}

#[test]
fn ir_keeps_its_constructors_sections_and_visibility() {
    let source = "#include <stdio.h>\n#define WITH(...) __attribute__((__VA_ARGS__))\n\
        WITH(constructor) static void c(void) { putchar('c'); } WITH(constructor(200)) static void b(void) { putchar('b'); }\n\
        WITH(constructor(101)) static void a(void) { putchar('a'); }\n\
        WITH(destructor(101)) static void z(void) { putchar('z'); } WITH(destructor) static void y(void) { putchar('y'); }\n\
        WITH(section(\"list\"), visibility(\"hidden\")) char first = '1'; WITH(section(\"list\")) char second = '2';\n\
        WITH(section(\"code\"), visibility(\"hidden\")) void secret(void) {}\n\
        extern char __start_list[], __stop_list[], __start_code[];\n\
        int main(void) { printf(\"%d%d\", (int)(__stop_list - __start_list), (long)secret - (long)__start_code == 0); }";
    let (shell, clang) = (Shell::with(&[("a.c", source)]), raddle_judges::llvm("clang"));
    for (flag, file, level) in [("-S", "a.ll", "-O0"), ("-c", "a.bc", "-O2")] {
        shell.run(&format!("{} -emit-llvm {flag} a.c && raddle cc {level} -rdynamic {file}", clang.display()));
        assert_eq!(shell.run("./a.out && nm -Dj a.out | grep -x -e first -e second -e secret"), "abc21yzsecond\n");
    }
}

#[test]
fn a_result_that_fits_no_registers_goes_through_memory() {
    let wide = "{ i8, i64, i64, i64, double, x86_fp80, <32 x i64> }";
    let callee = format!(
        "define {wide} @make(i64 %a, i64, i64, i64, i64, i64 %f) noinline {{\n\
         %x = insertvalue {wide} zeroinitializer, i64 %a, 1\n%v = insertelement <32 x i64> zeroinitializer, i64 %f, i32 31\n\
         %y = insertvalue {wide} %x, <32 x i64> %v, 6\nret {wide} %y\n}}\n\
         define {wide} @pass(i64 %a) {{\n\
         %r = tail call {wide} @make(i64 %a, i64 0, i64 0, i64 0, i64 0, i64 2)\nret {wide} %r\n}}"
    );
    let caller = format!(
        "declare {wide} @pass(i64)\ndefine i64 @main() {{\n%r = call {wide} @pass(i64 40)\n\
         %a = extractvalue {wide} %r, 1\n%v = extractvalue {wide} %r, 6\n%f = extractelement <32 x i64> %v, i32 31\n\
         %s = add i64 %a, %f\nret i64 %s\n}}"
    );
    let shell = Shell::with(&[("callee.ll", &callee), ("caller.ll", &caller)]);
    let clang = &*format!("{} -w", raddle_judges::llvm("clang").display());
    for (first, second) in [("raddle cc", clang), ("raddle cc -O2", "raddle cc"), (clang, "raddle cc -O2")] {
        let line = format!("{first} -c callee.ll && {second} -c caller.ll && raddle cc calle?.o && ./a.out");
        assert_eq!(shell.attempt(&line).0, 42, "{line}");
    }
}

#[test]
fn assembly_goes_through_the_preprocessor() {
    let header = "#ifdef __ASSEMBLER__\n#define ENTRY(name) .globl name; name:\n#else\nint sum(void);\n#endif\n";
    let assembly = "#include \"sum.h\"\n#define NOTHING\n#define ADD(value, to) addl $value, %e ## to # adds\n\
        #define LOCAL(name) .L ## name\n# It's a comment.\n# 2 is one too.\n#pragma pack(1)\n\
        ENTRY(sum)\nNOTHING movl $FIRST, %eax /* over\ntwo lines */\nADD(2,\n ax)\njmp LOCAL(1)\nud2\n\
        LOCAL(1): jmp near.1\nnear.1: addl \\\n$'a'-96, %eax // one\nret\nLAST\n";
    let shell = Shell::with(&[
        ("sum.h", header),
        ("sum.S", assembly),
        ("main.c", "#include \"sum.h\"\nint main(void) { return sum(); }"),
    ]);
    for compiler in ["gcc", "raddle cc"] {
        shell.run(&format!("{compiler} -c -MMD -DFIRST=39 -DLAST= -Wa,--noexecstack sum.S && raddle cc main.c sum.o"));
        assert_eq!(shell.attempt("grep -q sum.h sum.d && rm sum.d && ./a.out").0, 42);
    }
    let (status, _, messages) = shell.attempt("raddle cc -c -x assembler-with-cpp -DLAST=frobnicate sum.S");
    assert!(status == 1 && messages.contains("sum.S:19: Error"), "{messages}");
}

#[test]
fn assembly_outside_of_functions_gives_symbols_their_versions() {
    let library = "__thread int own = 1; static __thread int calls; int tentative;\n\
        static int old(void) { return 1; }\nint new(void) { return ++own + ++calls + tentative; }\n\
        __asm__(\".symver new, get@@V1; .globl older; .set older, old\");";
    let shell = Shell::with(&[
        ("library.c", library),
        ("map", "V1 { global: get; older; local: *; };"),
        ("main.c", "int get(void), older(void); int main(void) { return get() + older(); }"),
    ]);
    for flags in ["-g -fcommon", "-O2"] {
        shell.run(&format!("raddle cc {flags} -fPIC -shared library.c -Wl,--version-script=map -o libl.so"));
        assert_eq!(shell.attempt("raddle cc main.c -L. -ll -Wl,-rpath,. && ./a.out").0, 4);
    }
    assert!(shell.attempt("raddle run library.c").2.contains("as at library.c:4, needs `raddle cc`"));
}

#[test]
fn a_failure_says_why_and_leaves_files_as_they_were() {
    let shell = Shell::with(&[
        ("good.c", HELLO),
        ("bad.c", "int f(void) { return x; }"),
        ("lacking.c", "int main(void) { return absent(); }"),
        ("asm.c", "void f(void) {\n  __asm__(\"frobnicate\");\n}"),
        ("order.c", "#pragma scalar_storage_order big-endian\n"),
        ("wraps.c", "__attribute__((optimize(\"-fwrapv\"))) int f(void);"),
        ("leaves.c", "void g(int *);\nvoid f(void) { { [[gnu::cleanup(g)]] int x; goto *&&out; } out:; }"),
        ("outer.c", "int x;\n__asm__(\"frobnicate\");"),
        ("good.o", "precious"),
        ("a.out", "precious"),
    ]);
    let cases = [
        ("-c good.c bad.c", "bad.c:1:22: error: `x` is not declared"),
        ("lacking.c", "undefined reference to `absent'"),
        ("-Werror lacking.c", "warnings count as errors"),
        ("asm.c", "asm.c:2:3: error: the assembler refuses this"),
        ("order.c", "`#pragma scalar_storage_order big-endian` is not supported"),
        ("wraps.c", "`optimize` with an option that changes what code means"),
        ("leaves.c", "leaves.c:2:45: error: this `goto` may leave the scope of a `cleanup`"),
        ("outer.c", "outside of functions: outer.c:2: no such instruction"),
        ("-m32 good.c", "the option `-m32` is not supported"),
        ("-c good.c -o good.c", "this is an input too"),
    ];
    for (arguments, message) in cases {
        let (status, _, messages) = shell.attempt(&format!("raddle cc {arguments}"));
        assert!(status == 1 && messages.contains(message), "{arguments}: {messages}");
        assert_eq!(shell.run("cat good.o a.out"), "preciousprecious");
    }
}

#[test]
fn a_program_that_brings_its_own_library_gets_no_calls_of_it() {
    let fill =
        "__attribute__((noinline)) void fill(char *p, char c, long n) { for (long i = 0; i < n; i++) p[i] = c; }";
    let own = format!("{fill} void *memset(void *p, int c, unsigned long n) {{ fill(p, c, n); return p; }}");
    let puts = "int printf(const char *, ...); int puts(const char *s) { printf(\"%s\\n\", s); return 0; }";
    let shell = crate::Shell::with(&[("bare.c", fill), ("own.c", &own), ("puts.c", puts)]);
    let ir = |options| shell.run(&format!("raddle cc -O3 -S -emit-llvm {options} -o -"));
    assert!(ir("bare.c").contains("llvm.memset"));
    for options in ["-ffreestanding bare.c", "-fno-builtin-memset bare.c", "own.c"] {
        assert!(!ir(options).contains("llvm.memset"), "{options}");
    }
    assert_eq!(ir("-fpasses=simplify-libcalls puts.c").matches("@puts").count(), 1);
}
