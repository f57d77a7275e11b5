//! What a declaration starts with: its storage, its qualifiers and its basic type.

use raddle_syntax::{Name, TokenId, TokenKind};

use super::attributes::Attributes;
use super::scopes::Space;
use super::{Parsed, Parser, fail};
use crate::entities::{Marks, Role};
use crate::types::{Qualifiers, Shape, Ty, Types};
use crate::unit::Traits;
use crate::words::*;

#[derive(Clone)]
pub struct Specifiers {
    /// `int` if none is spelled.
    pub ty: Ty,
    pub has_type: bool,
    pub attributes: Attributes,
}

/// The keywords of a basic type, counted.
#[derive(Default, PartialEq, Eq)]
struct Keywords {
    base: Option<Ty>,
    longs: u8,
    is_short: bool,
    sign: Option<bool>,
    is_complex: bool,
}

/// The mark for a keyword that is no part of a type. Some have none.
fn mark_of(word: Name) -> Option<Marks> {
    Some(match word {
        TYPEDEF => Marks::TYPEDEF,
        EXTERN => Marks::EXTERN,
        STATIC => Marks::STATIC,
        INLINE | INLINE_ | INLINE__ => Marks::INLINE,
        THREAD_LOCAL | THREAD => Marks::THREAD_LOCAL,
        NORETURN => Marks::NO_RETURN,
        CONSTEXPR => Marks::CONSTEXPR,
        EXPLICIT => Marks::EXPLICIT,
        FRIEND => Marks::FRIEND,
        GLOBAL => Marks::KERNEL,
        DEVICE => Marks::DEVICE,
        SHARED => Marks::SHARED,
        CONSTANT => Marks::CONSTANT,
        MANAGED => Marks::MANAGED,
        GRID_CONSTANT => Marks::GRID_CONSTANT,
        FORCEINLINE => Marks::INLINE.with(Marks::ALWAYS_INLINE),
        NOINLINE => Marks::NO_INLINE,
        MUTABLE => Marks::MUTABLE,
        REGISTER | HOST | EXTENSION => Marks::NONE,
        _ => return None,
    })
}

#[inline]
fn qualifier_of(word: Name) -> Option<Qualifiers> {
    match word {
        CONST | CONST_ | CONST__ => Some(Qualifiers::CONST),
        VOLATILE | VOLATILE_ | VOLATILE__ => Some(Qualifiers::VOLATILE),
        RESTRICT | RESTRICT_ | RESTRICT__ => Some(Qualifiers::RESTRICT),
        ATOMIC => Some(Qualifiers::ATOMIC),
        _ => None,
    }
}

fn basic_type_of(word: Name) -> Option<Ty> {
    Some(match word {
        VOID => Ty::VOID,
        BOOL | BOOL_ => Ty::BOOL,
        CHAR => Ty::CHAR,
        INT | WCHAR => Ty::INT,
        INT128 | INT128_T => Ty::INT128,
        UINT128_T => Ty::UINT128,
        FLOAT16 => Ty::HALF,
        BFLOAT16 => Ty::BFLOAT,
        FLOAT => Ty::FLOAT,
        DOUBLE => Ty::DOUBLE,
        AUTO_TYPE => Ty::AUTO,
        _ => return None,
    })
}

/// Whether a keyword alone can name a type.
pub fn is_simple_type(word: Name) -> bool {
    basic_type_of(word).is_some() || matches!(word, SHORT | LONG | SIGNED | SIGNED_ | SIGNED__ | UNSIGNED)
}

