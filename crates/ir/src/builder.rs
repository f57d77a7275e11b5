//! Makes new code. It folds, canonicalizes and shares instructions as it goes, so most garbage is never made.
//!
//! So a method may return any value of the right type: a constant, an older instruction or another operation.
//! Operands must have the types that [`verify::check_types`](crate::verify::check_types) asks for.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use raddle_base::Id;

use crate::{
    Access, Block, Callee, Effects, Flags, FloatPredicate, Function, Inlining, Inst, IntPredicate, Layout, Opcode,
    Origin, Properties, Signature, Target, Type, Value, fold, intrinsics,
};

/// How many recent instructions the builder remembers.
const RECENT: usize = 256;
/// How deeply one fold may lead to another. Dead code can refer to itself, so this also ends cycles.
const FOLD_DEPTH: u8 = 8;

/// A place in a function where new instructions go. It dereferences to the function.
pub struct Builder<'f> {
    function: &'f mut Function,
    /// Given to every new instruction.
    pub origin: Origin,
    block: Block,
    next: Option<Value>,
    /// Values from here on were made at this place, so they dominate it and may be shared.
    first_shared: usize,
    depth: u8,
}

impl Deref for Builder<'_> {
    type Target = Function;
    #[inline]
    fn deref(&self) -> &Function {
        self.function
    }
}

impl DerefMut for Builder<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Function {
        self.function
    }
}

impl Function {
    /// The `Add` or the `Sub` that has wrapped if `signs` is negative: what [`Builder::overflows`] has made that of.
    pub fn tested_for_overflow(&self, signs: Value) -> Option<Value> {
        let pair = |value| [0, 1].map(|index| self.operand(value, index));
        let xors = (self.opcode(signs) == Opcode::And).then(|| pair(signs))?;
        let [first, second] = xors.iter().all(|&it| self.opcode(it) == Opcode::Xor).then(|| xors.map(pair))?;
        let are = |found: [Value; 2], [a, b]: [Value; 2]| found == [a, b] || found == [b, a];
        let matches = |one, other| (are(first, one) && are(second, other)) || (are(first, other) && are(second, one));
        first.into_iter().chain(second).find(|&result| match self.inst(result) {
            Inst { opcode: Opcode::Add, args: [a, b, _], .. } => matches([a, result], [b, result]),
            Inst { opcode: Opcode::Sub, args: [a, b, _], .. } => matches([a, result], [a, b]),
            _ => false,
        })
    }
}

impl<'f> Builder<'f> {
    /// Builds at the end of `block`.
    #[inline]
    pub fn at_end(function: &'f mut Function, block: Block, origin: Origin) -> Self {
        Self { first_shared: function.value_count(), function, origin, block, next: None, depth: 0 }
    }

    /// Builds just before `next`, with its origin. `next` must stay in its block for as long as the builder is there.
    #[inline]
    pub fn before(function: &'f mut Function, next: Value) -> Self {
        let mut builder = Self::at_end(function, Block::ENTRY, Origin::NONE);
        builder.go_before(next);
        builder
    }

    /// Goes to the end of `block`.
    #[inline]
    pub fn go_to_end(&mut self, block: Block) {
        (self.block, self.next, self.first_shared) = (block, None, self.value_count());
    }

    /// Goes to just before `next`, and takes its origin.
    #[inline]
    pub fn go_before(&mut self, next: Value) {
        self.go_to_end(self.block_of(next).expect("new code goes before an instruction that stands in a block"));
        (self.next, self.origin) = (Some(next), self.function.origin(next));
    }

    /// The block that new instructions go to.
    #[inline]
    pub fn block(&self) -> Block {
        self.block
    }

    /// Turns off folding, for a back end that expands an operation into what would fold back to it.
    pub fn without_folding(mut self) -> Self {
        self.depth = FOLD_DEPTH;
        self
    }

