//! Counters and probes, for questions about single nodes.
//!
//! Nodes that always run together share a counter: those of one block, up to a call.

use raddle_base::Position;
use raddle_ir::Block;
use raddle_ir::instrument::Instrument;
use raddle_syntax::NodeId;

use super::Lowered;
use super::body::{Body, Operand};
use crate::outline::anchor;
use crate::types::Ty;
use crate::unit::{Facts, Kind};

/// Nodes, each with its counter.
pub type Counters = Vec<(NodeId, u32)>;

#[derive(Default)]
pub struct Instruments {
    /// The counter that the next node shares, if it is in this block.
    shared: Option<(Block, u32)>,
    pub counters: Counters,
}

impl Body<'_, '_> {
    /// The built-in library has none.
    pub(super) fn start_instruments(&mut self, function: NodeId) {
        let is_wanted = self.program.options.instrument != Instrument::Nothing;
        if is_wanted && anchor(self.unit, self.program.origins, function) != Position::NONE {
            self.instruments = Some(Instruments::default());
            self.count(function);
        }
    }

    #[cold]
    pub(super) fn instrument_before(&mut self, node: NodeId) {
        if !matches!(self.unit.tree[node].kind, Kind::Label | Kind::Case) {
            self.count(node);
        }
    }

    /// `operand` is the node's own, before any conversion, which may lose what tells two values apart.
    #[cold]
    pub(super) fn instrument_after(&mut self, node: NodeId, operand: Operand) -> Lowered<()> {
        match (self.unit.tree[node].kind, &mut self.instruments) {
            (Kind::Label | Kind::Case, _) => self.count(node),
            (Kind::Call | Kind::Builtin | Kind::Assembly, Some(instruments)) => instruments.shared = None,
            _ => {}
        }
        if self.program.options.instrument == Instrument::Probes {
            let Facts { ty, converted, .. } = self.unit.facts[node];
            let is_read = converted != Ty::NONE && converted != Ty::VOID && self.types.is_scalar(ty);
            if let Operand::Value(value) =
                if is_read { self.convert(operand, ty, ty.bare())? } else { self.operand(node) }
            {
                self.builder.probe(node.0, Some(value));
            }
        }
        Ok(())
    }

    fn count(&mut self, node: NodeId) {
        let (Some(counters), Some(instruments)) = (self.program.counters, &mut self.instruments) else { return };
        let block = self.builder.block();
        let (_, counter) = instruments.shared.filter(|shared| shared.0 == block).unwrap_or_else(|| {
            self.builder.count(counters, node.0, self.unit.is_cpp());
            (block, node.0)
        });
        instruments.shared = Some((block, counter));
        instruments.counters.push((node, counter));
    }
}
