//! Runs each form of each arithmetic instruction on seeded operands, against a judge. ptxas must accept every form.

mod approximations;
mod bits;
mod conversions;
mod floats;
mod integers;

use std::fmt::Write;

use fastrand::Rng;
use raddle_judges::operands::{ones, operand, width};
use raddle_judges::{judge, ptxas_command};
use raddle_sim::{Device, Launch, Module};

/// The operands that each form gets. The last warp is not full.
const SAMPLES: usize = 500;

/// The registers of the operands. The result's is `%r`.
const NAMES: [&str; 4] = ["%a", "%b", "%c", "%d"];

/// A result from operands, all with zeros above their widths.
type Meaning = Box<dyn Fn([u64; 4]) -> u64>;

struct Form {
    code: String,
    /// Of the result, then of each operand.
    types: Vec<String>,
    meaning: Meaning,
}

#[derive(Default)]
struct Forms(Vec<Form>);

impl Forms {
    /// One instruction, whose result and operands have these types.
    fn add(&mut self, opcode: &str, types: &[&str], meaning: impl Fn([u64; 4]) -> u64 + 'static) {
        self.add_code(&format!("{opcode} %r, {};", NAMES[..types.len() - 1].join(", ")), types, meaning);
    }

    fn add_code(&mut self, code: &str, types: &[&str], meaning: impl Fn([u64; 4]) -> u64 + 'static) {
        let types = types.iter().map(|&ty| ty.to_owned()).collect();
        self.0.push(Form { code: code.to_owned(), types, meaning: Box::new(meaning) });
    }

    /// Results must have the judge's bits.
    fn check(&self) {
        self.check_with(|_, expected, actual| expected == actual);
    }

    /// `agrees` gets the result's type, the judge's bits and the simulator's.
    fn check_with(&self, agrees: impl Fn(&str, u64, u64) -> bool) {
        let kernels = self.0.iter().enumerate().map(|(number, form)| form.kernel(number));
        let text = format!(".version 8.8\n.target sm_100\n.address_size 64\n{}", String::from_iter(kernels));
        judge(ptxas_command(&text).arg("-O0"), text.as_bytes()).unwrap_or_else(|message| panic!("{message}"));
        let device = Device::new();
        let program = device.load(&[Module { name: "forms.ptx", text: &text }]).unwrap();
        let buffer = device.allocate(SAMPLES * 32, "operands").unwrap();
        let mut failures = Vec::new();
        for (number, form) in self.0.iter().enumerate() {
            let mut random = Rng::with_seed(number as u64);
            let samples = Vec::from_iter((0..SAMPLES).map(|_| form.sample(&mut random)));
            let mut bytes = Vec::from_iter(samples.iter().flatten().flat_map(|bits| bits.wrapping_neg().to_le_bytes()));
            device.write(buffer, &bytes).unwrap();
            let kernel = program.kernel(&format!("form{number}")).unwrap_or_else(|error| panic!("{error}"));
            let outcome = kernel.launch(&Launch::new([1; 3], [SAMPLES as u32, 1, 1], &buffer.to_le_bytes()));
            assert!(outcome.fault.is_none(), "{}", outcome.fault.unwrap());
            device.read(buffer, &mut bytes).unwrap();
            failures.extend(samples.iter().zip(bytes.chunks(32)).find_map(|(&operands, result)| {
                let [expected, actual] =
                    [(form.meaning)(operands), u64::from_le_bytes(result[..8].try_into().unwrap())]
                        .map(|bits| bits & ones(width(&form.types[0])));
                let differs = !agrees(&form.types[0], expected, actual);
                differs.then(|| format!("{} on {operands:x?}: {actual:x}, not {expected:x}", form.code))
            }));
        }
        assert!(failures.is_empty(), "{} forms differ:\n{}", failures.len(), failures.join("\n"));
    }
}

impl Form {
    /// Operands come negated, and negating them back leaves ones above them in the simulator's lanes.
    fn kernel(&self, number: usize) -> String {
        let mut text = format!(
            ".visible .entry form{number}(.param .u64 buffer) {{
            .reg .b64 %at; .reg .b32 %word; .reg .pred %p, %q;
            ld.param.u64 %at, [buffer]; mov.u32 %word, %tid.x; mad.wide.u32 %at, %word, 32, %at;\n"
        );
        for (index, (name, ty)) in NAMES.iter().zip(&self.types[1..]).enumerate() {
            let (bits, place) = (width(ty).max(16), format!("[%at+{}]", index * 8));
            match ty.as_str() {
                "pred" => writeln!(text, ".reg .pred {name}; ld.b32 %word, {place}; setp.ne.b32 {name}, %word, 0;"),
                _ => writeln!(text, ".reg .b{bits} {name}; ld.b{bits} {name}, {place}; neg.s{bits} {name}, {name};"),
            }
            .unwrap();
        }
        let (code, bits) = (&self.code, width(&self.types[0]).max(16));
        match self.types[0].as_str() {
            "pred" => text + &format!(".reg .pred %r; {code} selp.b32 %word, 1, 0, %r; st.b32 [%at], %word; }}\n"),
            _ => text + &format!(".reg .b{bits} %r; {code} st.b{bits} [%at], %r; }}\n"),
        }
    }

    /// Operands of one type are often equal, opposite or close.
    fn sample(&self, random: &mut Rng) -> [u64; 4] {
        let mut operands = [0; 4];
        for (index, ty) in self.types[1..].iter().enumerate() {
            operands[index] = match random.u8(..12) {
                0..2 if index > 0 && *ty == self.types[1] && ty != "count" => {
                    (operands[0] ^ random.u64(..2) << (width(ty) - 1)).wrapping_add(random.u64(..2))
                }
                _ => operand(random, ty),
            } & ones(width(ty));
        }
        operands
    }
}

/// The integer that the low bits are, in a type such as `s24`.
fn value(ty: &str, bits: u64) -> i128 {
    let (unsigned, modulus) = (i128::from(bits & ones(width(ty))), 1 << width(ty));
    if ty.starts_with('s') && unsigned >= modulus / 2 { unsigned - modulus } else { unsigned }
}

/// The nearest integer of a type.
fn clamp(ty: &str, value: i128) -> u64 {
    let least = if ty.starts_with('s') { -(1 << (width(ty) - 1)) } else { 0 };
    value.clamp(least, least + i128::from(ones(width(ty)))) as u64
}

/// The meaning on pairs of a meaning on single values of so many bits.
fn paired(bits: u32, meaning: impl Fn([u64; 4]) -> u64) -> impl Fn([u64; 4]) -> u64 {
    move |operands| {
        [0, bits]
            .map(|shift| (meaning(operands.map(|pair| pair >> shift & ones(bits))) & ones(bits)) << shift)
            .iter()
            .sum()
    }
}

#[test]
fn forms_with_no_meaning_are_refused() {
    for opcode in [
        "add.pred",
        "add.b32",
        "rem.f32",
        "sin.f32",
        "mul.s32",
        "mul.wide.s64",
        "add.rs.f32",
        "and.f32",
        "setp.ltu.s32",
        "cvt.s32.f32",
        "shf.l.b32",
    ] {
        let text = format!(
            ".version 8.8\n.target sm_100\n.address_size 64\n.entry k() {{ .reg .b32 %r; {opcode} %r, %r, %r; }}"
        );
        let program = Device::new().load(&[Module { name: "k.ptx", text: &text }]).unwrap();
        let message = program.kernel("k").err().expect(opcode).to_string();
        assert!(message.contains(&format!("does not support `{opcode}`")), "{message}");
    }
}
