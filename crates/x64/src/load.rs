//! Links images within this process, and runs them.
//!
//! Memory is written first, and made executable after: it is never both.

#![allow(unsafe_code, reason = "it maps memory, and calls what it has put there")]

mod arena;
mod process;

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use raddle_base::Table;
use raddle_ir::{Linkage, SymbolId};
use rustc_hash::FxHashMap;

use crate::image::{Form, Image, Section, SectionId, SectionKind, Target};
use crate::machine::Reach;
pub use arena::Arena;
pub use process::{Child, SmallPages, shared_words};

const PAGE: u64 = 4096;
/// Code, what is only read, and what is written.
const PROTECTIONS: [c_int; 3] =
    [libc::PROT_READ | libc::PROT_EXEC, libc::PROT_READ, libc::PROT_READ | libc::PROT_WRITE];
/// `jmp [rip + distance]`, with its padding.
const STUB: [u8; 8] = [0xff, 0x25, 0, 0, 0, 0, 0xcc, 0xcc];
/// `push rax; call rcx; pop rcx; ret`. With no unwind table, it ends the unwinding of `pthread_exit` short of Rust's frames.
const ENTRY: [u8; 5] = [0x50, 0xff, 0xd1, 0x59, 0xc3];

type Entry = extern "C" fn(c_int, *const *const c_char, *const *const c_char, u64) -> c_int;

unsafe extern "C" {
    static environ: *const *const c_char;
    fn at_quick_exit(function: extern "C" fn()) -> c_int;
    fn __register_frame(table: *const c_void);
}

/// A program in memory. It stays there as long as the process, which may hold pointers into it.
pub struct Loaded {
    entry: u64,
    /// The address of each name that an image exports.
    exports: FxHashMap<String, u64>,
    /// The functions to call before `main`, and those to call at the exit, in the order of their priorities.
    constructors: Vec<u64>,
    destructors: Vec<u64>,
}

/// Where the parts of one image lie.
struct Plan {
    sections: Table<SectionId, u64>,
    /// A stub and a word for each symbol.
    stubs: u64,
    words: u64,
}

impl Plan {
    fn move_by(&mut self, base: u64) {
        self.sections.items_mut().iter_mut().chain([&mut self.stubs, &mut self.words]).for_each(|it| *it += base);
    }
}

/// Makes the symbols of a shared library available to programs that are loaded later.
pub fn open_library(path: &str) -> Result<(), String> {
    let name = CString::new(path).map_err(|error| error.to_string())?;
    // SAFETY: The name ends in a zero, and so does a message. The user has asked for this library's code to run.
    unsafe {
        match libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL).is_null() {
            true => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()),
            false => Ok(()),
        }
    }
}

/// Loads images that were compiled for [`Destination::Memory`](crate::Destination::Memory). `known` has the
/// addresses of more symbols.
pub fn load(images: &[Image], known: FxHashMap<String, u64>) -> Result<Loaded, String> {
    let (mut plans, ends) = plan(images, PAGE)?;
    let memory = map(ends[2])?;
    let base = memory.as_ptr() as u64;
    memory[..ENTRY.len()].copy_from_slice(&ENTRY);
    plans.iter_mut().for_each(|plan| plan.move_by(base));
    let mut exports = exports(images, &plans)?;
    exports.extend(known);
    for (image, plan) in images.iter().zip(&plans) {
        link(image, plan, &exports, memory)?;
    }
    let listed = |prefix: &str| {
        let all = images
            .iter()
            .zip(&plans)
            .flat_map(|(image, plan)| image.sections.items().iter().zip(plan.sections.items()));
        let mut lists = Vec::from_iter(all.filter(|(section, _)| section.name.starts_with(prefix)));
        lists.sort_by_key(|(section, _)| (section.name == prefix, &section.name));
        let words = lists
            .into_iter()
            .flat_map(|(section, start)| memory[(start - base) as usize..][..section.size as usize].as_chunks().0);
        Vec::from_iter(words.map(|&word| u64::from_le_bytes(word)))
    };
    let loaded =
        Loaded { entry: base, exports, constructors: listed(".init_array"), destructors: listed(".fini_array") };
    for ((start, end), protection) in [0, ends[0]].into_iter().zip(ends).zip(PROTECTIONS) {
        // SAFETY: These pages are of the new mapping, which is not written again from here.
        if unsafe { libc::mprotect((base + start) as *mut c_void, (end - start) as usize, protection) } != 0 {
            return Err(format!("cannot make memory executable: {}", std::io::Error::last_os_error()));
        }
    }
    for (image, plan) in images.iter().zip(&plans) {
        for (id, _) in image.sections.iter().filter(|(_, section)| section.kind == SectionKind::Unwinding) {
            // SAFETY: The table is complete, ends in zeros, and is never freed.
            unsafe { __register_frame(plan.sections[id] as *const c_void) };
        }
    }
    Ok(loaded)
}

