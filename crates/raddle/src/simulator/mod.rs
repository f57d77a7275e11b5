//! Runs kernels on the CPU, checks what they do, and counts it.
//!
//! ```
//! use raddle::simulator::{FaultKind, Launch};
//!
//! let text = "define ptx_kernel void @set(ptr %out, i32 %value) {
//!     store i32 %value, ptr %out
//!     ret void
//! }";
//! let mut program = raddle::Program::new();
//! program.add_module("set.ll", text);
//! let simulator = program.simulate(&raddle::Options::default())?;
//! let (kernel, out) = (simulator.kernel("set")?, simulator.allocate("out", 4)?);
//!
//! let outcome = kernel.launch(&Launch::new([1, 1, 1], [1, 1, 1]), &[out.at(0), 7.into()])?;
//! assert!(outcome.fault().is_none());
//! assert_eq!(out.to_vec(), 7_i32.to_le_bytes());
//!
//! let outcome = kernel.launch(&Launch::new([1, 1, 1], [1, 1, 1]), &[out.at(4), 7.into()])?;
//! let fault = outcome.fault().unwrap();
//! assert_eq!(fault.kind(), FaultKind::OutOfBounds);
//! assert_eq!(fault.witnesses()[0].lines()[0].to_string(), "set.ll:2");
//! # Ok::<(), raddle::Error>(())
//! ```

pub(crate) mod argument;
mod fault;
mod kernel;
mod profile;

use std::fmt;
use std::sync::{Arc, Mutex};

pub use crate::Line;
use crate::names::plain_name;
pub use argument::Argument;
pub use fault::{Fault, FaultKind, Witness};
pub use kernel::{Checks, Kernel, Launch, Outcome, Parameter};
pub use profile::{Counters, Profile};
use raddle_sim::{Device, LoadError, Module};

use crate::bug::without_panic;
use crate::program::File;
use crate::tuning::Tuning;
use crate::{Emit, Error, ErrorKind, Options, Program};

/// What reports call the PTX that a program's IR became.
const COMPILED: &str = "<compiled PTX>";

/// A simulated GPU with one program on it. [`Program::simulate`] makes one.
pub struct Simulator {
    program: raddle_sim::Program,
    context: Arc<Context>,
}

/// What a simulator shares with its kernels and buffers.
struct Context {
    device: Device,
    /// Held through a launch, and to read a buffer, which a running kernel may be writing.
    turn: Mutex<()>,
    /// The modules and the source files, which reports quote.
    inputs: Vec<File>,
}

impl Program {
    /// Loads the program into a new simulator. For this, any of its modules may be PTX, from any compiler.
    ///
    /// The rest is compiled. Reports give the lines of its source or, for IR with no debug information, of that IR.
    pub fn simulate(&self, options: &Options) -> Result<Simulator, Error> {
        self.simulate_with(options, &mut Tuning::default())
    }

    #[doc(hidden)]
    pub fn simulate_with(&self, options: &Options, tuning: &mut Tuning) -> Result<Simulator, Error> {
        let mut compiled = self.only(|bytes| !is_ptx(bytes));
        let mut inputs = Vec::from_iter(self.modules.iter().filter(|(_, bytes)| is_ptx(bytes)).cloned());
        if inputs.is_empty() || !compiled.is_empty() {
            tuning.input_lines = true;
            let relocatable = options.relocatable || !inputs.is_empty();
            let output = compiled.compile_with(&Options { emit: Emit::Ptx, relocatable, ..options.clone() }, tuning)?;
            inputs.insert(0, (COMPILED.into(), output.into_text().into_bytes()));
        }
        let device = Device::new();
        let texts = Vec::from_iter(inputs.iter().map(|(_, bytes)| String::from_utf8_lossy(bytes)));
        let modules = Vec::from_iter(inputs.iter().zip(&texts).map(|((name, _), text)| Module { name, text }));
        let program = without_panic(|| device.load(&modules).map_err(invalid_ptx))?;
        inputs.extend(compiled.modules.into_iter().chain(compiled.source_files));
        Ok(Simulator { program, context: Arc::new(Context { device, turn: Mutex::new(()), inputs }) })
    }
}

