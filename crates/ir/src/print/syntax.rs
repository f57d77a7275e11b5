//! LLVM's spelling of names, constants and signatures.

use std::fmt::{self, Display, Formatter};

use crate::{Aggregate, FloatKind, Kind, Layout, Param, ParamFlags, Passing, Signature, Symbol, Type};

/// The items, between commas.
pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// The inside of a quoted string.
pub(super) struct Escaped<'a>(pub &'a [u8]);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => write!(f, "{}", byte as char),
            _ => write!(f, "\\{byte:02X}"),
        })
    }
}

/// A global name, quoted if it must be.
pub(super) struct Name<'a>(pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bytes = self.0.as_bytes();
        let is_plain = bytes.first().is_some_and(|first| !first.is_ascii_digit())
            && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"$._".contains(byte));
        if is_plain { write!(f, "@{}", self.0) } else { write!(f, "@\"{}\"", Escaped(bytes)) }
    }
}

/// A symbol's address plus an offset, as a constant of a pointer type.
pub(super) struct AddressOf<'a>(pub &'a Symbol, pub i64, pub Type);

impl Display for AddressOf<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(symbol, offset, ty) = *self;
        let own = Type::pointer(symbol.space());
        if offset != 0 {
            write!(f, "getelementptr (i8, {ty} {}, i64 {offset})", Self(symbol, 0, ty))
        } else if ty != own {
            write!(f, "addrspacecast ({own} {} to {ty})", Name(&symbol.name))
        } else {
            Name(&symbol.name).fmt(f)
        }
    }
}

/// The scalar of a type with these bits.
pub(super) struct Constant(pub Type, pub u128);

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(ty, bits) = *self;
        let double = match ty.kind() {
            Kind::Int(1) => return write!(f, "{}", bits == 1),
            Kind::Pointer(_) if bits == 0 => return f.write_str("null"),
            Kind::Pointer(_) => return write!(f, "inttoptr ({} {} to {ty})", ty.as_int(), ty.signed(bits)),
            Kind::Float(FloatKind::Half) => return write!(f, "0xH{bits:04X}"),
            Kind::Float(FloatKind::BFloat) => return write!(f, "0xR{bits:04X}"),
            Kind::Float(FloatKind::Extended) => return write!(f, "0xK{bits:020X}"),
            Kind::Float(FloatKind::Single) => widen(bits as u32),
            Kind::Float(FloatKind::Double) => bits as u64,
            _ => return write!(f, "{}", ty.signed(bits)),
        };
        let decimal = format!("{:?}", f64::from_bits(double));
        let is_short = decimal.len() <= 12 && decimal.contains('.') && !decimal.contains('e');
        if is_short { f.write_str(&decimal) } else { write!(f, "0x{double:016X}") }
    }
}

/// The double with the value of a single. The host's own conversion would quiet a NaN, and might flush to zero.
fn widen(single: u32) -> u64 {
    let (sign, exponent, fraction) =
        (u64::from(single >> 31), u64::from(single >> 23 & 0xff), u64::from(single << 9) << 20);
    let magnitude = match (exponent, fraction) {
        (0, 0) => 0,
        (0, _) => {
            let shift = u64::from(fraction.leading_zeros()) - 11;
            (897 - shift) << 52 | (fraction << shift) & ((1 << 52) - 1)
        }
        (0xff, _) => 0x7ff << 52 | fraction,
        _ => (exponent + 896) << 52 | fraction,
    };
    sign << 63 | magnitude
}

/// A struct type with the layout of an [`Aggregate`].
pub(super) struct Struct {
    pub spelling: String,
    /// For each field, its index among the members, which include padding.
    pub indices: Vec<usize>,
}

