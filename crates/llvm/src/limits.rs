//! The bounds that keep damaged input from exhausting the stack, the memory or the caller's patience.

/// The properties of one `!llvm.loop` that are looked at. Any number of branches may share a list.
pub const LOOP_PROPERTIES: usize = 32;

/// The attachments of one instruction in bitcode that are looked at. LLVM has fewer kinds.
pub const ATTACHMENTS: usize = 128;

/// The elements of one node of an alias tag. A longer one is ignored.
pub const TAG_ELEMENTS: usize = 2048;

/// How deeply types, and constants, may nest.
pub const NESTING: u32 = 128;

/// The widest integer. Those over 128 bits have only the operations that bit-fields need.
pub const INTEGER_BITS: u64 = 4096;

/// How many scalars and vectors a struct or an array may have as a value. In memory it may have any number.
pub const FIELDS: u64 = 4096;

/// How many bytes the initializers of a module may have in all, not counting the zeros that each ends with.
pub const INITIALIZED_BYTES: u64 = 1 << 28;

/// How many fields and parts of constants one function, or the initializers of a module, may expand to.
pub const EXPANSION: usize = 1 << 22;

/// By how much each byte of input raises [`EXPANSION`].
pub const EXPANSION_PER_BYTE: usize = 64;

/// How many instructions and constants a function may have, beyond one for each of its bytes. Only aggregates can reach that.
pub const VALUES: usize = 1 << 20;

/// How long a chain of lexical scopes, or of inlined calls, may be in debug metadata.
pub const DEBUG_CHAIN: usize = 1 << 14;

/// How many parts an abbreviation of bitcode may have.
pub const ABBREVIATION: usize = 256;

/// The greatest alignment.
pub const ALIGNMENT: u64 = 1 << 31;

/// What is left of [`EXPANSION`].
#[derive(Default)]
pub(crate) struct Fuel(usize);

impl Fuel {
    pub fn for_input(bytes: usize) -> Self {
        Self(EXPANSION.saturating_add(bytes.saturating_mul(EXPANSION_PER_BYTE)))
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> raddle_base::Result<()> {
        let Some(left) = self.0.checked_sub(steps) else {
            refuse!("aggregates, constants or metadata expand to more than {EXPANSION} values");
        };
        self.0 = left;
        Ok(())
    }
}
