//! Gives accesses that lie a constant apart one pointer, and leaves the constants to their addressing modes.
//!
//! ```text
//! load p + 4 * sext(i)               q = p + 4 * sext(i)
//! load p + 4 * sext(i + 1)     =>    load q;  load q + 4
//! ```
//!
//! Addresses are compared as sums, which look through an extension only where the arithmetic under it cannot wrap. If
//! it does wrap the address is poison, and the access undefined. So an access that has run has a pointer that later
//! ones may start from. Where none of a group runs before all the others, the pointer is computed afresh from the sum.

use raddle_analysis::{Base, Dominators, Extension, LinearAddress, Term};
use raddle_base::{Result, Table};
use raddle_ir::{Block, Builder, Flags, Function, Opcode, OpcodeSet, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::manager::pass::Context;

const ACCESSES: OpcodeSet = OpcodeSet::of(&[Opcode::Load, Opcode::Store, Opcode::AtomicRmw, Opcode::CmpXchg]);

/// A constant that every machine's addressing modes take.
const MAX_OFFSET: u64 = 1 << 22;
/// How far up the dominator tree a pointer is computed for accesses that share it. It holds a register all the way.
const MAX_CLIMB: usize = 4;

/// Accesses whose addresses differ by constants. Each is given with its own constant.
struct Group {
    address: LinearAddress,
    ty: Type,
    members: SmallVec<[(Value, i64); 4]>,
    /// The nearest block that dominates them all.
    top: Block,
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let dominators = context.analysis::<Dominators>(function);
    let groups = gather(function, &dominators);
    let shared = groups.iter().fold(false, |changed, group| changed | share_pointer(function, group));
    let accesses = groups.iter().flat_map(|group| &group.members);
    let mut reordered = FxHashMap::default();
    Ok(accesses.fold(shared, |changed, &(access, _)| changed | add_constant_last(function, access, &mut reordered)))
}

raddle_base::id!(GroupId, "group");

fn gather(function: &Function, dominators: &Dominators) -> Vec<Group> {
    let mut groups = Table::<GroupId, Group>::new();
    let mut latest = FxHashMap::<(LinearAddress, Type), GroupId>::default();
    for &block in dominators.preorder() {
        for access in function.insts(block).filter(|&value| ACCESSES.contains(function.opcode(value))) {
            let pointer = function.operand(access, 0);
            if function.opcode(function.base_and_offset(pointer).0) != Opcode::PtrAdd {
                continue;
            }
            let (mut address, ty) = (LinearAddress::of(function, pointer), function.ty(pointer));
            let constant = std::mem::take(&mut address.offset.constant);
            if constant.unsigned_abs() > MAX_OFFSET || ty.bits() != 64 {
                continue;
            }
            let id = latest.entry((address.clone(), ty)).or_insert(GroupId::NONE);
            let common = |id: GroupId| {
                let above = std::iter::successors(Some(groups[id].top), |&top| dominators.parent(top));
                above.take(MAX_CLIMB).find(|&top| dominators.dominates(top, block))
            };
            match id.some().and_then(common) {
                Some(top) => groups[*id].top = top,
                None => *id = groups.push(Group { address, ty, members: SmallVec::new(), top: block }),
            }
            groups[*id].members.push((access, constant));
        }
    }
    groups.into_items()
}

fn share_pointer(function: &mut Function, group: &Group) -> bool {
    let (first, first_constant) = group.members[0];
    let root = |function: &Function, access| function.base_and_offset(function.operand(access, 0)).0;
    if group.members.iter().all(|&(access, _)| root(function, access) == root(function, first)) {
        return false;
    }
    let (shared, shared_constant) = if function.block_of(first) == Some(group.top) {
        (function.operand(first, 0), first_constant)
    } else {
        let end = function.terminator(group.top);
        (compute(&mut Builder::before(function, end), &group.address, group.ty), 0)
    };
    for &(access, constant) in &group.members {
        let pointer = Builder::before(function, access).offset(shared, constant - shared_constant, Flags::NONE);
        function.set_operand(access, 0, pointer);
    }
    true
}

/// Turns `(p + constant) + x` into `(p + x) + constant`, unless the first sum is paid for in another block.
fn add_constant_last(function: &mut Function, access: Value, reordered: &mut FxHashMap<Value, Value>) -> bool {
    let (sum, last) = function.base_and_offset(function.operand(access, 0));
    if function.opcode(sum) != Opcode::PtrAdd {
        return false;
    }
    let [inner, bytes, _] = function.inst(sum).args;
    let (base, first) = function.base_and_offset(inner);
    if first == 0 || first.unsigned_abs() > MAX_OFFSET || function.block_of(inner) != function.block_of(sum) {
        return false;
    }
    let pointer =
        *reordered.entry(sum).or_insert_with(|| Builder::before(function, sum).binary(Opcode::PtrAdd, base, bytes));
    let pointer = Builder::before(function, access).offset(pointer, first.wrapping_add(last), Flags::NONE);
    function.set_operand(access, 0, pointer);
    true
}

/// The pointer of type `ty` that an address stands for.
fn compute(builder: &mut Builder, address: &LinearAddress, ty: Type) -> Value {
    let base = match address.base {
        Base::Symbol(symbol) => builder.address(ty, symbol, 0),
        Base::Value(base) => builder.cast(Opcode::AddrSpaceCast, base, ty),
    };
    address.offset.terms.iter().fold(base, |pointer, &Term { value, extension, scale }| {
        let wide =
            builder.cast(if extension == Extension::Sign { Opcode::SExt } else { Opcode::ZExt }, value, ty.as_int());
        let bytes = builder.binary_constant(Opcode::Mul, wide, i128::from(scale) as u128);
        builder.binary(Opcode::PtrAdd, pointer, bytes)
    })
}
