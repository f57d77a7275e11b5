//! Signatures, and what a call knows of its callee.
//!
//! Values are flat, but the calling convention is not: a [`Param`] remembers the struct that its values came from.

use std::sync::Arc;

use crate::{Layout, Type};

raddle_base::id!(
    /// A [`Callee`] in a function's pool. Within a function, equal callees have equal ids.
    pub CalleeId, "callee"
);

raddle_base::flags! {
    /// What running an instruction or a callee may do, beside giving its result.
    pub struct Effects: u8 {
        /// Reads memory.
        READS = 1;
        /// Writes memory, or synchronizes with threads that do.
        WRITES = 1 << 1;
        /// Does something that is not in memory, or may never return: it is never removed, merged or reordered
        /// with its like. Clocks and warp operations have this.
        SIDE_EFFECT = 1 << 2;
        /// Threads run it together: it may not gain or lose a control dependence.
        CONVERGENT = 1 << 3;
        /// Is undefined for some operands: it may be removed, but not run where it did not.
        TRAPS = 1 << 4;
        /// Anything at all.
        ALL = 0x1f;
    }
}

impl Effects {
    /// Whether an instruction with these effects must run even if nothing uses its value.
    #[inline]
    pub const fn must_run(self) -> bool {
        self.intersects(Self::WRITES.with(Self::SIDE_EFFECT))
    }

    /// Whether an instruction with these effects may order memory between threads, as a barrier does.
    #[inline]
    pub const fn may_synchronize(self) -> bool {
        self.contains(Self::WRITES.with(Self::SIDE_EFFECT))
    }
}

/// The user's wish about inlining a function, or one call of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[allow(missing_docs)]
pub enum Inlining {
    #[default]
    Default,
    Hint,
    Always,
    Never,
}

/// What a call, an intrinsic or inline assembly runs. It names no symbol, so any module may share it.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Callee {
    /// What is called.
    pub target: Target,
    /// The types at this call. For a variadic callee they include the extra arguments.
    pub signature: Arc<Signature>,
    /// What it may do.
    pub effects: Effects,
    /// The wish at this call.
    pub inlining: Inlining,
}

/// What kind of thing is called.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Target {
    /// The function that the last operand points to.
    Function,
    /// The intrinsic with this name, which starts with `llvm.`.
    Intrinsic(Box<str>),
    /// Inline assembly.
    Asm(InlineAsm),
}

/// Inline assembly, as LLVM has it.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct InlineAsm {
    /// The text, with `$0` for an operand and `$$` for a dollar.
    pub template: Box<str>,
    /// The constraints, between commas.
    pub constraints: Box<str>,
    /// LLVM's `sideeffect`.
    pub volatile: bool,
}

/// The parameters and the result of a function.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Signature {
    /// The parameters as the source has them, before they are split.
    pub params: Vec<Param>,
    /// The result, unless it is void.
    pub result: Option<Param>,
    /// For a variadic function, how many of `params` are fixed.
    pub variadic_from: Option<usize>,
}

impl Signature {
    /// A signature of plain values. Several results make a struct.
    pub fn of(params: &[Type], results: &[Type]) -> Self {
        let result = match results {
            [] => None,
            [ty] => Some(Param::scalar(*ty)),
            _ => Some(Param::new(Passing::Aggregate(Aggregate::of(results)))),
        };
        Self { params: params.iter().copied().map(Param::scalar).collect(), result, variadic_from: None }
    }

    /// Whether a call copies some argument from memory.
    pub fn passes_by_value(&self) -> bool {
        self.params.iter().any(|param| matches!(param.passing, Passing::ByValue { .. }))
    }

    /// The types of the flat parameters.
    pub fn param_types(&self) -> impl Iterator<Item = Type> + Clone {
        self.params.iter().flat_map(Param::types)
    }

    /// The types of the flat results.
    pub fn result_types(&self) -> impl Iterator<Item = Type> + Clone {
        self.result.iter().flat_map(Param::types)
    }

    /// Each parameter, with the number of its first flat value.
    pub fn numbered_params(&self) -> impl Iterator<Item = (usize, &Param)> {
        self.params.iter().scan(0, |next, param| Some((std::mem::replace(next, *next + param.len()), param)))
    }

