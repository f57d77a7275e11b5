//! The top level of a module: as a decoder finds it, and then as symbols.

use std::ops::Range;
use std::sync::Arc;

use raddle_base::{Position, Result, Table};
use raddle_ir::{
    AddressSpace, Callee, Effects, Entity, FunctionInfo, LaunchBounds, Layout, Linkage, Module, Placement, Startup,
    Symbol, SymbolId, Target, Variable, VariableKind,
};

use crate::attributes::{self, Attributes, Code, Formal, Marks};
use crate::constants::{Constant, Evaluator, Operand, Operation, Tables, Term};
use crate::limits::{self, Fuel};
use crate::lower::{self, Builtin};
use crate::types::{Shape, Ty};
use crate::{data_layout, initializer};

raddle_base::id!(
    /// A [`Global`] of a module.
    pub GlobalId, "global"
);

pub type Globals = Table<GlobalId, Global>;

/// Anything that has a name with `@`.
pub struct Global {
    /// Empty if it has only a number. It moves to the symbol, once there is one.
    pub name: String,
    pub linkage: Linkage,
    pub space: AddressSpace,
    pub position: Position,
    pub kind: GlobalKind,
    pub is_hidden: bool,
    pub section: Option<Box<str>>,
    /// None for an alias, for what is built in, and for a declaration whose type is not supported.
    pub symbol: SymbolId,
}

pub enum GlobalKind {
    /// Mentioned, and not declared so far.
    Unknown,
    Function(Prototype),
    Variable(Storage),
    Alias(Operand),
}

/// All of a function but its body.
pub struct Prototype {
    pub result: Formal,
    pub params: Vec<Formal>,
    pub is_variadic: bool,
    pub attributes: Attributes,
    pub is_kernel: bool,
    pub bounds: LaunchBounds,
    pub body: Option<Body>,
    /// What a call that agrees with this prototype runs. [`Unit::finish`] fills it in, if the types allow.
    pub callee: Option<Arc<Callee>>,
    /// How a call is expanded, if it is an intrinsic that the IR spells otherwise.
    pub builtin: Option<Builtin>,
}

/// Where a body is in the input.
#[derive(Default)]
pub struct Body {
    pub bytes: Range<usize>,
    /// In text, where the name of each parameter is, if it has one.
    pub param_names: Vec<Option<usize>>,
    /// In bitcode, the width of the number that starts each entry of its block.
    pub entry_width: u32,
    /// For an exported alias, which has no body in the input: the function that it calls.
    pub forwards_to: Option<GlobalId>,
}

/// A global variable.
pub struct Storage {
    pub ty: Ty,
    /// Zero for that of its type.
    pub align: u32,
    pub kind: VariableKind,
    pub is_constant: bool,
    pub externally_initialized: bool,
    pub thread_local: bool,
    pub initializer: Option<Operand>,
}

/// A function with a body.
pub struct Definition {
    pub global: GlobalId,
    pub symbol: SymbolId,
    pub body: Body,
}

/// The top level of a module. A decoder fills in what it reads, and [`Self::finish`] makes the symbols.
#[derive(Default)]
pub struct Unit {
    /// It has no bodies.
    pub module: Module,
    pub tables: Tables,
    pub globals: Globals,
    /// By rising symbol.
    pub definitions: Vec<Definition>,
    /// Where the data layout or the triple is given.
    pub target_position: Position,
    /// Whether `!llvm.ident` names a compiler that means LLVM IR, whatever `!nvvmir.version` says.
    pub has_llvm_producer: bool,
    /// Whether bodies get their variables described.
    pub is_for_debugger: bool,
}

/// Whose rules give a module its meaning, where the same words mean two things.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// An atomic operation with no scope has the system's, and only what is marked `contract` may fuse.
    Llvm,
    /// The target decides on an atomic operation with no scope, and all arithmetic may fuse.
    Nvvm,
}

