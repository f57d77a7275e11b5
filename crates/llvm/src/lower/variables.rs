//! Gives the source's variables homes, for a debugger: the slot that `dbg.declare` names, or a new one for each `dbg.value` to store to.

use std::sync::Arc;

use raddle_base::{Id, Result};
use raddle_ir::cfg::{Cfg, Dominators};
use raddle_ir::debug::{Subprogram, VariableId};
use raddle_ir::{Access, Block, Builder, Layout, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use super::{Local, Lowering};
use crate::constants::{Operand, Term};
use crate::debug::{NodeId, Nodes};
use crate::types::Ty;
use crate::variables::{Describer, Detail};

/// An argument of the type `metadata`.
#[derive(Clone, Copy)]
pub enum Wrapped {
    Node(NodeId),
    Value(Operand),
}

/// What a note's value is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Meaning {
    Address,
    Contents,
}

struct Note {
    meaning: Meaning,
    value: Option<Value>,
    variable: NodeId,
    expression: NodeId,
    /// It holds in this block, after this instruction or from the start.
    place: (Block, Option<Value>),
}

type Home = (VariableId, Note);

#[derive(Default)]
pub struct Notes {
    /// The last arguments of that type.
    pub wrapped: Vec<Wrapped>,
    notes: Vec<Note>,
    /// Once the metadata is read: the function, and the notes that give its variables homes.
    settled: Option<(Arc<Subprogram>, Vec<Home>)>,
}

impl Lowering<'_> {
    pub fn wrap(&mut self, argument: Wrapped) {
        self.notes.wrapped.extend(self.unit.is_for_debugger.then_some(argument));
    }

    /// Takes the last three wrapped arguments. The note comes before the code in `made`, if there is any.
    pub fn note(&mut self, meaning: Meaning, made: std::ops::Range<usize>) {
        let [.., value, Wrapped::Node(variable), Wrapped::Node(expression)] =
            std::mem::take(&mut self.notes.wrapped)[..]
        else {
            return;
        };
        let value = match value {
            Wrapped::Value(operand @ Operand { ty: Ty::Plain(ty), term }) if ty.is_data() => match term {
                Term::Local(id) if matches!(self.scratch.locals.get(id.index()), Some(Local::Defined(_))) => {
                    self.value(operand).ok()
                }
                Term::Bits(_) | Term::Zero if !ty.is_vector() => self.value(operand).ok(),
                _ => None,
            },
            _ => None,
        };
        let next = made
            .map(Value::new)
            .filter(|&it| self.builder.opcode(it) != Opcode::Alloca)
            .find_map(|it| Some((self.builder.block_of(it)?, it)));
        let place = next.map_or((self.builder.block(), self.builder.last(self.builder.block())), |(block, next)| {
            (block, self.builder.previous(next))
        });
        self.notes.notes.push(Note { meaning, value, variable, expression, place });
    }

    /// Reads what the notes and the locations refer to.
    pub(super) fn describe(&mut self, nodes: &dyn Nodes, subprogram: NodeId) -> Result<()> {
        let (mut describer, mut homes) =
            (Describer::new(nodes, subprogram, &mut self.scratch.source_types), Vec::new());
        let numbers = describer.add_variables(self.notes.notes.iter().map(|note| note.variable))?;
        for mut note in std::mem::take(&mut self.notes.notes) {
            let (Some(&id), Some(mut value)) = (numbers.get(&note.variable), note.value) else { continue };
            while note.meaning == Meaning::Address && self.builder.opcode(value) == Opcode::AddrSpaceCast {
                value = self.builder.operand(value, 0);
            }
            let size = match note.meaning {
                Meaning::Address if self.builder.opcode(value) == Opcode::Alloca => {
                    self.builder.slot_layout(value).size
                }
                Meaning::Address => continue,
                Meaning::Contents => self.builder.ty(value).layout().size,
            };
            let is_whole = matches!(describer.detail(note.expression)?, Detail::EmptyExpression)
                && describer.size(id).is_none_or(|own| own <= size);
            if is_whole && [0, size].contains(&describer.variables[id].size) {
                (describer.variables[id].size, note.value) = (size, Some(value));
                homes.push((id, note));
            }
        }
        let mut own = Vec::new();
        for (id, scope) in self.locations.own_scopes() {
            own.extend(describer.scope(scope)?.map(|scope| (id, scope)));
        }
        self.notes.settled = describer.finish()?.map(|subprogram| (subprogram, homes));
        for (id, scope) in own {
            let within = &mut self.locations.table[id].within;
            (within.subprogram, within.scope) = (self.notes.settled.as_ref().map(|it| it.0.clone()), scope);
        }
        Ok(())
    }

    /// The function is verified, and has its locations. A note may name a value that does not dominate it.
    pub(super) fn house_variables(&mut self) {
        let Some((subprogram, notes)) = self.notes.settled.take() else { return };
        let (cfg, own, mut slots) = (Cfg::new(&self.builder), (*self.builder).origin.location, FxHashMap::default());
        let dominators = Dominators::new(&cfg);
        for (id, note) in notes.iter().filter(|it| it.1.meaning == Meaning::Address) {
            slots.entry(*id).or_insert(None);
            note.value.into_iter().for_each(|slot| self.builder.house(*id, slot, own, &subprogram));
        }
        // Notes that follow one instruction keep their order.
        for (id, Note { value, place: (block, previous), .. }) in
            notes.into_iter().rev().filter(|it| it.1.meaning == Meaning::Contents)
        {
            let is_there = |it: &Value| {
                cfg.is_reachable(block)
                    && self
                        .builder
                        .block_of(*it)
                        .is_none_or(|home| cfg.is_reachable(home) && dominators.dominates(home, block))
            };
            let rest =
                std::iter::successors(previous.map_or(self.builder.first(block), |it| self.builder.next(it)), |&it| {
                    self.builder.next(it)
                });
            let next = rest.clone().find(|&it| self.builder.opcode(it) != Opcode::Phi);
            let is_early = |it: &Value| {
                self.builder.opcode(*it) == Opcode::Phi
                    || self.builder.block_of(*it) != Some(block)
                    || next.is_some_and(|next| *it < next)
            };
            let (Some(value), Some(next)) =
                (value.map(|it| self.builder.resolve(it)).filter(is_there).filter(is_early), next)
            else {
                continue;
            };
            let (code, size) = (&mut Builder::before(&mut self.builder, next), subprogram.variables[id].size);
            let slot = *slots.entry(id).or_insert_with(|| {
                let slot = code.alloca(Type::PTR, Layout { size, align: size.next_power_of_two().min(16) as u32 });
                code.house(id, slot, own, &subprogram);
                Some(slot)
            });
            if let Some(slot) = slot {
                let value = if code.ty(value) == Type::I1 { code.cast(Opcode::ZExt, value, Type::I8) } else { value };
                let access = Access::aligned(code.slot_layout(slot).align);
                code.store(slot, value, access);
            }
        }
    }
}
