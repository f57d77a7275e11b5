//! Holds the command to `docs/limits.md`: it takes what is within a limit, and refuses what is past it, under a cap on memory.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;

use crate::project::Build;
use crate::system::{self, Clock};

const CAP_KILOBYTES: u64 = 2 << 20;
/// What a refusal should take at most. It is reported, and is no failure: machines differ.
const TARGET_SECONDS: f64 = 1.0;

#[derive(Args)]
pub struct Options {
    /// Only the limits whose names contain this
    #[arg(long, value_name = "SUBSTRING", default_value = "")]
    filter: String,
    #[command(flatten)]
    build: Build,
}

impl Options {
    pub fn all(build: Build) -> Self {
        Self { filter: String::new(), build }
    }
}

struct Limit {
    name: &'static str,
    /// The command's words. The input goes in the file that the first with a dot names, or else in place of `@`.
    command: &'static str,
    input: fn(usize) -> String,
    /// A size that is taken, and one that is refused.
    sizes: [usize; 2],
    /// A part of the refusal.
    says: &'static str,
}

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|index| line(index, index - 1) + "\n").collect()
}

const IR: &str = "compile in.ll";
const C: &str = "cc -c in.c";
const CUDA: &str = "compile in.cu";
const LAUNCH: &str = "launch in.ptx --grid 1 --block 1";
const PTX: &str = ".version 7.0\n.target sm_75\n.address_size 64\n";

#[rustfmt::skip]
const LIMITS: &[Limit] = &[
    Limit { name: "IR: nesting of types", command: IR, sizes: [120, 1_000_000], says: "128",
        input: |n| format!("@g = global {} zeroinitializer", nest("[1 x ", "i8", "]", n)) },
    Limit { name: "IR: nesting of named types", command: IR, sizes: [120, 100_000], says: "128",
        input: |n| format!("%t0 = type {{ i8 }}\n{}@g = global %t{n} zeroinitializer", lines(n, |a, b| format!("%t{a} = type {{ %t{b} }}"))) },
    Limit { name: "IR: nesting of constants", command: IR, sizes: [120, 100_000], says: "128",
        input: |n| format!("@a = global i8 0\n@g = global ptr {}", nest("getelementptr (i8, ptr ", "@a", ", i64 1)", n)) },
    Limit { name: "IR: fields of a value", command: IR, sizes: [4096, 1 << 32], says: "4096",
        input: |n| format!("define void @f(ptr %p, ptr %q) {{\n%v = load [{n} x i32], ptr %p\nstore [{n} x i32] %v, ptr %q\nret void\n}}") },
    Limit { name: "IR: expansion of aggregates", command: IR, sizes: [10, 20_000], says: "expand to more than",
        input: |n| format!("define void @f(ptr %p) {{\n{}ret void\n}}", lines(n, |a, _| format!("%v{a} = load [4096 x i32], ptr %p"))) },
    Limit { name: "IR: initializers", command: IR, sizes: [1 << 16, 1 << 40], says: "initializ",
        input: |n| format!("@g = global {{ [{n} x i8], i8 }} {{ [{n} x i8] zeroinitializer, i8 1 }}") },
    Limit { name: "IR: size of an object", command: IR, sizes: [1 << 30, 1 << 60], says: "large",
        input: |n| format!("@g = global [{n} x i8] zeroinitializer") },
    Limit { name: "C: nesting of expressions", command: C, sizes: [4_000, 1_000_000], says: "10000",
        input: |n| format!("int f(int x) {{ return {}; }}", nest("(", "x", ")", n)) },
    Limit { name: "C: nesting of statements", command: C, sizes: [4_000, 1_000_000], says: "10000",
        input: |n| format!("void f(void) {}", nest("{", "", "}", n)) },
    Limit { name: "C: nesting of types", command: C, sizes: [990, 1_000_000], says: "1000",
        input: |n| format!("int {}p;", "*".repeat(n)) },
    Limit { name: "C: nesting of headers", command: C, sizes: [190, 1_000], says: "200",
        input: |n| format!("#if __INCLUDE_LEVEL__ < {n}\n#include \"in.c\"\n#endif\n") },
    Limit { name: "C: nesting of calls of macros", command: C, sizes: [1_000, 100_000], says: "macros",
        input: |n| format!("#define F(x) x\nint x = {};", nest("F(", "1", ")", n)) },
    Limit { name: "C: nesting in `#if`", command: C, sizes: [120, 1_000_000], says: "nest",
        input: |n| format!("#if {}\n#endif\n", nest("(", "1", ")", n)) },
    Limit { name: "C: tokens from macros", command: C, sizes: [16, 60], says: "tokens",
        input: |n| format!("#define M0 1,\n{}int a[] = {{ M{n} }};", lines(n, |a, b| format!("#define M{a} M{b} M{b}"))) },
    Limit { name: "C: macros that leave nothing", command: C, sizes: [16, 60], says: "tokens",
        input: |n| format!("#define M0\n{}M{n} int a;", lines(n, |a, b| format!("#define M{a} M{b} M{b}"))) },
    Limit { name: "C: tokens from arguments", command: C, sizes: [16, 60], says: "tokens",
        input: |n| format!("#define D(x) x+x\nint a = {};", nest("D(", "1", ")", n)) },
    Limit { name: "C: text from `##`", command: C, sizes: [16, 60], says: "macros",
        input: |n| format!("#define P(x) x##x\n#define D(x) P(x)\nint {};", nest("D(", "a", ")", n)) },
    Limit { name: "C: text from `#`", command: C, sizes: [16, 60], says: "macros",
        input: |n| format!("#define S(x) #x\n#define D(x) S(x)\nchar *a = {};", nest("D(", "a", ")", n)) },
    Limit { name: "C: a range of initializers", command: C, sizes: [1 << 16, 1 << 30], says: "values",
        input: |n| format!("int a[] = {{ [0 ... {n}] = 1 }};") },
    Limit { name: "C: reach of an initializer", command: C, sizes: [1 << 20, 1 << 40], says: "bytes",
        input: |n| format!("char a[] = {{ [{n}] = 1 }};") },
    Limit { name: "CUDA: depth of templates", command: CUDA, sizes: [800, 1_000_000], says: "900",
        input: |n| format!("template <int N> struct A {{ static const int v = A<N - 1>::v + 1; }};\n\
            template <> struct A<0> {{ static const int v = 0; }};\n__device__ int x = A<{n}>::v;") },
    Limit { name: "CUDA: instances of a template", command: CUDA, sizes: [12, 40], says: "16384",
        input: |n| format!("template <int N, long M> struct A {{ static const int v = A<N - 1, 2 * M>::v | A<N - 1, 2 * M + 1>::v; }};\n\
            template <long M> struct A<0, M> {{ static const int v = 0; }};\n__device__ int x = A<{n}, 0>::v;") },
    Limit { name: "CUDA: steps of `constexpr`", command: CUDA, sizes: [100_000, 1 << 40], says: "steps",
        input: |n| format!("constexpr long f() {{ long s = 0; for (long i = 0; i < {n}; i++) s ^= i; return s; }}\nstatic_assert(f() >= 0);") },
    Limit { name: "CUDA: depth of `constexpr`", command: CUDA, sizes: [10_000, 1 << 30], says: "deep",
        input: |n| format!("constexpr int f(int n) {{ return n ? 1 + f(n - 1) : 0; }}\nstatic_assert(f({n}));") },
    Limit { name: "Lisp: nesting of forms", command: "run in.lisp", sizes: [900, 1_000_000], says: "deep",
        input: |n| nest("(+ 1 ", "1", ")", n) },
    Limit { name: "Lisp: a macro that never ends", command: "run in.lisp", sizes: [9_000, 1 << 40], says: "10000",
        input: |n| format!("(defmacro m [n] (if (= n 0) 0 `(m ~(- n 1))))\n(m {n})") },
    Limit { name: "Lisp: syntax-quotes in each other", command: "run in.lisp", sizes: [4, 40], says: "100000",
        input: |n| nest("`", "x", "", n) },
    Limit { name: "PTX: nesting of expressions", command: LAUNCH, sizes: [30, 1_000_000], says: "deep",
        input: |n| format!("{PTX}.global .u32 g = {};\n.entry k() {{ ret; }}", nest("(", "1", ")", n)) },
    Limit { name: "PTX: registers", command: LAUNCH, sizes: [1_000_000, 1 << 40], says: "in.ptx",
        input: |n| format!("{PTX}.entry k() {{ .reg .b32 %r<{n}>; ret; }}") },
    Limit { name: "nesting of a query", command: "query other.c @", sizes: [200, 50_000], says: "parentheses",
        input: |n| nest("(", "call", ")", n) },
    Limit { name: "nesting of a pipeline", command: "opt other.c --passes @", sizes: [30, 10_000], says: "nest",
        input: |n| nest("fixpoint(", "dce", ")", n) },
];

