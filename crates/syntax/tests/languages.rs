//! Languages that need no more than a spec.

use std::sync::LazyLock;

use raddle_base::{Id, Position, Source};
use raddle_syntax::{
    Comment, Form, Lexer, Lexicon, Literal, Name, Names, Numbers, Spec, Token, TokenId, TokenKind, match_brackets,
};

const WORDS: &[&str] =
    &["<end>", "[", "]", "+", "-", "<", ">", ".", ",", "(", ")", "{", "}", "#{", "'", "`", "~", "~@", "#"];
static NAMES: LazyLock<Names> = LazyLock::new(|| Names::of(WORDS));

fn punctuators(spellings: &'static str) -> Vec<(&'static str, Name)> {
    spellings.split(' ').map(|text| (text, Name::new(WORDS.iter().position(|&word| word == text).unwrap()))).collect()
}

fn brainfuck() -> Lexicon {
    Lexicon::new(Spec {
        is_space: |byte| !b"[]+-<>.,".contains(&byte),
        punctuators: punctuators("[ ] + - < > . ,"),
        brackets: &[(Name(1), Name(2))],
        ..Spec::blank(Name(0))
    })
}

fn lisp() -> Lexicon {
    Lexicon::new(Spec {
        is_space: |byte| byte.is_ascii_whitespace() || byte == b',',
        starts_word: |byte| byte.is_ascii_alphabetic() || b"*+!-_?<>=/.&%:".contains(&byte) || byte >= 0x80,
        continues_word: |byte| byte.is_ascii_alphanumeric() || b"*+!-_?<>=/.&%:#'".contains(&byte) || byte >= 0x80,
        numbers: Numbers { leads: b"+-", ..Numbers::default() },
        comments: &[Comment { open: ";", close: None }],
        literals: &[
            Literal { kind: TokenKind::String, prefixes: &[""], quote: b'"', form: Form::Lines },
            Literal { kind: TokenKind::Character, prefixes: &[""], quote: b'\\', form: Form::Word },
        ],
        punctuators: punctuators("( ) [ ] { } #{ ' ` ~ ~@ #"),
        brackets: &[(Name(1), Name(2)), (Name(9), Name(10)), (Name(11), Name(12)), (Name(13), Name(12))],
        ..Spec::blank(Name(0))
    })
}

fn lex(lexicon: &Lexicon, text: &str) -> (Vec<Token>, Names) {
    let mut names = Names::extending(&NAMES);
    let source = Source::after(Position::NONE, "test", text.as_bytes()).unwrap();
    (Lexer::new(lexicon, source, 0).tokens(&mut names), names)
}

/// The tokens of one kind.
fn all(kind: TokenKind, (tokens, names): &(Vec<Token>, Names)) -> String {
    let of_kind = tokens.iter().filter(|token| token.kind == kind);
    of_kind.map(|token| names.show(token.text)).collect::<Vec<_>>().join(" ")
}

#[test]
fn brainfuck_ignores_all_but_its_commands() {
    let lexed = lex(&brainfuck(), "add 2: ++ \"then\" [->\n+<] é.");
    assert_eq!(all(TokenKind::Punctuator, &lexed), "+ + [ - > + < ] .");
    assert_eq!(lexed.0.len(), 10);
    let partners = match_brackets(&lexed.0, &brainfuck(), &lexed.1).unwrap();
    assert_eq!([2, 7, 3].map(|token| partners[TokenId(token)]), [TokenId(7), TokenId(2), TokenId::NONE]);
}

#[test]
fn lisp_has_its_words_and_literals() {
    let text = "(defn empty-list? [x' & r] ; why (\n `(- ~x ~@r, -1.5e-3 #{:key \\( \\newline} \"a\\\"\r\nb\" +))";
    let lexed = lex(&lisp(), text);
    assert_eq!(all(TokenKind::Word, &lexed), "defn empty-list? x' & r - x r :key +");
    assert_eq!(all(TokenKind::Punctuator, &lexed), "( [ ] ` ( ~ ~@ #{ } ) )");
    assert_eq!(all(TokenKind::Number, &lexed), "-1.5e-3");
    assert_eq!(all(TokenKind::Character, &lexed), "\\( \\newline");
    assert_eq!(all(TokenKind::String, &lexed), "\"a\\\"\nb\"");
    let partners = match_brackets(&lexed.0, &lisp(), &lexed.1).unwrap();
    assert_eq!(partners[TokenId(0)].index(), lexed.0.len() - 2);
}

#[test]
fn brackets_that_do_not_pair_are_named() {
    let lisp = lisp();
    let error = |text: &str| {
        let (tokens, names) = lex(&lisp, text);
        match_brackets(&tokens, &lisp, &names).unwrap_err().to_string()
    };
    assert_eq!(error("(a]"), "expected `)`, found `]`");
    assert_eq!(error("())"), "this `)` closes nothing");
    assert_eq!(error(&"[".repeat(1_000_000)), "this `[` is never closed");
}

#[test]
fn equal_spellings_have_equal_names_at_any_length() {
    let words: Vec<_> = (0..5000).map(|index| format!("{}{index}", "w".repeat(1 + index % 24))).collect();
    let (tokens, mut names) = lex(&lisp(), &[words.join(" "), words.join("\n")].join(" "));
    assert_eq!(names.count(), WORDS.len() + words.len());
    for (token, word) in tokens.iter().zip(words.iter().chain(&words)) {
        assert_eq!(names.show(token.text), *word);
        assert_eq!(names.intern(word.as_bytes()), token.text);
    }
    assert_ne!(names.intern(b"a"), names.intern(b"a\0"));
    assert_eq!(names.intern(b"~@"), Name(17));
}
