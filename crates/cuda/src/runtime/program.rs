//! A program's kernels and variables. Before `main`, it registers each under the address of its twin on the host.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use crate::boundary::{Lasting, Out, Text, items, lasting, require};
use crate::copy::copy_rows;
use crate::driver::Handle;
use crate::launch::{self, Arguments, Attribute, Grid, Shape};
use crate::link::Log;
use crate::module::{self, Owner};
use crate::status::{Result, Status};
use crate::{fat, function, report};

/// What reports call the PTX within a program.
const EMBEDDED: &str = "<embedded PTX>";

#[derive(Default)]
struct Registry {
    /// By the address of each fat binary's wrapper, its module if that has been loaded.
    binaries: FxHashMap<usize, Option<Handle>>,
    /// By the address of each twin, its fat binary and its name in that.
    twins: FxHashMap<usize, (usize, String)>,
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `dim3`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Sizes([u32; 3]);

/// `cudaLaunchConfig_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Configuration {
    grid: Sizes,
    block: Sizes,
    shared_bytes: usize,
    stream: Handle,
    attributes: *const Attribute,
    count: u32,
}

impl Configuration {
    fn new(grid: Sizes, block: Sizes, shared_bytes: usize, stream: Handle) -> Self {
        Self { grid, block, shared_bytes, stream, attributes: std::ptr::null(), count: 0 }
    }
}

