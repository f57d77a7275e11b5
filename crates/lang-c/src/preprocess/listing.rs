//! Writes what the preprocessor has made as text, which it would read as the same tokens.

use std::io::Write;

use raddle_base::Id;
use raddle_syntax::{Name, Spacing, Token, TokenKind};

use super::Preprocessed;
use super::macros::{Form, Piece};
use crate::Listing;
use crate::words::{ELLIPSIS, PRAGMA_END, PRAGMA_START};

/// Up to so many lines are skipped by line feeds, and more by a marker.
const MAX_BLANK: u32 = 8;

impl Preprocessed {
    /// `source` is the name of the file.
    pub fn list(&self, source: &str, listing: Listing) -> Vec<u8> {
        if listing == Listing::Macros {
            return self.list_macros();
        }
        let (mut text, is_marked) = (Vec::new(), listing == Listing::Marked);
        let mark = |text: &mut _, line, file: &str, flags| write_marker(text, is_marked, line, file, flags);
        // Tools learn of the headers from these markers, so even one that has only macros gets its own.
        mark(&mut text, 1, source, "");
        for header in &self.dependencies {
            mark(&mut text, 1, &header.path.to_string_lossy(), if header.is_system { " 1 3" } else { " 1" });
            mark(&mut text, 1, source, " 2");
        }
        let (mut file, mut number, mut previous, mut is_in_pragma) = (source, 1, None, false);
        for &token in self.tokens.iter().filter(|token| token.kind != TokenKind::End) {
            let line = self.origins.line(self.origins.position(token)).filter(|_| !is_in_pragma);
            let starts_line = token.text == PRAGMA_START || previous.is_some_and(|it: Token| it.text == PRAGMA_END);
            // The arguments of a macro may go back and forth between lines.
            let moves = |line: &super::origins::Line| line.file != file || line.number > number || starts_line;
            if let Some(line) = line.filter(moves) {
                match line
                    .number
                    .checked_sub(number)
                    .filter(|&blank| line.file == file && (1..=MAX_BLANK).contains(&blank))
                {
                    Some(blank) => text.extend((0..if is_marked { blank } else { 1 }).map(|_| b'\n')),
                    None if self.origins.is_built_in(self.origins.position(token)) => {
                        mark(&mut text, line.number, "<built-in>", "")
                    }
                    None => mark(&mut text, line.number, line.file, ""),
                }
                (file, number, previous) = (line.file, line.number, None);
            }
            if previous
                .filter(|_| token.text != PRAGMA_END)
                .is_some_and(|previous| token.spacing.contains(Spacing::SPACE) || self.might_join(previous, token))
            {
                text.push(b' ');
            }
            match token.text {
                PRAGMA_START => text.extend(b"#pragma"),
                PRAGMA_END => {}
                name => text.extend(self.names.text(name)),
            }
            (previous, is_in_pragma) =
                (Some(token), token.text == PRAGMA_START || (is_in_pragma && token.text != PRAGMA_END));
        }
        end_line(&mut text);
        text
    }

    /// As [`Self::list`], for the assembler: a line stays one line, and only words are kept apart.
    pub fn list_assembly(&self, listing: Listing) -> Vec<u8> {
        if listing == Listing::Macros {
            return self.list_macros();
        }
        let (mut text, mut place, mut follows_word) = (Vec::new(), ("", 0), false);
        for token in &self.tokens {
            if token.kind != TokenKind::End {
                let spelling = self.names.text(token.text);
                let is_word = matches!(token.kind, TokenKind::Word | TokenKind::Number);
                let is_apart =
                    token.spacing.contains(Spacing::SPACE) || (follows_word && is_word && spelling[0] != b'.');
                text.extend(is_apart.then_some(&b' ').into_iter().chain(spelling));
                follows_word = is_word;
            } else if let Some(line) = self.origins.line(token.position) {
                if place == (line.file, line.number.wrapping_sub(1)) {
                    text.push(b'\n');
                } else {
                    write_marker(&mut text, listing == Listing::Marked, line.number, line.file, "");
                }
                (place, follows_word) = ((line.file, line.number), false);
            }
        }
        end_line(&mut text);
        text
    }

    /// Whether two tokens with nothing between them might read as others.
    fn might_join(&self, first: Token, second: Token) -> bool {
        let (before, after) = (self.names.text(first.text), self.names.text(second.text));
        let is_sign = |token: Token| matches!(token.kind, TokenKind::Punctuator | TokenKind::Stray);
        match (before[before.len() - 1], after[0]) {
            _ if !is_sign(first) && !is_sign(second) => true,
            (b'e' | b'E' | b'p' | b'P', b'+' | b'-') | (_, b'.') if first.kind == TokenKind::Number => true,
            (b'.', b'.' | b'0'..=b'9')
            | (b'/', b'*')
            | (b'-' | b':' | b'%', b'>')
            | (b'<' | b'%', b':')
            | (b'<', b'%') => true,
            (last, next) => is_sign(first) && b"+-*/%&|^<>=!#:".contains(&last) && (next == last || next == b'='),
        }
    }

    /// The names of parameters are not kept, so they get numbers.
    fn list_macros(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for (name, id) in
            (0..self.names.count()).map(Name::new).filter_map(|name| Some((name, self.macros.meaning(name)?)))
        {
            let definition = &self.macros.definitions[id];
            if definition.builtin.is_some() {
                continue;
            }
            let is_rest = |index: u32| definition.is_variadic && Some(index + 1) == definition.parameters;
            let parameter = |index, rest: &str| if is_rest(index) { rest.into() } else { format!("__{index}") };
            let list = definition.parameters.map(|count| {
                format!(
                    "({})",
                    Vec::from_iter((0..count).map(|index| parameter(index, &self.names.show(ELLIPSIS)))).join(",")
                )
            });
            _ = write!(text, "#define {}{} ", self.names.show(name), list.unwrap_or_default());
            for (index, piece) in self.macros.pieces[definition.body.clone()].iter().enumerate() {
                let (spacing, spelled) = match *piece {
                    Piece::Token(token) => (token.spacing, self.names.text(token.text).to_vec()),
                    Piece::Parameter { index, form, spacing, .. } => {
                        let sign = if form == Form::Quoted { "#" } else { "" };
                        (spacing, format!("{sign}{}", parameter(index, "__VA_ARGS__")).into())
                    }
                    Piece::Paste => (Spacing::SPACE, b"##".into()),
                    Piece::Optional { is_quoted, spacing, .. } => {
                        (spacing, b"#__VA_OPT__("[usize::from(!is_quoted)..].into())
                    }
                    Piece::OptionalEnd => (Spacing::NONE, b")".into()),
                };
                text.extend((index > 0 && spacing.contains(Spacing::SPACE)).then_some(b' ').into_iter().chain(spelled));
            }
            text.push(b'\n');
        }
        text
    }
}

/// Starts a line, and if it `is_marked` says which that is.
pub fn write_marker(text: &mut Vec<u8>, is_marked: bool, line: u32, file: &str, flags: &str) {
    end_line(text);
    let name = file.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    is_marked.then(|| writeln!(text, "# {line} \"{name}\"{flags}"));
}

fn end_line(text: &mut Vec<u8>) {
    text.extend(text.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
}
