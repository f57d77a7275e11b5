//! The checks of `-fsanitize`: a front end marks those that take the source's types to see, and this adds those on pointers.
//!
//! Each then becomes a branch to a report. It is plain code, which the optimizer removes where it can prove the condition.

use std::sync::Arc;

use raddle_base::{Position, View};
use rustc_hash::FxHashMap;

use crate::faults::{self, Blame};
use crate::{
    Block, Builder, Function, Inlining, IntPredicate, Linkage, Module, Opcode, OpcodeSet, Origin, Properties,
    Signature, SymbolId, Symbols, Type, Value,
};

/// Its operands are a condition, and the number of the [`Violation`] if that fails.
const MARK: &str = "llvm.raddle.check";
const REPORT: &str = "raddle.report";
/// How many pointers the search for an object may visit.
const BUDGET: usize = 64;

raddle_base::flags! {
    /// What to check.
    pub struct Checks: u8 {
        /// Indices of arrays, and accesses of objects that are in sight.
        BOUNDS = 1;
        /// Accesses and calls through null.
        NULL = 1 << 1;
        /// Signed arithmetic.
        OVERFLOW = 1 << 2;
        /// Shifts.
        SHIFT = 1 << 3;
        /// Division by zero.
        DIVISION = 1 << 4;
    }
}

/// What a check guards against.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Violation {
    Index,
    Object,
    Null,
    Overflow,
    ShiftCount,
    ShiftBase,
    Division,
}

const MESSAGES: [&str; 7] = [
    "the index is out of the array's bounds",
    "the access is out of its object's bounds",
    "the pointer is null",
    "signed integer overflow",
    "the count of the shift is negative or too large",
    "the shifted value is negative, or overflows",
    "division by zero",
];

impl Builder<'_> {
    /// Has the program end here, unless a condition holds.
    pub fn check(&mut self, holds: Value, violation: Violation) {
        let violation = self.int(Type::I32, violation as i64);
        self.intrinsic(MARK, &[], &[holds, violation]);
    }
}

/// Adds the checks on pointers, turns all into branches, and gives their number. `locate` gives the file, the line and the column of a position.
pub fn lower<'a>(
    module: &mut Module,
    checks: Checks,
    locate: impl Fn(Position) -> Option<(&'a str, u32, u32)>,
) -> usize {
    let signature = Arc::new(Signature::of(&[Type::I32], &[]));
    let (defined, mut blames) = (View::from_fn(module.symbols.len(), |id| module.defines(id)), Vec::new());
    let report = module.add_private(REPORT, Function::new(signature.clone()), Inlining::Never);
    for function in module.bodies.iter_mut().filter(|it| it.0 != report).filter_map(|it| it.1.as_mut()) {
        Pointers { symbols: &module.symbols, defined: &defined, offsets: FxHashMap::default() }.check(function, checks);
        function.gather_slots();
        let marks = function
            .blocks()
            .flat_map(|block| function.insts(block))
            .filter(|&it| function.intrinsic_name(it) == Some(MARK));
        for mark in Vec::from_iter(marks).into_iter().rev() {
            let (file, line, column) = locate(function.origin(mark).position).unwrap_or(("<unknown>", 0, 0));
            let message = MESSAGES[function.as_constant(function.operand(mark, 1)).unwrap_or(0) as usize];
            branch(function, mark, (report, &signature), blames.len());
            blames.push(Blame { file, line, column, message });
        }
        function.compact();
    }
    let mut body = Function::new(signature);
    let code = &mut Builder::at_end(&mut body, Block::ENTRY, Origin::NONE);
    let index = code.cast(Opcode::ZExt, Value(0), Type::I64);
    faults::report(code, module, &blames, index);
    (module.bodies[report], module.symbols[report].used) = (Some(body), true);
    blames.len()
}

