//! What all source languages share: tokens, a lexer that a spec drives, the flat tree, and its views.
//!
//! Internal to raddle: its interface may change in any release.

mod brackets;
mod lexer;
mod lexicon;
mod names;
mod outline;
mod spec;
mod token;
mod tree;
mod views;
mod window;

pub use brackets::match_brackets;
pub use lexer::Lexer;
pub use lexicon::Lexicon;
pub use names::{Name, Names};
pub use outline::{Outline, Site};
pub use spec::{Comment, Form, Literal, Numbers, Spec};
pub use token::{Expansion, Spacing, Token, TokenId, TokenKind};
pub use tree::{Kind, Node, NodeId, Roles, Tree};
pub use views::{Given, Rules, Views};
