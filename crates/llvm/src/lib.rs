//! Reads LLVM IR, as text or bitcode, from LLVM 7 to LLVM 22, and links modules.
//!
//! Two thin decoders, `text` and `bitcode`, stand on one shared layer. A decoder first indexes the top level of
//! its input into a `Unit`, and then spells each body out to `lower`, which alone makes values. So the two forms
//! of a module give the same IR, and bodies can be decoded in any order: on threads, or only on demand.
//!
//! Internal to raddle: its interface may change in any release.

#![forbid(unsafe_code)]

/// Returns an error that has no position yet. The decoder, which knows where it is, adds one.
macro_rules! refuse {
    ($($message:tt)*) => { raddle_base::bail!(raddle_base::Position::NONE, $($message)*) };
}

mod annotations;
mod attributes;
mod bitcode;
mod constants;
mod data_layout;
mod debug;
mod initializer;
mod library;
pub mod limits;
mod link;
mod lower;
mod tags;
mod text;
mod types;
mod unit;
mod variables;

use raddle_base::{Result, Source, parallel};
use raddle_ir::{Function, Module};

pub use library::Library;
pub use link::Linker;
use text::BodyEnds;
use unit::{Definition, Unit};

/// About how many bytes of input make one instruction, to judge whether threads are worth starting.
const BYTES_PER_INSTRUCTION: usize = 32;

/// Reads a module of text or bitcode, on up to `threads` threads. Its functions are verified and compact.
pub fn read(source: Source, threads: usize) -> Result<Module> {
    read_with(source, threads, false)
}

/// The same, with the variables that its debug metadata describes. They are kept in memory.
pub fn read_for_debugger(source: Source, threads: usize) -> Result<Module> {
    read_with(source, threads, true)
}

fn read_with(source: Source, threads: usize, is_for_debugger: bool) -> Result<Module> {
    let read = |ends| {
        let mut reader = Reader::new(source, ends)?;
        reader.unit.is_for_debugger = is_for_debugger;
        reader.read_all(source, threads)
    };
    match read(BodyEnds::Guessed) {
        // A wrong guess always ends in an error, and perhaps in a misleading one.
        Err(_) if !bitcode::is_bitcode(source.bytes) => read(BodyEnds::Scanned),
        result => result,
    }
}

/// A module whose top level is known, and whose bodies are not decoded yet. It does not hold the input.
struct Reader {
    unit: Unit,
    decoder: Decoder,
}

enum Decoder {
    Text(text::Index),
    Bitcode(Box<bitcode::Index>),
}

/// What one thread keeps from body to body.
struct Worker<'a> {
    lower: lower::Scratch,
    text: text::Scratch<'a>,
    bitcode: bitcode::Scratch,
}

impl Reader {
    fn new(source: Source, ends: BodyEnds) -> Result<Self> {
        if bitcode::is_bitcode(source.bytes) {
            bitcode::index(source).map(|(unit, index)| Self { unit, decoder: Decoder::Bitcode(index.into()) })
        } else {
            text::index(source, ends).map(|(unit, index)| Self { unit, decoder: Decoder::Text(index) })
        }
    }

    fn read_all(self, source: Source, threads: usize) -> Result<Module> {
        let threads = parallel::threads_for(source.bytes.len() / BYTES_PER_INSTRUCTION, threads);
        let definitions = self.unit.definitions.iter();
        let bodies = if self.unit.is_for_debugger {
            // One worker gathers the types of all functions.
            let mut worker = None;
            let bodies = definitions.map(|definition| self.body(source, definition, &mut worker)).collect();
            worker.into_iter().for_each(|worker| worker.lower.source_types.finish());
            bodies
        } else {
            parallel::map(threads, definitions.collect(), |worker, definition| self.body(source, definition, worker))
        };
        let mut module = self.unit.module;
        for (definition, body) in self.unit.definitions.iter().zip(bodies) {
            module.bodies[definition.symbol] = Some(body?);
        }
        Ok(module)
    }

    fn body<'a>(
        &self,
        source: Source<'a>,
        definition: &Definition,
        worker: &mut Option<Worker<'a>>,
    ) -> Result<Function> {
        let unit = &self.unit;
        let worker = worker.get_or_insert_with(|| Worker {
            lower: lower::Scratch::new(unit),
            text: Default::default(),
            bitcode: Default::default(),
        });
        let form = (definition.body.forwards_to, &self.decoder);
        let body = lower::function(unit, definition, &mut worker.lower, |lowering| match form {
            (Some(target), _) => lowering.forward_to(target),
            (None, Decoder::Text(index)) => index.body(source, definition, lowering, &mut worker.text),
            (None, Decoder::Bitcode(index)) => index.body(source, definition, lowering, &mut worker.bitcode),
        });
        let symbol = &unit.module.symbols[definition.symbol];
        body.map_err(|error| error.or_at(symbol.position).in_function(&symbol.name))
    }
}
