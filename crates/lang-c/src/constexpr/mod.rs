//! Runs C++ at compile time, by walking its tree.
//!
//! It may write only the objects that it has made itself, and read besides only those that never change. So what it
//! runs to the end has no effect, and can be replaced by its value.

mod memory;
mod statements;

use std::sync::Arc;

use raddle_syntax::NodeId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::entities::{EntityId, Marks, Role};
use crate::stack;
use crate::types::{Bits, Operator, Shape, Ty};
use crate::unit::{Kind, Part, Traits, Unit};
use memory::{Address, Memory};
use statements::Flow;

/// How deep nodes may nest on the caller's stack, and on a large one.
const MAX_DEPTHS: [u32; 2] = [256, 1 << 16];
/// The steps for a value that could as well be computed at run time, and for one that must be a constant.
const MAX_STEPS: [u64; 2] = [1 << 20, 1 << 24];

/// Why a value is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It could as well be computed at run time.
    Optional,
    Required,
    /// It is what a static variable starts with. Any function may run, as empty constructors must.
    Static,
}

/// The first bytes of each variable that has been asked for. None if they are no constants.
pub type Images = FxHashMap<EntityId, Option<Arc<[u8]>>>;

struct Interpreter<'a> {
    unit: &'a Unit,
    images: &'a mut Images,
    need: Need,
    memory: Memory,
    /// The variables of the call at hand.
    frame: FxHashMap<EntityId, Address>,
    /// Where the objects that initializers make belong.
    homes: FxHashMap<NodeId, Address>,
    /// The results of calls on numbers.
    results: FxHashMap<(EntityId, SmallVec<[u128; 2]>), u128>,
    steps_left: u64,
    depth_left: u32,
    is_too_deep: bool,
    /// The first node that had no value.
    obstacle: Option<NodeId>,
}

#[derive(Clone, Copy)]
enum Operand {
    Value(u128),
    Place(Address, Option<Bits>),
}

/// Why there is no value.
#[derive(Clone, Copy)]
pub enum Obstacle {
    /// The first node that had none, if that is known.
    Node(Option<NodeId>),
    Steps(u64),
    Depth(u32),
}

/// The number that a node comes to.
pub fn number(unit: &Unit, images: &mut Images, node: NodeId, need: Need) -> Result<u128, Obstacle> {
    let is_number = unit.types.is_real(unit.ty(node));
    interpret(unit, images, need, |this| is_number.then(|| this.value(node))?)
}

/// The bytes that a static variable starts with, if they hold no address.
pub fn image(unit: &Unit, images: &mut Images, variable: EntityId) -> Option<Arc<[u8]>> {
    interpret(unit, images, Need::Static, |this| this.image(variable)).ok()
}

fn interpret<T: Send>(
    unit: &Unit,
    images: &mut Images,
    need: Need,
    work: impl Fn(&mut Interpreter) -> Option<T> + Sync,
) -> Result<T, Obstacle> {
    let mut attempt = |depth_left| {
        let (memory, frame, homes, results, is_too_deep, obstacle) = Default::default();
        let steps_left = MAX_STEPS[usize::from(need != Need::Optional)];
        let mut this = Interpreter {
            unit,
            images,
            need,
            memory,
            frame,
            homes,
            results,
            steps_left,
            depth_left,
            is_too_deep,
            obstacle,
        };
        work(&mut this).ok_or(match this.steps_left {
            _ if this.is_too_deep => Obstacle::Depth(depth_left),
            0 => Obstacle::Steps(steps_left),
            _ => Obstacle::Node(this.obstacle),
        })
    };
    match attempt(MAX_DEPTHS[0]) {
        Err(deep @ Obstacle::Depth(_)) => stack::on_large(|| attempt(MAX_DEPTHS[1])).unwrap_or(Err(deep)),
        result => result,
    }
}

