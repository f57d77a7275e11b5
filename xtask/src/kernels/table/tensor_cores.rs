//! Launches of ggml's attention and matrix multiplies on tensor cores, and of their twins that use none.
//!
//! Every one is compared with the host's result, since all versions share the simulator's model of tensor cores.

use super::words::*;

pub const PARTS: &[Part] = &[
    ("ggml-fattn-mma-f16-instance-ncols1_8-ncols2_1", attention_with_mma),
    ("ggml-fattn-vec-instance-f16-f16", attention_with_vectors),
    ("ggml-lightning-indexer", indexer),
    ("ggml-tensor-cores", attention_with_prefetch),
    ("ggml-tensor-cores", float_products),
    ("ggml-tensor-cores", quantized_products),
];

/// Flash attention, with two heads of queries on one of keys and values.
#[derive(Clone, Copy)]
struct Attention {
    width: usize,
    queries: usize,
    keys: usize,
    /// What `tanh` limits the scores to, or zero.
    cap: f64,
}

const HEADS: usize = 2;
const SCALE: f64 = 0.125;
/// The slopes of the mask, which differ by head, are the powers of this.
const SLOPE: f64 = 0.5;

/// `mma.sync`, `ldmatrix` and `movmatrix`, with ragged tiles of both queries and keys.
fn attention_with_mma(case: &mut Launches) {
    for (width, cap) in [(64, 0.0), (80, 0.0), (96, 0.0), (112, 0.0), (128, 0.0), (128, 3.0), (256, 0.0)] {
        Attention { width, queries: 11, keys: 200, cap }.add_mma(case, 8, 1, if width == 256 { 64 } else { 128 });
    }
}

/// The same for both heads at once, which makes it load the next tile with `cp.async`.
fn attention_with_prefetch(case: &mut Launches) {
    Attention { width: 64, queries: 7, keys: 256, cap: 0.0 }.add_mma(case, 4, 2, 128);
    Attention { width: 80, queries: 7, keys: 256, cap: 0.0 }.add_mma(case, 8, 2, 64);
}

fn attention_with_vectors(case: &mut Launches) {
    for (width, tile, cap) in [(64, 1, 0.0), (128, 2, 3.0), (256, 1, 0.0)] {
        let kernel = format!("flash_attn_ext_vec<{width}, {tile}, (ggml_type)1, (ggml_type)1, {}>", cap != 0.0);
        let arguments = Attention { width, queries: 2, keys: 256, cap }.arguments(true, F32);
        case.add(kernel, &[2 / tile, 1, HEADS], &[32, 4], arguments).flawed(
            FaultKind::Race,
            "only shuffles, which order no memory, part the reads of scores from the next writes",
        );
    }
}

impl Attention {
    /// A block takes `tile` queries of `heads` heads, and `batch` keys at a time.
    fn add_mma(self, case: &mut Launches, tile: usize, heads: usize, batch: usize) {
        let Self { width, queries, cap, .. } = self;
        let kernel = format!("flash_attn_ext_f16<{width}, {width}, {tile}, {heads}, {}, false, false>", cap != 0.0);
        let row_bytes = if width % 64 == 0 { 2 * width } else { 2 * width + 16 };
        let stages = if heads == 1 { 1 } else { 2 };
        case.add(kernel, &[queries.div_ceil(tile) * HEADS / heads], &[32, 4], self.arguments(heads == 1, F16))
            .shared(stages * batch * row_bytes + tile * (2 * batch + 16));
    }

    /// `sums` is the type in which the kernel adds up the weighted values.
    fn arguments(self, has_slopes: bool, sums: Element) -> Vec<Argument> {
        let Self { width, queries, keys, cap } = self;
        let q = Tensor::new(F32, random(F16, HEADS * queries * width).values);
        let (k, v, sinks) = (random(F16, keys * width), random(F16, keys * width), random(F32, HEADS));
        let hide = |value| if value < -1.5 { f64::NEG_INFINITY } else { value };
        let mask = Tensor::new(F16, map(&random(F16, queries * keys), hide));

        let columns = host::transpose(&v.values, width);
        let attend = |index: usize| {
            let (query, head) = (index / HEADS, index % HEADS);
            let slope = if has_slopes { SLOPE.powi(head as i32 + 1) } else { 1.0 };
            let limit = |score: f64| if cap == 0.0 { score } else { cap * (score / cap).tanh() };
            let scores = host::product(&k.values, &q.values[(head * queries + query) * width..][..width], width);
            let mut scores =
                zip(&scores, &mask.values[query * keys..], |score, mask| limit(SCALE * score) + slope * mask);
            scores.push(sinks.values[head]);
            host::product(&columns, &host::softmax(&scores)[..keys], keys)
        };
        let result = expect(F32, (0..queries * HEADS).flat_map(attend));
        let result = result.within(sums.tolerance()).host_within(2.0 * sums.tolerance());

        let (scale, bias) = (if cap == 0.0 { SCALE } else { SCALE / cap }, f64::from(has_slopes));
        arguments![
            q, k, v, mask, sinks, NULL, result, NULL, scale, bias, SLOPE, SLOPE, HEADS, cap,
            width, divisor(queries), HEADS, 1, 4 * width, 4 * width * queries, 0,
            width, keys, 1, 1, 2 * width, 0, 0, 2 * width, 0, 0,
            queries, 1, 1, 2 * keys, 0, 0;
        ]
    }
}

