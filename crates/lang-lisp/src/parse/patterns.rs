//! Patterns in place of names: `[first second & more :as all]`, `{name :key}` and `{:keys [x y] :or {y 0}}`.

use raddle_syntax::Name;

use super::Parser;
use crate::read::{Form, words};
use crate::runtime::conditions::Outcome;
use crate::runtime::value::{Tag, Value};

impl Parser<'_> {
    /// Gives a name for the whole, and adds each part with the form that takes it from that.
    pub(super) fn pattern(&mut self, pattern: Form, bindings: &mut Vec<[Form; 2]>) -> Outcome<Name> {
        let (whole, parts) = (self.machine.gensym("whole"), self.spans.parts(pattern));
        let [as_keyword, keys, or] = [":as", ":keys", ":or"].map(|name| self.machine.keyword(name));
        let mut add = |parser: &mut Self, part: Form, function: &str, arguments: &[Value]| {
            let value = if function.is_empty() { whole } else { parser.core_call(function, arguments) };
            bindings.push([part, parser.made(value, part.span)]);
        };
        if pattern.value.is_vector() {
            let (mut parts, mut index) = (parts.into_iter(), 0);
            while let Some(part) = parts.next() {
                let mut next = || parts.next().ok_or_else(|| self.error(part, "a name must follow this"));
                match part.value {
                    marker if marker == as_keyword => next().map(|name| add(self, name, "", &[]))?,
                    marker if marker == Value::symbol(words::AMPERSAND) => {
                        next().map(|name| add(self, name, "nthnext", &[whole, Value::count(index)]))?;
                    }
                    _ => add(self, part, "nth", &[whole, Value::count(index), Value::NIL]),
                }
                index += 1;
            }
        } else if pattern.value.as_map().is_some() {
            // A list of keys and values will do, as after `&`.
            add(self, Form { value: whole, ..pattern }, "%as-map", &[whole]);
            let pairs = parts.as_chunks().0;
            let defaults =
                pairs.iter().find(|[left, _]| left.value == or).map_or(Vec::new(), |it| self.spans.parts(it[1]));
            let default = |name: Form| {
                defaults
                    .as_chunks()
                    .0
                    .iter()
                    .find(|[it, _]| it.value == name.value)
                    .map_or(Value::NIL, |it| it[1].value)
            };
            for &[left, right] in pairs {
                match left.value {
                    marker if marker == or => {}
                    marker if marker == as_keyword => add(self, right, "", &[]),
                    marker if marker == keys => {
                        for name in self.spans.parts(right) {
                            let symbol = name.value.as_symbol().ok_or_else(|| self.error(name, "expected a name"))?;
                            let key = self.machine.keyword(&format!(":{}", self.machine.names.show(symbol)));
                            add(self, name, "get", &[whole, key, default(name)]);
                        }
                    }
                    marker if marker.is(Tag::Keyword) => {
                        return Err(self.error(left, "expected `:keys`, `:as`, `:or` or a name"));
                    }
                    _ => add(self, left, "get", &[whole, right.value, default(left)]),
                }
            }
        } else {
            return Err(self.error(pattern, "expected a name, or a vector or a map of names"));
        }
        Ok(whole.name())
    }
}
