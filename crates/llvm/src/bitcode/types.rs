//! The table of types. It remembers pointees, which a few older records rely on.

use std::ops::Range;

use raddle_base::Result;
use raddle_ir::Type;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::codes::{pick, ty};
use super::stream::{Block, Fields, Record, damaged};
use crate::types::{Foreign, Shape, Ty, Types};

#[derive(Default)]
pub struct TypeTable {
    types: Vec<Ty>,
    /// For each type, its range in `parts`.
    ranges: Vec<Range<usize>>,
    /// The numbers of a typed pointer's pointee, or of a function's result and parameters.
    parts: Vec<u64>,
}

/// A function type, by the numbers of its parts.
pub struct FunctionType<'a> {
    pub result: Ty,
    pub params: &'a [u64],
    pub is_variadic: bool,
}

impl TypeTable {
    #[inline]
    pub fn get(&self, number: u64) -> Result<Ty> {
        pick(&self.types, number, "type")
    }

    #[inline]
    fn parts(&self, number: u64) -> &[u64] {
        self.ranges.get(number as usize).map_or(&[], |range| &self.parts[range.clone()])
    }

    /// The number of what a typed pointer points to.
    pub fn pointee(&self, number: u64) -> Option<u64> {
        self.parts(number).first().copied().filter(|_| matches!(self.get(number), Ok(Ty::Plain(_))))
    }

    /// The function type with this number, or that this typed pointer points to.
    #[inline]
    pub fn function(&self, number: u64, types: &Types) -> Result<FunctionType<'_>> {
        let number = self.pointee(number).unwrap_or(number);
        match (types.shape(self.get(number)?), self.parts(number)) {
            (Some(shape @ (Shape::Function | Shape::VariadicFunction)), [result, params @ ..]) => {
                Ok(FunctionType { result: self.get(*result)?, params, is_variadic: shape == Shape::VariadicFunction })
            }
            _ => Err(damaged("a function has no function type")),
        }
    }

    pub fn read(&mut self, mut block: Block, types: &mut Types) -> Result<()> {
        let mut record = Record::default();
        let mut reader = Reader { table: self, types, awaited: FxHashMap::default() };
        while let Some(code) = block.next_record(&mut record)? {
            if !matches!(code, ty::COUNT | ty::NAME) {
                let (start, ty) = (reader.table.parts.len(), reader.ty(code, record.fields())?);
                reader.table.types.push(ty);
                reader.table.ranges.push(start..reader.table.parts.len());
            }
        }
        if reader.awaited.is_empty() { Ok(()) } else { Err(damaged("a type is not defined")) }
    }
}

struct Reader<'a> {
    table: &'a mut TypeTable,
    types: &'a mut Types,
    /// The named structs that were mentioned before their records.
    awaited: FxHashMap<u64, Ty>,
}

impl Reader<'_> {
    fn ty(&mut self, code: u64, mut fields: Fields) -> Result<Ty> {
        Ok(match code {
            ty::VOID => Ty::VOID,
            ty::HALF => Ty::Plain(Type::F16),
            ty::BFLOAT => Ty::Plain(Type::BF16),
            ty::FLOAT => Ty::Plain(Type::F32),
            ty::DOUBLE => Ty::Plain(Type::F64),
            ty::X86_FP80 => Ty::Plain(Type::F80),
            ty::LABEL => Ty::Label,
            ty::METADATA => Ty::Metadata,
            ty::INTEGER => self.types.int(fields.next()?),
            ty::POINTER => self.types.pointer(fields.next()?),
            ty::TYPED_POINTER => {
                self.table.parts.push(fields.next()?);
                self.types.pointer(fields.optional())
            }
            ty::ARRAY => self.compound(Shape::Array(fields.next()?), fields.take(1)?),
            ty::VECTOR if fields.at(2) != 0 => self.types.foreign(Foreign::ScalableVector),
            ty::VECTOR => self.types.vector(self.table.get(fields.at(1))?, fields.at(0))?,
            ty::FUNCTION => {
                let shape = if fields.next()? == 0 { Shape::Function } else { Shape::VariadicFunction };
                self.table.parts.extend(fields.0);
                self.compound(shape, fields)
            }
            ty::LITERAL_STRUCT => self.structure(fields)?,
            ty::NAMED_STRUCT | ty::OPAQUE => {
                let number = self.table.types.len() as u64;
                let named = self.mention(number);
                if code == ty::NAMED_STRUCT {
                    let body = self.structure(fields)?;
                    self.types.define(named, body);
                }
                self.awaited.remove(&number);
                named
            }
            ty::FP128 => self.types.foreign(Foreign::Named("fp128")),
            ty::PPC_FP128 => self.types.foreign(Foreign::Named("ppc_fp128")),
            ty::X86_MMX => self.types.foreign(Foreign::Named("x86_mmx")),
            ty::X86_AMX => self.types.foreign(Foreign::Named("x86_amx")),
            ty::TOKEN => self.types.foreign(Foreign::Named("token")),
            ty::TARGET => self.types.foreign(Foreign::Named("target")),
            _ => refuse!("the bitcode has a type with the unknown code {code}: it may be from a newer LLVM"),
        })
    }

    fn structure(&mut self, mut fields: Fields) -> Result<Ty> {
        let shape = if fields.next()? == 0 { Shape::Struct } else { Shape::PackedStruct };
        Ok(self.compound(shape, fields))
    }

    fn compound(&mut self, shape: Shape, members: Fields) -> Ty {
        let members: SmallVec<[Ty; 8]> = members.0.iter().map(|&number| self.mention(number)).collect();
        self.types.intern(shape, &members)
    }

    fn mention(&mut self, number: u64) -> Ty {
        let known = self.table.types.get(number as usize).copied();
        known.unwrap_or_else(|| *self.awaited.entry(number).or_insert_with(|| self.types.declare()))
    }
}
