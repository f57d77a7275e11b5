//! What compiled code calls, for the work that it does not do itself.

use super::cells::State;
use super::control::{DIRECT, serve};
use super::heap::{Class, Contents};
use super::value::Value;
use crate::instances::InstanceId;
use crate::primitives::{self, Trouble};

/// Each takes the state first, and all its other arguments in general registers.
#[derive(Clone, Copy)]
pub enum Service {
    Primitive,
    Allocate,
    BoxInt,
    Callable,
    Spread,
    Fail,
    Observe,
}

impl Service {
    pub fn address(self) -> u64 {
        let function = match self {
            Self::Primitive => primitive as *const (),
            Self::Allocate => allocate as _,
            Self::BoxInt => box_int as _,
            Self::Callable => callable as _,
            Self::Spread => spread as _,
            Self::Fail => fail as _,
            Self::Observe => observe as _,
        };
        function.expose_provenance() as u64
    }
}

extern "C" fn primitive(state: *mut State, row: usize, a: Value, b: Value, c: Value) -> Value {
    serve(state, |machine| (primitives::TABLE[row].run)(machine, [a, b, c]))
}

/// Gives the address of a cell, for code that has found its run empty.
extern "C" fn allocate(state: *mut State, class: usize) -> usize {
    serve(state, |machine| Ok(machine.heap.allocate(Class(class).words(), Contents::Values).address()))
}

extern "C" fn box_int(state: *mut State, number: i64) -> Value {
    serve(state, |machine| Ok(machine.heap.int(number)))
}

extern "C" fn callable(state: *mut State, value: Value) -> Value {
    serve(state, |machine| machine.callable(value))
}

/// Gives the length of a collection, and spills its elements as a call takes them.
extern "C" fn spread(state: *mut State, collection: Value) -> usize {
    serve(state, |machine| {
        let (list, mut words) = (machine.list_of(collection)?, [Value::NIL.0; DIRECT + 1]);
        words[DIRECT] = (0..DIRECT)
            .fold(list, |rest, index| {
                let (first, rest) = rest.as_cons().unwrap_or((Value::NIL, rest));
                words[index] = first.0;
                rest
            })
            .0;
        machine.cells.spill(&words);
        Ok(list.cells().count())
    })
}

extern "C" fn fail(state: *mut State, trouble: usize, a: u64, b: u64) {
    serve(state, |machine| Err(Trouble::ALL[trouble].explain(machine, [a, b])))
}

extern "C" fn observe(state: *mut State, instance: u64, parameter: usize, value: Value) {
    serve(state, |machine| machine.observe(InstanceId(instance as u32), parameter, value))
}
