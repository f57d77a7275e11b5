//! Tensor-core instructions, against plain products. Elements are small integers, which every format holds exactly.

use fastrand::Rng;
use raddle_sim::FaultKind;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};

use crate::buffer::Buffer;
use crate::support::nvcc;

fn width(ty: &str) -> usize {
    if ty.starts_with('e') { 8 } else { ty.trim_start_matches(char::is_alphabetic).parse().unwrap() }
}

fn encode(ty: &str, value: i64) -> u64 {
    fn float<F: Float>(value: i64) -> u64 {
        F::from_i128(value.into()).value.to_bits() as u64
    }
    match ty {
        "e4m3" => float::<Float8E4M3FN>(value),
        "e5m2" => float::<Float8E5M2>(value),
        "f16" => float::<Half>(value),
        "bf16" => float::<BFloat>(value),
        "f32" => float::<Single>(value),
        // The bits that it does not use are ignored.
        "tf32" => float::<Single>(value) | 0x1fff,
        "f64" => float::<Double>(value),
        _ => value as u64,
    }
}

fn pack(ty: &str, values: impl IntoIterator<Item = i64>) -> Vec<u8> {
    let bits = Vec::from_iter(
        values.into_iter().flat_map(|value| (0..width(ty)).map(move |at| (encode(ty, value) >> at & 1) as u8)),
    );
    bits.chunks(8).map(|byte| byte.iter().rfold(0, |all, bit| all << 1 | bit)).collect()
}

type Matrix = Vec<Vec<i64>>;

fn random_matrix(random: &mut Rng, ty: &str, rows: usize, columns: usize) -> Matrix {
    let range = match ty {
        "b1" => 0..2,
        "u4" | "u8" => 0..1 << width(ty),
        "s4" | "s8" => -(1 << (width(ty) - 1))..1 << (width(ty) - 1),
        "s32" => -1 << 30..1 << 30,
        _ => -7..8,
    };
    (0..rows).map(|_| (0..columns).map(|_| random.i64(range.clone())).collect()).collect()
}

/// Random A, B and C of the types that follow D's, after their D.
fn problem(random: &mut Rng, [m, n, k]: [usize; 3], types: &[&str], opcode: &str) -> [Matrix; 4] {
    let [a, b, c] =
        [(1, m, k), (2, k, n), (3, m, n)].map(|(at, rows, columns)| random_matrix(random, types[at], rows, columns));
    let term = |x: i64, y: i64| if opcode.contains("xor") { x ^ y } else { x * y };
    let element =
        |row: usize, column: usize| c[row][column] + (0..k).map(|at| term(a[row][at], b[at][column])).sum::<i64>();
    [(0..m).map(|row| (0..n).map(|column| element(row, column)).collect()).collect(), a, b, c]
}

/// Declares registers for so many bytes of a type. Gives the declaration and their list.
fn registers(name: char, ty: &str, bytes: usize) -> (String, Vec<String>) {
    let size = if ty == "f64" { 8 } else { 4 };
    (
        format!(".reg .b{} %{name}<{}>;\n", size * 8, bytes / size),
        (0..bytes / size).map(|at| format!("%{name}{at}")).collect(),
    )
}

/// The row and the column of a lane's element.
type Layout<'a> = &'a dyn Fn(usize, usize) -> (usize, usize);

