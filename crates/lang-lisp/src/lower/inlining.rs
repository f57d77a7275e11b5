//! Which calls are lowered in place. That is done here, and not on SSA, because it also passes on types and functions.

use std::hash::BuildHasher;
use std::rc::Rc;

use raddle_syntax::NodeId;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Closure, Fact, Flow, Frame, Lowerer, Operand, Want};
use crate::instances::{Target, Tier};
use crate::runtime::cells::Entry;
use crate::tree::{Code, last};

/// In nodes: the prelude's that are as small as a call, any that are small, and those that are given a function.
const TINY: usize = 14;
const SMALL: usize = 48;
const HIGHER_ORDER: usize = 160;
/// All that one instance takes in.
const BUDGET: usize = 420;
/// How many of the program's functions may stand within each other. It also bounds how far a definition reaches.
const DEPTH: usize = 4;

/// A clause that a call is known to run.
pub struct Known {
    pub(super) function: Operand,
    pub code: Code,
    pub clause: NodeId,
}

impl Lowerer<'_> {
    pub(super) fn code_of(&self, function: &Operand) -> Option<Code> {
        match function {
            Operand::Function(value) => Some(self.machine.code_of(Entry::of(*value))),
            Operand::Closure(closure) => Some(closure.code),
            _ => None,
        }
    }

    pub(super) fn known(&self, function: &Operand, count: usize) -> Option<Known> {
        let code = self.code_of(function)?;
        Some(Known {
            function: function.clone(),
            code,
            clause: self.machine.units[code.unit].clause_for(code.node, count)?,
        })
    }

    pub(super) fn captures(&mut self, function: &Operand) -> Flow<Vec<Operand>> {
        match (function, self.code_of(function)) {
            (Operand::Closure(closure), _) => Ok(closure.captures.clone()),
            (Operand::Function(value), Some(code)) => {
                let count = self.machine.units[code.unit].captures(code.node).len();
                (1..=count).map(|index| self.constant(value.target().get(index))).collect()
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Whether the instances of a function need its object, after what it has captured.
    pub(super) fn passes_itself(&self, code: Code) -> bool {
        let unit = &self.machine.units[code.unit];
        unit.escapes.contains(unit.own(code.node)) && !unit.captures(code.node).is_empty()
    }

    /// The function with this code, from within.
    pub(super) fn own_function(
        &mut self,
        code: Code,
        captures: Vec<Operand>,
        object: Option<raddle_ir::Value>,
    ) -> Operand {
        match captures.is_empty() {
            true => Operand::Function(self.machine.closed_function(code)),
            false => Operand::Closure(Rc::new(Closure { code, captures, object })),
        }
    }

    /// Whether the call at hand is a function's tail call of itself.
    pub(super) fn starts_again(&self, known: &Known) -> bool {
        self.frames.last().is_some_and(|frame| {
            frame.start.is_some()
                && frame.clause == known.clause
                && frame.function.is(&known.function)
                && frame.unit.tail.contains(self.call)
        })
    }

    pub(super) fn is_worth_inlining(&self, known: &Known, arguments: &[Operand]) -> bool {
        let unit = &self.machine.units[known.code.unit];
        let (size, instance) = (unit.size(known.clause), &self.machine.instances.all[self.id]);
        let is_recursive = self.frames.iter().any(|frame| frame.id == known.code.unit && frame.clause == known.clause);
        let is_shallow = self.frames.iter().filter(|frame| !frame.unit.is_core).count() < DEPTH;
        let is_made_here = |operand: &Operand| matches!(operand, Operand::Closure(closure) if closure.object.is_none());
        match () {
            _ if self.is_kernel() || (unit.is_core && size <= TINY) => !is_recursive,
            _ if self.inlined + size > BUDGET || self.frames.len() > 4 * DEPTH => false,
            // Unrolled recursion spares the calls that would only meet the base case.
            _ if is_recursive => {
                let is_tail = self.frames.last().is_some_and(|frame| frame.unit.tail.contains(self.call));
                size <= SMALL && is_shallow && !is_tail && !unit.is_core && !matches!(instance.tier, Tier::Watched(..))
            }
            _ if is_made_here(&known.function) || arguments.iter().any(|it| self.code_of(it).is_some()) => {
                size <= HIGHER_ORDER
            }
            // A form runs once, and an entry only passes its arguments on.
            _ if matches!(self.key.target, Target::Form(_)) && self.depth == 0 => false,
            _ if self.frames.is_empty() => size <= SMALL / 2 && !unit.has_loops(known.clause),
            _ => size <= SMALL && is_shallow && (!unit.is_core || !unit.has_loops(known.clause)),
        }
    }

    pub(super) fn inline(
        &mut self,
        Known { function, code, clause }: Known,
        arguments: Vec<Operand>,
        want: Want,
    ) -> Flow {
        let (unit, captures) = (self.machine.units[code.unit].clone(), self.captures(&function)?);
        let outer = self.frames.last().map(|frame| (frame.context, frame.id, self.call));
        outer.into_iter().for_each(|(_, unit, call)| self.note(unit, call, Fact::Inlined));
        self.inlined += if outer.is_some() { unit.size(clause) } else { 0 };
        let mut locals = FxHashMap::from_iter(unit.captures(code.node).iter().copied().zip(captures));
        locals.insert(unit.own(code.node), function.clone());
        let (context, position) = (FxBuildHasher.hash_one((outer, code, clause)), self.code.origin.position);
        self.frames.push(Frame {
            id: code.unit,
            unit: unit.clone(),
            function,
            clause,
            locals,
            context,
            start: None,
            target: None,
            position,
        });
        let children = unit.children(clause);
        let parameters = &children[..children.len() - 1];
        let bound = parameters.iter().zip(arguments).try_for_each(|(&parameter, argument)| {
            self.count(&unit, parameter);
            self.bind(parameter, argument).map(|value| self.note(code.unit, parameter, Fact::Type(value.ty())))
        });
        let flow = bound.and_then(|()| match unit.repeats.contains(clause) {
            true => self.repeatedly(parameters, true, last(clause), want),
            false => self.node(last(clause), want),
        });
        self.frames.pop();
        flow
    }
}
