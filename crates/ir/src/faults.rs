//! Checks at run time, on the host, that end the program with a place in the source.

use raddle_base::{Position, Source};
use rustc_hash::FxHashMap;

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
        let (lines, file) = (source.lines(), source.name);
        let places = self.places.iter().map(|&position| lines.line_and_column(position));
        report(
            code,
            module,
            &Vec::from_iter(places.map(|(line, column)| Blame { file, line, column, message })),
            self.culprit,
        );
    }
}

/// What a failed check says.
pub(crate) struct Blame<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
    pub message: &'a str,
}

/// Ends the block, and the program, with the message that an `i64` picks.
pub(crate) fn report(code: &mut Builder, module: &mut Module, blames: &[Blame], index: Value) {
    let (mut texts, mut known) = (b"%s:%u:%u: error: %s\n\0".to_vec(), FxHashMap::default());
    let mut offset = |text| {
        *known.entry(text).or_insert_with_key(|text: &&str| {
            texts.extend(text.bytes().chain([0]));
            (texts.len() - text.len() - 1) as u32
        })
    };
    let rows = Vec::from_iter(
        blames
            .iter()
            .flat_map(|it| [offset(it.file), it.line, it.column, offset(it.message)])
            .flat_map(u32::to_le_bytes),
    );
    let [rows, texts] = [rows, texts]
        .map(|bytes| code.address(Type::PTR, module.add_data(&module.fresh_name("faults"), bytes, None), 0));
    let row = code.binary_constant(Opcode::Shl, index, 4);
    let row = code.binary(Opcode::PtrAdd, rows, row);
    let [file, line, column, message] = [0, 4, 8, 12].map(|offset| {
        let field = code.offset(row, offset, Flags::NONE);
        code.load(Type::I32, field, Access::aligned(1))
    });
    let [file, message] = [file, message].map(|offset| {
        let offset = code.cast(Opcode::ZExt, offset, Type::I64);
        code.binary(Opcode::PtrAdd, texts, offset)
    });
    let (all_files, [failure, errors]) = (code.int(Type::I64, 0), [1, 2].map(|it| code.int(Type::I32, it)));
    code.call_library(module, "fflush", &[all_files], None);
    code.call_library(module, "dprintf", &[errors, texts, file, line, column, message], Some(2));
    code.call_library(module, "_exit", &[failure], None);
    code.unreachable();
}
