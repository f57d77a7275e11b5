//! Integer arithmetic, on scalars and vectors of any width.

use super::Generator;
use super::function::Value;
use super::types::{I1, I8, I32, I64, Type};
use super::values::number;

pub const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const BINARY_INTRINSICS: [&str; 8] = ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"];

/// Operations that have laws in common.
const FAMILIES: [&[&str]; 6] = [
    &["add", "sub"],
    &["add", "sub", "mul"],
    &["and", "or", "xor"],
    &["shift", "shift", "and", "or"],
    &["shift", "add", "mul"],
    &["compare", "compare", "add", "sub"],
];

type Operation = fn(&mut Generator, &Value) -> Value;

/// Each takes its first operand, and gives a value of the same type. With its weight.
const OPERATIONS: [(u32, Operation); 10] = [
    (14, Generator::arithmetic),
    (6, Generator::shift),
    (3, Generator::division),
    (3, Generator::binary_intrinsic),
    (2, Generator::bit_intrinsic),
    (1, Generator::funnel_shift),
    (1, Generator::overflow),
    (4, Generator::decision),
    (3, Generator::round_trip),
    (1, Generator::wide_product),
];

impl Generator {
    /// A statement of one operation.
    pub(super) fn integer(&mut self) {
        let ty = match &self.function.focus {
            Some((_, ty)) => ty.clone(),
            None => self.integer_shape(),
        };
        let left = self.unknown(&ty);
        let operation = self.weighted(&OPERATIONS.map(|(weight, _)| weight));
        let value = OPERATIONS[operation].1(self, &left);
        self.result(value);
    }

    /// A statement of several operations on the same few values, which is where algebraic rules apply.
    pub(super) fn related_integers(&mut self) {
        let ty = if self.one_in(8) { I1 } else { self.integer_shape() };
        let sources = [self.unknown(&ty), self.unknown(&ty)];
        self.function.focus = Some((self.function.scope.values.len(), ty.clone()));
        sources.iter().for_each(|source| self.offer(source));
        let family = self.rng.bool().then(|| self.pick(&FAMILIES));
        for _ in 0..self.rng.u32(2..=5) {
            let Some(family) = family else {
                self.integer();
                continue;
            };
            let (left, right, operation) = (self.unknown(&ty), self.operand(&ty), self.pick(family));
            let value = match operation {
                "shift" => self.shift(&left),
                "compare" => self.decision(&left),
                _ if self.rng.bool() => self.binary(operation, &right, &left),
                _ => self.binary(operation, &left, &right),
            };
            self.result(value);
        }
        self.function.focus = None;
    }

    fn integer_shape(&mut self) -> Type {
        let lane = self.integer_type();
        self.sometimes_vector_of(lane)
    }

    /// A condition that holds for some threads, as a rule.
    pub(super) fn comparison(&mut self) -> Value {
        let ty = self.scalar_type();
        let ty = if ty == I1 { Type::Int(8) } else { ty };
        let left = self.unknown(&ty);
        self.compare_with_any(&left)
    }

    pub(super) fn compare_with_any(&mut self, left: &Value) -> Value {
        let ty = &left.ty;
        if ty.is_float() {
            return self.float_comparison(left);
        }
        let predicate = self.pick(&PREDICATES);
        if self.one_in(3) {
            // Values that are far apart would never show a bound that is off by one.
            let low = self.binary("and", left, &number(ty, 3));
            let bound = number(ty, self.rng.u32(..4));
            return self.compare(predicate, &low, &bound);
        }
        let right = self.operand(ty);
        self.compare(predicate, left, &right)
    }

    fn arithmetic(&mut self, left: &Value) -> Value {
        let right = self.operand(&left.ty);
        let operation = self.pick(&["add", "add", "sub", "sub", "mul", "and", "or", "xor"]);
        if self.one_in(4) { self.binary(operation, &right, left) } else { self.binary(operation, left, &right) }
    }

    fn shift(&mut self, left: &Value) -> Value {
        let (ty, operation) = (&left.ty, self.pick(&["shl", "lshr", "ashr"]));
        if self.one_in(8) {
            // Poison does no harm on the side of a `select` that is not taken.
            let amount = self.index(ty, 2 * ty.bits());
            let shifted = self.binary(operation, left, &amount);
            let is_valid = self.compare("ult", &amount, &number(ty, ty.bits()));
            return self.select(&is_valid, &shifted, left);
        }
        let amount = self.shift_amount(ty);
        self.binary(operation, left, &amount)
    }

