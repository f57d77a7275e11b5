//! What the vector loop computes, for any number of lanes: a flat list of steps, each after those that it uses.
//!
//! Steps are made on demand, from the stores and the reductions backwards, so what only serves addresses gets none. An
//! integer is asked for at the width that its user needs. C computes on bytes in `int`, and this gives them narrow lanes
//! again. A truth value is a *mask*: an integer with all bits set, or none. No integer keeps its flags, since a lane may
//! compute what its iteration would have skipped.

use raddle_analysis::{Evolution, Forest, Linear, LoopShape, Stream};
use raddle_base::Table;
use raddle_ir::{Block, Flags, IntPredicate, Opcode, Shape, Type, Value};
use rustc_hash::FxHashMap;

use super::{Facts, Reduction, Refusal};
use crate::Target;

raddle_base::id!(pub StepId, "step");

const UNSUPPORTED: Refusal = "the machine has no vectors for one of its operations";

/// Each step has the type of one lane.
#[derive(Default)]
pub struct Recipe(pub Table<StepId, (Step, Type)>);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Step {
    /// A value from before the loop, in all lanes. An integer is cut short, or extended with its sign.
    Invariant(Value),
    Constant(u128),
    /// What starts with this and grows by that.
    Counter(Linear, i64),
    /// The phi of the reduction with this index, and what that gets for the next round.
    Share(usize),
    NextShare(usize, StepId),
    /// Of the stream with this index, which takes every so many elements: 0 if it stays.
    Load(usize, u32),
    Store(usize, StepId),
    /// An opcode, with its flags, its immediate if it compares, and its operands.
    Operation(Opcode, Flags, u32, Vec<StepId>),
}

struct Writer<'a, 'e> {
    facts: &'a Facts<'a>,
    forest: &'a Forest,
    shape: &'a LoopShape,
    evolution: &'a mut Evolution<'e>,
    recipe: Recipe,
    shared: FxHashMap<(Step, Type), StepId>,
    /// The step of each value, and of each block's mask, at each width that it has been asked for.
    values: FxHashMap<(Value, u32), StepId>,
    blocks: FxHashMap<(Block, u32), StepId>,
}

type Made = Result<StepId, Refusal>;

impl Recipe {
    pub fn new(
        facts: &Facts,
        forest: &Forest,
        shape: &LoopShape,
        evolution: &mut Evolution,
        streams: &[Stream],
        reductions: &[Reduction],
    ) -> Result<Self, Refusal> {
        let (function, (recipe, shared, values, blocks)) = (facts.function, Default::default());
        let mut writer = Writer { facts, forest, shape, evolution, recipe, shared, values, blocks };
        for (index, reduction) in reductions.iter().enumerate() {
            writer.define(reduction.phi, Step::Share(index))?;
        }
        for (index, stream) in streams.iter().enumerate() {
            if stream.writes {
                let stored = writer.whole(function.operand(stream.access, 1))?;
                writer.add(Step::Store(index, stored), writer.ty(stored));
            } else {
                writer.define(stream.access, Step::Load(index, (stream.step / stream.size) as u32))?;
            }
        }
        for (index, reduction) in reductions.iter().enumerate() {
            let next = writer.whole(reduction.next)?;
            writer.add(Step::NextShare(index, next), writer.ty(next));
        }
        Ok(writer.recipe)
    }

    /// Of its widest lane, unless it changes nothing.
    pub fn widest_bytes(&self) -> Option<u32> {
        let has_effect = self.0.items().iter().any(|(step, _)| matches!(step, Step::Store(..) | Step::NextShare(..)));
        self.0.items().iter().map(|(_, ty)| ty.store_size()).max().filter(|_| has_effect)
    }

