//! The linker, which gathers PTX into one image, and the log that it shares with the loading of modules.

use std::ffi::{CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use raddle_sim::Device;

use crate::boundary::{Out, Text, items, items_mut, write_text};
use crate::driver::{Driver, Handle};
use crate::image::{self, Linked, Refusal};
use crate::report;
use crate::status::{Result, Status};

pub struct Linker {
    log: Log,
    pieces: Linked,
    /// The client reads this until the linker is destroyed.
    image: CString,
}

entry_points!(
    fn cuLinkCreate_v2(count: u32, options: *const u32, values: *mut usize, linker: Out<Handle>) -> Result {
        // SAFETY: the options are valid for the life of the linker.
        let log = unsafe { Log::new(count, options, values) }?;
        linker.make(|| Ok(Driver::lock()?.linkers.add(Linker { log, pieces: Linked::default(), image: c"".into() })))
    }

    /// The options that follow tune machine code.
    fn cuLinkAddData_v2(linker: Handle, kind: u32, data: *const u8, size: usize, name: Text) -> Result {
        // SAFETY: the data has that size.
        add(linker, kind, &name.get().unwrap_or("<unnamed>".into()), unsafe { items(data, size) }?)
    }

    fn cuLinkAddFile_v2(linker: Handle, kind: u32, path: Text) -> Result {
        add(linker, kind, &path.get()?, &read_file(&path)?)
    }

    fn cuLinkComplete(linker: Handle, image: Out<*const c_char>, size: Out<usize>) -> Result {
        let mut driver = Driver::lock()?;
        let linker = driver.linkers.get(linker)?;
        check(&linker.pieces).map_err(|refusal| linker.log.refuse(refusal))?;
        linker.image = CString::new(linker.pieces.0.as_str()).map_err(|_| Status::INVALID_IMAGE)?;
        size.offer(linker.image.as_bytes_with_nul().len());
        image.set(linker.image.as_ptr())
    }

    fn cuLinkDestroy(linker: Handle) -> Result {
        Driver::lock()?.linkers.remove(linker).map(drop)
    }
);

pub fn read_file(path: &Text) -> Result<Vec<u8>> {
    std::fs::read(OsStr::from_bytes(path.bytes()?)).map_err(|_| Status::FILE_NOT_FOUND)
}

/// Adds an input of some `CUjitInputType`.
fn add(linker: Handle, kind: u32, name: &str, data: &[u8]) -> Result {
    let mut driver = Driver::lock()?;
    let linker = driver.linkers.get(linker)?;
    let added = match kind {
        0..=3 => image::with_pieces(name, data, |pieces| pieces.iter().for_each(|piece| linker.pieces.add(piece))),
        // An archive has only machine code. The usual one is the device runtime, whose functions for cooperative groups
        // the simulator has built in. A call of any other is an undefined function.
        4 => Ok(()),
        5 => Err(Refusal::not_ptx(name, "LTO-IR")),
        _ => return Err(Status::INVALID_VALUE),
    };
    added.map_err(|refusal| linker.log.refuse(refusal))
}

/// Finds undefined functions, and instructions that the simulator lacks, while there is a log to name them in.
fn check(pieces: &Linked) -> std::result::Result<(), Refusal> {
    let program = image::load(&Device::new(), "the linked image", pieces.0.as_bytes())?;
    program.kernel_names().try_for_each(|name| program.kernel(name).map(drop)).map_err(Refusal::invalid_ptx)
}

/// The client's buffer for errors. Where there is none, they go to standard error.
#[derive(Default)]
pub struct Log {
    buffer: usize,
    capacity: usize,
    /// The address of the option's value that takes the length written.
    length_at: usize,
}

impl Log {
    /// Reads `CUjit_option`s, and empties the logs. The arrays have `count` items, and outlive the result with their
    /// buffers. Options that tune machine code are ignored.
    pub unsafe fn new(count: u32, options: *const u32, values: *mut usize) -> Result<Self> {
        let (mut information, mut errors) = (Self::default(), Self::default());
        // SAFETY: the arrays have `count` items.
        let pairs = unsafe { items(options, count as usize)?.iter().zip(items_mut(values, count as usize)?) };
        for (option, value) in pairs {
            let log = if *option < 5 { &mut information } else { &mut errors };
            match option {
                3 | 5 => log.buffer = *value,
                4 | 6 => {
                    (log.capacity, log.length_at) = (*value as u32 as usize, (&raw mut *value).expose_provenance())
                }
                _ => {}
            }
        }
        information.write("");
        errors.write("");
        Ok(errors)
    }

    pub fn refuse(&self, Refusal { status, message }: Refusal) -> Status {
        if self.write(&message) { status } else { report::complain(status, &message) }
    }

    fn write(&self, text: &str) -> bool {
        let exists = self.buffer != 0 && self.capacity != 0;
        if exists {
            // SAFETY: the client keeps the buffer and the options valid, as `new` asks.
            unsafe {
                let buffer = std::slice::from_raw_parts_mut(self.buffer as *mut u8, self.capacity);
                (self.length_at as *mut usize).write(write_text(text, buffer));
            }
        }
        exists
    }
}
