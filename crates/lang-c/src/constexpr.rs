//! Runs calls of `constexpr` functions on scalars, by walking their trees.

use raddle_syntax::NodeId;
use rustc_hash::FxHashMap;

use crate::entities::{EntityId, Marks};
use crate::types::Operator;
use crate::unit::{Kind, Traits, Unit};

/// The nodes that one call may visit, and how deep they may nest. Past either, it is no constant.
const MAX_STEPS: u32 = 1 << 20;
const MAX_DEPTH: u32 = 512;

struct Interpreter<'a> {
    unit: &'a Unit,
    variables: FxHashMap<EntityId, u128>,
    steps: u32,
    depth: u32,
}

/// How a statement ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
    Return(u128),
}

/// The value of a call, if it is a constant.
pub fn call(unit: &Unit, call: NodeId) -> Option<u128> {
    let is_one = unit.tree[call].kind == Kind::Call
        && unit.entities[unit.named(unit.tree[call].operands()[0])?].is(Marks::CONSTEXPR);
    is_one.then(|| Interpreter { unit, variables: FxHashMap::default(), steps: 0, depth: 0 }.value(call))?
}

impl Interpreter<'_> {
    fn read(&mut self, node: NodeId) -> Option<u128> {
        self.unit.as_read(node, self.value(node)?)
    }

    fn value(&mut self, node: NodeId) -> Option<u128> {
        if self.unit.has(node, Traits::CONSTANT) {
            Some(self.unit.value(node))
        } else {
            self.deeper(|this| this.compute(node))
        }
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        (self.steps, self.depth) = (self.steps + 1, self.depth + 1);
        let result = (self.steps < MAX_STEPS && self.depth < MAX_DEPTH).then(|| work(self)).flatten();
        self.depth -= 1;
        result
    }

    fn compute(&mut self, id: NodeId) -> Option<u128> {
        let (unit, node) = (self.unit, &self.unit.tree[id]);
        let [left, right] = node.operands();
        match node.kind {
            Kind::Name => self.variables.get(&unit.named(id)?).copied(),
            Kind::Comma => self.value(left).and_then(|_| self.read(right)),
            Kind::Assign => self.read(right).and_then(|new| self.assign(left, new)),
            Kind::Update | Kind::Step => {
                let (ty, own) = (unit.facts[right].converted, unit.ty(left));
                let (operand, old) = (self.read(right)?, self.value(left)?);
                let new = unit.compute(Operator::of(node.detail), ty, [unit.convert_bits(old, own, ty)?, operand])?;
                let new = self.assign(left, unit.convert_bits(new, ty, own)?).filter(|_| unit.types.is_real(own))?;
                Some(if node.kind == Kind::Step { old } else { new })
            }
            Kind::Call => {
                let function =
                    Some(&unit.entities[unit.named(left)?]).filter(|function| function.is(Marks::CONSTEXPR))?;
                let pairs = function.extra.as_ref()?.parameters.iter().zip(unit.arguments(id));
                let parameters = pairs
                    .map(|(&parameter, &argument)| Some((parameter, self.read(argument)?)))
                    .collect::<Option<_>>()?;
                let outer = std::mem::replace(&mut self.variables, parameters);
                let flow = self.run(unit.tree.children(function.definition.some()?).next()?);
                self.variables = outer;
                if let Flow::Return(result) = flow? { Some(result) } else { None }
            }
            _ => unit.fold(id, |operand| self.read(operand)),
        }
    }

    fn assign(&mut self, target: NodeId, value: u128) -> Option<u128> {
        let variable =
            self.unit.named(target).filter(|&it| self.unit.entities[it].role == crate::entities::Role::Local)?;
        self.variables.insert(variable, value);
        Some(value)
    }

    /// Runs the statements between two nodes.
    fn run_between(&mut self, after: u32, before: NodeId) -> Option<Flow> {
        let statements = Vec::from_iter(self.unit.tree.roots(after as usize..before.0 as usize));
        let mut flows = statements.into_iter().rev().map(|statement| self.deeper(|this| this.run(statement)));
        flows.find(|flow| *flow != Some(Flow::Next)).unwrap_or(Some(Flow::Next))
    }

    fn run(&mut self, id: NodeId) -> Option<Flow> {
        let (tree, node) = (&self.unit.tree, &self.unit.tree[id]);
        let [first, second] = node.operands();
        match node.kind {
            Kind::Block => return self.run_between(node.first.0, id),
            Kind::Return => return self.read(first.some()?).map(Flow::Return),
            Kind::Break => return Some(Flow::Break),
            Kind::Continue => return Some(Flow::Continue),
            Kind::If => {
                let (then, middle) =
                    if tree[first].kind == Kind::Else { (tree[first].operands()[0], first) } else { (first, id) };
                let is_true = self.read(tree[then].operands()[0])? != 0;
                return if is_true { self.run_between(then.0 + 1, middle) } else { self.run_between(middle.0 + 1, id) };
            }
            Kind::Loop => {
                self.run_between(node.first.0, tree[first].first)?;
                while tree[first].operands()[0].some().map_or(Some(1), |condition| self.read(condition))? != 0 {
                    match self.deeper(|this| this.run_between(second.0 + 1, id))? {
                        Flow::Break => break,
                        Flow::Return(result) => return Some(Flow::Return(result)),
                        _ => _ = self.run_between(first.0 + 1, second)?,
                    }
                }
            }
            Kind::Declare => match self.unit.parts(second.0) {
                Some([only]) => {
                    _ = self.read(only.value.some()?).map(|value| self.variables.insert(EntityId(first.0), value))?
                }
                Some(_) => return None,
                None => {}
            },
            Kind::Discard if first != NodeId::NONE => _ = self.value(first)?,
            Kind::Discard | Kind::Head | Kind::Aside | Kind::Function => {}
            _ if self.unit.has(id, Traits::CONSTANT) => {}
            _ => return None,
        }
        Some(Flow::Next)
    }
}