/// Runs an `mma` on fragments that the host has laid out. `product` says which of several products a lane has a part in.
fn check_mma(opcode: &str, shape: [usize; 3], types: &[&str], layouts: [Layout; 4], products: usize) {
    let mut random = Rng::with_seed(opcode.len() as u64);
    let problems = Vec::from_iter((0..products).map(|_| problem(&mut random, shape, types, opcode)));
    let fragments = [0, 1, 2, 3].map(|operand| {
        let count = problems[0][operand].len() * problems[0][operand][0].len() * products / 32;
        let element = |at: usize| {
            let (row, column) = layouts[operand](at / count, at % count);
            problems[at / count / 4 % products][operand][row][column]
        };
        pack(types[operand], (0..32 * count).map(element))
    });
    let (mut before, mut lists, mut after, mut start) = (String::new(), Vec::new(), String::new(), 0);
    for ((name, ty), fragment) in "dabc".chars().zip(types).zip(&fragments) {
        let (size, (declaration, list)) = (fragment.len() / 32, registers(name, ty, fragment.len() / 32));
        before += &format!("{declaration}.reg .b64 %at{name}; mad.wide.u32 %at{name}, %thread, {size}, %buffer;\n");
        for (index, register) in list.iter().enumerate() {
            let (bits, place) = (size / list.len() * 8, format!("[%at{name}+{}]", start + index * size / list.len()));
            match name {
                'd' => after += &format!("st.b{bits} {place}, {register};\n"),
                _ => before += &format!("ld.b{bits} {register}, {place};\n"),
            }
        }
        lists.push(format!("{{{}}}", list.join(", ")));
        start += fragment.len();
    }
    let mut input = fragments.concat();
    input[..fragments[0].len()].fill(0);
    let output = Buffer(input).run(&format!("{before}{opcode} {};\n{after}", lists.join(", ")), 32).unwrap();
    assert_eq!(output.0, fragments.concat(), "{opcode}");
}

#[test]
fn mma_has_the_layouts_of_the_manual() {
    /// From the group, the thread in its group, and the element's number.
    type Place = fn(usize, usize, usize) -> (usize, usize);
    let (halves, bytes) =
        ("f16.f16.f16.f16 f32.f16.f16.f32 f32.bf16.bf16.f32", "s32.s8.s8.s32 s32.u8.s8.s32 s32.s8.u8.s32");
    let (nibbles, bits) = ("s32.s4.u4.s32 s32.u4.s4.s32", "s32.b1.b1.s32.xor.popc s32.b1.b1.s32.and.popc");
    let (words, eighths) = ("f32.tf32.tf32.f32 f64.f64.f64.f64", "s32.u8.u8.s32 f32.e4m3.e5m2.f32 f16.e5m2.e4m3.f16");
    let forms: [([usize; 3], &str, Place, Place); 15] = [
        ([16, 8, 8], halves, |g, t, i| (g + i / 2 * 8, t * 2 + i % 2), |g, t, i| (t * 2 + i, g)),
        (
            [16, 8, 16],
            halves,
            |g, t, i| (g + (i & 2) * 4, t * 2 + i % 2 + i / 4 * 8),
            |g, t, i| (t * 2 + i % 2 + i / 2 * 8, g),
        ),
        ([8, 8, 4], "f64.f64.f64.f64", |g, t, _| (g, t), |g, t, _| (t, g)),
        ([16, 8, 4], words, |g, t, i| (g + i * 8, t), |g, t, _| (t, g)),
        ([16, 8, 8], words, |g, t, i| (g + i % 2 * 8, t + i / 2 * 4), |g, t, i| (t + i * 4, g)),
        ([16, 8, 16], "f64.f64.f64.f64.rz", |g, t, i| (g + i % 2 * 8, i * 2 - i % 2 * 2 + t), |g, t, i| (t + i * 4, g)),
        ([8, 8, 16], bytes, |g, t, i| (g, t * 4 + i), |g, t, i| (t * 4 + i, g)),
        ([16, 8, 16], bytes, |g, t, i| (g + i / 4 * 8, t * 4 + i % 4), |g, t, i| (t * 4 + i, g)),
        (
            [16, 8, 32],
            eighths,
            |g, t, i| (g + (i & 4) * 2, t * 4 + i % 4 + i / 8 * 16),
            |g, t, i| (t * 4 + i % 4 + i / 4 * 16, g),
        ),
        ([8, 8, 32], nibbles, |g, t, i| (g, t * 8 + i), |g, t, i| (t * 8 + i, g)),
        ([16, 8, 32], nibbles, |g, t, i| (g + i / 8 * 8, t * 8 + i % 8), |g, t, i| (t * 8 + i, g)),
        (
            [16, 8, 64],
            nibbles,
            |g, t, i| (g + (i & 8), t * 8 + i % 8 + i / 16 * 32),
            |g, t, i| (t * 8 + i % 8 + i / 8 * 32, g),
        ),
        ([8, 8, 128], bits, |g, t, i| (g, t * 32 + i), |g, t, i| (t * 32 + i, g)),
        ([16, 8, 128], bits, |g, t, i| (g + i / 32 * 8, t * 32 + i % 32), |g, t, i| (t * 32 + i, g)),
        (
            [16, 8, 256],
            bits,
            |g, t, i| (g + (i & 32) / 4, t * 32 + i % 32 + i / 64 * 128),
            |g, t, i| (t * 32 + i % 32 + i / 32 * 128, g),
        ),
    ];
    for (shape @ [m, n, k], suffixes, a, b) in forms {
        let (a, b) = (|lane, i| a(lane / 4, lane % 4, i), |lane, i| b(lane / 4, lane % 4, i));
        let c = |lane: usize, i: usize| (lane / 4 + i / 2 * 8, lane % 4 * 2 + i % 2);
        for suffix in suffixes.split(' ') {
            let opcode = format!("mma.sync.aligned.m{m}n{n}k{k}.row.col.{suffix}");
            check_mma(&opcode, shape, &Vec::from_iter(suffix.split('.')), [&c, &a, &b, &c], 1);
        }
    }
}

