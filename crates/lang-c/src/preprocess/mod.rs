//! The preprocessor.
//!
//! Text between macros goes from the lexer straight to the output. A macro's replacement goes on a stack of pending
//! tokens, which are read before any more text. Nothing recurses on the depth of macros or of files.

mod builtins;
mod conditions;
mod define;
mod directives;
mod evaluate;
mod expand;
mod include;
mod lexicon;
mod listing;
mod macros;
mod origins;
mod predefined;
mod substitute;
#[cfg(test)]
mod tests;

use raddle_base::Position;
use raddle_syntax::{Expansion, Lexer, Lexicon, Name, Names, Spacing, Token, TokenKind};

use self::conditions::Condition;
use self::expand::{Argument, Call};
pub use self::include::Dependency;
use self::include::{Input, Search};
pub use self::listing::write_marker;
use self::macros::Macros;
pub use self::origins::Origins;
use crate::diagnostics::{Diagnostic, Severity};
use crate::{Options, words};

/// A source file as the parser reads it.
pub struct Preprocessed {
    pub names: Names,
    /// The last is the end. A pragma for the parser stands between `PRAGMA_START` and `PRAGMA_END`.
    /// In assembly, an end also stands before each line.
    pub tokens: Vec<Token>,
    pub origins: Origins,
    pub dependencies: Vec<Dependency>,
    macros: Macros,
    pub diagnostics: Vec<Diagnostic>,
    pub wishes: Wishes,
    /// Whether an error, such as a missing header, cut the tokens short. Parsing them would only add noise.
    pub is_cut_short: bool,
}

/// What pragmas ask that may stand anywhere, even where the parser could take none. It holds for the whole unit.
#[derive(Default)]
pub struct Wishes {
    /// The warnings that `#pragma GCC diagnostic ignored` names.
    pub silenced: Vec<String>,
    /// Whether `#pragma GCC target` turns AVX on.
    pub has_avx: bool,
}

/// `names` start with the [words](crate::words). With no `last` position, tokens have none, no macro is predefined,
/// and no prelude is read.
pub fn preprocess(name: &str, source: &[u8], last: Option<Position>, names: Names, options: &Options) -> Preprocessed {
    let mut preprocessor = Preprocessor::new(last, names, options);
    // SQLite has a token in 13 bytes and a new name in 440. Room for tokens costs nothing until it is touched.
    preprocessor.output.reserve(source.len() / 4 + 16);
    preprocessor.names.reserve(source.len() / 512);
    let result = preprocessor.read_all(name, source, last.is_some());
    let Preprocessor { names, output: mut tokens, origins, diagnostics, search, macros, wishes, .. } = preprocessor;
    tokens.push(result.unwrap_or(END));
    Preprocessed {
        names,
        tokens,
        origins,
        dependencies: search.dependencies,
        macros,
        diagnostics,
        wishes,
        is_cut_short: result.is_err(),
    }
}

struct Preprocessor<'a> {
    options: &'a Options,
    lexicon: &'static Lexicon,
    names: Names,
    origins: Origins,
    diagnostics: Vec<Diagnostic>,
    wishes: Wishes,
    macros: Macros,
    search: Search<'a>,
    /// The file that is being read.
    input: Input,
    /// The files that wait for it.
    includers: Vec<Input>,
    /// The `#if`s that are open.
    conditions: Vec<Condition>,
    /// The finished tokens. Expanded arguments and directives borrow the room after them.
    output: Vec<Token>,
    /// Tokens to read before any more text, the next one last. Among them, a token of the kind `End` with a macro's
    /// name marks where that macro's replacement ends; any other such token ends an argument or a directive.
    pending: Vec<Token>,
    /// The space before something that came to nothing. The next token gets it.
    owed: Spacing,
    /// The calls whose arguments are being expanded, the innermost last.
    calls: Vec<Call>,
    /// Their arguments.
    arguments: Vec<Argument>,
    /// The tokens of those, as they were written.
    written: Vec<Token>,
    /// Room for one replacement.
    replacement: Vec<Token>,
    purpose: Purpose,
    /// How many more tokens macros and headers may make.
    budget: usize,
    /// The next value of `__COUNTER__`.
    counter: u32,
}

/// What tokens are being expanded for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Text,
    Condition,
    OtherDirective,
}

/// An error after which it makes no sense to go on. It has been reported.
#[derive(Clone, Copy)]
struct Stop;

