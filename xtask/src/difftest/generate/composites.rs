//! Vectors and aggregates: building them, taking them apart, and moving their parts.

use super::Generator;
use super::function::Value;
use super::types::{I32, Type};
use super::values::number;

const REDUCTIONS: [&str; 9] = ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"];

impl Generator {
    /// A statement that works across lanes.
    pub(super) fn vector(&mut self) {
        let vector = self.reuse(|value| value.ty.lanes().is_some()).unwrap_or_else(|| {
            let lane = self.scalar_type();
            let ty = self.vector_of(lane);
            self.unknown(&ty)
        });
        let (ty, lane, count) = (&vector.ty, vector.ty.lane(), vector.ty.lanes().unwrap_or(1));
        let value = match self.rng.u32(..7) {
            0 => {
                let index = self.lane_index(count);
                self.emit(lane, format!("extractelement {vector}, {index}"))
            }
            1 => {
                let (element, index) = (self.operand(lane), self.lane_index(count));
                self.emit(ty, format!("insertelement {vector}, {element}, {index}"))
            }
            2 if ty.is_integer() => {
                let name = format!("vector.reduce.{}.{}", self.pick(&REDUCTIONS), ty.suffix());
                self.intrinsic(lane, &name, &[&vector])
            }
            2 => {
                let name = format!("vector.reduce.{}.{}", self.pick(&["fadd", "fmul"]), ty.suffix());
                let start = self.operand(lane);
                self.intrinsic(lane, &name, &[&start, &vector])
            }
            3 if ty.is_regular() => self.reinterpret(&vector),
            4 => {
                let mask = self.compare_with_any(&vector);
                if self.rng.bool() { self.cast("bitcast", &mask, &Type::Int(count)) } else { mask }
            }
            _ => {
                let (other, shuffled) = (self.operand(ty), self.vector_of(lane.clone()));
                let mask = shuffled.with_lane(I32);
                let lanes =
                    mask.enclose((0..mask.lanes().unwrap_or(1)).map(|_| number(&I32, self.rng.u32(..2 * count))));
                self.emit(&shuffled, format!("shufflevector {vector}, {other}, {mask} {lanes}"))
            }
        };
        self.result(value);
    }

    fn lane_index(&mut self, count: u32) -> Value {
        if self.one_in(3) { self.index(&I32, count) } else { number(&I32, self.rng.u32(..count)) }
    }

    /// The same bits in lanes of another type.
    fn reinterpret(&mut self, vector: &Value) -> Value {
        let lane = self.regular_type();
        let to = match vector.ty.size() / lane.size() {
            1 => lane,
            count @ 2..=16 => Type::Vector(count, lane.into()),
            _ => vector.ty.with_lane(Type::Int(vector.ty.bits())),
        };
        let canonical = self.canonical(vector);
        self.cast("bitcast", &canonical, &to)
    }

    /// A statement that reads or replaces a field, at any depth.
    pub(super) fn aggregate(&mut self) {
        let whole = self.reuse(|value| !value.ty.fields().is_empty()).unwrap_or_else(|| {
            let ty = self.aggregate_type(Self::regular_type);
            self.unknown(&ty)
        });
        let (mut field, mut path) = (whole.ty.clone(), String::new());
        while !field.fields().is_empty() && (path.is_empty() || !self.one_in(3)) {
            let index = self.rng.usize(..field.fields().len());
            field = field.fields().swap_remove(index);
            path += &format!(", {index}");
        }
        let value = if self.rng.bool() {
            self.emit(&field, format!("extractvalue {whole}{path}"))
        } else {
            let new = self.operand(&field);
            self.emit(&whole.ty, format!("insertvalue {whole}, {new}{path}"))
        };
        self.result(value);
    }

    /// A vector or an aggregate of operands.
    pub(super) fn assembled(&mut self, ty: &Type) -> Value {
        let types = ty.lanes().map_or(ty.fields(), |count| vec![ty.lane().clone(); count as usize]);
        let parts: Vec<_> = types.iter().map(|part| self.operand(part)).collect();
        self.assemble(ty, &parts)
    }

    pub(super) fn assemble(&mut self, ty: &Type, parts: &[Value]) -> Value {
        let start = Value::new(ty, self.pick(&["poison", "undef", "zeroinitializer"]));
        parts.iter().enumerate().fold(start, |whole, (index, part)| match ty {
            Type::Vector(..) => self.emit(ty, format!("insertelement {whole}, {part}, i32 {index}")),
            _ => self.emit(ty, format!("insertvalue {whole}, {part}, {index}")),
        })
    }

    /// Every lane of a vector, or every field of an aggregate.
    pub(super) fn parts(&mut self, whole: &Value) -> Vec<Value> {
        if let Type::Vector(count, lane) = &whole.ty {
            return (0..*count).map(|index| self.emit(lane, format!("extractelement {whole}, i32 {index}"))).collect();
        }
        let fields = whole.ty.fields().into_iter().enumerate();
        fields.map(|(index, field)| self.emit(&field, format!("extractvalue {whole}, {index}"))).collect()
    }

    /// Offers a value from another function, and the pointers in it, without which no more of its type could be made.
    pub(super) fn receive(&mut self, value: &Value) {
        self.offer(value);
        if !value.ty.regions().is_empty() {
            self.parts(value).iter().for_each(|part| self.receive(part));
        }
    }
}
