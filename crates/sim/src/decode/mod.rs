//! Decodes a kernel, and the functions that it can reach, into [`Code`].

mod decoder;
mod function;
mod idioms;
mod names;
mod order;
mod scopes;

use raddle_base::Table;
use rustc_hash::FxHashMap;

pub(crate) use self::decoder::Decoder;
use self::function::Builder;
pub(crate) use self::names::Passed;
use crate::code::{Argument, Code, SharedVariable};
use crate::kernel::{MAX_THREADS, Parameter, Signature};
use crate::lanes::{Row, Slot};
use crate::memory;
use crate::program::{FunctionId, Linked, LoadError, VariableId};
use crate::syntax::{Function, Variable};
use crate::types::{Space, Type};

/// What the driver lets a kernel's parameters take.
const MAX_PARAMETER_BYTES: usize = 32_764;
/// What ptxas lets its shared variables take, but for targets such as `sm_90a`.
const MAX_STATIC_SHARED_BYTES: usize = 48 << 10;

pub(crate) fn kernel(program: &Linked, id: FunctionId) -> Result<(Code, Signature), LoadError> {
    let (module, function) = program.function(id);
    let mut signature = signature(function, &module.syntax);
    if function.required_cluster.is_some_and(|cluster| cluster != [1; 3]) {
        return module.refuse(function.at, "the simulator does not support clusters of several blocks".into());
    }
    if signature.parameter_bytes > MAX_PARAMETER_BYTES {
        return module.refuse(function.at, format!("the parameters take more than {MAX_PARAMETER_BYTES} bytes"));
    }
    let mut kernel = KernelBuilder { wanted: vec![id], parameters: signature.parameters.clone(), ..Default::default() };
    kernel.code.functions = Table::filled(program.functions.len(), None);
    kernel.code.shared.push(SharedVariable { name: "the dynamic shared memory".into(), size: 0 });
    kernel.constant(0);
    while let Some(id) = kernel.wanted.pop() {
        if kernel.code.functions[id].is_none() {
            let routine = program.function(id).0.read(|source| Builder::decode(&mut kernel, program, id, source))?;
            kernel.code.functions[id] = Some(routine);
        }
    }
    if kernel.code.shared.len() > memory::MAX_VARIABLES {
        return module.refuse(function.at, format!("more than {} shared variables", memory::MAX_VARIABLES));
    }
    if kernel.shared_bytes > MAX_STATIC_SHARED_BYTES && !module.syntax.is_specific {
        let (size, most) = (kernel.shared_bytes, MAX_STATIC_SHARED_BYTES);
        return module
            .refuse(function.at, format!("shared variables take {size} bytes, and more than {most} must be dynamic"));
    }
    (signature.shared_bytes, signature.local_bytes) = (kernel.shared_bytes, kernel.local_bytes);
    Ok((kernel.code, signature))
}

fn signature(function: &Function, module: &crate::syntax::Module) -> Signature {
    let mut end = 0usize;
    let parameters = Vec::from_iter(function.parameters.iter().map(|variable| {
        let &Variable { ty, is_array, size, align, .. } = variable;
        let offset = end.next_multiple_of(align);
        end = offset + size;
        Parameter { name: variable.name.clone(), ty, is_array, size, offset }
    }));
    let bound = function.required_block.or(function.max_block);
    let constants = module.variables.iter().filter(|variable| variable.space == Space::Constant);
    Signature {
        name: function.name.clone(),
        parameters,
        parameter_bytes: end,
        shared_bytes: 0,
        local_bytes: 0,
        constant_bytes: constants.map(|variable| variable.size).sum(),
        max_threads: bound.map_or(MAX_THREADS, |block| block.into_iter().fold(1, u32::saturating_mul).min(MAX_THREADS)),
        required_block: function.required_block,
        target: module.target,
        version: module.version,
    }
}

/// What a kernel's functions share while they are decoded.
#[derive(Default)]
struct KernelBuilder {
    code: Code,
    /// Functions that are called, and may not be decoded yet.
    wanted: Vec<FunctionId>,
    calls_indirectly: bool,
    parameters: Vec<Parameter>,
    constants: FxHashMap<u64, Slot>,
    constant_rows: FxHashMap<[u64; 32], Slot>,
    /// The addresses of the modules' shared variables.
    shared: FxHashMap<VariableId, Slot>,
    shared_bytes: usize,
    local_bytes: usize,
}

impl KernelBuilder {
    fn constant(&mut self, value: u64) -> Slot {
        *self.constants.entry(value).or_insert_with(|| push(&mut self.code.constants, Row::splat(value)))
    }

    fn constant_row(&mut self, row: Row) -> Slot {
        *self.constant_rows.entry(row.0).or_insert_with(|| push(&mut self.code.constants, row))
    }

    /// A constant that each launch reads from its parameters.
    fn argument(&mut self, offset: usize, ty: Type) -> Slot {
        self.code.arguments.push(Argument { constant: self.code.constants.len(), offset, ty });
        push(&mut self.code.constants, Row::ZERO)
    }

    /// Gives a shared variable its address. Those of no size all stand for the dynamic one.
    fn place_shared(&mut self, variable: &Variable) -> Slot {
        let mut index = 0;
        if variable.size != 0 {
            index = self.code.shared.len();
            self.code.shared.push(SharedVariable { name: format!("`{}`", variable.name), size: variable.size });
            self.shared_bytes = self.shared_bytes.next_multiple_of(variable.align) + variable.size;
        }
        self.constant(memory::variable_address(index))
    }
}

fn push(constants: &mut Vec<Row>, row: Row) -> Slot {
    constants.push(row);
    Slot::constant(constants.len() - 1)
}
