//! What the optimizer knows of intrinsics, by name. A back end has its own table of what they turn into.

use crate::{Effects, Opcode};

const PURE: Effects = Effects::NONE;
/// Gives another answer each time, without touching memory.
const VOLATILE: Effects = Effects::SIDE_EFFECT;
/// Exchanges registers with the other threads of the warp. That orders no memory.
const WARP: Effects = Effects::SIDE_EFFECT.with(Effects::CONVERGENT);
const LOAD: Effects = Effects::READS.with(Effects::TRAPS);
const STORE: Effects = Effects::WRITES.with(Effects::TRAPS);
/// Orders memory, but waits for no other thread.
const FENCE: Effects = Effects::READS.with(Effects::WRITES).with(Effects::SIDE_EFFECT);

/// The effects of families of intrinsics, by the start of their name after `llvm.nvvm.`. A `*` stands for one part
/// of the name. The first match counts.
///
/// Barriers, asynchronous copies and tensor-memory operations are not here, as they may do anything.
#[rustfmt::skip]
const EFFECTS: &[(Effects, &[&str])] = &[
    // A preempted thread may resume in another warp slot, on another multiprocessor.
    (VOLATILE, &[
        "read.ptx.sreg.clock", "read.ptx.sreg.globaltimer", "read.ptx.sreg.pm", "read.ptx.sreg.smid",
        "read.ptx.sreg.warpid",
    ]),
    (PURE, &["read.ptx.sreg.", "is_explicit_cluster"]),
    // Arithmetic.
    (PURE, &[
        "add.", "mul.", "div.", "fma.", "rcp.", "sqrt.", "rsqrt.", "ex2.", "lg2.", "sin.", "cos.", "tanh.", "fabs",
        "abs.", "neg.", "fmin.", "fmax.", "floor.", "ceil.", "trunc.", "round.", "saturate.", "min.", "max.",
        "mulhi.", "mul24.", "sad.", "idp2a.", "idp4a.",
    ]),
    // Bits.
    (PURE, &[
        "clz.", "popc.", "brev", "flo.", "fns", "bmsk.", "sext.", "zext.", "prmt", "fshl.", "fshr.", "rotate.",
        "swap.lo.hi.",
    ]),
    // Conversions.
    (PURE, &[
        "f2", "d2", "i2", "ui2", "ll2", "ull2", "h2f", "ff2", "lohi.", "bitcast.", "move.", "ff.to.", "f16x2.to.",
        "bf16x2.to.", "f32x4.to.", "e4m3x2.to.", "e5m2x2.to.", "e2m3x2.to.", "e3m2x2.to.", "e2m1x2.to.",
        "ue8m0x2.to.",
    ]),
    // Questions about a value that need no memory.
    (PURE, &[
        "isspacep.", "istypep.", "ptr.", "mapa", "getctarank", "texsurf.handle", "reflect",
        "clusterlaunchcontrol.query_cancel.",
    ]),
    (WARP, &[
        "shfl.", "vote.", "match.", "redux.", "elect.", "activemask", "mma.", "wmma.*.mma.", "hmma.*.mma.",
        "imma.*.mma.", "bmma.*.mma.",
    ]),
    (WARP.with(LOAD), &["ldmatrix.", "wmma.*.load.", "hmma.*.ld.", "imma.*.ld.", "bmma.*.ld."]),
    // A texture or a surface may be a view of global memory.
    (LOAD, &["ldg.", "ldu.", "tex.", "tld4.", "txq.", "suld.", "suq."]),
    (STORE, &["sust."]),
    (LOAD.with(STORE), &["atomic."]),
    (FENCE, &["membar"]),
    (LOAD.with(VOLATILE), &["prefetch", "applypriority."]),
];

/// NVVM's names that mean exactly what an opcode means, on the same operands.
///
/// Most operations on `float` are missing, as an opcode flushes subnormals when the options say so, and these
/// intrinsics only when their name does. `add.rn` and `mul.rn` are missing as they must never be fused, and
/// conversions to integers as they saturate.
const ALIASES: &[(Opcode, &[&str])] = &[
    (Opcode::SMin, &["min.s", "min.i", "min.ll"]),
    (Opcode::SMax, &["max.s", "max.i", "max.ll"]),
    (Opcode::UMin, &["min.us", "min.ui", "min.ull"]),
    (Opcode::UMax, &["max.us", "max.ui", "max.ull"]),
    (Opcode::SMulHigh, &["mulhi.s", "mulhi.i", "mulhi.ll"]),
    (Opcode::UMulHigh, &["mulhi.us", "mulhi.ui", "mulhi.ull"]),
    (Opcode::Abs, &["abs.i", "abs.ll"]),
    (Opcode::Ctlz, &["clz.i"]),
    (Opcode::Ctpop, &["popc.i"]),
    (Opcode::BitReverse, &["brev32", "brev64"]),
    (Opcode::Bitcast, &["bitcast.f2i", "bitcast.i2f", "bitcast.d2ll", "bitcast.ll2d"]),
    (Opcode::SiToFp, &["i2f.rn", "i2d.rn", "ll2f.rn", "ll2d.rn"]),
    (Opcode::UiToFp, &["ui2f.rn", "ui2d.rn", "ull2f.rn", "ull2d.rn"]),
    (Opcode::FAbs, &["fabs.d"]),
    (Opcode::Floor, &["floor.d"]),
    (Opcode::Ceil, &["ceil.d"]),
    (Opcode::RoundToZero, &["trunc.d"]),
    (Opcode::RoundEven, &["round.d"]),
    // PTX's `min` ignores every NaN and puts -0 below +0.
    (Opcode::MinimumNum, &["fmin.d"]),
    (Opcode::MaximumNum, &["fmax.d"]),
    (Opcode::Fma, &["fma.rn.d"]),
    // `sqrt.f` alone follows the options.
    (Opcode::Sqrt, &["sqrt.f", "sqrt.rn.d"]),
];

