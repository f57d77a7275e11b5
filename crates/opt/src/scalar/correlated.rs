//! Simplifies by ranges: what the operands and the branches above leave possible at each instruction.
//!
//! It decides comparisons, drops cases that cannot occur and masks and bounds that do nothing, makes signed operations unsigned, records what
//! cannot wrap, and computes in 32 bits what fits them. All is decided before anything is replaced, since the ranges
//! speak of the values as they were.

use raddle_analysis::{Cfg, Known, Ranges};
use raddle_base::{Result, View};
use raddle_ir::Opcode::*;
use raddle_ir::{
    Block, Builder, Flags, Function, Inst, IntPredicate, Opcode, OpcodeSet, Properties, Shape, Type, Value,
};

use crate::control;
use crate::manager::pass::Context;

/// What arithmetic is narrowed to, on any target. On a GPU, wider takes twice the instructions and registers, or far more.
const WORD: Type = Type::I32;

#[derive(Clone, Copy)]
enum Rewrite {
    Constant(u64),
    /// This value, resized to the instruction's type by this extension.
    Resized(Value, Opcode),
    /// Another operation on the same operands.
    Operation(Opcode, Flags),
    /// This operation on the operands' low words, of which they are this extension.
    Narrow(Opcode, Flags, Opcode),
    /// A remainder that one subtraction gives.
    SubtractOnce,
    /// The upper half of a product that fits its lower half.
    SignOfProduct,
}

/// What is left of a switch.
struct Cases {
    switch: Value,
    /// The type to compare at.
    ty: Type,
    cases: Vec<(u128, Block)>,
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (cfg, ranges) = (context.analysis::<Cfg>(function), context.ranges(function));
    let offsets = offset_terms(function);
    let mut planner =
        Planner { function, ranges, offsets, narrow: View::default(), block: Block::ENTRY, changed: false };
    let mut plan = Vec::new();
    for &block in cfg.order() {
        planner.block = block;
        let mut walk = planner.function.walk(block);
        while let Some(value) = walk.next(planner.function) {
            plan.extend(planner.visit(value).map(|rewrite| (value, rewrite)));
        }
    }
    let switches = planner.function.view(&const { OpcodeSet::of(&[Switch]) });
    let switches = Vec::from_iter(switches.iter().filter_map(|switch| planner.possible_cases(switch)));
    let changed = planner.changed || !plan.is_empty() || !switches.is_empty();
    plan.into_iter().for_each(|(value, rewrite)| apply(function, value, rewrite));
    if !switches.is_empty() {
        switches.into_iter().for_each(|cases| rebuild_switch(function, &cases));
        control::remove_unreachable(function);
        context.control_flow_changed();
    }
    Ok(changed)
}

/// The sums and products that are added to pointers. A wide multiply-add takes each term in one instruction.
fn offset_terms(function: &Function) -> View<Value> {
    let sums = function.view(&const { OpcodeSet::of(&[PtrAdd]) });
    let (mut pending, mut terms) = (Vec::from_iter(sums.iter().map(|sum| function.operand(sum, 1))), View::default());
    while let Some(term) = pending.pop() {
        if terms.insert(term) && function.opcode(term) == Add {
            pending.extend(function.operands(term));
        }
    }
    terms
}

struct Planner<'f> {
    function: &'f mut Function,
    ranges: Ranges,
    offsets: View<Value>,
    /// The values that will be extensions of a word.
    narrow: View<Value>,
    block: Block,
    changed: bool,
}

