//! Attributes, in the spellings of GNU, of CUDA and of C++.

use raddle_ir::{LaunchBounds, Type};
use raddle_syntax::{TokenId, TokenKind};

use super::pragmas::visibility;
use super::scopes::Space;
use super::{Parsed, Parser, fail};
use crate::entities::{EntityId, Marks, Role};
use crate::options::{changes_meaning, lists_avx};
use crate::types::{Qualifiers, Shape, Ty, Types};
use crate::words::*;

const MAX_ALIGN: u32 = 1 << 28;

/// The attributes that are one mark each.
pub const MARKS: &[(&str, Marks)] = &[
    ("always_inline", Marks::ALWAYS_INLINE),
    ("cold", Marks::COLD),
    ("constant", Marks::CONSTANT),
    ("device", Marks::DEVICE),
    ("global", Marks::KERNEL),
    ("gnu_inline", Marks::GNU_INLINE),
    ("may_alias", Marks::MAY_ALIAS),
    ("noinline", Marks::NO_INLINE),
    ("noipa", Marks::NO_INLINE),
    ("noreturn", Marks::NO_RETURN),
    ("packed", Marks::PACKED),
    ("returns_twice", Marks::RETURNS_TWICE),
    ("shared", Marks::SHARED),
    ("transparent_union", Marks::TRANSPARENT),
    ("used", Marks::USED),
    ("weak", Marks::WEAK),
];

/// Those that change what a program does, and that we lack. Any other may be ignored.
const REFUSED: &[&str] = &["ifunc", "ms_abi", "ms_struct", "naked", "scalar_storage_order", "weakref"];

#[derive(Clone, Default)]
pub struct Attributes {
    pub marks: Marks,
    /// Zero says nothing, in this and the next two.
    pub align: u32,
    vector_bytes: u32,
    mode_bytes: u8,
    rare: Option<Box<Rare>>,
}

#[derive(Clone, Default)]
struct Rare {
    label: Option<String>,
    alias: Option<String>,
    section: Option<String>,
    priorities: [Option<u32>; 2],
    cleanup: Option<(EntityId, TokenId)>,
    bounds: LaunchBounds,
}

impl Attributes {
    /// The function that `cleanup` names, and where it does.
    #[inline]
    pub fn cleanup(&self) -> Option<(EntityId, TokenId)> {
        self.rare.as_ref()?.cleanup
    }
}

