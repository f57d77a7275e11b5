//! What threads do together: warp operations, barriers and contended atomics, in two warps of the simulator.

use crate::simulated::Simulated;
use crate::support::{compile, options};

const THREADS: u32 = 64;

/// Each thread's `%v`.
fn value(thread: u32) -> u32 {
    thread.wrapping_mul(0x9e37_79b9) >> 7
}

/// The values of a thread's warp.
fn warp(thread: u32) -> impl Iterator<Item = u32> {
    (thread & !31..=thread | 31).map(value)
}

/// The lanes of a thread's warp whose values pass a test.
fn lanes(thread: u32, test: impl Fn(u32) -> bool) -> u32 {
    warp(thread).zip(0..).map(|(value, lane)| u32::from(test(value)) << lane).sum()
}

/// Code that makes `%r` from `%thread`, `%v` and `%odd`, and what that must be in each thread. `N.` is `llvm.nvvm.`.
type Case = (&'static str, fn(u32) -> u32);

fn kernel(number: usize, code: &str) -> String {
    format!(
        "define ptx_kernel void @case{number}(ptr %in, ptr %out) {{
        %thread = call i32 @N.read.ptx.sreg.tid.x()
        %from = getelementptr i32, ptr %in, i32 %thread\n%v = load i32, ptr %from\n%odd = trunc i32 %v to i1
        {code}
        %to = getelementptr i32, ptr %out, i32 %thread\nstore i32 %r, ptr %to\nret void\n}}\n"
    )
    .replace("@N.", "@llvm.nvvm.")
}

/// Gives what the cases printed.
fn check(prelude: &str, cases: &[Case]) -> String {
    let kernels = cases.iter().enumerate().map(|(number, case)| kernel(number, case.0));
    let module = Simulated::new(&compile(&(prelude.to_owned() + &String::from_iter(kernels)), &options("sm_80")));
    let input = Vec::from_iter((0..THREADS).flat_map(|thread| value(thread).to_le_bytes()));
    let mut printed = Vec::new();
    for (number, &(code, expected)) in cases.iter().enumerate() {
        let (output, text) = module.run(&module.kernel(&format!("case{number}")), THREADS, &input, input.len());
        let words = output.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap()));
        assert_eq!(Vec::from_iter(words), Vec::from_iter((0..THREADS).map(expected)), "{code}");
        printed.extend(text);
    }
    String::from_utf8(printed).unwrap()
}

#[test]
fn warp_operations() {
    let cases: &[Case] = &[
        ("%r = call i32 @N.shfl.sync.idx.i32(i32 -1, i32 %v, i32 3, i32 6175)", |thread| value(thread & !7 | 3)),
        ("%r = call i32 @N.shfl.sync.bfly.i32(i32 -1, i32 %v, i32 5, i32 31)", |thread| value(thread ^ 5)),
        ("%r = call i32 @N.shfl.sync.up.i32(i32 -1, i32 %v, i32 2, i32 0)", |thread| value(if thread % 32 < 2 { thread } else { thread - 2 })),
        (
            "%pair = call {i32, i1} @N.shfl.sync.down.i32p(i32 -1, i32 %v, i32 4, i32 31)
            %x = extractvalue {i32, i1} %pair, 0\n%found = extractvalue {i32, i1} %pair, 1\n%r = select i1 %found, i32 %x, i32 7",
            |thread| if thread % 32 < 28 { value(thread + 4) } else { 7 },
        ),
        ("%r = call i32 @N.vote.ballot.sync(i32 -1, i1 %odd)", |thread| lanes(thread, |value| value % 2 == 1)),
        (
            "%is = icmp eq i32 %thread, 40\n%any = call i1 @N.vote.any.sync(i32 -1, i1 %is)\n%r = zext i1 %any to i32",
            |thread| thread / 32,
        ),
        ("%key = and i32 %v, 3\n%r = call i32 @N.match.any.sync.i32(i32 -1, i32 %key)", |thread| {
            lanes(thread, |other| other % 4 == value(thread) % 4)
        }),
        ("%r = call i32 @N.redux.sync.add(i32 %v, i32 -1)", |thread| warp(thread).sum()),
        ("%r = call i32 @N.redux.sync.umax(i32 %v, i32 -1)", |thread| warp(thread).max().unwrap()),
        (
            "%mask = call i32 @N.vote.ballot.sync(i32 -1, i1 %odd)\nbr i1 %odd, label %some, label %end
            some:\n%x = call i32 @N.redux.sync.xor(i32 %v, i32 %mask)\nbr label %end
            end:\n%r = phi i32 [%x, %some], [0, %0]",
            |thread| warp(thread).filter(|value| value % 2 == 1).fold(0, |a, b| a ^ b) * (value(thread) % 2),
        ),
    ];
    check("", cases);
}

