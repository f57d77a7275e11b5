//! Which code there is, what it relies on, and when it is made again.
//!
//! An *instance* is a function compiled for some types of arguments. It keeps what it assumed of globals, and the type of
//! result that it assumed of each instance that it calls. A definition only starts a new *epoch*. Whatever is about to run
//! is then checked against those, and lowered again if one no longer holds. Calls go through a cell, so a caller
//! stays as it is when its callee changes and the type of the result does not.
//!
//! Types of results start at [`Ty::Never`] and rise, until no call assumes less than there is.

use raddle_base::{Table, View};
use raddle_syntax::NodeId;
use rustc_hash::FxHashMap;

use crate::globals::{GlobalId, Knowledge};
use crate::lower::{self, Lowered};
use crate::runtime::cells::{Cell, Entry};
use crate::runtime::conditions::Outcome;
use crate::runtime::control::compile_and_call;
use crate::runtime::heap::Contents;
use crate::runtime::value::{Tag, Value};
use crate::tree::Code;
use crate::types::Ty;
use crate::{Machine, Mode};

/// Further types of arguments get the instance that takes any.
const MOST_INSTANCES: usize = 8;
/// The calls after which a function is compiled again, for the types that it has seen.
const HOT: u32 = 5_000;

raddle_base::id!(pub InstanceId, "instance");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// A call of whatever the global stands for.
    Global(GlobalId),
    /// A clause. It takes its parameters, and then what its function has captured.
    Clause(Code, NodeId),
    /// A call from code that does not know the function. Its types are those of the captured values.
    Entry(Code),
    /// A top-level form.
    Form(Code),
    Kernel(Code),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub target: Target,
    pub types: Vec<Ty>,
}

pub struct Instance {
    pub key: Key,
    pub result: Ty,
    pub tier: Tier,
    /// What its latest lowering relies on.
    basis: Option<Basis>,
    /// That lowering, until it is compiled.
    pub pending: Option<Lowered>,
    address: u64,
    /// Where callers find its code, for each type of result that it has had.
    slots: Vec<(Ty, Cell)>,
    /// The last epoch in which its code, and all that this calls, was found to be right.
    checked: u64,
}

#[derive(Clone, Default)]
pub struct Basis {
    pub globals: Vec<(GlobalId, Knowledge)>,
    pub calls: Vec<(InstanceId, Ty)>,
}

/// What is known of the arguments whose types the key leaves open.
#[derive(Clone)]
pub enum Tier {
    /// There is nothing to learn.
    Final,
    /// The code reports each of them. These are the calls so far, and what each argument has been.
    Watched(u32, Vec<Ty>),
    /// The code tests for these types, and has a faster way for them.
    Guarded(Vec<Ty>),
}

#[derive(Default)]
pub struct Instances {
    pub all: Table<InstanceId, Instance>,
    by_key: FxHashMap<Key, InstanceId>,
    counts: FxHashMap<Target, usize>,
    /// For each instance of an entry, the cells that its functions point to.
    entries: FxHashMap<InstanceId, Entry>,
    /// The entries that have code in this epoch.
    published: Vec<Entry>,
    /// The one value of each function that captures nothing.
    closed: FxHashMap<Code, Value>,
    epoch: u64,
    /// Those that this round has reached, and whether the type of some result has changed in it.
    reached: View<InstanceId>,
    has_changed: bool,
}

impl Machine {
    /// The instance for these types or, if the target has too many, for wider ones.
    pub(crate) fn instance(&mut self, target: Target, types: Vec<Ty>) -> InstanceId {
        let is_own = matches!(target, Target::Global(_) | Target::Clause(..)) && !self.is_core(target);
        let (mut key, instances) = (Key { target, types }, &mut self.instances);
        let count = instances.counts.entry(target).or_default();
        if *count >= MOST_INSTANCES && !instances.by_key.contains_key(&key) {
            key.types.fill(Ty::Any);
        }
        if let Some(&id) = instances.by_key.get(&key) {
            return id;
        }
        *count += 1;
        let is_watched = is_own && key.types.contains(&Ty::Any) && self.options.mode != Mode::Explain;
        let tier = if is_watched { Tier::Watched(0, vec![Ty::Never; key.types.len()]) } else { Tier::Final };
        let instance = Instance {
            key: key.clone(),
            result: first_result(target),
            tier,
            basis: None,
            pending: None,
            address: 0,
            slots: Vec::new(),
            checked: u64::MAX,
        };
        *instances.by_key.entry(key).or_insert(instances.all.push(instance))
    }

