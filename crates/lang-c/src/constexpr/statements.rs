//! Statements at compile time.

use raddle_syntax::NodeId;

use super::{Interpreter, Operand};
use crate::entities::{EntityId, Role};
use crate::unit::{Kind, Traits};

/// How a statement ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Break,
    Continue,
    Return(u128),
}

impl Interpreter<'_> {
    /// Runs the statements between two nodes.
    pub(super) fn run_between(&mut self, after: u32, before: NodeId) -> Option<Flow> {
        let statements = Vec::from_iter(self.unit.tree.roots(after as usize..before.0 as usize));
        let mut flows = statements.into_iter().rev().map(|statement| self.visit(statement, |this| this.run(statement)));
        flows.find(|flow| *flow != Some(Flow::Next)).unwrap_or(Some(Flow::Next))
    }

    fn run(&mut self, id: NodeId) -> Option<Flow> {
        let (tree, node) = (&self.unit.tree, &self.unit.tree[id]);
        let [first, second] = node.operands();
        match node.kind {
            Kind::Block => return self.run_between(node.first.0, id),
            Kind::Return => return first.some().map_or(Some(0), |value| self.read(value)).map(Flow::Return),
            Kind::Break => return Some(Flow::Break),
            Kind::Continue => return Some(Flow::Continue),
            Kind::If => {
                let (then, middle) =
                    if tree[first].kind == Kind::Else { (tree[first].operands()[0], first) } else { (first, id) };
                let is_true = self.holds(tree[then].operands()[0])?;
                return if is_true { self.run_between(then.0 + 1, middle) } else { self.run_between(middle.0 + 1, id) };
            }
            Kind::Switch => return self.switch(id),
            Kind::Loop => {
                self.run_between(node.first.0, tree[first].first)?;
                while self.holds(tree[first].operands()[0])? {
                    match self.run_between(second.0 + 1, id)? {
                        Flow::Break => break,
                        Flow::Return(result) => return Some(Flow::Return(result)),
                        _ => _ = self.run_between(first.0 + 1, second)?,
                    }
                }
            }
            Kind::DoLoop => loop {
                match self.run_between(node.first.0, tree.children(id).find(|&it| tree[it].kind == Kind::Turn)?)? {
                    Flow::Return(result) => return Some(Flow::Return(result)),
                    flow if flow == Flow::Break || !self.holds(first)? => break,
                    _ => {}
                }
            },
            Kind::Declare if self.unit.entities[EntityId(first.0)].role == Role::Local => {
                let address = self.allocate(self.unit.entities[EntityId(first.0)].ty)?;
                self.frame.insert(EntityId(first.0), address);
                self.initialize(address, second.0)?;
            }
            Kind::Initialize => {
                let reference = Operand::Place(self.variable(EntityId(first.0)), None);
                let object = self.load(reference, self.unit.entities[EntityId(first.0)].ty)?;
                self.initialize(object as u64, second.0)?;
            }
            Kind::Discard if first != NodeId::NONE => _ = self.operand(first)?,
            Kind::Discard
            | Kind::Declare
            | Kind::Parameter
            | Kind::Head
            | Kind::Case
            | Kind::Aside
            | Kind::Function => {}
            _ if self.unit.has(id, Traits::CONSTANT) => {}
            _ => return None,
        }
        Some(Flow::Next)
    }

    /// With no condition, a loop goes on.
    fn holds(&mut self, condition: NodeId) -> Option<bool> {
        self.spend(1)?;
        condition.some().map_or(Some(true), |condition| Some(self.read(condition)? != 0))
    }

    /// Its cases must all stand directly in its block.
    fn switch(&mut self, id: NodeId) -> Option<Flow> {
        let (unit, tree) = (self.unit, &self.unit.tree);
        let value = tree[tree.children(id).last()?].operands()[0];
        let block = tree.children(id).next().filter(|&it| tree[it].kind == Kind::Block)?;
        let ty = unit.facts[value].converted;
        let (number, mut cases, mut end) = (unit.types.number(ty, self.read(value)?), Vec::new(), block);
        while end > tree[block].first {
            let node = NodeId(end.0 - 1);
            cases.extend((tree[node].kind == Kind::Case).then_some(node));
            end = if matches!(tree[node].kind, Kind::Switch | Kind::Function) { tree[node].first } else { node };
        }
        self.spend(tree.range(block).len() as u64 / 8)?;
        let bounds =
            |case: NodeId| tree[case].operands().map(|it| Some(unit.types.number(ty, unit.constant(it.some()?)?)));
        let fits =
            |&&case: &&NodeId| matches!(bounds(case), [Some(least), Some(most)] if (least..=most).contains(&number));
        let Some(&case) = cases.iter().find(fits).or_else(|| cases.iter().find(|&&case| bounds(case)[0].is_none()))
        else {
            return Some(Flow::Next);
        };
        tree.children(block).find(|&statement| statement == case)?;
        self.run_between(case.0 + 1, block).map(|flow| if flow == Flow::Break { Flow::Next } else { flow })
    }
}
