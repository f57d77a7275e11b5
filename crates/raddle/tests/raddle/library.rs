//! The Rust interface: linking, threads, and damaged input.

use std::fmt::Write;

use fastrand::Rng;
use raddle::{ErrorKind, Library, OptLevel, Options, Program};

use crate::{example, program};

const MATH: [&str; 8] = ["sinf", "cosf", "expf", "logf", "tanhf", "erff", "sqrtf", "cbrtf"];

/// Enough kernels that every stage starts threads, each with a helper and with calls of libdevice.
fn many_kernels() -> String {
    let mut text = String::from_iter(MATH.map(|name| format!("declare float @__nv_{name}(float)\n")));
    for number in 0..64 {
        writeln!(text, "define internal float @helper{number}(float %x0) {{").unwrap();
        for step in 0..200 {
            let operation = ["fmul", "fadd", "fsub"][(step + number) % 3];
            writeln!(text, "  %x{} = {operation} float %x{step}, %x{}", step + 1, step / 2).unwrap();
        }
        let (name, next) = (MATH[number % MATH.len()], (number + 1) % 64);
        writeln!(text, "  %y = call float @__nv_{name}(float %x200)\n  ret float %y\n}}").unwrap();
        writeln!(text, "define ptx_kernel void @k{number}(ptr %p, float %x) {{").unwrap();
        writeln!(text, "  %y = call float @helper{number}(float %x)\n  %z = call float @helper{next}(float %y)")
            .unwrap();
        writeln!(text, "  store float %z, ptr %p\n  ret void\n}}").unwrap();
    }
    text
}

#[test]
fn the_output_does_not_depend_on_threads() {
    let (text, libdevice) = (many_kernels(), std::fs::read(raddle_judges::libdevice()).unwrap());
    let compile = |library: &Library, threads: usize| {
        let mut options = Options::default();
        options.threads = threads.try_into().ok();
        let mut program = program(text.as_str());
        program.add_library(library);
        program.compile(&options).unwrap().into_text()
    };
    let alone = compile(&Library::new("libdevice", &libdevice), 1);
    assert_eq!(alone.matches(".entry").count(), 64);
    // These race to prepare the functions of a fresh library.
    let shared = &Library::new("libdevice", &libdevice);
    std::thread::scope(|scope| {
        let racers = Vec::from_iter((1..=8).map(|threads| scope.spawn(move || compile(shared, threads))));
        racers.into_iter().for_each(|racer| assert!(racer.join().unwrap() == alone));
    });
}

#[test]
fn a_librarys_functions_follow_each_compilations_options() {
    let library = Library::new("libdevice", &std::fs::read(raddle_judges::libdevice()).unwrap());
    let text = "declare float @__nv_sqrtf(float)
        define float @root(float %x) { %y = call float @__nv_sqrtf(float %x)  ret float %y }";
    let cases = [(false, true, "sqrt.rn.f32"), (true, false, "sqrt.approx.ftz.f32"), (false, true, "sqrt.rn.f32")];
    for (flush_to_zero, precise_sqrt, instruction) in cases {
        let mut options = Options::default();
        (options.flush_to_zero, options.precise_sqrt, options.opt_level) = (flush_to_zero, precise_sqrt, OptLevel::O0);
        let mut program = program(text);
        program.add_library(&library);
        let ptx = program.compile(&options).unwrap().into_text();
        assert!(ptx.contains(instruction), "{ptx}");
    }
}

#[test]
fn modules_link_and_the_programs_own_definitions_win() {
    let mut program = program("declare i32 @a()\ndefine i32 @main() { %x = call i32 @a()  ret i32 %x }");
    program.add_module("second.ll", "define i32 @b() { ret i32 41 }");
    let library = "define i32 @a() { %x = call i32 @c()  ret i32 %x }\ndeclare i32 @c()\ndefine i32 @b() { ret i32 0 }";
    program.add_library(&Library::new("one", library.as_bytes()));
    let library = "declare i32 @b()\ndefine i32 @c() { %x = call i32 @b()  %y = add i32 %x, 1  ret i32 %y }";
    program.add_library(&Library::new("two", library.as_bytes()));
    let mut options = Options::default();
    options.emit = raddle::Emit::Llvm;
    let text = program.compile(&options).unwrap().into_text();
    assert!(text.contains("ret i32 42") && text.matches("define").count() == 2, "{text}");
}

