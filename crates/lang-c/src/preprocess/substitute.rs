//! Makes a macro's replacement from its body and its arguments: `#`, `##` and `__VA_OPT__`.

use raddle_base::Source;
use raddle_syntax::{Lexer, Names, Spacing, Token, TokenKind};
use smallvec::SmallVec;

use super::expand::Call;
use super::macros::{Form, Piece};
use super::{END, Preprocessor, Result};
use crate::words::COMMA;

/// The standard's placemarker stands for an empty argument while `##` is applied.
const PLACEMARKER: Token = END;

impl Preprocessor<'_> {
    /// Puts the replacement of a call, whose arguments are ready, on the pending stack.
    pub(super) fn substitute(&mut self, call: Call) -> Result {
        let definition = &self.macros.definitions[call.definition];
        self.owed |= call.name.spacing & Spacing::SPACE;
        if definition.body.is_empty() {
            return Ok(());
        }
        let here = Token { expansion: self.origins.add_use(call.name), ..PLACEMARKER };
        self.pending.push(Token { text: call.name.text, ..END });
        if definition.is_literal {
            self.pending.extend(self.macros.pieces[definition.body.clone()].iter().rev().map(|piece| match piece {
                Piece::Token(token) => Token { expansion: here.expansion, ..*token },
                _ => here,
            }));
        } else {
            self.assemble(call, here)?;
            self.push_replacement();
        }
        self.macros.occupy(call.name.text);
        Ok(())
    }

    fn assemble(&mut self, call: Call, here: Token) -> Result {
        let definition = &self.macros.definitions[call.definition];
        let (mut body, is_variadic) = (definition.body.clone(), definition.is_variadic);
        let rest = self.arguments.len().wrapping_sub(1);
        // Whether `##` waits for its right side.
        let mut pastes = false;
        // For the open `__VA_OPT__`: its piece, where its tokens start, and whether `##` precedes it.
        let mut optional = (Piece::OptionalEnd, 0, false);
        while let Some(at) = body.next() {
            let mut start = self.replacement.len();
            match self.macros.pieces[at] {
                Piece::Token(token) => self.replacement.push(Token { expansion: here.expansion, ..token }),
                Piece::Parameter { index, form, spacing, position } => {
                    let index = call.arguments + index as usize;
                    let tokens = self.arguments[index].tokens(form, &self.written, &self.output);
                    self.replacement.extend_from_slice(tokens);
                    self.close_operand(start, form == Form::Quoted, Token { spacing, position, ..here })?;
                    // GNU's `, ## __VA_ARGS__` pastes nothing, and drops the comma if there is no such argument.
                    let may_be_gnu = pastes && is_variadic && index == rest && form == Form::Written;
                    if may_be_gnu && self.replacement[start - 1].text == COMMA {
                        pastes = false;
                        if call.omits_rest {
                            self.replacement.truncate(start);
                            self.replacement[start - 1] = PLACEMARKER;
                        }
                    }
                    if self.replacement.len() > self.budget {
                        self.spend(self.replacement.len(), call.name)?;
                    }
                }
                Piece::Paste => {
                    pastes = true;
                    continue;
                }
                piece @ Piece::Optional { .. } => {
                    optional = (piece, start, std::mem::take(&mut pastes));
                    if self.arguments[rest].tokens(Form::Expanded, &self.written, &self.output).is_empty() {
                        let inside = self.macros.pieces[body.clone()].iter();
                        body.start += inside.take_while(|&&piece| piece != Piece::OptionalEnd).count();
                    }
                    continue;
                }
                Piece::OptionalEnd => {
                    let (Piece::Optional { is_quoted, spacing, position }, ..) = optional else { continue };
                    (_, start, pastes) = optional;
                    self.close_operand(start, is_quoted, Token { spacing, position, ..here })?;
                }
            }
            if std::mem::take(&mut pastes) {
                self.paste(start)?;
            }
        }
        Ok(())
    }

    /// Makes the tokens of the replacement from `start` on stand for `at`: at least one, or just one string.
    #[inline]
    fn close_operand(&mut self, start: usize, is_quoted: bool, at: Token) -> Result {
        if is_quoted {
            let text = string_literal(&self.replacement[start..], &self.names);
            self.spend(text.len(), at)?;
            let string = self.make(TokenKind::String, &text, at);
            self.replacement.truncate(start);
            self.replacement.push(string);
        } else if let Some(first) = self.replacement.get_mut(start) {
            first.spacing = (first.spacing & Spacing::PAINTED) | at.spacing;
        } else {
            self.replacement.push(at);
        }
        Ok(())
    }

    /// Joins the token at an index of the replacement to the one before.
    fn paste(&mut self, index: usize) -> Result {
        let (left, right) = (self.replacement[index - 1], self.replacement[index]);
        let joined = if right.kind == TokenKind::End {
            left
        } else if left.kind == TokenKind::End {
            Token { spacing: (right.spacing & Spacing::PAINTED) | left.spacing, ..right }
        } else {
            let mut text = SmallVec::<[u8; 64]>::from_slice(self.names.text(left.text));
            text.extend_from_slice(self.names.text(right.text));
            self.spend(text.len(), left)?;
            let mut lexer = Lexer::new(self.lexicon, Source::detached("", &text), 0);
            let Token { text: name, kind, .. } = lexer.next(&mut self.names);
            if lexer.offset < text.len() || matches!(kind, TokenKind::End | TokenKind::Stray) {
                // Assembly has tokens that C lacks, such as `%rax`.
                if self.options.host.is_assembly {
                    self.replacement[index].spacing = right.spacing & Spacing::PAINTED;
                    return Ok(());
                }
                let (one, other) = (self.quote(left.text), self.quote(right.text));
                self.error(left, format!("`##` joins {one} and {other}, which make no token"));
                return Ok(());
            }
            Token { text: name, kind, spacing: left.spacing.without(Spacing::PAINTED), ..left }
        };
        self.replacement[index - 1] = joined;
        self.replacement.remove(index);
        Ok(())
    }

    /// Moves the replacement to the pending stack. A placemarker leaves only its space.
    fn push_replacement(&mut self) {
        let height = self.pending.len();
        self.pending.reserve(self.replacement.len());
        for token in self.replacement.drain(..).rev() {
            if token.kind != TokenKind::End {
                self.pending.push(token);
            } else if let Some(next) = self.pending[height..].last_mut() {
                next.spacing |= token.spacing;
            }
        }
    }
}

