//! Values as text.

use std::fmt::Write;

use super::cells::Entry;
use super::conditions::Outcome;
use super::object::Shape;
use super::value::{Tag, Value};
use crate::Machine;

/// About how much of a value a message shows.
const BRIEF: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Strings are their bare text.
    Plain,
    /// The reader reads it back.
    Readable,
    /// The same, cut short.
    Brief,
}

impl Machine {
    /// A value for a message.
    pub(crate) fn brief(&self, value: Value) -> String {
        let mut text = String::new();
        _ = self.print(value, Style::Brief, &mut text);
        match text.char_indices().nth(BRIEF) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    }

    pub(crate) fn print(&self, value: Value, style: Style, text: &mut String) -> Outcome<()> {
        self.check_stack()?;
        _ = match (value.tag(), value.shape()) {
            _ if value.is_list() => return self.print_all(["(", ")"], value.cells(), style, text),
            _ if value.is_vector() => return self.print_all(["[", "]"], value.vector_values(), style, text),
            (_, Some(Shape::Map)) => {
                let entries = value.as_map().into_iter().flat_map(|map| map.entries());
                return self.print_all(["{", "}"], entries.flatten(), style, text);
            }
            (Tag::Small, _) | (_, Some(Shape::Large)) => write!(text, "{}", value.as_int().unwrap_or_default()),
            (Tag::Float, _) => match value.as_float().unwrap_or_default() {
                number if number.is_nan() => write!(text, "##NaN"),
                number if number.is_infinite() => write!(text, "##{}Inf", if number < 0.0 { "-" } else { "" }),
                number => write!(text, "{number:?}"),
            },
            (Tag::Symbol | Tag::Keyword, _) => write!(text, "{}", self.names.show(value.name())),
            (Tag::Special, _) if value == Value::NIL => write!(text, "nil"),
            (Tag::Special, _) => write!(text, "{}", value.is_true()),
            (Tag::Function, _) => write!(text, "#<fn {}>", self.function_name(self.code_of(Entry::of(value)))),
            (_, Some(Shape::String)) if style == Style::Plain => write!(text, "{}", value.as_str().unwrap_or_default()),
            (_, Some(Shape::String)) => write!(text, "\"{}\"", escaped(value.as_str().unwrap_or_default())),
            (_, Some(Shape::Array)) => {
                write!(text, "#<{}-array {}>", value.target().element().name(), value.target().length())
            }
            (_, Some(Shape::Atom)) => write!(text, "#<atom>"),
            _ => write!(text, "#<transient>"),
        };
        Ok(())
    }

    fn print_all(
        &self,
        [open, close]: [&str; 2],
        values: impl Iterator<Item = Value>,
        style: Style,
        text: &mut String,
    ) -> Outcome<()> {
        *text += open;
        for (index, value) in values.enumerate() {
            if style == Style::Brief && text.len() > 4 * BRIEF {
                break;
            }
            *text += if index == 0 {
                ""
            } else if open == "{" && index % 2 == 0 {
                ", "
            } else {
                " "
            };
            self.print(value, style, text)?;
        }
        *text += close;
        Ok(())
    }
}

fn escaped(text: &str) -> String {
    let escape = |character| match crate::read::ESCAPES.iter().find(|row| row.1 == character) {
        Some((letter, _)) => format!("\\{letter}"),
        None if character.is_control() => format!("\\u{:04x}", u32::from(character)),
        None => character.into(),
    };
    text.chars().map(escape).collect()
}
