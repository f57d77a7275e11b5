//! The interpreter's loop: one turn of one warp.

use std::sync::atomic::Ordering::SeqCst;

use super::block::Common;
use super::control::Spin;
use super::warp::{State, Strand, Warp};
use super::{Grid, Result, Worker};
use crate::code::{Action, Guard, Operation, Scope, Special};
use crate::kernel::MULTIPROCESSORS;
use crate::lanes::{Frame, Mask, Row, Slot};
use crate::memory::MAX_LOCAL_BYTES;
use crate::simd::with_simd;
use crate::{Counters, FaultKind};

/// A running strand, with all that it can reach.
pub(super) struct Runner<'a> {
    pub grid: &'a Grid<'a>,
    pub worker: &'a mut Worker,
    pub block: &'a mut Common,
    pub warp: &'a mut Warp,
    pub strand: Strand,
    pub spin: Spin,
}

/// What follows an operation.
#[derive(PartialEq, Eq)]
pub(super) enum Flow {
    /// The next operation.
    Next,
    /// The strand has moved or stopped, so another may now be furthest behind.
    Choose,
    /// The warp has had its share of time.
    EndTurn,
}

impl<'a> Runner<'a> {
    /// Runs a warp until each of its threads has exited, waits or has yielded.
    pub fn take_turn(
        grid: &'a Grid<'a>,
        worker: &'a mut Worker,
        block: &'a mut Common,
        warp: &'a mut Warp,
    ) -> Result<()> {
        let Some(strand) = warp.take_next() else { return Ok(()) };
        let mut runner = Self { grid, worker, block, warp, strand, spin: Spin::default() };
        loop {
            let flow = with_simd(
                #[inline(always)]
                || runner.run(),
            )?;
            let is_alone = runner.warp.strands.is_empty() && !runner.strand.lanes.is_empty();
            if is_alone && flow == Flow::Choose && runner.strand.state == State::Ready {
                continue;
            }
            let (callers, trail) =
                (std::mem::take(&mut runner.strand.callers), std::mem::take(&mut runner.strand.trail));
            runner.warp.put(Strand { callers, trail, ..runner.strand });
            if flow == Flow::EndTurn {
                return Ok(());
            }
            match runner.warp.take_next().or_else(|| runner.finish_collectives().then(|| runner.warp.take_next())?) {
                Some(next) => runner.strand = next,
                None => return Ok(()),
            }
        }
    }

    /// Runs the strand to the end of its basic block.
    #[inline(always)]
    fn run(&mut self) -> Result<Flow> {
        loop {
            if self.worker.counters.is_empty() {
                self.run_formulas();
            }
            let operation = &self.grid.code.operations[self.strand.pc];
            self.block.steps += u64::from(operation.counts);
            let present = self.strand.lanes;
            if let (Some(counters), true) = (self.counters(), operation.counts) {
                counters.instructions += 1;
                counters.thread_instructions += u64::from(present.len());
                counters.branches += u64::from(operation.has_choice());
            }
            let lanes = operation.guard.map_or(present, |guard| self.passing(guard));
            if !lanes.is_empty() {
                match self.perform(&operation.action, lanes)? {
                    Flow::Next => {}
                    flow => return Ok(flow),
                }
            }
            self.strand.pc = self.strand.pc.next();
        }
    }

    /// Most operations are formulas with no guard, and they come in runs. This is the short way through one.
    #[inline(always)]
    fn run_formulas(&mut self) {
        let (mut frame, Strand { lanes, pc, .. }) = (self.warp.frame(self.grid, self.strand.frame), &mut self.strand);
        for operation in &self.grid.code.operations.items()[pc.0 as usize..] {
            let Operation { action: Action::Compute(formula, operands), guard: None, counts } = operation else {
                break;
            };
            formula.run(&mut frame, operands, *lanes);
            self.block.steps += u64::from(*counts);
            *pc = pc.next();
        }
    }

