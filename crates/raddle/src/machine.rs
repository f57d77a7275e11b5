//! The optimizer's view of the back ends.

use raddle_base::{Error, Position, Result};
use raddle_ir::{Module, Opcode, Type};
use raddle_opt::Target;

/// An NVIDIA GPU.
pub(crate) struct Gpu(pub raddle_ptx::Options);

impl Gpu {
    /// For a module of so many bytes.
    pub fn new(module: &Module, options: &crate::Options, size: usize) -> Self {
        let mut gpu = Self(options.for_ptx(size));
        gpu.0.flush_to_zero |= module.flushes_to_zero();
        gpu
    }
}

impl Target for Gpu {
    fn is_gpu(&self) -> bool {
        true
    }

    fn reflect(&self, name: &str) -> Option<u32> {
        Some(match name {
            "__CUDA_ARCH" => self.0.target.sm() * 10,
            "__CUDA_FTZ" => self.0.flush_to_zero.into(),
            "__CUDA_PREC_DIV" => self.0.precise_division.into(),
            "__CUDA_PREC_SQRT" => self.0.precise_sqrt.into(),
            _ => return None,
        })
    }

    fn fuses(&self, ty: Type) -> bool {
        self.0.fma && matches!(ty.element(), Type::F16 | Type::F32 | Type::F64)
    }

    /// A call costs a GPU its registers and hides address spaces, so nearly everything is worth inlining.
    fn inline_threshold(&self) -> u32 {
        2000
    }

    fn register_bits(&self) -> u32 {
        32
    }

    /// ptxas makes a 64-bit division a call of some seventy instructions, and a 32-bit one twenty in line.
    fn faster_division(&self, ty: Type) -> Option<Type> {
        (ty == Type::I64).then_some(Type::I32)
    }

    fn vector_bytes(&self) -> u32 {
        4
    }

    /// Only pairs of halves, and from `sm_90` on of bfloats, have arithmetic.
    fn vector_cost(&self, opcode: Opcode, ty: Type, from: Type) -> Option<u32> {
        use Opcode::*;
        let is_pair = ty == Type::F16.vector(2) || (ty == Type::BF16.vector(2) && self.0.target.sm() >= 90);
        let exists = matches!(opcode, Load | Store | Freeze | FAdd | FSub | FMul | Fma | FNeg | FAbs);
        (is_pair && from == ty && exists).then_some(u32::from(opcode != Freeze))
    }

    fn pairs_halves(&self) -> bool {
        true
    }

    fn widest_access(&self) -> u32 {
        16
    }

    fn legalize(&self, module: &mut Module) -> Result<()> {
        raddle_ptx::legalize(module, &self.0)
    }
}

/// An x86-64 processor.
#[derive(Clone, Copy, Default)]
pub(crate) struct Host {
    #[cfg_attr(not(feature = "native"), allow(dead_code))]
    pub has_avx2: bool,
    pub lacks_library: bool,
}

impl Target for Host {
    fn is_gpu(&self) -> bool {
        false
    }

    fn reflect(&self, _: &str) -> Option<u32> {
        None
    }

    fn fuses(&self, _: Type) -> bool {
        false
    }

    fn has_library(&self) -> bool {
        !self.lacks_library
    }

    fn inline_threshold(&self) -> u32 {
        100
    }

    fn widest_access(&self) -> u32 {
        16
    }

    #[cfg(feature = "native")]
    fn vector_bytes(&self) -> u32 {
        self.vectors().bytes()
    }

    #[cfg(feature = "native")]
    fn vector_cost(&self, opcode: Opcode, ty: Type, from: Type) -> Option<u32> {
        self.vectors().cost(opcode, ty, from)
    }

    fn legalize(&self, module: &mut Module) -> Result<()> {
        #[cfg(feature = "native")]
        if module.triple.starts_with("x86_64") {
            return raddle_x64::legalize(module, self.vectors());
        }
        Err(Self::refusal(module))
    }
}

impl Host {
    /// A module that defines the functions which copies and fills call is a library itself.
    pub fn new(module: &Module, tuning: &crate::tuning::Tuning) -> Self {
        let is_library =
            module.functions().any(|(id, _)| matches!(&*module.symbols[id].name, "memset" | "memcpy" | "memmove"));
        Self { has_avx2: tuning.has_avx2, lacks_library: tuning.is_freestanding || is_library }
    }

    #[cfg(feature = "native")]
    pub fn vectors(self) -> raddle_x64::Vectors {
        if self.has_avx2 { raddle_x64::Vectors::Avx2 } else { raddle_x64::Vectors::Sse2 }
    }

    /// Why a module does not become PTX.
    pub fn refusal(module: &Module) -> Error {
        let advice = if module.triple.starts_with("x86_64") { "use `raddle cc`" } else { "it needs nvptx64" };
        Error::new(Position::NONE, format!("raddle makes no PTX for the target {:?}: {advice}", module.triple))
    }
}
