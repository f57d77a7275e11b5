//! Global names: the prelude's, which never change, and the program's, which may hide them.
//!
//! A definition of the prelude is parsed when a form first names it.

use raddle_base::{Id, Source, Table};
use raddle_syntax::{Name, TokenId};
use rustc_hash::FxHashMap;

use crate::Machine;
use crate::primitives::{Arity, TABLE};
use crate::read::{Form, NOWHERE, Spans, words};
use crate::runtime::cells::Cell;
use crate::runtime::conditions::Outcome;
use crate::runtime::object::Element;
use crate::runtime::value::{Tag, Value};
use crate::types::Ty;

const PRELUDE: &str = include_str!("prelude.lisp");
/// Before a name, it means the prelude's whatever hides that.
pub const CORE: &str = "core/";

raddle_base::id!(pub GlobalId, "global");

pub struct Global {
    pub name: Name,
    /// Its value, which is absent until it is defined.
    pub cell: Cell,
    pub purpose: Purpose,
    pub is_core: bool,
    /// Whether some code other than a top-level form defines it. Nothing is then assumed of it.
    pub is_variable: bool,
    /// Whether the program has a definition of it, which may be yet to run.
    is_declared: bool,
    /// Whether any code has been lowered with what was known of it.
    is_consulted: bool,
    /// The last array that it has held, in a cell that only ever holds arrays of that kind.
    array: Option<(Element, Cell)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Value,
    Macro,
    Kernel,
}

/// What code may assume of a global, until it is defined again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Knowledge {
    Nothing,
    /// A function, or something that is not in the heap. Code keeps such a value alive.
    Value(Value),
    Array(Element, Cell),
    /// It is defined.
    Data,
}

#[derive(Default)]
pub struct Globals {
    pub all: Table<GlobalId, Global>,
    program: FxHashMap<Name, GlobalId>,
    core: FxHashMap<Name, GlobalId>,
    /// Where each definition of the prelude starts.
    prelude: FxHashMap<Name, TokenId>,
    primitives: FxHashMap<Name, usize>,
}

/// A name as a form has it.
#[derive(Clone, Copy)]
pub struct Reference {
    pub name: Name,
    pub is_core: bool,
}

impl Purpose {
    pub const ALL: [Self; 3] = [Self::Value, Self::Macro, Self::Kernel];
}

impl Machine {
    pub(crate) fn index_core(&mut self) -> Outcome<()> {
        for start in self.tokenize(Source::detached("", PRELUDE.as_bytes()))? {
            self.globals.prelude.insert(self.tokens[start.index() + 2].text, start);
        }
        // Only compiled definitions call this one, with arguments that it trusts.
        let named = TABLE.iter().zip(0..).filter(|(row, _)| row.name != "%define");
        self.globals.primitives = named.map(|(row, at)| (self.names.intern(row.name.as_bytes()), at)).collect();
        Ok(())
    }

    pub(crate) fn has_core(&self, name: Name) -> bool {
        self.globals.prelude.contains_key(&name) || self.globals.primitives.contains_key(&name)
    }

    /// Whose a name is, in the prelude or in the program.
    pub(crate) fn resolve(&mut self, name: Name, is_in_core: bool) -> Reference {
        let text = self.names.text(name);
        if let Some(rest) = text.strip_prefix(CORE.as_bytes()).map(<[u8]>::to_vec) {
            let bare = self.names.intern(&rest);
            return if self.has_core(bare) {
                Reference { name: bare, is_core: true }
            } else {
                Reference { name, is_core: false }
            };
        }
        let is_own = text.starts_with(b"%")
            || self.globals.program.get(&name).is_some_and(|&id| self.globals.all[id].is_declared);
        Reference { name, is_core: is_in_core || (!is_own && self.has_core(name)) }
    }

    /// The row that a call with so many arguments stands for.
    pub(crate) fn primitive(&self, Reference { name, is_core }: Reference, count: usize) -> Option<usize> {
        self.globals.primitives.get(&name).copied().filter(|&row| match TABLE[row].arity {
            Arity::Between(least, most) => is_core && (least..=most).contains(&count),
            Arity::Folding => is_core && count >= 2,
        })
    }

    pub(crate) fn global(&mut self, Reference { name, is_core }: Reference) -> Outcome<GlobalId> {
        let known = if is_core { &mut self.globals.core } else { &mut self.globals.program };
        if let Some(&id) = known.get(&name) {
            return Ok(id);
        }
        let (cell, purpose) = (self.cells.add(Value::ABSENT.0), Purpose::Value);
        let global = Global {
            name,
            cell,
            purpose,
            is_core,
            is_variable: false,
            is_declared: false,
            is_consulted: false,
            array: None,
        };
        let id = *known.entry(name).or_insert(self.globals.all.push(global));
        if is_core {
            self.define_core(name).inspect_err(|_| _ = self.globals.core.remove(&name))?;
        }
        Ok(id)
    }

