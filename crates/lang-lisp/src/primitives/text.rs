//! Strings, symbols and keywords. A string is counted in characters.

use super::{Arguments, Trouble};
use crate::Machine;
use crate::runtime::conditions::Outcome;
use crate::runtime::print::Style;
use crate::runtime::value::{Tag, Value};

impl Machine {
    pub(crate) fn to_str<'a>(&self, value: Value) -> Outcome<&'a str> {
        value.as_str().ok_or_else(|| self.wrong_type("a string", value))
    }

    pub(crate) fn symbol(&mut self, name: &str) -> Value {
        Value::symbol(self.names.intern(name.as_bytes()))
    }

    /// The name starts with the colon.
    pub(crate) fn keyword(&mut self, name: &str) -> Value {
        Value::new(Tag::Keyword, self.names.intern(name.as_bytes()).0.into())
    }

    pub(crate) fn gensym(&mut self, stem: &str) -> Value {
        self.gensyms += 1;
        self.symbol(&format!("{stem}__{}", self.gensyms))
    }
}

/// `nil` gives nothing, and a string within a collection keeps its quotes.
pub fn concatenate(machine: &mut Machine, [parts, ..]: Arguments) -> Outcome {
    let mut text = String::new();
    for part in parts.cells().filter(|&part| part != Value::NIL) {
        machine.print(part, if part.as_str().is_some() { Style::Plain } else { Style::Readable }, &mut text)?;
    }
    Ok(machine.heap.string(&text))
}

/// With a space between them.
pub fn join(machine: &mut Machine, parts: Value, style: Style) -> Outcome {
    let mut text = String::new();
    for (index, part) in parts.cells().enumerate() {
        text += if index == 0 { "" } else { " " };
        machine.print(part, style, &mut text)?;
    }
    Ok(machine.heap.string(&text))
}

pub fn substring(machine: &mut Machine, [string, start, end]: Arguments) -> Outcome {
    let text = machine.to_str(string)?;
    let offset = |index: Value, text: &str| {
        let (index, mut offsets) = (machine.to_int(index)?, text.char_indices().map(|it| it.0).chain([text.len()]));
        offsets.nth(index as usize).ok_or_else(|| Trouble::Index.exit([index as u64, text.chars().count() as u64]))
    };
    let text = &text[..end.given().map_or(Ok(text.len()), |end| offset(end, text))?];
    let start = offset(start, text)?;
    Ok(machine.heap.string(&text[start..]))
}

pub fn name(machine: &Machine, value: Value) -> Outcome<String> {
    match value.tag() {
        Tag::Symbol => Ok(machine.names.show(value.name()).into()),
        Tag::Keyword => Ok(machine.names.show(value.name())[1..].into()),
        _ => {
            value.as_str().map(String::from).ok_or_else(|| machine.wrong_type("a string, a symbol or a keyword", value))
        }
    }
}