impl Global {
    pub fn new(name: String, position: Position, kind: GlobalKind) -> Self {
        Self {
            name,
            linkage: Linkage::External,
            space: AddressSpace::GENERIC,
            position,
            kind,
            is_hidden: false,
            section: None,
            symbol: SymbolId::NONE,
        }
    }
}

impl Prototype {
    pub fn new(result: Formal, params: Vec<Formal>, is_variadic: bool) -> Self {
        let (attributes, bounds) = Default::default();
        Self {
            result,
            params,
            is_variadic,
            attributes,
            is_kernel: false,
            bounds,
            body: None,
            callee: None,
            builtin: None,
        }
    }
}

/// The address space with this number.
pub fn address_space(number: u64) -> Result<AddressSpace> {
    let Some(space) = AddressSpace::new(number) else { refuse!("address space {number} is not supported") };
    Ok(space)
}

/// Bytes of the input as a string. `what` is for the error.
pub fn utf8(bytes: impl Into<Vec<u8>>, what: &str) -> Result<String> {
    String::from_utf8(bytes.into()).or_else(|_| refuse!("{what} must be UTF-8"))
}

impl Unit {
    /// Makes the symbols. `order` has every global, as the input declares them, and the input has `size` bytes.
    ///
    /// Variables come before functions, as they do in bitcode.
    pub fn finish(&mut self, order: &[GlobalId], size: usize) -> Result<()> {
        data_layout::adopt(&mut self.module.data_layout, &self.module.triple, &mut self.tables.types)
            .map_err(|error| error.or_at(self.target_position))?;
        if self.has_llvm_producer {
            self.module.nvvm_version.clear();
        }
        self.module.symbols.reserve(order.len());
        self.module.bodies.reserve(order.len());
        let mut fuel = Fuel::for_input(size);
        let mut room = limits::INITIALIZED_BYTES;
        self.for_each(order, Self::add_variable)?;
        self.for_each(order, |unit, id| unit.add_function(id, &mut fuel))?;
        self.for_each(order, |unit, id| unit.export_alias(id, &mut fuel))?;
        self.for_each(order, |unit, id| unit.initialize(id, &mut fuel, &mut room))
    }

    fn for_each(&mut self, ids: &[GlobalId], mut step: impl FnMut(&mut Self, GlobalId) -> Result<()>) -> Result<()> {
        ids.iter().try_for_each(|&id| step(self, id).map_err(|error| error.or_at(self.globals[id].position)))
    }

    fn add_variable(&mut self, id: GlobalId) -> Result<()> {
        let global = &self.globals[id];
        let GlobalKind::Variable(storage) = &global.kind else { return Ok(()) };
        if global.name.starts_with("llvm.") {
            return Ok(());
        }
        let types = &mut self.tables.types;
        let layout = match types.object_layout(storage.ty, storage.align) {
            Err(_) if storage.initializer.is_none() && types.shape(storage.ty) == Some(Shape::Opaque) => {
                Layout { size: 0, align: storage.align.max(1) }
            }
            Err(_) if storage.initializer.is_none() => return Ok(()),
            layout => layout?,
        };
        let Storage { kind, is_constant, externally_initialized, thread_local, .. } = *storage;
        let space = global.space;
        let variable =
            Variable { space, layout, kind, is_constant, externally_initialized, thread_local, initializer: None };
        self.add_symbol(id, Entity::Variable(variable));
        Ok(())
    }

