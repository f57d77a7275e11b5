//! From text to forms. The shared lexer cuts it, and the reader notes where each part of a form stood.

use std::sync::LazyLock;

use raddle_base::{Id, Position, Source};
use raddle_syntax::{Comment, Lexer, Lexicon, Literal, Name, Names, Numbers, Spec, Token, TokenId, TokenKind};
use rustc_hash::FxHashMap;

use crate::runtime::conditions::Outcome;
use crate::runtime::value::{Tag, Value};
use crate::{Machine, error};

/// The letter after a backslash in a string, and what the two stand for.
pub const ESCAPES: [(char, char); 5] = [('n', '\n'), ('t', '\t'), ('r', '\r'), ('"', '"'), ('\\', '\\')];

macro_rules! words {
    ($($constant:ident $text:literal)*) => {
        /// The names that the reader and the parser know.
        pub mod words {
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Number { $($constant),* }
            $(pub const $constant: super::Name = super::Name(Number::$constant as u32);)*
            pub const ALL: &[&str] = &[$($text),*];
        }
    };
}

words! {
    END "<end>" OPEN "(" CLOSE ")" OPEN_VECTOR "[" CLOSE_VECTOR "]" OPEN_MAP "{" CLOSE_MAP "}"
    TICK "'" BACKTICK "`" TILDE "~" TILDE_AT "~@" AT "@" CARET "^"
    QUOTE "quote" SYNTAX_QUOTE "syntax-quote" UNQUOTE "unquote" SPLICE "unquote-splicing" HINT "with-hint"
    DEF "def" DEFN "defn" DEFMACRO "defmacro" DEFKERNEL "defkernel" FN "fn" IF "if" DO "do" LET "let" LOOP "loop" RECUR "recur"
    AMPERSAND "&" DEREF "core/deref"
}

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    use words::*;
    Lexicon::new(Spec {
        is_space: |byte| matches!(byte, b' ' | b',' | b'\t'..=b'\r'),
        starts_word: |byte| byte > b' ' && !b"()[]{}'`~@^\";,\\\x7f".contains(&byte),
        continues_word: |byte| byte > b' ' && !b"()[]{}`~@^\";,\\\x7f".contains(&byte),
        numbers: Numbers { leads: b"+-", ..Numbers::default() },
        comments: &[Comment { open: ";", close: None }, Comment { open: "#!", close: None }],
        literals: &[Literal {
            kind: TokenKind::String,
            prefixes: &[""],
            quote: b'"',
            form: raddle_syntax::Form::Lines,
        }],
        punctuators: (OPEN.0..=CARET.0).map(|number| (ALL[number as usize], Name(number))).collect(),
        brackets: &[(OPEN, CLOSE), (OPEN_VECTOR, CLOSE_VECTOR), (OPEN_MAP, CLOSE_MAP)],
        ..Spec::blank(END)
    })
});

/// The first token of something, and the one after its last.
pub type Span = [TokenId; 2];

/// The span of what no file holds. The first tokens are the prelude's, which have no positions.
pub const NOWHERE: Span = [TokenId(0), TokenId(1)];

#[derive(Clone, Copy)]
pub struct Form {
    pub value: Value,
    pub span: Span,
}

/// Where the parts of one form were read. They are known by their addresses, so the form must stay alive.
#[derive(Default)]
pub struct Spans {
    /// By a cons and 0, by a vector and the index, or by a map and the index among its keys and values.
    parts: FxHashMap<(Value, usize), Span>,
    wholes: FxHashMap<Value, Span>,
    /// The atoms that macros were given. They have no address, and only one of each can be told.
    atoms: FxHashMap<Value, Vec<Span>>,
}

/// Whether more text could complete this.
pub fn is_unfinished(text: &str) -> bool {
    let mut names = Names::of(words::ALL);
    let tokens = Lexer::new(&LEXICON, Source::detached("", text.as_bytes()), 0).tokens(&mut names);
    let count = |pick: fn(&(Name, Name)) -> Name| {
        let brackets = [
            (words::OPEN, words::CLOSE),
            (words::OPEN_VECTOR, words::CLOSE_VECTOR),
            (words::OPEN_MAP, words::CLOSE_MAP),
        ];
        tokens.iter().filter(|token| brackets.iter().any(|pair| pick(pair) == token.text)).count()
    };
    let is_open_string = |token: &Token| token.kind == TokenKind::Stray && names.text(token.text).starts_with(b"\"");
    count(|pair| pair.0) > count(|pair| pair.1) || tokens.iter().any(is_open_string)
}

