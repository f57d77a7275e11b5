//! Calls, intrinsics, and both ends of a function.

use raddle_base::{Id, Position, Result, bail};
use raddle_ir::{Block, Layout, Opcode, ParamFlags, Signature, Type, Value, intrinsics};
use smallvec::SmallVec;

use super::addresses::STACK_ALIGN;
use super::operands::Extension;
use super::{Selector, into, is_large, out_of};
use crate::abi::{self, Plan, Way};
use crate::machine::{Action, Address, Base, Callee, Op, Operand, Transfer, Virtual};
use crate::registers::{ARGUMENTS, FLOAT_ARGUMENTS, RAX, RBP, RSP, SCRATCH};
use crate::runtime;

type Transfers = SmallVec<[Transfer; 8]>;

/// Where a variadic function stores the general registers that may hold arguments, and then those of SSE.
pub const SAVED_ARGUMENTS: Layout =
    Layout { size: 8 * ARGUMENTS.len() as u64 + 16 * FLOAT_ARGUMENTS as u64, align: 16 };
const VA_LIST_SIZE: u32 = 24;

impl Selector<'_> {
    pub(super) fn enter(&mut self) -> Result<()> {
        let (function, mut after) = (self.function, Transfers::new());
        let plan = abi::arguments(&function.signature)?;
        let ways = function.params().zip(&plan.ways).filter(|(param, _)| self.tables.needed.contains(*param));
        let needed = SmallVec::<[_; 8]>::from_iter(ways.map(|(param, &(way, _))| (param, way)));
        for &(param, way) in &needed {
            let own = self.own(param);
            self.receive(own, function.ty(param), way, &mut after);
        }
        after.extend(self.result_room.map(|room| out_of(ARGUMENTS[0], room.into())));
        self.pin(&[], Action::Enter(self.saved_arguments), &after, 0);
        for (param, way) in needed {
            let (own, incoming) = (Virtual::new(param.index()), Address::of(Base::Incoming));
            match way {
                Way::Stack(offset) => self.load(own, function.ty(param), incoming.plus(offset)),
                Way::Copy(offset, _) => {
                    let address = Operand::Address(self.code.addresses.push(incoming.plus(offset)));
                    self.push(Op::Move, 8, own, address, Operand::None);
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn give_back(&mut self, values: &[Value]) -> Result<()> {
        let plan = abi::results(&self.function.signature);
        let mut before = self.send(values, &plan, self.result_room.map_or(Base::Outgoing, Base::Virtual));
        before.extend(self.result_room.map(|room| into(RAX, room.into())));
        before.extend(self.result_pointer().map(|pointer| into(RAX, self.operand(pointer))));
        let long = values.iter().zip(&plan.ways).filter(|(_, way)| matches!(way.0, Way::X87));
        long.rev().for_each(|(&value, _)| self.push_value(value));
        self.pin(&before, Action::Return, &[], 0);
        Ok(())
    }

    /// The parameter that says where the result goes, if nothing else is returned. The ABI then wants it back.
    fn result_pointer(&self) -> Option<Value> {
        let signature = &self.function.signature;
        (signature.params.first()?.flags.contains(ParamFlags::STRUCT_RETURN) && signature.result.is_none())
            .then_some(Value(0))
    }

    /// The call that a block ends in, if the function can leave its frame first and jump.
    pub(super) fn tail_call(&self, block: Block) -> Option<Value> {
        let (function, own) = (self.function, &self.function.signature);
        let call = function.previous(function.terminator(block)).filter(|&it| function.opcode(it) == Opcode::Call)?;
        let is_bare = !self.has_locals && self.saved_arguments.is_none() && !self.code.frame.is_entered_twice;
        let results = (is_bare && self.context.options.optimizes).then(|| self.returned_from(block))??;
        let signature = &function.callee(call).signature;
        let extension =
            |it: &Signature| Some(it.result.as_ref()?.flags & (ParamFlags::SIGN_EXTEND | ParamFlags::ZERO_EXTEND));
        let passes_on = match results[..] {
            [] => self.result_pointer().is_none() && signature.result_types().all(|ty| ty != Type::F80),
            [only] => only == call && extension(signature) == extension(own),
            _ => false,
        };
        (passes_on && abi::results(signature).bytes == 0 && abi::arguments(signature).ok()?.bytes == 0).then_some(call)
    }

    pub(super) fn call(&mut self, is_tail: bool) -> Result<()> {
        let (function, call) = (self.function, self.at);
        let arguments = SmallVec::<[_; 8]>::from_iter(function.arguments(call));
        let (callee, pointer) = match function.direct_callee(call) {
            Some(symbol) => (Callee::Symbol(symbol), None),
            None => (Callee::Indirect, function.operands(call).next_back()),
        };
        let action = if is_tail { Action::TailCall(callee) } else { Action::Call(callee) };
        self.invoke(&function.callee(call).signature, &arguments, pointer, action)
    }

    /// Calls a function of the C library or of the run time, for the value at hand.
    pub(super) fn runtime_call(&mut self, name: String, arguments: &[Value]) -> Result<()> {
        let types = SmallVec::<[_; 4]>::from_iter(arguments.iter().map(|&argument| self.function.ty(argument)));
        let result = Some(self.function.ty(self.at)).filter(|&ty| ty != Type::VOID);
        let action = Action::Call(Callee::Runtime(name.into()));
        self.invoke(&Signature::of(&types, result.as_slice()), arguments, None, action)
    }

    fn invoke(
        &mut self,
        signature: &Signature,
        values: &[Value],
        pointer: Option<Value>,
        action: Action,
    ) -> Result<()> {
        let (plan, results) = (abi::arguments(signature)?, abi::results(signature));
        let (mut before, mut after) = (self.send(values, &plan, Base::Outgoing), Transfers::new());
        let room = results.room().map(|layout| Address::of(Base::Slot(self.slot(layout))));
        before.extend(room.map(|room| into(ARGUMENTS[0], Operand::Address(self.code.addresses.push(room)))));
        // A callee with no prototype may be variadic too.
        if signature.variadic_from.is_some() || (plan.floats > 0 && !self.knows_callee(&action)) {
            before.push(into(RAX, Operand::Small(plan.floats.into())));
        }
        before.extend(pointer.map(|pointer| into(SCRATCH, self.operand(pointer))));
        if let Action::TailCall(_) = action {
            self.pin(&before, action, &[], 0);
            return Ok(());
        }
        self.code.frame.makes_calls = true;
        self.code.frame.outgoing = self.code.frame.outgoing.max(plan.bytes.into());
        if plan.align > STACK_ALIGN {
            let frame = &mut self.code.frame;
            (frame.outgoing_align, frame.is_dynamic, frame.has_frame_pointer) =
                (plan.align.max(frame.outgoing_align), true, true);
        }
        let first = self.results_of(self.at);
        let results = signature.result_types().zip(&results.ways).zip((first.0..).map(Virtual));
        if self.tables.needed.contains(self.at) {
            results.clone().for_each(|((ty, way), own)| self.receive(own, ty, way.0, &mut after));
        }
        self.pin(&before, action, &after, 0);
        for ((ty, &(way, _)), own) in results {
            match (way, room) {
                (Way::X87, _) => {
                    let home = self.home_of(own, ty);
                    self.pop_x87(ty, home);
                }
                (Way::Stack(offset), Some(room)) if self.tables.needed.contains(self.at) => {
                    self.load(own, ty, room.plus(offset))
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn knows_callee(&self, action: &Action) -> bool {
        match action {
            Action::Call(Callee::Symbol(symbol)) | Action::TailCall(Callee::Symbol(symbol)) => {
                self.context.symbols[*symbol].function().is_some_and(|info| !info.signature.params.is_empty())
            }
            _ => matches!(action, Action::Call(Callee::Runtime(_))),
        }
    }

    /// Stores the values that go in the memory at `base`, and gives the moves for those that go in registers.
    fn send(&mut self, values: &[Value], plan: &Plan, base: Base) -> Transfers {
        let (mut transfers, outgoing) = (Transfers::new(), Address::of(base));
        for (&value, &(way, flags)) in values.iter().zip(&plan.ways) {
            let ty = self.function.ty(value);
            let extended =
                flags.intersects(ParamFlags::SIGN_EXTEND | ParamFlags::ZERO_EXTEND) && ty.is_int() && ty.bits() < 32;
            let extension = Extension::signed_if(flags.contains(ParamFlags::SIGN_EXTEND));
            let extended = extended.then(|| self.extended(value, extension, 4));
            match (way, extended) {
                (Way::Register(register), Some(operand)) => transfers.push(into(register, operand)),
                (Way::Register(register), _) if !is_large(ty) => transfers.push(into(register, self.operand(value))),
                (Way::Stack(offset), Some(operand)) => {
                    let memory = self.memory(outgoing.plus(offset));
                    self.act(Op::Store, 4, memory, operand);
                }
                (Way::Stack(offset), None) => self.store(outgoing.plus(offset), value),
                (Way::Copy(offset, size), _) => {
                    let source = self.address(value);
                    self.copy(outgoing.plus(offset), source, size);
                }
                (way, _) => {
                    let home = self.home(value);
                    transfers.extend(way.pieces().map(|(register, at)| into(register, self.memory(home.plus(at)))));
                }
            }
        }
        transfers
    }

    /// Adds the moves for a value that comes in registers.
    fn receive(&mut self, own: Virtual, ty: Type, way: Way, transfers: &mut Transfers) {
        for (register, offset) in way.pieces() {
            let home = is_large(ty).then(|| self.home_of(own, ty).plus(offset));
            transfers.push(out_of(register, home.map_or(own.into(), |home| self.memory(home))));
        }
    }

    pub(super) fn intrinsic(&mut self) -> Result<()> {
        let (function, name) = (self.function, self.function.intrinsic_name(self.at).expect("the opcode says so"));
        let (operands, ty) = (SmallVec::<[_; 4]>::from_iter(function.operands(self.at)), function.ty(self.at));
        let stem = name.split('.').nth(1).unwrap_or_default();
        let constant = |index: usize| function.as_constant(*operands.get(index)?);
        let are_pointers = operands.iter().all(|&operand| function.ty(operand).is_pointer());
        match (stem, &operands[..], ty) {
            _ if name == intrinsics::UNLIKELY => {}
            _ if name == intrinsics::INVOKE => {
                bail!(Position::NONE, "`invoke` is not supported; if nothing throws, put `lower-invoke` in -fpasses")
            }
            ("va_end" | "prefetch", _, Type::VOID) => {}
            ("trap", [], Type::VOID) => self.fixed(&[], &[0x0f, 0x0b], None, 0),
            ("debugtrap", [], Type::VOID) => self.fixed(&[], &[0xcc], None, 0),
            ("stacksave", [], Type::PTR) => self.fixed(&[], &[], Some(RSP), 0),
            ("stackrestore", &[top], Type::VOID) if are_pointers => {
                let top = self.operand(top);
                self.fixed(&[(RSP, top)], &[], None, 0);
            }
            ("va_start", &[list], Type::VOID) if are_pointers => self.start_arguments(list)?,
            ("va_copy", &[to, from], Type::VOID) if are_pointers => {
                let [to, from] = [to, from].map(|pointer| self.address(pointer));
                self.copy(to, from, VA_LIST_SIZE);
            }
            ("frameaddress" | "returnaddress", [_], Type::PTR) if constant(0).is_some_and(|depth| depth < 256) => {
                self.walk_frames(constant(0).unwrap_or(0) as usize, stem == "returnaddress")
            }
            // What `lower-constant-intrinsics` has not answered gets the answer that is always right.
            ("is", _, Type::I1) => self.define(Op::Move, 4, Operand::Small(0), Operand::None),
            ("objectsize", _, Type::I32 | Type::I64) => {
                self.define(Op::Move, 8, Operand::Small(-i32::from(constant(1) == Some(0))), Operand::None)
            }
            _ => match operands.first().and_then(|&first| runtime::intrinsic(stem, function.ty(first))) {
                Some(name) => self.runtime_call(name, &operands)?,
                None => bail!(Position::NONE, "x86-64 has no intrinsic `{}`", name.escape_debug()),
            },
        }
        Ok(())
    }

    fn start_arguments(&mut self, list: Value) -> Result<()> {
        let Some(saved) = self.saved_arguments else { bail!(Position::NONE, "`va_start` needs a variadic function") };
        let (plan, list) = (abi::arguments(&self.function.signature)?, self.address(list));
        let [stack, saved] = [Address::of(Base::Incoming).plus(plan.bytes), Address::of(Base::Slot(saved))]
            .map(|address| Operand::Address(self.code.addresses.push(address)));
        let [integers, floats] = [8 * plan.integers, 8 * ARGUMENTS.len() + 16 * usize::from(plan.floats)]
            .map(|offset| Operand::Small(offset as i32));
        for (offset, size, operand) in [(0, 4, integers), (4, 4, floats), (8, 8, stack), (16, 8, saved)] {
            let (operand, field) = (self.simplified(operand), self.memory(list.plus(offset)));
            self.act(Op::Store, size, field, operand);
        }
        Ok(())
    }

    fn walk_frames(&mut self, depth: usize, wants_return_address: bool) {
        self.code.frame.has_frame_pointer = true;
        let mut frame = self.code.is_float.push(false);
        self.pin(&[], Action::Nothing, &[out_of(RBP, frame.into())], 0);
        for offset in std::iter::repeat_n(0, depth).chain(wants_return_address.then_some(8)) {
            let word = self.memory(Address::of(Base::Virtual(frame)).plus(offset));
            frame = self.in_register(word, false);
        }
        self.define(Op::Move, 8, frame.into(), Operand::None);
    }
}
