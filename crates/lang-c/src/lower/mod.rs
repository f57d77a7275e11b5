//! Turns a tree into SSA. It starts from what the file exports, and makes a symbol of whatever live code names.
//! With all symbols there, the functions are lowered on threads.

mod abi;
mod assembly;
mod body;
mod builtins;
mod calls;
mod checks;
mod control;
mod data;
mod debug;
mod initializers;
mod instruments;
mod operators;
mod order;
mod placement;
mod places;
mod scopes;
mod wide_vectors;

use std::rc::Rc;
use std::sync::Arc;

use raddle_base::{Id, Table, parallel};
use raddle_ir::checks::Checks;
use raddle_ir::instrument::{Counted, Instrument};
use raddle_ir::{
    AddressSpace, FunctionInfo, Inlining, Linkage, Module, Symbol, SymbolId, Type, TypeTag, Variable, VariableKind,
};
use raddle_syntax::{NodeId, TokenId, Views};
use rustc_hash::FxHashMap;

use crate::diagnostics::{Diagnostic, Severity};
use crate::entities::{EntityId, Marks, Role};
use crate::preprocess::Origins;
use crate::types::{Length, Shape, Ty};
use crate::unit::{Kind, Traits, Unit};
use crate::{Options, constexpr, mangle, outline};

type Lowered<T> = Result<T, Diagnostic>;

struct Program<'a> {
    unit: &'a Unit,
    views: &'a Views,
    origins: &'a Origins,
    options: &'a Options,
    module: Module,
    symbols: Table<EntityId, SymbolId>,
    by_name: FxHashMap<String, SymbolId>,
    /// The definitions that have a symbol, and are yet to be lowered.
    pending: Vec<EntityId>,
    signatures: FxHashMap<Ty, Arc<raddle_ir::Signature>>,
    images: constexpr::Images,
    counters: Option<SymbolId>,
}

/// What one thread has worked out.
#[derive(Default)]
struct Memo {
    /// How each type of function is called, where the call's arguments add nothing.
    conventions: FxHashMap<Ty, Rc<abi::Convention>>,
    tags: FxHashMap<Type, Arc<TypeTag>>,
}

/// What comes with a module: see [`Compiled`](crate::Compiled).
#[derive(Default)]
pub struct Extras {
    pub lowered_names: Vec<String>,
    pub counted: Counted,
    pub checks: Option<usize>,
}

