//! The ways into compiled code, and back out of it.
//!
//! A function of unknown code is called with itself, the number of arguments, three of them, and a list of the rest.
//! Compiled code never sees a failure: the service that has one jumps straight back to the [`Machine::enter`] that
//! is nearest. No Rust frame that needs a drop lies between the two.

use std::arch::{asm, naked_asm};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::cells::{Entry, State};
use super::conditions::{Exit, Outcome};
use super::heap::{Contents, Exhausted};
use super::value::{Tag, Value};
use crate::primitives::{self, Trouble};
use crate::{Machine, error};

/// Only what is touched takes memory.
const STACK: usize = 256 << 20;
/// What is kept below the limit for the compiler and the services, and again for the handlers of an overflow.
const MARGIN: usize = 8 << 20;
/// The arguments that a call of unknown code has in registers.
pub const DIRECT: usize = 3;

type Generic = extern "C" fn(Value, usize, Value, Value, Value, Value) -> Value;

impl Machine {
    /// Moves to the machine's own stack, for all that reads, compiles or runs.
    pub(crate) fn on_stack<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        stacker::grow(STACK, || {
            self.stack_top = stack_pointer();
            self.set_stack_limit(self.stack_top - STACK + 2 * MARGIN);
            self.guarded(work)
        })
    }

    /// Rust that recurses on the depth of data asks this on the way.
    #[inline]
    pub(crate) fn check_stack(&self) -> Outcome<()> {
        if stack_pointer() < self.stack_limit() { Err(Trouble::Recursion.exit([0; 2])) } else { Ok(()) }
    }

    /// Runs the handlers of an overflow, unless they are what has overflowed.
    pub(super) fn with_more_stack(&mut self, work: impl FnOnce(&mut Self) -> Option<Exit>) -> Option<Exit> {
        let (usual, lowest) = (self.stack_limit(), self.stack_top - STACK + MARGIN);
        self.set_stack_limit(lowest);
        let exit = if usual > lowest { work(self) } else { None };
        self.set_stack_limit(usual);
        exit
    }

    #[inline]
    fn stack_limit(&self) -> usize {
        // SAFETY: The state is the machine's.
        unsafe { (*self.cells.state()).stack_limit }
    }

    fn set_stack_limit(&mut self, limit: usize) {
        // SAFETY: The state is the machine's.
        unsafe { (*self.cells.state()).stack_limit = limit }
    }

    /// Calls anything that can be called.
    pub(crate) fn call(&mut self, function: Value, arguments: &[Value]) -> Outcome {
        let function = self.callable(function)?;
        let rest = self.heap.list(arguments.get(DIRECT..).unwrap_or_default(), Value::EMPTY);
        let direct = |index| arguments.get(index).unwrap_or(&Value::NIL).0;
        self.enter(
            Entry::of(function).code(),
            [function.0, arguments.len() as u64, direct(0), direct(1), direct(2), rest.0],
        )
    }

    /// A function that does what a value does when it is called. A keyword, a map and a vector look things up.
    pub(crate) fn callable(&mut self, value: Value) -> Outcome {
        if value.is(Tag::Function) {
            return Ok(value);
        } else if !value.is(Tag::Keyword) && !value.is_vector() && value.as_map().is_none() {
            return Err(self.wrong_type("a function", value));
        }
        let entry = *self
            .lookup_entry
            .get_or_insert_with(|| self.cells.add_entry(look_up as Generic as usize as u64, u32::MAX));
        let function = self.heap.allocate(2, Contents::Values);
        function.fill(0, Value(entry.address()));
        function.fill(1, value);
        Ok(function.tagged(Tag::Function))
    }

    /// Runs compiled code that takes these registers, and gives a value.
    pub(crate) fn enter(&mut self, code: u64, arguments: [u64; 6]) -> Outcome {
        self.check_stack()?;
        let state = self.cells.state();
        // SAFETY: The code was compiled for this machine, and reaches it only through the state.
        let result = unsafe {
            let outer = (std::mem::replace(&mut (*state).machine, self), (*state).catcher);
            let result = catch(&raw mut (*state).catcher, code, &arguments);
            ((*state).machine, (*state).catcher) = outer;
            result
        };
        self.exit.take().map_or(Ok(result), Err)
    }

    /// A full heap and a bug of ours are failures like any other.
    #[inline]
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(self.fail(match panic.is::<Exhausted>() {
                true => "there is no memory left".to_owned(),
                false => {
                    format!("raddle has a bug: {}; please report it, with this input", text.unwrap_or("it panicked"))
                }
            }))
        })
    }

    /// Values that are in the callers' registers are still there, or have been saved on the stack.
    #[cold]
    #[inline(never)]
    pub(crate) fn collect(&mut self) {
        let mut registers = [0_u64; 6];
        // SAFETY: This writes the array, and nothing else.
        unsafe {
            asm!(
                "mov [rax], rbx", "mov [rax + 8], rbp", "mov [rax + 16], r12",
                "mov [rax + 24], r13", "mov [rax + 32], r14", "mov [rax + 40], r15",
                in("rax") &raw mut registers,
                options(nostack, preserves_flags),
            );
        }
        let stack = (stack_pointer()..self.stack_top).step_by(8).map(|address| {
            let word;
            // SAFETY: The word is on this stack. Assembly may read it even if it was never written.
            unsafe { asm!("mov {}, [{}]", out(reg) word, in(reg) address, options(nostack, preserves_flags)) };
            word
        });
        self.finger.set(None);
        let frames = self.frames.iter().map(|frame| frame.clauses);
        self.heap.collect(self.cells.values().chain(self.pinned.iter().copied()).chain(frames), stack);
        std::hint::black_box(&registers);
    }
}

