//! Passes on stack slots and memory, and what they share.

pub mod alignment;
pub mod copies;
pub mod dse;
pub mod families;
pub mod frame;
pub mod spans;
pub mod sroa;
pub mod vectorizer;

use raddle_ir::{Function, Opcode, Value};

/// Names an instruction other than the one that a remark is about: "the store on line 12".
pub fn mention(function: &Function, value: Value) -> String {
    let name = match function.opcode(value) {
        Opcode::Asm => "inline assembly".into(),
        Opcode::Load | Opcode::Store | Opcode::Call | Opcode::Fence => function.opcode(value).name().into(),
        opcode => format!("`{}`", function.intrinsic_name(value).unwrap_or(opcode.name())),
    };
    match function.locations.get(function.origin(value).location).filter(|location| location.line != 0) {
        Some(location) => format!("the {name} on line {}", location.line),
        None => format!("some {name}"),
    }
}
