//! A function's names, and the rows of its frame.
//!
//! PTX has a register for nearly every instruction, and a row is 256 bytes. To keep frames in the cache, a register
//! that is written and then read within one basic block gives its row back after its last use.

use raddle_base::{Table, id};
use rustc_hash::FxHashMap;

use crate::code::Slots;
use crate::lanes::Slot;
use crate::syntax::Variable;
use crate::types::{Space, Type};

id!(pub(super) ScopeId, "scope");
id!(pub(super) RegisterId, "register");

/// What a name in a function stands for.
#[derive(Clone, Copy)]
pub(super) enum Entity<'a> {
    Register(RegisterId),
    /// A `.param` variable of a call or a function, kept in rows of eight bytes each.
    Parameter(RegisterId),
    /// A kernel's parameter, at this offset.
    Argument(usize),
    /// A variable in memory, whose address is in this slot.
    Placed(Slot, Space),
    /// The number of a basic block.
    Label(u32),
    Targets(&'a [&'a str]),
}

pub(super) struct Register {
    pub ty: Type,
    pub bytes: usize,
    rows: usize,
    slots: Slots,
    reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Unused,
    /// Within one basic block, up to an instruction.
    Block {
        block: u32,
        last: u32,
    },
    Function,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    /// Its old value is never seen again.
    Overwrite,
}

struct Scope<'a> {
    parent: ScopeId,
    names: FxHashMap<&'a str, Entity<'a>>,
    /// Declarations such as `%r<100>`, whose registers are made when they are first named.
    ranges: FxHashMap<&'a str, &'a Variable>,
}

#[derive(Default)]
pub(super) struct Scopes<'a> {
    scopes: Table<ScopeId, Scope<'a>>,
    pub registers: Table<RegisterId, Register>,
    /// The size of the frame so far.
    pub rows: usize,
    free: Vec<Slot>,
    /// The temporaries and the short-lived registers of the current instruction.
    temporaries: Vec<Slot>,
    touched: Vec<RegisterId>,
    carry: Option<Slot>,
}

impl<'a> Scopes<'a> {
    pub fn open(&mut self, parent: ScopeId) -> ScopeId {
        self.scopes.push(Scope { parent, names: FxHashMap::default(), ranges: FxHashMap::default() })
    }

    pub fn parent(&self, scope: ScopeId) -> ScopeId {
        self.scopes[scope].parent
    }

    pub fn bind(&mut self, scope: ScopeId, name: &'a str, entity: Entity<'a>) {
        self.scopes[scope].names.insert(name, entity);
    }

    /// Declares a `.reg` or `.param` variable.
    pub fn declare(&mut self, scope: ScopeId, variable: &'a Variable) {
        if variable.range.is_some() {
            self.scopes[scope].ranges.insert(&variable.name, variable);
        } else {
            self.create(scope, &variable.name, variable);
        }
    }

    fn create(&mut self, scope: ScopeId, name: &'a str, variable: &Variable) -> Entity<'a> {
        let is_parameter = variable.space == Space::Parameter;
        let rows =
            if is_parameter { variable.size.div_ceil(8) } else { variable.lanes * variable.ty.bytes().div_ceil(8) };
        let register =
            Register { ty: variable.ty, bytes: variable.size, rows, slots: Slots::new(), reach: Reach::Unused };
        let id = self.registers.push(register);
        let entity = if is_parameter { Entity::Parameter(id) } else { Entity::Register(id) };
        self.bind(scope, name, entity);
        entity
    }

    pub fn find(&mut self, mut scope: ScopeId, name: &'a str) -> Option<Entity<'a>> {
        let digits = name.trim_end_matches(|c: char| c.is_ascii_digit()).len()..name.len();
        while let Some(Scope { parent, names, ranges }) = self.scopes.get(scope) {
            if let Some(&entity) = names.get(name) {
                return Some(entity);
            }
            let range = digits.clone().map(|at| name.split_at(at)).find_map(|(stem, number)| {
                ranges.get(stem).filter(|variable| number.parse().is_ok_and(|number| Some(number) < variable.range))
            });
            if let Some(&variable) = range {
                return Some(self.create(scope, name, variable));
            }
            scope = *parent;
        }
        None
    }

    /// Notes, before any decoding, that an instruction of a basic block has this name in it.
    pub fn mention(&mut self, scope: ScopeId, name: &'a str, block: u32, instruction: u32) {
        if let Some(Entity::Register(id) | Entity::Parameter(id)) = self.find(scope, name) {
            let reach = &mut self.registers[id].reach;
            *reach = match *reach {
                Reach::Block { block: other, .. } if other != block => Reach::Function,
                Reach::Unused | Reach::Block { .. } => Reach::Block { block, last: instruction },
                Reach::Function => Reach::Function,
            };
        }
    }

    /// A register's rows. Its first use decides whether it shares them.
    pub fn slots(&mut self, id: RegisterId, usage: Use) -> Slots {
        if self.registers[id].slots.is_empty() {
            if usage == Use::Read {
                self.registers[id].reach = Reach::Function;
            }
            let Register { rows, reach, .. } = self.registers[id];
            let row = |_| if reach == Reach::Function { self.fresh() } else { self.recycled() };
            self.registers[id].slots = (0..rows).map(row).collect();
        }
        self.touched.push(id);
        self.registers[id].slots.clone()
    }

    /// A row of its own, for the whole function.
    pub fn fresh(&mut self) -> Slot {
        self.rows += 1;
        Slot::register(self.rows - 1)
    }

    fn recycled(&mut self) -> Slot {
        self.free.pop().unwrap_or_else(|| self.fresh())
    }

    pub fn temporary(&mut self) -> Slot {
        let slot = self.recycled();
        self.temporaries.push(slot);
        slot
    }

    pub fn carry(&mut self) -> Slot {
        let carry = self.carry.unwrap_or_else(|| self.fresh());
        *self.carry.insert(carry)
    }

    /// Takes back the rows that this instruction was the last to need.
    pub fn finish(&mut self, instruction: u32) {
        self.free.append(&mut self.temporaries);
        for id in self.touched.drain(..) {
            let register = &mut self.registers[id];
            if matches!(register.reach, Reach::Block { last, .. } if last == instruction) {
                self.free.extend(register.slots.drain(..));
            }
        }
    }
}
