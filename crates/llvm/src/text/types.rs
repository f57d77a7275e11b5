//! The grammar of types.

use raddle_base::Result;
use raddle_ir::Type;
use smallvec::SmallVec;

use super::cursor::starts_token;
use super::{Parser, Scope};
use crate::types::{Foreign, Shape, Ty};

/// The last literal structs and arrays, by their text. Numba spells the same long ones on most lines.
///
/// Such a text ends with its own closing bracket, so one that the input starts with is the type that comes next.
#[derive(Default)]
pub struct Recent<'a> {
    entries: [Option<(&'a [u8], Ty)>; 8],
}

impl<'a> Recent<'a> {
    #[inline]
    fn find(&mut self, rest: &[u8]) -> Option<(&'a [u8], Ty)> {
        let is_next = |text: &[u8]| rest.get(text.len() - 1) == text.last() && rest.starts_with(text);
        let index = self.entries.iter().position(|entry| entry.is_some_and(|(text, _)| is_next(text)))?;
        self.entries.swap(index, index / 2);
        self.entries[index / 2]
    }

    fn remember(&mut self, text: &'a [u8], ty: Ty) {
        self.entries.rotate_right(1);
        self.entries[0] = Some((text, ty));
    }
}

impl<'a, S: Scope<'a>> Parser<'a, S> {
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<Ty> {
        self.common_type().map_or_else(|| self.any_type(), Ok)
    }

    /// A short cut for the commonest scalars and pointers to them, spaced as usual.
    #[inline(always)]
    fn common_type(&mut self) -> Option<Ty> {
        let window: &[u8; 10] = self.rest().first_chunk()?;
        let (scalar, len) = match window {
            [b'p', b't', b'r', ..] => (Type::PTR, 3),
            [b'i', b'6', b'4', ..] => (Type::I64, 3),
            [b'i', b'3', b'2', ..] => (Type::I32, 3),
            [b'i', b'8', ..] => (Type::I8, 2),
            [b'i', b'1', ..] => (Type::I1, 2),
            [b'f', b'l', b'o', b'a', b't', ..] => (Type::F32, 5),
            [b'd', b'o', b'u', b'b', b'l', b'e', ..] => (Type::F64, 6),
            _ => return None,
        };
        let (ty, len) = if window[len] == b'*' { (Type::PTR, len + 1) } else { (scalar, len) };
        self.at += match (window[len], window[len + 1]) {
            (b',', _) => len,
            (b' ', next) if starts_token(next) && !matches!(next, b'a' | b'(' | b'*') => len + 1,
            _ => return None,
        };
        self.pointee = (ty != scalar).then_some(Ty::Plain(scalar));
        Some(Ty::Plain(ty))
    }

    #[inline(never)]
    fn any_type(&mut self) -> Result<Ty> {
        let mut ty = match self.peek() {
            b'i' if self.peek_at(1).is_ascii_digit() => {
                self.at += 1;
                let bits = self.number()?;
                self.scope.tables().types.int(bits)
            }
            b'{' | b'[' => self.bracketed_type()?,
            b'<' => self.nested(Self::angled_type)?,
            b'%' => {
                let (at, name) = (self.at, self.name()?);
                let ty = self.scope.named_type(name, at);
                ty.ok_or_else(|| self.error_at(at, format!("the type `%{name}` is not defined")))?
            }
            b'd' if self.eat_word(b"double") => Ty::Plain(Type::F64),
            b'f' if self.eat_word(b"float") => Ty::Plain(Type::F32),
            b'p' if self.eat_word(b"ptr") => {
                self.pointee = None;
                self.address_space()?.map_or(Ty::PTR, |space| self.scope.tables().types.pointer(space))
            }
            _ => self.keyword_type()?,
        };
        loop {
            ty = match self.peek() {
                b'*' => {
                    self.advance(1);
                    self.pointee = Some(ty);
                    Ty::PTR
                }
                b'(' => self.nested(|this| this.function_type(ty))?,
                b'a' => {
                    let Some(space) = self.address_space()? else { return Ok(ty) };
                    self.expect(b'*')?;
                    self.pointee = Some(ty);
                    self.scope.tables().types.pointer(space)
                }
                _ => return Ok(ty),
            };
        }
    }

    /// `addrspace(3)`, if it comes next.
    #[inline]
    pub(super) fn address_space(&mut self) -> Result<Option<u64>> {
        self.eat_word(b"addrspace").then(|| self.number_in_parentheses()).transpose()
    }

    fn keyword_type(&mut self) -> Result<Ty> {
        const FOREIGN: [&str; 6] = ["fp128", "ppc_fp128", "x86_mmx", "x86_amx", "token", "target"];
        let word = self.peek_word();
        let ty = match word {
            b"void" => Ty::VOID,
            b"half" => Ty::Plain(Type::F16),
            b"bfloat" => Ty::Plain(Type::BF16),
            b"x86_fp80" => Ty::Plain(Type::F80),
            b"label" => Ty::Label,
            b"metadata" => Ty::Metadata,
            _ => match FOREIGN.into_iter().find(|name| name.as_bytes() == word) {
                Some(name) => self.scope.tables().types.foreign(Foreign::Named(name)),
                None => return Err(self.expected("a type")),
            },
        };
        self.advance(word.len());
        if word == b"target" {
            self.skip_brackets()?;
        }
        Ok(ty)
    }

    /// `{ i32, float }` or `[4 x i8]`
    #[inline]
    fn bracketed_type(&mut self) -> Result<Ty> {
        if let Some((text, ty)) = self.recent_types.find(self.cursor.rest()) {
            self.advance(text.len());
            return Ok(ty);
        }
        self.nested(Self::new_bracketed_type)
    }

    fn new_bracketed_type(&mut self) -> Result<Ty> {
        let start = self.at;
        let (ty, close) = if self.eat(b'[') {
            let (count, element) = self.count_and_element()?;
            (self.scope.tables().types.intern(Shape::Array(count), &[element]), b']')
        } else {
            (self.members(Shape::Struct)?, b'}')
        };
        let end = self.at + 1;
        self.expect(close)?;
        // Only outermost types are remembered, or the members of one would push out all the others.
        if self.depth == 1 {
            self.recent_types.remember(&self.cursor.text()[start..end], ty);
        }
        Ok(ty)
    }

    /// `<4 x float>` or `<{ i8, i32 }>`
    fn angled_type(&mut self) -> Result<Ty> {
        let position = self.position();
        self.advance(1);
        let ty = if self.peek() == b'{' {
            let ty = self.members(Shape::PackedStruct)?;
            self.expect(b'}').map(|()| ty)?
        } else if self.eat_word(b"vscale") {
            self.expect_word(b"x")?;
            self.count_and_element()?;
            self.scope.tables().types.foreign(Foreign::ScalableVector)
        } else {
            let (lanes, element) = self.count_and_element()?;
            self.scope.tables().types.vector(element, lanes).map_err(|error| error.or_at(position))?
        };
        self.expect(b'>').map(|()| ty)
    }

    fn count_and_element(&mut self) -> Result<(u64, Ty)> {
        let count = self.number()?;
        self.expect_word(b"x")?;
        Ok((count, self.ty()?))
    }

    /// A struct, up to its closing brace.
    fn members(&mut self, shape: Shape) -> Result<Ty> {
        self.expect(b'{')?;
        let mut members = SmallVec::<[Ty; 8]>::new();
        while if members.is_empty() { self.peek() != b'}' } else { self.eat(b',') } {
            members.push(self.ty()?);
        }
        Ok(self.scope.tables().types.intern(shape, &members))
    }

    /// `(i32, ...)`
    fn function_type(&mut self, result: Ty) -> Result<Ty> {
        let (mut shape, mut members) = (Shape::Function, SmallVec::<[Ty; 8]>::from_slice(&[result]));
        self.advance(1);
        self.list(b')', |this| {
            if this.eat_word(b"...") {
                shape = Shape::VariadicFunction;
            } else {
                members.push(this.ty()?);
            }
            Ok(())
        })?;
        Ok(self.scope.tables().types.intern(shape, &members))
    }
}
