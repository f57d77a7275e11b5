//! PTX as it is written. A module's top level is read when it loads, and a function's body when a kernel needs it.

mod body;
mod lexer;
mod top_level;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub(crate) use self::body::parse_body;
pub(crate) use self::top_level::parse_module;
use crate::types::{Space, Type};

#[derive(Default)]
pub(crate) struct Module {
    pub version: (u32, u32),
    /// 90 for `sm_90`.
    pub target: u32,
    /// Whether the target ends in `a`.
    pub is_specific: bool,
    pub files: FxHashMap<u32, String>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// Each new name, with the function that it stands for.
    pub aliases: Vec<(String, String)>,
}

/// Who else sees a symbol. A definition gives way to one of a later kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Linkage {
    External,
    Internal,
    Weak,
    Visible,
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub name: String,
    /// The offset of its name in the module.
    pub at: usize,
    pub linkage: Linkage,
    pub space: Space,
    pub ty: Type,
    /// The length of its vector type, or 1.
    pub lanes: usize,
    pub is_array: bool,
    pub size: usize,
    pub align: usize,
    pub is_managed: bool,
    /// The `N` of `%r<N>`, which declares `%r0` and those after it.
    pub range: Option<u32>,
    /// The parts of it that are not zero, each with its offset.
    pub contents: Vec<(usize, Initial)>,
}

#[derive(Clone)]
pub(crate) enum Initial {
    Bytes(Vec<u8>),
    /// The low `size` bytes of `(symbol + offset) >> shift`.
    Address {
        symbol: String,
        offset: i64,
        shift: u32,
        size: usize,
    },
}

pub(crate) struct Function {
    pub name: String,
    pub at: usize,
    pub linkage: Linkage,
    pub is_kernel: bool,
    pub parameters: Vec<Variable>,
    pub results: Vec<Variable>,
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    pub required_cluster: Option<[u32; 3]>,
    /// The offset of its opening brace.
    pub body: Option<usize>,
}

pub(crate) enum Statement<'a> {
    Open,
    Close,
    Declaration(Box<Variable>),
    Label(&'a str),
    Targets(&'a str, Vec<&'a str>),
    Location { here: Coordinates, inlined_at: Option<Coordinates> },
    Instruction(Instruction<'a>),
}

pub(crate) fn instructions<'a, 'b>(statements: &'b [Statement<'a>]) -> impl Iterator<Item = &'b Instruction<'a>> {
    statements.iter().filter_map(|statement| match statement {
        Statement::Instruction(instruction) => Some(instruction),
        _ => None,
    })
}

/// A file's number, a line and a column.
pub(crate) type Coordinates = [u32; 3];

pub(crate) struct Instruction<'a> {
    pub guard: Option<Name<'a>>,
    pub name: &'a str,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
    pub text: Range<u32>,
}

impl Instruction<'_> {
    /// Its name and modifiers.
    pub fn opcode(&self) -> String {
        self.modifiers.iter().fold(self.name.to_owned(), |opcode, modifier| opcode + "." + modifier)
    }
}

pub(crate) enum Operand<'a> {
    Name(Name<'a>),
    Number(Number),
    Sum(&'a str, i64),
    Address(Option<&'a str>, i64),
    /// `{a, b}`, `(a, b)` or `a|b`.
    List(Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    pub fn for_each_name(&self, visit: &mut impl FnMut(&'a str)) {
        match self {
            Self::Name(Name { name, .. }) | Self::Sum(name, _) | Self::Address(Some(name), _) => visit(name),
            Self::List(items) => items.iter().for_each(|item| item.for_each_name(visit)),
            Self::Number(_) | Self::Address(None, _) => {}
        }
    }

    pub fn any_name(&self, test: impl Fn(&str) -> bool) -> bool {
        let mut found = false;
        self.for_each_name(&mut |name| found |= test(name));
        found
    }
}

/// `name`, `name.component` or `!name`.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    pub name: &'a str,
    pub component: Option<&'a str>,
    pub is_negated: bool,
}

impl<'a> Name<'a> {
    pub fn plain(name: &'a str) -> Self {
        Self { name, component: None, is_negated: false }
    }

    /// Which element of a vector its component stands for.
    pub fn axis(&self) -> Option<usize> {
        let component = self.component?;
        ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|&axis| axis == component).map(|index| index % 4)
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Number {
    Integer(u64),
    /// The bits of a `0f` literal, which may be a signalling NaN.
    Single(u32),
    Double(f64),
}

impl Number {
    pub fn integer(self) -> Option<u64> {
        if let Self::Integer(value) = self { Some(value) } else { None }
    }

    /// Its bits as an operand of this type, if it can be one.
    pub fn bits(self, ty: Type) -> Option<u64> {
        Some(match (self, ty) {
            (Self::Integer(value), Type::Pred) => (value != 0).into(),
            (Self::Integer(value), Type::F32) => (value as i64 as f32).to_bits().into(),
            (Self::Integer(value), Type::F64) => (value as i64 as f64).to_bits(),
            (Self::Integer(value), _) => value,
            (Self::Single(bits), Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
            (Self::Single(bits), Type::F32 | Type::Tf32 | Type::B32 | Type::B64) => bits.into(),
            (Self::Double(value), Type::F32 | Type::Tf32 | Type::B32) => (value as f32).to_bits().into(),
            (Self::Double(value), Type::F64 | Type::B64) => value.to_bits(),
            _ => return None,
        })
    }
}