impl Machine {
    /// Adds the tokens of a source, and gives where each of its forms starts.
    pub(crate) fn tokenize(&mut self, source: Source) -> Outcome<Vec<TokenId>> {
        let (tokens, base) = (Lexer::new(&LEXICON, source, 0).tokens(&mut self.names), self.tokens.len());
        if let Some(stray) = tokens.iter().find(|token| token.kind == TokenKind::Stray) {
            return Err(match self.names.text(stray.text)[0] {
                b'"' => error!(Syntax at stray.position, "this string is never closed"),
                b'\\' => error!(Syntax at stray.position, "there are no characters: write a string of one"),
                byte => error!(Syntax at stray.position, "the byte {byte:#04x} has no meaning here"),
            });
        }
        let partners = raddle_syntax::match_brackets(&tokens, &LEXICON, &self.names);
        let partners = partners.map_err(|error| error!(Syntax at error.position(), "{error}"))?;
        let (mut starts, mut at, mut wanted) = (Vec::new(), 0, 0);
        while tokens[at].kind != TokenKind::End {
            starts.extend((wanted == 0).then(|| TokenId::new(base + at)));
            let is_prefix = (words::TICK..=words::CARET).contains(&tokens[at].text);
            wanted = wanted.max(1) + usize::from(tokens[at].text == words::CARET) - usize::from(!is_prefix);
            at = partners[TokenId::new(at)].some().map_or(at, Id::index) + 1;
        }
        self.tokens.extend(tokens);
        Ok(starts)
    }

    /// The first form of a text.
    pub(crate) fn read_string(&mut self, text: &str) -> Outcome {
        let count = self.tokens.len();
        let first = self.tokenize(Source::detached("", text.as_bytes()))?.first().copied();
        let form = first.map_or(Ok(Value::NIL), |start| self.read(start).map(|(form, _)| form.value));
        self.tokens.truncate(count);
        form
    }

    pub(crate) fn read(&mut self, start: TokenId) -> Outcome<(Form, Spans)> {
        let mut reader = Reader { machine: self, at: start, spans: Spans::default() };
        Ok((reader.form()?, reader.spans))
    }

    pub(crate) fn position(&self, span: Span) -> Position {
        self.tokens[span[0].index()].position
    }
}

struct Reader<'a> {
    machine: &'a mut Machine,
    at: TokenId,
    spans: Spans,
}

impl Reader<'_> {
    fn form(&mut self) -> Outcome<Form> {
        self.machine.check_stack()?;
        let (start, token) = (self.at, self.machine.tokens[self.at.index()]);
        self.at.0 += 1;
        let value = match token.text {
            words::OPEN => self.until(words::CLOSE).map(|forms| self.list(&forms))?,
            words::OPEN_VECTOR => self.vector()?,
            words::OPEN_MAP => self.map(token.position)?,
            words::TICK => self.prefixed(words::QUOTE, 1)?,
            words::BACKTICK => self.prefixed(words::SYNTAX_QUOTE, 1)?,
            words::TILDE => self.prefixed(words::UNQUOTE, 1)?,
            words::TILDE_AT => self.prefixed(words::SPLICE, 1)?,
            words::AT => self.prefixed(words::DEREF, 1)?,
            words::CARET => self.prefixed(words::HINT, 2)?,
            _ if matches!(token.kind, TokenKind::Punctuator | TokenKind::End) => {
                return Err(error!(Syntax at token.position, "expected a form here"));
            }
            _ => self.atom(token).map_err(|message| error!(Syntax at token.position, "{message}"))?,
        };
        self.spans.wholes.extend(value.is_pointer().then_some((value, [start, self.at])));
        Ok(Form { value, span: [start, self.at] })
    }

    fn until(&mut self, closer: Name) -> Outcome<Vec<Form>> {
        let mut forms = Vec::new();
        while self.machine.tokens[self.at.index()].text != closer {
            forms.push(self.form()?);
        }
        self.at.0 += 1;
        Ok(forms)
    }

    /// The list that a prefix is short for.
    fn prefixed(&mut self, name: Name, count: usize) -> Outcome {
        let head = Ok(Form { value: Value::symbol(name), span: [TokenId(self.at.0 - 1), self.at] });
        let forms = [head].into_iter().chain((0..count).map(|_| self.form())).collect::<Outcome<Vec<_>>>()?;
        Ok(self.list(&forms))
    }

    fn list(&mut self, forms: &[Form]) -> Value {
        self.spans.list(self.machine, forms)
    }

    fn vector(&mut self) -> Outcome {
        let forms = self.until(words::CLOSE_VECTOR)?;
        Ok(self.spans.vector(self.machine, &forms))
    }

    fn map(&mut self, position: Position) -> Outcome {
        let forms = self.until(words::CLOSE_MAP)?;
        if forms.len() % 2 == 1 {
            return Err(error!(Syntax at position, "the last key of this map has no value"));
        }
        let map = self.machine.map_of(&Vec::from_iter(forms.iter().map(|form| form.value)))?;
        let entries = map.as_map().expect("it is a map").entries();
        if entries.len() < forms.len() / 2 {
            return Err(error!(Syntax at position, "this map has a key twice"));
        }
        let by_key = FxHashMap::from_iter(forms.chunks(2).map(|pair| (pair[0].value, pair)));
        let in_order = entries.iter().flat_map(|[key, _]| by_key[key]);
        self.spans.parts.extend(in_order.enumerate().map(|(index, form)| ((map, index), form.span)));
        Ok(map)
    }

    fn atom(&mut self, token: Token) -> Result<Value, String> {
        let text = str::from_utf8(self.machine.names.text(token.text)).map_err(|_| "this is not UTF-8")?;
        Ok(match (token.kind, text) {
            (TokenKind::String, _) => self.machine.heap.string(&unescaped(&text[1..text.len() - 1])?),
            (TokenKind::Number, _) => match integer(text) {
                Some(number) => self.machine.heap.int(number.map_err(|()| "this integer does not fit 64 bits")?),
                None => Value::float(text.parse().map_err(|_| format!("`{text}` is not a number"))?),
            },
            (_, "nil") => Value::NIL,
            (_, "true") => Value::TRUE,
            (_, "false") => Value::FALSE,
            (_, "##Inf" | "##-Inf" | "##NaN") => Value::float(text[2..].parse().unwrap_or(f64::NAN)),
            _ if text.starts_with('#') => {
                return Err(
                    "`#` starts nothing here: there are no sets and no `#_`, and a function is `(fn [x] ...)`".into()
                );
            }
            _ if text.starts_with(':') => Value::new(Tag::Keyword, token.text.0.into()),
            _ => Value::symbol(token.text),
        })
    }
}

