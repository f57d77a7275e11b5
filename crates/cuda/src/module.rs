//! Modules and libraries. With one device they are the same thing, except that a module belongs to a context.

use rustc_hash::FxHashMap;

use crate::boundary::{Out, Text, items_mut};
use crate::driver::{Driver, Handle};
use crate::fat;
use crate::function::Function;
use crate::image::{self, Refusal};
use crate::link::{Log, read_file};
use crate::status::{Result, Status};

/// What reports call PTX that came from no file.
const UNNAMED: &str = "<module>";

pub struct Module {
    pub context: Option<Handle>,
    program: raddle_sim::Program,
    /// The kernels that have been asked for.
    functions: FxHashMap<String, Handle>,
}

entry_points!(
    fn cuModuleLoad(module: Out<Handle>, path: Text) -> Result {
        module.make(|| load(Owner::Context, &path.get()?, &read_file(&path)?, &Log::default()))
    }

    fn cuModuleLoadData(module: Out<Handle>, image: Text) -> Result {
        module.make(|| load_at(Owner::Context, &image, &Log::default()))
    }

    fn cuModuleLoadFatBinary(module: Out<Handle>, image: Text) -> Result {
        module.make(|| load_at(Owner::Context, &image, &Log::default()))
    }

    fn cuModuleLoadDataEx(
        module: Out<Handle>,
        image: Text,
        count: u32,
        keys: *const u32,
        values: *mut usize,
    ) -> Result {
        // SAFETY: the options are valid during the call.
        let log = unsafe { Log::new(count, keys, values) }?;
        module.make(|| load_at(Owner::Context, &image, &log))
    }

    /// The library's own options, which follow, are hints.
    fn cuLibraryLoadData(
        library: Out<Handle>,
        image: Text,
        keys: *const u32,
        values: *mut usize,
        count: u32,
    ) -> Result {
        // SAFETY: the options are valid during the call.
        let log = unsafe { Log::new(count, keys, values) }?;
        library.make(|| load_at(Owner::Process, &image, &log))
    }

    fn cuLibraryLoadFromFile(
        library: Out<Handle>,
        path: Text,
        keys: *const u32,
        values: *mut usize,
        count: u32,
    ) -> Result {
        // SAFETY: the options are valid during the call.
        let log = unsafe { Log::new(count, keys, values) }?;
        library.make(|| load(Owner::Process, &path.get()?, &read_file(&path)?, &log))
    }

    fn cuModuleUnload(module: Handle) -> Result {
        Driver::lock()?.modules.get(module)?.context.ok_or(Status::NOT_PERMITTED)?;
        unload(module)
    }

    fn cuLibraryUnload(library: Handle) -> Result {
        unload(library)
    }

    fn cuLibraryGetModule(module: Out<Handle>, library: Handle) -> Result {
        Driver::lock()?.modules.get(library).and_then(|_| module.set(library))
    }

    fn cuModuleGetLoadingMode(mode: Out<u32>) -> Result {
        // Lazy: a kernel is decoded when it is first asked for.
        mode.set(2)
    }

    fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: Text) -> Result {
        function.set(find_function(module, &name.get()?)?)
    }

    fn cuLibraryGetKernel(kernel: Out<Handle>, library: Handle, name: Text) -> Result {
        kernel.set(find_function(library, &name.get()?)?)
    }

    fn cuModuleGetFunctionCount(count: Out<u32>, module: Handle) -> Result {
        count.set(kernel_names(module)?.len() as u32)
    }

    fn cuLibraryGetKernelCount(count: Out<u32>, library: Handle) -> Result {
        count.set(kernel_names(library)?.len() as u32)
    }

    fn cuModuleEnumerateFunctions(functions: *mut Handle, count: u32, module: Handle) -> Result {
        // SAFETY: the array has `count` items.
        enumerate(module, unsafe { items_mut(functions, count as usize) }?)
    }

    fn cuLibraryEnumerateKernels(kernels: *mut Handle, count: u32, library: Handle) -> Result {
        // SAFETY: the array has `count` items.
        enumerate(library, unsafe { items_mut(kernels, count as usize) }?)
    }

    fn cuModuleGetGlobal_v2(address: Out<u64>, size: Out<usize>, module: Handle, name: Text) -> Result {
        find_variable(&address, &size, module, &name.get()?)
    }

    fn cuLibraryGetGlobal(address: Out<u64>, size: Out<usize>, library: Handle, name: Text) -> Result {
        find_variable(&address, &size, library, &name.get()?)
    }
);

pub enum Owner {
    Context,
    Process,
}

/// Loads an image that comes with no size. Text ends at a NUL, and a fat binary says where it does.
fn load_at(owner: Owner, image: &Text, log: &Log) -> Result<Handle> {
    let start = image.bytes()?;
    if !start.starts_with(fat::MAGIC) && !start.starts_with(fat::WRAPPER_MAGIC) {
        return load(owner, UNNAMED, start, log);
    }
    // SAFETY: the client vouches for its image.
    let linked = unsafe { fat::read_at(UNNAMED, image.address()) }.map_err(|refusal| log.refuse(refusal))?;
    load(owner, UNNAMED, linked.0.as_bytes(), log)
}

pub fn load(owner: Owner, name: &str, image: &[u8], log: &Log) -> Result<Handle> {
    let context = match owner {
        Owner::Context => Some(Driver::in_context()?.1),
        Owner::Process => None,
    };
    let device = Driver::lock()?.device.clone();
    let program = image::load(&device, name, image).map_err(|refusal| log.refuse(refusal))?;
    Ok(Driver::lock()?.modules.add(Module { context, program, functions: FxHashMap::default() }))
}

pub fn unload(module: Handle) -> Result {
    let mut driver = Driver::lock()?;
    let module = driver.modules.remove(module)?;
    module.functions.into_values().try_for_each(|function| driver.functions.remove(function).map(drop))
}

pub fn find_function(handle: Handle, name: &str) -> Result<Handle> {
    let driver = &mut *Driver::lock()?;
    let module = driver.modules.get(handle)?;
    if let Some(&function) = module.functions.get(name) {
        return Ok(function);
    }
    if !module.program.kernel_names().any(|kernel| kernel == name) {
        return Err(Status::NOT_FOUND);
    }
    let kernel = module.program.kernel(name).map_err(|error| Log::default().refuse(Refusal::invalid_ptx(error)))?;
    let function = driver.functions.add(Function::new(handle, kernel));
    module.functions.insert(name.to_owned(), function);
    Ok(function)
}

fn kernel_names(module: Handle) -> Result<Vec<String>> {
    Ok(Driver::lock()?.modules.get(module)?.program.kernel_names().map(str::to_owned).collect())
}

fn enumerate(module: Handle, functions: &mut [Handle]) -> Result {
    for (function, name) in functions.iter_mut().zip(kernel_names(module)?) {
        *function = find_function(module, &name)?;
    }
    Ok(())
}

fn find_variable(address: &Out<u64>, size: &Out<usize>, module: Handle, name: &str) -> Result {
    let extent = variable(module, name)?;
    // Either answer may be declined, but not both.
    address.set(extent.start).or(size.set(extent.size))
}

pub fn variable(module: Handle, name: &str) -> Result<raddle_sim::Extent> {
    Driver::lock()?.modules.get(module)?.program.variable(name).ok_or(Status::NOT_FOUND)
}
