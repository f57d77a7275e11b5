//! What all source languages share: tokens, a lexer that a spec drives, the flat tree, and its views.
//!
//! Internal to raddle: its interface may change in any release.

mod names;
mod token;

pub use names::{Name, Names};
pub use token::{Expansion, Spacing, Token, TokenId, TokenKind};
