//! Turns LLVM's instructions into ours. Both decoders call it, with operands that are not values yet.
//!
//! Which instructions the builder shares, and in what order it puts operands, depends on the numbers of values.
//! So every value is made here, constants and stand-ins too, in an order that does not depend on the decoder.
//!
//! The builder trusts the types of what it folds, so those are checked first. The verifier checks the rest.

mod builtins;
mod calls;
mod compute;
mod expand;
mod long;
mod memory;
mod operands;
mod slots;
mod tags;
mod variables;

use std::ops::Range;

use raddle_base::{Id, Position, Result, Table};
use raddle_ir::{Block, Builder, Function, Inst, LocationId, LoopHints, Opcode, Origin, Type, Value, verify};

pub use builtins::Builtin;
pub use calls::{Argument, Call, intrinsic};
pub use memory::Memory;
pub use variables::{Meaning, Wrapped};

use crate::constants::{LocalId, Operand, Tables};
use crate::debug::{Locations, NodeId, Nodes};
use crate::limits::{self, Fuel};
use crate::tags::TagReader;
use crate::types::Ty;
use crate::unit::{Definition, Unit};

/// A value of LLVM, as values of ours.
#[derive(Clone, Copy)]
pub struct Lowered {
    pub ty: Ty,
    /// The value of a scalar or a vector. For an aggregate, where its fields start in [`Scratch::fields`].
    at: u32,
}

impl Lowered {
    /// The result of an instruction that has none.
    pub const VOID: Self = Self { ty: Ty::VOID, at: 0 };
}

#[derive(Clone, Copy)]
enum Local {
    Unknown,
    /// Used before its definition: these are stand-ins.
    Promised(Lowered),
    Defined(Lowered),
}

/// A phi whose operands are filled in last, when all of them are defined.
struct Phi {
    result: Lowered,
    incoming: Range<usize>,
    position: Position,
}

/// What a thread keeps from function to function.
pub struct Scratch {
    tables: Tables,
    locals: Vec<Local>,
    fields: Vec<Value>,
    phis: Vec<Phi>,
    incoming: Vec<(Block, Operand)>,
    /// Allocas of a constant size outside the entry block.
    late_slots: Vec<Value>,
    /// Where alias scopes are declared.
    scope_blocks: Vec<Block>,
    tags: TagReader,
    arguments: Vec<Value>,
    recent_fields: memory::RecentFields,
    pub source_types: crate::variables::ModuleTypes,
}

impl Scratch {
    pub fn new(unit: &Unit) -> Self {
        let (locals, fields, phis, incoming, late_slots, arguments) = Default::default();
        Self {
            tables: unit.tables.clone(),
            locals,
            fields,
            phis,
            incoming,
            late_slots,
            scope_blocks: Vec::new(),
            tags: TagReader::default(),
            arguments,
            recent_fields: memory::NO_FIELDS,
            source_types: Default::default(),
        }
    }
}

/// A function in the making.
pub struct Lowering<'a> {
    pub unit: &'a Unit,
    locations: Locations,
    notes: variables::Notes,
    builder: Builder<'a>,
    scratch: &'a mut Scratch,
    fuel: Fuel,
    most_values: usize,
    /// The first value that the current instruction made.
    first_value: usize,
    /// After an error, the local that was used with another type than its own, if that is what went wrong.
    pub misused: Option<LocalId>,
}

