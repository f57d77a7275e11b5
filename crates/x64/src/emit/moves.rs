//! Finds operands, and moves them: one by one, or many at once.

use smallvec::SmallVec;

use super::Emitter;
use super::encode::{Form, Memory, Place};
use crate::allocate::Home;
use crate::machine::{Address, Arithmetic, Base, Operand, Transfer, Virtual};
use crate::registers::{FLOAT_SCRATCH, RAX, RSP, Register, SCRATCH};

/// One of several moves. Sixteen bytes go between a slot and a register of SSE, and otherwise as many as the value has.
#[derive(Clone, Copy)]
struct Move {
    to: Place,
    from: Place,
    size: u8,
}

impl Emitter<'_> {
    #[inline]
    pub(super) fn home(&self, value: Virtual) -> Place {
        match self.assignment.homes[value] {
            Home::Register(register) => Place::Register(register),
            Home::Word(word) => Place::Memory(self.frame.word(word)),
            Home::Nowhere => unreachable!("{value} is used, and never defined"),
        }
    }

    /// An address may take the scratch register, and then changes the flags.
    #[inline]
    pub(super) fn place(&mut self, operand: Operand) -> Place {
        match operand {
            Operand::Virtual(value) => self.home(value),
            Operand::Small(number) => Place::Number(number.into()),
            Operand::Large(id) => Place::Number(self.code.constants[id] as i64),
            Operand::Register(register) => Place::Register(register),
            Operand::Memory(id) => Place::Memory(self.memory(self.code.addresses[id])),
            Operand::Address(id) => Place::Address(self.memory(self.code.addresses[id])),
            _ => unreachable!("{operand:?} is no value"),
        }
    }

    #[inline]
    fn memory(&mut self, Address { base, index, shift, offset }: Address) -> Memory {
        let with_register = |(register, start): (Register, i32)| (Place::Register(register), start);
        let (base, start) = match base {
            Base::Virtual(value) => (self.home(value), 0),
            Base::Slot(slot) => with_register(self.frame.slot(slot)),
            Base::Incoming => with_register(self.frame.incoming()),
            Base::Outgoing => with_register((RSP, 0)),
            Base::Image(anchor) => return Memory::Image(anchor, offset),
        };
        let (base, index) = match (base, index.some().map(|index| self.home(index))) {
            (Place::Register(base), index) => (base, index.map(|index| self.in_register(index, SCRATCH))),
            (_, Some(index @ Place::Memory(_))) => {
                self.load(SCRATCH, index, 8);
                if shift > 0 {
                    self.encode_with(Form::sized(0xc1, 8), Register(4), SCRATCH.into(), shift.into(), 1);
                }
                self.arithmetic(Arithmetic::Add, 8, SCRATCH.into(), base);
                (SCRATCH, None)
            }
            (_, index) => (self.in_register(base, SCRATCH), index.map(|index| self.in_register(index, SCRATCH))),
        };
        Memory::At(base, index.map(|index| (index, shift)), start.wrapping_add(offset))
    }

    /// An operand's own register, or else a spare one that gets its value.
    #[inline]
    pub(super) fn in_register(&mut self, place: Place, spare: Register) -> Register {
        let Place::Register(own) = place else {
            self.load(spare, place, 8);
            return spare;
        };
        own
    }

    /// It leaves the flags alone.
    #[inline]
    pub(super) fn load(&mut self, to: Register, from: Place, size: u8) {
        let across = |opcode| Form::sized(opcode, 8).prefixed(0x66);
        match (to.is_float(), from) {
            (_, Place::Register(from)) if from == to => {}
            (false, Place::Register(from)) if from.is_float() => self.encode(across(0x0f7e), from, to.into()),
            (false, Place::Register(_) | Place::Memory(_)) => self.encode(Form::sized(0x8b, size), to, from),
            (false, Place::Address(_)) => self.encode(Form::sized(0x8d, size), to, from),
            (false, Place::Number(number @ -0x8000_0000..0)) => {
                self.encode_with(Form::sized(0xc7, 8), RAX, to.into(), number, 4)
            }
            (false, Place::Number(number)) => {
                let size = if u32::try_from(number).is_ok() { 4 } else { 8 };
                self.encode_short(0xb8, size, to);
                self.buffer.put(number as u128, size.into());
            }
            (true, Place::Register(source)) if source.is_float() => {
                self.encode(Form::float(0x28, size.max(16)), to, from)
            }
            (true, Place::Register(_)) => self.encode(across(0x0f6e), to, from),
            (true, Place::Memory(_)) => self.encode(Form::float(0x10, size), to, from),
            (true, _) => self.encode(Form::plain(0x0f57), to, to.into()),
        }
    }

    /// The same, where the flags are free.
    #[inline]
    fn set(&mut self, to: Register, from: Place, size: u8) {
        match from {
            Place::Number(0) if !to.is_float() => self.arithmetic(Arithmetic::Xor, 4, to.into(), to.into()),
            _ => self.load(to, from, size),
        }
    }

    /// Stores a register, or a number of up to 32 bits.
    #[inline]
    pub(super) fn store(&mut self, to: Memory, from: Place, size: u8) {
        match from {
            Place::Register(from) if from.is_float() => self.encode(Form::float(0x11, size), from, Place::Memory(to)),
            Place::Register(from) => self.encode(Form::sized(0x89, size), from, Place::Memory(to)),
            Place::Number(number) => {
                self.encode_with(Form::sized(0xc7, size), RAX, Place::Memory(to), number, size.min(4))
            }
            _ => unreachable!("{from:?} cannot be stored directly"),
        }
    }

    /// Gives a value's home any operand, of which so many bytes are read. `spare` may be needed on the way.
    #[inline]
    pub(super) fn assign(&mut self, to: Place, from: Place, size: u8, spare: Register) {
        match (to, from) {
            (Place::Register(to), _) => self.set(to, from, size),
            _ if to == from => {}
            (Place::Memory(to), Place::Register(_)) => self.store(to, from, size.max(8)),
            (Place::Memory(to), Place::Number(-0x8000_0000..0x8000_0000)) if size <= 8 => self.store(to, from, 8),
            (Place::Memory(to), Place::Memory(from)) if size > 8 && !spare.is_float() => {
                for offset in (0..size.into()).step_by(8) {
                    self.assign(Place::Memory(to.plus(offset)), Place::Memory(from.plus(offset)), 8, spare);
                }
            }
            (Place::Memory(to), _) if size > 8 => {
                self.load(FLOAT_SCRATCH, from, size);
                self.store(to, FLOAT_SCRATCH.into(), size);
            }
            (Place::Memory(to), _) => {
                let spare = if let Place::Memory(_) = from { spare } else { SCRATCH };
                self.load(spare, from, size);
                self.store(to, spare.into(), 8);
            }
            _ => unreachable!("{to:?} is no home"),
        }
    }

    /// Whether a transfer needs no instruction.
    pub(super) fn is_idle(&self, transfer: &Transfer) -> bool {
        match (transfer.to, transfer.from) {
            (Operand::Virtual(to), Operand::Virtual(from)) => self.assignment.homes[to] == self.assignment.homes[from],
            (_, from) => from == Operand::None,
        }
    }

    /// Reads all sources, and then writes all targets.
    pub(super) fn transfer(&mut self, transfers: &[Transfer]) {
        let (mut moves, mut constants) = (SmallVec::<[Move; 8]>::new(), SmallVec::<[Move; 8]>::new());
        for transfer in transfers.iter().filter(|transfer| transfer.from != Operand::None) {
            let (to, from) = (self.place(transfer.to), self.place(transfer.from));
            let size = match (transfer.to, transfer.from) {
                (Operand::Memory(_), Operand::Register(it)) | (Operand::Register(it), Operand::Memory(_))
                    if it.is_float() =>
                {
                    16
                }
                (Operand::Virtual(to), _) => self.code.size_of(to),
                _ => 8,
            };
            let list = if matches!(transfer.from, Operand::Virtual(_) | Operand::Register(_)) {
                &mut moves
            } else {
                &mut constants
            };
            list.extend((to != from).then_some(Move { to, from, size }));
        }
        // Each scratch register either breaks cycles, or serves moves from memory to memory, or is itself a target.
        let is_scratch_taken = transfers.iter().any(|transfer| transfer.to == Operand::Register(SCRATCH));
        let registers = match is_scratch_taken {
            true => [FLOAT_SCRATCH; 2],
            false if moves.iter().any(|it| it.size > 8 && self.code.packed_size > 0) => [FLOAT_SCRATCH, SCRATCH],
            false => [SCRATCH, FLOAT_SCRATCH],
        };
        self.move_at_once(&mut moves, registers);
        constants.into_iter().for_each(|Move { to, from, size }| self.assign(to, from, size, FLOAT_SCRATCH));
    }

    /// A move waits for those that read its target. What is left then are cycles, each of which parks one value.
    fn move_at_once(&mut self, moves: &mut [Move], [parking, spare]: [Register; 2]) {
        if let [Move { to, from, size }] = *moves {
            return self.assign(to, from, size, FLOAT_SCRATCH);
        }
        let key = |place| match place {
            Place::Register(register) => (0, register.0.into()),
            Place::Memory(Memory::At(_, _, offset)) => (1, offset),
            _ => unreachable!("a value is in a register or in the frame"),
        };
        moves.sort_unstable_by_key(|it| key(it.to));
        let writer = |it: &Move| moves.binary_search_by_key(&key(it.from), |other| key(other.to)).ok();
        let writers = SmallVec::<[_; 8]>::from_iter(moves.iter().map(writer));
        let mut readers = SmallVec::<[_; 8]>::from_elem(0_i32, moves.len());
        writers.iter().flatten().for_each(|&writer| readers[writer] += 1);
        for is_cycle in [false, true] {
            for first in 0..moves.len() {
                if readers[first] != i32::from(is_cycle) {
                    continue;
                } else if is_cycle {
                    let reader = moves.iter().zip(&writers).filter(|it| *it.1 == Some(first)).map(|it| it.0.size).max();
                    self.load(parking, moves[first].to, reader.unwrap_or(8));
                }
                let mut next = Some(first);
                while let Some(index) = next {
                    let (Move { to, from, size }, closes) = (moves[index], is_cycle && writers[index] == Some(first));
                    self.assign(to, if closes { parking.into() } else { from }, size, spare);
                    readers[index] = -1;
                    next =
                        writers[index].inspect(|&writer| readers[writer] -= 1).filter(|&writer| readers[writer] == 0);
                }
            }
        }
    }
}
