//! Writes the instructions of a row of the selection table. The table's file lists the placeholders.

use raddle_base::Result;
use raddle_ir::{Flags, Inst, Opcode, Shape, Type, Value};

use super::Emitter;
use super::operands::{Operand, Source};
use crate::registers::{Class, Register};
use crate::select::Rule;
use crate::text::put;

/// In the order of `IntPredicate`.
const INT_COMPARISONS: [&str; 10] = ["eq.s", "ne.s", "gt.u", "ge.u", "lt.u", "le.u", "gt.s", "ge.s", "lt.s", "le.s"];
/// In the order of `FloatPredicate`. The first and the last are constants, and never get here.
const FLOAT_COMPARISONS: [&str; 16] =
    ["", "eq", "gt", "ge", "lt", "le", "ne", "num", "nan", "equ", "gtu", "geu", "ltu", "leu", "neu", ""];

impl Emitter<'_> {
    #[inline]
    pub fn apply_rule(&mut self, rule: &Rule, value: Value, inst: &Inst) -> Result<Operand> {
        let function = self.function;
        self.require(rule.needs, format_args!("`{}` of type {}", inst.opcode.name(), inst.ty))?;
        let values = rule.pattern.operands(function, &self.plan.uses, value, inst).expect("the plan matched it");
        let mut sources = [Source::Integer(0); 3];
        for (source, value) in sources.iter_mut().zip(values).take_while(|(_, value)| *value != Value::NONE) {
            let (operand, ty) = (self.operand(value), function.ty(value));
            // How `cvt` reads a literal that is out of its source type's range is not specified.
            *source = match operand {
                Operand::Immediate(_) if inst.opcode.shape() == Shape::Cast => {
                    Source::Register(self.in_register(operand, Class::of(ty)))
                }
                _ => self.source(operand, ty),
            };
        }
        Ok(self.expand(rule, inst, function.ty(values[0]), &sources, self.home(value)))
    }

    /// Writes a rule's template for `inst`, whose first operand has the type `from`. The result goes to `home`, if it has one.
    #[inline]
    pub fn expand(
        &mut self,
        rule: &Rule,
        inst: &Inst,
        from: Type,
        sources: &[Source; 3],
        home: Option<Operand>,
    ) -> Operand {
        let result = match home {
            Some(Operand::Register(register)) => register,
            _ => self.register(Class::of(inst.ty)),
        };
        let mut spare: Option<Register> = None;
        for segment in rule.template {
            put!(self.text, segment.text);
            match segment.placeholder {
                None => {}
                Some(b'd') => put!(self.text, result),
                Some(name @ b'a'..=b'c') => put!(self.text, sources[usize::from(name - b'a')]),
                Some(b'w') => put!(self.text, result.class().ty().bits()),
                Some(name @ (b't' | b'u' | b'x')) => {
                    let class = match name {
                        b't' => result.class(),
                        b'u' => Class::of(from),
                        _ => Class::B32,
                    };
                    put!(self.text, *spare.get_or_insert_with(|| self.register(class)));
                }
                Some(name) => self.placeholder(name, inst, from, sources[1]),
            }
        }
        Operand::Register(result)
    }

    fn placeholder(&mut self, name: u8, inst: &Inst, from: Type, second: Source) {
        let options = self.context.options;
        let choose = |condition, yes, no| if condition { yes } else { no };
        let word = match (name, second) {
            (b'n', _) => return put!(self.text, from.bits()),
            (b'm', _) => return put!(self.text, from.mask() as u64),
            (b'k', _) => return put!(self.text, Class::of(inst.ty).ty().bits() - from.bits()),
            (b'P', Source::Integer(count)) => return put!(self.text, 1_u64 << count),
            (b'v', _) => return put!(self.text, Class::of(from).ty().bits()),
            (b'D', _) => float_name(inst.ty),
            (b'S', _) => float_name(from),
            (b'C', _) if inst.opcode == Opcode::ICmp => INT_COMPARISONS[inst.int_predicate() as usize],
            (b'C', _) => FLOAT_COMPARISONS[inst.float_predicate() as usize],
            (b'f', _) => choose(options.flush_to_zero && (inst.ty == Type::F32 || from == Type::F32), ".ftz", ""),
            (b'r', _) => choose(options.fma && inst.flags.contains(Flags::CONTRACT), "", ".rn"),
            (b'q' | b'Q' | b's', _) if inst.flags.contains(Flags::APPROXIMATE) => ".approx",
            (b'q', _) => choose(options.precise_division, ".rn", ".full"),
            (b'Q', _) => choose(options.precise_division, ".rn", ".approx"),
            (b's', _) => choose(options.precise_sqrt, ".rn", ".approx"),
            _ => unreachable!("the selection table has no placeholder ${}", char::from(name)),
        };
        put!(self.text, word);
    }
}

fn float_name(ty: Type) -> &'static str {
    match (ty.element(), ty.is_vector()) {
        (Type::F16, false) => "f16",
        (Type::F16, true) => "f16x2",
        (Type::BF16, false) => "bf16",
        (Type::BF16, true) => "bf16x2",
        (Type::F32, _) => "f32",
        _ => "f64",
    }
}
