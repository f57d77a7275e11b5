//! A parsed translation unit: the tree, and the columns and tables that give it meaning.
//!
//! Each node follows its operands, in the order of the source. A construct that branches has a *marker* at each place where it does,
//! so lowering is one loop over the array. An implicit conversion is no node, but a column of the one that it converts.

use std::ops::Range;

use raddle_base::{Id, Table};
use raddle_ir::LoopHints;
use raddle_syntax::{Name, Names, NodeId, Token, TokenId, Tree};

use crate::Dialect;
use crate::entities::{Entity, EntityId, Scope, ScopeId};
use crate::types::{Bits, Field, Ty, Types};

raddle_syntax::kinds! {
    /// The kinds of node. Each comment starts with the links.
    pub enum Kind {
        /// None: its value is in the column.
        Literal "literal";
        /// The real number that it is `i` times.
        Imaginary "imaginary";
        /// The entity. A string literal is the name of an array.
        Name "name" REFERS;
        /// The struct, and the index of its field.
        Member "member";
        /// The pointer, and an index or none.
        Dereference "deref";
        /// The vector or complex number, and the index of its part.
        Element "element";
        /// The object.
        Address "address";
        /// The number of the label.
        LabelAddress "label-address";
        /// The operand, which the column converts. The detail is 1 if it is expected to be zero, and 2 if not.
        Cast "cast";
        /// The operand.
        Negate "negate";
        /// The operand. Of a complex number, the conjugate.
        Complement "complement";
        /// The operand.
        Not "not";
        /// Two operands of one type. The detail is the operator.
        Binary "binary";
        /// The pointer, and the number of elements. The detail is the operator.
        Offset "offset";
        /// Two pointers.
        Difference "difference";
        /// The object and the value.
        Assign "assign";
        /// The object and the operand, whose type is the one to compute in. The detail is the operator.
        Update "update";
        /// The same, and gives the old value.
        Step "step";
        /// Two operands.
        Comma "comma";
        /// A marker after the left operand of `&&` (detail 1) or `||` (0): that operand.
        Shortcut "shortcut";
        /// Its `Shortcut`, and the right operand.
        Logical "logical";
        /// A marker after a condition: the condition.
        Then "then";
        /// A marker between two arms: the `Then`, and the first arm.
        Else "else";
        /// A marker that goes back to the first arm, to convert it by a call: the `Else`, and the second arm.
        Resume "resume";
        /// The `Else`, and the second arm. Or a `Resume`, and the first arm's new value.
        Conditional "conditional";
        /// The callee, and a list of arguments.
        Call "call" CALLS;
        /// A list of arguments, as the second link. The detail is the [`Builtin`].
        Builtin "builtin";
        /// Its initializer or none. A compound literal is one.
        Temporary "temporary";
        /// None. It is `*this` in a default initializer: the object that its [`Part`] covers.
        Subject "subject";
        /// A new object, and the call of its constructor.
        Construct "construct";
        /// None, and a node whose type is the array of variable length that it measures.
        Size "size";
        /// What its children have as a type, for a `Size`. It does nothing.
        TypeName "type-name";
        /// The expression that gives a statement expression its value, or none.
        Block "block" SCOPES;
        /// None: its children are not evaluated.
        Aside "aside";
        /// The length of an array.
        Bound "bound";
        /// The entity, and its initializer or none.
        Declare "declare" DEFINES;
        /// As a `Call`, which is made wherever control leaves the scope.
        Cleanup "cleanup" CALLS;
        /// The entity.
        Parameter "parameter" DEFINES;
        /// The parameter that is a constructor's object, and an initializer of some of its parts.
        Initialize "initialize";
        /// The expression, or none.
        Discard "discard";
        /// The `Then` or, if it has one, the `Else`.
        If "if";
        /// A marker where each iteration starts: none, and the index of the loop's hints.
        Head "head";
        /// A marker after the condition of `for` or `while`: the condition or none.
        Test "test";
        /// A marker between the step and the body, or between the body and the condition of `do`.
        Turn "turn";
        /// The `Test`, and the `Turn`.
        Loop "for" LOOPS SCOPES;
        /// The condition.
        DoLoop "do" LOOPS;
        /// A marker after the value of a `switch`: the value.
        Select "select";
        /// None: the `Case`s within are its own.
        Switch "switch";
        /// The least and the greatest value, or none for `default`.
        Case "case";
        /// Its number.
        Label "label";
        /// The number of the label.
        Goto "goto";
        /// The address.
        ComputedGoto "computed-goto";
        /// None.
        Break "break";
        /// None.
        Continue "continue";
        /// The value or none.
        Return "return";
        /// The index of the [`Assembly`].
        Assembly "assembly";
        /// The entity, and the number of its labels.
        Function "function" DEFINES SCOPES FUNCTION;
    }
}

