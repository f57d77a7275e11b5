//! Initializers. Braces and designators are resolved here, to a list of stores at offsets.

use raddle_ir::Layout;
use raddle_syntax::{NodeId, TokenId};
use smallvec::SmallVec;

use super::{Mark, Parsed, Parser, fail};
use crate::diagnostics::Concern;
use crate::types::{Length, Shape, Ty};
use crate::unit::{Builtin, Facts, Kind, Part, Traits};
use crate::words::*;

/// A range of designators copies its stores, up to so many.
const MAX_PARTS: u64 = 1 << 22;

/// An aggregate on the way to the object that is initialized next.
#[derive(Clone, Copy)]
struct Level {
    ty: Ty,
    offset: u64,
    index: u64,
    /// The last index of a range of designators.
    last: u64,
}

/// The stores of one initializer, so far.
#[derive(Default)]
struct Seen {
    /// Some have reached this far, before a designator went back.
    reach: u64,
    /// The member that a designator has chosen, for the union at an offset.
    members: rustc_hash::FxHashMap<(u64, Ty), u32>,
}

impl Seen {
    /// Whether something at or after an offset may have been stored.
    fn touches(&self, offset: u64, parts: &[Part]) -> bool {
        offset < self.reach || parts.last().is_some_and(|last| last.offset >= offset)
    }
}

type Levels = SmallVec<[Level; 4]>;