/// The offsets of everything, and where the memory of each protection ends: at a multiple of `granule`.
fn plan(images: &[Image], granule: u64) -> Result<(Vec<Plan>, [u64; 3]), String> {
    let new = |image: &Image| Plan { sections: Table::filled(image.sections.len(), 0), stubs: 0, words: 0 };
    let (mut plans, mut end) = (Vec::from_iter(images.iter().map(new)), ENTRY.len() as u64);
    let ends = [0, 1, 2].map(|part| {
        for (image, plan) in images.iter().zip(&mut plans) {
            let mut take = |size: u64, align: u32| {
                end = end.next_multiple_of(align.into()) + size;
                end - size
            };
            for (id, section) in image.sections.iter().filter(|(_, section)| part_of(section) == part) {
                plan.sections[id] = take(section.size + 4, section.align);
            }
            if let Some(table) = [&mut plan.stubs, &mut plan.words].into_iter().nth(part) {
                *table = take(8 * image.symbols.len() as u64, 8);
            }
        }
        end = end.next_multiple_of(granule);
        end
    });
    let is_placeable = images.iter().flat_map(|image| image.sections.items()).all(|it| u64::from(it.align) <= PAGE);
    match end < 1 << 31 && is_placeable {
        true => Ok((plans, ends)),
        false => Err("a program in memory may take up to two gigabytes, and align to a page at most".into()),
    }
}

fn part_of(section: &Section) -> usize {
    match section.kind {
        SectionKind::Code => 0,
        SectionKind::Constants | SectionKind::Addresses | SectionKind::Unwinding | SectionKind::Debug => 1,
        _ => 2,
    }
}

fn map(size: u64) -> Result<&'static mut [u8], String> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: A new mapping is zeros, is nobody else's, and is never unmapped.
    unsafe {
        match libc::mmap(std::ptr::null_mut(), size as usize, PROTECTIONS[2], flags, -1, 0) {
            libc::MAP_FAILED => Err(format!("cannot get memory for the program: {}", std::io::Error::last_os_error())),
            start => Ok(std::slice::from_raw_parts_mut(start.cast(), size as usize)),
        }
    }
}

fn exports(images: &[Image], plans: &[Plan]) -> Result<FxHashMap<String, u64>, String> {
    let all = images.iter().zip(plans).flat_map(|(image, plan)| image.symbols.items().iter().map(move |it| (it, plan)));
    let visible = all.filter(|(symbol, _)| symbol.linkage != Linkage::Internal);
    let mut defined =
        Vec::from_iter(visible.filter_map(|(it, plan)| it.place.map(|at| (it, plan.sections[at.0] + at.1))));
    // The first of a name wins: a strong one, or else the largest tentative one, or else the first.
    defined
        .sort_by_key(|(it, _)| (it.is_weak(), std::cmp::Reverse((it.linkage == Linkage::Common).then_some(it.size))));
    let mut exports = FxHashMap::default();
    for (symbol, address) in defined {
        if *exports.entry(symbol.name.clone()).or_insert(address) != address && !symbol.is_weak() {
            return Err(format!("`{}` is defined twice", symbol.name.escape_debug()));
        }
    }
    Ok(exports)
}

