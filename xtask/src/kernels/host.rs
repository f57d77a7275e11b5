//! What the kernels should compute, written plainly and in double precision.
//!
//! Both compilers' versions run in one simulator, so only these can show an error that is the simulator's.

use super::tensor::Tensor;

/// A function of each value.
pub fn map(x: &Tensor, function: impl Fn(f64) -> f64) -> Vec<f64> {
    x.values.iter().copied().map(function).collect()
}

/// A function of each pair of values. A shorter `y` repeats.
pub fn zip(x: &[f64], y: &[f64], function: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    x.iter().zip(y.iter().cycle()).map(|(&x, &y)| function(x, y)).collect()
}

/// A function of each row, with the results end to end.
pub fn by_row<Row: IntoIterator<Item = f64>>(x: &[f64], columns: usize, function: impl Fn(&[f64]) -> Row) -> Vec<f64> {
    x.chunks(columns).flat_map(function).collect()
}

/// The columns of a matrix, as rows.
pub fn transpose(x: &[f64], columns: usize) -> Vec<f64> {
    (0..columns).flat_map(|column| x.chunks(columns).map(move |row| row[column])).collect()
}

/// The rows with these numbers.
pub fn gather(x: &[f64], columns: usize, rows: &[f64]) -> Vec<f64> {
    rows.iter().flat_map(|&row| &x[row as usize * columns..][..columns]).copied().collect()
}

pub fn sum(row: &[f64]) -> f64 {
    row.iter().sum()
}

pub fn max(row: &[f64]) -> f64 {
    row.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

/// Every row of `x` times the first row of `y`, then times the second, and so on.
pub fn product(x: &[f64], y: &[f64], depth: usize) -> Vec<f64> {
    y.chunks(depth).flat_map(|y| x.chunks(depth).map(move |x| dot(x, y))).collect()
}

/// The indices of the values, from the smallest value up. Equal values keep their order.
pub fn argsort(row: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..row.len()).collect();
    order.sort_by(|&a, &b| row[a].total_cmp(&row[b]));
    order.into_iter().map(|index| index as f64).collect()
}

/// The same from the largest value down.
pub fn argsort_descending(row: &[f64]) -> Vec<f64> {
    argsort(&scale(row, -1.0))
}

pub fn scale(row: &[f64], factor: f64) -> Vec<f64> {
    row.iter().map(|value| value * factor).collect()
}

pub fn softmax(row: &[f64]) -> Vec<f64> {
    let powers: Vec<f64> = row.iter().map(|value| value.exp()).collect();
    scale(&powers, 1.0 / sum(&powers))
}

/// What the norms add to the variance.
pub const EPSILON: f64 = 1e-5;

pub fn rms_norm(row: &[f64]) -> Vec<f64> {
    scale(row, 1.0 / (dot(row, row) / row.len() as f64 + EPSILON).sqrt())
}

pub fn layer_norm(row: &[f64]) -> Vec<f64> {
    rms_norm(&zip(row, &[sum(row) / row.len() as f64], |value, mean| value - mean))
}

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// The approximation with `tanh`.
pub fn gelu(x: f64) -> f64 {
    0.5 * x * (1.0 + (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
}

/// A square window that slides over square images.
#[derive(Clone, Copy)]
pub struct Window {
    pub image: usize,
    pub size: usize,
    pub stride: usize,
    pub padding: usize,
}

impl Window {
    /// How many places it takes along a side.
    pub fn places(self) -> usize {
        (self.image + 2 * self.padding - self.size) / self.stride + 1
    }

    /// For each place, what it covers of each image in turn.
    pub fn patches(self, images: &[f64], outside: f64) -> Vec<f64> {
        let square = |side: usize| (0..side * side).map(move |index| [index / side, index % side]);
        let mut patches = Vec::new();
        for place in square(self.places()) {
            for image in images.chunks(self.image * self.image) {
                patches.extend(square(self.size).map(|offset| {
                    let [y, x] =
                        [0, 1].map(|axis| (place[axis] * self.stride + offset[axis]).wrapping_sub(self.padding));
                    if y < self.image && x < self.image { image[y * self.image + x] } else { outside }
                }));
            }
        }
        patches
    }

    /// For each image, the largest value at each place.
    pub fn max_pool(self, images: &[f64]) -> Vec<f64> {
        let pool =
            |image: &[f64]| by_row(&self.patches(image, f64::NEG_INFINITY), self.size.pow(2), |patch| [max(patch)]);
        by_row(images, self.image.pow(2), pool)
    }
}
