//! The intrinsics that care about a pointer's space: those that ask for it, and matrix accesses.

use std::sync::Arc;

use raddle_ir::{AddressSpace, Callee, Function, Opcode, Param, Passing, Signature, Target, Type, Value};

use super::sources;

/// How many pointers are followed to show that one is not null.
const MAX_SOURCES: usize = 32;

/// Whether the intrinsic accesses memory through its first argument, and has a form for `space`.
pub(super) fn has_form_for(name: &str, space: AddressSpace) -> bool {
    let Some((family, rest)) = name.strip_prefix("llvm.nvvm.").and_then(|name| name.split_once('.')) else {
        return false;
    };
    let is_overloaded = rest.rsplit('.').next().is_some_and(|suffix| suffix.starts_with("p0"));
    is_overloaded
        && match family {
            "wmma" => matches!(space, AddressSpace::GLOBAL | AddressSpace::SHARED),
            "ldmatrix" | "stmatrix" => space == AddressSpace::SHARED,
            _ => false,
        }
}

/// If `call` is such an intrinsic, makes it one of the form for the space that its first argument now has.
pub(super) fn retarget(function: &mut Function, call: Value) {
    let Some((stem, _)) = function.intrinsic_name(call).and_then(|name| name.rsplit_once('.')) else { return };
    let (old, ty) = (function.callee(call), function.ty(function.operand(call, 0)));
    let target = Target::Intrinsic(format!("{stem}.p{}", ty.space_or_generic().number()).into());
    let mut signature = Signature::clone(&old.signature);
    signature.params[0] = Param { passing: Passing::Scalar(ty), ..signature.params[0] };
    let id = function.intern_callee(&Arc::new(Callee { target, signature: Arc::new(signature), ..**old }));
    function.set_inst(call, function.inst(call).with_immediate(id.0));
}

/// What `call` gives, if it asks whether its argument, which points into `space`, is in some space.
pub(super) fn answer(function: &Function, call: Value, space: AddressSpace) -> Option<bool> {
    use AddressSpace as Space;
    let asked = match function.intrinsic_name(call)?.strip_prefix("llvm.nvvm.isspacep.")? {
        "global" => Space::GLOBAL,
        "shared" => Space::SHARED,
        "shared.cluster" => Space::SHARED_CLUSTER,
        "const" => Space::CONSTANT,
        "local" => Space::LOCAL,
        _ => return None,
    };
    let is_within = match (space, asked) {
        (Space::SHARED, Space::SHARED_CLUSTER) => true,
        // These windows may overlap.
        (Space::SHARED_CLUSTER, Space::SHARED) | (Space::CONSTANT, Space::GLOBAL) => return None,
        (Space::GLOBAL | Space::SHARED | Space::SHARED_CLUSTER | Space::CONSTANT | Space::LOCAL, _) => space == asked,
        _ => return None,
    };
    (function.ty(call) == Type::I1 && !may_be_null(function, function.operand(call, 0), space)).then_some(is_within)
}

/// Null was presumed to fit any space, which is good enough only for an access.
fn may_be_null(function: &Function, pointer: Value, space: AddressSpace) -> bool {
    let (mut seen, mut next) = (vec![pointer], 0);
    while let Some(&pointer) = seen.get(next) {
        let is_foreign = matches!(function.opcode(pointer), Opcode::Param | Opcode::Call);
        if function.opcode(pointer) == Opcode::Const || (is_foreign && space != AddressSpace::GLOBAL) {
            return true;
        }
        for source in sources(function, pointer) {
            if seen.len() == MAX_SOURCES {
                return true;
            } else if !seen.contains(&source) {
                seen.push(source);
            }
        }
        next += 1;
    }
    false
}
