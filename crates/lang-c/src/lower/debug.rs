//! Describes types, variables and scopes for a debugger.
//!
//! A type does not remember the typedef that spelled it, so only one with no name of its own goes by that. An array of variable
//! length shows as a pointer to its elements.

use std::ops::Range;
use std::sync::Arc;

use raddle_base::{Id, Table};
use raddle_ir::debug::{self, Entry, EntryId, Kind, ScopeId, Subprogram, VariableId, Within};
use raddle_ir::{Access, Local, LocationId, Opcode, Type, Value};
use raddle_syntax::{Name, NodeId, TokenId};
use rustc_hash::FxHashMap;

use super::Program;
use super::body::Body;
use crate::entities::{Entity, EntityId, Marks, Role};
use crate::types::{Length, Qualifiers, Shape, Ty};
use crate::unit::{self, Unit};

/// DWARF's `DW_ATE` numbers.
const BOOLEAN: i64 = 2;
const COMPLEX: i64 = 3;
const FLOAT: i64 = 4;
const SIGNED: i64 = 5;
const UNSIGNED: i64 = 7;

/// The types of all that a file compiles.
pub struct Types {
    entries: debug::SharedTypes,
    numbers: FxHashMap<Ty, EntryId>,
}

/// What a function tells a debugger.
pub struct Description {
    subprogram: Arc<Subprogram>,
    variables: FxHashMap<EntityId, VariableId>,
    /// The innermost scope of each token, from `first` on.
    scopes: Vec<ScopeId>,
    first: usize,
    /// The function's own.
    pub location: LocationId,
    /// Where variables that could be values are kept.
    pub homes: Homes,
    mirrors: FxHashMap<Local, Value>,
    scratch: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Homes {
    /// Nowhere that a debugger could see.
    Values,
    /// In slots, where it can change them too.
    Slots,
    /// They stay values, which assembly and checks may need, and slots get copies.
    Mirrors,
}

impl Types {
    pub(super) fn of(program: &Program) -> Self {
        let unit = program.unit;
        let typedefs = unit.entities.items().iter().filter(|it| it.role == Role::Type && it.is(Marks::TYPEDEF));
        let mut maker = Maker {
            unit,
            entries: Table::new(),
            numbers: FxHashMap::default(),
            pending: Vec::new(),
            names: FxHashMap::default(),
        };
        maker.names.extend(typedefs.clone().rev().map(|it| (it.ty, it.name)));
        for &id in &program.pending {
            let entity = &unit.entities[id];
            maker.number(unit.types.prototype(entity.ty).map_or(entity.ty, |it| it.result));
            if entity.role == Role::Function {
                declared(unit, entity).for_each(|(_, it)| _ = maker.number(unit.entities[it].ty));
            }
        }
        maker.fill();
        for typedef in typedefs {
            let is_met = |ty: Ty| ty.basic().is_some() || maker.numbers.contains_key(&ty.bare());
            if is_met(unit.types.pointee(typedef.ty).unwrap_or(typedef.ty))
                && maker.alias(typedef.ty) != Some(typedef.name)
            {
                let of = maker.number(typedef.ty);
                maker.entries.push(Entry::new(Kind::Typedef, text(unit, typedef.name), of));
            }
        }
        maker.fill();
        Self { entries: Arc::new(maker.entries.into()), numbers: maker.numbers }
    }

    fn get(&self, ty: Ty) -> EntryId {
        self.numbers.get(&ty).copied().unwrap_or(EntryId::NONE)
    }
}

struct Maker<'a> {
    unit: &'a Unit,
    entries: debug::Types,
    numbers: FxHashMap<Ty, EntryId>,
    pending: Vec<(Ty, EntryId)>,
    /// The first typedef of each type.
    names: FxHashMap<Ty, Name>,
}

