//! The decoder of LLVM's text.
//!
//! One pass reads the top level, and only notes where bodies and metadata nodes are. Those are parsed on demand.
//! There are no tokens: the parser looks at bytes, and its functions carry the names of the grammar's rules.

mod attributes;
mod body;
mod cursor;
mod details;
mod foreign;
mod instruction;
mod locals;
mod metadata;
mod numbers;
mod top_level;
mod types;
mod values;

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;

pub use body::Scratch;
pub use top_level::index;

use crate::attributes::{Attributes, Setting};
use crate::constants::{Tables, Term};
use crate::debug::NodeId;
use crate::types::Ty;
use crate::unit::GlobalId;
use cursor::{Cursor, Name};

/// How the first pass finds the end of a body.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum BodyEnds {
    /// At the first line that starts with `}`. That is fast, and parsing the body shows whether it is right.
    Guessed,
    /// By matching braces.
    #[default]
    Scanned,
}

/// What the names and numbers of the top level stand for.
#[derive(Default)]
pub struct Index {
    globals: Names<GlobalId>,
    types: Names<Ty>,
    groups: FxHashMap<u32, (Attributes, Vec<Setting>)>,
    /// A node's id is the offset of its text.
    nodes: FxHashMap<u32, NodeId>,
}

struct Names<V> {
    numbered: FxHashMap<u32, V>,
    named: FxHashMap<Box<[u8]>, V>,
}

impl<V> Default for Names<V> {
    fn default() -> Self {
        Self { numbered: FxHashMap::default(), named: FxHashMap::default() }
    }
}

impl<V: Copy> Names<V> {
    #[inline]
    fn get(&self, name: Name) -> Option<V> {
        match name {
            Name::Number(number) => self.numbered.get(&number).copied(),
            Name::Text(text) => self.named.get(&*cursor::unescape(text)).copied(),
        }
    }

    fn insert(&mut self, name: Name, value: V) {
        match name {
            Name::Number(number) => self.numbered.insert(number, value),
            Name::Text(text) => self.named.insert(cursor::unescape(text).into(), value),
        };
    }
}

/// Where the parser is: at the top level, which may mention a name before its definition, or in a body.
///
/// `at` is the offset of the name. One that cannot be used here gives none.
trait Scope<'a> {
    fn tables(&mut self) -> &mut Tables;
    fn global(&mut self, name: Name<'a>, at: usize) -> Option<Term>;
    fn local(&mut self, name: Name<'a>, at: usize) -> Option<Term>;
    fn named_type(&mut self, name: Name<'a>, at: usize) -> Option<Ty>;
}

/// A cursor that knows what names mean. It dereferences to the cursor.
struct Parser<'a, S> {
    cursor: Cursor<'a>,
    scope: S,
    recent_types: types::Recent<'a>,
    /// What the last typed pointer pointed to. An old `byval` has no other way to name its type.
    pointee: Option<Ty>,
    /// How many types and constants are open.
    depth: u32,
}

impl<'a, S> Parser<'a, S> {
    fn new(cursor: Cursor<'a>, scope: S) -> Self {
        Self { cursor, scope, recent_types: Default::default(), pointee: None, depth: 0 }
    }

    /// Runs a rule that may lead to itself.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> raddle_base::Result<T>) -> raddle_base::Result<T> {
        if self.depth == crate::limits::NESTING {
            return Err(self.error(format!("this is nested more than {} deep", crate::limits::NESTING)));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Items between commas, up to and with `close`.
    #[inline]
    fn list(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> raddle_base::Result<()>,
    ) -> raddle_base::Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect(close);
            }
        }
    }
}

impl<'a, S> Deref for Parser<'a, S> {
    type Target = Cursor<'a>;
    #[inline]
    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl<S> DerefMut for Parser<'_, S> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}