macro_rules! builtins {
    ($($(#[$doc:meta])* $builtin:ident,)*) => {
        /// An operation that no function could stand for.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Builtin { $($(#[$doc])* $builtin),* }

        impl Builtin {
            pub fn of(detail: u16) -> Self {
                [$(Self::$builtin),*][usize::from(detail)]
            }
        }
    };
}

builtins! {
    /// The same bytes as another type.
    Reinterpret,
    /// The conversion of each lane.
    ConvertVector,
    /// A complex number, from its parts.
    Compose,
    /// One or two vectors, then a mask or constants.
    Shuffle,
    /// An arithmetic instruction, whose opcode is the first link.
    Instruction,
    /// A comparison of floats, whose predicate is the first link.
    CompareFloats,
    /// `threadIdx.x` and its like: the first link is three times the variable, plus the axis. All up to here are pure.
    Register,
    Unreachable,
    StartArguments,
    NextArgument,
    /// Two integers and a pointer. The first link is the operator.
    Overflow,
    /// This and the following have their [`Access`](raddle_ir::Access) as the first link.
    AtomicLoad,
    AtomicStore,
    FetchAndUpdate,
    UpdateAndFetch,
    /// The pointer, a pointer to the expected value, and the new one.
    CompareExchange,
    /// The pointer, the expected value, and the new one. It gives the old value, unless its type is `bool`.
    CompareAndSwap,
}

raddle_base::flags! {
    /// What the parser has seen of a node.
    pub struct Traits: u8 {
        /// It names an object.
        LVALUE = 1;
        /// Its value is in the column.
        CONSTANT = 1 << 1;
        /// It names an object at the address that is in the column, as in the usual `offsetof`.
        PLACED = 1 << 2;
        /// Only a branch uses its value.
        BRANCHED = 1 << 3;
        /// It is a name, and something assigns to it or to a part of it.
        WRITTEN = 1 << 4;
        /// It is a name, and something needs its address or that of a part.
        ADDRESSED = 1 << 5;
        /// It is the name of the function that a call calls.
        CALLED = 1 << 6;
        /// It is a call that stands for an assignment to its first argument.
        ASSIGNS = 1 << 7;
    }
}

/// The columns of one node.
#[derive(Clone, Copy)]
pub struct Facts {
    pub ty: Ty,
    /// The type that its value is read as, or none if it is not read. A reference takes its address.
    pub converted: Ty,
    /// A small constant, or the index of a large one with the top bit set.
    value: u32,
    pub traits: Traits,
}

/// One store of an initializer. Later ones overwrite earlier ones.
#[derive(Clone, Copy)]
pub struct Part {
    pub offset: u64,
    pub ty: Ty,
    pub bits: Option<Bits>,
    /// None stands for zeros.
    pub value: NodeId,
}

pub struct Assembly {
    /// With operands spelled as in LLVM.
    pub template: String,
    /// Each with its constraint.
    pub outputs: Vec<(String, NodeId)>,
    pub inputs: Vec<(String, NodeId)>,
    pub clobbers: Vec<String>,
    pub is_volatile: bool,
}

pub struct Unit {
    pub dialect: Dialect,
    /// Whether gcc would compile any of it for AVX.
    pub has_avx: bool,
    pub names: Names,
    pub tokens: Vec<Token>,
    pub tree: Tree<Kind>,
    pub facts: Table<NodeId, Facts>,
    pub types: Types,
    pub entities: Table<EntityId, Entity>,
    pub scopes: Table<ScopeId, Scope>,
    pub parts: Vec<Part>,
    /// Each initializer, as a range of `parts`.
    pub initializers: Vec<Range<u32>>,
    pub assemblies: Vec<Assembly>,
    /// The text of each `asm` outside of functions, and its keyword.
    pub outer_assemblies: Vec<(String, TokenId)>,
    pub hints: Vec<LoopHints>,
    /// What each name expression of the options stands for.
    pub name_expressions: Vec<EntityId>,
    /// Lists of nodes, each after its length.
    lists: Vec<NodeId>,
    large_values: Vec<u128>,
}

const LARGE: u32 = 1 << 31;

impl Facts {
    #[inline]
    pub fn of(ty: Ty, traits: Traits) -> Self {
        Self { ty, converted: Ty::NONE, value: 0, traits }
    }
}

impl Unit {
    pub fn new(dialect: Dialect, names: Names, tokens: Vec<Token>) -> Self {
        let nodes = tokens.len() * 3 / 4;
        Self {
            dialect,
            has_avx: false,
            names,
            tokens,
            tree: Tree::with_capacity(nodes),
            facts: Vec::with_capacity(nodes).into(),
            types: Types::new(dialect),
            entities: Table::new(),
            scopes: Table::new(),
            parts: Vec::new(),
            initializers: Vec::new(),
            assemblies: Vec::new(),
            outer_assemblies: Vec::new(),
            hints: Vec::new(),
            name_expressions: Vec::new(),
            lists: Vec::new(),
            large_values: Vec::new(),
        }
    }

    #[inline]
    pub fn is_cpp(&self) -> bool {
        self.dialect == Dialect::Cuda
    }

    #[inline]
    pub fn token(&self, id: TokenId) -> Token {
        self.tokens[id.index()]
    }

    #[inline]
    pub fn text(&self, id: TokenId) -> Name {
        self.tokens[id.index()].text
    }

    #[inline]
    pub fn ty(&self, node: NodeId) -> Ty {
        self.facts[node].ty
    }

    #[inline]
    pub fn has(&self, node: NodeId, traits: Traits) -> bool {
        self.facts[node].traits.intersects(traits)
    }

    /// The bits in the column `value`.
    #[inline]
    pub fn value(&self, node: NodeId) -> u128 {
        let value = self.facts[node].value;
        if value < LARGE { value.into() } else { self.large_values[(value - LARGE) as usize] }
    }

    /// Fills the column `value`. `meaning` is `CONSTANT` or `PLACED`.
    #[inline]
    pub fn set_value(&mut self, node: NodeId, bits: u128, meaning: Traits) {
        self.facts[node].traits |= meaning;
        self.facts[node].value = u32::try_from(bits).ok().filter(|&small| small < LARGE).unwrap_or_else(|| {
            self.large_values.push(bits);
            LARGE + self.large_values.len() as u32 - 1
        });
    }

    /// Keeps a list of nodes, and gives a link to it.
    pub fn add_list(&mut self, nodes: &[NodeId]) -> u32 {
        self.lists.push(NodeId::new(nodes.len()));
        self.lists.extend(nodes);
        (self.lists.len() - nodes.len()) as u32
    }

    /// The arguments of a call or a builtin.
    pub fn arguments(&self, call: NodeId) -> &[NodeId] {
        let start = self.tree[call].links[1] as usize;
        &self.lists[start..start + self.lists[start - 1].index()]
    }

    /// The parts of an initializer, which may be none.
    pub fn parts(&self, initializer: u32) -> Option<&[Part]> {
        let range = self.initializers.get(initializer as usize)?;
        Some(&self.parts[range.start as usize..range.end as usize])
    }

    /// The node that makes the object which is a part's value, if that can be made where the part lies.
    pub fn built_in_place(&self, part: &Part) -> Option<NodeId> {
        let mut node = part.value.some().filter(|_| self.is_cpp() && self.types.record(part.ty).is_some())?;
        loop {
            match self.tree[node].kind {
                Kind::Temporary | Kind::Subject => return Some(node),
                Kind::Cast | Kind::Construct => node = self.tree[node].operands()[0],
                _ => return None,
            }
        }
    }

    /// The entity that a node names, if it is a name.
    #[inline]
    pub fn named(&self, node: NodeId) -> Option<EntityId> {
        (self.tree[node].kind == Kind::Name).then(|| EntityId(self.tree[node].links[0]))
    }

    /// The field that a node selects, if it is a member.
    #[inline]
    pub fn field(&self, node: NodeId) -> Option<&Field> {
        let node = Some(&self.tree[node]).filter(|node| node.kind == Kind::Member)?;
        Some(&self.types.record(self.ty(node.operands()[0]))?.fields[node.links[1] as usize])
    }
}