impl Parser<'_> {
    /// Parses any attributes that come next.
    #[inline]
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        while self.at_attribute() {
            self.attribute_specifier(attributes)?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn at_attribute(&self) -> bool {
        match self.cursor.next {
            ATTRIBUTE | ATTRIBUTE_ | ALIGNAS_ => true,
            ALIGNAS | ALIGN | LAUNCH_BOUNDS | MAXNREG | CLUSTER_DIMS => self.is_cpp(),
            LBRACKET => self.peek(1) == LBRACKET,
            _ => false,
        }
    }

    fn attribute_specifier(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        let keyword = self.cursor.next;
        if keyword == LBRACKET {
            let brackets = [LBRACKET, RBRACKET];
            return self.within(brackets, |this| this.within(brackets, |this| this.attribute_list(attributes)));
        }
        self.advance();
        match keyword {
            ATTRIBUTE | ATTRIBUTE_ => {
                self.parenthesized(|this| this.parenthesized(|this| this.attribute_list(attributes)))
            }
            ALIGNAS | ALIGNAS_ | ALIGN => self.alignment(attributes),
            _ => self.launch_bounds(keyword, attributes),
        }
    }

    fn attribute_list(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        loop {
            if self.token(self.cursor.at).kind == TokenKind::Word {
                let mut token = self.advance();
                while self.eat(SCOPE) || self.eat(COLON) {
                    token = if self.cursor.next == COLON { token } else { self.advance() };
                }
                self.attribute(token, attributes)?;
            }
            if !self.eat(COMMA) {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self, token: TokenId, attributes: &mut Attributes) -> Parsed<()> {
        let spelling = self.spelling(token);
        match spelling.trim_matches('_') {
            "aligned" if self.cursor.next == LPAREN => self.alignment(attributes)?,
            "aligned" => attributes.align = attributes.align.max(16),
            "vector_size" => attributes.vector_bytes = self.parenthesized(Self::count)?,
            "launch_bounds" => self.launch_bounds(LAUNCH_BOUNDS, attributes)?,
            "alias" => attributes.rare.get_or_insert_default().alias = Some(self.parenthesized(Self::plain_string)?),
            "section" => {
                attributes.rare.get_or_insert_default().section = Some(self.parenthesized(Self::plain_string)?)
            }
            "visibility" => {
                attributes.marks |= visibility(&self.parenthesized(Self::plain_string)?);
            }
            "optimize" => {
                let arguments = self.cursor.at;
                self.skip();
                if (arguments.0..self.cursor.at.0).any(|it| changes_meaning(&self.spelling(TokenId(it)))) {
                    return Err(self.unsupported(token, "`optimize` with an option that changes what code means"));
                }
            }
            "target" if self.cursor.next == LPAREN => {
                let arguments = self.cursor.at;
                self.skip();
                self.has_avx |= (arguments.0..self.cursor.at.0).any(|it| lists_avx(&self.spelling(TokenId(it))));
            }
            // In CUDA C they are the host's.
            name @ ("constructor" | "destructor") if !self.is_cpp() => {
                let priority = if self.cursor.next == LPAREN { self.parenthesized(Self::count)? } else { u32::MAX };
                attributes.rare.get_or_insert_default().priorities[usize::from(name == "destructor")] = Some(priority);
                attributes.marks |= Marks::USED;
            }
            "cleanup" if self.is_cpp() => return Err(self.unsupported(token, "the attribute `cleanup`")),
            "cleanup" => {
                let name = self.parenthesized(Self::identifier)?;
                let function = self.lookup(self.text(name), Space::Ordinary);
                let Some(function) = function.filter(|&it| self.entities[it].role == Role::Function) else {
                    fail!(self, name, "`cleanup` needs a function, and `{}` is none", self.spelling(name))
                };
                attributes.rare.get_or_insert_default().cleanup = Some((function, name));
            }
            "mode" => {
                let mode = self.parenthesized(|this| Ok(this.advance()))?;
                attributes.mode_bytes = match self.spelling(mode).trim_matches('_') {
                    "QI" | "byte" => 1,
                    "HI" => 2,
                    "SI" | "SF" => 4,
                    "DI" | "DF" | "word" | "pointer" => 8,
                    "TI" | "XF" => 16,
                    other => return Err(self.unsupported(mode, &format!("the machine mode `{other}`"))),
                };
            }
            name if REFUSED.contains(&name) => return Err(self.unsupported(token, &format!("the attribute `{name}`"))),
            name => {
                attributes.marks |= MARKS.iter().find(|row| row.0 == name).map_or(Marks::NONE, |row| row.1);
                if self.cursor.next == LPAREN {
                    self.skip();
                }
            }
        }
        Ok(())
    }

    fn alignment(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        let token = self.cursor.at;
        let align = self.parenthesized(|this| match this.at_type_name() {
            true => this.type_name().map(|ty| this.types.align(ty)),
            false => this.count(),
        })?;
        if align != 0 && !(align.is_power_of_two() && align <= MAX_ALIGN) {
            fail!(self, token, "an alignment must be a power of two up to {MAX_ALIGN}, and this is {align}");
        }
        attributes.align = attributes.align.max(align);
        Ok(())
    }

    fn launch_bounds(&mut self, keyword: raddle_syntax::Name, attributes: &mut Attributes) -> Parsed<()> {
        if self.context.is_in_pattern {
            self.skip();
            return Ok(());
        }
        let mut numbers = [0; 3];
        self.parenthesized(|this| {
            for (index, number) in numbers.iter_mut().enumerate() {
                *number = if index == 0 || this.eat(COMMA) { this.count()? } else { 0 };
            }
            Ok(())
        })?;
        let bounds = &mut attributes.rare.get_or_insert_default().bounds;
        match keyword {
            MAXNREG => bounds.max_registers = numbers[0],
            CLUSTER_DIMS => (bounds.cluster_dimensions, bounds.explicit_cluster) = (numbers.map(|it| it.max(1)), true),
            _ => [bounds.max_threads[0], bounds.min_blocks, bounds.max_cluster_blocks] = numbers,
        }
        Ok(())
    }

    /// A constant that is not negative, and fits 32 bits.
    pub(super) fn count(&mut self) -> Parsed<u32> {
        let (token, number) = (self.cursor.at, self.integer_constant()?);
        u32::try_from(number).or_else(|_| fail!(self, token, "{number} is out of range here"))
    }

    /// What follows a declarator: `asm("symbol")`, and attributes.
    pub(super) fn declarator_suffix(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        self.attributes(attributes)?;
        if matches!(self.cursor.next, ASM | ASM_ | ASM__) {
            self.advance();
            attributes.rare.get_or_insert_default().label = Some(self.parenthesized(Self::plain_string)?);
        }
        self.attributes(attributes)
    }

    /// Applies and takes away the attributes that make another type of a basic one.
    pub(super) fn retype(&mut self, mut ty: Ty, attributes: &mut Attributes, token: TokenId) -> Parsed<Ty> {
        let qualifiers = ty.qualifiers().with(if attributes.marks.contains(Marks::MAY_ALIAS) {
            Qualifiers::MAY_ALIAS
        } else {
            Qualifiers::NONE
        });
        let (mode, bytes) = (std::mem::take(&mut attributes.mode_bytes), std::mem::take(&mut attributes.vector_bytes));
        if (mode != 0 || bytes != 0) && !self.types.is_real(ty) {
            return Err(self.unsupported(token, "`mode` or `vector_size` on a type that is no integer and no float"));
        }
        if mode != 0 {
            let float = [Ty::FLOAT, Ty::DOUBLE, Ty::LONG_DOUBLE][usize::from(mode / 8)];
            ty = Types::integer(mode.into(), self.types.is_signed(ty))
                .filter(|_| self.types.is_integer(ty))
                .unwrap_or(float);
        }
        if bytes != 0 {
            let lanes = bytes / self.types.ir(ty).layout().size as u32;
            if !(bytes.is_power_of_two() && (1..=Type::MAX_LANES).contains(&lanes)) || ty.bare() == Ty::BOOL {
                return Err(self.unsupported(token, &format!("a vector of {bytes} bytes of `{}`", self.show(ty))));
            }
            let element = self.types.underlying(ty);
            ty = self.types.intern(Shape::Vector(element, lanes));
        }
        Ok(self.types.qualified(ty, qualifiers))
    }

    /// Adds what one declaration says to its entity.
    pub(super) fn annotate(&mut self, entity: EntityId, attributes: &Attributes) {
        self.entities[entity].marks |= attributes.marks;
        let by_pragma = self.pragma_marks(entity);
        let entity = &mut self.entities[entity];
        entity.marks |= by_pragma;
        if attributes.align != 0 {
            entity.extra_mut().align = attributes.align.max(entity.extra_mut().align);
        }
        if let Some(Rare { label, alias, section, priorities, bounds, .. }) = attributes.rare.as_deref() {
            let extra = entity.extra_mut();
            (extra.label, extra.bounds) = (label.clone().or(extra.label.take()), bounds.or(extra.bounds));
            extra.alias = alias.clone().or(extra.alias.take());
            extra.section = section.clone().or(extra.section.take());
            extra.priorities = [0, 1].map(|index| priorities[index].or(extra.priorities[index]));
        }
    }
}
