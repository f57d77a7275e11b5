//! The tokens of C and of CUDA, as specs for the shared lexer.

use std::sync::LazyLock;

use raddle_base::Id;
use raddle_syntax::{Comment, Form, Lexicon, Literal, Name, Numbers, Spec, TokenKind};

use crate::words::{self, HASH, LBRACE, LBRACKET, LPAREN, PASTE, RBRACE, RBRACKET, RPAREN, SCOPE};
use crate::{Dialect, Options};

pub fn of(options: &Options) -> &'static Lexicon {
    static C: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::new(c()));
    static CUDA: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::new(cuda()));
    static ASSEMBLY: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::new(assembly()));
    match options.dialect {
        Dialect::C if options.host.is_assembly => &ASSEMBLY,
        Dialect::C => &C,
        Dialect::Cuda => &CUDA,
    }
}

const PREFIXES: &[&str] = &["", "L", "u", "U", "u8"];
const STRING: Literal = Literal { kind: TokenKind::String, prefixes: PREFIXES, quote: b'"', form: Form::Line };
const CHARACTER: Literal = Literal { kind: TokenKind::Character, quote: b'\'', ..STRING };
const RAW_STRING: Literal = Literal { prefixes: &["R", "LR", "uR", "UR", "u8R"], form: Form::Raw, ..STRING };

fn common() -> Spec {
    Spec {
        starts_word: |byte| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | 0x80..),
        continues_word: |byte| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..),
        numbers: Numbers { leads: b".", exponents: b"eEpP", separator: None },
        comments: &[Comment { open: "//", close: None }, Comment { open: "/*", close: Some("*/") }],
        literals: &[STRING, CHARACTER],
        punctuators: (0..SCOPE.index()).map(|index| (words::ALL[index], Name::new(index))).collect(),
        brackets: &[(LPAREN, RPAREN), (LBRACKET, RBRACKET), (LBRACE, RBRACE)],
        splices_lines: true,
        ..Spec::blank(words::END)
    }
}

fn c() -> Spec {
    let mut spec = common();
    let digraphs = [("<:", LBRACKET), (":>", RBRACKET), ("<%", LBRACE), ("%>", RBRACE), ("%:", HASH), ("%:%:", PASTE)];
    spec.punctuators.extend(digraphs);
    spec
}

/// In `$SIZE`, the sign is no part of the name.
fn assembly() -> Spec {
    Spec {
        starts_word: |byte| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80..),
        continues_word: |byte| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80..),
        ..common()
    }
}

/// It has no digraphs, which would break `vector<::point>`.
fn cuda() -> Spec {
    let mut spec = Spec { literals: &[STRING, CHARACTER, RAW_STRING], ..common() };
    spec.numbers.separator = Some(b'\'');
    spec.punctuators.push(("::", SCOPE));
    spec
}
