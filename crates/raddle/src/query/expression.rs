//! The language of queries. `!` binds tightest, then `&`, then `|`.

use std::sync::Arc;

use raddle_base::{Id, View};
use raddle_syntax::NodeId;

use super::{Analysis, unknown};
use crate::{Error, ErrorKind};

const MOST_DEPTH: usize = 200;

type Nodes = Arc<View<NodeId>>;

/// Nodes, or all shown ones but those. So `a & !b` takes one pass.
struct Operand(Nodes, bool);

struct Parser<'a> {
    analysis: &'a mut Analysis,
    query: &'a str,
    rest: &'a str,
    depth: usize,
}

pub fn evaluate(analysis: &mut Analysis, query: &str) -> Result<View<NodeId>, Error> {
    let mut parser = Parser { analysis, query, rest: query, depth: 0 };
    let nodes = parser.union()?;
    if parser.rest.trim().is_empty() { Ok(nodes) } else { Err(parser.expected("`&`, `|` or the end")) }
}

impl<'a> Parser<'a> {
    fn union(&mut self) -> Result<View<NodeId>, Error> {
        let mut nodes = self.intersection()?;
        while self.take("|") {
            nodes.or(&self.intersection()?);
        }
        Ok(nodes)
    }

    fn intersection(&mut self) -> Result<View<NodeId>, Error> {
        let (mut nodes, mut more) = (self.analysis.shown.clone(), true);
        while more {
            match self.operand()? {
                Operand(other, true) => nodes.and_not(&other),
                Operand(other, false) => nodes.and(&other),
            }
            more = self.take("&");
        }
        Ok(nodes)
    }

    fn operand(&mut self) -> Result<Operand, Error> {
        let is_negated = std::iter::from_fn(|| self.take("!").then_some(())).count() % 2 == 1;
        let nodes = if self.take("(") {
            if self.depth == MOST_DEPTH {
                return Err(self.expected("fewer parentheses"));
            }
            self.depth += 1;
            let nodes = self.union()?;
            self.depth -= 1;
            self.close().map(|()| Arc::new(nodes))?
        } else {
            match self.word(|it| it.is_whitespace() || "!&|()".contains(it)) {
                "" => return Err(self.expected("the name of a view")),
                "in" if self.take("(") => self.function()?,
                name => self.analysis.view(name)?,
            }
        };
        Ok(Operand(nodes, is_negated))
    }

    /// The nodes of all functions with the name that follows.
    fn function(&mut self) -> Result<Nodes, Error> {
        let (name, outline) = (self.word(|it| it == ')').trim_end().to_owned(), &self.analysis.outline);
        let (functions, mut nodes) = (outline.functions(), View::empty(outline.count()));
        for (_, node) in functions.iter().filter(|function| function.0 == name) {
            nodes.fill(outline.site(*node).first.index()..node.index() + 1, true);
        }
        let shown = functions.iter().filter(|it| self.analysis.shown.contains(it.1)).map(|it| &*it.0);
        if nodes.any() { self.close().map(|()| Arc::new(nodes)) } else { Err(unknown("function", &name, shown)) }
    }

    fn close(&mut self) -> Result<(), Error> {
        if self.take(")") { Ok(()) } else { Err(self.expected("`)`")) }
    }

    fn take(&mut self, mark: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(mark).inspect(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Error {
        let column = self.query[..self.query.len() - self.rest.len()].chars().count() + 1;
        Error::new(ErrorKind::InvalidQuery, format!("expected {what} at column {column} of the query"))
    }

    fn word(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
        self.rest = rest;
        word
    }
}
