//! Where operands come from, and where results go: constants, reuse, conversions, variables and the checksum.

use super::Generator;
use super::function::Value;
use super::types::{BFLOAT, I1, I32, I64, Type};

impl Generator {
    /// A value of a type: a constant, one that is at hand, or one made from others.
    pub(super) fn operand(&mut self, ty: &Type) -> Value {
        let constant_odds = if self.function.focus.is_some() { 3 } else { 7 };
        if ty.regions().is_empty() && self.one_in(constant_odds) { self.constant(ty) } else { self.unknown(ty) }
    }

    /// An operand that is not written as a constant.
    pub(super) fn unknown(&mut self, ty: &Type) -> Value {
        if let Type::Pointer(region) = ty {
            return self.pointer(*region).typed(ty.clone());
        }
        // The fewer there are, the more another is needed.
        let count = self.function.scope.values.iter().filter(|value| value.ty == *ty).count();
        if (self.function.focus.is_some() || !self.one_in(count.min(8) as u32 + 2))
            && let Some(value) = self.reuse(|value| value.ty == *ty)
        {
            return value;
        }
        let value = if ty.is_regular() && self.one_in(2) {
            self.load_of(ty)
        } else if *ty == I1 {
            self.comparison()
        } else if ty.is_number() && ty.lanes().is_none() {
            self.converted(ty)
        } else {
            self.assembled(ty)
        };
        self.offer(&value);
        value
    }

    /// A value at hand that passes a test. The newest are the likeliest.
    pub(super) fn reuse(&mut self, is_fit: impl Fn(&Value) -> bool) -> Option<Value> {
        let function = &self.function;
        let (start, variables) = function.focus.as_ref().map_or((0, function.assignable), |(start, _)| (*start, 0));
        let candidates = function.scope.variables.iter().skip(1).take(variables).chain(&function.scope.values[start..]);
        let fit: Vec<_> = candidates.filter(|value| is_fit(value)).collect();
        let newest = if self.rng.bool() { fit.len().saturating_sub(2) } else { 0 };
        let mut value = Value::clone(self.rng.choice(&fit[newest..])?);
        // An operation on a value and itself has its place, but tests little.
        if function.last_reused.as_ref() == Some(&value) {
            value = Value::clone(self.rng.choice(&fit)?);
        }
        self.function.last_reused = Some(value.clone());
        if !self.one_in(4) {
            self.function.unused.retain(|unused| unused.name != value.name);
        }
        Some(value)
    }

    /// Lets later statements use a value.
    pub(super) fn offer(&mut self, value: &Value) {
        self.function.scope.values.push(value.clone());
    }

    /// Offers a statement's result, and nearly always sees to it that it is used.
    pub(super) fn result(&mut self, value: Value) {
        self.offer(&value);
        if !self.one_in(30) {
            self.function.unused.push(value);
        }
    }

    /// An integer under `bound`.
    pub(super) fn index(&mut self, ty: &Type, bound: u32) -> Value {
        let source = self.unknown(ty);
        let bound = bound.min(1 << (ty.bits() - 1).min(30));
        let index = match bound.is_power_of_two() {
            true => self.binary("and", &source, &number(ty, bound - 1)),
            false => self.binary("urem", &source, &number(ty, bound)),
        };
        Value { below: Some(bound), ..index }
    }

    pub(super) fn constant(&mut self, ty: &Type) -> Value {
        match ty {
            Type::Int(bits) => number(ty, self.interesting(*bits)),
            Type::Float(format) => self.float_constant(*format),
            _ if self.one_in(8) => Value::new(ty, "zeroinitializer"),
            Type::Vector(_, lane) if self.rng.bool() => splat(ty, &self.constant(lane)),
            Type::Vector(count, lane) => Value::new(ty, ty.enclose((0..*count).map(|_| self.constant(lane)))),
            _ => Value::new(ty, ty.enclose(ty.fields().iter().map(|field| self.constant(field)))),
        }
    }

