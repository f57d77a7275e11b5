//! Launches of candle's kernels. Most take their dimensions and strides end to end in one array.

use super::words::*;

pub const PARTS: &[Part] = &[
    ("candle-affine", affine),
    ("candle-binary", binary),
    ("candle-cast", cast),
    ("candle-conv", convolutions),
    ("candle-indexing", indexing),
    ("candle-mmvq_gguf", narrow_products),
    ("candle-quantized", dequantization),
    ("candle-quantized", products),
    ("candle-reduce", reductions),
    ("candle-reduce", norms),
    ("candle-sort", sort),
    ("candle-unary", unary),
];

const FLOATS: [Element; 4] = [F16, Bf16, F32, F64];

/// A matrix of 20 rows of 35, seen through its transpose.
fn transposed() -> Tensor {
    sizes(&[35, 20, 1, 35])
}

fn affine(case: &mut Launches) {
    for t in [F8, F16, Bf16, F32, F64, U8, U32, I16, I32, I64] {
        let x = random(t, 700);
        let y = expect(t, host::transpose(&map(&x, |x| x * 3.0 + 2.0), 35));
        launch!(case, "affine_{t}", [2], [128]; 700, 2, transposed(), &x, y, scalar(t, 3.0), scalar(t, 2.0));
    }
}

