//! Functions other than the kernel, and calls of them: direct, through pointers, and recursive.

use std::mem;

use super::Generator;
use super::control::{DEEPEST, MOST_RUNS};
use super::function::{Function, Value, list};
use super::pointers::{LASTING, Region, Space, WRITABLE};
use super::threads::Company;
use super::types::{I32, I64, Type};
use super::values::number;

/// How deep a recursive function goes.
const LEVELS: u32 = 3;

/// A finished function, which later statements may call again.
#[derive(Clone)]
pub struct Helper {
    /// Several functions of one signature are called through a pointer.
    names: Vec<String>,
    parameters: Vec<Parameter>,
    returns: Returns,
    /// Its first parameter counts the levels that are left.
    is_recursive: bool,
    company: Company,
    /// How often one thread may call it.
    frequency: u32,
}

#[derive(Clone)]
struct Parameter {
    ty: Type,
    /// Those that the call must repeat.
    attributes: String,
}

/// How a function hands out its checksum, and what else it returns.
#[derive(Clone, Default)]
pub enum Returns {
    #[default]
    Checksum,
    /// As a number of another type.
    Converted(Type),
    /// In a struct with another value.
    Paired(Type),
    /// Through a pointer. The result, if there is one, is any value.
    Stored(Value, Type),
}

impl Returns {
    fn ty(&self) -> Type {
        match self {
            Self::Checksum => I64,
            Self::Converted(ty) | Self::Stored(_, ty) => ty.clone(),
            Self::Paired(ty) => Type::Struct { fields: [I64, ty.clone()].into(), is_packed: false },
        }
    }
}

fn lasting(region: Region) -> Region {
    Region { rights: region.rights | LASTING, ..region }
}

fn fleeting(region: Region) -> Region {
    Region { rights: region.rights & !LASTING, ..region }
}

impl Generator {
    /// A statement that calls a new function, or one that is already written.
    pub(super) fn call(&mut self) {
        let known = self.rng.choice(&self.helpers).cloned().filter(|helper| self.may_call(helper));
        let helper = match known {
            Some(helper) if self.rng.bool() => helper,
            _ if self.function.depth >= DEEPEST => return,
            _ => self.new_helper(),
        };
        let callee = self.callee(&helper.names);
        let levels = helper.is_recursive.then(|| self.index(&I32, LEVELS));
        if let Some(value) = self.invoke(&helper, &callee, levels) {
            self.receive(&value);
            self.function.unused.push(value);
        }
    }

    fn may_call(&self, helper: &Helper) -> bool {
        let at_hand: Vec<_> =
            self.function.scope.values.iter().filter(|value| matches!(value.ty, Type::Pointer(_))).collect();
        let mut needed = helper.parameters.iter().flat_map(|parameter| parameter.ty.regions());
        self.function.frequency <= helper.frequency
            && (helper.company == Company::Alone || helper.company == self.function.company)
            && needed.all(|wanted| at_hand.iter().any(|pointer| pointer.region().covers(wanted)))
    }

    fn callee(&mut self, names: &[String]) -> String {
        let [first, second] = names else { return names[0].clone() };
        let pointer = Type::Pointer(Region::default());
        if self.rng.bool() {
            let condition = self.condition();
            return self
                .select(&condition, &Value::new(&pointer, first), &Value::new(&pointer, second))
                .name
                .to_string();
        }
        let (table, index) = (self.symbol("callees"), self.index(&I32, 2));
        self.definitions +=
            &format!("{table} = internal addrspace(1) constant [2 x ptr] [ptr {first}, ptr {second}]\n");
        let entry = self.effect(&pointer, format!("getelementptr ptr, ptr addrspace(1) {table}, {index}"));
        self.effect(&pointer, format!("load ptr, ptr addrspace(1) {entry:#}")).name.to_string()
    }

    fn invoke(&mut self, helper: &Helper, callee: &str, levels: Option<Value>) -> Option<Value> {
        let mut arguments: Vec<_> = levels.iter().map(Value::to_string).collect();
        for Parameter { ty, attributes } in &helper.parameters[arguments.len()..] {
            arguments.push(format!("{ty}{attributes} {:#}", self.operand(ty)));
        }
        let ty = helper.returns.ty().map_regions(fleeting);
        let value = self.effect(&ty, format!("call {ty} {callee}({})", list(arguments)));
        (ty != Type::Void).then_some(value)
    }

    fn new_helper(&mut self) -> Helper {
        let frequency = self.function.frequency;
        let is_recursive = frequency * LEVELS <= MOST_RUNS && self.one_in(6);
        let count = if !is_recursive && self.one_in(6) { 2 } else { 1 };
        let is_together = count == 1 && !is_recursive && self.function.company == Company::Block && self.rng.bool();
        let mut parameters = Vec::from_iter(is_recursive.then_some(Parameter { ty: I32, attributes: String::new() }));
        parameters.extend((0..self.rng.u32(1..=4)).map(|_| self.parameter()));
        let mut helper = Helper {
            names: (0..count).map(|_| self.symbol("f")).collect(),
            parameters,
            returns: Returns::Checksum,
            is_recursive,
            company: if is_together { Company::Block } else { Company::Alone },
            frequency,
        };
        for index in 0..count {
            let frequency = if is_recursive { frequency * LEVELS } else { frequency };
            let callee = Function::new(helper.company.clone(), frequency, self.function.depth + 1);
            let caller = mem::replace(&mut self.function, callee);
            let head = self.helper_body(&mut helper, index);
            let callee = mem::replace(&mut self.function, caller);
            self.define(&head, callee);
        }
        self.helpers.push(helper.clone());
        helper
    }