    #[inline(always)]
    fn perform(&mut self, action: &Action, lanes: Mask) -> Result<Flow> {
        match action {
            Action::Nothing => {}
            Action::Compute(formula, operands) => formula.run(&mut self.frame(), operands, lanes),
            &Action::Special(output, special) => {
                // A thread that watches the clock is not stuck, though nothing else changes.
                self.block.has_changed_memory |= matches!(special, Special::Clock);
                self.set(output, &self.special(special, lanes), lanes);
            }
            Action::Load(access) => self.load(access, lanes)?,
            Action::Store(access) => self.store(access, lanes)?,
            Action::Atomic(atomic) => self.atomic(atomic, lanes)?,
            Action::StoreLater(access) => self.store_later(access, lanes)?,
            Action::Commit => self.commit(lanes),
            &Action::Await(pending) => self.land_stores(pending, lanes)?,
            &Action::Fence(scope) => self.fence(scope),
            Action::Pause => self.note_look(true),
            &Action::Allocate { output, size } => {
                let sizes = *self.frame().get(size);
                self.allocate(output, sizes, lanes)?;
            }
            &Action::SpillExtras { output, fixed } => self.spill_extras(output, fixed, lanes)?,
            &Action::SaveStack(output) => {
                self.set(output, &Row::from_fn(|lane| self.warp.stack.height(lane) as u64), lanes)
            }
            &Action::RestoreStack(saved) => {
                let heights = *self.frame().get(saved);
                lanes.iter().for_each(|lane| self.warp.stack.truncate(lane, heights[lane] as u32 as usize));
            }
            Action::Collective(collective) => return self.collective(collective, lanes),
            Action::Barrier(_) => return Ok(self.wait(State::AtBarrier, lanes)),
            &Action::Jump(target) => return self.jump(target, lanes),
            Action::Switch(index, targets) => return self.switch(*index, targets, lanes),
            Action::Call(call) => return self.call(call, lanes),
            Action::Return => return Ok(self.leave(lanes)),
            Action::Exit => return Ok(self.exit(lanes)),
            Action::Trap => {
                return Err(self.fault(FaultKind::Trap, lanes, "traps", "the kernel aborted itself".into()));
            }
        }
        Ok(Flow::Next)
    }

    #[inline(always)]
    pub fn frame(&mut self) -> Frame<'_> {
        self.warp.frame(self.grid, self.strand.frame)
    }

    #[inline(always)]
    pub fn set(&mut self, output: Slot, row: &Row, lanes: Mask) {
        self.frame().get_mut(output).blend(row, lanes);
    }

    /// The current operation's, if the launch is profiled.
    #[inline(always)]
    pub fn counters(&mut self) -> Option<&mut Counters> {
        self.worker.counters.items_mut().get_mut(self.strand.pc.0 as usize)
    }

    #[inline(always)]
    fn passing(&mut self, guard: Guard) -> Mask {
        let present = self.strand.lanes;
        let frame = self.frame();
        let is_true = match present.single() {
            Some(lane) => Mask((frame.get(guard.predicate)[lane] as u32 & 1) << lane),
            None => frame.get(guard.predicate).lanes_where(|value| value & 1 != 0),
        };
        if guard.wanted { present & is_true } else { present - is_true }
    }

    fn special(&self, special: Special, lanes: Mask) -> Row {
        let launch = self.grid.launch;
        Row::splat(match special {
            Special::Thread(axis) => return self.grid.thread_indices[self.warp.number][axis],
            Special::BlockSize(axis) => launch.block[axis].into(),
            Special::Block(axis) => self.block.index[axis].into(),
            Special::GridSize(axis) => launch.grid[axis].into(),
            Special::Warp => self.warp.number as u64,
            Special::Multiprocessor => self.block.number % u64::from(MULTIPROCESSORS),
            Special::Clock => self.block.steps,
            Special::DynamicShared => launch.shared_bytes as u64,
            Special::TotalShared => (launch.shared_bytes + self.grid.kernel.signature.shared_bytes) as u64,
            Special::Workspace => self.grid.workspace,
            Special::ActiveLanes => lanes.0.into(),
        })
    }

    fn fence(&mut self, scope: Scope) {
        self.block.released = self.block.tick();
        if scope == Scope::Device {
            self.grid.released.fetch_max(self.block.released, SeqCst);
            std::sync::atomic::fence(SeqCst);
        }
    }

    /// `row` has each lane's size.
    pub fn allocate(&mut self, output: Slot, mut row: Row, lanes: Mask) -> Result<()> {
        for lane in lanes.iter() {
            row[lane] = self.warp.stack.push(lane, row[lane]).ok_or_else(|| {
                let message = format!("a thread's local variables take more than {MAX_LOCAL_BYTES} bytes");
                self.fault(FaultKind::StackOverflow, Mask::only(lane), "allocates", message)
            })?;
        }
        self.set(output, &row, lanes);
        Ok(())
    }
}