#[test]
fn barriers() {
    let cases: &[Case] = &[
        (
            "%mine = getelementptr i32, ptr addrspace(3) @cells, i32 %thread\nstore i32 %v, ptr addrspace(3) %mine
            call void @N.barrier0()\n%other = sub i32 63, %thread
            %theirs = getelementptr i32, ptr addrspace(3) @cells, i32 %other\n%r = load i32, ptr addrspace(3) %theirs",
            |thread| value(63 - thread),
        ),
        ("%bit = and i32 %v, 1\n%r = call i32 @N.barrier0.popc(i32 %bit)", |_| {
            (0..THREADS).map(|thread| value(thread) % 2).sum()
        }),
    ];
    check("@cells = addrspace(3) global [64 x i32] undef\n", cases);
}

/// Most of these are loops around a compare-and-swap, of a word that neighbours change too.
#[test]
fn contended_atomics_lose_nothing() {
    let cases: &[Case] = &[
        (
            "%at = and i32 %thread, 3\n%p = getelementptr i8, ptr @bytes, i32 %at\n%x = trunc i32 %v to i8
            atomicrmw add ptr %p, i8 %x monotonic\ncall void @N.barrier0()\n%r = load i32, ptr @bytes",
            |_| u32::from_le_bytes([0, 1, 2, 3].map(|at| (at..THREADS).step_by(4).map(value).sum::<u32>() as u8)),
        ),
        (
            "%at = and i32 %thread, 1\n%p = getelementptr i16, ptr @halves, i32 %at\n%x = trunc i32 %v to i16
            atomicrmw umax ptr %p, i16 %x monotonic\ncall void @N.barrier0()\n%r = load i32, ptr @halves",
            |_| {
                [0, 1]
                    .map(|at| (at..THREADS).step_by(2).map(|thread| value(thread) & 0xffff).max().unwrap() << (at * 16))
                    .iter()
                    .sum()
            },
        ),
        (
            "%x = uitofp i32 %v to float\natomicrmw fmax ptr @float, float %x monotonic
            call void @N.barrier0()\n%r = load i32, ptr @float",
            |_| ((0..THREADS).map(value).max().unwrap() as f32).to_bits(),
        ),
        (
            "br label %spin
            spin:\n%pair = cmpxchg ptr @lock, i32 0, i32 1 acquire monotonic\n%won = extractvalue {i32, i1} %pair, 1
            br i1 %won, label %held, label %spin
            held:\n%old = load i32, ptr @total\n%new = add i32 %old, %v\nstore i32 %new, ptr @total
            store atomic i32 0, ptr @lock release, align 4\ncall void @N.barrier0()\n%r = load i32, ptr @total",
            |_| (0..THREADS).map(value).sum(),
        ),
    ];
    let prelude = ["bytes", "halves", "float", "lock", "total"].map(|name| format!("@{name} = global i32 0\n"));
    check(&prelude.concat(), cases);
}

#[test]
fn printf_gets_its_arguments() {
    let prelude = "@format = constant [16 x i8] c\"%d %.1f %lld %s\\00\"\n@word = constant [3 x i8] c\"ok\\00\"
        declare i32 @printf(ptr, ...)\n";
    let code = "%is = icmp eq i32 %thread, 33\nbr i1 %is, label %print, label %end
        print:\ncall i32 (ptr, ...) @printf(ptr @format, i32 %thread, double 2.5, i64 -5000000000, ptr @word)\nbr label %end
        end:\n%r = add i32 %v, 0";
    assert_eq!(check(prelude, &[(code, value)]), "33 2.5 -5000000000 ok");
}
