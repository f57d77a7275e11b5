//! Runs top-level forms, one after another, so that each sees the macros and the definitions before it.

use std::rc::Rc;

use raddle_base::{Id, Place, Position, Source};
use raddle_syntax::{NodeId, TokenKind};

use crate::globals::{GlobalId, Purpose};
use crate::parse::Parser;
use crate::read::{Form, NOWHERE, Spans, words};
use crate::runtime::conditions::Outcome;
use crate::runtime::object::Shape;
use crate::runtime::value::Value;
use crate::tree::{Code, Syntax, UnitId, last};
use crate::{Machine, Mode, error, views};

/// A text that has been loaded.
pub struct File {
    pub name: String,
    pub text: Rc<[u8]>,
    pub whole: Position,
}

impl File {
    pub fn source(&self) -> Source<'_> {
        Source::at(self.whole, &self.name, &self.text)
    }
}

impl Machine {
    /// Gives the value of the last form, which is absent if there is none.
    pub(crate) fn load_text(&mut self, name: &str, text: Vec<u8>) -> Outcome {
        let (text, last) =
            (Rc::<[u8]>::from(text), self.files.last().map_or(self.options.after, |file| file.source().end()));
        let source = Source::after(last, name, &text).map_err(|error| error!(Io, "{error}"))?;
        self.files.push(File { name: name.into(), text: text.clone(), whole: source.whole() });
        let starts = self.compiling(|machine| machine.tokenize(source))?;
        // What the file defines hides the prelude in all of it, also in functions that stand earlier.
        for start in &starts {
            if let [open, head, name, ..] = self.tokens[start.index()..]
                && (open.text, name.kind) == (words::OPEN, TokenKind::Word)
                && (words::DEF..=words::DEFKERNEL).contains(&head.text)
            {
                self.declare(name.text)?;
            }
        }
        starts.into_iter().try_fold(Value::ABSENT, |_, start| {
            let (form, spans) = self.compiling(|machine| machine.read(start))?;
            self.run_form(form, spans, false)
        })
    }

    pub(crate) fn eval(&mut self, value: Value) -> Outcome {
        self.run_form(Form { value, span: NOWHERE }, Spans::default(), false)
    }

    pub(crate) fn run_form(&mut self, form: Form, mut spans: Spans, is_core: bool) -> Outcome {
        let (pinned, outer) = (self.pinned.len(), self.form);
        self.pinned.push(form.value);
        self.form = self.position(form.span).or(outer);
        let outcome = self.run_parts(form, &mut spans, is_core).map_err(|exit| self.raise(exit));
        self.pinned.truncate(pinned);
        self.form = outer;
        outcome
    }

    /// The parts of a `do` are top-level forms too.
    fn run_parts(&mut self, form: Form, spans: &mut Spans, is_core: bool) -> Outcome {
        let form = self.compiling(|machine| Parser::new(machine, spans, is_core).expanded(form))?;
        if form.value.cells().next() == Some(Value::symbol(words::DO)) {
            return spans.parts(form)[1..].iter().try_fold(Value::NIL, |_, &part| self.run_parts(part, spans, is_core));
        }
        let id = self.compiling(|machine| {
            Parser::new(machine, spans, is_core).top_level(form).map(|it| machine.add_unit(it, is_core))
        })?;
        let (unit, code) = (self.units[id].clone(), |node| Code { unit: id, node });
        let (body, Some(node)) = (last(last(unit.root())), unit.needs_no_code()) else {
            if self.options.mode != Mode::Explain || is_core || unit.only_loads() {
                return self.run_unit(code(unit.root()));
            }
            // What is not run leaves whatever it defines unknown.
            unit.defined().for_each(|global| self.make_variable(global));
            return Ok(Value::NIL);
        };
        let value = unit.values[node].given().unwrap_or_else(|| self.closed_function(code(node)));
        self.count_run(id, [body, node]);
        let (global, purpose) = (GlobalId(unit.tree[body].links[0]), usize::from(unit.tree[body].detail));
        Ok(if node == body { value } else { self.define(global, value, Purpose::ALL[purpose]) })
    }

    /// Counts what has needed no code.
    fn count_run(&mut self, unit: UnitId, nodes: [NodeId; 2]) {
        let cells = nodes.map(|node| self.units[unit].counters.get(node).map(|&cell| (cell, self.cells.get(cell))));
        cells.into_iter().flatten().for_each(|(cell, count)| self.cells.set(cell, count + 1));
    }

    /// A form that means just what an earlier one did is that one, with its views and its code. Only its place is new.
    fn add_unit(&mut self, syntax: Syntax, is_core: bool) -> UnitId {
        let meaning = (self.options.mode == Mode::Run && !is_core).then(|| meaning(&syntax));
        if let Some(&earlier) = meaning.as_ref().and_then(|meaning| self.meanings.get(meaning)) {
            for node in syntax.tree.ids() {
                let [old, new] = [&self.units[earlier].tree, &syntax.tree].map(|tree| self.position(tree[node].span));
                self.moved.insert(old, new);
            }
            return earlier;
        }
        let mut unit = views::settle(self, syntax, |_| None);
        unit.values.items().iter().for_each(|&value| _ = self.keep(value));
        unit.is_core = is_core;
        unit.base = self.units.items().last().map_or(0, |last| last.base + last.values.len() as u32);
        if self.options.mode == Mode::Count && !is_core {
            unit.counters = unit.tree.ids().map(|_| self.cells.add(0)).collect();
        }
        let id = self.units.push(Rc::new(unit));
        self.meanings.extend(meaning.map(|meaning| (meaning, id)));
        id
    }

    pub(crate) fn place(&self, position: Position) -> Option<Place> {
        let position = self.moved.get(&position).copied().unwrap_or(position);
        self.files.iter().rfind(|file| file.whole <= position).map(|file| file.source().place(position))
    }
}

/// All of a tree but its spans.
fn meaning(Syntax { tree, values }: &Syntax) -> Vec<u64> {
    let mut words = Vec::new();
    for (id, &value) in values.iter() {
        let node = &tree[id];
        words.push(node.kind as u64 | u64::from(node.detail) << 8 | u64::from(node.first.0) << 32);
        words.push(node.links[0].into());
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            let before = pending.len();
            match value.shape() {
                Some(Shape::String) => {
                    pending.extend(value.target().bytes().iter().map(|&byte| Value::count(byte.into())))
                }
                Some(Shape::Large) => pending
                    .extend([0, 32].map(|shift| Value::count((value.target().get(1).0 >> shift) as u32 as usize))),
                Some(Shape::Map) => pending.extend(value.as_map().into_iter().flat_map(|map| map.entries()).flatten()),
                _ if value.is_list() || value.is_vector() => pending.extend(value.cells().chain(value.vector_values())),
                _ => {
                    words.extend([0, value.0]);
                    continue;
                }
            }
            words.extend([1 + value.shape().map_or(0, |shape| shape as u64), (pending.len() - before) as u64]);
        }
    }
    words
}
