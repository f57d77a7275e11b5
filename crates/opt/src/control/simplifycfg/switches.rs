//! Finds simpler forms for a switch: arithmetic where it only picks constants, a branch where it goes two ways.
//! And finds the switch in a long chain of comparisons.

use raddle_ir::{Block, Builder, Inst, IntPredicate, Opcode, Type, Value};
use rustc_hash::FxHashSet;

use super::{MAX_JOINED_EDGES, Simplifier};

/// So many cases are tested one by one, where that makes the switch a branch or selects.
const MAX_TESTS: usize = 4;
const MAX_TABLES: usize = 2;
/// A search or a table finds the case sooner than a chain of so many tests does.
const MIN_CHAIN: usize = 8;

impl Simplifier<'_> {
    pub(super) fn simplify_switch(&mut self, block: Block) -> bool {
        self.prune_cases(block) || self.switch_to_values(block) || self.switch_to_branch(block)
    }

    /// Makes a switch of a long chain of branches that each compare one value with another constant.
    pub(super) fn chain_to_switch(&mut self, block: Block) -> bool {
        let Some(first) = self.test_of(block) else { return false };
        let follow = |test: &Test| {
            let (function, next) = (&*self.function, test.otherwise);
            let is_bare =
                function.insts(next).nth(2).is_none() && function.opcode(function.first(next)?) != Opcode::Phi;
            let is_link = self.edges[next] == 1 && !self.headers.contains(next) && is_bare;
            is_link.then(|| self.test_of(next))?.filter(|test| {
                test.value == first.value
                    && function
                        .previous(function.terminator(next))
                        .is_none_or(|only| function.opcode(only) == Opcode::ICmp)
            })
        };
        // A phi tells edges apart only by their source, so each target may come up once.
        let (mut keys, mut targets) = (FxHashSet::default(), FxHashSet::from_iter([first.target]));
        let is_new = |test: &Test| {
            keys.insert(test.key)
                && targets.insert(test.otherwise)
                && (test.block == block || targets.insert(test.target))
        };
        if std::iter::successors(Some(first), follow).nth(MIN_CHAIN - 1).is_none() {
            return false;
        }
        let chain = Vec::from_iter(std::iter::successors(Some(first), follow).take_while(is_new));
        let Some(last) = chain.last().filter(|_| chain.len() >= MIN_CHAIN) else { return false };
        let function = &mut *self.function;
        let switch = function.list(
            Opcode::Switch,
            Type::VOID,
            [first.value].into_iter().chain(chain.iter().map(|test| test.key)),
        );
        let switch =
            function.with_targets(switch, [last.otherwise].into_iter().chain(chain.iter().map(|test| test.target)));
        function.rename_predecessor(last.otherwise, last.block, block);
        for test in &chain[1..] {
            self.absorb(block, test.block);
            self.function.rename_predecessor(test.target, test.block, block);
            self.function.clear_block(test.block);
            self.edges[test.block] = 0;
        }
        let terminator = self.function.terminator(block);
        self.function.set_inst(terminator, switch.with_flags(self.function.inst(terminator).flags));
        true
    }

    fn test_of(&self, block: Block) -> Option<Test> {
        let (function, branch) = (&*self.function, self.function.terminator(block));
        let comparison =
            (function.opcode(branch) == Opcode::Branch).then(|| function.inst(function.operand(branch, 0)))?;
        let [value, key, _] = comparison.args;
        let predicate = (comparison.opcode == Opcode::ICmp).then(|| comparison.int_predicate())?;
        let (targets, side) = (function.targets(branch), usize::from(predicate == IntPredicate::Ne));
        (predicate.is_equality() && function.ty(value).is_int() && function.opcode(key) == Opcode::Const)
            .then(|| Test { block, value, key, target: targets[side], otherwise: targets[1 - side] })
    }

    fn cases(&self, switch: Value) -> impl Iterator<Item = (Value, Block)> + Clone {
        self.function.operands(switch).zip(self.function.targets(switch).iter().copied()).skip(1)
    }

    /// Drops the cases that go where the default does, or nowhere. If the default goes nowhere, a case takes its place.
    fn prune_cases(&mut self, block: Block) -> bool {
        let switch = self.function.terminator(block);
        let targets = self.function.targets(switch);
        let possible = targets[1..].iter().rfind(|&&target| !self.is_dead_end(target));
        let default = *possible.filter(|_| self.is_dead_end(targets[0])).unwrap_or(&targets[0]);
        let kept = self.cases(switch).filter(|&(_, target)| target != default && !self.is_dead_end(target));
        if kept.clone().count() == targets.len() - 1 {
            return false;
        }
        let (constants, targets): (Vec<_>, Vec<_>) =
            [(self.function.operand(switch, 0), default)].into_iter().chain(kept).unzip();
        let inst = self.function.list(Opcode::Switch, Type::VOID, constants);
        let inst = self.function.with_targets(inst, targets);
        self.set_terminator(block, inst);
        true
    }

    /// Makes a branch of a switch whose cases all go to one block, if a few instructions can recognize them.
    fn switch_to_branch(&mut self, block: Block) -> bool {
        let switch = self.function.terminator(block);
        let &[default, first, ref rest @ ..] = self.function.targets(switch) else { return false };
        if rest.iter().any(|&target| target != first) {
            return false;
        }
        let keys = Keys::new(self, switch);
        if !keys.is_range() && keys.offsets.len() > MAX_TESTS && keys.span() >= 64 {
            return false;
        }
        let mut builder = Builder::before(self.function, switch);
        let condition = keys.contain(&mut builder);
        let branch = builder.with_targets(Inst::new(Opcode::Branch, Type::VOID, [condition]), [first, default]);
        self.set_terminator(block, branch);
        true
    }

    /// Computes what a switch hands to the phis of a join, if all its edges lead there through empty blocks.
    fn switch_to_values(&mut self, block: Block) -> bool {
        let function = &*self.function;
        let (switch, targets) = (function.terminator(block), function.successors(block));
        if self.options.budget == 0 || targets.len() > MAX_JOINED_EDGES as usize {
            return false;
        }
        // The join that an edge leads to, and its predecessor on the way.
        let way = |target: Block| match function.first(target).filter(|&first| function.opcode(first) == Opcode::Jump) {
            Some(jump) => (function.targets(jump)[0], target),
            None => (target, block),
        };
        let join = way(targets[0]).0;
        let leads_to_join =
            |&target: &Block| way(target).0 == join && (target == join || !self.headers.contains(target));
        if !targets.iter().all(leads_to_join)
            || !self.is_searchable(join)
            || function.phis(join).nth(MAX_TABLES).is_some()
        {
            return false;
        }
        let keys = Keys::new(self, switch);
        let tabulate = |phi| {
            let values = targets.iter().map(|&target| function.incoming_from(phi, way(target).1));
            let values = values.collect::<Option<Vec<_>>>()?;
            Some((phi, Formula::find(self, &keys, &values[1..])?, values))
        };
        let Some(tables) = function.phis(join).map(tabulate).collect::<Option<Vec<_>>>() else { return false };
        for arm in Vec::from_iter(targets.iter().copied().filter(|&target| target != join)) {
            self.inherit_edge(block, arm);
        }
        let mut builder = Builder::before(self.function, switch);
        builder.remove_predecessor(join, block);
        for (phi, formula, values) in tables {
            let value = formula.build(&mut builder, &keys, &values);
            builder.add_incoming(phi, block, value);
        }
        self.jump_instead(block, join);
        true
    }
}

