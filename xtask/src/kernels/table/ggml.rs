//! Launches of ggml's kernels, and of the CUB kernels that it instantiates. Tensor cores have their own file.

use super::words::*;

pub const PARTS: &[Part] = &[
    ("ggml-argmax", argmax),
    ("ggml-argsort", argsort),
    ("ggml-conv2d-dw", depthwise_convolution),
    ("ggml-convert", dequantization),
    ("ggml-count-equal", count_equal),
    ("ggml-cross-entropy-loss", cross_entropy),
    ("ggml-cumsum", prefix_sums),
    ("ggml-fwht", hadamard),
    ("ggml-mmid", routing),
    ("ggml-norm", norms),
    ("ggml-quantize", quantization),
    ("ggml-rope", rope),
    ("ggml-set-rows", set_rows),
    ("ggml-softmax", softmax),
    ("ggml-sum", sum),
    ("ggml-sumrows", sum_rows),
    ("ggml-topk-moe", top_experts),
    ("ggml-wkv", recurrence),
];

fn argmax(case: &mut Launches) {
    let x = random(F32, 3000);
    let y = expect(I32, by_row(&x.values, 500, |row| [host::argsort_descending(row)[0]]));
    launch!(case, "argmax_f32", [6], [160]; x, y, 500);
}

fn argsort(case: &mut Launches) {
    for (order, argsort) in [(0, host::argsort as fn(&[f64]) -> Vec<f64>), (1, host::argsort_descending)] {
        let x = random(F32, 600);
        let y = expect(I32, by_row(&x.values, 200, argsort));
        launch!(case, "k_argsort_f32_i32<(ggml_sort_order){order}>", [3], [256]; &x, y, 200, 256).shared(1024);

        let (indices, sorted) = (Tensor::new(I32, (0..600).map(f64::from)), argsort(&x.values));
        let keys = expect(F32, host::gather(&x.values, 1, &sorted)).exact();
        launch!(case, "cub::*DeviceRadixSortSingleTileKernel<*SortOrder){order}*", [1], [256];
            &x, keys, &indices, expect(I32, sorted), 600, 0, 32, record(&[]));

        // One pass, over the highest six bits, in two segments.
        let [starts, ends] = [0.0, 300.0].map(|first| record(&[(I32, first), (I32, 300.0)]));
        launch!(case, "cub::*DeviceSegmentedRadixSortKernel<*>, false, *SortOrder){order}*", [2], [192];
            &x, output(F32, 600).exact(), &indices, output(I32, 600), starts, ends, 26, 6, record(&[]));
    }
}

fn depthwise_convolution(case: &mut Launches) {
    let window = Window { image: 9, size: 3, stride: 2, padding: 1 };
    for t in [F16, F32] {
        let (name, x, filters) = (t.cpp(), random(F32, 4 * 81), random(t, 4 * 9));
        let convolve = |(image, filter)| host::product(&window.patches(image, 0.0), filter, 9);
        let y = expect(F32, x.values.chunks(81).zip(filters.values.chunks(9)).flat_map(convolve));
        launch!(case, "conv2d_dw_kernel<{name}, whcn_layout>", [2], [64];
            x, filters, y, 9, 9, 5, 5, 3, 3, 2, 2, 1, 1, 1, 1, 4, 1);
    }
}

fn dequantization(case: &mut Launches) {
    for (format, threads) in [(Q2_K, 64), (Q3_K, 64), (Q4_K, 32), (Q5_K, 64), (Q6_K, 64)] {
        for t in [F32, Bf16] {
            let (name, to, x) = (format.name, t.cpp(), format.random(768));
            launch!(case, "dequantize_block_{name}<{to}>", [3], [threads]; &x, expect(t, x.values.clone()));
        }
    }
    // These look their weights up in tables in global memory. Each has the bytes of a block of 256.
    let tabled = [("iq1_s", 50), ("iq2_xxs", 66), ("iq2_xs", 74), ("iq2_s", 82), ("iq3_xxs", 98), ("iq3_s", 110)];
    for (name, bytes) in tabled.into_iter().chain([("iq4_xs", 136)]) {
        let x = Argument::Input(random_blocks(3, bytes, &[0]));
        launch!(case, "dequantize_block_{name}<float>", [3], [32]; x, output(F32, 768));
    }
    let x = Q8_0.random(4096);
    launch!(case, "dequantize_block_q8_0_f16<false>", [2], [32]; &x, expect(F16, x.values.clone()).exact(), 4096);
}

fn count_equal(case: &mut Launches) {
    let [x, y] = [0; 2].map(|_| between(I32, 1000, 0.0..3.0));
    let count = expect(I64, [host::sum(&zip(&x.values, &y.values, |x, y| (x == y).into()))]).zeroed();
    launch!(case, "count_equal<int>", [8], [32]; x, y, count, 128, 1000);
}