impl Spans {
    pub fn list(&mut self, machine: &mut Machine, forms: &[Form]) -> Value {
        forms.iter().rfold(Value::EMPTY, |rest, form| {
            let cell = machine.heap.cons(form.value, rest);
            self.parts.insert((cell, 0), form.span);
            cell
        })
    }

    pub fn vector(&mut self, machine: &mut Machine, forms: &[Form]) -> Value {
        let vector = machine.heap.vector(&Vec::from_iter(forms.iter().map(|form| form.value)));
        self.parts.extend(forms.iter().enumerate().map(|(index, form)| ((vector, index), form.span)));
        vector
    }

    /// The elements of a list or a vector, or the keys and values of a map. One that was not read has its parent's span.
    pub fn parts(&self, Form { value: whole, span }: Form) -> Vec<Form> {
        let cells = std::iter::successors(whole.is(Tag::Cons).then_some(whole), |cell| {
            cell.as_cons().map(|(_, rest)| rest).filter(|rest| rest.is(Tag::Cons))
        });
        let others = whole.vector_values().chain(whole.as_map().into_iter().flat_map(|map| map.entries()).flatten());
        let keyed = cells.map(|cell| (cell, 0)).zip(whole.cells()).chain((0..).map(|index| (whole, index)).zip(others));
        keyed
            .map(|(key, value)| Form {
                value,
                span: self.parts.get(&key).copied().unwrap_or_else(|| self.of(value, span)),
            })
            .collect()
    }

    /// Where a value was read, as far as that can be told. Otherwise the span around it.
    pub fn of(&self, value: Value, around: Span) -> Span {
        let mut atoms =
            self.atoms.get(&value).into_iter().flatten().filter(|atom| around[0] <= atom[0] && atom[1] <= around[1]);
        *self.wholes.get(&value).or(atoms.next().filter(|_| atoms.next().is_none())).unwrap_or(&around)
    }

    pub fn pass_to_macro(&mut self, arguments: &[Form]) {
        for atom in arguments.iter().filter(|form| !form.value.is_pointer() && form.span[1].0 == form.span[0].0 + 1) {
            let spans = self.atoms.entry(atom.value).or_default();
            spans.extend((!spans.contains(&atom.span)).then_some(atom.span));
        }
    }
}

/// If the text is an integer's, that or its overflow.
fn integer(text: &str) -> Option<Result<i64, ()>> {
    let unsigned = text.trim_start_matches(['+', '-']);
    let (digits, radix) = unsigned.strip_prefix("0x").map_or((unsigned, 10), |digits| (digits, 16));
    let is_integer = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    is_integer
        .then(|| i64::from_str_radix(&[&text[..text.len() - unsigned.len()], digits].concat(), radix).map_err(drop))
}

fn unescaped(text: &str) -> Result<String, String> {
    let (mut characters, mut result) = (text.chars(), String::new());
    while let Some(character) = characters.next() {
        result.push(match character {
            '\\' => match characters.next().unwrap_or(' ') {
                'u' => u32::from_str_radix(&String::from_iter(characters.by_ref().take(4)), 16)
                    .ok()
                    .and_then(char::from_u32)
                    .ok_or("`\\u` needs the four hexadecimal digits of a character")?,
                letter => ESCAPES.iter().find(|row| row.0 == letter).ok_or(format!("`\\{letter}` is no escape"))?.1,
            },
            _ => character,
        });
    }
    Ok(result)
}
