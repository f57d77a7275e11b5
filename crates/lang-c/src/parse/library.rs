//! The built-in library: declarations that cost nothing until their names are used.
//!
//! Its text is preprocessed once in a process, and each top-level declaration is indexed by the name that it declares.
//! The first lookup of that name parses it.

use std::ops::Range;
use std::sync::LazyLock;

use raddle_base::{Groups, Id, View};
use raddle_syntax::{Expansion, Name, Names, Token, TokenId, TokenKind};

use super::{Parsed, Parser, fail};
use crate::entities::ScopeId;
use crate::words::{self, *};
use crate::{Dialect, Options, preprocess};

raddle_base::id!(DeclarationId, "declaration");

const HOST_PARTS: &[(&str, &str)] = &[("builtins", include_str!("../../library/host.h"))];

pub struct Library {
    /// Every compilation's names start with these.
    pub names: Names,
    parts: &'static [(&'static str, &'static str)],
    tokens: Vec<Token>,
    /// Each with the number of its part.
    declarations: Vec<(usize, Range<usize>)>,
    by_name: Groups<Name, DeclarationId>,
}

/// What one compilation has taken from the library.
pub struct Loader {
    library: &'static Library,
    /// A bit for each part that is in sight.
    parts: u64,
    loaded: View<DeclarationId>,
}

impl Library {
    pub fn of(dialect: Dialect) -> &'static Self {
        static HOST: LazyLock<Library> = LazyLock::new(|| Library::new(Dialect::C, HOST_PARTS));
        static CUDA: LazyLock<Library> = LazyLock::new(|| Library::new(Dialect::Cuda, crate::cuda::headers::PARTS));
        if dialect == Dialect::C { &HOST } else { &CUDA }
    }

    fn new(dialect: Dialect, parts: &'static [(&'static str, &'static str)]) -> Self {
        let text = String::from_iter(parts.iter().flat_map(|part| [part.1, "\n#pragma raddle\n"]));
        let (options, names) = (Options { dialect, ..Options::default() }, Names::of(words::ALL));
        let preprocess::Preprocessed { mut names, mut tokens, diagnostics, .. } =
            preprocess::preprocess("<built-in>", text.as_bytes(), None, names, &options);
        assert!(diagnostics.is_empty(), "the built-in library has an error: {diagnostics:?}");
        tokens.iter_mut().for_each(|token| token.expansion = Expansion::NONE);
        let (mut declarations, mut pairs, mut part, mut start) = (Vec::new(), Vec::new(), 0, 0);
        while tokens[start].text != END {
            let length = if tokens[start].text == PRAGMA_START {
                part += 1;
                3
            } else {
                let (length, name) = outline(&tokens[start..], &mut names);
                pairs.extend(name.map(|name| (name, DeclarationId::new(declarations.len()))));
                declarations.push((part, start..start + length));
                length
            };
            start += length;
        }
        Self { by_name: Groups::new(names.count(), &pairs), names, parts, tokens, declarations }
    }

    /// Whether some part declares this name.
    pub fn declares(&self, name: Name) -> bool {
        !self.by_name.get(name).is_empty()
    }
}

/// The length of the declaration that `tokens` start with, and the name that it declares.
fn outline(tokens: &[Token], names: &mut Names) -> (usize, Option<Name>) {
    let (mut depth, mut name, mut is_settled, mut ends_at_brace) = (0, None, false, false);
    let mut angles = 0;
    for (index, token) in tokens.iter().enumerate() {
        let follows_attribute = || matches!(tokens[index - 1].text, ATTRIBUTE | ALIGN | ALIGNAS | DECLTYPE);
        match token.text {
            LESS if angles > 0 || (index == 1 && tokens[0].text == TEMPLATE) => angles += 1,
            GREATER if angles > 0 => angles -= 1,
            _ if angles > 0 => {}
            LPAREN | LBRACKET | LBRACE => {
                if depth == 0 && !is_settled && !follows_attribute() {
                    is_settled = true;
                    ends_at_brace |= token.text == LPAREN;
                }
                depth += 1;
            }
            RBRACE if depth == 1 && ends_at_brace => return (index + 1, name),
            RPAREN | RBRACKET | RBRACE => depth -= 1,
            _ if depth > 0 => {}
            SEMICOLON => return (index + 1, name),
            NAMESPACE => ends_at_brace = true,
            OPERATOR => {
                (name, is_settled, ends_at_brace) =
                    (Some(super::cpp::operator_name(names, tokens[index + 1].text)), true, true);
            }
            ASSIGN => is_settled = true,
            _ if token.kind == TokenKind::Word && !is_keyword(token.text, Dialect::Cuda) => {
                name = if is_settled && tokens[0].text != TYPEDEF { name } else { Some(token.text) };
            }
            _ => {}
        }
    }
    unreachable!("a declaration of the built-in library does not end")
}

impl Loader {
    pub fn new(dialect: Dialect) -> Self {
        Self { library: Library::of(dialect), parts: u64::from(dialect == Dialect::C), loaded: View::default() }
    }
}

impl Parser<'_> {
    /// `#pragma raddle library PART`, after its first word.
    pub(super) fn library_pragma(&mut self) -> Parsed<()> {
        self.expect(LIBRARY)?;
        let token = self.advance();
        let name = self.spelling(token);
        let Some(part) = self.library.library.parts.iter().position(|part| part.0 == name) else {
            fail!(self, token, "the built-in library has no part `{name}`")
        };
        self.library.parts |= 1 << part;
        Ok(())
    }

    pub(super) fn is_built_in(&self, token: TokenId) -> bool {
        self.token(token).position == raddle_base::Position::NONE
    }

    /// Parses what the library declares by this name. Says whether there may be anything.
    #[inline]
    pub(super) fn load(&mut self, name: Name) -> bool {
        let library = self.library.library;
        for &id in library.by_name.get(name) {
            let (part, range) = &library.declarations[id.index()];
            if self.library.parts >> part & 1 != 0 && self.library.loaded.insert(id) {
                self.load_declaration(&library.tokens[range.clone()]);
            }
        }
        library.declares(name)
    }

    #[cold]
    fn load_declaration(&mut self, tokens: &[Token]) {
        let (start, end) = (TokenId::new(self.tokens.len()), self.library.library.tokens.last());
        self.tokens.extend(tokens.iter().chain(end));
        _ = self.replay(start, ScopeId::LIBRARY, |this| this.aside(Self::external_declaration));
    }
}
