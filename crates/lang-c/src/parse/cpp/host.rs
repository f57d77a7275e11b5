//! Host code. None of it is compiled, but its launches say which instances of kernel templates the module needs.
//!
//! It leans on libraries that we do not read, so it is only *skimmed*: whatever makes no sense is passed over.

use raddle_base::{Id, View};
use raddle_syntax::{NodeId, TokenId};

use super::overloads::Call;
use crate::diagnostics::{Concern, Severity};
use crate::entities::{EntityId, Marks, Role};
use crate::parse::operators::Site;
use crate::parse::{Parsed, Parser, fail};
use crate::types::{Argument, Ty};
use crate::words::*;

#[derive(Default)]
pub struct State {
    pub is_skimming: bool,
    /// The functions that host code names.
    pub pending: Vec<EntityId>,
    /// The names of the kernels whose launches have been understood.
    launched: View<TokenId>,
}

impl Parser<'_> {
    pub(in crate::parse) fn find_launches(&mut self) {
        let kernels = Vec::from_iter(
            self.entities
                .items()
                .iter()
                .filter(|it| matches!(it.role, Role::Template(_)) && it.is(Marks::KERNEL))
                .map(|it| it.name),
        );
        if kernels.is_empty() || self.options.is_run_time {
            return;
        }
        let errors = self.diagnostics.len();
        let plain = self.unit.entities.iter().filter(|(_, it)| it.role == Role::Function && it.instance().is_none());
        self.cpp.host.pending.extend(plain.map(|it| it.0));
        self.cpp.host.is_skimming = true;
        let mut skimmed = View::default();
        while let Some(function) = self.cpp.host.pending.pop() {
            if self.is_host_only(function) && skimmed.insert(function) {
                _ = self.aside(|this| this.deferred_body(function));
                self.diagnostics.truncate(errors);
            }
        }
        (self.cpp.host.is_skimming, self.firm) = (false, errors);

        let mut last = None;
        for token in (0..self.tokens.len() - 1).map(TokenId::new) {
            match self.text(token) {
                name if kernels.contains(&name) => last = Some(token),
                SEMICOLON | LBRACE => last = None,
                SHL if self.text(TokenId(token.0 + 1)) == LESS => {
                    if let Some(kernel) = last.take().filter(|&it| !self.cpp.host.launched.contains(it)) {
                        let message = "raddle cannot tell which instance this launches, so the module may lack it; \
                                       instantiate it with `template __global__ void ...;`";
                        self.warn(Concern::HostCode, kernel, message.into());
                    }
                }
                _ => {}
            }
        }
    }

    pub(in crate::parse) fn is_host_only(&self, function: EntityId) -> bool {
        !self.entities[function].is(Marks::KERNEL | Marks::DEVICE | Marks::CONSTEXPR | Marks::BUILT_IN)
    }

    /// What follows a kernel's name in a launch.
    pub(super) fn launch(
        &mut self,
        candidates: &[EntityId],
        explicit: Option<&[Argument]>,
        (start, token): Site,
    ) -> Parsed {
        if !self.function.is_host {
            return Err(self.unsupported(self.cursor.at, "launching a kernel from device code"));
        }
        self.skip_to(&[SEMICOLON]);
        let end = self.cursor;
        let is_close = |&at: &TokenId| [0, 1, 2].map(|step| self.text(TokenId(at.0 + step))) == [SHR, GREATER, LPAREN];
        let Some(close) = (token.0..end.at.0.saturating_sub(2)).map(TokenId).find(is_close) else {
            return Err(self.expected("`>>>`"));
        };
        self.seek(TokenId(close.0 + 2));
        // Some arguments may be beyond us. The template's own may be spelled, or follow from the rest.
        let arguments = self.parenthesized(|this| {
            let mut arguments = Vec::new();
            while this.cursor.next != RPAREN && (arguments.is_empty() || this.eat(COMMA)) {
                let cursor = this.cursor;
                arguments.push(this.assignment().unwrap_or_else(|_| {
                    this.cursor = cursor;
                    this.skip_expression();
                    NodeId::NONE
                }));
            }
            Ok(arguments)
        });
        let kernel = match &arguments {
            Ok(arguments) => {
                self.resolve(candidates, Call { object: None, arguments, explicit, allows_conversions: true }, token)?
            }
            Err(_) => None,
        };
        let kernel = kernel.map_or_else(|| self.only_function(candidates, explicit, token), Ok)?;
        if !self.entities[kernel].is(Marks::KERNEL) {
            fail!(self, token, "this is no kernel");
        }
        self.cursor = end;
        self.cpp.host.launched.insert(token);
        self.name(kernel, start)
    }

    /// A variable of the host's keeps its type, whatever initializes it.
    pub(in crate::parse) fn host_initializer(&mut self, ty: Ty) -> Parsed<(u32, Ty)> {
        let cursor = self.cursor;
        self.initializer(ty, false).or_else(|failed| {
            self.cursor = cursor;
            self.skip_expression();
            if self.has_auto(ty) { Err(failed) } else { Ok((NodeId::NONE.0, ty)) }
        })
    }

    /// Makes warnings of the errors in a declaration that has been skipped, if device code cannot have a use for it.
    pub(in crate::parse) fn excuse_host_declaration(&mut self, start: TokenId, errors: usize) {
        let may_matter = |word| {
            matches!(
                word,
                GLOBAL
                    | DEVICE
                    | SHARED
                    | CONSTANT
                    | MANAGED
                    | ATTRIBUTE
                    | CONSTEXPR
                    | STATIC_ASSERT
                    | STATIC_ASSERT_
                    | STRUCT
                    | CLASS
                    | UNION
                    | ENUM
                    | TYPEDEF
                    | USING
                    | NAMESPACE
                    | PRAGMA_START
            )
        };
        let mut start = start;
        if self.text(start) == TEMPLATE {
            start = (start.0..self.cursor.at.0).map(TokenId).find(|&it| self.text(it) == GREATER).unwrap_or(start);
        }
        let words = || (start.0..self.cursor.at.0).map(|token| self.text(TokenId(token)));
        let head = || words().take_while(|&word| !matches!(word, LPAREN | LBRACE | ASSIGN));
        let is_function = words().nth(head().count()) == Some(LPAREN);
        let is_host = (is_function
            || (words().nth(head().count()) != Some(LBRACE) && head().all(|word| word != CONST)))
            && !head().any(may_matter)
            && !words().any(|word| matches!(word, GLOBAL | DEVICE));
        if is_host && self.is_cpp() && !self.options.is_run_time && self.firm <= errors {
            for diagnostic in self.diagnostics[errors..].iter_mut().filter(|it| it.severity == Severity::Error) {
                diagnostic.severity = Severity::Warning(Concern::HostCode);
                diagnostic.message.insert_str(0, "this host code is skipped: ");
            }
        }
    }
}
