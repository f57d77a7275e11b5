//! Token for token, the same as `gcc -E`.

use std::fmt::Write;
use std::process::Command;

use super::{lexed, log, run, spellings};
use crate::Options;

const HEADERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include/c");

/// The two compilers know different attributes.
const SAME_ANSWERS: &str =
    "#undef __has_attribute\n#undef __has_builtin\n#undef __has_extension\n#undef __has_feature\n";

/// gcc with our macros and our headers.
fn gcc(arguments: &[&str], source: &str) -> Result<Vec<u8>, String> {
    let mut command = Command::new("gcc");
    command.args(["-w", "-undef", "-nostdinc", "-include", "__raddle_predefined.h", "-I", HEADERS]);
    command.args(["-I/usr/include/x86_64-linux-gnu", "-I/usr/include"]).args(arguments).args(["-xc", "-"]);
    raddle_judges::judge(&mut command, source.as_bytes()).map(|output| output.stdout)
}

#[track_caller]
fn agree(source: &str) {
    let source = format!("{SAME_ANSWERS}{source}");
    let theirs = String::from_utf8(gcc(&["-E", "-P"], &source).unwrap()).unwrap();
    let theirs: Vec<_> = theirs.lines().filter(|line| !line.trim_start().starts_with("#pragma")).collect();
    let theirs = lexed(theirs.join("\n").as_bytes());
    let result = run(&source, &Options::default());
    assert_eq!(log(&result), "");
    let ours = spellings(&result.tokens, &result.names);
    let same = ours.iter().zip(&theirs).take_while(|(ours, theirs)| ours == theirs).count();
    let near = |tokens: &[String]| tokens[same.saturating_sub(10)..tokens.len().min(same + 10)].join(" ");
    assert_eq!(near(&ours), near(&theirs));
}

#[test]
fn on_tricky_macros() {
    agree(include_str!("tricky.c"));
}

const LIBRARY: &str = "assert complex ctype dirent dlfcn errno fcntl fenv float inttypes iso646 limits locale math \
    netdb poll pthread setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string \
    sys/mman sys/socket sys/stat sys/time sys/wait time uchar unistd wchar wctype";

fn includes() -> String {
    LIBRARY.split_whitespace().map(|name| format!("#include <{name}.h>\n")).collect::<Vec<_>>().concat()
}

#[test]
fn on_the_c_library() {
    agree(&includes());
    agree(&format!(
        "#define _GNU_SOURCE\n{}isnan(x) UINT64_C(1) PRIx64 PATH_MAX LLONG_MIN errno FD_SET(1, s)",
        includes()
    ));
}

/// gcc with its own macros prints what ours should be, and compiles a use of our headers.
#[test]
fn on_what_our_headers_say() {
    let mut source = String::new();
    for line in crate::preprocess::predefined::C.lines() {
        let Some((name, body)) = line.strip_prefix("#define ").and_then(|line| line.split_once(' ')) else { continue };
        if name.ends_with("_TYPE__") {
            _ = writeln!(source, "_Static_assert(__builtin_types_compatible_p({name}, {body}), \"\");");
        } else if !["(", "GNUC_", "VERSION", "raddle"].iter().any(|ours| name.contains(ours)) {
            _ = writeln!(source, "_Static_assert(_Generic({name}, __typeof__({body}): {name} == {body}), \"\");");
        }
    }
    raddle_judges::judge(Command::new("gcc").args(["-fsyntax-only", "-xc", "-"]), source.as_bytes()).unwrap();

    let uses = "atomic_long n; _Atomic double d; atomic_flag flag = ATOMIC_FLAG_INIT;
        long f(long old) {
            atomic_store(&d, atomic_exchange(&d, atomic_load(&d)));
            atomic_flag_clear(&flag);
            return atomic_compare_exchange_weak(&n, &old, 1) + atomic_fetch_add(&n, 2) + offsetof(div_t, rem);
        }
        _Static_assert(alignof(max_align_t) == 16 && UINT_MAX == -1u && LLONG_MIN < 0 && DBL_DIG == 15, \"\");";
    // For gcc 4.2, glibc defines types whose names have since become keywords.
    let renamed = ["-D_Float32=f32", "-D_Float64=f64", "-D_Float32x=f32x", "-D_Float64x=f64x", "-fsyntax-only"];
    gcc(&renamed, &(includes() + uses)).unwrap();
}

#[test]
fn on_random_conditions() {
    fn expression(random: &mut fastrand::Rng, depth: u32) -> String {
        let mut pick = |choices: &'static str| random.choice(choices.split(' ').collect::<Vec<_>>()).unwrap();
        let leaf =
            pick("0 1 2 63 64 7u 0U 010 0b11 0x8000000000000000 9223372036854775807 x 'a' '\\377' 'ab' L'é' u'\\x80'");
        let (unary, binary) = (pick("- ~ ! +"), pick("+ - * << >> < > <= >= == != & | ^ && || ,"));
        let (divide, shape) = (pick("/ %"), if depth == 0 { 0 } else { random.u32(..8) });
        let mut operand = || expression(random, depth - 1);
        match shape {
            0 => leaf.to_owned(),
            1 => format!("{unary} {}", operand()),
            2 => format!("({} ? {} : {})", operand(), operand(), operand()),
            3 => format!("{} {divide} (({}) | 1)", operand(), operand()),
            4 => format!("({})", operand()),
            _ => format!("{} {binary} {}", operand(), operand()),
        }
    }
    let mut random = fastrand::Rng::with_seed(2);
    let mut source = String::new();
    for index in 0..2000 {
        let value = expression(&mut random, 3);
        _ = writeln!(source, "#if ({value}) < 0\nnegative\n#elif ({value}) % 3\n{index}\n#endif");
    }
    agree(&source);
}

#[test]
fn on_random_macros() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut soup = |choices: &'static str| {
        let choices: Vec<_> = choices.split('|').collect();
        (0..random.usize(..5)).map(|_| choices[random.usize(..choices.len())]).collect::<Vec<_>>().join(" ")
    };
    let mut source = String::new();
    for _ in 0..600 {
        for name in ["A", "B"] {
            _ = writeln!(source, "#undef {name}\n#define {name} {}", soup("A|B|f|g|f(A)|g(B,f)|(A)|1|()"));
        }
        for name in ["f", "g"] {
            let body = "A|B|f|g|x|x|(x)|f(x)|g(__VA_ARGS__)|__VA_ARGS__|__VA_OPT__(x f)|(1,##__VA_ARGS__)|f##1";
            _ = writeln!(source, "#undef {name}\n#define {name}(x, ...) {}", soup(body));
        }
        _ = writeln!(source, "{};", soup("A|B|f|g|f(A)|g(f,B)|(g)|f(g(A),1)|g()|(B,)|f(f)"));
    }
    agree(&source);
}