    fn shift_amount(&mut self, ty: &Type) -> Value {
        let (bits, any) = (ty.bits(), self.rng.u32(..ty.bits()));
        if self.one_in(3) {
            self.index(ty, bits)
        } else {
            number(ty, self.pick(&[any, any, any % 4, bits / 2, bits - 1]))
        }
    }

    fn division(&mut self, left: &Value) -> Value {
        let (ty, operation) = (&left.ty, self.pick(&["udiv", "urem", "sdiv", "srem"]));
        if ty.bits() < 3 || ty.bits() > 64 && ty.lanes().is_some() {
            return self.arithmetic(left);
        }
        let divisor = if self.rng.bool() {
            let choices = [self.interesting(ty.bits()), self.rng.i128(-10..=20), 1 << self.rng.u32(1..6)];
            let divisor = number(ty, self.pick(&choices));
            if [number(ty, 0), number(ty, -1)].contains(&divisor) { number(ty, 3) } else { divisor }
        } else {
            // A divisor as wide as the dividend would give little but 0 and 1.
            let (any, amount) = (self.unknown(ty), self.shift_amount(ty));
            let any = self.binary("ashr", &any, &amount);
            let next = self.binary("add", &any, &number(ty, 1));
            let is_safe = self.compare("ugt", &next, &number(ty, 1));
            self.select(&is_safe, &any, &number(ty, 3))
        };
        self.binary(operation, left, &divisor)
    }

    fn binary_intrinsic(&mut self, left: &Value) -> Value {
        let ty = &left.ty;
        let (name, right) = match self.rng.u32(..8) {
            0 => (self.pick(&["sshl.sat", "ushl.sat"]), self.shift_amount(ty)),
            1 if ty.bits() > 1 => {
                let (name, right) = (self.pick(&["scmp", "ucmp"]), self.operand(ty));
                return self.intrinsic(ty, &format!("{name}.{0}.{0}", ty.suffix()), &[left, &right]);
            }
            _ => (self.pick(&BINARY_INTRINSICS), self.operand(ty)),
        };
        self.overloaded(name, &[left, &right])
    }

    fn bit_intrinsic(&mut self, value: &Value) -> Value {
        match self.pick(&["abs", "ctlz", "cttz", "ctpop", "bitreverse", "bswap", "freeze"]) {
            name @ ("abs" | "ctlz" | "cttz") => self.overloaded(name, &[value, &number(&I1, 0)]),
            "bswap" if !value.ty.bits().is_multiple_of(16) => self.overloaded("ctpop", &[value]),
            "freeze" => self.emit(&value.ty, format!("freeze {value}")),
            name => self.overloaded(name, &[value]),
        }
    }

    fn funnel_shift(&mut self, high: &Value) -> Value {
        if high.ty.bits() > 64 && high.ty.bits() < 128 && !self.dares("it has no funnel shift of 65 to 127 bits") {
            return self.shift(high);
        }
        let low = if self.rng.bool() { high.clone() } else { self.operand(&high.ty) };
        let (name, amount) = (self.pick(&["fshl", "fshr"]), self.operand(&high.ty));
        self.overloaded(name, &[high, &low, &amount])
    }

    /// Checks for overflow. Where there is none, the operation may promise so.
    fn overflow(&mut self, left: &Value) -> Value {
        let (ty, right) = (&left.ty, self.operand(&left.ty));
        let (sign, operation) = (self.pick(&["s", "u"]), self.pick(&["add", "sub", "mul"]));
        if ty.bits() == 1 && operation == "mul" && !self.dares("it cannot check a product of one bit for overflow") {
            return self.arithmetic(left);
        }
        let pair = Type::Struct { fields: [ty.clone(), ty.with_lane(I1)].into(), is_packed: false };
        let pair = self.intrinsic(&pair, &format!("{sign}{operation}.with.overflow.{}", ty.suffix()), &[left, &right]);
        let [wrapped, overflows] = &self.parts(&pair)[..] else { unreachable!("a pair has two parts") };
        let promised = self.binary(&format!("{operation} n{sign}w"), left, &right);
        let plain = if self.rng.bool() { self.binary(operation, left, &right) } else { wrapped.clone() };
        let inverted = self.binary("xor", &plain, &number(ty, -1));
        self.select(overflows, &inverted, &promised)
    }

