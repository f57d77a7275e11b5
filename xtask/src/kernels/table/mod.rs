//! The launches. Each follows what the kernel's own project does on the host, at a small and preferably ragged size.

/// A list of arguments. The closing semicolon keeps rustfmt from giving each a line of its own.
macro_rules! arguments {
    ($($argument:expr),*;) => {
        vec![$($argument.into()),*]
    };
}

/// Adds a launch to a case: `launch!(case, "kernel_{suffix}", [grid], [block]; arguments)`.
macro_rules! launch {
    ($case:expr, $kernel:literal, $grid:expr, $block:expr; $($argument:expr),* $(,)?) => {
        $case.add(format!($kernel), &$grid, &$block, arguments![$($argument),*;])
    };
}

mod candle;
mod dfdx;
mod ggml;
mod numba;
mod tensor_cores;

/// What every part of the table uses.
mod words {
    pub use raddle_sim::FaultKind;

    pub(super) use super::{Launches, Part};
    pub(super) use crate::kernels::host::{self, EPSILON, Window, by_row, map, zip};
    pub use crate::kernels::launch::{Argument, NULL, divisor, expect, output, record, scalar};
    pub use crate::kernels::quantized::*;
    pub use crate::kernels::tensor::Element::{self, *};
    pub use crate::kernels::tensor::{Tensor, between, random, shuffled, sizes};
}

use super::launch::{Argument, Launch};

/// A case, and what adds its launches.
type Part = (&'static str, fn(&mut Launches));

/// The launches of one case.
struct Launches {
    case: &'static str,
    list: Vec<Launch>,
}

/// Every launch, with those of a case together.
pub fn launches() -> Vec<Launch> {
    let parts = [candle::PARTS, dfdx::PARTS, ggml::PARTS, tensor_cores::PARTS, numba::PARTS].concat();
    let part = |(case, add): Part| {
        fastrand::seed(twox_hash::XxHash3_64::oneshot(case.as_bytes()));
        let mut launches = Launches { case, list: Vec::new() };
        add(&mut launches);
        launches.list
    };
    parts.into_iter().flat_map(part).collect()
}

impl Launches {
    fn add(&mut self, kernel: String, grid: &[usize], block: &[usize], arguments: Vec<Argument>) -> &mut Launch {
        self.list.push(Launch::new(self.case, kernel, grid, block, arguments));
        self.list.last_mut().expect("it was just added")
    }
}
