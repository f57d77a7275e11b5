//! The machine's registers, and the parts that the System V ABI gives them.

/// The sixteen general registers by their encodings, then the sixteen of SSE.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Register(pub u8);

/// A set of registers, as a bit for each.
pub type Registers = u32;

pub const RAX: Register = Register(0);
pub const RCX: Register = Register(1);
pub const RDX: Register = Register(2);
pub const RBX: Register = Register(3);
pub const RSP: Register = Register(4);
pub const RBP: Register = Register(5);
pub const RSI: Register = Register(6);
pub const RDI: Register = Register(7);
pub const R8: Register = Register(8);
pub const R9: Register = Register(9);
pub const XMM0: Register = Register(16);
/// No value is assigned these two. With them, any operand of any instruction may be on the stack.
pub const SCRATCH: Register = Register(11);
pub const FLOAT_SCRATCH: Register = Register(31);

pub const ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const FLOAT_ARGUMENTS: u8 = 8;
/// The ABI has two of each class for results. LLVM adds the others for IR.
pub const RESULTS: [Register; 3] = [RAX, RDX, RCX];
pub const FLOAT_RESULTS: u8 = 4;

pub const GENERAL: Registers = 0xffff & !RSP.bit() & !SCRATCH.bit();
pub const FLOATS: Registers = 0xffff_0000 & !FLOAT_SCRATCH.bit();
/// Those that a call leaves as they were.
pub const PRESERVED: Registers = RBX.bit() | RBP.bit() | 0xf000;

/// The names of the general registers, at 8, 4, 2 and 1 bytes.
const NAMES: [[&str; 4]; 8] = [
    ["rax", "eax", "ax", "al"],
    ["rcx", "ecx", "cx", "cl"],
    ["rdx", "edx", "dx", "dl"],
    ["rbx", "ebx", "bx", "bl"],
    ["rsp", "esp", "sp", "spl"],
    ["rbp", "ebp", "bp", "bpl"],
    ["rsi", "esi", "si", "sil"],
    ["rdi", "edi", "di", "dil"],
];

impl Register {
    pub const fn bit(self) -> Registers {
        1 << self.0
    }

    pub fn is_float(self) -> bool {
        self.0 >= XMM0.0
    }

    pub fn float(number: u8) -> Self {
        Self(XMM0.0 + number)
    }

    /// The lowest of a set.
    pub fn first(set: Registers) -> Option<Self> {
        (set != 0).then(|| Self(set.trailing_zeros() as u8))
    }

    pub fn each(mut set: Registers) -> impl Iterator<Item = Self> + Clone {
        std::iter::from_fn(move || Self::first(set).inspect(|_| set &= set - 1))
    }

    /// Its name when it holds so many bytes.
    pub fn name(self, size: u8) -> String {
        let column = 3 - size.min(8).ilog2() as usize;
        match self.0 {
            number @ ..8 => NAMES[usize::from(number)][column].into(),
            number @ ..16 => format!("r{number}{}", ["", "d", "w", "b"][column]),
            number => format!("xmm{}", number - XMM0.0),
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::each(Registers::MAX).find(|register| [8, 4, 2, 1].iter().any(|&size| register.name(size) == name))
    }

    /// Its number in DWARF, if it is a general one.
    pub fn dwarf(self) -> gimli::Register {
        gimli::Register([0, 2, 1, 3, 7, 6, 4, 5].get(usize::from(self.0)).copied().unwrap_or(self.0.into()))
    }
}
