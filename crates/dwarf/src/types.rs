//! Types. A table is written whole, when something first refers to it.

use gimli::write::{AttributeValue, Expression, UnitEntryId};
use gimli::{DwTag, constants as dw};
use raddle_base::Table;
use raddle_ir::debug::{Entry, EntryId, Kind, SharedTypes, Types};

use crate::Unit;

type Entries = Table<EntryId, Option<UnitEntryId>>;

/// The tag of each kind, and whether it stands only within another entry.
fn tag(kind: Kind) -> (DwTag, bool) {
    match kind {
        Kind::Base => (dw::DW_TAG_base_type, false),
        Kind::Pointer => (dw::DW_TAG_pointer_type, false),
        Kind::Reference => (dw::DW_TAG_reference_type, false),
        Kind::Const => (dw::DW_TAG_const_type, false),
        Kind::Volatile => (dw::DW_TAG_volatile_type, false),
        Kind::Typedef => (dw::DW_TAG_typedef, false),
        Kind::Struct => (dw::DW_TAG_structure_type, false),
        Kind::Union => (dw::DW_TAG_union_type, false),
        Kind::Array | Kind::Vector => (dw::DW_TAG_array_type, false),
        Kind::Enum => (dw::DW_TAG_enumeration_type, false),
        Kind::Function => (dw::DW_TAG_subroutine_type, false),
        Kind::Unknown => (dw::DW_TAG_unspecified_type, false),
        Kind::Variants => (dw::DW_TAG_variant_part, true),
        Kind::Member | Kind::BitField => (dw::DW_TAG_member, true),
        Kind::Dimension => (dw::DW_TAG_subrange_type, true),
        Kind::Enumerator => (dw::DW_TAG_enumerator, true),
    }
}

impl Unit<'_> {
    pub(crate) fn set_type(&mut self, entry: UnitEntryId, types: &SharedTypes, ty: EntryId) {
        let Some(types) = types.get() else { return };
        let key = std::ptr::from_ref(types);
        let entries = self.types.remove(&key).unwrap_or_else(|| self.add_types(types));
        self.refer(entry, &entries, ty);
        self.types.insert(key, entries);
    }

    fn refer(&mut self, entry: UnitEntryId, entries: &Entries, ty: EntryId) {
        entries
            .get(ty)
            .into_iter()
            .flatten()
            .for_each(|&ty| self.set(entry, dw::DW_AT_type, AttributeValue::UnitRef(ty)));
    }

    fn add_types(&mut self, types: &Types) -> Entries {
        let root = self.dwarf.unit.root();
        let entries = Entries::from_iter(
            types.items().iter().map(|it| (!tag(it.kind).1).then(|| self.add(root, tag(it.kind).0, &it.name))),
        );
        for (entry, ty) in entries.items().iter().zip(types.items()).filter_map(|(entry, ty)| Some(((*entry)?, ty))) {
            self.describe(entry, ty, &entries);
            for &part in &ty.parts {
                match types.get(part) {
                    _ if ty.kind == Kind::Function => {
                        let tag = if part == EntryId::NONE {
                            dw::DW_TAG_unspecified_parameters
                        } else {
                            dw::DW_TAG_formal_parameter
                        };
                        let parameter = self.add(entry, tag, "");
                        self.refer(parameter, &entries, part);
                    }
                    Some(variants) if variants.kind == Kind::Variants => {
                        self.add_variants(entry, variants, types, &entries)
                    }
                    Some(part) if tag(part.kind).1 => _ = self.add_part(entry, part, &entries),
                    _ => {}
                }
            }
        }
        entries
    }

    fn add_part(&mut self, parent: UnitEntryId, part: &Entry, entries: &Entries) -> UnitEntryId {
        let entry = self.add(parent, tag(part.kind).0, &part.name);
        self.describe(entry, part, entries);
        entry
    }

    fn add_variants(&mut self, parent: UnitEntryId, variants: &Entry, types: &Types, entries: &Entries) {
        let (entry, member) =
            (self.add(parent, dw::DW_TAG_variant_part, ""), |id| types.get(id).filter(|it| it.kind == Kind::Member));
        if let Some(selector) = member(variants.of) {
            let selector = self.add_part(entry, selector, entries);
            self.set(entry, dw::DW_AT_discr, AttributeValue::UnitRef(selector));
        }
        for part in variants.parts.iter().filter_map(|&part| member(part)) {
            let variant = self.add(entry, dw::DW_TAG_variant, "");
            part.number
                .into_iter()
                .for_each(|value| self.set(variant, dw::DW_AT_discr_value, AttributeValue::Sdata(value)));
            self.add_part(variant, part, entries);
        }
    }

    fn describe(&mut self, entry: UnitEntryId, ty: &Entry, entries: &Entries) {
        use AttributeValue::*;
        self.refer(entry, entries, ty.of);
        let mut set = |attribute, value| self.set(entry, attribute, value);
        match (ty.kind, ty.bits) {
            (Kind::BitField, bits) => {
                set(dw::DW_AT_bit_size, Udata(bits.unwrap_or(0)));
                set(dw::DW_AT_data_bit_offset, Udata(ty.offset));
            }
            // An expression suits every version.
            (Kind::Member, _) => {
                let mut offset = Expression::new();
                offset.op_plus_uconst(ty.offset / 8);
                set(dw::DW_AT_data_member_location, Exprloc(offset));
            }
            (Kind::Function, _) => set(dw::DW_AT_prototyped, Flag(true)),
            (Kind::Vector, _) => set(dw::DW_AT_GNU_vector, Flag(true)),
            (Kind::Struct | Kind::Union, None) => set(dw::DW_AT_declaration, Flag(true)),
            (Kind::Base | Kind::Pointer | Kind::Reference | Kind::Struct | Kind::Union | Kind::Enum, Some(bits)) => {
                set(dw::DW_AT_byte_size, Udata(bits.div_ceil(8)));
            }
            _ => {}
        }
        match (ty.kind, ty.number) {
            (Kind::Base, Some(encoding)) => set(dw::DW_AT_encoding, Data1(encoding as u8)),
            (Kind::Pointer, Some(class)) => set(dw::DW_AT_address_class, Data1(class as u8)),
            (Kind::Dimension, Some(length @ 0..)) => set(dw::DW_AT_count, Udata(length as u64)),
            (Kind::Enumerator, Some(value)) => set(dw::DW_AT_const_value, Sdata(value)),
            _ => {}
        }
    }
}
