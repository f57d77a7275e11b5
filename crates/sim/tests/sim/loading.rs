//! Linking, refusals, and damaged text.

use raddle_sim::{Device, FaultKind, Launch, LoadError, Module};

use crate::execution::OPTIMIZED;
use crate::support::{Bench, module};

const HEADER: &str = ".version 8.3\n.target sm_90\n.address_size 64\n";

fn load_error(texts: &[&str]) -> LoadError {
    let modules = Vec::from_iter(texts.iter().map(|text| Module { name: "test.ptx", text }));
    Device::new().load(&modules).and_then(|program| program.kernel("kernel")).err().expect("it loads")
}

#[test]
fn modules_link() {
    let main = module(
        ".extern .func (.reg .b32 r) chosen(); .extern .global .u64 pointer; .global .u32 own = 5;
         .weak .func (.reg .b32 r) overridden() { mov.b32 r, 1; ret; }",
        "call (%r1), chosen; call (%r2), overridden; ld.global.u64 %d1, [pointer]; ld.u32 %r3, [%d1]; ld.global.u32 %r4, [own];
         st.global.v4.u32 [%out], {%r1, %r2, %r3, %r4};",
    );
    let library = format!(
        "{HEADER} .global .u32 own[2][2] = {{{{6}}, {{7, 8}}}}; .visible .global .u64 pointer = generic(own) + 8;
         .visible .func (.reg .b32 r) chosen() {{ ld.global.u32 r, [own]; ret; }}
         .visible .func (.reg .b32 r) overridden() {{ mov.b32 r, 2; ret; }}"
    );
    let bench = Bench::new(&[&main, &library]);
    assert_eq!(bench.run("kernel", [1, 1], |_| ())[..4], [6, 2, 7, 5]);
    assert_eq!(bench.program.variable("pointer").unwrap().size, 8);
    assert_eq!(load_error(&[&main]).message, "`call`: no module defines `chosen`");
    assert_eq!(load_error(&[&main, &library, &library]).message, "`chosen` is defined twice");
}

#[test]
fn a_pointer_reaches_only_functions_whose_addresses_are_taken() {
    let declarations = ".extern .func missing(); .func unrelated() { call missing; ret; }
        .func (.reg .b32 r) seven() { mov.b32 r, 7; ret; }";
    let body =
        "mov.u64 %d1, seven; shape: .callprototype (.reg .b32 _) _ (); call (%r1), %d1, (), shape; st.u32 [%out], %r1;";
    assert_eq!(Bench::new(&[&module(declarations, body)]).run("kernel", [1, 1], |_| ())[0], 7);
}

#[test]
fn a_void_function_may_be_declared_with_a_result() {
    let main = module(".extern .func (.reg .b64 unused) mark(.reg .b64 at);", "call (%d1), mark, (%out);");
    let library = format!("{HEADER} .visible .func mark(.reg .b64 at) {{ st.global.u32 [at], 7; ret; }}");
    assert_eq!(Bench::new(&[&main, &library]).run("kernel", [1, 1], |_| ())[0], 7);
}

#[test]
fn refusals_name_the_construct_and_its_line() {
    for (body, message) in [
        ("wgmma.fence.sync.aligned;", "the simulator does not support `wgmma.fence.sync.aligned`"),
        ("tex.1d.v4.f32.s32 {%r1, %r2, %r3, %r4}, [%d1, {%r1}];", "the simulator does not support `tex.1d.v4.f32.s32`"),
        ("ld.global.novel.u32 %r1, [%out];", "the simulator does not support `ld.global.novel.u32`"),
        ("mov.b32 %r1, %r2, %r3;", "`mov.b32`: too many operands"),
        ("mov.b32 %r16, 0;", "`mov.b32`: `%r16` is not a declared register"),
        ("bra nowhere;", "`bra`: there is no label `nowhere`"),
        ("ld.param.u64 %d1, [out+8];", "`ld.param.u64`: this reaches outside `out`"),
        ("mov.b32 %r1 0;", "expected `,` or `;`, found `0`"),
    ] {
        let error = load_error(&[&module("", body)]);
        assert_eq!((&*error.message, error.place.unwrap().line_and_column.unwrap().0), (message, 7));
    }
}

#[test]
fn static_shared_memory_is_limited_as_by_ptxas() {
    for (size, target, fits) in [(49_152, "sm_90", true), (49_156, "sm_90", false), (49_156, "sm_90a", true)] {
        let body = format!(".shared .align 4 .b8 tile[{size}]; st.volatile.shared.u32 [tile], 1;");
        let text = module("", &body).replace("sm_90", target);
        let loads = Bench::new(&[&text]).program.kernel("kernel").is_ok();
        assert_eq!((loads, raddle_judges::assemble(&text).is_ok()), (fits, fits), "{size} on {target}");
    }
}

#[test]
fn launches_beyond_the_limits_are_refused() {
    let bench = Bench::new(&[&module("", "")]);
    let adjustments: [fn(&mut Launch); 5] = [
        |launch| launch.grid = [0, 1, 1],
        |launch| launch.grid = [1, 65536, 1],
        |launch| launch.block = [64, 32, 1],
        |launch| launch.shared_bytes = 1 << 20,
        |launch| launch.parameters = &[],
    ];
    for adjust in adjustments {
        assert_eq!(bench.launch("kernel", [1, 1], adjust).fault.unwrap().kind, FaultKind::InvalidLaunch);
    }
}

#[test]
fn a_program_frees_its_variables() {
    let device = Device::new();
    let program = device.load(&[Module { name: "test.ptx", text: &module(".global .u32 table[100];", "") }]).unwrap();
    let kernel = program.kernel("kernel").unwrap();
    drop(program);
    assert_eq!(device.used(), 400);
    drop(kernel);
    assert_eq!(device.used(), 0);
}

/// Whatever loads must also run to an end or a fault.
#[test]
fn damaged_modules_cause_no_panic() {
    let words = Vec::from_iter(OPTIMIZED.split_inclusive([' ', '\t', '\n', '.', ',', '[', ';']));
    let mutants = std::env::var("RADDLE_MUTANTS").map_or(300, |count| count.parse().unwrap());
    let (mut refused, mut launched) = (0, 0);
    for seed in 0..mutants {
        let (mut random, mut words) = (fastrand::Rng::with_seed(seed), words.clone());
        for _ in 0..random.usize(1..4) {
            let (at, from) = (random.usize(..words.len()), random.usize(..words.len()));
            words[at] = if random.u8(..4) == 0 { "" } else { words[from] };
        }
        let (device, text) = (Device::new(), words.concat());
        let Ok(program) = device.load(&[Module { name: "test.ptx", text: &text }]) else { continue };
        let parameters = [0; 8].map(|_| device.allocate_host(1 << 14, "buffer").unwrap().to_le_bytes()).concat();
        for name in program.kernel_names() {
            let launch = Launch { step_limit: 2000, profile: true, ..Launch::new([2, 1, 1], [40, 1, 1], &parameters) };
            match program.kernel(name) {
                Ok(kernel) => launched += u64::from(!kernel.launch(&launch).profile.is_empty()),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > mutants / 10 && launched > mutants, "{refused} refused, {launched} launched");
}