thread_local! {
    /// What stood between `<<<` and `>>>`, while the arguments are evaluated.
    static PUSHED: Lasting<Vec<Configuration>> = const { lasting(Vec::new()) };
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinary(wrapper: usize) -> usize {
    registry().binaries.insert(wrapper, None);
    wrapper
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinaryEnd() {}

#[unsafe(no_mangle)]
extern "C" fn __cudaUnregisterFatBinary(binary: usize) {
    let mut registry = registry();
    registry.twins.retain(|_, twin| twin.0 != binary);
    _ = registry.binaries.remove(&binary).flatten().map(module::unload);
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFunction(binary: usize, twin: usize, _: usize, name: Text) {
    registry().twins.insert(twin, (binary, name.get().unwrap_or_default().into()));
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterVar(binary: usize, twin: usize, unused: usize, name: Text) {
    __cudaRegisterFunction(binary, twin, unused, name);
}

/// The host would reach such a variable through a null pointer, so the program cannot go on.
#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterManagedVar(_: usize, _: usize, _: usize, name: Text) {
    let name = name.get().unwrap_or_default();
    let message = format!("`{name}` is `__managed__`, which the simulator lacks: use `cudaMallocManaged`");
    super::set_fault(Err(report::complain(Status::NOT_SUPPORTED, &message)));
}

#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule() -> bool {
    super::fault().is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn __cudaPushCallConfiguration(grid: Sizes, block: Sizes, shared_bytes: usize, stream: Handle) -> Status {
    PUSHED.with(|pushed| pushed.borrow_mut().push(Configuration::new(grid, block, shared_bytes, stream)));
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn __cudaPopCallConfiguration(
    grid: Out<Sizes>,
    block: Out<Sizes>,
    shared_bytes: Out<usize>,
    stream: Out<Handle>,
) -> Status {
    let Some(pushed) = PUSHED.with(|pushed| pushed.borrow_mut().pop()) else { return Status::MISSING_CONFIGURATION };
    grid.offer(pushed.grid);
    block.offer(pushed.block);
    shared_bytes.offer(pushed.shared_bytes);
    stream.offer(pushed.stream);
    Status::SUCCESS
}

/// nvcc's stubs ask for a handle once and keep it, even past a reset. So the twin serves as one.
#[unsafe(no_mangle)]
extern "C" fn __cudaGetKernel(handle: Out<usize>, twin: usize) -> Status {
    handle.offer(twin);
    Status::SUCCESS
}

runtime! {
    fn cudaLaunchKernel | cudaLaunchKernel_ptsz | __cudaLaunchKernel | __cudaLaunchKernel_ptsz(
        twin: usize, grid: Sizes, block: Sizes, arguments: *const *const u8, shared_bytes: usize, stream: Handle,
    ) {
        start(twin, &Configuration::new(grid, block, shared_bytes, stream), Grid::Plain, arguments)
    }
    fn cudaLaunchCooperativeKernel | cudaLaunchCooperativeKernel_ptsz(
        twin: usize, grid: Sizes, block: Sizes, arguments: *const *const u8, shared_bytes: usize, stream: Handle,
    ) {
        start(twin, &Configuration::new(grid, block, shared_bytes, stream), Grid::Cooperative, arguments)
    }
    fn cudaLaunchKernelExC | cudaLaunchKernelExC_ptsz(
        configuration: Option<&Configuration>, twin: usize, arguments: *const *const u8,
    ) {
        let configuration = configuration.ok_or(Status::INVALID_VALUE)?;
        let grid = launch::read_attributes(items(configuration.attributes, configuration.count as usize)?)?;
        start(twin, configuration, grid, arguments)
    }

    fn cudaFuncSetAttribute(twin: usize, attribute: u32, value: i32) {
        function::cuFuncSetAttribute(kernel(twin)?, attribute, value).into()
    }
    fn cudaFuncSetCacheConfig(twin: usize, preference: u32) {
        function::cuFuncSetCacheConfig(kernel(twin)?, preference).into()
    }
    fn cudaOccupancyMaxActiveBlocksPerMultiprocessor | cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<u32>, twin: usize, threads: u32, shared_bytes: usize,
    ) {
        blocks.set(function::find(kernel(twin)?)?.occupancy(threads, shared_bytes)?)
    }

    fn cudaGetSymbolAddress(address: Out<u64>, twin: usize) { address.set(variable(twin)?.start) }
    fn cudaGetSymbolSize(size: Out<usize>, twin: usize) { size.set(variable(twin)?.size) }
    fn cudaMemcpyToSymbol | cudaMemcpyToSymbol_ptds(twin: usize, from: u64, size: usize, offset: usize, direction: u32) {
        copy_rows([part(twin, offset, size)?, from], [size; 2], size, 1, direction, Handle::NULL)
    }
    fn cudaMemcpyFromSymbol | cudaMemcpyFromSymbol_ptds(to: u64, twin: usize, size: usize, offset: usize, direction: u32) {
        copy_rows([to, part(twin, offset, size)?], [size; 2], size, 1, direction, Handle::NULL)
    }
    fn cudaMemcpyToSymbolAsync | cudaMemcpyToSymbolAsync_ptsz(
        twin: usize, from: u64, size: usize, offset: usize, direction: u32, stream: Handle,
    ) {
        copy_rows([part(twin, offset, size)?, from], [size; 2], size, 1, direction, stream)
    }
    fn cudaMemcpyFromSymbolAsync | cudaMemcpyFromSymbolAsync_ptsz(
        to: u64, twin: usize, size: usize, offset: usize, direction: u32, stream: Handle,
    ) {
        copy_rows([to, part(twin, offset, size)?], [size; 2], size, 1, direction, stream)
    }
}

/// `arguments` has a pointer to each.
unsafe fn start(twin: usize, configuration: &Configuration, grid: Grid, arguments: *const *const u8) -> Result {
    let shared_bytes = configuration.shared_bytes.try_into().map_err(|_| Status::INVALID_VALUE)?;
    let shape = Shape { grid: configuration.grid.0, block: configuration.block.0, shared_bytes };
    // SAFETY: the caller's promise is the same.
    let arguments = unsafe { Arguments::new(arguments, std::ptr::null()) };
    launch::launch(kernel(twin)?, shape, grid, configuration.stream, arguments).inspect_err(|&status| {
        if status.is_fault() {
            super::set_fault(Err(status));
        }
    })
}

/// The driver's own handle may stand for a twin.
pub fn kernel(twin: usize) -> Result<Handle> {
    match find(twin)? {
        Some((module, name)) => module::find_function(module, &name),
        None => function::find(Handle(twin)).map(|_| Handle(twin)).map_err(|_| Status::INVALID_DEVICE_FUNCTION),
    }
}

fn variable(twin: usize) -> Result<raddle_sim::Extent> {
    let (module, name) = find(twin)?.ok_or(Status::INVALID_SYMBOL)?;
    module::variable(module, &name).map_err(|_| Status::INVALID_SYMBOL)
}

/// The address of some bytes of a variable.
fn part(twin: usize, offset: usize, size: usize) -> Result<u64> {
    let extent = variable(twin)?;
    require(offset.checked_add(size).is_some_and(|end| end <= extent.size)).map(|()| extent.start + offset as u64)
}

/// The module that has a twin's kernel or variable, and its name there.
fn find(twin: usize) -> Result<Option<(Handle, String)>> {
    let registry = &mut *registry();
    let Some((binary, name)) = registry.twins.get(&twin) else { return Ok(None) };
    let loaded = registry.binaries.get_mut(binary).ok_or(Status::INVALID_HANDLE)?;
    let module = match *loaded {
        Some(module) => module,
        None => {
            // SAFETY: the program has registered this wrapper, and keeps it until it says otherwise.
            let image = unsafe { fat::read_at(EMBEDDED, std::ptr::with_exposed_provenance(*binary)) };
            let image = image.map_err(|refusal| Log::default().refuse(refusal))?;
            *loaded.insert(module::load(Owner::Process, EMBEDDED, image.0.as_bytes(), &Log::default())?)
        }
    };
    Ok(Some((module, name.clone())))
}

/// Gives all variables their first values back.
pub fn unload_all() -> Result {
    registry().binaries.values_mut().filter_map(Option::take).try_for_each(module::unload)
}
