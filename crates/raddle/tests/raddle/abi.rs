//! Functions with generated signatures, called between our objects and gcc's in both directions.

use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;

use crate::{outcome, raddle};

/// Each with an expression in `#` that makes a value of it from a number.
const SCALARS: [(&str, &str); 17] = [
    ("_Bool", "# & 1"),
    ("signed char", "-#"),
    ("unsigned char", "#"),
    ("short", "-#"),
    ("unsigned short", "#"),
    ("int", "-#"),
    ("unsigned", "# * 99991u"),
    ("long", "-# * 0x100000001"),
    ("void *", "(void *)(# * 0x1000001L)"),
    ("__int128", "(__int128)-# << 60 | #"),
    ("float", "# / 8.0f"),
    ("float", "-# * 3.0f"),
    ("double", "# / 7.0"),
    ("long double", "# / 3.0L"),
    ("_Complex float", "# + #.5fi"),
    ("_Complex double", "# - #.25i"),
    ("_Complex long double", "# + #.75Li"),
];
/// The type of a lane, a name, and how many lanes.
const VECTORS: [(&str, &str, usize); 3] = [("float", "pair", 2), ("float", "quad", 4), ("int", "ints", 4)];

/// A type, with the way to each scalar in it and the expression that fills that.
#[derive(Clone)]
struct Shape {
    name: String,
    leaves: Vec<(String, String)>,
}

struct Generator {
    random: Rng,
    header: String,
    records: usize,
}

impl Generator {
    fn shape(&mut self, depth: u32) -> Shape {
        match self.random.u32(..10) {
            0..4 if depth < 2 => self.record(depth),
            4 if self.random.bool() => {
                let (_, name, lanes) = VECTORS[self.random.usize(..VECTORS.len())];
                Shape { name: name.into(), leaves: (0..lanes).map(|lane| (format!("[{lane}]"), "#".into())).collect() }
            }
            _ => {
                // Small ones are more likely within a struct, which then still fits registers.
                let choice = if depth > 0 && self.random.bool() {
                    [1, 3, 5, 10, 11, 12][self.random.usize(..6)]
                } else {
                    self.random.usize(..SCALARS.len())
                };
                let (name, value) = SCALARS[choice];
                Shape { name: name.into(), leaves: vec![(String::new(), format!("({name})({value})"))] }
            }
        }
    }

    fn record(&mut self, depth: u32) -> Shape {
        let (is_union, mut members, mut leaves) = (self.random.u32(..6) == 0, String::new(), Vec::new());
        for number in 0..self.random.usize(1..4) {
            let (member, length) = (self.shape(depth + 1), self.random.usize(..12).saturating_sub(8));
            let (declaration, own) = match length {
                0 if self.random.u32(..8) == 0 => {
                    (format!("unsigned m{number} : 5"), vec![(format!(".m{number}"), "# % 32".into())])
                }
                _ => {
                    let suffixes = if length == 0 {
                        vec![String::new()]
                    } else {
                        (0..length).map(|index| format!("[{index}]")).collect()
                    };
                    let paths = suffixes.iter().flat_map(|suffix| {
                        member
                            .leaves
                            .iter()
                            .map(move |(path, value)| (format!(".m{number}{suffix}{path}"), value.clone()))
                    });
                    (
                        format!(
                            "{} m{number}{}",
                            member.name,
                            if length == 0 { String::new() } else { format!("[{length}]") }
                        ),
                        paths.collect(),
                    )
                }
            };
            _ = write!(members, "{declaration}; ");
            leaves = if is_union { own } else { [leaves, own].concat() };
        }
        self.records += 1;
        let name = format!("{} r{}", if is_union { "union" } else { "struct" }, self.records);
        let attribute = ["packed", "aligned(16)", "aligned(32)"].get(self.random.usize(..24));
        _ = writeln!(
            self.header,
            "{name} {{ {members}}} {};",
            attribute.map_or(String::new(), |it| format!("__attribute__(({it}))"))
        );
        Shape { name, leaves }
    }
}

/// A statement for each scalar of a variable: `statement` gets its path and its value.
fn for_leaves(shape: &Shape, variable: &str, seed: usize, statement: fn(&str, &str) -> String) -> String {
    let each = shape.leaves.iter().zip(seed..).map(|((path, value), number)| {
        statement(&format!("{variable}{path}"), &value.replace('#', &(number % 100 + 1).to_string()))
    });
    each.collect()
}

