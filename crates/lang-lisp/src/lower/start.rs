//! How each kind of instance takes its arguments.

use std::mem::offset_of;

use raddle_ir::{Block, Entity, FunctionInfo, IntPredicate, Linkage, Module, Signature, Symbol, Type, Value as Ssa};

use super::control::Detour;
use super::inlining::Known;
use super::links::WORD;
use super::values::held_as;
use super::{Flow, Lowerer, Operand, Stop, Want, reached};
use crate::globals::Knowledge;
use crate::instances::{Key, Target, Tier};
use crate::primitives::Trouble;
use crate::runtime::cells::{Entry, State};
use crate::runtime::conditions::Outcome;
use crate::runtime::control::DIRECT;
use crate::runtime::services::Service;
use crate::runtime::value::{Tag, Value};
use crate::tree::Code;
use crate::types::Ty;

/// The general and the floating-point registers for arguments.
const REGISTERS: [usize; 2] = [6, 8];

/// For each argument that finds no register, its place in the state. With none on the stack, any call can be a jump.
pub fn spilled(types: &[Ty]) -> impl Iterator<Item = Option<usize>> {
    let mut taken = [0; 2];
    types.iter().enumerate().map(move |(index, &ty)| {
        let class = usize::from(ty == Ty::Float);
        taken[class] += 1;
        (taken[class] > REGISTERS[class]).then_some(index)
    })
}

pub fn signature(key: &Key, result: Ty) -> Signature {
    let in_registers = key.types.iter().zip(spilled(&key.types)).filter(|it| it.1.is_none()).map(|it| held_as(*it.0));
    let with_length = |&ty: &Ty| [held_as(ty)].into_iter().chain(matches!(ty, Ty::Array(_)).then_some(Type::I64));
    match key.target {
        Target::Entry(_) => Signature::of(&[Type::I64; DIRECT + 3], &[Type::I64]),
        Target::Kernel(_) => Signature::of(&Vec::from_iter(key.types.iter().flat_map(with_length)), &[]),
        _ => Signature::of(&Vec::from_iter(in_registers), &[held_as(result)]),
    }
}