#[test]
fn the_oldest_mma_makes_four_products() {
    let high = |lane: usize| if lane < 16 { 0 } else { 4 };
    let a: [(&str, Layout); 2] =
        [("row", &|lane, i| (lane % 4 + high(lane), i)), ("col", &|lane, i| (i + high(lane), lane % 4))];
    let b: [(&str, Layout); 2] =
        [("row", &|lane, i| (lane % 4, i + high(lane))), ("col", &|lane, i| (i, lane % 4 + high(lane)))];
    let half: (&str, Layout) = ("f16", a[0].1);
    let single: (&str, Layout) =
        ("f32", &|lane, i| ((lane & 1) + (i & 2) + high(lane), (i & 4) + (lane & 2) + (i & 1)));
    for [d, a, b, c] in [[half, a[0], b[0], half], [single, a[1], b[1], half], [single, a[0], b[1], single]] {
        let opcode = format!("mma.sync.aligned.m8n8k4.{}.{}.{}.f16.f16.{}", a.0, b.0, d.0, c.0);
        check_mma(&opcode, [8, 8, 4], &[d.0, "f16", "f16", c.0], [d.1, a.1, b.1, c.1], 4);
    }
}

#[test]
fn sums_saturate_wrap_and_round_as_asked() {
    let integers = |suffix| {
        let code = format!(
            ".reg .b32 %d<2>; mma.sync.aligned.m8n8k16.row.col{suffix}.s32.s8.s8.s32 {{%d0, %d1}}, {{%thread}}, {{%thread}}, {{0x7fffffff, 0}};
            setp.eq.u32 %p, %thread, 0; @%p st.v2.b32 [%buffer], {{%d0, %d1}};"
        );
        Buffer::of_words([0; 2]).run(&code, 32).unwrap().words()
    };
    // The first row is 0, 1, 2, 3 among zeros. The first two columns are the same, and 4, 5, 6, 7.
    assert_eq!((integers(""), integers(".satfinite")), (vec![0x7fff_ffff + 14, 38], vec![0x7fff_ffff, 38]));

    for (rounding, places) in [("rn", 0), ("rp", 4)] {
        let code = format!(
            ".reg .f64 %d<2>, %tiny, %one; mov.f64 %tiny, 1e-100; mov.f64 %one, 1.0;
            mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64.{rounding} {{%d0, %d1}}, {{%tiny}}, {{%tiny}}, {{%one, %one}};
            setp.eq.u32 %p, %thread, 0; @%p st.f64 [%buffer], %d0;"
        );
        assert_eq!(Buffer::of_words([0; 2]).run(&code, 32).unwrap().words(), [places, 0x3ff0_0000]);
    }
}

