//! The functions that the driver provides: `vprintf`, `malloc`, `free` and `__assertfail`.

use super::Result;
use super::access::Request;
use super::execute::Runner;
use crate::code::{Call, SystemCall};
use crate::lanes::{Mask, Row};
use crate::memory::Kind;
use crate::types::{Space, Type};
use crate::{Fault, FaultKind, printf, race};

/// What one worker may print, so that an endless loop cannot fill the host's memory.
const MAX_OUTPUT_BYTES: usize = 256 << 20;

impl Runner<'_> {
    pub fn system_call(&mut self, function: SystemCall, call: &Call, lanes: Mask) -> Result<()> {
        for lane in lanes.iter() {
            let arguments = Vec::from_iter(call.arguments.iter().map(|&slot| self.frame().get(slot)[lane]));
            let mut thread = Thread { runner: self, lane, next_argument: 0, arguments_taken: 0 };
            let result = match function {
                SystemCall::Print => thread.print(arguments[0], arguments[1])?,
                SystemCall::Allocate => thread.allocate(arguments[0]),
                SystemCall::Free => thread.free(arguments[0]).map(|()| 0)?,
                SystemCall::FailAssertion => {
                    return Err(thread.failed_assertion(arguments[0], arguments[1], arguments[2] as u32)?);
                }
            };
            call.results.iter().for_each(|&slot| self.frame().get_mut(slot)[lane] = result);
        }
        Ok(())
    }
}

/// One thread within a system call.
struct Thread<'a, 'b> {
    runner: &'a mut Runner<'b>,
    lane: usize,
    next_argument: u64,
    arguments_taken: u64,
}

impl Thread<'_, '_> {
    /// Returns the number of arguments, as CUDA's does.
    fn print(&mut self, format: u64, arguments: u64) -> Result<u64> {
        if format == 0 {
            return Ok(u64::MAX);
        }
        let (format, mut text) = (printf::Arguments::string(self, format, usize::MAX)?, Vec::new());
        self.next_argument = arguments;
        printf::format(&format, self, &mut text)?;
        let (worker, block) = (&mut *self.runner.worker, self.runner.block.number);
        worker.printed += text.len();
        match worker.output.last_mut() {
            Some((last, output)) if *last == block => output.extend(text),
            _ => worker.output.push((block, text)),
        }
        if worker.printed > MAX_OUTPUT_BYTES {
            return Err(self.fault(
                FaultKind::StepLimit,
                "prints",
                format!("the output is past {MAX_OUTPUT_BYTES} bytes"),
            ));
        }
        Ok(self.arguments_taken)
    }

    fn allocate(&mut self, size: u64) -> u64 {
        let device = &self.runner.grid.kernel.program.device;
        device.allocate_as(Kind::Heap, size as usize, "a result of malloc").unwrap_or(0)
    }

    fn free(&mut self, address: u64) -> Result<()> {
        let grid = self.runner.grid;
        if address != 0 && grid.kernel.program.device.release(address, |kind| kind == Kind::Heap).is_err() {
            let message = format!("a free of {address:#x}, which is freed already or did not come from malloc");
            return Err(Box::new(Fault {
                address: Some(address),
                ..*self.fault(FaultKind::OutOfBounds, "frees it", message)
            }));
        }
        grid.shadows.lock().map(|mut shadows| shadows.remove(&address)).ok();
        Ok(())
    }

    fn failed_assertion(&mut self, condition: u64, file: u64, line: u32) -> Result<Box<Fault>> {
        let mut text = |address| {
            printf::Arguments::string(self, address, usize::MAX).map(|text| String::from_utf8_lossy(&text).into_owned())
        };
        let message = format!("`{}` is false at {}:{line}", text(condition)?, text(file)?);
        Ok(self.fault(FaultKind::Assertion, "fails", message))
    }

    fn fault(&self, kind: FaultKind, action: &str, message: String) -> Box<Fault> {
        self.runner.fault(kind, Mask::only(self.lane), action, message)
    }

    fn read(&mut self, address: u64, element: Type) -> Result<u64> {
        let (addresses, mut value) = (&Row::splat(address), [Row::ZERO]);
        let request = Request {
            space: Space::Generic,
            element,
            bytes: element.bytes(),
            kind: race::Kind::Read,
            atomic: None,
            addresses,
        };
        self.runner.move_values(&request, Mask::only(self.lane), &mut value)?;
        Ok(value[0][self.lane])
    }
}

impl printf::Arguments for Thread<'_, '_> {
    type Error = Box<Fault>;

    fn next(&mut self, bytes: usize) -> Result<u64> {
        let address = self.next_argument.wrapping_add(self.next_argument.wrapping_neg() % bytes as u64);
        (self.next_argument, self.arguments_taken) = (address.wrapping_add(bytes as u64), self.arguments_taken + 1);
        self.read(address, if bytes == 4 { Type::B32 } else { Type::B64 })
    }

    fn string(&mut self, address: u64, limit: usize) -> Result<Vec<u8>> {
        let bytes =
            (0..limit as u64).map(|index| self.read(address.wrapping_add(index), Type::B8).map(|byte| byte as u8));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }
}
