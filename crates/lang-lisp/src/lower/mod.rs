//! Turns one instance into SSA, and finds its types on the way.
//!
//! Each node gives an [`Operand`], which has a tag only if its type is unknown. The variables of a loop are taken to keep
//! the types that they start with. Where that turns out wrong, the wider type is noted and the instance is lowered again.

mod calls;
mod control;
mod data;
mod forms;
mod inlining;
mod links;
mod numbers;
mod start;
mod values;

use std::rc::Rc;
use std::sync::Arc;

use raddle_base::Position;
use raddle_ir::{Block, Builder, Function, Module, Origin, SymbolId, Value as Ssa};
use raddle_syntax::NodeId;
use rustc_hash::FxHashMap;

use self::control::Header;
use crate::instances::{Basis, InstanceId, Key, Target};
use crate::runtime::conditions::{Exit, Outcome};
use crate::runtime::object::Element;
use crate::runtime::value::Value;
use crate::tree::{Code, Unit, UnitId};
use crate::types::Ty;
use crate::{Effort, Machine};

/// A module of one function, which is its first symbol.
pub struct Lowered {
    pub module: Module,
    pub effort: Effort,
    /// Where the symbols are that it declares.
    pub addresses: Vec<(String, u64)>,
    pub notes: Vec<Note>,
}

/// What became of a node, if the machine explains.
pub struct Note {
    pub unit: UnitId,
    pub node: NodeId,
    pub fact: Fact,
}

pub enum Fact {
    Type(Ty),
    Inlined,
    /// A function has become an object, which code that does not know it may call.
    Escapes,
}

/// What a node has come to.
#[derive(Clone)]
enum Operand {
    Value(Ssa, Ty),
    /// A function that exists already.
    Function(Value),
    /// One that is made here. It is no object until something needs one.
    Closure(Rc<Closure>),
    /// An array in a kernel: its data and its length.
    Slice(Element, [Ssa; 2]),
}

struct Closure {
    code: Code,
    captures: Vec<Operand>,
    object: Option<Ssa>,
}

/// What a node's value is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Want {
    /// The instance returns it.
    Return,
    Value,
    Nothing,
}

/// Why there is no operand.
enum Stop {
    /// Control does not get here: the block has its terminator.
    Gone,
    Failed(Exit),
}

type Flow<T = Operand> = Result<T, Stop>;

/// One function whose nodes are being lowered: the instance's own, or one that is inlined.
struct Frame {
    id: UnitId,
    unit: Rc<Unit>,
    function: Operand,
    clause: NodeId,
    locals: FxHashMap<NodeId, Operand>,
    /// A hash of the calls that lead here, which is the same in each attempt.
    context: u64,
    /// Where the clause starts again, and where `recur` goes.
    start: Option<Rc<Header>>,
    target: Option<Rc<Header>>,
    /// That of the call, for nodes that have none.
    position: Position,
}

struct Lowerer<'a> {
    machine: &'a mut Machine,
    code: Builder<'a>,
    id: InstanceId,
    key: &'a Key,
    /// The types that the variables of loops have been found to need, by context and definition.
    widened: &'a mut FxHashMap<(u64, NodeId), Ty>,
    frames: Vec<Frame>,
    module: Module,
    /// The data that it has declared, by address, and the functions with theirs.
    symbols: FxHashMap<u64, SymbolId>,
    functions: Vec<(String, u64)>,
    basis: Basis,
    notes: Vec<Note>,
    /// The call at hand.
    call: NodeId,
    /// The type of all that has been returned within the node at hand.
    returned: Ty,
    /// The nodes that have been inlined, and the loops around this place.
    inlined: usize,
    depth: usize,
    has_loops: bool,
    makes_calls: bool,
    /// Whether some code relies on the type of the result as it is now.
    has_used_result: bool,
    /// Whether this attempt has found that a type was too narrow.
    is_void: bool,
}

pub fn instance(machine: &mut Machine, id: InstanceId) -> Outcome<(Lowered, Basis)> {
    let (key, mut widened) = (machine.instances.all[id].key.clone(), FxHashMap::default());
    loop {
        let mut function = Function::new(Arc::new(start::signature(&key, Ty::Any)));
        let mut lowerer = Lowerer {
            machine,
            code: Builder::at_end(&mut function, Block::ENTRY, Origin::NONE),
            id,
            key: &key,
            widened: &mut widened,
            frames: Vec::new(),
            module: Module::default(),
            symbols: FxHashMap::default(),
            functions: Vec::new(),
            basis: Basis::default(),
            notes: Vec::new(),
            call: NodeId::NONE,
            returned: Ty::Never,
            inlined: 0,
            depth: 0,
            has_loops: false,
            makes_calls: false,
            has_used_result: false,
            is_void: false,
        };
        lowerer.whole()?;
        let Lowerer { mut module, symbols, functions, basis, notes, has_loops, is_void, .. } = lowerer;
        if is_void {
            continue;
        }
        function.signature = Arc::new(start::signature(&key, machine.instances.all[id].result));
        function.compact();
        if let raddle_ir::Entity::Function(info) = &mut module.symbols[SymbolId(0)].entity {
            info.signature = function.signature.clone();
        }
        module.bodies[SymbolId(0)] = Some(function);
        let addresses = symbols
            .into_iter()
            .map(|(address, id)| (module.symbols[id].name.clone(), address))
            .chain(functions)
            .collect();
        let effort = if matches!(key.target, Target::Form(_)) && !has_loops { Effort::Least } else { Effort::Full };
        return Ok((Lowered { module, effort, addresses, notes }, basis));
    }
}

impl From<Exit> for Stop {
    fn from(exit: Exit) -> Self {
        Self::Failed(exit)
    }
}

/// What a flow has come to, unless it has ended.
fn reached<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Err(Stop::Gone) => Ok(None),
        flow => flow.map(Some),
    }
}

impl Operand {
    fn ty(&self) -> Ty {
        match *self {
            Self::Value(_, ty) => ty,
            Self::Slice(element, _) => Ty::Array(element),
            _ => Ty::Function,
        }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Function(a), Self::Function(b)) => a == b,
            (Self::Closure(a), Self::Closure(b)) => Rc::ptr_eq(a, b),
            (Self::Slice(_, a), Self::Slice(_, b)) => a == b,
            _ => false,
        }
    }
}

impl Lowerer<'_> {
    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("nodes are within a function")
    }

    fn is_kernel(&self) -> bool {
        matches!(self.key.target, Target::Kernel(_))
    }

    fn note(&mut self, unit: UnitId, node: NodeId, fact: Fact) {
        if self.machine.options.mode == crate::Mode::Explain {
            self.notes.push(Note { unit, node, fact });
        }
    }

    fn refuse<T>(&self, what: &str) -> Flow<T> {
        let position = self.code.origin.position;
        Err(crate::error!(Type at position, "a kernel cannot {what}: it has only numbers, truth values and arrays")
            .into())
    }
}
