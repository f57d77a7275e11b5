//! Classes, and the expressions that define them.
//!
//! The expressions are the instructions of a function of their own, the *graph*, and a class is a value in it. So the
//! builder folds them by its usual rules, and sees classes wherever it looks at an operand. What is not an operation
//! on other classes is a placeholder there, which no rule looks into.

use raddle_analysis::{LinearAddress, MemoryState};
use raddle_base::{Id, Table};
use raddle_ir::{Block, Builder, Flags, Function, Inst, Opcode, Origin, Properties, Shape, Type, Value};

use crate::index::{Index, Key};

raddle_base::id!(
    /// Values that are equal wherever one dominates another. A class is younger than the parts of its expression.
    pub Class, "class"
);

impl Class {
    /// The class whose expression is this value of the graph.
    pub fn of(node: Value) -> Self {
        Self(node.0)
    }

    /// Its expression, as a value of the graph.
    pub fn node(self) -> Value {
        Value(self.0)
    }
}

/// A class that is no operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atom {
    /// What only this value of the function is known to have.
    Unique(Value),
    /// What an address holds in a state of memory.
    Contents { address: Class, state: MemoryState },
    /// The bytes of `whole` from an offset on.
    Part { whole: Class, offset: u32 },
    /// One byte, repeated.
    Fill(Class),
}

/// What an operation comes to.
pub enum Folded {
    /// A constant, or a part of the operation's own expression.
    Class(Class),
    /// Another operation on such parts, with the flags that it may have.
    Operation(Inst),
}

/// A hash of a sum that does not depend on how the sum was grouped or ordered, since it is itself linear.
///
/// It lets extensions pass as if nothing wrapped, so it is only a hint: [`LinearAddress`] decides.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Fingerprint {
    pub variables: u64,
    pub constant: i64,
}

/// Each expression that has been met, once.
pub struct Expressions {
    pub graph: Function,
    index: Index<Class>,
    fingerprints: Table<Class, Fingerprint>,
    hash_mask: u64,
}

impl Expressions {
    pub fn new(capacity: usize, hash_mask: u64) -> Self {
        Self {
            graph: Function::with_capacity(Default::default(), capacity),
            index: Index::new(2 * capacity),
            fingerprints: Vec::with_capacity(capacity).into(),
            hash_mask,
        }
    }

    /// The expression of a class.
    #[inline]
    pub fn inst(&self, class: Class) -> Inst {
        self.graph.inst(class.node())
    }

    #[inline]
    pub fn is_constant(&self, class: Class) -> bool {
        self.graph.opcode(class.node()).is_constant()
    }

    pub fn boolean(&mut self, value: bool) -> Class {
        Class::of(self.graph.boolean(value))
    }

    /// The class of an atom of this type.
    #[inline]
    pub fn atom(&mut self, ty: Type, atom: Atom) -> Class {
        let words = match atom {
            Atom::Unique(value) => [value.0, 0, 0],
            Atom::Contents { address, state } => [address.0, state.0, 1],
            Atom::Part { whole, offset } => [whole.0, offset, 2],
            Atom::Fill(byte) => [byte.0, 0, 3],
        };
        self.intern(Inst::new(Opcode::Placeholder, ty, words.map(Value)))
    }

    /// The atom that a class is, if it is one.
    pub fn as_atom(&self, class: Class) -> Option<Atom> {
        let inst = self.inst(class);
        (inst.opcode == Opcode::Placeholder).then(|| match inst.args.map(|word| word.0) {
            [value, _, 0] => Atom::Unique(Value(value)),
            [address, state, 1] => Atom::Contents { address: Class(address), state: MemoryState(state) },
            [whole, offset, 2] => Atom::Part { whole: Class(whole), offset },
            [byte, ..] => Atom::Fill(Class(byte)),
        })
    }

    /// The class of an operation on classes, taken as it is but for its flags and the order of commuting operands.
    #[inline]
    pub fn intern(&mut self, inst: Inst) -> Class {
        let inst = self.canonical(inst);
        let key = self.key(&inst, inst.hash());
        if let Some(class) = self.index.find(key, |class| self.inst(class).same_operation(&inst)) {
            return class;
        }
        let node = self.graph.push(inst, Origin::NONE);
        self.admit(node, key)
    }

    /// The class of an operation whose operands are a list in the graph.
    pub fn intern_list(&mut self, inst: Inst) -> Class {
        let node = self.graph.push(inst, Origin::NONE);
        let (graph, key) = (&self.graph, self.key(&inst, hash(&self.graph, node)));
        let is_same = |class: Class| {
            let other = self.inst(class);
            (other.opcode, other.ty, other.immediate()) == (inst.opcode, inst.ty, inst.immediate())
                && graph.operands(class.node()).eq(graph.operands(node))
        };
        self.index.find(key, is_same).unwrap_or_else(|| self.admit(node, key))
    }

    /// Where the index has an expression. An atom's first word is no class, so atoms have anchors of their own.
    #[inline]
    fn key(&self, inst: &Inst, hash: u64) -> Key {
        let operands = inst.args[..inst.opcode.arity()].iter();
        let anchor = match inst.opcode {
            Opcode::Placeholder => Some(2 * inst.args[0].index() + 1),
            _ => operands.max().map(|newest| 2 * newest.index()),
        };
        Key { anchor: anchor.filter(|_| self.hash_mask == u64::MAX), hash: hash & self.hash_mask }
    }

