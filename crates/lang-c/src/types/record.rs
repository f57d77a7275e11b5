//! Structs and unions, laid out as the System V ABI has it.

use raddle_ir::Layout;
use raddle_syntax::{Name, TokenId};
use smallvec::SmallVec;

use super::{RecordId, Shape, Ty, Types};
use crate::entities::ScopeId;

pub struct Record {
    /// Its tag, or none.
    pub name: Name,
    pub is_union: bool,
    /// None until its definition ends.
    pub layout: Option<Layout>,
    /// Without the bit-fields that have no name.
    pub fields: Vec<Field>,
    /// Its members other than fields, in C++.
    pub scope: ScopeId,
    /// Whether it has a constructor of the user's, and so is no aggregate.
    pub has_constructors: bool,
    /// Whether an object of it needs code even with no initializer.
    pub needs_construction: bool,
    /// Whether some field of it, or of a struct within it, is `mutable`.
    pub has_mutable: bool,
    /// Whether it, or a struct within it, has an `operator=` for its own type.
    pub has_assignment: bool,
    /// A parameter of this union is passed as its first member.
    pub is_transparent: bool,
}

#[derive(Clone, Copy)]
pub struct Field {
    /// None for a struct or a union whose members count as those of the record around it.
    pub name: Name,
    pub ty: Ty,
    pub offset: u64,
    pub bits: Option<Bits>,
    /// Where its default initializer starts, or none.
    pub default: TokenId,
    pub is_mutable: bool,
}

/// Where a bit-field lies, from the byte at its offset.
#[derive(Clone, Copy, Debug)]
pub struct Bits {
    pub start: u8,
    pub width: u8,
}

impl Bits {
    /// How many bytes it touches.
    pub fn bytes(self) -> u32 {
        u32::from(self.start + self.width).div_ceil(8)
    }
}

/// A field as it is declared.
pub struct Member {
    pub name: Name,
    pub ty: Ty,
    pub width: Option<u8>,
    pub packing: Packing,
    pub default: TokenId,
    pub is_mutable: bool,
}

/// What attributes and pragmas say of alignment. Zero says nothing.
#[derive(Clone, Copy, Default)]
pub struct Packing {
    pub is_packed: bool,
    pub at_least: u32,
    pub at_most: u32,
}

impl Record {
    pub fn new(name: Name, is_union: bool, scope: ScopeId) -> Self {
        let [has_constructors, needs_construction, has_mutable, has_assignment, is_transparent] = [false; 5];
        Self {
            name,
            is_union,
            layout: None,
            fields: Vec::new(),
            scope,
            has_constructors,
            needs_construction,
            has_mutable,
            has_assignment,
            is_transparent,
        }
    }
}

impl Types {
    /// Completes a record. It takes at least `least_size` bytes.
    pub fn lay_out(&mut self, id: RecordId, members: &[Member], whole: Packing, least_size: u64) {
        let (mut fields, mut end, mut align) = (Vec::with_capacity(members.len()), 0_u128, whole.at_least.max(1));
        for &Member { name, ty, width, packing, default, is_mutable } in members {
            let (size, natural) = (u128::from(self.layout(ty).map_or(0, |layout| layout.size)), self.align(ty));
            let is_packed = whole.is_packed || packing.is_packed;
            let own = if is_packed { 1 } else { natural }.max(packing.at_least);
            let own = if whole.at_most == 0 { own } else { own.min(whole.at_most) };
            let free = if self.records[id].is_union { 0 } else { end };
            let up = |align: u32| free.next_multiple_of(8 * u128::from(align));
            let straddles = |width| free % (8 * u128::from(natural)) + u128::from(width) > 8 * size;
            let start = match width {
                Some(0) => up(natural),
                Some(width) if packing.at_least == 0 && (is_packed || whole.at_most != 0 || !straddles(width)) => free,
                _ => up(own),
            };
            end = end.max(start + width.map_or(8 * size, u128::from));
            if name != Name::NONE || width.is_none() {
                let bits = width.map(|width| Bits { start: (start % 8) as u8, width });
                fields.push(Field { name, ty, offset: (start / 8) as u64, bits, default, is_mutable });
                align = align.max(own);
            }
        }
        let size = end.div_ceil(8).min(Layout::MAX_SIZE.into()) as u64;
        let inner = || fields.iter().filter_map(|field| self.record(self.innermost(field.ty)));
        let needs_construction =
            fields.iter().any(|it| it.default != TokenId::NONE) || inner().any(|it| it.needs_construction);
        let has_mutable = fields.iter().any(|it| it.is_mutable) || inner().any(|it| it.has_mutable);
        let has_assignment = inner().any(|it| it.has_assignment);
        let record = &mut self.records[id];
        (record.has_mutable, record.has_assignment) = (has_mutable, record.has_assignment | has_assignment);
        (record.fields, record.layout) = (fields, Some(Layout { size: size.max(least_size), align }.padded()));
        record.needs_construction |= needs_construction;
    }

    /// The indices of the fields that lead to a member, through those that have no name.
    pub fn find_field(&self, record: RecordId, name: Name) -> Option<SmallVec<[u32; 4]>> {
        let fields = &self.records[record].fields;
        if let Some(index) = fields.iter().position(|field| field.name == name) {
            return Some([index as u32].into_iter().collect());
        }
        fields.iter().zip(0..).find_map(|(field, index)| {
            let (Name::NONE, Shape::Record(inner)) = (field.name, self.shape(field.ty)) else { return None };
            let mut path = self.find_field(inner, name)?;
            path.insert(0, index);
            Some(path)
        })
    }
}
