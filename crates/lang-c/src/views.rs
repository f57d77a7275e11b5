//! What C's nodes mean to the fixed point over views, and the views that only C has.

use std::ops::Range;

use raddle_base::{Id, View};
use raddle_syntax::{Given, NodeId, Rules, Views};

use crate::entities::{EntityId, Marks, Role};
use crate::types::Qualifiers;
use crate::unit::{Builtin, Kind, Traits, Unit};

/// The kinds that a constant or a dead branch may come of.
const REFINABLE: &[Kind] = {
    use Kind::*;
    &[Name, Cast, Negate, Complement, Not, Binary, Logical, Conditional, If, Loop, Block]
};

struct Refiner<'a> {
    unit: &'a mut Unit,
    /// Labels and cases: control may arrive there from anywhere.
    entries: View<NodeId>,
    /// The definitions that are no part of the code around them.
    lasting: View<NodeId>,
}

pub fn settle(unit: &mut Unit) -> Views {
    let given = given(unit);
    let (entries, refinable) = (unit.tree.view(&[Kind::Label, Kind::Case]), unit.tree.view(REFINABLE));
    let lasting = given.lasting.clone();
    Views::settle(&mut Refiner { unit, entries, lasting }, given, &refinable)
}

fn given(unit: &Unit) -> Given {
    let count = unit.tree.end().index();
    let having = |traits| View::from_fn(count, |node| unit.has(node, traits));
    let mut given = Given {
        effects: unit.tree.view(&[Kind::Dereference, Kind::Assembly, Kind::ComputedGoto, Kind::Initialize]),
        constant: having(Traits::CONSTANT),
        ..Given::nothing(count)
    };
    // These are looked at again, for the operands that they skip.
    given.constant.and_not(&unit.tree.view(&[Kind::Conditional, Kind::Logical]));
    for node in &unit.tree.view(&[Kind::Name]) {
        let (entity, traits) = (&unit.entities[EntityId(unit.tree[node].links[0])], unit.facts[node].traits);
        given.bind[node] = entity.definition;
        let may_change =
            entity.role == Role::Static && entity.name.some().is_some() && !unit.types.is_immutable(entity.ty);
        let is_replaceable = entity.is(Marks::WEAK);
        let sets = [
            (&mut given.writes, traits.contains(Traits::WRITTEN)),
            (&mut given.addresses, traits.contains(Traits::ADDRESSED)),
            (&mut given.effects, may_change || is_replaceable || entity.ty.is(Qualifiers::VOLATILE)),
        ];
        sets.into_iter().filter(|set| set.1).for_each(|set| _ = set.0.insert(node));
    }
    for node in &unit.tree.view(&[Kind::Builtin]) {
        if unit.tree[node].detail > Builtin::Register as u16 {
            given.effects.insert(node);
        }
    }
    // These may name a definition that no code names.
    let words = unit.outer_assemblies.iter().flat_map(|it| it.0.split(|it: char| !it.is_alphanumeric() && it != '_'));
    let labels = rustc_hash::FxHashSet::from_iter(
        unit.entities.items().iter().filter_map(|entity| entity.alias().or(entity.label())).chain(words),
    );
    for (id, entity) in unit.entities.iter().filter(|(_, it)| it.role != Role::Local && it.definition != NodeId::NONE) {
        given.lasting.insert(entity.definition);
        let is_aliased = || entity.name.some().is_some_and(|name| labels.contains(&*unit.names.show(name)));
        if unit.is_exported(id) || (!labels.is_empty() && is_aliased()) {
            given.exported.insert(entity.definition);
        }
    }
    given
}

