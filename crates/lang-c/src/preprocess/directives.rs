//! Tells directives apart, and carries out the small ones: `#line`, `#error`, `#warning` and `#pragma`.

use raddle_base::Source;
use raddle_syntax::{Lexer, Spacing, Token, TokenKind};

use super::substitute::{spelling, unescape};
use super::{Preprocessor, Purpose, Result};
use crate::diagnostics::{Concern, Severity};
use crate::options::{changes_meaning, lists_avx};
use crate::words::{
    self, GCC, LIBRARY, LPAREN, NOUNROLL, PACK, PRAGMA_END, PRAGMA_START, RADDLE, RPAREN, UNROLL, WEAK,
};

/// The pragmas that change what a program does, and that we lack.
const REFUSED: [&str; 3] = ["ms_struct", "redefine_extname", "scalar_storage_order"];

impl Preprocessor<'_> {
    /// Carries out the directive whose `#` was just read.
    #[inline(never)]
    pub(super) fn directive(&mut self) -> Result {
        let start = self.input.offset;
        let name = self.next_in_line();
        match name.text {
            words::END => {}
            words::DEFINE => _ = self.define(),
            words::UNDEF => self.undefine(),
            words::INCLUDE | words::INCLUDE_NEXT => return self.include(name),
            words::IF | words::IFDEF | words::IFNDEF => return self.open_condition(name),
            words::ELIF | words::ELIFDEF | words::ELIFNDEF | words::ELSE => return self.end_group(name),
            words::ENDIF => self.close_condition(name),
            words::PRAGMA => {
                let tokens = self.rest_of_line();
                self.pragma(name, &tokens);
            }
            // A line marker, as `gcc -E` writes it.
            _ if name.kind == TokenKind::Number && !self.options.host.is_assembly => {
                self.input.offset = start;
                self.line()?;
            }
            _ => match self.names.text(name.text) {
                b"line" => self.line()?,
                b"error" => self.message(Severity::Error, name),
                b"warning" => self.message(Severity::Warning(Concern::Directive), name),
                b"ident" | b"sccs" => {}
                // To the assembler, it is a comment.
                _ if self.options.host.is_assembly => {}
                _ => self.error(name, format!("there is no directive `#{}`", self.names.show(name.text))),
            },
        }
        self.skip_line();
        Ok(())
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.next_in_line()).take_while(|token| token.kind != TokenKind::End).collect()
    }

    fn line(&mut self) -> Result {
        let start = self.expand_line(Purpose::OtherDirective)?;
        let tokens = self.output.split_off(start);
        let Some(number) = self.names.show(tokens[0].text).parse().ok() else {
            self.expected("the number of a line", tokens[0]);
            return Ok(());
        };
        let file = match tokens[1].kind {
            TokenKind::String => Some(String::from_utf8_lossy(&unescape(self.names.text(tokens[1].text))).into_owned()),
            TokenKind::End => None,
            _ => {
                self.expected("the name of a file in quotes", tokens[1]);
                return Ok(());
            }
        };
        self.origins.renumber(self.input.file, self.input.offset, number, file);
        Ok(())
    }

    fn message(&mut self, severity: Severity, name: Token) {
        let mut tokens = self.rest_of_line();
        tokens.insert(0, name);
        let text = String::from_utf8_lossy(&spelling(&tokens, &self.names)).replace(char::is_control, " ");
        self.report(severity, name, format!("#{text}"));
    }

    /// Carries out a pragma, hands it to the parser, or drops it.
    pub(super) fn pragma(&mut self, at: Token, tokens: &[Token]) {
        let tokens = match tokens {
            [Token { text: GCC, .. }, Token { text: UNROLL, .. }, ..] => &tokens[1..],
            _ => tokens,
        };
        let Some((&first, rest)) = tokens.split_first() else { return };
        let is_gcc = |word| first.text == GCC && rest.first().is_some_and(|&it| self.is_spelled(it, word));
        let is_refused = REFUSED.iter().any(|word| self.is_spelled(first, word))
            || (is_gcc("optimize") && rest.iter().any(|it| changes_meaning(&self.names.show(it.text))));
        let is_for_parser = matches!(first.text, UNROLL | NOUNROLL | PACK | RADDLE | WEAK) || is_gcc("visibility");
        if is_refused {
            let text = String::from_utf8_lossy(&spelling(tokens, &self.names)).replace(char::is_control, " ");
            self.error(first, format!("`#pragma {text}` is not supported"));
        } else if is_for_parser && !self.options.host.is_assembly {
            let bracket = |text| Token { text, kind: TokenKind::Punctuator, spacing: Spacing::SPACE, ..at };
            self.pending.push(bracket(PRAGMA_END));
            // Our headers name parts of the library by words, such as `complex`, that a user may have defined.
            let paint =
                Spacing::PAINTED.when(first.text == RADDLE && rest.first().is_some_and(|it| it.text == LIBRARY));
            self.pending.extend(rest.iter().rev().map(|&token| Token { spacing: token.spacing | paint, ..token }));
            self.pending.extend([Token { spacing: Spacing::SPACE | Spacing::PAINTED, ..first }, bracket(PRAGMA_START)]);
        } else if is_gcc("target") {
            self.wishes.has_avx |= rest.iter().any(|it| lists_avx(&self.names.show(it.text)));
        } else if let [kind, action, option] = *rest
            && self.is_spelled(kind, "diagnostic")
            && self.is_spelled(action, "ignored")
        {
            let option = self.names.show(option.text);
            self.wishes.silenced.extend(option.trim_matches('"').strip_prefix("-W").map(String::from));
        } else if self.is_spelled(first, "once") {
            self.read_only_once();
        } else if self.is_spelled(first, "push_macro") || self.is_spelled(first, "pop_macro") {
            self.push_or_pop_macro(first, rest);
        }
    }

    fn push_or_pop_macro(&mut self, action: Token, operand: &[Token]) {
        let [Token { text: LPAREN, .. }, Token { kind: TokenKind::String, text, .. }, Token { text: RPAREN, .. }, ..] =
            *operand
        else {
            return self.error(action, format!("{} takes a string in parentheses", self.quote(action.text)));
        };
        let text = unescape(self.names.text(text));
        let name = Lexer::new(self.lexicon, Source::detached("", &text), 0).next(&mut self.names);
        match name.kind {
            TokenKind::Word if self.is_spelled(action, "push_macro") => self.macros.save(name.text),
            TokenKind::Word => self.macros.restore(name.text),
            _ => {}
        }
    }
}
