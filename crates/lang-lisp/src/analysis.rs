//! All that is known of a program, as one tree with its views; and its kernels.

use std::rc::Rc;

use raddle_base::{Id, Position, Table, View};
use raddle_ir::Module;
use raddle_syntax::{Node, NodeId, Outline, Site, Views};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::globals::{GlobalId, Purpose};
use crate::instances::{InstanceId, Target};
use crate::lower::Fact;
use crate::read::words;
use crate::runtime::cells::Entry;
use crate::runtime::conditions::Outcome;
use crate::tree::{Code, Kind, Syntax, Unit, last};
use crate::types::Ty;
use crate::{Failure, Machine, error, views};

const OWN_VIEWS: [&str; 9] = ["int", "float", "vec", "map", "fn", "tail", "inlined", "escapes", "unboxed"];

/// The forms that a machine has loaded, and those of the prelude that they use.
pub struct Analysis {
    unit: Unit,
    sites: Table<NodeId, Site>,
    /// The type that each node has in all the instances that reach it.
    types: Table<NodeId, Ty>,
    inlined: View<NodeId>,
    escaping: View<NodeId>,
    /// The functions that the text has, and that no macro has wrapped around some of it.
    written: View<NodeId>,
    functions: Vec<(String, NodeId)>,
    /// The instances of the program's own functions and forms, and then its kernels: a module each.
    pub modules: Vec<Module>,
}

