//! Constant folding against native code: lli computes each operation at run time, and raddle folds it.

use std::fmt::Write;

use fastrand::Rng;
use raddle_ir::{FloatPredicate, IntPredicate, Opcode, Properties, Shape, Type};

use crate::optimize;

const INTS: [Type; 7] = [Type::I1, Type::int(7), Type::I16, Type::I32, Type::int(48), Type::I64, Type::I128];
const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];
const ROUNDS: usize = 6;

#[test]
fn folding_agrees_with_native_code() {
    let [folded, native] = [true, false].map(program);
    let folded = optimize(&folded, "");
    let (constants, all) = (folded.matches("@show(i64 ").count(), folded.matches("@show(i64 %").count());
    assert!(all * 5 < constants, "{all} of {constants} operations were not folded");

    let [found, expected] = [&folded, &native].map(|text| raddle_judges::run_llvm_within(text, 120));
    assert!(expected.stdout.lines().count() > 1000, "{}", expected.stderr);
    let cases = native.lines().filter_map(|line| line.strip_prefix("  ; "));
    for ((found, expected), case) in found.stdout.lines().zip(expected.stdout.lines()).zip(cases) {
        assert_eq!(found, expected, "{case}");
    }
    assert_eq!(found, expected);
}

/// A program that prints the result of every operation. Its operands are constants, or else volatile loads.
fn program(constant: bool) -> String {
    let mut writer = Writer { random: Rng::with_seed(3), constant, text: String::new(), count: 0 };
    for _ in 0..ROUNDS {
        for &opcode in Opcode::ALL {
            match opcode.shape() {
                Shape::Int(arity) => INTS.iter().for_each(|&ty| writer.arithmetic(opcode, ty, arity)),
                Shape::Float(arity) => FLOATS[1..].iter().for_each(|&ty| writer.arithmetic(opcode, ty, arity)),
                _ => {}
            }
        }
        for (int, float) in INTS[1..6].iter().flat_map(|&int| FLOATS.map(|float| (int, float))) {
            let predicate = IntPredicate::ALL[writer.random.usize(..10)].name();
            writer.case(Type::I1, &[int; 2], |x| format!("icmp {predicate} {int} {}, {}", x[0], x[1]));
            let predicate = FloatPredicate::ALL[writer.random.usize(..16)].name();
            writer.case(Type::I1, &[float; 2], |x| format!("fcmp {predicate} {float} {}, {}", x[0], x[1]));
            let other = FLOATS[writer.random.usize(1..3)];
            let resize = ["fptrunc", "bitcast", "fpext"][(other.bits().cmp(&float.bits()) as i8 + 1) as usize];
            let casts =
                [("sitofp", int, other), ("uitofp", int, other), ("sext", int, Type::I128), (resize, float, other)];
            for (name, from, to) in casts {
                writer.case(to, &[from], |x| format!("{name} {from} {} to {to}", x[0]));
            }
        }
    }
    let Writer { text, .. } = writer;
    format!(
        "target triple = \"x86_64-unknown-linux-gnu\"\n@format = constant [13 x i8] c\"%lx %016lx\\0A\\00\\00\"\n@cell = global i128 0\n\
         declare i32 @printf(ptr, ...)\n{SHOW}\ndefine i32 @main() {{\n{text}  ret i32 0\n}}\n{}",
        declarations(&text)
    )
}

const SHOW: &str = "define void @show(i64 %low, i64 %high) noinline {
  %n = call i32 (ptr, ...) @printf(ptr @format, i64 %high, i64 %low)
  ret void
}";

/// Each intrinsic's declaration stands in a comment at its calls.
fn declarations(text: &str) -> String {
    let all = std::collections::BTreeSet::from_iter(
        text.lines().filter_map(|line| line.split_once(" ;; ")).map(|parts| parts.1),
    );
    Vec::from_iter(all).join("\n")
}

struct Writer {
    random: Rng,
    constant: bool,
    text: String,
    count: usize,
}

