//! The block of a function. An operand is its distance back from the next value, and has a type if it lies ahead.

use std::ops::Range;

use raddle_base::{Position, Result, Source};
use raddle_ir::{AtomicOperation, Block, Flags, Opcode, Type};

use super::Index;
use super::codes::{self, attachment, block, instruction as code};
use super::constants::{self, Values};
use super::metadata::{Metadata, Visible, WithLiterals, optional_node};
use super::stream::{Entry, Extent, Fields, Record, damaged, signed};
use crate::attributes::Formal;
use crate::constants::{LocalId, Operand, Operation, Term};
use crate::debug::{NodeId, Spot};
use crate::limits;
use crate::lower::{Argument, Call, Lowered, Lowering, Meaning, Memory, Wrapped};
use crate::tags::TagPart;
use crate::types::Ty;
use crate::unit::{self, Definition};

/// What a thread keeps from body to body.
#[derive(Default)]
pub struct Scratch {
    record: Record,
    values: Vec<Operand>,
    lists: Lists,
}

#[derive(Default)]
struct Lists {
    metadata: Metadata,
    operands: Vec<Operand>,
    arguments: Vec<Argument>,
    edges: Vec<(Block, Operand)>,
    /// The values that each instruction made, for the attachments that come after them all.
    made: Vec<Range<usize>>,
}

struct Decoder<'a, 'b> {
    index: &'a Index,
    bytes: &'a [u8],
    lowering: &'a mut Lowering<'b>,
    values: Values<'a>,
    lists: &'a mut Lists,
    /// No body has more values, or more blocks, than it has bits.
    most: usize,
    blocks: u64,
    current: u64,
    /// The last debug location.
    spot: Option<Spot>,
    position: Position,
    /// How many values there were before the last instruction.
    values_before: usize,
}

impl Index {
    /// Spells a body out to `lowering`.
    pub fn body(
        &self,
        source: Source,
        definition: &Definition,
        lowering: &mut Lowering,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let Scratch { record, values, lists } = scratch;
        let params = lowering.unit.prototype(definition.global).map_or(&[][..], |prototype| &prototype.params);
        values.clear();
        values.extend(
            params.iter().zip(0..).map(|(formal, id)| Operand { ty: formal.ty, term: Term::Local(LocalId(id)) }),
        );
        lists.metadata.clear();
        lists.made.clear();
        let extent =
            Extent { id: block::FUNCTION, width: definition.body.entry_width, bytes: definition.body.bytes.clone() };
        let bytes = &source.bytes[self.stream.clone()];
        let mut block = self.info.open(bytes, &extent);
        let (values, most) = (Values { outer: &self.values, own: values }, block.bits_left());
        let mut decoder = Decoder {
            index: self,
            bytes,
            lowering,
            values,
            lists,
            most,
            blocks: 0,
            current: 0,

            spot: None,
            position: source.whole(),
            values_before: 0,
        };
        loop {
            match block.next(record)? {
                Entry::Record(code) => decoder.record(code, record.fields())?,
                Entry::Block(extent) => decoder.block(&extent, record)?,
                Entry::End => return Ok(()),
            }
        }
    }
}

