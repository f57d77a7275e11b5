//! The spellings that the front end knows. Each is a [`Name`] with a fixed number, so a `match` can tell tokens apart.

use std::sync::LazyLock;

use raddle_syntax::{Name, Names};

macro_rules! words {
    ($($word:ident $text:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($word),* }
        $(pub const $word: Name = Name(Number::$word as u32);)*
        /// The spelling of each, by its number.
        pub const ALL: &[&str] = &[$($text),*];
    };
}

words! {
    // Punctuators, up to `SCOPE`.
    LPAREN "(" RPAREN ")" LBRACKET "[" RBRACKET "]" LBRACE "{" RBRACE "}" DOT "." ARROW "->" INCREMENT "++"
    DECREMENT "--" AMPERSAND "&" STAR "*" PLUS "+" MINUS "-" TILDE "~" BANG "!" SLASH "/" PERCENT "%" SHL "<<" SHR ">>"
    LESS "<" GREATER ">" LESS_EQUAL "<=" GREATER_EQUAL ">=" EQUAL "==" NOT_EQUAL "!=" CARET "^" PIPE "|" AND "&&"
    OR "||" QUESTION "?" COLON ":" SEMICOLON ";" ELLIPSIS "..." ASSIGN "=" STAR_ASSIGN "*=" SLASH_ASSIGN "/="
    PERCENT_ASSIGN "%=" PLUS_ASSIGN "+=" MINUS_ASSIGN "-=" SHL_ASSIGN "<<=" SHR_ASSIGN ">>=" AMPERSAND_ASSIGN "&="
    CARET_ASSIGN "^=" PIPE_ASSIGN "|=" COMMA "," HASH "#" PASTE "##" SCOPE "::"

    // No source spells these: the text of the last token, and the brackets around a pragma for the parser.
    END "<end>" PRAGMA_START "<pragma>" PRAGMA_END "</pragma>"

    // Words of both the preprocessor and the parser.
    IF "if" ELSE "else" PACK "pack" UNROLL "unroll" NOUNROLL "nounroll" LIBRARY "library" RADDLE "raddle"

    // The preprocessor's own.
    DEFINE "define" UNDEF "undef" INCLUDE "include" INCLUDE_NEXT "include_next" IFDEF "ifdef" IFNDEF "ifndef"
    ELIF "elif" ELIFDEF "elifdef" ELIFNDEF "elifndef" ENDIF "endif" PRAGMA "pragma" DEFINED "defined"
    VA_ARGS "__VA_ARGS__" VA_OPT "__VA_OPT__" ENDLESS_COMMENT "/*"

    // The parser's own.
    VOID "void"
}

/// The words as the first names of every compilation.
pub static NAMES: LazyLock<Names> = LazyLock::new(|| Names::of(ALL));