    fn parameter(&mut self) -> Parameter {
        if self.one_in(8) {
            let size = self.pick(&[4, 8, 12, 16, 24, 32]);
            let contents = self.dense_type(size);
            let attributes = format!(" byval({contents}) align {}", contents.align());
            return Parameter { ty: Type::Pointer(Region::any(size, contents.align(), 0)), attributes };
        }
        let target = self.function.target.clone().filter(|_| self.rng.bool());
        let ty = target.map_or_else(|| self.any_type(), |target| target.ty).map_regions(fleeting);
        let attributes = if matches!(ty, Type::Int(..32)) { self.pick(&["", " signext", " zeroext"]) } else { "" };
        Parameter { ty, attributes: attributes.to_owned() }
    }

    /// Writes one of a helper's functions, and returns its head. The first decides what they all return.
    fn helper_body(&mut self, helper: &mut Helper, index: usize) -> String {
        self.function.scope.values = self.tables.clone();
        let pointer_count: usize = helper.parameters.iter().map(|parameter| parameter.ty.regions().len()).sum();
        let (mut values, mut declared) = (Vec::new(), Vec::new());
        for Parameter { ty, attributes } in &helper.parameters {
            let own = |region| Region { rights: WRITABLE, ..region };
            let value = self.function.fresh(&ty.map_regions(if attributes.contains("byval") { own } else { lasting }));
            // It reaches no other memory that is written, except in its own frame.
            let is_only = pointer_count == 1 && matches!(ty, Type::Pointer(_)) && self.rng.bool();
            declared.push(format!("{ty}{}{attributes} {value:#}", if is_only { " noalias" } else { "" }));
            values.push(value);
        }
        values.iter().for_each(|value| self.receive(value));
        if index == 0 {
            helper.returns = self.returns(&values);
        }
        self.function.returns = helper.returns.clone();
        self.declare_variables(2);
        self.observe(&values[values.len() - 1..]);
        let is_writable = |value: &&Value| matches!(value.ty, Type::Pointer(to) if to.rights & WRITABLE != 0);
        self.function.target = values.iter().find(is_writable).cloned();
        if self.function.target.is_some() && self.rng.bool() {
            self.narrow_store();
        }
        let count = self.rng.u32(1..=6);
        self.statements(count);
        if helper.is_recursive {
            self.recursion(helper, &values[0]);
        }
        self.finish();

        let linkage = self.pick(&["internal ", "internal ", ""]);
        let inlining = self.pick(&["", "", " noinline", if helper.is_recursive { "" } else { " alwaysinline" }]);
        let convergent = if helper.company == Company::Alone { "" } else { " convergent" };
        format!("{linkage}{} {}({}){inlining}{convergent}", helper.returns.ty(), helper.names[index], list(declared))
    }

    fn returns(&mut self, parameters: &[Value]) -> Returns {
        let ty = self.any_type().map_regions(lasting);
        let pointers: Vec<_> = parameters.iter().flat_map(|value| value.ty.regions()).collect();
        let can_return = ty.regions().iter().all(|&wanted| pointers.iter().any(|region| region.covers(wanted)));
        let ty = if can_return { ty } else { self.regular_type() };
        let outlet = Region::any(8, 8, WRITABLE | LASTING);
        let outlet = parameters.iter().find(|value| matches!(value.ty, Type::Pointer(region) if region.covers(outlet)));
        match (self.rng.u32(..4), outlet) {
            (0..=2, Some(outlet)) => Returns::Stored(outlet.clone(), self.pick(&[Type::Void, ty])),
            (0, _) => Returns::Checksum,
            (1, _) => Returns::Converted(self.scalar_type()),
            _ => Returns::Paired(ty),
        }
    }

    fn recursion(&mut self, helper: &Helper, levels: &Value) {
        let goes_on = self.compare("ne", levels, &number(&I32, 0));
        self.only_if(&goes_on, |this| {
            let fewer = this.binary("sub", levels, &number(&I32, 1));
            let value = this.invoke(helper, &helper.names[0], Some(fewer));
            this.observe(value.as_slice());
        });
    }

    /// Returns from the function.
    pub(super) fn finish(&mut self) {
        let is_scratch =
            |value: &&Value| matches!(value.ty, Type::Pointer(to) if to.home == Space::Local && to.size >= 16);
        if let Some(scratch) = self.function.scope.values.iter().find(is_scratch).cloned().filter(|_| self.rng.bool()) {
            self.observe_memory(&scratch);
        }
        let (checksum, returns) = (self.final_checksum(), self.function.returns.clone());
        let value = match &returns {
            Returns::Checksum => checksum,
            Returns::Converted(ty) => self.convert(&checksum, ty),
            Returns::Paired(ty) => {
                let other = self.operand(ty);
                self.assemble(&returns.ty(), &[checksum, other])
            }
            Returns::Stored(outlet, ty) => {
                self.write(format_args!("store {checksum}, {outlet}"));
                if *ty == Type::Void {
                    return self.write("ret void");
                }
                self.operand(ty)
            }
        };
        self.write(format_args!("ret {value}"));
    }
}
