//! Lowers one function, in one loop over its nodes.
//!
//! The views say which nodes to visit: none that is dead, and none within a constant. Each leaves an [`Operand`] for its
//! parent, already converted as the column says. A variable whose address is not taken goes straight to SSA.

use std::sync::Arc;

use raddle_base::Id;
use raddle_ir::checks::Checks;
use raddle_ir::debug::Within;
use raddle_ir::{Block, Builder, DebugScope, Function, Local, Locals, Location, LocationId, Origin, Type, Value};
use raddle_syntax::{NodeId, TokenId};
use rustc_hash::FxHashMap;

use super::abi::Way;
use super::control::Control;
use super::debug::{self, Description, Homes};
use super::initializers::Building;
use super::instruments::{Counters, Instruments};
use super::order::{self, Step};
use super::places::Place;
use super::{Lowered, Memo, Program, abi};
use crate::entities::{EntityId, Marks, Role};
use crate::types::{Operator, Qualifiers, Ty, Types};
use crate::unit::{Kind, Traits, Unit};

/// What a node has come to.
#[derive(Clone, Copy)]
pub enum Operand {
    /// It is void, or did not run.
    Nothing,
    /// A truth value is an `i1` until it is read, whatever its type.
    Value(Value),
    /// A complex number.
    Pair([Value; 2]),
    /// An object in memory. A struct is one even as a value.
    Place(Place),
    Local(Local),
    /// A truth value, for control that has not left by `&&` or `||` for the block of false or of true already.
    Condition(Value, [Block; 2]),
    /// The name of a function, which is about to be called.
    Callee,
    /// What a marker has left for the end of its construct.
    Block(Block),
}

pub struct Body<'a, 'p> {
    pub(super) program: &'a Program<'p>,
    pub(super) memo: &'a mut Memo,
    pub unit: &'p Unit,
    pub types: &'p Types,
    pub builder: Builder<'a>,
    pub locals: Locals,
    pub variables: FxHashMap<EntityId, Operand>,
    pub control: Control,
    pub building: Building,
    /// Whether it calls `setjmp` or its like.
    pub is_entered_twice: bool,
    /// How the function returns, and the type of its result.
    pub result: (Way, Ty),
    /// The token of the node at hand.
    pub token: TokenId,
    /// Unless nothing is added to the code.
    pub(super) instruments: Option<Instruments>,
    /// What to check, if it is a function for the host.
    pub checks: Checks,
    pub description: Option<Description>,
    first: usize,
    results: Vec<Operand>,
    scope: Option<Arc<DebugScope>>,
}

pub(super) struct Finished {
    pub function: Function,
    pub is_entered_twice: bool,
    pub counters: Counters,
    pub description: Option<Description>,
}

/// With `types`, it is described for a debugger.
pub(super) fn function(
    program: &Program,
    memo: &mut Memo,
    id: EntityId,
    types: Option<&debug::Types>,
) -> Lowered<Finished> {
    let unit = program.unit;
    let convention = match abi::is_by_type(unit, id) {
        true => memo.convention(unit, unit.entities[id].ty, &[]),
        false => abi::own_convention(unit, id).into(),
    };
    let (entity, root) = (&unit.entities[id], unit.entities[id].definition);
    let prototype = unit.types.prototype(entity.ty).expect("a function");
    let mut function = Function::with_capacity(convention.callee.signature.clone(), unit.tree.range(root).len());
    let name = program.options.line_info.then(|| program.module.symbols[program.symbols[id]].name.clone());
    let directory = &program.options.host.directory;
    let mut body = Body::new(program, memo, &mut function, root);
    body.scope =
        name.map(|function| Arc::new(DebugScope { directory: directory.clone(), file: String::new(), function }));
    body.result = (convention.result.clone(), prototype.result);
    body.control = Control::new(unit, root);
    body.checks = program.options.host.checks.when(!unit.is_cpp());
    body.description = types.map(|types| Description::of(program, types, entity));
    body.go_to_token(entity.token);
    body.description.iter_mut().for_each(|description| description.location = body.builder.origin.location);
    body.start_instruments(root);
    let origin = body.builder.origin;
    body.receive(
        entity.extra.as_ref().map_or(&[], |extra| &extra.parameters),
        &prototype.parameters,
        &convention.parameters,
    )?;
    body.run(root, root.index())?;
    body.go_to_token(TokenId(unit.tree[root].span[1].0 - 1));
    body.finish(entity.name == crate::words::MAIN)?;
    body.dispatch();
    let Body { locals, is_entered_twice, instruments, description, .. } = body;
    function.origin = origin;
    locals.finish(&mut function);
    Ok(Finished {
        function,
        is_entered_twice,
        counters: instruments.map(|it| it.counters).unwrap_or_default(),
        description,
    })
}

