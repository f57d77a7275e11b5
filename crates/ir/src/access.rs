//! The details of a memory operation, packed into its immediate.

/// How an atomic operation orders the memory operations around it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[allow(missing_docs)]
pub enum Ordering {
    NotAtomic,
    /// LLVM's `monotonic`, and its `unordered` too.
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

impl Ordering {
    const ALL: [Self; 6] =
        [Self::NotAtomic, Self::Relaxed, Self::Acquire, Self::Release, Self::AcquireRelease, Self::Sequential];

    /// Its name in LLVM IR.
    pub const fn name(self) -> &'static str {
        ["", "monotonic", "acquire", "release", "acq_rel", "seq_cst"][self as usize]
    }

    /// The weakest ordering that gives both: what a `cmpxchg` with two orderings needs.
    pub fn join(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Acquire, Self::Release) => Self::AcquireRelease,
            (_, stronger) => stronger,
        }
    }
}

/// The threads for which an operation is atomic.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[allow(missing_docs)]
pub enum Scope {
    /// NVVM IR names none, and so leaves it to the back end to do as libNVVM does for the target.
    Default,
    Thread,
    Block,
    Cluster,
    Device,
    System,
}

impl Scope {
    /// Every scope.
    pub const ALL: [Self; 6] = [Self::Default, Self::Thread, Self::Block, Self::Cluster, Self::Device, Self::System];

    /// Its `syncscope` in LLVM IR, where the system's is the empty one.
    pub const fn name(self) -> &'static str {
        ["", "singlethread", "block", "cluster", "device", ""][self as usize]
    }
}

macro_rules! atomic_operations {
    ($($operation:ident $name:literal)*) => {
        /// What an `AtomicRmw` does. They stand in the order of LLVM's bitcode.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[allow(missing_docs)]
        pub enum AtomicOperation { $($operation),* }

        impl AtomicOperation {
            /// Every operation, in order.
            pub const ALL: &[Self] = &[$(Self::$operation),*];

            /// Its name in LLVM IR.
            pub const fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

atomic_operations! {
    Exchange "xchg" Add "add" Sub "sub" And "and" Nand "nand" Or "or" Xor "xor"
    SMax "max" SMin "min" UMax "umax" UMin "umin" FAdd "fadd" FSub "fsub" MaxNum "fmax" MinNum "fmin"
    Increment "uinc_wrap" Decrement "udec_wrap" SubIfNoWrap "usub_cond" SubSaturating "usub_sat"
    Maximum "fmaximum" Minimum "fminimum"
}

impl AtomicOperation {
    /// Whether it computes on floats. An exchange takes any type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::MaxNum | Self::MinNum | Self::Maximum | Self::Minimum)
    }
}

/// Alignment, volatility, atomicity and alias tag of a memory operation.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Access(pub(crate) u32);

/// A field of an [`Access`]: its lowest bit, and its width.
type Bits = (u32, u32);
const ALIGN: Bits = (0, 5);
const SOURCE_ALIGN: Bits = (5, 5);
const VOLATILE: Bits = (10, 1);
const ORDERING: Bits = (11, 3);
const SCOPE: Bits = (14, 3);
const OPERATION: Bits = (17, 5);
const INVARIANT: Bits = (22, 1);
const TAG: Bits = (23, 9);

impl Access {
    pub(crate) const MAX_TAG: u32 = (1 << TAG.1) - 1;

    /// A plain access with this alignment, a power of two.
    #[inline]
    pub const fn aligned(align: u32) -> Self {
        Self(0).with_align(align)
    }

    #[inline]
    const fn get(self, (low, width): Bits) -> u32 {
        self.0 >> low & ((1 << width) - 1)
    }

    #[inline]
    const fn set(self, field: Bits, value: u32) -> Self {
        Self(self.0 ^ (self.get(field) ^ value) << field.0)
    }

    /// The alignment of the pointer; in a copy, of the destination.
    #[inline]
    pub const fn align(self) -> u32 {
        1 << self.get(ALIGN)
    }

    /// The same with another alignment.
    #[inline]
    pub const fn with_align(self, align: u32) -> Self {
        self.set(ALIGN, align.trailing_zeros() % 32)
    }

    /// The alignment of a copy's source.
    pub const fn source_align(self) -> u32 {
        1 << self.get(SOURCE_ALIGN)
    }

    /// The same with another alignment of the source.
    pub const fn with_source_align(self, align: u32) -> Self {
        self.set(SOURCE_ALIGN, align.trailing_zeros() % 32)
    }

    /// The access for the part that starts `offset` bytes in: it may be less aligned.
    #[inline]
    pub const fn at_offset(self, offset: u64) -> Self {
        let offset = offset as u32;
        self.with_align(self.align() | offset).with_source_align(self.source_align() | offset)
    }

    /// Whether it is volatile.
    #[inline]
    pub const fn is_volatile(self) -> bool {
        self.get(VOLATILE) != 0
    }

    /// The same, volatile or not.
    pub const fn with_volatile(self, volatile: bool) -> Self {
        self.set(VOLATILE, volatile as u32)
    }

    /// Whether it loads memory that nothing writes while the kernel runs.
    pub const fn is_invariant(self) -> bool {
        self.get(INVARIANT) != 0
    }

    /// The same, invariant or not.
    pub const fn with_invariant(self, invariant: bool) -> Self {
        self.set(INVARIANT, invariant as u32)
    }

    /// Its atomic ordering.
    #[inline]
    pub const fn ordering(self) -> Ordering {
        Ordering::ALL[self.get(ORDERING) as usize]
    }

    /// Its atomic scope.
    pub const fn scope(self) -> Scope {
        Scope::ALL[self.get(SCOPE) as usize]
    }

    /// The same with another ordering and scope.
    pub const fn with_atomic(self, ordering: Ordering, scope: Scope) -> Self {
        self.set(ORDERING, ordering as u32).set(SCOPE, scope as u32)
    }

    /// What an `AtomicRmw` does.
    pub const fn operation(self) -> AtomicOperation {
        AtomicOperation::ALL[self.get(OPERATION) as usize]
    }

    /// The same with another operation.
    pub const fn with_operation(self, operation: AtomicOperation) -> Self {
        self.set(OPERATION, operation as u32)
    }

    /// The number of its [`Tag`](crate::Tag) in its own function, or zero.
    #[inline]
    pub const fn tag(self) -> u32 {
        self.get(TAG)
    }

    /// The same with another tag of its function.
    #[inline]
    pub const fn with_tag(self, tag: u32) -> Self {
        self.set(TAG, tag)
    }

    /// The same for other bytes or in another function, where its tag does not hold.
    #[inline]
    pub const fn without_tag(self) -> Self {
        self.set(TAG, 0)
    }

    /// What holds for one plain access that stands for both: only what both promise.
    pub fn common(self, other: Self) -> Self {
        let align = self.align().min(other.align());
        let tag = if self.tag() == other.tag() { self.tag() } else { 0 };
        self.with_align(align).with_invariant(self.is_invariant() && other.is_invariant()).with_tag(tag)
    }

    /// Whether it is neither volatile nor atomic, so that it may be split, merged or dropped.
    #[inline]
    pub const fn is_plain(self) -> bool {
        self.get(VOLATILE) | self.get(ORDERING) == 0
    }
}

impl From<Access> for u32 {
    #[inline]
    fn from(access: Access) -> Self {
        access.0
    }
}

impl From<u32> for Access {
    fn from(immediate: u32) -> Self {
        Self(immediate)
    }
}