#[test]
fn a_library_calls_the_programs_definition_in_place_of_its_own() {
    let library = "define weak i32 @hook() { ret i32 1 }\ndefine i32 @run() { %x = call i32 @hook()  ret i32 %x }";
    let library = Library::new("hooks", library.as_bytes());
    let caller = "declare i32 @run()\ndefine i32 @main() { %x = call i32 @run()  %y = add i32 %x, 40  ret i32 %y }\n";
    for (own, expected) in [("", "ret i32 41"), ("define i32 @hook() { ret i32 2 }", "ret i32 42")] {
        let mut program = program(format!("{caller}{own}"));
        program.add_library(&library);
        let mut options = Options::default();
        options.emit = raddle::Emit::Llvm;
        let text = program.compile(&options).unwrap().into_text();
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn locations_do_not_double_with_each_level_of_inlining() {
    let mut text = String::from(
        "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}\n!1 = !DIFile(filename: \"a.cu\", directory: \"\")\n\
         !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)\n\
         !2 = !{i32 2, !\"Debug Info Version\", i32 3}\ndefine internal i32 @f0(i32 %x) { ret i32 %x }\n",
    );
    for level in 1..=64 {
        let (callee, scope, place) = (level - 1, 10 * level, 10 * level + 1);
        writeln!(text, "define i32 @f{level}(i32 %x) !dbg !{scope} {{").unwrap();
        writeln!(
            text,
            "  %a = call i32 @f{callee}(i32 %x), !dbg !{place}\n  %b = call i32 @f{callee}(i32 %a), !dbg !{place}"
        )
        .unwrap();
        writeln!(text, "  ret i32 %b, !dbg !{place}\n}}\n!{place} = !DILocation(line: {level}, scope: !{scope})")
            .unwrap();
        writeln!(
            text,
            "!{scope} = distinct !DISubprogram(name: \"f{level}\", file: !1, unit: !0, spFlags: DISPFlagDefinition)"
        )
        .unwrap();
    }
    let optimized = crate::optimize(&text, "inline");
    assert!(
        !optimized.contains("call") && (64..256).contains(&optimized.matches("!DILocation").count()),
        "{optimized}"
    );
    raddle_judges::verify_llvm(&optimized).unwrap();
}

#[test]
fn a_callee_that_is_reached_through_a_table_is_finished_before_its_caller() {
    let text = "@name = private constant [12 x i8] c\"__CUDA_ARCH\\00\"\n@table = internal constant ptr @arch
        declare i32 @__nvvm_reflect(ptr)
        define internal i32 @same(i32 %x) { ret i32 %x }
        define internal i32 @arch() { %a = call i32 @__nvvm_reflect(ptr @name)  %b = call i32 @same(i32 %a)  ret i32 %b }
        define i32 @main() { %f = load ptr, ptr @table  %x = call i32 %f()  ret i32 %x }";
    let optimized = crate::optimize(text, "default<O3>");
    assert!(optimized.contains("ret i32 900") && !optimized.contains("call"), "{optimized}");
}

// Rule: what raddle cannot take is an error that says what it is and where.
#[test]
fn errors_have_a_kind_and_a_place() {
    let options = Options::default();
    assert_eq!(Program::new().compile(&options).unwrap_err().kind(), ErrorKind::NoModule);

    let mut twice = program("define void @f() { ret void }");
    twice.add_module("again.ll", "\ndefine void @f() { ret void }");
    let error = twice.verify(&options).unwrap_err();
    assert_eq!(
        (error.kind(), error.file(), error.line_and_column().unwrap().0),
        (ErrorKind::InvalidIr, Some("again.ll"), 2)
    );

    let mut lazy = program("declare void @f()\ndefine void @g() { call void @f()  ret void }");
    lazy.add_library(&Library::new("lazy.ll", b"define void @f() {\n  frobnicate\n}"));
    let error = lazy.compile(&options).unwrap_err();
    assert_eq!((error.file(), error.line_and_column()), (Some("lazy.ll"), Some((2, 3))));

    let host = program("target triple = \"x86_64-unknown-linux-gnu\"").compile(&options).unwrap_err();
    assert!(host.kind() == ErrorKind::Compilation && host.message().contains("x86_64"), "{host}");
}

// Rule: no input crashes the process that raddle lives in.
#[test]
fn damaged_modules_get_an_error_and_never_a_panic() {
    let mut random = Rng::with_seed(4);
    let passes = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let mut paths = Vec::from_iter(
        [passes, example("")].iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path()),
    );
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    paths.sort();
    // `RADDLE_MUTANTS=100000` makes a long run of it.
    let rounds = std::env::var("RADDLE_MUTANTS").map_or(300_u32, |rounds| rounds.parse().unwrap());
    let (mut refused, mut compiled) = (0, 0);
    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap();
        for whole in [raddle_judges::to_bitcode(&text), text.into_bytes()] {
            for round in 0..rounds {
                let mut options = Options::default();
                options.opt_level = if round % 2 == 0 { OptLevel::O0 } else { OptLevel::O3 };
                let damaged = damage(&whole, &mut random);
                match program(damaged.clone()).compile(&options) {
                    Ok(_) => compiled += 1,
                    Err(error) if error.kind() == ErrorKind::Internal => panic!("{error}\n{}", damaged.escape_ascii()),
                    Err(_) => refused += 1,
                }
            }
        }
    }
    assert!(refused > 3 * rounds && compiled > 3 * rounds, "{refused} were refused and {compiled} compiled");
}

