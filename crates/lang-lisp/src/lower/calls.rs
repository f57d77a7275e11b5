//! Calls: of a clause that is known, of a global, and of anything else.
//!
//! A call in tail position is a jump, unless its result is held otherwise than the caller's. That cannot pile up: around
//! any cycle of tail calls, all results have one type.

use std::mem::offset_of;

use raddle_base::Position;
use raddle_ir::{Effects, Opcode, SymbolId, Type, Value as Ssa};
use raddle_syntax::NodeId;

use super::control::Detour;
use super::inlining::Known;
use super::links::{Jump, WORD};
use super::start::spilled;
use super::values::{FIXED, held_as};
use super::{Flow, Lowerer, Operand, Stop, Want};
use crate::globals::{GlobalId, Knowledge};
use crate::instances::{Target, Tier};
use crate::primitives::Trouble;
use crate::runtime::cells::State;
use crate::runtime::control::DIRECT;
use crate::runtime::services::Service;
use crate::runtime::value::{Tag, Value};
use crate::tree::{Kind, Unit};
use crate::types::Ty;

impl Lowerer<'_> {
    pub(super) fn call_node(&mut self, unit: &Unit, id: NodeId, children: &[NodeId], want: Want) -> Flow {
        let (head, frame) = (&unit.tree[children[0]], self.frame().id);
        let global = (head.kind == Kind::Global).then_some(GlobalId(head.links[0]));
        let (callee, global) = match global.map(|global| self.machine.know(global)) {
            Some(Knowledge::Value(function)) if function.is(Tag::Function) => {
                self.count(unit, children[0]);
                self.note(frame, children[0], super::Fact::Type(Ty::Function));
                (Operand::Function(function), global)
            }
            _ => (self.node(children[0], Want::Value)?, None),
        };
        let arguments = self.operands(&children[1..])?;
        self.call = id;
        // The instance of a global does whatever the global stands for, so that a call of it assumes nothing.
        if let Some(global) = global {
            let known = self.known(&callee, arguments.len());
            if known.is_some_and(|known| !self.starts_again(&known) && !self.is_worth_inlining(&known, &arguments)) {
                return self.call_instance(Target::Global(global), &arguments, want);
            }
            self.assume(global);
        }
        self.call(callee, arguments, false, want)
    }

    pub(super) fn call(&mut self, callee: Operand, mut arguments: Vec<Operand>, must_inline: bool, want: Want) -> Flow {
        let Some(code) = self.code_of(&callee) else { return self.call_unknown(&callee, &arguments, want) };
        let unit = self.machine.units[code.unit].clone();
        let Some(known) = self.known(&callee, arguments.len()) else {
            if self.is_kernel() {
                return self.refuse("call this function with so many arguments");
            }
            let words = [unit.name(code.node).0.into(), arguments.len() as u64].map(|word| self.word(word));
            return self.fail(Trouble::Arity, &words);
        };
        let is_inlined = must_inline || self.is_worth_inlining(&known, &arguments);
        if let (least, true) = unit.arity(known.clause) {
            let rest = arguments.split_off(least);
            arguments.push(if rest.is_empty() { self.constant(Value::NIL)? } else { self.list(&rest)? });
        }
        self.call_clause(known, arguments, is_inlined, want)
    }

    /// There is an argument for each parameter.
    pub(super) fn call_clause(
        &mut self,
        known: Known,
        mut arguments: Vec<Operand>,
        is_inlined: bool,
        want: Want,
    ) -> Flow {
        if self.starts_again(&known) {
            let header = self.frame().start.clone().expect("it can start again");
            return self.repeat(&header, arguments);
        } else if is_inlined {
            return self.inline(known, arguments, want);
        } else if self.is_kernel() {
            return self.refuse("recurse, other than in tail position");
        }
        arguments.extend(self.captures(&known.function)?);
        arguments.extend(self.passes_itself(known.code).then_some(known.function));
        self.call_instance(Target::Clause(known.code, known.clause), &arguments, want)
    }

    pub(super) fn call_instance(&mut self, target: Target, arguments: &[Operand], want: Want) -> Flow {
        let id = self.machine.instance(target, arguments.iter().map(|it| it.ty().as_key()).collect());
        let (result, types) = (self.machine.visit(id)?, self.machine.instances.all[id].key.types.clone());
        if id == self.id {
            self.has_used_result = true;
        } else if !self.basis.calls.contains(&(id, result)) {
            self.basis.calls.push((id, result));
        }
        let values =
            arguments.iter().zip(&types).map(|(argument, &ty)| self.convert(argument, ty)).collect::<Flow<Vec<_>>>()?;
        let mut direct = Vec::new();
        for (value, place) in values.into_iter().zip(spilled(&types)) {
            match place.map(|index| self.spill(index)) {
                Some(place) => _ = self.code.store(place, value, WORD),
                None => direct.push(value),
            }
        }
        let pointer = if id == self.id && !matches!(self.machine.instances.all[id].tier, Tier::Watched(..)) {
            self.code.address(Type::PTR, SymbolId(0), 0)
        } else {
            let (name, slot) = (self.machine.instance_name(id), self.machine.slot(id));
            let address = self.load_cell(&name, slot, false);
            self.code.cast(Opcode::IntToPtr, address, Type::PTR)
        };
        // An error in the prelude belongs to the program's call, which must therefore stay on the stack.
        let stays = self.machine.is_core(target) && self.code.origin.position != Position::NONE;
        self.finish_call(pointer, &direct, result, if stays { Jump::Never } else { Jump::Allowed }, want)
    }

    pub(super) fn spill(&mut self, index: usize) -> Ssa {
        self.state(offset_of!(State, spilled) + 8 * index)
    }

    fn call_unknown(&mut self, callee: &Operand, arguments: &[Operand], want: Want) -> Flow {
        if self.is_kernel() {
            return self.refuse("call a function that is not known");
        }
        let (direct, rest) = arguments.split_at(arguments.len().min(DIRECT));
        let (mut words, rest) = ([self.code.undef(Type::I64); DIRECT + 1], self.list(rest)?);
        words[DIRECT] = self.boxed(&rest)?;
        direct.iter().zip(0..).try_for_each(|(argument, index)| self.boxed(argument).map(|it| words[index] = it))?;
        let (function, count) = (self.callable(callee)?, self.word(arguments.len() as u64));
        self.call_entry(function, count, words, want)
    }

    pub(super) fn apply(&mut self, callee: &Operand, collection: &Operand, want: Want) -> Flow {
        let (function, collection) = (self.callable(callee)?, self.boxed(collection)?);
        let count = self.service(Service::Spread, "spread", &[collection])?;
        let words = std::array::from_fn(|index| {
            let place = self.spill(index);
            self.code.load(Type::I64, place, WORD)
        });
        self.call_entry(function, count, words, want)
    }

    fn callable(&mut self, callee: &Operand) -> Flow<Ssa> {
        let boxed = self.boxed(callee)?;
        let as_it_is = |this: &mut Self, detour: &mut Detour| {
            let is_function = this.has_tag(boxed, Tag::Function);
            this.require(is_function, detour).map(|()| Operand::Value(boxed, Ty::Any))
        };
        let function = self.either(as_it_is, |this| this.rarely(Service::Callable, "callable", &[boxed]))?;
        self.boxed(&function)
    }

    fn call_entry(&mut self, function: Ssa, count: Ssa, words: [Ssa; DIRECT + 1], want: Want) -> Flow {
        let object = self.target(function);
        let entry = self.code.load(Type::PTR, object, FIXED);
        let pointer = self.code.load(Type::PTR, entry, WORD);
        self.finish_call(pointer, &[&[function, count][..], &words].concat(), Ty::Any, Jump::Allowed, want)
    }

    fn finish_call(&mut self, pointer: Ssa, arguments: &[Ssa], result: Ty, jump: Jump, want: Want) -> Flow {
        let own = (want == Want::Return && jump == Jump::Allowed).then(|| self.result_with(result));
        let own = own.filter(|&own| own == result || !result.is_unboxed());
        let signature = self.signature(arguments, held_as(own.unwrap_or(result)), jump);
        let value = self.emit_call(pointer, arguments, signature, Effects::ALL);
        if own.is_some() {
            self.code.ret(&[value]);
            return Err(Stop::Gone);
        }
        self.makes_calls = true;
        if result == Ty::Never { self.never() } else { Ok(Operand::Value(value, result)) }
    }
}
