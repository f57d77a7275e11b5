//! `gpu-aa`: the kinds of memory that a pointer may be into. Two pointers with none in common do not alias.

use raddle_ir::AddressSpace;

raddle_base::flags! {
    /// Kinds of memory, no two of which share a byte.
    pub struct Spaces: u8 {
        GLOBAL = 1;
        SHARED = 1 << 1;
        CONSTANT = 1 << 2;
        LOCAL = 1 << 3;
        TENSOR = 1 << 4;
        PARAM = 1 << 5;
        ALL = 0x3f;
    }
}

impl Spaces {
    /// What only the thread itself can write.
    pub const OWN: Self = Self::LOCAL.with(Self::PARAM);

    /// What a pointer of this space may be into.
    #[inline]
    pub fn of(space: AddressSpace) -> Self {
        match space {
            AddressSpace::GLOBAL => Self::GLOBAL,
            // A cluster's shared memory includes the block's own.
            AddressSpace::SHARED | AddressSpace::SHARED_CLUSTER => Self::SHARED,
            AddressSpace::CONSTANT => Self::CONSTANT,
            AddressSpace::LOCAL => Self::LOCAL,
            AddressSpace::TENSOR => Self::TENSOR,
            AddressSpace::PARAM => Self::PARAM,
            _ => Self::ALL,
        }
    }

    /// What is left of these if the pointer is also in `other`. Where the two contradict, neither is ruled out.
    #[inline]
    pub fn narrowed(self, other: Self) -> Self {
        if self.intersects(other) { self & other } else { self | other }
    }
}