impl Planner<'_> {
    fn visit(&mut self, value: Value) -> Option<Rewrite> {
        self.unbound_operands(value);
        let (inst, known) = (self.function.inst(value), self.ranges.of(value));
        if let Some(constant) = known.and_then(|known| known.as_constant()).filter(|_| inst.ty.is_int()) {
            return (!self.function.effects(value).must_run()).then_some(Rewrite::Constant(constant));
        }
        if matches!(inst.opcode, Branch | Switch | Select) {
            self.settle_condition(value);
        }
        if !inst.opcode.is(Properties::PURE) || inst.opcode.arity() == 0 {
            return None;
        }
        let [x, y] = [0, inst.opcode.arity().min(2) - 1].map(|index| self.ranges.at(inst.args[index], self.block));
        let operands = [x?, y?];
        let inst = self.add_flags(value, inst, &operands);
        let rewrite = self.decide(inst, &operands).or_else(|| self.narrowed(value, inst, &operands));
        if let Some(Rewrite::Narrow(..)) = rewrite {
            self.narrow.insert(value);
        }
        rewrite.or_else(|| unsigned(inst, &operands))
    }

    fn settle_condition(&mut self, user: Value) {
        let condition = self.function.operand(user, 0);
        if let Some(bits) = self.ranges.at(condition, self.block).and_then(|known| known.as_constant())
            && self.function.opcode(condition) != Const
        {
            let constant = self.function.constant(self.function.ty(condition), bits.into());
            self.function.set_operand(user, 0, constant);
            self.changed = true;
        }
    }

    /// Past a test of `n > 0`, a `max(n, 0)` from before it is `n`.
    fn unbound_operands(&mut self, user: Value) {
        let count = self.function.operands(user).len();
        for index in 0..count {
            let operand = self.function.operand(user, index);
            if matches!(self.function.opcode(operand), UMin | UMax | SMin | SMax) {
                let is_phi = self.function.opcode(user) == Phi;
                let block = if is_phi { self.function.targets(user)[index] } else { self.block };
                if let Some(chosen) = self.chosen_operand(self.function.inst(operand), block) {
                    self.function.set_operand(user, index, chosen);
                    self.changed = true;
                }
            }
        }
    }

    /// The operand that a minimum or a maximum is known to give, in `block`.
    fn chosen_operand(&self, inst: Inst, block: Block) -> Option<Value> {
        let [left, right, _] = inst.args;
        let prefers = match inst.opcode {
            UMin => IntPredicate::Ule,
            UMax => IntPredicate::Uge,
            SMin => IntPredicate::Sle,
            _ => IntPredicate::Sge,
        };
        let holds = |predicate| self.ranges.compare(predicate, left, right, block) == Some(true);
        holds(prefers).then_some(left).or_else(|| holds(prefers.swapped()).then_some(right))
    }

    fn add_flags(&mut self, value: Value, inst: Inst, [x, y]: &[Known; 2]) -> Inst {
        let is_ordered =
            |predicate| self.ranges.compare(predicate, inst.args[0], inst.args[1], self.block) == Some(true);
        let flags = match inst.opcode {
            Sub => x.no_wrap(Sub, y) | Flags::NUW.when(is_ordered(IntPredicate::Uge)),
            Add | Mul | Shl => x.no_wrap(inst.opcode, y),
            Or => Flags::DISJOINT.when(x.possible() & y.possible() == 0),
            ZExt => Flags::NON_NEGATIVE.when(x.is_non_negative()),
            _ => Flags::NONE,
        };
        // Of operands that are not negative, a sum or a product that stays signed stays unsigned too.
        let is_positive = matches!(inst.opcode, Add | Mul | Shl) && x.is_non_negative() && y.is_non_negative();
        let flags = inst.flags | flags | Flags::NUW.when(is_positive && inst.flags.contains(Flags::NSW));
        if flags != inst.flags {
            self.function.set_inst(value, self.function.inst(value).with_flags(flags));
            self.changed = true;
        }
        inst.with_flags(flags)
    }

    /// The rewrites that leave no operation, or a far cheaper one.
    fn decide(&self, inst: Inst, [x, y]: &[Known; 2]) -> Option<Rewrite> {
        use IntPredicate::*;
        let [left, right, _] = inst.args;
        let holds = |predicate| self.ranges.compare(predicate, left, right, self.block);
        let same = |value| Rewrite::Resized(value, ZExt);
        match inst.opcode {
            ICmp => holds(inst.int_predicate())
                .or_else(|| self.without_overflow(inst, y))
                .map(|outcome| Rewrite::Constant(outcome.into())),
            UMin | UMax | SMin | SMax => self.chosen_operand(inst, self.block).map(same),
            Abs if x.is_non_negative() => Some(same(left)),
            And if x.possible() & !y.ones == 0 => Some(same(left)),
            And if y.possible() & !x.ones == 0 => Some(same(right)),
            Or if y.possible() & !x.ones == 0 => Some(same(left)),
            Or if x.possible() & !y.ones == 0 => Some(same(right)),
            SRem if !x.is_non_negative() || !y.is_non_negative() => None,
            URem | SRem if holds(Ult) == Some(true) => Some(same(left)),
            URem | SRem if x.umax / 2 < y.umin => Some(Rewrite::SubtractOnce),
            SMulHigh if x.no_wrap(Mul, y).contains(Flags::NSW) => Some(Rewrite::SignOfProduct),
            ZExt | SExt if self.function.opcode(left) == Trunc => {
                let whole = self.function.operand(left, 0);
                let known = self.ranges.at(whole, self.block)?;
                fits(&known, inst.opcode, x.bits).then_some(Rewrite::Resized(whole, inst.opcode))
            }
            _ => None,
        }
    }

    /// The outcome of a test for an overflow that cannot happen.
    fn without_overflow(&self, test: Inst, limit: &Known) -> Option<bool> {
        let operation = self.function.inst(self.function.tested_for_overflow(test.args[0])?);
        let [x, y] = [0, 1].map(|index| self.ranges.at(operation.args[index], self.block));
        let signs = Known::between(limit.bits, 0, limit.mask() >> 1);
        x?.no_wrap(operation.opcode, &y?).contains(Flags::NSW).then(|| signs.compare(test.int_predicate(), limit))?
    }

    fn narrowed(&self, value: Value, inst: Inst, operands @ [x, y]: &[Known; 2]) -> Option<Rewrite> {
        if self.function.ty(inst.args[0]) != Type::I64 {
            return None;
        }
        let inputs = &inst.args[..inst.opcode.arity()];
        let is_at_hand = || inputs.iter().all(|&operand| self.is_word_at_hand(operand));
        let result = match inst.opcode {
            // These are so much dearer in 64 bits that they are worth the conversions.
            UDiv | URem | SDiv | SRem | SiToFp | UiToFp => *x,
            ICmp if is_at_hand() => *x,
            Add | Sub | Mul | Shl if is_at_hand() && !self.offsets.contains(value) => self.ranges.of(value)?,
            And | Or | Xor | LShr | AShr | UMin | UMax | SMin | SMax if is_at_hand() => self.ranges.of(value)?,
            _ => return None,
        };
        let all_fit = |extension| [x, y, &result].iter().all(|known| fits(known, extension, WORD.bits()));
        let extension = [ZExt, SExt].into_iter().find(|&extension| all_fit(extension))?;
        let opcode = match (inst.opcode, extension) {
            (Shl | LShr | AShr, _) if y.umax >= WORD.bits().into() => return None,
            (UDiv | URem | LShr | UiToFp, SExt) => return None,
            (SDiv | SRem, SExt) if x.smin == i32::MIN.into() && y.contains(u64::MAX) => return None,
            (opcode, ZExt) => unsigned_opcode(opcode).unwrap_or(opcode),
            (opcode, _) => opcode,
        };
        let [x, y] = operands.map(|known| known.resized(Trunc, WORD.bits()));
        let flags = match opcode {
            Add | Sub | Mul | Shl => x.no_wrap(opcode, &y) | if extension == ZExt { Flags::NUW } else { Flags::NSW },
            _ => inst.flags & (Flags::EXACT | Flags::DISJOINT),
        };
        Some(Rewrite::Narrow(opcode, flags, extension))
    }

    /// The cases of a switch that can occur, if those are not all, or a word tells them apart.
    fn possible_cases(&self, switch: Value) -> Option<Cases> {
        let (function, value) = (&*self.function, self.function.operand(switch, 0));
        let known = self.ranges.at(value, function.block_of(switch)?).filter(|known| known.as_constant().is_none())?;
        let all = function.operands(switch).zip(function.targets(switch)).skip(1);
        let all = all.filter_map(|(case, &target)| Some((function.as_constant(case)?, target)));
        let cases = Vec::from_iter(all.filter(|case| known.contains(case.0 as u64)));
        let is_word = known.bits > WORD.bits() && (known.fits_signed(WORD.bits()) || known.fits_unsigned(WORD.bits()));
        let ty = if is_word { WORD } else { function.ty(value) };
        (is_word || cases.len() + 1 < function.targets(switch).len()).then_some(Cases { switch, ty, cases })
    }

    /// Whether the low word of a value is there without a conversion.
    fn is_word_at_hand(&self, value: Value) -> bool {
        match self.function.opcode(value) {
            Const => true,
            ZExt | SExt => self.function.ty(self.function.operand(value, 0)).bits() <= WORD.bits(),
            _ => self.narrow.contains(value),
        }
    }
}

