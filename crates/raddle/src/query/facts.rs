//! The views that come from SSA.
//!
//! What is true of a value reaches its node through a probe, and must hold for every copy of that. What a pass has done
//! reaches it through the position that instructions carry, which all nodes from one use of a macro share.

use std::rc::Rc;

use raddle_analysis::{
    AliasMemo, Aliases, CallGraph, Evolution, Forest, Loop, MemoryLocation, Providers, Treatment, Treatments,
    Uniformity,
};
use raddle_base::{Id, Position, View};
use raddle_ir::instrument::Instrument;
use raddle_ir::{Builder, Effects, Inst, Linkage, Module, Opcode, OpcodeSet, Properties, SymbolId, Value};
use raddle_opt::{Deed, Pipeline, Report, Switches};
use raddle_syntax::NodeId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analysis;
use crate::Error;

/// A load in a loop with more writes than this is taken to vary.
const MOST_WRITES: usize = 256;

type Named = (&'static str, View<NodeId>);

/// The nodes that something has held for, at every probe so far.
#[derive(Default)]
struct Verdicts([View<NodeId>; 2]);

impl Verdicts {
    fn add(&mut self, node: u32, holds: bool) {
        self.0[usize::from(holds)].insert(NodeId(node));
    }

    fn view(self, analysis: &Analysis) -> View<NodeId> {
        let [refuted, mut held] = self.0;
        held.and_not(&refuted);
        for (part, constant) in analysis.folded() {
            if held.contains(constant) {
                held.insert(part);
            }
        }
        held
    }
}

impl Analysis {
    /// The modules after these passes.
    pub(super) fn after(&mut self, instrument: Instrument, passes: &str) -> Result<Vec<Module>, Error> {
        let (pipeline, mut modules) =
            (Pipeline::parse(passes).expect("the pipeline is valid"), self.modules(instrument)?);
        for module in &mut modules {
            self.program.run_passes(module, &self.options, Some(&pipeline), Switches::default())?;
        }
        Ok(modules)
    }

    /// Nothing is inlined, so each node is in its own function's loops alone.
    pub(super) fn loop_views(&mut self) -> Result<[Named; 2], Error> {
        // Probes make every function seem to have an effect.
        let plain = self.after(Instrument::Nothing, "function(nvvm-reflect,sroa),function-attrs")?;
        // `instcombine` drops the phis that only pass a variable around a loop.
        let probed = self.after(Instrument::Probes, "function(nvvm-reflect,sroa,instcombine,loop(loop-simplify))")?;
        let (mut invariant, mut induction) = (Verdicts::default(), Verdicts::default());
        for (module, plain) in probed.iter().zip(&plain) {
            let functions = plain.symbols.items().iter().filter_map(|it| Some((&*it.name, it.function()?.effects)));
            let effects = FxHashMap::from_iter(functions);
            for (id, function) in module.functions() {
                let (forest, mut by_loop) = (Forest::new(function), FxHashMap::<_, Vec<_>>::default());
                for (probe, node, value) in function.probes() {
                    let around = function.block_of(probe).and_then(|block| forest.loops.around(block));
                    if let (Some(this), Some(value)) = (around, value) {
                        by_loop.entry(this).or_default().push((node, value));
                    }
                }
                for (this, probes) in by_loop {
                    let (varying, shape) = (varying(module, id, &forest, this, &effects), forest.shape(function, this));
                    let mut evolution = shape.as_ref().map(|shape| Evolution::new(&forest, shape));
                    for (node, value) in probes {
                        let is_scalar = function.ty(value).is_pointer()
                            || (function.ty(value).is_int() && function.ty(value).bits() <= 64);
                        let recurrence =
                            evolution.as_mut().filter(|_| is_scalar).and_then(|it| it.recurrence(function, value));
                        invariant.add(
                            node,
                            !varying.contains(value) || recurrence.as_ref().is_some_and(|it| it.is_invariant()),
                        );
                        induction.add(node, recurrence.is_some_and(|it| !it.is_invariant()));
                    }
                }
            }
        }
        Ok([("invariant", invariant.view(self)), ("induction", induction.view(self))])
    }

    pub(super) fn uniform(&mut self) -> Result<View<NodeId>, Error> {
        let (passes, mut uniform) =
            ("cgscc(function(nvvm-reflect,sroa),always-inline,inline,function(sroa)),globaldce", Verdicts::default());
        for mut module in self.after(Instrument::Probes, passes)?.into_iter().filter(Module::is_for_gpu) {
            for (id, function) in module.bodies.iter_mut().filter_map(|(id, body)| Some((id, body.as_mut()?))) {
                // A value that is uniform within a loop need not be so after it, so it is copied to where it is used.
                let probes = function.probes();
                let copy = |(probe, node, value): (Value, u32, Option<Value>)| {
                    let copy = Inst::new(Opcode::Freeze, function.ty(value?), [value?]);
                    Some((node, Builder::before(function, probe).emit(copy)))
                };
                let copies = Vec::from_iter(probes.into_iter().filter_map(copy));
                let uniformity = Uniformity::new(function, &Forest::new(function), module.symbols[id].is_kernel());
                copies.into_iter().for_each(|(node, copy)| uniform.add(node, uniformity.is_uniform(copy)));
            }
        }
        Ok(uniform.view(self))
    }

    /// What other modules can name escapes too.
    pub(super) fn escaping(&mut self) -> Result<View<NodeId>, Error> {
        let mut positions = FxHashSet::default();
        for module in self.after(Instrument::Nothing, "function(sroa),function-attrs")? {
            let taken = CallGraph::new(&module).address_taken;
            for (id, symbol) in module.symbols.iter() {
                if symbol.linkage != Linkage::Internal || (module.bodies[id].is_some() && taken.contains(id)) {
                    positions.insert(symbol.position);
                }
                positions.extend(symbol.relocations().iter().map(|it| module.symbols[it.symbol].position));
            }
            for (_, function) in module.functions() {
                let treatments = Treatments::new(function);
                for pointer in &function.view(&const { OpcodeSet::of(&[Opcode::Alloca, Opcode::Address]) }) {
                    if treatments.of(pointer).intersects(Treatment::CAPTURED | Treatment::RETURNED) {
                        let symbol = function.as_address(pointer).map(|(id, _)| module.symbols[id].position);
                        positions.insert(symbol.unwrap_or(function.origin(pointer).position));
                    }
                }
            }
        }
        self.anchored(&positions, self.language().map(|_| "def"))
    }

    /// What the optimizer does with the options given.
    pub(super) fn decisions(&mut self) -> Result<Vec<Named>, Error> {
        let (mut report, mut stacked) = (Report::default(), FxHashSet::default());
        for mut module in self.modules(Instrument::Nothing)? {
            report.append(self.program.run_passes(
                &mut module,
                &self.options,
                None,
                Switches { remarks: true, ..Switches::default() },
            )?);
            for (_, function) in module.functions() {
                let accesses = function.view(&const { OpcodeSet::of(&[Opcode::Load, Opcode::Store]) });
                let slots = function.view(&const { OpcodeSet::of(&[Opcode::Alloca]) });
                let accesses =
                    accesses.iter().filter(|&access| function.slot_under(function.operand(access, 0)).is_some());
                stacked.extend(accesses.chain(&slots).map(|value| function.origin(value).position));
            }
        }
        let done = |wanted| FxHashSet::from_iter(report.deeds.iter().filter(|it| it.0 == wanted).map(|it| it.1));
        let mut views = vec![
            ("local-memory", self.anchored(&stacked, None)?),
            ("vectorized", self.anchored(&done(Deed::Vectorized), None)?),
            ("unrolled", self.loops_around(&done(Deed::Unrolled))?),
        ];
        if self.outline.view("inlined").is_none() {
            views.push(("inlined", self.anchored(&done(Deed::Inlined), Some("call"))?));
        }
        Ok(views)
    }

    /// The nodes of a view, or of any, that have one of these anchors.
    fn anchored(&mut self, anchors: &FxHashSet<Position>, among: Option<&str>) -> Result<View<NodeId>, Error> {
        let is_anchored =
            |node| Some(self.outline.site(node).anchor).is_some_and(|it| it != Position::NONE && anchors.contains(&it));
        let mut nodes = View::from_fn(self.outline.count(), is_anchored);
        if let Some(among) = among {
            nodes.and(&*self.view(among)?);
        }
        Ok(nodes)
    }

    /// For each anchor, the innermost loop that has it. In IR, which has no such node, that is the branch itself.
    fn loops_around(&mut self, anchors: &FxHashSet<Position>) -> Result<View<NodeId>, Error> {
        let (nodes, loops) = (self.anchored(anchors, None)?, self.view("loop")?);
        let around = |node: NodeId| {
            loops.iter_in(node.index()..self.outline.count()).find(|&it| self.outline.site(it).first <= node)
        };
        Ok(nodes.iter().filter_map(around).collect())
    }
}

/// The values that may change from one round of a loop to the next.
fn varying(
    module: &Module,
    id: SymbolId,
    forest: &Forest,
    this: Loop,
    effects: &FxHashMap<&str, Effects>,
) -> View<Value> {
    let function = module.bodies[id].as_ref().expect("it has a loop");
    let mut blocks = Vec::from_iter(forest.loops.nest(this).flat_map(|inner| forest.loops.own_blocks(inner)).copied());
    blocks.sort_by_key(|&block| forest.cfg.rank(block));
    let values = Vec::from_iter(blocks.into_iter().flat_map(|block| function.insts(block)));
    let effects = |value| match function.opcode(value) {
        Opcode::Call => function
            .direct_callee(value)
            .and_then(|it| effects.get(&*module.symbols[it].name).copied())
            .unwrap_or(Effects::ALL),
        _ => function.effects(value),
    };
    let writes = Vec::from_iter(values.iter().copied().filter(|&value| effects(value).contains(Effects::WRITES)));
    let (memo, providers) =
        (Rc::new(AliasMemo::new(function)), Providers::default().without(raddle_analysis::Provider::Gpu));
    let aliases = Aliases::new(&module.symbols, &module.symbols[id], providers, None, memo).across_iterations();
    let is_steady = |value| match function.opcode(value) {
        Opcode::Load => MemoryLocation::read_by(function, value).is_some_and(|location| {
            let is_apart = |&write: &Value| !aliases.mod_ref(function, write, &location).contains(Effects::WRITES);
            function.inst(value).access().is_plain() && writes.len() <= MOST_WRITES && writes.iter().all(is_apart)
        }),
        opcode if opcode.is(Properties::CALLS) => {
            let harmless = Effects::TRAPS | Effects::READS.when(writes.is_empty());
            harmless.contains(effects(value))
        }
        opcode => opcode.is(Properties::PURE),
    };
    values.iter().fold(View::default(), |mut varying, &value| {
        if function.operands(value).any(|operand| varying.contains(operand)) || !is_steady(value) {
            varying.insert(value);
        }
        varying
    })
}
