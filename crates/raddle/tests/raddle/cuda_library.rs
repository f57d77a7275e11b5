//! The built-in CUDA headers against NVIDIA's: each expression of `cuda_library/cases.txt` becomes a kernel, which
//! raddle and nvcc both compile. In the simulator, on the same seeded operands, the two must leave the same bits.

use std::fmt::Write;

use fastrand::Rng;
use raddle::Options;
use raddle::simulator::{Launch, Simulator};

use crate::languages::{with_nvcc, with_raddle};

const CASES: &str = include_str!("cuda_library/cases.txt");
const OPERANDS: &str = include_str!("cuda_library/operands.cu");

/// The size of `Record` in `operands.cu`.
const RECORD: usize = 112;

#[test]
fn core_functions_agree() {
    compare("core", 90);
}

#[test]
fn core_functions_agree_on_an_old_target() {
    compare("core", 75);
}

#[test]
fn math_agrees() {
    compare("math", 90);
}

#[test]
fn fast_math_agrees() {
    compare("fast", 90);
}

#[test]
fn what_nvcc_includes_by_itself_agrees() {
    compare("nvcc", 90);
}

#[test]
fn short_floats_agree() {
    compare("short", 90);
}

#[test]
fn emulated_short_floats_agree() {
    compare("short", 75);
}

#[test]
fn functions_of_short_floats_agree_at_every_argument() {
    compare("every", 90);
}

#[test]
fn fp8_agrees() {
    compare("fp8", 90);
}

#[test]
fn emulated_fp8_agrees() {
    compare("fp8", 80);
}

fn compare(group: &str, arch: u32) {
    let cases = cases(group, arch);
    assert!(!cases.is_empty(), "there is no group `{group}`");
    let mut source = OPERANDS.to_owned();
    for (number, Case { ty, expression }) in cases.iter().enumerate() {
        writeln!(source, "CASE(case{number}, {ty}, {expression})").unwrap();
    }

    let mut options = Options::default();
    options.arch = format!("sm_{arch}").parse().unwrap();
    // Two optimizers need not fuse the same products in libdevice.
    options.fma = group != "math";
    if group == "fast" {
        options.use_fast_math();
    }
    let [ours, theirs] = [with_raddle, with_nvcc].map(|compile| compile(&source, &options));

    let mut report = String::new();
    for (number, Case { ty, expression }) in cases.iter().enumerate() {
        let records = records(ty, group == "every");
        let [ours, theirs] = [&ours, &theirs].map(|simulator| run(simulator, number, &records));
        let mut threads = records.chunks(RECORD).zip(ours.chunks(RECORD).zip(theirs.chunks(RECORD)));
        if let Some((before, (ours, theirs))) = threads.find(|(_, (ours, theirs))| ours != theirs) {
            let [before, ours, theirs] = [before, ours, theirs].map(hexadecimal);
            writeln!(report, "{expression} on {ty}\n  before {before}\n  raddle {ours}\n  nvcc   {theirs}").unwrap();
        }
    }
    assert!(report.is_empty(), "{report}");
}

struct Case {
    ty: &'static str,
    expression: String,
}

/// The cases of a group that a target has the instructions for.
fn cases(group: &str, arch: u32) -> Vec<Case> {
    let (mut cases, mut types) = (Vec::new(), "");
    for line in CASES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some((name, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            types = if name == group { rest } else { "" };
            continue;
        }
        let limited = line.split_once(": ").and_then(|(least, rest)| Some((least.parse().ok()?, rest)));
        let (least, pattern) = limited.unwrap_or((0, line));
        for ty in types.split_whitespace().filter(|_| arch >= least) {
            let pattern = pattern.replace('@', if ty.contains("half") { "half" } else { "bfloat16" });
            cases.extend(expand(&pattern).into_iter().map(|expression| Case { ty, expression }));
        }
    }
    cases
}