    /// A primitive that the prelude does not define gets a function that only calls it.
    fn define_core(&mut self, name: Name) -> Outcome {
        if let Some(&start) = self.globals.prelude.get(&name) {
            return self.read(start).and_then(|(form, spans)| self.run_form(form, spans, true));
        }
        let (symbol, parameters) = (Value::symbol(name), ["a", "b", "c"].map(|name| self.symbol(name)));
        let mut parts = vec![Value::symbol(words::DEFN), symbol];
        for count in 0..=parameters.len() {
            if self.primitive(Reference { name, is_core: true }, count).is_some() {
                let arguments = self.heap.list(&parameters[..count], Value::EMPTY);
                let clause = [self.heap.vector(&parameters[..count]), self.heap.cons(symbol, arguments)];
                parts.push(self.heap.list(&clause, Value::EMPTY));
            }
        }
        let value = self.heap.list(&parts, Value::EMPTY);
        self.run_form(Form { value, span: NOWHERE }, Spans::default(), true)
    }

    /// Makes a name the program's. Until its definition runs, it keeps the meaning that the prelude gives it.
    pub(crate) fn declare(&mut self, name: Name) -> Outcome<GlobalId> {
        let id = self.global(Reference { name, is_core: false })?;
        if !std::mem::replace(&mut self.globals.all[id].is_declared, true) && self.has_core(name) {
            let core = self.global(Reference { name, is_core: true })?;
            self.define(id, self.value_of(core), self.globals.all[core].purpose);
        }
        Ok(id)
    }

    pub(crate) fn value_of(&self, id: GlobalId) -> Value {
        Value(self.cells.get(self.globals.all[id].cell))
    }

    /// Gives the name.
    pub(crate) fn define(&mut self, id: GlobalId, value: Value, purpose: Purpose) -> Value {
        self.change(id, |machine, global| {
            let global = &mut machine.globals.all[global];
            machine.cells.set(global.cell, value.0);
            global.purpose = purpose;
            if let (Ty::Array(element), false) = (Ty::of(value), global.is_variable) {
                let cell =
                    global.array.filter(|last| last.0 == element).map_or_else(|| machine.cells.add(0), |last| last.1);
                machine.cells.set(cell, value.0);
                global.array = Some((element, cell));
            }
        });
        Value::symbol(self.globals.all[id].name)
    }

    pub(crate) fn make_variable(&mut self, id: GlobalId) {
        self.change(id, |machine, global| machine.globals.all[global].is_variable = true);
    }

    fn change(&mut self, id: GlobalId, change: impl FnOnce(&mut Self, GlobalId)) {
        let before = self.know(id);
        change(self, id);
        if self.globals.all[id].is_consulted && self.know(id) != before {
            self.doubt_all_code();
        }
    }

    /// Takes back all of the program's definitions. Its code stays, for whatever is defined in the same way again.
    pub(crate) fn undefine_all(&mut self) {
        for id in Vec::from_iter(self.globals.program.values().copied()) {
            self.define(id, Value::ABSENT, Purpose::Value);
            self.globals.all[id].is_declared = false;
        }
    }

    pub(crate) fn know(&self, id: GlobalId) -> Knowledge {
        let (global, value) = (&self.globals.all[id], self.value_of(id));
        match (Ty::of(value), global.array) {
            _ if global.is_variable || value == Value::ABSENT => Knowledge::Nothing,
            (Ty::Array(_), Some((element, cell))) => Knowledge::Array(element, cell),
            (ty, _) if ty == Ty::Int || value.is(Tag::Function) || !value.is_pointer() => Knowledge::Value(value),
            _ => Knowledge::Data,
        }
    }

    /// The same, for code that will rely on it.
    pub(crate) fn consult(&mut self, id: GlobalId) -> Knowledge {
        self.globals.all[id].is_consulted = true;
        if let Knowledge::Value(value) = self.know(id) {
            self.keep(value);
        }
        self.know(id)
    }

    /// The globals that the program has defined.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = GlobalId> {
        self.globals.all.ids().filter(|&id| !self.globals.all[id].is_core && self.value_of(id) != Value::ABSENT)
    }

    /// Every name that a program can use, in order.
    pub fn vocabulary(&self) -> Vec<String> {
        let core = self.globals.prelude.keys().chain(self.globals.primitives.keys()).copied();
        let all = core.chain((words::DEF.0..=words::RECUR.0).map(Name)).chain([words::QUOTE]);
        let all = all.chain(self.definitions().map(|id| self.globals.all[id].name));
        let mut names =
            Vec::from_iter(all.map(|name| self.names.show(name).into_owned()).filter(|it| !it.starts_with('%')));
        names.sort();
        names.dedup();
        names
    }

    /// The end of a message about a name that is not defined.
    pub(crate) fn suggestion(&self, name: Name) -> String {
        let (name, known) = (self.names.show(name), self.vocabulary());
        if ["try", "catch", "throw"].contains(&&*name) {
            return "; errors are conditions here: see `handler-case` and `error`".into();
        }
        let nearest = known.iter().map(|other| (strsim::damerau_levenshtein(&name, other), other)).min();
        nearest
            .filter(|(distance, _)| 3 * distance <= name.len())
            .map_or(String::new(), |(_, other)| format!("; did you mean `{other}`?"))
    }
}
