//! Structs, unions and enums.

use raddle_syntax::{Name, TokenId};

use super::attributes::Attributes;
use super::declarators::Declarator;
use super::scopes::Space;
use super::{Parsed, Parser, fail};
use crate::entities::{Marks, Role, ScopeId, ScopeKind};
use crate::types::{Enumeration, Length, Member, Packing, Record, RecordId, Shape, Ty, Types};
use crate::words::*;

impl Parser<'_> {
    pub(super) fn record_specifier(&mut self) -> Parsed<Ty> {
        let (is_union, mut attributes) = (self.cursor.next == UNION, Attributes::default());
        self.advance_then(|this| this.attributes(&mut attributes))?;
        if self.is_cpp() && matches!(self.peek(1), LESS | SCOPE) && self.at_identifier() {
            return self.named_type();
        }
        let (token, name) = self.tag()?;
        self.skip_final();
        let ty = match self.known_tag(name) {
            Some(ty) => ty,
            None => {
                let ty = self.new_record(name, is_union);
                self.declare_tag(name, token, ty);
                ty
            }
        };
        let id = match self.types.shape(ty) {
            Shape::Record(id) if self.types.records[id].is_union == is_union => id,
            _ => fail!(self, token, "`{}` is the tag of another kind of type", self.spelling(token)),
        };
        if self.cursor.next == COLON && self.is_cpp() {
            return Err(self.unsupported(self.cursor.at, "inheritance"));
        }
        if self.cursor.next == LBRACE {
            if self.types.records[id].layout.is_some() {
                fail!(self, token, "`{}` is defined already", self.show(ty));
            }
            self.record_body(id, attributes)?;
        }
        Ok(ty)
    }

    /// The name after `struct` or `enum`, which only a definition can do without.
    fn tag(&mut self) -> Parsed<(TokenId, Name)> {
        match self.cursor.next {
            LBRACE | COLON => Ok((self.cursor.at, Name::NONE)),
            name => Ok((self.identifier()?, name)),
        }
    }

    pub(super) fn skip_final(&mut self) {
        if self.is_cpp() && self.cursor.next == FINAL && matches!(self.peek(1), LBRACE | COLON) {
            self.advance();
        }
    }

    /// The type that a tag stands for, unless what follows declares a new one.
    fn known_tag(&mut self, name: Name) -> Option<Ty> {
        let is_new = matches!(self.cursor.next, LBRACE | SEMICOLON) || (self.is_cpp() && self.cursor.next == COLON);
        let entity = if is_new { self.lookup_here(name.some()?, Space::Tag) } else { self.lookup(name, Space::Tag) };
        Some(self.entities[entity?].ty)
    }

    fn declare_tag(&mut self, name: Name, token: TokenId, ty: Ty) {
        if name != Name::NONE {
            let entity = self.new_entity(Role::Type, name, token, ty, Marks::NONE);
            self.bind(name, Space::Tag, entity);
            if self.is_cpp() && self.lookup_here(name, Space::Ordinary).is_none() {
                self.bind(name, Space::Ordinary, entity);
            }
        }
    }

    pub(super) fn new_record(&mut self, name: Name, is_union: bool) -> Ty {
        let id = self.types.records.push(Record::new(name, is_union, ScopeId::NONE));
        let ty = self.types.intern(Shape::Record(id));
        if self.is_cpp() {
            self.types.records[id].scope = self.new_scope(ScopeKind::Type(ty), name, self.bindings.scope());
        }
        ty
    }

    /// The members between braces, and the attributes after them.
    pub(super) fn record_body(&mut self, id: RecordId, mut attributes: Attributes) -> Parsed<()> {
        let (mut members, at_most) = (Vec::new(), self.packs_here().last().copied().unwrap_or(0));
        let outer = self.types.records[id].scope.some().map(|scope| self.bindings.enter(scope));
        self.within([LBRACE, RBRACE], |this| {
            while !matches!(this.cursor.next, RBRACE | END) {
                this.recovering(|this| this.member_declaration(id, &mut members));
            }
            Ok(())
        })?;
        outer.into_iter().for_each(|outer| self.bindings.restore(outer));
        self.attributes(&mut attributes)?;
        let packing =
            Packing { is_packed: attributes.marks.contains(Marks::PACKED), at_least: attributes.align, at_most };
        let (least_size, ty) = (self.is_cpp().into(), self.types.intern(Shape::Record(id)));
        // No walk goes on through a pointer that is a member.
        let held = Vec::from_iter(members.iter().map(|it| it.ty).filter(|&it| !self.types.is_pointer(it)));
        self.limit_depth(ty, held, self.cursor.at)?;
        self.types.lay_out(id, &members, packing, least_size);
        self.types.records[id].is_transparent = attributes.marks.contains(Marks::TRANSPARENT);
        Ok(())
    }

    fn member_declaration(&mut self, record: RecordId, members: &mut Vec<Member>) -> Parsed<()> {
        if self.other_declaration()? {
            return Ok(());
        }
        let specifiers = if self.is_cpp() { self.specifiers()? } else { self.typed_specifiers()? };
        if self.eat(SEMICOLON) {
            if self.types.record(specifiers.ty).is_some_and(|it| it.name == Name::NONE) {
                let (packing, default) = (Packing::default(), TokenId::NONE);
                members.push(Member {
                    name: Name::NONE,
                    ty: specifiers.ty,
                    width: None,
                    packing,
                    default,
                    is_mutable: false,
                });
            }
            return Ok(());
        }
        loop {
            let mut declarator = self.declarator(&specifiers)?;
            let is_field = self.types.prototype(declarator.ty).is_none()
                && !declarator.attributes.marks.intersects(Marks::TYPEDEF | Marks::STATIC);
            if self.is_cpp() && !is_field {
                if self.init_declarator(&specifiers, declarator, self.mark())? {
                    return Ok(());
                }
            } else {
                self.check_has_type(&specifiers, &declarator)?;
                let member = self.field_declarator(&mut declarator)?;
                if member.name != Name::NONE && members.iter().rev().take(256).any(|other| other.name == member.name) {
                    let ty = self.types.intern(Shape::Record(record));
                    fail!(self, declarator.token, "`{}` has a member of this name already", self.show(ty));
                }
                members.push(member);
            }
            if !self.eat(COMMA) {
                return if self.cursor.next == RBRACE { Ok(()) } else { self.expect(SEMICOLON).map(drop) };
            }
        }
    }

    fn field_declarator(&mut self, declarator: &mut Declarator) -> Parsed<Member> {
        let &mut Declarator { name, token, ty, ref mut attributes, .. } = declarator;
        if self.types.is_variably_modified(ty) {
            return Err(self.unsupported(token, "arrays of variable length in a struct"));
        } else if !matches!(self.types.shape(ty), Shape::Array(_, Length::Unknown)) {
            self.layout(ty, token, "a member")?;
        }
        let mut width = None;
        if self.eat(COLON) {
            let (bits, most) = (self.integer_constant()?, self.types.ir(ty).bits().min(120));
            if !self.types.is_integer(ty) || !(i128::from(name != Name::NONE)..=most.into()).contains(&bits) {
                fail!(self, token, "a bit-field of `{}` cannot have {bits} bits", self.show(ty));
            }
            width = Some(bits as u8);
            self.attributes(attributes)?;
        } else if name == Name::NONE {
            return Err(self.expected("the name of a member"));
        }
        let mut default = TokenId::NONE;
        if self.is_cpp() && matches!(self.cursor.next, ASSIGN | LBRACE) {
            default = self.cursor.at;
            self.skip_expression();
        }
        let packing =
            Packing { is_packed: attributes.marks.contains(Marks::PACKED), at_least: attributes.align, at_most: 0 };
        Ok(Member { name, ty, width, packing, default, is_mutable: attributes.marks.contains(Marks::MUTABLE) })
    }

    pub(super) fn enum_specifier(&mut self) -> Parsed<Ty> {
        self.advance();
        let (is_scoped, mut attributes) =
            (self.is_cpp() && (self.eat(CLASS) || self.eat(STRUCT)), Attributes::default());
        self.attributes(&mut attributes)?;
        let (token, name) = self.tag()?;
        let ty = self.known_tag(name).unwrap_or_else(|| {
            let id = self.types.enums.push(Enumeration {
                name,
                underlying: Ty::UINT,
                scope: ScopeId::NONE,
                is_scoped,
                is_promoted_to_int: false,
                enumerators: Vec::new(),
            });
            let ty = self.types.intern(Shape::Enum(id));
            if self.is_cpp() {
                self.types.enums[id].scope = self.new_scope(ScopeKind::Type(ty), name, self.bindings.scope());
            }
            self.declare_tag(name, token, ty);
            ty
        });
        let Shape::Enum(id) = self.types.shape(ty) else {
            fail!(self, token, "`{}` is the tag of another kind of type", self.spelling(token))
        };
        let mut fixed = is_scoped.then_some(Ty::INT);
        if self.is_cpp() && self.eat(COLON) {
            fixed = Some(self.typed_specifiers()?.ty.bare());
        }
        if fixed.is_some_and(|fixed| !self.types.is_integer(fixed)) {
            fail!(self, token, "an enum must be made of integers");
        }
        fixed.into_iter().for_each(|fixed| self.unit.types.set_underlying(id, self.unit.types.underlying(fixed)));
        if self.cursor.next != LBRACE {
            return Ok(ty);
        }
        let first = self.entities.len();
        let (least, most) = self.within([LBRACE, RBRACE], |this| this.enumerators(ty, fixed))?;
        self.attributes(&mut attributes)?;
        let is_signed = least < 0;
        self.types.enums[id].is_promoted_to_int =
            self.is_cpp() && fixed.is_none() && [least, most].iter().all(|&it| i32::try_from(it).is_ok());
        let holds_all = |bytes: &u64| least >> (8 * bytes - 1) >= -1 && most >> (8 * bytes - u64::from(is_signed)) <= 0;
        let bytes =
            [1, 2, 4].into_iter().skip(if attributes.marks.contains(Marks::PACKED) { 0 } else { 2 }).find(holds_all);
        let underlying = fixed.or(Types::integer(bytes.unwrap_or(8), is_signed)).expect("a standard size");
        self.unit.types.set_underlying(id, self.unit.types.underlying(underlying));
        let (mask, is_cpp) = (self.types.ir(ty).mask(), self.is_cpp());
        for entity in &mut self.entities.items_mut()[first..] {
            if entity.role == Role::Constant
                && entity.marks.contains(Marks::PROVIDED)
                && (is_cpp || entity.ty != Ty::INT)
            {
                let number =
                    if entity.ty == Ty::INT { entity.value.map(|bits| bits as i32 as u128) } else { entity.value };
                (entity.ty, entity.value) = (ty, number.map(|bits| bits & mask));
                entity.marks = entity.marks.without(Marks::PROVIDED);
            }
        }
        Ok(ty)
    }

    /// Gives the least and the greatest value. The new entities are marked `PROVIDED`.
    fn enumerators(&mut self, ty: Ty, fixed: Option<Ty>) -> Parsed<(i128, i128)> {
        let Shape::Enum(id) = self.types.shape(ty) else { unreachable!("it is an enum") };
        let Enumeration { scope, is_scoped, .. } = self.types.enums[id];
        let (mut number, mut least, mut most) = (0, 0, 0);
        let outer = is_scoped.then(|| self.bindings.open_block());
        while self.cursor.next != RBRACE {
            let (name, token) = (self.cursor.next, self.identifier()?);
            self.attributes(&mut Attributes::default())?;
            if self.eat(ASSIGN) {
                number = self.integer_constant()?;
            }
            let own = fixed.unwrap_or(if i32::try_from(number).is_ok() { Ty::INT } else { Ty::LONG });
            let entity = self.new_entity(Role::Constant, name, token, own, Marks::PROVIDED);
            self.entities[entity].value = Some(number as u128 & self.types.ir(own).mask());
            self.types.enums[id].enumerators.push(entity);
            self.bind(name, Space::Ordinary, entity);
            scope.some().into_iter().for_each(|scope| self.bindings.bind_member(scope, name, Space::Ordinary, entity));
            (least, most, number) = (least.min(number), most.max(number), number.wrapping_add(1));
            if !self.eat(COMMA) {
                break;
            }
        }
        outer.into_iter().for_each(|outer| self.bindings.restore(outer));
        Ok((least, most))
    }
}