/// How many of its checks a module still makes.
pub fn count(module: &Module) -> usize {
    let report = module.symbols.iter().find_map(|(id, symbol)| symbol.name.starts_with(REPORT).then_some(id));
    let mut left = Vec::new();
    for (_, body) in module.functions() {
        for call in body
            .view(&const { OpcodeSet::of(&[Opcode::Call]) })
            .iter()
            .filter(|&it| report.is_some() && body.direct_callee(it) == report)
        {
            let index = body.operand(call, 0);
            left.extend([index].into_iter().chain(body.operands(index)).filter_map(|it| body.as_constant(it)));
        }
    }
    left.sort_unstable();
    left.dedup();
    left.len()
}

fn branch(function: &mut Function, mark: Value, report: (SymbolId, &Arc<Signature>), index: usize) {
    let (holds, origin) = (function.operand(mark, 0), function.origin(mark));
    if function.as_constant(holds) != Some(1) {
        let block = function.block_of(mark).expect("it is placed");
        let (rest, fails) = (function.split_before(mark), function.add_block());
        let code = &mut Builder::at_end(function, block, origin);
        code.branch(holds, rest, fails);
        code.go_to_end(fails);
        let index = code.int(Type::I32, index as i64);
        code.call_symbol(report.0, report.1.clone(), &[index]);
        code.unreachable();
    }
    function.remove(mark);
}

struct Pointers<'a> {
    symbols: &'a Symbols,
    defined: &'a View<SymbolId>,
    /// How far each pointer is into its object. Integers keep a slot from escaping, and have ranges.
    offsets: FxHashMap<Value, Value>,
}

