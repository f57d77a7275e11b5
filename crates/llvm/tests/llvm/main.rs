//! The readers and the linker, before LLVM and on damaged input.

mod damage;
mod errors;
mod linking;
mod meaning;
mod structure;

use raddle_base::{Source, Sources};
use raddle_ir::{Function, Module, print};

const PROGRAM: &str = include_str!("modules/program.ll");
const KERNEL: &str = include_str!("modules/kernel.ll");
const TYPED: &str = include_str!("modules/typed.ll");
const TYPED_BITCODE: &[u8] = include_bytes!("modules/typed.bc");

/// The module, or its error as `line:column: message`.
fn try_read(input: impl AsRef<[u8]>) -> Result<Module, String> {
    let mut sources = Sources::default();
    raddle_llvm::read(sources.add("input", input.as_ref()).unwrap(), 1).map_err(|error| {
        let place = sources.place(error.position()).unwrap_or_else(|| panic!("`{error}` has no position"));
        place.line_and_column.map_or(error.to_string(), |(line, column)| format!("{line}:{column}: {error}"))
    })
}

#[track_caller]
fn read(input: impl AsRef<[u8]>) -> Module {
    try_read(input).unwrap_or_else(|error| panic!("{error}"))
}

/// Reads a text, and checks that its bitcode gives the same.
#[track_caller]
fn read_both_forms(text: &str) -> Module {
    let module = read(text);
    assert_same(&module, &read(raddle_judges::to_bitcode(text)));
    module
}

#[track_caller]
fn assert_same(first: &Module, second: &Module) {
    let [first, second] = [first, second].map(print::module);
    first.lines().zip(second.lines()).for_each(|(first, second)| assert_eq!(first, second));
    assert_eq!(first.len(), second.len());
}

fn body<'a>(module: &'a Module, name: &str) -> &'a Function {
    module.bodies[module.find(name).unwrap()].as_ref().unwrap()
}

fn detached(bytes: &[u8]) -> Source<'_> {
    Source::detached("input", bytes)
}
