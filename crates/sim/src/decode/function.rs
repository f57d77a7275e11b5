//! Decodes one function: binds its names, lowers its instructions, and lays its blocks out.

use raddle_base::{Id, Result, Source, bail};
use rustc_hash::{FxHashMap, FxHashSet};

use super::idioms::Idioms;
use super::scopes::{Entity, ScopeId, Scopes, Use};
use super::{Decoder, KernelBuilder, order};
use crate::code::{Access, Action, Address, Guard, Location, Operation, Origin, Pc, Routine};
use crate::lanes::Slot;
use crate::memory::MAX_LOCAL_BYTES;
use crate::program::{FunctionId, Linked, Loaded};
use crate::syntax::{self, Coordinates, Function, Instruction, Operand, Statement, Variable};
use crate::types::{Space, Type};

/// The instructions after which a basic block ends.
const TERMINATORS: [&str; 5] = ["bra", "brx", "ret", "exit", "trap"];

pub(super) struct Builder<'a> {
    pub kernel: &'a mut KernelBuilder,
    pub program: &'a Linked,
    pub module: &'a Loaded,
    pub function: &'a Function,
    pub source: Source<'a>,
    pub scopes: Scopes<'a>,
    /// Where the stack stood on entry, if the function adds to it.
    pub saved_stack: Option<Slot>,
    /// In the order of the text. Until they are laid out, a jump's target is an index into this.
    blocks: Vec<Vec<(Operation, Origin)>>,
    origin: Origin,
    starts_instruction: bool,
    locations: FxHashMap<Coordinates, u32>,
}

/// An instruction, with what the statements before it have established.
struct Placed<'a> {
    instruction: &'a Instruction<'a>,
    scope: ScopeId,
    block: u32,
    location: Option<u32>,
}

impl<'a> Builder<'a> {
    pub fn decode(kernel: &mut KernelBuilder, program: &Linked, id: FunctionId, source: Source) -> Result<Routine> {
        let (module, function) = program.function(id);
        let body = function.body.map(|offset| syntax::parse_body(source, &module.text, offset));
        let statements = body.transpose()?.unwrap_or_default();
        let text = function.at as u32..(function.at + function.name.len()) as u32;
        let mut builder = Builder {
            kernel,
            program,
            module,
            function,
            source,
            scopes: Scopes::default(),
            saved_stack: None,
            blocks: vec![Vec::new()],
            origin: Origin { function: id, text, location: None, idiom: None, precedes_swap: false },
            starts_instruction: false,
            locations: FxHashMap::default(),
        };
        let outermost = builder.scopes.open(ScopeId::NONE);
        let (parameters, results) = builder.prologue(outermost, &statements)?;
        let (instructions, last_block) = builder.bind(outermost, &statements)?;
        let idioms = Idioms::new(instructions.iter().map(|placed| placed.instruction).collect());
        for (index, placed) in (0..).zip(&instructions) {
            builder.fall_through_to(placed.block);
            (builder.origin.text, builder.origin.location) = (placed.instruction.text.clone(), placed.location);
            let is_variable = |name| !matches!(builder.scopes.find(placed.scope, name), Some(Entity::Register(_)));
            builder.origin.idiom = idioms.of(placed.instruction, is_variable);
            builder.origin.precedes_swap = idioms.precedes_swap(placed.instruction);
            builder.starts_instruction = true;
            Decoder::decode(&mut builder, placed.scope, placed.instruction)?;
            builder.scopes.finish(index);
        }
        builder.fall_through_to(last_block);
        builder.leave(None);
        let is_variadic = extras(function).is_some();
        Ok(Routine { rows: builder.scopes.rows, entry: builder.lay_out(), parameters, is_variadic, results })
    }

