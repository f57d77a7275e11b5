//! Rewrites the operations that PTX lacks into ones that it has. [`registers`](crate::registers) holds any type.

mod atomics;
mod calls;
mod generic;
mod memory;
mod video;

use raddle_base::{Position, Result, bail};
use raddle_ir::cfg::Cfg;
use raddle_ir::{Function, Inst, Opcode, Type, Value};
use raddle_legalize::{Code, Machine, Outcome, Term, Terms, integers};

use crate::abi::Extras;
use crate::{Options, select};
pub(crate) use calls::redirect_printf;
pub(crate) use video::Video;

/// Legalizes the reachable blocks of a function, and gives their graph.
pub(crate) fn function(function: &mut Function, options: &Options) -> Result<Cfg> {
    raddle_legalize::function(function, options)
}

impl Machine for Options {
    #[inline]
    fn is_legal(&self, function: &Function, value: Value) -> bool {
        select::is_legal(function, value, self.target)
    }

    fn expand<'a>(&self, code: &'a Code<'a>, inst: &Inst, operands: &[Term<'a>]) -> Result<Outcome<'a>> {
        use Opcode::*;
        if operands.iter().map(|operand| operand.ty).chain([inst.ty]).any(|ty| ty.element() == Type::F80) {
            bail!(Position::NONE, "PTX has no `x86_fp80`");
        }
        Ok(Outcome::Replaced(match (inst.opcode, operands) {
            (Call, _) => return calls::variadic(code, operands, Extras::of(self.target)),
            (Asm, _) => {
                let video = Video::of(&code.builder(), code.at);
                let Some(video) = video else { return calls::assembly(code, operands) };
                video.expand(operands[0], operands[1])
            }
            (Intrinsic, _) => return generic::expand(code, inst, operands, self),
            (Switch, _) => return Ok(integers::switch(code, operands)),
            (Store, &[pointer, value]) => {
                return memory::store(pointer, value, inst.access()).map(|()| Outcome::Removed);
            }
            (MemCpy | MemMove | MemSet, &[to, from, length]) => {
                memory::block(inst, to, from, length);
                return Ok(Outcome::Removed);
            }
            (Load, &[pointer]) => memory::load(inst.ty, pointer, inst.access())?,
            (AtomicRmw, &[pointer, operand]) => atomics::update(pointer, operand, inst.access(), self.target)?,
            (CmpXchg, &[pointer, expected, new]) => atomics::compare_exchange(pointer, expected, new, inst.access())?,
            (VaArg, &[list]) => calls::next_argument(list, inst.ty),
            (Result, &[call]) => calls::assembly_result(call, inst),
            (FpTrunc, &[value]) if value.ty == Type::F64 => to_odd_float(value).cast(FpTrunc, inst.ty),
            _ if self.works_on_pairs(inst, operands) => pair_by_pair(code, inst, operands),
            _ => raddle_legalize::operation(inst, operands)?,
        }))
    }
}

impl Options {
    fn works_on_pairs(&self, inst: &Inst, operands: &[Term]) -> bool {
        let from = |first: &Term| if first.ty.is_vector() { first.ty.vector(2) } else { first.ty };
        let has_pairs = |first| select::plain(inst.opcode, inst.ty.vector(2), from(first), self.target).is_some();
        inst.ty.is_vector()
            && inst.ty.lanes().is_multiple_of(2)
            && !matches!(inst.opcode, Opcode::Bitcast | Opcode::InsertElement)
            && operands.first().is_some_and(has_pairs)
    }
}

fn pair_by_pair<'a>(code: &'a Code<'a>, inst: &Inst, operands: &[Term<'a>]) -> Term<'a> {
    let pair = |operand: Term<'a>, low| match operand.ty.is_vector() {
        true => code.vector(&[operand.lane(low), operand.lane(low + 1)]),
        false => operand,
    };
    let apply = |low| code.like(inst, inst.ty.vector(2), &Terms::from_iter(operands.iter().map(|&it| pair(it, low))));
    code.vector(&Terms::from_iter((0..inst.ty.lanes()).step_by(2).flat_map(|low| apply(low).lanes())))
}

/// Of the two neighbours of a `double`, the odd one. Unlike `fptrunc`, these intrinsics never flush subnormals.
fn to_odd_float(value: Term) -> Term {
    let [down, up] = ["llvm.nvvm.d2f.rm", "llvm.nvvm.d2f.rp"]
        .map(|name| value.code.with(|builder| builder.intrinsic(name, &[Type::F32], &[value.value])));
    up.unless(down.bits().to(Type::I1), down)
}
