//! Where the flat values of a signature travel, by the System V ABI. A front end has already classified its structs.
//!
//! IR may have a result that the registers cannot hold. As with LLVM, its caller then passes the address of some room
//! for it as a first argument, and gets that address back.

use raddle_base::{Position, Result, bail};
use raddle_ir::{Layout, Param, ParamFlags, Passing, Signature, Type};
use smallvec::SmallVec;

use crate::registers::{ARGUMENTS, FLOAT_ARGUMENTS, FLOAT_RESULTS, RESULTS, Register};

#[derive(Clone, Copy)]
pub enum Way {
    Register(Register),
    /// The halves of a wide integer.
    Pair([Register; 2]),
    /// At this offset among the arguments on the stack, or in the room for a result.
    Stack(u32),
    /// The same, as a copy of so many bytes that the value points to.
    Copy(u32, u32),
    /// On the stack of the x87.
    X87,
}

/// What a list of values takes.
#[derive(Default)]
pub struct Plan {
    /// Each with the attributes that say how it is extended.
    pub ways: SmallVec<[(Way, ParamFlags); 8]>,
    pub integers: usize,
    pub floats: u8,
    pub bytes: u32,
    /// The greatest alignment among those on the stack.
    pub align: u32,
}

pub fn arguments(signature: &Signature) -> Result<Plan> {
    let mut plan = Plan { integers: results(signature).room().is_some().into(), ..Plan::default() };
    for param in &signature.params {
        for ty in param.types() {
            let way = match param.passing {
                Passing::ByValue { layout, .. } => Way::Copy(plan.stack(layout)?, layout.size as u32),
                _ => match plan.register(ty, &ARGUMENTS, FLOAT_ARGUMENTS) {
                    Some(way) => way,
                    None => Way::Stack(
                        plan.stack(Layout { size: ty.layout().size.max(bytes_held(ty).into()), ..ty.layout() })?,
                    ),
                },
            };
            plan.ways.push((way, param.flags));
        }
    }
    Ok(plan)
}

pub fn results(signature: &Signature) -> Plan {
    let mut plan = Plan::default();
    let Some(result) = &signature.result else { return plan };
    for ty in result.types() {
        let on_x87 = (ty == Type::F80 && result.len() <= 2).then_some(Way::X87);
        let Some(way) = plan.register(ty, &RESULTS, FLOAT_RESULTS).or(on_x87) else { return in_memory(result) };
        plan.ways.push((way, result.flags));
    }
    plan
}

/// A result lies as in any memory, but that a vector of odd lanes is spread out, and pushes on what follows it.
#[cold]
fn in_memory(result: &Param) -> Plan {
    let fields = if let Passing::Aggregate(aggregate) = &result.passing { &aggregate.fields[..] } else { &[] };
    let mut plan = Plan { align: 16, ..Plan::default() };
    for (index, ty) in result.types().enumerate() {
        let offset = fields.get(index).map_or(0, |field| field.offset as u32).max(plan.bytes);
        plan.ways.push((Way::Stack(offset), ParamFlags::NONE));
        plan.bytes = offset + bytes_held(ty);
    }
    plan.bytes = plan.bytes.max(result.layout().size as u32);
    plan
}

/// The bytes that a value takes in its home. Each lane has a power of two.
pub fn bytes_held(ty: Type) -> u32 {
    if ty == Type::F80 { 10 } else { ty.lanes() * ty.element().store_size().next_power_of_two() }
}

impl Plan {
    /// The memory that a result takes, if it is not in registers.
    pub fn room(&self) -> Option<Layout> {
        (self.bytes > 0).then(|| Layout { size: self.bytes.into(), align: self.align })
    }

    fn register(&mut self, ty: Type, general: &[Register], floats: u8) -> Option<Way> {
        if ty == Type::F80 || (ty.is_vector() && bytes_held(ty) > 16) {
            None
        } else if ty.is_float() || ty.is_vector() {
            let number = Some(self.floats).filter(|&number| number < floats)?;
            self.floats += 1;
            Some(Way::Register(Register::float(number)))
        } else {
            let taken = general.get(self.integers..self.integers + ty.store_size().div_ceil(8) as usize)?;
            self.integers += taken.len();
            Some(if let [low, high] = *taken { Way::Pair([low, high]) } else { Way::Register(taken[0]) })
        }
    }

    fn stack(&mut self, layout: Layout) -> Result<u32> {
        self.align = self.align.max(layout.align);
        let offset = u64::from(self.bytes).next_multiple_of(layout.align.max(8).into());
        match offset + layout.size.next_multiple_of(8) {
            end @ ..0x4000_0000 => self.bytes = end as u32,
            _ => bail!(Position::NONE, "these arguments take more than a gigabyte of stack"),
        }
        Ok(offset as u32)
    }
}

impl Way {
    /// Its registers, each with the offset in the value that it starts at.
    pub fn pieces(self) -> impl Iterator<Item = (Register, u32)> {
        let registers = match self {
            Self::Register(only) => [Some(only), None],
            Self::Pair(both) => both.map(Some),
            _ => [None; 2],
        };
        registers.into_iter().flatten().zip([0, 8])
    }
}