impl Struct {
    pub fn new(aggregate: &Aggregate) -> Self {
        let types = Vec::from_iter(aggregate.fields.iter().map(|field| field.ty));
        if *aggregate == Aggregate::of(&types) {
            return Self { spelling: format!("{{ {} }}", list(&types)), indices: (0..types.len()).collect() };
        }
        let Layout { size, align } = aggregate.layout;
        let is_packed = (aggregate.fields.iter().map(|field| (field.offset, field.ty.layout().align)))
            .any(|(offset, natural)| natural > align || offset % u64::from(natural) != 0);
        let (mut members, mut indices, mut end) = (Vec::new(), Vec::new(), 0);
        for field in aggregate.fields.iter().map(Some).chain([None]) {
            let offset = field.map_or(size, |field| field.offset);
            // An empty array pads without adding a field. One that is aligned enough reaches the offset.
            if offset > end {
                let boundary = 1 << offset.trailing_zeros().min(align.trailing_zeros());
                let reaches = !is_packed && end.next_multiple_of(boundary) == offset;
                members.push(if reaches {
                    format!("[0 x <{boundary} x i8>]")
                } else {
                    format!("[{} x i8]", offset - end)
                });
            }
            if let Some(field) = field {
                indices.push(members.len());
                members.push(field.ty.to_string());
                end = offset + field.ty.layout().size;
            }
        }
        members.extend((!is_packed).then(|| format!("[0 x <{align} x i8>]")));
        let members = list(members);
        Self { spelling: if is_packed { format!("<{{ {members} }}>") } else { format!("{{ {members} }}") }, indices }
    }
}

/// The type of a parameter or a result.
pub(super) fn param_type(param: Option<&Param>) -> String {
    match param.map(|param| &param.passing) {
        None => "void".into(),
        Some(Passing::Scalar(ty) | Passing::ByValue { pointer: ty, .. }) => ty.to_string(),
        Some(Passing::Aggregate(aggregate)) => Struct::new(aggregate).spelling,
    }
}

/// The attributes of a parameter or a result, each before a space.
pub(super) fn param_attributes(param: &Param) -> String {
    const NAMES: [(ParamFlags, &str); 8] = [
        (ParamFlags::SIGN_EXTEND, "signext "),
        (ParamFlags::ZERO_EXTEND, "zeroext "),
        (ParamFlags::NO_ALIAS, "noalias "),
        (ParamFlags::READ_ONLY, "readonly "),
        (ParamFlags::WRITE_ONLY, "writeonly "),
        (ParamFlags::NO_CAPTURE, "captures(address) "),
        (ParamFlags::STRUCT_RETURN, "sret(i8) "),
        (ParamFlags::GRID_CONSTANT, "\"nvvm.grid_constant\" "),
    ];
    let flags: String = NAMES.iter().filter(|(flag, _)| param.flags.contains(*flag)).map(|(_, name)| *name).collect();
    let mut flags = flags.replace("readonly writeonly", "readnone");
    if param.dereferenceable > 0 {
        flags += &format!("dereferenceable({}) ", param.dereferenceable);
    }
    match param.passing {
        Passing::ByValue { layout: Layout { size, align }, type_align: 1, .. } => {
            format!("{flags}byval([{size} x i8]) align {align} ")
        }
        Passing::ByValue { layout: Layout { size, align }, type_align, .. } => {
            // A vector is aligned to its size.
            let (lanes, lane) = if type_align > 8 { (type_align / 8, "i64") } else { (type_align, "i8") };
            format!("{flags}byval([{} x <{lanes} x {lane}>]) align {align} ", size / u64::from(type_align))
        }
        _ if param.pointee_align > 1 => format!("{flags}align {} ", param.pointee_align),
        _ => flags,
    }
}

/// The result's attributes and type.
pub(super) fn result(signature: &Signature) -> String {
    signature.result.as_ref().map(param_attributes).unwrap_or_default() + &param_type(signature.result.as_ref())
}

/// A function's result, name and parameters. A struct parameter is `%a` and its number, any other is its value.
pub(super) struct Prototype<'a> {
    pub name: &'a str,
    pub signature: &'a Signature,
    pub names_params: bool,
}

impl Display for Prototype<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let fixed = self.signature.variadic_from.unwrap_or(usize::MAX);
        let params = self.signature.numbered_params().take(fixed).enumerate().map(|(number, (value, param))| {
            let name = match param.passing {
                _ if !self.names_params => String::new(),
                Passing::Aggregate(_) => format!("%a{number}"),
                _ => format!("%v{value}"),
            };
            format!("{} {}{name}", param_type(Some(param)), param_attributes(param)).trim_end().to_owned()
        });
        let params = list(params.chain(self.signature.variadic_from.map(|_| "...".into())));
        write!(f, "{} {}({params})", result(self.signature), Name(self.name))
    }
}
