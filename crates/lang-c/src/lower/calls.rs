//! Calls, and both ends of a function.

use raddle_ir::{Access, Flags, Inst, Opcode, Properties, Type, Value, intrinsics};
use raddle_syntax::NodeId;
use smallvec::SmallVec;

use super::Lowered;
use super::abi::Way;
use super::body::{Body, Operand};
use super::places::Place;
use crate::entities::{EntityId, Marks};
use crate::types::Ty;
use crate::unit::Unit;

type Values = SmallVec<[Value; 8]>;

pub fn is_intrinsic(unit: &Unit, function: EntityId) -> bool {
    let function = &unit.entities[function];
    function.definition == NodeId::NONE && function.label().is_some_and(|label| label.starts_with("llvm."))
}

impl Body<'_, '_> {
    pub fn call(&mut self, id: NodeId) -> Lowered<Operand> {
        let (unit, callee) = (self.unit, self.unit.tree[id].operands()[0]);
        let function = unit
            .named(callee)
            .map(|function| &unit.entities[function])
            .filter(|it| it.role == crate::entities::Role::Function);
        let declared = function.filter(|function| function.definition == NodeId::NONE);
        let name =
            declared.map(|function| function.label().map_or_else(|| unit.names.text(function.name), str::as_bytes));
        if name.is_some_and(raddle_ir::returns_twice) {
            self.is_entered_twice = true;
        } else if function.is_some_and(|function| function.is(Marks::RETURNS_TWICE)) {
            return self.unsupported("`returns_twice` on a function other than the C library's");
        }
        if self.program.options.host.optimizes && function.is_some_and(|function| function.is(Marks::COLD)) {
            self.builder.intrinsic(intrinsics::UNLIKELY, &[], &[]);
        }
        let result = match name.map(|name| self.known_call(name, id)).transpose()?.flatten() {
            Some(result) => result,
            None if unit.named(callee).is_some_and(|it| is_intrinsic(unit, it)) => {
                return self.unsupported("a struct as an argument of an intrinsic");
            }
            None => self.plain_call(id)?,
        };
        if function.is_some_and(|function| function.is(Marks::NO_RETURN)) {
            self.builder.unreachable();
            self.go_nowhere();
        }
        Ok(result)
    }

    fn plain_call(&mut self, id: NodeId) -> Lowered<Operand> {
        let (unit, callee, arguments) = (self.unit, self.unit.tree[id].operands()[0], self.unit.arguments(id));
        let ty = self.types.pointee(unit.facts[callee].converted).expect("a pointer to a function");
        let prototype = self.types.prototype(ty).expect("a function");
        let extra = arguments.iter().skip(if prototype.is_old_style { 0 } else { prototype.parameters.len() });
        let convention =
            self.memo.convention(unit, ty, &Vec::from_iter(extra.map(|&argument| unit.facts[argument].converted)));
        let home = matches!(convention.result, Way::Memory).then(|| self.temporary(prototype.result));
        let mut values = Values::from_iter(home.map(|home| home.address));
        for (&argument, way) in arguments.iter().zip(&convention.parameters) {
            self.send(self.operand(argument), unit.facts[argument].converted, way, &mut values)?;
        }
        values.push(self.callee(callee));
        let call = self.builder.call(&convention.callee, &values);
        if let Some(home) = home {
            return Ok(Operand::Place(home));
        }
        let results = Values::from_iter(
            convention.callee.signature.result_types().zip(0..).map(|(ty, index)| self.builder.result(call, index, ty)),
        );
        Ok(self.gather(prototype.result, &convention.result, &mut results.into_iter()))
    }

    fn callee(&mut self, node: NodeId) -> Value {
        match (self.operand(node), self.unit.named(node)) {
            (Operand::Callee, Some(function)) => self.builder.address(Type::PTR, self.program.symbols[function], 0),
            _ => self.value(node),
        }
    }

    /// Lowers a call of an intrinsic, or of a function of the C library that is an instruction.
    fn known_call(&mut self, name: &[u8], id: NodeId) -> Lowered<Option<Operand>> {
        let scalar = |&argument| if let Operand::Value(value) = self.operand(argument) { Some(value) } else { None };
        let is_known = name.starts_with(b"llvm.")
            || matches!(
                name,
                b"memcpy" | b"memmove" | b"memset" | b"alloca" | b"fabs" | b"fabsf" | b"abs" | b"labs" | b"llabs"
            );
        let Some(values) =
            is_known.then(|| Option::<Values>::from_iter(self.unit.arguments(id).iter().map(scalar))).flatten()
        else {
            return Ok(None);
        };
        let (types, result) = (
            SmallVec::<[Type; 4]>::from_iter(values.iter().map(|&value| self.builder.ty(value))),
            self.types.ir(self.unit.ty(id)),
        );
        let value = match (name, &types[..], result) {
            (b"memcpy" | b"memmove", [Type::PTR, Type::PTR, Type::I64], Type::PTR) => {
                let opcode = if name == b"memcpy" { Opcode::MemCpy } else { Opcode::MemMove };
                self.builder.memory(opcode, [values[0], values[1], values[2]], Access::aligned(1).with_source_align(1));
                values[0]
            }
            (b"memset", [Type::PTR, Type::I32, Type::I64], Type::PTR) => {
                let byte = self.builder.cast(Opcode::Trunc, values[1], Type::I8);
                self.builder.memory(Opcode::MemSet, [values[0], byte, values[2]], Access::aligned(1));
                values[0]
            }
            (b"alloca", [size], Type::PTR) if size.is_int() => {
                let size = self.builder.resize(Opcode::ZExt, values[0], Type::I64);
                self.allocate(size, 1).address
            }
            (b"fabs", [Type::F64], Type::F64) | (b"fabsf", [Type::F32], Type::F32) => {
                self.builder.unary(Opcode::FAbs, values[0])
            }
            (b"abs", [Type::I32], Type::I32) | (b"labs" | b"llabs", [Type::I64], Type::I64) => {
                self.builder.unary(Opcode::Abs, values[0])
            }
            ([b'l', b'l', b'v', ..], ..) => self.intrinsic(&String::from_utf8_lossy(name), &values, result)?,
            _ => return Ok(None),
        };
        Ok(Some(if result == Type::VOID { Operand::Nothing } else { Operand::Value(value) }))
    }