type Result<T = ()> = std::result::Result<T, Stop>;

const END: Token = Token {
    text: words::END,
    position: Position::NONE,
    expansion: Expansion::NONE,
    kind: TokenKind::End,
    spacing: Spacing::NONE,
};

/// SQLite needs a hundredth of this.
const TOKEN_LIMIT: usize = 1 << 25;
const DIAGNOSTIC_LIMIT: usize = 100;

impl<'a> Preprocessor<'a> {
    fn new(last: Option<Position>, names: Names, options: &'a Options) -> Self {
        Self {
            options,
            lexicon: lexicon::of(options),
            names,
            origins: Origins::new(last),
            diagnostics: Vec::new(),
            wishes: Wishes::default(),
            macros: Macros::new(),
            search: Search::new(options),
            input: Input::NONE,
            includers: Vec::new(),
            conditions: Vec::new(),
            output: Vec::new(),
            pending: Vec::new(),
            owed: Spacing::NONE,
            calls: Vec::new(),
            arguments: Vec::new(),
            written: Vec::new(),
            replacement: Vec::new(),
            purpose: Purpose::Text,
            budget: TOKEN_LIMIT,
            counter: 0,
        }
    }

    /// Reads the source, all that comes before it, and the name expressions with an end before each. Gives the last end.
    fn read_all(&mut self, name: &str, source: &[u8], has_predefined: bool) -> Result<Token> {
        let source = self.add_source(name, source)?;
        self.define_builtins();
        if has_predefined {
            self.read_predefined()?;
        }
        self.read_command_line()?;
        if has_predefined {
            self.read_prelude()?;
        }
        for header in &self.options.pre_includes {
            self.read_pre_include(header)?;
        }
        let mut end = self.read(source)?;
        for expression in &self.options.name_expressions {
            self.output.push(end);
            let file = self.add_source("<name expression>", expression.as_bytes())?;
            end = self.read(file)?;
        }
        Ok(end)
    }

    #[inline(always)]
    fn lexer(&self) -> Lexer<'_> {
        Lexer::new(self.lexicon, self.origins.source(self.input.file), self.input.offset)
    }

    /// The next token of a directive, as it is written.
    fn next_in_line(&mut self) -> Token {
        let mut lexer = Lexer::new(self.lexicon, self.origins.source(self.input.file), self.input.offset);
        let token = lexer.next_in_line(&mut self.names);
        self.input.offset = lexer.offset;
        if token.text == words::ENDLESS_COMMENT {
            self.error(token, "this comment never ends");
        }
        token
    }

    fn skip_line(&mut self) {
        while self.next_in_line().kind != TokenKind::End {}
    }

    fn is_spelled(&self, token: Token, text: &str) -> bool {
        self.names.text(token.text) == text.as_bytes()
    }

    /// A token that the preprocessor makes up, in the place of another.
    fn make(&mut self, kind: TokenKind, text: &[u8], at: Token) -> Token {
        Token { text: self.names.intern(text), kind, spacing: at.spacing.without(Spacing::PAINTED), ..at }
    }

    fn quote(&self, text: Name) -> String {
        if text == words::END { "the end of the line".to_owned() } else { format!("`{}`", self.names.show(text)) }
    }

    #[inline]
    fn spend(&mut self, tokens: usize, at: Token) -> Result {
        if tokens > self.budget {
            return Err(self.stop(at, format!("macros and headers make more than {TOKEN_LIMIT} tokens")));
        }
        self.budget -= tokens;
        Ok(())
    }

    #[cold]
    fn report(&mut self, severity: Severity, at: Token, message: String) -> bool {
        let has_room = self.diagnostics.iter().filter(|other| other.severity == severity).count() < DIAGNOSTIC_LIMIT;
        self.diagnostics.extend(has_room.then(|| Diagnostic::new(severity, at, message)));
        has_room
    }

    #[cold]
    fn error(&mut self, at: Token, message: impl Into<String>) {
        self.report(Severity::Error, at, message.into());
    }

    #[cold]
    fn expected(&mut self, what: &str, found: Token) {
        self.error(found, format!("expected {what}, found {}", self.quote(found.text)));
    }

    #[cold]
    fn stop(&mut self, at: Token, message: String) -> Stop {
        self.diagnostics.push(Diagnostic::new(Severity::Error, at, message));
        Stop
    }
}
