//! Runs a launch: hands blocks to the host's threads, and finds grids that can never finish.
//!
//! Each worker runs one block at a time, so memory does not grow with the grid. A block that keeps polling may be
//! waiting for one that has not started. Its worker then gives it up, and once all workers are done, the caller runs
//! the waiting blocks in turn and starts more beside them, up to what the device holds. When those have ended, the
//! workers go on.

mod access;
mod barrier;
mod block;
mod collective;
mod control;
mod diagnosis;
mod execute;
mod skipping;
mod system;
mod transfer;
mod warp;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use raddle_base::{Table, parallel};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::access::Mapping;
use self::block::{Block, Round};
use crate::code::{Code, Pc};
use crate::lanes::{Row, WARP};
use crate::memory::{Kind, Storage};
use crate::race::Pages;
use crate::{Counters, Fault, FaultKind, Kernel, Launch, Outcome, profile};

type Result<T> = std::result::Result<T, Box<Fault>>;

/// After so many rounds of polling, a block is taken to be waiting for another.
const PATIENCE: u32 = 256;
/// A thread of the host costs about as much to start as this many instructions cost to run.
const STEPS_PER_THREAD: u64 = 10_000;

/// What all of a launch's blocks share.
struct Grid<'a> {
    kernel: &'a Kernel,
    code: &'a Code,
    launch: &'a Launch<'a>,
    constants: Vec<Row>,
    parameters: Storage,
    /// Each warp's thread indices.
    thread_indices: Vec<[Row; 3]>,
    workspace: u64,
    /// By the address of their allocation.
    shadows: Mutex<FxHashMap<u64, Arc<Pages>>>,
    shadow_bytes: AtomicU64,
    /// The time of the latest release to the whole device.
    released: AtomicU32,
    next_block: AtomicU64,
    /// The lowest block that has faulted, or else the number of blocks.
    end: AtomicU64,
}

/// What one of the host's threads keeps from block to block.
#[derive(Default)]
struct Worker {
    /// The allocations that it used last.
    mappings: Vec<Mapping>,
    scratch: Vec<Row>,
    /// Empty unless the launch is profiled.
    counters: Table<Pc, Counters>,
    output: Vec<(u64, Vec<u8>)>,
    printed: usize,
    /// Whether an access lies past a barrier, for the pairs that have come up.
    lies_past: FxHashMap<(warp::Path, warp::Path), bool>,
    /// A finished block, whose memory the next one takes.
    spare: Option<Block>,
    waiting: Vec<Block>,
    fault: Option<(u64, Box<Fault>)>,
}

pub(crate) fn launch(kernel: &Kernel, launch: &Launch) -> std::result::Result<Outcome, String> {
    let grid = Grid::new(kernel, launch).ok_or("out of memory")?;
    let mut workers = grid.run();
    let mut output = Vec::from_iter(workers.iter_mut().flat_map(|worker| worker.output.drain(..)));
    output.sort_by_key(|&(block, _)| block);
    let fault = workers.iter_mut().filter_map(|worker| worker.fault.take()).min_by_key(|&(block, _)| block);
    let last = fault.as_ref().map(|_| grid.end.load(Relaxed)).unwrap_or(u64::MAX);
    Ok(Outcome {
        output: output.into_iter().filter(|&(block, _)| block <= last).flat_map(|(_, text)| text).collect(),
        profile: profile::by_line(kernel, workers.iter().map(|worker| &worker.counters)),
        fault: fault.map(|(_, fault)| *fault),
    })
}

impl<'a> Grid<'a> {
    fn new(kernel: &'a Kernel, launch: &'a Launch) -> Option<Self> {
        let bytes = &launch.parameters[..kernel.signature.parameter_bytes];
        let parameters = Storage::zeroed(bytes.len())?;
        parameters.write(0, bytes);
        let mut constants = kernel.code.constants.clone();
        for argument in &kernel.code.arguments {
            let mut value = [0; 8];
            parameters.read(argument.offset, &mut value[..argument.ty.bytes()]);
            constants[argument.constant] = Row::splat(argument.ty.extend(u64::from_le_bytes(value)));
        }
        let indices = |first: u64| {
            let lanes: [_; WARP] = std::array::from_fn(|lane| coordinates(first + lane as u64, launch.block));
            [0, 1, 2].map(|axis| Row::from_fn(|lane| lanes[lane][axis].into()))
        };
        let workspace =
            launch.cooperative.then(|| kernel.program.device.allocate_as(Kind::Variable, 8, "the grid's barrier"));
        Some(Self {
            kernel,
            code: &kernel.code,
            launch,
            constants,
            parameters,
            thread_indices: (0..launch.block_threads().into()).step_by(WARP).map(indices).collect(),
            workspace: workspace.unwrap_or(Ok(0)).ok()?,
            shadows: Mutex::default(),
            shadow_bytes: 0.into(),
            released: 0.into(),
            next_block: 0.into(),
            end: launch.blocks().into(),
        })
    }

