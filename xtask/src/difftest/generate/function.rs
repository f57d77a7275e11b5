//! Writes one function in SSA form. Every edge remembers what is at hand as it is taken, and that gives the phis.

use std::fmt;
use std::rc::Rc;

use super::Generator;
use super::calls::Returns;
use super::control::Exit;
use super::threads::{Cell, Company, Slices};
use super::types::Type;

/// An operand. `{}` shows it with its type, and `{:#}` without.
#[derive(Clone, PartialEq)]
pub struct Value {
    pub ty: Type,
    pub name: Rc<str>,
    /// The instruction that made it, if that may run again wherever the value is at hand.
    pub recipe: Option<Rc<str>>,
    /// A bound that it is known to be under, as an unsigned number.
    pub below: Option<u32>,
}

impl Value {
    pub fn new(ty: &Type, name: impl fmt::Display) -> Self {
        Self { ty: ty.clone(), name: name.to_string().into(), recipe: None, below: None }
    }

    /// The same value, of which more or less is known.
    pub fn typed(&self, ty: Type) -> Self {
        Self { ty, ..self.clone() }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() { write!(f, "{}", self.name) } else { write!(f, "{} {}", self.ty, self.name) }
    }
}

/// What is at hand at a point in the function.
#[derive(Clone, Default)]
pub struct Scope {
    /// Values that dominate the point, oldest first. None is poison.
    pub values: Vec<Value>,
    /// The checksum, then those that statements assign, then those of the loops around the point.
    pub variables: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Default)]
pub struct Label(usize);

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "label %b{}", self.0)
    }
}

#[derive(Default)]
struct Block {
    edges: Vec<(Label, Scope)>,
    /// Each with the index of its variable.
    phis: Vec<(usize, Value)>,
    text: String,
}

#[derive(Default)]
pub struct Function {
    blocks: Vec<Block>,
    /// The blocks in the order in which they were begun. The last is being written.
    layout: Vec<Label>,
    allocas: String,
    value_count: u32,
    pub scope: Scope,
    /// How many variables follow the checksum and may be assigned.
    pub assignable: usize,
    /// Variables that live on the stack: the address of each, and its type.
    pub slots: Vec<(Value, Type)>,
    /// Results of the current run of statements that nothing has used.
    pub unused: Vec<Value>,
    /// Memory that accesses should prefer.
    pub target: Option<Value>,
    pub last_reused: Option<Value>,
    /// Operands come from the values after this many, and have this integer type.
    pub focus: Option<(usize, Type)>,
    /// How often the current statement may run in one thread, at most.
    pub frequency: u32,
    pub depth: u32,
    pub exits: Vec<Exit>,
    pub returns: Returns,
    pub company: Company,
    /// Values of type `i32` that are the same in the whole block.
    pub uniforms: Vec<Value>,
    pub slices: Vec<Slices>,
    pub cells: Vec<Cell>,
}

impl Function {
    pub fn new(company: Company, frequency: u32, depth: u32) -> Self {
        let exits = vec![Exit { target: None, company: company.clone() }];
        Self {
            blocks: vec![Block::default()],
            layout: vec![Label(0)],
            exits,
            company,
            frequency,
            depth,
            ..Self::default()
        }
    }

    /// A value that has a name, and no instruction yet.
    pub fn fresh(&mut self, ty: &Type) -> Value {
        self.value_count += 1;
        Value::new(ty, format_args!("%v{}", self.value_count))
    }

    fn current(&self) -> Label {
        *self.layout.last().expect("a function starts with a block")
    }
}

impl Generator {
    /// Writes an instruction that has no result.
    pub(super) fn write(&mut self, instruction: impl fmt::Display) {
        let block = self.function.current();
        self.function.blocks[block.0].text += &format!("  {instruction}\n");
    }

    /// Writes an instruction that must not be repeated.
    pub(super) fn effect(&mut self, ty: &Type, instruction: impl fmt::Display) -> Value {
        let value = self.function.fresh(ty);
        match ty {
            Type::Void => self.write(instruction),
            _ => self.write(format_args!("{value:#} = {instruction}")),
        }
        value
    }

    pub(super) fn emit(&mut self, ty: &Type, instruction: String) -> Value {
        Value { recipe: Some(instruction.as_str().into()), ..self.effect(ty, instruction) }
    }

    pub(super) fn alloca(&mut self, pointer: &Type, operands: String) -> Value {
        let value = self.function.fresh(pointer);
        self.function.allocas += &format!("  {value:#} = alloca {operands}\n");
        value
    }