    /// Compares, and makes a number of the outcome.
    fn decision(&mut self, left: &Value) -> Value {
        let mut condition = self.compare_with_any(left);
        if self.one_in(4) {
            let (other, operation) = (self.compare_with_any(left), self.pick(&["and", "or", "xor"]));
            condition = self.binary(operation, &condition, &other);
        }
        self.offer(&condition);
        if self.one_in(3) {
            return self.convert(&condition, &left.ty);
        }
        let (then, otherwise) = (self.operand(&left.ty), self.operand(&left.ty));
        self.select(&condition, &then, &otherwise)
    }

    /// Goes to another width and back, often with an operation there.
    fn round_trip(&mut self, value: &Value) -> Value {
        let other = self.integer_type();
        let other = value.ty.with_lane(self.pick(&[other, Type::Int(8), Type::Int(16), Type::Int(64)]));
        let mut there = self.convert(value, &other);
        if self.rng.bool() {
            there = self.pick::<Operation>(&[Self::arithmetic, Self::shift, Self::decision])(self, &there);
        }
        self.convert(&there, &value.ty)
    }

    /// The high half of a product.
    fn wide_product(&mut self, left: &Value) -> Value {
        let ty = &left.ty;
        if ty.bits() == 1 {
            self.llvm_gap.get_or_insert("it gets the high half of a product of one bit wrong");
        }
        let wide = ty.with_lane(Type::Int((2 * ty.bits()).min(128)));
        let right = self.operand(ty);
        let (left, right) = (self.convert(left, &wide), self.convert(&right, &wide));
        let product = self.binary("mul", &left, &right);
        let high = self.binary("lshr", &product, &number(&wide, wide.bits() / 2));
        self.convert(&high, ty)
    }

    /// A statement with a flag that would give poison, were its operands not made to keep the promise.
    pub(super) fn promise(&mut self) {
        let ty = &self.integer_shape();
        if ty.bits() < 4 {
            return;
        }
        let (left, right) = (self.unknown(ty), self.operand(ty));
        let (flag, halve) = self.pick(&[("nsw", "ashr"), ("nuw", "lshr")]);
        let (one, half) = (number(ty, 1), number(ty, ty.bits().div_ceil(2)));
        let (operation, left, right) = match self.rng.u32(..7) {
            0 | 1 => (format!("add {flag}"), self.binary(halve, &left, &one), self.binary(halve, &right, &one)),
            2 => ("sub nsw".into(), self.binary("ashr", &left, &one), self.binary("ashr", &right, &one)),
            3 => (format!("mul {flag}"), self.binary(halve, &left, &half), self.binary(halve, &right, &half)),
            4 => (format!("shl {flag}"), self.binary(halve, &left, &half), self.index(ty, ty.bits() / 2)),
            5 => {
                let mask = self.interesting(ty.bits());
                let left = self.binary("and", &left, &number(ty, mask));
                ("or disjoint".into(), left, self.binary("and", &right, &number(ty, !mask)))
            }
            _ => {
                let may_divide = ty.bits() <= 64 || self.dares("it has no exact division of more than 64 bits");
                let choices = [("lshr", 2), ("ashr", 1), ("udiv", 4), ("sdiv", 4), ("sdiv", -2)];
                let (operation, right) = self.pick(if may_divide { &choices } else { &choices[..2] });
                (format!("{operation} exact"), self.binary("and", &left, &number(ty, -4)), number(ty, right))
            }
        };
        let value = self.binary(&operation, &left, &right);
        self.result(value);
    }

    /// A statement that says of a value what is true of it, in one of the ways that LLVM has.
    pub(super) fn fact(&mut self) {
        let ty = &self.pick(&[Type::Int(16), I32, I32]);
        let bound = self.pick(&[3, 8, 100, 128]);
        let small = self.index(ty, bound);
        let value = match self.rng.u32(..4) {
            0 => self.cast("zext nneg", &small, &I64),
            1 => self.cast("trunc nuw nsw", &small, &I8),
            2 => {
                let (predicate, other) = (self.pick(&PREDICATES), self.index(ty, bound));
                self.compare(&format!("samesign {predicate}"), &small, &other)
            }
            _ => {
                let holds = self.compare("ult", &small, &number(ty, bound));
                self.intrinsic(&Type::Void, "assume", &[&holds]);
                small
            }
        };
        self.result(value);
    }
}
