//! The preprocessor, against the standard's examples and against gcc.

mod errors;
mod files;
mod gcc;

use raddle_base::{Position, Source};
use raddle_syntax::{Lexer, Names, Token};

use super::builtins::{Builtin, moment};
use super::{Preprocessed, lexicon, preprocess};
use crate::{Dialect, Macro, Options, diagnostics, words};

fn run(source: impl AsRef<[u8]>, options: &Options) -> Preprocessed {
    preprocess("test.c", source.as_ref(), Some(Position::NONE), Names::of(words::ALL), options)
}

fn log(result: &Preprocessed) -> String {
    diagnostics::render(&result.diagnostics, &result.origins, &result.names, Dialect::C)
        .into_iter()
        .map(|report| report.text)
        .collect()
}

fn spellings(tokens: &[Token], names: &Names) -> Vec<String> {
    tokens[..tokens.len() - 1].iter().map(|token| names.show(token.text).into_owned()).collect()
}

/// The tokens of a source that has no error, with a space between them.
#[track_caller]
fn text_with(source: impl AsRef<[u8]>, options: &Options) -> String {
    let result = run(source, options);
    assert_eq!(log(&result), "");
    spellings(&result.tokens, &result.names).join(" ")
}

#[track_caller]
fn text(source: impl AsRef<[u8]>) -> String {
    text_with(source, &Options::default())
}

/// The tokens of a text that is not preprocessed.
fn lexed(text: &[u8]) -> Vec<String> {
    let mut names = Names::of(words::ALL);
    let tokens = Lexer::new(lexicon::of(&Options::default()), Source::detached("", text), 0).tokens(&mut names);
    spellings(&tokens, &names)
}

#[track_caller]
fn check(source: &str, expected: &str) {
    assert_eq!(text(source), lexed(expected.as_bytes()).join(" "));
}

/// The tokens of a CUDA source, without the prelude's.
fn cuda(source: &str, options: Options) -> String {
    let text = text_with(format!("@\n{source}"), &Options { dialect: Dialect::Cuda, ..options });
    text.split_once("@ ").unwrap().1.to_owned()
}

#[test]
fn rescans_as_the_standard_shows() {
    let source = "
        #define x 3
        #define f(a) f(x * (a))
        #undef x
        #define x 2
        #define g f
        #define z z[0]
        #define h g(~
        #define m(a) a(w)
        #define w 0,1
        #define t(a) a
        #define p() int
        #define q(x) x
        #define r(x,y) x ## y
        #define str(x) # x
        f(y+1) + f(f(z)) % t(t(g)(0) + t)(1);
        g(x+(3,4)-w) | h 5) & m
            (f)^m(m);
        p() i[q()] = { q(1), r(2,3), r(4,), r(,5), r(,) };
        char c[2][6] = { str(hello), str() };";
    let expected = r#"
        f(2 * (y+1)) + f(2 * (f(2 * (z[0])))) % f(2 * (0)) + t(1);
        f(2 * (2+(3,4)-0,1)) | f(2 * (~ 5)) & f(2 * (0,1))^m(0,1);
        int i[] = { 1, 23, 4, 5, };
        char c[2][6] = { "hello", "" };"#;
    check(source, expected);
}

#[test]
fn quotes_and_pastes_as_the_standard_shows() {
    let source = r#"
        #define str(s) # s
        #define xstr(s) str(s)
        #define debug(s, t) printf("x" # s "= %d, x" # t "= %s", \
            x ## s, x ## t)
        #define INCFILE(n) vers ## n
        #define glue(a, b) a ## b
        #define xglue(a, b) glue(a, b)
        #define HIGHLOW "hello"
        #define LOW LOW ", world"
        #define t(x,y,z) x ## y ## z
        #define hash_hash # ## #
        #define join(c, d) xstr(c hash_hash d)
        debug(1, 2);
        fputs(str(strncmp("abc\0d", "abc", '\4') // this goes away
            == 0) str(: @\n), s);
        xstr(INCFILE(2).h) glue(HIGH, LOW); xglue(HIGH, LOW)
        t(1,2,3), t(,4,5), t(6,,7), t(8,9,), t(10,,), t(,11,), t(,,12), t(,,) join(x, y)"#;
    let expected = r#"
        printf("x" "1" "= %d, x" "2" "= %s", x1, x2);
        fputs("strncmp(\"abc\\0d\", \"abc\", '\\4') == 0" ": @\n", s);
        "vers2.h" "hello"; "hello" ", world"
        123, 45, 67, 89, 10, 11, 12, "x ## y""#;
    check(source, expected);
}

#[test]
fn variable_arguments_work_as_the_standard_shows() {
    let source = "
        #define F(...) f(0 __VA_OPT__(,) __VA_ARGS__)
        #define G(X, ...) f(0, X __VA_OPT__(,) __VA_ARGS__)
        #define SDEF(sname, ...) S sname __VA_OPT__(= { __VA_ARGS__ })
        #define EMP
        #define H2(X, Y, ...) __VA_OPT__(X ## Y,) __VA_ARGS__
        #define H3(X, ...) #__VA_OPT__(X##X X##X)
        #define H4(X, ...) __VA_OPT__(a X ## X) ## b
        #define H5A(...) __VA_OPT__()/**/__VA_OPT__()
        #define H5B(X) a ## X ## b
        #define H5C(X) H5B(X)
        #define showlist(...) puts(#__VA_ARGS__)
        F(a,b,c) F() F(EMP) G(a,b,c) G(a,) G(a) SDEF(foo); SDEF(bar, 1, 2);
        H2(a, b, c, d) H3(, 0) H4(, 1) H5C(H5A()) showlist(The first, second, and third items.)";
    let expected = r#"
        f(0, a, b, c) f(0) f(0) f(0, a, b, c) f(0, a) f(0, a) S foo; S bar = { 1, 2 };
        ab, c, d "" a b ab puts("The first, second, and third items.")"#;
    check(source, expected);
}

