//! Lets an expansion be written as a formula: `(a << 1 | b).select(..)` builds the instructions.
//!
//! The builder's own folding is off, since it would turn some expansions back into what they replace. What is done
//! here only ever makes less code: constants, identities, and parts of a value that was just put together.

use std::cell::{RefCell, RefMut};
use std::ops;

use raddle_ir::eval::{evaluate, float_bits};
use raddle_ir::{Access, Builder, Flags, FloatPredicate, Function, Inst, IntPredicate, Opcode, Type, Value};
use smallvec::SmallVec;

/// The place where an instruction's expansion goes.
pub struct Code<'a> {
    builder: RefCell<Builder<'a>>,
    /// The instruction.
    pub at: Value,
}

/// A value, to compute with.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub code: &'a Code<'a>,
    pub value: Value,
    pub ty: Type,
}

pub type Terms<'a> = SmallVec<[Term<'a>; 8]>;

/// The other operand of an operation on a [`Term`]: a term, or a number that takes its type.
pub trait Operand<'a> {
    fn like(self, term: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn like(self, _: Term<'a>) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for u128 {
    fn like(self, term: Term<'a>) -> Term<'a> {
        term.code.constant(term.ty, self)
    }
}

impl<'a> Operand<'a> for f64 {
    fn like(self, term: Term<'a>) -> Term<'a> {
        term.code.constant(term.ty, float_bits(term.ty, self))
    }
}

impl<'a> Code<'a> {
    pub fn before(function: &'a mut Function, at: Value) -> Self {
        Self { builder: RefCell::new(Builder::before(function, at).without_folding()), at }
    }

    pub fn builder(&self) -> RefMut<'_, Builder<'a>> {
        self.builder.borrow_mut()
    }

    pub fn term(&'a self, value: Value) -> Term<'a> {
        Term { code: self, value, ty: self.builder.borrow().ty(value) }
    }

    /// The term that `make` builds.
    pub fn with(&'a self, make: impl FnOnce(&mut Builder<'a>) -> Value) -> Term<'a> {
        let value = make(&mut self.builder());
        self.term(value)
    }

    pub fn constant(&'a self, ty: Type, bits: u128) -> Term<'a> {
        self.with(|builder| builder.splat(ty, bits))
    }

    /// The operation of `model`, with its flags and its predicate, on other operands and of another type.
    pub fn like(&'a self, model: &Inst, ty: Type, operands: &[Term<'a>]) -> Term<'a> {
        let mut inst = Inst { ty, ..*model };
        inst.args.iter_mut().zip(operands).for_each(|(arg, operand)| *arg = operand.value);
        let constants: [_; 3] =
            std::array::from_fn(|index| operands.get(index).map_or(Some(0), |term| term.constant()));
        if let [Some(a), Some(b), Some(c)] = constants
            && !ty.is_vector()
            && let Some(bits) = evaluate(&inst, operands[0].ty, [a, b, c])
        {
            return self.constant(ty, bits);
        }
        identity(inst.opcode, operands, constants).unwrap_or_else(|| self.with(|builder| builder.build(inst)))
    }

    pub fn operation(&'a self, opcode: Opcode, ty: Type, operands: &[Term<'a>]) -> Term<'a> {
        self.like(&Inst::new(opcode, ty, []), ty, operands)
    }

    /// The vector of these lanes.
    pub fn vector(&'a self, lanes: &[Term<'a>]) -> Term<'a> {
        let ty = lanes[0].ty.vector(lanes.len() as u32);
        let source = |lane: &Term<'a>, number: usize| {
            let [vector, index] = lane.made_by(Opcode::ExtractElement)?;
            (vector.ty == ty && index.constant()? == number as u128).then_some(vector.value)
        };
        match source(&lanes[0], 0) {
            Some(whole) if lanes.iter().zip(0..).all(|(lane, number)| source(lane, number) == Some(whole)) => {
                self.term(whole)
            }
            _ => self.with(|builder| {
                builder.vector(ty, &SmallVec::<[_; 8]>::from_iter(lanes.iter().map(|lane| lane.value)))
            }),
        }
    }

    /// A loop that runs at least once. `body` gives the next state, and whether to go on. The result is the last state.
    pub fn repeat<const N: usize>(
        &'a self,
        first: [Term<'a>; N],
        body: impl FnOnce([Term<'a>; N]) -> ([Term<'a>; N], Term<'a>),
    ) -> [Term<'a>; N] {
        self.guarded_loop(None, first, body)
    }

    /// Runs `body` for 0, `step` and so on below `end`, which is a multiple of `step`.
    pub fn count_up(&'a self, end: Term<'a>, step: u128, body: impl FnOnce(Term<'a>)) {
        if end.constant() != Some(0) {
            let guard = end.constant().is_none().then(|| end.ne(0));
            self.guarded_loop(guard, [0.like(end)], |[index]| {
                body(index);
                ([index + step], (index + step).ne(end))
            });
        }
    }

    fn guarded_loop<const N: usize>(
        &'a self,
        guard: Option<Term<'a>>,
        first: [Term<'a>; N],
        body: impl FnOnce([Term<'a>; N]) -> ([Term<'a>; N], Term<'a>),
    ) -> [Term<'a>; N] {
        let mut builder = self.builder();
        let (before, origin) = (builder.block(), builder.origin);
        let (after, header) = (builder.split_before(self.at), builder.add_block());
        builder.go_to_end(before);
        match guard {
            Some(guard) => builder.branch(guard.value, header, after),
            None => builder.jump(header),
        };
        builder.go_to_end(header);
        let phis = first.map(|term| Term { value: builder.add_phi(header, term.ty, origin), ..term });
        drop(builder);

        let (next, again) = body(phis);
        let mut builder = self.builder();
        builder.branch(again.value, header, after);
        for ((phi, first), next) in phis.iter().zip(first).zip(next) {
            builder.set_incoming(phi.value, &[(before, first.value), (header, next.value)]);
        }
        builder.go_before(self.at);
        next
    }
}

/// The operand that an operation gives, if a constant decides that.
fn identity<'a>(opcode: Opcode, operands: &[Term<'a>], constants: [Option<u128>; 3]) -> Option<Term<'a>> {
    use Opcode::*;
    let is_ones = |index: usize| constants[index].is_some_and(|bits| bits == operands[index].ty.mask());
    let index = match (opcode, constants) {
        (Select, [Some(condition), ..]) => 2 - condition as usize,
        (Select, _) if operands[1].value == operands[2].value => 1,
        (Add | Sub | Or | Xor | Shl | LShr | AShr | PtrAdd, [_, Some(0), _]) => 0,
        (And | Mul | UMulHigh | Shl | LShr, [Some(0), ..]) => 0,
        (Add | Or | Xor, [Some(0), ..]) | (And | Mul | UMulHigh, [_, Some(0), _]) => 1,
        (And, _) if is_ones(1) => 0,
        (And, _) if is_ones(0) => 1,
        _ => return None,
    };
    Some(operands[index])
}

macro_rules! operators {
    ($($name:ident $method:ident $int:ident $float:ident;)*) => {$(
        impl<'a, T: Operand<'a>> ops::$name<T> for Term<'a> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.binary(if self.ty.element().is_float() { Opcode::$float } else { Opcode::$int }, other)
            }
        }
    )*};
}

