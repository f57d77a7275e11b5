//! Operations that move through the selects and phis that choose their operands.

use raddle_ir::Opcode::*;
use raddle_ir::{Block, Function, Inst, Type, Value, eval};
use smallvec::{SmallVec, smallvec};

use super::Combiner;

/// The most predecessors of a phi that is built anew.
const MAX_INCOMING: usize = 64;
/// The most phis that are passed to find the start of a block's code.
const MAX_PHIS: usize = 64;

/// The most phis and selects that a value is followed through.
const MAX_WEB: usize = 16;

type Incoming = SmallVec<[(Block, Value); 4]>;

/// An operation on constants and on one choice between constants is a choice between its results.
#[inline]
pub(super) fn through_choice(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let operands = &inst.args[..inst.opcode.arity()];
    let mut open = operands.iter().filter(|&&operand| code.opcode(operand) != Const);
    let (Some(&choice), None) = (open.next(), open.next()) else { return through_two_selects(code, inst) };
    let (from, chosen) = (code.ty(operands[0]), code.inst(choice));
    let result = |code: &mut Combiner, bits: u128| {
        let operand = |index| operands.get(index).map_or(0, |&operand| code.as_constant(operand).unwrap_or(bits));
        let bits = eval::evaluate(&inst, from, [operand(0), operand(1), operand(2)])?;
        Some(code.constant(inst.ty, bits))
    };
    let (condition, arms) = match chosen.opcode {
        _ if inst.opcode == Freeze || inst.ty.is_pointer() => return None,
        Select => (chosen.args[0], [code.as_constant(chosen.args[1])?, code.as_constant(chosen.args[2])?]),
        ZExt if code.ty(chosen.args[0]) == Type::I1 => (chosen.args[0], [1, 0]),
        SExt if code.ty(chosen.args[0]) == Type::I1 => (chosen.args[0], [chosen.ty.mask(), 0]),
        _ if chosen.ty == Type::I1 && matches!(inst.opcode, UiToFp | SiToFp) => (choice, [1, 0]),
        Phi if code.has_one_use(choice) && code.targets(choice).len() <= MAX_INCOMING => {
            code.operands(choice).all(|operand| code.opcode(operand) == Const).then_some(())?;
            let mut incoming = Incoming::from_iter(code.incoming(choice));
            for (_, value) in &mut incoming {
                *value = result(code, code.as_constant(*value)?)?;
            }
            return Some(phi_beside(code, choice, inst.ty, &incoming));
        }
        _ => return None,
    };
    let (if_true, if_false) = (result(code, arms[0])?, result(code, arms[1])?);
    Some(code.select(condition, if_true, if_false))
}

/// The same for two selects of constants on one condition.
#[inline]
fn through_two_selects(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    let condition =
        code.source(x, Select).filter(|&it| inst.opcode.arity() == 2 && code.source(y, Select) == Some(it))?;
    let result = |arm| {
        let [a, b] = [x, y].map(|select| code.as_constant(code.operand(select, arm)));
        eval::evaluate(&inst, code.ty(x), [a?, b?, 0])
    };
    let [if_true, if_false] = [result(1)?, result(2)?].map(|bits| code.constant(inst.ty, bits));
    Some(code.select(condition, if_true, if_false))
}

/// In `x = c ? i : x` around a loop, the old `x` is chosen only if it was always chosen, provided that `c` never
/// changes. So it still has its first value, and need not be carried around the loop. Broadcasting indexes so.
pub(super) fn unchanged_arm(code: &mut Combiner, mut inst: Inst) -> Option<Value> {
    let condition = inst.args[0];
    let is_fixed = |value| matches!(code.opcode(value), Param | Const);
    let arm = [2, 1].into_iter().find(|&arm| code.opcode(inst.args[arm]) == Phi)?;
    (is_fixed(condition) || code.opcode(condition) == ICmp && code.operands(condition).all(is_fixed)).then_some(())?;
    let is_same = |other| other == condition || code.opcode(other) == ICmp && code.inst(other) == code.inst(condition);
    let (mut web, mut first): (SmallVec<[Value; 8]>, _) = (smallvec![inst.args[arm]], None);
    for index in 0..MAX_WEB {
        let Some(&member) = web.get(index) else {
            inst.args[arm] = first?;
            return Some(code.build(inst));
        };
        let inputs = match code.opcode(member) {
            Phi if code.targets(member).len() <= MAX_WEB => 0..code.targets(member).len(),
            Select if is_same(code.operand(member, 0)) => arm..arm + 1,
            _ if is_fixed(member) && first.replace(member).is_none() => continue,
            _ => return None,
        };
        for input in inputs.map(|index| code.operand(member, index)) {
            if !web.contains(&input) {
                web.push(input);
            }
        }
    }
    None
}

/// A phi of extensions is the extension of a narrow phi.
pub(super) fn narrow_phi(code: &mut Combiner, phi: Value) -> Option<Value> {
    let ty = Some(code.ty(phi)).filter(|ty| ty.is_int() && code.targets(phi).len() <= MAX_INCOMING)?;
    let (extension, narrow) = code.operands(phi).find_map(|operand| code.extension(operand))?;
    // A predicate costs no register, so that pays even if the extensions stay for other uses.
    if narrow != Type::I1 && !code.operands(phi).all(|operand| code.is_free(operand)) {
        return None;
    }
    let mut incoming = Incoming::from_iter(code.incoming(phi));
    for (_, value) in &mut incoming {
        *value = code.unextended(*value, extension, narrow)?;
    }
    let next = code.insts(code.block_of(phi)?).take(MAX_PHIS).find(|&value| code.opcode(value) != Phi)?;
    let narrow = phi_beside(code, phi, narrow, &incoming);
    code.go_before(next);
    Some(code.cast(extension, narrow, ty))
}

fn phi_beside(code: &mut Combiner, model: Value, ty: Type, incoming: &Incoming) -> Value {
    let (block, origin) = (code.block_of(model).expect("a phi stands in a block"), Function::origin(code, model));
    let phi = code.add_phi(block, ty, origin);
    code.set_incoming(phi, incoming);
    phi
}
