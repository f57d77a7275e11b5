//! Conditions, their handlers, and restarts.
//!
//! A condition is a map with a `:type`. Its handlers run where it is signalled, with the stack whole, so they can still
//! choose any restart that lies between. Only that choice unwinds.

use raddle_base::Position;

use super::value::{Tag, Value};
use crate::{Failure, Machine};

/// How many calls an error lists.
const CALLERS: usize = 12;

pub type Outcome<T = Value> = Result<T, Exit>;

/// Why control leaves. It is one word, so that an [`Outcome`] stays in registers.
pub struct Exit(pub Box<Reason>);

pub enum Reason {
    /// An error that no handler has seen yet. With no position, it is at the call that is running.
    Error(Fault, String, Position),
    /// To the frame with this index, which then calls the function with the list.
    Transfer(usize, Value, Value),
    /// All the way out.
    Failure(Failure),
}

/// The types of the conditions that the language signals itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Type,
    Arity,
    Index,
    Overflow,
    Division,
    Undefined,
    Recursion,
    Syntax,
    Io,
    Control,
}

/// What a running form has established.
pub struct Frame {
    pub role: Role,
    /// A vector of keywords, each followed by its function.
    pub clauses: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Handlers that run at the signal.
    Bind,
    /// Handlers that run after unwinding.
    Case,
    Restarts,
    /// A handler of the frame with this index is running. It sees only the handlers before that.
    Handling(usize),
}

/// An [`Exit`] for an error with a formatted message.
#[macro_export]
#[doc(hidden)]
macro_rules! error {
    ($fault:ident at $position:expr, $($message:tt)*) => {
        $crate::runtime::conditions::Exit::error($crate::runtime::conditions::Fault::$fault, format!($($message)*), $position)
    };
    ($fault:ident, $($message:tt)*) => { $crate::error!($fault at raddle_base::Position::NONE, $($message)*) };
}

impl Exit {
    #[cold]
    pub fn error(fault: Fault, message: String, position: Position) -> Self {
        Self(Box::new(Reason::Error(fault, message, position)))
    }
}

impl Fault {
    fn keyword(self) -> &'static str {
        match self {
            Self::Type => ":type-error",
            Self::Arity => ":arity-error",
            Self::Index => ":index-error",
            Self::Overflow => ":overflow",
            Self::Division => ":division-by-zero",
            Self::Undefined => ":undefined",
            Self::Recursion => ":stack-overflow",
            Self::Syntax => ":syntax-error",
            Self::Io => ":io-error",
            Self::Control => ":control-error",
        }
    }
}

impl Machine {
    #[cold]
    pub(crate) fn wrong_type(&self, wanted: &str, found: Value) -> Exit {
        error!(Type, "expected {wanted}, found {}", self.brief(found))
    }

    /// Offers an error to the handlers, and says where control goes. Any other exit is on its way already.
    #[cold]
    pub(crate) fn raise(&mut self, exit: Exit) -> Exit {
        let Reason::Error(fault, message, position) = *exit.0 else { return exit };
        let signal = |machine: &mut Self| {
            let condition = [machine.keyword(fault.keyword()), machine.heap.string(&message)];
            machine.condition(condition).and_then(|condition| machine.signal(condition, true)).err()
        };
        let handled = if fault == Fault::Recursion { self.with_more_stack(signal) } else { signal(self) };
        handled.unwrap_or_else(|| self.fail_at(position, message))
    }

    /// The condition with this type and this message.
    pub(crate) fn condition(&mut self, [kind, message]: [Value; 2]) -> Outcome {
        let pairs = [self.keyword(":type"), kind, self.keyword(":message"), message];
        self.map_of(&pairs)
    }

    /// Runs the handlers of a condition, from the innermost, until one leaves. `:error` stands for every error.
    pub(crate) fn signal(&mut self, condition: Value, is_error: bool) -> Outcome<()> {
        let (key, any) = (self.keyword(":type"), self.keyword(":error"));
        let kind = crate::primitives::get(self, [condition, key, Value::ABSENT])?;
        let mut index = self.frames.len();
        while let Some(below) = index.checked_sub(1) {
            let Frame { role, clauses } = self.frames[below];
            index = if let Role::Handling(running) = role { running } else { below };
            let matching = pairs(clauses).filter(|&(key, _)| key == kind || (is_error && key == any));
            for (_, handler) in matching.filter(|_| matches!(role, Role::Bind | Role::Case)) {
                if role == Role::Case {
                    return Err(Exit(Box::new(Reason::Transfer(
                        index,
                        handler,
                        self.heap.cons(condition, Value::EMPTY),
                    ))));
                }
                self.within(Role::Handling(index), Value::NIL, |machine| machine.call(handler, &[condition]))?;
            }
        }
        Ok(())
    }

    /// Does work with a frame, and takes up a transfer to it.
    pub(crate) fn within(&mut self, role: Role, clauses: Value, work: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if let Some((key, _)) = pairs(clauses).find(|(key, _)| !key.is(Tag::Keyword)) {
            return Err(self.wrong_type("a keyword", key));
        }
        let index = self.frames.len();
        self.frames.push(Frame { role, clauses });
        let outcome = work(self).map_err(|exit| self.raise(exit));
        self.frames.truncate(index);
        match outcome.as_ref().map_err(|exit| &*exit.0) {
            Err(&Reason::Transfer(target, function, list)) if target == index => {
                self.call(function, &Vec::from_iter(list.cells()))
            }
            _ => outcome,
        }
    }

    /// Calls `body`, and then `cleanup` however that has ended.
    pub(crate) fn protect(&mut self, body: Value, cleanup: Value) -> Outcome {
        let (outcome, pinned) = (self.call(body, &[]).map_err(|exit| self.raise(exit)), self.pinned.len());
        if let Err(&Reason::Transfer(_, function, list)) = outcome.as_ref().map_err(|exit| &*exit.0) {
            self.pinned.extend([function, list]);
        }
        let cleaned = self.call(cleanup, &[]);
        self.pinned.truncate(pinned);
        cleaned.and(outcome)
    }

    /// The frame, the name and the function of each restart, from the innermost.
    pub(crate) fn restarts(&self) -> impl Iterator<Item = (usize, Value, Value)> {
        let frames = self.frames.iter().enumerate().rev().filter(|(_, frame)| frame.role == Role::Restarts);
        frames.flat_map(|(index, frame)| pairs(frame.clauses).map(move |(name, function)| (index, name, function)))
    }

    /// Leaves with an error that no handler has taken.
    pub(crate) fn fail(&mut self, message: String) -> Exit {
        self.fail_at(Position::NONE, message)
    }

    fn fail_at(&mut self, position: Position, message: String) -> Exit {
        let mut positions = [vec![position], self.cells.arena.callers(CALLERS), vec![self.form]].concat();
        positions.retain(|&position| position != Position::NONE);
        let mut places = Vec::from_iter(positions.into_iter().filter_map(|position| self.place(position)));
        places.dedup();
        Exit(Box::new(Reason::Failure(Failure::Error { message, places })))
    }
}

fn pairs(clauses: Value) -> impl Iterator<Item = (Value, Value)> {
    let mut values = clauses.vector_values();
    std::iter::from_fn(move || values.next().zip(values.next()))
}