    /// Binds the parameters and results, and returns their rows.
    fn prologue(&mut self, scope: ScopeId, statements: &[Statement]) -> Result<(Vec<Slot>, Vec<Slot>)> {
        let function = self.function;
        if function.is_kernel {
            for (variable, parameter) in function.parameters.iter().zip(&self.kernel.parameters) {
                self.scopes.bind(scope, &variable.name, Entity::Argument(parameter.offset));
            }
            return Ok(Default::default());
        }
        let (in_memory, extras) = (addressed_parameters(function, statements), extras(function));
        let uses_stack = |statement: &Statement| match statement {
            Statement::Declaration(variable) => variable.space == Space::Local,
            Statement::Instruction(instruction) => instruction.name == "alloca",
            _ => false,
        };
        if !in_memory.is_empty() || extras.is_some() || statements.iter().any(uses_stack) {
            let saved = self.scopes.fresh();
            self.saved_stack = Some(saved);
            self.emit(Action::SaveStack(saved), None);
        }
        let (mut parameters, mut results) = (Vec::new(), Vec::new());
        let fixed = &function.parameters[..function.parameters.len() - usize::from(extras.is_some())];
        for (variables, rows) in [(fixed, &mut parameters), (&function.results, &mut results)] {
            for variable in variables {
                self.declare(scope, variable)?;
                let Some(Entity::Register(id) | Entity::Parameter(id)) = self.scopes.find(scope, &variable.name) else {
                    bail!(self.source.position(variable.at), "a parameter must be a .reg or a .param");
                };
                let slots = self.scopes.slots(id, Use::Read);
                if in_memory.contains(variable.name.as_str()) {
                    self.spill(scope, variable, &slots);
                }
                rows.extend(slots);
            }
        }
        if let Some(variable) = extras {
            let output = self.scopes.fresh();
            self.emit(Action::SpillExtras { output, fixed: parameters.len() }, None);
            self.scopes.bind(scope, &variable.name, Entity::Placed(output, Space::Local));
        }
        Ok((parameters, results))
    }

    /// Copies a parameter to the stack, where its name then points.
    fn spill(&mut self, scope: ScopeId, variable: &'a Variable, rows: &[Slot]) {
        let base = self.place_local(scope, variable, rows.len() * 8);
        for (offset, &row) in (0..).step_by(8).zip(rows) {
            let address = Address { space: Space::Local, base, offset, is_narrow: false };
            let access = Access { address, element: Type::B64, values: [row][..].into(), is_strong: false };
            self.emit(Action::Store(Box::new(access)), None);
        }
    }

    fn place_local(&mut self, scope: ScopeId, variable: &'a Variable, size: usize) -> Slot {
        self.kernel.local_bytes += size;
        let (output, size) = (self.scopes.fresh(), self.kernel.constant(size as u64));
        self.emit(Action::Allocate { output, size }, None);
        self.scopes.bind(scope, &variable.name, Entity::Placed(output, Space::Local));
        output
    }

    fn declare(&mut self, scope: ScopeId, variable: &'a Variable) -> Result<()> {
        let position = self.source.position(variable.at);
        match variable.space {
            Space::Parameter if variable.size > MAX_LOCAL_BYTES => bail!(position, "this parameter is too large"),
            Space::Register if variable.is_array => bail!(position, "registers cannot form an array"),
            Space::Register | Space::Parameter => self.scopes.declare(scope, variable),
            Space::Local => _ = self.place_local(scope, variable, variable.size),
            Space::Shared => {
                let address = self.kernel.place_shared(variable);
                self.scopes.bind(scope, &variable.name, Entity::Placed(address, Space::Shared));
            }
            space => bail!(position, "the simulator does not support {} variables within functions", space.name()),
        }
        Ok(())
    }

