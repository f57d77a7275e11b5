//! The intrinsics that do not stay calls: they are dropped, are one opcode, or expand to a few.

use raddle_base::Result;
use raddle_ir::{
    Access, AtomicOperation, Flags, Inst, Opcode, Ordering, Properties, Scope, Shape, Type, Value, intrinsics, verify,
};
use smallvec::SmallVec;

use super::{Argument, Call, Lowered, Lowering, Memory};
use crate::attributes;
use crate::constants::{Operand, Term};
use crate::types::Ty;

/// What a call of an intrinsic becomes.
#[derive(Clone, Copy, Debug)]
pub enum Builtin {
    /// A hint that we have no use for.
    Nothing,
    ScopeDeclaration,
    /// Tells where a variable of the source is.
    Note(super::Meaning),
    FirstArgument,
    /// Arguments beyond its operands only say when the result is poison, and are dropped.
    Opcode(Opcode),
    Memory(Opcode),
    Atomic(AtomicOperation),
    MultiplyAdd,
    WithOverflow(Opcode, Signedness),
    ThreeWay(Signedness),
    SaturatingShift(Signedness),
    SaturatingToInt(Signedness),
    /// Rounds with this opcode, and converts to a signed integer.
    RoundToInt(Opcode),
    FloatClass,
    Reduce(Opcode),
    PointerMask,
    ToHalfBits,
    FromHalfBits,
    /// A call of this intrinsic. `idp2a` also takes which half of its second operand to use.
    DotProduct(&'static str, Option<bool>),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Signedness {
    Signed,
    Unsigned,
}

/// By their names after `llvm.`, and before the suffixes that name types. The opcode table has more.
const BUILTINS: &[(&str, Builtin)] = {
    use Builtin::{Atomic, FirstArgument, Memory, Nothing, Reduce, RoundToInt, WithOverflow};
    use Signedness::*;
    &[
        ("lifetime", Nothing),
        ("dbg.declare", Builtin::Note(super::Meaning::Address)),
        ("dbg.value", Builtin::Note(super::Meaning::Contents)),
        ("dbg", Nothing),
        ("assume", Nothing),
        ("experimental.noalias.scope.decl", Builtin::ScopeDeclaration),
        ("invariant.start", Nothing),
        ("invariant.end", Nothing),
        ("donothing", Nothing),
        ("sideeffect", Nothing),
        ("prefetch", Nothing),
        ("fake.use", Nothing),
        ("pseudoprobe", Nothing),
        ("var.annotation", Nothing),
        ("codeview.annotation", Nothing),
        ("annotation", FirstArgument),
        ("ptr.annotation", FirstArgument),
        ("expect", FirstArgument),
        ("ssa.copy", FirstArgument),
        ("threadlocal.address", FirstArgument),
        ("launder.invariant.group", FirstArgument),
        ("strip.invariant.group", FirstArgument),
        ("invariant.group.barrier", FirstArgument),
        ("memcpy", Memory(Opcode::MemCpy)),
        ("memmove", Memory(Opcode::MemMove)),
        ("memset", Memory(Opcode::MemSet)),
        ("rint", Builtin::Opcode(Opcode::RoundEven)),
        ("nearbyint", Builtin::Opcode(Opcode::RoundEven)),
        ("nvvm.ptr", Builtin::Opcode(Opcode::AddrSpaceCast)),
        ("nvvm.atomic.load.add", Atomic(AtomicOperation::FAdd)),
        ("nvvm.atomic.load.inc.32", Atomic(AtomicOperation::Increment)),
        ("nvvm.atomic.load.dec.32", Atomic(AtomicOperation::Decrement)),
        ("fmuladd", Builtin::MultiplyAdd),
        ("sadd.with.overflow", WithOverflow(Opcode::Add, Signed)),
        ("uadd.with.overflow", WithOverflow(Opcode::Add, Unsigned)),
        ("ssub.with.overflow", WithOverflow(Opcode::Sub, Signed)),
        ("usub.with.overflow", WithOverflow(Opcode::Sub, Unsigned)),
        ("smul.with.overflow", WithOverflow(Opcode::Mul, Signed)),
        ("umul.with.overflow", WithOverflow(Opcode::Mul, Unsigned)),
        ("scmp", Builtin::ThreeWay(Signed)),
        ("ucmp", Builtin::ThreeWay(Unsigned)),
        ("sshl.sat", Builtin::SaturatingShift(Signed)),
        ("ushl.sat", Builtin::SaturatingShift(Unsigned)),
        ("fptosi.sat", Builtin::SaturatingToInt(Signed)),
        ("fptoui.sat", Builtin::SaturatingToInt(Unsigned)),
        ("lround", RoundToInt(Opcode::Round)),
        ("llround", RoundToInt(Opcode::Round)),
        ("lrint", RoundToInt(Opcode::RoundEven)),
        ("llrint", RoundToInt(Opcode::RoundEven)),
        ("is.fpclass", Builtin::FloatClass),
        ("ptrmask", Builtin::PointerMask),
        ("convert.to.fp16", Builtin::ToHalfBits),
        ("convert.from.fp16", Builtin::FromHalfBits),
        ("vector.reduce.add", Reduce(Opcode::Add)),
        ("vector.reduce.mul", Reduce(Opcode::Mul)),
        ("vector.reduce.and", Reduce(Opcode::And)),
        ("vector.reduce.or", Reduce(Opcode::Or)),
        ("vector.reduce.xor", Reduce(Opcode::Xor)),
        ("vector.reduce.smin", Reduce(Opcode::SMin)),
        ("vector.reduce.smax", Reduce(Opcode::SMax)),
        ("vector.reduce.umin", Reduce(Opcode::UMin)),
        ("vector.reduce.umax", Reduce(Opcode::UMax)),
        ("vector.reduce.fadd", Reduce(Opcode::FAdd)),
        ("vector.reduce.fmul", Reduce(Opcode::FMul)),
        ("vector.reduce.fmin", Reduce(Opcode::MinNum)),
        ("vector.reduce.fmax", Reduce(Opcode::MaxNum)),
        ("vector.reduce.fminimum", Reduce(Opcode::Minimum)),
        ("vector.reduce.fmaximum", Reduce(Opcode::Maximum)),
    ]
};

/// What CUDA's headers call and leave to nvcc's own compiler, between `__nv_` and `_impl`. clang defines the others.
const HEADER_BUILTINS: &[(&str, Builtin)] = &[
    ("idp4a_s_s", Builtin::DotProduct("llvm.nvvm.idp4a.s.s", None)),
    ("idp4a_u_u", Builtin::DotProduct("llvm.nvvm.idp4a.u.u", None)),
    ("idp2a_lo_s_s", Builtin::DotProduct("llvm.nvvm.idp2a.s.s", Some(false))),
    ("idp2a_lo_u_u", Builtin::DotProduct("llvm.nvvm.idp2a.u.u", Some(false))),
    ("idp2a_hi_s_s", Builtin::DotProduct("llvm.nvvm.idp2a.s.s", Some(true))),
    ("idp2a_hi_u_u", Builtin::DotProduct("llvm.nvvm.idp2a.u.u", Some(true))),
    ("bswap16", Builtin::Opcode(Opcode::ByteSwap)),
    ("bswap32", Builtin::Opcode(Opcode::ByteSwap)),
    ("bswap64", Builtin::Opcode(Opcode::ByteSwap)),
];

impl Builtin {
    /// What a function with this name and no body becomes, if no library will define it.
    pub fn of_headers(name: &str) -> Option<Self> {
        let short = name.strip_suffix("_impl")?.strip_prefix("__nv_")?;
        HEADER_BUILTINS.iter().find(|(known, _)| *known == short).map(|&(_, builtin)| builtin)
    }