    pub(crate) fn is_core(&self, target: Target) -> bool {
        match target {
            Target::Global(global) => self.globals.all[global].is_core,
            Target::Clause(code, _) | Target::Entry(code) | Target::Form(code) | Target::Kernel(code) => {
                self.units[code.unit].is_core
            }
        }
    }

    /// Such as `fib.long`.
    pub(crate) fn instance_name(&self, id: InstanceId) -> String {
        let Key { target, types } = &self.instances.all[id].key;
        let (name, kind) = match *target {
            Target::Global(global) => (self.names.show(self.globals.all[global].name).into(), None),
            Target::Clause(code, _) => (self.function_name(code), None),
            Target::Entry(code) => (self.function_name(code), Some("entry")),
            Target::Form(_) => return "form".into(),
            Target::Kernel(code) => {
                return self.function_name(code).replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            }
        };
        Vec::from_iter([&*name].into_iter().chain(kind).chain(types.iter().map(|ty| ty.name()))).join(".")
    }

    /// The cell that has an instance's code, for as long as its result has the type that it has now.
    pub(crate) fn slot(&mut self, id: InstanceId) -> Cell {
        let Instance { slots, result, .. } = &mut self.instances.all[id];
        slots.iter().find(|slot| slot.0 == *result).map(|slot| slot.1).unwrap_or_else(|| {
            slots.push((*result, self.cells.add(0)));
            slots[slots.len() - 1].1
        })
    }

    /// What functions point to that have this code, and have captured values of these types.
    pub(crate) fn entry(&mut self, code: Code, captured: Vec<Ty>) -> Entry {
        let id = self.instance(Target::Entry(code), captured);
        *self.instances.entries.entry(id).or_insert_with(|| self.cells.add_entry(uncompiled(), id.0))
    }

    pub(crate) fn code_of(&self, entry: Entry) -> Code {
        match self.instances.all[InstanceId(entry.instance())].key.target {
            Target::Entry(code) => code,
            _ => unreachable!("a function points to an entry"),
        }
    }

    pub(crate) fn function_name(&self, code: Code) -> String {
        self.units[code.unit].name(code.node).some().map_or("anonymous".into(), |name| self.names.show(name).into())
    }

    pub(crate) fn closed_function(&mut self, code: Code) -> Value {
        self.instances.closed.get(&code).copied().unwrap_or_else(|| {
            let (entry, object) = (self.entry(code, Vec::new()), self.heap.allocate(1, Contents::Values));
            object.fill(0, Value(entry.address()));
            self.keep(object.tagged(Tag::Function));
            *self.instances.closed.entry(code).or_insert(object.tagged(Tag::Function))
        })
    }

    /// The cell that keeps a value of the heap alive for good.
    pub(crate) fn keep(&mut self, value: Value) -> Option<Cell> {
        value.is_pointer().then(|| *self.constants.entry(value).or_insert_with(|| self.cells.add(value.0)))
    }

    /// Starts a new epoch.
    pub(crate) fn doubt_all_code(&mut self) {
        self.instances.epoch += 1;
        self.instances.published.drain(..).for_each(|entry| entry.set_code(uncompiled()));
    }

    /// Has everything lowered afresh when it is next needed.
    pub(crate) fn forget_all_code(&mut self) {
        self.doubt_all_code();
        self.instances.all.items_mut().iter_mut().for_each(|instance| instance.basis = None);
    }

    /// Like [`Self::settle`], for a machine that will run nothing more: what is settled counts as ready.
    pub(crate) fn settle_for_good(&mut self, root: InstanceId) -> Outcome<View<InstanceId>> {
        let reached = self.settle(root)?;
        reached.iter().for_each(|id| self.instances.all[id].checked = self.instances.epoch);
        Ok(reached)
    }

    pub(crate) fn run_unit(&mut self, code: Code) -> Outcome {
        let instance = self.instance(Target::Form(code), Vec::new());
        let address = self.make_ready(instance)?;
        self.enter(address, [0; 6])
    }

    pub(crate) fn compile_entry(&mut self, entry: Entry) -> Outcome<()> {
        entry.set_code(self.make_ready(InstanceId(entry.instance()))?);
        self.instances.published.push(entry);
        Ok(())
    }

