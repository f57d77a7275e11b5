//! What code needs from outside: cells, services and memory.

use std::sync::Arc;

use raddle_base::Position;
use raddle_ir::{
    Access, AddressSpace, Callee, Effects, Entity, Flags, FunctionInfo, Inlining, IntPredicate, Layout, Linkage,
    Opcode, ParamFlags, Placement, Signature, Symbol, SymbolId, Target, Type, Value as Ssa, Variable,
};

use super::control::Detour;
use super::{Flow, Lowerer, Operand};
use crate::primitives::TABLE;
use crate::runtime::cells::{Cell, State};
use crate::runtime::heap::{Class, Contents};
use crate::runtime::services::Service;
use crate::runtime::value::{Tag, Value};
use crate::types::Ty;

pub const WORD: Access = Access::aligned(8);

/// Whether a call may become a jump. One that may not keeps its place on the stack, where an error finds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Allowed,
    Never,
}

impl Lowerer<'_> {
    /// So many words beside the code.
    pub(super) fn data(&mut self, name: String, address: u64, words: usize) -> SymbolId {
        *self.symbols.entry(address).or_insert_with(|| {
            let variable = Variable::declared(AddressSpace::GENERIC, Layout { size: 8 * words as u64, align: 8 });
            let placement = Some(Box::new(Placement { is_hidden: true, ..Placement::default() }));
            self.module.add(
                Symbol {
                    placement,
                    ..Symbol::new(name, Linkage::External, Position::NONE, Entity::Variable(variable))
                },
                None,
            )
        })
    }

    pub(super) fn cells(&mut self, name: &str, first: Cell, count: usize) -> SymbolId {
        self.data(format!("{name}.{}", first.0), self.machine.cells.address(first), count)
    }

    pub(super) fn load_cell(&mut self, name: &str, cell: Cell, is_fixed: bool) -> Ssa {
        let symbol = self.cells(name, cell, 1);
        let address = self.code.address(Type::PTR, symbol, 0);
        self.code.load(Type::I64, address, WORD.with_invariant(is_fixed))
    }

    /// The address of a field of the [`State`].
    pub(super) fn state(&mut self, offset: usize) -> Ssa {
        let symbol = self.data("lisp.state".into(), self.machine.cells.state().addr() as u64, State::WORDS);
        self.code.address(Type::PTR, symbol, offset as i64)
    }

    /// A function of the process.
    pub(super) fn external(&mut self, name: String, address: u64, signature: Signature, effects: Effects) -> Ssa {
        let symbol = self.module.find(&name).unwrap_or_else(|| {
            let entity = Entity::Function(FunctionInfo { effects, ..FunctionInfo::new(Arc::new(signature)) });
            self.functions.push((name.clone(), address));
            self.module.add(Symbol::new(name, Linkage::External, Position::NONE, entity), None)
        });
        self.code.address(Type::PTR, symbol, 0)
    }

    pub(super) fn signature(&self, arguments: &[Ssa], result: Type, jump: Jump) -> Signature {
        let mut signature = Signature::of(&Vec::from_iter(arguments.iter().map(|&it| self.code.ty(it))), &[result]);
        // A result that is extended unlike the caller's own is never just passed on.
        signature
            .result
            .iter_mut()
            .for_each(|it| it.flags = ParamFlags::ZERO_EXTEND.when(jump == Jump::Never && result.is_int()));
        signature
    }

    pub(super) fn emit_call(&mut self, pointer: Ssa, arguments: &[Ssa], signature: Signature, effects: Effects) -> Ssa {
        let callee =
            Callee { target: Target::Function, signature: Arc::new(signature), effects, inlining: Inlining::Never };
        self.code.call(&Arc::new(callee), &[arguments, &[pointer]].concat())
    }

    pub(super) fn service(&mut self, service: Service, name: &str, words: &[Ssa]) -> Flow<Ssa> {
        if self.is_kernel() {
            return self.refuse("make a list, a vector or a function");
        }
        let mut arguments = [&[self.state(0)], words].concat();
        let count = if matches!(service, Service::Fail) { 4 } else { arguments.len() };
        arguments.resize(count, self.word(0));
        let signature = self.signature(&arguments, Type::I64, Jump::Never);
        let pointer = self.external(format!("lisp.{name}"), service.address(), signature.clone(), Effects::ALL);
        Ok(self.emit_call(pointer, &arguments, signature, Effects::ALL))
    }

    /// A service that gives a value, in a block that seldom runs.
    pub(super) fn rarely(&mut self, service: Service, name: &str, words: &[Ssa]) -> Flow {
        self.unlikely();
        self.service(service, name, words).map(|value| Operand::Value(value, Ty::Any))
    }

    /// Has the Rust of a primitive do its job.
    pub(super) fn ask(&mut self, row: usize, arguments: &[Operand]) -> Flow {
        let mut words = [self.word(Value::ABSENT.0); 4];
        words[0] = self.word(row as u64);
        if self.is_kernel() {
            return self.refuse(&format!("call `{}` on these values", TABLE[row].name.trim_start_matches('%')));
        }
        words[1..]
            .iter_mut()
            .zip(arguments)
            .try_for_each(|(word, argument)| self.boxed(argument).map(|it| *word = it))?;
        let result = self.service(Service::Primitive, TABLE[row].name, &words)?;
        match TABLE[row].result_for(arguments.first().map(Operand::ty)) {
            Ty::Never => self.never(),
            ty => self.unboxed(result, ty),
        }
    }

    pub(super) fn ask_rarely(&mut self, row: usize, arguments: &[Operand]) -> Flow {
        self.unlikely();
        self.ask(row, arguments)
    }

    /// A new cell of the heap, with these words in it.
    pub(super) fn allocate(&mut self, words: &[Ssa], tag: Tag) -> Flow<Ssa> {
        let class = Class::of(words.len(), Contents::Values).expect("code makes only small objects");
        let bump = |this: &mut Self, detour: &mut Detour| {
            let places = [0, 8].map(|field| this.state(State::run_offset(class) + field));
            let [cursor, limit] = places.map(|place| this.code.load(Type::I64, place, WORD));
            let has_room = this.code.icmp(IntPredicate::Ne, cursor, limit);
            this.require(has_room, detour)?;
            let next = this.code.binary_constant(Opcode::Add, cursor, 8 * class.words() as u128);
            this.code.store(places[0], next, WORD);
            Ok(Operand::Value(cursor, Ty::Any))
        };
        let number = self.word(class.0 as u64);
        let address = self.either(bump, |this| this.rarely(Service::Allocate, "allocate", &[number]))?;
        let (address, nil) = (self.boxed(&address)?, self.word(Value::NIL.0));
        let object = self.code.cast(Opcode::IntToPtr, address, Type::PTR);
        for index in 0..class.words() {
            let place = self.code.offset(object, 8 * index as i64, Flags::NONE);
            self.code.store(place, words.get(index).copied().unwrap_or(nil), WORD);
        }
        Ok(self.tagged(object, tag))
    }
}
