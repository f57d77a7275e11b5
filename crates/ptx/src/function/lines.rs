//! The `.loc` directives that tie instructions to the user's source.

use raddle_ir::{Block, Function, LocationId, SymbolId};
use smallvec::SmallVec;

use super::Emitter;
use super::plan::{Plan, Step};
use crate::module::debug::{self, Marks};
use crate::module::lines::{FunctionName, INLINED_AT, shows_inlining};
use crate::text::put;

/// With no label yet.
pub fn marks(id: SymbolId, function: &Function, plan: &Plan) -> Marks {
    let slots = function.insts(Block::ENTRY).filter_map(|value| match plan.steps[value] {
        Step::Slot(offset) => Some((function.variable_in(value)?, offset)),
        _ => None,
    });
    Marks { function: id, locations: function.locations.clone(), labels: Vec::new(), slots: slots.collect() }
}

impl Emitter<'_> {
    /// Says that what follows comes from `location`, unless that is known or there is none.
    #[inline]
    pub fn locate(&mut self, location: LocationId) {
        if location != self.location && location != LocationId::NONE {
            self.location = location;
            self.mark(location);
            self.announce(location);
        }
    }

    /// For a debugger, sets a label where the scope changes. With no location, the function ends.
    pub fn mark(&mut self, location: LocationId) {
        let Some(marks) = &mut self.marks else { return };
        let scope = |id| marks.locations.get(id).map(|it| (it.inlined_at, it.within.scope));
        if marks.labels.last().is_none_or(|&last| scope(last) != scope(location)) {
            put!(self.text, &*debug::label(marks.function, marks.labels.len()), ":\n");
            marks.labels.extend(location.some());
        }
    }

    /// ptxas wants to have seen the place of an inlined call before the places within it.
    fn announce(&mut self, location: LocationId) {
        let locations = &self.function.locations;
        let mut chain: SmallVec<[_; 8]> = smallvec::smallvec![location];
        let shows_inlining = shows_inlining(self.context.options);
        let caller = |id: LocationId| locations[id].inlined_at.some().filter(|_| shows_inlining);
        let callers = std::iter::successors(caller(location), |&id| caller(id));
        chain.extend(callers.take_while(|&id| !self.announced.contains(id)));

        let lines = &self.context.lines;
        for &id in chain.iter().rev() {
            let (place, (file, name)) = (&locations[id], lines.numbers(&locations[id].scope));
            put!(self.text, "\t.loc\t", file, " ", place.line, " ", place.column);
            if let Some(call) = caller(id).map(|call| &locations[call]) {
                put!(self.text, ", function_name ", FunctionName(name));
                put!(self.text, ", inlined_at ", lines.numbers(&call.scope).0, " ", call.line, " ", call.column);
                self.version = self.version.max(INLINED_AT);
            }
            put!(self.text, "\n");
            self.announced.insert(id);
        }
    }
}
