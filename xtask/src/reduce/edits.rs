//! The ways to make a module smaller. Each takes something away for good, so a reduction ends.
//!
//! An edit names values and symbols by their ids, which other edits leave as they are. It does nothing if its subject
//! is gone already. It may break the module: the verifier then says so.

use raddle_base::View;
use raddle_ir::cfg::Cfg;
use raddle_ir::{
    Builder, Effects, Entity, Flags, Function, Linkage, Module, Opcode, OpcodeSet, Origin, Properties, SymbolId, Type,
    Value, print, verify,
};

#[derive(Clone, Copy)]
pub enum Kind {
    /// A definition becomes a declaration, which goes if nothing refers to it.
    Definition,
    /// A function loses its debug locations.
    Locations,
    /// Without flags, fewer later edits can make poison.
    Flags,
    /// A block returns at its end.
    Return,
    /// A branch or a switch always goes to its first successor, or to its last.
    Jump { to_last: bool },
    /// An instruction with no result goes.
    Effect,
    /// An instruction that no effect depends on goes.
    Unused,
    /// An instruction gives way to something simpler.
    Value(Substitute),
    /// One operand does.
    Operand(Substitute),
    /// A block takes in its successor, whose only predecessor it is.
    Merge,
}

#[derive(Clone, Copy)]
pub enum Substitute {
    Constant(u128),
    /// The first operand of the same type, or the last.
    Operand {
        last: bool,
    },
    /// The first parameter of the same type.
    Parameter,
}

/// Those that take most away come first.
pub const KINDS: [Kind; 17] = [
    Kind::Definition,
    Kind::Locations,
    Kind::Flags,
    Kind::Return,
    Kind::Jump { to_last: true },
    Kind::Jump { to_last: false },
    Kind::Effect,
    Kind::Unused,
    Kind::Value(Substitute::Constant(0)),
    Kind::Value(Substitute::Constant(1)),
    Kind::Value(Substitute::Operand { last: false }),
    Kind::Value(Substitute::Operand { last: true }),
    Kind::Value(Substitute::Parameter),
    Kind::Unused,
    Kind::Operand(Substitute::Constant(0)),
    Kind::Operand(Substitute::Parameter),
    Kind::Merge,
];

/// Where an edit applies: a symbol, an instruction in it, and an operand of that.
#[derive(Clone, Copy)]
pub struct Site(SymbolId, Value, usize);

impl Kind {
    /// Later instructions come first, so that users go before what they use.
    pub fn sites(self, module: &Module) -> Vec<Site> {
        let whole = |id| Site(id, Value::NONE, 0);
        match self {
            Self::Definition => module.symbols.ids().filter(|&id| module.defines(id)).map(whole).collect(),
            Self::Locations => {
                module.functions().filter(|(_, body)| !body.locations.is_empty()).map(|(id, _)| whole(id)).collect()
            }
            _ => module.functions().flat_map(|(id, function)| self.sites_in(id, function)).collect(),
        }
    }

    fn sites_in(self, id: SymbolId, function: &Function) -> Vec<Site> {
        let (cfg, needed, mut sites) = (Cfg::new(function), needed(function), Vec::new());
        for value in cfg.order().iter().flat_map(|&block| function.insts(block)) {
            let (opcode, has_result) = (function.opcode(value), function.ty(value) != Type::VOID);
            let ends_block = opcode.is(Properties::ENDS_BLOCK);
            let applies = match self {
                Self::Definition | Self::Locations => false,
                Self::Flags => function.inst(value).flags != Flags::NONE,
                Self::Return => ends_block && opcode != Opcode::Return,
                Self::Jump { .. } => matches!(opcode, Opcode::Branch | Opcode::Switch),
                Self::Effect => !has_result && !ends_block,
                Self::Unused => !needed.contains(value),
                Self::Value(_) => has_result,
                Self::Merge => opcode == Opcode::Jump && cfg.predecessors(function.targets(value)[0]).len() == 1,
                Self::Operand(_) => {
                    let placed =
                        function.operands(value).enumerate().filter(|(_, at)| function.block_of(*at).is_some());
                    sites.extend(placed.map(|(index, _)| Site(id, value, index)));
                    false
                }
            };
            sites.extend(applies.then_some(Site(id, value, 0)));
        }
        sites.reverse();
        sites
    }

    /// The module with these edits, if they change it and it is still valid.
    pub fn apply(self, module: &Module, sites: &[Site]) -> Option<Module> {
        let (mut module, mut changed) = (module.clone(), false);
        for sites in sites.chunk_by(|a, b| a.0 == b.0) {
            let id = sites[0].0;
            match (self, &mut module.bodies[id]) {
                (Self::Definition, _) => undefine(&mut module, id),
                (Self::Locations, Some(function)) => strip_locations(function),
                (_, Some(function)) => {
                    if sites.iter().filter_map(|site| self.edit(function, site.1, site.2)).count() == 0 {
                        continue;
                    }
                    repair(function);
                }
                (_, None) => continue,
            }
            changed = true;
        }
        (changed && verify::module(&module).is_ok()).then_some(module)
    }

