//! How headers are found, and read again or not.

use std::fs;

use raddle_base::Sources;
use raddle_syntax::Names;

use super::{log, run, text_with};
use crate::preprocess::preprocess;
use crate::{Options, words};

fn with_headers(headers: &[(&str, &str)]) -> Options {
    Options { headers: headers.iter().map(|&(name, text)| (name.into(), text.into())).collect(), ..Options::default() }
}

#[test]
fn folders_are_searched_in_order() {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in [
        ("one/a.h", "one\n#include_next <a.h>\n#include \"sub/b.h\""),
        ("two/a.h", "two\n#if !__has_include_next(<a.h>) && __has_include(\"a.h\")\nlast\n#endif"),
        ("one/sub/b.h", "#include \"c.h\"\n#include <c.h>\n#include \"../sub/c.h\""),
        ("one/sub/c.h", "#pragma once\nbeside __INCLUDE_LEVEL__ __FILE_NAME__ __BASE_FILE__"),
        ("two/c.h", "far"),
        ("two/stdbool.h", "mine"),
    ] {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let options = Options {
        include_paths: vec![root.path().join("one"), root.path().join("two")],
        pre_includes: vec!["first.h".to_owned()],
        ..with_headers(&[("a.h", "memory\n#include_next <a.h>"), ("first.h", "#define NAME(x) <x.h>")])
    };
    let expected = "memory one two last beside 4 \"c.h\" \"test.c\" far mine";
    assert_eq!(text_with("#include NAME(a)\n#include <stdbool.h>", &options), expected);
}

#[test]
fn only_a_true_guard_keeps_a_header_out() {
    for (header, expected) in [
        ("#ifndef G\n#define G\na\n#endif", "a a"),
        ("#if !defined(G)\n#define G\na\n#endif /**/\n", "a a"),
        ("#ifndef G\n#define G\na\n#endif\nb", "a b b a b"),
        ("#ifndef G\n#define G\na\n#else\nb\n#endif", "a b a"),
        ("#ifndef G\n#define G\n#endif\n#if 1\nb\n#endif", "b b b"),
        ("#if !defined G || 1\n#define G\na\n#endif", "a a a"),
    ] {
        let source = "#include <h>\n#include <h>\n#undef G\n#include <h>";
        assert_eq!(text_with(source, &with_headers(&[("h", header)])), expected, "{header}");
    }
}

#[test]
fn a_header_may_stand_among_arguments() {
    let source = "#define f(a, b) b a\nf(\n#include <it's//h>\n)";
    assert_eq!(text_with(source, &with_headers(&[("it's//h", "1, 2")])), "2 1");
}

#[test]
fn a_header_that_includes_itself_is_stopped() {
    let result = run("#include <h>", &with_headers(&[("h", "#include <h>\n#include <h>")]));
    assert!(log(&result).starts_with("h:1:10: error: headers nest more than 200 deep"));
}

#[test]
fn sources_give_the_same_positions() {
    let options = with_headers(&[("h", "\n in_header"), ("unread", "x")]);
    let source = b"#include <h>\n#include <h>\n  in_source";
    let mut sources = Sources::default();
    sources.add("earlier.ll", b"some text").unwrap();
    let result = preprocess("test.c", source, Some(sources.last()), Names::of(words::ALL), &options);
    let files = result.origins.into_files();
    for (name, text) in &files {
        sources.add(name, text).unwrap();
    }
    let places: Vec<_> = result.tokens.iter().map(|token| sources.place(token.position).unwrap().to_string()).collect();
    assert_eq!(places, ["h:2:2", "h:2:2", "test.c:3:3", "test.c:3:12"]);
}
