//! Makes a function of some blocks, which control enters at one of them.
//!
//! What they use from outside becomes parameters, and what they leave for others goes through stack slots. The function
//! returns the number of the exit that it took. What speaks of the frame may not move. A convergent call may: the same
//! threads reach it, under the same conditions, through a call that is convergent too.

pub mod cold;
pub mod loops;

use std::sync::Arc;

use raddle_analysis::{Cfg, Dominators};
use raddle_base::View;
use raddle_ir::{
    Access, AddressSpace, Block, Builder, Effects, Function, Inlining, Module, Opcode, OpcodeSet, Origin, Signature,
    SymbolId, Type, Value, intrinsics, returns_twice,
};

use crate::control::edges::join_edges;
use crate::ssa::Variables;

const MAX_PARAMS: usize = 24;

/// Blocks, of which the first dominates the others and is not the function's entry.
pub struct Region(pub Vec<Block>);

/// The values that cross a region's border.
#[derive(Default)]
struct Border {
    inputs: Vec<Value>,
    outputs: Vec<Value>,
    /// Where the outputs are used: each user, with the operand's index.
    uses: Vec<(Value, usize)>,
}

impl Region {
    /// A block, and all that it dominates.
    pub fn below(dominators: &Dominators, root: Block) -> Self {
        let from_root = dominators.preorder().iter().copied().skip_while(|&block| block != root);
        Self(from_root.take_while(|&block| dominators.dominates(root, block)).collect())
    }

    pub fn cost(&self, function: &Function) -> u32 {
        self.insts(function).map(|value| function.opcode(value).cost()).sum()
    }

