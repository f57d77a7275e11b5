//! From a form to a tree: expands macros, checks the special forms, and finds what each name refers to.

mod functions;
mod patterns;
mod quotation;

use raddle_syntax::{Name, Node, NodeId};

use crate::globals::{GlobalId, Purpose};
use crate::primitives::{self, Arity, TABLE};
use crate::read::{Form, NOWHERE, Span, Spans, words};
use crate::runtime::cells::MOST_ARGUMENTS;
use crate::runtime::conditions::{Exit, Outcome};
use crate::runtime::object::Shape;
use crate::runtime::value::{Tag, Value};
use crate::tree::{Kind, Syntax};
use crate::types::Ty;
use crate::{Machine, error};

/// A macro whose expansion is a macro so many times over is taken never to end.
const MOST_EXPANSIONS: usize = 10_000;

pub struct Parser<'a> {
    machine: &'a mut Machine,
    spans: &'a mut Spans,
    is_core: bool,
    syntax: Syntax,
    /// The local names, the innermost last.
    scope: Vec<(Name, NodeId)>,
    /// How many parts of syntax-quotes have been rewritten.
    quoted: usize,
}

/// Where a form stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Top,
    /// It gives the value of a loop or a function, which `recur` gives so many values.
    Last(usize),
    /// Only its truth matters.
    Test,
    Inner,
}

impl Machine {
    /// What a call of a macro stands for.
    pub(crate) fn expand_once(&mut self, value: Value) -> Outcome<Option<Value>> {
        let (pinned, spans) = (self.pinned.len(), &mut Spans::default());
        let expansion = Parser::new(self, spans, false).expand_once(Form { value, span: NOWHERE });
        self.pinned.truncate(pinned);
        Ok(expansion?.map(|form| form.value))
    }
}

impl<'a> Parser<'a> {
    pub fn new(machine: &'a mut Machine, spans: &'a mut Spans, is_core: bool) -> Self {
        Self { machine, spans, is_core, syntax: Syntax::default(), scope: Vec::new(), quoted: 0 }
    }

    pub fn top_level(mut self, form: Form) -> Outcome<Syntax> {
        let first = self.leaf(Kind::Own, form.span, 0, NodeId::NONE.0);
        self.expression(form, Place::Top)?;
        self.parent(Kind::Clause, form.span, NodeId(first.0 + 1), 0, 0);
        self.parent(Kind::Function, form.span, first, 0, Name::NONE.0);
        Ok(self.syntax)
    }

    fn expression(&mut self, form: Form, place: Place) -> Outcome<NodeId> {
        self.machine.check_stack()?;
        let (form, first) = (self.expanded(form)?, self.syntax.tree.end());
        match (form.value.tag(), form.value.shape()) {
            (Tag::Symbol, _) => self.name(form),
            (Tag::Cons, _) => self.list(form, place),
            (_, Some(shape @ (Shape::Tuple | Shape::Vector | Shape::Map))) if !is_data(form.value) => {
                self.all(&self.spans.parts(form))?;
                Ok(self.parent(if shape == Shape::Map { Kind::Map } else { Kind::Vector }, form.span, first, 0, 0))
            }
            _ => Ok(self.literal(form)),
        }
    }

    fn all(&mut self, forms: &[Form]) -> Outcome<()> {
        forms.iter().try_for_each(|&form| self.expression(form, Place::Inner).map(drop))
    }

    /// A form whose head is no macro.
    pub fn expanded(&mut self, mut form: Form) -> Outcome<Form> {
        for _ in 0..MOST_EXPANSIONS {
            let Some(expansion) = self.expand_once(form)? else { return Ok(form) };
            form = expansion;
        }
        Err(self.error(form, &format!("this macro does not stop expanding, after {MOST_EXPANSIONS} times in a row")))
    }

    fn expand_once(&mut self, form: Form) -> Outcome<Option<Form>> {
        let head = form.value.cells().next().and_then(Value::as_symbol);
        let Some(name) = head.filter(|&name| !is_special(name) && self.local(name).is_none()) else { return Ok(None) };
        let (reference, arguments) = (self.machine.resolve(name, self.is_core), &self.spans.parts(form)[1..]);
        if self.machine.primitive(reference, arguments.len()).is_some() {
            return Ok(None);
        }
        let global = self.machine.global(reference)?;
        if self.machine.globals.all[global].purpose != Purpose::Macro {
            return Ok(None);
        }
        self.spans.pass_to_macro(arguments);
        let (function, values) = (self.machine.value_of(global), Vec::from_iter(arguments.iter().map(|it| it.value)));
        let (outer, position) = (self.machine.form, self.machine.position(form.span));
        self.machine.form = position.or(outer);
        let expansion = self.machine.call(function, &values);
        self.machine.form = outer;
        Ok(Some(self.made(expansion?, form.span)))
    }

