//! All that the optimizer may ask about the machine.

use raddle_base::Result;
use raddle_ir::{Module, Opcode, Type};

/// A machine and the user's options for it.
pub trait Target: Sync {
    /// Whether it is a GPU, with kernels and address spaces.
    fn is_gpu(&self) -> bool;

    /// The value of `__nvvm_reflect(name)`, if the target has one.
    fn reflect(&self, name: &str) -> Option<u32>;

    /// Whether a product and a sum of this type may and should become one fused operation.
    fn fuses(&self, ty: Type) -> bool;

    /// The size, in values, up to which a callee is worth inlining.
    fn inline_threshold(&self) -> u32;

    /// Whether the C library's functions are there, and do what their names say.
    fn has_library(&self) -> bool {
        true
    }

    /// The width of its registers.
    fn register_bits(&self) -> u32 {
        64
    }

    /// A narrower type whose division is so much faster than this one's that a test for it pays.
    fn faster_division(&self, _: Type) -> Option<Type> {
        None
    }

    /// Whether two registers of 16 bits make one of 32 in a single move.
    fn pairs_halves(&self) -> bool {
        false
    }

    /// The most bytes that one load or store moves, if it is aligned to its size. It is a power of two.
    fn widest_access(&self) -> u32;

    /// The width of its vector registers, or zero.
    fn vector_bytes(&self) -> u32 {
        0
    }

    /// How many instructions an operation on vectors takes, unless it would go lane by lane. The types are those of its result
    /// and of its last operand, which is a scalar for a shift by a constant.
    fn vector_cost(&self, _: Opcode, _: Type, _: Type) -> Option<u32> {
        None
    }

    /// Rewrites what the machine lacks in terms of what it has.
    fn legalize(&self, module: &mut Module) -> Result<()>;
}
