//! Syntax-quote: a template becomes the form that builds it.

use raddle_syntax::Name;

use super::Parser;
use crate::globals::CORE;
use crate::read::{Form, words};
use crate::runtime::conditions::Outcome;
use crate::runtime::value::{Tag, Value};

/// Each syntax-quote around another multiplies its size.
const MOST_QUOTED: usize = 100_000;

impl Parser<'_> {
    /// `fresh` has the symbol that each name with a final `#` stands for.
    pub(super) fn template(&mut self, form: Form, fresh: &mut Vec<(Name, Value)>) -> Outcome {
        self.machine.check_stack()?;
        self.quoted += 1;
        if self.quoted > MOST_QUOTED {
            return Err(self.error(form, &format!("the syntax-quotes of this form have more than {MOST_QUOTED} parts")));
        }
        let value = form.value;
        Ok(match self.marked(form) {
            Some((words::UNQUOTE, inner)) => inner.value,
            Some((words::SPLICE, _)) => return Err(self.error(form, "`~@` needs a list, a vector or a map around it")),
            Some((_, inner)) => {
                let once = self.template(inner, &mut Vec::new())?;
                self.template(Form { value: once, ..form }, fresh)?
            }
            None if value.is(Tag::Symbol) => {
                let parts = [Value::symbol(words::QUOTE), self.quoted_symbol(value.name(), fresh)];
                self.machine.heap.list(&parts, Value::EMPTY)
            }
            None if value.is(Tag::Cons) => self.sequence(form, fresh)?,
            None if value.is_vector() || value.as_map().is_some() => {
                let list = self.sequence(form, fresh)?;
                self.core_call(if value.is_vector() { "vec" } else { "%map" }, &[list])
            }
            None => value,
        })
    }

    /// The mark of a form such as `~x`, and what it marks.
    fn marked(&self, form: Form) -> Option<(Name, Form)> {
        let mark = form
            .value
            .cells()
            .next()?
            .as_symbol()
            .filter(|name| (words::SYNTAX_QUOTE..=words::SPLICE).contains(name))?;
        if let [_, inner] = self.spans.parts(form)[..] { Some((mark, inner)) } else { None }
    }

    fn sequence(&mut self, form: Form, fresh: &mut Vec<(Name, Value)>) -> Outcome {
        self.spans.parts(form).into_iter().try_rfold(Value::EMPTY, |rest, part| {
            let (function, first) = match self.marked(part) {
                Some((words::SPLICE, inner)) => ("%append", inner.value),
                _ => ("cons", self.template(part, fresh)?),
            };
            Ok(self.core_call(function, &[first, rest]))
        })
    }

    /// What the prelude's macros name is the prelude's, whatever a program defines.
    fn quoted_symbol(&mut self, name: Name, fresh: &mut Vec<(Name, Value)>) -> Value {
        let text = self.machine.names.show(name).into_owned();
        match (text.strip_suffix('#'), fresh.iter().find(|entry| entry.0 == name)) {
            (_, Some(&(_, symbol))) => symbol,
            (Some(stem), None) => {
                fresh.push((name, self.machine.gensym(stem)));
                fresh[fresh.len() - 1].1
            }
            _ if self.is_core && self.machine.has_core(name) => self.machine.symbol(&format!("{CORE}{text}")),
            _ => Value::symbol(name),
        }
    }

    /// A call of the prelude's function.
    pub(super) fn core_call(&mut self, function: &str, arguments: &[Value]) -> Value {
        let (head, arguments) =
            (self.machine.symbol(&format!("{CORE}{function}")), self.machine.heap.list(arguments, Value::EMPTY));
        self.machine.heap.cons(head, arguments)
    }
}
