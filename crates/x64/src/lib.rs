//! The x86-64 back end, for Linux: from SSA to an object file, or into memory.
//!
//! ```text
//! legalize ─► select ─► schedule ─► allocate ─► emit ─► image ─► ELF, or a loaded program
//! └────────────── each function apart ──────────────┘
//! ```
//!
//! It uses SSE2 and the x87, which every such processor has, and AVX2 on request. All code is position-independent.
//!
//! Internal to raddle: its interface may change in any release.

mod abi;
mod allocate;
mod assembler;
mod branches;
mod emit;
mod image;
mod legalize;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub mod load;
mod machine;
mod registers;
mod runtime;
mod schedule;
mod select;
mod simd;
#[cfg(test)]
mod sketch;
mod verify;

use raddle_base::{Result, View, parallel};
use raddle_ir::{Function, Linkage, Module, SymbolId, Symbols};

pub use image::Image;
pub use image::listing::Listing;
pub use simd::Vectors;

/// How to compile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether to spend time on branches, registers and the order of blocks.
    pub optimizes: bool,
    /// What the code will become part of.
    pub destination: Destination,
    /// The vector instructions that it may use.
    pub vectors: Vectors,
    /// Whether every function keeps its frame in `rbp`.
    pub keeps_frame_pointer: bool,
    /// Whether the image says which position of the input each instruction came from.
    pub keeps_origins: bool,
    /// Whether to check the machine code, and the places of its values.
    pub verifies: bool,
    /// The most threads to use.
    pub threads: usize,
}

/// What code will become part of. That decides how it reaches symbols.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Destination {
    /// A program, whose own definitions nothing replaces.
    #[default]
    Executable,
    /// A shared library, or a program.
    Library,
    /// This process.
    Memory,
}

/// What compiling one function needs to know of the rest.
struct Context<'a> {
    options: &'a Options,
    symbols: &'a Symbols,
    /// The symbols that lie at a fixed distance from the code.
    near: View<SymbolId>,
    assembler: select::Assembler,
}

/// The arrays that one thread reuses from function to function.
#[derive(Default)]
struct Scratch {
    code: machine::Code,
    selection: select::Tables,
    scheduler: schedule::Scheduler,
    assignment: allocate::Assignment,
    buffer: emit::Buffer,
}

/// Compiles a module, and takes its bodies.
pub fn compile(module: &mut Module, options: &Options) -> Result<Image> {
    let is_here = |id| module.defines(id) && module.symbols[id].linkage != Linkage::AvailableExternally;
    let defined = View::from_fn(module.symbols.len(), is_here);
    let near = View::from_fn(module.symbols.len(), |id| {
        let symbol = &module.symbols[id];
        match defined.contains(id) {
            true if symbol.linkage == Linkage::Internal || options.destination != Destination::Library => true,
            is_defined => symbol.is_hidden() && (is_defined || symbol.linkage != Linkage::Weak),
        }
    });
    let bodies = Vec::from_iter(defined.iter().filter_map(|id| Some((id, module.bodies[id].take()?))));
    let threads = parallel::threads_for(bodies.iter().map(|it| it.1.value_count()).sum(), options.threads);
    let context = Context { options, symbols: &module.symbols, near, assembler: select::Assembler::default() };
    let compiled = parallel::map(threads, bodies, |scratch: &mut Scratch, (id, mut body)| {
        let symbol = &context.symbols[id];
        let blob = function(&mut body, &context, scratch);
        blob.map(|blob| (id, blob)).map_err(|error| error.or_at(symbol.position).in_function(&symbol.name))
    });
    Image::new(module, &defined, compiled.into_iter().collect::<Result<_>>()?, &context)
}

/// Rewrites the operations that the machine lacks, as [`compile`] would.
pub fn legalize(module: &mut Module, vectors: Vectors) -> Result<()> {
    module.bodies.items_mut().iter_mut().flatten().try_for_each(|body| legalize::function(body, vectors).map(drop))
}

fn function(function: &mut Function, context: &Context, scratch: &mut Scratch) -> Result<emit::Blob> {
    let Scratch { code, selection, scheduler, assignment, buffer } = scratch;
    let mut cfg = legalize::function(function, context.options.vectors)?;
    if context.options.optimizes && branches::split(function) {
        cfg = raddle_ir::cfg::Cfg::new(function);
    }
    let estimate = context.options.optimizes.then(|| raddle_analysis::Frequencies::new(function, &cfg));
    let order = estimate.as_ref().map_or(cfg.order(), |estimate| &estimate.order);
    select::function(function, order, estimate.as_ref(), context, selection, code)?;
    if context.options.optimizes {
        scheduler.run(code);
    }
    if context.options.verifies {
        verify::code(code)?;
    }
    allocate::registers(code, context.options.optimizes, assignment);
    if context.options.verifies {
        verify::assignment(code, assignment)?;
    }
    emit::function(function, code, assignment, context.options, buffer)
}
