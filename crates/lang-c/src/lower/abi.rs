//! How values travel in calls: by the System V ABI on x86-64, and as nvcc has it on a GPU.

use std::rc::Rc;
use std::sync::Arc;

use raddle_ir::{
    Aggregate, Callee, Effects, Field, Inlining, Layout, Param, ParamFlags, Passing, Signature, Target, Type,
};

use super::Memo;
use crate::entities::{EntityId, Marks};
use crate::types::{Length, Prototype, Qualifiers, Shape, Ty};
use crate::unit::Unit;

/// The registers for integers and for floats.
pub const REGISTERS: [u32; 2] = [6, 8];
/// On a GPU, a struct with more scalars goes through memory.
const MAX_PIECES: usize = 32;

/// How one argument or result travels.
#[derive(Clone)]
pub enum Way {
    /// As the one value that it is, or as nothing if it is void.
    Direct,
    /// As these parts of its memory.
    Pieces(Vec<Field>),
    Memory,
}

pub struct Convention {
    pub callee: Arc<Callee>,
    pub result: Way,
    pub parameters: Vec<Way>,
}

impl Memo {
    /// How to call a function of type `ty`. `extra` are the types of the arguments that it has no parameters for.
    pub(super) fn convention(&mut self, unit: &Unit, ty: Ty, extra: &[Ty]) -> Rc<Convention> {
        let prototype = unit.types.prototype(ty).expect("a function");
        let make = || {
            let fixed = if prototype.is_old_style { &[] } else { &prototype.parameters[..] };
            let variadic = prototype.is_variadic.then_some(fixed.len());
            Rc::new(convention(unit, prototype.result, &[fixed, extra].concat(), variadic, &[]))
        };
        if extra.is_empty() { self.conventions.entry(ty).or_insert_with(make).clone() } else { make() }
    }
}

/// How a function takes its parameters, with what their declarations promise.
pub fn own_convention(unit: &Unit, function: EntityId) -> Convention {
    let Prototype { result, parameters, is_variadic, .. } =
        unit.types.prototype(unit.entities[function].ty).expect("a function");
    convention(
        unit,
        *result,
        parameters,
        is_variadic.then_some(parameters.len()),
        &Vec::from_iter(promises(unit, function)),
    )
}

/// Whether that is how any function of its type is called.
pub fn is_by_type(unit: &Unit, function: EntityId) -> bool {
    unit.types.prototype(unit.entities[function].ty).is_some_and(|prototype| !prototype.is_old_style)
        && promises(unit, function).all(|promise| promise == ParamFlags::NONE)
}

fn promises(unit: &Unit, function: EntityId) -> impl Iterator<Item = ParamFlags> {
    let parameters = unit.entities[function].extra.iter().flat_map(|extra| &extra.parameters);
    parameters.map(|&parameter| &unit.entities[parameter]).map(|parameter| {
        ParamFlags::NO_ALIAS.when(parameter.ty.is(Qualifiers::RESTRICT))
            | ParamFlags::GRID_CONSTANT.when(parameter.is(Marks::GRID_CONSTANT))
    })
}

fn convention(unit: &Unit, result: Ty, parameters: &[Ty], fixed: Option<usize>, promises: &[ParamFlags]) -> Convention {
    let (mut signature, mut free, mut ways) = (Signature::default(), REGISTERS, Vec::new());
    let result_way = way(unit, result, true);
    match &result_way {
        Way::Memory => {
            signature.params.push(Param { flags: ParamFlags::NO_ALIAS, ..Param::scalar(Type::PTR) });
            signature.result = (!unit.is_cpp()).then(|| Param::scalar(Type::PTR));
            free[0] -= 1;
        }
        way => signature.result = param(unit, result, way),
    }
    for (index, &ty) in parameters.iter().enumerate() {
        signature.variadic_from = signature.variadic_from.or((fixed == Some(index)).then_some(signature.params.len()));
        let promise = promises.get(index).copied().unwrap_or_default();
        let is_pinned = promise.contains(ParamFlags::GRID_CONSTANT) && unit.types.record(ty).is_some();
        let mut way = if is_pinned { Way::Memory } else { way(unit, ty, false) };
        let needed = registers(&pieces(unit, ty, &way));
        if needed[0] <= free[0] && needed[1] <= free[1] {
            free = [free[0] - needed[0], free[1] - needed[1]];
        } else if !unit.is_cpp() && matches!(way, Way::Pieces(_)) {
            way = Way::Memory;
        }
        let promise = promise.without(ParamFlags::GRID_CONSTANT.when(!is_pinned));
        signature.params.extend(param(unit, ty, &way).map(|param| Param { flags: param.flags | promise, ..param }));
        ways.push(way);
    }
    signature.variadic_from = signature.variadic_from.or(fixed.map(|_| signature.params.len()));
    let callee = Callee {
        target: Target::Function,
        signature: Arc::new(signature),
        effects: effects(unit),
        inlining: Inlining::Default,
    };
    Convention { callee: Arc::new(callee), result: result_way, parameters: ways }
}