fn damage(whole: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    let at = random.usize(..bytes.len());
    match random.u8(..5) {
        0 => bytes.truncate(at),
        1 => bytes[at] ^= 1 << random.u8(..8),
        2 => _ = bytes.drain(at..bytes.len().min(at + random.usize(1..40))),
        // One word in place of another mostly parses, and so reaches the later stages.
        _ => {
            let mut words = Vec::from_iter(whole.split(|&byte| byte == b' '));
            let (old, new) = (random.usize(..words.len()), random.usize(..words.len()));
            let alike = words.iter().cycle().skip(new).find(|word| {
                word.first() == words[old].first() && word.last() != words[old].last() || **word == words[old]
            });
            words[old] = alike.unwrap();
            bytes = words.join(&b' ');
        }
    }
    bytes
}

// Rule: huge generated code costs in proportion to its size. Time is for `cargo xtask bench scaling` to judge. Here the
// code must grow no faster than the input, and its depth must cost no stack.
#[test]
fn deep_nests_and_long_chains_stay_in_proportion() {
    let nest = |depth: usize| {
        let heads =
            (0..depth).map(|at| format!("head{at}:\nstore volatile i32 {at}, ptr %p\nbr label %head{}\n", at + 1));
        let latches = (0..depth).rev().map(|at| {
            let test = format!("%x{at} = load volatile i32, ptr %p\n%c{at} = icmp eq i32 %x{at}, 0");
            format!("latch{}:\n{test}\nbr i1 %c{at}, label %head{at}, label %latch{at}\n", at + 1)
        });
        let [heads, latches] = [String::from_iter(heads), String::from_iter(latches)];
        format!(
            "define ptx_kernel void @k(ptr %p) {{\nbr label %head0\n{heads}head{depth}:\nbr label %latch{depth}\n{latches}latch0:\nret void\n}}"
        )
    };
    let chain = |length: usize| {
        let link = |at| {
            format!(
                "define void @f{at}(ptr %p) {{\nstore volatile i32 {at}, ptr %p\ncall void @f{}(ptr %p)\nret void\n}}\n",
                at + 1
            )
        };
        String::from_iter((0..length).map(link)) + &format!("declare void @f{length}(ptr)")
    };
    for shape in [nest, chain] {
        let lines = move |size| program(shape(size)).compile(&Options::default()).unwrap().text().lines().count();
        let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(move || [300, 3000].map(lines));
        let [small, large] = thread.unwrap().join().unwrap();
        assert!(large > 3000 && large <= 13 * small, "{small} lines, then {large}");
    }
}