/// PTX starts with a comment or a directive, and IR with neither `//` nor a dot.
fn is_ptx(bytes: &[u8]) -> bool {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    match text.strip_prefix(b"/*") {
        // Recent IR has these comments too.
        Some(comment) => comment.windows(9).any(|word| word == b".version "),
        None => text.starts_with(b"//") || text.starts_with(b"."),
    }
}

fn invalid_ptx(error: LoadError) -> Error {
    Error::new(ErrorKind::InvalidPtx, error.message).at(error.place)
}

fn invalid_launch(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidLaunch, message)
}

impl Simulator {
    /// The names of the program's kernels.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.program.kernel_names()
    }

    /// Prepares a kernel, by its name in the PTX or its name in C++: `saxpy`, `blas::scale<float>`.
    ///
    /// It is an error if it uses an instruction that the simulator lacks, or an undefined function.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let exact = Vec::from_iter(self.kernel_names().find(|&known| known == name));
        let plain =
            || self.kernel_names().filter(|known| plain_name(known).is_some_and(|plain| plain == name)).collect();
        let name = match (if exact.is_empty() { plain() } else { exact })[..] {
            [name] => name,
            [] => return Err(self.without_kernel(&format!("there is no kernel `{}`", name.escape_debug()))),
            _ => return Err(self.without_kernel(&format!("several kernels are called `{name}`"))),
        };
        let kernel = without_panic(|| self.program.kernel(name).map_err(invalid_ptx))?;
        Ok(Kernel::new(kernel, self.context.clone()))
    }

    /// Prepares the kernel of a program that has just one.
    pub fn only_kernel(&self) -> Result<Kernel, Error> {
        match Vec::from_iter(self.kernel_names())[..] {
            [name] => self.kernel(name),
            _ => Err(self.without_kernel("there are several kernels")),
        }
    }

    fn without_kernel(&self, reason: &str) -> Error {
        match String::from_iter(self.kernel_names().map(|name| format!("\n    {name}"))).as_str() {
            "" => invalid_launch("the program has no kernel"),
            choices => invalid_launch(format!("{reason}; choose one of:{choices}")),
        }
    }

    #[doc(hidden)]
    pub fn variable(&self, name: &str) -> Option<Vec<u8>> {
        let extent = self.program.variable(name)?;
        let mut bytes = vec![0; extent.size];
        self.context.device.read(extent.start, &mut bytes).ok().map(|()| bytes)
    }

    /// Allocates uninitialized global memory. `name` is for reports.
    pub fn allocate(&self, name: &str, size: usize) -> Result<Buffer, Error> {
        let address = self.context.device.allocate(size, name);
        let address = address.map_err(|error| invalid_launch(format!("{name}, of {size} bytes: {error}")))?;
        Ok(Buffer { context: self.context.clone(), address, size })
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator").field("kernels", &Vec::from_iter(self.kernel_names())).finish_non_exhaustive()
    }
}

/// Global memory of a simulator, which is freed when this is dropped. Numbers in it are little-endian.
pub struct Buffer {
    context: Arc<Context>,
    address: u64,
    size: usize,
}

impl Buffer {
    /// An argument that points `offset` bytes into the buffer.
    pub fn at(&self, offset: usize) -> Argument<'_> {
        Argument::pointer(self, offset)
    }

    /// Writes `bytes` at `offset`. It is an error if they do not fit.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        if offset.checked_add(bytes.len()).is_none_or(|end| end > self.size) {
            let (length, size) = (bytes.len(), self.size);
            return Err(invalid_launch(format!("{length} bytes at {offset} do not fit a buffer of {size}")));
        }
        let _alone = self.context.turn.lock();
        self.context.device.write(self.address + offset as u64, bytes).map_err(invalid_launch)
    }

    /// Its contents. What nothing has written has no particular value.
    pub fn to_vec(&self) -> Vec<u8> {
        let (mut bytes, _alone) = (vec![0; self.size], self.context.turn.lock());
        self.context.device.read(self.address, &mut bytes).expect("a buffer stays allocated until it is dropped");
        bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.context.device.free(self.address).ok();
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} bytes at {:#x})", self.size, self.address)
    }
}
