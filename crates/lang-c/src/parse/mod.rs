//! The parser. It binds names and gives types as it goes, since C cannot be parsed without.
//!
//! Its functions carry the names of the grammar's rules. What C++ lets stand before its meaning is known (a template, a
//! method's body, a default argument) is skipped, and its tokens are [replayed](Parser::replay) when it is needed.

mod assembly;
mod atomics;
mod attributes;
mod builtins;
mod calls;
mod conversions;
mod cpp;
mod declarations;
mod declarators;
mod expressions;
mod functions;
mod initializers;
mod library;
mod literals;
mod operators;
mod pragmas;
mod primaries;
mod records;
mod scopes;
mod specifiers;
mod statements;

use std::ops::{Deref, DerefMut};

use raddle_base::{Id, Table};
use raddle_syntax::{Name, Node, NodeId, TokenId, TokenKind};

use crate::diagnostics::{self, Concern, Diagnostic, Severity};
use crate::entities::{EntityId, ScopeId, TemplateId};
use crate::types::{Ty, Types};
use crate::unit::{Facts, Kind, Traits, Unit};
use crate::words::*;
use crate::{Options, stack};
pub use builtins::{has_attribute, has_builtin};
pub use library::Library;

const MAX_ERRORS: usize = 50;
/// Of each name, so that those which an option hides crowd out no others.
const MAX_WARNINGS: usize = 100;
/// How deep constructs may nest. At `SHALLOW`, the parser leaves its caller's stack for a large one.
const MAX_DEPTH: u32 = 10_000;
const SHALLOW: u32 = 48;
/// A file with so many tokens starts there, so as not to cross over again and again.
const LONG: usize = 1 << 14;

/// An error has been reported.
pub struct Failed;

type Parsed<T = NodeId> = Result<T, Failed>;

/// Where a construct starts, in the tokens and in the tree.
#[derive(Clone, Copy)]
struct Mark {
    token: TokenId,
    node: NodeId,
}

#[derive(Clone, Copy)]
struct Cursor {
    at: TokenId,
    /// The text of that token, or `>` once the first half of a `>>` has been taken.
    next: Name,
    /// Whether `>` would end a list of template arguments.
    is_in_angles: bool,
}

/// What lies around the cursor, besides scopes. Tokens that are replayed start afresh.
#[derive(Clone, Copy, Default)]
struct Context {
    is_in_extern_c: bool,
    /// Whether a template's declaration is being read with its parameters unknown.
    is_in_pattern: bool,
    /// How many operands that are not evaluated.
    unevaluated: u32,
}

struct Parser<'a> {
    unit: Unit,
    options: &'a Options,
    diagnostics: Vec<Diagnostic>,
    /// So many of them stand, even if they came up in a rule that was only [tried](Self::tentatively).
    firm: usize,
    cursor: Cursor,
    depth: u32,
    bindings: scopes::Bindings,
    function: functions::State,
    library: library::Loader,
    templates: Table<TemplateId, cpp::Template>,
    /// The functions that are needed, and whose bodies have been skipped.
    pending: Vec<EntityId>,
    pragmas: pragmas::State,
    context: Context,
    cpp: cpp::State,
}

/// Parses the tokens of a unit. They are followed by those of each name expression.
pub fn parse(unit: Unit, options: &Options) -> (Unit, Vec<Diagnostic>) {
    let cursor = Cursor { at: TokenId(0), next: unit.text(TokenId(0)), is_in_angles: false };
    let mut parser = Parser {
        bindings: scopes::Bindings::new(unit.names.count()),
        library: library::Loader::new(unit.dialect),
        unit,
        options,
        diagnostics: Vec::new(),
        firm: 0,
        cursor,
        depth: 0,
        function: functions::State::default(),
        templates: Table::new(),
        pending: Vec::new(),
        pragmas: pragmas::State::default(),
        context: Context::default(),
        cpp: cpp::State::default(),
    };
    let on_large_stack = |parser: &mut Parser| {
        parser.depth = SHALLOW;
        parser.translation_unit();
    };
    if parser.tokens.len() < LONG || stack::on_large(|| on_large_stack(&mut parser)).is_none() {
        parser.translation_unit();
    }
    (parser.unit, parser.diagnostics)
}

impl Deref for Parser<'_> {
    type Target = Unit;
    #[inline]
    fn deref(&self) -> &Unit {
        &self.unit
    }
}

impl DerefMut for Parser<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Unit {
        &mut self.unit
    }
}

/// Reports an error at a token, and returns.
macro_rules! fail {
    ($parser:expr, $token:expr, $($message:tt)*) => {{
        let (token, message) = ($token, format!($($message)*));
        return Err($parser.error(token, message));
    }};
}
use fail;

