//! Calls of functions, intrinsics and inline assembly.

use std::ops::Range;
use std::sync::Arc;

use raddle_base::{Id, Result};
use raddle_ir::{
    Aggregate, Block, Callee, Effects, Flags, InlineAsm, Inlining, Opcode, Passing, Signature, Target, Type, Value,
    intrinsics,
};

use super::{Builtin, Lowered, Lowering};
use crate::attributes::{self, Attributes, Code, Formal};
use crate::constants::{Constant, LocalId, Operand, Term};
use crate::types::Ty;
use crate::unit::{GlobalId, Prototype};

/// A call, as the input has it.
pub struct Call<'a> {
    pub callee: Operand,
    pub result: Formal,
    pub arguments: &'a [Argument],
    /// If the call's function type is variadic, how many of the arguments are fixed.
    pub variadic_from: Option<usize>,
    pub attributes: Attributes,
    pub flags: Flags,
}

#[derive(Clone, Copy)]
pub struct Argument {
    pub operand: Operand,
    pub attributes: Attributes,
}

/// What a call of the intrinsic `name` runs, if it stays a call.
pub fn intrinsic(name: &str, signature: Arc<Signature>, attributes: Attributes) -> Callee {
    // Without its metadata operand, this one is its internal form.
    let name: Box<str> = match name.strip_prefix("llvm.nvvm.texsurf.handle") {
        Some(rest) if !rest.starts_with(".internal") => format!("llvm.nvvm.texsurf.handle.internal{rest}").into(),
        _ => name.into(),
    };
    let effects = intrinsics::effects(&name).unwrap_or(attributes.effects(Code::Intrinsic));
    Callee { target: Target::Intrinsic(name), signature, effects, inlining: Inlining::Default }
}