    /// Whether a call with this signature gives `callee` the values that it takes, and can make do with its results.
    ///
    /// Numba declares libdevice's void functions with a result, which it never uses. That result is undefined.
    pub fn fits(&self, callee: &Self) -> bool {
        self.param_types().eq(callee.param_types())
            && (callee.result.is_none() || self.result_types().eq(callee.result_types()))
    }

    /// The type of a call: void, the one flat result, or a tuple.
    pub fn call_type(&self) -> Type {
        let mut types = self.result_types();
        match (types.next(), types.next()) {
            (None, _) => Type::VOID,
            (Some(ty), None) => ty,
            _ => Type::TUPLE,
        }
    }
}

raddle_base::flags! {
    /// LLVM's attributes of a parameter or a result.
    pub struct ParamFlags: u8 {
        /// `signext`.
        SIGN_EXTEND = 1;
        /// `zeroext`.
        ZERO_EXTEND = 1 << 1;
        /// `noalias`.
        NO_ALIAS = 1 << 2;
        /// `readonly`.
        READ_ONLY = 1 << 3;
        /// `sret`.
        STRUCT_RETURN = 1 << 4;
        /// A by-value kernel parameter that is never written, and whose address is the same in every thread.
        GRID_CONSTANT = 1 << 5;
        /// `writeonly`. With [`Self::READ_ONLY`], it is `readnone`.
        WRITE_ONLY = 1 << 6;
        /// The callee neither keeps nor returns a copy of the pointer. It may compare it.
        NO_CAPTURE = 1 << 7;
    }
}

/// A parameter or a result.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Param {
    /// How it travels.
    pub passing: Passing,
    /// Its attributes.
    pub flags: ParamFlags,
    /// For a plain pointer, the alignment promised of what it points to. Otherwise 1.
    pub pointee_align: u32,
    /// For a plain pointer, how many bytes from it may be read without a fault.
    pub dereferenceable: u32,
}

/// How a parameter or a result travels.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Passing {
    /// As one value, which may be a vector.
    Scalar(Type),
    /// As a struct or an array, which is one value for each of its fields.
    Aggregate(Aggregate),
    /// As a copy of the memory that the one value points to: LLVM's `byval`.
    ByValue {
        /// The type of the pointer.
        pointer: Type,
        /// The memory, with the alignment that the pointer has.
        layout: Layout,
        /// The alignment of the copied type if that is greater, or 1. A calling convention may give it to the copy.
        type_align: u32,
    },
}

/// A struct or an array, flattened.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Aggregate {
    /// Its size and alignment.
    pub layout: Layout,
    /// Its scalars and vectors, by rising offset.
    pub fields: Vec<Field>,
}

/// A scalar or a vector within an [`Aggregate`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[allow(missing_docs)]
pub struct Field {
    pub offset: u64,
    pub ty: Type,
}

impl Aggregate {
    /// The plain struct of these types.
    pub fn of(types: &[Type]) -> Self {
        let mut layout = Layout::EMPTY;
        let fields = types.iter().map(|&ty| Field { offset: layout.push(ty.layout()), ty }).collect();
        Self { layout: layout.padded(), fields }
    }
}

impl Param {
    /// A parameter with no attributes.
    pub fn new(passing: Passing) -> Self {
        Self { passing, flags: ParamFlags::NONE, pointee_align: 1, dereferenceable: 0 }
    }

    /// A plain value.
    pub fn scalar(ty: Type) -> Self {
        Self::new(Passing::Scalar(ty))
    }

    /// The size and alignment of what is passed: for a `byval` pointer, of the memory that is copied.
    pub fn layout(&self) -> Layout {
        match &self.passing {
            Passing::Scalar(ty) => ty.layout(),
            Passing::Aggregate(aggregate) => aggregate.layout,
            Passing::ByValue { layout, .. } => *layout,
        }
    }

    /// The types of its flat values.
    pub fn types(&self) -> impl Iterator<Item = Type> + Clone {
        let (one, fields) = match &self.passing {
            Passing::Scalar(ty) | Passing::ByValue { pointer: ty, .. } => (Some(*ty), &[][..]),
            Passing::Aggregate(aggregate) => (None, &aggregate.fields[..]),
        };
        one.into_iter().chain(fields.iter().map(|field| field.ty))
    }

    /// The number of its flat values: zero for an empty struct.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        if let Passing::Aggregate(aggregate) = &self.passing { aggregate.fields.len() } else { 1 }
    }
}