impl Parser<'_> {
    fn translation_unit(&mut self) {
        self.open_file_scopes();
        while self.cursor.next != END && !self.has_given_up() {
            self.external_declaration_or_skip();
        }
        for _ in &self.options.name_expressions {
            self.seek(TokenId(self.cursor.at.0 + 1));
            if let Ok(entity) = self.name_expression() {
                self.name_expressions.push(entity);
            }
            while self.cursor.next != END {
                self.advance();
            }
        }
        self.find_launches();
        self.share_functions();
        while let Some(function) = self.pending.pop().filter(|_| !self.has_given_up()) {
            _ = self.deferred_body(function);
        }
    }

    fn has_given_up(&self) -> bool {
        let errors = || self.diagnostics.iter().filter(|it| it.severity == Severity::Error).count();
        self.types.count() > Types::MAX
            || (self.diagnostics.len() >= MAX_ERRORS && !self.cpp.host.is_skimming && errors() >= MAX_ERRORS)
    }

    /// Parses a declaration or a statement. After an error, it goes on to where the next should start.
    fn recovering(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<()>) {
        let (start, bindings, context) = (self.cursor, self.bindings.state(), self.context);
        if rule(self).is_ok() {
            return;
        }
        self.bindings.restore(bindings);
        let failed_at = std::mem::replace(&mut self.cursor, start).at;
        self.context = context;
        loop {
            let skipped = self.cursor.next;
            // In host code, a block may hold a launch though what leads to it makes no sense to us.
            let is_worth_a_look = skipped == LBRACE && self.function.is_host && self.cursor.at >= failed_at;
            if (skipped == RBRACE || is_worth_a_look) && self.cursor.at != start.at {
                return;
            }
            self.skip();
            let is_end = skipped == SEMICOLON || (skipped == LBRACE && self.cursor.next != SEMICOLON);
            if self.cursor.next == END || (is_end && self.cursor.at >= failed_at && self.cursor.next != ELSE) {
                return;
            }
        }
    }

    /// Runs a rule that may recur.
    #[inline]
    fn nested<T: Send>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T> + Send) -> Parsed<T> {
        self.depth += 1;
        let result = if self.depth % MAX_DEPTH == SHALLOW { self.on_large_stack(rule) } else { rule(self) };
        self.depth -= 1;
        result
    }

    #[cold]
    fn on_large_stack<T: Send>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T> + Send) -> Parsed<T> {
        let (at, is_allowed) = (self.cursor.at, self.depth == SHALLOW);
        let result = is_allowed.then(|| stack::on_large(|| rule(self))).flatten();
        result.unwrap_or_else(|| fail!(self, at, "this nests more than {} levels deep", self.depth - SHALLOW))
    }

    /// Runs a rule on other tokens, as if they stood alone in `scope`.
    fn replay<T: Send>(
        &mut self,
        start: TokenId,
        scope: ScopeId,
        rule: impl FnOnce(&mut Self) -> Parsed<T> + Send,
    ) -> Parsed<T> {
        let (cursor, bindings) = (self.cursor, self.bindings.isolate(scope));
        let context = std::mem::take(&mut self.context);
        self.seek(start);
        self.cursor.is_in_angles = false;
        let result = self.nested(rule);
        self.bindings.restore(bindings);
        (self.cursor, self.context) = (cursor, context);
        result
    }

    /// Runs a rule whose failure is no error. One in a struct or a body that it has caused to be parsed still is.
    #[inline]
    fn tentatively<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        let (errors, result) = (self.diagnostics.len(), rule(self));
        self.diagnostics.truncate(errors.max(self.firm));
        result
    }

    /// Tries a rule, and puts the cursor back.
    #[inline]
    fn looking_ahead<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        let (cursor, result) = (self.cursor, self.tentatively(rule));
        self.cursor = cursor;
        result
    }

    /// Whether there is an error among the diagnostics from this one on. Those then stand.
    fn has_failed_since(&mut self, first: usize) -> bool {
        let has_failed = self.diagnostics[first..].iter().any(|it| it.severity == Severity::Error);
        self.firm = if has_failed { self.diagnostics.len() } else { self.firm };
        has_failed
    }

    #[inline]
    fn seek(&mut self, to: TokenId) {
        (self.cursor.at, self.cursor.next) = (to, self.text(to));
    }

    /// Takes a token, unless it is the end.
    #[inline]
    fn advance(&mut self) -> TokenId {
        let taken = self.cursor.at;
        self.seek(TokenId(taken.0 + u32::from(self.cursor.next != END)));
        taken
    }

    /// The text of the token so far after the next.
    #[inline]
    fn peek(&self, distance: usize) -> Name {
        self.tokens.get(self.cursor.at.index() + distance).map_or(END, |token| token.text)
    }

    #[inline]
    fn eat(&mut self, word: Name) -> bool {
        let is_next = self.cursor.next == word;
        if is_next {
            self.advance();
        }
        is_next
    }

    #[inline]
    fn expect(&mut self, word: Name) -> Parsed<TokenId> {
        if self.cursor.next == word {
            Ok(self.advance())
        } else {
            Err(self.expected(&format!("`{}`", ALL[word.index()])))
        }
    }

    /// Whether the next token is a word that the dialect does not reserve.
    #[inline]
    fn at_identifier(&self) -> bool {
        self.token(self.cursor.at).kind == TokenKind::Word && !is_keyword(self.cursor.next, self.dialect)
    }

    fn identifier(&mut self) -> Parsed<TokenId> {
        if self.at_identifier() { Ok(self.advance()) } else { Err(self.expected("a name")) }
    }

    /// Takes a token or, if that opens a bracket, all up to its end.
    fn skip(&mut self) {
        let mut depth = 0;
        loop {
            match self.cursor.next {
                LPAREN | LBRACKET | LBRACE => depth += 1,
                RPAREN | RBRACKET | RBRACE => depth -= 1,
                END => return,
                _ => {}
            }
            self.advance();
            if depth <= 0 {
                return;
            }
        }
    }

    fn skip_to(&mut self, ends: &[Name]) {
        while !ends.contains(&self.cursor.next) && self.cursor.next != END {
            self.skip();
        }
    }

    /// Parses what stands between two brackets. The first is next.
    #[inline]
    fn within<T>(&mut self, [open, close]: [Name; 2], rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(open)?;
        let is_in_angles = std::mem::take(&mut self.cursor.is_in_angles);
        let result = rule(self)?;
        self.cursor.is_in_angles = is_in_angles;
        self.expect(close).map(|_| result)
    }

    #[inline]
    fn parenthesized<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.within([LPAREN, RPAREN], rule)
    }

    #[inline]
    fn mark(&self) -> Mark {
        Mark { token: self.cursor.at, node: self.tree.end() }
    }

    /// The start of a node that the source does not spell, and that comes of `token`.
    fn implicit(&self, token: TokenId) -> Mark {
        Mark { token, node: self.tree.end() }
    }

    /// Adds a node that has no value.
    #[inline]
    fn statement_node(&mut self, kind: Kind, start: Mark, links: [u32; 2]) -> NodeId {
        self.push(kind, 0, start, start.token, links, Facts::of(Ty::VOID, Traits::NONE))
    }

    /// Adds a node whose value is no object, and folds it.
    #[inline]
    fn value_node(
        &mut self,
        kind: Kind,
        detail: u16,
        (start, token): (Mark, TokenId),
        links: [u32; 2],
        ty: Ty,
    ) -> NodeId {
        let node = self.push(kind, detail, start, token, links, Facts::of(ty, Traits::NONE));
        if let Some(bits) = self.fold(node, |operand| self.constant(operand)) {
            self.set_value(node, bits, Traits::CONSTANT);
        }
        node
    }

    /// Adds a constant. What was parsed since `start` is not evaluated.
    #[inline]
    fn literal(&mut self, start: Mark, ty: Ty, bits: u128) -> NodeId {
        let node = self.push(Kind::Literal, 0, start, start.token, [0; 2], Facts::of(ty, Traits::NONE));
        let bits = bits & self.types.ir(ty).mask();
        self.set_value(node, bits, Traits::CONSTANT);
        node
    }

    #[inline]
    fn push(&mut self, kind: Kind, detail: u16, start: Mark, token: TokenId, links: [u32; 2], facts: Facts) -> NodeId {
        self.unit.facts.push(facts);
        self.unit.tree.push(Node { kind, detail, token, span: [start.token, self.cursor.at], first: start.node, links })
    }

    /// Runs a rule whose expressions are not evaluated.
    fn aside<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.context.unevaluated += 1;
        let result = self.apart(rule);
        self.context.unevaluated -= 1;
        result
    }

    /// Runs a rule whose nodes are no part of the code around them.
    fn apart<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let (start, result) = (self.mark(), rule(self));
        self.set_aside(start);
        result
    }

    /// Keeps what was parsed since `start` from running.
    fn set_aside(&mut self, start: Mark) {
        if self.tree.end() != start.node {
            self.statement_node(Kind::Aside, start, [0; 2]);
        }
    }

    fn report(&mut self, severity: Severity, token: TokenId, message: String) {
        self.diagnostics.push(Diagnostic::new(severity, self.unit.token(token), message));
    }

    #[cold]
    fn warn(&mut self, concern: Concern, token: TokenId, message: String) {
        let severity = Severity::Warning(concern);
        if self.diagnostics.iter().filter(|it| it.severity == severity).count() < MAX_WARNINGS {
            self.report(severity, token, message);
        }
    }

    #[cold]
    fn error(&mut self, token: TokenId, message: String) -> Failed {
        self.report(Severity::Error, token, message);
        Failed
    }

    #[cold]
    fn expected(&mut self, what: &str) -> Failed {
        let message = match self.cursor.next {
            END => format!("expected {what}, but the file ends"),
            PRAGMA_START => format!("expected {what}, and this pragma cannot stand here"),
            found => format!("expected {what}, and found `{}`", self.names.show(found)),
        };
        self.error(self.cursor.at, message)
    }

    #[cold]
    fn unsupported(&mut self, token: TokenId, feature: &str) -> Failed {
        self.error(token, diagnostics::unsupported(feature, self.options))
    }

    fn spelling(&self, token: TokenId) -> String {
        self.names.show(self.text(token)).into_owned()
    }
}
