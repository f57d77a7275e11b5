//! `#define` and `#undef`. A body is parsed once, into the pieces that substitution walks.

use raddle_syntax::{Name, Spacing, Token, TokenKind};
use smallvec::SmallVec;

use super::macros::{Definition, Form, Piece};
use super::{END, Preprocessor};
use crate::diagnostics::{Concern, Severity};
use crate::words::{COMMA, DEFINED, ELLIPSIS, HASH, LPAREN, PASTE, RPAREN, VA_ARGS, VA_OPT};

#[derive(Default)]
struct Parameters {
    names: SmallVec<[Name; 8]>,
    is_variadic: bool,
}

impl Preprocessor<'_> {
    pub(super) fn define(&mut self) -> Option<()> {
        let name = self.name_to_define()?;
        let mut token = self.next_in_line();
        let mut parameters = None;
        if token.text == LPAREN && !token.spacing.contains(Spacing::SPACE) {
            parameters = Some(self.parameters()?);
            token = self.next_in_line();
        }
        let start = self.macros.pieces.len();
        self.body(Token { spacing: Spacing::NONE, ..token }, parameters.as_ref())?;
        let definition = Definition {
            position: name.position,
            parameters: parameters.as_ref().map(|parameters| parameters.names.len() as u32),
            is_variadic: parameters.is_some_and(|parameters| parameters.is_variadic),
            is_literal: self.macros.pieces[start..].iter().all(|piece| matches!(piece, Piece::Token(_))),
            builtin: None,
            body: start..self.macros.pieces.len(),
        };
        self.check_redefinition(name, &definition);
        let definition = self.macros.definitions.push(definition);
        self.macros.set_meaning(name.text, Some(definition));
        Some(())
    }

    pub(super) fn undefine(&mut self) {
        if let Some(name) = self.name_to_define() {
            self.macros.set_meaning(name.text, None);
        }
    }

    pub(super) fn macro_name(&mut self) -> Option<Token> {
        let name = self.next_in_line();
        if name.kind != TokenKind::Word {
            self.expected("the name of a macro", name);
            return None;
        }
        Some(name)
    }

    fn name_to_define(&mut self) -> Option<Token> {
        let name = self.macro_name()?;
        if name.text == DEFINED {
            self.error(name, "`defined` cannot be the name of a macro");
            return None;
        }
        Some(name)
    }

    fn parameters(&mut self) -> Option<Parameters> {
        let mut parameters = Parameters::default();
        loop {
            let mut token = self.next_in_line();
            match token.text {
                RPAREN if parameters.names.is_empty() => return Some(parameters),
                ELLIPSIS => parameters.names.push(VA_ARGS),
                name if parameters.names.contains(&name) => {
                    self.error(token, format!("the parameter {} stands twice", self.quote(name)));
                    return None;
                }
                name if token.kind == TokenKind::Word => {
                    parameters.names.push(name);
                    token = self.next_in_line();
                }
                _ => {
                    self.expected("the name of a parameter", token);
                    return None;
                }
            }
            if token.text == ELLIPSIS {
                parameters.is_variadic = true;
                token = self.next_in_line();
            }
            if token.text == RPAREN {
                return Some(parameters);
            }
            if token.text != COMMA || parameters.is_variadic {
                self.expected(if parameters.is_variadic { "`)`" } else { "`,` or `)`" }, token);
                return None;
            }
        }
    }

    fn body(&mut self, mut token: Token, parameters: Option<&Parameters>) -> Option<()> {
        let start = self.macros.pieces.len();
        let is_variadic = parameters.is_some_and(|parameters| parameters.is_variadic);
        // How many parentheses are open, from that of `__VA_OPT__` on.
        let mut depth = 0;
        let mut last = END;
        while token.kind != TokenKind::End {
            let Token { spacing, position, .. } = token;
            let is_quoted = token.text == HASH && parameters.is_some();
            if is_quoted {
                token = self.next_in_line();
            }
            let before = self.macros.pieces[start..].last().copied();
            let index = parameters.and_then(|parameters| parameters.names.iter().position(|&it| it == token.text));
            let piece = if let Some(index) = index {
                let form = if before == Some(Piece::Paste) { Form::Written } else { Form::Expanded };
                Piece::Parameter {
                    index: index as u32,
                    form: if is_quoted { Form::Quoted } else { form },
                    spacing,
                    position,
                }
            } else if token.text == VA_OPT && is_variadic {
                if depth > 0 || self.next_in_line().text != LPAREN {
                    self.error(token, "`__VA_OPT__` needs parentheses, with no other `__VA_OPT__` in them");
                    return None;
                }
                depth = 1;
                Piece::Optional { is_quoted, spacing, position }
            } else if is_quoted && self.options.host.is_assembly {
                let sign = Token { text: HASH, kind: TokenKind::Punctuator, spacing, position, ..END };
                self.macros.pieces.push(Piece::Token(sign));
                last = sign;
                continue;
            } else if is_quoted {
                self.expected("a parameter after `#`", token);
                return None;
            } else if token.text == PASTE {
                match self.macros.pieces[start..].last_mut() {
                    None | Some(Piece::Optional { .. }) => return self.lone_paste(token),
                    Some(Piece::Parameter { form: form @ Form::Expanded, .. }) => *form = Form::Written,
                    Some(_) => {}
                }
                Piece::Paste
            } else if token.text == RPAREN && depth == 1 {
                if before == Some(Piece::Paste) {
                    return self.lone_paste(last);
                }
                depth = 0;
                Piece::OptionalEnd
            } else {
                if depth > 0 {
                    depth += i32::from(token.text == LPAREN) - i32::from(token.text == RPAREN);
                }
                Piece::Token(token)
            };
            self.macros.pieces.push(piece);
            (last, token) = (token, self.next_in_line());
        }
        if depth > 0 {
            self.expected("the `)` of `__VA_OPT__`", token);
            return None;
        }
        if last.text == PASTE { self.lone_paste(last) } else { Some(()) }
    }

    fn lone_paste(&mut self, at: Token) -> Option<()> {
        self.error(at, "`##` needs a token on each side");
        None
    }

    fn check_redefinition(&mut self, name: Token, new: &Definition) {
        let Some(old) = self.macros.meaning(name.text).map(|old| &self.macros.definitions[old]) else { return };
        if self.macros.agree(old, new) || self.is_in_system_header() {
            return;
        }
        let old = Token { position: old.position, ..name };
        let message = format!("{} is defined again, differently", self.quote(name.text));
        if self.report(Severity::Warning(Concern::MacroRedefined), name, message)
            && self.origins.line(old.position).is_some()
        {
            self.report(Severity::Note, old, "this was its definition".to_owned());
        }
    }
}