/// Copies an image's sections to their places, and fills in its addresses.
fn link(image: &Image, plan: &Plan, exports: &FxHashMap<String, u64>, memory: &mut [u8]) -> Result<(), String> {
    let base = memory.as_ptr() as u64;
    let mut write = |at: u64, bytes: &[u8]| memory[(at - base) as usize..][..bytes.len()].copy_from_slice(bytes);
    let mut addresses = Table::<SymbolId, Option<u64>>::filled(image.symbols.len(), None);
    for (id, section) in image.sections.iter() {
        write(plan.sections[id], &section.bytes);
        for relocation in &section.relocations {
            let (at, target) = (plan.sections[id] + relocation.offset, relocation.target);
            let target = match (target, relocation.form) {
                (Target::Section(section), _) => plan.sections[section],
                (Target::Symbol(symbol), form) => {
                    let address = addresses[symbol].map_or_else(|| resolve(image, plan, exports, symbol), Ok)?;
                    let [stub, word] = [plan.stubs, plan.words].map(|table| table + 8 * u64::from(symbol.0));
                    if addresses[symbol].replace(address).is_none() {
                        write(word, &address.to_le_bytes());
                        write(stub, &STUB);
                        write(stub + 2, &((word - stub - 6) as u32).to_le_bytes());
                    }
                    match form {
                        Form::Relative(Reach::Indirect) => word,
                        Form::Relative(Reach::Call) if address.abs_diff(at) >= 1 << 30 => stub,
                        Form::Relative(_) if address.abs_diff(at) >= 1 << 31 => {
                            return Err(undefined(&image.symbols[symbol].name));
                        }
                        _ => address,
                    }
                }
            };
            let target = target.wrapping_add_signed(relocation.addend);
            match relocation.form {
                Form::InThread => unreachable!("code in memory has no debug information"),
                Form::Absolute(size) => write(at, &target.to_le_bytes()[..size.into()]),
                Form::Relative(_) => write(at, &target.wrapping_sub(at).to_le_bytes()[..4]),
            }
        }
    }
    Ok(())
}

fn resolve(image: &Image, plan: &Plan, exports: &FxHashMap<String, u64>, id: SymbolId) -> Result<u64, String> {
    let symbol = &image.symbols[id];
    let own = symbol
        .place
        .filter(|_| symbol.linkage == Linkage::Internal)
        .map(|(section, offset)| plan.sections[section] + offset);
    let found = own.or_else(|| exports.get(&symbol.name).copied());
    let found = found.or_else(|| (!symbol.is_thread_local).then(|| in_process(&symbol.name)).flatten());
    found.or(symbol.is_weak().then_some(0)).ok_or_else(|| undefined(&symbol.name))
}

fn undefined(name: &str) -> String {
    format!("`{}` is not defined: add the file that has it, or its library with -l", name.escape_debug())
}

fn in_process(name: &str) -> Option<u64> {
    // The C library leaves these to be linked into each program.
    let address = match name {
        "atexit" => libc::atexit as *const (),
        "at_quick_exit" => at_quick_exit as *const (),
        "pthread_atfork" => libc::pthread_atfork as *const (),
        // SAFETY: The name ends in a zero.
        _ => unsafe { libc::dlsym(libc::RTLD_DEFAULT, CString::new(name).ok()?.as_ptr()) as *const () },
    };
    (!address.is_null()).then_some(address as u64)
}

impl Loaded {
    /// Runs the program as if it were this process, and ends that as it ends. It comes back only with no `main`.
    pub fn run(self, arguments: &[CString]) -> String {
        let Some(&main) = self.exports.get("main") else { return "the program has no function `main`".into() };
        let list = Vec::from_iter(arguments.iter().map(|it| it.as_ptr()).chain([std::ptr::null()]));
        // SAFETY: The user has asked for this code to run, and it may do whatever C may.
        unsafe {
            // Rust ignores this signal, and C programs count on it.
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            for signal in [libc::SIGSEGV, libc::SIGBUS] {
                libc::signal(signal, libc::SIG_DFL);
            }
            let entry = std::mem::transmute::<u64, Entry>(self.entry);
            let call = |address| entry(arguments.len() as c_int, list.as_ptr(), environ, address);
            for destructor in self.destructors {
                libc::atexit(std::mem::transmute::<u64, extern "C" fn()>(destructor));
            }
            self.constructors.into_iter().for_each(|constructor| _ = call(constructor));
            libc::exit(call(main))
        }
    }
}
