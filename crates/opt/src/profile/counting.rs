//! Counts how often each block runs.
//!
//! A program for a CPU appends its counts to a file as it exits, in one write for each module. So runs and modules add up, and
//! processes that end together do not mix their lines. A kernel leaves them in a variable.

use std::sync::Arc;

use raddle_base::Result;
use raddle_ir::{
    Access, Block, Builder, Function, Inlining, IntPredicate, Module, Opcode, Origin, Signature, Startup, SymbolId,
    Type, Value, cfg,
};

use super::{FILE, HEADER, VERSION, key, shape};
use crate::code;
use crate::manager::pass::ModuleContext;

const COUNTERS: &str = "__raddle_blocks";
/// The most that a count takes as text, with its space.
const COUNT_BYTES: usize = 21;
/// `O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC`, on Linux.
const APPEND: i64 = 0o2002101;

/// The counters of one function. They follow those of the function before it.
#[derive(Debug)]
pub struct Record {
    /// Its line in a profile, up to the counts.
    pub heading: String,
    /// How many there are.
    pub blocks: usize,
}

pub(crate) fn run(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    if module.find(COUNTERS).is_some() || module.functions().next().is_none() {
        return Ok(false);
    }
    let (counters, records) = count_blocks(module, COUNTERS, &context.switches.file);
    if let (false, raddle_ir::Entity::Variable(variable)) =
        (context.target.is_gpu(), &mut module.symbols[counters].entity)
    {
        variable.initializer = Some(Default::default());
        module.symbols[counters].linkage = raddle_ir::Linkage::Internal;
        let writer =
            writer(module, counters, &records, context.switches.profile_output.as_deref().unwrap_or(FILE.as_bytes()));
        let writer = module.add_private("raddle.profile", writer, Inlining::Never);
        module.add_startup(Startup::Destructors, 0, writer);
    }
    Ok(true)
}

/// Gives each block a counter in an array with this name, which [`Module::add_counters`] makes.
pub fn count_blocks(module: &mut Module, name: &str, file: &str) -> (SymbolId, Vec<Record>) {
    let orders = Vec::from_iter(module.functions().map(|(id, body)| (id, cfg::reverse_post_order(body))));
    let (counters, is_atomic) =
        (module.add_counters(name, orders.iter().map(|it| it.1.len()).sum()), module.is_for_gpu());
    let mut indices = 0..;
    let records = orders.into_iter().map(|(id, order)| {
        let body = module.bodies[id].as_mut().expect("it has blocks");
        let heading = format!("function {:016x} {}", shape(body, &order), key(&module.symbols[id], file));
        for (&block, index) in order.iter().zip(&mut indices) {
            Builder::before(body, code::after_phis(body, block)).count(counters, index, is_atomic);
        }
        Record { heading, blocks: order.len() }
    });
    (counters, records.collect())
}

/// A function that prints each counter after its own text: a heading, or nothing.
fn writer(module: &mut Module, counters: SymbolId, records: &[Record], path: &[u8]) -> Function {
    let (mut texts, mut offsets) = (b"\0".to_vec(), Vec::new());
    for (index, record) in records.iter().enumerate() {
        offsets.extend([texts.len() as u32].into_iter().chain(std::iter::repeat_n(0, record.blocks - 1)));
        texts.extend(
            format!("{}\n{}\0", if index == 0 { format!("{HEADER}{VERSION}") } else { String::new() }, record.heading)
                .bytes(),
        );
    }
    let mut function = Function::new(Arc::new(Signature::default()));
    let code = &mut Builder::at_end(&mut function, Block::ENTRY, Origin::NONE);
    let mut data = |bytes: Vec<u8>, size| {
        code.address(Type::PTR, module.add_data(&module.fresh_name("raddle.profile"), bytes, size), 0)
    };
    let buffer = data(Vec::new(), Some((texts.len() + COUNT_BYTES * offsets.len() + 2) as u64));
    let complaint = b"raddle: cannot write the profile %s: %m\n";
    let [path, format, complaint] = [path, b"%s %llu\n", complaint].map(|text| data([text, b"\0"].concat(), None));
    let [texts, table] =
        [texts, offsets.iter().flat_map(|it| it.to_le_bytes()).collect()].map(|bytes| data(bytes, None));

    let [each, done, failed, end] = [(); 4].map(|()| code.add_block());
    code.jump(each);
    code.go_to_end(each);
    let ([index, length], zero) =
        ([(); 2].map(|()| code.add_phi(each, Type::I64, Origin::NONE)), code.int(Type::I64, 0));
    let (counters, offset) = (code.address(Type::PTR, counters, 0), element(code, Type::I32, table, index));
    let (count, offset) = (element(code, Type::I64, counters, index), code.cast(Opcode::ZExt, offset, Type::I64));
    let [place, text] =
        [(buffer, length), (texts, offset)].map(|(base, bytes)| code.binary(Opcode::PtrAdd, base, bytes));
    let printed = code.call_library(module, "sprintf", &[place, format, text, count], Some(2));
    let printed = code.cast(Opcode::ZExt, printed, Type::I64);
    // The next count overwrites the end of the line.
    let whole = code.binary(Opcode::Add, length, printed);
    let (longer, next) = (code.binary_constant(Opcode::Sub, whole, 1), code.binary_constant(Opcode::Add, index, 1));
    [(index, next), (length, longer)]
        .into_iter()
        .for_each(|(phi, next)| code.set_incoming(phi, &[(Block::ENTRY, zero), (each, next)]));
    let has_more = code.icmp_constant(IntPredicate::Ult, next, offsets.len() as u128);
    code.branch(has_more, each, done);

    code.go_to_end(done);
    let [flags, mode, errors] = [APPEND, 0o666, 2].map(|number| code.int(Type::I32, number));
    let file = code.call_library(module, "open", &[path, flags, mode], Some(2));
    let [opened, close] = [(); 2].map(|()| code.add_block());
    let is_open = code.icmp_constant(IntPredicate::Sge, file, 0);
    code.branch(is_open, opened, failed);
    code.go_to_end(opened);
    let (written, wanted) =
        (code.call_library(module, "write", &[file, buffer, whole], None), code.cast(Opcode::Trunc, whole, Type::I32));
    let is_whole = code.icmp(IntPredicate::Eq, written, wanted);
    code.branch(is_whole, close, failed);
    for (block, name, arguments, fixed) in
        [(failed, "dprintf", &[errors, complaint, path][..], Some(2)), (close, "close", &[file], None)]
    {
        code.go_to_end(block);
        code.call_library(module, name, arguments, fixed);
        code.jump(end);
    }
    code.go_to_end(end);
    code.ret(&[]);
    function
}

fn element(code: &mut Builder, ty: Type, array: Value, index: Value) -> Value {
    let bytes = code.binary_constant(Opcode::Mul, index, ty.store_size().into());
    let address = code.binary(Opcode::PtrAdd, array, bytes);
    code.load(ty, address, Access::aligned(1))
}