/// The function that `decode` spells out, verified and compact. Its parameters are the first locals.
pub fn function(
    unit: &Unit,
    definition: &Definition,
    scratch: &mut Scratch,
    decode: impl FnOnce(&mut Lowering) -> Result<()>,
) -> Result<Function> {
    let prototype = unit.prototype(definition.global).expect("a definition is a function");
    let signature = prototype.callee.as_ref().expect("a definition has a signature").signature.clone();
    let size = definition.body.bytes.len();
    let expected = 16 + (size / crate::BYTES_PER_INSTRUCTION).min(1 << 16);
    let mut function = Function::with_capacity(signature, expected);
    let origin = Origin { position: unit.globals[definition.global].position, ..Origin::NONE };
    function.origin = origin;

    scratch.tables.constants.truncate(unit.tables.constants.len());
    scratch.locals.clear();
    scratch.locals.reserve(expected / 2);
    scratch.fields.clear();
    scratch.fields.reserve(expected);
    scratch.phis.clear();
    scratch.incoming.clear();
    scratch.late_slots.clear();
    scratch.scope_blocks.clear();
    scratch.tags.begin_function();
    scratch.recent_fields = memory::NO_FIELDS;
    let builder = Builder::at_end(&mut function, Block::ENTRY, origin);
    let (locations, fuel) = (Locations::default(), Fuel::for_input(size));
    let mut lowering = Lowering {
        unit,
        locations,
        notes: Default::default(),
        builder,
        scratch,
        fuel,
        most_values: limits::VALUES + size,
        first_value: 0,
        misused: None,
    };
    let mut params = (0..).map(Value);
    for formal in &prototype.params {
        let param = lowering.gather(formal.ty, |_, _, _| Ok(params.next().unwrap_or(Value::NONE)))?;
        lowering.scratch.locals.push(Local::Defined(param));
    }
    decode(&mut lowering)?;
    lowering.fill_phis()?;
    verify::function(&lowering.builder)?;
    lowering.builder.locations = std::mem::take(&mut lowering.locations.table);
    lowering.house_variables();
    lowering.hoist_slots();
    lowering.drop_repeated_scopes();
    function.compact();
    Ok(function)
}