/// A block that goes to `target` if `value` equals the constant `key`.
#[derive(Clone, Copy)]
struct Test {
    block: Block,
    value: Value,
    key: Value,
    target: Block,
    otherwise: Block,
}

/// The constants of a switch's cases, in its own order, as distances from the least.
struct Keys {
    value: Value,
    least: u128,
    offsets: Vec<u128>,
}

impl Keys {
    fn new(simplifier: &Simplifier, switch: Value) -> Self {
        let function = &*simplifier.function;
        let keys = simplifier.cases(switch).filter_map(|(key, _)| function.as_signed(key));
        let least = keys.clone().min().unwrap_or(0);
        let offsets = keys.map(|key| key.abs_diff(least)).collect();
        Self { value: function.operand(switch, 0), least: least as u128, offsets }
    }

    fn span(&self) -> u128 {
        self.offsets.iter().copied().max().unwrap_or(0)
    }

    fn is_range(&self) -> bool {
        self.span() == self.offsets.len() as u128 - 1
    }

    fn offset(&self, builder: &mut Builder) -> Value {
        builder.binary_constant(Opcode::Sub, self.value, self.least)
    }

    fn equal(&self, builder: &mut Builder, offset: u128) -> Value {
        builder.icmp_constant(IntPredicate::Eq, self.value, self.least.wrapping_add(offset))
    }

