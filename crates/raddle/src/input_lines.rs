//! Makes IR text its own source: functions with no debug information get the lines that their instructions stand on.

use std::sync::Arc;

use raddle_base::Source;
use raddle_ir::debug::Within;
use raddle_ir::{DebugScope, Location, LocationId, Module, Origin};
use rustc_hash::FxHashMap;

/// Gives lines to a module that was just read from `source`.
pub(crate) fn attach(module: &mut Module, source: Source) {
    let lines = source.lines();
    for id in module.symbols.ids() {
        let Some(function) = module.bodies[id].as_mut().filter(|body| body.locations.is_empty()) else { continue };
        let name = module.symbols[id].name.clone();
        let scope = Arc::new(DebugScope { directory: String::new(), file: source.name.into(), function: name });
        let mut locations = std::mem::take(&mut function.locations);
        let mut known = FxHashMap::default();
        let mut locate = |origin: Origin| match if (source.whole()..=source.end()).contains(&origin.position) {
            lines.line(origin.position)
        } else {
            0
        } {
            // Bitcode has no lines: its positions are that of the input as a whole, which comes before the first.
            0 => origin,
            line => {
                let location = || Location {
                    scope: scope.clone(),
                    line,
                    column: 0,
                    inlined_at: LocationId::NONE,
                    within: Within::NOTHING,
                };
                Origin { location: *known.entry(line).or_insert_with(|| locations.push(location())), ..origin }
            }
        };
        function.origin = locate(function.origin);
        for value in Vec::from_iter(function.blocks().flat_map(|block| function.insts(block))) {
            function.set_origin(value, locate(function.origin(value)));
        }
        function.locations = locations;
    }
}

/// The offset of each line's first byte.
pub(crate) fn line_starts(source: Source) -> Vec<usize> {
    let offsets = source.bytes.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(offset, _)| offset + 1);
    [0].into_iter().chain(offsets).collect()
}
