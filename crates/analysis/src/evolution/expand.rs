//! Builds the code for a sum. Its terms dominate the loop's header, so the end of the preheader will do as a place.

use raddle_ir::{Builder, Opcode, Type, Value};

use super::{Evolution, Formula, formula_of};
use crate::{Base, Extension, Linear, Term};

/// A sum that can still be built once the loop's shape has changed.
#[derive(Clone, Debug)]
pub struct Expression {
    formulas: Vec<Formula>,
    sum: Linear,
    ty: Type,
}

impl Expression {
    /// As [`Evolution::expand`].
    pub fn expand(&self, builder: &mut Builder) -> Value {
        expand(&self.formulas, builder, &self.sum, self.ty)
    }
}

impl Evolution<'_> {
    /// A sum of type `ty`, to be built later.
    pub fn expression(&self, sum: Linear, ty: Type) -> Expression {
        Expression { formulas: self.formulas.clone(), sum, ty }
    }

    /// The value of a sum, as an integer of type `ty`. No instruction gets a flag, so none adds poison.
    pub fn expand(&self, builder: &mut Builder, sum: &Linear, ty: Type) -> Value {
        expand(&self.formulas, builder, sum, ty)
    }

    /// The value of `base + sum`, as a pointer of type `ty`. With no base it is [`Self::expand`].
    pub fn expand_from(&self, builder: &mut Builder, base: Option<Base>, sum: &Linear, ty: Type) -> Value {
        let base = match base {
            None => return self.expand(builder, sum, ty),
            Some(Base::Value(base)) => base,
            Some(Base::Symbol(symbol)) => builder.address(ty, symbol, 0),
        };
        let bytes = self.expand(builder, &Linear { constant: 0, ..sum.clone() }, ty.as_int());
        let pointer = builder.binary(Opcode::PtrAdd, base, bytes);
        builder.offset(pointer, sum.constant, Default::default())
    }

    /// The rough cost of [`Self::expand`], in machine instructions.
    pub fn cost(&self, sum: &Linear) -> u32 {
        let within = |term: &Term| match self.as_formula(term.value) {
            Some(formula) => formula.opcode.cost() + formula.operands.iter().map(|sum| self.cost(sum)).sum::<u32>(),
            None => 0,
        };
        sum.terms.iter().map(|term| 1 + within(term)).sum()
    }
}

fn expand(formulas: &[Formula], builder: &mut Builder, sum: &Linear, ty: Type) -> Value {
    let (added, subtracted) = (|term: &&Term| term.scale > 0, |term: &&Term| term.scale < 0);
    // The constant comes last, where an address can absorb it, unless it spares a negation.
    let is_first = !sum.terms.iter().any(|term| added(&term));
    let mut total = builder.int(ty, if is_first { sum.constant } else { 0 });
    for term in sum.terms.iter().filter(added).chain(sum.terms.iter().filter(subtracted)) {
        let value = expand_term(formulas, builder, term, ty);
        let scaled = builder.binary_constant(Opcode::Mul, value, term.scale.unsigned_abs().into());
        total = builder.binary(if term.scale > 0 { Opcode::Add } else { Opcode::Sub }, total, scaled);
    }
    let rest = builder.int(ty, if is_first { 0 } else { sum.constant });
    builder.binary(Opcode::Add, total, rest)
}

fn expand_term(formulas: &[Formula], builder: &mut Builder, term: &Term, ty: Type) -> Value {
    let value = match formula_of(formulas, term.value) {
        Some(formula) => {
            let [left, right] = formula.operands.each_ref().map(|sum| expand(formulas, builder, sum, formula.ty));
            builder.binary(formula.opcode, left, right)
        }
        None => builder.resolve(term.value),
    };
    builder.resize(if term.extension == Extension::Sign { Opcode::SExt } else { Opcode::ZExt }, value, ty)
}