    /// Adds an instruction exactly as it is.
    #[inline]
    pub fn emit(&mut self, inst: Inst) -> Value {
        let value = self.function.push(inst, self.origin);
        self.function.place(value, self.block, self.next);
        value
    }

    /// The value of an instruction that keeps its operands within itself: folded, shared or new.
    #[inline]
    pub fn build(&mut self, mut inst: Inst) -> Value {
        inst.args.iter_mut().take(inst.opcode.arity()).for_each(|arg| *arg = self.resolve(*arg));
        if !inst.opcode.is(Properties::PURE) {
            return self.emit(inst);
        }
        self.fold(inst).unwrap_or_else(|| self.share(inst))
    }

    /// A simpler or more canonical value for a pure instruction, if there is one. It may add instructions.
    #[inline]
    pub fn fold(&mut self, inst: Inst) -> Option<Value> {
        if self.depth == FOLD_DEPTH {
            return None;
        }
        self.depth += 1;
        let folded = fold::fold(self, inst);
        self.depth -= 1;
        folded
    }

    fn share(&mut self, inst: Inst) -> Value {
        if self.function.recent.is_empty() {
            self.function.recent = vec![Value(0); RECENT];
        }
        // A slot depends on the operands' numbers, so which instructions are shared does too: never on the host.
        let slot = inst.hash() as usize % RECENT;
        let known = self.function.recent[slot];
        if (self.first_shared..self.value_count()).contains(&known.index()) {
            let other = self.inst(known);
            if other.same_operation(&inst) && self.block_of(known) == Some(self.block) {
                self.set_flags(known, other.flags & inst.flags);
                return known;
            }
        }
        let value = self.emit(inst);
        self.function.recent[slot] = value;
        value
    }

    /// An operation on one value, of that value's type.
    #[inline]
    pub fn unary(&mut self, opcode: Opcode, operand: Value) -> Value {
        self.build(Inst::new(opcode, self.ty(operand), [operand]))
    }

