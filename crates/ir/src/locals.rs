//! Builds SSA form for a front end, whose variables are assigned many times (after Braun et al., 2013).
//!
//! A read in a block that has not assigned the variable gives a phi with no operands. Once the whole graph is there,
//! each of those asks its predecessors, and the phis that choose between equal values go.

use raddle_base::{Groups, Table};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::cfg::Cfg;
use crate::{Block, Function, Opcode, Origin, Type, Value};

raddle_base::id!(
    /// A variable of one function.
    pub Local, "local"
);

/// The variables of a function under construction. Each block is filled in the order in which it runs.
#[derive(Default)]
pub struct Locals {
    types: Table<Local, Type>,
    /// What a variable holds at the end of a block, so far.
    values: FxHashMap<(Local, Block), Value>,
    phis: Vec<(Local, Block, Value)>,
}

impl Locals {
    /// With room for so many assignments and reads.
    pub fn with_capacity(accesses: usize) -> Self {
        Self { values: FxHashMap::with_capacity_and_hasher(accesses, FxBuildHasher), ..Self::default() }
    }

    /// A new variable. It is undefined until it is written.
    pub fn declare(&mut self, ty: Type) -> Local {
        self.types.push(ty)
    }

    /// Assigns a variable at the end of `block`.
    pub fn write(&mut self, local: Local, block: Block, value: Value) {
        self.values.insert((local, block), value);
    }

    /// What a variable holds at the end of `block`.
    pub fn read(&mut self, function: &mut Function, local: Local, block: Block, origin: Origin) -> Value {
        *self.values.entry((local, block)).or_insert_with(|| {
            if block == Block::ENTRY {
                return function.undef(self.types[local]);
            }
            let phi = function.add_phi(block, self.types[local], origin);
            self.phis.push((local, block, phi));
            phi
        })
    }

    /// Completes the phis of a function whose reachable blocks all have their terminators, and compacts it.
    pub fn finish(mut self, function: &mut Function) {
        let cfg = Cfg::new(function);
        let (mut done, mut incoming, mut uses) = (0, Vec::new(), Vec::new());
        while let Some(&(local, block, phi)) = self.phis.get(done) {
            done += 1;
            incoming.clear();
            for &from in if cfg.is_reachable(block) { cfg.predecessors(block) } else { &[] } {
                let source = self.nearest_source(&cfg, local, from);
                let value = self.read(function, local, source, function.origin(phi));
                self.values.insert((local, from), value);
                incoming.push((from, value));
                uses.extend((function.opcode(value) == Opcode::Phi).then_some((value, phi)));
            }
            function.set_incoming(phi, &incoming);
        }
        self.remove_trivial_phis(function, &uses);
        function.compact();
    }

    /// The first block, from this one up, that knows the variable or is a join. The others would only pass it on.
    fn nearest_source(&self, cfg: &Cfg, local: Local, mut block: Block) -> Block {
        const REACH: usize = 16;
        for _ in 0..REACH {
            match cfg.predecessors(block) {
                &[only] if !self.values.contains_key(&(local, block)) => block = only,
                _ => break,
            }
        }
        block
    }

    /// `uses` has each phi with a phi that uses it.
    fn remove_trivial_phis(&self, function: &mut Function, uses: &[(Value, Value)]) {
        let users = Groups::new(function.value_count(), uses);
        let mut pending = Vec::from_iter(self.phis.iter().map(|&(_, _, phi)| phi));
        while let Some(phi) = pending.pop() {
            if function.opcode(phi) != Opcode::Phi {
                continue;
            }
            let mut others = function.operands(phi).filter(|&operand| operand != phi);
            if let Some(only) = others.next().filter(|&first| others.all(|other| other == first)) {
                drop(others);
                function.replace(phi, only);
                pending.extend(users.get(phi));
            }
        }
    }
}
