//! Floating-point arithmetic: only operations whose results IEEE 754 fixes, but for the bits of a NaN.

use super::Generator;
use super::function::Value;
use super::types::{BFLOAT, DOUBLE, FLOAT, Format, HALF, I1, I32, Type};
use super::values::{number, splat};

const UNARY: [&str; 9] = ["fabs", "sqrt", "floor", "ceil", "trunc", "rint", "nearbyint", "roundeven", "round"];
const PREDICATES: [&str; 14] =
    ["oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt", "uge", "uno"];

impl Format {
    fn bias(self) -> u64 {
        (1 << (self.bits - self.fraction_bits - 2)) - 1
    }

    fn infinity(self) -> u64 {
        (2 * self.bias() + 1) << self.fraction_bits
    }

    fn quiet_nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits - 1)
    }

    /// The bits of two to a power, or of infinity if that is too large.
    fn power_of_two(self, exponent: i32) -> u64 {
        (self.bias().saturating_add_signed(exponent.into()) << self.fraction_bits).min(self.infinity())
    }

    fn constant(self, bits: u64) -> Value {
        let text = match self {
            HALF => format!("0xH{bits:04X}"),
            BFLOAT => format!("0xR{bits:04X}"),
            FLOAT => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
            _ => format!("0x{bits:016X}"),
        };
        Value::new(&Type::Float(self), text)
    }
}

/// A constant in every lane of a type, from the bits that it has in the type's format.
fn float(ty: &Type, bits: impl Fn(Format) -> u64) -> Value {
    let Type::Float(format) = *ty.lane() else { unreachable!("{ty} is no float") };
    splat(ty, &format.constant(bits(format)))
}

impl Generator {
    /// A statement of one operation.
    pub(super) fn float(&mut self) {
        let lane = self.float_type();
        let ty = &self.sometimes_vector_of(lane);
        let (left, right) = (self.unknown(ty), self.operand(ty));
        let value = match self.rng.u32(..20) {
            0..=2 => {
                let name = self.pick(&UNARY);
                self.overloaded(name, &[&left])
            }
            3 => self.emit(ty, format!("fneg {left}")),
            // The host has no way to round a `bfloat`'s fused sum only once.
            4 | 5 if *ty.lane() != Type::Float(BFLOAT) => {
                let addend = self.operand(ty);
                self.overloaded("fma", &[&left, &right, &addend])
            }
            6 => {
                let sign = self.canonical(&right);
                self.overloaded("copysign", &[&left, &sign])
            }
            7 | 8 => self.extremum(&left, &right),
            9 | 10 => {
                let predicate = self.pick(&PREDICATES);
                let condition = self.compare(predicate, &left, &right);
                let gap = "it makes a maximum of a choice between a number and a zero, whatever the zero's sign";
                let other = if right.name.starts_with('%') || self.dares(gap) { right } else { self.unknown(ty) };
                self.select(&condition, &left, &other)
            }
            11 if self.dares("its `frem` is not exact") => self.binary("frem", &left, &right),
            _ => {
                let operation = self.pick(&["fadd", "fadd", "fsub", "fmul", "fmul", "fdiv"]);
                if self.one_in(4) {
                    self.binary(operation, &right, &left)
                } else {
                    self.binary(operation, &left, &right)
                }
            }
        };
        self.result(value);
    }

    fn extremum(&mut self, left: &Value, right: &Value) -> Value {
        let name = self.pick(&["minimum", "maximum", "minimumnum", "maximumnum", "minnum", "maxnum"]);
        if !["minnum", "maxnum"].contains(&name) {
            return self.overloaded(name, &[left, right]);
        }
        // These may treat a signalling NaN either way, and give either of two zeros.
        let (left, right) = (self.canonical(left), self.canonical(right));
        let extremum = self.overloaded(name, &[&left, &right]);
        self.binary("fadd", &extremum, &float(&left.ty, |_| 0))
    }