impl<'a, 'p> Body<'a, 'p> {
    /// For the nodes of one subtree.
    pub(super) fn new(program: &'a Program<'p>, memo: &'a mut Memo, function: &'a mut Function, root: NodeId) -> Self {
        let (unit, range) = (program.unit, program.unit.tree.range(root));
        Self {
            program,
            memo,
            unit,
            types: &unit.types,
            builder: Builder::at_end(function, Block::ENTRY, Origin::NONE),
            locals: Locals::with_capacity(range.len() / 2),
            variables: FxHashMap::default(),
            control: Control::default(),
            building: Building::default(),
            is_entered_twice: false,
            result: (Way::Direct, Ty::VOID),
            token: unit.tree[root].token,
            instruments: None,
            checks: Checks::NONE,
            description: None,
            first: range.start,
            results: vec![Operand::Nothing; range.len()],
            scope: None,
        }
    }

    /// Lowers the nodes of the subtree of `root` that lie before `end`.
    pub fn run(&mut self, root: NodeId, end: usize) -> Lowered<()> {
        let unit = self.unit;
        for step in order::steps(unit, self.program.views, unit.tree[root].first.index()..end).into_iter().rev() {
            let node = match step {
                Step::Node(node) => node,
                Step::Begin(node) => {
                    self.go_to_token(unit.tree[node].token);
                    self.begin(node)?;
                    continue;
                }
            };
            self.go_to_token(unit.tree[node].token);
            if self.instruments.is_some() {
                self.instrument_before(node);
            }
            let facts = &unit.facts[node];
            let operand = match facts.traits.contains(Traits::CONSTANT) {
                true => Operand::Value(self.builder.constant(self.types.ir(facts.ty), unit.value(node))),
                false => self.node(node)?,
            };
            self.results[node.index() - self.first] = match facts.converted {
                Ty::NONE => operand,
                to if self.checks.contains(Checks::SHIFT) => {
                    let operand = self.before_narrowing(node, operand)?;
                    self.convert(operand, facts.ty, to)?
                }
                to => self.convert(operand, facts.ty, to)?,
            };
            if self.instruments.is_some() {
                self.instrument_after(node, operand)?;
            }
            if !self.building.targets.is_empty() {
                self.deliver(node)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn node(&mut self, id: NodeId) -> Lowered<Operand> {
        let node = &self.unit.tree[id];
        let ([left, right], ty) = (node.operands(), self.unit.ty(id));
        Ok(match node.kind {
            Kind::Name if self.unit.has(id, Traits::CALLED) => Operand::Callee,
            Kind::Name => self.variable(EntityId(left.0))?,
            Kind::Member => self.member(id),
            Kind::Dereference => self.dereference(id)?,
            Kind::Element => self.element(id)?,
            Kind::Address => Operand::Value(self.in_memory(self.operand(left), self.unit.ty(left))?.address),
            Kind::Cast => self.detached(self.operand(left), ty)?,
            Kind::Comma => self.as_object(right),
            Kind::Construct => match self.operand(left) {
                Operand::Value(address) => {
                    Operand::Place(Place { is_temporary: true, ..Place::new(address, self.types.align(ty)) })
                }
                other => other,
            },
            Kind::Imaginary => {
                Operand::Pair([self.builder.constant(self.types.ir(self.unit.ty(left)), 0), self.value(left)])
            }
            Kind::Negate | Kind::Complement | Kind::Not => self.unary(node.kind, left),
            Kind::Binary => {
                let computed = self.types.element(self.unit.facts[left].converted);
                let operands = [self.operand(left), self.operand(right)];
                let result = self.binary(
                    Operator::of(node.detail),
                    if self.types.ir(ty).is_vector() { self.unit.facts[left].converted } else { computed },
                    operands,
                );
                self.widen_mask(result, ty)
            }
            Kind::Offset => {
                Operand::Value(self.offset(Operator::of(node.detail), ty, [self.value(left), self.value(right)])?)
            }
            Kind::Difference => Operand::Value(self.difference(left, right)?),
            Kind::Assign => {
                let stored = self.store(self.operand(left), self.unit.ty(left), self.operand(right))?;
                if self.unit.has(id, Traits::ADDRESSED) && self.unit.is_cpp() { self.operand(left) } else { stored }
            }
            Kind::Update | Kind::Step => self.update(id)?,
            Kind::Call => self.call(id)?,
            Kind::Builtin => self.builtin(id)?,
            Kind::Subject => Operand::Place(Place { is_temporary: false, ..self.home(id) }),
            Kind::Temporary => {
                let place = if self.unit.is_cpp() { self.home(id) } else { self.temporary(ty) };
                if !self.unit.initializes_in_place(id) {
                    self.initialize(place, ty, left.0)?;
                }
                Operand::Place(Place { is_temporary: !self.unit.has(id, Traits::LVALUE), ..place })
            }
            Kind::Size => Operand::Value(self.size(self.unit.ty(right))?),
            Kind::Bound => self.operand(left),
            Kind::Declare | Kind::Initialize if self.unit.initializes_in_place(id) => Operand::Nothing,
            Kind::Declare => self.declare(EntityId(left.0), right.0).map(|()| Operand::Nothing)?,
            Kind::Assembly => self.assembly(&self.unit.assemblies[left.index()]).map(|()| Operand::Nothing)?,
            Kind::Literal | Kind::TypeName | Kind::Aside | Kind::Parameter | Kind::Discard | Kind::Function => {
                Operand::Nothing
            }
            _ => self.control_flow(id)?,
        })
    }

    /// What a node has left. One from outside the subtree has left nothing.
    #[inline]
    pub fn operand(&self, node: NodeId) -> Operand {
        self.results.get(node.index().wrapping_sub(self.first)).copied().unwrap_or(Operand::Nothing)
    }

    /// The same, where a node that was read by reference gives its object.
    pub fn as_object(&self, node: NodeId) -> Operand {
        let converted = Some(self.unit.facts[node].converted).filter(|&ty| ty != Ty::NONE);
        match (self.operand(node), converted.and_then(|ty| self.types.referent(ty))) {
            (Operand::Value(address), Some(ty)) => Operand::Place(Place::new(address, self.types.align(ty))),
            (operand, _) => operand,
        }
    }

    /// The value of a node that has been read as a scalar.
    #[inline]
    pub fn value(&self, node: NodeId) -> Value {
        match self.operand(node) {
            Operand::Value(value) => value,
            _ => unreachable!("{node} has not been read"),
        }
    }

    #[inline]
    fn go_to_token(&mut self, token: TokenId) {
        self.token = token;
        let position = self.program.origins.position(self.unit.token(token));
        if position != self.builder.origin.position {
            self.builder.origin = Origin {
                position,
                location: if self.scope.is_some() { self.location(position) } else { LocationId::NONE },
                ..Origin::NONE
            };
        }
    }

    fn location(&mut self, position: raddle_base::Position) -> LocationId {
        let (Some(line), Some(scope)) = (self.program.origins.line(position), &mut self.scope) else {
            return LocationId::NONE;
        };
        if scope.file != line.file {
            *scope = Arc::new(DebugScope { file: line.file.into(), ..DebugScope::clone(scope) });
        }
        self.builder.locations.push(Location {
            scope: scope.clone(),
            line: line.number,
            column: line.column,
            inlined_at: LocationId::NONE,
            within: self.description.as_ref().map_or(Within::NOTHING, |it| it.within(self.token)),
        })
    }

    #[inline]
    fn variable(&mut self, id: EntityId) -> Lowered<Operand> {
        let entity = &self.unit.entities[id];
        if entity.role == Role::Local {
            return Ok(self.local(id));
        }
        let is_on_host = self.unit.is_cpp()
            && !self.program.options.is_run_time
            && entity.role == Role::Static
            && !entity.is(Marks::DEVICE | Marks::CONSTANT | Marks::SHARED | Marks::MANAGED | Marks::BUILT_IN)
            && entity.name.some().is_some()
            && entity.extra.as_ref().is_none_or(|extra| extra.owner.is_none());
        if is_on_host && !self.types.is_immutable(entity.ty) {
            let message = "this variable is the host's; device code needs one that is `__device__` or `const`";
            return Err(self.program.error(self.token, message.into()));
        }
        let symbol = self.program.symbols[id];
        let align = self.program.module.symbols[symbol].variable().map_or(1, |variable| variable.layout.align);
        Ok(Operand::Place(Place::new(self.builder.address(Type::PTR, symbol, 0), align)))
    }

    /// Where a local variable lives. A jump may have passed its declaration.
    pub fn local(&mut self, id: EntityId) -> Operand {
        self.variables.get(&id).copied().unwrap_or_else(|| {
            let entity = &self.unit.entities[id];
            let home = match self.is_in_register(id) {
                true => {
                    let local = self.locals.declare(self.types.ir(entity.ty));
                    if self.homes() == Homes::Mirrors {
                        self.mirror_local(id, local, self.types.ir(entity.ty));
                    }
                    Operand::Local(local)
                }
                false => {
                    let place = self.slot(entity.ty, entity.extra.as_ref().map_or(0, |extra| extra.align));
                    let position = self.program.origins.position(self.unit.token(entity.token));
                    let origin = Origin { position, ..self.builder.origin };
                    self.builder.set_origin(place.address, origin);
                    self.house(id, place.address);
                    Operand::Place(place)
                }
            };
            *self.variables.entry(id).or_insert(home)
        })
    }

    fn is_in_register(&self, id: EntityId) -> bool {
        let entity = &self.unit.entities[id];
        self.types.ir(entity.ty) != Type::VOID
            && self.homes() != Homes::Slots
            && !entity.ty.is(Qualifiers::VOLATILE.with(Qualifiers::ATOMIC))
            && !self.program.views.address_taken.contains(entity.definition)
    }

    /// Gives a variable its first value. One that keeps it is just that value, and a temporary becomes the variable.
    pub fn define(&mut self, id: EntityId, value: Operand) -> Lowered<()> {
        let entity = &self.unit.entities[id];
        let takes_over = match value {
            Operand::Value(_) => {
                self.is_in_register(id)
                    && self.program.views.is_fixed(entity.definition)
                    && !self.control.has_entries
                    && self.homes() == Homes::Values
            }
            Operand::Place(place) => {
                let is_seen = self.homes() == Homes::Values || self.unit.is_cpp();
                place.is_temporary && entity.extra.is_none() && !self.control.has_entries && is_seen
            }
            _ => false,
        };
        if takes_over && !self.variables.contains_key(&id) {
            let home = if let Operand::Place(place) = value {
                self.house(id, place.address);
                Operand::Place(Place { is_temporary: false, ..place })
            } else {
                value
            };
            self.variables.insert(id, home);
            return Ok(());
        }
        let home = self.local(id);
        self.store(home, entity.ty, value).map(drop)
    }

    fn declare(&mut self, id: EntityId, initializer: u32) -> Lowered<()> {
        let ty = self.unit.entities[id].ty;
        if self.types.has_variable_size(ty) {
            let place = self.allocate_array(&self.unit.entities[id])?;
            self.variables.insert(id, Operand::Place(place));
            if self.homes() != Homes::Values {
                let mirror = self.add_mirror(id, Type::PTR);
                self.builder.store(mirror, place.address, raddle_ir::Access::aligned(8));
            }
            return Ok(());
        }
        match self.unit.parts(initializer) {
            None => Ok(()),
            Some([only]) if only.ty == ty && only.value != NodeId::NONE && self.types.innermost(ty) == ty => {
                self.define(id, self.operand(only.value))
            }
            Some(_) if self.is_in_register(id) => {
                let place = self.temporary(ty);
                self.initialize(place, ty, initializer)?;
                let value = self.load(Operand::Place(place), ty)?;
                self.define(id, value)
            }
            Some(_) => {
                let home = self.local(id);
                let place = self.in_memory(home, ty)?;
                self.initialize(place, ty, initializer)
            }
        }
    }

    #[cold]
    pub fn unsupported<T>(&self, feature: &str) -> Lowered<T> {
        Err(self.program.error(self.token, crate::diagnostics::unsupported(feature, self.program.options)))
    }
}