impl Pointers<'_> {
    fn check(mut self, function: &mut Function, checks: Checks) {
        for user in &function
            .view(&const { OpcodeSet::having(Properties::READS.with(Properties::WRITES)).with(&[Opcode::Call]) })
        {
            let (inst, operands) = (function.inst(user), Vec::from_iter(function.operands(user)));
            let (pointers, length) = match inst.opcode {
                Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg => {
                    (&operands[..1], function.int(Type::I64, inst.ty.store_size().into()))
                }
                Opcode::Store => {
                    (&operands[..1], function.int(Type::I64, function.ty(operands[1]).store_size().into()))
                }
                Opcode::MemSet => (&operands[..1], operands[2]),
                Opcode::MemCpy | Opcode::MemMove => (&operands[..2], operands[2]),
                Opcode::Call => (&operands[operands.len() - 1..], function.int(Type::I64, 1)),
                _ => continue,
            };
            for &pointer in pointers {
                let object = object(function, pointer);
                if checks.contains(Checks::NULL) && !object.is_some_and(|it| self.is_surely_there(function, it)) {
                    check_null(&mut Builder::before(function, user), pointer, length);
                }
                if let Some(object) = object.filter(|_| checks.contains(Checks::BOUNDS)) {
                    self.check_bounds(function, user, [pointer, object, length]);
                }
            }
        }
    }

    fn is_surely_there(&self, function: &Function, object: Value) -> bool {
        let is_strong = |id: SymbolId| self.defined.contains(id) || self.symbols[id].linkage != Linkage::Weak;
        matches!(function.opcode(object), Opcode::Alloca | Opcode::DynamicAlloca)
            || function.as_address(object).is_some_and(|it| is_strong(it.0))
    }

    /// An access of a variable by its name needs no check, and does not count as one.
    fn check_bounds(&mut self, function: &mut Function, user: Value, [pointer, object, length]: [Value; 3]) {
        let Some(size) = self.size(&mut Builder::before(function, user), object) else { return };
        let offset = self.offset(function, pointer);
        let code = &mut Builder::before(function, user);
        let (has_room, room) = (code.icmp(IntPredicate::Ule, length, size), code.binary(Opcode::Sub, size, length));
        let fits = code.icmp(IntPredicate::Ule, offset, room);
        let holds = code.binary(Opcode::And, has_room, fits);
        if code.as_constant(holds) != Some(1) {
            code.check(holds, Violation::Object);
        }
    }

    fn size(&self, code: &mut Builder, object: Value) -> Option<Value> {
        let library =
            code.direct_callee(object).filter(|&id| !self.defined.contains(id)).map(|id| &*self.symbols[id].name);
        let argument = |index| code.arguments(object).nth(index).filter(|&it| code.ty(it) == Type::I64);
        match (code.opcode(object), library) {
            (Opcode::Alloca, _) => {
                Some(code.slot_layout(object).size).map(|size| code.constant(Type::I64, size.into()))
            }
            (Opcode::DynamicAlloca, _) | (_, Some("malloc")) => argument(0),
            (_, Some("realloc" | "aligned_alloc")) => argument(1),
            (_, Some("calloc")) => {
                argument(0).zip(argument(1)).map(|(count, size)| code.binary(Opcode::Mul, count, size))
            }
            // What the linker lays out beside it may be part of a variable in a section.
            _ => {
                let (id, _) = code.as_address(object).filter(|it| self.defined.contains(it.0))?;
                let symbol =
                    Some(&self.symbols[id]).filter(|it| !it.linkage.is_replaceable() && it.section().is_none())?;
                symbol.variable().map(|variable| code.constant(Type::I64, variable.layout.size.into()))
            }
        }
    }

    /// The pointer has an [`object`], so this recursion is short.
    fn offset(&mut self, function: &mut Function, pointer: Value) -> Value {
        if let Some(&known) = self.offsets.get(&pointer) {
            return known;
        }
        let inst = function.inst(pointer);
        let offset = match (inst.opcode, function.block_of(pointer)) {
            (Opcode::PtrAdd, _) => {
                let base = self.offset(function, inst.args[0]);
                Builder::before(function, pointer).binary(Opcode::Add, base, inst.args[1])
            }
            (Opcode::Phi, Some(block)) => {
                let phi = function.add_phi(block, Type::I64, function.origin(pointer));
                self.offsets.insert(pointer, phi);
                let incoming = Vec::from_iter(function.incoming(pointer))
                    .into_iter()
                    .map(|(from, it)| (from, self.offset(function, it)));
                let incoming = Vec::from_iter(incoming);
                function.set_incoming(phi, &incoming);
                phi
            }
            _ => function.int(Type::I64, function.as_address(pointer).map_or(0, |it| it.1)),
        };
        *self.offsets.entry(pointer).or_insert(offset)
    }
}

/// What all ways to a pointer start from, if that is one thing. It then dominates the pointer.
fn object(function: &Function, pointer: Value) -> Option<Value> {
    let (mut seen, mut done, mut root) = (vec![pointer], 0, None);
    let identity = |value| function.as_address(value).map_or(Err(value), |it| Ok(it.0));
    while let Some(&value) = seen.get(done) {
        (done < BUDGET).then(|| done += 1)?;
        let sources = match function.opcode(value) {
            Opcode::PtrAdd => 1,
            Opcode::Phi => usize::MAX,
            _ => (identity(*root.get_or_insert(value)) == identity(value)).then_some(0)?,
        };
        for source in function.operands(value).take(sources) {
            seen.extend((!seen.contains(&source)).then_some(source));
        }
    }
    root
}

fn check_null(code: &mut Builder, mut pointer: Value, length: Value) {
    const PAGE: u128 = 4096;
    while code.opcode(pointer) == Opcode::PtrAdd {
        pointer = code.operand(pointer, 0);
    }
    let is_there = match code.as_constant(pointer) {
        Some(address) => code.boolean(address >= PAGE),
        None => code.icmp_constant(IntPredicate::Ne, pointer, 0),
    };
    let is_idle = code.icmp_constant(IntPredicate::Eq, length, 0);
    let holds = code.binary(Opcode::Or, is_there, is_idle);
    code.check(holds, Violation::Null);
}