    /// Makes a class of a new expression.
    #[inline]
    fn admit(&mut self, node: Value, key: Key) -> Class {
        let class = Class::of(node);
        self.index.insert(key, class);
        let fingerprint = self.take_fingerprint(class);
        self.fingerprints.grow(class.index(), Fingerprint::default());
        self.fingerprints.push(fingerprint);
        class
    }

    /// Puts the older operand first and a constant last, as the builder's rules expect.
    #[inline]
    fn canonical(&self, mut inst: Inst) -> Inst {
        inst.flags = Flags::NONE;
        let is_comparison = matches!(inst.opcode, Opcode::ICmp | Opcode::FCmp);
        let place = |operand| (self.graph.opcode(operand) == Opcode::Const, operand);
        if (is_comparison || inst.opcode.is(Properties::COMMUTES)) && place(inst.args[0]) > place(inst.args[1]) {
            inst = swapped(inst);
        }
        inst
    }

    /// Applies the builder's identities to an operation on classes, which has the flags of the instruction at hand.
    ///
    /// A rule that takes several new operations, or loses a flag, is left to `instcombine`: that sees the operands'
    /// flags.
    pub fn fold(&mut self, inst: Inst) -> Option<Folded> {
        let first_new = self.graph.value_count();
        let result = self.builder().fold(inst)?;
        let is_old = |node: Value| node.index() < first_new || self.graph.opcode(node).is_constant();
        if is_old(result) {
            return Some(Folded::Class(Class::of(result)));
        }
        let simpler = self.graph.inst(result);
        let is_lossless = inst.flags == Flags::NONE || simpler.flags == inst.flags;
        (is_lossless && simpler.opcode.shape() != Shape::List && self.graph.operands(result).all(is_old))
            .then_some(Folded::Operation(simpler))
    }

    /// What `build` makes of some classes, if that is a constant or a part of their expressions.
    pub fn try_build(&mut self, build: impl FnOnce(&mut Builder) -> Option<Value>) -> Option<Class> {
        let first_new = self.graph.value_count();
        let result = build(&mut self.builder())?;
        (result.index() < first_new || self.graph.opcode(result).is_constant()).then_some(Class::of(result))
    }

    fn builder(&mut self) -> Builder<'_> {
        Builder::at_end(&mut self.graph, Block::ENTRY, Origin::NONE)
    }

    /// The fingerprint of an integer or an address.
    #[inline]
    pub fn fingerprint(&self, class: Class) -> Fingerprint {
        if let Some(constant) = self.graph.as_signed(class.node()) {
            return Fingerprint { variables: 0, constant: constant as i64 };
        }
        match self.graph.as_address(class.node()) {
            Some((symbol, constant)) => Fingerprint { variables: scatter(!symbol.0), constant },
            None => self.fingerprints.get(class).copied().unwrap_or_default(),
        }
    }

    #[inline]
    fn take_fingerprint(&self, class: Class) -> Fingerprint {
        use Opcode::*;
        let inst = self.inst(class);
        let operand = |index: usize| self.fingerprint(Class::of(inst.args[index]));
        let factor = || self.graph.as_signed(inst.args[1]).map(|factor| factor as i64);
        let sum = match inst.opcode {
            Add | PtrAdd => Some(operand(0).plus(operand(1), 1)),
            // An `or` with a constant is how an addition of low bits is spelled.
            Or => factor().map(|_| operand(0).plus(operand(1), 1)),
            Sub => Some(operand(0).plus(operand(1), -1)),
            Mul => factor().map(|factor| Fingerprint::default().plus(operand(0), factor)),
            Shl => factor().map(|count| Fingerprint::default().plus(operand(0), 1_i64.wrapping_shl(count as u32))),
            ZExt | SExt | AddrSpaceCast => Some(operand(0)),
            _ => None,
        };
        sum.unwrap_or(Fingerprint { variables: scatter(class.0), constant: 0 })
    }

    /// A class of scalar pointers as a base and a sum, both made of classes.
    pub fn linear_address(&self, class: Class) -> LinearAddress {
        LinearAddress::of(&self.graph, class.node())
    }
}

impl Fingerprint {
    fn plus(self, other: Self, factor: i64) -> Self {
        Self {
            variables: self.variables.wrapping_add(other.variables.wrapping_mul(factor as u64)),
            constant: self.constant.wrapping_add(other.constant.wrapping_mul(factor)),
        }
    }
}

/// The same operation, with its first two operands the other way around.
pub fn swapped(mut inst: Inst) -> Inst {
    inst.args.swap(0, 1);
    match inst.opcode {
        Opcode::ICmp => inst.with_immediate(inst.int_predicate().swapped()),
        Opcode::FCmp => inst.with_immediate(inst.float_predicate().swapped()),
        _ => inst,
    }
}

/// A number that bears no linear relation to those of other seeds.
pub fn scatter(seed: u32) -> u64 {
    Inst::new(Opcode::Placeholder, Type::VOID, [Value(seed)]).hash()
}

fn hash(graph: &Function, node: Value) -> u64 {
    let inst = graph.inst(node);
    match inst.opcode.shape() {
        Shape::List => graph.operands(node).fold(scatter(inst.immediate()), |hash, next| scatter(hash as u32 ^ next.0)),
        _ => inst.hash(),
    }
}