impl Machine {
    /// The name and the text of each file that has been loaded, in the order of their positions.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        self.files.iter().map(|file| (file.name.clone(), file.text.to_vec())).collect()
    }

    /// For a machine that counts, where each node is and how often it has run.
    pub fn counts(&self) -> Vec<(Position, u64)> {
        let counters = self
            .units
            .items()
            .iter()
            .flat_map(|unit| unit.counters.iter().map(|(node, &cell)| (unit.tree[node].span, cell)));
        counters.map(|(span, cell)| (self.position(span), self.cells.get(cell))).collect()
    }

    /// For a machine that explains. It lowers every form, and every function that no form calls.
    /// It can run nothing afterwards.
    pub fn analyze(&mut self, has_probes: bool) -> Result<Analysis, Failure> {
        self.has_probes = has_probes;
        let kernels = self.kernels()?;
        self.forget_what_changes();
        let mut analysis = self.work(|machine| machine.settle_all().map(|instances| machine.gather(&instances)))?;
        analysis.modules.extend(kernels);
        Ok(analysis)
    }

    /// All forms are lowered with the last definitions, so nothing may be assumed of a name that has had another meaning.
    fn forget_what_changes(&mut self) {
        let (mut defined, mut has_run) = (FxHashSet::default(), false);
        for unit in self.units.clone().items().iter().filter(|unit| !unit.is_core) {
            for global in unit.defined() {
                if !defined.insert(global) || (has_run && self.has_core(self.globals.all[global].name)) {
                    self.make_variable(global);
                }
            }
            has_run |= unit.needs_no_code().is_none() && !unit.only_loads();
        }
    }

    /// For a machine that explains, a module for a GPU with each function that `defkernel` has defined.
    pub fn kernels(&mut self) -> Result<Vec<Module>, Failure> {
        let kernels = Vec::from_iter(self.definitions().filter(|&id| self.globals.all[id].purpose == Purpose::Kernel));
        self.work(|machine| kernels.into_iter().map(|id| machine.kernel(id)).collect())
    }

    fn kernel(&mut self, global: GlobalId) -> Outcome<Module> {
        let code = self.code_of(Entry::of(self.value_of(global)));
        let (unit, clause) = (self.units[code.unit].clone(), last(code.node));
        let position = |node: NodeId| self.position(unit.tree[node].span);
        if unit.clauses(code.node).count() > 1 || unit.arity(clause).1 || !unit.captures(code.node).is_empty() {
            return Err(
                error!(Syntax at position(code.node), "a kernel stands at the top level, and has one fixed list of parameters"),
            );
        }
        let hint = |&parameter: &NodeId| {
            let missing = || error!(Syntax at position(parameter), "a kernel's parameter needs its type, such as `^double` or `^floats`");
            unit.hint(parameter).ok_or_else(missing)
        };
        let types = unit.children(clause)[..unit.arity(clause).0].iter().map(hint).collect::<Outcome<_>>()?;
        let id = self.instance(Target::Kernel(code), types);
        self.settle(id)?;
        Ok(self.instances.all[id].pending.as_ref().expect("a kernel is never compiled here").module.clone())
    }

    fn settle_all(&mut self) -> Outcome<View<InstanceId>> {
        // Macros have run, and their code has taken the lowerings of some functions with it.
        self.forget_all_code();
        let own = Vec::from_iter(self.units.iter().filter(|it| !it.1.is_core).map(|(id, unit)| (id, unit.clone())));
        let forms = own.iter().map(|(id, unit)| (Target::Form(Code { unit: *id, node: unit.root() }), 0));
        let (mut pending, mut reached) = (Vec::from_iter(forms), View::default());
        let (mut lowered, mut entered) = (FxHashSet::default(), FxHashSet::default());
        let mut functions = own.iter().flat_map(|(id, unit)| {
            let live =
                Vec::from_iter(unit.tree.view(&[Kind::Function]).iter().filter(|&it| !unit.views.dead.contains(it)));
            live.into_iter().rev().skip(1).map(move |node| (Code { unit: *id, node }, unit))
        });
        loop {
            while let Some((target, captures)) = pending.pop() {
                let root = self.instance(target, vec![Ty::Any; captures]);
                let new = Vec::from_iter(self.settle_for_good(root)?.iter().inspect(|&id| _ = reached.insert(id)));
                for note in new.iter().flat_map(|&id| &self.instances.all[id].pending).flat_map(|it| &it.notes) {
                    let code = Code { unit: note.unit, node: note.node };
                    // A function that has become a value may be called with anything.
                    if matches!(note.fact, Fact::Escapes) && entered.insert(code) {
                        pending.push((Target::Entry(code), self.units[code.unit].captures(code.node).len()));
                    }
                    lowered.insert(code);
                }
            }
            let is_unseen = |(code, unit): &(Code, &Rc<Unit>)| {
                unit.clauses(code.node).any(|clause| !lowered.contains(&Code { node: last(clause), ..*code }))
            };
            let Some((code, unit)) = functions.find(is_unseen) else { return Ok(reached) };
            pending.push((Target::Entry(code), unit.captures(code.node).len()));
        }
    }

    fn gather(&mut self, instances: &View<InstanceId>) -> Analysis {
        let (units, mut syntax) = (self.units.clone(), Syntax::default());
        units.items().iter().for_each(|unit| append(&mut syntax, unit));
        let (mut definitions, mut functions) = (FxHashMap::<GlobalId, Option<NodeId>>::default(), Vec::new());
        for node in &syntax.tree.view(&[Kind::Define]) {
            let (global, value) = (GlobalId(syntax.tree[node].links[0]), last(node));
            let only = (!self.globals.all[global].is_variable).then_some(value);
            definitions.entry(global).and_modify(|known| *known = None).or_insert(only);
            functions.push((self.names.show(self.globals.all[global].name).into_owned(), node));
        }
        let unit = views::settle(self, syntax, |global| *definitions.get(&global)?);
        let (count, roots) = (unit.values.len(), View::<NodeId>::from_iter(unit.tree.roots(0..unit.values.len())));
        let is_made_up = |id: NodeId| {
            unit.tree[id].kind == Kind::Own
                || roots.contains(id)
                || (unit.tree[id].kind == Kind::Clause && roots.contains(NodeId(id.0 + 1)))
        };
        let sites = unit.tree.ids().map(|id| {
            let site = self.site(&unit.tree[id]);
            Site { extent: site.extent.filter(|_| !is_made_up(id)), ..site }
        });
        let sites = Table::<NodeId, Site>::from_iter(sites);
        functions.retain(|function| sites[function.1].anchor != Position::NONE);
        // The parts of a constant are never lowered.
        let is_constant = |node| unit.views.constant.contains(node) && !unit.views.dead.contains(node);
        let types = unit.values.iter().map(|(node, &value)| if is_constant(node) { Ty::of(value) } else { Ty::Never });
        let (types, [inlined, escaping]) = (types.collect(), [(); 2].map(|()| View::empty(count)));
        let is_written = |&id: &NodeId| {
            let head = self.tokens.get(unit.tree[id].span[0].index() + 1);
            sites[id].extent.is_some() && head.is_some_and(|head| (words::DEFN..=words::FN).contains(&head.text))
        };
        let written = unit.tree.view(&[Kind::Function]).iter().filter(is_written).collect();
        let mut analysis = Analysis { unit, sites, types, inlined, escaping, written, functions, modules: Vec::new() };
        for instance in instances.iter().map(|id| &self.instances.all[id]) {
            let Some(lowered) = &instance.pending else { continue };
            for (node, fact) in
                lowered.notes.iter().map(|note| (NodeId(units[note.unit].base + note.node.0), &note.fact))
            {
                match *fact {
                    Fact::Type(ty) => analysis.types[node] = analysis.types[node].join(ty),
                    Fact::Inlined => _ = analysis.inlined.insert(node),
                    Fact::Escapes => _ = analysis.escaping.insert(node),
                }
            }
            let only_defines =
                matches!(instance.key.target, Target::Form(code) if self.units[code.unit].needs_no_code().is_some());
            analysis
                .modules
                .extend((!self.is_core(instance.key.target) && !only_defines).then(|| lowered.module.clone()));
        }
        analysis
    }

    fn site(&self, node: &Node<Kind>) -> Site {
        let (start, last) = (self.position(node.span), self.tokens[node.span[1].index() - 1]);
        let extent = (start, last.position, self.names.text(last.text).len() as u32);
        Site { first: node.first, anchor: start, extent: Some(extent).filter(|_| start != Position::NONE) }
    }
}