    /// A form that was not read. It stays alive until the top-level form is done.
    fn made(&mut self, value: Value, span: Span) -> Form {
        self.machine.pinned.push(value);
        Form { value, span: self.spans.of(value, span) }
    }

    fn local(&self, name: Name) -> Option<NodeId> {
        self.scope.iter().rfind(|entry| entry.0 == name).map(|entry| entry.1)
    }

    fn name(&mut self, form: Form) -> Outcome<NodeId> {
        if let Some(definition) = self.local(form.value.name()) {
            return Ok(self.leaf(Kind::Local, form.span, 0, definition.0));
        }
        let reference = self.machine.resolve(form.value.name(), self.is_core);
        let global = self.machine.global(reference)?;
        if self.machine.globals.all[global].purpose == Purpose::Macro || is_special(reference.name) {
            return Err(self.error(form, "this is a macro or a special form, and has no value"));
        }
        Ok(self.leaf(Kind::Global, form.span, 0, global.0))
    }

    fn list(&mut self, form: Form, place: Place) -> Outcome<NodeId> {
        let (parts, first) = (self.spans.parts(form), self.syntax.tree.end());
        let (head, rest) = (parts[0].value.as_symbol().unwrap_or(Name::NONE), &parts[1..]);
        let inner = if matches!(place, Place::Top | Place::Test) { Place::Inner } else { place };
        match (head, rest) {
            (words::QUOTE, &[quoted]) => Ok(self.literal(Form { span: form.span, ..quoted })),
            (words::SYNTAX_QUOTE, &[template]) => {
                let value = self.template(template, &mut Vec::new())?;
                let made = self.made(value, form.span);
                self.expression(made, inner)
            }
            (words::UNQUOTE | words::SPLICE, _) => {
                Err(self.error(form, "`~` has a meaning only within a syntax-quote"))
            }
            (words::HINT, &[hint, value]) => {
                let hint = self.hint(hint)?;
                self.expression(value, Place::Inner)?;
                Ok(self.parent(Kind::Hinted, form.span, first, hint, 0))
            }
            (words::IF, &[condition, yes, ref no @ ..]) if no.len() <= 1 => {
                self.expression(condition, Place::Test)?;
                self.expression(yes, inner)?;
                self.body(no, form.span, inner)?;
                Ok(self.parent(Kind::If, form.span, first, 0, 0))
            }
            (words::DO, _) => self.body(rest, form.span, inner),
            (words::LET | words::LOOP, &[bindings, ref body @ ..]) if bindings.value.is_vector() => {
                self.bindings(form, head == words::LOOP, bindings, body, inner)
            }
            (words::RECUR, _) => match place {
                Place::Last(count) if count == rest.len() => {
                    self.all(rest).map(|()| self.parent(Kind::Recur, form.span, first, 0, 0))
                }
                Place::Last(count) => {
                    Err(self.error(form, &format!("this `recur` has {} arguments, and needs {count}", rest.len())))
                }
                _ => Err(self.error(form, "`recur` must be the last thing that its loop or its function does")),
            },
            (words::FN, &[name, ref clauses @ ..]) if name.value.is(Tag::Symbol) => {
                self.function(form, name.value.name(), true, clauses)
            }
            (words::FN, _) => self.function(form, Name::NONE, false, rest),
            (words::DEF | words::DEFN | words::DEFMACRO | words::DEFKERNEL, &[name, ref rest @ ..]) => {
                self.definition(form, head, name, rest, place)
            }
            _ if is_special(head) => Err(self.error(form, &format!("expected {}", usage(head)))),
            _ => self.call(form, parts[0], rest, place),
        }
    }

    fn call(&mut self, form: Form, callee: Form, arguments: &[Form], place: Place) -> Outcome<NodeId> {
        let (first, name) =
            (self.syntax.tree.end(), callee.value.as_symbol().filter(|&name| self.local(name).is_none()));
        let reference = name.map(|name| self.machine.resolve(name, self.is_core));
        match (reference.and_then(|it| self.machine.primitive(it, arguments.len())), arguments) {
            (Some(row), [leftmost, others @ ..]) if TABLE[row].arity == Arity::Folding => {
                let leftmost = self.expression(*leftmost, Place::Inner)?;
                others.iter().try_fold(leftmost, |_, &next| {
                    self.all(&[next]).map(|()| self.parent(Kind::Primitive, form.span, first, row, 0))
                })
            }
            (Some(row), _) => {
                // `seq` makes a list of a whole vector, which a test has no use for.
                let row = if place == Place::Test && TABLE[row].name == "seq" { primitives::row("%any?") } else { row };
                self.all(arguments).map(|()| self.parent(Kind::Primitive, form.span, first, row, 0))
            }
            (None, [map, default @ ..]) if callee.value.is(Tag::Keyword) && default.len() <= 1 => {
                self.all(&[&[*map, callee], default].concat())?;
                Ok(self.parent(Kind::Primitive, form.span, first, primitives::row("get"), 0))
            }
            _ if arguments.len() > MOST_ARGUMENTS / 2 => {
                Err(self.error(form, &format!("a call may have {} arguments: use `apply`", MOST_ARGUMENTS / 2)))
            }
            _ => {
                let callee = self.expression(callee, Place::Inner)?;
                self.all(arguments).map(|()| self.parent(Kind::Call, form.span, first, 0, callee.0))
            }
        }
    }

