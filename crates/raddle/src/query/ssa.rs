//! Modules of IR, as queries see them. A node is a function, or the last instruction that the reader makes of a line.

use raddle_analysis::Forest;
use raddle_base::{Id, Position, View};
use raddle_ir::instrument::Instrument;
use raddle_ir::{Effects, Function, Module, Opcode, OpcodeSet, Properties, SymbolId, Type, Value};
use raddle_opt::{Pipeline, Switches};
use raddle_syntax::{NodeId, Outline, Site};

use super::Places;
use crate::instructions::{anchor, instrument, nodes};
use crate::names::source_name;
use crate::program::File;
use crate::tuning::Tuning;
use crate::{Error, Options, Program};

const OWN_VIEWS: [&str; 4] = ["function", "convergent", "loop-header", "unused"];

struct Instructions {
    module: Module,
    nodes: Vec<(SymbolId, Value)>,
    sites: Vec<Site>,
    constant: View<NodeId>,
    dead: View<NodeId>,
}

/// Bitcode has no lines, so it is read as the text that raddle would print of it.
pub fn outline(program: &mut Program, options: &Options) -> Result<(Box<dyn Outline + Send>, Vec<File>), Error> {
    let mut module = program.read(options, &mut Tuning::default())?;
    if let Some((name, _)) =
        program.modules.iter().find(|(_, bytes)| bytes.starts_with(b"BC\xc0\xde") || bytes.contains(&0))
    {
        program.modules = vec![(name.clone(), raddle_ir::print::module(&module).into_bytes())];
        module = program.read(options, &mut Tuning::default())?;
    }
    let nodes = nodes(&module);
    let (constant, dead) = constant_and_dead(program, options, &module, &nodes)?;
    let sites = sites(&module, &nodes, &Places::new(&program.modules));
    Ok((Box::new(Instructions { module, nodes, sites, constant, dead }), program.modules.clone()))
}

fn sites(module: &Module, nodes: &[(SymbolId, Value)], places: &Places) -> Vec<Site> {
    let (anchors, mut start) = (Vec::from_iter(nodes.iter().map(|&node| anchor(module, node))), NodeId(0));
    let line = |position: Position| {
        let source = places.0[places.file(position)?].source;
        let (before, after) = source.bytes.split_at(source.offset(position)?);
        let [before, after] = [
            before.rsplit(|&byte| byte == b'\n').next()?.trim_ascii_start(),
            after.split(|&byte| byte == b'\n').next()?,
        ];
        Some((
            source.position(source.offset(position)? - before.len()),
            position,
            after.trim_ascii_end().len().max(1) as u32,
        ))
    };
    let site = |(index, &(_, value)): (usize, &(SymbolId, Value))| {
        let (node, anchor) = (NodeId::new(index), anchors[index]);
        let first = if value == Value::NONE { std::mem::replace(&mut start, NodeId(node.0 + 1)) } else { node };
        Site { first, anchor, extent: line(anchor).filter(|_| anchors.get(index + 1) != Some(&anchor)) }
    };
    nodes.iter().enumerate().map(site).collect()
}

/// An instruction is dead if constants keep control from it.
fn constant_and_dead(
    program: &Program,
    options: &Options,
    module: &Module,
    nodes: &[(SymbolId, Value)],
) -> Result<(View<NodeId>, View<NodeId>), Error> {
    let (mut probed, pipeline) =
        (module.clone(), Pipeline::parse("function(sccp,simplifycfg)").expect("the pipeline is valid"));
    instrument(&mut probed, &Instrument::Probes);
    program.run_passes(&mut probed, options, Some(&pipeline), Switches::default())?;
    let (mut constant, mut reached) = (View::default(), View::<NodeId>::default());
    for (_, function) in probed.functions() {
        for (_, node, value) in function.probes() {
            reached.insert(NodeId(node));
            if value.is_some_and(|value| function.opcode(value) == Opcode::Const) {
                constant.insert(NodeId(node));
            }
        }
    }
    let dead =
        View::from_fn(nodes.len(), |node: NodeId| nodes[node.index()].1 != Value::NONE && !reached.contains(node));
    Ok((constant, dead))
}

fn needed(function: &Function) -> View<Value> {
    let mut pending =
        Vec::from_iter(function.view(&OpcodeSet::PLACED).iter().filter(|&value| function.effects(value).must_run()));
    let mut needed = View::from_iter(pending.iter().copied());
    while let Some(value) = pending.pop() {
        pending.extend(function.operands(value).filter(|&operand| needed.insert(operand)));
    }
    needed
}

