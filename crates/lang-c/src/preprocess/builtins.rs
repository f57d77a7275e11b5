//! Macros and operators whose values the preprocessor computes.

use raddle_base::{Position, Source};
use raddle_syntax::{Lexer, Spacing, Token, TokenKind};

use super::expand::Call;
use super::macros::{Definition, Form, Piece};
use super::substitute::{escape, spelling, unescape};
use super::{Preprocessor, Purpose, Result};
use crate::Dialect;
use crate::words::{DEFINED, LESS, LPAREN, RPAREN};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    File,
    FileName,
    BaseFile,
    Line,
    Counter,
    IncludeLevel,
    Date,
    Time,
    Timestamp,
    Defined,
    Pragma,
    HasInclude { is_next: bool },
    Has(Question),
}

/// What a source may ask about the compiler.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Attribute,
    StandardAttribute,
    Builtin,
    Feature,
}

const BUILTINS: &[(&str, Builtin)] = &[
    ("__FILE__", Builtin::File),
    ("__FILE_NAME__", Builtin::FileName),
    ("__BASE_FILE__", Builtin::BaseFile),
    ("__LINE__", Builtin::Line),
    ("__COUNTER__", Builtin::Counter),
    ("__INCLUDE_LEVEL__", Builtin::IncludeLevel),
    ("__DATE__", Builtin::Date),
    ("__TIME__", Builtin::Time),
    ("__TIMESTAMP__", Builtin::Timestamp),
    ("defined", Builtin::Defined),
    ("_Pragma", Builtin::Pragma),
    ("__has_include", Builtin::HasInclude { is_next: false }),
    ("__has_include_next", Builtin::HasInclude { is_next: true }),
    ("__has_attribute", Builtin::Has(Question::Attribute)),
    ("__has_c_attribute", Builtin::Has(Question::StandardAttribute)),
    ("__has_cpp_attribute", Builtin::Has(Question::StandardAttribute)),
    ("__has_builtin", Builtin::Has(Question::Builtin)),
    ("__has_feature", Builtin::Has(Question::Feature)),
    ("__has_extension", Builtin::Has(Question::Feature)),
];

/// The value of `__has_attribute(subject)` and its like. A source that gets 0 takes its portable path.
fn answer(question: Question, subject: &[u8], dialect: Dialect) -> u32 {
    let subject = String::from_utf8_lossy(subject);
    match question {
        Question::Attribute => crate::parse::has_attribute(&subject).into(),
        Question::Builtin => crate::parse::has_builtin(dialect, &subject).into(),
        Question::StandardAttribute | Question::Feature => 0,
    }
}

