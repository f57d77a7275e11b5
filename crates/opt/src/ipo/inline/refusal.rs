//! The reasons for leaving a call as it is, in words for the user.

use std::fmt;

use raddle_ir::{Function, Inlining, Opcode, OpcodeSet, Passing, Signature, Symbol, Value};

const INSIST: &str = "to insist, use `__forceinline__` in CUDA C++, or `forceinline=True` in Numba's `cuda.jit`";

/// Why a call is not inlined.
#[derive(Clone, Copy)]
pub enum Refusal {
    Forbidden,
    NoBody,
    Recursive,
    Replaceable,
    Variadic,
    Mismatch,
    GrowsStack,
    NeverRan,
    /// The callee has `size` values, and costs more than `limit`.
    Costly {
        size: usize,
        limit: u32,
    },
    Cold {
        size: usize,
    },
    CallerFull {
        limit: usize,
    },
    TooDeep {
        limit: u32,
    },
}

impl Refusal {
    /// Why `call` cannot be replaced by the body of `symbol`, whatever that costs.
    pub fn obstacle(function: &Function, call: Value, symbol: &Symbol, body: &Function) -> Option<Self> {
        Some(match wish(function, call, symbol) {
            Inlining::Never => Self::Forbidden,
            wish if symbol.linkage.is_replaceable() && wish != Inlining::Always => Self::Replaceable,
            _ if body.signature.variadic_from.is_some() => Self::Variadic,
            _ if !passes_alike(&function.callee(call).signature, &body.signature) => Self::Mismatch,
            _ if body.has_any(&const { OpcodeSet::of(&[Opcode::DynamicAlloca]) }) => Self::GrowsStack,
            _ => return None,
        })
    }
}

/// The user's wish for a call of `symbol`.
pub fn wish(function: &Function, call: Value, symbol: &Symbol) -> Inlining {
    match function.callee(call).inlining {
        Inlining::Default => symbol.function().map_or(Inlining::Never, |info| info.inlining),
        at_call => at_call,
    }
}

/// Whether a call fits a function, and has no argument copied that the function does not.
fn passes_alike(call: &Signature, body: &Signature) -> bool {
    let copied =
        |passing: &Passing| if let Passing::ByValue { layout, .. } = passing { Some(layout.size) } else { None };
    let mut pairs = call.params.iter().zip(&body.params);
    call.fits(body) && pairs.all(|(a, b)| copied(&a.passing).is_none_or(|size| copied(&b.passing) == Some(size)))
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Forbidden => f.write_str("it is marked noinline"),
            Self::NoBody => f.write_str("its body is in another module; give that to the compiler too"),
            Self::Recursive => f.write_str("it is recursive; write the recursion as a loop"),
            Self::Replaceable => f.write_str("it is weak, so the linker may replace it"),
            Self::Variadic => f.write_str("it is variadic"),
            Self::Mismatch => f.write_str("the call's type is not the function's; check its declaration"),
            Self::GrowsStack => f.write_str("it allocates a varying amount of stack; give its arrays a fixed size"),
            Self::Costly { size, limit } => {
                write!(f, "it has {size} values, and would cost more than the limit of {limit} instructions; {INSIST}")
            }
            Self::Cold { size } => write!(f, "it has {size} values, and the call only leads to a trap; {INSIST}"),
            Self::NeverRan => write!(f, "the profile shows that the call never ran; {INSIST}"),
            Self::CallerFull { limit } => write!(f, "the caller would have over {limit} values"),
            Self::TooDeep { limit } => write!(f, "{limit} levels of calls are inlined into it already"),
        }
    }
}