fn append(syntax: &mut Syntax, unit: &Unit) {
    let base = unit.base;
    for (id, &value) in unit.values.iter() {
        let mut node = unit.tree[id];
        node.first.0 += base;
        node.links[0] += if matches!(node.kind, Kind::Local | Kind::Call) { base } else { 0 };
        syntax.tree.push(node);
        syntax.values.push(if node.kind == Kind::Literal { value } else { crate::runtime::value::Value::ABSENT });
    }
}

impl Outline for Analysis {
    fn count(&self) -> usize {
        self.sites.len()
    }

    fn names(&self) -> Vec<&'static str> {
        Views::names::<Kind>().filter(|&name| name != "own-name").chain(OWN_VIEWS).collect()
    }

    fn view(&self, name: &str) -> Option<View<NodeId>> {
        let Unit { tree, views, tail, escapes, repeats, .. } = &self.unit;
        let typed = |test: fn(Ty) -> bool| View::from_fn(self.count(), |node| test(self.types[node]));
        Some(match name {
            "int" => typed(|ty| ty == Ty::Int),
            "float" => typed(|ty| ty == Ty::Float),
            "vec" => typed(|ty| ty == Ty::Vector),
            "map" => typed(|ty| ty == Ty::Map),
            "fn" => typed(|ty| ty == Ty::Function),
            "unboxed" => typed(Ty::is_unboxed),
            "call" => tree.view(&[Kind::Call, Kind::Primitive]),
            "loop" => repeats.clone(),
            "tail" => {
                let around = tree.enclosing(&tree.view(&[Kind::Function]));
                tail.iter().filter(|&node| self.written.contains(around[node])).collect()
            }
            "inlined" => self.inlined.clone(),
            "escapes" => {
                let holds_function = |&node: &NodeId| self.types[node] == Ty::Function;
                escapes.iter().filter(holds_function).chain(&self.escaping).collect()
            }
            _ => return views.named(tree, name),
        })
    }

    fn site(&self, node: NodeId) -> Site {
        self.sites[node]
    }

    fn functions(&self) -> Vec<(String, NodeId)> {
        self.functions.clone()
    }
}