    fn add_function(&mut self, id: GlobalId, fuel: &mut Fuel) -> Result<()> {
        let global = &mut self.globals[id];
        let GlobalKind::Function(prototype) = &mut global.kind else { return Ok(()) };
        let is_intrinsic = global.name.starts_with("llvm.");
        if is_intrinsic && prototype.body.is_some() {
            refuse!("an intrinsic cannot have a body");
        }
        prototype.builtin = match prototype.body {
            None if is_intrinsic => Builtin::named(&global.name),
            None => Builtin::of_headers(&global.name),
            Some(_) => None,
        };
        if prototype.builtin.is_some() {
            return Ok(());
        }
        let fixed = prototype.is_variadic.then_some(prototype.params.len());
        let params = prototype.params.iter().copied();
        let signature = match attributes::signature(&mut self.tables.types, prototype.result, params, fixed) {
            Err(_) if prototype.body.is_none() => return Ok(()),
            signature => Arc::new(signature.map_err(|error| error.in_function(&global.name))?),
        };
        fuel.spend(signature.params.iter().chain(&signature.result).map(|param| param.len()).sum())?;
        let Prototype { attributes, is_kernel, bounds, .. } = *prototype;
        if is_intrinsic {
            prototype.callee = Some(Arc::new(lower::intrinsic(&global.name, signature, attributes)));
            return Ok(());
        }
        if is_kernel || global.linkage != Linkage::Internal {
            let mut passed = signature.param_types().chain(signature.result_types());
            passed
                .try_for_each(|ty| self.tables.types.check_long(ty))
                .map_err(|error| error.in_function(&global.name))?;
        }
        let effects = attributes.effects(Code::Function) | Effects::READS.when(signature.passes_by_value());
        let callee =
            Callee { target: Target::Function, signature: signature.clone(), effects, inlining: Default::default() };
        prototype.callee = Some(Arc::new(callee));
        let body = prototype.body.take();
        if body.is_some() && attributes.flushes_floats() {
            self.module.set_reflect("__CUDA_FTZ", 1);
        }
        let info = FunctionInfo {
            is_kernel,
            inlining: attributes.inlining(),
            effects,
            argument_memory_only: attributes.marks.contains(Marks::ARGUMENT_MEMORY_ONLY | Marks::NO_SYNC),
            bounds,
            ..FunctionInfo::new(signature)
        };
        let symbol = self.add_symbol(id, Entity::Function(info));
        self.definitions.extend(body.map(|body| Definition { global: id, symbol, body }));
        Ok(())
    }

    /// Within its module an alias is its aliasee. Other modules get a function of its name that calls that.
    fn export_alias(&mut self, id: GlobalId, fuel: &mut Fuel) -> Result<()> {
        let alias = &self.globals[id];
        let GlobalKind::Alias(aliasee) = alias.kind else { return Ok(()) };
        if alias.linkage.is_discardable() {
            return Ok(());
        }
        let Some(target) = self.global_behind(aliasee) else { return Ok(()) };
        let Some(model) = self.prototype(target).filter(|model| !model.is_kernel && !model.is_variadic) else {
            let name = alias.name.escape_debug();
            refuse!("the alias `{name}` cannot be exported: it must name a device function that is not variadic");
        };
        let body = Some(Body { forwards_to: Some(target), ..Body::default() });
        let prototype = Prototype { body, ..Prototype::new(model.result, model.params.clone(), false) };
        let function = Global::new(alias.name.clone(), alias.position, GlobalKind::Function(prototype));
        let function = self.globals.push(Global { linkage: alias.linkage, is_hidden: alias.is_hidden, ..function });
        self.add_function(function, fuel)
    }

    fn add_symbol(&mut self, id: GlobalId, entity: Entity) -> SymbolId {
        let mut name = std::mem::take(&mut self.globals[id].name);
        if name.is_empty() {
            name = format!("{UNNAMED}{}", self.module.symbols.len());
        }
        let Global { linkage, position, is_hidden, ref section, .. } = self.globals[id];
        let mut symbol = Symbol::new(name, linkage, position, entity);
        // PTX has neither.
        if (is_hidden || section.is_some()) && !self.module.triple.starts_with("nvptx") {
            let section = section.as_deref().filter(|&name| !matches!(name, "" | "llvm.metadata")).map(String::from);
            symbol.placement = Some(Box::new(Placement { is_hidden, section, ..Placement::default() }));
        }
        self.globals[id].symbol = self.module.add(symbol, None);
        self.globals[id].symbol
    }

