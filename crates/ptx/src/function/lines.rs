//! The `.loc` directives that tie instructions to the user's source.

use raddle_ir::LocationId;
use smallvec::SmallVec;

use super::Emitter;
use crate::module::lines::{FunctionName, INLINED_AT, shows_inlining};
use crate::text::put;

impl Emitter<'_> {
    /// Says that what follows comes from `location`, unless that is known or there is none.
    #[inline]
    pub fn locate(&mut self, location: LocationId) {
        if location != self.location && location != LocationId::NONE {
            self.location = location;
            self.announce(location);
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
