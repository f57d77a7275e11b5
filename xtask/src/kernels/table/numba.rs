//! Launches of the Numba kernels in `tools/numba_kernels.py`. Each is a case of its own.

use super::words::*;

pub const PARTS: &[Part] = &[
    ("numba-convolution", convolution),
    ("numba-histogram", histogram),
    ("numba-mandelbrot", mandelbrot),
    ("numba-matmul", |case| matmul(case, [20, 70, 27])),
    ("numba-nbody", nbody),
    ("numba-nearest", nearest),
    ("numba-reduction", reduction),
    ("numba-saxpy", saxpy),
    ("numba-scan", scan),
    ("numba-search", search),
    ("numba-softmax", softmax),
    ("numba-sparse_product", sparse_product),
    ("numba-stencil", stencil),
    ("numba-tiled_matmul", |case| matmul(case, [32, 96, 32])),
];

/// Launches the case's only kernel.
fn launch<const N: usize>(case: &mut Launches, grid: &[usize], block: &[usize], arguments: [Vec<Argument>; N]) {
    case.add("*".into(), grid, block, arguments.into_iter().flatten().collect());
}

/// The parameters that Numba makes of an array: two owners, two sizes, the data, the shape and the strides.
fn array(element: Element, shape: &[usize], data: impl Into<Argument>) -> Vec<Argument> {
    let strides = (1..=shape.len()).map(|axis| element.size() * shape[axis..].iter().product::<usize>());
    let start = [NULL, NULL, shape.iter().product::<usize>().into(), element.size().into(), data.into()];
    start.into_iter().chain(shape.iter().copied().chain(strides).map(Argument::from)).collect()
}

fn convolution(case: &mut Launches) {
    let window = Window { image: 28, size: 5, stride: 1, padding: 2 };
    let (image, mask) = (random(F32, 784), random(F32, 25));
    let result = expect(F32, host::product(&window.patches(&image.values, 0.0), &mask.values, 25));
    let arrays = [array(F32, &[28, 28], image), array(F32, &[5, 5], mask), array(F32, &[28, 28], result)];
    launch(case, &[2, 2], &[16, 16], arrays);
}

fn histogram(case: &mut Launches) {
    let values = Tensor::new(F32, between(I32, 5000, -20.0..150.0).values);
    let count = |bin| values.values.iter().filter(|&&value| (value / 4.0) as i32 == bin).count() as f64;
    let counts = array(I32, &[32], expect(I32, (0..32).map(count)).zeroed());
    launch(case, &[2], &[128], [array(F32, &[5000], values), arguments![0.0, 128.0;], counts]);
}

fn mandelbrot(case: &mut Launches) {
    launch(case, &[2, 2], &[16, 16], [arguments![50;], array(I32, &[27, 30], output(I32, 810))]);
}

fn matmul(case: &mut Launches, [rows, depth, columns]: [usize; 3]) {
    let (a, b) = (random(F32, rows * depth), random(F32, depth * columns));
    let product = expect(F32, host::product(&host::transpose(&b.values, columns), &a.values, depth));
    let arrays =
        [array(F32, &[rows, depth], a), array(F32, &[depth, columns], b), array(F32, &[rows, columns], product)];
    launch(case, &[2, 2], &[16, 16], arrays);
}

fn nbody(case: &mut Launches) {
    launch(case, &[2], &[64], [array(F32, &[101, 4], random(F32, 404)), array(F32, &[101, 3], output(F32, 303))]);
}

fn nearest(case: &mut Launches) {
    let (points, centers) = (random(F64, 1800), random(F64, 108));
    let label = |point: &[f64]| {
        let distance = |center: &[f64]| [host::sum(&zip(point, center, |x, y| (x - y) * (x - y)))];
        [host::argsort(&by_row(&centers.values, 9, distance))[0]]
    };
    let labels = array(I32, &[200], expect(I32, by_row(&points.values, 9, label)));
    launch(case, &[2], &[128], [array(F64, &[200, 9], points), array(F64, &[12, 9], centers), labels]);
}

fn reduction(case: &mut Launches) {
    launch(case, &[4], &[128], [array(F32, &[9000], between(F32, 9000, 0.0..1.0)), array(F32, &[4], output(F32, 4))]);
}

fn saxpy(case: &mut Launches) {
    let (x, y) = (random(F32, 5000), random(F32, 5000));
    let sums = expect(F32, zip(&x.values, &y.values, |x, y| 2.5 * x + y)).starting_from(&y);
    launch(case, &[2], &[128], [arguments![2.5;], array(F32, &[5000], x), array(F32, &[5000], sums)]);
}

fn scan(case: &mut Launches) {
    let values = random(I32, 256);
    let sums = by_row(&values.values, 128, |row| Vec::from_iter((1..=128).map(|end| host::sum(&row[..end]))));
    launch(case, &[2], &[128], [array(I32, &[256], values), array(I32, &[256], expect(I32, sums))]);
}

fn search(case: &mut Launches) {
    let (ordered, keys) = (Tensor::new(F32, (0..1000).map(f64::from)), between(F32, 900, -10.0..1010.0));
    let places = expect(I64, map(&keys, |key| key.ceil().clamp(0.0, 1000.0)));
    launch(case, &[2], &[128], [array(F32, &[1000], ordered), array(F32, &[900], keys), array(I64, &[900], places)]);
}

fn softmax(case: &mut Launches) {
    let x = random(F32, 3000);
    let y = expect(F32, by_row(&x.values, 50, host::softmax));
    launch(case, &[1], &[64], [array(F32, &[60, 50], x), array(F32, &[60, 50], y)]);
}

/// 100 rows of 0 to 24 entries.
fn sparse_product(case: &mut Launches) {
    let start = |row: usize| (0..row).map(|earlier| earlier * 7 % 25).sum::<usize>();
    let (starts, count) = (Tensor::new(I32, (0..=100).map(|row| start(row) as f64)), start(100));
    let (columns, entries, x) = (between(I32, count, 0.0..80.0), random(F64, count), random(F64, 80));
    let products = zip(&entries.values, &host::gather(&x.values, 1, &columns.values), |entry, x| entry * x);
    let y = array(F64, &[100], expect(F64, (0..100).map(|row| host::sum(&products[start(row)..start(row + 1)]))));
    let [starts, columns] = [array(I32, &[101], starts), array(I32, &[count], columns)];
    launch(case, &[2], &[64], [starts, columns, array(F64, &[count], entries), array(F64, &[80], x), y]);
}

fn stencil(case: &mut Launches) {
    let arrays = [array(F64, &[50, 150], random(F64, 7500)), array(F64, &[50, 150], output(F64, 7500).zeroed())];
    launch(case, &[1, 2], &[16, 8], arrays);
}
