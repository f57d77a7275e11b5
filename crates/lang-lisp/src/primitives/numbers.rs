//! Arithmetic on values. Two integers give an integer, and a double makes the result one.

use std::cmp::Ordering;

use super::{Arguments, Trouble};
use crate::runtime::conditions::Outcome;
use crate::runtime::value::{Tag, Value};
use crate::{Machine, error};

impl Machine {
    #[inline]
    pub(crate) fn to_int(&self, value: Value) -> Outcome<i64> {
        value.as_int().ok_or_else(|| self.wrong_type("an integer", value))
    }

    #[inline]
    pub(crate) fn to_float(&self, value: Value) -> Outcome<f64> {
        value.as_float().or_else(|| Some(value.as_int()? as f64)).ok_or_else(|| self.wrong_type("a number", value))
    }
}

#[inline]
pub fn either(
    machine: &mut Machine,
    arguments @ [a, b, _]: Arguments,
    on_ints: impl Fn(i64, i64) -> Option<i64>,
    on_floats: impl Fn(f64, f64) -> f64,
) -> Outcome {
    match a.as_int().zip(b.as_int()) {
        Some((a, b)) => {
            on_ints(a, b).map(|result| machine.heap.int(result)).ok_or_else(|| Trouble::Overflow.exit([0; 2]))
        }
        None => floats(machine, arguments, on_floats),
    }
}

#[inline]
pub fn floats(machine: &Machine, [a, b, _]: Arguments, function: impl Fn(f64, f64) -> f64) -> Outcome {
    Ok(Value::float(function(machine.to_float(a)?, b.given().map_or(Ok(0.0), |b| machine.to_float(b))?)))
}

pub fn ints(machine: &mut Machine, [a, b, _]: Arguments, function: impl Fn(i64, i64) -> i64) -> Outcome {
    let result = function(machine.to_int(a)?, machine.to_int(b)?);
    Ok(machine.heap.int(result))
}

pub fn quotient(machine: &mut Machine, arguments: Arguments) -> Outcome {
    either(machine, with_divisor(arguments)?, i64::checked_div, |a, b| (a / b).trunc())
}

pub fn remainder(machine: &mut Machine, arguments: Arguments) -> Outcome {
    either(machine, with_divisor(arguments)?, |a, b| Some(a.wrapping_rem(b)), |a, b| a % b)
}

/// It has the sign of the divisor.
pub fn modulus(machine: &mut Machine, arguments: Arguments) -> Outcome {
    let on_ints =
        |a: i64, b| Some(a.wrapping_rem(b)).map(|rest| if rest != 0 && (rest ^ b) < 0 { rest + b } else { rest });
    let on_floats = |a: f64, b: f64| if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { a % b };
    either(machine, with_divisor(arguments)?, on_ints, on_floats)
}

fn with_divisor(arguments @ [_, divisor, _]: Arguments) -> Outcome<Arguments> {
    let is_zero = divisor.as_int() == Some(0) || divisor.as_float() == Some(0.0);
    if is_zero { Err(Trouble::Division.exit([0; 2])) } else { Ok(arguments) }
}

/// Cuts off the fraction.
pub fn long(machine: &mut Machine, [number, ..]: Arguments) -> Outcome {
    const LIMIT: f64 = -(i64::MIN as f64);
    match machine.to_float(number)? {
        _ if number.as_int().is_some() => Ok(number),
        float if (-LIMIT..LIMIT).contains(&float) => Ok(machine.heap.int(float as i64)),
        _ => Err(Trouble::Overflow.exit([0; 2])),
    }
}

/// With a NaN, every comparison is false.
#[inline]
pub fn compare(machine: &Machine, [a, b, _]: Arguments, holds: impl Fn(Ordering) -> bool) -> Outcome {
    Ok(of_numbers(machine, a, b)?.is_some_and(holds).into())
}

#[inline]
fn of_numbers(machine: &Machine, a: Value, b: Value) -> Outcome<Option<Ordering>> {
    Ok(match a.as_int().zip(b.as_int()) {
        Some((a, b)) => Some(a.cmp(&b)),
        None => machine.to_float(a)?.partial_cmp(&machine.to_float(b)?),
    })
}

/// The order that `sort` uses, as -1, 0 or 1.
pub fn order(machine: &mut Machine, [a, b, _]: Arguments) -> Outcome {
    let ordering = of_any(machine, a, b)?;
    Ok(machine.heap.int(ordering as i64))
}

fn of_any(machine: &Machine, a: Value, b: Value) -> Outcome<Ordering> {
    machine.check_stack()?;
    let text = |value: Value| machine.names.text(value.name());
    Ok(match (a.tag(), b.tag()) {
        _ if a == Value::NIL || b == Value::NIL => (a != Value::NIL).cmp(&(b != Value::NIL)),
        _ if [a, b].iter().all(|it| [Value::FALSE, Value::TRUE].contains(it)) => a.is_true().cmp(&b.is_true()),
        (Tag::Symbol, Tag::Symbol) | (Tag::Keyword, Tag::Keyword) => text(a).cmp(text(b)),
        _ if a.as_str().and(b.as_str()).is_some() => a.as_str().cmp(&b.as_str()),
        _ if a.is_vector() && b.is_vector() => {
            let by_length = a.vector_values().count().cmp(&b.vector_values().count());
            let mut orders = a.vector_values().zip(b.vector_values()).map(|(a, b)| of_any(machine, a, b));
            by_length.then(orders.find(|order| !matches!(order, Ok(Ordering::Equal))).unwrap_or(Ok(Ordering::Equal))?)
        }
        _ => match of_numbers(machine, a, b) {
            Ok(order) => order.unwrap_or(Ordering::Equal),
            Err(_) => return Err(error!(Type, "cannot compare {} with {}", machine.brief(a), machine.brief(b))),
        },
    })
}
