//! Regroups chains of one associative operation, where that saves work.
//!
//! The operands are ranked by how far down the dominator tree they are defined, and combined in that order. So those
//! that a loop does not change come together, for `licm` to hoist, and constants fold into one:
//! `((i + a) + 1) + b + 2` becomes `((a + b) + i) + 3`. A chain that gains nothing is left as it is, with its flags and
//! the parts that it shares with others. Floats take part only if all their operations allow it.

use raddle_analysis::{Dominators, Loop, Loops, Uses};
use raddle_base::{Result, View};
use raddle_ir::Opcode::*;
use raddle_ir::{Builder, Flags, Function, Opcode, OpcodeSet, Value};

use crate::manager::pass::Context;

pub const CHAINS: OpcodeSet = OpcodeSet::of(&[Add, Sub, Mul, And, Or, Xor, FAdd, FMul]);
const FREELY: Flags = Flags::REASSOCIATE.with(Flags::NO_SIGNED_ZERO);

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (uses, mut links) = (context.analysis::<Uses>(function), View::default());
    let candidates = function.view(&CHAINS);
    for value in &candidates {
        if let (&[user], Some(opcode)) = (uses.of(value), operation(function, value))
            && operation(function, user) == Some(opcode)
            && function.block_of(user) == function.block_of(value)
        {
            links.insert(value);
        }
    }
    let is_root = |&value: &Value| !links.contains(value) && function.operands(value).any(|it| links.contains(it));
    let roots = Vec::from_iter(candidates.iter().filter(is_root));
    if roots.is_empty() {
        return Ok(false);
    }
    let (dominators, loops) = (context.analysis::<Dominators>(function), context.analysis::<Loops>(function));
    let mut changed = false;
    for root in roots {
        // An address sees through the extension of a sum only by its flags.
        let is_extended = uses.of(root).iter().any(|&user| matches!(function.opcode(user), SExt | ZExt));
        if is_extended && function.inst(root).flags != Flags::NONE {
            continue;
        }
        let mut chain = Chain::of(function, root, &links, &loops);
        let length = chain.leaves.len();
        chain.sort_and_cancel(function, &dominators);
        if chain.leaves.len() < length || chain.gains(function, &loops) {
            chain.rebuild(function, root);
            changed = true;
        }
    }
    Ok(changed)
}

/// The associative operation that an instruction may be a link of.
fn operation(function: &Function, value: Value) -> Option<Opcode> {
    let inst = function.inst(value);
    match inst.opcode {
        Add | Sub if inst.ty.is_int() => Some(Add),
        Mul | And | Or | Xor if inst.ty.is_int() => Some(inst.opcode),
        FAdd | FMul if inst.ty.is_float() && inst.flags.contains(FREELY) => Some(inst.opcode),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Leaf {
    value: Value,
    is_subtracted: bool,
}

struct Chain {
    opcode: Opcode,
    /// What all its floating-point operations allow.
    flags: Flags,
    /// Its instructions, each before its operands.
    links: Vec<Value>,
    leaves: Vec<Leaf>,
    /// The innermost loop around it.
    home: Option<Loop>,
}

impl Chain {
    fn of(function: &Function, root: Value, links: &View<Value>, loops: &Loops) -> Self {
        let opcode = operation(function, root).expect("a root has links, so it is an operation");
        let flags = Flags::FAST.without(Flags::NO_NAN | Flags::NO_INFINITY).when(function.ty(root).is_float());
        let home = function.block_of(root).and_then(|block| loops.around(block));
        let mut chain = Self { opcode, flags, links: Vec::new(), leaves: Vec::new(), home };
        let mut pending = vec![Leaf { value: root, is_subtracted: false }];
        while let Some(leaf @ Leaf { value, is_subtracted }) = pending.pop() {
            if value != root && !links.contains(value) {
                chain.leaves.push(leaf);
                continue;
            }
            let inst = function.inst(value);
            chain.flags = chain.flags & inst.flags;
            chain.links.push(value);
            pending.push(Leaf { value: inst.args[1], is_subtracted: is_subtracted != (inst.opcode == Sub) });
            pending.push(Leaf { value: inst.args[0], is_subtracted });
        }
        chain
    }

    fn sort_and_cancel(&mut self, function: &Function, dominators: &Dominators) {
        // The constant of an integer sum goes last, where an address can take it. Any other is the least variable.
        let rank = |value| match function.block_of(value) {
            None if function.opcode(value) == Const => {
                if self.opcode == Add {
                    u32::MAX
                } else {
                    0
                }
            }
            block => block.map_or(1, |block| dominators.depth(block) + 2),
        };
        self.leaves.sort_by_key(|leaf| (rank(leaf.value), leaf.value));
        let mut kept = Vec::<Leaf>::with_capacity(self.leaves.len());
        for &leaf in &self.leaves {
            match (self.opcode, kept.last().filter(|last| last.value == leaf.value)) {
                (Add, Some(twin)) if twin.is_subtracted != leaf.is_subtracted => _ = kept.pop(),
                (Xor, Some(_)) => _ = kept.pop(),
                (And | Or, Some(_)) => {}
                _ => kept.push(leaf),
            }
        }
        self.leaves = kept;
    }

    /// Whether constants would fold, or less would be left within the loop.
    fn gains(&self, function: &Function, loops: &Loops) -> bool {
        let constants = self.leaves.iter().filter(|leaf| function.opcode(leaf.value) == Const).count();
        let Some(home) = self.home.filter(|_| constants < 2) else { return constants >= 2 };
        let varies = |value| function.block_of(value).is_some_and(|block| loops.contains(home, block));
        // Operands come first in reverse, so a stack evaluates the chain.
        let (mut stack, mut before) = (Vec::new(), 0);
        for &link in self.links.iter().rev() {
            let mut does_vary = false;
            for operand in function.operands(link) {
                let inner = stack.pop_if(|top: &mut (Value, bool)| top.0 == operand);
                does_vary |= inner.map_or(varies(operand), |inner| inner.1);
            }
            before += usize::from(does_vary);
            stack.push((link, does_vary));
        }
        let varying = self.leaves.iter().filter(|leaf| varies(leaf.value)).count();
        varying > 0 && varying + usize::from(self.opcode == Add && constants == 1) < before
    }

    fn rebuild(&self, function: &mut Function, root: Value) {
        let (ty, mut builder) = (function.ty(root), Builder::before(function, root));
        let zero = builder.constant(ty, 0);
        let mut total = Leaf { value: self.leaves.first().map_or(zero, |leaf| leaf.value), is_subtracted: false };
        total.is_subtracted = self.leaves.first().is_some_and(|leaf| leaf.is_subtracted);
        for leaf in self.leaves.iter().skip(1) {
            total.value = match (total.is_subtracted, leaf.is_subtracted) {
                (false, true) => builder.binary(Sub, total.value, leaf.value),
                (true, false) => builder.binary(Sub, leaf.value, total.value),
                _ => builder.binary_with(self.opcode, self.flags, total.value, leaf.value),
            };
            total.is_subtracted &= leaf.is_subtracted;
        }
        let value = if total.is_subtracted { builder.binary(Sub, zero, total.value) } else { total.value };
        function.replace(root, value);
        self.links[1..].iter().for_each(|&link| function.remove(link));
    }
}