/// Loads, multiplies and stores. `orders` has a letter for each of D, A, B and C, and `gap` elements follow each line.
fn check_wmma(shape @ [m, n, k]: [usize; 3], suffix: &str, orders: &str, gap: usize) {
    let types = match Vec::from_iter(suffix.split('.'))[..] {
        [d, c] => [d, "f16", "f16", c],
        [d, a, b, c] => [d, a, b, c],
        _ => unreachable!(),
    };
    let orders = Vec::from_iter(orders.chars().map(|letter| if letter == 'r' { "row" } else { "col" }));
    let operation = if types[1] == "b1" { ".xor.popc" } else { "" };
    let matrices = problem(&mut Rng::with_seed(gap as u64), shape, &types, operation);
    let (mut code, mut lists, mut store, mut memory) = (String::new(), Vec::new(), String::new(), Vec::new());
    for (((name, ty), order), matrix) in "dabc".chars().zip(types).zip(&orders).zip(matrices) {
        let transposed = (0..matrix[0].len()).map(|column| matrix.iter().map(|row| row[column]).collect()).collect();
        let lines: Matrix = if *order == "row" { matrix } else { transposed };
        let is_repeated = ty == "f16" && "ab".contains(name);
        let (declaration, list) =
            registers(name, ty, if is_repeated { 32 } else { lines.len() * lines[0].len() * width(ty) / 256 });
        let (list, stride) = (
            format!("{{{}}}", list.join(", ")),
            if gap == 0 { String::new() } else { format!(", {}", lines[0].len() + gap) },
        );
        let (form, place) =
            (format!("{name}.sync.aligned.{order}.m{m}n{n}k{k}.global.{ty}"), format!("[%buffer+{}]", memory.len()));
        code += &declaration;
        match name {
            'd' => store = format!("wmma.store.{form} {place}, {list}{stride};"),
            _ => code += &format!("wmma.load.{form} {list}, {place}{stride};\n"),
        }
        lists.push(list);
        memory.extend(pack(ty, lines.into_iter().flat_map(|line| line.into_iter().chain(vec![0; gap]))));
    }
    code += &format!(
        "wmma.mma{operation}.sync.aligned.{}.{}.m{m}n{n}k{k}.{suffix} {};\n{store}",
        orders[1],
        orders[2],
        lists.join(", ")
    );
    let mut input = memory.clone();
    input[..(m * n + gap * if orders[0] == "row" { m } else { n }) * width(types[0]) / 8].fill(0);
    assert_eq!(Buffer(input).run(&code, 32).unwrap().0, memory, "{code}");
}

#[test]
fn wmma_multiplies_in_every_shape_and_order() {
    let usual = ["f16.f16", "f32.f16", "f16.f32", "f32.bf16.bf16.f32", "s32.s8.s8.s32", "s32.u8.u8.s32"];
    let forms =
        [[16, 16, 16], [32, 8, 16], [8, 32, 16]].into_iter().flat_map(|shape| usual.map(|suffix| (shape, suffix)));
    for (shape, suffix) in forms.chain([([16, 16, 8], "f32.tf32.tf32.f32"), ([8, 8, 4], "f64.f64.f64.f64")]) {
        check_wmma(shape, suffix, "rrrc", 0);
        check_wmma(shape, suffix, "cccr", 16);
    }
    check_wmma([8, 8, 32], "s32.s4.s4.s32", "rrcc", 32);
    check_wmma([8, 8, 128], "s32.b1.b1.s32", "crcr", 0);
}

