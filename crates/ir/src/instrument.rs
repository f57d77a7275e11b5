//! What a front end adds to its code so that questions about single nodes can be answered.

use raddle_base::Position;

use crate::{
    Access, AddressSpace, AtomicOperation, Builder, Entity, Function, Initializer, Inst, Layout, Linkage, Module,
    Opcode, Ordering, Scope, Symbol, SymbolId, Type, Value, Variable,
};

/// It keeps a value in sight of analyses, and does nothing. No back end takes it.
pub const PROBE: &str = "llvm.raddle.probe";

/// What to add.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub enum Instrument {
    /// The code is just the program.
    #[default]
    Nothing,
    /// A probe for the value of each node.
    Probes,
    /// Counts of how often nodes run, in the array of 64-bit integers with this name.
    Counts(String),
}

impl Instrument {
    /// Adds the counters to a module, if they are asked for.
    pub fn counters(&self, module: &mut Module, count: usize) -> Option<SymbolId> {
        if let Self::Counts(name) = self { Some(module.add_counters(name, count)) } else { None }
    }
}

/// For each node of a tree, where it is and which element of the array counts it, if any.
pub type Counted = Vec<(Position, Option<u32>)>;

impl Module {
    /// A GPU's counters lie in its module. The host's are only declared: whoever loads the code provides them.
    pub fn add_counters(&mut self, name: &str, count: usize) -> SymbolId {
        let (layout, is_own) = (Layout { size: 8 * count.max(1) as u64, align: 8 }, self.is_for_gpu());
        let space = if is_own { AddressSpace::GLOBAL } else { AddressSpace::GENERIC };
        let variable = Variable { initializer: is_own.then(Initializer::default), ..Variable::declared(space, layout) };
        self.add(Symbol::new(name.into(), Linkage::External, Position::NONE, Entity::Variable(variable)), None)
    }
}

impl Builder<'_> {
    /// Adds one to a counter. Without `is_atomic`, threads may lose a count, but never all of them.
    pub fn count(&mut self, counters: SymbolId, index: u32, is_atomic: bool) {
        let (counter, one) = (self.address(Type::PTR, counters, 8 * i64::from(index)), self.constant(Type::I64, 1));
        let access = Access::aligned(8);
        if is_atomic {
            let access = access.with_atomic(Ordering::Relaxed, Scope::Device).with_operation(AtomicOperation::Add);
            self.emit(Inst::new(Opcode::AtomicRmw, Type::I64, [counter, one]).with_immediate(access));
        } else {
            let count = self.load(Type::I64, counter, access);
            let count = self.binary(Opcode::Add, count, one);
            self.store(counter, count, access);
        }
    }

    /// Marks this place as that of a node, with its value. An address in a stack slot is left out, lest the slot stay.
    pub fn probe(&mut self, node: u32, value: Option<Value>) {
        let value = value.filter(|&value| self.ty(value).is_data() && self.slot_under(value).is_none());
        let operands = Vec::from_iter([self.constant(Type::I32, node.into())].into_iter().chain(value));
        self.intrinsic(PROBE, &[], &operands);
    }
}

impl Function {
    /// Each probe, with its node and its value.
    pub fn probes(&self) -> Vec<(Value, u32, Option<Value>)> {
        let calls = self.view(&const { crate::OpcodeSet::of(&[Opcode::Intrinsic]) });
        let probes = calls.iter().filter(|&call| self.intrinsic_name(call) == Some(PROBE));
        probes
            .filter_map(|it| Some((it, self.as_constant(self.operand(it, 0))? as u32, self.operands(it).nth(1))))
            .collect()
    }

    /// The stack slot that a pointer is plainly within.
    pub fn slot_under(&self, mut pointer: Value) -> Option<Value> {
        while matches!(self.opcode(pointer), Opcode::PtrAdd | Opcode::AddrSpaceCast) {
            pointer = self.operand(pointer, 0);
        }
        Some(pointer).filter(|&base| self.opcode(base) == Opcode::Alloca)
    }
}