    /// Runs all blocks, or those up to a fault, and returns the workers that did.
    fn run(&self) -> Vec<Worker> {
        // The first block shows whether the others are worth threads.
        let mut workers = vec![self.worker()];
        self.run_next(&mut workers[0]);
        let others = self.launch.blocks() - 1;
        let steps =
            workers[0].spare.iter().chain(&workers[0].waiting).map(Block::steps).sum::<u64>().saturating_mul(others);
        let threads = (steps / STEPS_PER_THREAD).min(others).min(self.launch.threads as u64) as usize;
        loop {
            let idle = Mutex::new(workers);
            let busy = parallel::on_threads(threads, || {
                let mut worker = idle.lock().ok().and_then(|mut idle| idle.pop()).unwrap_or_else(|| self.worker());
                while worker.waiting.is_empty() && self.run_next(&mut worker) {}
                worker
            });
            workers = idle.into_inner().into_iter().flatten().chain(busy).collect();
            let waiting = Vec::from_iter(workers.iter_mut().flat_map(|worker| worker.waiting.drain(..)));
            if waiting.is_empty() || workers.iter().any(|worker| worker.fault.is_some()) {
                return workers;
            }
            if let Err(fault) = self.run_together(&mut workers[0], waiting) {
                workers[0].fault = Some((0, fault));
                return workers;
            }
        }
    }

    fn worker(&self) -> Worker {
        let counted = if self.launch.profile { self.code.operations.len() } else { 0 };
        Worker { counters: Table::filled(counted, Counters::default()), ..Worker::default() }
    }

    fn start_block(&self, worker: &mut Worker) -> Option<Block> {
        let number = self.next_block.fetch_add(1, Relaxed);
        (number < self.end.load(Relaxed)).then(|| worker.spare.take().unwrap_or_default().start(self, number))
    }

    /// Runs the next block until it ends or waits, and says whether there was one.
    ///
    /// Blocks below one that faults run on, so that the lowest fault is the one reported.
    fn run_next(&self, worker: &mut Worker) -> bool {
        let Some(mut block) = self.start_block(worker) else { return false };
        let mut polls = 0;
        while polls < PATIENCE && block.number() < self.end.load(Relaxed) {
            match block.run_round(self, worker) {
                Ok(Round::Finished) => {
                    worker.spare = Some(block);
                    return true;
                }
                Ok(Round::Worked) => polls = 0,
                Ok(Round::Polled { .. }) => polls += 1,
                Err(fault) => {
                    self.end.fetch_min(block.number(), Relaxed);
                    worker.fault = Some((block.number(), fault));
                }
            }
        }
        worker.waiting.push(block);
        true
    }

    /// Runs waiting blocks on this thread until they end, with as many more beside them as their waiting asks for.
    fn run_together(&self, worker: &mut Worker, mut resident: Vec<Block>) -> Result<()> {
        resident.sort_by_key(Block::number);
        let capacity = self.kernel.capacity(self.launch);
        // The states, and the sum of steps, since memory last changed.
        let (mut states, mut idle_steps) = (FxHashSet::default(), 0);
        while !resident.is_empty() {
            let (mut all_poll, mut is_still) = (true, true);
            for mut block in std::mem::take(&mut resident) {
                let (before, round) = (block.steps(), block.run_round(self, worker)?);
                idle_steps += block.steps() - before;
                all_poll &= matches!(round, Round::Polled { .. });
                is_still &= round == Round::Polled { changed_memory: false };
                if round == Round::Finished { worker.spare = Some(block) } else { resident.push(block) }
            }
            let count = resident.len();
            if all_poll {
                resident.extend((count..capacity.min(count * 2)).map_while(|_| self.start_block(worker)));
            }
            if !is_still || resident.len() > count {
                (states, idle_steps) = Default::default();
            } else if !states.insert(fingerprint(&resident)) {
                // With the same memory and no newcomer, a state that comes twice will come for ever.
                return Err(self.stuck(
                    FaultKind::Deadlock,
                    "threads wait for a change in memory that no thread can make",
                    &resident,
                ));
            } else if idle_steps > self.launch.step_limit {
                let message = format!(
                    "all blocks have polled memory for {} instructions, with no change",
                    self.launch.step_limit
                );
                return Err(self.stuck(FaultKind::StepLimit, &message, &resident));
            }
        }
        Ok(())
    }

    fn stuck(&self, kind: FaultKind, message: &str, resident: &[Block]) -> Box<Fault> {
        let mut message = message.to_owned();
        if self.next_block.load(Relaxed) < self.launch.blocks() {
            message += &format!(", and the device holds only {} of the blocks at a time", resident.len());
        }
        self.kernel.fault(kind, message, resident[0].witnesses(self))
    }
}

impl Drop for Grid<'_> {
    fn drop(&mut self) {
        if self.launch.cooperative {
            self.kernel.program.device.release(self.workspace, |_| true).ok();
        }
    }
}

fn fingerprint(blocks: &[Block]) -> u64 {
    let mut hasher = FxBuildHasher.build_hasher();
    blocks
        .iter()
        .flat_map(|block| &block.warps)
        .for_each(|warp| (&warp.strands, &warp.registers, &warp.stack).hash(&mut hasher));
    hasher.finish()
}

/// The index of the thread or block with this number.
fn coordinates(number: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    [number % width, number / width % height, number / width / height].map(|index| index as u32)
}
