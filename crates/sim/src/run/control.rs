//! Jumps, calls and exits, and the yielding that lets one thread of a warp wait for another.

use super::Result;
use super::access::Request;
use super::execute::{Flow, Runner};
use super::warp::{Caller, Span, State};
use crate::FaultKind;
use crate::code::{Action, Call, Callee, Pc, Routine};
use crate::lanes::{Mask, Row, Slot};
use crate::memory::{function_at, window};
use crate::program::FunctionId;
use crate::race::Kind;
use crate::types::{Space, Type};

/// A turn lasts for at most so many trips round loops.
const TRIPS_PER_TURN: u32 = 1024;
/// After so many trips that poll and change nothing, a strand yields. A compare-and-swap loop never does, since one of
/// its threads gets through on each trip, so its warp stays together.
const IDLE_TRIPS: u32 = 8;
const MAX_CALL_DEPTH: usize = 10_000;
/// The most rows in a warp's frames: 256 MiB.
const MAX_ROWS: usize = 1 << 20;

/// What the running warp has done in its loops.
#[derive(Default)]
pub(super) struct Spin {
    trips: u32,
    idle_trips: u32,
    has_polled_in_trip: bool,
    has_looked: bool,
    has_changed_memory: bool,
}

impl Runner<'_> {
    /// The strand has looked at memory that others may change. If it left that as it was, it polls.
    #[inline]
    pub fn note_look(&mut self, is_poll: bool) {
        self.spin.has_looked = true;
        self.spin.has_polled_in_trip |= is_poll;
        self.block.has_polled |= is_poll;
    }

    #[inline]
    pub fn note_change(&mut self) {
        (self.spin.has_changed_memory, self.block.has_changed_memory) = (true, true);
    }

    /// Leaves the strand with only these lanes. The others go on to the next operation by themselves.
    #[inline]
    fn narrow(&mut self, lanes: Mask) {
        if lanes != self.strand.lanes {
            let others = self.strand.split(self.strand.lanes - lanes, self.strand.pc.next());
            self.warp.put(others);
        }
    }

    fn count_divergence(&mut self, staying_together: Mask) {
        let parts = staying_together != self.strand.lanes;
        if let Some(counters) = self.counters() {
            counters.divergent_branches += u64::from(parts);
        }
    }

    #[inline]
    pub fn jump(&mut self, target: Pc, lanes: Mask) -> Result<Flow> {
        self.count_divergence(lanes);
        self.narrow(lanes);
        self.go_to(target)
    }

    #[inline]
    fn go_to(&mut self, target: Pc) -> Result<Flow> {
        let flow = if target <= self.strand.pc { self.finish_trip(target)? } else { Flow::Choose };
        self.strand.pc = target;
        Ok(flow)
    }

    fn finish_trip(&mut self, header: Pc) -> Result<Flow> {
        self.check_steps()?;
        self.strand.trail.note_trip(header, self.strand.pc, self.strand.lanes);
        let spin = &mut self.spin;
        let has_polled = std::mem::take(&mut spin.has_polled_in_trip);
        spin.idle_trips =
            if std::mem::take(&mut spin.has_changed_memory) { 0 } else { spin.idle_trips + u32::from(has_polled) };
        spin.trips += 1;
        if spin.idle_trips < IDLE_TRIPS && spin.trips < TRIPS_PER_TURN {
            return Ok(Flow::Choose);
        }
        // A strand that only computes keeps its place at the head of its warp, so the others still wait for it.
        if !std::mem::take(spin).has_looked {
            return Ok(Flow::EndTurn);
        }
        self.strand.state = State::Yielded;
        Ok(Flow::Choose)
    }

    #[inline]
    fn check_steps(&self) -> Result<()> {
        let limit = self.grid.launch.step_limit;
        if self.block.steps <= limit {
            return Ok(());
        }
        let message = format!("a block has run more than {limit} instructions, so this may be an endless loop");
        Err(self.fault(FaultKind::StepLimit, self.strand.lanes, "still runs", message))
    }

    pub fn switch(&mut self, index: Slot, targets: &[Pc], mut lanes: Mask) -> Result<Flow> {
        let indices = *self.frame().get(index);
        let target = |lane: usize| targets.get(indices[lane] as u32 as usize).copied();
        let Some(first) = lanes.iter().map(target).min().flatten() else {
            let message = format!("an index is past the {} targets of a branch", targets.len());
            return Err(self.fault(
                FaultKind::IllegalInstruction,
                lanes.filter(|lane| target(lane).is_none()),
                "branches",
                message,
            ));
        };
        let leading = lanes.filter(|lane| target(lane) == Some(first));
        self.count_divergence(leading);
        self.narrow(lanes);
        lanes -= leading;
        while let Some(pc) = lanes.first().and_then(target) {
            let others = self.strand.split(lanes.filter(|lane| target(lane) == Some(pc)), pc);
            lanes -= others.lanes;
            self.warp.put(others);
        }
        self.go_to(first)
    }

    /// Stops these lanes at the current operation.
    pub fn wait(&mut self, state: State, lanes: Mask) -> Flow {
        self.narrow(lanes);
        self.strand.state = state;
        Flow::Choose
    }

    pub fn call(&mut self, call: &Call, mut lanes: Mask) -> Result<Flow> {
        self.check_steps()?;
        let pointer = match call.callee {
            Callee::System(function) => return self.system_call(function, call, lanes).map(|()| Flow::Next),
            Callee::Direct(id) => {
                self.narrow(lanes);
                return self.enter(Some(id), call);
            }
            Callee::Indirect(pointer) => *self.frame().get(pointer),
        };
        self.narrow(lanes);
        // One callee at a time. The others' threads stay at the call, and so come next.
        let address = pointer[lanes.first().unwrap_or(0)];
        lanes = lanes.filter(|lane| pointer[lane] != address);
        if !lanes.is_empty() {
            let others = self.strand.split(lanes, self.strand.pc);
            self.warp.put(others);
        }
        self.enter(function_at(address).map(FunctionId).filter(|&id| id != self.grid.kernel.id), call)
    }

    fn enter(&mut self, id: Option<FunctionId>, call: &Call) -> Result<Flow> {
        let lanes = self.strand.lanes;
        let refuse = |kind, message: &str| Err(self.fault(kind, lanes, "calls", message.into()));
        let Some(Routine { entry, rows, parameters, is_variadic, results }) =
            id.and_then(|id| self.grid.code.functions.get(id)?.as_ref())
        else {
            return refuse(FaultKind::IllegalInstruction, "a call goes through a pointer to no function");
        };
        let fits = call.arguments.len().checked_sub(parameters.len()).is_some_and(|extras| extras == 0 || *is_variadic);
        // Numba declares a result for a C function that has none, and never uses it. NVIDIA's linker lets that pass.
        let is_void = results.is_empty() && matches!(call.callee, Callee::Direct(_));
        if !fits || call.results.len() > results.len() && !is_void {
            return refuse(FaultKind::IllegalInstruction, "a call does not match the parameters of its function");
        }
        let (outer, inner) =
            (self.strand.frame, Span { start: self.strand.frame.end, end: self.strand.frame.end + rows });
        if self.strand.callers.len() == MAX_CALL_DEPTH || inner.end > MAX_ROWS {
            return refuse(FaultKind::StackOverflow, &format!("calls nest {} deep", self.strand.callers.len()));
        }
        if inner.end > self.warp.registers.len() {
            self.warp.registers.resize(inner.end, Row::GARBAGE);
        }
        self.pass((outer, &call.arguments), (inner, parameters));
        self.strand.callers.push(Caller { pc: self.strand.pc, frame: outer });
        (self.strand.pc, self.strand.frame) = (*entry, inner);
        Ok(Flow::Choose)
    }

    /// Only the caller knows how many extra arguments there are, so a variadic function fetches them from its frame.
    pub fn spill_extras(&mut self, output: Slot, fixed: usize, lanes: Mask) -> Result<()> {
        let Some(&Caller { pc, frame }) = self.strand.callers.last() else { return Ok(()) };
        let Action::Call(call) = &self.grid.code.operations[pc].action else { return Ok(()) };
        let caller = self.warp.frame(self.grid, frame);
        let extras = Vec::from_iter(call.arguments[fixed..].iter().map(|&slot| *caller.get(slot)));
        self.allocate(output, Row::splat(extras.len() as u64 * 8), lanes)?;
        let base = *self.frame().get(output);
        for (offset, row) in (window(Space::Local)..).step_by(8).zip(extras) {
            let addresses = &Row::from_fn(|lane| base[lane].wrapping_add(offset));
            let request = Request {
                space: Space::Local,
                element: Type::B64,
                bytes: 8,
                kind: Kind::Write,
                atomic: None,
                addresses,
            };
            self.move_values(&request, lanes, &mut [row])?;
        }
        Ok(())
    }

    pub fn leave(&mut self, lanes: Mask) -> Flow {
        self.count_divergence(lanes);
        self.narrow(lanes);
        let code = self.grid.code;
        let Some(Caller { pc, frame }) = self.strand.callers.pop() else { return self.exit(lanes) };
        if let (Some(routine), Action::Call(call)) =
            (&code.functions[code.origins[self.strand.pc].function], &code.operations[pc].action)
        {
            self.pass((self.strand.frame, &routine.results), (frame, &call.results));
        }
        (self.strand.pc, self.strand.frame) = (pc.next(), frame);
        Flow::Choose
    }

    fn pass(&mut self, (source, from): (Span, &[Slot]), (target, to): (Span, &[Slot])) {
        for (&from, &to) in from.iter().zip(to) {
            let row = *self.warp.frame(self.grid, source).get(from);
            self.warp.frame(self.grid, target).get_mut(to).blend(&row, self.strand.lanes);
        }
    }

    pub fn exit(&mut self, lanes: Mask) -> Flow {
        self.count_divergence(lanes);
        self.narrow(lanes);
        std::mem::take(&mut self.strand.trail).depart(lanes, self.warp.thread(0), &mut self.block.departures);
        self.warp.live -= lanes;
        self.strand.lanes = Mask::NONE;
        Flow::Choose
    }
}
