//! Scalar evolution: a value in a loop as `start + step * iteration`, and how often a loop runs.
//!
//! Nothing is computed until it is asked for, each question has a budget, and no answer is kept: so a pass may change
//! instructions between questions. An extension passes through just the operations whose flags say that they do not
//! wrap, so a value equals its recurrence *or is poison*. `indvars` adds the flags that ranges prove.
//!
//! Start and step are [`Linear`] sums of values that are defined outside the loop. A term that is wider than its sum
//! is truncated. What is not linear, such as the product of two invariants, is a *formula*: a term whose number is no
//! value of the function. Only [`Evolution::expand`] may look into terms.

mod bounds;
mod counts;
mod expand;
mod trace;

use raddle_ir::{Flags, Function, Opcode, Type, Value};

use crate::{Base, Extension, Forest, Linear, LoopShape, Ranges, Term};
pub use counts::ExitCount;
pub use expand::Expression;

/// How many phis, products and pointers one question may look through.
const BUDGET: u32 = 24;
/// The number of the first formula.
const FORMULAS: u32 = 1 << 31;

/// Answers questions about one loop.
pub struct Evolution<'a> {
    forest: &'a Forest,
    shape: &'a LoopShape,
    ranges: Option<&'a Ranges>,
    formulas: Vec<Formula>,
    budget: u32,
}

/// An operation on two sums of one type.
#[derive(Clone, PartialEq, Eq, Debug)]
struct Formula {
    opcode: Opcode,
    ty: Type,
    operands: [Linear; 2],
}

/// `base + start + step * iteration`, where the first iteration is number zero.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Recurrence {
    /// For a pointer, what the bytes are added to. It has the pointer's own type.
    pub base: Option<Base>,
    /// The rest of its first value.
    pub start: Linear,
    /// What each iteration adds: zero for an invariant.
    pub step: Linear,
}

impl Recurrence {
    /// Whether it is the same in every iteration.
    pub fn is_invariant(&self) -> bool {
        self.step.as_constant() == Some(0)
    }

    fn add_scaled(&mut self, other: &Self, factor: i64) {
        self.start.add_scaled(&other.start, factor);
        self.step.add_scaled(&other.step, factor);
    }
}

impl<'a> Evolution<'a> {
    /// For the loop of this shape.
    pub fn new(forest: &'a Forest, shape: &'a LoopShape) -> Self {
        Self { forest, shape, ranges: None, formulas: Vec::new(), budget: 0 }
    }

    /// For another loop. Sums of the two that are equal have the same spelling.
    pub fn beside(&self, shape: &'a LoopShape) -> Self {
        Self { formulas: self.formulas.clone(), ..Self::new(self.forest, shape) }
    }

    /// How the start, the step or the count of an inner loop changes in this one.
    pub fn of_inner(&mut self, function: &Function, base: Option<Base>, sum: &Linear, ty: Type) -> Option<Recurrence> {
        self.budget = BUDGET;
        sum.terms.iter().all(|term| term.value.0 < FORMULAS).then_some(())?;
        let mut all = self.sum(function, sum, ty)?;
        all.base = base;
        if let Some(Base::Value(pointer)) = base {
            let pointer = self.pointer(function, pointer)?;
            all.add_scaled(&pointer, 1);
            all.base = pointer.base;
        }
        Some(all)
    }

    /// Takes the ranges of invariants from this analysis, which knows more than a short look does.
    pub fn with_ranges(self, ranges: &'a Ranges) -> Self {
        Self { ranges: Some(ranges), ..self }
    }

    /// How a scalar integer of up to 64 bits, or a pointer, changes from one iteration to the next.
    pub fn recurrence(&mut self, function: &Function, value: Value) -> Option<Recurrence> {
        let ty = function.ty(value);
        self.budget = BUDGET;
        let recurrence = match ty {
            _ if ty.is_vector() => None,
            _ if ty.is_pointer() => self.pointer(function, value),
            _ if ty.is_int() && ty.bits() <= 64 => self.integer(function, value, Extension::None, ty),
            _ => None,
        }?;
        let [start, step] = [recurrence.start, recurrence.step].map(|sum| self.wrapped(function, &sum, ty.as_int()));
        Some(Recurrence { start, step, ..recurrence })
    }