pub fn module(unit: &Unit, views: &Views, origins: &Origins, options: &Options) -> Lowered<(Module, Extras)> {
    let mut module = if unit.is_cpp() { Module::for_gpu() } else { Module::for_host() };
    let (mut counted, mut counters) = (Counted::new(), None);
    if let Instrument::Counts(name) = &options.instrument {
        counted = unit.tree.ids().map(|node| (outline::anchor(unit, origins, node), None)).collect();
        counters = Some(module.add_counters(name, counted.len()));
    }
    let mut program = Program {
        unit,
        views,
        origins,
        options,
        module: Module { assembly: assembly::outer(unit, origins), ..module },
        counters,
        symbols: Table::filled(unit.entities.len(), SymbolId::NONE),
        by_name: FxHashMap::default(),
        pending: Vec::new(),
        signatures: FxHashMap::default(),
        images: FxHashMap::default(),
    };
    let defined =
        unit.entities.iter().filter(|(_, entity)| entity.role != Role::Local && entity.definition != NodeId::NONE);
    for (id, _) in defined.filter(|(_, entity)| !views.dead.contains(entity.definition) && entity.name.some().is_some())
    {
        program.symbol(id);
    }
    program.declare_complex_helpers();
    let bodies = program.pending.iter().map(|&id| &unit.entities[id]).filter(|it| it.role == Role::Function);
    let bodies = Vec::from_iter(bodies.map(|entity| entity.definition));
    let threads = parallel::threads_for(bodies.iter().map(|&it| unit.tree.range(it).len()).sum(), options.threads);
    let mut undeclared = parallel::map(threads, bodies, |(), body| program.undeclared(body, body.index())).into_iter();
    let (mut done, mut functions, mut memo) = (0, Vec::new(), Memo::default());
    while let Some(&entity) = program.pending.get(done) {
        let definition = unit.entities[entity].definition;
        assert!(definition == NodeId::NONE || !views.dead.contains(definition), "live code names a dead definition");
        if unit.entities[entity].role == Role::Function {
            match undeclared.next() {
                Some(named) => named.into_iter().for_each(|it| _ = program.symbol(it)),
                None => program.declare_within(definition, definition.index()),
            }
            functions.push(entity);
        } else {
            program.define_variable(entity, &mut memo)?;
        }
        done += 1;
    }
    if unit.has_avx && !unit.is_cpp() {
        program.refuse_wide_vectors()?;
    }
    let nodes = functions.iter().map(|&id| unit.tree.range(unit.entities[id].definition).len()).sum();
    let (types, mut descriptions) = (options.describes.then(|| debug::Types::of(&program)), Vec::new());
    let lower = |memo: &mut Memo, id| {
        body::function(&program, memo, id, types.as_ref()).map(|body| (program.symbols[id], body))
    };
    for lowered in parallel::map(parallel::threads_for(nodes, options.threads), functions, lower) {
        let (symbol, body::Finished { function: body, is_entered_twice, counters, description }) = lowered?;
        descriptions.extend(description);
        counters.into_iter().for_each(|(node, counter)| counted[node.index()].1 = Some(counter));
        program.module.bodies[symbol] = Some(body);
        if let (true, raddle_ir::Entity::Function(info)) =
            (is_entered_twice, &mut program.module.symbols[symbol].entity)
        {
            // Its callers' variables would be as unsafe as its own.
            info.inlining = Inlining::Never;
        }
    }
    types.iter().for_each(|types| program.describe_statics(types, &descriptions));
    if !unit.is_cpp() {
        program.add_aliases()?;
        program.add_startup();
        program.keep_for_assembly();
    }
    let symbols = Vec::from_iter(unit.name_expressions.iter().map(|&entity| program.symbol(entity)));
    let lowered_names = symbols.into_iter().map(|symbol| program.module.symbols[symbol].name.clone()).collect();
    let locate = |position| origins.line(position).map(|line| (line.file, line.number, line.column));
    let is_checked = options.host.checks != Checks::NONE && !unit.is_cpp();
    let checks = is_checked.then(|| raddle_ir::checks::lower(&mut program.module, options.host.checks, locate));
    Ok((program.module, Extras { lowered_names, counted, checks }))
}

