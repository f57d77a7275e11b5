//! Modules: the symbols of a program, and the bodies of its functions.

use std::sync::Arc;

use raddle_base::{Position, Table, View};

use crate::{AddressSpace, Effects, Function, Inlining, Layout, Signature, Type};

raddle_base::id!(
    /// A [`Symbol`] of a module.
    pub SymbolId, "symbol"
);

/// The symbols of a module. Work on one function reads them, and never changes them.
pub type Symbols = Table<SymbolId, Symbol>;

/// A program, or a part of one.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The target triple, or nothing.
    pub triple: String,
    /// The data layout as the input spelled it, or nothing.
    pub data_layout: String,
    /// Module-level inline assembly.
    pub assembly: String,
    /// The numbers of `!nvvmir.version`: the IR's major and minor version, then perhaps those of debug metadata.
    /// There are none unless all of the module is NVVM IR, so they also tell the dialect that it is printed in.
    pub nvvm_version: Vec<u32>,
    /// Values for `__nvvm_reflect` that the module sets itself, such as `__CUDA_FTZ` from its flags.
    pub reflect: Vec<(String, u32)>,
    /// Functions and variables, in the input's order. Their names differ. Intrinsics are not among them.
    pub symbols: Symbols,
    /// For each symbol, its body if it is a defined function.
    pub bodies: Table<SymbolId, Option<Function>>,
}

/// A function or a variable.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// Its name, unquoted.
    pub name: String,
    /// Who else sees it.
    pub linkage: Linkage,
    /// Whether it stays even if nothing refers to it: it is in `llvm.used` or `llvm.compiler.used`.
    pub used: bool,
    /// Where it is defined or declared.
    pub position: Position,
    /// What it is.
    pub entity: Entity,
    /// What an object file says of it besides, if anything.
    pub placement: Option<Box<Placement>>,
    /// Which variable of the source it is, for a debugger.
    pub description: Option<Box<crate::debug::Within>>,
}

/// How a symbol stands in an object file for the host.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Placement {
    /// Whether it is private to the program or the shared library that it is linked into.
    pub is_hidden: bool,
    /// The section that it must go in.
    pub section: Option<String>,
    /// The alignment of a function's code, or zero.
    pub align: u32,
    /// Its other names. It is then [`Symbol::used`].
    pub aliases: Vec<Alias>,
}

/// Another name of a symbol, for other modules.
#[derive(Clone, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub struct Alias {
    pub name: String,
    pub linkage: Linkage,
    pub is_hidden: bool,
}

/// The lists of functions that the host calls around `main`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Startup {
    Constructors,
    Destructors,
}

/// Who sees a symbol, and what happens when two modules define it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Linkage {
    External,
    /// LLVM's `internal` and `private`.
    Internal,
    /// Dropped if unused, and any definition will do: `linkonce_odr`.
    LinkOnce,
    /// Kept if unused, and any definition will do.
    WeakOdr,
    /// Another module may define it differently: `weak`, `linkonce` and, for a declaration, `extern_weak`.
    Weak,
    Common,
    /// A copy of a definition that is elsewhere, only to be inlined.
    AvailableExternally,
}

impl Linkage {
    /// Whether a definition that nothing in the module uses may go.
    pub fn is_discardable(self) -> bool {
        matches!(self, Self::Internal | Self::LinkOnce | Self::AvailableExternally)
    }

    /// Whether the program may end up with a definition that behaves differently from this one.
    pub fn is_replaceable(self) -> bool {
        matches!(self, Self::Weak | Self::Common)
    }
}

/// What a symbol names.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Entity {
    Function(FunctionInfo),
    Variable(Variable),
}

/// What is known of a function, with or without its body.
#[derive(Clone, Debug)]
pub struct FunctionInfo {
    /// Its parameters and its result.
    pub signature: Arc<Signature>,
    /// Whether the host launches it.
    pub is_kernel: bool,
    /// The user's wish.
    pub inlining: Inlining,
    /// What a call of it may do.
    pub effects: Effects,
    /// Whether it touches only the objects that its arguments point into, and synchronizes with no thread.
    /// A pass that puts the address of a variable in place of a parameter must clear this.
    pub argument_memory_only: bool,
    /// How a kernel may be launched.
    pub bounds: LaunchBounds,
}

impl FunctionInfo {
    /// A device function of which only the signature is known.
    pub fn new(signature: Arc<Signature>) -> Self {
        Self {
            signature,
            is_kernel: false,
            inlining: Inlining::Default,
            effects: Effects::ALL,
            argument_memory_only: false,
            bounds: LaunchBounds::default(),
        }
    }
}

/// Whether a call of the C library's function with this name may return again later, as that of `setjmp` does.
pub fn returns_twice(name: &[u8]) -> bool {
    let stem = &name[name.iter().take_while(|&&byte| byte == b'_').count()..];
    matches!(stem, b"setjmp" | b"sigsetjmp" | b"savectx" | b"vfork" | b"getcontext")
}