fn fits(known: &Known, extension: Opcode, bits: u32) -> bool {
    if extension == ZExt { known.fits_unsigned(bits) } else { known.fits_signed(bits) }
}

/// The cheaper operation that does the same on operands that are not negative.
fn unsigned(inst: Inst, [x, y]: &[Known; 2]) -> Option<Rewrite> {
    match inst.opcode {
        SExt if x.is_non_negative() => Some(Rewrite::Operation(ZExt, Flags::NON_NEGATIVE)),
        SDiv | SRem | AShr if x.is_non_negative() && (y.is_non_negative() || inst.opcode == AShr) => {
            Some(Rewrite::Operation(unsigned_opcode(inst.opcode)?, inst.flags))
        }
        _ => None,
    }
}

fn unsigned_opcode(signed: Opcode) -> Option<Opcode> {
    const PAIRS: [(Opcode, Opcode); 6] =
        [(SDiv, UDiv), (SRem, URem), (AShr, LShr), (SMin, UMin), (SMax, UMax), (SiToFp, UiToFp)];
    PAIRS.iter().find(|pair| pair.0 == signed).map(|pair| pair.1)
}

fn apply(function: &mut Function, value: Value, rewrite: Rewrite) {
    let inst = function.inst(value);
    let ([x, y, _], mut builder) = (inst.args, Builder::before(function, value));
    let simpler = match rewrite {
        Rewrite::Constant(bits) => builder.constant(inst.ty, bits.into()),
        Rewrite::Resized(source, extension) => {
            let source = builder.resolve(source);
            builder.resize(extension, source, inst.ty)
        }
        Rewrite::Operation(opcode, flags) => builder.build(Inst { opcode, flags, ..inst }),
        Rewrite::Narrow(opcode, flags, extension) => narrow(&mut builder, Inst { opcode, flags, ..inst }, extension),
        Rewrite::SubtractOnce => {
            let less = builder.binary(Sub, x, y);
            builder.binary(UMin, x, less)
        }
        Rewrite::SignOfProduct => {
            let product = builder.binary(Mul, x, y);
            builder.binary_constant(AShr, product, (inst.ty.bits() - 1).into())
        }
    };
    function.replace(value, simpler);
}

