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
    let compile = |library: &str, threads: usize| {
        let mut options = Options::default();
        options.threads = threads.try_into().ok();
        let mut program = program(text.as_str());
        program.add_library(&Library::new(library, &libdevice));
        program.compile(&options).unwrap()
    };
    let alone = compile("first", 1);
    assert_eq!(alone.matches(".entry").count(), 64);
    // Another name makes another library, so these race to prepare its functions.
    std::thread::scope(|scope| {
        let racers = Vec::from_iter((1..=8).map(|threads| scope.spawn(move || compile("second", threads))));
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
        let ptx = program.compile(&options).unwrap();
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
    let text = program.compile(&options).unwrap();
    assert!(text.contains("ret i32 42") && text.matches("define").count() == 2, "{text}");
}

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

    let host = program("target triple = \"x86_64-unknown-linux-gnu\"").compile(&options).unwrap_err();
    assert!(host.kind() == ErrorKind::Compilation && host.message().contains("x86_64"), "{host}");
}

#[test]
fn damaged_modules_get_an_error_and_never_a_panic() {
    let mut random = Rng::with_seed(4);
    let passes = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let mut paths = Vec::from_iter(
        [passes, example("")].iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path()),
    );
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    paths.sort();
    // `RADDLE_SEEDS=100000` makes a long run of it.
    let rounds = std::env::var("RADDLE_SEEDS").map_or(300, |rounds| rounds.parse().unwrap());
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
    assert!(refused > 1000 && compiled > 1000, "{refused} were refused and {compiled} compiled");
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
