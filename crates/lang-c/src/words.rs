//! The spellings that the front end knows. Each is a [`Name`] with a fixed number, so a `match` can tell tokens apart.

use raddle_syntax::Name;

use crate::Dialect;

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
    PACK "pack" UNROLL "unroll" NOUNROLL "nounroll" LIBRARY "library" RADDLE "raddle" WEAK "weak" GCC "GCC"

    // The preprocessor's own.
    DEFINE "define" UNDEF "undef" INCLUDE "include" INCLUDE_NEXT "include_next" IFDEF "ifdef" IFNDEF "ifndef"
    ELIF "elif" ELIFDEF "elifdef" ELIFNDEF "elifndef" ENDIF "endif" PRAGMA "pragma" DEFINED "defined"
    VA_ARGS "__VA_ARGS__" VA_OPT "__VA_OPT__" ENDLESS_COMMENT "/*"

    // Words that the parser knows and does not reserve, and names that no source spells.
    X "x" Y "y" Z "z" THREAD_IDX "threadIdx" BLOCK_IDX "blockIdx" BLOCK_DIM "blockDim" GRID_DIM "gridDim"
    RADDLE_ARCH "__raddle_arch" RADDLE_FAST_MATH "__raddle_fast_math" MAIN "main" CONSTRUCTOR "<constructor>"
    UNNAMED "_GLOBAL__N_1" FINAL "final"

    // Keywords, in five runs. Of C alone, but for `typeof`, and both start a declaration:
    RESTRICT "restrict" TYPEOF "typeof"
    // Of both dialects, and all start a declaration:
    VOID "void" CHAR "char" SHORT "short" INT "int" LONG "long" FLOAT "float" DOUBLE "double" SIGNED "signed"
    SIGNED_ "__signed" SIGNED__ "__signed__" UNSIGNED "unsigned" BOOL_ "_Bool" INT128 "__int128" INT128_T "__int128_t"
    UINT128_T "__uint128_t" FLOAT16 "_Float16" BFLOAT16 "__bf16" COMPLEX "_Complex" COMPLEX_ "__complex"
    COMPLEX__ "__complex__" STRUCT "struct" UNION "union" ENUM "enum" CONST "const" CONST_ "__const"
    CONST__ "__const__" VOLATILE "volatile" VOLATILE_ "__volatile" VOLATILE__ "__volatile__" RESTRICT_ "__restrict"
    RESTRICT__ "__restrict__" ATOMIC "_Atomic" TYPEDEF "typedef" EXTERN "extern" STATIC "static" AUTO "auto"
    REGISTER "register" INLINE "inline" INLINE_ "__inline" INLINE__ "__inline__" THREAD_LOCAL "_Thread_local"
    THREAD "__thread" NORETURN "_Noreturn" ALIGNAS_ "_Alignas" TYPEOF_ "__typeof" TYPEOF__ "__typeof__"
    AUTO_TYPE "__auto_type" ATTRIBUTE "__attribute__" ATTRIBUTE_ "__attribute"
    // Of both, and none does:
    IF "if" ELSE "else" FOR "for" WHILE "while" DO "do" SWITCH "switch" CASE "case" DEFAULT "default" BREAK "break"
    CONTINUE "continue" GOTO "goto" RETURN "return" SIZEOF "sizeof" ALIGNOF_ "_Alignof" ALIGNOF__ "__alignof"
    ALIGNOF___ "__alignof__" GENERIC "_Generic" STATIC_ASSERT_ "_Static_assert" ASM "asm" ASM_ "__asm" ASM__ "__asm__"
    EXTENSION "__extension__" LOCAL_LABEL "__label__" REAL "__real__" REAL_ "__real" IMAGINARY "__imag__"
    IMAGINARY_ "__imag" FUNC "__func__" FUNCTION "__FUNCTION__" PRETTY_FUNCTION "__PRETTY_FUNCTION__"
    // Of CUDA alone, and none does:
    TRUE "true" FALSE "false" NULLPTR "nullptr" THIS "this" OPERATOR "operator" TEMPLATE "template"
    NAMESPACE "namespace" USING "using" PUBLIC "public" PRIVATE "private" PROTECTED "protected"
    STATIC_CAST "static_cast" REINTERPRET_CAST "reinterpret_cast" CONST_CAST "const_cast" ALIGNOF "alignof"
    STATIC_ASSERT "static_assert" NOEXCEPT "noexcept" THROW "throw" TRY "try" NEW "new" DELETE "delete"
    // Of CUDA alone, and all do:
    BOOL "bool" WCHAR "wchar_t" CLASS "class" TYPENAME "typename" DECLTYPE "decltype" CONSTEXPR "constexpr"
    EXPLICIT "explicit" FRIEND "friend" MUTABLE "mutable" VIRTUAL "virtual" ALIGNAS "alignas" GLOBAL "__global__"
    DEVICE "__device__" HOST "__host__" SHARED "__shared__" CONSTANT "__constant__" MANAGED "__managed__"
    GRID_CONSTANT "__grid_constant__" FORCEINLINE "__forceinline__" NOINLINE "__noinline__" ALIGN "__align__"
    LAUNCH_BOUNDS "__launch_bounds__" MAXNREG "__maxnreg__" CLUSTER_DIMS "__cluster_dims__"
}

#[inline]
pub fn is_keyword(word: Name, dialect: Dialect) -> bool {
    match dialect {
        Dialect::C => (RESTRICT..TRUE).contains(&word),
        Dialect::Cuda => (TYPEOF..=CLUSTER_DIMS).contains(&word),
    }
}

/// Whether a keyword starts a declaration.
#[inline]
pub fn is_specifier(keyword: Name) -> bool {
    !(IF..BOOL).contains(&keyword)
}
