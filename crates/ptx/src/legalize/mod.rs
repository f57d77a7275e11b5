//! Rewrites the operations that PTX lacks into ones that it has.
//!
//! Every type is legal to hold, to merge in a phi and to pass: see [`registers`](crate::registers). So only operations
//! are rewritten, each on its own, into simpler ones that may need rewriting in their turn. An expansion takes vectors
//! and wide integers apart with lane extractions and puts its result together again; those cost no instruction.
//!
//! The result is ordinary IR with the same meaning, so the tests can run it on the host.

mod atomics;
mod bits;
mod calls;
mod code;
mod conversions;
mod floats;
mod generic;
mod integers;
mod memory;
mod vectors;
mod video;
mod wide;

use raddle_base::{Id, Position, Result, bail};
use raddle_ir::cfg::Cfg;
use raddle_ir::{Function, Inst, Opcode, Shape, Type, Value};
use smallvec::SmallVec;

use crate::Options;
use crate::abi::Extras;
use crate::select::is_legal;
pub(crate) use calls::redirect_printf;
use code::{Code, Term};
pub(crate) use video::Video;

/// Legalizes the reachable blocks of a function, and gives their graph.
pub(crate) fn function(function: &mut Function, options: &Options) -> Result<Cfg> {
    let (cfg, blocks) = (Cfg::new(function), function.block_count());
    let mut illegal = Vec::new();
    for &block in cfg.order() {
        illegal.extend(function.insts(block).filter(|&value| !is_legal(function, value, options.target)));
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
        expand(function, value, options).map_err(|error| error.or_at(function.origin(value).position))?;
        let new = (first_new..function.value_count()).rev().map(Value::new);
        illegal.extend(new.filter(|&new| function.block_of(new).is_some() && !is_legal(function, new, options.target)));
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

/// What becomes of an instruction.
enum Outcome<'a> {
    /// Its value is this one.
    Replaced(Term<'a>),
    /// It had no value, and new code does its work.
    Removed,
    /// It stays, perhaps with other operands.
    Kept,
}

fn expand(function: &mut Function, value: Value, options: &Options) -> Result<()> {
    let inst = function.inst(value);
    let operands = SmallVec::<[_; 4]>::from_iter(function.operands(value));
    if inst.ty.element() == Type::F80 || operands.iter().any(|&operand| function.ty(operand).element() == Type::F80) {
        bail!(Position::NONE, "PTX has no `x86_fp80`");
    }
    let code = Code::before(function, value, options);
    let terms = SmallVec::<[_; 4]>::from_iter(operands.into_iter().map(|operand| code.term(operand)));
    let replacement = match outcome(&code, &inst, &terms)? {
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

fn outcome<'a>(code: &'a Code<'a>, inst: &Inst, operands: &[Term<'a>]) -> Result<Outcome<'a>> {
    use Opcode::*;
    Ok(Outcome::Replaced(match (inst.opcode, operands) {
        (Call, _) => return calls::variadic(code, operands, Extras::of(code.options.target)),
        (Asm, _) => {
            let video = Video::of(&code.builder(), code.at);
            let Some(video) = video else { return calls::assembly(code, operands) };
            video.expand(operands[0], operands[1])
        }
        (Intrinsic, _) => return generic::expand(code, inst, operands),
        (Switch, _) => return Ok(integers::switch(code, operands)),
        (Store, &[pointer, value]) => return memory::store(pointer, value, inst.access()).map(|()| Outcome::Removed),
        (MemCpy | MemMove | MemSet, &[to, from, length]) => {
            memory::block(inst, to, from, length);
            return Ok(Outcome::Removed);
        }
        (Load, &[pointer]) => memory::load(inst.ty, pointer, inst.access())?,
        (AtomicRmw, &[pointer, operand]) => atomics::update(pointer, operand, inst.access())?,
        (CmpXchg, &[pointer, expected, new]) => atomics::compare_exchange(pointer, expected, new, inst.access())?,
        (VaArg, &[list]) => calls::next_argument(list, inst.ty),
        (Result, &[call]) => calls::assembly_result(call, inst),
        (Bitcast, &[value]) => bits::Stream::new(&value.lanes()).take(inst.ty),
        _ if inst.ty.is_vector() || inst.opcode == ExtractElement => vectors::expand(inst, operands),
        (Trunc | ZExt | SExt | ICmp | Select, _) => integers::expand(inst, operands),
        (FCmp, _) => floats::expand(inst, operands),
        (opcode, _) => match opcode.shape() {
            Shape::Int(_) => integers::expand(inst, operands),
            Shape::Float(_) => floats::expand(inst, operands),
            Shape::Cast => conversions::expand(inst, operands[0]),
            _ => bail!(Position::NONE, "PTX has no `{}` of type {}", opcode.name(), inst.ty),
        },
    }))
}
