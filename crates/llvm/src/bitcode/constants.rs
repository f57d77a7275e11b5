//! Blocks of constants. Each record is the next value, and may refer to later ones.

use raddle_base::Result;
use raddle_ir::{Flags, InlineAsm, Opcode, Type};

use super::codes::{self, constant};
use super::stream::{Block, Fields, Record, damaged, signed};
use super::types::TypeTable;
use crate::constants::{Constant, ConstantId, LocalId, Operand, Operation, Tables, Term};
use crate::types::Ty;
use crate::unit::utf8;

/// Values by their numbers: those of the module, and then those of a function.
pub struct Values<'a> {
    pub outer: &'a [Operand],
    pub own: &'a mut Vec<Operand>,
}

impl Values<'_> {
    #[inline]
    pub fn len(&self) -> usize {
        self.outer.len() + self.own.len()
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<Operand> {
        self.outer.get(number as usize).or_else(|| self.own.get(number as usize - self.outer.len())).copied()
    }

    pub fn defined(&self, number: u64) -> Result<Operand> {
        self.get(number).ok_or_else(|| damaged("a constant is not defined"))
    }
}

/// Appends the constants of a block to `values`.
pub fn read(
    mut block: Block,
    record: &mut Record,
    types: &TypeTable,
    tables: &mut Tables,
    values: &mut Values,
) -> Result<()> {
    let mut reader = Reader { types, tables, ty: Ty::Plain(Type::I32) };
    // Until the block ends, an operand holds the number of a value.
    let mut waiting = Vec::new();
    while let Some(code) = block.next_record(record)? {
        let mut fields = record.fields();
        let term = match code {
            constant::SET_TYPE => {
                reader.ty = types.get(fields.next()?)?;
                continue;
            }
            constant::NULL => Term::Zero,
            constant::UNDEF => Term::Undef,
            constant::POISON => Term::Poison,
            constant::INTEGER => Term::Bits(signed(fields.next()?)),
            constant::FLOAT if fields.0.len() == 1 => Term::Bits(fields.next()? as i64),
            _ => {
                let id = ConstantId((reader.tables.constants.len() + waiting.len()) as u32);
                waiting.push((values.own.len(), reader.constant(code, fields)?));
                Term::Constant(id)
            }
        };
        values.own.push(Operand { ty: reader.ty, term });
    }
    for (index, constant) in &waiting {
        if let Constant::Expression(Operation::Cast(Opcode::Bitcast, _, to), operands) = constant
            && let Some(same) = resolve(operands[0], values).ok().filter(|operand| operand.ty == *to)
        {
            values.own[*index] = same;
        }
    }
    for (_, mut constant) in waiting {
        if let Constant::Elements(operands) | Constant::Expression(_, operands) = &mut constant {
            operands.iter_mut().try_for_each(|operand| resolve(*operand, values).map(|value| *operand = value))?;
        }
        tables.add(constant);
    }
    Ok(())
}

fn reference(number: u64) -> Operand {
    Operand { ty: Ty::VOID, term: Term::Local(LocalId(number.try_into().unwrap_or(u32::MAX))) }
}

fn resolve(operand: Operand, values: &Values) -> Result<Operand> {
    if let Term::Local(LocalId(number)) = operand.term { values.defined(number.into()) } else { Ok(operand) }
}

struct Reader<'a> {
    types: &'a TypeTable,
    tables: &'a Tables,
    ty: Ty,
}

