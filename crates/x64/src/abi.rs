//! Where the flat values of a signature travel, by the System V ABI. A front end has already classified its structs.

use raddle_base::{Position, Result, bail};
use raddle_ir::{Layout, ParamFlags, Passing, Signature, Type};
use smallvec::SmallVec;

use crate::registers::{ARGUMENTS, FLOAT_ARGUMENTS, RESULTS, Register};

#[derive(Clone, Copy)]
pub enum Way {
    Register(Register),
    /// The halves of a wide integer.
    Pair([Register; 2]),
    /// At this offset among the arguments on the stack.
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
    let mut plan = Plan::default();
    for param in &signature.params {
        for ty in param.types() {
            let way = match param.passing {
                Passing::ByValue { layout, .. } => Way::Copy(plan.stack(layout)?, layout.size as u32),
                _ => match plan.register(ty, &ARGUMENTS) {
                    Some(way) => way,
                    None => {
                        Way::Stack(plan.stack(Layout { size: ty.layout().size.max(ty.lanes().into()), ..ty.layout() })?)
                    }
                },
            };
            plan.ways.push((way, param.flags));
        }
    }
    Ok(plan)
}

pub fn results(signature: &Signature) -> Result<Plan> {
    let mut plan = Plan::default();
    let Some(result) = &signature.result else { return Ok(plan) };
    for ty in result.types() {
        let Some(way) = plan.register(ty, &RESULTS).or((ty == Type::F80 && result.len() <= 2).then_some(Way::X87))
        else {
            bail!(Position::NONE, "this result does not fit the registers of x86-64: return it through a pointer")
        };
        plan.ways.push((way, result.flags));
    }
    Ok(plan)
}

impl Plan {
    fn register(&mut self, ty: Type, general: &[Register]) -> Option<Way> {
        if ty == Type::F80 || ty.store_size().max(ty.lanes()) > 16 {
            None
        } else if ty.is_float() || ty.is_vector() {
            let number = Some(self.floats).filter(|&number| number < FLOAT_ARGUMENTS)?;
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
