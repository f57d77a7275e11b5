//! What clients hand over as code: PTX, a fat binary, or what our linker makes of several pieces of it in place of a cubin.
//!
//! A linked image is text, since `cuModuleLoadData` is told no size. After its first line, each piece is a line with
//! the lengths of its name and of its PTX, and then those two.

use std::fmt::Write;

use raddle_sim::{Device, Module, Program};

use crate::fat;
use crate::status::Status;

const SIGNATURE: &str = "raddle linked PTX, version ";
const VERSION: &str = "1";

/// Why code was not loaded.
pub struct Refusal {
    pub status: Status,
    pub message: String,
}

impl Refusal {
    pub fn not_ptx(name: &str, format: &str) -> Self {
        let message = format!("{name} is {format}, and the simulator runs only PTX");
        Self { status: Status::NO_BINARY_FOR_GPU, message }
    }

    pub fn invalid_ptx(error: raddle_sim::LoadError) -> Self {
        Self { status: Status::INVALID_PTX, message: error.to_string() }
    }
}

/// Loads an image.
pub fn load(device: &Device, name: &str, image: &[u8]) -> Result<Program, Refusal> {
    with_pieces(name, image, |pieces| device.load(pieces))?.map_err(Refusal::invalid_ptx)
}

/// Does some work with the pieces of PTX in an image.
pub fn with_pieces<T>(name: &str, image: &[u8], work: impl FnOnce(&[Module]) -> T) -> Result<T, Refusal> {
    match image {
        [0x7f, b'E', b'L', b'F', ..] => Err(Refusal::not_ptx(name, "a cubin or an object file")),
        _ if image.starts_with(fat::MAGIC) => Ok(work(&[Module { name, text: &fat::ptx(name, image)? }])),
        _ => Ok(work(&unpack(name, image)?)),
    }
}

/// The pieces of an image that is text, which ends at its first NUL.
fn unpack<'a>(name: &'a str, image: &'a [u8]) -> Result<Vec<Module<'a>>, Refusal> {
    let invalid = |problem| Refusal { status: Status::INVALID_IMAGE, message: format!("{name} {problem}") };
    let text = image.split(|&byte| byte == 0).next().unwrap_or_default();
    let text = str::from_utf8(text).map_err(|_| invalid("is not PTX: it is not text in UTF-8"))?;
    match text.strip_prefix(SIGNATURE).map(|rest| rest.split_once('\n')) {
        None => Ok(vec![Module { name, text }]),
        Some(Some((VERSION, rest))) => pieces(rest).ok_or_else(|| invalid("is damaged")),
        Some(_) => Err(invalid("was linked by another version of raddle")),
    }
}

fn pieces(mut rest: &str) -> Option<Vec<Module<'_>>> {
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let (lengths, body) = rest.split_once('\n')?;
        let (name_length, text_length) = lengths.split_once(' ')?;
        let (name, body) = body.split_at_checked(name_length.parse().ok()?)?;
        let (text, body) = body.split_at_checked(text_length.parse().ok()?)?;
        pieces.push(Module { name, text });
        rest = body;
    }
    Some(pieces)
}

/// A linked image, without its final NUL.
pub struct Linked(pub String);

impl Default for Linked {
    fn default() -> Self {
        Self(format!("{SIGNATURE}{VERSION}\n"))
    }
}

impl Linked {
    pub fn add(&mut self, Module { name, text }: &Module<'_>) {
        let _ = write!(self.0, "{} {}\n{name}{text}", name.len(), text.len());
    }
}
