//! The table of macros, indexed by their names.

use std::ops::Range;

use raddle_base::{Id, Position, Table};
use raddle_syntax::{Name, Spacing, Token};

use super::builtins::Builtin;
use crate::words;

raddle_base::id!(pub DefinitionId, "definition");

pub struct Macros {
    /// By name, up to the last that ever was a macro. The lexer's loop reads it for every token, so it is bytes.
    states: Vec<State>,
    meanings: Vec<DefinitionId>,
    /// A definition outlives its `#undef`, which may stand among its own arguments.
    pub definitions: Table<DefinitionId, Definition>,
    /// The bodies of all.
    pub pieces: Vec<Piece>,
    /// What `push_macro` has saved.
    saved: Vec<(Name, Option<DefinitionId>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Plain,
    Macro,
    /// A macro whose replacement is being read.
    Busy,
    /// No macro, but it may not go straight to the output.
    Special,
}

#[derive(Clone)]
pub struct Definition {
    pub position: Position,
    /// How many parameters it has, if it is like a function.
    pub parameters: Option<u32>,
    pub is_variadic: bool,
    /// Whether its body is only tokens.
    pub is_literal: bool,
    pub builtin: Option<Builtin>,
    pub body: Range<usize>,
}

/// A part of a macro's body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Piece {
    Token(Token),
    Parameter {
        index: u32,
        form: Form,
        spacing: Spacing,
        position: Position,
    },
    /// `##`.
    Paste,
    /// `__VA_OPT__(`, perhaps after `#`.
    Optional {
        is_quoted: bool,
        spacing: Spacing,
        position: Position,
    },
    OptionalEnd,
}

/// What becomes of an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Expanded,
    /// Next to `##`.
    Written,
    /// After `#`.
    Quoted,
}

impl Macros {
    pub fn new() -> Self {
        let mut states = vec![State::Plain; words::ALL.len()];
        for special in [words::HASH, words::END, words::ENDLESS_COMMENT] {
            states[special.index()] = State::Special;
        }
        let (definitions, pieces) = (Vec::with_capacity(64).into(), Vec::with_capacity(128));
        Self { states, meanings: Vec::new(), definitions, pieces, saved: Vec::new() }
    }

    #[inline(always)]
    pub fn state(&self, name: Name) -> State {
        self.states.get(name.index()).copied().unwrap_or(State::Plain)
    }

    #[inline]
    pub fn meaning(&self, name: Name) -> Option<DefinitionId> {
        self.meanings.get(name.index())?.some()
    }

    pub fn set_meaning(&mut self, name: Name, meaning: Option<DefinitionId>) {
        if name.index() >= self.meanings.len() {
            let length = (name.index() + 256).max(self.states.len());
            self.meanings.resize(length, DefinitionId::NONE);
            self.states.resize(length, State::Plain);
        }
        self.meanings[name.index()] = meaning.unwrap_or(DefinitionId::NONE);
        if self.state(name) != State::Busy {
            self.release(name);
        }
    }

    #[inline]
    pub fn occupy(&mut self, name: Name) {
        self.states[name.index()] = State::Busy;
    }

    #[inline]
    pub fn release(&mut self, name: Name) {
        self.states[name.index()] = if self.meaning(name).is_some() { State::Macro } else { State::Plain };
    }

    pub fn save(&mut self, name: Name) {
        self.saved.push((name, self.meaning(name)));
    }

    pub fn restore(&mut self, name: Name) {
        if let Some(index) = self.saved.iter().rposition(|saved| saved.0 == name) {
            let (_, meaning) = self.saved.remove(index);
            self.set_meaning(name, meaning);
        }
    }

    /// Whether two definitions differ in nothing but their places and the names of their parameters.
    pub fn agree(&self, one: &Definition, other: &Definition) -> bool {
        let shape = |it: &Definition| (it.parameters, it.is_variadic, it.builtin);
        let body = |it: &Definition| self.pieces[it.body.clone()].iter().copied().map(Piece::without_position);
        shape(one) == shape(other) && body(one).eq(body(other))
    }
}

impl Piece {
    fn without_position(mut self) -> Self {
        if let Self::Token(Token { position, .. })
        | Self::Parameter { position, .. }
        | Self::Optional { position, .. } = &mut self
        {
            *position = Position::NONE;
        }
        self
    }
}
