//! The attributes that matter to us, and the signatures and effects that follow from them.

use raddle_base::Result;
use raddle_ir::{Aggregate, Effects, Inlining, Layout, Param, ParamFlags, Passing, Signature};

use crate::limits;
use crate::types::{Ty, Types};

/// The number of the calling convention `ptx_kernel`.
pub const KERNEL_CONVENTION: u64 = 71;
/// Those of `win64cc`, `x86_vectorcallcc` and `x86_regcallcc`, which pass arguments in ways that we lack.
pub const FOREIGN_CONVENTIONS: [u64; 3] = [79, 80, 92];

raddle_base::flags! {
    /// Attributes that have no argument.
    pub struct Marks: u32 {
        SIGN_EXTEND = 1;
        ZERO_EXTEND = 1 << 1;
        NO_ALIAS = 1 << 2;
        STRUCT_RETURN = 1 << 3;
        GRID_CONSTANT = 1 << 4;
        BY_VALUE = 1 << 5;
        NO_READ = 1 << 6;
        NO_WRITE = 1 << 7;
        CONVERGENT = 1 << 8;
        WILL_RETURN = 1 << 9;
        INLINE_HINT = 1 << 10;
        ALWAYS_INLINE = 1 << 11;
        NO_INLINE = 1 << 12;
        /// Subnormal results of every type are flushed to zero, unless `float` has a mode of its own.
        FLUSHES = 1 << 13;
        FLOAT_FLUSHES = 1 << 14;
        FLOAT_KEEPS = 1 << 15;
        NO_CAPTURE = 1 << 16;
        NO_SYNC = 1 << 17;
        ARGUMENT_MEMORY_ONLY = 1 << 18;
    }
}

/// The attributes of a function, a call, a parameter or a result.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Attributes {
    pub marks: Marks,
    /// `align`, or zero.
    pub align: u32,
    /// `alignstack`, or zero: the alignment of an aggregate as it is passed.
    pub stack_align: u32,
    /// `dereferenceable`, or zero.
    pub dereferenceable: u32,
    /// The type that `byval` copies.
    pub copied: Option<Ty>,
}

/// A string attribute of NVVM's, less the `nvvm.` that its key starts with.
pub type Setting = (String, String);

/// What kind of code attributes describe. Each kind has its own default.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Code {
    /// It may loop forever, or hide a warp operation, unless it says otherwise.
    Function,
    /// If it writes nothing, it returns.
    Intrinsic,
    /// If it writes nothing, it returns. But it may ask which threads run with it, whatever it says.
    Assembly,
}

impl Attributes {
    /// What holds if both do.
    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self {
            marks: self.marks | other.marks,
            align: self.align.max(other.align),
            stack_align: self.stack_align.max(other.stack_align),
            dereferenceable: self.dereferenceable.max(other.dereferenceable),
            copied: self.copied.or(other.copied),
        }
    }

    /// Notes a string attribute. `settings` gets those that describe a kernel.
    pub fn note_string(&mut self, key: &[u8], value: &[u8], settings: &mut Vec<Setting>) {
        match key.strip_prefix(b"nvvm.") {
            Some(b"grid_constant") => self.marks |= Marks::GRID_CONSTANT,
            Some(key) => settings.push((String::from_utf8_lossy(key).into(), String::from_utf8_lossy(value).into())),
            None => {
                self.marks |= match key {
                    b"denormal-fp-math" => Marks::FLUSHES.when(value.starts_with(b"preserve-sign")),
                    b"denormal-fp-math-f32" => float_mode(value.starts_with(b"preserve-sign")),
                    b"nvptx-f32ftz" => float_mode(value == b"true"),
                    _ => Marks::NONE,
                }
            }
        }
    }

    /// Whether a function with these attributes flushes subnormal results of type `float` to zero.
    pub fn flushes_floats(self) -> bool {
        self.marks.contains(Marks::FLOAT_FLUSHES)
            || (self.marks.contains(Marks::FLUSHES) && !self.marks.contains(Marks::FLOAT_KEEPS))
    }

    /// Whether these attributes of an argument leave it to travel as its declared parameter does.
    #[inline]
    pub fn passes_like(self, declared: Self) -> bool {
        declared.marks.contains(self.marks & (Marks::SIGN_EXTEND | Marks::ZERO_EXTEND | Marks::BY_VALUE))
            && self.stack_align <= declared.stack_align
    }

    #[inline]
    pub fn effects(self, code: Code) -> Effects {
        let has = |marks| self.marks.contains(marks);
        let is_quiet = code == Code::Function && has(Marks::NO_SYNC | Marks::WILL_RETURN);
        if !has(Marks::NO_WRITE) && !is_quiet {
            return Effects::ALL;
        }
        let unknown = code == Code::Function && !has(Marks::WILL_RETURN);
        Effects::TRAPS
            | Effects::READS.when(!has(Marks::NO_READ))
            | Effects::WRITES.when(!has(Marks::NO_WRITE))
            | Effects::SIDE_EFFECT.when(unknown)
            | Effects::CONVERGENT.when(unknown || code == Code::Assembly || has(Marks::CONVERGENT))
    }

    #[inline]
    pub fn inlining(self) -> Inlining {
        match self.marks {
            marks if marks.contains(Marks::NO_INLINE) => Inlining::Never,
            marks if marks.contains(Marks::ALWAYS_INLINE) => Inlining::Always,
            marks if marks.contains(Marks::INLINE_HINT) => Inlining::Hint,
            _ => Inlining::Default,
        }
    }
}