impl Maker<'_> {
    fn number(&mut self, ty: Ty) -> EntryId {
        if ty == Ty::VOID {
            return EntryId::NONE;
        } else if let Some(&known) = self.numbers.get(&ty) {
            return known;
        }
        let own = self.entries.push(Entry::new(Kind::Unknown, String::new(), EntryId::NONE));
        let id =
            self.alias(ty).map_or(own, |name| self.entries.push(Entry::new(Kind::Typedef, text(self.unit, name), own)));
        self.pending.push((ty, own));
        *self.numbers.entry(ty).or_insert(id)
    }

    /// The typedef of a struct or an enum that has no tag.
    fn alias(&self, ty: Ty) -> Option<Name> {
        let tag = match self.unit.types.shape(ty) {
            Shape::Record(id) => self.unit.types.records[id].name,
            Shape::Enum(id) => self.unit.types.enums[id].name,
            _ => return None,
        };
        self.names.get(&ty).copied().filter(|_| tag == Name::NONE && ty == ty.bare())
    }

    fn fill(&mut self) {
        while let Some((ty, id)) = self.pending.pop() {
            self.entries[id] = Entry { bits: self.size(ty).map(|size| size.saturating_mul(8)), ..self.entry(ty) };
        }
    }

    fn size(&self, ty: Ty) -> Option<u64> {
        let types = &self.unit.types;
        if types.has_variable_size(ty) || types.referent(ty).is_some() {
            Some(8)
        } else {
            types.layout(ty).map(|it| it.size)
        }
    }

    fn entry(&mut self, ty: Ty) -> Entry {
        let (unit, types) = (self.unit, &self.unit.types);
        let named = |kind, name| Entry::new(kind, name, EntryId::NONE);
        let base = |encoding| Entry { number: Some(encoding), ..named(Kind::Base, unit.show(ty.bare())) };
        match types.shape(ty) {
            _ if ty.is(Qualifiers::CONST) => self.derived(Kind::Const, ty.without(Qualifiers::CONST)),
            _ if ty.is(Qualifiers::VOLATILE) => self.derived(Kind::Volatile, ty.bare()),
            _ if ty != ty.bare() => self.entry(ty.bare()),
            Shape::Int(..) if ty == Ty::BOOL => base(BOOLEAN),
            // That of characters is one more.
            Shape::Int(rank, _) => base(if types.is_signed(ty) { SIGNED } else { UNSIGNED } + i64::from(rank == 1)),
            Shape::Float(_) => base(FLOAT),
            Shape::Complex(_) => base(COMPLEX),
            Shape::Null => self.derived(Kind::Pointer, Ty::VOID),
            Shape::Pointer(to) => self.derived(Kind::Pointer, to),
            Shape::Reference(to) => self.derived(Kind::Reference, to),
            Shape::Array(..) if types.has_variable_size(ty) => self.derived(Kind::Pointer, types.innermost(ty)),
            Shape::Array(element, Length::Fixed(length)) => self.array(Kind::Array, element, Some(length as i64)),
            Shape::Array(element, _) => self.array(Kind::Array, element, None),
            Shape::Vector(element, lanes) => self.array(Kind::Vector, element, Some(lanes.into())),
            Shape::Function(id) => {
                let prototype = &types.prototypes[id];
                let parts = prototype
                    .parameters
                    .iter()
                    .map(|&it| self.number(it))
                    .chain(prototype.is_variadic.then_some(EntryId::NONE));
                Entry { parts: parts.collect(), ..self.derived(Kind::Function, prototype.result) }
            }
            Shape::Enum(id) => {
                let own = &types.enums[id];
                let enumerators = own.enumerators.iter().map(|&it| &unit.entities[it]).map(|it| {
                    let number = it.value.map(|bits| {
                        if types.is_signed(it.ty) { types.ir(it.ty).signed(bits) as i64 } else { bits as i64 }
                    });
                    self.entries.push(Entry { number, ..named(Kind::Enumerator, text(unit, it.name)) })
                });
                Entry {
                    parts: enumerators.collect(),
                    name: text(unit, own.name),
                    ..self.derived(Kind::Enum, own.underlying)
                }
            }
            Shape::Record(id) => {
                let record = &types.records[id];
                let members = record.fields.iter().map(|field| {
                    let (kind, start) =
                        field.bits.map_or((Kind::Member, 0), |bits| (Kind::BitField, bits.start.into()));
                    let member = Entry::new(kind, text(unit, field.name), self.number(field.ty));
                    self.entries.push(Entry {
                        offset: field.offset.saturating_mul(8) | start,
                        bits: field.bits.map(|it| it.width.into()),
                        ..member
                    })
                });
                Entry {
                    parts: members.collect(),
                    ..named(if record.is_union { Kind::Union } else { Kind::Struct }, text(unit, record.name))
                }
            }
            _ => named(Kind::Unknown, unit.show(ty)),
        }
    }

    fn derived(&mut self, kind: Kind, of: Ty) -> Entry {
        Entry::new(kind, String::new(), self.number(of))
    }

    fn array(&mut self, kind: Kind, element: Ty, number: Option<i64>) -> Entry {
        let dimension =
            self.entries.push(Entry { number, ..Entry::new(Kind::Dimension, String::new(), EntryId::NONE) });
        Entry { parts: vec![dimension], ..self.derived(kind, element) }
    }
}