/// The callees, and a `main` that calls them all.
fn program(seed: u64, functions: usize) -> [String; 2] {
    let mut header = String::from("#include <stdarg.h>\nint printf(const char *, ...);\n");
    VECTORS.iter().for_each(|(lane, name, lanes)| {
        _ = writeln!(header, "typedef {lane} {name} __attribute__((vector_size({})));", 4 * lanes)
    });
    let mut generator = Generator { random: Rng::with_seed(seed), header, records: 0 };
    let (mut callees, mut callers, mut calls) = (String::new(), String::new(), String::new());
    let set: fn(&str, &str) -> String = |path, value| format!("{path} = {value}; ");
    let check: fn(&str, &str) -> String =
        |path, value| format!("if ({path} != {value}) printf(\"%s: {path}\\n\", __func__); ");
    for number in 0..functions {
        let (result, count) = (generator.shape(0), generator.random.usize(1..14));
        let fixed = if generator.random.u32(..4) == 0 { generator.random.usize(1..=count) } else { count + 1 };
        let is_promoted = |shape: &Shape| {
            ["_Bool", "char", "short"].iter().any(|it| shape.name.ends_with(it)) || shape.name == "float"
        };
        let parameters = Vec::from_iter((0..count).map(|index| {
            std::iter::repeat_with(|| generator.shape(0))
                .find(|shape| index + 1 < fixed || !is_promoted(shape))
                .unwrap()
        }));
        let declared =
            Vec::from_iter(parameters.iter().zip(0..).take(fixed).map(|(it, index)| format!("{} p{index}", it.name)));
        let prototype =
            format!("{} f{number}({}{})", result.name, declared.join(", "), if fixed <= count { ", ..." } else { "" });
        _ = writeln!(generator.header, "{prototype};");
        _ = write!(callees, "{prototype} {{ ");
        _ = write!(callers, "static void call{number}(void) {{ ");
        callees.extend((fixed <= count).then(|| format!("va_list rest; va_start(rest, p{}); ", fixed - 1)));
        for (parameter, index) in parameters.iter().zip(0..) {
            let (name, variable) = (&parameter.name, format!("p{index}"));
            callees.extend((index >= fixed).then(|| format!("{name} {variable} = va_arg(rest, {name}); ")));
            callees += &for_leaves(parameter, &variable, number + 7 * index, check);
            _ = write!(callers, "{name} {variable}; {}", for_leaves(parameter, &variable, number + 7 * index, set));
        }
        let arguments = Vec::from_iter((0..count).map(|index| format!("p{index}"))).join(", ");
        _ = writeln!(callees, "{} r; {}return r; }}", result.name, for_leaves(&result, "r", number, set));
        _ = writeln!(
            callers,
            "{} r = f{number}({arguments}); {}}}",
            result.name,
            for_leaves(&result, "r", number, check)
        );
        _ = write!(calls, "call{number}(); ");
    }
    [
        format!("{}{callees}", generator.header),
        format!("{}{callers}int main(void) {{ {calls}printf(\"done\"); }}", generator.header),
    ]
}

#[test]
fn generated_signatures_agree_with_gcc() {
    let seeds = std::env::var("RADDLE_ABI_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let folder = tempfile::tempdir().unwrap();
        let run = |command: &mut Command| outcome(command.current_dir(&folder));
        for (name, text) in ["callees", "callers"].into_iter().zip(program(seed, 100)) {
            let source = format!("{name}.c");
            std::fs::write(folder.path().join(&source), text).unwrap();
            let gcc =
                run(Command::new("gcc").args(["-w", "-Wno-psabi", "-c", &source, "-o", &format!("{name}-gcc.o")]));
            assert_eq!(gcc.0, 0, "{}", gcc.2);
            for level in ["-O0", "-O2"] {
                let ours = run(raddle().args(["cc", "-w", "-c", level, &source, "-o", &format!("{name}{level}.o")]));
                assert_eq!((ours.0, &*ours.2), (0, ""));
            }
        }
        for [callees, callers] in [["-O0", "-gcc"], ["-gcc", "-O0"], ["-O2", "-gcc"], ["-gcc", "-O2"]] {
            assert_eq!(run(raddle().args(["cc", &format!("callees{callees}.o"), &format!("callers{callers}.o")])).0, 0);
            let printed = run(&mut Command::new(folder.path().join("a.out"))).1;
            assert_eq!(printed, "done", "seed {seed}: callees by {callees}, callers by {callers}");
        }
    }
}
