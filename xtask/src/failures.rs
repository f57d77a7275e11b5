//! Lists the cases that failed, grouped by what their messages have in common.

use std::cmp::Reverse;
use std::collections::BTreeMap;

const CASES_SHOWN: usize = 8;
const LINES_SHOWN: usize = 4;
const COLUMNS_SHOWN: usize = 200;

/// Prints cases and their messages under a heading: the commonest kind first, each with one whole message.
pub fn print<'a>(heading: &str, failures: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let mut groups = BTreeMap::<String, Vec<(&str, &str)>>::new();
    failures.into_iter().for_each(|(case, message)| groups.entry(gist(message)).or_default().push((case, message)));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, cases)| Reverse(cases.len()));
    if !groups.is_empty() {
        println!("{heading}:\n");
    }
    for (gist, cases) in groups {
        let names = Vec::from_iter(cases.iter().take(CASES_SHOWN).map(|(case, _)| *case)).join(" ");
        println!(
            "{} × {gist:.COLUMNS_SHOWN$}\n  {names}{}",
            cases.len(),
            if cases.len() > CASES_SHOWN { " ..." } else { "" }
        );
        let lines = Vec::from_iter(from_first_error(cases[0].1).take(LINES_SHOWN));
        lines.iter().filter(|line| **line != gist).for_each(|line| println!("      {line:.COLUMNS_SHOWN$}"));
        println!();
    }
}

fn from_first_error(message: &str) -> impl Iterator<Item = &str> {
    let is_complaint = |line: &str| ["error", "undefined reference", "panicked"].iter().any(|word| line.contains(word));
    message.lines().skip(message.lines().position(is_complaint).unwrap_or(0))
}

/// The first error, without its place and its numbers. Names stay: they tell one missing feature from another.
fn gist(message: &str) -> String {
    let line = from_first_error(message).next().unwrap_or_default();
    let line = line.split_once("error: ").map_or(line, |(_, what)| what);
    let line = line.find("undefined reference").map_or(line, |at| &line[at..]);
    let is_number = |word: &str| word.trim_start_matches(['-', '%']).starts_with(|c: char| c.is_ascii_digit());
    Vec::from_iter(line.split_whitespace().map(|word| if is_number(word) { "_" } else { word })).join(" ")
}

#[test]
fn a_gist_has_no_place_and_no_number() {
    let log = "a.c:1:2: warning: unused\na.c:3:14: error: `f` takes 2 arguments\n    f();\n    ^";
    assert_eq!(gist(log), "`f` takes _ arguments");
    assert_eq!(
        gist("ld: in function `main':\n-:(.text+0x9): undefined reference to `g'"),
        "undefined reference to `g'"
    );
}
