//! The shape of the intrinsic table, and the language of its rows.
//!
//! A row is a name pattern, a signature and a PTX template:
//!
//! ```text
//! row("<op:add|mul>.rn.<float>", "<float.type>(<float.type>*2)", "<op>.rn<float.ftz>.<float.type> $0, $1, $2;")
//! ```
//!
//! The **name** follows `llvm.nvvm.`. Each group in it binds a variable:
//!
//! | group | matches |
//! |---|---|
//! | `<op:a\|b=c\|>` | `a`, `b` or nothing; `<op>` then stands for `a`, `c` or nothing |
//! | `<float>` | a key of the [`Choice`] `float`; `<float>` stands for the key, `<float.type>` for a column |
//! | `<a=float>` | the same, bound to the variable `a`. A variable that is bound already matches its key again |
//! | `*`, at the end | an overload suffix such as `.p3` or `.i32.p0i32`, or none |
//!
//! The **signature** is `results(operands)`, each a list of words `[name:][%]type[*count][=constant]`:
//!
//! | part | meaning |
//! |---|---|
//! | `i32`, `f16x2`, `p3` | a scalar, a vector, a pointer in an address space |
//! | `?space` | any type that is a key of the choice `space`, which it binds |
//! | `%` | PTX takes no immediate here. Implied for all types but `i32`, `i64`, `f32` and `f64` |
//! | `=128`, `=0..3`, `=0..` | the operand must be a constant in this inclusive range |
//! | `=mode` | the operand must be a constant that is a key of the choice `mode`, which it binds |
//!
//! In the **template**, `$2` counts the results and then the operands, and `$name` lists those of that name.
//! `$name+` repeats the last of three, as PTX has vectors of one, two and four.
//! `<option.ftz>` and `<option.sqrt>` stand for the modifiers that the compiler's options ask for.
//! Variables may appear in the signature, the template and a choice's columns.
//!
//! The first row that fits the call and the target wins, so an emulation follows the native instruction.
//! A template reads all its operands before it writes a result, as they may share registers.

use super::pattern::split_cells;
use crate::target::Needs;

/// Related rows, and the choices that only they use.
pub(super) struct Family {
    pub choices: &'static [Choice],
    pub rows: &'static [Row],
}

/// A set of intrinsics that share one form.
pub(super) struct Row {
    pub name: &'static str,
    pub lowering: Lowering,
    pub needs: Needs,
    /// A bit for each ASCII byte that the name may start with.
    initials: u128,
}

/// What becomes of a row's intrinsics.
pub(super) enum Lowering {
    Ptx { signature: &'static str, template: &'static str },
    Refused { reason: &'static str },
}

pub(super) const fn row(name: &'static str, signature: &'static str, template: &'static str) -> Row {
    Row { name, lowering: Lowering::Ptx { signature, template }, needs: Needs::NOTHING, initials: initials(name) }
}

/// Intrinsics that LLVM knows and that no target can run.
pub(super) const fn refuse(name: &'static str, reason: &'static str) -> Row {
    Row { name, lowering: Lowering::Refused { reason }, needs: Needs::NOTHING, initials: initials(name) }
}

/// The bytes that a match of `pattern` may start with: any, if it starts with a choice or may skip its first group.
const fn initials(pattern: &str) -> u128 {
    let pattern = pattern.as_bytes();
    if pattern[0] != b'<' {
        return 1 << pattern[0];
    }
    let (mut initials, mut at) = (0, 1);
    while pattern[at] != b'>' {
        match (pattern[at], pattern[at + 1]) {
            (b':' | b'|', b'|' | b'=' | b'>') => return u128::MAX,
            (b':' | b'|', first) => initials |= 1 << first,
            _ => {}
        }
        at += 1;
    }
    if initials == 0 { u128::MAX } else { initials }
}

impl Row {
    /// A quick test that most rows fail for any one name.
    pub fn may_match(&self, name: &str) -> bool {
        name.bytes().next().is_some_and(|first| self.initials >> (first & 0x7f) & 1 != 0)
    }

    pub const fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }
}

/// A small table whose first column, the key, is matched against part of a name, a type or a constant.
pub(super) struct Choice {
    /// The first cell is the choice's name. The others name its columns.
    pub heading: Line,
    pub cases: &'static [Line],
}

/// One line of a [`Choice`], written as cells between `|`.
pub(super) struct Line {
    pub key: &'static str,
    cells: &'static str,
    /// What a call that picks this line needs, beyond the needs of its row.
    pub needs: Needs,
}

pub(super) const fn choice(heading: &'static str, cases: &'static [Line]) -> Choice {
    Choice { heading: case(heading), cases }
}

pub(super) const fn case(cells: &'static str) -> Line {
    let mut end = 0;
    while end < cells.len() && cells.as_bytes()[end] != b'|' {
        end += 1;
    }
    Line { key: cells.split_at(end).0.trim_ascii(), cells, needs: Needs::NOTHING }
}

impl Line {
    pub const fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    pub fn cells(&self) -> impl Iterator<Item = &'static str> {
        split_cells(self.cells).map(str::trim_ascii)
    }
}