impl Instructions {
    fn having(&self, mut test: impl FnMut(&Function, Value) -> bool) -> View<NodeId> {
        View::from_fn(self.nodes.len(), |node: NodeId| {
            let (id, value) = self.nodes[node.index()];
            self.module.bodies[id].as_ref().zip(value.some()).is_some_and(|(function, value)| test(function, value))
        })
    }

    /// A test of instructions that needs an analysis of their function.
    fn given<T>(&self, analyze: fn(&Function) -> T, test: impl Fn(&Function, &T, Value) -> bool) -> View<NodeId> {
        let mut known: Option<(*const Function, T)> = None;
        self.having(|function, value| {
            known.take_if(|known| !std::ptr::eq(known.0, function));
            test(function, &known.get_or_insert_with(|| (function, analyze(function))).1, value)
        })
    }
}

impl Outline for Instructions {
    fn count(&self) -> usize {
        self.nodes.len()
    }

    fn names(&self) -> Vec<&'static str> {
        let placed = Opcode::ALL.iter().filter(|&&opcode| OpcodeSet::PLACED.contains(opcode));
        let mut names = Vec::from_iter(placed.map(|opcode| opcode.name()));
        names.sort_unstable();
        names.dedup();
        [&OWN_VIEWS[..], &names].concat()
    }

    fn view(&self, name: &str) -> Option<View<NodeId>> {
        let typed = |test: fn(Type) -> bool| self.having(|function, value| test(function.ty(value)));
        let is_function = |node: NodeId| self.nodes[node.index()].1 == Value::NONE;
        Some(match name {
            "function" | "group" | "fn" => View::from_fn(self.count(), is_function),
            "leaf" => self.having(|_, _| true),
            "first" => View::from_fn(self.count(), |node: NodeId| node.0 == 0 || is_function(NodeId(node.0 - 1))),
            "def" => typed(|ty| ty != Type::VOID),
            "int" => typed(Type::is_int),
            "float" => typed(Type::is_float),
            "vec" => typed(Type::is_vector),
            "unboxed" => typed(|ty| ty.is_int() || ty.is_float()),
            "aggregate" => typed(|ty| ty == Type::TUPLE),
            "const" => self.constant.clone(),
            "dead" => self.dead.clone(),
            "unused" => self.given(needed, |_, needed, value| !needed.contains(value)),
            "pure" => self.having(|function, value| {
                Effects::TRAPS.contains(function.effects(value)) && function.opcode(value) != Opcode::Alloca
            }),
            "convergent" => self.having(|function, value| function.effects(value).contains(Effects::CONVERGENT)),
            "deref" => self.having(|function, value| {
                function.opcode(value).is(Properties::READS | Properties::WRITES)
                    && function.operands(value).next().is_some()
            }),
            "tail" => self.having(|function, value| {
                let last = function.block_of(value).map(|block| function.terminator(block));
                last.is_some_and(|last| {
                    function.opcode(last) == Opcode::Return && function.operands(last).any(|it| it == value)
                })
            }),
            "loop-header" => self.given(Forest::new, |function, forest, value| {
                function.block_of(value).and_then(|it| forest.loops.headed_by(it)).is_some()
            }),
            // A loop is the branch that closes it.
            "loop" => self.given(Forest::new, |function, forest, value| {
                let closes = |block| {
                    function
                        .successors(block)
                        .iter()
                        .any(|&to| forest.loops.headed_by(to).is_some_and(|it| forest.loops.contains(it, block)))
                };
                function.opcode(value).is(Properties::ENDS_BLOCK) && function.block_of(value).is_some_and(closes)
            }),
            _ if self.names().contains(&name) => self.having(|function, value| function.opcode(value).name() == name),
            _ => return None,
        })
    }

    fn site(&self, node: NodeId) -> Site {
        self.sites[node.index()]
    }

    fn debug_line(&self, node: NodeId) -> Option<(&str, &str, u32)> {
        let (id, value) = self.nodes[node.index()];
        let body = self.module.bodies[id].as_ref()?;
        let location = body.locations.get(value.some().map_or(body.origin, |value| body.origin(value)).location)?;
        (location.line > 0).then_some((&location.scope.directory, &location.scope.file, location.line))
    }

    fn functions(&self) -> Vec<(String, NodeId)> {
        let functions = self.nodes.iter().enumerate().filter(|it| it.1.1 == Value::NONE);
        let named = functions.map(|(node, &(id, _))| (&self.module.symbols[id].name, NodeId::new(node)));
        named.flat_map(|(name, node)| [(name.clone(), node), (source_name(name), node)]).collect()
    }
}
