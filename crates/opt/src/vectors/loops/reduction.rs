//! Reductions: a phi into which each iteration folds some values, always by one associative operation.
//!
//! Each lane folds its own share, and the shares meet after the loop. So no other code may see a partial result.

use raddle_analysis::LoopShape;
use raddle_base::View;
use raddle_ir::{Builder, Flags, Function, Opcode, Value};

use super::Refusal;

pub struct Reduction {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
    /// How the shares are combined.
    opcode: Opcode,
    flags: Flags,
}

impl Reduction {
    pub fn of(function: &Function, shape: &LoopShape, phi: Value) -> Result<Self, Refusal> {
        use Opcode::*;
        const CARRIED: Refusal = "an iteration needs a value of the one before";
        let ((start, next), mut chain) = (shape.start_and_next(function, phi), View::from_iter([phi]));
        let (mut combiner, mut flags) = (None, Flags::FAST);
        for value in shape.insts(function).filter(|&value| value != phi) {
            let (inst, is_link) = (function.inst(value), |index| chain.contains(function.operand(value, index)));
            let links = function.operands(value).filter(|&operand| chain.contains(operand)).count();
            let opcode = match inst.opcode {
                _ if links == 0 => continue,
                Phi if links == function.operands(value).len() && function.block_of(value) != Some(shape.header) => {
                    None
                }
                Select if is_link(1) && is_link(2) && links == 2 => None,
                Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul if links == 1 => Some(inst.opcode),
                Sub | FSub if links == 1 && is_link(0) => Some(if inst.opcode == Sub { Add } else { FAdd }),
                _ => return Err(CARRIED),
            };
            if let Some(opcode) = opcode {
                flags = flags & inst.flags;
                (*combiner.get_or_insert(opcode) == opcode).then_some(()).ok_or(CARRIED)?;
            }
            chain.insert(value);
        }
        let is_passed_on = |other| other != phi && chain.contains(shape.start_and_next(function, other).1);
        let is_closed = chain.contains(next) && !function.phis(shape.header).any(is_passed_on);
        let opcode = combiner.filter(|_| is_closed).ok_or(CARRIED)?;
        match function.ty(phi).is_float() {
            true if !flags.contains(Flags::REASSOCIATE) => {
                Err("to sum floats in another order would change the result")
            }
            is_float => Ok(Self { phi, start, next, opcode, flags: Flags::REASSOCIATE.when(is_float) }),
        }
    }

    /// What each lane starts with.
    pub fn neutral(&self, builder: &mut Builder) -> Value {
        let ty = builder.ty(self.phi);
        match (self.opcode, ty.kind()) {
            (Opcode::Add | Opcode::Xor, _) => builder.constant(ty, 0),
            (Opcode::Mul, _) => builder.constant(ty, 1),
            (Opcode::FAdd, _) => builder.constant(ty, ty.sign_bit()),
            (Opcode::FMul, raddle_ir::Kind::Float(kind)) => builder.constant(ty, kind.power_of_two(0)),
            // To fold it in many times changes nothing.
            _ => self.start,
        }
    }

    /// The result, from the shares of all lanes.
    pub fn finish(&self, builder: &mut Builder, mut shares: Value) -> Value {
        while builder.ty(shares).is_vector() {
            let (ty, half) = (builder.ty(shares).element(), builder.ty(shares).lanes() / 2);
            let [low, high] = [0, half].map(|first| {
                let lanes = Vec::from_iter((first..first + half).map(|lane| builder.lane(shares, lane)));
                if half == 1 { lanes[0] } else { builder.vector(ty.vector(half), &lanes) }
            });
            shares = builder.binary_with(self.opcode, self.flags, low, high);
        }
        builder.binary_with(self.opcode, self.flags, self.start, shares)
    }
}