impl Lowering<'_> {
    /// A whole body, which passes its parameters on to a function of the same type and returns what that does.
    pub fn forward_to(&mut self, target: GlobalId) -> Result<()> {
        let Prototype { result, params, .. } = self.unit.prototype(target).expect("only functions are forwarded to");
        let argument = |(formal, id): (&Formal, u32)| Argument {
            operand: Operand { ty: formal.ty, term: Term::Local(LocalId(id)) },
            attributes: formal.attributes,
        };
        let value = self.call(&Call {
            callee: Operand { ty: Ty::PTR, term: Term::Global(target) },
            result: *result,
            arguments: &Vec::from_iter(params.iter().zip(0..).map(argument)),
            variadic_from: None,
            attributes: Attributes::default(),
            flags: Flags::NONE,
        })?;
        let id = LocalId(params.len() as u32);
        self.define(id, value)?;
        self.ret((result.ty != Ty::VOID).then_some(Operand { ty: result.ty, term: Term::Local(id) }))
    }

    pub fn call(&mut self, call: &Call) -> Result<Lowered> {
        let unit = self.unit;
        if let Term::Global(id) = call.callee.term
            && let Some(prototype) = unit.prototype(id)
        {
            if let Some(builtin) = prototype.builtin {
                return self.builtin(builtin, unit.name(id), call);
            }
            return match &prototype.callee {
                Some(callee) if is_as_declared(call, prototype, callee) => self.emit_call(callee, call),
                _ => self.call_afresh(Some(unit.name(id)), Some(prototype), call),
            };
        }
        match self.scratch.tables.constant(call.callee.term).cloned().as_deref() {
            Some(Constant::Asm(asm)) => self.call_assembly(asm, call),
            Some(Constant::Intrinsic(name)) => match Builtin::named(name) {
                Some(builtin) => self.builtin(builtin, name, call),
                None => self.call_afresh(Some(name), None, call),
            },
            _ => self.call_afresh(None, None, call),
        }
    }

    /// Ends the block after the call of an `invoke`.
    pub fn finish_invoke(&mut self, normal: Block, unwind: Block) {
        let call = self.made().map(Value::new).rfind(|&value| self.builder.opcode(value) == Opcode::Call);
        let has_thrown = match call.and_then(|call| self.builder.operands(call).next_back()) {
            Some(callee) => self.builder.intrinsic(intrinsics::INVOKE, &[Type::I1], &[callee]),
            None => self.builder.boolean(false),
        };
        self.builder.branch(has_thrown, unwind, normal);
    }

    /// Its clauses are dropped: no pad is ever reached.
    pub fn landing_pad(&mut self, ty: Ty) -> Result<Lowered> {
        self.gather(ty, |this, _, field| Ok(this.builder.undef(field.ty)))
    }

    /// A call that needs a callee of its own: it is indirect or variadic, or differs from the declaration.
    pub(super) fn call_afresh(
        &mut self,
        name: Option<&str>,
        prototype: Option<&Prototype>,
        call: &Call,
    ) -> Result<Lowered> {
        let prototype = prototype.filter(|prototype| has_types_of(call, prototype));
        let attributes = prototype.map_or(call.attributes, |prototype| call.attributes.and(prototype.attributes));
        let signature = match prototype.and_then(|prototype| Some((prototype, prototype.callee.as_ref()?))) {
            Some((prototype, callee)) if passes_as_declared(call, prototype) => callee.signature.clone(),
            _ => self.signature(call, prototype)?,
        };
        let callee = match name {
            Some(name) if name.starts_with("llvm.") => intrinsic(name, signature, attributes),
            _ => {
                let (effects, inlining) = (attributes.effects(Code::Function), call.attributes.inlining());
                let effects = effects | Effects::READS.when(signature.passes_by_value());
                Callee { target: Target::Function, signature, effects, inlining }
            }
        };
        self.emit_call(&Arc::new(callee), call)
    }

    fn call_assembly(&mut self, asm: &InlineAsm, call: &Call) -> Result<Lowered> {
        let touches_memory = asm.constraints.split(',').any(|each| each == "~{memory}" || each.contains('*'));
        let effects =
            if asm.volatile || touches_memory { Effects::ALL } else { call.attributes.effects(Code::Assembly) };
        let signature = self.signature(call, None)?;
        let callee = Callee { target: Target::Asm(asm.clone()), signature, effects, inlining: Inlining::Default };
        self.emit_call(&Arc::new(callee), call)
    }

    /// The signature of a call, with what the declaration adds to its attributes.
    fn signature(&mut self, call: &Call, prototype: Option<&Prototype>) -> Result<Arc<Signature>> {
        let with =
            |own: Attributes, declared: Option<&Formal>| declared.map_or(own, |formal| formal.attributes.and(own));
        let params = call.arguments.iter().enumerate().map(|(index, argument)| Formal {
            ty: argument.operand.ty,
            attributes: with(argument.attributes, prototype.and_then(|prototype| prototype.params.get(index))),
        });
        let attributes = with(call.result.attributes, prototype.map(|prototype| &prototype.result));
        let result = Formal { attributes, ..call.result };
        attributes::signature(&mut self.scratch.tables.types, result, params, call.variadic_from).map(Arc::new)
    }

    /// Notes `!callalign` on the call among these values. Each number is an alignment below a parameter's number.
    pub fn align_call(&mut self, values: Range<usize>, numbers: &[u32]) -> Result<()> {
        let Some(call) = values.map(Value::new).find(|&value| self.builder.opcode(value) == Opcode::Call) else {
            return Ok(());
        };
        let mut callee = Callee::clone(self.builder.callee(call));
        let signature = Arc::make_mut(&mut callee.signature);
        self.spend(numbers.len() + signature.param_types().count())?;
        for number in numbers {
            let index = (number >> 16).checked_sub(1);
            let param = index.map_or(signature.result.as_mut(), |index| signature.params.get_mut(index as usize));
            if let Some(Passing::ByValue { layout, .. } | Passing::Aggregate(Aggregate { layout, .. })) =
                param.map(|param| &mut param.passing)
            {
                layout.align = attributes::alignment((number & 0xffff).into())?;
            }
        }
        let inst = self.builder.inst(call).with_immediate(self.builder.intern_callee(&Arc::new(callee)).0);
        self.builder.set_inst(call, inst);
        Ok(())
    }

    fn emit_call(&mut self, callee: &Arc<Callee>, call: &Call) -> Result<Lowered> {
        self.scratch.arguments.clear();
        for argument in call.arguments.iter().filter(|argument| argument.operand.ty != Ty::Metadata) {
            self.push_argument(argument.operand)?;
        }
        if matches!(callee.target, Target::Function) {
            let pointer = self.pointer(call.callee)?;
            self.scratch.arguments.push(pointer);
        }
        let value = self.builder.call(callee, &self.scratch.arguments);
        if matches!(callee.target, Target::Intrinsic(_)) && self.builder.ty(value).element().is_float() {
            self.builder.set_flags(value, call.flags & Flags::APPROXIMATE);
        }
        if call.result.ty == Ty::VOID {
            return Ok(Lowered::VOID);
        }
        self.gather(call.result.ty, |this, index, field| Ok(this.builder.result(value, index as u32, field.ty)))
    }
}

/// Whether a call adds nothing to what the declaration says, so that the two can share a callee.
#[inline]
fn is_as_declared(call: &Call, prototype: &Prototype, callee: &Callee) -> bool {
    let same_effects = || call.attributes.and(prototype.attributes).effects(Code::Function) == callee.effects;
    has_types_of(call, prototype)
        && passes_as_declared(call, prototype)
        && (callee.target != Target::Function || (call.attributes.inlining() == Inlining::Default && same_effects()))
}

#[inline]
fn has_types_of(call: &Call, prototype: &Prototype) -> bool {
    call.result.ty == prototype.result.ty
        && call.variadic_from == prototype.is_variadic.then_some(prototype.params.len())
        && (prototype.is_variadic || call.arguments.len() == prototype.params.len())
        && call.arguments.iter().zip(&prototype.params).all(|(argument, formal)| argument.operand.ty == formal.ty)
}

#[inline]
fn passes_as_declared(call: &Call, prototype: &Prototype) -> bool {
    let mut pairs = call.arguments.iter().zip(&prototype.params);
    call.arguments.len() == prototype.params.len()
        && call.result.attributes.passes_like(prototype.result.attributes)
        && pairs.all(|(argument, formal)| argument.attributes.passes_like(formal.attributes))
}
