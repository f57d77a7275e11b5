//! `#if` and its family: which groups of lines are read.

use raddle_syntax::{Token, TokenKind};

use super::{Preprocessor, Purpose, Result};
use crate::words::{ELIF, ELIFDEF, ELIFNDEF, ELSE, ENDIF, HASH, IF, IFDEF, IFNDEF};

/// An `#if` that is open.
pub struct Condition {
    opener: Token,
    has_else: bool,
}

impl Preprocessor<'_> {
    pub(super) fn open_condition(&mut self, opener: Token) -> Result {
        self.conditions.push(Condition { opener, has_else: false });
        if self.holds(opener)? { Ok(()) } else { self.skip_groups(true) }
    }

    /// At an `#elif` or `#else` after the group that was read.
    pub(super) fn end_group(&mut self, directive: Token) -> Result {
        if self.start_alternative(directive) {
            return self.skip_groups(false);
        }
        self.skip_line();
        Ok(())
    }

    pub(super) fn close_condition(&mut self, directive: Token) {
        if self.is_in_condition(directive) {
            self.conditions.pop();
            self.skip_line();
            if self.conditions.len() == self.input.conditions {
                self.confirm_guard();
            }
        }
    }

    /// At the end of a file.
    pub(super) fn close_all_conditions(&mut self) {
        for Condition { opener, .. } in self.conditions.split_off(self.input.conditions) {
            self.error(opener, format!("this `#{}` has no `#endif`", self.names.show(opener.text)));
        }
    }

    fn is_in_condition(&mut self, directive: Token) -> bool {
        let is_inside = self.conditions.len() > self.input.conditions;
        if !is_inside {
            self.error(directive, format!("this `#{}` has no `#if`", self.names.show(directive.text)));
        }
        is_inside
    }

    /// Notes an `#elif` or `#else`. Says whether it has an `#if`.
    fn start_alternative(&mut self, directive: Token) -> bool {
        if !self.is_in_condition(directive) {
            return false;
        }
        let innermost = self.conditions.len() - 1;
        if self.conditions[innermost].has_else {
            self.error(directive, format!("this `#{}` follows the `#else`", self.names.show(directive.text)));
        }
        self.conditions[innermost].has_else |= directive.text == ELSE;
        if innermost == self.input.conditions {
            self.input.guard = None;
        }
        true
    }

    /// Reads the rest of a directive that starts a group. Says whether that group is to be read.
    fn holds(&mut self, directive: Token) -> Result<bool> {
        let holds = match directive.text {
            IF | ELIF => {
                let errors = self.diagnostics.len();
                let start = self.expand_line(Purpose::Condition)?;
                let holds = errors == self.diagnostics.len() && self.evaluate(start);
                self.output.truncate(start);
                holds
            }
            IFDEF | ELIFDEF => self.macro_name().is_some_and(|name| self.is_defined(name)),
            IFNDEF | ELIFNDEF => self.macro_name().is_some_and(|name| !self.is_defined(name)),
            _ => true,
        };
        self.skip_line();
        Ok(holds)
    }

    /// Skips to the `#endif` or, if a group is still wanted, to the first one that holds.
    fn skip_groups(&mut self, wants_one: bool) -> Result {
        let mut depth = 0_usize;
        loop {
            let mut lexer = self.lexer();
            lexer.skip_lines_until(|byte| matches!(byte, b'#' | b'%'));
            self.input.offset = lexer.offset;
            let first = self.next_in_line();
            if first.kind == TokenKind::End {
                return Ok(());
            }
            if first.text != HASH {
                continue;
            }
            let directive = self.next_in_line();
            match directive.text {
                IF | IFDEF | IFNDEF => depth += 1,
                ENDIF if depth > 0 => depth -= 1,
                ENDIF => {
                    self.close_condition(directive);
                    return Ok(());
                }
                ELIF | ELIFDEF | ELIFNDEF | ELSE if depth == 0 => {
                    self.start_alternative(directive);
                    if wants_one && self.holds(directive)? {
                        return Ok(());
                    }
                }
                _ => {}
            }
        }
    }
}