    /// Binds every name, and finds the basic blocks. Block 0 is the prologue, and the last is the end of the body.
    fn bind(&mut self, mut scope: ScopeId, statements: &'a [Statement<'a>]) -> Result<(Vec<Placed<'a>>, u32)> {
        let targets = jump_targets(statements);
        let (mut instructions, mut block, mut location) = (Vec::<Placed>::new(), 1, None);
        for statement in statements {
            match statement {
                Statement::Open => scope = self.scopes.open(scope),
                Statement::Close => scope = self.scopes.parent(scope),
                Statement::Declaration(variable) => self.declare(scope, variable)?,
                Statement::Label(name) if targets.contains(name) => {
                    block += u32::from(instructions.last().is_some_and(|last| last.block == block));
                    self.scopes.bind(scope, name, Entity::Label(block));
                }
                Statement::Label(_) => {}
                Statement::Targets(name, labels) => self.scopes.bind(scope, name, Entity::Targets(labels)),
                &Statement::Location { here, inlined_at } => location = Some(self.locate(here, inlined_at)),
                Statement::Instruction(instruction) => {
                    let mut mention = |name| self.scopes.mention(scope, name, block, instructions.len() as u32);
                    instruction.guard.iter().for_each(|guard| mention(guard.name));
                    instruction.operands.iter().for_each(|operand| operand.for_each_name(&mut mention));
                    instructions.push(Placed { instruction, scope, block, location });
                    block += u32::from(TERMINATORS.contains(&instruction.name));
                }
            }
        }
        Ok((instructions, block))
    }

    /// A caller that was itself inlined has had a `.loc` of its own before, which continues the chain.
    fn locate(&mut self, here: Coordinates, inlined_at: Option<Coordinates>) -> u32 {
        let inlined_at = inlined_at.map(|caller| match self.locations.get(&caller) {
            Some(&known) => known,
            None => self.locate(caller, None),
        });
        let locations = &mut self.kernel.code.locations;
        locations.push(Location { file: here[0], line: here[1], inlined_at });
        self.locations.insert(here, locations.len() as u32 - 1);
        locations.len() as u32 - 1
    }

    pub fn emit(&mut self, action: Action, guard: Option<Guard>) {
        let operation = Operation { action, guard, counts: std::mem::take(&mut self.starts_instruction) };
        let current = self.blocks.len() - 1;
        self.blocks[current].push((operation, self.origin.clone()));
    }

    /// Returns from the function. In a kernel that ends the thread.
    pub fn leave(&mut self, guard: Option<Guard>) {
        if let Some(saved) = self.saved_stack {
            self.emit(Action::RestoreStack(saved), guard);
        }
        self.emit(if self.function.is_kernel { Action::Exit } else { Action::Return }, guard);
    }

    /// Ends the blocks before this one. Each ends in a jump or the like, which is where diverged threads may meet.
    fn fall_through_to(&mut self, block: u32) {
        while let Some(last) = self.blocks.last().filter(|_| self.blocks.len() <= block as usize) {
            if last.last().is_none_or(|(operation, _)| operation.falls_through()) {
                self.emit(Action::Jump(Pc::new(self.blocks.len())), None);
            }
            self.blocks.push(Vec::new());
        }
    }

    pub fn label(&mut self, scope: ScopeId, name: &'a str) -> Option<Pc> {
        if let Entity::Label(block) = self.scopes.find(scope, name)? { Some(Pc(block)) } else { None }
    }

    pub fn targets(&mut self, scope: ScopeId, name: &'a str) -> Option<Box<[Pc]>> {
        let Entity::Targets(labels) = self.scopes.find(scope, name)? else { return None };
        labels.iter().map(|label| self.label(scope, label)).collect()
    }

    /// Moves the reachable blocks to the kernel's code, and returns where they start.
    fn lay_out(&mut self) -> Pc {
        let successors = Vec::from_iter(self.blocks.iter().map(|block| {
            let targets = block.iter().flat_map(|(operation, _)| operation.action.targets());
            let mut successors = Vec::from_iter(targets.map(|target| target.index()));
            successors.sort_unstable();
            successors
        }));
        let (order, code) = (order::layout(&successors), &mut self.kernel.code);
        let (mut starts, mut end) = (vec![Pc::NONE; self.blocks.len()], code.operations.len());
        for &block in &order {
            starts[block] = Pc::new(end);
            end += self.blocks[block].len();
        }
        for (mut operation, origin) in order.into_iter().flat_map(|block| std::mem::take(&mut self.blocks[block])) {
            operation.action.targets_mut().iter_mut().for_each(|target| *target = starts[target.index()]);
            code.operations.push(operation);
            code.origins.push(origin);
        }
        starts[0]
    }
}

/// The other labels only serve debug information, and start no block.
fn jump_targets<'a>(statements: &[Statement<'a>]) -> FxHashSet<&'a str> {
    let mut targets = FxHashSet::default();
    for operand in
        syntax::instructions(statements).filter(|branch| branch.name == "bra").flat_map(|branch| &branch.operands)
    {
        operand.for_each_name(&mut |name| _ = targets.insert(name));
    }
    for statement in statements {
        if let Statement::Targets(_, labels) = statement {
            targets.extend(labels);
        }
    }
    targets
}

/// The last parameter of a variadic function, which is an array with no size.
fn extras(function: &Function) -> Option<&Variable> {
    function.parameters.last().filter(|last| last.space == Space::Parameter && last.is_array && last.size == 0)
}

/// The `.param` parameters whose addresses are taken.
fn addressed_parameters<'a>(function: &Function, statements: &[Statement<'a>]) -> FxHashSet<&'a str> {
    let moves = syntax::instructions(statements).filter(|instruction| matches!(instruction.name, "mov" | "cvta"));
    let sources = moves.filter_map(|instruction| match instruction.operands.get(1)? {
        Operand::Name(syntax::Name { name, .. }) | Operand::Sum(name, _) => Some(*name),
        _ => None,
    });
    let parameters = function.parameters.iter().filter(|parameter| parameter.space == Space::Parameter);
    let names = FxHashSet::from_iter(parameters.map(|parameter| parameter.name.as_str()));
    sources.filter(|name| names.contains(name)).collect()
}