    /// Calls `llvm.NAME`, and declares it.
    pub(super) fn intrinsic(&mut self, result: &Type, name: &str, arguments: &[&Value]) -> Value {
        let types = list(arguments.iter().map(|argument| &argument.ty));
        self.declarations.insert(format!("declare {result} @llvm.{name}({types})"));
        let call = format!("call {result} @llvm.{name}({})", list(arguments));
        if name.starts_with("nvvm.") { self.effect(result, call) } else { self.emit(result, call) }
    }

    /// Calls an intrinsic whose name and result have the type of its first argument.
    pub(super) fn overloaded(&mut self, name: &str, arguments: &[&Value]) -> Value {
        let ty = &arguments[0].ty;
        self.intrinsic(ty, &format!("{name}.{}", ty.suffix()), arguments)
    }

    pub(super) fn binary(&mut self, operation: &str, left: &Value, right: &Value) -> Value {
        self.emit(&left.ty, format!("{operation} {left}, {right:#}"))
    }

    pub(super) fn compare(&mut self, predicate: &str, left: &Value, right: &Value) -> Value {
        let operation = if left.ty.is_float() { "fcmp" } else { "icmp" };
        self.emit(&left.ty.with_lane(Type::Int(1)), format!("{operation} {predicate} {left}, {right:#}"))
    }

    pub(super) fn select(&mut self, condition: &Value, then: &Value, otherwise: &Value) -> Value {
        self.emit(&then.ty, format!("select {condition}, {then}, {otherwise}"))
    }

    pub(super) fn cast(&mut self, operation: &str, value: &Value, to: &Type) -> Value {
        self.emit(to, format!("{operation} {value} to {to}"))
    }

    pub(super) fn label(&mut self) -> Label {
        self.function.blocks.push(Block::default());
        Label(self.function.blocks.len() - 1)
    }

    /// Ends the block with an instruction that goes to each of `targets`.
    pub(super) fn terminate(&mut self, instruction: String, targets: &[Label]) {
        self.write(instruction);
        let function = &mut self.function;
        for target in targets {
            let edge = (function.current(), function.scope.clone());
            function.blocks[target.0].edges.push(edge);
        }
    }

    pub(super) fn jump(&mut self, target: Label) {
        self.terminate(format!("br {target}"), &[target]);
    }

    pub(super) fn branch(&mut self, condition: &Value, then: Label, otherwise: Label) {
        self.terminate(format!("br {condition}, {then}, {otherwise}"), &[then, otherwise]);
    }

    /// Begins a block all of whose predecessors are written.
    pub(super) fn join(&mut self, label: Label) {
        let mut scopes = self.function.blocks[label.0].edges.iter().map(|(_, scope)| scope);
        let mut common = scopes.next().expect("every block is reachable").clone();
        let mut differs = vec![false; common.variables.len()];
        // A loop's counter has a bound inside the loop that it lacks after it.
        let is_same = |one: &Value, other: &Value| one.name == other.name && one.below == other.below;
        for scope in scopes {
            let shared = common.values.iter().zip(&scope.values).take_while(|(one, other)| is_same(one, other));
            common.values.truncate(shared.count());
            common.variables.truncate(scope.variables.len());
            for ((one, other), differs) in common.variables.iter().zip(&scope.variables).zip(&mut differs) {
                *differs |= !is_same(one, other);
            }
        }
        self.begin(label, common, |variable| differs[variable]);
    }

    /// Begins a block that may get more predecessors. All paths to it pass the point of `scope`.
    pub(super) fn join_later(&mut self, label: Label, scope: Scope) {
        self.begin(label, scope, |_| true);
    }

    fn begin(&mut self, label: Label, mut scope: Scope, needs_phi: impl Fn(usize) -> bool) {
        for (index, variable) in scope.variables.iter_mut().enumerate().filter(|(index, _)| needs_phi(*index)) {
            *variable = self.function.fresh(&variable.ty);
            self.function.blocks[label.0].phis.push((index, variable.clone()));
        }
        self.function.scope = scope;
        self.function.layout.push(label);
    }

    /// Adds the finished function to the module, after its first line.
    pub(super) fn define(&mut self, head: &str, mut function: Function) {
        if self.one_in(8) {
            self.rng.shuffle(&mut function.layout[1..]);
        }
        let text = &mut self.definitions;
        *text += &format!("\ndefine {head} {{\n");
        for label in &function.layout {
            let block = &function.blocks[label.0];
            *text += &format!("b{}:\n{}", label.0, std::mem::take(&mut function.allocas));
            for (variable, phi) in &block.phis {
                let source =
                    |(from, scope): &(Label, Scope)| format!("[{:#}, %b{}]", scope.variables[*variable], from.0);
                *text += &format!("  {phi:#} = phi {} {}\n", phi.ty, list(block.edges.iter().map(source)));
            }
            *text += &block.text;
        }
        *text += "}\n";
    }
}

/// Items with commas between them.
pub fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
