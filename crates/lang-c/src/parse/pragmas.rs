//! The pragmas that the preprocessor passes on.

use std::collections::BTreeMap;

use raddle_ir::Unroll;
use raddle_syntax::{Name, TokenId, TokenKind};

use super::scopes::Space;
use super::{Parsed, Parser, fail};
use crate::entities::{EntityId, Marks, Role, ScopeId};
use crate::words::*;

#[derive(Default)]
pub struct State {
    /// Each `#pragma pack`, with the stack of limits from there on.
    packs: BTreeMap<TokenId, Vec<u32>>,
    weak: Vec<Name>,
    /// The stack of `#pragma GCC visibility`.
    visibilities: Vec<Marks>,
}

pub fn visibility(name: &str) -> Marks {
    if matches!(name, "hidden" | "internal") { Marks::HIDDEN } else { Marks::VISIBLE }
}

impl Parser<'_> {
    /// A pragma that the preprocessor has passed on. It gives a wish for the loop that follows.
    pub(super) fn pragma(&mut self) -> Parsed<Unroll> {
        self.within([PRAGMA_START, PRAGMA_END], |this| {
            let keyword = this.advance();
            Ok(match this.text(keyword) {
                PACK => this.parenthesized(Self::pack).map(|()| Unroll::Default)?,
                RADDLE => this.library_pragma().map(|()| Unroll::Default)?,
                WEAK => this.weaken().map(|()| Unroll::Default)?,
                GCC => this.advance_then(Self::default_visibility).map(|()| Unroll::Default)?,
                UNROLL if this.cursor.next == PRAGMA_END => Unroll::Enable,
                UNROLL => match this.integer_constant()? {
                    ..=0 => Unroll::Default,
                    1 => Unroll::Never,
                    count => Unroll::Count(count.try_into().unwrap_or(u32::MAX)),
                },
                _ => Unroll::Never,
            })
        })
    }

    fn weaken(&mut self) -> Parsed<()> {
        let token = self.identifier()?;
        if self.cursor.next == ASSIGN {
            return Err(self.unsupported(token, "`#pragma weak` with an alias"));
        }
        let name = self.text(token);
        self.pragmas.weak.push(name);
        if let Some(entity) = self.bindings.member(ScopeId::FILE, name, Space::Ordinary) {
            self.entities[entity].marks |= Marks::WEAK;
        }
        Ok(())
    }

    fn default_visibility(&mut self) -> Parsed<()> {
        let action = self.identifier()?;
        if self.spelling(action) == "pop" {
            self.pragmas.visibilities.pop();
        } else {
            let kind = self.parenthesized(|this| Ok(this.advance()))?;
            self.pragmas.visibilities.push(visibility(&self.spelling(kind)));
        }
        Ok(())
    }

    /// What the pragmas so far say of something that is being declared.
    pub(super) fn pragma_marks(&self, entity: EntityId) -> Marks {
        let (entity, State { weak, visibilities, .. }) = (&self.entities[entity], &self.pragmas);
        let visibility = visibilities.last().filter(|_| !entity.is(Marks::HIDDEN | Marks::VISIBLE));
        let marks = Marks::WEAK.when(weak.contains(&entity.name)) | visibility.copied().unwrap_or_default();
        marks.when(entity.role != Role::Local && !self.is_cpp() && !entity.is(Marks::STATIC))
    }

    fn pack(&mut self) -> Parsed<()> {
        let (start, mut stack) = (self.cursor.at, self.packs_here().to_vec());
        let mut limit = stack.pop().unwrap_or(0);
        if self.cursor.next == RPAREN {
            limit = 0;
        }
        while self.cursor.next != RPAREN {
            let token = self.cursor.at;
            match self.token(token).kind {
                TokenKind::Word => {
                    self.advance();
                    match &*self.spelling(token) {
                        "push" => stack.push(limit),
                        "pop" => limit = stack.pop().unwrap_or(0),
                        _ => {}
                    }
                }
                _ => limit = self.count()?,
            }
            if limit != 0 && !limit.is_power_of_two() {
                fail!(self, token, "`#pragma pack` needs a power of two");
            }
            self.eat(COMMA);
        }
        stack.push(limit);
        self.pragmas.packs.insert(start, stack);
        Ok(())
    }

    /// The limits of `#pragma pack` at the cursor, whenever that is parsed. The last holds.
    pub(super) fn packs_here(&self) -> &[u32] {
        let latest =
            self.pragmas.packs.range(..self.cursor.at).next_back().filter(|_| !self.is_built_in(self.cursor.at));
        latest.map_or(&[], |(_, stack)| stack)
    }
}