#[inline(always)]
fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: This only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Saves the registers that calls preserve, notes the stack pointer, and calls the code.
#[unsafe(naked)]
unsafe extern "C" fn catch(catcher: *mut usize, code: u64, arguments: &[u64; 6]) -> Value {
    naked_asm!(
        ".cfi_startproc",
        "push rbp; push rbx; push r12; push r13; push r14; push r15; push rax",
        ".cfi_def_cfa_offset 64",
        ".cfi_offset rbp, -16",
        "mov [rdi], rsp; mov r11, rsi; mov rax, rdx",
        "mov rdi, [rax]; mov rsi, [rax + 8]; mov rdx, [rax + 16]",
        "mov rcx, [rax + 24]; mov r8, [rax + 32]; mov r9, [rax + 40]",
        "call r11",
        "mov rdi, rsp",
        "jmp {throw}",
        ".cfi_endproc",
        throw = sym throw,
    )
}

/// Returns from the [`catch`] that has noted this stack pointer.
#[unsafe(naked)]
unsafe extern "C" fn throw(catcher: usize) -> ! {
    naked_asm!("lea rsp, [rdi + 8]", "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp", "ret")
}

/// Does work for compiled code, after a collection if one is due. With a failure, it does not come back.
#[inline(always)]
pub(super) fn serve<T>(state: *mut State, work: impl FnOnce(&mut Machine) -> Outcome<T>) -> T {
    // SAFETY: Compiled code runs only within `enter`, which has lent its machine to the state.
    let machine = unsafe { &mut *(*state).machine };
    if machine.heap.is_due() {
        machine.collect();
    }
    match machine.guarded(work) {
        Ok(result) => return result,
        Err(exit) => machine.exit = machine.guarded(|machine| Err::<(), _>(machine.raise(exit))).err(),
    }
    // SAFETY: The frames that this leaves are compiled code's, and those of services, which own nothing by now.
    unsafe { throw((*state).catcher) }
}

/// The code of a function that has none yet, or whose code may be out of date.
pub extern "C" fn compile_and_call(function: Value, count: usize, a: Value, b: Value, c: Value, rest: Value) -> Value {
    let entry = Entry::of(function);
    serve(entry.state(), |machine| machine.compile_entry(entry));
    // SAFETY: An entry's code takes these arguments.
    let code = unsafe { std::mem::transmute::<u64, Generic>(entry.code()) };
    code(function, count, a, b, c, rest)
}

extern "C" fn look_up(function: Value, count: usize, a: Value, b: Value, _: Value, _: Value) -> Value {
    serve(Entry::of(function).state(), |machine| {
        let (own, default) = (function.target().get(1), if count == 2 { b } else { Value::ABSENT });
        match count {
            1 | 2 if own.is(Tag::Keyword) => primitives::get(machine, [a, own, default]),
            1 | 2 if own.is_vector() => primitives::nth(machine, [own, a, default]),
            1 | 2 => primitives::get(machine, [own, a, default]),
            _ => Err(error!(Arity, "{} takes 1 or 2 arguments, and was given {count}", machine.brief(own))),
        }
    })
}
