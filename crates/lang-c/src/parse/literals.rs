//! Numbers, characters and strings.

use raddle_ir::Type;
use raddle_syntax::{Name, NodeId, TokenId, TokenKind};
use rustc_apfloat::{Float, Round, ieee};

use super::{Mark, Parsed, Parser, fail};
use crate::entities::{Marks, Role};
use crate::types::{Length, Qualifiers, Shape, Ty, Types};
use crate::unit::{Facts, Kind, Traits};

impl Parser<'_> {
    pub(super) fn number(&mut self) -> Parsed {
        let (start, text) = (self.mark(), self.unit.names.text(self.cursor.next));
        if let [b'1'..=b'9', ..] | [b'0'] = text
            && text.len() < 10
            && text.iter().all(u8::is_ascii_digit)
        {
            let value = text.iter().fold(0, |value, digit| 10 * value + u32::from(digit - b'0'));
            self.advance();
            return Ok(self.literal(start, Ty::INT, value.into()));
        }
        let mut text = String::from_iter(
            text.iter().filter(|&&byte| byte != b'\'').map(|&byte| char::from(byte.to_ascii_lowercase())),
        );
        let is_imaginary = text.find(['i', 'j']).map(|index| text.remove(index)).is_some();
        let is_float = text.contains(['.', if text.starts_with("0x") { 'p' } else { 'e' }]);
        let Some((ty, bits)) = (if is_float { float(&text, &self.types) } else { integer(&text) }) else {
            fail!(self, start.token, "`{}` is no number, or is too large", self.spelling(start.token))
        };
        self.advance();
        let real = self.literal(start, ty, bits);
        if !is_imaginary {
            return Ok(real);
        }
        let complex = self.types.intern(Shape::Complex(ty));
        self.read(real);
        Ok(self.push(Kind::Imaginary, 0, start, start.token, [real.0, 0], Facts::of(complex, Traits::NONE)))
    }

    pub(super) fn character(&mut self) -> Parsed {
        let (start, mut units) = (self.mark(), Vec::new());
        let ty = unit_type(self.names.text(self.cursor.next));
        self.decode(start.token, ty, &mut units)?;
        self.advance();
        let (ty, value) = match (ty, &units[..]) {
            (_, []) => fail!(self, start.token, "this character literal is empty"),
            (Ty::CHAR, &[only]) => (if self.is_cpp() { Ty::CHAR } else { Ty::INT }, only as i8 as u32),
            (Ty::CHAR, _) => (Ty::INT, units.iter().fold(0, |all, unit| all << 8 | unit & 0xff)),
            (_, &[.., last]) => (ty, last),
        };
        Ok(self.literal(start, ty, value.into()))
    }

    pub(super) fn string(&mut self) -> Parsed {
        let (start, (ty, bytes)) = (self.mark(), self.string_bytes()?);
        Ok(self.string_node(start, ty, bytes))
    }

    /// The name of a new array, which has these bytes and then a zero.
    pub(super) fn string_node(&mut self, start: Mark, unit: Ty, bytes: Vec<u8>) -> NodeId {
        let length = Length::Fixed(bytes.len() as u64 / self.types.ir(unit).layout().size + 1);
        let qualifiers = if self.is_cpp() { Qualifiers::CONST } else { Qualifiers::NONE };
        let unit = self.types.qualified(unit, qualifiers);
        let ty = self.types.intern(Shape::Array(unit, length));
        let entity = self.new_entity(Role::Static, Name::NONE, start.token, ty, Marks::STATIC | Marks::DEFINED);
        self.entities[entity].extra_mut().bytes = bytes;
        self.push(Kind::Name, 0, start, start.token, [entity.0, 0], Facts::of(ty, Traits::LVALUE))
    }

    /// The text of the string literals that come next.
    pub(super) fn plain_string(&mut self) -> Parsed<String> {
        if self.token(self.cursor.at).kind != TokenKind::String {
            return Err(self.expected("a string"));
        }
        Ok(String::from_utf8_lossy(&self.string_bytes()?.1).into_owned())
    }

    /// Joins neighbouring literals. Gives the type of their units, and their bytes.
    fn string_bytes(&mut self) -> Parsed<(Ty, Vec<u8>)> {
        let tokens =
            self.tokens[self.cursor.at.0 as usize..].iter().take_while(|token| token.kind == TokenKind::String);
        let ty =
            tokens.map(|token| unit_type(self.names.text(token.text))).find(|&ty| ty != Ty::CHAR).unwrap_or(Ty::CHAR);
        let mut units = Vec::new();
        while self.token(self.cursor.at).kind == TokenKind::String {
            let token = self.advance();
            self.decode(token, ty, &mut units)?;
        }
        let size = self.types.ir(ty).layout().size as usize;
        Ok((ty, units.into_iter().flat_map(|unit| unit.to_le_bytes().into_iter().take(size)).collect()))
    }

    fn decode(&mut self, token: TokenId, ty: Ty, units: &mut Vec<u32>) -> Parsed<()> {
        match decode(self.names.text(self.text(token)), ty, units) {
            Some(()) => Ok(()),
            None => fail!(self, token, "this literal has a bad escape sequence"),
        }
    }
}

