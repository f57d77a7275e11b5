//! A function's tree of scopes: its blocks, the calls that were inlined into it, and their variables.

use std::sync::Arc;

use gimli::constants as dw;
use gimli::write::{Address, AttributeValue, Expression, UnitEntryId};
use raddle_ir::LocationId;
use raddle_ir::debug::{ScopeId, Subprogram, VariableId};
use rustc_hash::FxHashMap;

use crate::{Code, Home, Unit};

/// A block, or a whole function, in the code that was inlined at some call, or at none.
type Key = (LocationId, ScopeId);

struct Scope {
    key: Key,
    /// A location in it.
    witness: LocationId,
    parent: Option<usize>,
    ranges: Vec<[Address; 2]>,
}

/// The scopes that have code. Each comes after the one around it.
struct Tree<'a> {
    code: &'a Code<'a>,
    scopes: Vec<Scope>,
    numbers: FxHashMap<Key, usize>,
}

impl Unit<'_> {
    /// Describes a function that has lines.
    pub fn add_function(&mut self, code: &Code) {
        let (tree, mut entries) = (Tree::of(code), Vec::new());
        let homes = code
            .homes
            .iter()
            .map(|(id, home)| ((code.locations[*id].inlined_at, code.locations[*id].within.variable), home));
        let homes = FxHashMap::from_iter(homes);
        for scope in &tree.scopes {
            let (location, parent) = (&code.locations[scope.witness], scope.parent.map(|parent| entries[parent]));
            let subprogram = location.within.subprogram.as_ref();
            let tag = match (parent, scope.key.1.some()) {
                (None, _) => dw::DW_TAG_subprogram,
                (_, None) => dw::DW_TAG_inlined_subroutine,
                _ => dw::DW_TAG_lexical_block,
            };
            let entry = self.add(parent.unwrap_or(self.dwarf.unit.root()), tag, "");
            self.cover(entry, &scope.ranges);
            if tag != dw::DW_TAG_lexical_block {
                self.describe_function(entry, code, scope);
            }
            entries.push(entry);
            for (subprogram, id) in subprogram
                .iter()
                .flat_map(|&it| it.variables.iter().filter(|it| it.1.scope == scope.key.1).map(move |(id, _)| (it, id)))
            {
                let fixed = self.statics.get(&(Arc::as_ptr(subprogram), id)).cloned();
                let variable =
                    self.variable(entry, subprogram, id, homes.get(&(scope.key.0, id)).copied().or(fixed.as_ref()));
                self.set(variable, dw::DW_AT_decl_file, (self.file)(&location.scope));
            }
        }
        self.ranges.extend(code.starts.first().map(|first| [first.0, code.end]));
    }

    /// The function itself, or a call that was inlined.
    fn describe_function(&mut self, entry: UnitEntryId, code: &Code, scope: &Scope) {
        let (location, parent) = (&code.locations[scope.witness], scope.parent);
        let symbol = if parent.is_some() { &location.scope.function } else { code.name };
        let name = location.within.subprogram.as_ref().map_or(symbol, |it| &it.name);
        // ptxas takes the first name for the symbol, and crashes if it is none.
        self.set_text(entry, dw::DW_AT_MIPS_linkage_name, if name == symbol { "" } else { symbol });
        self.set_text(entry, dw::DW_AT_name, name);
        let place = code.locations.get(scope.key.0).unwrap_or(location);
        let [file, line] = if parent.is_some() {
            [dw::DW_AT_call_file, dw::DW_AT_call_line]
        } else {
            [dw::DW_AT_decl_file, dw::DW_AT_decl_line]
        };
        self.set(entry, file, (self.file)(&place.scope));
        self.set(entry, line, AttributeValue::Udata(place.line.into()));
        if let Some(subprogram) = &location.within.subprogram {
            self.set_type(entry, &subprogram.types, subprogram.result);
            self.set(entry, dw::DW_AT_prototyped, AttributeValue::Flag(true));
        }
        if parent.is_none() {
            let mut base = Expression::new();
            base.op(dw::DW_OP_call_frame_cfa);
            self.set(entry, dw::DW_AT_frame_base, AttributeValue::Exprloc(base));
            self.set(entry, dw::DW_AT_external, AttributeValue::Flag(code.is_external));
        }
    }

    /// With no home, it is optimized out.
    pub(crate) fn variable(
        &mut self,
        parent: UnitEntryId,
        subprogram: &Subprogram,
        id: VariableId,
        home: Option<&Home>,
    ) -> UnitEntryId {
        let variable = &subprogram.variables[id];
        let entry = self.add(
            parent,
            if variable.is_parameter { dw::DW_TAG_formal_parameter } else { dw::DW_TAG_variable },
            &variable.name,
        );
        self.set(entry, dw::DW_AT_decl_line, AttributeValue::Udata(variable.line.into()));
        self.set_type(entry, &subprogram.types, variable.ty);
        if let Some(Home { place, class }) = home {
            self.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(place.clone()));
            class.iter().for_each(|&class| self.set(entry, dw::DW_AT_address_class, AttributeValue::Data1(class)));
        }
        entry
    }
}

impl<'a> Tree<'a> {
    fn of(code: &'a Code) -> Self {
        let mut tree = Self { code, scopes: Vec::new(), numbers: FxHashMap::default() };
        let ends = code.starts.iter().skip(1).map(|next| next.0).chain([code.end]);
        for (index, (&(start, location), end)) in code.starts.iter().zip(ends).enumerate() {
            let mut next = (start != end || index == 0).then(|| tree.scope_of(location)).filter(|_| start != end);
            while let Some(scope) = next.map(|number| &mut tree.scopes[number]) {
                match scope.ranges.last_mut() {
                    Some([_, last]) if *last == start => *last = end,
                    _ => scope.ranges.push([start, end]),
                }
                next = scope.parent;
            }
        }
        tree
    }

    /// Adds the scope of a location, after those around it that are new too.
    fn scope_of(&mut self, location: LocationId) -> usize {
        let locations = self.code.locations;
        let innermost = |id: LocationId| ((locations[id].inlined_at, locations[id].within.scope), id);
        let outwards =
            |&((call, block), witness): &(Key, LocationId)| match (block.some(), &locations[witness].within.subprogram)
            {
                (Some(block), Some(subprogram)) => Some(((call, subprogram.scopes[block]), witness)),
                (Some(_), None) => Some(((call, ScopeId::NONE), witness)),
                (None, _) => call.some().map(innermost),
            };
        let (mut new, mut parent) = (Vec::new(), None);
        for link in std::iter::successors(Some(innermost(location)), outwards) {
            parent = self.numbers.get(&link.0).copied();
            if parent.is_some() {
                break;
            }
            new.push(link);
        }
        for (key, witness) in new.into_iter().rev() {
            self.numbers.insert(key, self.scopes.len());
            self.scopes.push(Scope { key, witness, parent, ranges: Vec::new() });
            parent = Some(self.scopes.len() - 1);
        }
        parent.expect("it was known, or has been added")
    }
}