    /// Notes an argument of a watched instance.
    pub(crate) fn observe(&mut self, id: InstanceId, parameter: usize, value: Value) -> Outcome<()> {
        let instance = &mut self.instances.all[id];
        let Tier::Watched(calls, seen) = &mut instance.tier else { return Ok(()) };
        seen[parameter] = seen[parameter].join(Ty::of(value).as_key());
        *calls += u32::from(!instance.key.types[parameter + 1..].contains(&Ty::Any));
        if *calls == HOT {
            (instance.tier, instance.basis, instance.checked) = (Tier::Guarded(std::mem::take(seen)), None, u64::MAX);
            self.make_ready(id)?;
        }
        Ok(())
    }

    /// Compiles whatever an instance needs that is new or out of date, and gives its address.
    fn make_ready(&mut self, root: InstanceId) -> Outcome<u64> {
        self.compiling(|machine| machine.compile_from(root))
    }

    fn compile_from(&mut self, root: InstanceId) -> Outcome<u64> {
        let reached = self.settle(root)?;
        let new = Vec::from_iter(reached.iter().filter(|&id| self.instances.all[id].pending.is_some()));
        let (mut modules, mut known) = (Vec::new(), FxHashMap::default());
        for &id in &new {
            let Lowered { module, effort, addresses, .. } =
                self.instances.all[id].pending.take().expect("it is pending");
            known.extend(addresses);
            modules.push((module, effort));
        }
        let addresses = match modules.is_empty() {
            true => Ok(Vec::new()),
            false => (self.options.back_end)(modules).and_then(|images| self.cells.arena.add(&images, &known)),
        };
        let addresses = addresses.map_err(|message| {
            new.iter().for_each(|&id| self.instances.all[id].basis = None);
            self.fail(message)
        })?;
        for (id, address) in new.into_iter().zip(addresses) {
            let slot = self.slot(id);
            self.cells.set(slot, address);
            self.instances.all[id].address = address;
            let target = self.instances.all[id].key.target;
            let is_own = !self.is_core(target) && !matches!(target, Target::Form(_));
            self.work.compiled.extend(is_own.then(|| self.instance_name(id)));
        }
        reached.iter().for_each(|id| self.instances.all[id].checked = self.instances.epoch);
        Ok(self.instances.all[root].address)
    }

    /// Lowers until all that an instance reaches agrees, and gives those that were not known to be right already.
    pub(crate) fn settle(&mut self, root: InstanceId) -> Outcome<View<InstanceId>> {
        loop {
            (self.instances.reached, self.instances.has_changed) = (View::default(), false);
            self.visit(root)?;
            if !self.instances.has_changed {
                return Ok(std::mem::take(&mut self.instances.reached));
            }
        }
    }

    /// Gives the type of an instance's result, as far as this round knows it.
    pub(crate) fn visit(&mut self, id: InstanceId) -> Outcome<Ty> {
        self.check_stack()?;
        if self.instances.all[id].checked != self.instances.epoch && self.instances.reached.insert(id) {
            let basis = self.instances.all[id].basis.take();
            let basis = match basis {
                Some(basis) if basis.globals.iter().any(|&(global, known)| self.know(global) != known) => {
                    self.set_result(id, first_result(self.instances.all[id].key.target));
                    None
                }
                Some(basis) => self.calls_hold(&basis)?.then_some(basis),
                None => None,
            };
            self.instances.all[id].basis = Some(basis.map_or_else(|| self.lower(id), Ok)?);
        }
        Ok(self.instances.all[id].result)
    }

    fn calls_hold(&mut self, basis: &Basis) -> Outcome<bool> {
        for &(callee, assumed) in &basis.calls {
            if self.visit(callee)? != assumed {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn lower(&mut self, id: InstanceId) -> Outcome<Basis> {
        let (lowered, basis) = lower::instance(self, id)?;
        self.instances.all[id].pending = Some(lowered);
        Ok(basis)
    }

    pub(crate) fn set_result(&mut self, id: InstanceId, result: Ty) {
        self.instances.has_changed |= std::mem::replace(&mut self.instances.all[id].result, result) != result;
    }
}

/// Rust and unknown code take any value.
fn first_result(target: Target) -> Ty {
    if matches!(target, Target::Global(_) | Target::Clause(..)) { Ty::Never } else { Ty::Any }
}

fn uncompiled() -> u64 {
    (compile_and_call as *const ()).expose_provenance() as u64
}
