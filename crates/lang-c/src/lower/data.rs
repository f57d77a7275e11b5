//! The first contents of static variables.
//!
//! An initializer that is no plain constant is lowered like any expression, and the builder must fold it to one.
//! Failing that, C++ is [run](crate::constexpr).

use std::collections::BTreeMap;

use raddle_base::Id;
use raddle_ir::{AddressSpace, Function, Initializer, Opcode, OpcodeSet, Properties, Relocation, SymbolId, Value};
use raddle_syntax::NodeId;

use super::body::{Body, Operand};
use super::{Lowered, Memo, Program};
use crate::constexpr;
use crate::entities::{EntityId, Marks};
use crate::types::{Bits, Qualifiers, Shape};
use crate::unit::{Kind, Part};

/// An initializer reaches no further into its variable.
const MAX_BYTES: u64 = 1 << 30;

/// Variables and literals that start as copies of others do so through no more steps.
const MAX_COPIES: u32 = 256;

struct Image<'a> {
    memo: &'a mut Memo,
    bytes: Vec<u8>,
    relocations: BTreeMap<u64, Relocation>,
    copies: u32,
}

impl Program<'_> {
    pub(super) fn initializer(&mut self, variable: EntityId, memo: &mut Memo) -> Lowered<Initializer> {
        let (is_undefined, mut data) = (
            self.unit.entities[variable].is(Marks::SHARED),
            Image { memo, bytes: Vec::new(), relocations: BTreeMap::new(), copies: 0 },
        );
        if let Err(error) = self.copy_variable(variable, 0, u64::MAX, &mut data) {
            let bytes = self.unit.is_cpp().then(|| constexpr::image(self.unit, &mut self.images, variable));
            (data.bytes, data.relocations) = (bytes.flatten().ok_or(error)?.to_vec(), BTreeMap::new());
        }
        Ok(Initializer { bytes: data.bytes, relocations: data.relocations.into_values().collect(), is_undefined })
    }

    /// Writes up to `size` bytes of what a variable starts with.
    fn copy_variable(&mut self, variable: EntityId, offset: u64, size: u64, data: &mut Image) -> Lowered<()> {
        let entity = &self.unit.entities[variable];
        match entity.definition.some() {
            Some(definition) => self.write_parts(self.unit.tree[definition].links[1], offset, data),
            None => {
                let bytes = entity.extra.as_ref().map_or(&[][..], |extra| &extra.bytes);
                let bytes = &bytes[..bytes.len().min(size as usize)];
                reach(data, offset, bytes.len()).copy_from_slice(bytes);
                Ok(())
            }
        }
    }

    fn write_parts(&mut self, initializer: u32, base: u64, data: &mut Image) -> Lowered<()> {
        let parts = self.unit.parts(initializer).unwrap_or_default();
        data.copies += 1;
        parts.iter().try_for_each(|part| self.write(Part { offset: base + part.offset, ..*part }, data))?;
        data.copies -= 1;
        Ok(())
    }

    fn write(&mut self, Part { offset, ty, bits, mut value }: Part, data: &mut Image) -> Lowered<()> {
        let (unit, size) = (self.unit, self.unit.types.layout(ty).map_or(0, |layout| layout.size));
        if value.some().is_some_and(|value| unit.tree[value].kind == Kind::Subject) {
            return Ok(());
        } else if bits.is_none() && offset < data.bytes.len() as u64 {
            let end = data.bytes.len().min((offset + size) as usize);
            data.bytes[offset as usize..end].fill(0);
            while let Some((&stale, _)) = data.relocations.range(offset..offset + size).next() {
                data.relocations.remove(&stale);
            }
        }
        let Some(token) = value.some().map(|value| unit.tree[value].span[0]) else { return Ok(()) };
        if offset > MAX_BYTES {
            return Err(self.error(token, format!("an initializer cannot reach beyond {MAX_BYTES} bytes")));
        } else if data.copies > MAX_COPIES {
            return Err(self.error(token, format!("this is copied through more than {MAX_COPIES} variables")));
        } else if let Some(constant) = unit.constant(value) {
            put(data, offset, constant, bits.ok_or(size));
            return Ok(());
        }
        while unit.tree[value].kind == Kind::Cast && unit.ty(unit.tree[value].operands()[0]).bare() == ty.bare() {
            value = unit.tree[value].operands()[0];
        }
        let is_whole = unit.ty(value).bare() == ty.bare() || matches!(unit.types.shape(ty), Shape::Array(..));
        let is_fixed = |&it: &EntityId| {
            let entity = &unit.entities[it];
            entity.name.some().is_none()
                || (entity.ty.is(Qualifiers::CONST) && entity.definition < value && entity.is(Marks::DEFINED))
        };
        match unit.named(value).filter(is_fixed) {
            Some(variable) if is_whole => self.copy_variable(variable, offset, size, data),
            _ if is_whole && unit.tree[value].kind == Kind::Temporary => {
                self.write_parts(unit.tree[value].links[0], offset, data)
            }
            _ => self
                .evaluate(value, offset, bits, data)?
                .ok_or_else(|| self.error(token, "this is no constant, and a static variable needs one".into())),
        }
    }

    fn evaluate(&mut self, node: NodeId, offset: u64, bits: Option<Bits>, data: &mut Image) -> Lowered<Option<()>> {
        let mut function = Function::new(Default::default());
        self.declare_within(node, node.index() + 1);
        let mut body = Body::new(self, data.memo, &mut function, node);
        body.run(node, node.index() + 1)?;
        let values = match body.operand(node) {
            Operand::Value(vector) if function.opcode(vector) == Opcode::BuildVector => {
                Vec::from_iter(function.operands(vector))
            }
            Operand::Value(value) => vec![value],
            Operand::Pair(parts) => parts.into(),
            _ => return Ok(None),
        };
        if function.has_any(&const { OpcodeSet::having(Properties::WRITES.with(Properties::CALLS)) }) {
            return Ok(None);
        }
        Ok(values.into_iter().zip(0..).try_for_each(|(value, index)| {
            let size = function.ty(value).layout().size;
            let (symbol, number) = link_time_value(&function, value)?;
            put(data, offset + index * size, if symbol.is_some() { 0 } else { number }, bits.ok_or(size));
            let relocation =
                symbol.map(|symbol| Relocation { offset, symbol, addend: number as i64, space: AddressSpace::GENERIC });
            (relocation.is_none() || (size == 8 && bits.is_none()))
                .then(|| data.relocations.extend(relocation.map(|it| (offset, it))))
        }))
    }
}

