//! Spells types, for messages.

use raddle_syntax::Name;

use super::{Argument, Length, Qualifiers, Shape, Ty};
use crate::unit::Unit;

impl Unit {
    pub fn show(&self, ty: Ty) -> String {
        self.declare(ty, String::new())
    }

    /// The declaration of `inner` as something of type `ty`.
    fn declare(&self, ty: Ty, inner: String) -> String {
        let words =
            [(Qualifiers::CONST, "const "), (Qualifiers::VOLATILE, "volatile "), (Qualifiers::ATOMIC, "_Atomic ")];
        let qualifiers = String::from_iter(words.iter().filter(|word| ty.is(word.0)).map(|word| word.1));
        let bound =
            |inner: &str| if inner.starts_with(['*', '&']) { format!("({})", inner.trim_end()) } else { inner.into() };
        let tagged = |keyword, name: Name| match name.some() {
            Some(name) if self.is_cpp() => self.names.show(name).into_owned(),
            Some(name) => format!("{keyword} {}", self.names.show(name)),
            None => format!("unnamed {keyword}"),
        };
        let base = match self.types.shape(ty) {
            Shape::Pointer(to) => return self.declare(to, format!("*{qualifiers}{inner}")),
            Shape::Reference(to) => return self.declare(to, format!("&{inner}")),
            Shape::Array(element, Length::Fixed(count)) => {
                return self.declare(element, format!("{}[{count}]", bound(&inner)));
            }
            Shape::Array(element, _) => return self.declare(element, format!("{}[]", bound(&inner))),
            Shape::Function(id) => {
                let prototype = &self.types.prototypes[id];
                let each = prototype.parameters.iter().map(|&ty| self.show(ty));
                let list = Vec::from_iter(each.chain(prototype.is_variadic.then(|| "...".into()))).join(", ");
                return self.declare(prototype.result, format!("{}({list})", bound(&inner)));
            }
            Shape::Record(id) => {
                let record = &self.types.records[id];
                let instance = self.scopes.get(record.scope).and_then(|scope| scope.instance.as_ref());
                tagged(if record.is_union { "union" } else { "struct" }, record.name)
                    + &instance.map_or(String::new(), |instance| self.show_arguments(&instance.arguments))
            }
            Shape::Enum(id) => tagged("enum", self.types.enums[id].name),
            Shape::Complex(part) => format!("_Complex {}", self.show(part)),
            Shape::Vector(element, lanes) => format!("vector of {lanes} {}", self.show(element)),
            _ => ty.basic().map_or("T", |names| names.0).to_owned(),
        };
        format!("{qualifiers}{base} {inner}").trim_end().to_owned()
    }

    pub fn show_arguments(&self, arguments: &[Argument]) -> String {
        let each = arguments.iter().map(|&argument| match argument {
            Argument::Type(ty) => self.show(ty),
            Argument::Value(_, number) => number.to_string(),
            Argument::Parameter(_) => "N".into(),
        });
        format!("<{}>", Vec::from_iter(each).join(", "))
    }
}
