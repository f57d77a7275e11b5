//! The numbers that bitcode gives to blocks, records and operations.

use raddle_base::Result;
use raddle_ir::{Flags, FloatPredicate, IntPredicate, Linkage, Opcode, Ordering};

use super::stream::damaged;
use crate::attributes;
use crate::constants::Operation;
use crate::types::Ty;

macro_rules! codes {
    ($($group:ident { $($name:ident $code:literal)* })*) => {
        $(pub mod $group { $(pub const $name: u64 = $code;)* })*
    };
}

codes! {
    block {
        INFO 0  MODULE 8  ATTRIBUTE_LISTS 9  ATTRIBUTE_GROUPS 10  CONSTANTS 11  FUNCTION 12  VALUE_NAMES 14
        METADATA 15  ATTACHMENTS 16  TYPES 17  METADATA_KINDS 22  STRINGS 23  SCOPE_NAMES 26
    }
    module {
        VERSION 1  TRIPLE 2  DATA_LAYOUT 3  ASSEMBLY 4  SECTION 5  VARIABLE 7  FUNCTION 8
        OLD_ALIAS 9  ALIAS 14  IFUNC 18
    }
    value_name {
        PLAIN 1  FUNCTION 3
    }
    attribute {
        ALIGN 1  ALWAYS_INLINE 2  BY_VALUE 3  INLINE_HINT 4  NO_ALIAS 9  NO_CAPTURE 11  NO_INLINE 14  READ_NONE 20
        READ_ONLY 21  SIGN_EXTEND 24  STACK_ALIGN 25  STRUCT_RETURN 29  ZERO_EXTEND 34  IN_ALLOCA 38
        DEREFERENCEABLE 41  CONVERGENT 43  ARGUMENT_MEMORY_ONLY 45  WRITE_ONLY 52  WILL_RETURN 61  NO_SYNC 63
        PREALLOCATED 65  MEMORY 86  CAPTURES 102
    }
    attribute_form {
        BARE 0  NUMBER 1  KEY 3  KEY_AND_VALUE 4  NO_TYPE 5  TYPE 6  RANGE 7  RANGES 8
    }
    ty {
        COUNT 1  VOID 2  FLOAT 3  DOUBLE 4  LABEL 5  OPAQUE 6  INTEGER 7  TYPED_POINTER 8  HALF 10  ARRAY 11
        VECTOR 12  X86_FP80 13  FP128 14  PPC_FP128 15  METADATA 16  X86_MMX 17  LITERAL_STRUCT 18  NAME 19
        NAMED_STRUCT 20  FUNCTION 21  TOKEN 22  BFLOAT 23  X86_AMX 24  POINTER 25  TARGET 26
    }
    constant {
        SET_TYPE 1  NULL 2  UNDEF 3  INTEGER 4  WIDE_INTEGER 5  FLOAT 6  AGGREGATE 7  STRING 8  C_STRING 9
        BINARY 10  CAST 11  OLD_INDEX 12  SELECT 13  EXTRACT_ELEMENT 14  INSERT_ELEMENT 15  SHUFFLE 16  COMPARE 17
        FIRST_ASM 18  TYPED_SHUFFLE 19  OLD_INBOUNDS_INDEX 20  BLOCK_ADDRESS 21  DATA 22  SECOND_ASM 23
        OLD_RANGED_INDEX 24  UNARY 25  POISON 26  LOCAL_EQUIVALENT 27  THIRD_ASM 28  NO_CFI 29  ASM 30
        RANGED_INDEX 31  INDEX 32  POINTER_AUTHENTICATION 33  SECOND_POINTER_AUTHENTICATION 34
    }
    metadata {
        OLD_STRING 1  VALUE 2  TUPLE 3  NAME 4  DISTINCT_TUPLE 5  KIND 6  LOCATION 7  NAMED 10  FILE 16
        COMPILE_UNIT 20  SUBPROGRAM 21  LEXICAL_BLOCK 22  LEXICAL_BLOCK_FILE 23  STRINGS 35  GLOBAL_ATTACHMENT 36
        INDEX_OFFSET 38  INDEX 39  SUBRANGE 13  ENUMERATOR 14  BASIC_TYPE 15  DERIVED_TYPE 17  COMPOSITE_TYPE 18
        SUBROUTINE_TYPE 19  LOCAL_VARIABLE 28  EXPRESSION 29
    }
    attachment {
        DEBUG 0  TYPE_TAG 1  INVARIANT_LOAD 6  SCOPES 7  AVOIDS 8  LOOP 18
    }
    instruction {
        DECLARE_BLOCKS 1  BINARY 2  CAST 3  EXTRACT_ELEMENT 6  INSERT_ELEMENT 7  SHUFFLE 8  OLD_COMPARE 9  RETURN 10
        BRANCH 11  SWITCH 12  INVOKE 13  UNREACHABLE 15  PHI 16  ALLOCA 19  LOAD 20  VA_ARG 23  EXTRACT_VALUE 26
        INSERT_VALUE 27  COMPARE 28  SELECT 29  INDIRECT_BRANCH 31  SAME_LOCATION 33  CALL 34  LOCATION 35  FENCE 36
        OLD_ATOMIC_RMW 38  RESUME 39  OLD_LANDING_PAD 40  ATOMIC_LOAD 41  INDEX 43  STORE 44  ATOMIC_STORE 45
        COMPARE_EXCHANGE 46  LANDING_PAD 47  CLEANUP_RETURN 48  CATCH_RETURN 49  CATCH_PAD 50  CLEANUP_PAD 51
        CATCH_SWITCH 52  OPERAND_BUNDLE 55  UNARY 56  CALL_BRANCH 57  FREEZE 58  ATOMIC_RMW 59
        BLOCK_ADDRESS_USERS 60  DEBUG_VALUE 61  DEBUG_DECLARE 62  SIMPLE_DEBUG_VALUE 64  LAST_DEBUG_RECORD 66
    }
}