/// Scores 70 keys of 128 for three tokens: a weighted sum over the heads of their products' positive parts.
fn indexer(case: &mut Launches) {
    let halves = || (1, 256, random(F16, 70 * 128));
    let quantized = |format: Format| (format.code, 4 * format.bytes, format.random(70 * 128));
    let variants = [
        ("wmma<8, 32", [3, 3], 64, halves()),
        ("wmma<8, 32", [3, 3], 32, quantized(Q4_0)),
        ("wmma<8, 32", [3, 3], 32, quantized(Q5_1)),
        ("wmma<8, 32", [3, 3], 32, quantized(Q8_0)),
        ("vec<8, 64", [2, 3], 4, quantized(Q4_1)),
        ("tile<8, 64", [2, 1], 4, halves()),
    ];
    for (variant, grid, heads, (code, key_bytes, k)) in variants {
        let q = Tensor::new(F32, random(F16, 3 * heads * 128).values);
        let (weights, mask) = (random(F32, 3 * heads), random(F16, 3 * 70));
        // The tensor cores get quantized keys as halves.
        let tolerance = if variant.starts_with("wmma") && code != 1 { F16 } else { F32 }.tolerance();
        let token = |(q, weights): (&[f64], &[f64])| {
            let positive: Vec<f64> = host::product(q, &k.values, 128).iter().map(|product| product.max(0.0)).collect();
            host::product(&positive, weights, heads)
        };
        let scores: Vec<f64> = q.values.chunks(heads * 128).zip(weights.values.chunks(heads)).flat_map(token).collect();
        let scores = expect(F32, zip(&scores, &mask.values, |score, mask| score + mask)).host_within(tolerance);
        launch!(case, "lightning_indexer_kernel_{variant}, 128l, {heads}l, (ggml_type){code}>", grid, [32, 8];
            q, k, weights, mask, scores, 1, 3, 70, 280, 0, 0, 512, 512 * heads, 0, 0, key_bytes, 0,
            4 * heads, 0, 0, 140, 0, 0, 1);
    }
}

/// 64 rows of 256 times eight columns, in tf32, half and bfloat. All three hold the factors exactly.
fn float_products(case: &mut Launches) {
    for (name, t, words) in [("float", F32, 256), ("__half2", F16, 128), ("__nv_bfloat162", Bf16, 128)] {
        let factor = |t, count| Tensor::new(t, map(&between(I32, count, -128.0..128.0), |number| number / 64.0));
        let (x, y) = (factor(t, 64 * 256), factor(F32, 8 * 256));
        let z = expect(F32, host::product(&x.values, &y.values, 256)).exact();
        launch!(case, "mul_mat_f<{name}, 32, 8, 2, false>", [2], [32, 2];
            x, y, NULL, z, words, 8, 1, words, words, 64, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0)
        .shared(2 * 16 * 36 * 4);
    }
}

/// 256 rows of 512 times eight columns, in int8.
fn quantized_products(case: &mut Launches) {
    for (format, header) in [(Q4_0, F16), (Q8_0, F32), (Q6_K, F32)] {
        let (code, blocks) = (format.code, 512 / format.weights);
        let (x, y) = (format.random(256 * 512), Activations::random(8 * 512).tiles(8, header));
        let z = expect(F32, host::product(&x.values, &y.values, 512));
        launch!(case, "mul_mat_q<(ggml_type){code}, 8, false, *", [2], [32, 8];
            x, y, NULL, NULL, z, NULL, NULL, divisor(blocks), 256, 8, blocks, 8, 256,
            divisor(1), divisor(1), 0, 0, 0, divisor(1), divisor(1), 0, 0, 0, divisor(1))
        .shared((8 + 512 + 128 * 76) * 4);
    }
}
