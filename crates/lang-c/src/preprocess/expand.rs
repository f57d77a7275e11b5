//! Finds the uses of macros, gathers their arguments, and expands those.
//!
//! An argument is expanded by the same loop as the text: its tokens go on the pending stack, above an end, and what
//! the loop writes to the output until that end is the result. A [`Call`] keeps the state that recursion would.

use std::ops::Range;

use raddle_syntax::{Lexer, Spacing, Token, TokenKind};

use super::macros::{Definition, DefinitionId, Form, Piece, State};
use super::{END, Preprocessor, Purpose, Result};
use crate::words::{self, COMMA, ENDLESS_COMMENT, HASH, LPAREN, RPAREN};

/// A use of a macro, with its arguments.
#[derive(Clone, Copy)]
pub struct Call {
    pub name: Token,
    pub definition: DefinitionId,
    /// Whether not even a comma stands for the variable arguments.
    pub omits_rest: bool,
    /// Where its own start in the preprocessor's `arguments`, `written` and `output`.
    pub arguments: usize,
    written: usize,
    output: usize,
    /// The first piece of the body whose argument may not be ready.
    piece: usize,
}

#[derive(Clone)]
pub struct Argument {
    pub written: Range<usize>,
    pub expanded: Expanded,
}

#[derive(Clone)]
pub enum Expanded {
    /// It has no macro.
    AsWritten,
    NotYet,
    /// From here in the output.
    From(usize),
    Output(Range<usize>),
}

/// Each level copies the arguments of all that lie in it.
const NESTING_LIMIT: usize = 2000;
/// Each of the calls around a token holds a copy of it.
const HELD_LIMIT: usize = 1 << 23;

