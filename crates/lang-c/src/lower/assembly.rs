//! Assembly, within functions and outside.

use std::sync::Arc;

use raddle_ir::{Callee, Effects, InlineAsm, Inlining, Signature, Target, Type};

use super::Lowered;
use super::body::{Body, Operand};
use crate::preprocess::{Origins, write_marker};
use crate::unit::{Assembly, Unit};

/// All that stands outside of functions. Each piece says where, for the assembler's messages.
pub fn outer(unit: &Unit, origins: &Origins) -> String {
    let mut text = Vec::new();
    for (piece, token) in &unit.outer_assemblies {
        if let Some(line) = origins.line(origins.position(unit.token(*token))) {
            write_marker(&mut text, true, line.number, line.file, "");
        }
        text.extend(piece.bytes().chain([b'\n']));
    }
    String::from_utf8_lossy(&text).into_owned()
}

impl Body<'_, '_> {
    /// An operand in memory has the constraint `m`, and goes in as its address.
    pub fn assembly(&mut self, assembly: &Assembly) -> Lowered<()> {
        let is_gpu = self.unit.is_cpp();
        let (mut constraints, mut later, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let outputs = Vec::from_iter(assembly.outputs.iter().filter(|output| output.0 != "m"));
        for (number, (constraint, node)) in outputs.iter().enumerate() {
            constraints.push(format!("={}", spell(&constraint[1..], is_gpu)));
            if constraint.starts_with('+') {
                later.push((number.to_string(), self.load(self.operand(*node), self.unit.ty(*node))?));
            }
        }
        let mut touches_memory = assembly.clobbers.iter().any(|clobber| clobber == "memory");
        let mut inputs = Vec::new();
        for (constraint, node) in assembly.inputs.iter().chain(assembly.outputs.iter().filter(|output| output.0 == "m"))
        {
            touches_memory |= constraint == "m";
            inputs.push(match constraint.as_str() {
                "m" => ("r".into(), Operand::Value(self.in_memory(self.operand(*node), self.unit.ty(*node))?.address)),
                _ => (spell(constraint, is_gpu), self.operand(*node)),
            });
        }
        for (constraint, operand) in inputs.into_iter().chain(later) {
            let Operand::Value(value) = operand else { return self.unsupported("a struct as an operand of assembly") };
            constraints.push(constraint);
            values.push(value);
        }
        let clobbers = assembly
            .clobbers
            .iter()
            .map(|name| name.trim_start_matches('%'))
            .filter(|&name| name != "memory" && !is_gpu);
        let implied = ["flags"].into_iter().filter(|_| !is_gpu).chain(touches_memory.then_some("memory"));
        constraints.extend(clobbers.chain(implied).map(|name| format!("~{{{name}}}")));
        let params = Vec::from_iter(values.iter().map(|&value| self.builder.ty(value)));
        let results = Vec::from_iter(outputs.iter().map(|output| self.types.ir(self.unit.ty(output.1))));
        if results.contains(&Type::VOID) {
            return self.unsupported("a struct as an operand of assembly");
        }
        let asm = InlineAsm {
            template: assembly.template.as_str().into(),
            constraints: constraints.join(",").into(),
            volatile: assembly.is_volatile,
        };
        let effects = if assembly.is_volatile || touches_memory {
            Effects::ALL
        } else {
            Effects::TRAPS | Effects::CONVERGENT.when(is_gpu)
        };
        let callee = Callee {
            target: Target::Asm(asm),
            signature: Arc::new(Signature::of(&params, &results)),
            effects,
            inlining: Inlining::Default,
        };
        let call = self.builder.call(&Arc::new(callee), &values);
        for ((output, ty), number) in outputs.into_iter().zip(results).zip(0..) {
            let value = self.builder.result(call, number, ty);
            self.store(self.operand(output.1), self.unit.ty(output.1), Operand::Value(value))?;
        }
        Ok(())
    }
}

/// A constraint of gcc's as LLVM spells it.
fn spell(constraint: &str, is_gpu: bool) -> String {
    let (modifiers, letters) = constraint.split_at(constraint.len() - constraint.trim_start_matches(['&', '%']).len());
    let register = [
        ("a", "{ax}"),
        ("b", "{bx}"),
        ("c", "{cx}"),
        ("d", "{dx}"),
        ("S", "{si}"),
        ("D", "{di}"),
        ("g", "r"),
        ("rm", "r"),
    ];
    format!("{modifiers}{}", register.into_iter().find(|row| row.0 == letters && !is_gpu).map_or(letters, |row| row.1))
}