impl Parser<'_> {
    /// Whether specifiers come next.
    #[inline]
    pub(super) fn at_specifiers(&mut self) -> bool {
        let word = self.cursor.next;
        if is_keyword(word, self.dialect) {
            return is_specifier(word);
        }
        match self.token(self.cursor.at).kind {
            TokenKind::Word if !self.is_cpp() => self.lookup(word, Space::Ordinary).is_some_and(|it| self.is_type(it)),
            TokenKind::Word => self.at_named_type(),
            _ if word == LBRACKET && self.peek(1) == LBRACKET => self.looking_ahead(|this| {
                while this.cursor.next == LBRACKET {
                    this.skip();
                }
                this.at_specifiers()
            }),
            _ => word == SCOPE && self.at_named_type(),
        }
    }

    /// Whether a type comes next, where an expression might.
    #[inline]
    pub(super) fn at_type_name(&mut self) -> bool {
        self.at_specifiers() && !(self.is_cpp() && self.at_functional_cast())
    }

    #[inline]
    pub(super) fn is_type(&self, entity: crate::entities::EntityId) -> bool {
        self.entities[entity].role == Role::Type
    }

    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers> {
        let (start, mut keywords) = (self.cursor.at, Keywords::default());
        let (mut qualifiers, mut attributes) = (Qualifiers::NONE, Attributes::default());
        loop {
            self.attributes(&mut attributes)?;
            let (word, token) = (self.cursor.next, self.cursor.at);
            let base = match word {
                _ if !is_keyword(word, self.dialect) => {
                    if keywords != Keywords::default() || !self.at_specifiers() || self.at_constructor() {
                        break;
                    }
                    self.named_type()?
                }
                TYPENAME => self.advance_then(Self::named_type)?,
                STRUCT | CLASS | UNION => self.nested(Self::record_specifier)?,
                ENUM => self.enum_specifier()?,
                TYPEOF | TYPEOF_ | TYPEOF__ | DECLTYPE => self.typeof_specifier()?,
                ATOMIC if self.peek(1) == LPAREN => {
                    qualifiers = qualifiers.with(Qualifiers::ATOMIC);
                    self.advance_then(|this| this.parenthesized(Self::type_name))?
                }
                AUTO if self.is_cpp() => self.advance_then(|_| Ok(Ty::AUTO))?,
                VIRTUAL => return Err(self.unsupported(token, "virtual functions")),
                _ => match basic_type_of(word) {
                    Some(ty) => self.advance_then(|_| Ok(ty))?,
                    None => {
                        match word {
                            LONG => keywords.longs = keywords.longs.saturating_add(1),
                            SHORT => keywords.is_short = true,
                            SIGNED | SIGNED_ | SIGNED__ | UNSIGNED => keywords.sign = Some(word != UNSIGNED),
                            COMPLEX | COMPLEX_ | COMPLEX__ => keywords.is_complex = true,
                            AUTO => {}
                            _ => match (qualifier_of(word), mark_of(word)) {
                                (Some(qualifier), _) => qualifiers = qualifiers.with(qualifier),
                                (_, Some(marks)) => attributes.marks |= marks,
                                _ => break,
                            },
                        }
                        self.advance();
                        continue;
                    }
                },
            };
            if keywords.base.replace(base).is_some() {
                fail!(self, token, "this is a second type in one declaration; is a `;` missing before it?");
            }
        }
        let ty = self.combine(&keywords, start)?;
        let ty = self.retype(ty, &mut attributes, start)?;
        Ok(Specifiers {
            ty: self.types.qualified(ty, qualifiers),
            has_type: keywords != Keywords::default(),
            attributes,
        })
    }

    /// Takes a keyword, and parses what follows it.
    #[inline]
    pub(super) fn advance_then<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.advance();
        rule(self)
    }

    fn combine(
        &mut self,
        &Keywords { base, longs, is_short, sign, is_complex }: &Keywords,
        start: TokenId,
    ) -> Parsed<Ty> {
        let ty = match (base, longs, is_short, sign) {
            (None, 0, false, None) if is_complex => Ty::DOUBLE,
            (Some(ty), 0, false, None) => ty,
            (Some(Ty::DOUBLE), 1, false, None) => Ty::LONG_DOUBLE,
            (Some(Ty::CHAR), 0, false, _) => Ty::SCHAR,
            (Some(Ty::INT128), 0, false, _) => Ty::INT128,
            (None | Some(Ty::INT), 0, true, _) => Ty::SHORT,
            (None | Some(Ty::INT), ..3, false, _) => [Ty::INT, Ty::LONG, Ty::LONG_LONG][usize::from(longs)],
            _ => fail!(self, start, "these keywords make no type together"),
        };
        let ty = if sign == Some(false) { Types::unsigned(ty) } else { ty };
        if is_complex && !self.types.is_real(ty) {
            fail!(self, start, "there are no complex numbers of `{}`", self.show(ty));
        }
        Ok(if is_complex { self.types.intern(Shape::Complex(ty)) } else { ty })
    }

    /// The qualifiers after a `*`, within `[]` or after a method's parameters.
    pub(super) fn qualifiers(&mut self, attributes: &mut Attributes) -> Parsed<Qualifiers> {
        let mut qualifiers = Qualifiers::NONE;
        loop {
            self.attributes(attributes)?;
            match qualifier_of(self.cursor.next).filter(|_| is_keyword(self.cursor.next, self.dialect)) {
                Some(qualifier) => qualifiers = self.advance_then(|_| Ok(qualifiers.with(qualifier)))?,
                None => return Ok(qualifiers),
            }
        }
    }

    fn typeof_specifier(&mut self) -> Parsed<Ty> {
        let (keyword, start) = (self.cursor.next, self.mark());
        self.advance();
        if keyword == DECLTYPE && self.peek(1) == AUTO {
            return Err(self.unsupported(start.token, "`decltype(auto)`"));
        } else if self.context.is_in_pattern {
            self.skip();
            return Ok(Ty::OPAQUE);
        }
        let is_plain_name = self.peek(2) == RPAREN;
        self.context.unevaluated += 1;
        let ty = self.parenthesized(|this| {
            if keyword != DECLTYPE && this.at_type_name() {
                return this.type_name();
            }
            let node = this.expression()?;
            let (ty, is_object) = (this.ty(node), this.has(node, Traits::LVALUE) && this.field(node).is_none());
            Ok(match this.named(node).or_else(|| this.named(this.reference_behind(node)?)) {
                _ if keyword != DECLTYPE => ty,
                Some(entity) if is_plain_name => this.entities[entity].ty,
                _ if is_object => this.types.reference(ty),
                _ => ty,
            })
        });
        self.context.unevaluated -= 1;
        if !ty.as_ref().is_ok_and(|&ty| self.types.is_variably_modified(ty)) {
            self.set_aside(start);
        }
        ty
    }

    /// A type with no name declared.
    pub(super) fn type_name(&mut self) -> Parsed<Ty> {
        let (token, specifiers) = (self.cursor.at, self.specifiers()?);
        if self.cursor.at == token {
            return Err(self.expected("a type"));
        }
        let declarator = self.declarator(&specifiers)?;
        if declarator.name != Name::NONE {
            fail!(self, declarator.token, "a type cannot have a name here");
        }
        Ok(declarator.ty)
    }
}
