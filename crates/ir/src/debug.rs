//! What a debugger wants to know beyond lines: types, variables and their scopes.
//!
//! A variable lives in the stack slot whose location names it, or in the symbol that does. So no pass has to keep track: one
//! whose slot has gone, or has another size, is optimized out.

use std::sync::{Arc, OnceLock};

use raddle_base::Table;

use crate::{Function, Location, LocationId, Origin, Value};

raddle_base::id!(
    /// An [`Entry`] in a table of types.
    pub EntryId, "entry"
);
raddle_base::id!(
    /// A lexical block of a [`Subprogram`].
    pub ScopeId, "scope"
);
raddle_base::id!(
    /// A [`Variable`] of a [`Subprogram`].
    pub VariableId, "variable"
);

/// Types, which may refer to each other in cycles. [`EntryId::NONE`] is void.
pub type Types = Table<EntryId, Entry>;

/// The types of a module. A reader fills it in once it has met all functions.
pub type SharedTypes = Arc<OnceLock<Types>>;

/// A type or a part of one, much as DWARF has it.
#[derive(Clone, Debug)]
pub struct Entry {
    /// What it is.
    pub kind: Kind,
    /// Its name, or nothing.
    pub name: String,
    /// What it points to, qualifies, names, holds or returns. For a variant part, the member that picks the variant.
    pub of: EntryId,
    /// Its size in bits, unless it is incomplete or takes that of another.
    pub bits: Option<u64>,
    /// Where a member starts, in bits.
    pub offset: u64,
    /// A base type's `DW_ATE` number, a pointer's address class, a dimension's length, an enumerator's value, or the value
    /// that picks a variant.
    pub number: Option<i64>,
    /// Its members, dimensions, enumerators or parameters' types.
    pub parts: Vec<EntryId>,
}

/// What an [`Entry`] is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Kind {
    Base,
    Pointer,
    Reference,
    Const,
    Volatile,
    Typedef,
    Struct,
    Union,
    Variants,
    Member,
    BitField,
    Array,
    Vector,
    Dimension,
    Enum,
    Enumerator,
    Function,
    Unknown,
}

impl Entry {
    /// One with nothing else to say.
    pub fn new(kind: Kind, name: String, of: EntryId) -> Self {
        Self { kind, name, of, bits: None, offset: 0, number: None, parts: Vec::new() }
    }
}

/// A function of the source. One with no name holds the variables that are outside all functions.
#[derive(Debug)]
pub struct Subprogram {
    /// Its name in the source.
    pub name: String,
    /// Those of its module.
    pub types: SharedTypes,
    /// The type of its result.
    pub result: EntryId,
    /// For each block, the one around it, which comes earlier. [`ScopeId::NONE`] is the function itself.
    pub scopes: Table<ScopeId, ScopeId>,
    /// The parameters are in their order.
    pub variables: Table<VariableId, Variable>,
}

/// A variable or a parameter of the source.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Variable {
    pub name: String,
    pub line: u32,
    pub ty: EntryId,
    pub scope: ScopeId,
    pub is_parameter: bool,
    /// The bytes of the slot that holds all of it.
    pub size: u64,
}

/// Where in a function of the source some code or some memory belongs.
#[derive(Clone, Debug)]
pub struct Within {
    /// The function, if it is described.
    pub subprogram: Option<Arc<Subprogram>>,
    /// The innermost block.
    pub scope: ScopeId,
    /// The variable that a slot or a symbol holds, or none.
    pub variable: VariableId,
}

impl Within {
    /// Nothing is known.
    pub const NOTHING: Self = Self { subprogram: None, scope: ScopeId::NONE, variable: VariableId::NONE };
}

impl PartialEq for Within {
    fn eq(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.subprogram.as_ref().map(Arc::as_ptr), it.scope, it.variable);
        key(self) == key(other)
    }
}

impl Eq for Within {}

impl Function {
    /// Says which variable a slot holds. `own` is the location of the function.
    pub fn house(&mut self, variable: VariableId, slot: Value, own: LocationId, subprogram: &Arc<Subprogram>) {
        if let Some(location) = self.locations.get(own) {
            let within = Within { subprogram: Some(subprogram.clone()), scope: ScopeId::NONE, variable };
            let location = self.locations.push(Location { within, ..location.clone() });
            self.set_origin(slot, Origin { location, ..self.origin(slot) });
        }
    }

    /// Where an instruction's code belongs in a table of lines. A slot belongs nowhere.
    #[inline]
    pub fn line_of(&self, value: Value) -> Option<LocationId> {
        self.origin(value).location.some().filter(|_| self.opcode(value) != crate::Opcode::Alloca)
    }

    /// The location of a slot that holds all of a variable.
    pub fn variable_in(&self, slot: Value) -> Option<LocationId> {
        let id = self.origin(slot).location;
        let Within { subprogram, variable, .. } = &self.locations.get(id)?.within;
        (subprogram.as_ref()?.variables.get(*variable)?.size == self.slot_layout(slot).size).then_some(id)
    }
}
