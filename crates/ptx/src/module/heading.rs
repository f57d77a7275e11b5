//! What stands before a function's body: its linkage, its parameters and a kernel's launch bounds.

use raddle_base::{Error, Position, Result, bail};
use raddle_ir::{Linkage, SymbolId};

use super::{Context, RESULT};
use crate::abi::{Declared, Slots};
use crate::text::{List, Text, put};
use crate::{Needs, PtxVersion};

impl Context<'_> {
    pub(super) fn declare_function(&self, id: SymbolId, text: &mut Text) -> Result<()> {
        if let Some(info) = self.symbols[id].function() {
            self.heading(id, &Slots::of(&info.signature, self.convention(id), self.options.target)?, text);
            text.pop();
            put!(*text, ";\n");
        }
        Ok(())
    }

    pub(super) fn linkage(&self, id: SymbolId) -> &'static str {
        match self.symbols[id].linkage {
            _ if !self.defined.contains(id) => ".extern ",
            Linkage::Internal => "",
            Linkage::External => ".visible ",
            _ => ".weak ",
        }
    }

    /// A function's linkage, result, name and parameters.
    pub fn heading(&self, id: SymbolId, slots: &Slots, text: &mut Text) {
        let name: &str = &self.names[id];
        put!(*text, self.linkage(id), if self.symbols[id].is_kernel() { ".entry " } else { ".func " });
        if let Some(slot) = slots.result {
            put!(*text, "(", Declared(slot, RESULT), ") ");
        }
        put!(*text, name, "(");
        let mut separator = "\n\t";
        for (number, slot) in slots.passed() {
            put!(*text, std::mem::replace(&mut separator, ",\n\t"), Declared(slot, (name, ("_param_", number))));
        }
        put!(*text, if slots.passed().next().is_some() { "\n)\n" } else { ")\n" });
    }

    /// The version that has room for the parameters of a kernel.
    pub fn parameter_space(&self, id: SymbolId, slots: &Slots) -> Result<PtxVersion> {
        const OLD_LIMIT: u64 = 4352;
        const LIMIT: u64 = 32764;
        let layouts = slots.passed().map(|(_, slot)| slot.layout());
        let size = layouts.fold(0_u64, |end, layout| end.next_multiple_of(layout.align.into()) + layout.size);
        if size <= OLD_LIMIT || !self.symbols[id].is_kernel() {
            return Ok(PtxVersion::OLDEST);
        }
        if size > LIMIT {
            bail!(Position::NONE, "a kernel's parameters take {size} bytes, but the limit is {LIMIT}: pass a pointer");
        }
        self.check(Needs::NOTHING.ptx(8, 1), &format_args!("a kernel with over {OLD_LIMIT} bytes of parameters"))
    }

    /// Writes the directives that say how a kernel may be launched, and gives the version that they need.
    pub fn launch_bounds(&self, id: SymbolId, text: &mut Text) -> Result<PtxVersion> {
        const CLUSTERS: Needs = Needs::sm(90).ptx(7, 8);
        let Some(bounds) = self.symbols[id].function().filter(|info| info.is_kernel).map(|info| info.bounds) else {
            return Ok(PtxVersion::OLDEST);
        };
        let mut directive = |name: &str, numbers: &[u32]| {
            let is_given = numbers.iter().any(|&number| number != 0);
            if is_given {
                put!(*text, name, " ", List(numbers.iter().map(|&number| number.max(1))), "\n");
            }
            is_given
        };
        // ptxas takes an exact size or a bound on it, not both.
        if !directive(".reqntid", &bounds.required_threads) {
            directive(".maxntid", &bounds.max_threads);
        }
        directive(".minnctapersm", &[bounds.min_blocks]);
        directive(".maxnreg", &[bounds.max_registers]);
        let has_dimensions = directive(".reqnctapercluster", &bounds.cluster_dimensions);
        if !has_dimensions && self.options.target.has(CLUSTERS) {
            directive(".maxclusterrank", &[bounds.max_cluster_blocks]);
        }
        if bounds.blocks_are_clusters {
            if !has_dimensions || bounds.required_threads == [0; 3] {
                return Err(Error::new(Position::NONE, "`blocksareclusters` needs `reqntid` and `cluster_dim`"));
            }
            put!(*text, ".blocksareclusters\n");
            self.check(CLUSTERS.ptx(9, 0), &"`blocksareclusters`")
        } else if has_dimensions || bounds.explicit_cluster {
            put!(*text, ".explicitcluster\n");
            self.check(CLUSTERS, &"a kernel with cluster dimensions")
        } else {
            Ok(PtxVersion::OLDEST)
        }
    }
}
