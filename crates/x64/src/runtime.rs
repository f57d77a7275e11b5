//! The operations that are calls of the C library, or of the compiler's run time.

use raddle_ir::{Opcode, Type};

/// Functions of `math.h`. The others go by the names of their intrinsics.
const MATH: &[(Opcode, &str)] = &[
    (Opcode::FRem, "fmod"),
    (Opcode::MinNum, "fmin"),
    (Opcode::MaxNum, "fmax"),
    (Opcode::Floor, "floor"),
    (Opcode::Ceil, "ceil"),
    (Opcode::RoundToZero, "trunc"),
    (Opcode::RoundEven, "nearbyint"),
    (Opcode::Round, "round"),
    (Opcode::Fma, "fma"),
];

const INTRINSICS: &str = "acos asin atan atan2 cos cosh exp exp10 exp2 ldexp llrint llround log log10 log2 lrint lround \
                          pow sin sinh tan tanh";

/// The function that does an operation, if one does.
pub fn function(opcode: Opcode, from: Type, to: Type) -> Option<String> {
    use Opcode::*;
    Some(match (opcode, from, to) {
        (UDiv, Type::I128, _) => "__udivti3".into(),
        (SDiv, Type::I128, _) => "__divti3".into(),
        (URem, Type::I128, _) => "__umodti3".into(),
        (SRem, Type::I128, _) => "__modti3".into(),
        (SiToFp, Type::I128, _) => format!("__floatti{}", mode(to)?),
        (UiToFp, Type::I128, _) => format!("__floatunti{}", mode(to)?),
        (FpToSi, _, Type::I128) => format!("__fix{}ti", mode(from)?),
        (FpToUi, _, Type::I128) => format!("__fixuns{}ti", mode(from)?),
        (FpExt, Type::F16, Type::F32) => "__extendhfsf2".into(),
        (FpTrunc, _, Type::F16) => format!("__trunc{}hf2", mode(from)?),
        (CopySign, Type::F80, _) => "copysignl".into(),
        _ => format!("{}{}", MATH.iter().find(|row| row.0 == opcode)?.1, suffix(to)?),
    })
}

/// The same for an intrinsic, by its name after `llvm.` and the type of its first operand.
pub fn intrinsic(stem: &str, ty: Type) -> Option<String> {
    match stem {
        "powi" => Some(format!("__powi{}2", mode(ty)?)),
        _ => INTRINSICS.split(' ').any(|name| name == stem).then_some(format!("{stem}{}", suffix(ty)?)),
    }
}

fn mode(ty: Type) -> Option<&'static str> {
    Some(["sf", "df", "xf"][precision(ty)?])
}

fn suffix(ty: Type) -> Option<&'static str> {
    Some(["f", "", "l"][precision(ty)?])
}

fn precision(ty: Type) -> Option<usize> {
    [Type::F32, Type::F64, Type::F80].iter().position(|&known| known == ty)
}