    fn initialize(&mut self, id: GlobalId, fuel: &mut Fuel, room: &mut u64) -> Result<()> {
        let global = &self.globals[id];
        let GlobalKind::Variable(Storage { ty, initializer: Some(value), .. }) = global.kind else { return Ok(()) };
        if value.ty != ty {
            refuse!("an initializer must have the type of its variable");
        }
        let mut evaluator = Evaluator { globals: &self.globals, tables: &mut self.tables, fuel };
        let len = evaluator.tables.types.len(ty).filter(|_| matches!(value.term, Term::Constant(_))).unwrap_or(0);
        match global.name.as_str() {
            "llvm.used" | "llvm.compiler.used" => {
                for index in 0..len {
                    let element = self.tables.element(value, index)?;
                    if let Some(symbol) = self.global_behind(element).and_then(|id| self.globals[id].symbol.some()) {
                        self.module.symbols[symbol].used = true;
                    }
                }
            }
            "llvm.global_ctors" | "llvm.global_dtors" if len > 0 && self.module.is_for_gpu() => {
                refuse!("`{}` is not supported, unless the module's triple is the host's", global.name)
            }
            "llvm.global_ctors" => self.add_startup(Startup::Constructors, value, len)?,
            "llvm.global_dtors" => self.add_startup(Startup::Destructors, value, len)?,
            _ if global.symbol == SymbolId::NONE => {}
            _ => {
                let image = initializer::build(&mut evaluator, value, room)?;
                if let Entity::Variable(variable) = &mut self.module.symbols[global.symbol].entity {
                    variable.initializer = Some(image);
                }
            }
        }
        Ok(())
    }

    /// Each of the `len` entries is a priority, a function, and perhaps a global that must be defined for it to run.
    fn add_startup(&mut self, list: Startup, entries: Operand, len: u64) -> Result<()> {
        for index in 0..len {
            let entry = self.tables.element(entries, index)?;
            let Some(fields @ 2..=3) = self.tables.types.len(entry.ty) else {
                refuse!("a constructor or destructor needs a priority and a function")
            };
            let (priority, function) = (self.tables.element(entry, 0)?, self.tables.element(entry, 1)?);
            if self.tables.literal(function) == Some(0) {
                break;
            }
            let function = self.global_behind(function).filter(|&id| self.prototype(id).is_some());
            let symbol = function.and_then(|id| self.globals[id].symbol.some());
            let Some((priority, symbol)) = self.tables.literal(priority).zip(symbol) else {
                refuse!("a constructor or destructor needs a priority and a function")
            };
            let key = self.tables.element(entry, fields - 1)?;
            let key = self.global_behind(key).map(|id| &self.globals[id].kind);
            if !matches!(key, Some(GlobalKind::Variable(Storage { initializer: None, .. }))) {
                self.module.add_startup(list, priority as u32, symbol);
            }
        }
        Ok(())
    }

    /// The function or variable that a constant names, through casts and aliases.
    pub fn global_behind(&self, mut operand: Operand) -> Option<GlobalId> {
        for _ in 0..limits::NESTING {
            operand = match operand.term {
                Term::Global(id) => match self.globals[id].kind {
                    GlobalKind::Alias(aliasee) => aliasee,
                    _ => return Some(id),
                },
                term => match &**self.tables.constant(term)? {
                    Constant::Expression(Operation::Cast(..) | Operation::Index(..), operands) => *operands.first()?,
                    _ => return None,
                },
            };
        }
        None
    }

    #[inline]
    pub fn dialect(&self) -> Dialect {
        if self.module.nvvm_version.is_empty() { Dialect::Llvm } else { Dialect::Nvvm }
    }

    #[inline]
    pub fn prototype(&self, id: GlobalId) -> Option<&Prototype> {
        if let GlobalKind::Function(prototype) = &self.globals[id].kind { Some(prototype) } else { None }
    }

    pub fn name(&self, id: GlobalId) -> &str {
        let global = &self.globals[id];
        global.symbol.some().map_or(&global.name, |symbol| &self.module.symbols[symbol].name)
    }
}

/// How the name of a global that has none starts.
const UNNAMED: &str = "__raddle_unnamed_";
