//! Every operation that the verifier accepts, on every kind of type and of operand, gives PTX that ptxas accepts.
//!
//! The IR is built without folding, so the back end meets operands that no reader would leave.

use std::sync::Arc;

use raddle_base::Position;
use raddle_ir::{
    Access, AddressSpace, AtomicOperation, Block, Builder, Entity, Function, FunctionInfo, Inst, Linkage, Module,
    Opcode, Ordering, Origin, Scope, Shape, Signature, Symbol, Type, Value, verify,
};

use crate::support::{compile_module, options};

const SHARED: Type = Type::pointer(AddressSpace::SHARED);

fn types() -> impl Iterator<Item = Type> + Clone {
    let scalars = [Type::F16, Type::BF16, Type::F32, Type::F64, Type::PTR, SHARED];
    let pairs = [Type::I1, Type::I16, Type::I32, Type::F16, Type::BF16, Type::PTR, SHARED].map(|ty| ty.vector(2));
    [1, 3, 8, 16, 32, 48, 64, 80, 128]
        .map(Type::int)
        .into_iter()
        .chain(scalars)
        .chain(pairs)
        .chain([Type::F32.vector(1)])
}

/// Each instruction that is well typed, with the types of its operands.
fn operations() -> impl Iterator<Item = (Inst, Vec<Type>)> {
    let candidates =
        Opcode::ALL.iter().flat_map(|&opcode| types().map(move |ty| (opcode, ty))).flat_map(|(opcode, ty)| {
            let (inst, condition) = (Inst::new(opcode, ty, []), ty.with_element(Type::I1));
            let atomic = Access::aligned(ty.layout().align).with_atomic(Ordering::Sequential, Scope::Default);
            match (opcode, opcode.shape()) {
                (_, Shape::Int(arity) | Shape::Float(arity)) => vec![(inst, vec![ty; arity.into()])],
                (_, Shape::Cast) => types().map(|from| (inst, vec![from])).collect(),
                (Opcode::ICmp | Opcode::FCmp, _) => [0_u32, 8]
                    .map(|predicate| (Inst { ty: condition, ..inst }.with_immediate(predicate), vec![ty; 2]))
                    .to_vec(),
                (Opcode::Select, _) => vec![(inst, vec![condition, ty, ty]), (inst, vec![Type::I1, ty, ty])],
                (Opcode::Freeze, _) => vec![(inst, vec![ty])],
                (Opcode::PtrAdd, _) => vec![(inst, vec![ty, ty.as_int()])],
                (Opcode::ExtractElement, _) => vec![(Inst { ty: ty.element(), ..inst }, vec![ty, Type::I32])],
                (Opcode::InsertElement, _) => vec![(inst, vec![ty, ty.element(), Type::I32])],
                (Opcode::Load | Opcode::VaArg, _) => vec![(inst.with_immediate(atomic), vec![SHARED])],
                (Opcode::Store, _) => vec![(Inst { ty: Type::VOID, ..inst }.with_immediate(atomic), vec![SHARED, ty])],
                (Opcode::AtomicRmw, _) => {
                    let update = |&operation| (inst.with_immediate(atomic.with_operation(operation)), vec![SHARED, ty]);
                    AtomicOperation::ALL.iter().map(update).collect()
                }
                _ => Vec::new(),
            }
        });
    let is_sized = |inst: &Inst, operands: &[Type]| match inst.opcode {
        Opcode::PtrToInt | Opcode::IntToPtr => inst.ty.bits() == operands[0].bits(),
        _ => true,
    };
    candidates.filter(move |(inst, operands)| verify::check_types(inst, operands).is_ok() && is_sized(inst, operands))
}

/// Does the operation on loaded values, on constants and on `undef`, and stores each result.
fn function(inst: Inst, operands: &[Type]) -> Function {
    let mut function = Function::new(Arc::new(Signature::of(&[Type::PTR], &[])));
    let mut builder = Builder::at_end(&mut function, Block::ENTRY, Origin::NONE).without_folding();
    let (pointer, access) = (Value(0), Access::aligned(16).with_volatile(true));
    let makers: [fn(&mut Builder, Type) -> Value; 3] = [
        |builder, ty| builder.load(ty, Value(0), Access::aligned(16).with_volatile(true)),
        |builder, ty| builder.splat(ty, u128::MAX - 2),
        |builder, ty| builder.undef(ty),
    ];
    for make in makers {
        let mut inst = inst;
        inst.args.iter_mut().zip(operands).for_each(|(arg, &ty)| *arg = make(&mut builder, ty));
        let value = builder.emit(inst);
        if inst.ty != Type::VOID {
            builder.store(pointer, value, access);
        }
    }
    builder.ret(&[]);
    function
}

fn check(target: &str, has_wide_atomics: bool) {
    let mut module = Module::default();
    for (number, (inst, operands)) in operations().enumerate() {
        if has_wide_atomics || inst.ty.bits() < 128 || inst.opcode != Opcode::AtomicRmw {
            let body = function(inst, &operands);
            let entity = Entity::Function(FunctionInfo::new(body.signature.clone()));
            let name = format!("{:?}_{number}", inst.opcode);
            module.add(Symbol::new(name, Linkage::External, Position::NONE, entity), Some(body));
        }
    }
    assert!(module.symbols.len() > 1000);
    verify::module(&module).unwrap();
    compile_module(module, &options(target));
}

#[test]
fn on_the_oldest_target() {
    check("sm_70", false);
}

#[test]
fn on_a_target_with_every_row() {
    check("sm_90", true);
}
