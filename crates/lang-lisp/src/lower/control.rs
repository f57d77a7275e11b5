//! Joins, loops, checks and returns.

use std::rc::Rc;

use raddle_ir::{Block, Value as Ssa, intrinsics};
use raddle_syntax::NodeId;

use super::{Flow, Lowerer, Operand, Stop, Want, reached};
use crate::primitives::Trouble;
use crate::runtime::services::Service;
use crate::types::Ty;

/// Blocks that are yet to meet, each with its value. They stay open until the type of them all is known.
#[derive(Default)]
pub struct Join(Vec<(Block, Operand)>);

/// The start of a loop, with each variable's definition and what stands for it.
pub struct Header {
    block: Block,
    variables: Vec<(NodeId, Operand)>,
}

/// Where a fast way goes when it finds a case that it does not cover.
#[derive(Default)]
pub struct Detour(Option<Block>);

impl Join {
    pub(super) fn add(&mut self, lowerer: &Lowerer, value: Operand) {
        self.0.push((lowerer.code.block(), value));
    }
}

impl Lowerer<'_> {
    pub(super) fn merge(&mut self, Join(mut arms): Join) -> Flow {
        if arms.len() < 2 {
            let (block, value) = arms.pop().ok_or(Stop::Gone)?;
            self.code.go_to_end(block);
            return Ok(value);
        }
        let (ty, end) = (arms.iter().fold(Ty::Never, |ty, arm| ty.join(arm.1.ty())), self.code.add_block());
        let mut incoming = Vec::new();
        for (block, value) in arms {
            self.code.go_to_end(block);
            let value = self.convert(&value, ty)?;
            incoming.push((self.code.block(), value));
            self.code.jump(end);
        }
        self.code.go_to_end(end);
        let phi = self.phi(ty);
        self.code.set_incoming(phi, &incoming);
        Ok(Operand::Value(phi, ty))
    }

    fn phi(&mut self, ty: Ty) -> Ssa {
        let (block, origin) = (self.code.block(), self.code.origin);
        self.code.add_phi(block, super::values::held_as(ty), origin)
    }

    /// Takes a fast way, and a slow one for whatever that turns away.
    pub(super) fn either(
        &mut self,
        fast: impl FnOnce(&mut Self, &mut Detour) -> Flow,
        slow: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let (mut join, mut detour) = (Join::default(), Detour::default());
        reached(fast(self, &mut detour))?.into_iter().for_each(|value| join.add(self, value));
        if let Some(block) = detour.0 {
            self.code.go_to_end(block);
            reached(slow(self))?.into_iter().for_each(|value| join.add(self, value));
        }
        self.merge(join)
    }

    /// Goes on where a condition holds.
    pub(super) fn require(&mut self, condition: Ssa, detour: &mut Detour) -> Flow<()> {
        let known = self.code.as_constant(condition);
        if known == Some(1) {
            return Ok(());
        }
        let other = *detour.0.get_or_insert_with(|| self.code.add_block());
        if known.is_some() {
            self.code.jump(other);
            return Err(Stop::Gone);
        }
        let next = self.code.add_block();
        self.code.branch(condition, next, other);
        self.code.go_to_end(next);
        Ok(())
    }

    pub(super) fn unlikely(&mut self) {
        self.code.intrinsic(intrinsics::UNLIKELY, &[], &[]);
    }

    /// Signals an error unless a condition holds.
    pub(super) fn check(&mut self, condition: Ssa, trouble: Trouble, words: &[Ssa]) -> Flow<()> {
        let go_on = |this: &mut Self, detour: &mut Detour| {
            this.require(condition, detour).map(|()| Operand::Value(condition, Ty::Bool))
        };
        self.either(go_on, |this| this.fail(trouble, words)).map(drop)
    }

    /// In a kernel, an error is a trap.
    pub(super) fn fail<T>(&mut self, trouble: Trouble, words: &[Ssa]) -> Flow<T> {
        if self.is_kernel() {
            self.code.intrinsic("llvm.trap", &[], &[]);
        } else {
            let trouble = self.word(trouble as u64);
            self.service(Service::Fail, "fail", &[&[trouble], words].concat())?;
        }
        self.never()
    }

    pub(super) fn never<T>(&mut self) -> Flow<T> {
        self.code.unreachable();
        Err(Stop::Gone)
    }

    /// Lowers the body of a loop, or of a clause that may start again. Its variables have their first values.
    pub(super) fn repeatedly(&mut self, variables: &[NodeId], is_clause: bool, body: NodeId, want: Want) -> Flow {
        let (context, mut firsts) = (self.frame().context, Vec::new());
        for &variable in variables {
            let (first, widened) =
                (self.frame().locals[&variable].clone(), self.widened.get(&(context, variable)).copied());
            // A function is taken to be passed on as it is, so that its calls are still known.
            firsts.push(match widened.or(matches!(first, Operand::Value(..)).then_some(Ty::Never)) {
                Some(ty) => Operand::Value(self.convert(&first, ty.join(first.ty()))?, ty.join(first.ty())),
                None => first,
            });
        }
        let (from, block) = (self.code.block(), self.code.add_block());
        self.code.jump(block);
        self.code.go_to_end(block);
        for (&variable, operand) in variables.iter().zip(&mut firsts) {
            if let Operand::Value(value, ty) = operand {
                let phi = self.phi(*ty);
                self.code.add_incoming(phi, from, std::mem::replace(value, phi));
            }
            let unit = self.frame().id;
            self.note(unit, variable, super::Fact::Type(operand.ty()));
            self.frame().locals.insert(variable, operand.clone());
        }
        let header = Rc::new(Header { block, variables: variables.iter().copied().zip(firsts).collect() });
        if is_clause {
            self.frame().start = Some(header.clone());
        }
        let outer = self.frame().target.replace(header);
        (self.has_loops, self.depth) = (true, self.depth + 1);
        let flow = self.node(body, want);
        (self.frame().target, self.depth) = (outer, self.depth - 1);
        flow
    }

    /// Goes round again, with these values.
    pub(super) fn repeat(&mut self, header: &Header, values: Vec<Operand>) -> Flow {
        let (unit, context, mut incoming) = (self.frame().unit.clone(), self.frame().context, Vec::new());
        for ((variable, held), value) in header.variables.iter().zip(values) {
            let value = self.coerce(value, unit.hint(*variable))?;
            match *held {
                Operand::Value(phi, ty) if ty.join(value.ty()) == ty => incoming.push((phi, self.convert(&value, ty)?)),
                _ if held.is(&value) => {}
                _ => {
                    let widened = self.widened.entry((context, *variable)).or_insert(Ty::Never);
                    (*widened, self.is_void) = (widened.join(held.ty()).join(value.ty()), true);
                }
            }
        }
        let from = self.code.block();
        incoming.into_iter().for_each(|(phi, value)| self.code.add_incoming(phi, from, value));
        self.code.jump(header.block);
        Err(Stop::Gone)
    }

    pub(super) fn give_back(&mut self, value: Operand) -> Flow {
        let result = self.result_with(value.ty());
        let value = self.convert(&value, result)?;
        self.code.ret(&[value]);
        Err(Stop::Gone)
    }

    /// The type of the instance's result, which from now on covers `ty`.
    pub(super) fn result_with(&mut self, ty: Ty) -> Ty {
        let old = self.machine.instances.all[self.id].result;
        self.is_void |= self.has_used_result && old.join(ty) != old;
        self.machine.set_result(self.id, old.join(ty));
        (self.has_used_result, self.returned) = (true, self.returned.join(ty));
        old.join(ty)
    }
}
