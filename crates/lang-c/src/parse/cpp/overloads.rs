//! Declares overloaded functions, and chooses among them.

use std::cmp::Ordering;

use raddle_syntax::{Name, NodeId, TokenId};
use smallvec::SmallVec;

use super::names::Path;
use super::operator_name;
use super::ranking::Cost;
use crate::entities::{EntityId, Marks, Role, ScopeId, ScopeKind};
use crate::parse::calls::Arguments;
use crate::parse::declarators::Declarator;
use crate::parse::operators::Site;
use crate::parse::scopes::Space;
use crate::parse::{Failed, Parsed, Parser, fail};
use crate::types::{Argument, Shape, Ty};
use crate::unit::{Facts, Kind, Traits};
use crate::words::*;

/// Functions and templates of functions.
pub type Candidates = SmallVec<[EntityId; 8]>;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub object: Option<NodeId>,
    /// None stands for one in host code that could not be read.
    pub arguments: &'a [NodeId],
    /// The template arguments that are spelled.
    pub explicit: Option<&'a [Argument]>,
    /// Whether an argument may be converted by a call.
    pub allows_conversions: bool,
}

struct Viable {
    function: EntityId,
    costs: SmallVec<[Cost; 4]>,
}

impl Parser<'_> {
    /// Declares a function of C++, with `= default` or `= delete` if that follows.
    pub(in crate::parse) fn declare_overload(&mut self, declarator: &mut Declarator) -> Parsed<EntityId> {
        let is_friend = declarator.attributes.marks.contains(Marks::FRIEND);
        let scope =
            declarator.home.unwrap_or(if is_friend { self.namespace_around(self.owner()) } else { self.owner() });
        let &mut Declarator { name, token, .. } = declarator;
        let head = self.bindings.member(scope, name, Space::Ordinary);
        let earlier = Candidates::from_iter(std::iter::successors(head, |&it| self.entities[it].overload.some()));
        let is_like = |this: &Self, entity: EntityId, ty| {
            let [a, b] = [this.entities[entity].ty, ty].map(|ty| this.types.prototype(ty));
            a.zip(b).is_some_and(|(a, b)| {
                (&a.parameters, a.is_variadic) == (&b.parameters, b.is_variadic)
                    && (name != OPERATOR || a.result == b.result)
            })
        };
        self.adopt(declarator, scope)?;
        let entity = match earlier.iter().copied().find(|&it| is_like(self, it, declarator.ty)) {
            Some(old) if self.entities[old].ty == declarator.ty => old,
            Some(old) => return Err(self.conflict(token, old)),
            None if declarator.home.is_some() => fail!(self, token, "that scope declares no such function"),
            None => {
                let entity = self.new_entity(
                    Role::Function,
                    name,
                    token,
                    declarator.ty,
                    Marks::C_LINKAGE.when(self.context.is_in_extern_c),
                );
                self.add_overload(entity, scope)?;
                entity
            }
        };
        self.annotate_function(entity, declarator);
        if self.eat(ASSIGN) {
            self.defaulted(entity)?;
        }
        self.note_special_member(entity)?;
        Ok(entity)
    }

    pub(super) fn annotate_function(&mut self, entity: EntityId, declarator: &mut Declarator) {
        self.annotate(entity, &declarator.attributes);
        if !declarator.defaults.is_empty() {
            let context = self.bindings.scope();
            let extra = self.entities[entity].extra_mut();
            (extra.defaults, extra.context) = (std::mem::take(&mut declarator.defaults), Some(context));
        }
    }

    /// Adds a function or a template of one to those with its name.
    pub(super) fn add_overload(&mut self, entity: EntityId, scope: ScopeId) -> Parsed<()> {
        let name = self.entities[entity].name;
        let head = self.bindings.member(scope, name, Space::Ordinary);
        if let Some(other) =
            head.filter(|&it| !self.is_callable(it) && self.bindings.member(scope, name, Space::Tag) != head)
        {
            return Err(self.conflict(self.entities[entity].token, other));
        }
        let overload = head.filter(|&it| self.is_callable(it)).unwrap_or(EntityId::NONE);
        (self.entities[entity].scope, self.entities[entity].overload) = (scope, overload);
        self.bindings.bind_member(scope, name, Space::Ordinary, entity);
        Ok(())
    }

    pub(super) fn namespace_around(&self, mut scope: ScopeId) -> ScopeId {
        while self.scopes[scope].kind != ScopeKind::Namespace {
            scope = self.scopes[scope].parent;
        }
        scope
    }

    pub(super) fn is_callable(&self, entity: EntityId) -> bool {
        match self.entities[entity].role {
            Role::Template(id) => self.templates[id].is_function(),
            role => matches!(role, Role::Function | Role::Using(_)),
        }
    }

    /// All that a name stands for. The library's functions overload those of the file.
    pub(super) fn overloads(&mut self, path: Path) -> Candidates {
        let mut candidates = Candidates::new();
        path.entity.into_iter().for_each(|head| self.add_chain(head, &mut candidates));
        let home = path
            .entity
            .map(|entity| self.entities[entity].scope)
            .filter(|&it| self.scopes[it].kind == ScopeKind::Namespace);
        if let Some(home) = home {
            let around = std::iter::successors(Some(path.scope.unwrap_or(self.bindings.scope())), |&it| {
                self.scopes[it].parent.some()
            });
            let beside = Vec::from_iter(around.filter(|&it| it == home || self.scopes[it].usings.contains(&home)));
            beside.into_iter().for_each(|scope| self.add_from(scope, path.name, &mut candidates));
        }
        if candidates.iter().any(|&it| !self.comes_after(it, path.token)) {
            candidates.retain(|&mut it| !self.comes_after(it, path.token));
        }
        candidates
    }

    fn add_chain(&mut self, head: EntityId, candidates: &mut Candidates) {
        let mut next = Some(head).filter(|&head| self.is_callable(head));
        while let Some(entity) = next {
            match self.entities[entity].role {
                _ if candidates.contains(&entity) => {}
                Role::Using(home) if self.depth < 64 => {
                    self.depth += 1;
                    self.add_from(home, self.entities[entity].name, candidates);
                    self.depth -= 1;
                }
                Role::Using(_) => {}
                _ => candidates.push(entity),
            }
            next = self.entities[entity].overload.some();
        }
    }

    /// Adds the functions of one namespace, and of those that it uses.
    fn add_from(&mut self, scope: ScopeId, name: Name, candidates: &mut Candidates) {
        let library = (scope <= ScopeId::FILE && self.load(name)).then_some(ScopeId::LIBRARY);
        for scope in Vec::from_iter([scope].into_iter().chain(library).chain(self.scopes[scope].usings.iter().copied()))
        {
            self.bindings
                .member(scope, name, Space::Ordinary)
                .into_iter()
                .for_each(|head| self.add_chain(head, candidates));
        }
    }

    /// Adds the functions from the namespaces of the arguments' types.
    pub(super) fn add_by_arguments(&mut self, name: Name, arguments: &[NodeId], candidates: &mut Candidates) {
        for &argument in arguments {
            let ty = self.types.pointee(self.ty(argument)).unwrap_or(self.ty(argument));
            match self.types.shape(ty) {
                Shape::Record(id) => {
                    self.add_from(self.namespace_around(self.types.records[id].scope), name, candidates)
                }
                Shape::Enum(id) => self.add_from(self.namespace_around(self.types.enums[id].scope), name, candidates),
                _ => {}
            }
        }
    }

    /// The best function for a call, unless none fits.
    pub(super) fn resolve(&mut self, candidates: &[EntityId], call: Call, token: TokenId) -> Parsed<Option<EntityId>> {
        let viable = Vec::from_iter(candidates.iter().filter_map(|&candidate| self.viable(candidate, call)));
        self.best(viable, token)
    }

    fn best(&mut self, viable: Vec<Viable>, token: TokenId) -> Parsed<Option<EntityId>> {
        let Some(best) = viable.iter().reduce(|best, next| if self.is_better(next, best) { next } else { best }) else {
            return Ok(None);
        };
        if let Some(rival) = viable.iter().find(|it| it.function != best.function && !self.is_better(best, it)) {
            let failed = self.error(token, format!("several overloads of `{}` fit equally well", self.spelling(token)));
            [best, rival].into_iter().for_each(|it| self.note_entity(it.function, "one is"));
            return Err(failed);
        }
        Ok(Some(best.function))
    }

    fn viable(&mut self, candidate: EntityId, call: Call) -> Option<Viable> {
        let function = match self.entities[candidate].role {
            Role::Template(_) => self.deduce_call(candidate, call)?,
            _ => Some(candidate).filter(|_| call.explicit.is_none())?,
        };
        let entity = &self.entities[function];
        let Shape::Function(id) = self.types.shape(entity.ty) else { return None };
        let (prototype, first) = (&self.types.prototypes[id], usize::from(entity.is(Marks::METHOD)));
        let (count, given) = (prototype.parameters.len(), first + call.arguments.len());
        let defaults = entity.extra.as_ref().map_or(&[][..], |extra| &extra.defaults);
        let has_rest = (given..count).all(|index| defaults.get(index).is_some_and(|&it| it != TokenId::NONE));
        if !has_rest || (given > count && !prototype.is_variadic) {
            return None;
        }
        let mut costs = SmallVec::new();
        match call.object {
            Some(object) if first == 1 => costs.push(self.object_cost(object, prototype.parameters[0])?),
            Some(_) => costs.push(Cost::Standard(super::ranking::Rank::Exact, None)),
            None if first == 1 && entity.name != CONSTRUCTOR => return None,
            None => {}
        }
        for (&argument, index) in call.arguments.iter().zip(first..).filter(|it| *it.0 != NodeId::NONE) {
            let parameter = self.types.prototypes[id].parameters.get(index).copied();
            costs.push(parameter.map_or(Some(Cost::Ellipsis), |ty| self.cost(argument, ty, call.allows_conversions))?);
        }
        Some(Viable { function, costs })
    }

    fn is_better(&self, a: &Viable, b: &Viable) -> bool {
        let mut orders = a.costs.iter().zip(&b.costs).map(|(a, b)| a.compare(*b));
        if orders.clone().any(Ordering::is_gt) {
            return false;
        }
        let [first, second] = [a.function, b.function].map(|function| &self.entities[function]);
        // A user may define what the library has, or only declare it.
        let standing = |entity: &crate::entities::Entity| {
            if entity.is(Marks::BUILT_IN) { 1 } else { 2 * u8::from(entity.is(Marks::DEFINED)) }
        };
        orders.any(Ordering::is_lt)
            || match (first.instance(), second.instance()) {
                (Some(x), Some(y)) if first.is(Marks::BUILT_IN) == second.is(Marks::BUILT_IN) => {
                    self.is_more_special(x.template, y.template)
                }
                (x, y) if x.is_some() != y.is_some() => x.is_none(),
                _ => first.is(Marks::BUILT_IN) != second.is(Marks::BUILT_IN) && standing(first) > standing(second),
            }
    }

    #[cold]
    pub(super) fn no_overload(&mut self, candidates: &[EntityId], arguments: &[NodeId], token: TokenId) -> Failed {
        let types = Vec::from_iter(arguments.iter().map(|&argument| self.show(self.ty(argument)))).join(", ");
        let failed = self.error(token, format!("`{}` has no form that takes `({types})`", self.spelling(token)));
        candidates.iter().take(8).for_each(|&candidate| self.note_entity(candidate, "there is"));
        failed
    }

    /// The function that a name stands for where nothing calls it.
    pub(super) fn only_function(
        &mut self,
        candidates: &[EntityId],
        explicit: Option<&[Argument]>,
        token: TokenId,
    ) -> Parsed<EntityId> {
        let functions =
            Vec::from_iter(candidates.iter().filter_map(|&candidate| match self.entities[candidate].role {
                Role::Template(_) => {
                    self.instantiate_function(candidate, explicit?.iter().copied().map(Some).collect())
                }
                _ => explicit.is_none().then_some(candidate),
            }));
        match functions[..] {
            [only] if !self.entities[only].is(Marks::METHOD) => Ok(only),
            [] => fail!(self, token, "these template arguments make no function of `{}`", self.spelling(token)),
            _ => Err(self.unsupported(token, "the address of a method or of an overloaded function")),
        }
    }

    /// Calls a function that has been chosen. A constructor gets a new object, which is then the value.
    pub(super) fn call_function(&mut self, function: EntityId, call: Call, (start, token): Site) -> Parsed {
        let parameters = self.types.prototype(self.entities[function].ty).expect("a function").parameters.clone();
        let is_constructor = self.entities[function].name == CONSTRUCTOR;
        let mut arguments = Arguments::new();
        if self.entities[function].is(Marks::METHOD) {
            let class = self.types.referent(parameters[0]).expect("an object");
            let object = match call.object {
                Some(object) if !is_constructor => object,
                _ => self.push(
                    Kind::Temporary,
                    0,
                    self.implicit(token),
                    token,
                    [u32::MAX, 0],
                    Facts::of(class, Traits::NONE),
                ),
            };
            let is_in_memory = !matches!(self.tree[object].kind, Kind::Comma | Kind::Conditional);
            self.facts[object].traits |= Traits::LVALUE.when(is_in_memory);
            if !self.has(object, Traits::LVALUE) {
                self.read(object);
                let held = self.push(
                    Kind::Cast,
                    0,
                    self.implicit(token),
                    token,
                    [object.0, 0],
                    Facts::of(self.ty(object), Traits::LVALUE),
                );
                arguments.push(held);
            } else {
                arguments.push(object);
            }
        }
        arguments.extend_from_slice(call.arguments);
        while arguments.len() < parameters.len() {
            let extra = self.entities[function].extra_mut();
            let (default, scope, ty) =
                (extra.defaults[arguments.len()], extra.context.expect("it has defaults"), parameters[arguments.len()]);
            let object = self.function.object.take();
            let value = self.replay(default, scope, |this| match this.cursor.next {
                LBRACE => this.braced_value(this.types.referent(ty).unwrap_or(ty).bare(), this.mark()),
                _ => this.assignment(),
            });
            self.function.object = object;
            arguments.push(value?);
        }
        let callee = self.name(function, self.implicit(token))?;
        let node = self.call(start, callee, &arguments)?;
        Ok(if is_constructor { self.constructed((start, token), node, arguments[0]) } else { node })
    }

    fn constructed(&mut self, (start, token): Site, call: NodeId, object: NodeId) -> NodeId {
        let ty = self.ty(object);
        self.push(Kind::Construct, 0, start, token, [object.0, call.0], Facts::of(ty, Traits::NONE))
    }

    /// Calls the function that overloads an operator for these operands, if there is one.
    #[inline]
    pub(in crate::parse) fn overloaded_operator(&mut self, site: Site, operands: &[NodeId]) -> Parsed<Option<NodeId>> {
        let is_own_type =
            |&operand: &NodeId| matches!(self.types.shape(self.ty(operand)), Shape::Record(_) | Shape::Enum(_));
        if self.is_cpp() && operands.iter().any(is_own_type) { self.operator_call(site, operands) } else { Ok(None) }
    }

    fn operator_call(&mut self, site: Site, operands: &[NodeId]) -> Parsed<Option<NodeId>> {
        let (word, first) = (self.text(site.1), self.ty(operands[0]));
        self.complete(first)?;
        let name = operator_name(&mut self.names, word);
        let as_method =
            Call { object: Some(operands[0]), arguments: &operands[1..], explicit: None, allows_conversions: true };
        let as_function = Call { object: None, arguments: operands, ..as_method };
        let methods = self.members(first, name);
        let mut viable = Vec::from_iter(methods.into_iter().filter_map(|method| self.viable(method, as_method)));
        if word == ASSIGN {
            // The assignment that every struct has is as good as any that needs a conversion.
            let copy = self.cost(operands[1], first.bare(), true);
            viable.retain(|it| {
                copy.is_none_or(|copy| it.costs[1].compare(copy) == Ordering::Less || self.takes_own_type(it.function))
            });
        } else if !matches!(word, LPAREN | LBRACKET | ARROW) {
            let (mut functions, namespace) = (Candidates::new(), self.namespace_around(self.bindings.scope()));
            let entity = self.lookup_from(namespace, name, Space::Ordinary);
            functions.extend(self.overloads(Path { scope: None, name, token: site.1, entity }));
            self.add_by_arguments(name, operands, &mut functions);
            let allows_conversions = operands.iter().any(|&operand| self.types.record(self.ty(operand)).is_some());
            viable.extend(
                functions.into_iter().filter_map(|it| self.viable(it, Call { allows_conversions, ..as_function })),
            );
        }
        let Some(function) = self.best(viable, site.1)? else { return Ok(None) };
        let call = if self.entities[function].is(Marks::METHOD) { as_method } else { as_function };
        if self.entities[function].is(Marks::TRIVIAL) {
            Ok(None)
        } else {
            self.call_function(function, call, site).map(Some)
        }
    }

    /// Whether a method's one parameter is its own struct, or a reference to that.
    pub(super) fn takes_own_type(&self, method: EntityId) -> bool {
        let plain = |ty: Ty| self.types.referent(ty).unwrap_or(ty).bare();
        let parameters = self.types.prototype(self.entities[method].ty).map(|prototype| &prototype.parameters[..]);
        matches!(parameters, Some(&[object, other]) if plain(object) == plain(other))
    }
}