    /// The instructions of one round, if the machine has them all.
    pub fn cost(&self, target: &dyn Target, lanes: u32) -> Option<u32> {
        let each = self.0.items().iter().map(|(step, ty)| {
            let ty = ty.vector(lanes);
            match step {
                Step::Operation(opcode, _, _, operands) => {
                    let (last, from) = &self.0[*operands.last()?];
                    let is_count =
                        matches!((opcode, last), (Opcode::Shl | Opcode::LShr | Opcode::AShr, Step::Constant(_)));
                    target.vector_cost(*opcode, ty, if is_count { *from } else { from.vector(lanes) })
                }
                Step::Load(_, stride @ 2..) => Some(stride * (1 + target.vector_cost(Opcode::BuildVector, ty, ty)?)),
                Step::Load(..) | Step::Store(..) | Step::Counter(..) => target.vector_cost(Opcode::Load, ty, ty),
                _ => target.vector_cost(Opcode::Freeze, ty, ty),
            }
        });
        each.sum()
    }
}

impl Writer<'_, '_> {
    fn define(&mut self, value: Value, step: Step) -> Result<(), Refusal> {
        let ty = self.lane_type(value)?;
        let step = self.add(step, ty);
        self.values.insert((value, ty.bits()), step);
        Ok(())
    }

