//! Prints graphs in the language of Graphviz.

use raddle_base::{Result, View};
use raddle_ir::{Function, Module, Opcode, OpcodeSet, print};

use crate::manager::pass::{Context, ModuleContext};

pub fn blocks(function: &mut Function, context: &mut Context) -> Result<bool> {
    let mut labels = raddle_base::Table::filled(function.block_count(), String::new());
    for (line, block) in print::listing(context.symbols, context.id, function)
        .into_iter()
        .filter_map(|(line, value)| Some((line, function.block_of(value?)?)))
    {
        labels[block] += &format!("{}\\l", escape(line.trim()));
    }
    let mut text =
        format!("digraph \"{}\" {{\n  node [shape=box, fontname=monospace];\n", escape(&context.symbol.name));
    for block in function.blocks() {
        text += &format!("  {block} [label=\"{block}:\\l{}\"];\n", labels[block]);
        let is_branch = function.opcode(function.terminator(block)) == Opcode::Branch;
        for (index, successor) in function.successors(block).iter().enumerate() {
            text += &format!(
                "  {block} -> {successor}{};\n",
                if is_branch { [" [label=true]", " [label=false]"][index] } else { "" }
            );
        }
    }
    context.print(&(text + "}\n"));
    Ok(false)
}

/// A function that is only declared is dashed.
pub fn calls(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let text = &mut context.report.dump;
    *text += "digraph calls {\n";
    for (id, symbol) in module.symbols.iter().filter(|it| it.1.function().is_some()) {
        *text += &format!(
            "  {id} [label=\"{}\"{}];\n",
            escape(&symbol.name),
            if module.defines(id) { "" } else { ", style=dashed" }
        );
    }
    for (id, body) in module.functions() {
        let calls = body.view(&const { OpcodeSet::of(&[Opcode::Call]) });
        let callees = View::from_iter(calls.iter().filter_map(|call| body.direct_callee(call)));
        text.extend(callees.iter().map(|callee| format!("  {id} -> {callee};\n")));
    }
    *text += "}\n";
    Ok(false)
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}
