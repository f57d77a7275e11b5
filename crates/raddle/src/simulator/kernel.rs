//! Kernels, and their launches.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use raddle_sim::Class;

use super::{Argument, Context, Fault, Profile, invalid_launch};
use crate::bug::without_panic;
use crate::line::Quoter;
use crate::options::default_threads;
use crate::{Error, ErrorKind};

/// A kernel that is ready to run. It displays as its signature.
pub struct Kernel {
    kernel: raddle_sim::Kernel,
    parameters: Vec<Parameter>,
    context: Arc<Context>,
}

impl Kernel {
    pub(super) fn new(kernel: raddle_sim::Kernel, context: Arc<Context>) -> Self {
        let parameters = kernel.signature().parameters.iter().cloned().map(Parameter).collect();
        Self { kernel, parameters, context }
    }

    /// Runs the kernel to its end, or to its first fault.
    ///
    /// An error means that the launch was refused and nothing ran. What the kernel did wrong is in the [`Outcome`].
    pub fn launch(&self, launch: &Launch, arguments: &[Argument]) -> Result<Outcome, Error> {
        let parameters = self.pack(arguments)?;
        let Checks { races, uninitialized, barriers } = launch.checks;
        let launch = raddle_sim::Launch {
            shared_bytes: launch.shared_bytes,
            cooperative: launch.cooperative,
            checks: raddle_sim::Checks { races, uninitialized, barriers },
            profile: launch.profile,
            step_limit: launch.step_limit,
            threads: launch.threads.unwrap_or_else(default_threads).get(),
            ..raddle_sim::Launch::new(launch.grid, launch.block, &parameters)
        };
        let _alone = self.context.turn.lock();
        let outcome = without_panic(|| Ok(self.kernel.launch(&launch)))?;
        let mut quoter = Quoter::new(&self.context.inputs);
        let fault = outcome.fault.map(|fault| Fault::new(fault, &mut quoter)).transpose()?;
        Ok(Outcome { output: outcome.output, profile: Profile::new(outcome.profile, &mut quoter), fault })
    }

    /// The arguments, laid out as the parameters are.
    fn pack(&self, arguments: &[Argument]) -> Result<Vec<u8>, Error> {
        let refuse = |problem: String| invalid_launch(format!("{problem}\n    {self}"));
        let (wanted, given) = (self.parameters.len(), arguments.len());
        if wanted != given {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(refuse(format!("the kernel takes {wanted} argument{plural}, not {given}")));
        }
        let mut packed = vec![0; self.kernel.signature().parameter_bytes];
        for (index, (argument, parameter)) in arguments.iter().zip(&self.parameters).enumerate() {
            let bytes = argument.encode(parameter, &self.context);
            let bytes = bytes.map_err(|problem| refuse(format!("argument {index}: {problem}")))?;
            packed[parameter.0.offset..][..bytes.len()].copy_from_slice(&bytes);
        }
        Ok(packed)
    }

    /// Its name in the PTX.
    pub fn name(&self) -> &str {
        &self.kernel.signature().name
    }

    /// Its parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.name(), Vec::from_iter(self.parameters.iter().map(Parameter::to_string)).join(", "))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({self})")
    }
}

/// A kernel's parameter. It displays as its PTX type: `.u32`, or `.b8[12]`.
#[derive(Clone, Debug)]
pub struct Parameter(pub(super) raddle_sim::Parameter);

impl Parameter {
    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Whether its type says that it is an integer or a float. That of a struct, a half or a `.b32` does not.
    pub fn is_number(&self) -> bool {
        !self.0.is_array && matches!(self.0.ty.class(), Class::Signed | Class::Unsigned | Class::Float)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".{}", self.0.ty.name())?;
        if self.0.is_array { write!(f, "[{}]", self.0.size / self.0.ty.bytes()) } else { Ok(()) }
    }
}

/// How to run a kernel. Start from [`Launch::new`], and set fields.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// The number of blocks along each axis.
    pub grid: [u32; 3],
    /// The number of a block's threads along each axis.
    pub block: [u32; 3],
    /// The size of the dynamic shared memory. None by default.
    pub shared_bytes: usize,
    /// Lets the grid synchronize as a whole. Off by default.
    pub cooperative: bool,
    /// What to check. All by default.
    pub checks: Checks,
    /// Keep counters for each line. Off by default.
    pub profile: bool,
    /// How many warp instructions each block may run.
    pub step_limit: u64,
    /// The most threads of the host to use. With none, `RADDLE_THREADS` or else every core.
    pub threads: Option<NonZeroUsize>,
}

impl Launch {
    /// A launch of this shape, with the defaults.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid,
            block,
            shared_bytes: 0,
            cooperative: false,
            checks: Checks::ALL,
            profile: false,
            step_limit: raddle_sim::STEP_LIMIT,
            threads: None,
        }
    }
}

/// The checks that a launch can do without. Bounds, alignment, deadlock and the step limit are always checked.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Checks {
    /// Races in shared and global memory.
    pub races: bool,
    /// Reads of memory that nothing has written.
    pub uninitialized: bool,
    /// Barriers that some threads miss.
    pub barriers: bool,
}

impl Checks {
    /// Every one.
    pub const ALL: Self = Self { races: true, uninitialized: true, barriers: true };
    /// None.
    pub const NONE: Self = Self { races: false, uninitialized: false, barriers: false };
}

impl std::str::FromStr for Checks {
    type Err = Error;

    /// Reads `all`, `none`, or the names of some fields between commas.
    fn from_str(text: &str) -> Result<Self, Error> {
        let checks = text.parse().map_err(|message: String| Error::new(ErrorKind::InvalidOption, message));
        checks.map(|raddle_sim::Checks { races, uninitialized, barriers }| Self { races, uninitialized, barriers })
    }
}

/// What a launch gave, up to its fault if it had one.
#[derive(Clone, Debug)]
#[must_use = "the kernel may have faulted"]
pub struct Outcome {
    output: Vec<u8>,
    profile: Profile,
    fault: Option<Fault>,
}

impl Outcome {
    /// What stopped the kernel.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    /// What `printf` wrote, block by block.
    pub fn output(&self) -> &[u8] {
        &self.output
    }

    /// The counters. There are none unless [`Launch::profile`] asked for them.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }
}