impl Parser<'_> {
    /// Parses what initializes an object. Gives its number, and the type with what was left open filled in.
    pub(super) fn initializer(&mut self, mut ty: Ty, is_static: bool) -> Parsed<(u32, Ty)> {
        let outer = std::mem::replace(&mut self.function.is_in_static_initializer, is_static);
        let mut parts = Vec::new();
        let parsed = self.whole_initializer(&mut ty, &mut parts);
        self.function.is_in_static_initializer = outer;
        parsed.map(|()| (self.add_initializer(&parts), ty))
    }

    pub(super) fn add_initializer(&mut self, parts: &[Part]) -> u32 {
        let start = self.parts.len() as u32;
        self.parts.extend(parts);
        self.initializers.push(start..start + parts.len() as u32);
        self.initializers.len() as u32 - 1
    }

    fn whole_initializer(&mut self, ty: &mut Ty, parts: &mut Vec<Part>) -> Parsed<()> {
        self.eat(ASSIGN);
        let start = self.mark();
        let length = match self.cursor.next {
            LBRACE if !self.has_auto(*ty) => self.braces(whole(*ty), parts, &mut Seen::default())?,
            word => {
                let is_direct = matches!(word, LPAREN | LBRACE) && self.text(TokenId(start.token.0 - 1)) != ASSIGN;
                let value = match is_direct {
                    true => self.direct_initializer(ty, start)?,
                    false => self.assignment()?,
                };
                if self.has_auto(*ty) {
                    *ty = self.deduce_auto(*ty, value)?;
                }
                self.store(whole(*ty), value, parts)?
            }
        };
        if let Shape::Array(element, Length::Unknown) = self.types.shape(*ty) {
            *ty = self.types.intern(Shape::Array(element, Length::Fixed(length)));
        }
        Ok(())
    }

    /// The value that braces give a type, in C++.
    pub(super) fn braced_value(&mut self, mut ty: Ty, start: Mark) -> Parsed {
        let mut parts = Vec::new();
        self.whole_initializer(&mut ty, &mut parts)?;
        self.layout(ty, start.token, "a value")?;
        Ok(self.value_of_parts(ty, &parts, start))
    }

    pub(super) fn value_of_parts(&mut self, ty: Ty, parts: &[Part], start: Mark) -> NodeId {
        match parts {
            [] if self.types.is_real(ty) || self.types.is_pointer(ty) => self.literal(start, ty.bare(), 0),
            [only]
                if only.ty == ty && only.value != NodeId::NONE && !matches!(self.types.shape(ty), Shape::Array(..)) =>
            {
                self.value_node(Kind::Cast, 0, (start, start.token), [only.value.0, 0], ty.bare())
            }
            _ => {
                let initializer = self.add_initializer(parts);
                self.push(Kind::Temporary, 0, start, start.token, [initializer, 0], Facts::of(ty, Traits::NONE))
            }
        }
    }

    /// Initializes an object by one expression. Gives its length, if that is a string.
    fn store(&mut self, target: Part, value: NodeId, parts: &mut Vec<Part>) -> Parsed<u64> {
        let (Shape::Array(element, length), Shape::Array(_, Length::Fixed(own))) =
            (self.types.shape(target.ty), self.types.shape(self.ty(value)))
        else {
            parts.push(Part { value: self.convert(value, target.ty)?, ..target });
            return Ok(0);
        };
        if !self.takes_whole(target.ty, value) {
            return Err(self.no_conversion(value, target.ty));
        }
        let copied = if let Length::Fixed(length) = length { length.min(own) } else { own };
        parts.push(Part { ty: self.types.intern(Shape::Array(element, Length::Fixed(copied))), value, ..target });
        Ok(own)
    }

    /// Whether an expression initializes all of an object, and not just its first member.
    fn takes_whole(&mut self, ty: Ty, value: NodeId) -> bool {
        let own = self.ty(value);
        match (self.types.shape(ty), self.types.shape(own)) {
            (Shape::Array(element, _), Shape::Array(unit, _)) => {
                let is_literal = self.tree[value].kind == Kind::Temporary
                    || self.named(value).is_some_and(|it| self.entities[it].name == raddle_syntax::Name::NONE);
                is_literal
                    && self.types.ir(element) == self.types.ir(unit)
                    && self.types.layout(element) == self.types.layout(unit)
            }
            (Shape::Array(..), _) => false,
            (Shape::Record(id), _) => {
                ty.bare() == own.bare()
                    || self.types.records[id].has_constructors
                    || (self.is_cpp() && self.converts(value, ty))
            }
            (Shape::Vector(..), _) => self.types.ir(own).is_vector(),
            _ => true,
        }
    }

    /// Initializes an object by braces. Gives the number of elements that they reach.
    fn braces(&mut self, target: Part, parts: &mut Vec<Part>, seen: &mut Seen) -> Parsed<u64> {
        let start = self.mark();
        self.complete(target.ty)?;
        let object = self.types.referent(target.ty).unwrap_or(target.ty);
        if self.types.record(object).is_some_and(|record| record.has_constructors) {
            let arguments =
                self.nested(|this| this.within([LBRACE, RBRACE], |this| this.arguments_up_to(RBRACE, &[])))?;
            let value = self.construct(object.bare(), &arguments, start)?;
            return self.store(target, value, parts);
        } else if self.types.record(target.ty).is_some_and(|record| record.layout.is_none()) {
            self.layout(target.ty, start.token, "an object")?;
        }
        if seen.touches(target.offset, parts) && self.types.layout(target.ty).is_some() {
            parts.push(target);
        }
        self.nested(|this| this.within([LBRACE, RBRACE], |this| this.elements(target, parts, seen)))
    }

    fn elements(&mut self, target: Part, parts: &mut Vec<Part>, seen: &mut Seen) -> Parsed<u64> {
        let mut levels = Levels::from_slice(&[Level { ty: target.ty, offset: target.offset, index: 0, last: 0 }]);
        let (mut length, first_part) = (0, parts.len());
        let is_aggregate =
            matches!(self.types.shape(target.ty), Shape::Array(..) | Shape::Record(_) | Shape::Vector(..));
        while self.cursor.next != RBRACE {
            let (start, is_designated) = (self.mark(), is_aggregate && self.designators(&mut levels, parts, seen)?);
            let first = parts.len();
            while levels.len() > 1 && self.subobject(&levels).is_none() {
                levels.pop();
                self.move_on(&mut levels);
            }
            let is_only = length == 0 && !is_designated && self.cursor.next != LBRACE;
            let value = if self.cursor.next == LBRACE { None } else { Some(self.assignment()?) };
            let is_whole = |this: &mut Self, value| {
                let is_record = this.types.record(target.ty).is_some();
                is_only
                    && if is_record {
                        this.is_cpp() && this.ty(value).bare() == target.ty.bare()
                    } else {
                        this.takes_whole(target.ty, value)
                    }
            };
            match (value, self.subobject(&levels).or((length == 0 && !is_aggregate).then_some(target))) {
                (Some(value), _) if is_whole(self, value) => {
                    (length, levels[0].index) = (self.store(target, value, parts)?.max(1), u64::MAX - 1);
                    self.eat(COMMA);
                    continue;
                }
                (Some(value), Some(_)) => self.store_first(&mut levels, value, parts)?,
                (None, Some(part)) => _ = self.braces(part, parts, seen)?,
                (_, None) if self.is_cpp() => {
                    fail!(self, start.token, "`{}` has no room for this", self.show(target.ty))
                }
                (value, None) => {
                    self.warn(Concern::ExcessInitializers, start.token, "the object has no room for this".into());
                    value.is_none().then(|| self.skip());
                    self.set_aside(start);
                    levels[0].index = levels[0].index.min(u64::MAX - 1);
                }
            }
            self.repeat(&mut levels, first, parts)?;
            length = length.max(levels[0].index.saturating_add(1));
            self.move_on(&mut levels);
            if !self.eat(COMMA) {
                break;
            }
        }
        if self.is_cpp() {
            self.fill_omitted(target, first_part, parts)?;
        }
        Ok(length)
    }

    /// Initializes the first object, at or within the next, that takes a whole expression.
    fn store_first(&mut self, levels: &mut Levels, value: NodeId, parts: &mut Vec<Part>) -> Parsed<()> {
        loop {
            match self.subobject(levels) {
                Some(part) if self.takes_whole(part.ty, value) => return self.store(part, value, parts).map(drop),
                Some(Part { ty, offset, .. }) => levels.push(Level { ty, offset, index: 0, last: 0 }),
                None if levels.len() > 1 => {
                    levels.pop();
                    self.move_on(levels);
                }
                None => fail!(self, self.tree[value].token, "the object has no room for this"),
            }
        }
    }

    /// The object that the innermost level has come to, unless that is full.
    fn subobject(&self, levels: &Levels) -> Option<Part> {
        let &Level { ty, offset, index, .. } = levels.last()?;
        let (ty, within, bits) = match self.types.shape(ty) {
            Shape::Record(id) => {
                self.types.records[id].fields.get(index as usize).map(|it| (it.ty, it.offset, it.bits))?
            }
            Shape::Array(_, Length::Fixed(length)) if index >= length => return None,
            Shape::Vector(_, lanes) if index >= lanes.into() => return None,
            Shape::Array(element, _) | Shape::Vector(element, _) => (
                element,
                self.types.layout(element)?.size.checked_mul(index).filter(|&it| it < Layout::MAX_SIZE)?,
                None,
            ),
            _ => return None,
        };
        Some(Part { offset: offset + within, ty, bits, value: NodeId::NONE })
    }

    fn move_on(&self, levels: &mut Levels) {
        let level = levels.last_mut().expect("the outermost stays");
        let is_union = self.types.record(level.ty).is_some_and(|record| record.is_union);
        level.index = if is_union { u64::MAX - 1 } else { level.index.saturating_add(1) };
    }

    /// Goes to the object that designators name, if any come next.
    fn designators(&mut self, levels: &mut Levels, parts: &mut Vec<Part>, seen: &mut Seen) -> Parsed<bool> {
        let is_old_style = self.peek(1) == COLON && self.at_identifier();
        let mut count = 0;
        while matches!(self.cursor.next, DOT | LBRACKET) || (is_old_style && count == 0) {
            if count == 0 {
                levels.truncate(1);
                seen.reach = parts.last().map_or(0, |last| last.offset + 1).max(seen.reach);
            } else {
                self.descend(levels);
            }
            count += 1;
            let (ty, token) = (levels[levels.len() - 1].ty, self.cursor.at);
            match self.types.shape(ty) {
                Shape::Array(..) if self.cursor.next == LBRACKET => {
                    let [first, last] = self.within([LBRACKET, RBRACKET], |this| {
                        let first = this.integer_constant()?;
                        Ok([first, if this.eat(ELLIPSIS) { this.integer_constant()? } else { first }])
                    })?;
                    for index in [last, first].map(|index| u64::try_from(index).unwrap_or(u64::MAX)) {
                        let level = levels.last_mut().expect("there is one");
                        (level.index, level.last) = (index, last as u64);
                        if self.subobject(levels).is_none() {
                            fail!(self, token, "`{}` has no such element", self.show(ty));
                        }
                    }
                }
                Shape::Record(id) if self.cursor.next != LBRACKET => {
                    self.eat(DOT);
                    let name = self.identifier()?;
                    let Some(path) = self.types.find_field(id, self.text(name)) else {
                        fail!(self, name, "`{}` has no member `{}`", self.show(ty), self.spelling(name))
                    };
                    for (depth, index) in path.into_iter().enumerate() {
                        (depth > 0).then(|| self.descend(levels));
                        let level = levels.last_mut().expect("there is one");
                        level.index = index.into();
                        // Another member of a union starts from zeros.
                        if self.types.record(level.ty).is_some_and(|it| it.is_union)
                            && seen.members.insert((level.offset, level.ty), index).unwrap_or(0) != index
                            && seen.touches(level.offset, parts)
                        {
                            parts.push(Part { offset: level.offset, ..whole(level.ty) });
                        }
                    }
                }
                _ => fail!(self, token, "this designator does not apply to `{}`", self.show(ty)),
            }
        }
        if count > 0 {
            self.eat(if is_old_style { COLON } else { ASSIGN });
        }
        Ok(count > 0)
    }

    fn descend(&self, levels: &mut Levels) {
        let Part { ty, offset, .. } = self.subobject(levels).expect("a designator has named it");
        levels.push(Level { ty, offset, index: 0, last: 0 });
    }

    /// Copies the parts from `first` on, for each range among the designators.
    #[inline]
    fn repeat(&mut self, levels: &mut Levels, first: usize, parts: &mut Vec<Part>) -> Parsed<()> {
        for level in levels.iter_mut().rev().filter(|level| level.last > level.index) {
            let Shape::Array(element, _) = self.types.shape(level.ty) else { continue };
            let (stride, originals) = (self.types.layout(element).map_or(0, |it| it.size), first..parts.len());
            let copies = std::mem::take(&mut level.last) - level.index;
            if copies.saturating_mul(originals.len().max(1) as u64) > MAX_PARTS {
                fail!(self, self.cursor.at, "this range initializes more than {MAX_PARTS} values");
            }
            for copy in 1..=copies {
                let start = parts.len();
                parts.extend_from_within(originals.clone());
                parts[start..].iter_mut().for_each(|part| part.offset += copy * stride);
            }
            level.index += copies;
        }
        levels.iter_mut().for_each(|level| level.last = 0);
        Ok(())
    }

    /// A vector or a complex number, of parts that have been read.
    pub(super) fn compose(&mut self, ty: Ty, parts: &[NodeId], start: Mark) -> NodeId {
        self.builtin_node(Builtin::Compose, start, 0, parts, ty)
    }
}

pub fn whole(ty: Ty) -> Part {
    Part { offset: 0, ty, bits: None, value: NodeId::NONE }
}
