//! The opcode table: every property of an operation stands in its one row.

use raddle_base::view::ByteSet;

raddle_base::flags! {
    /// What holds for every instruction with some opcode.
    pub struct Properties: u16 {
        /// The result depends on the operands alone, and nothing else happens.
        PURE = 1;
        /// The first two operands may be swapped.
        COMMUTES = 1 << 1;
        /// Undefined for some operands, so it may not run where it did not.
        TRAPS = 1 << 2;
        /// May read memory.
        READS = 1 << 3;
        /// May write memory.
        WRITES = 1 << 4;
        /// Has a [`Callee`](crate::Callee), which says what it does.
        CALLS = 1 << 5;
        /// Ends a block.
        ENDS_BLOCK = 1 << 6;
        /// LLVM spells it as a call of the intrinsic `llvm.<name>`.
        INTRINSIC = 1 << 7;
    }
}

/// Where an instruction keeps its operands, and how their types relate.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shape {
    /// No operands, and no place in a block.
    Leaf,
    /// So many operands of the result's type, which is made of integers.
    Int(u8),
    /// So many operands of the result's type, which is made of floats.
    Float(u8),
    /// One operand of another type.
    Cast,
    /// So many operands, with a rule of its own.
    Fixed(u8),
    /// Any number of operands, in the function's pool.
    List,
}

