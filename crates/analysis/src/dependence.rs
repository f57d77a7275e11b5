//! Dependences between the accesses of a loop whose addresses advance evenly.

use raddle_ir::{Function, Opcode, Value};

use crate::{Alias, Aliases, Evolution, MemoryLocation, Recurrence};

/// A plain load or store whose address moves by a constant from one iteration to the next.
#[derive(Clone, Debug)]
pub struct Stream {
    /// The instruction.
    pub access: Value,
    /// Its address.
    pub address: Recurrence,
    /// The bytes that this moves by.
    pub step: i64,
    /// The bytes that it touches in one iteration.
    pub size: i64,
    /// Whether it is a store.
    pub writes: bool,
}

/// How two streams lie to each other.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Dependence {
    /// No iteration of one touches what any of the other does, or both only read.
    None,
    /// They move together, and the second is so many bytes above the first.
    Distance(i64),
    /// Only their addresses at run time can tell.
    Unknown,
}

impl Stream {
    /// The stream of an instruction in the loop of `evolution`, if it is one.
    pub fn of(function: &Function, evolution: &mut Evolution, access: Value) -> Option<Self> {
        let inst = function.inst(access);
        let ty = match inst.opcode {
            Opcode::Load => inst.ty,
            Opcode::Store => function.ty(inst.args[1]),
            _ => return None,
        };
        let address = evolution.recurrence(function, inst.args[0]).filter(|_| inst.access().is_plain())?;
        let step = address.step.as_constant().filter(|step| step.unsigned_abs() < 1 << 32)?;
        Some(Self { access, address, step, size: ty.store_size().into(), writes: inst.opcode == Opcode::Store })
    }

    /// Whether each iteration goes on just where the last has ended.
    pub fn is_consecutive(&self) -> bool {
        self.step == self.size
    }

    /// Whether the two are always a constant apart.
    pub fn moves_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.address, &other.address);
        (ours.base, &ours.start.terms, self.step) == (theirs.base, &theirs.start.terms, other.step)
    }

    /// Whether their addresses can be compared at run time.
    pub fn shares_space_with(&self, other: &Self, function: &Function) -> bool {
        function.ty(function.operand(self.access, 0)) == function.ty(function.operand(other.access, 0))
    }

    /// How `other` lies to this.
    pub fn dependence(&self, other: &Self, function: &Function, aliases: &Aliases) -> Dependence {
        if !self.writes && !other.writes {
            Dependence::None
        } else if self.moves_with(other) {
            Dependence::Distance(other.address.start.constant.wrapping_sub(self.address.start.constant))
        } else if Dependence::is_impossible(function, aliases, [self.access, other.access]) {
            Dependence::None
        } else {
            Dependence::Unknown
        }
    }

    /// Whether `other` may depend on this from a distance of at least so many iterations.
    pub fn may_precede(&self, other: &Self, iterations: i64, function: &Function, aliases: &Aliases) -> bool {
        match self.dependence(other, function, aliases) {
            Dependence::Distance(bytes) => {
                let nearest = i128::from(bytes) + i128::from(self.step * iterations);
                (self.step < 0 || nearest < self.size.into()) && (self.step > 0 || -nearest < other.size.into())
            }
            dependence => dependence == Dependence::Unknown,
        }
    }
}

impl Dependence {
    /// Whether two loads or stores lie apart, whatever the iterations.
    pub fn is_impossible(function: &Function, aliases: &Aliases, accesses: [Value; 2]) -> bool {
        let [a, b] = accesses.map(|access| function.inst(access)).map(|inst| MemoryLocation {
            pointer: inst.args[0],
            size: None,
            access: inst.access(),
        });
        aliases.across_iterations().alias(function, &a, &b) == Alias::No
    }
}