fn text(unit: &Unit, name: Name) -> String {
    name.some().map_or(String::new(), |name| String::from_utf8_lossy(unit.names.text(name)).into())
}

/// The parameters and the variables of a function that have names, each with its node.
fn declared<'a>(unit: &'a Unit, function: &Entity) -> impl Iterator<Item = (NodeId, EntityId)> + use<'a> {
    own_nodes(unit, function.definition).filter_map(move |node| {
        let id = matches!(unit.tree[node].kind, unit::Kind::Parameter | unit::Kind::Declare)
            .then(|| EntityId(unit.tree[node].links[0]))?;
        unit.entities[id].name.some().map(|_| (node, id))
    })
}

/// The nodes of a function, from the last, less those of other functions that were parsed in the middle of it.
fn own_nodes(unit: &Unit, root: NodeId) -> impl Iterator<Item = NodeId> + Clone {
    let before = move |&node: &NodeId| {
        let is_apart = node != root && matches!(unit.tree[node].kind, unit::Kind::Function | unit::Kind::Aside);
        let start = if is_apart { unit.tree[node].first } else { node };
        (start > unit.tree[root].first).then(|| NodeId(start.0 - 1))
    };
    std::iter::successors(Some(root), before)
}

impl Program<'_> {
    fn variable(&self, types: &Types, entity: &Entity, scope: ScopeId, is_parameter: bool) -> debug::Variable {
        let (unit, line) = (self.unit, self.origins.line(self.origins.position(self.unit.token(entity.token))));
        let size = if unit.types.has_variable_size(entity.ty) {
            8
        } else {
            unit.types.layout(entity.ty).map_or(0, |it| it.size).max(1)
        };
        debug::Variable {
            name: text(unit, entity.name),
            line: line.map_or(0, |it| it.number),
            ty: types.get(entity.ty),
            scope,
            is_parameter,
            size,
        }
    }

    /// Tells each variable's symbol what it is. `functions` have the static variables within them.
    pub(super) fn describe_statics(&mut self, types: &Types, functions: &[Description]) {
        let unit = self.unit;
        let is_global = |it: &Entity| {
            it.role == Role::Static && it.name != Name::NONE && it.extra.as_ref().is_none_or(|it| it.owner.is_none())
        };
        let ids = Vec::from_iter(self.pending.iter().copied().filter(|&id| is_global(&unit.entities[id])));
        let variables = ids.iter().map(|&id| self.variable(types, &unit.entities[id], ScopeId::NONE, false)).collect();
        let globals = Subprogram {
            name: String::new(),
            types: types.entries.clone(),
            result: EntryId::NONE,
            scopes: Table::new(),
            variables,
        };
        let globals = Arc::new(globals);
        let within = functions.iter().flat_map(|function| {
            function.variables.iter().map(|(&id, &variable)| (id, variable, &function.subprogram))
        });
        for (id, variable, subprogram) in
            ids.into_iter().zip(0..).map(|(id, number)| (id, VariableId(number), &globals)).chain(within)
        {
            if let Some(symbol) = self.symbols[id].some() {
                let within = Within { subprogram: Some(subprogram.clone()), variable, ..Within::NOTHING };
                self.module.symbols[symbol].description = Some(Box::new(within));
            }
        }
    }
}