    fn edit(self, function: &mut Function, value: Value, index: usize) -> Option<()> {
        let (block, origin) = (function.block_of(value)?, function.origin(value));
        match self {
            Self::Definition | Self::Locations => return None,
            Self::Flags => function.set_flags(value, Flags::NONE),
            Self::Return => {
                let types = Vec::from_iter(function.signature.result_types());
                function.remove(value);
                let mut builder = Builder::at_end(function, block, origin);
                let zeros = Vec::from_iter(types.into_iter().map(|ty| builder.splat(ty, 0)));
                builder.ret(&zeros);
            }
            Self::Jump { to_last } => {
                let target = *end(function.targets(value).iter(), to_last)?;
                function.remove(value);
                Builder::at_end(function, block, origin).jump(target);
            }
            Self::Effect | Self::Unused => function.remove(value),
            Self::Value(substitute) => {
                let simpler = substitute.make(function, value)?;
                function.replace(value, simpler);
            }
            Self::Operand(substitute) => {
                let operand = function.operands(value).nth(index)?;
                let simpler = substitute.make(function, operand)?;
                function.set_operand(value, index, simpler);
            }
            Self::Merge => {
                let successor = function.targets(value)[0];
                for phi in Vec::from_iter(function.phis(successor)) {
                    function.replace(phi, function.operand(phi, 0));
                }
                function.remove(value);
                function.move_tail(function.first(successor)?, block);
            }
        }
        Some(())
    }
}

impl Substitute {
    fn make(self, function: &mut Function, value: Value) -> Option<Value> {
        let ty = function.ty(value);
        let is_constant_vector = function.opcode(value) == Opcode::BuildVector
            && function.operands(value).all(|lane| function.opcode(lane).is_constant());
        if function.block_of(value).is_none() || is_constant_vector || ty == Type::TUPLE {
            return None;
        }
        let fits = |other: &Value| *other != value && function.ty(*other) == ty;
        match self {
            Self::Operand { last } => end(function.operands(value).filter(fits), last),
            Self::Parameter => function.params().find(fits),
            Self::Constant(bits) if bits != 0 && !ty.is_int() => None,
            Self::Constant(bits) => Some(Builder::before(function, value).splat(ty, bits)),
        }
    }
}

fn end<T>(mut items: impl DoubleEndedIterator<Item = T>, last: bool) -> Option<T> {
    if last { items.next_back() } else { items.next() }
}

/// The instructions that have an effect, and all that those use.
fn needed(function: &Function) -> View<Value> {
    let has_effect = |&value: &Value| function.effects(value).intersects(Effects::WRITES | Effects::SIDE_EFFECT);
    let mut pending = Vec::from_iter(function.view(&OpcodeSet::PLACED).iter().filter(has_effect));
    let mut needed = View::empty(function.value_count());
    while let Some(value) = pending.pop() {
        if needed.insert(value) {
            pending.extend(function.operands(value));
        }
    }
    needed
}

fn undefine(module: &mut Module, id: SymbolId) {
    (module.bodies[id], module.symbols[id].linkage) = (None, Linkage::External);
    if let Entity::Variable(variable) = &mut module.symbols[id].entity {
        variable.initializer = None;
    }
}

fn strip_locations(function: &mut Function) {
    (function.origin, function.locations) = (Origin::NONE, Default::default());
    function.view(&OpcodeSet::PLACED).iter().for_each(|value| function.set_origin(value, Origin::NONE));
}

/// Drops the blocks and the operands of phis whose edges are gone.
fn repair(function: &mut Function) {
    let cfg = Cfg::new(function);
    for block in Vec::from_iter(function.blocks()) {
        if cfg.is_reachable(block) {
            function
                .retain_predecessors(block, |from| cfg.is_reachable(from) && cfg.predecessors(block).contains(&from));
        } else {
            function.clear_block(block);
        }
    }
    function.settle();
}

/// The module as LLVM IR, without the declarations that nothing refers to.
pub fn text(module: &Module) -> String {
    let mut module = module.clone();
    module.bodies.items_mut().iter_mut().flatten().for_each(Function::compact);
    module.retain(&module.reachable_from(module.symbols.ids().filter(|&id| module.defines(id))));
    print::module(&module)
}

/// The text of the module without any of its symbols.
pub fn bare(module: &Module) -> String {
    let mut module = module.clone();
    module.retain(&module.reachable_from([]));
    print::module(&module)
}

pub fn count_instructions(module: &Module) -> usize {
    module.functions().map(|(_, function)| function.view(&OpcodeSet::PLACED).count()).sum()
}