impl Reader<'_> {
    fn constant(&self, code: u64, mut fields: Fields) -> Result<Constant> {
        let at = |index| fields.at(index);
        // An operation, and which fields are its operands.
        let (operation, operands): (_, &[usize]) = match code {
            constant::WIDE_INTEGER if fields.0.len() > 2 => {
                return Ok(Constant::Limbs(fields.0.iter().map(|&word| signed(word) as u64).collect()));
            }
            constant::WIDE_INTEGER => {
                let [low, high] = [0, 1].map(|index| u128::from(signed(at(index)) as u64));
                return Ok(Constant::Wide(low | high << 64));
            }
            // Of the 80 bits, the upper 64 come first.
            constant::FLOAT => return Ok(Constant::Wide(u128::from(at(0)) << 16 | u128::from(at(1) & 0xffff))),
            constant::AGGREGATE => return Ok(Constant::Elements(fields.0.iter().copied().map(reference).collect())),
            constant::STRING => return Ok(Constant::Bytes(fields.bytes())),
            constant::C_STRING => return Ok(Constant::Bytes([fields.bytes(), vec![0]].concat())),
            constant::DATA => return self.data(fields),
            constant::OLD_INDEX
            | constant::OLD_INBOUNDS_INDEX
            | constant::OLD_RANGED_INDEX
            | constant::RANGED_INDEX
            | constant::INDEX => return self.index(code, fields),
            constant::FIRST_ASM | constant::SECOND_ASM | constant::THIRD_ASM => return inline_assembly(fields),
            constant::ASM => return fields.next().and_then(|_| inline_assembly(fields)),
            constant::BLOCK_ADDRESS => return Ok(Constant::Foreign("blockaddress")),
            constant::POINTER_AUTHENTICATION | constant::SECOND_POINTER_AUTHENTICATION => {
                return Ok(Constant::Foreign("ptrauth"));
            }
            constant::UNARY => (Operation::Uniform(Opcode::FNeg, Flags::NONE), &[1]),
            constant::BINARY => (codes::binary(at(0), at(3), self.ty)?, &[1, 2]),
            constant::CAST => (codes::cast(at(0), 0, self.ty)?, &[2]),
            constant::LOCAL_EQUIVALENT | constant::NO_CFI => {
                (Operation::Cast(Opcode::Bitcast, Flags::NONE, self.ty), &[1])
            }
            constant::COMPARE => (codes::comparison(at(3), 0)?, &[1, 2]),
            constant::SELECT => (Operation::Select(Flags::NONE), &[0, 1, 2]),
            constant::EXTRACT_ELEMENT => (Operation::ExtractElement, &[1, 3]),
            constant::INSERT_ELEMENT => (Operation::InsertElement, &[0, 1, 3]),
            constant::SHUFFLE => (Operation::Shuffle, &[0, 1, 2]),
            constant::TYPED_SHUFFLE => (Operation::Shuffle, &[1, 2, 3]),
            _ => refuse!("the bitcode has a constant with the unknown code {code}: it may be from a newer LLVM"),
        };
        let operand = |&index: &usize| fields.0.get(index).copied().map_or(reference(u64::MAX), reference);
        Ok(Constant::Expression(operation, operands.iter().map(operand).collect()))
    }

    /// An array or a vector of simple numbers.
    fn data(&self, fields: Fields) -> Result<Constant> {
        let size = match self.tables.types.element(self.ty) {
            Some(Ty::Plain(element)) if element.bits() <= 64 => element.store_size() as usize,
            _ => return Ok(Constant::Bytes(Vec::new())),
        };
        Ok(Constant::Bytes(fields.0.iter().flat_map(|number| number.to_le_bytes().into_iter().take(size)).collect()))
    }

    /// `getelementptr`, in each of the forms that it has had.
    fn index(&self, code: u64, mut fields: Fields) -> Result<Constant> {
        let has_flags = !matches!(code, constant::OLD_INDEX | constant::OLD_INBOUNDS_INDEX);
        let source =
            if has_flags || fields.0.len() % 2 == 1 { Some(fields.next()?) } else { self.types.pointee(fields.at(0)) };
        let source = self.types.get(source.unwrap_or(u64::MAX))?;
        let inbounds = if has_flags { fields.next()? & 1 != 0 } else { code == constant::OLD_INBOUNDS_INDEX };
        if code == constant::RANGED_INDEX {
            fields.next().and_then(|bits| fields.skip_range(bits))?;
        }
        let operands = fields.0.chunks_exact(2).map(|pair| reference(pair[1])).collect();
        Ok(Constant::Expression(Operation::Index(source, Flags::INBOUNDS.when(inbounds)), operands))
    }
}

fn inline_assembly(mut fields: Fields) -> Result<Constant> {
    let flags = fields.next()?;
    let (volatile, is_intel) = (flags & 1 != 0, flags & 4 != 0);
    if is_intel {
        refuse!("assembly in Intel's dialect is not supported");
    }
    let mut string = || utf8(fields.next().and_then(|len| fields.take(len))?.bytes(), "inline assembly");
    Ok(Constant::Asm(InlineAsm { template: string()?.into(), constraints: string()?.into(), volatile }))
}
