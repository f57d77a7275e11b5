//! Takes the PTX out of a fat binary, as NVIDIA's `fatbinary` writes one.
//!
//! A header gives the size of the entries that follow it. Each entry has a header of its own, and then its contents.
//! The linker puts the fat binaries of a program behind a [`Wrapper`].

use std::io::Read;

use raddle_sim::Module;

use crate::image::{Linked, Refusal};
use crate::status::Status;

pub const MAGIC: &[u8] = b"\x50\xed\x55\xba";
pub const WRAPPER_MAGIC: &[u8] = b"\xb1\x43\x62\x46";

const HEADER_SIZE: usize = 16;
const PTX: u64 = 1;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;

/// `__fatBinC_Wrapper_t`.
#[repr(C)]
pub struct Wrapper {
    _magic: u32,
    version: u32,
    whole: *const u8,
    /// In version 2, the relocatable fat binaries that were linked into the whole, up to a null pointer.
    parts: *const *const u8,
}

/// The image that a fat binary or its wrapper stands for. `start` is the address of either.
pub unsafe fn read_at(name: &str, start: *const u8) -> Result<Linked, Refusal> {
    let mut linked = Linked::default();
    // SAFETY: the caller vouches for the wrapper, which does for what it points to. A header says how much follows it.
    unsafe {
        let whole = |start: *const u8| {
            let size = start.add(8).cast::<u64>().read_unaligned() as usize;
            std::slice::from_raw_parts(start, HEADER_SIZE + size)
        };
        let binaries = match std::slice::from_raw_parts(start, MAGIC.len()) {
            MAGIC => vec![start],
            _ => match start.cast::<Wrapper>().read_unaligned() {
                // What `nvlink` has linked is machine code alone.
                Wrapper { version: 2, parts, .. } if !parts.is_null() && !parts.read().is_null() => {
                    Vec::from_iter((0..).map(|index| parts.add(index).read()).take_while(|part| !part.is_null()))
                }
                Wrapper { whole, .. } => vec![whole],
            },
        };
        for binary in binaries {
            linked.add(&Module { name, text: &ptx(name, whole(binary))? });
        }
    }
    Ok(linked)
}

/// The PTX that a driver would pick: the newest that the device can run or, if all is newer, the oldest.
pub fn ptx(name: &str, binary: &[u8]) -> Result<String, Refusal> {
    let invalid = |problem| Refusal { status: Status::INVALID_IMAGE, message: format!("{name} {problem}") };
    let device = crate::device::compute_capability().map_or(0, |(major, minor)| u64::from(major * 10 + minor));
    let entries = entries(binary).ok_or_else(|| invalid("is a damaged fat binary"))?;
    let choices = entries.into_iter().filter(|entry| entry.kind == PTX);
    let entry = choices.min_by_key(|entry| (entry.sm > device, entry.sm.abs_diff(device)));
    let entry = entry.ok_or_else(|| Refusal::not_ptx(name, "a fat binary that was built with no `code=compute_NN`"))?;
    let mut bytes = Vec::new();
    if entry.flags & LZ4 != 0 {
        return Err(invalid("is compressed in a way that the simulator cannot read: leave out `--compress-mode`"));
    } else if entry.flags & ZSTD != 0 {
        let decoder = ruzstd::decoding::StreamingDecoder::new(entry.contents).ok();
        decoder.and_then(|mut it| it.read_to_end(&mut bytes).ok()).ok_or_else(|| invalid("is a damaged fat binary"))?;
    } else {
        bytes.extend(entry.contents);
    }
    bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    String::from_utf8(bytes).map_err(|_| invalid("has PTX that is not text in UTF-8"))
}

struct Entry<'a> {
    kind: u64,
    sm: u64,
    flags: u64,
    contents: &'a [u8],
}

fn entries(binary: &[u8]) -> Option<Vec<Entry<'_>>> {
    let number = |bytes: &[u8], at: usize, size: usize| {
        Some(bytes.get(at..at + size)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    };
    let (mut rest, mut entries) = (binary.get(HEADER_SIZE..)?.get(..number(binary, 8, 8)? as usize)?, Vec::new());
    while !rest.is_empty() {
        let (header, body) = rest.split_at_checked(number(rest, 4, 4)? as usize)?;
        let (contents, after) = body.split_at_checked(number(header, 8, 8)? as usize)?;
        let (kind, sm, flags) = (number(header, 0, 2)?, number(header, 28, 4)?, number(header, 40, 8)?);
        entries.push(Entry { kind, sm, flags, contents });
        rest = after;
    }
    Some(entries)
}