fn cross_entropy(case: &mut Launches) {
    let (logits, labels) = (random(F32, 600), between(F32, 600, 0.0..0.02));
    let terms = zip(&by_row(&logits.values, 100, host::softmax), &labels.values, |p, label| -p.ln() * label / 6.0);
    for is_shared in [true, false] {
        let loss = expect(F32, by_row(&terms, 100, |row| [host::sum(row)]));
        launch!(case, "cross_entropy_loss_f32<{is_shared}>", [6], [32]; &logits, &labels, loss, 100, 6).shared(400);
    }
}

fn prefix_sums(case: &mut Launches) {
    let x = between(F32, 3000, 0.0..1.0);
    let sums = by_row(&x.values, 1500, |row| (1..=1500).map(|end| host::sum(&row[..end])).collect::<Vec<_>>());
    launch!(case, "cumsum_cub_kernel<float, 256>", [2], [256];
        &x, expect(F32, sums.clone()), 1500, 2, 1, 1, 1500, 0, 0, 1500, 0, 0);
    launch!(case, "cumsum_kernel<float>", [2], [128];
        &x, expect(F32, sums), 1500, 2, 1, 1, 1, 1500, 0, 0, 1, 1500, 0, 0)
    .shared((128 + 4 + 2) * 4);
}

fn hadamard(case: &mut Launches) {
    for (size, t) in [(64, F32), (256, F16)] {
        let sign = |index: usize| if ((index / size) & index).count_ones().is_multiple_of(2) { 0.125 } else { -0.125 };
        let (name, x, matrix) = (t.cpp(), random(t, 6 * size), (0..size * size).map(sign).collect::<Vec<_>>());
        let y = expect(F32, host::product(&matrix, &x.values, size));
        launch!(case, "fwht_cuda<{size}, {name}>", [2], [32, 4]; x, y, 6, 0.125);
    }
}

/// Groups 21 tokens by the four experts out of eight that each uses, with votes and shuffles.
fn routing(case: &mut Launches) {
    let experts = Tensor::new(I32, (0..21).flat_map(|_| shuffled(8).into_iter().take(4)));
    for known in [4, 0] {
        let order = expect(I32, host::argsort(&experts.values));
        launch!(case, "mm_ids_helper<{known}>", [8], [32];
            &experts, output(I32, 84), order, output(I32, 9), 21, 4, 4, 4, 4, 0)
        .shared(84);
    }
}

fn norms(case: &mut Launches) {
    for (threads, columns) in [(32, 100), (1024, 1200)] {
        let x = random(F32, 3 * columns);
        let rows = |norm: &dyn Fn(&[f64]) -> Vec<f64>| expect(F32, by_row(&x.values, columns, norm));
        let y = rows(&host::layer_norm);
        launch!(case, "norm_f32<{threads}>", [3], [threads]; &x, y, columns, columns, 0, 0, EPSILON).shared(256);
        let y = rows(&host::layer_norm);
        launch!(case, "group_norm_f32<{threads}>", [3], [threads]; &x, y, columns, 3 * columns, EPSILON).shared(256);
        let y = rows(&|row| host::scale(row, 1.0 / host::dot(row, row).sqrt()));
        launch!(case, "l2_norm_f32<{threads}>", [3], [threads]; &x, y, columns, columns, 0, 0, EPSILON).shared(128);
        let (gradient, y) = (random(F32, 3 * columns), output(F32, 3 * columns));
        launch!(case, "rms_norm_back_f32<{threads}>", [3], [threads]; gradient, &x, y, columns, EPSILON);
    }
    let (x, gains, biases) = (random(F32, 900), random(F32, 300), random(F32, 300));
    let scaled = zip(&by_row(&x.values, 300, host::rms_norm), &gains.values, |x, y| x * y);
    let y = expect(F32, zip(&scaled, &biases.values, |x, y| x + y));
    launch!(case, "rms_norm_f32<256, true, true, false>", [3], [256]; x, y, 300, 300, 0, 0, EPSILON,
        gains, 0, 0, 0, divisor(300), divisor(1), divisor(1), divisor(1),
        biases, 0, 0, 0, divisor(300), divisor(1), divisor(1), divisor(1), 1.0)
    .shared(128);
}

fn quantization(case: &mut Launches) {
    let (x, y) = (random(F32, 1500), output(U8, 3 * 16 * 36));
    launch!(case, "quantize_q8_1", [2, 3], [256]; x, y, 500, 500, 0, 0, 512, 3, divisor(1));
}

/// Five tokens of three heads of 64, of which 48 turn, with the scaling of YaRN.
fn rope(case: &mut Launches) {
    for (name, from, to) in [("neox", F32, F32), ("neox", F16, F16), ("norm", F32, F32), ("norm", F32, F16)] {
        let (types, x, y) = (format!("{}, {}", from.cpp(), to.cpp()), random(from, 960), output(to, 960));
        let (positions, ramp) = (between(I32, 5, 0.0..16.0), record(&[(F32, 4.0), (F32, 20.0)]));
        launch!(case, "rope_{name}<true, true, {types}>", [15], [1, 256]; x, y, 64, 3, 5, 64, 192, 960, 64, 192, 960,
            48, 0, positions, 0.5, 0.75, 1.0, ramp, 0.68, between(F32, 24, 1.0..2.0), NULL, 0, 0);
    }
}