impl Lowerer<'_> {
    pub(super) fn whole(&mut self) -> Outcome<()> {
        self.module = if self.is_kernel() { Module::for_gpu() } else { Module::for_host() };
        let code = match self.key.target {
            Target::Global(global) => match self.machine.know(global) {
                Knowledge::Value(function) if function.is(Tag::Function) => {
                    Some(self.machine.code_of(Entry::of(function)))
                }
                _ => None,
            },
            Target::Clause(code, _) | Target::Entry(code) | Target::Form(code) | Target::Kernel(code) => Some(code),
        };
        let position = code.map(|code| self.machine.position(self.machine.units[code.unit].tree[code.node].span));
        self.code.origin.position = position.unwrap_or_default();
        (*self.code).origin = self.code.origin;
        let info = FunctionInfo { is_kernel: self.is_kernel(), ..FunctionInfo::new(self.code.signature.clone()) };
        let linkage = if self.is_kernel() { Linkage::External } else { Linkage::Internal };
        let symbol = Symbol::new(
            self.machine.instance_name(self.id),
            linkage,
            self.code.origin.position,
            Entity::Function(info),
        );
        self.module.add(Symbol { used: !self.is_kernel(), ..symbol }, None);
        match self.with_stack_check() {
            Err(Stop::Failed(exit)) => Err(exit),
            _ => Ok(()),
        }
    }

    /// Only what calls can run out of stack, which is known at the end.
    fn with_stack_check(&mut self) -> Flow<()> {
        let (origin, body) = (self.code.origin, self.code.add_block());
        let arguments = self.arguments();
        self.code.go_to_end(body);
        reached(self.start(arguments))?;
        self.code.go_to_end(Block::ENTRY);
        self.code.origin = origin;
        if self.makes_calls {
            let (top, place) = (
                self.code.intrinsic("llvm.stacksave.p0", &[Type::PTR], &[]),
                self.state(offset_of!(State, stack_limit)),
            );
            let limit = self.code.load(Type::PTR, place, WORD);
            let has_room = self.code.icmp(IntPredicate::Uge, top, limit);
            self.check(has_room, Trouble::Recursion, &[])?;
        }
        self.code.jump(body);
        Ok(())
    }

    fn arguments(&mut self) -> Vec<Operand> {
        let (key, mut params) = (self.key, self.code.params());
        let mut next = || params.next().expect("the signature has it");
        let each = key.types.iter().zip(spilled(&key.types)).map(|(&ty, place)| match (ty, key.target, place) {
            (Ty::Array(element), Target::Kernel(_), _) => Operand::Slice(element, [next(), next()]),
            (_, Target::Kernel(_), _) | (_, _, None) => Operand::Value(next(), ty),
            (_, _, Some(index)) => {
                let place = self.spill(index);
                Operand::Value(self.code.load(held_as(ty), place, WORD), ty)
            }
        });
        if matches!(key.target, Target::Entry(_)) { Vec::new() } else { each.collect() }
    }

    fn start(&mut self, arguments: Vec<Operand>) -> Flow {
        match self.machine.instances.all[self.id].tier.clone() {
            Tier::Watched(..) => {
                for (index, argument) in arguments.iter().enumerate().filter(|it| it.1.ty() == Ty::Any) {
                    let words = [self.word(self.id.0.into()), self.word(index as u64), self.boxed(argument)?];
                    self.service(Service::Observe, "observe", &words)?;
                }
            }
            Tier::Guarded(seen) if self.has_instance_for(&seen) => {
                let specialized = |this: &mut Self, detour: &mut Detour| {
                    let typed = arguments.iter().zip(seen).map(|(argument, ty)| this.guarded(argument, ty, detour));
                    let typed = typed.collect::<Flow<Vec<_>>>()?;
                    this.call_instance(this.key.target, &typed, Want::Return).and_then(|result| this.give_back(result))
                };
                return self.either(specialized, |this| this.body(arguments.clone()));
            }
            _ => {}
        }
        self.body(arguments)
    }

    /// Whether these types make another instance. With too many, they would get one for wider types, which may be this.
    fn has_instance_for(&mut self, seen: &[Ty]) -> bool {
        let types = self.key.types.iter().zip(seen).map(|(&own, &seen)| if seen.is_unboxed() { seen } else { own });
        let types = Vec::from_iter(types);
        let id = self.machine.instance(self.key.target, types.clone());
        id != self.id && self.machine.instances.all[id].key.types == types
    }

    fn body(&mut self, mut arguments: Vec<Operand>) -> Flow {
        let result = match self.key.target {
            Target::Global(global) => {
                self.global(global).and_then(|function| self.call(function, arguments, true, Want::Return))
            }
            Target::Clause(code, clause) => {
                let object = match arguments.pop_if(|_| self.passes_itself(code)) {
                    Some(function) => Some(self.boxed(&function)?),
                    None => None,
                };
                let captures = arguments.split_off(self.machine.units[code.unit].tree.children(clause).count() - 1);
                let function = self.own_function(code, captures, object);
                self.inline(Known { function, code, clause }, arguments, Want::Return)
            }
            Target::Entry(code) => self.dispatch(code),
            Target::Form(code) => {
                let (function, clause) =
                    (Operand::Value(self.word(Value::NIL.0), Ty::Any), crate::tree::last(code.node));
                self.inline(Known { function, code, clause }, arguments, Want::Return)
            }
            Target::Kernel(code) => {
                let function = self.own_function(code, Vec::new(), None);
                self.call(function, arguments, true, Want::Nothing)?;
                self.code.ret(&[]);
                Err(Stop::Gone)
            }
        };
        self.give_back(result?)
    }

    /// Chooses a clause by the number of arguments.
    fn dispatch(&mut self, code: Code) -> Flow {
        let (unit, params) = (self.machine.units[code.unit].clone(), Vec::from_iter(self.code.params()));
        let (object, count, words) = (params[0], params[1], &params[2..]);
        let mut clauses = Vec::from_iter(unit.clauses(code.node));
        clauses.sort_by_key(|&clause| unit.arity(clause).1);
        for clause in clauses {
            let ((least, takes_rest), [fits, other]) = (unit.arity(clause), [(); 2].map(|()| self.code.add_block()));
            let test = self.code.icmp_constant(
                if takes_rest { IntPredicate::Uge } else { IntPredicate::Eq },
                count,
                least as u128,
            );
            self.code.branch(test, fits, other);
            self.code.go_to_end(fits);
            let captures = self.key.types.iter().zip(1..).map(|(&ty, index)| {
                let boxed = self.field(object, index);
                self.unboxed(boxed, ty)
            });
            let captures = captures.collect::<Flow<_>>()?;
            let known = Known { function: self.own_function(code, captures, Some(object)), code, clause };
            let arguments = self.gather(count, words, least, takes_rest)?;
            let is_inlined = unit.is_core || self.is_worth_inlining(&known, &arguments);
            reached(
                self.call_clause(known, arguments, is_inlined, Want::Return).and_then(|result| self.give_back(result)),
            )?;
            self.code.go_to_end(other);
        }
        let name = self.word(unit.name(code.node).0.into());
        self.fail(Trouble::Arity, &[name, count])
    }

    /// The values of a clause's parameters, from the arguments in registers and the list of the others.
    fn gather(&mut self, count: Ssa, words: &[Ssa], least: usize, takes_rest: bool) -> Flow<Vec<Operand>> {
        let (mut values, mut list) = (words[..least.min(DIRECT)].to_vec(), words[DIRECT]);
        for _ in DIRECT..least {
            values.push(self.field(list, 0));
            list = self.field(list, 1);
        }
        if takes_rest {
            for index in (least..DIRECT).rev() {
                let longer = |this: &mut Self, detour: &mut Detour| {
                    let is_given = this.code.icmp_constant(IntPredicate::Ugt, count, index as u128);
                    this.require(is_given, detour)?;
                    this.allocate(&[words[index], list], Tag::Cons).map(|list| Operand::Value(list, Ty::Any))
                };
                list = self.either(longer, |_| Ok(Operand::Value(list, Ty::Any))).and_then(|list| self.boxed(&list))?;
            }
            let (is_empty, nil) = (self.equals(list, Value::EMPTY), self.word(Value::NIL.0));
            values.push(self.code.select(is_empty, nil, list));
        }
        Ok(values.into_iter().map(|value| Operand::Value(value, Ty::Any)).collect())
    }
}