/// A value as a number, or as the address of a symbol plus a number.
fn link_time_value(function: &Function, value: Value) -> Option<(Option<SymbolId>, u128)> {
    let operand = |index| link_time_value(function, function.operand(value, index));
    match function.opcode(value) {
        Opcode::Const => Some((None, function.as_constant(value)?)),
        Opcode::Address => function.as_address(value).map(|(symbol, offset)| (Some(symbol), offset as u128)),
        Opcode::PtrToInt | Opcode::IntToPtr => operand(0),
        Opcode::Add | Opcode::PtrAdd => match (operand(0)?, operand(1)?) {
            ((symbol, a), (None, b)) | ((None, a), (symbol, b)) => Some((symbol, a.wrapping_add(b))),
            _ => None,
        },
        Opcode::Sub => match (operand(0)?, operand(1)?) {
            ((symbol, a), (other, b)) if other.is_none() || other == symbol => {
                Some((symbol.filter(|_| other.is_none()), a.wrapping_sub(b)))
            }
            _ => None,
        },
        opcode if opcode.is(Properties::PURE) && opcode.arity() > 0 => {
            let plain = |index| {
                if index < opcode.arity() { operand(index).filter(|it| it.0.is_none()).map(|it| it.1) } else { Some(0) }
            };
            let from = function.ty(function.operand(value, 0));
            let operands = [plain(0)? & from.mask(), plain(1)?, plain(2)?];
            Some((None, raddle_ir::eval::evaluate_as_source(&function.inst(value), from, operands)?))
        }
        _ => None,
    }
}

/// Writes a bit-field, or a scalar of so many bytes.
fn put(data: &mut Image, offset: u64, value: u128, shape: Result<Bits, u64>) {
    let (size, mask, value) = match shape {
        Ok(bits) => (bits.bytes() as usize, ((1 << bits.width) - 1) << bits.start, value << bits.start),
        Err(size) => (size as usize, u128::MAX, value),
    };
    let bytes = reach(data, offset, size).iter_mut().zip(mask.to_le_bytes()).zip(value.to_le_bytes());
    bytes.for_each(|((byte, mask), value)| *byte = *byte & !mask | value & mask);
}

fn reach<'a>(data: &'a mut Image, offset: u64, size: usize) -> &'a mut [u8] {
    let range = offset as usize..offset as usize + size;
    data.bytes.resize(data.bytes.len().max(range.end), 0);
    &mut data.bytes[range]
}