/// How a kernel may be launched. Zero means that the input does not say.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct LaunchBounds {
    /// `maxntid`, for x, y and z.
    pub max_threads: [u32; 3],
    /// `reqntid`, for x, y and z.
    pub required_threads: [u32; 3],
    /// `cluster_dim`, for x, y and z.
    pub cluster_dimensions: [u32; 3],
    /// Whether it must be launched in clusters: it has a `cluster_dim`, even one of zeros.
    pub explicit_cluster: bool,
    /// `blocksareclusters`.
    pub blocks_are_clusters: bool,
    /// `minctasm`.
    pub min_blocks: u32,
    /// `maxnreg`.
    pub max_registers: u32,
    /// `maxclusterrank`, which NVVM IR calls `cluster_max_blocks`.
    pub max_cluster_blocks: u32,
}

impl LaunchBounds {
    /// These bounds, with those of `other` for what they do not say.
    pub fn or(self, other: Self) -> Self {
        let either = |ours, theirs| if ours == 0 { theirs } else { ours };
        let axes = |ours: [u32; 3], theirs: [u32; 3]| [0, 1, 2].map(|axis| either(ours[axis], theirs[axis]));
        Self {
            max_threads: axes(self.max_threads, other.max_threads),
            required_threads: axes(self.required_threads, other.required_threads),
            cluster_dimensions: axes(self.cluster_dimensions, other.cluster_dimensions),
            explicit_cluster: self.explicit_cluster || other.explicit_cluster,
            blocks_are_clusters: self.blocks_are_clusters || other.blocks_are_clusters,
            min_blocks: either(self.min_blocks, other.min_blocks),
            max_registers: either(self.max_registers, other.max_registers),
            max_cluster_blocks: either(self.max_cluster_blocks, other.max_cluster_blocks),
        }
    }
}

/// A global variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The address space that it is declared in.
    pub space: AddressSpace,
    /// Its size and alignment.
    pub layout: Layout,
    /// Whether it is memory or an opaque reference.
    pub kind: VariableKind,
    /// Whether the program never writes it.
    pub is_constant: bool,
    /// Whether the host may set it before the program starts, so that its initializer says nothing certain.
    pub externally_initialized: bool,
    /// Whether each host thread has its own.
    pub thread_local: bool,
    /// Its first contents, unless it is only declared.
    pub initializer: Option<Initializer>,
}

impl Variable {
    /// Whether no running code can write it. The host may have.
    pub fn is_read_only(&self) -> bool {
        self.is_constant || self.space == AddressSpace::CONSTANT
    }
}

/// What a variable is, by its NVVM annotation.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum VariableKind {
    Plain,
    Managed,
    Texture,
    Surface,
    Sampler,
}

/// The first contents of a variable. The default is all zeros.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Initializer {
    /// Whether all of it is `undef` or `poison`. Undefined parts of a defined whole are zeros.
    pub is_undefined: bool,
    /// The first bytes. The rest are zeros, as are those under a relocation.
    pub bytes: Vec<u8>,
    /// The addresses in it, by rising offset.
    pub relocations: Vec<Relocation>,
}

/// Eight bytes of an initializer that hold an address.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Relocation {
    /// Where in the variable.
    pub offset: u64,
    /// Whose address.
    pub symbol: SymbolId,
    /// Added to the address.
    pub addend: i64,
    /// The space of the stored pointer. If it is not the symbol's own, the address is cast to it.
    pub space: AddressSpace,
}

impl Symbol {
    /// A symbol that is not marked in any way.
    pub fn new(name: String, linkage: Linkage, position: Position, entity: Entity) -> Self {
        Self { name, linkage, used: false, position, entity, placement: None, description: None }
    }

    /// Whether it is private to the program or the shared library that it is linked into.
    pub fn is_hidden(&self) -> bool {
        self.placement.as_ref().is_some_and(|placement| placement.is_hidden)
    }

    /// The section that it must go in.
    pub fn section(&self) -> Option<&str> {
        self.placement.as_ref()?.section.as_deref()
    }

    /// What is known of it, if it is a function.
    pub fn function(&self) -> Option<&FunctionInfo> {
        if let Entity::Function(info) = &self.entity { Some(info) } else { None }
    }

    /// What is known of it, if it is a variable.
    pub fn variable(&self) -> Option<&Variable> {
        if let Entity::Variable(variable) = &self.entity { Some(variable) } else { None }
    }

    /// Whether it is a kernel.
    pub fn is_kernel(&self) -> bool {
        self.function().is_some_and(|info| info.is_kernel)
    }

    /// The address space that it is declared in.
    pub fn space(&self) -> AddressSpace {
        self.variable().map_or(AddressSpace::GENERIC, |variable| variable.space)
    }

    /// The addresses in its initializer.
    pub fn relocations(&self) -> &[Relocation] {
        let initializer = self.variable().and_then(|variable| variable.initializer.as_ref());
        initializer.map_or(&[], |initializer| &initializer.relocations)
    }