/// The entry of a table that a number in the input selects.
#[inline]
pub fn pick<T: Copy>(table: &[T], number: u64, what: &str) -> Result<T> {
    table.get(number as usize).copied().ok_or_else(|| damaged(&format!("there is no {what} number {number}")))
}

pub fn linkage(code: u64) -> Linkage {
    match code {
        3 | 9 | 13 | 14 => Linkage::Internal,
        11 | 19 => Linkage::LinkOnce,
        1 | 4 | 7 | 16 | 18 => Linkage::Weak,
        10 | 17 => Linkage::WeakOdr,
        8 => Linkage::Common,
        12 => Linkage::AvailableExternally,
        _ => Linkage::External,
    }
}

/// An alignment from one more than its logarithm. Zero stays zero.
#[inline]
pub fn alignment(code: u64) -> Result<u32> {
    if code == 0 { Ok(0) } else { attributes::alignment(1 << (code - 1).min(63)) }
}

pub fn ordering(code: u64) -> Result<Ordering> {
    use Ordering::*;
    pick(&[Relaxed, Relaxed, Acquire, Release, AcquireRelease, Sequential], code.wrapping_sub(1), "ordering")
}

/// A binary operation on operands of type `ty`.
#[inline]
pub fn binary(code: u64, flags: u64, ty: Ty) -> Result<Operation> {
    use Opcode::*;
    let opcode = pick(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], code, "operation")?;
    if matches!(ty, Ty::Plain(ty) if ty.element().is_float()) {
        let on_floats = [(Add, FAdd), (Sub, FSub), (Mul, FMul), (SDiv, FDiv), (SRem, FRem)];
        let opcode = on_floats.into_iter().find(|pair| pair.0 == opcode).map_or(opcode, |pair| pair.1);
        return Ok(Operation::Uniform(opcode, fast_math(flags)));
    }
    // The lowest bit means one of three things, and lowering keeps the one that the opcode can have.
    let lowest = Flags::NUW | Flags::EXACT | Flags::DISJOINT;
    Ok(Operation::Uniform(opcode, lowest.when(flags & 1 != 0) | Flags::NSW.when(flags & 2 != 0)))
}

#[inline]
pub fn cast(code: u64, flags: u64, to: Ty) -> Result<Operation> {
    use Opcode::*;
    const CASTS: [Opcode; 14] = [
        Trunc,
        ZExt,
        SExt,
        FpToUi,
        FpToSi,
        UiToFp,
        SiToFp,
        FpTrunc,
        FpExt,
        PtrToInt,
        IntToPtr,
        Bitcast,
        AddrSpaceCast,
        PtrToInt,
    ];
    Ok(Operation::Cast(pick(&CASTS, code, "cast")?, Flags::NON_NEGATIVE.when(flags & 1 != 0), to))
}

#[inline]
pub fn comparison(code: u64, flags: u64) -> Result<Operation> {
    match code.checked_sub(32) {
        Some(code) => pick(&IntPredicate::ALL, code, "predicate").map(Operation::ICmp),
        None => Ok(Operation::FCmp(pick(&FloatPredicate::ALL, code, "predicate")?, fast_math(flags))),
    }
}

#[inline]
pub fn fast_math(bits: u64) -> Flags {
    const FLAGS: [Flags; 8] = [
        Flags::FAST,
        Flags::NO_NAN,
        Flags::NO_INFINITY,
        Flags::NO_SIGNED_ZERO,
        Flags::RECIPROCAL,
        Flags::CONTRACT,
        Flags::APPROXIMATE,
        Flags::REASSOCIATE,
    ];
    (0..FLAGS.len()).fold(Flags::NONE, |all, bit| all | FLAGS[bit].when(bits >> bit & 1 != 0))
}