    /// The recurrence of a scalar integer's extension to 64 bits. It has one only if it never wraps in that sense.
    pub fn extended(&mut self, function: &Function, value: Value, extension: Extension) -> Option<Recurrence> {
        let ty = function.ty(value);
        self.budget = BUDGET;
        (ty.is_int() && !ty.is_vector() && ty.bits() <= 64)
            .then(|| self.integer(function, value, extension, Type::I64))?
    }

    /// The sum of a recurrence of type `ty` in some iteration, whose number is an unsigned sum of `number_type`.
    pub fn in_iteration(&mut self, recurrence: &Recurrence, ty: Type, number: &Linear, number_type: Type) -> Linear {
        let number = match number.as_constant() {
            _ if number_type.bits() >= ty.bits() => number.clone(),
            Some(number) => Linear::constant(number & number_type.mask() as i64),
            None => {
                let mut narrow = self.formula(Opcode::Add, number_type, number, &Linear::default());
                narrow.terms[0].extension = Extension::Zero;
                narrow
            }
        };
        recurrence.start.plus(&self.product(ty, &recurrence.step, &number), 1)
    }

    /// The product of two sums of type `ty`.
    pub fn product(&mut self, ty: Type, left: &Linear, right: &Linear) -> Linear {
        match (left.as_constant(), right.as_constant()) {
            (Some(factor), _) => Linear::default().plus(right, factor),
            (_, Some(factor)) => Linear::default().plus(left, factor),
            _ => self.formula(Opcode::Mul, ty, left, right),
        }
    }

    /// The recurrence of `extension(value)`, in a sum of type `ty`.
    fn integer(&mut self, function: &Function, value: Value, extension: Extension, ty: Type) -> Option<Recurrence> {
        self.sum(function, &Linear::extended(function, value, extension), ty)
    }

    fn sum(&mut self, function: &Function, sum: &Linear, ty: Type) -> Option<Recurrence> {
        let mut recurrence = Recurrence { start: Linear::constant(sum.constant), ..Recurrence::default() };
        for &term in &sum.terms {
            if self.is_invariant(function, term.value) {
                recurrence.start.add(term);
            } else {
                recurrence.add_scaled(&self.varying(function, term.value, term.extension, ty)?, term.scale);
            }
        }
        Some(recurrence)
    }

    /// The recurrence of a term that is defined in the loop, and is no sum.
    fn varying(&mut self, function: &Function, value: Value, extension: Extension, ty: Type) -> Option<Recurrence> {
        self.budget = self.budget.checked_sub(1)?;
        let inst = function.inst(value);
        let is_exact = match extension {
            Extension::None => true,
            Extension::Zero => inst.flags.contains(Flags::NUW),
            Extension::Sign => inst.flags.contains(Flags::NSW),
        };
        match inst.opcode {
            Opcode::Phi if function.block_of(value) == Some(self.shape.header) => {
                self.phi(function, value, extension, ty).or_else(|| self.rising_phi(function, value, extension, ty))
            }
            Opcode::Trunc if extension == Extension::None && function.ty(inst.args[0]).bits() <= 64 => {
                self.integer(function, inst.args[0], extension, ty)
            }
            Opcode::Mul if is_exact => {
                let left = self.integer(function, inst.args[0], extension, ty)?;
                let right = self.integer(function, inst.args[1], extension, ty)?;
                let (varying, factor) = if right.is_invariant() { (left, right) } else { (right, left) };
                let [start, step] = [varying.start, varying.step].map(|sum| self.product(ty, &sum, &factor.start));
                factor.is_invariant().then_some(Recurrence { base: None, start, step })
            }
            _ => None,
        }
    }

    /// A phi to which each iteration adds the same.
    fn phi(&mut self, function: &Function, phi: Value, extension: Extension, ty: Type) -> Option<Recurrence> {
        let (start, next) = self.shape.start_and_next(function, phi);
        let mut increase = Linear::extended(function, next, extension);
        increase.add_scaled(&Linear::extended(function, phi, extension), -1);
        if increase.terms.iter().any(|term| term.value == phi) {
            return None;
        }
        let step = self.sum(function, &increase, ty).filter(Recurrence::is_invariant)?.start;
        Some(Recurrence { base: None, start: Linear::extended(function, start, extension), step })
    }