    /// An operation on two values, of the first one's type.
    #[inline]
    pub fn binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        self.binary_with(opcode, Flags::NONE, left, right)
    }

    /// As [`Self::binary`], with flags.
    #[inline]
    pub fn binary_with(&mut self, opcode: Opcode, flags: Flags, left: Value, right: Value) -> Value {
        self.build(Inst::new(opcode, self.ty(left), [left, right]).with_flags(flags))
    }

    /// An operation on a value and a constant of its type.
    #[inline]
    pub fn binary_constant(&mut self, opcode: Opcode, left: Value, bits: u128) -> Value {
        let right = self.splat(self.ty(left), bits);
        self.binary(opcode, left, right)
    }

    /// The complement of an integer.
    pub fn not(&mut self, operand: Value) -> Value {
        self.binary_constant(Opcode::Xor, operand, u128::MAX)
    }

    /// The constant of any type that has these bits in each lane.
    #[inline]
    pub fn splat(&mut self, ty: Type, bits: u128) -> Value {
        let element = self.constant(ty.element(), bits);
        if ty.is_vector() { self.vector(ty, &vec![element; ty.lanes() as usize]) } else { element }
    }

    /// A conversion. One to the operand's own type gives the operand, and pointers convert to integers of any width.
    #[inline]
    pub fn cast(&mut self, opcode: Opcode, operand: Value, ty: Type) -> Value {
        let from = self.ty(operand);
        match opcode {
            _ if from == ty => self.resolve(operand),
            Opcode::PtrToInt if ty != from.as_int() => {
                let address = self.cast(opcode, operand, from.as_int());
                self.resize(Opcode::ZExt, address, ty)
            }
            Opcode::IntToPtr if from != ty.as_int() => {
                let address = self.resize(Opcode::ZExt, operand, ty.as_int());
                self.cast(opcode, address, ty)
            }
            _ => self.build(Inst::new(opcode, ty, [operand])),
        }
    }

    /// An integer at another width: truncated, or extended by `extension`.
    #[inline]
    pub fn resize(&mut self, extension: Opcode, operand: Value, ty: Type) -> Value {
        self.cast(if ty.bits() < self.ty(operand).bits() { Opcode::Trunc } else { extension }, operand, ty)
    }

    /// The same bits as another type of the same width, pointers included.
    pub fn reinterpret(&mut self, mut operand: Value, ty: Type) -> Value {
        let from = self.ty(operand);
        if from != ty && from.element().is_pointer() {
            operand = self.cast(Opcode::PtrToInt, operand, from.as_int());
        }
        if from != ty && ty.element().is_pointer() {
            operand = self.cast(Opcode::Bitcast, operand, ty.as_int());
            return self.cast(Opcode::IntToPtr, operand, ty);
        }
        self.cast(Opcode::Bitcast, operand, ty)
    }

    /// A comparison of integers or pointers.
    #[inline]
    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let ty = self.ty(left).with_element(Type::I1);
        self.build(Inst::new(Opcode::ICmp, ty, [left, right]).with_immediate(predicate))
    }

    /// A comparison with a constant.
    pub fn icmp_constant(&mut self, predicate: IntPredicate, left: Value, bits: u128) -> Value {
        let right = self.splat(self.ty(left), bits);
        self.icmp(predicate, left, right)
    }

    /// A comparison of floats.
    pub fn fcmp(&mut self, predicate: FloatPredicate, flags: Flags, left: Value, right: Value) -> Value {
        let ty = self.ty(left).with_element(Type::I1);
        self.build(Inst::new(Opcode::FCmp, ty, [left, right]).with_immediate(predicate).with_flags(flags))
    }

    /// Whether the `result` of an `Add`, a `Sub` or a `Mul` has wrapped as a signed integer.
    pub fn overflows(&mut self, opcode: Opcode, [a, b]: [Value; 2], result: Value) -> Value {
        if opcode == Opcode::Mul {
            let (high, bits) = (self.binary(Opcode::SMulHigh, a, b), self.ty(a).element().bits());
            let sign = self.binary_constant(Opcode::AShr, result, (bits - 1).into());
            return self.icmp(IntPredicate::Ne, high, sign);
        }
        // The sign changed, although the operands pulled the same way.
        let changed = self.binary(Opcode::Xor, a, result);
        let pulled = self.binary(Opcode::Xor, b, if opcode == Opcode::Add { result } else { a });
        let both = self.binary(Opcode::And, changed, pulled);
        self.icmp_constant(IntPredicate::Slt, both, 0)
    }

    /// One of two values.
    #[inline]
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.build(Inst::new(Opcode::Select, self.ty(if_true), [condition, if_true, if_false]))
    }

    /// A pointer plus a constant number of bytes.
    #[inline]
    pub fn offset(&mut self, pointer: Value, bytes: i64, flags: Flags) -> Value {
        if bytes == 0 {
            return self.resolve(pointer);
        }
        let bytes = self.splat(self.ty(pointer).as_int(), i128::from(bytes) as u128);
        self.binary_with(Opcode::PtrAdd, flags, pointer, bytes)
    }

    /// The vector of these lanes.
    pub fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        if self.depth < FOLD_DEPTH
            && let Some(folded) = fold::vector(self, ty, lanes)
        {
            return folded;
        }
        let inst = self.list(Opcode::BuildVector, ty, lanes.iter().copied());
        self.emit(inst)
    }

    /// One lane of a vector.
    pub fn lane(&mut self, vector: Value, lane: u32) -> Value {
        let lane = self.constant(Type::I32, lane.into());
        self.build(Inst::new(Opcode::ExtractElement, self.ty(vector).element(), [vector, lane]))
    }

    /// A stack slot. Wherever the builder is, the slot goes to the start of the entry block.
    pub fn alloca(&mut self, pointer: Type, layout: Layout) -> Value {
        let size = [Value(layout.size as u32), Value((layout.size >> 32) as u32)];
        let inst = Inst::new(Opcode::Alloca, pointer, size).with_immediate(Access::aligned(layout.align));
        let slot = self.function.push(inst, self.origin);
        let first = self.first(Block::ENTRY);
        self.place(slot, Block::ENTRY, first);
        slot
    }

    /// A load.
    #[inline]
    pub fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Value {
        self.emit(Inst::new(Opcode::Load, ty, [pointer]).with_immediate(access))
    }

    /// A store.
    #[inline]
    pub fn store(&mut self, pointer: Value, value: Value, access: Access) -> Value {
        self.emit(Inst::new(Opcode::Store, Type::VOID, [pointer, value]).with_immediate(access))
    }

    /// A `MemCpy`, `MemMove`, `MemSet` or `CmpXchg`.
    pub fn memory(&mut self, opcode: Opcode, operands: [Value; 3], access: Access) -> Value {
        let ty = if opcode == Opcode::CmpXchg { self.ty(operands[1]) } else { Type::VOID };
        let inst = self.list(opcode, ty, operands).with_immediate(access);
        self.emit(inst)
    }

    /// A call, an intrinsic or inline assembly. A call's last operand is the pointer to the function.
    pub fn call(&mut self, callee: &Arc<Callee>, operands: &[Value]) -> Value {
        let opcode = match callee.target {
            Target::Function => Opcode::Call,
            Target::Intrinsic(_) => Opcode::Intrinsic,
            Target::Asm(_) => Opcode::Asm,
        };
        let id = self.intern_callee(callee);
        let inst = self.list(opcode, callee.signature.call_type(), operands.iter().copied()).with_immediate(id.0);
        self.emit(inst)
    }

    /// A call of the intrinsic with this name, for code that the compiler makes up.
    pub fn intrinsic(&mut self, name: &str, results: &[Type], arguments: &[Value]) -> Value {
        let params = Vec::from_iter(arguments.iter().map(|&argument| self.ty(argument)));
        let callee = Callee {
            target: Target::Intrinsic(name.into()),
            signature: Arc::new(Signature::of(&params, results)),
            effects: intrinsics::effects(name).unwrap_or(Effects::ALL),
            inlining: Inlining::Default,
        };
        self.call(&Arc::new(callee), arguments)
    }

    /// The flat result of `call` with this number and type: the call itself, unless it has several.
    pub fn result(&mut self, call: Value, number: u32, ty: Type) -> Value {
        if self.ty(call) != Type::TUPLE {
            return call;
        }
        self.build(Inst::new(Opcode::Result, ty, [call]).with_immediate(number))
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block) -> Value {
        let inst = self.with_targets(Inst::new(Opcode::Jump, Type::VOID, []), [target]);
        self.emit(inst)
    }

    /// Ends the block with a branch. Terminators are never folded, so the edges are those asked for.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Value {
        let inst = self.with_targets(Inst::new(Opcode::Branch, Type::VOID, [condition]), [if_true, if_false]);
        self.emit(inst)
    }

    /// Ends the block with a switch. The cases are distinct constants.
    pub fn switch(&mut self, value: Value, default: Block, cases: &[(Value, Block)]) -> Value {
        let inst = self.list(Opcode::Switch, Type::VOID, [value].into_iter().chain(cases.iter().map(|case| case.0)));
        let inst = self.with_targets(inst, [default].into_iter().chain(cases.iter().map(|case| case.1)));
        self.emit(inst)
    }

    /// Ends the block with a return of the flat results.
    pub fn ret(&mut self, results: &[Value]) -> Value {
        let inst = self.list(Opcode::Return, Type::VOID, results.iter().copied());
        self.emit(inst)
    }

    /// Ends a block that control never leaves.
    pub fn unreachable(&mut self) -> Value {
        self.emit(Inst::new(Opcode::Unreachable, Type::VOID, []))
    }
}
