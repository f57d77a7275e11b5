//! Bad input gets a clear error, soon.

use super::{log, run, spellings, text};
use crate::diagnostics::{self, Diagnostic, Severity};
use crate::{Dialect, Options};

fn first_line(source: &str) -> String {
    log(&run(source, &Options::default())).lines().next().unwrap_or_default().to_owned()
}

#[test]
fn each_error_has_its_place() {
    for (source, expected) in [
        ("#frob", "1:2: error: there is no directive `#frob`"),
        ("#error don't  do /**/ it", "1:2: error: #error don't  do /**/ it"),
        ("#warning mind  this", "1:2: warning: #warning mind this [-Wcpp]"),
        ("#define", "1:8: error: expected the name of a macro, found the end of the line"),
        ("#define f(a,a)", "1:13: error: the parameter `a` stands twice"),
        ("#define f(a b)", "1:13: error: expected `,` or `)`, found `b`"),
        ("#define f(a) #b", "1:15: error: expected a parameter after `#`, found `b`"),
        ("#define f a ##", "1:13: error: `##` needs a token on each side"),
        ("#define f + ## -\nf", "1:11: error: `##` joins `+` and `-`, which make no token"),
        ("#define a 1\n#define a 2", "2:9: warning: `a` is defined again, differently [-Wmacro-redefined]"),
        ("#define f(a)\nf(1,2)", "2:1: error: the macro `f` takes 1 argument, but gets 2"),
        ("#define f(a,b,...)\nf(1)", "2:1: error: the macro `f` takes at least 2 arguments, but gets 1"),
        ("#define f(a)\nf(1", "2:1: error: the arguments of the macro `f` never end"),
        ("#if 1 / 0\n#endif", "1:7: error: this condition divides by zero"),
        ("#if 1.5\n#endif", "1:5: error: expected an integer of at most 64 bits, found `1.5`"),
        ("#if (1\n#endif", "1:7: error: expected `)`, found the end of the line"),
        ("#if f(1)\n#endif", "1:5: error: this is called like a macro, but is none"),
        ("#if defined\n#endif", "1:12: error: expected the name of a macro after `defined`, found the end of the line"),
        ("#if 0", "1:2: error: this `#if` has no `#endif`"),
        ("#endif", "1:2: error: this `#endif` has no `#if`"),
        ("#if 0\n#else\n#elif 1\n#endif", "3:2: error: this `#elif` follows the `#else`"),
        ("#include x", "1:10: error: expected the name of a header, as \"name\" or <name>"),
        ("#include <no/such.h>", "1:10: error: cannot find the header `no/such.h`; name its folder with -I"),
        ("#line x", "1:7: error: expected the number of a line, found `x`"),
        ("a /* b", "1:3: error: this comment never ends"),
        ("_Pragma(1)", "1:1: error: `_Pragma` takes one string"),
    ] {
        assert_eq!(first_line(source), format!("test.c:{expected}"));
    }
}

#[test]
fn it_goes_on_after_an_error() {
    let result = run("a\n#frob\nb\n#if )\nc\n#else\nd\n#endif\n#include <no/such.h>\ne", &Options::default());
    assert_eq!(spellings(&result.tokens, &result.names), ["a", "b", "d"]);
    assert_eq!((result.diagnostics.len(), result.is_cut_short), (3, true));
}

#[test]
fn messages_show_the_trail_of_macros() {
    let render = |source: &str| {
        let result = run(source, &Options::default());
        let error = Diagnostic::new(Severity::Error, result.tokens[0], "no".to_owned());
        diagnostics::render(&[error], &result.origins, &result.names, crate::Dialect::C).remove(0).text
    };
    let expected = "\
test.c:1:11: error: no
    #define A bad
              ^
test.c:2:11: note: in the expansion of `A`
    #define B A
              ^
other.c:9:2: note: in the expansion of `B`
     B
     ^
";
    assert_eq!(render("\u{feff}#define A bad\n#define B A\n#line 9 \"other.c\"\n\tB"), expected);
    assert_eq!(render("__INT_MAX__"), "test.c:1:1: error: no\n    __INT_MAX__\n    ^\n");

    let chain: String = (0..20).map(|level| format!("#define M{} M{level}\n", level + 1)).collect();
    let long = render(&format!("{chain}M20"));
    assert_eq!(long.matches("note:").count(), 7);
    assert!(long.contains("note: in the expansions of 14 more macros") && long.contains("`M20`"), "{long}");
}

#[test]
fn depth_costs_no_stack_and_has_limits() {
    let test = || {
        let nested = |depth| format!("#define f(x) x\n{}1{}", "f(".repeat(depth), ")".repeat(depth));
        assert_eq!(text(nested(1000)), "1");
        assert!(first_line(&nested(2100)).ends_with("calls of macros nest more than 2000 deep"));
        let chain: String = (0..20_000).map(|level| format!("#define M{} M{level}\n", level + 1)).collect();
        assert_eq!(text(format!("{chain}M20000")), "M0");
        assert_eq!(text(format!("{}a\n{}", "#if 1\n".repeat(20_000), "#endif\n".repeat(20_000))), "a");
        assert!(first_line(&format!("#if {}", "(-".repeat(20_000))).ends_with("this condition nests too deeply"));
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn growth_has_a_limit() {
    let nested = format!("{}a{}", "f(".repeat(60), ")".repeat(60));
    for body in ["x x", "g(x)"] {
        let line = first_line(&format!("#define g(x) x ## x\n#define f(x) {body}\n{nested}"));
        assert!(line.ends_with("macros and headers make more than 33554432 tokens"), "{line}");
    }
}

#[test]
fn nonsense_always_ends_with_a_readable_log() {
    const PIECES: &str = "\n#define f(|\n#define g |\n#define f(x,...) |\n#undef f|\n#if |\n#elif |\n#else|\
        \n#endif|\n#line |\n#pragma unroll |\n#include |f|f(|g|x|(|)|)|,|#|##|...|__VA_ARGS__|__VA_OPT__(|defined|\
        _Pragma(|\"a\"|\"|'|1|<|>|/*|*/|//|\\|\\\n|\n|\n| |\
        __has_include(|__LINE__|R\"(|?|:|-|/|é|\"pop_macro(\\\"f\\\")\"";
    let pieces: Vec<_> = PIECES.split('|').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..4000 {
        let source: String = (0..random.usize(..40)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let dialect = if round % 8 == 0 { Dialect::Cuda } else { Dialect::C };
        let result = run(&source, &Options { dialect, ..Options::default() });
        let ends = result.tokens.iter().filter(|token| token.kind == raddle_syntax::TokenKind::End).count();
        assert_eq!(ends, 1, "{source}");
        assert_eq!(log(&result).is_empty(), result.diagnostics.is_empty(), "{source}");
    }
}
