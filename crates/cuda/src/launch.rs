//! Launches. A fault is the result of the launch itself, and leaves the context as usable as before.

use raddle_sim::{Fault, FaultKind, Launch, MULTIPROCESSORS, Signature};

use crate::boundary::{items, require};
use crate::driver::Handle;
use crate::function::{self, Function};
use crate::status::{Result, Status};
use crate::{report, settings, stream};

entry_points!(
    fn cuLaunchKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_bytes: u32,
        stream: Handle,
        arguments: *const *const u8,
        extra: *const usize,
    ) -> Result {
        let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_bytes };
        // SAFETY: the client's arguments are as `cuda.h` describes them.
        launch(function, shape, Grid::Plain, stream, unsafe { Arguments::new(arguments, extra) })
    }

    fn cuLaunchCooperativeKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_bytes: u32,
        stream: Handle,
        arguments: *const *const u8,
    ) -> Result {
        let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], shared_bytes };
        // SAFETY: the client's arguments are as `cuda.h` describes them.
        launch(function, shape, Grid::Cooperative, stream, unsafe { Arguments::new(arguments, std::ptr::null()) })
    }

    fn cuLaunchKernelEx(
        configuration: Option<&Configuration>,
        function: Handle,
        arguments: *const *const u8,
        extra: *const usize,
    ) -> Result {
        let &Configuration { shape, stream, attributes, count } = configuration.ok_or(Status::INVALID_VALUE)?;
        // SAFETY: there are `count` attributes.
        let grid = read_attributes(unsafe { items(attributes, count as usize) }?)?;
        // SAFETY: the client's arguments are as `cuda.h` describes them.
        launch(function, shape, grid, stream, unsafe { Arguments::new(arguments, extra) })
    }
);

/// `CUlaunchConfig`.
#[repr(C)]
pub struct Configuration {
    shape: Shape,
    stream: Handle,
    attributes: *const Attribute,
    count: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

/// `CUlaunchAttribute`.
#[repr(C, align(8))]
pub struct Attribute {
    id: u32,
    _padding: u32,
    value: [u32; 16],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Grid {
    Plain,
    Cooperative,
}

pub fn read_attributes(attributes: &[Attribute]) -> Result<Grid> {
    attributes.iter().try_fold(Grid::Plain, |grid, attribute| match attribute.id {
        2 => Ok(if attribute.value[0] == 0 { Grid::Plain } else { Grid::Cooperative }),
        4 if attribute.value[..3] == [1; 3] => Ok(grid), // clusters of one block
        0 | 1 | 3 | 5 | 6 | 8..=11 | 14 | 16 | 17 => Ok(grid), // hints about caches and scheduling
        13 | 18 if attribute.value[0] == 0 => Ok(grid),  // the defaults for graphs and shared memory
        _ => Err(Status::NOT_SUPPORTED),
    })
}

pub fn launch(function: Handle, shape: Shape, grid: Grid, stream: Handle, arguments: Arguments) -> Result {
    stream::find(stream)?;
    let function = function::find(function)?;
    let settings = settings::current().map_err(|_| Status::NOT_INITIALIZED)?;
    let parameters = arguments.pack(function.kernel.signature())?;
    if let Some((status, message)) = objection(&function, shape, grid) {
        let (kernel, kind) = (function.kernel.signature().name.clone(), FaultKind::InvalidLaunch);
        report::launched(Some(Fault { kind, message, kernel, address: None, witnesses: Vec::new() }), Vec::new());
        return Err(status);
    }
    let outcome = function.kernel.launch(&Launch {
        shared_bytes: shape.shared_bytes as usize,
        cooperative: grid == Grid::Cooperative,
        checks: settings.checks,
        profile: report::wants_profile(),
        step_limit: settings.step_limit,
        threads: settings.threads,
        ..Launch::new(shape.grid, shape.block, &parameters)
    });
    let result = outcome.fault.as_ref().map_or(Ok(()), |fault| Err(status_of(fault.kind)));
    report::print(&outcome.output);
    report::launched(outcome.fault, outcome.profile);
    result
}

/// The reasons to refuse a launch that are the driver's, or that have a status of their own. The simulator has the rest.
fn objection(function: &Function, shape: Shape, grid: Grid) -> Option<(Status, String)> {
    let (asked, allowed) = (shape.shared_bytes as usize, function.max_dynamic_shared_bytes);
    if asked > allowed {
        let advice = "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES can raise the limit";
        let message = format!("{asked} bytes of dynamic shared memory are more than {allowed}: {advice}");
        return Some((Status::INVALID_VALUE, message));
    }
    let product = |sizes: [u32; 3]| sizes.into_iter().fold(1, u32::saturating_mul);
    let (blocks, resident) =
        (product(shape.grid), function.occupancy(product(shape.block), asked).ok()? * MULTIPROCESSORS);
    (grid == Grid::Cooperative && resident > 0 && blocks > resident).then(|| {
        let message = format!("a cooperative grid of {blocks} blocks is more than the {resident} that fit at once");
        (Status::COOPERATIVE_LAUNCH_TOO_LARGE, message)
    })
}

fn status_of(kind: FaultKind) -> Status {
    match kind {
        FaultKind::InvalidLaunch => Status::INVALID_VALUE,
        FaultKind::OutOfBounds => Status::ILLEGAL_ADDRESS,
        FaultKind::Misaligned => Status::MISALIGNED_ADDRESS,
        FaultKind::Deadlock | FaultKind::StepLimit => Status::LAUNCH_TIMEOUT,
        FaultKind::Assertion => Status::ASSERT,
        FaultKind::StackOverflow => Status::HARDWARE_STACK_ERROR,
        FaultKind::IllegalInstruction => Status::ILLEGAL_INSTRUCTION,
        FaultKind::Trap | FaultKind::Uninitialized | FaultKind::Race | FaultKind::DivergentBarrier => {
            Status::LAUNCH_FAILED
        }
    }
}

/// The client's arguments, in one of two forms.
pub struct Arguments {
    /// A pointer to each argument.
    list: *const *const u8,
    /// Keys and values, up to a zero key, that name a buffer of arguments which are already laid out.
    extra: *const usize,
}

impl Arguments {
    /// Each pointer is null or as `cuLaunchKernel` describes it.
    pub unsafe fn new(list: *const *const u8, extra: *const usize) -> Self {
        Self { list, extra }
    }

    fn pack(&self, signature: &Signature) -> Result<Vec<u8>> {
        let mut packed = vec![0; signature.parameter_bytes];
        if !self.extra.is_null() {
            require(self.list.is_null())?;
            packed.copy_from_slice(self.buffer()?.get(..signature.parameter_bytes).ok_or(Status::INVALID_VALUE)?);
            return Ok(packed);
        }
        // SAFETY: the list has a pointer for each parameter, to a value of that parameter's size.
        unsafe {
            for (parameter, &value) in signature.parameters.iter().zip(items(self.list, signature.parameters.len())?) {
                packed[parameter.offset..][..parameter.size].copy_from_slice(items(value, parameter.size)?);
            }
        }
        Ok(packed)
    }

    fn buffer(&self) -> Result<&[u8]> {
        let (mut start, mut size, mut next) = (std::ptr::null(), 0, self.extra);
        // SAFETY: a value follows every key but the last. They are the buffer's address, and the address of its size.
        unsafe {
            while *next != 0 {
                match (*next, *next.add(1)) {
                    (1, value) => start = value as *const u8,
                    (2, value) => size = items(value as *const usize, 1)?[0],
                    _ => return Err(Status::INVALID_VALUE),
                }
                next = next.add(2);
            }
            items(start, size)
        }
    }
}
