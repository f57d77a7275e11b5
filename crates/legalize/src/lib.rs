//! Rewrites the operations that a machine lacks into ones that it has.
//!
//! Every type is legal to hold, to merge in a phi and to pass. So only operations are rewritten, each on its own, into
//! simpler ones that may need rewriting in their turn. An expansion takes vectors and wide integers apart with lane
//! extractions and puts its result together again; the next expansion looks through those.
//!
//! The result is ordinary IR with the same meaning, so the tests can run it on the host.
//!
//! Internal to raddle: its interface may change in any release.

#![forbid(unsafe_code)]

pub mod atomics;
pub mod bits;
#[allow(missing_docs, reason = "most of a term's methods are the operations that they are named after")]
mod code;
pub mod conversions;
mod floats;
pub mod integers;
mod vectors;
mod wide;

use raddle_base::{Id, Position, Result, bail};
use raddle_ir::cfg::Cfg;
use raddle_ir::{Function, Inst, Opcode, Shape, Type, Value};
use smallvec::SmallVec;

pub use code::{Code, Operand, Term, Terms};

/// What a back end knows of its machine.
pub trait Machine {
    /// Whether it has an instruction as it stands.
    fn is_legal(&self, function: &Function, value: Value) -> bool;

    /// Rewrites one that is not. [`operation`] serves for most.
    fn expand<'a>(&self, code: &'a Code<'a>, inst: &Inst, operands: &[Term<'a>]) -> Result<Outcome<'a>>;
}

/// What becomes of an instruction.
pub enum Outcome<'a> {
    /// Its value is this one.
    Replaced(Term<'a>),
    /// It had no value, and new code does its work.
    Removed,
    /// It stays, perhaps with other operands.
    Kept,
}

/// Legalizes the reachable blocks of a function, and gives their graph.
pub fn function(function: &mut Function, machine: &impl Machine) -> Result<Cfg> {
    let (cfg, blocks) = (Cfg::new(function), function.block_count());
    let mut illegal = Vec::new();
    for &block in cfg.order() {
        illegal.extend(function.insts(block).filter(|&value| !machine.is_legal(function, value)));
    }
    if illegal.is_empty() {
        return Ok(cfg);
    }
    // A stack, so that an expansion is legal before its users are looked at, and they see its parts.
    illegal.reverse();
    let mut loops = Vec::new();
    loop {
        // Splitting a block many times is linear only from its end, so what needs a loop comes last, in reverse.
        let value = match illegal.pop() {
            Some(value) if may_loop(function, value) => {
                if loops.is_empty() {
                    function.gather_slots();
                }
                loops.push(value);
                continue;
            }
            next => next.or_else(|| loops.pop()),
        };
        let Some(value) = value else { break };
        let first_new = function.value_count();
        expand(function, value, machine).map_err(|error| error.or_at(function.origin(value).position))?;
        let new = (first_new..function.value_count()).rev().map(Value::new);
        illegal.extend(new.filter(|&new| function.block_of(new).is_some() && !machine.is_legal(function, new)));
    }
    function.settle();
    Ok(if function.block_count() == blocks { cfg } else { Cfg::new(function) })
}

fn may_loop(function: &Function, value: Value) -> bool {
    use Opcode::*;
    match function.opcode(value) {
        UDiv | URem => function.ty(value) == Type::I128,
        FRem => matches!(function.ty(value), Type::F32 | Type::F64),
        AtomicRmw | CmpXchg | MemCpy | MemMove | MemSet => true,
        _ => function.intrinsic_name(value).is_some_and(|name| name.starts_with("llvm.powi.")),
    }
}

fn expand(function: &mut Function, value: Value, machine: &impl Machine) -> Result<()> {
    let inst = function.inst(value);
    let operands = SmallVec::<[_; 4]>::from_iter(function.operands(value));
    let code = Code::before(function, value);
    let terms = SmallVec::<[_; 4]>::from_iter(operands.into_iter().map(|operand| code.term(operand)));
    let replacement = match machine.expand(&code, &inst, &terms)? {
        Outcome::Replaced(term) => Some(term.value),
        Outcome::Removed => None,
        Outcome::Kept => return Ok(()),
    };
    drop(terms);
    match replacement {
        Some(new) => function.replace(value, new),
        None => function.remove(value),
    }
    Ok(())
}

/// A pure operation, in terms of simpler ones.
pub fn operation<'a>(inst: &Inst, operands: &[Term<'a>]) -> Result<Term<'a>> {
    use Opcode::*;
    Ok(match (inst.opcode, inst.opcode.shape()) {
        (Bitcast, _) => bits::Stream::new(&operands[0].lanes()).take(inst.ty),
        _ if inst.ty.is_vector() || inst.opcode == ExtractElement => vectors::expand(inst, operands),
        (Trunc | ZExt | SExt | ICmp | Select, _) | (_, Shape::Int(_)) => integers::expand(inst, operands),
        (FCmp, _) | (_, Shape::Float(_)) => floats::expand(inst, operands),
        (_, Shape::Cast) => conversions::expand(inst, operands[0]),
        (opcode, _) => bail!(Position::NONE, "the target has no `{}` of type {}", opcode.name(), inst.ty),
    })
}