impl Lowering<'_> {
    /// Pays for work on so many fields.
    #[inline]
    fn spend(&mut self, fields: usize) -> Result<()> {
        if self.builder.value_count() > self.most_values {
            refuse!("the aggregates of this function expand to more than {} instructions", self.most_values);
        }
        self.fuel.spend(fields)
    }

    #[inline]
    pub fn tables(&mut self) -> &mut Tables {
        &mut self.scratch.tables
    }

    /// Starts an instruction.
    #[inline]
    pub fn begin(&mut self, position: Position) {
        self.builder.origin.position = position;
        self.first_value = self.builder.value_count();
    }

    /// The values that the current instruction has made.
    #[inline]
    pub fn made(&self) -> Range<usize> {
        self.first_value..self.builder.value_count()
    }

    /// Gives the current instruction its debug location, which both formats state after it.
    ///
    /// `find` runs only if there is code to locate. So what is dropped, and one format may lack, leaves no trace.
    pub fn locate(&mut self, find: impl FnOnce(&mut Locations) -> Result<LocationId>) -> Result<()> {
        let is_code = |this: &Self, value| this.builder.block_of(value).is_some();
        if self.made().any(|index| is_code(self, Value::new(index))) {
            let origin = Origin { location: find(&mut self.locations)?, ..self.builder.origin };
            for value in self.made().map(Value::new) {
                if is_code(self, value) {
                    self.builder.set_origin(value, origin);
                }
            }
        }
        Ok(())
    }

    /// Gives the function itself the location of its `DISubprogram`.
    pub fn locate_function(&mut self, nodes: &dyn Nodes, subprogram: NodeId) -> Result<()> {
        let function: &mut Function = &mut self.builder;
        function.origin.location = self.locations.of_subprogram(nodes, subprogram)?;
        if self.unit.is_for_debugger { self.describe(nodes, subprogram) } else { Ok(()) }
    }

    pub fn add_block(&mut self) -> Block {
        self.builder.add_block()
    }

    /// Goes on in `block`, which has no instruction yet.
    #[inline]
    pub fn enter(&mut self, block: Block) {
        self.builder.go_to_end(block);
    }

    pub fn jump(&mut self, target: Block) {
        self.builder.jump(target);
    }

    pub fn branch(&mut self, condition: Operand, if_true: Block, if_false: Block) -> Result<()> {
        let condition = self.value(condition)?;
        self.builder.branch(condition, if_true, if_false);
        Ok(())
    }

    pub fn switch(&mut self, value: Operand, default: Block, cases: &[(Block, Operand)]) -> Result<()> {
        let value = self.value(value)?;
        let cases: Vec<_> = cases.iter().map(|&(block, case)| Ok((self.value(case)?, block))).collect::<Result<_>>()?;
        self.builder.switch(value, default, &cases);
        Ok(())
    }

    /// Notes that the instruction that made these values closes a loop with these hints.
    pub fn hint_loop(&mut self, values: Range<usize>, hints: LoopHints) {
        for value in values.map(Value::new) {
            if matches!(self.builder.opcode(value), Opcode::Jump | Opcode::Branch | Opcode::Switch) {
                self.builder.set_loop_hints(value, hints);
            }
        }
    }

    pub fn ret(&mut self, result: Option<Operand>) -> Result<()> {
        self.scratch.arguments.clear();
        result.map_or(Ok(()), |result| self.push_argument(result))?;
        self.builder.ret(&self.scratch.arguments);
        Ok(())
    }

    pub fn unreachable(&mut self) {
        self.builder.unreachable();
    }

    /// A phi, whose operands are all of type `ty`. Until it has them it is a stand-in, so no fold looks into it.
    pub fn phi(&mut self, ty: Ty, incoming: &[(Block, Operand)]) -> Result<Lowered> {
        let result =
            self.gather(ty, |this, _, field| Ok(this.builder.emit(Inst::new(Opcode::Placeholder, field.ty, []))))?;
        let start = self.scratch.incoming.len();
        self.scratch.incoming.extend_from_slice(incoming);
        let position = self.builder.origin.position;
        self.scratch.phis.push(Phi { result, incoming: start..start + incoming.len(), position });
        Ok(result)
    }

    /// Constants that take instructions to compute go to the end of the entry block.
    fn fill_phis(&mut self) -> Result<()> {
        let Some(last) = self.builder.last(Block::ENTRY).filter(|_| !self.scratch.phis.is_empty()) else {
            return Ok(());
        };
        self.builder.go_before(last);
        // LLVM lists a predecessor once for each edge. This tells the last phi that listed each block.
        let mut listed_by = Table::filled(self.builder.block_count(), usize::MAX);
        let (mut sources, mut pairs) = (Vec::new(), Vec::new());
        for number in 0..self.scratch.phis.len() {
            let Phi { result, ref incoming, position } = self.scratch.phis[number];
            sources.clear();
            for index in incoming.clone() {
                let (block, operand) = self.scratch.incoming[index];
                if std::mem::replace(&mut listed_by[block], number) != number {
                    sources.push((block, self.operand(operand).map_err(|error| error.or_at(position))?));
                }
            }
            for field in 0..self.width(result.ty)? {
                self.spend(sources.len())?;
                pairs.clear();
                pairs.extend(sources.iter().map(|&(block, source)| (block, self.field(source, field))));
                let phi = self.field(result, field);
                self.builder.set_incoming(phi, &pairs);
            }
        }
        Ok(())
    }

    /// Builds an instruction that may fold, if its operands have the types that it needs.
    #[inline]
    fn checked<const N: usize>(&mut self, inst: Inst) -> Result<Value> {
        let types: [Type; N] = std::array::from_fn(|index| self.builder.ty(inst.args[index]));
        verify::check_types(&inst, &types)?;
        Ok(self.builder.build(inst))
    }

    /// Says what a local stands for. It must not be defined yet.
    #[inline(always)]
    pub fn define(&mut self, id: LocalId, value: Lowered) -> Result<()> {
        if id.index() == self.scratch.locals.len() {
            self.scratch.locals.push(Local::Defined(value));
            return Ok(());
        }
        self.define_out_of_order(id, value)
    }

    fn define_out_of_order(&mut self, id: LocalId, value: Lowered) -> Result<()> {
        match std::mem::replace(self.local(id), Local::Defined(value)) {
            Local::Unknown => Ok(()),
            Local::Promised(promised) => self.keep_promise(id, promised, value),
            Local::Defined(_) => refuse!("this name is defined twice"),
        }
    }

    #[inline]
    fn local(&mut self, id: LocalId) -> &mut Local {
        let locals = &mut self.scratch.locals;
        if id.index() >= locals.len() {
            locals.resize(id.index() + 1, Local::Unknown);
        }
        &mut locals[id.index()]
    }

    #[cold]
    fn keep_promise(&mut self, id: LocalId, promised: Lowered, value: Lowered) -> Result<()> {
        if promised.ty != value.ty {
            return Err(self.misuse(id, value.ty, promised.ty));
        }
        for field in 0..self.width(value.ty)? {
            let (old, new) = (self.field(promised, field), self.field(value, field));
            self.builder.replace(old, new);
        }
        Ok(())
    }
}