    /// Renumbers the symbols in its initializer.
    pub fn remap_symbols(&mut self, map: impl Fn(SymbolId) -> SymbolId) {
        if let Entity::Variable(Variable { initializer: Some(initializer), .. }) = &mut self.entity {
            initializer.relocations.iter_mut().for_each(|relocation| relocation.symbol = map(relocation.symbol));
        }
    }
}

impl Module {
    /// Adds a symbol, with its body if it has one.
    pub fn add(&mut self, symbol: Symbol, body: Option<Function>) -> SymbolId {
        self.bodies.push(body);
        self.symbols.push(symbol)
    }

    /// Puts a pointer to a function in the section that the loader walks. From 65535 on, a priority says nothing.
    pub fn add_startup(&mut self, list: Startup, priority: u32, function: SymbolId) {
        let list = if list == Startup::Constructors { ".init_array" } else { ".fini_array" };
        let section = Some(if priority >= 65535 { list.into() } else { format!("{list}.{priority:05}") });
        let relocation = Relocation { offset: 0, symbol: function, addend: 0, space: AddressSpace::GENERIC };
        let pointer = Variable {
            space: AddressSpace::GENERIC,
            layout: Type::PTR.layout(),
            kind: VariableKind::Plain,
            is_constant: false,
            externally_initialized: false,
            thread_local: false,
            initializer: Some(Initializer { relocations: vec![relocation], ..Initializer::default() }),
        };
        let name = format!("$startup{}", self.symbols.len());
        let symbol = Symbol::new(name, Linkage::Internal, Position::NONE, Entity::Variable(pointer));
        let placement = Some(Box::new(Placement { section, ..Placement::default() }));
        self.add(Symbol { used: true, placement, ..symbol }, None);
    }

    /// The symbol with this name, by a linear search.
    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.symbols.iter().find_map(|(id, symbol)| (symbol.name == name).then_some(id))
    }

    /// Whether something that is out of sight may name the symbol, whatever its linkage: the host, or assembly.
    pub fn is_pinned(&self, id: SymbolId) -> bool {
        let symbol = &self.symbols[id];
        symbol.used || symbol.is_kernel() || (!self.assembly.is_empty() && self.assembly.contains(&symbol.name))
    }

    /// Whether the symbol has a body or an initializer.
    pub fn defines(&self, id: SymbolId) -> bool {
        self.bodies[id].is_some() || self.symbols[id].variable().is_some_and(|variable| variable.initializer.is_some())
    }

    /// The functions that have a body.
    pub fn functions(&self) -> impl Iterator<Item = (SymbolId, &Function)> {
        self.bodies.iter().filter_map(|(id, body)| Some((id, body.as_ref()?)))
    }

    /// Whether the module is for a GPU. One that names no target is.
    pub fn is_for_gpu(&self) -> bool {
        self.triple.is_empty() || self.triple.starts_with("nvptx")
    }

    /// Whether the module itself asks that single-precision operations flush subnormal numbers to zero.
    pub fn flushes_to_zero(&self) -> bool {
        self.reflect.iter().any(|(name, value)| name == "__CUDA_FTZ" && *value != 0)
    }

    /// Sets a value for `__nvvm_reflect`. Of two values for one name, the greater counts.
    pub fn set_reflect(&mut self, name: &str, value: u32) {
        match self.reflect.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = value.max(*old),
            None => self.reflect.push((name.into(), value)),
        }
    }

    /// The kernels, the exported definitions, the symbols marked used, and all that those refer to.
    pub fn needed(&self) -> View<SymbolId> {
        self.reachable_from(self.symbols.iter().filter_map(|(id, symbol)| {
            let is_exported = self.defines(id) && (symbol.is_kernel() || !symbol.linkage.is_discardable());
            (symbol.used || is_exported).then_some(id)
        }))
    }

    /// The symbols that `roots` refer to, directly or not, and the roots themselves.
    pub fn reachable_from(&self, roots: impl IntoIterator<Item = SymbolId>) -> View<SymbolId> {
        let mut reached = View::empty(self.symbols.len());
        let mut pending = Vec::from_iter(roots);
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(self.symbols[id].relocations().iter().map(|relocation| relocation.symbol));
                pending.extend(self.bodies[id].iter().flat_map(Function::referenced_symbols));
            }
        }
        reached
    }

    /// Keeps only the symbols of `kept`, which refer to no others, and renumbers them.
    pub fn retain(&mut self, kept: &View<SymbolId>) {
        let mut map = Table::filled(self.symbols.len(), SymbolId::NONE);
        kept.iter().zip(0..).for_each(|(old, new)| map[old] = SymbolId(new));
        let symbols = std::mem::take(&mut self.symbols).into_items();
        let bodies = std::mem::take(&mut self.bodies).into_items();
        for ((mut symbol, mut body), new) in symbols.into_iter().zip(bodies).zip(map.items()) {
            if *new != SymbolId::NONE {
                symbol.remap_symbols(|id| map[id]);
                body.iter_mut().for_each(|body| body.remap_symbols(|id| map[id]));
                self.add(symbol, body);
            }
        }
    }
}