fn binary(case: &mut Launches) {
    type Operation = (&'static str, fn(f64, f64) -> f64);
    let operations: [Operation; 4] =
        [("badd", |x, y| x + y), ("bmul", |x, y| x * y), ("bdiv", |x, y| x / y), ("bmaximum", f64::max)];
    let broadcast = sizes(&[20, 35, 35, 1, 0, 1]);
    for t in [F8, F16, Bf16, F32, I64] {
        let (x, y) = (random(t, 700), between(t, 35, 1.0..4.0));
        for (name, function) in operations {
            let z = expect(t, zip(&x.values, &y.values, function));
            launch!(case, "{name}_{t}", [2], [128]; 700, 2, &broadcast, &x, &y, z);
        }
        let z = expect(U8, zip(&x.values, &y.values, |x, y| (x < y).into())).starting_from(&random(U8, 700));
        launch!(case, "lt_{t}", [2], [128]; 700, 2, &broadcast, &x, &y, z);
    }
}

fn cast(case: &mut Launches) {
    let pairs: [(Element, &[Element]); 8] = [
        (F64, &[F32, F16, Bf16, F8, I64]),
        (F32, &[F64, F16, Bf16, F8, I64, U32, U8]),
        (F16, &[F32, Bf16, F8, U8]),
        (Bf16, &[F32, F16, F8, U32]),
        (F8, &[F32, F16, Bf16, I32]),
        (I64, &[F32, F64, U8]),
        (U32, &[F16, Bf16]),
        (I32, &[F8]),
    ];
    for (from, to) in pairs.into_iter().flat_map(|(from, all)| all.iter().map(move |&to| (from, to))) {
        let is_unsigned = [from, to].iter().any(|t| matches!(t, U8 | U32));
        let x = between(from, 700, if is_unsigned { 0.0..250.0 } else { -500.0..500.0 });
        let y = expect(to, host::transpose(&x.values, 35)).exact();
        launch!(case, "cast_{from}_{to}", [2], [128]; 700, 2, transposed(), &x, y);
    }
}

fn convolutions(case: &mut Launches) {
    // Three channels of 9 by 9, and four filters of 3 by 3.
    let window = Window { image: 9, size: 3, stride: 2, padding: 1 };
    let (image, filter) = ([1, 3, 9, 9, 243, 81, 9, 1], [4, 3, 3, 3, 27, 9, 3, 1]);
    let both = sizes(&[image, filter].concat());
    for t in [F16, Bf16, F32, F64, U32] {
        let (x, filters) = (random(t, 243), random(t, 108));
        let patches = window.patches(&x.values, 0.0);
        let y = expect(t, host::product(&patches, &filters.values, 27));
        launch!(case, "conv2d_{t}", [2], [64]; 243, 5, 5, 2, 1, 1, &both, &x, &filters, y);
        launch!(case, "im2col_{t}", [6], [128];
            675, 5, 5, 3, 3, 2, 1, 1, sizes(&image), &x, expect(t, patches).exact());

        let y = expect(t, Window { padding: 0, ..window }.max_pool(&x.values)).exact();
        launch!(case, "max_pool2d_{t}", [1], [64]; 243, 3, 3, 2, 2, sizes(&image), &x, y);

        let info = sizes(&[image, [3, 4, 3, 3, 36, 9, 3, 1]].concat());
        let y = output(t, 4 * 17 * 17);
        launch!(case, "conv_transpose2d_{t}", [10], [128]; 243, 17, 17, 2, 1, 0, 1, info, &x, &filters, y);
    }
}

fn indexing(case: &mut Launches) {
    for t in [F8, F16, F32, I64] {
        let (x, rows) = (random(t, 700), between(U32, 13, 0.0..20.0));
        let y = expect(t, host::gather(&x.values, 35, &rows.values)).exact();
        launch!(case, "is_u32_{t}", [2], [128]; 455, 2, sizes(&[20, 35, 35, 1]), rows, &x, y, 1, 20, 13, 35);
        launch!(case, "sa_u32_{t}", [1], [64]; between(U32, 700, 0.0..6.0), &x, output(t, 210).zeroed(), 1, 20, 6, 35);
    }
}

/// Quantized matrices times three vectors, with `dp4a`.
fn narrow_products(case: &mut Launches) {
    for (format, t) in FORMATS.iter().zip([F32, F16, Bf16].into_iter().cycle()) {
        let (name, x, y) =
            (format.name.to_lowercase(), format.random(6 * 1024), Activations::random(3 * 1024).blocks());
        let z = expect(t, host::product(&x.values, &y.values, 1024));
        launch!(case, "mmvq_gguf_{name}_{t}_plain_cuda3", [3], [32, 4]; x, y, z, 1024, 6, 32, 6);
    }
}

fn dequantization(case: &mut Launches) {
    for (format, threads) in [(Q2_K, 64), (Q3_K, 64), (Q4_K, 32), (Q5_K, 64), (Q6_K, 64)] {
        let (name, x) = (format.name, format.random(768));
        launch!(case, "dequantize_block_{name}_f16", [3], [threads]; &x, expect(F16, x.values.clone()));
    }
    for format in FORMATS {
        let (x, y) = (format.random(8 * 512), random(F32, 512));
        let name = if format.weights == 32 { format!("{}_cuda", format.name) } else { format.name.to_lowercase() };
        let z = expect(F32, host::product(&x.values, &y.values, 512));
        let launch = launch!(case, "dequantize_mul_mat_vec_{name}", [8], [32]; x, y, z, 512);
        if format.code != Q5_K.code {
            launch.arguments.push(8.into());
        }
    }
    launch!(case, "quantize_q8_1", [2, 3], [256]; random(F32, 1500), output(U8, 3 * 16 * 36), 500, 512);
}

/// Quantized matrices times a vector, and times a matrix in tiles of shared memory.
fn products(case: &mut Launches) {
    for format in FORMATS {
        let (name, x, y) = (format.name, format.random(5 * 2048), Activations::random(2048).blocks());
        let z = expect(F32, host::product(&x.values, &y.values, 2048));
        launch!(case, "mul_mat_vec_{name}_q8_1_cuda1", [5], [32, 4]; x, y, z, 2048, 5, 2048, 5);
    }
    for format in [Q4_0, Q5_1, Q8_0, Q3_K, Q4_K, Q6_K] {
        // A whole tile of rows: fewer would leave shared memory unwritten, for sums that are then dropped.
        let rows = if [Q4_0.code, Q3_K.code, Q4_K.code].contains(&format.code) { 128 } else { 64 };
        let (name, x, y) = (format.name, format.random(rows * 512), Activations::random(6 * 512).blocks());
        let z = expect(F32, host::product(&x.values, &y.values, 512));
        launch!(case, "mul_mat_{name}", [1], [32, 4]; x, y, z, 512, rows, 6, 512, rows);
    }
}

fn reductions(case: &mut Launches) {
    let info = sizes(&[5, 300, 300, 1]);
    for t in [F16, Bf16, F32, F64, U32, I64] {
        let x = between(t, 1500, 0.0..200.0);
        let y = expect(t, by_row(&x.values, 300, |row| [host::sum(row)]));
        launch!(case, "fast_sum_{t}", [5], [128]; 1500, 300, 2, &info, &x, y);

        let x = Tensor::new(t, shuffled(250));
        let (info, largest) = (sizes(&[5, 50, 50, 1]), |row: &[f64]| [host::argsort_descending(row)[0]]);
        launch!(case, "fast_argmax_{t}", [5], [64]; 250, 50, 2, &info, &x, expect(U32, by_row(&x.values, 50, largest)));
        let y = expect(t, by_row(&x.values, 50, |row| [host::max(row)])).exact();
        launch!(case, "fast_max_{t}", [5], [32]; 250, 50, 2, &info, &x, y);
    }
    for t in [F16, Bf16, F32, F64, U32] {
        // Small integers, so that the order of the atomic additions does not matter.
        let x = Tensor::new(t, between(I32, 700, 0.0..7.0).values);
        let y = expect(t, by_row(&x.values, 35, |row| [host::sum(row)])).zeroed().exact();
        launch!(case, "sum_{t}", [3], [128]; 700, 2, 1, sizes(&[20, 35, 35, 1, 35, 1]), &x, y);
    }
}

fn norms(case: &mut Launches) {
    for t in FLOATS {
        let x = random(t, 600);
        launch!(case, "softmax_{t}", [4], [1, 32]; &x, expect(t, by_row(&x.values, 150, host::softmax)), 150);

        let [cosines, sines] = [0; 2].map(|_| between(t, 100, -1.0..1.0));
        launch!(case, "rope_{t}", [3], [128]; &x, &cosines, &sines, output(t, 600), 3, 200, 20, 0);
        launch!(case, "rope_i_{t}", [3], [128]; &x, &cosines, &sines, output(t, 600), 3, 200, 0);
    }
    for (t, threads) in [(F16, 32), (Bf16, 1024), (F32, 1024)] {
        let (x, gains, biases) = (random(t, 2400), random(t, 1200), random(t, 1200));
        let scaled = |norm: fn(&[f64]) -> Vec<f64>| zip(&by_row(&x.values, 1200, norm), &gains.values, |x, y| x * y);
        let y = expect(t, scaled(host::rms_norm));
        launch!(case, "rmsnorm_{t}", [2], [threads]; &x, y, &gains, 1200, threads, EPSILON);
        let y = expect(t, zip(&scaled(host::layer_norm), &biases.values, |x, y| x + y));
        launch!(case, "layernorm_{t}", [2], [threads]; &x, y, &gains, &biases, 1200, threads, EPSILON);
    }
}

fn sort(case: &mut Launches) {
    for t in [F16, Bf16, F32, F64, U8, U32, I64] {
        let x = Tensor::new(t, shuffled(200));
        let order = expect(U32, by_row(&x.values, 100, host::argsort));
        launch!(case, "asort_asc_{t}", [2], [128]; &x, order, 100, 128).shared(512);
        let order = expect(U32, by_row(&x.values, 100, host::argsort_descending));
        launch!(case, "asort_desc_{t}", [2], [64]; &x, order, 100, 128).shared(512);
    }
}

fn unary(case: &mut Launches) {
    type Operation = (&'static str, fn(f64) -> f64);
    let operations: [Operation; 9] = [
        ("exp", f64::exp),
        ("log", f64::ln),
        ("sin", f64::sin),
        ("tanh", f64::tanh),
        ("sqrt", f64::sqrt),
        ("recip", f64::recip),
        ("round", f64::round),
        ("gelu", host::gelu),
        ("silu", |x| x * host::sigmoid(x)),
    ];
    for t in FLOATS {
        let x = between(t, 700, 0.05..6.0);
        for (name, function) in operations {
            let y = expect(t, host::transpose(&map(&x, function), 35));
            launch!(case, "u{name}_{t}", [2], [128]; 700, 2, transposed(), &x, y);
        }
        launch!(case, "ugelu_erf_{t}", [2], [128]; 700, 2, NULL, random(t, 700), output(t, 700));
    }
}