    fn lane_type(&self, value: Value) -> Result<Type, Refusal> {
        let ty = self.facts.function.ty(value);
        (matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64) || (ty.is_float() && ty != Type::F80))
            .then_some(ty)
            .ok_or(UNSUPPORTED)
    }

    fn whole(&mut self, value: Value) -> Made {
        self.lanes(value, self.lane_type(value)?.bits())
    }

    /// The low bits of an integer, all of a float, or the mask of a truth value.
    fn lanes(&mut self, value: Value, bits: u32) -> Made {
        if let Some(&known) = self.values.get(&(value, bits)) {
            return Ok(known);
        }
        let function = self.facts.function;
        let own = if function.ty(value) == Type::I1 { Type::I1 } else { self.lane_type(value)? };
        let ty = if own.is_int() { Type::int(bits) } else { own };
        let step = match (function.as_constant(value), self.values.get(&(value, own.bits()))) {
            (Some(_), _) if own.is_int() => self.constant(ty, function.as_signed(value).unwrap_or(0) as u128),
            (Some(constant), _) => self.constant(ty, constant),
            _ if self.forest.is_invariant(function, self.shape.id, value) => self.add(Step::Invariant(value), ty),
            (_, Some(&whole)) if matches!(function.opcode(value), Opcode::Load) => {
                self.resize(Opcode::ZExt, whole, bits)
            }
            _ => self.compute(value, ty)?,
        };
        self.values.insert((value, bits), step);
        Ok(step)
    }

    fn compute(&mut self, value: Value, ty: Type) -> Made {
        use Opcode::*;
        let (function, bits) = (self.facts.function, ty.bits());
        let (inst, block) = (function.inst(value), function.block_of(value).expect("it is in the loop"));
        let ([a, b, c], is_truth) = (inst.args, inst.ty == Type::I1);
        let counter = matches!(inst.opcode, Phi | Trunc).then(|| self.evolution.recurrence(function, value)).flatten();
        if let Some((step, start)) =
            counter.filter(|_| !is_truth).and_then(|it| Some((it.step.as_constant()?, it.start)))
        {
            return Ok(self.add(Step::Counter(start, step), ty));
        }
        let count = || function.as_constant(b).filter(|&count| count <= 64);
        Ok(match inst.opcode {
            Phi if block == self.shape.header => return Err(UNSUPPORTED),
            Phi => {
                let mut incoming = function.incoming(value);
                let first = self.lanes(incoming.next().expect("a block has a predecessor").1, bits)?;
                incoming.try_fold(first, |others, (from, value)| {
                    let (mask, arm) = (self.edge(from, block, bits)?, self.lanes(value, bits)?);
                    Ok(self.select(mask, [arm, others]))
                })?
            }
            Select => {
                let (mask, arms) = (self.lanes(a, bits)?, [self.lanes(b, bits)?, self.lanes(c, bits)?]);
                self.select(mask, arms)
            }
            ICmp | FCmp => self.comparison(value, bits)?,
            Freeze if is_truth => return Err(UNSUPPORTED),
            Freeze | And | Or | Xor => self.on_lanes(value, ty)?,
            _ if is_truth => return Err(UNSUPPORTED),
            // No machine multiplies or shifts bytes.
            Mul | Shl if bits == 8 && inst.ty.bits() > 8 => {
                self.lanes(value, 16).map(|wide| self.resize(ZExt, wide, 8))?
            }
            Add | Sub | Mul => self.on_lanes(value, ty)?,
            Shl if count().is_some_and(|count| count < bits.into()) => self.on_lanes(value, ty)?,
            Trunc => self.lanes(a, bits)?,
            SExt if function.ty(a) == Type::I1 => self.lanes(a, bits)?,
            ZExt if function.ty(a) == Type::I1 => {
                let (zero, mask) = (self.constant(ty, 0), self.lanes(a, bits)?);
                self.operation(Sub, ty, &[zero, mask])
            }
            ZExt | SExt => {
                self.lanes(a, bits.min(self.lane_type(a)?.bits())).map(|it| self.resize(inst.opcode, it, bits))?
            }
            // It moves no bit from above the low 16 into those that are asked for.
            LShr | AShr if inst.ty.bits() >= 16 && count().is_some_and(|count| count + u128::from(bits) <= 16) => {
                let operands = [self.lanes(a, 16)?, self.lanes(b, 16)?];
                let shifted = self.operation(LShr, Type::I16, &operands);
                self.resize(ZExt, shifted, bits)
            }
            LShr | AShr | UMin | UMax | SMin | SMax | Abs => self.ordered(value, bits)?,
            UDiv | SDiv => self.quotient(a, b, inst.opcode == SDiv).map(|it| self.resize(ZExt, it, bits))?,
            URem | SRem => return Err(UNSUPPORTED),
            opcode if matches!(opcode.shape(), Shape::Int(_) | Shape::Float(_) | Shape::Cast) => {
                let operands =
                    function.operands(value).map(|it| self.whole(it)).collect::<std::result::Result<_, _>>()?;
                let is_plain = opcode == UiToFp && self.facts.ranges.of(a).is_some_and(|it| it.is_non_negative());
                let flags = inst.flags.when(matches!(opcode.shape(), Shape::Float(_)));
                let whole =
                    self.add(Step::Operation(if is_plain { SiToFp } else { opcode }, flags, 0, operands), inst.ty);
                if inst.ty.is_int() { self.resize(ZExt, whole, bits) } else { whole }
            }
            _ => return Err(UNSUPPORTED),
        })
    }

    /// The same operation on the low bits of its operands.
    fn on_lanes(&mut self, value: Value, ty: Type) -> Made {
        let function = self.facts.function;
        let operands = function.operands(value).map(|it| self.lanes(it, ty.bits())).collect::<Result<Vec<_>, _>>()?;
        Ok(self.operation(function.opcode(value), ty, &operands))
    }

    /// The fewest bits from `least` on that keep the order of some integers, and whether they are then read with signs.
    fn narrowest(&self, values: &[Value], least: u32, is_signed: bool) -> (u32, bool) {
        let own = self.facts.function.ty(values[0]).bits();
        let all = |test: &dyn Fn(raddle_analysis::Known) -> bool| {
            values.iter().all(|&value| self.known(value).is_some_and(test))
        };
        let fits = |bits: u32| {
            let with_signs = all(&|it| if is_signed { it.fits_signed(bits) } else { it.fits_unsigned(bits - 1) });
            (with_signs || all(&|it| it.fits_unsigned(bits))).then_some((bits, with_signs))
        };
        [8, 16, 32].into_iter().filter(|bits| (least..own).contains(bits)).find_map(fits).unwrap_or((own, is_signed))
    }

    fn known(&self, value: Value) -> Option<raddle_analysis::Known> {
        self.facts.ranges.of(value).or_else(|| raddle_analysis::Known::of(self.facts.function, value))
    }

    /// An operation whose low bits depend on the high bits of its operands.
    fn ordered(&mut self, value: Value, bits: u32) -> Made {
        use Opcode::*;
        let (function, inst) = (self.facts.function, self.facts.function.inst(value));
        let (operands, is_shift) = (Vec::from_iter(function.operands(value)), matches!(inst.opcode, LShr | AShr));
        let least = match function.as_constant(inst.args[1].some().filter(|_| is_shift).unwrap_or(value)) {
            Some(count) => bits.max(16).max(count.min(64) as u32 + 1),
            None if is_shift => 64,
            None => bits,
        };
        let (width, is_signed) = self.narrowest(&operands, least, matches!(inst.opcode, AShr | SMin | SMax | Abs));
        let operands = operands.iter().map(|&it| self.lanes(it, width)).collect::<std::result::Result<Vec<_>, _>>()?;
        let opcode = match inst.opcode {
            LShr | AShr => [LShr, AShr],
            UMin | SMin => [UMin, SMin],
            UMax | SMax => [UMax, SMax],
            _ => [Freeze, Abs],
        };
        let result = self.operation(opcode[usize::from(is_signed)], Type::int(width), &operands);
        Ok(self.resize(ZExt, result, bits))
    }

    /// Of 16 bits by a constant, as the high half of a product.
    fn quotient(&mut self, dividend: Value, divisor: Value, is_signed: bool) -> Made {
        let own = self.facts.function.ty(dividend).bits();
        let is_small =
            |it: &raddle_analysis::Known| own >= 16 && it.fits_unsigned(16) && (!is_signed || it.is_non_negative());
        let most = u128::from(self.known(dividend).filter(is_small).ok_or(UNSUPPORTED)?.umax);
        let divisor =
            self.facts.function.as_constant(divisor).filter(|it| (2..1 << 15).contains(it)).ok_or(UNSUPPORTED)?;
        let exact = |shift: u32| {
            let (scale, factor) = (1_u128 << (16 + shift), (1_u128 << (16 + shift)).div_ceil(divisor));
            (factor < 1 << 16 && (factor * divisor - scale) * most < scale).then_some([factor, shift.into()])
        };
        let [factor, shift] = (0..16).find_map(exact).ok_or(UNSUPPORTED)?.map(|it| self.constant(Type::I16, it));
        let dividend = self.lanes(dividend, 16)?;
        let high = self.operation(Opcode::UMulHigh, Type::I16, &[dividend, factor]);
        Ok(self.operation(Opcode::LShr, Type::I16, &[high, shift]))
    }

    fn comparison(&mut self, value: Value, bits: u32) -> Made {
        let inst = self.facts.function.inst(value);
        let (mut width, mut predicate) = (self.lane_type(inst.args[0])?.bits(), inst.immediate());
        if inst.opcode == Opcode::ICmp {
            let own = inst.int_predicate();
            let (narrow, is_signed) = self.narrowest(&inst.args[..2], bits, own.is_signed() || own.is_equality());
            let signed = [IntPredicate::Sgt, IntPredicate::Sge, IntPredicate::Slt, IntPredicate::Sle];
            let with_signs = signed.into_iter().find(|it| it.unsigned() == own.unsigned()).unwrap_or(own);
            (width, predicate) = (narrow, if is_signed { with_signs } else { own.unsigned() }.into());
        }
        let operands = vec![self.lanes(inst.args[0], width)?, self.lanes(inst.args[1], width)?];
        let test = self.add(Step::Operation(inst.opcode, Flags::NONE, predicate, operands), Type::I1);
        Ok(self.operation(Opcode::SExt, Type::int(bits), &[test]))
    }

    fn select(&mut self, mask: StepId, [if_true, if_false]: [StepId; 2]) -> StepId {
        // A conditional sum adds zero in the other lanes.
        if let (Step::Operation(Opcode::Add, _, _, terms), ty) = self.recipe.0[if_true].clone()
            && let Some(position) = terms.iter().position(|&term| term == if_false)
        {
            let term = self.operation(Opcode::Freeze, ty, &[terms[1 - position]]);
            let term = self.operation(Opcode::And, ty, &[term, mask]);
            return self.operation(Opcode::Add, ty, &[if_false, term]);
        }
        let test = match &self.recipe.0[mask] {
            (Step::Operation(Opcode::SExt, _, _, operands), _) if self.ty(operands[0]) == Type::I1 => operands[0],
            &(_, ty) => {
                let operands = vec![mask, self.constant(ty, 0)];
                self.add(Step::Operation(Opcode::ICmp, Flags::NONE, IntPredicate::Slt.into(), operands), Type::I1)
            }
        };
        self.operation(Opcode::Select, self.ty(if_true), &[test, if_true, if_false])
    }

    /// The mask of the lanes that go from one block to another.
    fn edge(&mut self, from: Block, to: Block, bits: u32) -> Made {
        let (function, ty) = (self.facts.function, Type::int(bits));
        let (branch, ones) = (function.terminator(from), self.constant(ty, u128::MAX));
        let taken = match function.targets(branch) {
            &[if_true, if_false] if if_true != if_false => {
                let condition = self.lanes(function.operand(branch, 0), bits)?;
                Some(if to == if_true { condition } else { self.operation(Opcode::Xor, ty, &[condition, ones]) })
            }
            _ => None,
        };
        Ok(match (self.forest.dominators.dominates(from, self.shape.latch), taken) {
            (true, taken) => taken.unwrap_or(ones),
            (false, None) => self.block(from, bits)?,
            // The condition may be poison in a lane that never gets there.
            (false, Some(taken)) => {
                let operands = [self.block(from, bits)?, self.operation(Opcode::Freeze, ty, &[taken])];
                self.operation(Opcode::And, ty, &operands)
            }
        })
    }

    fn block(&mut self, block: Block, bits: u32) -> Made {
        if let Some(&known) = self.blocks.get(&(block, bits)) {
            return Ok(known);
        }
        let edges = self.forest.cfg.predecessors(block).iter().map(|&from| self.edge(from, block, bits));
        let edges = edges.collect::<Result<Vec<_>, _>>()?;
        let mask =
            edges[1..].iter().fold(edges[0], |all, &edge| self.operation(Opcode::Or, Type::int(bits), &[all, edge]));
        Ok(*self.blocks.entry((block, bits)).or_insert(mask))
    }

    fn resize(&mut self, extension: Opcode, step: StepId, bits: u32) -> StepId {
        match self.ty(step).bits().cmp(&bits) {
            std::cmp::Ordering::Equal => step,
            std::cmp::Ordering::Less => self.operation(extension, Type::int(bits), &[step]),
            std::cmp::Ordering::Greater => self.operation(Opcode::Trunc, Type::int(bits), &[step]),
        }
    }

    fn constant(&mut self, ty: Type, bits: u128) -> StepId {
        self.add(Step::Constant(bits & ty.mask()), ty)
    }

    fn operation(&mut self, opcode: Opcode, ty: Type, operands: &[StepId]) -> StepId {
        self.add(Step::Operation(opcode, Flags::NONE, 0, operands.into()), ty)
    }

    fn add(&mut self, step: Step, ty: Type) -> StepId {
        *self.shared.entry((step, ty)).or_insert_with_key(|key| self.recipe.0.push(key.clone()))
    }

    fn ty(&self, step: StepId) -> Type {
        self.recipe.0[step].1
    }
}