impl Preprocessor<'_> {
    /// An operator is a macro of one parameter, so that its operand is gathered and expanded like any argument.
    pub(super) fn define_builtins(&mut self) {
        let (position, start) = (Position::NONE, self.macros.pieces.len());
        self.macros.pieces.push(Piece::Parameter { index: 0, form: Form::Expanded, spacing: Spacing::NONE, position });
        for &(name, builtin) in BUILTINS {
            let is_operator = matches!(builtin, Builtin::Pragma | Builtin::HasInclude { .. } | Builtin::Has(_));
            let definition = self.macros.definitions.push(Definition {
                position,
                parameters: is_operator.then_some(1),
                is_variadic: false,
                is_literal: false,
                builtin: Some(builtin),
                body: start..start + 1,
            });
            self.macros.set_meaning(self.names.intern(name.as_bytes()), Some(definition));
        }
    }

    pub(super) fn is_defined(&self, name: Token) -> bool {
        name.text != DEFINED && self.macros.meaning(name.text).is_some()
    }

    /// `_Pragma` acts where it finally stands, not while an argument is expanded.
    pub(super) fn defers(&self, builtin: Builtin) -> bool {
        builtin == Builtin::Pragma && (!self.calls.is_empty() || self.purpose != Purpose::Text)
    }

    /// Puts the value of a built-in macro on the pending stack.
    pub(super) fn run_builtin(&mut self, builtin: Builtin, call: Call) -> Result {
        let name = call.name;
        let operand =
            |this: &Self, form| this.arguments[call.arguments].tokens(form, &this.written, &this.output).to_vec();
        let line = || self.origins.line(self.origins.position(name));
        let file = || line().map_or(self.origins.source(self.input.file).name, |line| line.file);
        let number = |value: u32| (TokenKind::Number, value.to_string().into_bytes());
        let (kind, text) = match builtin {
            Builtin::File => string(file()),
            Builtin::FileName => string(file().rsplit('/').next().unwrap_or_default()),
            Builtin::BaseFile => string(self.source_name()),
            Builtin::Line => number(line().map_or(0, |line| line.number)),
            Builtin::Counter => {
                self.counter += 1;
                number(self.counter - 1)
            }
            Builtin::IncludeLevel => number(self.includers.len() as u32 - 1),
            Builtin::Date | Builtin::Time | Builtin::Timestamp => {
                let seconds = std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|seconds| seconds.parse().ok());
                string(&moment(builtin, seconds.unwrap_or(0)))
            }
            Builtin::Defined if self.purpose == Purpose::Condition => number(self.defined()?.into()),
            Builtin::Defined => {
                self.pending.push(Token { spacing: name.spacing | Spacing::PAINTED, ..name });
                return Ok(());
            }
            Builtin::Pragma => {
                self.pragma_operator(name, &operand(self, Form::Expanded));
                return Ok(());
            }
            Builtin::HasInclude { is_next } => {
                let written = operand(self, Form::Written);
                let is_name = written.first().is_some_and(|first| first.text == LESS);
                let tokens = if is_name { written } else { operand(self, Form::Expanded) };
                number(self.has_include(name, &tokens, is_next)?.into())
            }
            Builtin::Has(question) => {
                number(answer(question, &spelling(&operand(self, Form::Expanded), &self.names), self.options.dialect))
            }
        };
        let token = self.make(kind, &text, name);
        self.pending.push(token);
        Ok(())
    }

    /// Reads the operand of `defined`.
    fn defined(&mut self) -> Result<bool> {
        let mut name = self.next()?;
        let has_parentheses = name.text == LPAREN;
        if has_parentheses {
            name = self.next()?;
        }
        let is_word = name.kind == TokenKind::Word;
        let last = if has_parentheses && is_word { self.next()? } else { name };
        if !is_word || has_parentheses && last.text != RPAREN {
            self.expected(if is_word { "`)`" } else { "the name of a macro after `defined`" }, last);
            self.pending.push(last);
        }
        Ok(self.is_defined(name))
    }

    fn pragma_operator(&mut self, name: Token, operand: &[Token]) {
        let [Token { kind: TokenKind::String, text, .. }] = *operand else {
            return self.error(name, "`_Pragma` takes one string");
        };
        let text = unescape(self.names.text(text));
        let mut tokens = Lexer::new(self.lexicon, Source::detached("", &text), 0).tokens(&mut self.names);
        tokens.pop();
        for token in &mut tokens {
            (token.position, token.expansion) = (name.position, name.expansion);
            token.spacing = token.spacing & Spacing::SPACE;
        }
        self.pragma(name, &tokens);
    }
}

fn string(text: &str) -> (TokenKind, Vec<u8>) {
    let mut literal = vec![b'"'];
    escape(text.as_bytes(), &mut literal);
    literal.push(b'"');
    (TokenKind::String, literal)
}

/// The date, the time or both, so many seconds after the start of 1970.
pub(super) fn moment(builtin: Builtin, seconds: u64) -> String {
    const END_OF_9999: u64 = 253_402_300_799;
    let seconds = seconds.min(END_OF_9999);
    let time = format!("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    let (mut year, mut month, mut day) = (1970_u32, 0, seconds / 86_400);
    let weekday = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"][day as usize % 7];
    loop {
        let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let length = [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month];
        if day < length {
            break;
        }
        (year, month, day) = (year + u32::from(month == 11), (month + 1) % 12, day - length);
    }
    let month = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"][month];
    match builtin {
        Builtin::Date => format!("{month} {:2} {year}", day + 1),
        Builtin::Time => time,
        _ => format!("{weekday} {month} {:2} {time} {year}", day + 1),
    }
}