impl Preprocessor<'_> {
    /// Expands tokens to the output, up to the end of the file or of the directive, which it gives.
    pub(super) fn expand(&mut self) -> Result<Token> {
        loop {
            let Some(token) = self.next_pending() else {
                self.refill::<true>()?;
                continue;
            };
            if token.kind == TokenKind::End {
                if self.calls.is_empty() {
                    return Ok(token);
                }
                self.resume_call()?;
            } else if self.macros.state(token.text) == State::Macro && !token.spacing.contains(Spacing::PAINTED) {
                self.invoke(token)?;
            } else {
                self.output.push(token);
            }
        }
    }

    /// The rest of a directive, expanded, with its end. It lies in the output from the index that is given.
    pub(super) fn expand_line(&mut self, purpose: Purpose) -> Result<usize> {
        let start = self.output.len();
        while self.pending.last().is_none_or(|token| token.kind != TokenKind::End) {
            let token = self.next_in_line();
            self.pending.push(token);
        }
        self.pending.reverse();
        self.purpose = purpose;
        let end = self.expand()?;
        self.purpose = Purpose::Text;
        self.output.push(end);
        Ok(start)
    }

    /// The next token, not expanded. Directives on the way are carried out.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Result<Token> {
        loop {
            match self.next_pending() {
                Some(token) => return Ok(token),
                None => self.refill::<false>()?,
            }
        }
    }

    #[inline(always)]
    fn next_pending(&mut self) -> Option<Token> {
        loop {
            let Token { text, position, expansion, kind, spacing } = *self.pending.last()?;
            self.pending.truncate(self.pending.len() - 1);
            if kind != TokenKind::End || text == words::END {
                let paint = Spacing::PAINTED.when(self.macros.state(text) == State::Busy);
                let spacing = spacing | paint | std::mem::take(&mut self.owed);
                return Some(Token { text, position, expansion, kind, spacing });
            }
            self.macros.release(text);
        }
    }

    /// Makes the next token of the text pending, or carries out the directive that it starts. With `COPIES`, all
    /// plain tokens before that go straight to the output: most of the time is spent in this loop.
    #[inline(never)]
    fn refill<const COPIES: bool>(&mut self) -> Result {
        if COPIES && self.options.host.is_assembly {
            return self.refill_assembly();
        }
        let mut lexer = Lexer::new(self.lexicon, self.origins.source(self.input.file), self.input.offset);
        let Token { text, position, kind, spacing, .. } = loop {
            let token = lexer.next(&mut self.names);
            if !COPIES || self.macros.state(token.text) != State::Plain {
                break token;
            }
            self.output.push(token);
        };
        self.input.offset = lexer.offset;
        match text {
            HASH if spacing.contains(Spacing::LINE) => return self.directive(),
            ENDLESS_COMMENT => return Err(self.stop(Token { position, ..END }, "this comment never ends".to_owned())),
            _ => self.pending.push(Token { text, position, kind, spacing, ..END }),
        }
        Ok(())
    }

    /// Lines count in assembly, but not those within the arguments of a macro, which do not come this way.
    #[cold]
    fn refill_assembly(&mut self) -> Result {
        self.refill::<false>()?;
        let first = self.pending.last().filter(|token| token.spacing.contains(Spacing::LINE));
        self.output.extend(first.map(|first| Token { position: first.position, ..END }));
        Ok(())
    }

    #[inline(never)]
    pub(super) fn next_in_text(&mut self) -> Token {
        let mut lexer = Lexer::new(self.lexicon, self.origins.source(self.input.file), self.input.offset);
        let token = lexer.next(&mut self.names);
        self.input.offset = lexer.offset;
        token
    }

    /// Takes the next token if it is `(`. As in gcc, a directive before it parts it from a macro's name.
    fn takes_parenthesis(&mut self) -> bool {
        if let Some(token) = self.next_pending() {
            self.pending.extend((token.text != LPAREN).then_some(token));
            return token.text == LPAREN;
        }
        let offset = self.input.offset;
        let is_next = self.next_in_text().text == LPAREN;
        if !is_next {
            self.input.offset = offset;
        }
        is_next
    }

    fn invoke(&mut self, name: Token) -> Result {
        let Some(definition) = self.macros.meaning(name.text) else { return Ok(()) };
        let (arguments, written, output) = (self.arguments.len(), self.written.len(), self.output.len());
        let found = &self.macros.definitions[definition];
        let piece = found.body.start;
        let mut call = Call { name, definition, omits_rest: false, arguments, written, output, piece };
        let (parameters, is_variadic, builtin) = (found.parameters, found.is_variadic, found.builtin);
        let Some(parameters) = parameters else { return self.replace(call) };
        if builtin.is_some_and(|builtin| self.defers(builtin)) || !self.takes_parenthesis() {
            self.output.push(name);
            return Ok(());
        }
        let parameters = parameters as usize;
        if !self.gather_arguments(name, if is_variadic { parameters } else { usize::MAX })? {
            self.release(call);
            return Ok(());
        }
        self.spend(self.written.len() - written, name)?;

        let mut count = self.arguments.len() - arguments;
        let are_none = count == 1 && self.written.len() == written;
        call.omits_rest = is_variadic && (count + 1 == parameters || are_none);
        if is_variadic && count + 1 == parameters {
            self.arguments.push(Argument { written: 0..0, expanded: Expanded::AsWritten });
            count += 1;
        }
        if count != parameters && !(are_none && parameters == 0) {
            self.wrong_count(name, parameters - usize::from(is_variadic), is_variadic, count);
            self.release(call);
            return Ok(());
        }
        if !self.calls.is_empty() && self.written.len() > HELD_LIMIT {
            return Err(self.stop(name, format!("the arguments of nested macros have more than {HELD_LIMIT} tokens")));
        } else if self.calls.len() == NESTING_LIMIT {
            return Err(self.stop(name, format!("calls of macros nest more than {NESTING_LIMIT} deep")));
        }
        self.advance(call)
    }

    /// Reads the arguments after `(`, at most `limit`. Says whether they end.
    fn gather_arguments(&mut self, name: Token, limit: usize) -> Result<bool> {
        let (first, files) = (self.arguments.len(), self.includers.len());
        let (mut start, mut depth, mut has_macro) = (self.written.len(), 0_u32, false);
        loop {
            let token = self.next()?;
            let is_full = || self.arguments.len() + 1 - first == limit;
            if depth == 0 && (token.text == RPAREN || token.text == COMMA && !is_full()) {
                let expanded = if has_macro { Expanded::NotYet } else { Expanded::AsWritten };
                self.arguments.push(Argument { written: start..self.written.len(), expanded });
                if token.text == RPAREN {
                    return Ok(true);
                }
                (start, has_macro) = (self.written.len(), false);
            } else if token.kind != TokenKind::End {
                depth = depth + u32::from(token.text == LPAREN) - u32::from(token.text == RPAREN);
                has_macro |= self.macros.state(token.text) != State::Plain;
                self.written.push(token);
            } else if self.includers.len() > files {
                self.leave_file();
            } else {
                self.error(name, format!("the arguments of the macro {} never end", self.quote(name.text)));
                self.pending.push(token);
                return Ok(false);
            }
        }
    }

    #[cold]
    fn wrong_count(&mut self, name: Token, wanted: usize, is_least: bool, count: usize) {
        let (least, plural) = (if is_least { "at least " } else { "" }, if wanted == 1 { "" } else { "s" });
        let name_text = self.quote(name.text);
        self.error(name, format!("the macro {name_text} takes {least}{wanted} argument{plural}, but gets {count}"));
    }

    /// Starts on the next argument that the body needs expanded. If there is none, replaces the call.
    fn advance(&mut self, mut call: Call) -> Result {
        while call.piece < self.macros.definitions[call.definition].body.end {
            if let Some(index) = self.needed_argument(call)
                && let argument @ Argument { expanded: Expanded::NotYet, .. } = &mut self.arguments[index]
            {
                argument.expanded = Expanded::From(self.output.len());
                self.pending.push(END);
                self.pending.extend(self.written[argument.written.clone()].iter().rev());
                self.calls.push(call);
                return Ok(());
            }
            call.piece += 1;
        }
        self.replace(call)
    }

    #[inline]
    fn needed_argument(&self, call: Call) -> Option<usize> {
        match self.macros.pieces[call.piece] {
            Piece::Parameter { index, form: Form::Expanded, .. } => Some(call.arguments + index as usize),
            Piece::Optional { .. } => Some(self.arguments.len() - 1),
            _ => None,
        }
    }

    /// Goes on with the innermost call, at the end of one of its arguments.
    fn resume_call(&mut self) -> Result {
        let Some(call) = self.calls.pop() else { return Ok(()) };
        if let Some(index) = self.needed_argument(call)
            && let Expanded::From(start) = self.arguments[index].expanded
        {
            self.arguments[index].expanded = Expanded::Output(start..self.output.len());
        }
        self.advance(call)
    }

    fn replace(&mut self, call: Call) -> Result {
        let height = self.pending.len();
        let Definition { builtin, ref body, .. } = self.macros.definitions[call.definition];
        let pieces = body.len();
        match builtin {
            Some(builtin) => self.run_builtin(builtin, call)?,
            None => self.substitute(call)?,
        }
        self.release(call);
        self.spend(1 + pieces.max(self.pending.len().saturating_sub(height)), call.name)
    }

    #[inline]
    fn release(&mut self, call: Call) {
        self.arguments.truncate(call.arguments);
        self.written.truncate(call.written);
        self.output.truncate(call.output);
    }
}

impl Argument {
    #[inline]
    pub fn tokens<'a>(&self, form: Form, written: &'a [Token], output: &'a [Token]) -> &'a [Token] {
        match (&self.expanded, form) {
            (Expanded::Output(range), Form::Expanded) => &output[range.clone()],
            _ => &written[self.written.clone()],
        }
    }
}