/// Every way to take one choice from each `{a|b}`.
fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let (choices, after) = rest.split_once('}').expect("a brace is closed");
    choices.split('|').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}

/// The records after a case has run on them.
fn run(simulator: &Simulator, number: usize, records: &[u8]) -> Vec<u8> {
    let mut buffer = simulator.allocate("records", records.len()).unwrap();
    buffer.write(0, records).unwrap();
    let launch = Launch::new([(records.len() / RECORD / 64) as u32, 1, 1], [64, 1, 1]);
    let outcome = simulator.kernel(&format!("case{number}")).unwrap().launch(&launch, &[buffer.at(0)]).unwrap();
    if let Some(fault) = outcome.fault() {
        panic!("{fault}");
    }
    buffer.to_vec()
}

/// A record for each thread. If `is_exhaustive`, the first operand takes every value of 16 bits.
fn records(ty: &str, is_exhaustive: bool) -> Vec<u8> {
    let names = [("half", Lane::Half), ("bfloat", Lane::Bfloat), ("float", Lane::Float), ("double", Lane::Double)];
    let lane = names.iter().find(|(name, _)| ty.contains(name)).map_or(Lane::Byte, |&(_, lane)| lane);
    let (mut rng, mut records) = (Rng::with_seed(1), Vec::new());
    for thread in 0..=if is_exhaustive { u16::MAX } else { 511 } {
        let start = records.len();
        if is_exhaustive {
            records.extend(thread.to_le_bytes());
        }
        for (lane, end) in [(lane, 48), (Lane::Double, 56), (Lane::Byte, 64), (Lane::Float, 68), (Lane::Byte, 72)] {
            while records.len() < start + end {
                lane.push(&mut rng, &mut records);
            }
        }
        records.extend(rng.i32(-8..40).to_le_bytes());
        records.resize(start + RECORD, 0);
    }
    records
}

/// What an operand is made of.
#[derive(Clone, Copy)]
enum Lane {
    Byte,
    Half,
    Bfloat,
    Float,
    Double,
}

impl Lane {
    /// Appends a value, often one at which something ties, saturates or overflows.
    fn push(self, rng: &mut Rng, bytes: &mut Vec<u8>) {
        const EDGES: [f64; 14] =
            [0.0, 0.5, 1.0, 1.5, 2.5, 448.0, 464.0, 57344.0, 61440.0, 65520.0, 1e-40, 3e38, f64::INFINITY, f64::NAN];
        let magnitude = match rng.u8(..4) {
            0 => rng.choice(EDGES).unwrap(),
            1 => rng.f64() * 2_f64.powi(rng.i32(-24..40)),
            _ => rng.f64() * 4.0,
        };
        let value = if rng.bool() { magnitude } else { -magnitude };
        let single = (value as f32).to_bits();
        let (size, bits) = match self {
            Self::Byte => (1, if rng.bool() { rng.choice([0, 0, 1, 0x7f, 0x80, 0xff]).unwrap() } else { rng.u64(..) }),
            Self::Half if value.is_nan() => (2, 0x7e00),
            Self::Half => {
                // Scaling gives the exponent a half's bias.
                let scaled = (magnitude as f32 * 2_f32.powi(-112)).to_bits();
                (2, ((scaled >> 13).min(0x7c00) | (single >> 31) << 15).into())
            }
            Self::Bfloat => (2, (single >> 16).into()),
            Self::Float => (4, single.into()),
            Self::Double => (8, value.to_bits()),
        };
        let bits = if rng.u8(..8) == 0 { rng.u64(..) } else { bits };
        bytes.extend(&bits.to_le_bytes()[..size]);
    }
}

/// A record's words.
fn hexadecimal(record: &[u8]) -> String {
    let words = record.chunks(4).map(|word| format!("{:08x}", u32::from_le_bytes(word.try_into().unwrap())));
    Vec::from_iter(words).join(" ")
}