/// What an unknown function may do. Only a GPU has threads that run in step.
pub fn effects(unit: &Unit) -> Effects {
    Effects::ALL.without(Effects::CONVERGENT.when(!unit.is_cpp()))
}

fn param(unit: &Unit, ty: Ty, way: &Way) -> Option<Param> {
    let (ir, layout) = (unit.types.ir(ty), unit.types.layout(ty).unwrap_or(Layout::EMPTY));
    Some(match way {
        Way::Direct if ir == Type::VOID => return None,
        Way::Direct => {
            let extension = if unit.types.is_signed(ty) { ParamFlags::SIGN_EXTEND } else { ParamFlags::ZERO_EXTEND };
            Param { flags: extension.when(ir.is_int() && ir.bits() < 32), ..Param::scalar(ir) }
        }
        Way::Pieces(fields) if unit.is_cpp() => {
            Param::new(Passing::Aggregate(Aggregate { layout, fields: fields.clone() }))
        }
        Way::Pieces(fields) => Signature::of(&[], &Vec::from_iter(fields.iter().map(|field| field.ty))).result?,
        Way::Memory => {
            let align = if unit.is_cpp() { layout.align } else { layout.align.max(8) };
            Param::new(Passing::ByValue { pointer: Type::PTR, layout: Layout { align, ..layout }, type_align: 1 })
        }
    })
}

pub fn way(unit: &Unit, ty: Ty, is_result: bool) -> Way {
    let (ir, Some(layout)) = (unit.types.ir(ty), unit.types.layout(ty)) else { return Way::Direct };
    if ir != Type::VOID && (unit.is_cpp() || !ir.is_vector()) {
        return Way::Direct;
    }
    // Each member is classified alone first, and one that needs memory takes the whole there.
    let members = unit.types.record(ty).filter(|_| !unit.is_cpp() && layout.size == 16).map(|record| &record.fields);
    let needs_memory =
        |ty| unit.types.layout(ty).is_some_and(|it| it.size == 16) && matches!(way(unit, ty, true), Way::Memory);
    if members.is_some_and(|fields| fields.iter().any(|field| needs_memory(field.ty))) {
        return Way::Memory;
    }
    let mut scalars = Vec::new();
    let most = if unit.is_cpp() { 16 * MAX_PIECES as u64 } else { 32 };
    if layout.size > most {
        return Way::Memory;
    }
    flatten(unit, ty, 0, &mut scalars);
    match unit.is_cpp() {
        true if scalars.len() > MAX_PIECES => Way::Memory,
        true => Way::Pieces(scalars),
        false => eightbytes(&scalars, layout.size, is_result && (layout.size == 16 || unit.types.record(ty).is_none()))
            .map_or(Way::Memory, Way::Pieces),
    }
}

/// Whether gcc, given AVX, may pass a value in such a register: it is a vector of 32 or 64 bytes, perhaps wrapped.
pub fn is_wide_vector(unit: &Unit, ty: Ty) -> bool {
    let Some(Layout { size: size @ (32 | 64), .. }) = unit.types.layout(ty) else { return false };
    let mut scalars = Vec::new();
    flatten(unit, ty, 0, &mut scalars);
    scalars.iter().any(|scalar| scalar.ty.layout().size == size)
}

/// What a value that travels this way puts in registers.
pub fn pieces(unit: &Unit, ty: Ty, way: &Way) -> Vec<Field> {
    match (way, unit.types.ir(ty)) {
        (Way::Direct, Type::I128) => vec![Field { offset: 0, ty: Type::I64 }, Field { offset: 8, ty: Type::I64 }],
        (Way::Direct, Type::F80 | Type::VOID) | (Way::Memory, _) => Vec::new(),
        (Way::Direct, ty) => vec![Field { offset: 0, ty }],
        (Way::Pieces(fields), _) => fields.clone(),
    }
}

