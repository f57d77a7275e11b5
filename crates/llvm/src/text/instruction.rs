//! The grammar of instructions.

use raddle_base::Result;
use raddle_ir::{AtomicOperation, Ordering, Type};
use smallvec::SmallVec;

use super::attributes::Extras;
use super::body::{InBody, Outcome};
use super::{Parser, Scope};
use crate::attributes::{Attributes, Formal};
use crate::constants::{Operand, Operation, Term};
use crate::debug::NodeId;
use crate::lower::{Argument, Call, Lowered, Memory, Wrapped};
use crate::types::{Shape, Ty};
use crate::unit;

impl<'a> Parser<'a, InBody<'a, '_, '_>> {
    pub(super) fn instruction(&mut self) -> Result<Outcome> {
        // These are half of all unoptimized code, and are found sooner without the length of their word.
        if self.eat_word(b"load") {
            return self.load().map(Outcome::Value);
        }
        if self.eat_word(b"store") {
            return self.store().map(Outcome::Value);
        }
        let (at, word) = (self.at, self.word());
        let value = match word {
            b"call" => self.call(),
            b"tail" | b"musttail" | b"notail" => self.expect_word(b"call").and_then(|()| self.call()),
            b"alloca" => self.alloca(),
            b"phi" => self.phi(),
            b"extractvalue" => {
                let (whole, path) = (self.operand()?, self.path()?);
                self.scope.lowering.extract_value(whole, &path)
            }
            b"insertvalue" => {
                let (whole, part, path) = (self.operand()?, self.next_operand()?, self.path()?);
                self.scope.lowering.insert_value(whole, part, &path)
            }
            b"atomicrmw" => self.atomic_rmw(),
            b"cmpxchg" => self.compare_exchange(),
            b"fence" => {
                let memory = self.atomicity(Memory::PLAIN)?;
                self.scope.lowering.fence(memory);
                Ok(Lowered::VOID)
            }
            b"va_arg" => {
                let (list, ty) = (self.operand()?, self.expect(b',').and_then(|()| self.ty())?);
                self.scope.lowering.next_argument(list, ty)
            }
            b"br" => return self.branch().map(|()| Outcome::EndOfBlock),
            b"switch" => return self.switch().map(|()| Outcome::EndOfBlock),
            b"ret" => return self.ret().map(|()| Outcome::EndOfBlock),
            b"invoke" => return self.invoke(),
            b"landingpad" => self.landing_pad(),
            // No exception is ever caught, so none is resumed.
            b"unreachable" | b"resume" => {
                if word == b"resume" {
                    self.operand()?;
                }
                self.scope.lowering.unreachable();
                return Ok(Outcome::EndOfBlock);
            }
            b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret" | b"indirectbr" | b"callbr" => {
                Err(self.error_at(at, format!("`{}` is not supported", word.escape_ascii())))
            }
            _ => match self.operation(word)? {
                Some(operation) => self.computation(operation),
                None => Err(self.moved_to(at).expected("an instruction")),
            },
        };
        value.map(Outcome::Value)
    }

    /// The operands of an operation.
    #[inline]
    fn computation(&mut self, operation: Operation) -> Result<Lowered> {
        let ty = self.ty()?;
        if let Operation::Index(_, flags) = operation {
            self.scope.scratch.operands.clear();
            while self.eat_separator() {
                let operand = self.operand()?;
                self.scope.scratch.operands.push(operand);
            }
            return self.scope.lowering.compute(Operation::Index(ty, flags), &self.scope.scratch.operands);
        }
        let first = self.value(ty)?;
        match operation {
            Operation::Cast(opcode, flags, _) => {
                self.expect_word(b"to")?;
                let operation = Operation::Cast(opcode, flags, self.ty()?);
                self.scope.lowering.compute(operation, &[first])
            }
            Operation::Freeze | Operation::Uniform(raddle_ir::Opcode::FNeg, _) => {
                self.scope.lowering.compute(operation, &[first])
            }
            Operation::Uniform(..) | Operation::ICmp(_) | Operation::FCmp(..) => {
                self.expect(b',')?;
                let operands = [first, self.value(ty)?];
                self.scope.lowering.compute(operation, &operands)
            }
            Operation::ExtractElement => {
                let operands = [first, self.next_operand()?];
                self.scope.lowering.compute(operation, &operands)
            }
            _ => {
                let operands = [first, self.next_operand()?, self.next_operand()?];
                self.scope.lowering.compute(operation, &operands)
            }
        }
    }

    /// `, i32 %name`
    #[inline]
    fn next_operand(&mut self) -> Result<Operand> {
        self.expect(b',')?;
        self.operand()
    }

    /// `, 0, 1`
    #[inline]
    fn path(&mut self) -> Result<SmallVec<[u64; 4]>> {
        let mut path = SmallVec::new();
        while self.eat_separator() {
            path.push(self.number()?);
        }
        Ok(path)
    }

    fn load(&mut self) -> Result<Lowered> {
        let (is_atomic, volatile) = (self.eat_word(b"atomic"), self.eat_word(b"volatile"));
        let (ty, pointer) = (self.ty()?, self.next_operand()?);
        let memory = self.access(is_atomic, volatile)?;
        self.scope.lowering.load(ty, pointer, memory)
    }

    fn store(&mut self) -> Result<Lowered> {
        let (is_atomic, volatile) = (self.eat_word(b"atomic"), self.eat_word(b"volatile"));
        let (value, pointer) = (self.operand()?, self.next_operand()?);
        let memory = self.access(is_atomic, volatile)?;
        self.scope.lowering.store(value, pointer, memory).map(|()| Lowered::VOID)
    }

    fn atomic_rmw(&mut self) -> Result<Lowered> {
        let volatile = self.eat_word(b"volatile");
        let operation = self.choice(AtomicOperation::ALL, AtomicOperation::name, "an atomic operation")?;
        let (operands, memory) = ([self.operand()?, self.next_operand()?], self.access(true, volatile)?);
        self.scope.lowering.atomic_rmw(operation, operands, memory)
    }

    fn compare_exchange(&mut self) -> Result<Lowered> {
        self.eat_word(b"weak");
        let volatile = self.eat_word(b"volatile");
        let operands = [self.operand()?, self.next_operand()?, self.next_operand()?];
        let memory = self.atomicity(Memory { volatile, ..Memory::PLAIN })?;
        let memory =
            Memory { ordering: memory.ordering.join(self.ordering()?), align: self.trailing_alignment()?, ..memory };
        self.scope.lowering.compare_exchange(operands, memory)
    }

    /// What follows the operands of a memory operation.
    #[inline]
    fn access(&mut self, is_atomic: bool, volatile: bool) -> Result<Memory> {
        let memory = Memory { volatile, ..Memory::PLAIN };
        let memory = if is_atomic { self.atomicity(memory)? } else { memory };
        Ok(Memory { align: self.trailing_alignment()?, ..memory })
    }

    /// `syncscope("block") acquire`
    fn atomicity(&mut self, mut memory: Memory) -> Result<Memory> {
        if self.eat_word(b"syncscope") {
            self.expect(b'(')?;
            memory.scope = Memory::scope_named(&self.string()?)?;
            self.expect(b')')?;
        }
        Ok(Memory { ordering: self.ordering()?, ..memory })
    }

    fn ordering(&mut self) -> Result<Ordering> {
        use Ordering::*;
        if self.eat_word(b"unordered") {
            return Ok(Relaxed);
        }
        self.choice(&[Relaxed, Acquire, Release, AcquireRelease, Sequential], Ordering::name, "an ordering")
    }

    /// `, align 4`, or zero.
    #[inline]
    fn trailing_alignment(&mut self) -> Result<u32> {
        if !self.eat_separator() {
            return Ok(0);
        }
        self.expect_word(b"align")?;
        self.alignment()
    }

    fn alloca(&mut self) -> Result<Lowered> {
        let ty = self.ty()?;
        let (mut count, mut align, mut pointer) = (None, 0, Type::PTR);
        while self.eat_separator() {
            if self.eat_word(b"align") {
                align = self.alignment()?;
            } else if let Some(space) = self.address_space()? {
                pointer = Type::pointer(unit::address_space(space)?);
            } else {
                count = Some(self.operand()?);
            }
        }
        self.scope.lowering.alloca(ty, count, align, pointer)
    }

    fn phi(&mut self) -> Result<Lowered> {
        self.flags();
        let ty = self.ty()?;
        self.scope.scratch.edges.clear();
        while if self.scope.scratch.edges.is_empty() { self.peek() == b'[' } else { self.eat_separator() } {
            self.expect(b'[')?;
            let value = self.value(ty)?;
            self.expect(b',')?;
            let block = self.block_name()?;
            self.expect(b']')?;
            self.scope.scratch.edges.push((block, value));
        }
        self.scope.lowering.phi(ty, &self.scope.scratch.edges)
    }

    fn call(&mut self) -> Result<Lowered> {
        let (flags, mut extras) = (self.flags(), Extras::default());
        let attributes = self.attributes(&mut extras)?;
        self.address_space()?;
        let (mut ty, mut variadic_from) = (self.ty()?, None);
        let types = &self.scope.tables().types;
        if let (Ty::Compound(id), Some(shape @ (Shape::Function | Shape::VariadicFunction))) = (ty, types.shape(ty)) {
            let mut members = types.member_types(id);
            ty = members.next().unwrap_or(Ty::VOID);
            variadic_from = (shape == Shape::VariadicFunction).then_some(members.len());
        }
        let (result, callee) = (Formal { ty, attributes }, self.value(Ty::PTR)?);
        self.scope.scratch.arguments.clear();
        self.expect(b'(')?;
        self.list(b')', |this| this.argument().map(|argument| this.scope.scratch.arguments.push(argument)))?;
        let own = self.attributes(&mut extras)?;
        let groups = extras.groups.iter().filter_map(|group| self.scope.index.groups.get(group));
        let attributes = groups.fold(own, |all, group| all.and(group.0));
        // Operand bundles carry hints, and tokens of instructions that we refuse.
        if self.peek() == b'[' {
            self.skip_brackets()?;
        }
        let arguments = &self.scope.scratch.arguments;
        self.scope.lowering.call(&Call { callee, result, arguments, variadic_from, attributes, flags })
    }

    fn invoke(&mut self) -> Result<Outcome> {
        let value = self.call()?;
        let normal = self.expect_word(b"to").and_then(|()| self.target())?;
        let unwind = self.expect_word(b"unwind").and_then(|()| self.target())?;
        self.scope.lowering.finish_invoke(normal, unwind);
        Ok(Outcome::LastValue(value))
    }

    fn landing_pad(&mut self) -> Result<Lowered> {
        let ty = self.ty()?;
        self.eat_word(b"cleanup");
        while self.eat_word(b"catch") || self.eat_word(b"filter") {
            self.operand()?;
        }
        self.scope.lowering.landing_pad(ty)
    }

    #[inline]
    fn argument(&mut self) -> Result<Argument> {
        let Formal { ty, attributes } = self.formal()?;
        if ty != Ty::Metadata {
            return Ok(Argument { operand: self.value(ty)?, attributes });
        }
        self.wrapped()?;
        Ok(Argument { operand: Operand { ty, term: Term::Undef }, attributes: Attributes::default() })
    }

    /// What is passed as metadata.
    pub(super) fn wrapped(&mut self) -> Result<()> {
        let argument = match self.peek() {
            b'!' => Wrapped::Node(self.scope.index.optional_reference(&mut self.cursor)?.unwrap_or(NodeId::NONE)),
            _ => Wrapped::Value(self.operand()?),
        };
        self.scope.lowering.wrap(argument);
        Ok(())
    }

    fn branch(&mut self) -> Result<()> {
        if self.peek() == b'l' {
            return self.target().map(|target| self.scope.lowering.jump(target));
        }
        let condition = self.operand()?;
        let if_true = self.expect(b',').and_then(|()| self.target())?;
        let if_false = self.expect(b',').and_then(|()| self.target())?;
        self.scope.lowering.branch(condition, if_true, if_false)
    }

    fn switch(&mut self) -> Result<()> {
        let value = self.operand()?;
        let default = self.expect(b',').and_then(|()| self.target())?;
        self.scope.scratch.edges.clear();
        self.expect(b'[')?;
        while !self.eat(b']') {
            let case = self.operand()?;
            let block = self.expect(b',').and_then(|()| self.target())?;
            self.scope.scratch.edges.push((block, case));
        }
        self.scope.lowering.switch(value, default, &self.scope.scratch.edges)
    }

    fn ret(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let result = (ty != Ty::VOID).then(|| self.value(ty)).transpose()?;
        self.scope.lowering.ret(result)
    }
}
