//! Writes LLVM IR that calls intrinsics.

use std::fmt::Write;

use raddle_ptx::intrinsics::Example;

/// Value number `n` of a call is kept this many bytes times `n` into the array `slots`.
pub const SLOT_BYTES: usize = 1024;

/// What to pass for the operands that need not be constants.
#[derive(Clone, Copy)]
pub enum Inputs {
    /// Values from `slots`.
    Loaded,
    /// Constants all the same.
    Zeros,
}

/// A module with a function for each call, which stores the results in `slots`.
pub fn module(calls: &[&Example], inputs: Inputs) -> String {
    let mut text = String::from(
        "target datalayout = \"e-p:64:64:64-p6:32:32:32-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
         f32:32:32-f64:64:64-f128:128:128-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64-a:8:8\"\n\
         target triple = \"nvptx64-nvidia-cuda\"\n\
         @slots = external addrspace(1) global [65536 x i8], align 1024\n\
         !nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n",
    );
    for (index, example) in calls.iter().enumerate() {
        writeln!(text, "define void @call{index}() {{\n{}ret void\n}}", body(example, inputs)).unwrap();
    }
    text
}

fn body(Example { name, results, operands }: &Example, inputs: Inputs) -> String {
    let slot =
        |number| format!("ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @slots, i64 {})", number * SLOT_BYTES);
    let mut text = String::new();
    let arguments = Vec::from_iter(operands.iter().zip(results.len()..).map(|(operand, number)| {
        let ty = operand.ty;
        match (operand.constant, inputs) {
            (Some(constant), _) => format!("{ty} {constant}"),
            (None, Inputs::Zeros) => format!("{ty} zeroinitializer"),
            (None, Inputs::Loaded) => {
                writeln!(text, "%v{number} = load volatile {ty}, {}", slot(number)).unwrap();
                format!("{ty} %v{number}")
            }
        }
    }));
    let fields = Vec::from_iter(results.iter().map(ToString::to_string)).join(", ");
    let (result, result_type) = match results.len() {
        0 => ("", "void".to_owned()),
        1 => ("%v0 = ", fields),
        _ => ("%all = ", format!("{{ {fields} }}")),
    };
    // The judges work out the overload suffix, but they know this old name only if it has one.
    let suffix = if name.contains("atomic.load.add") { ".p0" } else { "" };
    writeln!(text, "{result}call {result_type} @{name}{suffix}({})", arguments.join(", ")).unwrap();
    for (number, ty) in results.iter().enumerate() {
        if results.len() > 1 {
            writeln!(text, "%v{number} = extractvalue {result_type} %all, {number}").unwrap();
        }
        writeln!(text, "store volatile {ty} %v{number}, {}", slot(number)).unwrap();
    }
    text
}
