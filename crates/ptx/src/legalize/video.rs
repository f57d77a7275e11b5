//! Sums and differences of the bytes or the halves of a word, which clang's CUDA headers write as inline assembly.
//!
//! ptxas has no one machine instruction for these *video instructions*. It takes the word apart, and arithmetic on
//! the whole word, with the carries between lanes cut off, is shorter. Only assembly that is exactly one such
//! instruction, and is not volatile, is rewritten.

use raddle_ir::{Function, Target, Type, Value};
use raddle_legalize::Term;

/// One of the instructions.
#[derive(Clone, Copy)]
pub(crate) struct Video {
    subtracts: bool,
    /// Whether lanes are signed and saturate. Otherwise they wrap.
    saturates: bool,
    /// The top bit of each lane.
    signs: u128,
    /// The selector with which `prmt` fills each lane with its top bit.
    spread: u128,
}

impl Video {
    /// The instruction that a piece of inline assembly is, if it is one.
    pub fn of(function: &Function, call: Value) -> Option<Self> {
        let callee = function.callee(call);
        let Target::Asm(assembly) = &callee.target else { return None };
        let (name, rest) = assembly.template.strip_prefix('v')?.split_once('.')?;
        let (types, operands) = rest.split_once(' ')?;
        let is_plain = !assembly.volatile
            && &*assembly.constraints == "=r,r,r,r"
            && operands.bytes().filter(|&byte| byte != b' ').eq(*b"$0,$1,$2,$3;")
            && callee.signature.param_types().chain(callee.signature.result_types()).eq([Type::I32; 4]);
        let (subtracts, signs, spread) = match name {
            "add4" | "sub4" => (name == "sub4", 0x8080_8080, 0xba98),
            "add2" | "sub2" => (name == "sub2", 0x8000_8000, 0xbb99),
            _ => return None,
        };
        let saturates = match types {
            "u32.u32.u32" | "s32.s32.s32" => false,
            "s32.s32.s32.sat" => true,
            _ => return None,
        };
        is_plain.then_some(Self { subtracts, saturates, signs, spread })
    }

    /// Its result. The third operand only fills lanes that a mask leaves out, and there is none.
    pub(super) fn expand<'a>(self, a: Term<'a>, b: Term<'a>) -> Term<'a> {
        let (signs, rest) = (self.signs, self.signs ^ 0xffff_ffff);
        let wrapped = match self.subtracts {
            true => ((a | signs) - (b & rest)) ^ (!(a ^ b) & signs),
            false => ((a & rest) + (b & rest)) ^ ((a ^ b) & signs),
        };
        if !self.saturates {
            return wrapped;
        }
        let spread = |word: Term<'a>| {
            let [zero, selector] = [0, self.spread].map(|bits| word.code.constant(Type::I32, bits).value);
            word.code.with(|builder| builder.intrinsic("llvm.nvvm.prmt", &[Type::I32], &[word.value, zero, selector]))
        };
        let overflows = spread((a ^ wrapped) & (b ^ if self.subtracts { a } else { wrapped }));
        (wrapped & !overflows) | ((spread(a) ^ rest) & overflows)
    }
}