fn integer(text: &str) -> Option<(Ty, u128)> {
    let digits = text.trim_end_matches(['u', 'l']);
    let (radix, plain) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let value = u64::from_str_radix(plain, radix).ok()?;
    let (is_unsigned, longs) = match &text[digits.len()..] {
        suffix @ ("" | "l" | "ll") => (false, suffix.len()),
        suffix @ ("u" | "ul" | "lu" | "ull" | "llu") => (true, suffix.len() - 1),
        _ => return None,
    };
    let fitting = [(Ty::INT, 32), (Ty::LONG, 64), (Ty::LONG_LONG, 64)][longs..].iter().find_map(|&(ty, bits)| {
        let as_unsigned = (is_unsigned || radix != 10) && u128::from(value) >> bits == 0;
        if !is_unsigned && value >> (bits - 1) == 0 { Some(ty) } else { as_unsigned.then(|| Types::unsigned(ty)) }
    });
    Some((fitting.unwrap_or(Ty::ULONG_LONG), value.into()))
}

fn float(text: &str, types: &Types) -> Option<(Ty, u128)> {
    let suffixes =
        [("bf16", Ty::BFLOAT), ("f16", Ty::HALF), ("f", Ty::FLOAT), ("l", Ty::LONG_DOUBLE), ("", Ty::DOUBLE)];
    let (digits, ty) = suffixes.into_iter().find_map(|(suffix, ty)| Some((text.strip_suffix(suffix)?, ty)))?;
    fn exactly<F: Float>(digits: &str) -> Option<u128> {
        Some(F::from_str_r(digits, Round::NearestTiesToEven).ok()?.value.to_bits())
    }
    let bits = match (types.ir(ty), digits.starts_with("0x")) {
        (Type::F32, false) => digits.parse::<f32>().ok()?.to_bits().into(),
        (Type::F64, false) => digits.parse::<f64>().ok()?.to_bits().into(),
        (Type::F32, true) => exactly::<ieee::Single>(digits)?,
        (Type::F64, true) => exactly::<ieee::Double>(digits)?,
        (Type::F16, _) => exactly::<ieee::Half>(digits)?,
        (Type::BF16, _) => exactly::<ieee::BFloat>(digits)?,
        _ => exactly::<ieee::X87DoubleExtended>(digits)?,
    };
    Some((ty, bits))
}

/// What a literal's prefix makes it of.
fn unit_type(text: &[u8]) -> Ty {
    match text {
        [b'u', b'8', ..] => Ty::CHAR,
        [b'u', ..] => Ty::USHORT,
        [b'U', ..] => Ty::UINT,
        [b'L', ..] => Ty::INT,
        _ => Ty::CHAR,
    }
}

/// Appends the units of a literal. The bytes of a narrow one stay as they are, whatever their encoding.
fn decode(text: &[u8], ty: Ty, units: &mut Vec<u32>) -> Option<()> {
    let quote = text.iter().position(|byte| b"\"'".contains(byte))?;
    let mut rest = text.get(quote + 1..text.len() - 1)?;
    let encode = |character: char, units: &mut Vec<u32>| match ty {
        Ty::CHAR => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
        Ty::USHORT => units.extend(character.encode_utf16(&mut [0; 2]).iter().map(|&unit| u32::from(unit))),
        _ => units.push(character.into()),
    };
    let is_raw = text[..quote].ends_with(b"R");
    if is_raw {
        let fence = rest.iter().position(|&byte| byte == b'(')? + 1;
        rest = rest.get(fence..rest.len().checked_sub(fence)?)?;
    }
    loop {
        let (plain, escaped) = rest.split_at(memchr::memchr(b'\\', rest).filter(|_| !is_raw).unwrap_or(rest.len()));
        match ty {
            Ty::CHAR => {
                units.extend(plain.iter().filter(|&&byte| !is_raw || byte != b'\r').map(|&byte| u32::from(byte)))
            }
            _ => String::from_utf8_lossy(plain).chars().for_each(|character| encode(character, units)),
        }
        let [_, letter, tail @ ..] = escaped else { return Some(()) };
        let (radix, most, digits) = match letter {
            b'0'..=b'7' => (8, 3, &escaped[1..]),
            b'x' => (16, usize::MAX, tail),
            b'u' | b'U' => (16, if *letter == b'u' { 4 } else { 8 }, tail),
            _ => {
                let index = b"abefnrtv".iter().position(|known| known == letter);
                units.push(index.map_or(*letter, |index| b"\x07\x08\x1b\x0c\n\r\t\x0b"[index]).into());
                rest = tail;
                continue;
            }
        };
        let values = digits.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        let (value, count) =
            values.fold((0_u32, 0), |(value, count), digit| (value.wrapping_mul(radix) | digit, count + 1));
        match letter {
            _ if count == 0 => return None,
            b'u' | b'U' => encode(char::from_u32(value).filter(|_| count == most)?, units),
            _ => units.push(value),
        }
        rest = &digits[count..];
    }
}