    fn insts<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = Value> + 'a {
        self.0.iter().flat_map(|&block| function.insts(block))
    }

    /// The number of values that would cross the call, if the region can become a function.
    pub fn width(&self, module: &Module, id: SymbolId) -> Option<u32> {
        let function = module.bodies[id].as_ref()?;
        let is_bound = |value| match function.intrinsic_name(value) {
            Some("llvm.trap" | intrinsics::UNLIKELY) => false,
            Some(name) => !name.starts_with("llvm.nvvm.") || function.effects(value).contains(Effects::SIDE_EFFECT),
            None => matches!(function.opcode(value), Opcode::DynamicAlloca | Opcode::VaArg | Opcode::Asm),
        };
        let calls = function.view(&const { OpcodeSet::of(&[Opcode::Call]) });
        let mut callees = calls.iter().filter_map(|call| function.direct_callee(call));
        if self.insts(function).any(is_bound)
            || callees.any(|callee| returns_twice(module.symbols[callee].name.as_bytes()))
        {
            return None;
        }
        let Border { inputs, outputs, .. } = self.border(function);
        let merged = self
            .0
            .iter()
            .flat_map(|&block| function.successors(block))
            .chain(&self.0[..1])
            .flat_map(|&block| function.phis(block));
        let returned =
            self.0.iter().map(|&block| function.terminator(block)).filter(|&it| function.opcode(it) == Opcode::Return);
        let mut crossing =
            inputs.iter().chain(&outputs).copied().chain(merged).chain(returned.flat_map(|it| function.operands(it)));
        let can_cross = |ty: Type| Variables::can_hold(ty) && ty.space() != Some(AddressSpace::PARAM);
        let width = inputs.len() + outputs.len();
        (width <= MAX_PARAMS && crossing.all(|value| can_cross(function.ty(value)))).then_some(width as u32)
    }

    /// Replaces the region, which has a [width](Self::width), with a call. The other blocks keep their numbers.
    pub fn outline(mut self, module: &mut Module, id: SymbolId, suffix: &str, inlining: Inlining) -> SymbolId {
        let mut function = module.bodies[id].take().expect("it has a body");
        let (stub, gates) = self.seal(&mut function);
        let border = self.border(&function);
        let mut body = self.as_function(&function, stub, &gates, &border);
        body.origin = Origin { heat: function.origin(function.terminator(self.0[0])).heat, ..function.origin };
        let (signature, stem) = (body.signature.clone(), format!("{}.{suffix}", module.symbols[id].name));
        let callee = module.add_private(&stem, body, inlining);
        self.replace(&mut function, stub, &gates, &border, (callee, signature));
        module.bodies[id] = Some(function);
        callee
    }

    /// Gives it one edge in, from a *stub* outside, and one edge out to each successor, from a *gate* within.
    fn seal(&mut self, function: &mut Function) -> (Block, Vec<Block>) {
        for &block in &self.0 {
            let end = function.terminator(block);
            if function.opcode(end) == Opcode::Return {
                let (last, origin) = (function.split_before(end), function.origin(end));
                Builder::at_end(function, block, origin).jump(last);
            }
        }
        let (cfg, within) = (Cfg::new(function), View::from_iter(self.0.iter().copied()));
        let sources = |block, are_within| {
            Vec::from_iter(cfg.predecessors(block).iter().copied().filter(|&it| within.contains(it) == are_within))
        };
        let exits = View::from_iter(
            self.0.iter().flat_map(|&block| function.successors(block)).copied().filter(|&it| !within.contains(it)),
        );
        let stub = join_edges(function, &sources(self.0[0], false), self.0[0]);
        let gates = Vec::from_iter(exits.iter().map(|exit| join_edges(function, &sources(exit, true), exit)));
        self.0.extend(&gates);
        (stub, gates)
    }

    fn border(&self, function: &Function) -> Border {
        let within = View::from_iter(self.insts(function));
        let (mut border, mut seen) = (Border::default(), View::default());
        for user in &function.view(&OpcodeSet::PLACED) {
            for (index, value) in function.operands(user).enumerate() {
                match (within.contains(value), within.contains(user)) {
                    (true, false) => {
                        border.outputs.extend(seen.insert(value).then_some(value));
                        border.uses.push((user, index));
                    }
                    (false, true) if !function.opcode(value).is_constant() => {
                        border.inputs.extend(seen.insert(value).then_some(value))
                    }
                    _ => {}
                }
            }
        }
        border
    }

    fn as_function(&self, caller: &Function, stub: Block, gates: &[Block], border: &Border) -> Function {
        let (mut body, dominators) = (caller.clone(), Dominators::new(&Cfg::new(caller)));
        let types = Vec::from_iter(
            border.inputs.iter().map(|&it| caller.ty(it)).chain(border.outputs.iter().map(|_| Type::PTR)),
        );
        let params = Vec::from_iter(types.iter().map(|&ty| body.placeholder(ty, Origin::NONE)));
        border.inputs.iter().zip(&params).for_each(|(&input, &param)| body.replace(input, param));
        body.clear_block(Block::ENTRY);
        Builder::at_end(&mut body, Block::ENTRY, caller.origin(caller.terminator(self.0[0]))).jump(self.0[0]);
        body.rename_predecessor(self.0[0], stub, Block::ENTRY);
        for (number, &gate) in gates.iter().enumerate() {
            let builder = &mut Builder::before(&mut body, caller.terminator(gate));
            for (&output, &slot) in border.outputs.iter().zip(&params[border.inputs.len()..]) {
                if caller.block_of(output).is_some_and(|home| dominators.dominates(home, gate)) {
                    builder.store(slot, output, Access::aligned(caller.ty(output).layout().align));
                }
            }
            let number = (gates.len() > 1).then(|| builder.int(Type::I32, number as i64));
            builder.ret(number.as_slice());
            body.remove(caller.terminator(gate));
        }
        body.compact_as(Arc::new(Signature::of(&types, (gates.len() > 1).then_some(Type::I32).as_slice())), &params);
        body
    }

    fn replace(
        &self,
        function: &mut Function,
        stub: Block,
        gates: &[Block],
        border: &Border,
        callee: (SymbolId, Arc<Signature>),
    ) {
        let (jump, origin) = (function.terminator(stub), function.origin(function.terminator(self.0[0])));
        let builder = &mut Builder::at_end(function, stub, origin);
        builder.remove(jump);
        let slots = Vec::from_iter(border.outputs.iter().map(|&it| builder.alloca(Type::PTR, builder.ty(it).layout())));
        let exit = builder.call_symbol(callee.0, callee.1, &[&border.inputs[..], &slots].concat());
        let cases =
            Vec::from_iter(gates.iter().zip(0..).skip(1).map(|(&gate, number)| (builder.int(Type::I32, number), gate)));
        match *gates {
            [] => builder.unreachable(),
            [only] => builder.jump(only),
            [first, ..] => builder.switch(exit, first, &cases),
        };
        for &(user, index) in &border.uses {
            let output = function.operand(user, index);
            let slot = slots[border.outputs.iter().position(|&it| it == output).expect("an output")];
            let (ty, is_phi) = (function.ty(output), function.opcode(user) == Opcode::Phi);
            let next = if is_phi { function.terminator(function.targets(user)[index]) } else { user };
            let value = Builder::before(function, next).load(ty, slot, Access::aligned(ty.layout().align));
            function.set_operand(user, index, value);
        }
        for &block in &self.0 {
            match gates.contains(&block) {
                true => Vec::from_iter(function.phis(block)).into_iter().for_each(|phi| function.remove(phi)),
                false => function.clear_block(block),
            }
        }
    }
}