impl Rules for Refiner<'_> {
    type Kind = Kind;

    fn tree(&self) -> &raddle_syntax::Tree<Kind> {
        &self.unit.tree
    }

    #[inline]
    fn refine(&mut self, id: NodeId, views: &mut Views) {
        let (unit, node) = (&*self.unit, self.unit.tree[id]);
        let value = match node.kind {
            Kind::Name => self.variable(id, views),
            Kind::Block => return self.prune_block(id, views),
            Kind::If => return self.prune_arms(id, views),
            Kind::Loop => {
                let [test, turn] = node.operands();
                if unit.tree[test].operands()[0].some().and_then(|condition| unit.constant(condition)) == Some(0)
                    && self.entries.count_in(turn.index()..id.index()) == 0
                {
                    [test.index() + 1..turn.index(), turn.index() + 1..id.index()]
                        .into_iter()
                        .for_each(|it| self.kill(it, views));
                }
                return;
            }
            // A cast may also stand for a builtin whose other arguments have effects.
            Kind::Cast if node.links[0] + 1 != id.0 => None,
            _ if unit.has(id, Traits::CONSTANT) => Some(unit.value(id)),
            _ if unit.has(id, Traits::ADDRESSED) => None,
            _ => unit.fold(id, |operand| unit.constant(operand)),
        };
        let first = node.operands()[0];
        match node.kind {
            Kind::Conditional if unit.tree[first].kind == Kind::Else => self.prune_arms(id, views),
            Kind::Logical => {
                let left = unit.constant(unit.tree[first].operands()[0]);
                if value.is_some() && left.is_some_and(|left| (left != 0) != (unit.tree[first].detail != 0)) {
                    self.kill(first.index() + 1..id.index(), views);
                }
            }
            _ => {}
        }
        if let Some(bits) = value {
            self.unit.set_value(id, bits, Traits::CONSTANT);
            views.constant.insert(id);
        }
    }
}

impl Refiner<'_> {
    /// The value of a local variable that keeps its first, if that is a constant.
    #[inline]
    fn variable(&self, name: NodeId, views: &Views) -> Option<u128> {
        let definition = views.bind[name].some().filter(|&it| views.is_fixed(it) && !self.lasting.contains(it))?;
        let variable = EntityId(self.unit.tree[definition].links[0]);
        self.unit.first_value(variable).filter(|_| !self.unit.ty(name).is(Qualifiers::VOLATILE))
    }

    /// Kills the arm of `if` or `?:` that a constant rules out.
    fn prune_arms(&self, choice: NodeId, views: &mut Views) {
        let tree = &self.unit.tree;
        let last = tree[choice].operands()[0];
        let (then, middle) =
            if tree[last].kind == Kind::Else { (tree[last].operands()[0], last) } else { (last, choice) };
        match self.unit.constant(tree[then].operands()[0]) {
            Some(0) => self.kill(then.index() + 1..middle.index(), views),
            Some(_) => self.kill(middle.index() + 1..choice.index(), views),
            None => {}
        }
    }

    /// Kills the statements between a jump and the next label.
    fn prune_block(&self, block: NodeId, views: &mut Views) {
        let (tree, mut limit) = (&self.unit.tree, block.index());
        for statement in tree.children(block) {
            match tree[statement].kind {
                Kind::Return | Kind::Goto | Kind::ComputedGoto | Kind::Break | Kind::Continue => {
                    self.kill(statement.index() + 1..limit, views);
                    limit = tree[statement].first.index();
                }
                Kind::Discard | Kind::Declare => {}
                // It also runs for control that has jumped past it.
                Kind::Cleanup if self.entries.count_in(statement.index()..block.index()) > 0 => {
                    limit = tree[statement].first.index()
                }
                _ if self.entries.count_in(tree.range(statement)) > 0 => limit = tree[statement].first.index(),
                _ => {}
            }
        }
    }

    fn kill(&self, mut range: Range<usize>, views: &mut Views) {
        if range.is_empty() || self.entries.count_in(range.clone()) > 0 {
            return;
        }
        for definition in Vec::from_iter(self.lasting.iter_in(range.clone())).into_iter().rev() {
            if definition.index() < range.end {
                views.kill(definition.index() + 1..range.end);
                range.end = self.unit.tree[definition].first.index();
            }
        }
        views.kill(range);
    }
}

impl Unit {
    /// Whether the module needs an entity's definition even if nothing in it refers to that.
    pub fn is_exported(&self, entity: EntityId) -> bool {
        let entity = &self.entities[entity];
        let is_visible = match entity.role {
            Role::Function if entity.is(Marks::KERNEL) => {
                entity.instance().is_none() || entity.is(Marks::NEEDED | Marks::PROVIDED)
            }
            Role::Function if self.is_cpp() => entity.is(Marks::EXPORTED),
            Role::Function => entity.is(Marks::PROVIDED) && !entity.is(Marks::STATIC),
            _ if self.is_cpp() => {
                entity.is(Marks::DEVICE | Marks::CONSTANT | Marks::MANAGED) && !entity.is(Marks::STATIC | Marks::SHARED)
            }
            _ => !entity.is(Marks::STATIC),
        };
        entity.is(Marks::USED) || (is_visible && !entity.is(Marks::BUILT_IN))
    }
}
