//! What names stand for.

use raddle_ir::LaunchBounds;
use raddle_syntax::{Name, NodeId, TokenId};

use crate::types::{Argument, Ty};

raddle_base::id!(pub EntityId, "entity");
raddle_base::id!(
    /// A scope that outlasts its text: a namespace, a struct, an enum, or the arguments of a template.
    pub ScopeId, "scope"
);
raddle_base::id!(pub TemplateId, "template");

/// Something that is declared. All declarations of one thing share it.
pub struct Entity {
    pub role: Role,
    /// None for a string or a compound literal.
    pub name: Name,
    pub token: TokenId,
    pub ty: Ty,
    pub marks: Marks,
    /// The scope that it is a member of. For what is local to a function, that is the function's.
    pub scope: ScopeId,
    /// Its node, once it is defined.
    pub definition: NodeId,
    /// Its value, if that is known to be a constant.
    pub value: Option<u128>,
    /// An older function or template with the same name and scope.
    pub overload: EntityId,
    pub extra: Option<Box<Extra>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// A parameter or an automatic variable.
    Local,
    /// A variable that lasts as long as the program.
    Static,
    Function,
    /// An enumerator, or a value that a template was given.
    Constant,
    /// A typedef or a tag.
    Type,
    Namespace(ScopeId),
    Template(TemplateId),
    /// A name that a `using` declaration has brought from this scope.
    Using(ScopeId),
}

raddle_base::flags! {
    /// Specifiers and attributes.
    pub struct Marks: u64 {
        /// `typedef`.
        TYPEDEF = 1;
        /// `extern`.
        EXTERN = 1 << 1;
        /// `static`. Of an entity: it has no external linkage.
        STATIC = 1 << 2;
        /// `inline`.
        INLINE = 1 << 3;
        /// `_Thread_local`.
        THREAD_LOCAL = 1 << 4;
        /// `constexpr`.
        CONSTEXPR = 1 << 5;
        /// `explicit`.
        EXPLICIT = 1 << 6;
        /// `friend`.
        FRIEND = 1 << 7;
        /// `__global__`.
        KERNEL = 1 << 8;
        /// `__device__`.
        DEVICE = 1 << 9;
        /// `__shared__`.
        SHARED = 1 << 10;
        /// `__constant__`.
        CONSTANT = 1 << 11;
        /// `__managed__`.
        MANAGED = 1 << 12;
        /// `__grid_constant__`.
        GRID_CONSTANT = 1 << 13;
        /// `always_inline`.
        ALWAYS_INLINE = 1 << 14;
        /// `noinline`.
        NO_INLINE = 1 << 15;
        /// `_Noreturn`.
        NO_RETURN = 1 << 16;
        /// `weak`.
        WEAK = 1 << 17;
        /// `used`.
        USED = 1 << 18;
        /// `packed`.
        PACKED = 1 << 19;
        /// `gnu_inline`.
        GNU_INLINE = 1 << 20;
        /// `transparent_union`.
        TRANSPARENT = 1 << 21;
        /// `may_alias`.
        MAY_ALIAS = 1 << 22;
        /// Its name is not mangled.
        C_LINKAGE = 1 << 23;
        /// Its first parameter is its object.
        METHOD = 1 << 24;
        /// `= delete`.
        DELETED = 1 << 25;
        /// Some declaration asks that this file provide the definition.
        PROVIDED = 1 << 26;
        /// It has a body or an initializer.
        DEFINED = 1 << 27;
        /// Code that may run has named it.
        NEEDED = 1 << 28;
        /// Its body is being parsed, or has been.
        PARSED = 1 << 29;
        /// It comes from the built-in library.
        BUILT_IN = 1 << 30;
        /// `= default`.
        TRIVIAL = 1 << 31;
        /// `mutable`.
        MUTABLE = 1 << 32;
        /// It is a device function that other modules may call.
        EXPORTED = 1 << 33;
        /// `visibility("hidden")`.
        HIDDEN = 1 << 34;
        /// `visibility("default")`.
        VISIBLE = 1 << 35;
        /// `returns_twice`.
        RETURNS_TWICE = 1 << 36;
        /// `cold`.
        COLD = 1 << 37;
    }
}

/// What few entities have.
#[derive(Default)]
pub struct Extra {
    /// The symbol that `asm("...")` gives it.
    pub label: Option<String>,
    /// The symbol that it is another name of.
    pub alias: Option<String>,
    pub section: Option<String>,
    /// Those of `constructor` and `destructor`. With none spelled, the greatest.
    pub priorities: [Option<u32>; 2],
    /// The alignment that an attribute asks for, or zero.
    pub align: u32,
    pub bounds: LaunchBounds,
    /// The parameters of a function's definition.
    pub parameters: Vec<EntityId>,
    /// For each parameter, where its default argument starts, or none.
    pub defaults: Vec<TokenId>,
    /// A body that is parsed only when it is needed: where it starts, and the scope that it sees.
    pub body: Option<(TokenId, ScopeId)>,
    /// The scope that its default arguments see.
    pub context: Option<ScopeId>,
    pub instance: Option<Instance>,
    /// The function that a static variable is local to.
    pub owner: Option<EntityId>,
    /// The bytes of a string literal.
    pub bytes: Vec<u8>,
    /// The type of a function template, in terms of its parameters.
    pub pattern: Option<Ty>,
}

/// A template with its arguments.
#[derive(Clone)]
pub struct Instance {
    pub template: EntityId,
    pub arguments: Vec<Argument>,
}

pub struct Scope {
    pub kind: ScopeKind,
    pub name: Name,
    pub parent: ScopeId,
    pub instance: Option<Instance>,
    /// The namespaces whose members it shows too.
    pub usings: Vec<ScopeId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScopeKind {
    Namespace,
    /// A struct or an enum.
    Type(Ty),
    /// It binds the parameters of a template, and owns nothing else.
    Arguments,
}

impl ScopeId {
    /// The built-in library, which the file's own names hide.
    pub const LIBRARY: Self = Self(0);
    pub const FILE: Self = Self(1);
}

impl Entity {
    #[inline]
    pub fn is(&self, marks: Marks) -> bool {
        self.marks.intersects(marks)
    }

    pub fn extra_mut(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    /// The symbol that a use of it names, if that is not its own name. Another file may replace a weak alias.
    pub fn label(&self) -> Option<&str> {
        self.alias().filter(|_| !self.is(Marks::WEAK)).or(self.extra.as_ref()?.label.as_deref())
    }

    pub fn alias(&self) -> Option<&str> {
        self.extra.as_ref()?.alias.as_deref()
    }

    pub fn instance(&self) -> Option<&Instance> {
        self.extra.as_ref()?.instance.as_ref()
    }
}