impl Decoder<'_, '_> {
    fn block(&mut self, extent: &Extent, record: &mut Record) -> Result<()> {
        let mut block = self.index.info.open(self.bytes, extent);
        match extent.id {
            block::CONSTANTS => {
                constants::read(block, record, &self.index.types, self.lowering.tables(), &mut self.values)?
            }
            block::METADATA => self.lists.metadata.read(block, record, self.bytes)?,
            block::ATTACHMENTS => {
                while block.next_record(record)?.is_some() {
                    self.attachments(record.fields())?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Pairs of a kind and a node: for the function, or after the number of an instruction.
    fn attachments(&mut self, mut fields: Fields) -> Result<()> {
        let instruction = (fields.0.len() % 2 == 1).then(|| fields.optional());
        let made = instruction.and_then(|number| self.lists.made.get_mut(number as usize).map(std::mem::take));
        for pair in fields.0.chunks_exact(2).take(limits::ATTACHMENTS) {
            self.attachment(made.clone(), pair[0], NodeId(pair[1] as u32))?;
        }
        Ok(())
    }

    /// An attachment of the instruction that `made` some values or, with none, of the function.
    fn attachment(&mut self, made: Option<Range<usize>>, kind: u64, node: NodeId) -> Result<()> {
        let nodes = Visible { module: &self.index.metadata, function: &self.lists.metadata };
        let literal = |value| match self.values.get(value)?.term {
            Term::Zero => Some(0),
            Term::Bits(bits) => bits.try_into().ok(),
            _ => None,
        };
        match (made, kind) {
            (None, attachment::DEBUG) => self.lowering.locate_function(&WithLiterals(nodes, literal), node)?,
            (Some(made), attachment::INVARIANT_LOAD) => self.lowering.mark_invariant(made),
            (Some(made), attachment::TYPE_TAG | attachment::SCOPES | attachment::AVOIDS) => {
                let part = match kind {
                    attachment::TYPE_TAG => TagPart::Type,
                    attachment::SCOPES => TagPart::Scopes,
                    _ => TagPart::Avoids,
                };
                self.lowering.tag(made, part, node, &WithLiterals(nodes, literal));
            }
            (Some(made), attachment::LOOP) => {
                let tables = &*self.lowering.tables();
                let hints = nodes.loop_hints(node, |value| Some(tables.literal(self.values.get(value)?)? as u64));
                self.lowering.hint_loop(made, hints);
            }
            (Some(made), kind) if Some(kind) == self.index.metadata.call_align => {
                let tables = self.lowering.tables();
                let number_of = |value| Some(tables.literal(self.values.get(value)?)? as u32);
                let numbers = Vec::from_iter(nodes.values(node).into_iter().filter_map(number_of));
                self.lowering.align_call(made, &numbers)?;
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn record(&mut self, code: u64, mut fields: Fields) -> Result<()> {
        match code {
            code::DECLARE_BLOCKS if self.blocks == 0 && fields.at(0) <= self.most as u64 => {
                self.blocks = fields.next()?;
                (1..self.blocks).for_each(|_| _ = self.lowering.add_block());
            }
            code::LOCATION => {
                let [scope, inlined_at] = [2, 3].map(|index| optional_node(fields.at(index)));
                self.spot = Some(Spot { line: fields.at(0) as u32, column: fields.at(1) as u32, scope, inlined_at });
                self.locate()?;
            }
            code::SAME_LOCATION => self.locate()?,
            code::DEBUG_VALUE | code::DEBUG_DECLARE | code::SIMPLE_DEBUG_VALUE
                if self.lowering.unit.is_for_debugger =>
            {
                self.debug_record(code, fields);
            }
            code::OPERAND_BUNDLE | code::BLOCK_ADDRESS_USERS | code::DEBUG_VALUE..=code::LAST_DEBUG_RECORD => {}
            _ if self.current >= self.blocks => return Err(damaged("an instruction is in no block")),
            _ => {
                self.lowering.begin(self.position);
                self.values_before = self.values.len();
                let value = self.instruction(code, &mut fields)?;
                self.lists.made.push(self.lowering.made());
                if value.ty != Ty::VOID {
                    let id = LocalId(self.values.own.len() as u32);
                    self.values.own.push(Operand { ty: value.ty, term: Term::Local(id) });
                    self.lowering.define(id, value)?;
                }
            }
        }
        Ok(())
    }

    /// `[location, variable, expression, value]`. It follows the instruction that it stands before.
    fn debug_record(&mut self, code: u64, fields: Fields) {
        let value = match code {
            code::SIMPLE_DEBUG_VALUE => {
                let number = (self.values_before as u32).wrapping_sub(fields.at(3) as u32);
                self.values.get(number.into()).map_or(Wrapped::Node(NodeId::NONE), Wrapped::Value)
            }
            _ => self.wrapped(fields.at(3)),
        };
        [value, self.wrapped(fields.at(1)), self.wrapped(fields.at(2))]
            .into_iter()
            .for_each(|it| self.lowering.wrap(it));
        let meaning = if code == code::DEBUG_DECLARE { Meaning::Address } else { Meaning::Contents };
        self.lowering.note(meaning, self.lists.made.last().cloned().unwrap_or_default());
    }

    fn wrapped(&self, number: u64) -> Wrapped {
        let (nodes, node) =
            (Visible { module: &self.index.metadata, function: &self.lists.metadata }, NodeId(number as u32));
        nodes.value(node).and_then(|value| self.values.get(value)).map_or(Wrapped::Node(node), Wrapped::Value)
    }

    fn locate(&mut self) -> Result<()> {
        let spot = self.spot.ok_or_else(|| damaged("there is no debug location to repeat"))?;
        let nodes = Visible { module: &self.index.metadata, function: &self.lists.metadata };
        self.lowering.locate(|locations| locations.of_spot(&WithLiterals(nodes, |_| None), spot))?;
        // Were it to stay current, each repeat of the record would visit its values again.
        self.lowering.begin(self.position);
        Ok(())
    }

    fn instruction(&mut self, code: u64, fields: &mut Fields) -> Result<Lowered> {
        match code {
            code::LOAD | code::ATOMIC_LOAD => self.load(fields),
            code::STORE | code::ATOMIC_STORE => {
                let (pointer, value, memory) = (self.operand(fields)?, self.operand(fields)?, self.access(fields)?);
                self.lowering.store(value, pointer, memory).map(|()| Lowered::VOID)
            }
            code::CALL => self.call(fields),
            code::ALLOCA => self.alloca(fields),
            code::PHI => self.phi(fields),
            code::EXTRACT_VALUE => self.operand(fields).and_then(|whole| self.lowering.extract_value(whole, fields.0)),
            code::INSERT_VALUE => {
                let (whole, part) = (self.operand(fields)?, self.operand(fields)?);
                self.lowering.insert_value(whole, part, fields.0)
            }
            code::ATOMIC_RMW | code::OLD_ATOMIC_RMW => self.atomic_rmw(code, fields),
            code::COMPARE_EXCHANGE => self.compare_exchange(fields),
            code::FENCE => {
                let memory = self.atomicity(Memory::PLAIN, fields)?;
                self.lowering.fence(memory);
                Ok(Lowered::VOID)
            }
            code::VA_ARG => {
                let list = self.ty(fields).and_then(|ty| self.operand_of(ty, fields))?;
                self.lowering.next_argument(list, self.ty(fields)?)
            }
            code::RETURN | code::BRANCH | code::SWITCH | code::UNREACHABLE | code::RESUME => {
                self.terminator(code, fields)?;
                self.next_block();
                Ok(Lowered::VOID)
            }
            code::INVOKE => self.invoke(fields),
            code::LANDING_PAD => self.ty(fields).and_then(|ty| self.lowering.landing_pad(ty)),
            _ => {
                self.lists.operands.clear();
                let operation = self.operation(code, fields)?;
                self.lowering.compute(operation, &self.lists.operands)
            }
        }
    }

    fn next_block(&mut self) {
        self.current += 1;
        if self.current < self.blocks {
            self.lowering.enter(Block(self.current as u32));
        }
    }

    /// Reads an operation, and lists its operands in the order of the text.
    #[inline]
    fn operation(&mut self, code: u64, fields: &mut Fields) -> Result<Operation> {
        if code == code::INDEX {
            let (flags, source) = (Flags::INBOUNDS.when(fields.next()? & 1 != 0), self.ty(fields)?);
            while !fields.0.is_empty() {
                self.list_operand(None, fields)?;
            }
            return Ok(Operation::Index(source, flags));
        }
        if let Some(name) = foreign_instruction(code) {
            refuse!("`{name}` is not supported");
        }
        let ty = self.list_operand(None, fields)?;
        Ok(match code {
            code::BINARY => self
                .list_operand(Some(ty), fields)
                .and_then(|_| codes::binary(fields.next()?, fields.optional(), ty))?,
            code::CAST => self.ty(fields).and_then(|to| codes::cast(fields.next()?, fields.optional(), to))?,
            code::COMPARE | code::OLD_COMPARE => {
                self.list_operand(Some(ty), fields)?;
                codes::comparison(fields.next()?, fields.optional())?
            }
            code::UNARY => Operation::Uniform(Opcode::FNeg, codes::fast_math(fields.at(1))),
            code::FREEZE => Operation::Freeze,
            code::EXTRACT_ELEMENT => self.list_operand(None, fields).map(|_| Operation::ExtractElement)?,
            code::INSERT_ELEMENT => {
                let element = self.lowering.tables().types.element(ty).unwrap_or(ty);
                self.list_operand(Some(element), fields)?;
                self.list_operand(None, fields).map(|_| Operation::InsertElement)?
            }
            code::SHUFFLE => {
                self.list_operand(Some(ty), fields)?;
                self.list_operand(None, fields).map(|_| Operation::Shuffle)?
            }
            code::SELECT => {
                self.list_operand(Some(ty), fields)?;
                self.list_operand(None, fields)?;
                self.lists.operands.rotate_right(1);
                Operation::Select(codes::fast_math(fields.optional()))
            }
            _ => refuse!("the bitcode has an instruction with the unknown code {code}: it may be from a newer LLVM"),
        })
    }

    #[inline]
    fn list_operand(&mut self, ty: Option<Ty>, fields: &mut Fields) -> Result<Ty> {
        let operand = if let Some(ty) = ty { self.operand_of(ty, fields) } else { self.operand(fields) }?;
        self.lists.operands.push(operand);
        Ok(operand.ty)
    }

    /// `[pointer, type, alignment, volatile, ...]`
    #[inline]
    fn load(&mut self, fields: &mut Fields) -> Result<Lowered> {
        let (pointer, ty, memory) = (self.operand(fields)?, self.ty(fields)?, self.access(fields)?);
        self.lowering.load(ty, pointer, memory)
    }

    /// `[alignment, volatile]`, and perhaps `[ordering, scope]`
    #[inline]
    fn access(&self, fields: &mut Fields) -> Result<Memory> {
        let memory =
            Memory { align: codes::alignment(fields.next()?)?, volatile: fields.next()? != 0, ..Memory::PLAIN };
        if fields.0.is_empty() { Ok(memory) } else { self.atomicity(memory, fields) }
    }

    /// `[ordering, scope]`
    fn atomicity(&self, memory: Memory, fields: &mut Fields) -> Result<Memory> {
        let (ordering, scope) = (codes::ordering(fields.next()?)?, fields.next()?);
        let name = match self.index.scope_names.get(scope as usize) {
            Some(name) => name,
            None => codes::pick(&["singlethread", ""], scope, "scope")?.as_bytes(),
        };
        Ok(Memory { ordering, scope: Memory::scope_named(name)?, ..memory })
    }

    /// `[pointer, value, operation, volatile, ordering, scope, alignment]`
    fn atomic_rmw(&mut self, code: u64, fields: &mut Fields) -> Result<Lowered> {
        let pointer = self.operand(fields)?;
        if code == code::OLD_ATOMIC_RMW && self.values.get(self.absolute(fields.at(0))).is_none() {
            refuse!("before LLVM 13, an `atomicrmw` whose operand is defined in a later block is not supported");
        }
        let value = self.operand(fields)?;
        let operation = codes::pick(AtomicOperation::ALL, fields.next()?, "atomic operation")?;
        let memory = self.atomicity(Memory { volatile: fields.next()? != 0, ..Memory::PLAIN }, fields)?;
        self.lowering.atomic_rmw(
            operation,
            [pointer, value],
            Memory { align: codes::alignment(fields.optional())?, ..memory },
        )
    }

    /// `[pointer, expected, new, volatile, ordering, scope, ordering on failure, weak, alignment]`
    fn compare_exchange(&mut self, fields: &mut Fields) -> Result<Lowered> {
        let (pointer, expected) = (self.operand(fields)?, self.operand(fields)?);
        let new = self.operand_of(expected.ty, fields)?;
        let memory = self.atomicity(Memory { volatile: fields.next()? != 0, ..Memory::PLAIN }, fields)?;
        let ordering = memory.ordering.join(codes::ordering(fields.next()?)?);
        let memory = Memory { ordering, align: codes::alignment(fields.at(1))?, ..memory };
        self.lowering.compare_exchange([pointer, expected, new], memory)
    }

    /// `[type, type of the count, number of the count, alignment and flags, space]`
    fn alloca(&mut self, fields: &mut Fields) -> Result<Lowered> {
        let (ty, count_type, count, flags) = (fields.next()?, self.ty(fields)?, fields.next()?, fields.next()?);
        let ty = if flags & 1 << 6 == 0 { self.index.types.pointee(ty).unwrap_or(u64::MAX) } else { ty };
        let (ty, count) = (self.index.types.get(ty)?, self.numbered(count, count_type)?);
        let align = codes::alignment(flags & 31 | (flags >> 8 & 7) << 5)?;
        self.lowering.alloca(ty, Some(count), align, Type::pointer(unit::address_space(fields.optional())?))
    }

    /// `[type, signed distance, block, ...]`, and perhaps flags.
    fn phi(&mut self, fields: &mut Fields) -> Result<Lowered> {
        let ty = self.ty(fields)?;
        self.lists.edges.clear();
        for pair in fields.0.chunks_exact(2) {
            self.lists.edges.push((self.target(pair[1])?, self.numbered(self.absolute(signed(pair[0]) as u64), ty)?));
        }
        self.lowering.phi(ty, &self.lists.edges)
    }

    /// `[attributes, convention and flags, fast-math flags, function type, callee, arguments...]`
    fn call(&mut self, fields: &mut Fields) -> Result<Lowered> {
        const HAS_TYPE: u64 = 1 << 15;
        const HAS_FAST_MATH: u64 = 1 << 17;
        let (attributes, form) = (fields.next()?, fields.next()?);
        if form & HAS_TYPE == 0 {
            refuse!("bitcode from before LLVM 3.7 is not supported");
        }
        let flags = if form & HAS_FAST_MATH == 0 { Flags::NONE } else { codes::fast_math(fields.next()?) };
        self.call_with(attributes, flags, fields)
    }

    /// `[attributes, convention, normal block, unwinding block, function type, callee, arguments...]`
    fn invoke(&mut self, fields: &mut Fields) -> Result<Lowered> {
        let (attributes, _convention) = (fields.next()?, fields.next()?);
        let (normal, unwind) = (self.target(fields.next()?)?, self.target(fields.next()?)?);
        let value = self.call_with(attributes, Flags::NONE, fields)?;
        self.lowering.finish_invoke(normal, unwind);
        self.next_block();
        Ok(value)
    }

    #[inline]
    fn call_with(&mut self, attributes: u64, flags: Flags, fields: &mut Fields) -> Result<Lowered> {
        let (types, list) = (&self.index.types, self.index.attributes.get(attributes));
        let (function, callee) =
            (types.function(fields.next()?, &self.lowering.tables().types)?, self.operand(fields)?);
        self.lists.arguments.clear();
        for (index, &number) in function.params.iter().enumerate() {
            let operand = match types.get(number)? {
                ty @ Ty::Metadata => {
                    self.lowering.wrap(self.wrapped(self.absolute(fields.next()?)));
                    Operand { ty, term: Term::Undef }
                }
                ty => self.operand_of(ty, fields)?,
            };
            self.lists.arguments.push(Argument { operand, attributes: list.param(index, Some(number), types) });
        }
        while function.is_variadic && !fields.0.is_empty() {
            let attributes = list.param(self.lists.arguments.len(), None, types);
            self.lists.arguments.push(Argument { operand: self.operand(fields)?, attributes });
        }
        self.lowering.call(&Call {
            callee,
            result: Formal { ty: function.result, attributes: list.result() },
            arguments: &self.lists.arguments,
            variadic_from: function.is_variadic.then_some(function.params.len()),
            attributes: list.function,
            flags,
        })
    }

    fn terminator(&mut self, code: u64, fields: &mut Fields) -> Result<()> {
        match (code, fields.0) {
            (code::RETURN, []) => self.lowering.ret(None)?,
            (code::RETURN, _) => self.lowering.ret(Some(self.operand(fields)?))?,
            (code::BRANCH, &[target]) => self.lowering.jump(self.target(target)?),
            (code::BRANCH, _) => {
                let (if_true, if_false) = (self.target(fields.next()?)?, self.target(fields.next()?)?);
                self.lowering.branch(self.operand_of(Ty::Plain(Type::I1), fields)?, if_true, if_false)?;
            }
            (code::SWITCH, _) => {
                let value = self.ty(fields).and_then(|ty| self.operand_of(ty, fields))?;
                let default = self.target(fields.next()?)?;
                self.lists.edges.clear();
                for pair in fields.0.chunks_exact(2) {
                    self.lists.edges.push((self.target(pair[1])?, self.values.defined(pair[0])?));
                }
                self.lowering.switch(value, default, &self.lists.edges)?;
            }
            // No exception is ever caught, so none is resumed.
            _ => self.lowering.unreachable(),
        }
        Ok(())
    }

    #[inline]
    fn target(&self, number: u64) -> Result<Block> {
        if number < self.blocks { Ok(Block(number as u32)) } else { Err(damaged("a block is not declared")) }
    }

    #[inline]
    fn ty(&self, fields: &mut Fields) -> Result<Ty> {
        self.index.types.get(fields.next()?)
    }

    #[inline]
    fn absolute(&self, distance: u64) -> u64 {
        (self.values.len() as u32).wrapping_sub(distance as u32).into()
    }

    /// An operand, which has its type after it if it lies ahead.
    #[inline]
    fn operand(&self, fields: &mut Fields) -> Result<Operand> {
        let number = self.absolute(fields.next()?);
        self.values.get(number).map_or_else(|| self.numbered(number, self.ty(fields)?), Ok)
    }

    /// An operand whose type follows from the instruction.
    #[inline]
    fn operand_of(&self, ty: Ty, fields: &mut Fields) -> Result<Operand> {
        self.numbered(self.absolute(fields.next()?), ty)
    }

    #[inline]
    fn numbered(&self, number: u64, ty: Ty) -> Result<Operand> {
        match self.values.get(number) {
            Some(operand) if operand.ty == ty => Ok(operand),
            None if number < (self.values.len() + self.most) as u64 => {
                Ok(Operand { ty, term: Term::Local(LocalId((number as usize - self.values.outer.len()) as u32)) })
            }
            _ => Err(damaged("an operand is not defined, or has the wrong type")),
        }
    }
}

fn foreign_instruction(code: u64) -> Option<&'static str> {
    Some(match code {
        code::OLD_LANDING_PAD => "landingpad",
        code::CATCH_SWITCH => "catchswitch",
        code::CATCH_PAD => "catchpad",
        code::CATCH_RETURN => "catchret",
        code::CLEANUP_PAD => "cleanuppad",
        code::CLEANUP_RETURN => "cleanupret",
        code::INDIRECT_BRANCH => "indirectbr",
        code::CALL_BRANCH => "callbr",
        _ => return None,
    })
}
