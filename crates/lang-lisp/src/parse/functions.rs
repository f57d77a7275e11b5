//! The forms that bind names: functions, `let` and `loop`.

use raddle_syntax::{Name, NodeId};

use super::{Parser, Place};
use crate::read::{Form, Span, words};
use crate::runtime::cells::MOST_ARGUMENTS;
use crate::runtime::conditions::Outcome;
use crate::runtime::value::Value;
use crate::tree::Kind;

impl Parser<'_> {
    /// `parts` are parameters and a body, or lists of those.
    pub(super) fn function(&mut self, form: Form, name: Name, sees_itself: bool, parts: &[Form]) -> Outcome<NodeId> {
        let (own, outer) = (self.leaf(Kind::Own, form.span, 0, 0), self.scope.len());
        self.scope.extend(sees_itself.then_some((name, own)));
        let clauses = match parts.first() {
            Some(first) if first.value.is_list() => parts.iter().map(|&part| (part, self.spans.parts(part))).collect(),
            _ => vec![(form, parts.to_vec())],
        };
        let mut arities = Vec::new();
        for (whole, parts) in clauses {
            let arity = match parts.split_first() {
                Some((&parameters, body)) if parameters.value.is_vector() => {
                    self.clause(whole.span, parameters, body)?
                }
                _ => return Err(self.error(whole, "expected a vector of parameters")),
            };
            if arities.contains(&arity) {
                return Err(self.error(whole, "another clause takes as many arguments"));
            }
            arities.push(arity);
        }
        self.scope.truncate(outer);
        Ok(self.parent(Kind::Function, form.span, own, 0, name.0))
    }

    /// Gives the number of its parameters, unless it takes the rest.
    fn clause(&mut self, span: Span, vector: Form, body: &[Form]) -> Outcome<Option<usize>> {
        let (first, outer, mut parameters) = (self.syntax.tree.end(), self.scope.len(), self.spans.parts(vector));
        let ampersand = parameters.iter().position(|it| it.value == Value::symbol(words::AMPERSAND));
        match ampersand.map(|at| (at, parameters.remove(at))) {
            Some((at, ampersand)) if at + 1 != parameters.len() => {
                return Err(self.error(ampersand, "one name must follow `&`"));
            }
            _ if parameters.len() > MOST_ARGUMENTS / 2 => {
                return Err(self.error(vector, "these are too many parameters"));
            }
            _ => {}
        }
        let mut patterns = Vec::new();
        parameters.iter().try_for_each(|&it| self.bind(Kind::Parameter, it, self.syntax.tree.end(), &mut patterns))?;
        self.destructured(patterns, body, span, Place::Last(parameters.len()))?;
        self.scope.truncate(outer);
        self.parent(Kind::Clause, span, first, ampersand.is_some().into(), 0);
        Ok(ampersand.is_none().then_some(parameters.len()))
    }

    pub(super) fn bindings(
        &mut self,
        form: Form,
        is_loop: bool,
        vector: Form,
        body: &[Form],
        place: Place,
    ) -> Outcome<NodeId> {
        let (first, outer, parts) = (self.syntax.tree.end(), self.scope.len(), self.spans.parts(vector));
        let (pairs, []) = parts.as_chunks() else { return Err(self.error(vector, "the last name has no value")) };
        if is_loop {
            let mut patterns = Vec::new();
            for &[name, value] in pairs {
                let first = self.syntax.tree.end();
                self.expression(value, Place::Inner)?;
                self.bind(Kind::Variable, name, first, &mut patterns)?;
            }
            self.destructured(patterns, body, form.span, Place::Last(pairs.len()))?;
        } else {
            self.bind_all(pairs)?;
            self.body(body, form.span, place)?;
        }
        self.scope.truncate(outer);
        Ok(self.parent(if is_loop { Kind::Loop } else { Kind::Let }, form.span, first, 0, 0))
    }

    fn bind_all(&mut self, pairs: &[[Form; 2]]) -> Outcome<()> {
        for &[name, value] in pairs {
            let (first, mut parts) = (self.syntax.tree.end(), Vec::new());
            self.expression(value, Place::Inner)?;
            self.bind(Kind::Binding, name, first, &mut parts)?;
            self.bind_all(&parts)?;
        }
        Ok(())
    }

    /// A body, within the bindings that take its patterns apart.
    fn destructured(&mut self, parts: Vec<[Form; 2]>, body: &[Form], span: Span, place: Place) -> Outcome<NodeId> {
        let first = self.syntax.tree.end();
        self.bind_all(&parts)?;
        let body = self.body(body, span, place)?;
        Ok(if parts.is_empty() { body } else { self.parent(Kind::Let, span, first, 0, 0) })
    }

    /// Defines a name, which may have a hint. A pattern gets a name of its own, and adds the bindings of its parts.
    fn bind(&mut self, kind: Kind, form: Form, first: NodeId, parts: &mut Vec<[Form; 2]>) -> Outcome<()> {
        let (hint, target) = match self.spans.parts(form)[..] {
            [head, hint, target] if form.value.is_list() && head.value == Value::symbol(words::HINT) => {
                (self.hint(hint)?, target)
            }
            _ => (0, form),
        };
        let name = target.value.as_symbol().map_or_else(|| self.pattern(target, parts), Ok)?;
        let definition = self.parent(kind, target.span, first, hint, 0);
        self.scope.push((name, definition));
        Ok(())
    }
}
