//! Links modules by LLVM's rules of linkage.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use raddle_base::{Result, Table, bail};
use raddle_ir::{Entity, Function, LaunchBounds, Linkage, Module, Symbol, SymbolId, VariableKind};
use rustc_hash::FxBuildHasher;

/// A module that others are linked into. Each costs time for its own symbols only.
///
/// A definition's signature may differ from a declaration's: calls keep their own.
#[derive(Default)]
pub struct Linker {
    module: Module,
    by_name: HashTable<SymbolId>,
    /// How many names were tried for internal symbols that had to give way.
    renamings: u32,
}

/// Which of two symbols of one name the program gets.
#[derive(PartialEq)]
enum Winner {
    Old,
    New,
}

impl Linker {
    /// Starts from `module`.
    pub fn new(module: Module) -> Self {
        let mut linker = Self { by_name: HashTable::with_capacity(module.symbols.len()), module, renamings: 0 };
        linker.module.symbols.ids().for_each(|id| linker.index(id));
        linker
    }

    /// What is linked so far. Symbols keep their ids as more is added.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The linked program.
    pub fn finish(self) -> Module {
        self.module
    }

    /// The symbol with this name.
    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.by_name.find(FxBuildHasher.hash_one(name), |&id| self.module.symbols[id].name == name).copied()
    }

    /// Links `other` in. After an error the linker is of no further use.
    pub fn link(&mut self, mut other: Module) -> Result<()> {
        let (map, taken) = self.link_symbols(&other)?;
        taken.into_iter().for_each(|id| self.install(map[id], other.bodies[id].take(), &map));
        Ok(())
    }

    /// As [`Self::link`]. It copies only the bodies that the program does not have yet.
    pub fn link_copy(&mut self, other: &Module) -> Result<()> {
        let (map, taken) = self.link_symbols(other)?;
        taken.into_iter().for_each(|id| self.install(map[id], other.bodies[id].clone(), &map));
        Ok(())
    }

    /// Gives each symbol of `other` its id here, and lists those whose definitions are to be installed.
    fn link_symbols(&mut self, other: &Module) -> Result<(Table<SymbolId, SymbolId>, Vec<SymbolId>)> {
        self.link_header(other)?;
        let (mut map, mut taken) = (Table::new(), Vec::new());
        for (id, symbol) in other.symbols.iter() {
            let (here, winner) = match self.find(&symbol.name) {
                None => (self.add(symbol.clone()), Winner::New),
                Some(_) if symbol.linkage == Linkage::Internal => {
                    let name = self.fresh_name(&symbol.name);
                    (self.add(Symbol { name, ..symbol.clone() }), Winner::New)
                }
                Some(old) if self.module.symbols[old].linkage == Linkage::Internal => {
                    self.rename(old);
                    (self.add(symbol.clone()), Winner::New)
                }
                Some(old) => (old, self.merge(old, symbol, other.defines(id))?),
            };
            map.push(here);
            taken.extend((winner == Winner::New).then_some(id));
        }
        Ok((map, taken))
    }

    fn install(&mut self, id: SymbolId, mut body: Option<Function>, map: &Table<SymbolId, SymbolId>) {
        self.module.symbols[id].remap_symbols(|symbol| map[symbol]);
        body.iter_mut().for_each(|body| body.remap_symbols(|symbol| map[symbol]));
        self.module.bodies[id] = body;
    }

    fn link_header(&mut self, other: &Module) -> Result<()> {
        let module = &mut self.module;
        if !module.triple.is_empty() && !other.triple.is_empty() && module.is_for_gpu() != other.is_for_gpu() {
            let (first, second) = (module.triple.escape_debug(), other.triple.escape_debug());
            refuse!("a module for `{first}` cannot be linked with one for `{second}`");
        }
        for (ours, theirs) in [(&mut module.triple, &other.triple), (&mut module.data_layout, &other.data_layout)] {
            if ours.is_empty() {
                ours.clone_from(theirs);
            }
        }
        // What is linked from both dialects is LLVM IR, whose defaults are safe for either.
        if module.symbols.is_empty() || other.nvvm_version.is_empty() {
            module.nvvm_version.clone_from(&other.nvvm_version);
        }
        // Each extract of a library brings the library's assembly along.
        if !module.assembly.contains(&other.assembly) {
            module.assembly += &other.assembly;
        }
        other.reflect.iter().for_each(|(name, value)| module.set_reflect(name, *value));
        Ok(())
    }

    /// Resolves two symbols of one name, neither of them internal.
    fn merge(&mut self, id: SymbolId, new: &Symbol, new_is_defined: bool) -> Result<Winner> {
        let old_is_defined = self.module.defines(id);
        let old = &mut self.module.symbols[id];
        let (position, name) = (new.position.or(old.position), new.name.escape_debug());
        if old.function().is_some() != new.function().is_some() {
            bail!(position, "`{name}` is a function in one module and a variable in another");
        }
        let size = |symbol: &Symbol| symbol.variable().map(|variable| variable.layout.size);
        let winner = match (strength(old, old_is_defined), strength(new, new_is_defined)) {
            (Strength::Strong, Strength::Strong) => bail!(position, "`{name}` is defined in more than one module"),
            (Strength::Common, Strength::Common) if size(new) > size(old) => Winner::New,
            (old, new) if new > old => Winner::New,
            _ => Winner::Old,
        };
        let displaced;
        let loser = if winner == Winner::New {
            displaced = std::mem::replace(old, new.clone());
            &displaced
        } else {
            new
        };
        old.used |= loser.used;
        if loser.is_hidden() {
            old.placement.get_or_insert_default().is_hidden = true;
        }
        old.position = old.position.or(loser.position);
        // An annotation may stand in a module that only declares its symbol.
        match (&mut old.entity, &loser.entity) {
            (Entity::Variable(kept), Entity::Variable(lost)) => {
                kept.layout.align = kept.layout.align.max(lost.layout.align);
                if kept.kind == VariableKind::Plain {
                    kept.kind = lost.kind;
                }
            }
            (Entity::Function(kept), Entity::Function(lost)) => {
                kept.is_kernel |= lost.is_kernel;
                // The bounds of a definition that lost are those of another body.
                if !(old_is_defined && new_is_defined) || kept.bounds == LaunchBounds::default() {
                    kept.bounds = kept.bounds.or(lost.bounds);
                }
            }
            _ => {}
        }
        Ok(winner)
    }

    fn add(&mut self, symbol: Symbol) -> SymbolId {
        let id = self.module.add(symbol, None);
        self.index(id);
        id
    }

    fn index(&mut self, id: SymbolId) {
        let hash = |&id: &SymbolId| FxBuildHasher.hash_one(self.module.symbols[id].name.as_str());
        self.by_name.insert_unique(hash(&id), id, hash);
    }

    fn rename(&mut self, id: SymbolId) {
        let name = self.module.symbols[id].name.clone();
        if let Ok(entry) = self.by_name.find_entry(FxBuildHasher.hash_one(name.as_str()), |&other| other == id) {
            entry.remove();
        }
        self.module.symbols[id].name = self.fresh_name(&name);
        self.index(id);
    }

    fn fresh_name(&mut self, name: &str) -> String {
        loop {
            self.renamings += 1;
            let fresh = format!("{name}.{}", self.renamings);
            if self.find(&fresh).is_none() {
                return fresh;
            }
        }
    }
}

/// How firmly a symbol claims its name. Of two equal claims the first stands.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    WeakDeclaration,
    Declaration,
    Copy,
    LinkOnce,
    Weak,
    Common,
    Strong,
}

fn strength(symbol: &Symbol, is_defined: bool) -> Strength {
    match symbol.linkage {
        Linkage::Weak if !is_defined => Strength::WeakDeclaration,
        _ if !is_defined => Strength::Declaration,
        Linkage::AvailableExternally => Strength::Copy,
        Linkage::LinkOnce => Strength::LinkOnce,
        Linkage::Weak | Linkage::WeakOdr => Strength::Weak,
        Linkage::Common => Strength::Common,
        Linkage::External | Linkage::Internal => Strength::Strong,
    }
}