/// How many registers of each class.
pub fn registers(pieces: &[Field]) -> [u32; 2] {
    [0, 1].map(|wanted| pieces.iter().filter(|piece| class(piece.ty) == wanted).count() as u32)
}

pub fn class(ty: Type) -> usize {
    usize::from(ty.is_float() || ty.is_vector())
}

/// The scalars and vectors of a type. On a GPU they must not overlap, so a union or a struct with bit-fields is words.
fn flatten(unit: &Unit, ty: Ty, offset: u64, scalars: &mut Vec<Field>) {
    let (types, layout) = (&unit.types, unit.types.layout(ty).unwrap_or(Layout::EMPTY));
    let mut repeat = |element: Ty, count: u64| {
        let size = types.layout(element).map_or(0, |layout| layout.size);
        (0..if size == 0 { 0 } else { count }).for_each(|index| flatten(unit, element, offset + index * size, scalars));
    };
    match types.shape(ty) {
        Shape::Array(element, length) => repeat(element, if let Length::Fixed(count) = length { count } else { 0 }),
        Shape::Complex(part) => repeat(part, 2),
        Shape::Record(id) => {
            let record = &types.records[id];
            let is_irregular =
                |field: &crate::types::Field| field.bits.is_some() || layout.align < types.align(field.ty);
            if unit.is_cpp() && (record.is_union || record.fields.iter().any(is_irregular)) {
                let word = layout.align.min(4);
                let starts = (0..layout.size).step_by(word as usize);
                return scalars.extend(starts.map(|start| Field { offset: offset + start, ty: Type::int(8 * word) }));
            }
            for field in &record.fields {
                let bytes = field.bits.into_iter().flat_map(|bits| 0..bits.bytes().into());
                scalars.extend(bytes.map(|byte: u64| Field { offset: offset + field.offset + byte, ty: Type::I8 }));
                if field.bits.is_none() {
                    flatten(unit, field.ty, offset + field.offset, scalars);
                }
            }
        }
        _ => scalars.push(Field { offset, ty: if types.ir(ty) == Type::I1 { Type::I8 } else { types.ir(ty) } }),
    }
}

/// What the ABI makes of eight bytes. Of two that a union overlays the later one wins, but for x87 over anything else.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Empty,
    UpperVector,
    Float,
    X87,
    Integer,
    Memory,
}

/// Classifies an aggregate for x86-64. Gives what goes in each register, unless all goes in memory.
fn eightbytes(scalars: &[Field], size: u64, may_use_x87: bool) -> Option<Vec<Field>> {
    if scalars.iter().any(|scalar| scalar.offset % u64::from(scalar.ty.layout().align) != 0) {
        return None;
    } else if !scalars.is_empty() && scalars.iter().all(|scalar| scalar.ty == Type::F80) {
        let mut all = scalars.to_vec();
        all.dedup();
        return may_use_x87.then_some(all);
    } else if size > 16 {
        return None;
    }
    let classes = [0, 8].map(|offset| {
        let within = scalars.iter().filter(|it| it.offset < offset + 8 && offset < it.offset + it.ty.layout().size);
        let classes = within.map(|scalar| match scalar.ty {
            Type::F80 => Class::X87,
            ty if ty.is_vector() && scalar.offset < offset => Class::UpperVector,
            ty if ty.is_float() || (ty.is_vector() && ty.layout().size >= 8) => Class::Float,
            _ => Class::Integer,
        });
        classes.fold(Class::Empty, |a, b| match (a.min(b), a.max(b)) {
            (Class::UpperVector | Class::Float, Class::X87) => Class::Memory,
            (_, later) => later,
        })
    });
    if classes == [Class::Float, Class::UpperVector] {
        return scalars.iter().find(|scalar| scalar.ty.layout().size == 16).map(|&vector| vec![vector]);
    }
    let used = classes.into_iter().zip([0, 8]).filter(|&(class, _)| class != Class::Empty);
    used.map(|(class, offset)| {
        let ty = match (class, (size - offset).min(8) as u32) {
            (Class::X87 | Class::Memory, _) => return None,
            (Class::Float, 2) => Type::F16,
            (Class::Float, 4) => Type::F32,
            (Class::Float | Class::UpperVector, 8) => Type::F64,
            (_, bytes) => Type::int(8 * bytes),
        };
        Some(Field { offset, ty })
    })
    .collect()
}
