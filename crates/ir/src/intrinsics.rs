//! What the optimizer knows of intrinsics, by name. A back end has its own table of what they turn into.

use crate::{Effects, Opcode};

const PURE: Effects = Effects::NONE;

/// The effects of families of intrinsics, by the start of their name after `llvm.`. The first match counts.
const EFFECTS: &[(&str, Effects)] = &[
    ("nvvm.read.ptx.sreg.tid.", PURE),
    ("nvvm.read.ptx.sreg.ntid.", PURE),
    ("nvvm.read.ptx.sreg.ctaid.", PURE),
    ("nvvm.read.ptx.sreg.nctaid.", PURE),
];

/// Old or target-specific names that mean exactly what an opcode means, on the same operands.
const ALIASES: &[(&str, Opcode)] = &[("nvvm.min.i", Opcode::SMin), ("nvvm.max.i", Opcode::SMax)];

/// What the intrinsic with this whole name may do, if the table knows it.
pub fn effects(name: &str) -> Option<Effects> {
    let name = name.strip_prefix("llvm.")?;
    EFFECTS.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, effects)| effects)
}

/// The opcode that the NVVM intrinsic with this whole name is another spelling of.
pub fn alias(name: &str) -> Option<Opcode> {
    let name = name.strip_prefix("llvm.")?;
    ALIASES.iter().find(|(alias, _)| name == *alias).map(|&(_, opcode)| opcode)
}
