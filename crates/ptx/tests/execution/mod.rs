//! Runs small functions three ways, which must agree: as they are under lli, legalized under lli, and as PTX in the
//! simulator. ptxas must accept that PTX too.

mod bfloat;
mod calls;
mod control;
mod floats;
mod integers;
mod memory;
mod programs;
mod vectors;

use std::fmt::Write;

use fastrand::Rng;
use raddle_judges::{Status, run_llvm_within};

use crate::simulated::{Simulated, caller};
use crate::support::{compile, options, read};

/// The body of a function `(ptr %in, ptr %out)`. Both pointers are aligned to 64.
struct Case {
    body: String,
    /// The body for lli, where the host would leave the meaning of `body` open.
    reference: Option<String>,
    /// The index of its inputs in [`Suite::inputs`].
    inputs: usize,
}

#[derive(Default)]
struct Suite {
    /// What the cases share: types, globals and other functions.
    prelude: String,
    cases: Vec<Case>,
    /// Lists of inputs, all of one size.
    inputs: Vec<Vec<Vec<u8>>>,
    /// The bytes of output: a multiple of 8.
    output: usize,
    /// Whether the legalized code counts on the GPU's stack or calling convention.
    needs_gpu: bool,
}

/// For each case and each of its inputs, the output.
type Outputs = Vec<Vec<Vec<u8>>>;

impl Suite {
    fn new(output: usize) -> Self {
        Self { output, ..Self::default() }
    }

    /// Sets the inputs of the cases that follow.
    fn take_inputs(&mut self, count: usize, mut input: impl FnMut(&mut Rng) -> Vec<u8>) {
        let mut random = Rng::with_seed(self.inputs.len() as u64);
        self.inputs.push((0..count).map(|_| input(&mut random)).collect());
    }

    /// Sets inputs of three operands, for [`operands`].
    fn take_operands(&mut self, count: usize, operand: impl Fn(&mut Rng) -> u128) {
        self.take_inputs(count, |random| {
            let first = operand(random);
            let second = if random.u8(..8) == 0 { first } else { operand(random) };
            [first, second, operand(random)].into_iter().flat_map(u128::to_le_bytes).collect()
        });
    }

    fn add(&mut self, body: String) -> &mut Case {
        self.cases.push(Case { body, reference: None, inputs: self.inputs.len() - 1 });
        self.cases.last_mut().unwrap()
    }

    fn check(&self, targets: &[&str]) {
        let expected = self.on_host(&self.module(|case| case.reference.as_ref().unwrap_or(&case.body)));
        if !self.needs_gpu {
            let mut module = read(&self.module(|case| &case.body));
            raddle_ptx::legalize(&mut module, &options(targets[0])).unwrap();
            raddle_ir::verify::module(&module).unwrap();
            self.compare("legalized", &expected, &self.on_host(&raddle_ir::print::module(&module)));
        }
        self.check_ptx(targets, &expected);
    }

    fn check_ptx(&self, targets: &[&str], expected: &Outputs) {
        for (target, jump_table_density) in targets.iter().zip([101, 20].into_iter().cycle()) {
            let options = raddle_ptx::Options { jump_table_density, ..options(target) };
            let callers = String::from_iter((0..self.cases.len()).map(|number| caller(&format!("case{number}"))));
            let module = Simulated::new(&(compile(&self.module(|case| &case.body), &options) + &callers));
            let outputs = self.cases.iter().enumerate().map(|(number, case)| {
                let kernel = module.kernel(&format!("call_case{number}"));
                self.inputs[case.inputs].iter().map(|input| module.run(&kernel, 1, input, self.output).0).collect()
            });
            self.compare(target, expected, &outputs.collect());
        }
    }

    fn module(&self, body: impl Fn(&Case) -> &String) -> String {
        let define =
            |(number, case)| format!("define void @case{number}(ptr %in, ptr %out) {{\n{}\nret void\n}}\n", body(case));
        self.prelude.clone() + &self.cases.iter().enumerate().map(define).collect::<String>()
    }

    fn on_host(&self, module: &str) -> Outputs {
        let lines = module.lines().filter(|line| !line.starts_with("target "));
        let mut text = String::from_iter(lines.flat_map(|line| [line, "\n"]));
        text += &DRIVER.replace("SIZE", &self.output.to_string());
        for (number, inputs) in self.inputs.iter().enumerate() {
            let padded = inputs
                .iter()
                .flat_map(|input| input.iter().chain(&[0; 64][..input.len().next_multiple_of(64) - input.len()]));
            let bytes = String::from_iter(padded.map(|byte| format!("\\{byte:02X}")));
            writeln!(text, "@inputs{number} = global [{} x i8] c\"{bytes}\", align 64", bytes.len() / 3).unwrap();
        }
        text += "define i32 @main() {\n";
        for (number, &Case { inputs, .. }) in self.cases.iter().enumerate() {
            let (count, stride) = (self.inputs[inputs].len(), self.inputs[inputs][0].len().next_multiple_of(64));
            writeln!(text, "call void @drive(ptr @case{number}, ptr @inputs{inputs}, i64 {stride}, i64 {count})")
                .unwrap();
        }
        let run = run_llvm_within(&(text + "ret i32 0\n}\n"), 120);
        assert_eq!(run.status, Status::Exited(0), "{}", run.stderr);
        let mut bytes = run.stdout.lines().flat_map(|word| u64::from_str_radix(word, 16).unwrap().to_le_bytes());
        let mut output = |_| bytes.by_ref().take(self.output).collect();
        self.cases.iter().map(|case| self.inputs[case.inputs].iter().map(&mut output).collect()).collect()
    }