    fn intrinsic(&mut self, name: &str, values: &[Value], result: Type) -> Lowered<Value> {
        let stem = name["llvm.".len()..].rsplit_once('.').map_or("", |(stem, _)| stem);
        let stem = if matches!(stem, "rint" | "nearbyint") { "roundeven" } else { stem };
        let named =
            || Opcode::ALL.iter().copied().find(|opcode| opcode.is(Properties::INTRINSIC) && opcode.name() == stem);
        let Some(opcode) = intrinsics::alias(name).or_else(named) else {
            return Ok(self.builder.intrinsic(name, &[result][..usize::from(result != Type::VOID)], values));
        };
        let operands = &values[..opcode.arity().min(values.len())];
        let inst = Inst {
            args: std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Value(0))),
            ..Inst::new(opcode, result, [])
        };
        let types = Vec::from_iter(operands.iter().map(|&operand| self.builder.ty(operand)));
        if types.len() < opcode.arity() || raddle_ir::verify::check_types(&inst, &types).is_err() {
            return self.unsupported(&format!("`{name}` with these types"));
        }
        Ok(self.builder.build(inst.with_flags(Flags::NONE)))
    }

    /// Appends the values that an operand travels as.
    fn send(&mut self, operand: Operand, ty: Ty, way: &Way, values: &mut Values) -> Lowered<()> {
        match (way, operand) {
            (Way::Direct, _) => {
                values.extend(if let Operand::Value(value) = self.load(operand, ty)? { Some(value) } else { None })
            }
            (Way::Pieces(pieces), _) => {
                let place = self.in_memory(operand, ty)?;
                values.extend(
                    pieces.iter().map(|piece| self.load_piece(place, piece.offset, piece.ty, Access::aligned(1))),
                );
            }
            (Way::Memory, _) => {
                let (mut place, align) =
                    (self.in_memory(operand, ty)?, self.types.align(ty).max(if self.unit.is_cpp() { 1 } else { 8 }));
                if place.align < align {
                    let source = std::mem::replace(&mut place, self.slot(ty, align));
                    self.store(Operand::Place(place), ty, Operand::Place(source))?;
                }
                values.push(place.address);
            }
        }
        Ok(())
    }

    /// The reverse.
    fn gather(&mut self, ty: Ty, way: &Way, values: &mut impl Iterator<Item = Value>) -> Operand {
        match way {
            Way::Direct => values.next().map_or(Operand::Nothing, Operand::Value),
            Way::Pieces(pieces) => {
                let place = self.temporary(ty);
                pieces
                    .iter()
                    .zip(values)
                    .for_each(|(piece, value)| self.store_piece(place, piece.offset, value, Access::aligned(1)));
                Operand::Place(place)
            }
            Way::Memory => {
                let address = values.next().expect("a pointer to it");
                Operand::Place(Place { is_temporary: true, ..Place::new(address, self.types.align(ty)) })
            }
        }
    }

    /// Gives the parameters their values. `types` are those that they travel as.
    pub fn receive(&mut self, parameters: &[EntityId], types: &[Ty], ways: &[Way]) -> Lowered<()> {
        let mut values = self.builder.params().skip(matches!(self.result.0, Way::Memory).into());
        // Nothing jumps past a parameter's declaration.
        let has_entries = std::mem::take(&mut self.control.has_entries);
        for ((&parameter, &ty), way) in parameters.iter().zip(types).zip(ways) {
            let (operand, own) = (self.gather(ty, way, &mut values), self.unit.entities[parameter].ty);
            let is_plain = self.types.record(own).is_none() && self.types.referent(own).is_none();
            let value = if is_plain { self.convert(operand, ty, own.bare())? } else { operand };
            self.define(parameter, value)?;
        }
        self.control.has_entries = has_entries;
        Ok(())
    }

    /// Ends the block with a return.
    pub fn give_back(&mut self, operand: Operand) -> Lowered<()> {
        let ((way, ty), mut values) = (self.result.clone(), Values::new());
        match way {
            Way::Memory => {
                self.store(Operand::Place(Place::new(Value(0), self.types.align(ty))), ty, operand)?;
                values.extend((!self.unit.is_cpp()).then_some(Value(0)));
            }
            _ => self.send(operand, ty, &way, &mut values)?,
        }
        self.builder.ret(&values);
        Ok(())
    }

    /// The end of the body. Only `main` has a result there.
    pub fn finish(&mut self, is_main: bool) -> Lowered<()> {
        let zero = (is_main && self.result.1 == Ty::INT).then(|| self.builder.constant(Type::I32, 0));
        self.give_back(zero.map_or(Operand::Nothing, Operand::Value))
    }
}
