//! Turns a call of an `llvm.nvvm.*` intrinsic into a PTX template.
//!
//! A [`Selection`] is inline assembly, so the back end emits both in one way. In its template `$0`, `$1` and so on
//! are the flat results and then the operands. Every instruction ends in `;`, and temporary registers live in a
//! `{ .reg ...; }` block. All operands are read before a result is written. The templates count on this:
//!
//! | type | what `$n` prints |
//! |---|---|
//! | `i1` | a `.pred` register |
//! | `i8`, `i16`, `half`, `bfloat` | a `.b16` register |
//! | `i32`, `float`, two lanes of 16 bits, a pointer to tensor memory | a `.b32` register |
//! | `i64`, `double`, any other pointer (as an address in its own space) | a `.b64` register |
//! | `i128` | `{low, high}` |
//! | any other vector | `{a, b, ...}`, a register for each lane |
//!
//! A constant may print as an immediate, unless [`Selection::wants_register`] says otherwise.
//!
//! The knowledge is in `rows/`, in the language that `table.rs` describes. Nothing is built at start-up: a lookup
//! scans the rows, and nearly all of them fail at their first byte.

mod examples;
mod pattern;
mod rows;
mod signature;
mod table;
mod template;

use std::fmt;

use raddle_ir::Type;

pub use self::examples::{Example, examples};
use self::pattern::{Binding, Bindings};
use self::signature::Signature;
use self::table::{Lowering, Row};
use crate::target::{Needs, Target};

/// What [`select`] must know of a call.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The types of the results, with a struct split into its fields.
    pub results: &'a [Type],
    /// The operands, without those that are metadata.
    pub operands: &'a [Operand],
    /// The target that is to run it.
    pub target: Target,
    /// Whether the function flushes `float` subnormals to zero.
    pub flush_to_zero: bool,
    /// Whether square roots of `float` are correctly rounded.
    pub precise_sqrt: bool,
}

/// An operand of a [`Call`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// Its type.
    pub ty: Type,
    /// Its value, zero-extended, if it is a constant integer. The selection may depend on it.
    pub constant: Option<u64>,
}

/// The PTX for a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    /// The instructions, as an inline-assembly template.
    pub template: String,
    /// What they need. The call's target meets this; the module's version must.
    pub needs: Needs,
    /// One bit for each operand.
    registers: u64,
}

impl Selection {
    /// Whether this operand (counted from zero, without the results) must be in a register even if it is a constant
    /// or a symbol's address.
    pub fn wants_register(&self, operand: usize) -> bool {
        operand < 64 && self.registers >> operand & 1 != 0
    }
}

/// Why a call has no PTX. Its text follows the intrinsic's name in a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No row has the name.
    Unknown,
    /// No target can run the intrinsic, for this reason.
    Unsupported(&'static str),
    /// The call's types or constants are not these.
    Signature(String),
    /// Only other targets can run it.
    Target(Needs),
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => out.write_str("is not an intrinsic that raddle knows"),
            Self::Unsupported(reason) => write!(out, "is not supported: {reason}"),
            Self::Signature(expected) => write!(out, "must be called as {expected}"),
            Self::Target(needs) => write!(out, "needs {needs}"),
        }
    }
}

/// The PTX for a call of the intrinsic `name`, which is spelled as in the input: `llvm.nvvm.ldu.global.i.i32.p1`.
pub fn select(name: &str, call: &Call<'_>) -> Result<Selection, Refusal> {
    let name = name.strip_prefix("llvm.nvvm.").ok_or(Refusal::Unknown)?;
    let mut refusal = Refusal::Unknown;
    for family in rows::FAMILIES {
        for row in family.rows.iter().filter(|row| row.may_match(name)) {
            let mut bindings = Bindings::new(family);
            if bindings.match_name(row.name, name) {
                match select_row(row, &mut bindings, call) {
                    Ok(selection) => return Ok(selection),
                    Err(next) => refusal = refusal.or(next),
                }
            }
        }
    }
    Err(refusal)
}

fn select_row(row: &Row, bindings: &mut Bindings, call: &Call<'_>) -> Result<Selection, Refusal> {
    let (signature, template) = match row.lowering {
        Lowering::Ptx { signature, template } => (bindings.expand(signature), template),
        Lowering::Refused { reason } => return Err(Refusal::Unsupported(reason)),
    };
    let signature = Signature::parse(&signature);
    if !signature.bind(call, bindings) {
        return Err(Refusal::Signature(signature.describe(bindings)));
    }
    let needs = row.needs.and(bindings.needs());
    if !call.target.has(needs) {
        return Err(Refusal::Target(needs));
    }
    bindings.bind("option.ftz", Binding::Text(if call.flush_to_zero { ".ftz" } else { "" }));
    bindings.bind("option.sqrt", Binding::Text(if call.precise_sqrt { ".rn" } else { ".approx" }));
    let (template, registers) = template::number(&bindings.expand(template), &signature, call);
    Ok(Selection { template, needs, registers })
}

impl Refusal {
    /// The more helpful of two rows' refusals: that of the row that came closer to fitting.
    fn or(self, next: Self) -> Self {
        match (self, next) {
            (Self::Target(first), Self::Target(second)) => Self::Target(first.or(second)),
            (Self::Unknown, next) | (_, next @ Self::Target(_)) => next,
            (Self::Signature(first), Self::Signature(second)) => Self::Signature(format!("{first} or {second}")),
            (first, _) => first,
        }
    }
}

#[cfg(test)]
mod tests;