    /// With no form, it is `nil`.
    fn body(&mut self, forms: &[Form], span: Span, place: Place) -> Outcome<NodeId> {
        let first = self.syntax.tree.end();
        let Some((&last, others)) = forms.split_last() else {
            return Ok(self.literal(Form { value: Value::NIL, span }));
        };
        self.all(others)?;
        let last = self.expression(last, place)?;
        Ok(if others.is_empty() { last } else { self.parent(Kind::Do, span, first, 0, 0) })
    }

    fn definition(&mut self, form: Form, head: Name, name: Form, rest: &[Form], place: Place) -> Outcome<NodeId> {
        let Some(symbol) = name.value.as_symbol().filter(|&name| !is_special(name)) else {
            return Err(self.error(name, "expected a name to define"));
        };
        let first = self.syntax.tree.end();
        let global: GlobalId = match self.is_core {
            true => self.machine.global(crate::globals::Reference { name: symbol, is_core: true })?,
            false => self.machine.declare(symbol)?,
        };
        if place != Place::Top {
            self.machine.make_variable(global);
        }
        let has_comment = rest.len() > 1 && rest[0].value.as_str().is_some();
        let (rest, earlier) = (&rest[usize::from(has_comment)..], self.machine.globals.all[global].purpose);
        // Within its own definition, the name is no macro yet.
        self.machine.globals.all[global].purpose = Purpose::Value;
        let parsed = match (head, rest) {
            (words::DEF, [_]) => self.all(rest),
            (words::DEF, _) => Err(self.error(form, &format!("expected {}", usage(head)))),
            _ => self.function(form, symbol, false, rest).map(drop),
        };
        self.machine.globals.all[global].purpose = earlier;
        let purpose = match head {
            words::DEFMACRO => Purpose::Macro,
            words::DEFKERNEL => Purpose::Kernel,
            _ => Purpose::Value,
        };
        parsed.map(|()| self.parent(Kind::Define, form.span, first, purpose as usize, global.0))
    }

    /// The number of a hint, from 1.
    fn hint(&self, form: Form) -> Outcome<usize> {
        let name = form.value.as_symbol().map(|name| self.machine.names.show(name));
        let number = Ty::HINTS
            .iter()
            .position(|row| Some(row.0) == name.as_deref().map(|it| it.trim_start_matches(crate::globals::CORE)));
        let expected = || format!("expected one of the types {}", Ty::HINTS.map(|row| row.0).join(", "));
        number.map(|number| number + 1).ok_or_else(|| self.error(form, &expected()))
    }

    fn literal(&mut self, form: Form) -> NodeId {
        let node = self.leaf(Kind::Literal, form.span, 0, 0);
        self.syntax.values[node] = form.value;
        node
    }

    fn leaf(&mut self, kind: Kind, span: Span, detail: usize, link: u32) -> NodeId {
        self.parent(kind, span, self.syntax.tree.end(), detail, link)
    }

    fn parent(&mut self, kind: Kind, span: Span, first: NodeId, detail: usize, link: u32) -> NodeId {
        self.syntax.values.push(Value::ABSENT);
        self.syntax.tree.push(Node { kind, detail: detail as u16, token: span[0], span, first, links: [link, 0] })
    }

    fn error(&self, form: Form, message: &str) -> Exit {
        error!(Syntax at self.machine.position(form.span), "{message}")
    }
}

fn is_special(name: Name) -> bool {
    (words::QUOTE..=words::RECUR).contains(&name)
}

/// Whether a vector or a map stands for itself, as one of numbers does. Only its own elements are looked at.
fn is_data(collection: Value) -> bool {
    let mut parts =
        collection.vector_values().chain(collection.as_map().into_iter().flat_map(|map| map.entries()).flatten());
    parts.all(|part| !part.is(Tag::Symbol) && !part.is(Tag::Cons) && !part.is_vector() && part.as_map().is_none())
}

fn usage(head: Name) -> String {
    let rest = match head {
        words::IF => "CONDITION THEN ELSE?",
        words::LET | words::LOOP => "[NAME VALUE ...] BODY...",
        words::DEF => "NAME VALUE",
        words::DEFN | words::DEFMACRO | words::DEFKERNEL => "NAME [PARAMETER...] BODY...",
        words::HINT => "TYPE FORM",
        _ => "FORM",
    };
    format!("`({} {rest})`", words::ALL[head.0 as usize])
}