    /// An integer, most often one that rules of an optimizer single out.
    pub(super) fn interesting(&mut self, bits: u32) -> i128 {
        let (bit, top) = (1_i128 << self.rng.u32(..bits), 1_i128 << (bits - 1));
        let mask = bit.wrapping_sub(1);
        let (small, any) = (self.rng.i128(-4..=17), self.rng.i128(..));
        self.pick(&[0, 1, -1, small, small, bit, bit, mask, !mask, top, top.wrapping_sub(1), any, any])
    }

    /// A statement that converts a number or a vector.
    pub(super) fn conversion(&mut self) {
        let (from, to) = (self.scalar_type(), self.scalar_type());
        let from = self.sometimes_vector_of(from);
        let value = self.unknown(&from);
        let converted = self.convert(&value, &from.with_lane(to));
        self.result(converted);
    }

    fn converted(&mut self, ty: &Type) -> Value {
        let source = self.reuse(|value| value.ty.is_number() && value.ty.lanes().is_none() && value.ty.bits() >= 8);
        let source = source.unwrap_or_else(|| self.load_of(&I32));
        self.convert(&source, ty)
    }

    /// Turns a number into any other, or a vector into one of as many lanes.
    pub(super) fn convert(&mut self, value: &Value, to: &Type) -> Value {
        match (value.ty.is_float(), to.is_float()) {
            (false, false) => {
                let extension = self.pick(&["zext", "sext"]);
                self.resize(extension, value, to)
            }
            (false, true) if self.one_in(6) => {
                let bits = self.convert(value, &to.with_lane(Type::Int(to.bits())));
                self.cast("bitcast", &bits, to)
            }
            (false, true) => {
                // The host goes through `float`, and must not round twice on the way to a `bfloat`.
                let widest = if *to.lane() == Type::Float(BFLOAT) { 24 } else { 128 };
                let narrow = self.convertible(&to.with_lane(Type::Int(value.ty.bits().min(widest))), to);
                let narrow = self.convert(value, &narrow);
                let operation = self.pick(&["sitofp", "uitofp"]);
                self.cast(operation, &narrow, to)
            }
            (true, false) if self.one_in(3) => {
                let bits = self.bits_of(value);
                self.convert(&bits, to)
            }
            (true, false) => self.float_to_integer(value, to),
            (true, true) => self.float_to_float(value, to),
        }
    }

