//! The classes of phis. A phi is a copy if all live edges bring one class. Otherwise it is equal to an earlier phi of
//! its block to which each of them brings the same, or else to nothing.

use hashbrown::HashTable;
use raddle_base::Table;
use raddle_ir::{Block, Function, Opcode, Value};
use smallvec::SmallVec;

use super::expressions::{Class, scatter};
use super::solver::{Role, Solver};

/// The classes that a phi is given: a place for each predecessor of its block, which is none for a dead edge.
type Row = [Class];

impl Solver<'_> {
    /// Gives all the phis of a block their classes. They take their operands at once, so all are read before any
    /// changes.
    pub fn visit_phis(&mut self, function: &Function, block: Block) {
        let phis = SmallVec::<[Value; 8]>::from_iter(function.phis(block));
        if phis.is_empty() {
            return;
        }
        let cfg = self.setting.cfg;
        let predecessors = cfg.predecessors(block);
        let mut rows = SmallVec::<[Class; 32]>::from_elem(Class::NONE, phis.len() * predecessors.len());
        self.steps += rows.len() as u64;
        let mut copies = SmallVec::<[Option<Class>; 8]>::new();
        for (&phi, row) in phis.iter().zip(rows.chunks_mut(predecessors.len())) {
            for (from, operand) in function.incoming(phi) {
                if self.is_live(function, from, block) {
                    let place = predecessors.partition_point(|&other| cfg.rank(other) < cfg.rank(from));
                    row[place] = self.incoming_class(function, operand);
                }
            }
            copies.push(self.copied_class(function, phi, block, row));
        }

        let mut distinct = Distinct::new(phis.len() > self.setting.phi_threshold, self.setting.hash_mask);
        for ((&phi, row), copied) in phis.iter().zip(rows.chunks(predecessors.len())).zip(copies) {
            let verdict = match copied.or_else(|| distinct.find(row)) {
                Some(class) => (class, Role::Copies),
                None => {
                    let verdict = self.unique(function, phi);
                    distinct.add(row, verdict.0);
                    verdict
                }
            };
            self.assign(function, phi, verdict);
        }
    }

    /// Only the pessimistic sweep meets an operand before its definition, and takes it to be like no other.
    fn incoming_class(&mut self, function: &Function, operand: Value) -> Class {
        if function.block_of(operand).is_some() && self.member(operand).class == Class::NONE {
            return self.unique(function, operand).0;
        }
        self.class(function, operand)
    }

    /// The class that `phi` always has, if it has a member that dominates the phi.
    fn copied_class(&mut self, function: &Function, phi: Value, block: Block, row: &Row) -> Option<Class> {
        let own = self.unique(function, phi).0;
        let graph = &self.expressions.graph;
        let others = row.iter().copied().filter(|&class| class != Class::NONE && class != own);
        let mut defined = others.clone().filter(|class| !graph.is_undefined(class.node()));
        let has_undef = others.clone().any(|class| graph.opcode(class.node()) == Opcode::Undef);
        let Some(class) = defined.next() else {
            return others.min_by_key(|class| graph.opcode(class.node()) == Opcode::Poison);
        };
        if defined.any(|other| other != class) {
            return None;
        }
        // Poison may stand for anything, but `undef` only for what cannot be poison.
        (self.expressions.is_constant(class) || (!has_undef && self.reaches(function, phi, block, class)))
            .then_some(class)
    }

    /// Whether a member of `class`, which is all that the phi is given, dominates it once the dead edges are gone.
    fn reaches(&mut self, function: &Function, phi: Value, block: Block, class: Class) -> bool {
        let dominators = self.setting.dominators;
        let is_above =
            |value| function.block_of(value).is_none_or(|own| own != block && dominators.dominates(own, block));
        if self.earliest_member(class).is_some_and(|member| is_above(member) && self.still_has(member, class)) {
            return true;
        }
        // So does a value that comes in by every live edge, back edges apart.
        let is_entry =
            |&(from, _): &(Block, Value)| !dominators.dominates(block, from) && self.is_live(function, from, block);
        let mut entering = function.incoming(phi).filter(is_entry).map(|(_, operand)| operand);
        let only = entering.next().filter(|&first| entering.all(|operand| operand == first));
        only.is_some_and(|only| self.member(only).class == class)
    }
}

raddle_base::id!(
    /// A place among the distinct phis of a block.
    Place, "place"
);

/// The distinct phis of a block. A few are compared pairwise, which is faster than hashing them.
struct Distinct<'r> {
    phis: Table<Place, (&'r Row, Class)>,
    index: Option<HashTable<Place>>,
    hash_mask: u64,
}

impl<'r> Distinct<'r> {
    fn new(is_hashed: bool, hash_mask: u64) -> Self {
        Self { phis: Table::new(), index: is_hashed.then(HashTable::new), hash_mask }
    }

    fn find(&self, row: &Row) -> Option<Class> {
        let is_same = |place: &Place| self.phis[*place].0 == row;
        let place = match &self.index {
            Some(index) => index.find(hash(row) & self.hash_mask, is_same).copied(),
            None => self.phis.ids().find(is_same),
        };
        place.map(|place| self.phis[place].1)
    }

    fn add(&mut self, row: &'r Row, class: Class) {
        let place = self.phis.push((row, class));
        if let Some(index) = &mut self.index {
            let hash = |place: &Place| hash(self.phis[*place].0) & self.hash_mask;
            index.insert_unique(hash(&place), place, hash);
        }
    }
}

fn hash(row: &Row) -> u64 {
    row.iter().fold(0, |hash, class| scatter(hash as u32 ^ class.0))
}
