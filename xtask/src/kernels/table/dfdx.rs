//! Launches of dfdx's kernels. Most take their operation as a struct by value, which is often empty.

use super::words::*;

pub const PARTS: &[Part] = &[
    ("dfdx-adam", adam),
    ("dfdx-binary_mul", multiplication),
    ("dfdx-conv2d", unfolding),
    ("dfdx-fast_gelu", |case| unary(case, "fast_gelu", host::gelu)),
    ("dfdx-gather", gather),
    ("dfdx-max_to", maxima),
    ("dfdx-pool2d", pooling),
    ("dfdx-sigmoid", |case| unary(case, "sigmoid", host::sigmoid)),
    ("dfdx-sin", |case| unary(case, "sin", f64::sin)),
    ("dfdx-sum_to", sums),
];

const FLOATS: [Element; 3] = [F16, F32, F64];
const WINDOW: Window = Window { image: 9, size: 3, stride: 2, padding: 1 };
const UNEVEN_LOOP: &str = "the threads of a row that a block cuts short leave a loop of barriers early";

fn adam(case: &mut Launches) {
    // The rate, two decays of moments, epsilon, and the kind and size of weight decay.
    let settings = |kind| record(&[(F64, 0.25), (F64, 0.5), (F64, 0.75), (F64, 0.001), (I32, kind), (F64, 0.125)]);
    for (name, t, kind) in [("f16", F16, 0.0), ("amp_f16", F16, 1.0), ("f32", F32, 2.0), ("f64", F64, 1.0)] {
        let state = [random(t, 700), random(t, 700), between(t, 700, 0.5..2.0)];
        let [weights, first, second] = state.map(|state| output(t, 700).starting_from(&state));
        launch!(case, "adam_update_{name}", [2], [128]; settings(kind), 700, 3, weights, first, second, random(t, 700));
    }
}

fn unary(case: &mut Launches, name: &str, function: fn(f64) -> f64) {
    for t in FLOATS {
        let x = random(t, 700);
        let y = Tensor::new(t, map(&x, function));
        launch!(case, "{name}_fwd_{t}", [2], [128]; record(&[]), 700, &x, expect(t, y.values.clone()));
        let gradient = output(t, 700).starting_from(&random(t, 700));
        launch!(case, "{name}_bwd_{t}", [2], [128]; record(&[]), 700, &x, gradient, y, random(t, 700));
    }
}

/// A column of 16 times a matrix of 16 by 24. The column's gradient is summed in shared memory, then by atomics.
fn multiplication(case: &mut Launches) {
    for t in FLOATS {
        let (column, matrix, gradient) = (random(t, 16), whole_numbers(t, 384), whole_numbers(t, 384));
        let z = zip(&host::transpose(&matrix.values, 24), &column.values, |x, y| x * y);
        let (info, z) = (sizes(&[16, 24, 1, 0, 24, 1]), expect(t, host::transpose(&z, 16)));
        launch!(case, "bmul_fwd_{t}", [3], [128]; record(&[]), 384, 2, info, &column, &matrix, z);

        let sums = by_row(&zip(&matrix.values, &gradient.values, |x, y| x * y), 24, |row| [host::sum(row)]);
        let (info, sums) = (sizes(&[16, 24, 24, 1, 24, 1]), expect(t, sums).zeroed().exact());
        launch!(case, "bmul_bwd_lhs_{t}", [3], [128]; record(&[]), 384, 2, info, column, sums, 24, matrix, gradient);
    }
}

fn unfolding(case: &mut Launches) {
    // The window, its dilation, groups, batch, channels in and out, and the sides in and out.
    let operation = [3, 2, 1, 1, 1, 1, 3, 4, 9, 5, 9, 5].map(|field| (I64, f64::from(field)));
    for t in FLOATS {
        let (x, strides) = (random(t, 243), sizes(&[243, 81, 9, 1]));
        let patches = expect(t, host::transpose(&WINDOW.patches(&x.values, 0.0), 27)).exact();
        launch!(case, "unfold_input_into_patches_{t}", [1], [64]; record(&operation), x, strides, patches);
    }
}

/// 30 rows out of 20, so that the gradients of some collide.
fn gather(case: &mut Launches) {
    let (rows, [shape, strides, count, one]) =
        (between(I64, 30, 0.0..20.0), [&[20, 7][..], &[7, 1], &[30], &[1]].map(sizes));
    for t in FLOATS {
        let x = random(t, 140);
        let y = expect(t, host::gather(&x.values, 7, &rows.values)).exact();
        launch!(case, "gather_fwd_{t}", [2], [64]; 210, x, 2, &shape, &strides, &rows, 1, &count, &one, y, 2);
        let (x, y) = (output(t, 140).zeroed().exact(), whole_numbers(t, 210));
        launch!(case, "gather_bwd_{t}", [2], [64]; 210, x, 2, &shape, &strides, &rows, 1, &count, &one, y, 2);
    }
}

/// Rows straddle the blocks, which meet in atomic maxima. Those of halves are loops of compare-and-swap.
fn maxima(case: &mut Launches) {
    for t in FLOATS {
        let (x, lowest) = (random(t, 384), Tensor::new(t, [f64::NEG_INFINITY; 16]));
        let y = expect(t, by_row(&x.values, 24, |row| [host::max(row)])).starting_from(&lowest).exact();
        launch!(case, "max_to_fwd_{t}", [3], [128]; 384, 2, 24, sizes(&[16, 24, 24, 1]), x, y)
            .flawed(FaultKind::DivergentBarrier, UNEVEN_LOOP);
    }
}

fn pooling(case: &mut Launches) {
    // The kind (2 is the maximum), the window, its dilation, batch, channels, and the sides in and out.
    let fields = [3, 2, 1, 1, 1, 3, 9, 5, 9, 5].map(|field| (I64, f64::from(field)));
    let operation = |kind| record(&[&[(I32, kind)], &fields[..]].concat());
    let (from, to) = (sizes(&[243, 81, 9, 1]), sizes(&[75, 25, 5, 1]));
    for t in FLOATS {
        let x = random(t, 243);
        let y = expect(t, WINDOW.max_pool(&x.values)).exact();
        launch!(case, "pool2d_fwd_{t}", [1], [64]; operation(2.0), &from, &to, &x, y);
        let (gradient, y) = (output(t, 243).starting_from(&x), random(t, 75));
        launch!(case, "pool2d_bwd_{t}", [2], [64]; operation(0.0), &from, &to, &x, gradient, &y, &y);
    }
}

fn sums(case: &mut Launches) {
    for (name, t) in [("f16", F16), ("amp_f16", F16), ("f32", F32), ("f64", F64)] {
        let x = whole_numbers(t, 384);
        let y = expect(t, by_row(&x.values, 24, |row| [2.0 * host::sum(row)])).zeroed().exact();
        launch!(case, "sum_to_fwd_{name}", [3], [128]; 384, 2, scalar(t, 2.0), 24, sizes(&[16, 24, 24, 1]), x, y)
            .flawed(FaultKind::DivergentBarrier, UNEVEN_LOOP);
    }
}

/// Floats whose sums are exact, in whatever order atomics make them.
fn whole_numbers(element: Element, count: usize) -> Tensor {
    Tensor::new(element, between(I32, count, -9.0..9.0).values)
}
