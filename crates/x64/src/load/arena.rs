//! Memory that code is added to while earlier code runs.
//!
//! An arena is one mapping, so all that is in it lies within the reach of all its code. It starts with data, which its
//! owner lays out. Each addition of code takes fresh pages, which are written and then made executable.

use std::ffi::{c_int, c_void};
use std::slice;

use raddle_base::Position;
use rustc_hash::FxHashMap;

use super::{__register_frame, PAGE, PROTECTIONS, link, part_of, plan};
use crate::image::{Image, SectionKind};

const SIZE: u64 = 1 << 30;

unsafe extern "C" {
    fn __deregister_frame(table: *const c_void);
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, state: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
}

/// Data and code. Dropping it unmaps both.
pub struct Arena {
    base: u64,
    /// Where the next code goes.
    end: u64,
    /// Where the code of each position starts, by rising address.
    origins: Vec<(u64, Position)>,
    /// The tables for unwinding. The system hears of one only when a stack is first walked.
    tables: Vec<u64>,
    registered: usize,
}

impl Arena {
    /// An arena with so many bytes of zeros for data.
    pub fn new(data: usize) -> Result<Self, String> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: A new mapping is nobody else's.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), SIZE as usize, libc::PROT_NONE, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(format!("cannot get memory for code: {}", std::io::Error::last_os_error()));
        }
        let (base, data) = (base.expose_provenance() as u64, (data as u64).next_multiple_of(PAGE));
        let arena = Self { base, end: base + data, origins: Vec::new(), tables: Vec::new(), registered: 0 };
        protect(base, data, PROTECTIONS[2]).map(|()| arena)
    }

    /// The start of the data.
    pub fn data(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.base as usize)
    }

    /// Adds images that have no variables, and gives the address of each one's first function.
    ///
    /// `known` has the addresses of what they declare. What it lacks is looked for in the process.
    pub fn add(&mut self, images: &[Image], known: &FxHashMap<String, u64>) -> Result<Vec<u64>, String> {
        assert!(
            images.iter().flat_map(|image| image.sections.items()).all(|it| part_of(it) < 2),
            "code has no variables"
        );
        let (mut plans, [.., size]) = plan(images, 16)?;
        let (start, size) = (self.end, size.next_multiple_of(PAGE));
        if start + size > self.base + SIZE {
            return Err("the memory for code is full".into());
        }
        self.end += size;
        protect(start, size, PROTECTIONS[2])?;
        // SAFETY: These pages are the arena's, are writable, and have not been used.
        let memory = unsafe { slice::from_raw_parts_mut(self.data().add((start - self.base) as usize), size as usize) };
        let mut entries = Vec::new();
        for (image, plan) in images.iter().zip(&mut plans) {
            plan.move_by(start);
            link(image, plan, known, memory)?;
            let address = |(section, offset)| plan.sections[section] + offset;
            let functions = image.symbols.items().iter().filter(|symbol| symbol.is_function);
            entries.extend(functions.filter_map(|symbol| symbol.place).map(address).take(1));
            for (symbol, origins) in &image.origins {
                let start = image.symbols[*symbol].place.map_or(0, address);
                self.origins.extend(origins.iter().map(|&(offset, position)| (start + u64::from(offset), position)));
            }
            let tables = image.sections.iter().filter(|(_, section)| section.kind == SectionKind::Unwinding);
            self.tables.extend(tables.map(|(id, _)| plan.sections[id]));
        }
        protect(start, size, PROTECTIONS[0]).map(|()| entries)
    }

    /// The positions of the calls in the arena that this thread is within: the innermost first, and no more than `most`.
    pub fn callers(&mut self, most: usize) -> Vec<Position> {
        struct Walk<'a>(&'a Arena, Vec<Position>, usize);
        extern "C" fn visit(context: *mut c_void, walk: *mut c_void) -> c_int {
            // SAFETY: The unwinder gives its own context, and the pointer that it was given.
            let (address, Walk(arena, found, most)) = unsafe { (_Unwind_GetIP(context), &mut *walk.cast::<Walk>()) };
            found.extend(arena.origin((address as u64).wrapping_sub(1)));
            (found.len() >= *most).into()
        }
        for &table in &self.tables[self.registered..] {
            // SAFETY: The table is complete, ends in zeros, and stays until it is deregistered.
            unsafe { __register_frame(table as *const c_void) };
        }
        self.registered = self.tables.len();
        let mut walk = Walk(self, Vec::new(), most);
        // SAFETY: The state outlives the walk.
        unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
        walk.1
    }

    fn origin(&self, address: u64) -> Option<Position> {
        let before = &self.origins[..self.origins.partition_point(|row| row.0 <= address)];
        before.last().map(|row| row.1).filter(|&position| position != Position::NONE && address < self.end)
    }
}

fn protect(start: u64, size: u64, protection: c_int) -> Result<(), String> {
    // SAFETY: The callers name pages of their arena that no running code is in.
    match unsafe { libc::mprotect(start as *mut c_void, size as usize, protection) } {
        0 => Ok(()),
        _ => Err(format!("cannot get memory for code: {}", std::io::Error::last_os_error())),
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: These tables were registered, and the mapping is the arena's.
        unsafe {
            self.tables[..self.registered].iter().rev().for_each(|&table| __deregister_frame(table as *const c_void));
            libc::munmap(self.data().cast(), SIZE as usize);
        }
    }
}