/// Scatters six rows of 96, which it converts or quantizes.
fn set_rows(case: &mut Launches) {
    let (x, rows) = (random(F32, 576), Tensor::new(I64, shuffled(6)));
    let mut add = |kernel: &str, y: Argument, count: usize, row_bytes: usize| {
        launch!(case, "{kernel}", [count.div_ceil(256)], [256]; &x, &rows, y, count, 6, 1, 1, 1, 96, 0, 0, 1, 0, 0,
            row_bytes, 0, 0, divisor(96), divisor(6), divisor(1), divisor(1), divisor(1));
    };
    for t in [F32, F16, Bf16] {
        let y = expect(t, host::gather(&x.values, 96, &host::argsort(&rows.values))).exact();
        add(&format!("k_set_rows<float, long, {}>", t.cpp()), y.into(), 576, 96);
    }
    let formats = [Q4_0, Q4_1, Q5_0, Q5_1, Q8_0].map(|format| (format.name, format.bytes));
    for (name, bytes) in formats.into_iter().chain([("iq4_nl", 18)]) {
        add(&format!("k_set_rows_quant<long, block_{name}, *"), output(U8, 18 * bytes).into(), 18, 3 * bytes);
    }
}

fn softmax(case: &mut Launches) {
    let settings = |columns: usize| {
        let sizes = [columns, 3, 3, columns, 3, 1, 1, 2 * columns, 0, 0, 1, 1].map(|size| (I64, size as f64));
        record(&[&[(I64, 1.0), (U32, 1.0)], &sizes[..], &[0.5, 0.0, 1.0, 1.0].map(|value| (F32, value))].concat())
    };
    let variants =
        [("true, 32, 32", 32, 32), ("true, 256, 256", 256, 256), ("true, 0, 0", 300, 128), ("false, 0, 0", 300, 64)];
    for (variant, columns, threads) in variants {
        let (x, mask) = (random(F32, 3 * columns), random(F16, 3 * columns));
        let y = expect(F32, by_row(&zip(&x.values, &mask.values, |x, mask| 0.5 * x + mask), columns, host::softmax));
        launch!(case, "soft_max_f32<{variant}, __half>", [3], [threads]; x, mask, NULL, y, settings(columns))
            .shared((32 + columns) * 4);
    }
    // The blocks share each row, and meet at barriers of the whole grid. This kernel knows no scale.
    let x = random(F32, 9000);
    let y = expect(F32, by_row(&x.values, 3000, host::softmax));
    let [maxima, sums] = [0; 2].map(|_| Argument::Scratch(12));
    launch!(case, "soft_max_f32_parallelize_cols", [3], [256]; x, y, maxima, sums, settings(3000)).cooperative();
    launch!(case, "soft_max_back_f32", [3], [32]; random(F32, 300), random(F32, 300), output(F32, 300), 100, 0.5);
}

fn sum(case: &mut Launches) {
    let x = between(F32, 5000, 0.0..1.0);
    launch!(case, "cub::*DeviceReduceSingleTileKernel<*>, float const*", [1], [256];
        &x, expect(F32, [host::sum(&x.values)]), 5000, record(&[]), 0.0, record(&[]));
}

fn sum_rows(case: &mut Launches) {
    let x = random(F32, 6000);
    let y = expect(F32, by_row(&x.values, 1500, |row| [host::sum(row)]));
    launch!(case, "reduce_rows_f32<false>", [4], [128]; x, y, 1500);
}

/// The weights of each token's best 20 of 64 experts.
fn top_experts(case: &mut Launches) {
    let logits = random(F32, 8 * 64);
    let best = |row: &[f64]| host::softmax(&host::gather(row, 1, &host::argsort_descending(row)[..20]));
    let (weights, experts) = (expect(F32, by_row(&logits.values, 64, best)), output(I32, 8 * 64).zeroed());
    let normalized = record(&[0.0, 0.0, 1.0, 0.0].map(|flag| (U8, flag)));
    launch!(case, "topk_moe_cuda<64, false>", [2], [32, 4];
        logits, weights, experts, NULL, 8, 20, 0.0, 1.0, normalized);
}

/// RWKV on four tokens and two heads, whose state each thread keeps in an array.
fn recurrence(case: &mut Launches) {
    let [keys, values, gates] = [0; 3].map(|_| random(F32, 512));
    let (bonus, decay, state) = (random(F32, 128), between(F32, 512, 0.0..1.0), random(F32, 8192));
    launch!(case, "rwkv_wkv_f32<64>", [2], [64];
        1, 4, 128, 2, keys, values, gates, bonus, decay, state, output(F32, 8704));
}
