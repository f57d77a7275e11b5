//! Passes the values that a function reads through a pointer in place of the pointer, if its calls are all known.
//! The caller's stack slot then need not be in memory.
//!
//! The loads move to just before the call. That is legal if nothing can write there between the call and the load,
//! and if the load either was certain to run or cannot fault.

use raddle_analysis::{CallGraph, Uses};
use raddle_base::{Id, Result, View};
use raddle_ir::{
    Block, Effects, Function, Layout, Module, Opcode, OpcodeSet, Param, ParamFlags, Passing, SymbolId, Value,
};

use super::reshape::{Change, Piece, Shape, closed_functions, reshape};
use crate::manager::pass::ModuleContext;

pub fn run(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let Some((graph, closed)) = closed_functions(module) else { return Ok(false) };
    let limit = context.option("max-elements") as usize;
    let shapes = Vec::from_iter(closed.iter().filter_map(|id| Promoter::new(module, &graph, id)?.shape(limit)));
    Ok(reshape(module, &graph, &shapes))
}

struct Promoter<'a> {
    module: &'a Module,
    graph: &'a CallGraph,
    id: SymbolId,
    body: &'a Function,
    uses: Uses,
    /// The instructions that run at the start, before any that writes or may not return.
    prologue: View<Value>,
    /// What the whole body may do.
    writes: bool,
    synchronizes: bool,
}

impl<'a> Promoter<'a> {
    fn new(module: &'a Module, graph: &'a CallGraph, id: SymbolId) -> Option<Self> {
        let body = module.bodies[id].as_ref().filter(|body| body.signature.param_types().any(|ty| ty.is_pointer()))?;
        let placed = body.view(&OpcodeSet::PLACED);
        let mut effects = placed.iter().map(|value| body.effects(value));
        let (writes, synchronizes) = effects.by_ref().fold((false, false), |(writes, synchronizes), effects| {
            (writes | effects.intersects(Effects::WRITES), synchronizes | effects.may_synchronize())
        });
        let prologue = body.insts(Block::ENTRY).take_while(|&value| !body.effects(value).must_run()).collect();
        Some(Self { module, graph, id, body, uses: Uses::new(body), prologue, writes, synchronizes })
    }

    fn shape(&self, limit: usize) -> Option<Shape> {
        let change = |(first, param)| self.pieces(Value::new(first), param, limit).map_or(Change::Keep, Change::Load);
        let changes = Vec::from_iter(self.body.signature.numbered_params().map(change));
        changes.iter().any(|change| *change != Change::Keep).then_some(Shape {
            id: self.id,
            changes,
            keeps_result: true,
        })
    }

    /// What is read through a parameter, if that is all that it is used for, and the caller can do the reading.
    fn pieces(&self, pointer: Value, param: &Param, limit: usize) -> Option<Vec<Piece>> {
        let is_unchanging = match param.passing {
            Passing::ByValue { .. } => true,
            // Other threads may write through their own copies of a `restrict` pointer.
            Passing::Scalar(ty) if ty.is_pointer() => {
                !self.writes || (param.flags.contains(ParamFlags::NO_ALIAS) && !self.synchronizes)
            }
            _ => return None,
        };
        let (body, mut pieces) = (self.body, Vec::<Piece>::new());
        for &user in self.uses.of(pointer) {
            let (base, offset) = body.base_and_offset(user);
            for &load in if base == pointer { self.uses.of(user) } else { std::slice::from_ref(&user) } {
                let inst = body.inst(load);
                if inst.opcode != Opcode::Load || !inst.access().is_plain() {
                    return None;
                }
                let offset = if base == pointer { offset } else { 0 };
                match pieces.iter().position(|piece| (piece.offset, piece.ty) == (offset, inst.ty)) {
                    Some(index) => pieces[index].loads.push(load),
                    None if pieces.len() == limit => return None,
                    None => pieces.push(Piece { offset, ty: inst.ty, align: 1, loads: vec![load] }),
                }
            }
        }
        let readable = self.readable(pointer, param);
        for piece in &mut pieces {
            let is_early = |load: &&Value| self.prologue.contains(**load);
            if !is_unchanging && !piece.loads.iter().all(|load| is_early(&load)) {
                return None;
            }
            let end = u64::try_from(piece.offset).ok().map(|start| start + u64::from(piece.ty.store_size()));
            piece.align = match piece.loads.iter().find(is_early) {
                Some(&load) if !matches!(param.passing, Passing::ByValue { .. }) => body.inst(load).access().align(),
                _ if end? <= readable.size => 1 << (readable.align | piece.offset as u32).trailing_zeros(),
                _ => return None,
            };
        }
        pieces.sort_by_key(|piece| piece.offset);
        (!pieces.is_empty()).then_some(pieces)
    }

    /// The memory that every caller can read through its argument.
    fn readable(&self, pointer: Value, param: &Param) -> Layout {
        if let Passing::ByValue { layout, .. } = param.passing {
            return layout;
        }
        let promised = Layout { size: param.dereferenceable.into(), align: param.pointee_align };
        let in_slot = |caller: &Function, call| {
            let (base, offset) = caller.base_and_offset(caller.operand(call, pointer.index()));
            let slot = (caller.opcode(base) == Opcode::Alloca).then(|| caller.slot_layout(base))?;
            let size = slot.size.checked_sub(offset.try_into().ok()?)?;
            Some(Layout { size, align: 1 << (slot.align | offset as u32).trailing_zeros() })
        };
        let sites = self.graph.calls[self.id].iter();
        let layouts = sites.map(|site| in_slot(self.module.bodies[site.caller].as_ref()?, site.call));
        let common = |a: Layout, b: Layout| Layout { size: a.size.min(b.size), align: a.align.min(b.align) };
        layouts.map(|layout| layout.unwrap_or(promised)).reduce(common).unwrap_or(promised)
    }
}
