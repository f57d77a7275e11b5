//! Kernels, launches, and the limits of the simulated GPU, which are an H100's.

use std::sync::Arc;

use crate::code::Code;
use crate::lanes::WARP;
use crate::program::Linked;
use crate::{Fault, FaultKind, LineProfile, Type};

/// How many multiprocessors the device claims to have.
pub const MULTIPROCESSORS: u32 = 132;
/// The most shared memory that a block may have.
pub const MAX_SHARED_BYTES: usize = 227 << 10;
/// How many warp instructions a block may run, unless the launch says otherwise.
pub const STEP_LIMIT: u64 = 200_000_000;

pub(crate) const MAX_THREADS: u32 = 1024;
pub(crate) const MAX_RESIDENT_WARPS: u32 = 64;
const MAX_RESIDENT_BLOCKS: u32 = 32;
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];

/// How many blocks of this size one multiprocessor holds at a time. Registers never limit it.
pub fn blocks_per_multiprocessor(threads: u32, shared_bytes: usize) -> u32 {
    let by_memory = MAX_SHARED_BYTES / shared_bytes.max(1);
    (MAX_RESIDENT_WARPS / threads.div_ceil(WARP as u32).max(1)).min(by_memory as u32).min(MAX_RESIDENT_BLOCKS)
}

/// A decoded kernel. It keeps its program alive.
pub struct Kernel {
    pub(crate) program: Arc<Linked>,
    pub(crate) id: crate::program::FunctionId,
    pub(crate) code: Code,
    pub(crate) signature: Signature,
}

/// What a launch needs to know of a kernel.
#[derive(Clone, Debug)]
pub struct Signature {
    /// Its name in the PTX.
    pub name: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
    /// Where the last of them ends.
    pub parameter_bytes: usize,
    /// The size of its shared variables.
    pub shared_bytes: usize,
    /// The size of the local variables of all its functions.
    pub local_bytes: usize,
    /// The size of its module's constant variables.
    pub constant_bytes: usize,
    /// The most threads in a block.
    pub max_threads: u32,
    /// The only block that it may have, if it says so.
    pub required_block: Option<[u32; 3]>,
    /// Its module's target: 90 for `sm_90`.
    pub target: u32,
    /// Its module's PTX version.
    pub version: (u32, u32),
}

/// A kernel's parameter.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its name in the PTX.
    pub name: String,
    /// Its type, or that of its elements.
    pub ty: Type,
    /// Whether it is an array, as a struct is.
    pub is_array: bool,
    /// Its size in bytes.
    pub size: usize,
    /// Where it starts among the parameters.
    pub offset: usize,
}

/// How to run a kernel.
#[derive(Clone, Debug)]
pub struct Launch<'a> {
    /// The number of blocks along each axis.
    pub grid: [u32; 3],
    /// The number of a block's threads along each axis.
    pub block: [u32; 3],
    /// The arguments, laid out as the signature says.
    pub parameters: &'a [u8],
    /// The size of the dynamic shared memory.
    pub shared_bytes: usize,
    /// Whether the grid may synchronize as a whole.
    pub cooperative: bool,
    /// What to check, beside bounds, alignment and deadlock.
    pub checks: Checks,
    /// Whether to keep counters.
    pub profile: bool,
    /// How many warp instructions each block may run.
    pub step_limit: u64,
    /// The most threads of the host to use.
    pub threads: usize,
}

impl<'a> Launch<'a> {
    /// A launch with all checks, on the caller's thread.
    pub fn new(grid: [u32; 3], block: [u32; 3], parameters: &'a [u8]) -> Self {
        let (checks, step_limit) = (Checks::ALL, STEP_LIMIT);
        Self {
            grid,
            block,
            parameters,
            shared_bytes: 0,
            cooperative: false,
            checks,
            profile: false,
            step_limit,
            threads: 1,
        }
    }

    pub(crate) fn blocks(&self) -> u64 {
        self.grid.into_iter().map(u64::from).product()
    }

    pub(crate) fn block_threads(&self) -> u32 {
        self.block.into_iter().product()
    }
}

/// The checks that a launch can do without.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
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
    type Err = String;

    /// `all`, `none`, or names between commas.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut checks = Self::NONE;
        for name in text.split(',').map(str::trim) {
            match name {
                "all" => checks = Self::ALL,
                "none" => {}
                "races" => checks.races = true,
                "uninitialized" => checks.uninitialized = true,
                "barriers" => checks.barriers = true,
                _ => return Err(format!("the checks are 'races', 'uninitialized' and 'barriers', not {name:?}")),
            }
        }
        Ok(checks)
    }
}

/// What a launch gave, up to its fault if it had one.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// What `printf` wrote, block by block.
    pub output: Vec<u8>,
    /// The counters of each line that ran, in the order of files and lines.
    pub profile: Vec<LineProfile>,
    /// What stopped it.
    pub fault: Option<Fault>,
}

impl Kernel {
    /// What a launch needs to know of it.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Runs it to its end, or to its first fault.
    pub fn launch(&self, launch: &Launch) -> Outcome {
        let outcome = self.validate(launch).and_then(|()| crate::run::launch(self, launch));
        outcome.unwrap_or_else(|message| Outcome {
            fault: Some(*self.fault(FaultKind::InvalidLaunch, message, Vec::new())),
            ..Outcome::default()
        })
    }

    /// How many of a launch's blocks the device holds at a time.
    pub(crate) fn capacity(&self, launch: &Launch) -> usize {
        let shared_bytes = self.signature.shared_bytes + launch.shared_bytes;
        (MULTIPROCESSORS * blocks_per_multiprocessor(launch.block_threads(), shared_bytes)) as usize
    }

    fn validate(&self, launch: &Launch) -> Result<(), String> {
        let Signature { max_threads, required_block, parameter_bytes, shared_bytes, .. } = self.signature;
        let spell = |[x, y, z]: [u32; 3]| format!("{x},{y},{z}");
        for (name, extents, limits) in [("grid", launch.grid, MAX_GRID), ("block", launch.block, MAX_BLOCK)] {
            if extents.into_iter().zip(limits).any(|(extent, limit)| !(1..=limit).contains(&extent)) {
                return Err(format!("a {name} of {} is not between 1,1,1 and {}", spell(extents), spell(limits)));
            }
        }
        let (threads, shared_bytes) = (launch.block_threads(), shared_bytes.saturating_add(launch.shared_bytes));
        Err(match required_block {
            Some(block) if block != launch.block => format!("the kernel requires a block of {}", spell(block)),
            _ if threads > max_threads => {
                format!("a block of {threads} threads is over the kernel's limit of {max_threads}")
            }
            _ if shared_bytes > MAX_SHARED_BYTES => {
                format!("{shared_bytes} bytes of shared memory are over the limit of {MAX_SHARED_BYTES}")
            }
            _ if launch.parameters.len() < parameter_bytes => {
                format!("the parameters take {parameter_bytes} bytes, but {} are given", launch.parameters.len())
            }
            _ if launch.cooperative && launch.blocks() > self.capacity(launch) as u64 => {
                format!("a cooperative grid may have at most {} such blocks", self.capacity(launch))
            }
            _ => return Ok(()),
        })
    }
}