    /// What the intrinsic with this whole name becomes, unless it stays a call.
    pub fn named(name: &str) -> Option<Self> {
        let short = name.strip_prefix("llvm.").filter(|short| !short.contains(".element.unordered"))?;
        let is = |base: &str| matches!(short.as_bytes().get(base.len()), None | Some(b'.')) && short.starts_with(base);
        let listed = BUILTINS.iter().find(|(base, _)| is(base)).map(|&(_, builtin)| builtin);
        let opcode =
            || Opcode::ALL.iter().copied().find(|opcode| opcode.is(Properties::INTRINSIC) && is(opcode.name()));
        listed.or_else(|| intrinsics::alias(name).or_else(opcode).map(Self::Opcode))
    }
}

impl Lowering<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin, name: &str, call: &Call) -> Result<Lowered> {
        let ty = call.result.ty;
        let result = match (builtin, call.arguments) {
            (Builtin::ScopeDeclaration, _) if ty == Ty::VOID => {
                self.scratch.scope_blocks.push(self.builder.block());
                return Ok(Lowered::VOID);
            }
            (Builtin::Note(meaning), _) if ty == Ty::VOID => {
                self.note(meaning, 0..0);
                return Ok(Lowered::VOID);
            }
            (Builtin::Nothing, _) if ty == Ty::VOID => return Ok(Lowered::VOID),
            (Builtin::Nothing | Builtin::Note(_), _) => Some(self.operand(Operand { ty, term: Term::Undef })?),
            (Builtin::FirstArgument, [first, ..]) => Some(self.operand(first.operand)?),
            (Builtin::Atomic(operation), [pointer, value]) => {
                let memory = Memory { ordering: Ordering::Relaxed, scope: Scope::Device, ..Memory::PLAIN };
                Some(self.atomic_rmw(operation, [pointer.operand, value.operand], memory)?)
            }
            (Builtin::DotProduct(intrinsic, half), &[a, b, addend]) => {
                let flag = |is_high| Operand { ty: Ty::Plain(Type::I1), term: Term::Bits(-i64::from(is_high)) };
                let half = half.map(|is_high| Argument { operand: flag(is_high), attributes: Default::default() });
                let arguments = Vec::from_iter([a, b].into_iter().chain(half).chain([addend]));
                Some(self.call_afresh(Some(intrinsic), None, &Call { arguments: &arguments, ..*call })?)
            }
            _ => {
                let values = call.arguments.iter().map(|argument| self.value(argument.operand));
                let values: SmallVec<[_; 5]> = values.collect::<Result<_>>()?;
                self.builtin_on_values(builtin, &values, call)?
            }
        };
        match result {
            Some(result) if result.ty == ty => Ok(result),
            _ => refuse!("`{}` is called with the wrong types", name.escape_debug()),
        }
    }

    /// The result, unless the arguments are wrong.
    fn builtin_on_values(&mut self, builtin: Builtin, values: &[Value], call: &Call) -> Result<Option<Lowered>> {
        let ty = call.result.ty;
        let value = match (builtin, values) {
            (Builtin::Memory(opcode), _) => return self.memory_builtin(opcode, values, call),
            (Builtin::WithOverflow(opcode, signedness), &[a, b]) => {
                let results = self.with_overflow(opcode, signedness, a, b)?;
                let members = results.map(|result| Ty::Plain(self.builder.ty(result)));
                if !matches!(ty, Ty::Compound(id) if self.scratch.tables.types.member_types(id).eq(members)) {
                    return Ok(None);
                }
                return self.gather(ty, |_, index, _| Ok(results[index])).map(Some);
            }
            (Builtin::Opcode(opcode), _) => {
                self.opcode(opcode, call.flags, values, self.scratch.tables.types.plain(ty)?)?
            }
            _ => self.expand(builtin, call.flags, values, self.scratch.tables.types.plain(ty)?)?,
        };
        Ok(value.map(|value| self.lowered(value)))
    }

    /// One instruction on the first of `values`, unless they are too few.
    pub(super) fn opcode(&mut self, opcode: Opcode, flags: Flags, values: &[Value], ty: Type) -> Result<Option<Value>> {
        let flags = self.flags_for(opcode, flags).when(matches!(opcode.shape(), Shape::Float(_)));
        Ok(Some(match (opcode.arity(), values) {
            (1, &[a]) if opcode.shape() == Shape::Cast => self.cast(opcode, flags, a, ty)?,
            (1, &[a, ..]) => self.checked::<1>(Inst::new(opcode, ty, [a]).with_flags(flags))?,
            (2, &[a, b]) => self.checked::<2>(Inst::new(opcode, ty, [a, b]).with_flags(flags))?,
            (3, &[a, b, c]) => self.checked::<3>(Inst::new(opcode, ty, [a, b, c]).with_flags(flags))?,
            _ => return Ok(None),
        }))
    }

    /// `memcpy`, `memmove` or `memset`. Before LLVM 7 their alignment was an argument.
    fn memory_builtin(&mut self, opcode: Opcode, values: &[Value], call: &Call) -> Result<Option<Lowered>> {
        let (&[destination, source, length, volatile] | &[destination, source, length, _, volatile]) = values else {
            return Ok(None);
        };
        let common = if values.len() == 5 { self.builder.as_constant(values[3]) } else { Some(0) };
        let (Some(common), Some(volatile)) = (common, self.builder.as_constant(volatile)) else { return Ok(None) };
        if !self.builder.ty(length).is_int() {
            return Ok(None);
        }
        let common = attributes::alignment(common.max(1) as u64)?;
        let align = |index: usize| call.arguments[index].attributes.align.max(common);
        let source_align = if opcode == Opcode::MemSet { 1 } else { align(1) };
        let access = Access::aligned(align(0)).with_source_align(source_align).with_volatile(volatile != 0);
        let operands = [destination, source, self.builder.resize(Opcode::ZExt, length, Type::I64)];
        verify::check_types(&Inst::new(opcode, Type::VOID, []), &operands.map(|operand| self.builder.ty(operand)))?;
        self.builder.memory(opcode, operands, access);
        Ok(Some(Lowered::VOID))
    }
}
