//! Input and output, and the ways out of a program.

use std::io::{self, Write};
use std::path::Path;

use super::Arguments;
use crate::runtime::conditions::{Exit, Outcome, Reason};
use crate::runtime::object::Shape;
use crate::runtime::print::Style;
use crate::runtime::value::{Tag, Value};
use crate::{Failure, Machine, error};

/// The status of a process that a broken pipe has ended.
const BROKEN_PIPE: i32 = 141;

impl Machine {
    pub(crate) fn flush(&mut self) -> Outcome<()> {
        self.options.output.flush().map_err(unwritable)
    }
}

fn unwritable(error: io::Error) -> Exit {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Exit(Box::new(Reason::Failure(Failure::Exit(BROKEN_PIPE)))),
        _ => error!(Io, "cannot write the output: {error}"),
    }
}

/// A string, and then perhaps the end of the line.
pub fn write(machine: &mut Machine, [string, ends_line, _]: Arguments) -> Outcome {
    let parts = [machine.to_str(string)?, if ends_line.is_true() { "\n" } else { "" }];
    parts.iter().try_for_each(|part| machine.options.output.write_all(part.as_bytes())).map_err(unwritable)?;
    Ok(Value::NIL)
}

/// At the end of the input, `nil`.
pub fn read_line(machine: &mut Machine, _: Arguments) -> Outcome {
    machine.flush()?;
    let line = io::stdin().lines().next().transpose().map_err(|error| error!(Io, "cannot read the input: {error}"))?;
    Ok(line.map_or(Value::NIL, |line| machine.heap.string(&line)))
}

pub fn slurp(machine: &mut Machine, [path, ..]: Arguments) -> Outcome {
    let path = machine.to_str(path)?;
    let text = std::fs::read_to_string(path).map_err(|error| error!(Io, "cannot read `{path}`: {error}"))?;
    Ok(machine.heap.string(&text))
}

/// A relative path starts from the folder of the file that is being loaded.
pub fn load(machine: &mut Machine, [path, ..]: Arguments) -> Outcome {
    let path = Path::new(machine.to_str(path)?);
    let path = machine
        .place(machine.form)
        .and_then(|place| Some(Path::new(&place.file).parent()?.join(path)))
        .unwrap_or(path.into());
    machine.work.loaded.push(path.to_string_lossy().into());
    let text = std::fs::read(&path).map_err(|error| error!(Io, "cannot read `{}`: {error}", path.display()))?;
    machine.load_text(&path.to_string_lossy(), text).map(|last| last.given().unwrap_or(Value::NIL))
}

pub fn arguments(machine: &mut Machine, _: Arguments) -> Outcome {
    let words = Vec::from_iter(machine.options.arguments.iter().map(|word| machine.heap.string(word)));
    Ok(machine.heap.vector(&words))
}

pub fn exit(machine: &mut Machine, [status, ..]: Arguments) -> Outcome {
    let status = status.given().map_or(Ok(0), |status| machine.to_int(status))?;
    Err(Exit(Box::new(Reason::Failure(Failure::Exit(status as i32)))))
}

pub fn error(machine: &mut Machine, [condition, ..]: Arguments) -> Outcome {
    machine.signal(condition, true)?;
    let (key, mut text) = (machine.keyword(":message"), String::new());
    let message = super::get(machine, [condition, key, condition])?;
    machine.print(message, if message.as_str().is_some() { Style::Plain } else { Style::Readable }, &mut text)?;
    Err(machine.fail(text))
}

pub fn invoke_restart(machine: &mut Machine, [name, arguments, _]: Arguments) -> Outcome {
    let found = machine.restarts().find(|restart| restart.1 == name);
    let (frame, _, function) = found.ok_or_else(|| error!(Control, "there is no restart {}", machine.brief(name)))?;
    Err(Exit(Box::new(Reason::Transfer(frame, function, arguments))))
}

/// The keyword that `type` gives.
pub fn type_of(value: Value) -> String {
    let name = match (value.tag(), value.shape()) {
        _ if value == Value::NIL => "nil",
        _ if value.is_list() => "list",
        (Tag::Small, _) | (_, Some(Shape::Large)) => "int",
        (Tag::Float, _) => "float",
        (Tag::Special, _) => "boolean",
        (Tag::Symbol, _) => "symbol",
        (Tag::Keyword, _) => "keyword",
        (Tag::Function, _) => "fn",
        (_, Some(Shape::Tuple | Shape::Vector)) => "vector",
        (_, Some(Shape::Map)) => "map",
        (_, Some(Shape::String)) => "string",
        (_, Some(Shape::Atom)) => "atom",
        (_, Some(Shape::Array)) => return format!(":{}-array", value.target().element().name()),
        _ => "transient",
    };
    format!(":{name}")
}
