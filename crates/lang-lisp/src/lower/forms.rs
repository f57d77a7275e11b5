//! Each kind of node. What the views call constant is just its value, and a dead arm is never looked at.

use std::rc::Rc;

use raddle_ir::IntPredicate;
use raddle_syntax::NodeId;

use super::control::Join;
use super::{Closure, Fact, Flow, Lowerer, Operand, Want, reached};
use crate::globals::{GlobalId, Knowledge};
use crate::primitives::{Trouble, row};
use crate::runtime::value::Value;
use crate::tree::{Code, Kind, Unit, last};
use crate::types::Ty;

impl Lowerer<'_> {
    pub(super) fn node(&mut self, id: NodeId, want: Want) -> Flow {
        self.machine.check_stack()?;
        let (unit, unit_id, around) = (self.frame().unit.clone(), self.frame().id, self.frame().position);
        let outer = (self.code.origin.position, std::mem::replace(&mut self.returned, Ty::Never));
        self.code.origin.position = self.machine.position(unit.tree[id].span).or(around);
        self.count(&unit, id);
        let flow = match unit.views.constant.contains(id) {
            true => self.constant(unit.values[id]),
            false => self.form(&unit, id, want),
        };
        if let (true, &Ok(Operand::Value(value, _))) = (self.machine.has_probes && !unit.is_core, &flow)
            && want != Want::Nothing
            && (self.frame().target.is_some() || self.is_kernel())
        {
            self.code.probe(unit.base + id.0, Some(value));
        }
        let flow = flow.and_then(|operand| if want == Want::Return { self.give_back(operand) } else { Ok(operand) });
        self.note(unit_id, id, Fact::Type(flow.as_ref().map_or(self.returned, Operand::ty)));
        (self.code.origin.position, self.returned) = (outer.0, outer.1.join(self.returned));
        flow
    }

    fn form(&mut self, unit: &Unit, id: NodeId, want: Want) -> Flow {
        let (node, children) = (&unit.tree[id], unit.children(id));
        match node.kind {
            Kind::Local => Ok(self.frame().locals[&node.operands()[0]].clone()),
            Kind::Global => self.global(GlobalId(node.links[0])),
            Kind::Call => self.call_node(unit, id, &children, want),
            Kind::Primitive => self.operands(&children).and_then(|all| self.primitive(node.detail.into(), &all, want)),
            Kind::Vector => self.operands(&children).and_then(|all| self.vector(&all)),
            Kind::Map => {
                let list = self.operands(&children).and_then(|all| self.list(&all))?;
                self.ask(row("%map"), &[list])
            }
            Kind::If => self.choice([children[0], children[1], children[2]], want),
            Kind::Do | Kind::Let => {
                children[..children.len() - 1]
                    .iter()
                    .try_for_each(|&child| self.node(child, Want::Nothing).map(drop))?;
                self.node(last(id), want)
            }
            Kind::Binding | Kind::Variable => self.node(last(id), Want::Value).and_then(|value| self.bind(id, value)),
            Kind::Hinted => self.node(last(id), Want::Value).and_then(|value| self.coerce(value, unit.hint(id))),
            Kind::Loop => {
                let variables = &children[..children.len() - 1];
                self.operands(variables)?;
                self.repeatedly(variables, false, last(id), want)
            }
            Kind::Recur => {
                let (values, header) = (self.operands(&children)?, self.frame().target.clone());
                self.repeat(&header.expect("the parser has found its loop"), values)
            }
            Kind::Function => self.function(unit, id),
            Kind::Define => {
                let [global, purpose] = [node.links[0], node.detail.into()].map(|it| Value::count(it as usize));
                let value = match self.node(last(id), Want::Value)? {
                    // To be given a name is no escape: the uses of that name say what becomes of it.
                    Operand::Function(function) => Operand::Value(self.boxed_constant(function)?, Ty::Function),
                    value => value,
                };
                let arguments = [self.constant(global)?, value, self.constant(purpose)?];
                self.ask(row("%define"), &arguments)
            }
            Kind::Literal | Kind::Parameter | Kind::Own | Kind::Clause => {
                unreachable!("{id} is no expression, or a constant")
            }
        }
    }

    pub(super) fn operands(&mut self, nodes: &[NodeId]) -> Flow<Vec<Operand>> {
        nodes.iter().map(|&node| self.node(node, Want::Value)).collect()
    }

    /// Gives a definition its value. A function that escapes becomes an object here, so that it is one and the same.
    pub(super) fn bind(&mut self, definition: NodeId, value: Operand) -> Flow {
        let unit = self.frame().unit.clone();
        let value = self.coerce(value, unit.hint(definition))?;
        let value = if unit.escapes.contains(definition) { self.with_object(value)? } else { value };
        self.frame().locals.insert(definition, value.clone());
        Ok(value)
    }

    fn choice(&mut self, [condition, yes, no]: [NodeId; 3], want: Want) -> Flow {
        let condition = self.node(condition, Want::Value).map(|condition| self.truth(&condition))?;
        let dead = [yes, no].into_iter().position(|arm| self.frame().unit.views.dead.contains(arm));
        if let Some(bits) = dead.map(|arm| arm as u128).or(self.code.as_constant(condition)) {
            return self.node(if bits == 0 { no } else { yes }, want);
        }
        let (blocks, mut join) = ([(); 2].map(|()| self.code.add_block()), Join::default());
        self.code.branch(condition, blocks[0], blocks[1]);
        for (block, arm) in blocks.into_iter().zip([yes, no]) {
            self.code.go_to_end(block);
            if let Some(value) = reached(self.node(arm, want))? {
                let value = if want == Want::Nothing { self.constant(Value::NIL)? } else { value };
                join.add(self, value);
            }
        }
        self.merge(join)
    }

    fn function(&mut self, unit: &Unit, id: NodeId) -> Flow {
        let code = Code { unit: self.frame().id, node: id };
        if unit.captures(id).is_empty() {
            return Ok(Operand::Function(self.machine.closed_function(code)));
        }
        let captures = unit.captures(id).iter().map(|definition| self.frame().locals[definition].clone()).collect();
        let closure = Operand::Closure(Rc::new(Closure { code, captures, object: None }));
        if unit.escapes.contains(unit.own(id)) { self.with_object(closure) } else { Ok(closure) }
    }

    /// What the instance may assume of a global.
    pub(super) fn assume(&mut self, id: GlobalId) -> Knowledge {
        let known = self.machine.consult(id);
        if !self.machine.globals.all[id].is_core && !self.basis.globals.contains(&(id, known)) {
            self.basis.globals.push((id, known));
        }
        known
    }

    pub(super) fn global(&mut self, id: GlobalId) -> Flow {
        let (name, cell) = (self.machine.globals.all[id].name, self.machine.globals.all[id].cell);
        let text = self.machine.names.show(name).into_owned();
        match self.assume(id) {
            Knowledge::Value(value) => self.constant(value),
            _ if self.is_kernel() => {
                self.refuse(&format!("use `{text}`, which is not a number or a function that is defined"))
            }
            Knowledge::Array(element, cell) => {
                let array = self.load_cell(&text, cell, true);
                self.unboxed(array, Ty::Array(element))
            }
            Knowledge::Data => Ok(Operand::Value(self.load_cell(&text, cell, true), Ty::Any)),
            Knowledge::Nothing => {
                let value = self.load_cell(&text, cell, false);
                let (is_defined, name) = (
                    self.code.icmp_constant(IntPredicate::Ne, value, Value::ABSENT.0.into()),
                    self.word(name.0.into()),
                );
                self.check(is_defined, Trouble::Undefined, &[name])?;
                Ok(Operand::Value(value, Ty::Any))
            }
        }
    }

    pub(super) fn count(&mut self, unit: &Unit, id: NodeId) {
        if let Some(&first) = unit.counters.get(NodeId(0)).filter(|_| !self.is_kernel()) {
            let counters = self.cells("counters", first, unit.counters.len());
            self.code.count(counters, id.0, false);
        }
    }
}
