//! The words in which the table describes a launch.

use std::hash::{Hash, Hasher};

use raddle_sim::FaultKind;
use twox_hash::XxHash3_64;

use super::tensor::{Element, Tensor};

/// One run of one kernel.
pub struct Launch {
    pub case: String,
    /// The demangled name, without its result and parameters. A `*` stands for any text.
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    pub is_cooperative: bool,
    pub arguments: Vec<Argument>,
    pub flaws: Vec<Flaw>,
}

/// A fault of the kernel's source. A checker must report it, and then the launch runs without that checker.
pub struct Flaw {
    pub kind: FaultKind,
    pub cause: &'static str,
}

impl Launch {
    pub fn new(case: &str, kernel: String, grid: &[usize], block: &[usize], arguments: Vec<Argument>) -> Self {
        let [grid, block] = [grid, block].map(|sizes| [0, 1, 2].map(|axis| *sizes.get(axis).unwrap_or(&1) as u32));
        let case = case.to_owned();
        Self { case, kernel, grid, block, shared_bytes: 0, is_cooperative: false, arguments, flaws: Vec::new() }
    }

    pub fn threads(&self) -> u64 {
        self.grid.iter().chain(&self.block).map(|&extent| u64::from(extent)).product()
    }

    /// A hash of all that decides what the launch does.
    pub fn fingerprint(&self) -> [u8; 8] {
        let mut hash = XxHash3_64::new();
        (&self.kernel, self.grid, self.block, self.shared_bytes).hash(&mut hash);
        for argument in &self.arguments {
            match argument {
                Argument::Integer(number) => number.hash(&mut hash),
                Argument::Float(number) => number.to_bits().hash(&mut hash),
                Argument::Bytes(bytes) | Argument::Input(bytes) => bytes.hash(&mut hash),
                Argument::Scratch(size) => size.hash(&mut hash),
                Argument::Output(output) => (output.count, &output.initial).hash(&mut hash),
            }
        }
        hash.finish().to_le_bytes()
    }

    pub fn shared(&mut self, bytes: usize) -> &mut Self {
        self.shared_bytes = bytes;
        self
    }

    pub fn cooperative(&mut self) -> &mut Self {
        self.is_cooperative = true;
        self
    }

    pub fn flawed(&mut self, kind: FaultKind, cause: &'static str) -> &mut Self {
        self.flaws.push(Flaw { kind, cause });
        self
    }
}

/// An argument. A number takes the width of its parameter.
pub enum Argument {
    Integer(i64),
    Float(f64),
    /// A struct, or a number of a type that is one.
    Bytes(Vec<u8>),
    /// An array that the kernel must leave as it is.
    Input(Vec<u8>),
    /// So many uninitialized bytes, whose contents afterwards mean nothing.
    Scratch(usize),
    Output(Output),
}

impl Argument {
    pub fn is_array(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Scratch(_) | Self::Output(_))
    }

    pub fn is_initialized(&self) -> bool {
        !matches!(self, Self::Scratch(_) | Self::Output(Output { initial: None, .. }))
    }
}

/// An array that the kernel writes.
pub struct Output {
    pub element: Element,
    pub count: usize,
    /// Without it, the array starts uninitialized.
    pub initial: Option<Vec<u8>>,
    /// What the host computes.
    pub expected: Option<Vec<f64>>,
    /// The distance allowed from nvcc's result.
    pub tolerance: f64,
    /// The distance allowed from the host's.
    pub host_tolerance: f64,
}

/// An output that is compared between the versions.
pub fn output(element: Element, count: usize) -> Output {
    let tolerance = element.tolerance();
    Output { element, count, initial: None, expected: None, tolerance, host_tolerance: tolerance }
}

/// An output that is also compared with these values, rounded to its type.
pub fn expect(element: Element, values: impl IntoIterator<Item = f64>) -> Output {
    let values = Tensor::new(element, values).values;
    Output { count: values.len(), expected: Some(values), ..output(element, 0) }
}

impl Output {
    pub fn starting_from(self, tensor: &Tensor) -> Self {
        Self { initial: Some(tensor.bytes.clone()), ..self }
    }

    pub fn zeroed(self) -> Self {
        Self { initial: Some(vec![0; self.count * self.element.size()]), ..self }
    }

    /// For copies and conversions, which leave no freedom.
    pub fn exact(self) -> Self {
        self.within(0.0)
    }

    pub fn within(self, tolerance: f64) -> Self {
        Self { tolerance, ..self.host_within(tolerance) }
    }

    /// For a kernel that rounds on its way more than the host does.
    pub fn host_within(self, host_tolerance: f64) -> Self {
        Self { host_tolerance, ..self }
    }
}

/// A null pointer.
pub const NULL: Argument = Argument::Integer(0);

/// A struct by value, from its fields. Each is aligned to its size, and so is the whole to the largest.
pub fn record(fields: &[(Element, f64)]) -> Argument {
    let mut bytes = Vec::new();
    for &(element, value) in fields {
        bytes.resize(bytes.len().next_multiple_of(element.size()), 0);
        bytes.extend(element.encode(value));
    }
    let alignment = fields.iter().map(|(element, _)| element.size()).max().unwrap_or(1);
    bytes.resize(bytes.len().max(1).next_multiple_of(alignment), 0);
    Argument::Bytes(bytes)
}

/// A number of any type.
pub fn scalar(element: Element, value: f64) -> Argument {
    record(&[(element, value)])
}

/// The `uint3` with which ggml divides by multiplying: the multiplier, the shift and the divisor.
pub fn divisor(by: usize) -> Argument {
    let power = by.next_power_of_two();
    let fields = [((power - by) << 32) / by + 1, power.ilog2() as usize, by];
    record(&fields.map(|field| (Element::U32, field as f64)))
}

impl From<usize> for Argument {
    fn from(number: usize) -> Self {
        Self::Integer(number as i64)
    }
}

impl From<i32> for Argument {
    fn from(number: i32) -> Self {
        Self::Integer(number.into())
    }
}

impl From<f64> for Argument {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<&Tensor> for Argument {
    fn from(tensor: &Tensor) -> Self {
        Self::Input(tensor.bytes.clone())
    }
}

impl From<Tensor> for Argument {
    fn from(tensor: Tensor) -> Self {
        Self::Input(tensor.bytes)
    }
}

impl From<Output> for Argument {
    fn from(output: Output) -> Self {
        Self::Output(output)
    }
}