operators! {
    Add add Add FAdd;
    Sub sub Sub FSub;
    Mul mul Mul FMul;
    BitAnd bitand And And;
    BitOr bitor Or Or;
    BitXor bitxor Xor Xor;
    Shl shl Shl Shl;
    Shr shr LShr LShr;
}

impl ops::Not for Term<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self ^ u128::MAX
    }
}

impl ops::Neg for Term<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        if self.ty.element().is_float() { self.unary(Opcode::FNeg) } else { 0.like(self) - self }
    }
}

impl<'a> Term<'a> {
    pub fn constant(self) -> Option<u128> {
        self.code.builder.borrow().as_constant(self.value)
    }

    /// Its width, as an operand.
    pub fn width(self) -> u128 {
        self.ty.bits().into()
    }

    /// Its first operands, if it has this opcode.
    pub fn made_by<const N: usize>(self, opcode: Opcode) -> Option<[Self; N]> {
        let builder = self.code.builder.borrow();
        let operand = |index| self.code.term(builder.operand(self.value, index));
        (builder.opcode(self.value) == opcode).then(|| std::array::from_fn(operand))
    }

    pub fn unary(self, opcode: Opcode) -> Self {
        self.code.operation(opcode, self.ty, &[self])
    }

    pub fn binary(self, opcode: Opcode, other: impl Operand<'a>) -> Self {
        self.code.operation(opcode, self.ty, &[self, other.like(self)])
    }

