//! The decoder of LLVM's bitcode.
//!
//! The first pass reads the module's block, and steps over the block of each function by its length.

mod attributes;
mod body;
mod codes;
mod constants;
mod metadata;
mod module;
mod stream;
mod types;

use std::ops::Range;

use raddle_base::{Result, Source};

pub use body::Scratch;

use crate::constants::Operand;
use crate::unit::Unit;
use codes::block;
use stream::{Block, BlockInfo, Entry, Extent, Record, damaged};

const MAGIC: &[u8] = b"BC\xc0\xde";
/// It starts a header that says where in the file the bitcode is.
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// What the numbers in a function's block refer to.
#[derive(Default)]
pub struct Index {
    /// Where in the input the stream is. All other offsets are within that.
    stream: Range<usize>,
    info: BlockInfo,
    types: types::TypeTable,
    attributes: attributes::Lists,
    /// The globals, and then the module's constants.
    values: Vec<Operand>,
    metadata: metadata::Metadata,
    scope_names: Vec<Vec<u8>>,
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// Reads the top level of the first module in a file.
pub fn index(source: Source) -> Result<(Unit, Index)> {
    let read = || {
        let stream = unwrap(source.bytes).ok_or_else(|| damaged("its wrapper points to no bitcode"))?;
        let bytes = &source.bytes[stream.clone()];
        let (module, strings) = find_module(bytes)?;
        module::read(bytes, &module, strings, source.whole(), Index { stream, ..Index::default() })
    };
    read().map_err(|error| error.or_at(source.whole()))
}

fn unwrap(bytes: &[u8]) -> Option<Range<usize>> {
    if bytes.starts_with(MAGIC) {
        return Some(0..bytes.len());
    }
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let stream = word(8)?..word(8)?.checked_add(word(12)?)?;
    bytes.get(stream.clone())?.starts_with(MAGIC).then_some(stream)
}

/// The block of the module, and the names of its globals. Older bitcode has those within the module.
fn find_module(bytes: &[u8]) -> Result<(Extent, &[u8])> {
    /// No block is shorter. Fewer bits than this are padding.
    const LEAST_BLOCK_BITS: usize = 96;
    let mut file = Block::bare(bytes, &Extent { id: u64::MAX, width: 2, bytes: MAGIC.len()..bytes.len() });
    let (mut record, mut module, mut strings) = (Record::default(), None, &[][..]);
    while file.bits_left() >= LEAST_BLOCK_BITS
        && let Entry::Block(extent) = file.next(&mut record)?
    {
        if extent.id == block::STRINGS && module.is_some() {
            Block::bare(bytes, &extent).next_record(&mut record)?;
            strings = &bytes[record.blob];
            break;
        }
        module = module.or((extent.id == block::MODULE).then_some(extent));
    }
    Ok((module.ok_or_else(|| damaged("it holds no module"))?, strings))
}