fn narrow(builder: &mut Builder, mut inst: Inst, extension: Opcode) -> Value {
    for operand in inst.args.iter_mut().take(inst.opcode.arity()) {
        *operand = builder.cast(Trunc, *operand, WORD);
    }
    match inst.opcode.shape() {
        Shape::Int(_) => {
            let word = builder.build(Inst { ty: WORD, ..inst });
            builder.cast(extension, word, inst.ty)
        }
        _ if inst.opcode == ICmp && extension == ZExt => {
            builder.build(inst.with_immediate(inst.int_predicate().unsigned()))
        }
        _ => builder.build(inst),
    }
}

fn rebuild_switch(function: &mut Function, &Cases { switch, ty, ref cases }: &Cases) {
    let mut lost = function.targets(switch).to_vec();
    let (value, mut builder) = (function.operand(switch, 0), Builder::before(function, switch));
    let (value, block) = (builder.cast(Trunc, value, ty), builder.block());
    let cases = Vec::from_iter(cases.iter().map(|&(bits, target)| (builder.constant(ty, bits), target)));
    let rebuilt = builder.switch(value, lost[0], &cases);
    let mut kept = function.targets(rebuilt).to_vec();
    kept.sort_unstable();
    lost.sort_unstable();
    lost.dedup();
    lost.retain(|target| kept.binary_search(target).is_err());
    if lost.is_empty() {
        function.inherit_loop_hints(rebuilt, switch);
    }
    function.remove(switch);
    lost.into_iter().for_each(|target| function.remove_predecessor(target, block));
}