pub fn run(options: &Options) -> Result<()> {
    let (raddle, folder, mut failures) = (options.build.finish()?.command, tempfile::tempdir()?, 0);
    println!("| limit | within it | past it | target: {TARGET_SECONDS} s |\n|---|--:|--:|---|");
    for limit in LIMITS.iter().filter(|limit| limit.name.contains(&options.filter)) {
        let mut seconds = [0.0; 2];
        for (status, size) in limit.sizes.into_iter().enumerate() {
            let (input, words) = ((limit.input)(size), limit.command.split(' '));
            let file = words.clone().find(|word| word.contains('.')).expect("each has a file");
            fs::write(folder.path().join(file), if limit.command.contains('@') { "int f(void);" } else { &input })?;
            let mut command = Command::new("sh");
            command.args(["-c", &format!("ulimit -d {CAP_KILOBYTES} && exec timeout 60 \"$@\""), "sh"]).arg(&raddle);
            command.args(words.map(|word| if word == "@" { &input } else { word })).current_dir(&folder);
            let (output, elapsed) = system::time(|| command.output());
            let (output, taken) = (output?, elapsed.by(Clock::Wall));
            let said = String::from_utf8_lossy(&output.stderr);
            if output.status.code() != Some(status as i32) || (status == 1 && !said.contains(limit.says)) {
                eprintln!(
                    "{}, at {size}: {}\n{}",
                    limit.name,
                    output.status,
                    String::from_iter(said.chars().take(300))
                );
                failures += 1;
            }
            seconds[status] = taken;
        }
        let verdict = if seconds[1] <= TARGET_SECONDS { "met" } else { "missed" };
        println!("| {} | {:.2} s | {:.2} s | {verdict} |", limit.name, seconds[0], seconds[1]);
    }
    ensure!(failures == 0, "{failures} inputs were not taken or refused as they should be");
    Ok(())
}