    pub fn icmp(self, predicate: IntPredicate, other: impl Operand<'a>) -> Self {
        let model = Inst::new(Opcode::ICmp, Type::I1, []).with_immediate(predicate);
        self.code.like(&model, self.ty.with_element(Type::I1), &[self, other.like(self)])
    }

    pub fn fcmp(self, predicate: FloatPredicate, other: impl Operand<'a>) -> Self {
        let model = Inst::new(Opcode::FCmp, Type::I1, []).with_immediate(predicate);
        self.code.like(&model, self.ty.with_element(Type::I1), &[self, other.like(self)])
    }

    pub fn eq(self, other: impl Operand<'a>) -> Self {
        self.icmp(IntPredicate::Eq, other)
    }

    pub fn ne(self, other: impl Operand<'a>) -> Self {
        self.icmp(IntPredicate::Ne, other)
    }

    /// Whether it is less, as an unsigned integer.
    pub fn below(self, other: impl Operand<'a>) -> Self {
        self.icmp(IntPredicate::Ult, other)
    }

    pub fn is_negative(self) -> Self {
        self.icmp(IntPredicate::Slt, 0)
    }

    /// `if_true` if this condition holds, else `if_false`.
    pub fn select(self, if_true: Self, if_false: impl Operand<'a>) -> Self {
        self.code.operation(Opcode::Select, if_true.ty, &[self, if_true, if_false.like(if_true)])
    }

    /// Itself, or `other` where `condition` holds.
    pub fn unless(self, condition: Self, other: impl Operand<'a>) -> Self {
        condition.select(other.like(self), self)
    }

    pub fn cast(self, opcode: Opcode, ty: Type) -> Self {
        match self.made_by(Opcode::Bitcast) {
            _ if self.ty == ty => self,
            Some([source]) if opcode == Opcode::Bitcast && source.ty == ty => source,
            _ => self.code.operation(opcode, ty, &[self]),
        }
    }

    /// The integer at another width: truncated, or extended by `extension`.
    pub fn resize(self, extension: Opcode, ty: Type) -> Self {
        self.cast(if ty.bits() < self.ty.bits() { Opcode::Trunc } else { extension }, ty)
    }

    /// The unsigned integer at another width.
    pub fn to(self, ty: Type) -> Self {
        self.resize(Opcode::ZExt, ty)
    }

    /// The same bits as another type of the same width, pointers included.
    pub fn reinterpret(self, ty: Type) -> Self {
        match (self.ty.element().is_pointer(), ty.element().is_pointer()) {
            _ if self.ty == ty => self,
            (true, _) => self.cast(Opcode::PtrToInt, self.ty.as_int()).reinterpret(ty),
            (_, true) => self.cast(Opcode::Bitcast, ty.as_int()).cast(Opcode::IntToPtr, ty),
            _ => self.cast(Opcode::Bitcast, ty),
        }
    }

    /// All its bits as one integer.
    pub fn bits(self) -> Self {
        self.reinterpret(Type::int(self.ty.bits()))
    }

    /// A lane of a vector. A scalar is in every lane.
    pub fn lane(self, lane: u32) -> Self {
        if !self.ty.is_vector() {
            return self;
        }
        self.code.with(|builder| match builder.opcode(self.value) {
            Opcode::BuildVector => builder.operand(self.value, lane as usize),
            _ => builder.lane(self.value, lane),
        })
    }

    pub fn lanes(self) -> Terms<'a> {
        (0..self.ty.lanes()).map(|lane| self.lane(lane)).collect()
    }

    /// The pointer plus a number of bytes.
    pub fn plus(self, bytes: Self) -> Self {
        self.binary(Opcode::PtrAdd, bytes.resize(Opcode::SExt, self.ty.as_int()))
    }

    /// The pointer plus a constant number of bytes.
    pub fn offset(self, bytes: u64) -> Self {
        self.code.with(|builder| builder.offset(self.value, bytes as i64, Flags::NONE))
    }

    pub fn load(self, ty: Type, access: Access) -> Self {
        self.code.with(|builder| builder.load(ty, self.value, access))
    }

    pub fn store(self, value: Self, access: Access) {
        self.code.builder().store(self.value, value.value, access);
    }
}