#[test]
fn pragmas_reach_the_parser_where_they_stand() {
    let source = r#"
        #define N 4
        #define unroll no
        #define TWICE(x) x x
        #define PRAGMA(x) _Pragma(#x)
        #pragma unroll N
        #pragma GCC unroll 2
        #pragma GCC diagnostic push
        #pragma raddle library N
        TWICE(a PRAGMA(pack(N)) b)
        TWICE(
        #pragma nounroll
        c)"#;
    let expected = "[ unroll 4 ] [ unroll 2 ] [ raddle library N ] \
        a [ pack ( 4 ) ] b a [ pack ( 4 ) ] b [ nounroll ] c [ nounroll ] c";
    assert_eq!(text(source).replace("<pragma>", "[").replace("</pragma>", "]"), expected);
}

#[test]
fn the_command_line_defines_in_order() {
    let define = |text: &str| Macro::Define(text.to_owned());
    let macros = vec![define("A"), define("B=x=y"), define("F(a,b)=b a"), define("C=1"), Macro::Undefine("C".into())];
    let options = Options { macros: [vec![define("D=1\n#error \\")], macros].concat(), ..Options::default() };
    assert_eq!(text_with("A B F(1,2) C D", &options), "1 x = y 2 1 C 1 # error \\");
}

#[test]
fn cuda_has_its_own_tokens_and_macros() {
    let source = "a::b 1'000 R\"x(\"\r\n)\")x\" v<::t>\n#if true and not false\n__CUDA_ARCH__ __GNUC__\n#endif";
    let expected = "a :: b 1'000 R\"x(\"\n)\")x\" v < :: t > 900 __GNUC__";
    assert_eq!(cuda(source, Options { arch: 900, ..Options::default() }), expected);
    let options = Options { arch: 900, is_arch_specific: true, is_run_time: true, ..Options::default() };
    assert_eq!(cuda("#if 0\nR\"(\n#else\n)\"\n#endif\n__CUDA_ARCH_FEAT_SM90_ALL __CUDACC_RTC__", options), "1 1");
    assert_eq!(text("é$é a::b <: %> \n%:define c d %:%: e\nc"), "é$é a : : b [ } de");
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let source =
        "#define A(x) x + \\\n 1 // é\n#if A(1) /* é\n*/ == 2\n\tA(\"s\\\nt\")\x0c\n#else\n'\n#endif\n__LINE__\n";
    let latin: Vec<u8> = source.chars().map(|letter| letter as u8).collect();
    for variant in [source.into(), source.replace('\n', "\r\n").into(), format!("\u{feff}{source}").into(), latin] {
        assert_eq!(text(variant), "\"st\" + 1 10");
    }
}

#[test]
fn a_splice_may_stand_anywhere() {
    let source = "#define f(x, ...) x %:%: 1 /**/ <<= ... // c\n#if 0\n/*\n#else */\n#endif\n\
        f(name) u8\"a\\\\\\\"\" .5e+3 L'\\''";
    for at in 0..=source.len() {
        for splice in ["\\\n", "\\\r\n\\ \n"] {
            assert_eq!(text([&source[..at], splice, &source[at..]].concat()), text(source), "at {at}");
        }
    }
}

#[test]
fn tokens_know_their_places() {
    let result = run(
        "#define INNER(x) (x)\n#define OUTER(x) INNER(x)\n  OUTER(\n a)\n#line 70 \"other.c\"\n/*é*/b",
        &Options::default(),
    );
    let place = |token: &Token| {
        let line = result.origins.line(result.origins.position(*token)).unwrap();
        format!("{}:{}:{}", line.file, line.number, line.column)
    };
    let places: Vec<_> = result.tokens[..4].iter().map(place).collect();
    assert_eq!(places, ["test.c:3:3", "test.c:4:2", "test.c:3:3", "other.c:70:6"]);

    let source: String = (0..300).map(|line| format!("{:1$}__LINE__\n", "", line * 7 % 600)).collect();
    let result = run(source, &Options::default());
    for (index, token) in result.tokens[..300].iter().enumerate() {
        assert_eq!(result.names.show(token.text), (index + 1).to_string());
        assert_eq!(result.origins.line(token.position).unwrap().column as usize, index * 7 % 600 + 1);
    }
}

#[test]
fn without_a_last_position_tokens_have_none() {
    let names = Names::of(words::ALL);
    let result = preprocess("library", b"#define A b\nA __GNUC__", None, names, &Options::default());
    assert_eq!(spellings(&result.tokens, &result.names), ["b", "__GNUC__"]);
    assert!(result.tokens.iter().all(|&token| result.origins.position(token) == Position::NONE));
    assert!(result.origins.into_files().is_empty());
}

#[test]
fn dates_follow_the_calendar() {
    assert_eq!(moment(Builtin::Date, 0), "Jan  1 1970");
    assert_eq!(moment(Builtin::Time, 1_709_210_096), "12:34:56");
    assert_eq!(moment(Builtin::Timestamp, 1_709_210_096), "Thu Feb 29 12:34:56 2024");
}
