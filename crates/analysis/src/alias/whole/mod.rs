//! What only the whole module shows: `globals-aa`, `steens-aa` and `anders-aa`.
//!
//! It is worked out once before the passes on functions start, and speaks of what the program does when it runs. So it
//! stays true while those passes edit. They only make values that it knows nothing of.

mod andersen;
mod constraints;
mod globals;
mod steensgaard;

use raddle_base::Table;
use raddle_ir::{Effects, Function, Module, Opcode, OpcodeSet, SymbolId};

use super::objects::Object;
use super::{Provider, Providers};
use constraints::{Node, Nodes};
use globals::Globals;

/// What the whole of a module shows of its pointers.
pub struct ModuleAliases {
    globals: Option<Globals>,
    nodes: Nodes,
    classes: Option<Table<Node, Node>>,
    sets: Option<Table<Node, andersen::Set>>,
}

/// [`ModuleAliases`], as one function sees it.
#[derive(Clone, Copy)]
pub struct FunctionAliases<'a> {
    module: &'a ModuleAliases,
    id: SymbolId,
}

impl ModuleAliases {
    /// What these providers find, unless the module is one where they cannot tell more than the others.
    pub fn new(module: &Module, providers: Providers) -> Option<Self> {
        let globals = providers.has(Provider::Globals).then(|| Globals::new(module)).flatten();
        let [unifies, includes] = [Provider::Steensgaard, Provider::Andersen].map(|provider| providers.has(provider));
        // Within one function, what goes through memory is mostly left to `sroa` and value numbering.
        let is_wanted = includes || (unifies && constraints::has_private_callee(module));
        let (nodes, constraints) = if is_wanted { constraints::collect(module) } else { Default::default() };
        let classes = (is_wanted && unifies).then(|| steensgaard::solve(nodes.count(), &constraints));
        let sets = includes.then(|| andersen::solve(nodes.count(), &constraints)).flatten();
        (globals.is_some() || is_wanted).then_some(Self { globals, nodes, classes, sets })
    }

    /// As the function `id` sees it.
    pub fn within(&self, id: SymbolId) -> FunctionAliases<'_> {
        FunctionAliases { module: self, id }
    }
}

impl FunctionAliases<'_> {
    /// The provider that knows each of some objects to differ from each of some others.
    pub(super) fn separates(&self, function: &Function, [a, b]: [&[Object]; 2]) -> Option<Provider> {
        let ModuleAliases { globals, nodes, classes, sets } = self.module;
        let all = |apart: &dyn Fn(&Object, &Object) -> bool| {
            !a.is_empty() && !b.is_empty() && a.iter().all(|a| b.iter().all(|b| a.base != b.base && apart(a, b)))
        };
        let all_nodes = |apart: &dyn Fn(Node, Node) -> bool| {
            let node = |object: &Object| nodes.of(self.id, function, object);
            all(&|a, b| node(a).zip(node(b)).is_some_and(|(a, b)| apart(a, b)))
        };
        if globals.as_ref().is_some_and(|globals| all(&|a, b| globals.separates(a, b))) {
            Some(Provider::Globals)
        } else if classes.as_ref().is_some_and(|classes| all_nodes(&|a, b| classes[a] != classes[b])) {
            Some(Provider::Steensgaard)
        } else {
            sets.as_ref().filter(|sets| all_nodes(&|a, b| sets[a] & sets[b] == 0)).map(|_| Provider::Andersen)
        }
    }

    /// What a call of `callee` may do to a variable.
    pub(super) fn effects_on(&self, callee: SymbolId, variable: SymbolId) -> Effects {
        let known = self.module.globals.as_ref().and_then(|globals| globals.effects_on(callee, variable));
        known.unwrap_or(Effects::READS | Effects::WRITES)
    }
}

const CALLS: OpcodeSet = OpcodeSet::of(&[Opcode::Call]);

/// Whether nothing outside the module can name the symbol, not even the host.
fn is_private(module: &Module, id: SymbolId) -> bool {
    let symbol = &module.symbols[id];
    let is_open = |variable| super::objects::is_dynamic_shared(variable) || variable.externally_initialized;
    symbol.linkage == raddle_ir::Linkage::Internal
        && module.defines(id)
        && !module.is_pinned(id)
        && !symbol.variable().is_some_and(is_open)
}