impl Interpreter<'_> {
    /// Takes one step, one level down.
    fn visit<T>(&mut self, node: NodeId, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.is_too_deep |= self.depth_left == 0;
        self.depth_left = self.depth_left.checked_sub(1)?;
        let result = self.spend(1).and_then(|()| work(self));
        self.depth_left += 1;
        self.obstacle = self.obstacle.or(result.is_none().then_some(node));
        result
    }

    fn spend(&mut self, steps: u64) -> Option<()> {
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.unwrap_or(0);
        left.map(drop)
    }

    /// The bits of a scalar, or the address of a struct or an array.
    fn value(&mut self, node: NodeId) -> Option<u128> {
        let operand = self.operand(node)?;
        self.visit(node, |this| this.load(operand, this.unit.ty(node)))
    }

    /// The same, as the node's parent reads it.
    fn read(&mut self, node: NodeId) -> Option<u128> {
        let (types, from, to) = (&self.unit.types, self.unit.ty(node), self.unit.facts[node].converted);
        let Some(referent) = Some(to).filter(|&to| to != Ty::NONE).and_then(|to| types.referent(to)) else {
            return self.value(node).and_then(|bits| self.convert(bits, from, to));
        };
        match self.operand(node)? {
            Operand::Place(address, None) if from.bare() == referent.bare() || types.innermost(from) != from => {
                Some(address.into())
            }
            operand => {
                let bits = self.load(operand, from).and_then(|bits| self.convert(bits, from, referent))?;
                self.copy(bits, referent).map(u128::from)
            }
        }
    }

    fn convert(&self, bits: u128, from: Ty, to: Ty) -> Option<u128> {
        let types = &self.unit.types;
        match types.shape(from) {
            _ if to == Ty::NONE || to == Ty::VOID => Some(bits),
            Shape::Record(_) => Some(bits),
            // Our addresses are not the program's, so they must not become numbers.
            Shape::Pointer(_) | Shape::Array(..) if to == Ty::BOOL => Some((bits != 0).into()),
            Shape::Pointer(_) | Shape::Array(..) => types.is_pointer(to).then_some(bits),
            _ => self.unit.convert_bits(bits, from, to),
        }
    }

    /// What a node passes on, which is an object if it is read by reference.
    fn pass_on(&mut self, node: NodeId) -> Option<Operand> {
        let (bits, to) = (self.read(node)?, self.unit.facts[node].converted);
        let is_object = matches!(self.unit.types.shape(to), Shape::Reference(_) | Shape::Record(_));
        Some(if is_object { Operand::Place(bits as Address, None) } else { Operand::Value(bits) })
    }

    fn address(&mut self, node: NodeId) -> Option<Address> {
        if let Operand::Place(address, None) = self.operand(node)? { Some(address) } else { None }
    }

    fn operand(&mut self, node: NodeId) -> Option<Operand> {
        match self.unit.has(node, Traits::CONSTANT) {
            true => Some(Operand::Value(self.unit.value(node))),
            false => self.visit(node, |this| this.compute(node)),
        }
    }

    fn compute(&mut self, id: NodeId) -> Option<Operand> {
        let (unit, node) = (self.unit, &self.unit.tree[id]);
        let ([left, right], ty) = (node.operands(), unit.ty(id));
        let address = match node.kind {
            Kind::Name => self.variable(EntityId(left.0)),
            Kind::Subject => *self.homes.get(&id)?,
            Kind::Member => {
                let field = unit.field(id)?;
                return Some(Operand::Place(self.address(left)?.wrapping_add(field.offset), field.bits));
            }
            Kind::Dereference => {
                let (start, index) = (self.read(left)?, right.some().map_or(Some(0), |index| self.read(index))?);
                start.wrapping_add(index.wrapping_mul(unit.types.layout(ty)?.size.into())) as Address
            }
            Kind::Address => return self.address(left).map(|address| Operand::Value(address.into())),
            Kind::Cast if ty == Ty::VOID => return self.operand(left),
            Kind::Cast if unit.types.record(ty).is_some() => self.read(left).and_then(|from| self.copy(from, ty))?,
            Kind::Comma => return self.operand(left).and_then(|_| self.pass_on(right)),
            Kind::Conditional if unit.tree[left].kind == Kind::Else => {
                let [then, first] = unit.tree[left].operands();
                let is_true = self.read(unit.tree[then].operands()[0])? != 0;
                return self.pass_on(if is_true { first } else { right });
            }
            Kind::Assign | Kind::Update | Kind::Step => return self.assign(id),
            Kind::Temporary => {
                let address = self.homes.remove(&id).or_else(|| self.allocate(ty))?;
                self.initialize(address, left.0).map(|()| address)?
            }
            Kind::Construct => {
                let address = self.homes.get(&left).copied().or_else(|| self.allocate(ty))?;
                self.homes.insert(left, address);
                self.operand(right).map(|_| address)?
            }
            Kind::Call if unit.types.record(ty).is_some() => self.call(id).and_then(|from| self.copy(from, ty))?,
            Kind::Call => return self.call(id).map(Operand::Value),
            _ => return unit.fold(id, |operand| self.read(operand)).map(Operand::Value),
        };
        Some(Operand::Place(address, None))
    }

    fn assign(&mut self, id: NodeId) -> Option<Operand> {
        let (unit, node) = (self.unit, &self.unit.tree[id]);
        let [left, right] = node.operands();
        let (own, ty, operand) = (unit.ty(left), unit.facts[right].converted, self.read(right)?);
        let (target, operator) = (self.operand(left)?, || Operator::of(node.detail));
        let old = self.load(target, own)?;
        let new = match node.kind {
            Kind::Assign => operand,
            _ if unit.types.is_pointer(own) => unit.compute(
                operator(),
                Ty::LONG,
                [old, operand.wrapping_mul(unit.stride(own)?.into()) as u64 as u128],
            )?,
            _ => {
                unit.convert_bits(unit.compute(operator(), ty, [unit.convert_bits(old, own, ty)?, operand])?, ty, own)?
            }
        };
        self.store(target, own, new)?;
        Some(if node.kind == Kind::Step { Operand::Value(old) } else { target })
    }

    fn call(&mut self, call: NodeId) -> Option<u128> {
        let (unit, id) = (self.unit, self.unit.named(self.unit.tree[call].operands()[0])?);
        let function = Some(&unit.entities[id]).filter(|it| it.role == Role::Function)?;
        let body = function.definition.some().filter(|_| function.is(Marks::CONSTEXPR) || self.need == Need::Static)?;
        let (mut frame, mut arguments) = (FxHashMap::default(), SmallVec::new());
        for (&parameter, &argument) in function.extra.as_ref()?.parameters.iter().zip(unit.arguments(call)) {
            let bits = self.read(argument)?;
            frame.insert(parameter, self.copy(bits, unit.entities[parameter].ty)?);
            arguments.push(bits);
        }
        let (key, prototype) = ((id, arguments), unit.types.prototype(function.ty)?);
        if let Some(&known) = self.results.get(&key) {
            return Some(known);
        }
        let outer = std::mem::replace(&mut self.frame, frame);
        let flow = self.run_between(unit.tree[body].first.0, body);
        self.frame = outer;
        let result =
            if let Flow::Return(result) = flow? { result } else { (prototype.result == Ty::VOID).then_some(0)? };
        if prototype.parameters.iter().chain([&prototype.result]).all(|&ty| unit.types.is_real(ty)) {
            self.results.insert(key, result);
        }
        Some(result)
    }

    /// Runs an initializer, if there is one, on an object that is all zeros.
    fn initialize(&mut self, object: Address, initializer: u32) -> Option<()> {
        let (unit, parts) = (self.unit, self.unit.parts(initializer).unwrap_or_default());
        self.homes.extend(parts.iter().filter_map(|part| Some((unit.built_in_place(part)?, object + part.offset))));
        for &Part { offset, ty, bits, value } in parts.iter().filter(|part| part.value != NodeId::NONE) {
            let new = self.read(value)?;
            self.store(Operand::Place(object + offset, bits), ty, new)?;
        }
        Some(())
    }
}
