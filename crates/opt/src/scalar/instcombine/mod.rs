//! Rewrites instructions into fewer or cheaper ones, once their operands have changed.
//!
//! The builder's identities come first. The rules here are those that look further, that need to know whether a value
//! has other uses, or that depend on the options. A rule only builds: it gives a value that is never more poisonous
//! than the one it replaces. What it built is simplified in turn, and what is then unused goes at once, so that the
//! counts of uses stay exact.

mod arithmetic;
mod casts;
mod compare;
mod conditions;
mod constants;
mod floats;
mod intrinsics;
mod logic;
mod matchers;
mod merges;
mod pointers;
mod select;

use std::ops::{Deref, DerefMut};

use raddle_analysis::Cfg;
use raddle_base::{Id, Result, Table, View};
use raddle_ir::{Block, Builder, Function, Inst, Opcode, OpcodeSet, Origin, Properties, Shape, Symbols, Value};

pub use self::constants::load_constant;
use self::floats::FloatModes;
use super::phis;
use crate::manager::pass::Context;

/// How many instructions may be simplified for the sake of one.
const MAX_FOLLOW_UPS: usize = 32;
/// What may be assumed of a target that is not known.
const LEAST_REGISTER_BITS: u32 = 32;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let cfg = context.analysis::<Cfg>(function);
    Ok(combine_under(function, cfg.order(), context.symbols, FloatModes::of(context), context.target.register_bits()))
}

/// Simplifies a function whose blocks stand in `order`, so that operands come before their users.
pub fn combine(function: &mut Function, order: &[Block], symbols: &Symbols) -> bool {
    combine_under(function, order, symbols, FloatModes::UNKNOWN, LEAST_REGISTER_BITS)
}

fn combine_under(
    function: &mut Function,
    order: &[Block],
    symbols: &Symbols,
    modes: FloatModes,
    register_bits: u32,
) -> bool {
    let changed = phis::remove_redundant(function, order);
    let builder = Builder::at_end(function, Block::ENTRY, Origin::NONE);
    let mut combiner =
        Combiner { builder, symbols, modes, register_bits, uses: Table::new(), unused: Vec::new(), changed };
    combiner.count_uses();
    // Rules look two levels down, so a change is of interest one level further up than the function tracks it.
    let mut above_change = View::empty(combiner.value_count());
    for &block in order {
        let mut walk = combiner.walk(block);
        while let Some(value) = walk.next(&combiner) {
            if combiner.has_changed(value) {
                above_change.insert(value);
            } else if !combiner.operands(value).any(|operand| above_change.contains(operand)) {
                continue;
            }
            combiner.visit(value);
        }
    }
    combiner.mark_unchanged();
    combiner.changed
}

/// A builder that knows how often each value is used.
struct Combiner<'a> {
    builder: Builder<'a>,
    symbols: &'a Symbols,
    modes: FloatModes,
    register_bits: u32,
    /// Values that the current rule has built are not in it yet.
    uses: Table<Value, u32>,
    unused: Vec<Value>,
    changed: bool,
}

impl Combiner<'_> {
    fn count_uses(&mut self) {
        let Self { builder, uses, unused, .. } = self;
        let placed = builder.view(&OpcodeSet::PLACED);
        uses.reset(builder.value_count(), 0);
        placed.iter().for_each(|user| builder.operands(user).for_each(|operand| uses[operand] += 1));
        unused.extend(placed.iter().filter(|&value| uses[value] == 0 && builder.ty(value).is_data()));
        self.changed |= self.remove_unused();
    }

    /// Simplifies an instruction, and then what that built.
    #[inline]
    fn visit(&mut self, value: Value) {
        let first_new = self.value_count();
        self.rewrite(value);
        for index in first_new..first_new + MAX_FOLLOW_UPS {
            if index >= self.value_count() {
                break;
            }
            if self.block_of(Value::new(index)).is_some() {
                self.rewrite(Value::new(index));
            }
        }
    }

    #[inline]
    fn rewrite(&mut self, value: Value) {
        let simpler = self.simplify(value);
        if simpler.is_some() || self.value_count() > self.uses.len() {
            self.commit(value, simpler);
        }
    }

    #[inline]
    fn simplify(&mut self, value: Value) -> Option<Value> {
        match self.opcode(value) {
            Opcode::Phi => phis::only_value(self.operands(value), value).or_else(|| merges::narrow_phi(self, value)),
            Opcode::Load => load_constant(&mut self.builder, value, self.symbols),
            Opcode::Intrinsic => intrinsics::fold(self, value),
            opcode if opcode.is(Properties::PURE) => {
                self.go_before(value);
                let inst = self.inst(value);
                self.fold(inst).or_else(|| self.apply_rules(value, inst))
            }
            _ => None,
        }
    }

    fn apply_rules(&mut self, value: Value, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let operands = &inst.args[..inst.opcode.arity()];
        if inst.ty.is_vector() || !self.ty(*operands.first()?).is_data() || self.ty(operands[0]).is_vector() {
            return None;
        }
        merges::through_choice(self, inst).or_else(|| match (inst.opcode, inst.opcode.shape()) {
            (Add, _) => logic::rotation(self, inst).or_else(|| arithmetic::sum(self, value, inst)),
            (Sub, _) => arithmetic::sum(self, value, inst),
            (Mul, _) => arithmetic::product(self, inst),
            (UDiv | SDiv | URem | SRem, _) => arithmetic::division(self, inst),
            (UMin | UMax | SMin | SMax, _) => arithmetic::extremum(self, inst),
            (Shl | LShr | AShr, _) => logic::shift(self, inst),
            (And | Or | Xor, _) => conditions::merge(self, value).or_else(|| logic::bitwise(self, inst)),
            (ICmp, _) if self.ty(operands[0]).is_pointer() => pointers::compare(self, inst),
            (ICmp, _) => compare::integers(self, inst),
            (Select, _) => conditions::merge(self, value).or_else(|| select::simplify(self, inst)),
            (IntToPtr | PtrToInt, _) => pointers::cast(self, inst),
            (FCmp, _) => floats::compare(self, inst),
            (FpTrunc | FpExt, _) | (_, Shape::Float(_)) => floats::arithmetic(self, inst),
            (_, Shape::Cast) => casts::simplify(self, inst),
            _ => None,
        })
    }

    /// Counts the uses in what a rule has built, and lets its result replace `old`.
    fn commit(&mut self, old: Value, new: Option<Value>) {
        let Self { builder, uses, unused, .. } = self;
        let built = (uses.len()..builder.value_count()).map(Value::new);
        uses.grow(builder.value_count(), 0);
        built.clone().for_each(|user| builder.operands(user).for_each(|operand| uses[operand] += 1));
        unused.extend(built);
        if let Some(new) = new.map(|new| builder.resolve(new)) {
            builder.operands(old).for_each(|operand| uses[operand] -= 1);
            unused.extend(builder.operands(old).filter(|&operand| operand != old));
            uses[new] += uses[old];
            builder.replace(old, new);
            self.changed = true;
        }
        self.remove_unused();
    }

    fn remove_unused(&mut self) -> bool {
        let Self { builder, uses, unused, .. } = self;
        let mut any = false;
        while let Some(value) = unused.pop() {
            if uses[value] == 0 && builder.block_of(value).is_some() && !builder.effects(value).must_run() {
                builder.operands(value).for_each(|operand| uses[operand] -= 1);
                unused.extend(builder.operands(value));
                builder.remove(value);
                any = true;
            }
        }
        any
    }
}

impl<'a> Deref for Combiner<'a> {
    type Target = Builder<'a>;
    #[inline]
    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl DerefMut for Combiner<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}