    pub(super) fn resize(&mut self, extension: &str, value: &Value, to: &Type) -> Value {
        match value.ty.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => self.cast(extension, value, to),
            std::cmp::Ordering::Equal => value.clone(),
            std::cmp::Ordering::Greater => self.cast("trunc", value, to),
        }
    }

    /// A statement that chooses between two values of any type.
    pub(super) fn selection(&mut self) {
        let ty = self.any_type();
        let (then, otherwise) = (self.operand(&ty), self.operand(&ty));
        let shape = if self.rng.bool() { ty.with_lane(I1) } else { I1 };
        let condition = self.unknown(&shape);
        let chosen = self.select(&condition, &then, &otherwise);
        self.result(chosen);
    }

    /// A statement that computes or loads again what is already at hand.
    pub(super) fn repetition(&mut self) {
        let is_load = self.rng.bool();
        let is_fit = |value: &Value| value.recipe.as_ref().is_some_and(|recipe| recipe.starts_with("load") == is_load);
        if let Some(Value { ty, recipe: Some(recipe), .. }) = self.reuse(is_fit) {
            let again = self.emit(&ty, recipe.to_string());
            self.result(again);
        }
    }

    /// Starts the checksum and the variables of a function.
    pub(super) fn declare_variables(&mut self, most: u32) {
        let mut variables = vec![number(&I64, 0)];
        for _ in 0..self.rng.u32(..=most) {
            let ty = self.any_type();
            let value = self.operand(&ty);
            if self.one_in(3) {
                let address = self.alloca(&Type::Pointer(Default::default()), format!("{ty}, align {}", ty.align()));
                self.write(format_args!("store {value}, {address}"));
                self.function.slots.push((address, ty));
            } else {
                variables.push(value);
            }
        }
        self.function.assignable = variables.len() - 1;
        self.function.scope.variables = variables;
    }

    /// A statement that gives a variable a new value: often another's, which makes phis that swap.
    pub(super) fn assignment(&mut self) {
        let count = self.function.assignable;
        let (Some(index), Some(other)) = (self.rng.choice(1..1 + count), self.rng.choice(1..1 + count)) else { return };
        let variables = &mut self.function.scope.variables;
        let old = variables[index].clone();
        if index != other && variables[other].ty == old.ty {
            return variables.swap(index, other);
        }
        let mut new = self.operand(&old.ty);
        if old.ty.is_number() && self.rng.bool() {
            let operation = if old.ty.is_float() { "fadd" } else { self.pick(&["add", "add", "sub", "xor", "mul"]) };
            new = self.binary(operation, &old, &new);
        }
        self.function.scope.variables[index] = new;
    }

    /// A statement that reads or writes a variable on the stack.
    pub(super) fn slot(&mut self) {
        let Some((address, ty)) = self.rng.choice(&self.function.slots).cloned() else { return };
        if self.rng.bool() {
            let value = self.operand(&ty);
            self.write(format_args!("store {value}, {address}"));
        } else {
            let value = self.emit(&ty, format!("load {ty}, {address}"));
            self.result(value);
        }
    }

    /// The checksum, with the last value of every variable in it.
    pub(super) fn final_checksum(&mut self) -> Value {
        let mut values = self.function.scope.variables[1..=self.function.assignable].to_vec();
        for (address, ty) in self.function.slots.clone() {
            values.push(self.effect(&ty, format!("load {ty}, {address}")));
        }
        self.observe(&values);
        self.function.scope.variables[0].clone()
    }

    /// Mixes every bit of some values into the checksum.
    pub(super) fn observe(&mut self, values: &[Value]) {
        let words: Vec<_> = values.iter().flat_map(|value| self.words(value)).collect();
        let mut checksum = self.function.scope.variables[0].clone();
        for (index, word) in words.iter().enumerate() {
            // Without the product, errors that repeat would cancel, and lanes that swap would pass.
            checksum = self.binary("mul", &checksum, &number(&I64, 0x2545_f491_4f6c_dd1d_i64));
            if index == 0 {
                checksum = self.overloaded("fshl", &[&checksum, &checksum, &number(&I64, 32)]);
            }
            checksum = self.binary("add", &checksum, word);
        }
        self.function.scope.variables[0] = checksum;
    }

    /// All that can be known of a value, in 64-bit words. Of a pointer, that is what it points to.
    fn words(&mut self, value: &Value) -> Vec<Value> {
        let ty = &value.ty;
        let parts = match ty {
            Type::Int(..=64) => return vec![self.convert(value, &I64)],
            Type::Int(_) => {
                let high = self.binary("lshr", value, &number(ty, 64));
                return vec![self.convert(value, &I64), self.convert(&high, &I64)];
            }
            Type::Pointer(region) => {
                let word = Type::Int(8 << region.size.min(region.align).min(8).ilog2());
                vec![self.effect(&word, format!("load {word}, {value}"))]
            }
            _ if ty.is_float() => vec![self.bits_of(value)],
            Type::Vector(count, _) if ty.is_regular() && ty.size() <= 16 && self.rng.bool() => {
                vec![self.cast("bitcast", value, &Type::Int(count * ty.bits()))]
            }
            _ => self.parts(value),
        };
        parts.iter().flat_map(|part| self.words(part)).collect()
    }
}

/// An integer constant, cut to its type, in every lane.
pub fn number(ty: &Type, value: impl Into<i128>) -> Value {
    let unused = 128 - ty.bits();
    splat(ty, &Value::new(ty.lane(), value.into() << unused >> unused))
}

/// A constant in every lane.
pub fn splat(ty: &Type, lane: &Value) -> Value {
    ty.lanes().map_or(lane.clone(), |count| Value::new(ty, ty.enclose((0..count).map(|_| lane))))
}