    /// A statement that may be fused. Its product is exact, so that fusing changes nothing.
    pub(super) fn contraction(&mut self) {
        let ty = Type::Float(self.pick(&[FLOAT, DOUBLE]));
        let [left, right] = [(); 2].map(|()| {
            let small = self.unknown(&Type::Int(8));
            self.cast("sitofp", &small, &ty)
        });
        let (product, addend) = (self.binary("fmul contract", &left, &right), self.operand(&ty));
        let (first, second) = if self.rng.bool() { (&product, &addend) } else { (&addend, &product) };
        let operation = self.pick(&["fadd contract", "fsub contract"]);
        let sum = self.binary(operation, first, second);
        self.result(sum);
    }

    pub(super) fn float_comparison(&mut self, left: &Value) -> Value {
        if self.one_in(8) {
            // The two lowest bits tell the kinds of NaN apart.
            let classes = number(&I32, self.rng.u32(..256) << 2 | self.pick(&[0, 3]));
            return self.intrinsic(
                &left.ty.with_lane(I1),
                &format!("is.fpclass.{}", left.ty.suffix()),
                &[left, &classes],
            );
        }
        let (predicate, right) = (self.pick(&PREDICATES), self.operand(&left.ty));
        self.compare(predicate, left, &right)
    }

    pub(super) fn float_constant(&mut self, format: Format) -> Value {
        let (one, power) = (format.power_of_two(0), format.power_of_two(self.rng.i32(-3..=8)));
        let fraction = self.rng.u64(..1 << format.fraction_bits);
        let (any, half_again) = (power | fraction, power | 1 << (format.fraction_bits - 1));
        let rare = self.pick(&[1, fraction, format.infinity(), format.infinity() - 1, format.quiet_nan()]);
        let magnitude = self.pick(&[0, 0, one, one, power, half_again, any, any, rare]);
        format.constant(magnitude | u64::from(self.one_in(3)) << (format.bits - 1))
    }

    /// The same value with one and the same NaN for all that it holds.
    pub(super) fn canonical(&mut self, value: &Value) -> Value {
        if value.ty.is_float() {
            let is_nan = self.compare("uno", value, value);
            return self.select(&is_nan, &float(&value.ty, Format::quiet_nan), value);
        }
        if !value.ty.leaves().iter().any(Type::is_float) {
            return value.clone();
        }
        let parts: Vec<_> = self.parts(value).iter().map(|part| self.canonical(part)).collect();
        self.assemble(&value.ty, &parts)
    }

    pub(super) fn bits_of(&mut self, value: &Value) -> Value {
        let canonical = self.canonical(value);
        self.cast("bitcast", &canonical, &value.ty.with_lane(Type::Int(value.ty.bits())))
    }

    /// An integer type, cut to a width that the judges can convert to and from a float type.
    pub(super) fn convertible(&mut self, integer: &Type, float: &Type) -> Type {
        let is_wide =
            integer.bits() > 64 && float.bits() >= 32 && self.dares("it converts no float to or from 128 bits");
        if is_wide { integer.clone() } else { integer.with_lane(Type::Int(integer.bits().min(64))) }
    }

    pub(super) fn float_to_integer(&mut self, value: &Value, to: &Type) -> Value {
        let (ty, narrow) = (&value.ty, &self.convertible(to, &value.ty));
        let operation = self.pick(&["fptosi", "fptoui"]);
        let converted = if self.one_in(3) {
            self.intrinsic(narrow, &format!("{operation}.sat.{}.{}", narrow.suffix(), ty.suffix()), &[value])
        } else {
            let magnitude = self.overloaded("fabs", &[value]);
            let (source, bits) =
                if operation == "fptosi" { (value, narrow.bits() - 1) } else { (&magnitude, narrow.bits()) };
            let fits = self.compare("olt", &magnitude, &float(ty, |format| format.power_of_two(bits as i32)));
            let converted = self.cast(operation, source, narrow);
            self.select(&fits, &converted, &number(narrow, 1))
        };
        self.convert(&converted, to)
    }

    pub(super) fn float_to_float(&mut self, value: &Value, to: &Type) -> Value {
        match value.ty.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => self.cast("fpext", value, to),
            std::cmp::Ordering::Greater => self.cast("fptrunc", value, to),
            std::cmp::Ordering::Equal => {
                let other = if to.bits() == 32 { DOUBLE } else { FLOAT };
                let between = self.float_to_float(value, &to.with_lane(Type::Float(other)));
                self.float_to_float(&between, to)
            }
        }
    }
}