    /// Whether the switch's value is among the keys. They are few, a range, or span less than 64.
    fn contain(&self, builder: &mut Builder) -> Value {
        if self.offsets.len() == 1 || (!self.is_range() && self.offsets.len() <= MAX_TESTS) {
            let none = builder.boolean(false);
            return self.offsets.iter().fold(none, |any, &offset| {
                let equal = self.equal(builder, offset);
                builder.binary(Opcode::Or, any, equal)
            });
        }
        let offset = self.offset(builder);
        let is_near = builder.icmp_constant(IntPredicate::Ule, offset, self.span());
        if self.is_range() {
            return is_near;
        }
        let bits = self.offsets.iter().fold(0, |bits, offset| bits | 1 << offset);
        let (bit, none) = (self.field(builder, bits, 1, Type::I1), builder.boolean(false));
        builder.select(is_near, bit, none)
    }

    /// Of a constant with a field of `width` bits for each offset, the field for the switch's value.
    fn field(&self, builder: &mut Builder, fields: u128, width: u32, ty: Type) -> Value {
        let word = if (self.span() + 1) * u128::from(width) <= 32 { Type::I32 } else { Type::I64 };
        let (offset, fields) = (self.offset(builder), builder.constant(word, fields));
        let offset = builder.resize(Opcode::ZExt, offset, word);
        let shift = builder.binary_constant(Opcode::Mul, offset, width.into());
        let shifted = builder.binary(Opcode::LShr, fields, shift);
        let field = builder.binary_constant(Opcode::And, shifted, (1 << width) - 1);
        builder.resize(Opcode::ZExt, field, ty)
    }
}

/// How to compute the value that each case picks.
enum Formula {
    /// `first + step * offset`.
    Line { first: u128, step: u128 },
    /// A field of a constant.
    Packed { fields: u128, width: u32 },
    /// A select for each case.
    Selects,
}

impl Formula {
    fn find(simplifier: &Simplifier, keys: &Keys, values: &[Value]) -> Option<Self> {
        let function = &*simplifier.function;
        let ty = function.ty(*values.first()?);
        let constants = values.iter().map(|&value| function.as_constant(value)).collect::<Option<Vec<_>>>();
        if let Some(constants) = constants.filter(|_| ty.is_int() && values.len() > 2 && keys.span() < 64) {
            let entries = keys.offsets.iter().copied().zip(constants.iter().copied());
            let at = |wanted| entries.clone().find(|&(offset, _)| offset == wanted).map(|(_, bits)| bits);
            if let (Some(first), Some(second), true) = (at(0), at(1), keys.is_range()) {
                let step = second.wrapping_sub(first);
                if entries
                    .clone()
                    .all(|(offset, bits)| first.wrapping_add(step.wrapping_mul(offset)) & ty.mask() == bits)
                {
                    return Some(Self::Line { first, step });
                }
            }
            let width = constants.iter().fold(1, |all, bits| all | bits).ilog2() + 1;
            if values.len() > MAX_TESTS && (keys.span() + 1) * u128::from(width) <= 64 {
                let fields = entries.fold(0, |fields, (offset, bits)| fields | bits << (offset * u128::from(width)));
                return Some(Self::Packed { fields, width });
            }
        }
        (values.len() <= MAX_TESTS).then_some(Self::Selects)
    }

    /// `values` are the default's, then one for each key.
    fn build(&self, builder: &mut Builder, keys: &Keys, values: &[Value]) -> Value {
        let (default, ty) = (values[0], builder.ty(values[0]));
        let found = match *self {
            Self::Line { first, step } => {
                let offset = keys.offset(builder);
                let offset = builder.resize(Opcode::ZExt, offset, ty);
                let rise = builder.binary_constant(Opcode::Mul, offset, step);
                builder.binary_constant(Opcode::Add, rise, first)
            }
            Self::Packed { fields, width } => keys.field(builder, fields, width, ty),
            Self::Selects => {
                return keys.offsets.iter().zip(&values[1..]).fold(default, |otherwise, (&offset, &value)| {
                    let equal = keys.equal(builder, offset);
                    builder.select(equal, value, otherwise)
                });
            }
        };
        let is_case = keys.contain(builder);
        builder.select(is_case, found, default)
    }
}