/// The mark of a mode for subnormal numbers that is given for `float` alone.
pub fn float_mode(flushes: bool) -> Marks {
    if flushes { Marks::FLOAT_FLUSHES } else { Marks::FLOAT_KEEPS }
}

/// Checks a number of bytes as an alignment.
#[inline]
pub fn alignment(bytes: u64) -> Result<u32> {
    if !bytes.is_power_of_two() || bytes > limits::ALIGNMENT {
        refuse!("an alignment must be a power of two, up to {}", limits::ALIGNMENT);
    }
    Ok(bytes as u32)
}

/// A parameter or a result, as LLVM has it.
#[derive(Clone, Copy, Debug)]
pub struct Formal {
    pub ty: Ty,
    pub attributes: Attributes,
}

/// The signature with this result and these parameters. Those that are metadata are dropped.
pub fn signature(
    types: &mut Types,
    result: Formal,
    formals: impl ExactSizeIterator<Item = Formal>,
    variadic_from: Option<usize>,
) -> Result<Signature> {
    let mut params = Vec::with_capacity(formals.len());
    for formal in formals.filter(|formal| formal.ty != Ty::Metadata) {
        params.push(param(types, formal)?);
    }
    if variadic_from > Some(params.len()) {
        refuse!("a call has fewer arguments than its function type has parameters");
    }
    if result.attributes.marks.contains(Marks::BY_VALUE) {
        refuse!("a result cannot be `byval`");
    }
    let result = (result.ty != Ty::VOID).then(|| param(types, result)).transpose()?;
    Ok(Signature { params, result, variadic_from })
}

fn param(types: &mut Types, Formal { ty, attributes }: Formal) -> Result<Param> {
    const FLAGS: [(Marks, ParamFlags); 8] = [
        (Marks::SIGN_EXTEND, ParamFlags::SIGN_EXTEND),
        (Marks::ZERO_EXTEND, ParamFlags::ZERO_EXTEND),
        (Marks::NO_ALIAS, ParamFlags::NO_ALIAS),
        (Marks::NO_WRITE, ParamFlags::READ_ONLY),
        (Marks::NO_READ, ParamFlags::WRITE_ONLY),
        (Marks::NO_CAPTURE, ParamFlags::NO_CAPTURE),
        (Marks::STRUCT_RETURN, ParamFlags::STRUCT_RETURN),
        (Marks::GRID_CONSTANT, ParamFlags::GRID_CONSTANT),
    ];
    let aligned = |layout: Layout, align| if align == 0 { layout } else { Layout { align, ..layout } };
    let mut pointee_align = 1;
    let passing = match (ty, attributes.copied) {
        (Ty::Plain(pointer), Some(copied)) if pointer.is_pointer() => {
            let natural = types.layout(copied)?;
            let layout = aligned(natural, attributes.align.max(attributes.stack_align));
            Passing::ByValue {
                pointer,
                layout,
                type_align: if natural.align > layout.align { natural.align } else { 1 },
            }
        }
        _ if attributes.marks.contains(Marks::BY_VALUE) => refuse!("`byval` needs a pointer, and the type to copy"),
        (Ty::Compound(_), _) => {
            let fields = types.fields(ty)?.map(|number| types.field(number)).collect();
            Passing::Aggregate(Aggregate { layout: aligned(types.layout(ty)?, attributes.stack_align), fields })
        }
        _ => {
            let ty = types.plain(ty)?;
            pointee_align = if ty.is_pointer() { attributes.align.max(1) } else { 1 };
            Passing::Scalar(ty)
        }
    };
    let flags =
        FLAGS.iter().fold(ParamFlags::NONE, |all, &(mark, flag)| all | flag.when(attributes.marks.contains(mark)));
    let is_pointer = matches!(passing, Passing::Scalar(ty) if ty.is_pointer());
    Ok(Param {
        passing,
        flags,
        pointee_align,
        dereferenceable: if is_pointer { attributes.dereferenceable } else { 0 },
    })
}