/// Each element in memory is its own number: tile by tile, and row by row.
#[test]
fn tiles_move_between_memory_and_registers() {
    for (count, variant) in [(1, ""), (2, ".trans"), (4, ""), (4, ".trans")] {
        let list = ["%m0", "%m1", "%m2", "%m3"][..count].join(", ");
        // Threads give the rows' addresses in reverse. Those that have none give a bad one.
        let code = format!(
            ".reg .b32 %m<4>, %w<4>, %row; .reg .b64 %mine; .shared .align 16 .b8 tiles[512];
            mad.wide.u32 %mine, %thread, 16, %buffer; ld.v4.b32 {{%w0, %w1, %w2, %w3}}, [%mine];
            mov.u32 %row, tiles; mad.lo.u32 %row, %thread, 16, %row; st.shared.v4.b32 [%row], {{%w0, %w1, %w2, %w3}};
            xor.b32 %w0, %thread, 7; mov.u32 %row, tiles; mad.lo.u32 %row, %w0, 16, %row;
            setp.ge.u32 %p, %thread, {}; @%p mov.u32 %row, 0x7ffff1;
            mov.b32 %m1, 0; mov.b32 %m2, 0; mov.b32 %m3, 0; bar.warp.sync -1;
            ldmatrix.sync.aligned.m8n8.x{count}{variant}.shared.b16 {{{list}}}, [%row];
            st.v4.b32 [%mine], {{%m0, %m1, %m2, %m3}};
            movmatrix.sync.aligned.m8n8.trans.b16 %m0, %m0;
            stmatrix.sync.aligned.m8n8.x{count}{variant}.shared.b16 [%row], {{{list}}}; bar.warp.sync -1;
            mov.u32 %row, tiles; mad.lo.u32 %row, %thread, 16, %row; ld.shared.v4.b32 {{%w0, %w1, %w2, %w3}}, [%row];
            st.v4.b32 [%mine+512], {{%w0, %w1, %w2, %w3}};",
            count * 8
        );
        let loaded = (0..256).map(|at: i64| {
            let (lane, tile, half) = (at / 8, at / 2 % 4, at % 2);
            let (row, column) =
                if variant.is_empty() { (lane / 4, lane % 4 * 2 + half) } else { (lane % 4 * 2 + half, lane / 4) };
            if tile < count as i64 { tile * 64 + (7 - row) * 8 + column } else { 0 }
        });
        let stored = (0..256).map(|at| if at < 64 { (7 - at % 8) * 8 + 7 - at / 8 } else { at });
        assert_eq!(
            Buffer(pack("u16", 0..512)).run(&code, 32).unwrap().0,
            pack("u16", loaded.chain(stored)),
            "x{count}{variant}"
        );
    }
}

#[test]
fn the_checkers_see_matrices() {
    let fault = |code: &str, bytes| {
        Buffer(vec![0; bytes]).run(&format!(".reg .b32 %m<8>; {code}"), 32).err().map(|fault| fault.kind)
    };
    let load = "wmma.load.c.sync.aligned.row.m16n16k16.f16 {%m0, %m1, %m2, %m3}, [%buffer];";
    assert_eq!((fault(load, 512), fault(load, 510)), (None, Some(FaultKind::OutOfBounds)));
    let tile = |offset| {
        format!(".shared .align 16 .b8 tile[128]; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{%m0}}, [tile+{offset}];")
    };
    assert_eq!((fault(&tile(0), 4), fault(&tile(8), 4)), (Some(FaultKind::Uninitialized), Some(FaultKind::Misaligned)));
    let split = format!("setp.lt.u32 %p, %thread, 16; @%p bra end; {load} end: ret;");
    assert_eq!(fault(&split, 512), Some(FaultKind::DivergentBarrier));
}

/// It stages tiles with `cp.async`, and counts on the layout of an accumulator as real kernels do.
#[test]
fn a_pipelined_product_from_nvcc() {
    let ptx = nvcc("product.cu", &[]);
    let [d, a, b, c] = problem(&mut Rng::with_seed(1), [32, 32, 64], &["f32", "f16", "f16", "f32"], "");
    let memory = |result: Vec<i64>| [pack("f16", a.concat()), pack("f16", b.concat()), pack("f32", result)].concat();
    let scaled = d.iter().zip(1..).flat_map(|(row, factor)| row.iter().map(move |element| element * factor));
    assert_eq!(Buffer(memory(c.concat())).launch(&ptx, "product", 128).unwrap().0, memory(scaled.collect()));
}