impl Program<'_> {
    #[cold]
    fn error(&self, token: TokenId, message: String) -> Diagnostic {
        Diagnostic::new(Severity::Error, self.unit.token(token), message)
    }

    #[inline]
    fn symbol(&mut self, id: EntityId) -> SymbolId {
        self.symbols[id].some().unwrap_or_else(|| self.add_symbol(id))
    }

    /// Declarations with one name share a symbol, whatever their types. A definition has the last word on it.
    fn add_symbol(&mut self, id: EntityId) -> SymbolId {
        let (unit, entity) = (self.unit, &self.unit.entities[id]);
        let is_defined = (entity.definition != NodeId::NONE && !self.wraps_itself(id)) || entity.name.some().is_none();
        let mut name = match (entity.label(), entity.name.some()) {
            (Some(label), _) => label.to_owned(),
            (None, Some(_)) => mangle::symbol(unit, id),
            (None, None) => format!("$literal{}", self.module.symbols.len()),
        };
        let known = self.by_name.get(&name).copied();
        let is_local = entity.extra.as_ref().is_some_and(|extra| extra.owner.is_some());
        let is_taken = known
            .is_some_and(|known| is_defined && (is_local || self.module.symbols[known].linkage != Linkage::External));
        if is_taken || (is_local && !unit.is_cpp()) {
            name = format!("{name}${}", self.module.symbols.len());
        }
        let position = self.origins.position(unit.token(entity.token));
        let symbol = Symbol {
            name,
            linkage: self.linkage(id, is_defined),
            used: entity.is(Marks::USED) && is_defined,
            position,
            entity: self.describe(id),
            placement: self.placement(id, is_defined),
            description: None,
        };
        self.symbols[id] = match self.by_name.get(&symbol.name) {
            Some(&known) if is_defined => {
                self.module.symbols[known] = symbol;
                known
            }
            Some(&known) => known,
            None => {
                let name = symbol.name.clone();
                *self.by_name.entry(name).or_insert(self.module.add(symbol, None))
            }
        };
        self.pending.extend(is_defined.then_some(id));
        self.symbols[id]
    }

    /// Whether this is a body only for inlining, whose symbol has a second name. glibc's call the real function by that
    /// name, and would seem to call themselves.
    fn wraps_itself(&self, id: EntityId) -> bool {
        let (unit, entity) = (self.unit, &self.unit.entities[id]);
        if !entity.is(Marks::GNU_INLINE) || self.linkage(id, true) != Linkage::AvailableExternally {
            return false;
        }
        let symbol = |id| {
            let entity = &unit.entities[id];
            entity.label().map_or_else(|| unit.names.text(entity.name), str::as_bytes)
        };
        let mut others = unit.entities.iter().filter(|&(other, it)| it.role == Role::Function && other != id);
        others.any(|(other, it)| it.label().or(entity.label()).is_some() && symbol(other) == symbol(id))
    }

    /// A function of the C library or of the compiler's run time.
    fn external(&mut self, name: &str, signature: &Arc<raddle_ir::Signature>) -> SymbolId {
        *self.by_name.entry(name.into()).or_insert_with(|| {
            let effects = abi::effects(self.unit);
            let entity = raddle_ir::Entity::Function(FunctionInfo { effects, ..FunctionInfo::new(signature.clone()) });
            self.module.add(Symbol::new(name.into(), Linkage::External, Default::default(), entity), None)
        })
    }

    fn linkage(&self, id: EntityId, is_defined: bool) -> Linkage {
        let entity = &self.unit.entities[id];
        match () {
            _ if entity.is(Marks::WEAK) => Linkage::Weak,
            _ if !is_defined => Linkage::External,
            _ if entity.is(Marks::STATIC) && !entity.is(Marks::KERNEL) => Linkage::Internal,
            _ if self.options.host.shares_tentatives && !entity.is(Marks::DEFINED | Marks::THREAD_LOCAL) => {
                Linkage::Common
            }
            _ if self.unit.is_exported(id) || entity.is(Marks::KERNEL) => Linkage::External,
            _ if self.unit.is_cpp() => Linkage::Internal,
            _ => Linkage::AvailableExternally,
        }
    }

    fn describe(&mut self, id: EntityId) -> raddle_ir::Entity {
        let (unit, entity) = (self.unit, &self.unit.entities[id]);
        if entity.role == Role::Function {
            let inlining = match () {
                _ if entity.is(Marks::NO_INLINE) => Inlining::Never,
                _ if entity.is(Marks::ALWAYS_INLINE | Marks::BUILT_IN) => Inlining::Always,
                _ if entity.is(Marks::INLINE | Marks::METHOD) => Inlining::Hint,
                _ => Inlining::Default,
            };
            let (is_kernel, bounds) =
                (entity.is(Marks::KERNEL), entity.extra.as_ref().map(|extra| extra.bounds).unwrap_or_default());
            let make = || abi::own_convention(unit, id).callee.signature.clone();
            let signature = if abi::is_by_type(unit, id) {
                self.signatures.entry(entity.ty).or_insert_with(make).clone()
            } else {
                make()
            };
            return raddle_ir::Entity::Function(FunctionInfo {
                is_kernel,
                inlining,
                bounds,
                effects: abi::effects(unit),
                ..FunctionInfo::new(signature)
            });
        }
        // An array that is never completed has one element, or none if it is defined elsewhere.
        let mut layout = match unit.types.shape(entity.ty) {
            Shape::Array(element, Length::Unknown) => {
                unit.types.layout(element).map(|it| it.array((entity.definition != NodeId::NONE).into()))
            }
            _ => unit.types.layout(entity.ty),
        }
        .unwrap_or(raddle_ir::Layout::EMPTY);
        layout.align = layout.align.max(entity.extra.as_ref().map_or(1, |extra| extra.align));
        let space = match () {
            _ if !unit.is_cpp() => AddressSpace::GENERIC,
            _ if entity.is(Marks::SHARED) => AddressSpace::SHARED,
            _ if entity.is(Marks::CONSTANT) => AddressSpace::CONSTANT,
            _ => AddressSpace::GLOBAL,
        };
        if entity.is(Marks::SHARED) && entity.is(Marks::EXTERN) {
            layout.align = layout.align.max(16);
        }
        let is_string = entity.name.some().is_none() && entity.definition == NodeId::NONE;
        let is_constant = is_string || (unit.types.is_immutable(entity.ty) && !entity.is(Marks::SHARED));
        raddle_ir::Entity::Variable(Variable {
            space,
            layout,
            kind: if entity.is(Marks::MANAGED) { VariableKind::Managed } else { VariableKind::Plain },
            is_constant,
            externally_initialized: unit.is_cpp() && !is_constant && !entity.is(Marks::SHARED),
            thread_local: entity.is(Marks::THREAD_LOCAL),
            initializer: None,
        })
    }

    /// Makes a symbol of all that the nodes of a subtree name, up to `end`.
    fn declare_within(&mut self, root: NodeId, end: usize) {
        self.undeclared(root, end).into_iter().for_each(|named| _ = self.symbol(named));
    }

    /// What those nodes name that has no symbol yet. An intrinsic that is only called needs none.
    fn undeclared(&self, root: NodeId, end: usize) -> Vec<EntityId> {
        let (unit, mut undeclared) = (self.unit, Vec::new());
        for step in order::steps(unit, self.views, unit.tree[root].first.index()..end).into_iter().rev() {
            if let order::Step::Node(node) = step
                && unit.tree[node].kind == Kind::Name
                && let named = EntityId(unit.tree[node].links[0])
                && self.symbols[named] == SymbolId::NONE
                && !unit.has(node, Traits::CONSTANT)
                && unit.entities[named].role != Role::Local
                && !(unit.has(node, Traits::CALLED) && calls::is_intrinsic(unit, named))
            {
                undeclared.push(named);
            }
        }
        undeclared
    }

    /// The functions of the run time that multiply and divide complex numbers.
    fn declare_complex_helpers(&mut self) {
        for ty in [Type::F32, Type::F64, Type::F80]
            .into_iter()
            .filter(|_| self.unit.types.has_complex() && !self.unit.is_cpp())
        {
            for (name, signature) in
                [false, true].into_iter().filter_map(|divides| operators::complex_helper(ty, divides))
            {
                self.external(&name, &Arc::new(signature));
            }
        }
    }

    fn define_variable(&mut self, entity: EntityId, memo: &mut Memo) -> Lowered<()> {
        let initializer = self.initializer(entity, memo)?;
        if let raddle_ir::Entity::Variable(variable) = &mut self.module.symbols[self.symbols[entity]].entity {
            // An initializer may fill a last member of no fixed length.
            variable.layout.size = variable.layout.size.max(initializer.bytes.len() as u64);
            variable.initializer = Some(initializer);
        }
        Ok(())
    }
}