/// How many low bits of a special register can be set, by the limits of every GPU. The first match counts.
const REGISTER_BITS: &[(&str, u32)] = &[
    ("tid.", 10),
    ("ntid.", 11),
    ("ctaid.x", 31),
    ("nctaid.x", 31),
    ("ctaid.", 16),
    ("nctaid.", 16),
    ("laneid", 5),
    ("warpsize", 6),
];

/// Marks a block that seldom runs. To LLVM it does nothing, and may not be removed either.
pub const UNLIKELY: &str = "llvm.sideeffect";

/// Whether the call just before it, of the function that is its operand, has thrown: what makes a call an `invoke`.
/// No back end takes it.
pub const INVOKE: &str = "llvm.raddle.invoke";

/// What the intrinsic with this whole name may do, if it is one of NVVM's, or a question to the optimizer.
///
/// Their declarations are not to be trusted: front ends leave out `convergent`, and LLVM itself says that
/// `griddepcontrol.wait` touches no memory.
pub fn effects(name: &str) -> Option<Effects> {
    if name.starts_with("llvm.is.constant") || name.starts_with("llvm.objectsize") {
        return Some(PURE);
    } else if [UNLIKELY, INVOKE, crate::instrument::PROBE].contains(&name) {
        return Some(Effects::SIDE_EFFECT);
    }
    let name = name.strip_prefix("llvm.nvvm.")?;
    let row = EFFECTS.iter().find(|(_, starts)| starts.iter().any(|start| starts_with(name, start)));
    Some(row.map_or(Effects::ALL, |row| row.0))
}

/// The opcode that the NVVM intrinsic with this whole name is another spelling of.
pub fn alias(name: &str) -> Option<Opcode> {
    let name = name.strip_prefix("llvm.nvvm.")?;
    ALIASES.iter().find(|(_, names)| names.contains(&name)).map(|row| row.0)
}

/// The bits of its result that the intrinsic with this whole name may set, if the hardware limits them.
pub fn possible_bits(name: &str) -> Option<u128> {
    let register = name.strip_prefix("llvm.nvvm.read.ptx.sreg.")?;
    REGISTER_BITS.iter().find(|(start, _)| register.starts_with(start)).map(|(_, bits)| (1 << bits) - 1)
}

fn starts_with(name: &str, start: &str) -> bool {
    let mut name = name.bytes().peekable();
    start.bytes().all(|expected| match expected {
        b'*' => {
            while name.next_if(|&byte| byte != b'.').is_some() {}
            true
        }
        _ => name.next() == Some(expected),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(name: &str) -> Effects {
        effects(&format!("llvm.nvvm.{name}")).unwrap()
    }

    #[test]
    fn only_registers_that_never_change_are_pure() {
        for name in ["tid.x", "nctaid.z", "laneid", "warpsize", "nsmid", "nwarpid", "lanemask.lt"] {
            assert_eq!(of(&format!("read.ptx.sreg.{name}")), PURE, "{name}");
        }
        for name in ["clock", "clock64", "globaltimer.lo", "pm2", "smid", "warpid"] {
            assert!(of(&format!("read.ptx.sreg.{name}")).must_run(), "{name}");
        }
    }

    #[test]
    fn barriers_and_unknown_names_may_do_anything() {
        for name in ["barrier0", "bar.warp.sync", "cluster.barrier", "griddepcontrol.wait", "cp.async.wait.all", "new"]
        {
            assert_eq!(of(name), Effects::ALL, "{name}");
        }
    }

    #[test]
    fn a_star_skips_one_part() {
        assert_eq!(of("wmma.m16n16k16.mma.row.col.f32.f32"), WARP);
        assert_eq!(of("wmma.m16n16k16.load.a.row.f16.p3"), WARP.with(LOAD));
        assert_eq!(of("wmma.m16n16k16.store.d.row.f16.p3"), Effects::ALL);
    }

    #[test]
    fn aliases_are_pure() {
        for name in ALIASES.iter().flat_map(|(_, names)| *names) {
            assert_eq!(of(name), PURE, "{name}");
        }
    }
}
