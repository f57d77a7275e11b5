//! Checks at run time, on the host, that end the program with a place in the source.

use raddle_base::{Position, Source};

use crate::{Access, Block, Builder, Flags, Module, Opcode, Origin, Type, Value};

/// The checks of one function. All that fail go to one block, with an index into a table of places.
pub struct Faults {
    /// The places that a check may blame.
    pub places: Vec<Position>,
    block: Block,
    culprit: Value,
}

impl Faults {
    /// None yet.
    pub fn new(code: &mut Builder) -> Self {
        let block = code.add_block();
        Self { places: Vec::new(), block, culprit: code.add_phi(block, Type::I64, Origin::NONE) }
    }

    /// Goes on if a condition holds. If not, `culprit` computes the index of the place to blame.
    pub fn require(&self, code: &mut Builder, holds: Value, culprit: impl FnOnce(&mut Builder) -> Value) {
        let [next, fails] = [(); 2].map(|()| code.add_block());
        code.branch(holds, next, fails);
        code.go_to_end(fails);
        let culprit = culprit(code);
        code.add_incoming(self.culprit, fails, culprit);
        code.jump(self.block);
        code.go_to_end(next);
    }

    /// Fills the block. It writes `file:line:column: error: message` to standard error, and exits with 1.
    pub fn finish(self, code: &mut Builder, module: &mut Module, source: Source, message: &str) {
        code.go_to_end(self.block);
        let lines = source.lines();
        let places = self.places.iter().flat_map(|&position| <[u32; 2]>::from(lines.line_and_column(position)));
        let [file, message] = [source.name, message].map(|text| text.replace('%', "%%"));
        let format = format!("{file}:%u:%u: error: {message}\n\0").into_bytes();
        let [table, format] = [("places", places.flat_map(u32::to_le_bytes).collect()), ("format", format)]
            .map(|(name, bytes)| code.address(Type::PTR, module.add_data(name, bytes, None), 0));
        let row = code.binary_constant(Opcode::Shl, self.culprit, 3);
        let row = code.binary(Opcode::PtrAdd, table, row);
        let [line, column] = [0, 4].map(|offset| {
            let field = code.offset(row, offset, Flags::NONE);
            code.load(Type::I32, field, Access::aligned(1))
        });
        let (all_files, [failure, errors]) = (code.int(Type::I64, 0), [1, 2].map(|it| code.int(Type::I32, it)));
        code.call_library(module, "fflush", &[all_files], None);
        code.call_library(module, "dprintf", &[errors, format, line, column], Some(2));
        code.call_library(module, "exit", &[failure], None);
        code.unreachable();
    }
}