impl Description {
    pub(super) fn of(program: &Program, types: &Types, function: &Entity) -> Self {
        let (unit, root) = (program.unit, function.definition);
        let tokens = |node: NodeId| unit.tree[node].span[0].index()..unit.tree[node].span[1].index();
        let (whole, mut parents, mut open) = (tokens(root), Table::new(), Vec::<(NodeId, ScopeId)>::new());
        let (mut scopes, mut found) = (vec![ScopeId::NONE; whole.len()], Vec::new());
        let (mut variables, body) = (
            declared(unit, function).peekable(),
            own_nodes(unit, root).find(|&it| unit.tree[it].kind == unit::Kind::Block),
        );
        for node in own_nodes(unit, root) {
            while open.pop_if(|scope| node < unit.tree[scope.0].first).is_some() {}
            let around = open.last().map_or(ScopeId::NONE, |it| it.1);
            if matches!(unit.tree[node].kind, unit::Kind::Block | unit::Kind::Loop) && Some(node) != body {
                let (scope, Range { start, end }) = (parents.push(around), tokens(node));
                scopes
                    .get_mut(start.wrapping_sub(whole.start)..end.wrapping_sub(whole.start))
                    .into_iter()
                    .for_each(|own| own.fill(scope));
                open.push((node, scope));
            } else if let Some((_, id)) = variables.next_if(|it| it.0 == node) {
                found.push((
                    id,
                    program.variable(types, &unit.entities[id], around, unit.tree[node].kind == unit::Kind::Parameter),
                ));
            }
        }
        found.reverse();
        let has_assembly = own_nodes(unit, root).any(|node| unit.tree[node].kind == unit::Kind::Assembly);
        let needs_values = has_assembly
            || unit.is_cpp()
            || function.is(Marks::ALWAYS_INLINE)
            || program.options.host.checks != Default::default();
        let homes = match (program.options.keeps_variables && !function.is(Marks::BUILT_IN), needs_values) {
            (false, _) => Homes::Values,
            (true, false) => Homes::Slots,
            (true, true) => Homes::Mirrors,
        };
        let result = unit.types.prototype(function.ty).map_or(EntryId::NONE, |it| types.get(it.result));
        let (numbers, variables) = found
            .into_iter()
            .zip(0..)
            .map(|((id, variable), number)| ((id, VariableId(number)), variable))
            .unzip::<_, _, _, Vec<_>>();
        let subprogram = Subprogram {
            name: text(unit, function.name),
            types: types.entries.clone(),
            result,
            scopes: parents,
            variables: variables.into(),
        };
        Self {
            subprogram: subprogram.into(),
            variables: numbers,
            scopes,
            first: whole.start,
            location: LocationId::NONE,
            homes,
            mirrors: FxHashMap::default(),
            scratch: None,
        }
    }

    pub fn within(&self, token: TokenId) -> Within {
        let scope = self.scopes.get(token.index().wrapping_sub(self.first)).copied().unwrap_or(ScopeId::NONE);
        Within { subprogram: Some(self.subprogram.clone()), scope, variable: VariableId::NONE }
    }
}

impl Body<'_, '_> {
    pub fn homes(&self) -> Homes {
        self.description.as_ref().map_or(Homes::Values, |it| it.homes)
    }

    /// Notes that a variable lives at an address, if that is a slot.
    pub fn house(&mut self, id: EntityId, address: Value) {
        if let Some(description) = self.description.as_ref().filter(|_| self.builder.opcode(address) == Opcode::Alloca)
            && let Some(&variable) = description.variables.get(&id)
        {
            self.builder.house(variable, address, description.location, &description.subprogram);
        }
    }

    /// A slot for copies of a variable's value.
    pub fn add_mirror(&mut self, id: EntityId, ty: Type) -> Value {
        let slot = self.builder.alloca(Type::PTR, ty.layout());
        self.house(id, slot);
        slot
    }

    /// Gives a line an instruction to stop at, where it would have just a jump that others lead past.
    pub fn add_stop(&mut self) {
        if let Some(description) = self.description.as_mut().filter(|it| it.homes != Homes::Values) {
            let slot = *description.scratch.get_or_insert_with(|| self.builder.alloca(Type::PTR, Type::I8.layout()));
            let zero = self.builder.int(Type::I8, 0);
            self.builder.store(slot, zero, Access::aligned(1));
        }
    }

    pub fn mirror_local(&mut self, id: EntityId, local: Local, ty: Type) {
        let slot = self.add_mirror(id, ty);
        self.description.iter_mut().for_each(|description| _ = description.mirrors.insert(local, slot));
    }

    #[cold]
    pub fn update_mirror(&mut self, local: Local, value: Value) {
        if let Some(&slot) = self.description.as_ref().and_then(|it| it.mirrors.get(&local)) {
            let value = if self.builder.ty(value) == Type::I1 { self.as_bits(value) } else { value };
            let access = Access::aligned(self.builder.slot_layout(slot).align);
            self.builder.store(slot, value, access);
        }
    }
}