struct Row {
    name: &'static str,
    shape: Shape,
    /// Operands within the instruction itself: derived from the shape, and kept for speed.
    arity: u8,
    properties: Properties,
    cost: u8,
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $opcode:ident $name:literal $shape:ident$(($arity:literal))? [$($property:ident)*] $cost:literal;)*) => {
        /// An operation. One without a comment is LLVM's operation of that name.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        #[repr(u8)]
        #[allow(missing_docs)]
        pub enum Opcode { $($(#[$doc])* $opcode,)* }

        impl Opcode {
            /// Every opcode.
            pub const ALL: &[Self] = &[$(Self::$opcode),*];
        }

        const ROWS: &[Row; Opcode::ALL.len()] = &[$(
            Row::new($name, Shape::$shape$(($arity))?, Properties::NONE$(.with(Properties::$property))*, $cost)
        ),*];
    };
}

opcodes! {
    /// What is left of a removed instruction. Nothing may use it.
    Removed         "removed"       Leaf     [] 0;
    /// What is left of a replaced value: it points to the replacement. Accessors look through it.
    Forward         "forward"       Leaf     [] 0;
    /// A reader's stand-in for a value that it has not met yet. None is left in a finished function.
    Placeholder     "placeholder"   Leaf     [] 0;
    /// The function's n-th flat parameter, which is also value number n.
    Param           "param"         Leaf     [] 0;
    /// The bits of a scalar integer, float or pointer.
    Const           "const"         Leaf     [] 0;
    /// A symbol's address plus an offset. If its type is not in the symbol's own space, it is cast to that type.
    Address         "address"       Leaf     [] 0;
    Undef           "undef"         Leaf     [] 0;
    Poison          "poison"        Leaf     [] 0;

    Add             "add"           Int(2)   [PURE COMMUTES] 1;
    Sub             "sub"           Int(2)   [PURE] 1;
    Mul             "mul"           Int(2)   [PURE COMMUTES] 1;
    UDiv            "udiv"          Int(2)   [PURE TRAPS] 8;
    SDiv            "sdiv"          Int(2)   [PURE TRAPS] 8;
    URem            "urem"          Int(2)   [PURE TRAPS] 8;
    SRem            "srem"          Int(2)   [PURE TRAPS] 8;
    And             "and"           Int(2)   [PURE COMMUTES] 1;
    Or              "or"            Int(2)   [PURE COMMUTES] 1;
    Xor             "xor"           Int(2)   [PURE COMMUTES] 1;
    Shl             "shl"           Int(2)   [PURE] 1;
    LShr            "lshr"          Int(2)   [PURE] 1;
    AShr            "ashr"          Int(2)   [PURE] 1;
    /// The upper half of the unsigned product of twice the width.
    UMulHigh        "umulhigh"      Int(2)   [PURE COMMUTES] 2;
    /// The upper half of the signed product of twice the width.
    SMulHigh        "smulhigh"      Int(2)   [PURE COMMUTES] 2;
    UMin            "umin"          Int(2)   [PURE COMMUTES INTRINSIC] 1;
    UMax            "umax"          Int(2)   [PURE COMMUTES INTRINSIC] 1;
    SMin            "smin"          Int(2)   [PURE COMMUTES INTRINSIC] 1;
    SMax            "smax"          Int(2)   [PURE COMMUTES INTRINSIC] 1;
    UAddSat         "uadd.sat"      Int(2)   [PURE COMMUTES INTRINSIC] 3;
    SAddSat         "sadd.sat"      Int(2)   [PURE COMMUTES INTRINSIC] 4;
    USubSat         "usub.sat"      Int(2)   [PURE INTRINSIC] 2;
    SSubSat         "ssub.sat"      Int(2)   [PURE INTRINSIC] 4;
    /// The most negative value is its own absolute value.
    Abs             "abs"           Int(1)   [PURE INTRINSIC] 1;
    /// Of zero, the width.
    Ctlz            "ctlz"          Int(1)   [PURE INTRINSIC] 2;
    /// Of zero, the width.
    Cttz            "cttz"          Int(1)   [PURE INTRINSIC] 2;
    Ctpop           "ctpop"         Int(1)   [PURE INTRINSIC] 1;
    BitReverse      "bitreverse"    Int(1)   [PURE INTRINSIC] 1;
    ByteSwap        "bswap"         Int(1)   [PURE INTRINSIC] 1;
    Fshl            "fshl"          Int(3)   [PURE INTRINSIC] 1;
    Fshr            "fshr"          Int(3)   [PURE INTRINSIC] 1;

    FAdd            "fadd"          Float(2) [PURE COMMUTES] 1;
    FSub            "fsub"          Float(2) [PURE] 1;
    FMul            "fmul"          Float(2) [PURE COMMUTES] 1;
    FDiv            "fdiv"          Float(2) [PURE] 8;
    FRem            "frem"          Float(2) [PURE] 16;
    MinNum          "minnum"        Float(2) [PURE COMMUTES INTRINSIC] 1;
    MaxNum          "maxnum"        Float(2) [PURE COMMUTES INTRINSIC] 1;
    Minimum         "minimum"       Float(2) [PURE COMMUTES INTRINSIC] 2;
    Maximum         "maximum"       Float(2) [PURE COMMUTES INTRINSIC] 2;
    MinimumNum      "minimumnum"    Float(2) [PURE COMMUTES INTRINSIC] 1;
    MaximumNum      "maximumnum"    Float(2) [PURE COMMUTES INTRINSIC] 1;
    CopySign        "copysign"      Float(2) [PURE INTRINSIC] 1;
    FNeg            "fneg"          Float(1) [PURE] 0;
    FAbs            "fabs"          Float(1) [PURE INTRINSIC] 0;
    Sqrt            "sqrt"          Float(1) [PURE INTRINSIC] 8;
    Floor           "floor"         Float(1) [PURE INTRINSIC] 1;
    Ceil            "ceil"          Float(1) [PURE INTRINSIC] 1;
    RoundToZero     "trunc"         Float(1) [PURE INTRINSIC] 1;
    /// Also `rint` and `nearbyint`.
    RoundEven       "roundeven"     Float(1) [PURE INTRINSIC] 1;
    /// Halves go away from zero.
    Round           "round"         Float(1) [PURE INTRINSIC] 4;
    Fma             "fma"           Float(3) [PURE COMMUTES INTRINSIC] 1;

    Trunc           "trunc"         Cast     [PURE] 0;
    ZExt            "zext"          Cast     [PURE] 1;
    SExt            "sext"          Cast     [PURE] 1;
    FpTrunc         "fptrunc"       Cast     [PURE] 1;
    FpExt           "fpext"         Cast     [PURE] 1;
    FpToUi          "fptoui"        Cast     [PURE] 1;
    FpToSi          "fptosi"        Cast     [PURE] 1;
    UiToFp          "uitofp"        Cast     [PURE] 1;
    SiToFp          "sitofp"        Cast     [PURE] 1;
    /// The integer is as wide as the pointer: the builder extends or truncates it apart.
    PtrToInt        "ptrtoint"      Cast     [PURE] 0;
    /// The integer is as wide as the pointer: the builder extends or truncates it apart.
    IntToPtr        "inttoptr"      Cast     [PURE] 0;
    Bitcast         "bitcast"       Cast     [PURE] 0;
    AddrSpaceCast   "addrspacecast" Cast     [PURE] 1;

    /// Its immediate is an [`IntPredicate`](crate::IntPredicate). It compares pointers too.
    ICmp            "icmp"          Fixed(2) [PURE] 1;
    /// Its immediate is a [`FloatPredicate`](crate::FloatPredicate).
    FCmp            "fcmp"          Fixed(2) [PURE] 1;
    Select          "select"        Fixed(3) [PURE] 1;
    Freeze          "freeze"        Fixed(1) [PURE] 0;
    /// A pointer plus a number of bytes, which is an integer of the pointer's width.
    PtrAdd          "getelementptr" Fixed(2) [PURE] 1;
    /// One operand for each distinct predecessor.
    Phi             "phi"           List     [] 0;

    /// A vector from its lanes. Vector constants and shuffles are made of it.
    BuildVector     "buildvector"   List     [PURE] 1;
    /// The vector, and the lane as an `i32`.
    ExtractElement  "extractelement" Fixed(2) [PURE] 0;
    /// The vector, the new element, and the lane as an `i32`.
    InsertElement   "insertelement" Fixed(3) [PURE] 1;

    /// A stack slot of a fixed layout. It stands in the entry block.
    Alloca          "alloca"        Fixed(0) [] 0;
    /// As many new bytes of stack as its `i64` operand says. Its [`Access`](crate::Access) gives the alignment.
    DynamicAlloca   "alloca"        Fixed(1) [READS WRITES] 4;
    /// The pointer. This and the following have an [`Access`](crate::Access).
    Load            "load"          Fixed(1) [READS TRAPS] 1;
    /// The pointer and the value.
    Store           "store"         Fixed(2) [WRITES TRAPS] 1;
    /// The pointer and the operand. It gives the old value.
    AtomicRmw       "atomicrmw"     Fixed(2) [READS WRITES TRAPS] 2;
    /// The pointer, the expected value and the new one. It is strong, and gives the old value alone.
    CmpXchg         "cmpxchg"       List     [READS WRITES TRAPS] 2;
    Fence           "fence"         Fixed(0) [READS WRITES] 1;
    /// The destination, the source, and the length as an `i64`.
    MemCpy          "memcpy"        List     [READS WRITES TRAPS] 4;
    /// The destination, the source, and the length as an `i64`.
    MemMove         "memmove"       List     [READS WRITES TRAPS] 8;
    /// The destination, the `i8` to fill it with, and the length as an `i64`.
    MemSet          "memset"        List     [WRITES TRAPS] 4;
    /// The address of a `va_list`.
    VaArg           "va_arg"        Fixed(1) [READS WRITES TRAPS] 4;

    /// The flat arguments and, last, the pointer to the function.
    Call            "call"          List     [CALLS] 8;
    /// The flat arguments of an intrinsic that has no opcode of its own.
    Intrinsic       "call"          List     [CALLS] 1;
    /// The inputs of inline assembly.
    Asm             "call"          List     [CALLS] 2;
    /// The result of a tuple that its immediate numbers.
    Result          "extractvalue"  Fixed(1) [PURE] 0;

    Jump            "br"            Fixed(0) [ENDS_BLOCK] 0;
    /// The condition. Its successors are for true and for false.
    Branch          "br"            Fixed(1) [ENDS_BLOCK] 1;
    /// The value, then a constant for each case. Its successors are the default, then one for each case.
    Switch          "switch"        List     [ENDS_BLOCK] 4;
    /// The flat results.
    Return          "ret"           List     [ENDS_BLOCK] 0;
    Unreachable     "unreachable"   Fixed(0) [ENDS_BLOCK] 0;
}

impl Row {
    const fn new(name: &'static str, shape: Shape, properties: Properties, cost: u8) -> Self {
        let arity = match shape {
            Shape::Int(arity) | Shape::Float(arity) | Shape::Fixed(arity) => arity,
            Shape::Cast => 1,
            Shape::Leaf | Shape::List => 0,
        };
        Self { name, shape, arity, properties, cost }
    }
}

impl Opcode {
    /// Its name in LLVM IR.
    pub const fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    /// How its operands are kept and typed.
    #[inline]
    pub const fn shape(self) -> Shape {
        ROWS[self as usize].shape
    }

    /// The number of operands within the instruction: zero for a [`Shape::List`].
    #[inline]
    pub const fn arity(self) -> usize {
        ROWS[self as usize].arity as usize
    }

    /// Whether it has any of `properties`.
    #[inline]
    pub const fn is(self, properties: Properties) -> bool {
        ROWS[self as usize].properties.intersects(properties)
    }

    /// Its rough cost, in machine instructions.
    #[inline]
    pub const fn cost(self) -> u32 {
        ROWS[self as usize].cost as u32
    }

    /// Whether it is a value known at link time: the same wherever it is used.
    #[inline]
    pub const fn is_constant(self) -> bool {
        matches!(self, Self::Const | Self::Address | Self::Undef | Self::Poison)
    }
}

/// A class of opcodes. [`Function::view`](crate::Function::view) turns it into a view.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct OpcodeSet(pub(crate) ByteSet);

impl OpcodeSet {
    /// Every opcode that stands in a block.
    pub const PLACED: Self = {
        let (mut set, mut index) = (ByteSet::EMPTY, 0);
        while index < ROWS.len() {
            if !matches!(ROWS[index].shape, Shape::Leaf) {
                set = set.with(index as u8);
            }
            index += 1;
        }
        Self(set)
    };

    /// These opcodes.
    pub const fn of(opcodes: &[Opcode]) -> Self {
        Self(ByteSet::EMPTY).with(opcodes)
    }

    /// The class and these opcodes.
    pub const fn with(self, opcodes: &[Opcode]) -> Self {
        match opcodes {
            [] => self,
            [first, rest @ ..] => Self(self.0.with(*first as u8)).with(rest),
        }
    }

    /// The opcodes that have any of `properties`.
    pub const fn having(properties: Properties) -> Self {
        let (mut set, mut index) = (ByteSet::EMPTY, 0);
        while index < ROWS.len() {
            if ROWS[index].properties.intersects(properties) {
                set = set.with(index as u8);
            }
            index += 1;
        }
        Self(set)
    }

    /// Whether `opcode` is in the class.
    #[inline]
    pub const fn contains(&self, opcode: Opcode) -> bool {
        self.0.contains(opcode as u8)
    }
}