    /// A phi that is never negative has the same extension by zeros as by its sign.
    fn rising_phi(&mut self, function: &Function, phi: Value, extension: Extension, ty: Type) -> Option<Recurrence> {
        let (start, next) = self.shape.start_and_next(function, phi);
        let step = self.increment(function, phi).filter(|_| extension == Extension::Zero)?;
        let rises = function.inst(next).flags.contains(Flags::NSW) && function.is_non_negative(step);
        if !(rises && function.is_non_negative(start)) {
            return None;
        }
        let step = self.integer(function, step, Extension::Sign, ty)?.start;
        Some(Recurrence { base: None, start: Linear::extended(function, start, Extension::Sign), step })
    }

    /// The invariant that one `add` gives a phi of the header for the next iteration.
    pub fn increment(&self, function: &Function, phi: Value) -> Option<Value> {
        let next = function.inst(self.shape.start_and_next(function, phi).1);
        let step = match next.args {
            [left, step, _] | [step, left, _] if next.opcode == Opcode::Add && left == phi => step,
            _ => return None,
        };
        self.is_invariant(function, step).then_some(step)
    }

    fn pointer(&mut self, function: &Function, pointer: Value) -> Option<Recurrence> {
        let (root, mut recurrence) = self.offsets(function, pointer)?;
        if let Some((symbol, bytes)) = function.as_address(root) {
            recurrence.start.constant = recurrence.start.constant.wrapping_add(bytes);
            return Some(Recurrence { base: Some(Base::Symbol(symbol)), ..recurrence });
        }
        if self.is_invariant(function, root) {
            return Some(Recurrence { base: Some(Base::Value(root)), ..recurrence });
        }
        if function.opcode(root) != Opcode::Phi || function.block_of(root) != Some(self.shape.header) {
            return None;
        }
        let (start, next) = self.shape.start_and_next(function, root);
        let (_, step) = self.offsets(function, next).filter(|(from, step)| *from == root && step.is_invariant())?;
        let first = self.pointer(function, start)?;
        recurrence.add_scaled(&Recurrence { step: step.start, ..first }, 1);
        Some(Recurrence { base: first.base, ..recurrence })
    }

    /// What a chain of offsets starts from, and their sum.
    fn offsets(&mut self, function: &Function, mut pointer: Value) -> Option<(Value, Recurrence)> {
        let mut total = Recurrence::default();
        while function.opcode(pointer) == Opcode::PtrAdd && self.budget > 0 {
            self.budget -= 1;
            let [base, bytes, _] = function.inst(pointer).args;
            total.add_scaled(&self.integer(function, bytes, Extension::None, function.ty(bytes))?, 1);
            pointer = base;
        }
        Some((pointer, total))
    }

    /// The one spelling of a sum of type `ty`: numbers are signed, and only what is narrower is extended.
    fn wrapped(&self, function: &Function, sum: &Linear, ty: Type) -> Linear {
        let wrap = |number: i64| ty.signed(number as u128 & ty.mask()) as i64;
        let mut wrapped = Linear::constant(wrap(sum.constant));
        for term in &sum.terms {
            let own = self.as_formula(term.value).map_or_else(|| function.ty(term.value), |formula| formula.ty);
            let extension = if own.bits() < ty.bits() { term.extension } else { Extension::None };
            wrapped.add(Term { extension, ..*term });
        }
        wrapped.terms.iter_mut().for_each(|term| term.scale = wrap(term.scale));
        wrapped.terms.retain(|term| term.scale != 0);
        wrapped
    }

    /// The sum whose one term is this operation.
    fn formula(&mut self, opcode: Opcode, ty: Type, left: &Linear, right: &Linear) -> Linear {
        const RECENT: usize = 64;
        let formula = Formula { opcode, ty, operands: [left.clone(), right.clone()] };
        let known = (0..self.formulas.len()).rev().take(RECENT).find(|&index| self.formulas[index] == formula);
        let index = known.unwrap_or_else(|| {
            self.formulas.push(formula);
            self.formulas.len() - 1
        });
        whole(Value(FORMULAS + index as u32))
    }

    fn as_formula(&self, value: Value) -> Option<&Formula> {
        formula_of(&self.formulas, value)
    }

    fn is_invariant(&self, function: &Function, value: Value) -> bool {
        self.forest.is_invariant(function, self.shape.id, value)
    }
}

fn formula_of(formulas: &[Formula], value: Value) -> Option<&Formula> {
    formulas.get(value.0.checked_sub(FORMULAS)? as usize)
}

/// The sum that is just this value.
fn whole(value: Value) -> Linear {
    let mut sum = Linear::default();
    sum.add(Term { value, extension: Extension::None, scale: 1 });
    sum
}