/// Tokens as they are written, with one space wherever there was any.
pub fn spelling(tokens: &[Token], names: &Names) -> Vec<u8> {
    spell(tokens, names, false)
}

fn string_literal(tokens: &[Token], names: &Names) -> Vec<u8> {
    let mut text = spell(tokens, names, true);
    // A lone backslash at the end would escape the quote.
    let backslashes = text.iter().rev().take_while(|&&byte| byte == b'\\').count();
    text.truncate(text.len() - backslashes % 2);
    [b"\"", &*text, b"\""].concat()
}

fn spell(tokens: &[Token], names: &Names, escapes: bool) -> Vec<u8> {
    let (mut text, mut has_space) = (Vec::new(), false);
    for token in tokens {
        has_space |= token.spacing.contains(Spacing::SPACE);
        if token.kind == TokenKind::End {
            continue;
        }
        if std::mem::take(&mut has_space) && !text.is_empty() {
            text.push(b' ');
        }
        if escapes && matches!(token.kind, TokenKind::String | TokenKind::Character) {
            escape(names.text(token.text), &mut text);
        } else {
            text.extend_from_slice(names.text(token.text));
        }
    }
    text
}

/// Writes text as it must stand in a string literal.
pub fn escape(text: &[u8], into: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'"' | b'\\' => into.extend([b'\\', byte]),
            b'\n' => into.extend(b"\\n"),
            _ => into.push(byte),
        }
    }
}

/// The opposite, from a literal with its quotes. Other escapes stay as they are.
pub fn unescape(literal: &[u8]) -> Vec<u8> {
    let start = memchr::memchr(b'"', literal).map_or(0, |quote| quote + 1);
    let mut bytes = literal.get(start..literal.len() - 1).unwrap_or_default().iter().copied().peekable();
    std::iter::from_fn(|| {
        let byte = bytes.next()?;
        Some(bytes.next_if(|next| byte == b'\\' && matches!(next, b'"' | b'\\')).unwrap_or(byte))
    })
    .collect()
}