    fn compare(&self, what: &str, expected: &Outputs, actual: &Outputs) {
        let hex = |bytes: &[u8]| {
            let word = |word: &[u8]| String::from_iter(word.iter().rev().map(|byte| format!("{byte:02x}")));
            Vec::from_iter(bytes.chunks(16).map(word)).join(" ")
        };
        let failures = self.cases.iter().zip(expected.iter().zip(actual)).filter_map(|(case, (expected, actual))| {
            let at = (0..expected.len()).find(|&at| expected[at] != actual[at])?;
            let [input, expected, actual] = [&self.inputs[case.inputs], expected, actual].map(|all| hex(&all[at]));
            Some(format!("{}\n   input {input}\nexpected {expected}\n     got {actual}\n", case.body))
        });
        let failures = Vec::from_iter(failures);
        assert!(
            failures.is_empty(),
            "{what}: {} cases differ\n{}",
            failures.len(),
            failures[..failures.len().min(6)].join("\n")
        );
    }
}

/// Calls a case on each of its inputs, and prints each word of the output.
const DRIVER: &str = r#"
@format = constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define void @drive(ptr %case, ptr %inputs, i64 %stride, i64 %count) {
entry:
  %out = alloca [SIZE x i8], align 64
  br label %run
run:
  %index = phi i64 [0, %entry], [%next, %latch]
  %start = mul i64 %index, %stride
  %in = getelementptr i8, ptr %inputs, i64 %start
  call ptr @memset(ptr %out, i32 0, i64 SIZE)
  call void %case(ptr %in, ptr %out)
  br label %print
print:
  %offset = phi i64 [0, %run], [%further, %print]
  %at = getelementptr i8, ptr %out, i64 %offset
  %word = load i64, ptr %at
  call i32 (ptr, ...) @printf(ptr @format, i64 %word)
  %further = add i64 %offset, 8
  %more = icmp ult i64 %further, SIZE
  br i1 %more, label %print, label %latch
latch:
  %next = add i64 %index, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %run, label %done
done:
  ret void
}
declare ptr @memset(ptr, i32, i64)
"#;

/// Defines `%a`, `%b` and `%c` of a type with so many bits. They are cut from wider values, so that their registers
/// hold garbage above them.
fn operands(ty: &str, bits: u32) -> String {
    let define = |(name, index)| {
        let cut = if bits == 128 { "bitcast" } else { "trunc" };
        format!(
            "%{name}.at = getelementptr i128, ptr %in, i64 {index}
            %{name}.whole = load i128, ptr %{name}.at, align 16
            %{name}.bits = {cut} i128 %{name}.whole to i{bits}
            %{name} = bitcast i{bits} %{name}.bits to {ty}\n"
        )
    };
    ["a", "b", "c"].into_iter().zip(0..).map(define).collect()
}

/// Stores `%r`, of a type with so many bits.
fn result(ty: &str, bits: u32) -> String {
    let widen = if bits == 128 { "bitcast" } else { "zext" };
    format!(
        "\n%r.bits = bitcast {ty} %r to i{bits}\n%r.whole = {widen} i{bits} %r.bits to i128\nstore i128 %r.whole, ptr %out, align 16"
    )
}

/// As [`result`] for floats, with 7 in place of any NaN.
fn float_result(ty: &str, bits: u32) -> String {
    format!("\n%nan = fcmp uno {ty} %f, %f\n%r = select i1 %nan, {ty} 7.0, {ty} %f{}", result(ty, bits))
}

/// An integer of so many bits that is often at an edge, under random bits.
fn integer(random: &mut Rng, bits: u32) -> u128 {
    let power = |random: &mut Rng| 1_u128 << random.u32(..bits);
    let magnitude = match random.u8(..7) {
        0 => random.u128(..4),
        1 => (1_u128 << (bits - 1)).wrapping_sub(random.u128(..2)),
        2 => power(random).wrapping_sub(random.u128(..2)),
        3 => {
            // A tie, or nearly one, for some floating-point format.
            let top = power(random);
            top | top >> [8, 11, 24, 53][random.usize(..4)] | random.u128(..2)
        }
        4 => random.u128(..) % power(random),
        _ => random.u128(..),
    };
    let value = if random.u8(..4) == 0 { magnitude.wrapping_neg() } else { magnitude };
    value ^ random.u128(..).checked_shl(bits).unwrap_or(0)
}

/// The bits of a float that is often special, small, or short of digits.
fn float(random: &mut Rng, bits: u32, fraction: u32) -> u128 {
    let top = (1_u128 << (bits - 1 - fraction)) - 1;
    let exponent = match random.u8(..12) {
        0 => 0,
        1 => [top, top - 1, 1][random.usize(..3)],
        2 | 3 => random.u128(..top),
        4 | 5 => (top / 2 + random.u128(..130)).min(top - 1),
        _ => top / 2 - 2 + random.u128(..8),
    };
    let digits = match random.u8(..6) {
        0 => 0,
        1 => u128::MAX,
        2 | 3 => random.u128(..) << random.u32(..fraction) | random.u128(..2),
        _ => random.u128(..),
    };
    u128::from(random.bool()) << (bits - 1) | exponent << fraction | digits & ((1 << fraction) - 1)
}