impl Writer {
    fn arithmetic(&mut self, opcode: Opcode, ty: Type, arity: u8) {
        use Opcode::*;
        let (name, types) = (opcode.name(), vec![ty; arity.into()]);
        let suffix = if ty.is_float() { format!("f{}", ty.bits()) } else { ty.to_string() };
        match opcode {
            // LLVM has no such instruction, or no byte to swap.
            UMulHigh | SMulHigh => {}
            ByteSwap if !ty.bits().is_multiple_of(16) => {}
            // Of two zeros these may give either, so one operand is never zero.
            MinNum | MaxNum => self.case(ty, &types, |x| {
                format!("call {ty} @llvm.{name}.{suffix}({ty} {}, {ty} 0.5) ;; declare {ty} @llvm.{name}.{suffix}({ty}, {ty})", x[0])
            }),
            UDiv | SDiv | URem | SRem | Shl | LShr | AShr if ty == Type::I1 => {}
            UDiv | SDiv | URem | SRem | Shl | LShr | AShr => {
                let right = self.random.u32(1..ty.bits());
                self.case(ty, &[ty], |x| format!("{name} {ty} {}, {right}", x[0]));
            }
            _ if opcode.is(Properties::INTRINSIC) => self.case(ty, &types, |x| {
                let [flag, param] = if matches!(opcode, Abs | Ctlz | Cttz) { [", i1 false", ", i1"] } else { [""; 2] };
                let arguments = Vec::from_iter(x.iter().map(|x| format!("{ty} {x}"))).join(", ");
                let (callee, params) = (format!("{ty} @llvm.{name}.{suffix}"), vec![ty.to_string(); x.len()].join(", "));
                format!("call {callee}({arguments}{flag}) ;; declare {callee}({params}{param})")
            }),
            _ => self.case(ty, &types, |x| format!("{name} {ty} {}", x.join(", "))),
        }
    }

    /// Prints the bits of one operation on random operands.
    fn case(&mut self, ty: Type, operands: &[Type], spell: impl Fn(&[String]) -> String) {
        let bits = Vec::from_iter(operands.iter().map(|&ty| self.interesting(ty)));
        let names = Vec::from_iter(operands.iter().zip(&bits).map(|(&ty, &bits)| self.operand(ty, bits)));
        let operation = spell(&names);
        writeln!(self.text, "  ; {} on {bits:x?}", operation.split(" ;; ").next().unwrap()).unwrap();
        let mut result = self.define(operation);
        if ty.is_float() {
            // Which NaN comes out is not defined.
            let is_nan = self.define(format!("fcmp uno {ty} {result}, {result}"));
            result = self.define(format!("select i1 {is_nan}, {ty} -99.0, {ty} {result}"));
        }
        let mut wide = self.define(format!("bitcast {ty} {result} to {}", ty.as_int()));
        if ty != Type::I128 {
            wide = self.define(format!("zext {} {wide} to i128", ty.as_int()));
        }
        let shifted = self.define(format!("lshr i128 {wide}, 64"));
        let [low, high] = [wide, shifted].map(|half| self.define(format!("trunc i128 {half} to i64")));
        writeln!(self.text, "  call void @show(i64 {low}, i64 {high})").unwrap();
    }

    fn interesting(&mut self, ty: Type) -> u128 {
        let random = &mut self.random;
        if ty.is_float() {
            let magnitudes = [0.0, 0.5, 1.0, 2.5, 3.5, 1000.3, random.f64(), random.f64() * 100.0];
            return raddle_ir::eval::float_bits(
                ty,
                magnitudes[random.usize(..8)] * if random.bool() { 1.0 } else { -1.0 },
            );
        }
        let sign = ty.sign_bit();
        [0, 1, u128::MAX, sign, sign - 1, random.u128(..), random.u128(..), random.u128(..)][random.usize(..8)]
            & ty.mask()
    }

    fn operand(&mut self, ty: Type, bits: u128) -> String {
        let int = ty.as_int();
        if self.constant {
            return self.define(format!("bitcast {int} {} to {ty}", int.signed(bits)));
        }
        writeln!(self.text, "  store volatile {int} {}, ptr @cell", int.signed(bits)).unwrap();
        self.define(format!("load volatile {ty}, ptr @cell"))
    }

    fn define(&mut self, operation: String) -> String {
        self.count += 1;
        writeln!(self.text, "  %t{} = {operation}", self.count).unwrap();
        format!("%t{}", self.count)
    }
}
