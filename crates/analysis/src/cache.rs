//! The table of analyses, and one function's cache of their results.

use std::any::Any;
use std::rc::Rc;

use raddle_ir::Function;

use crate::{AliasMemo, Cfg, Dominators, Frontiers, Loops, MemorySsa, Pressure, Uses};

/// A fact about a function that the [`Cache`] can compute.
pub trait Analysis: Any {
    /// Its row in the table.
    const ID: AnalysisId;
}

struct Row {
    name: &'static str,
    depends_on: AnalysisSet,
    compute: fn(&Function, &mut Cache) -> Rc<dyn Any>,
    equal: fn(&dyn Any, &dyn Any) -> bool,
}

/// Each row is a type, its name, and its constructor's arguments: perhaps the function, then other analyses.
macro_rules! analyses {
    ($($analysis:ident $name:literal ($($function:ident)?; $($input:ident),*);)*) => {
        /// Names an [`Analysis`].
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[allow(missing_docs)]
        pub enum AnalysisId { $($analysis),* }

        impl AnalysisId {
            /// Every analysis.
            pub const ALL: [Self; ROWS.len()] = [$(Self::$analysis),*];
        }

        $(impl Analysis for $analysis {
            const ID: AnalysisId = AnalysisId::$analysis;
        })*

        const ROWS: &[Row] = &[$(Row {
            name: $name,
            depends_on: AnalysisSet::of(&[$(AnalysisId::$input),*]),
            compute: |function, _cache| {
                $(let $function = function;)?
                Rc::new($analysis::new($($function,)? $(&_cache.get::<$input>(function)),*))
            },
            equal: |a, b| a.downcast_ref::<$analysis>() == b.downcast_ref(),
        }),*];
    };
}

analyses! {
    Cfg         "cfg"           (function;);
    Dominators  "dominators"    (; Cfg);
    Frontiers   "frontiers"     (; Cfg, Dominators);
    Loops       "loops"         (; Cfg, Dominators);
    Pressure    "pressure"      (function; Cfg, Loops);
    Uses        "uses"          (function;);
    AliasMemo   "aliases"       (function;);
    MemorySsa   "memory-ssa"    (function; Cfg, Dominators, Loops);
}

impl AnalysisId {
    /// Its name in `--stats` and in `raddle passes`.
    pub fn name(self) -> &'static str {
        ROWS[self as usize].name
    }
}

/// Some analyses.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct AnalysisSet(u32);

impl AnalysisSet {
    /// No analysis.
    pub const NONE: Self = Self(0);
    /// Those that hold for as long as blocks and edges stay as they are.
    pub const CONTROL_FLOW: Self =
        Self::of(&[AnalysisId::Cfg, AnalysisId::Dominators, AnalysisId::Frontiers, AnalysisId::Loops]);

    /// These analyses.
    pub const fn of(analyses: &[AnalysisId]) -> Self {
        match analyses {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    /// Whether `analysis` is among them.
    pub const fn contains(self, analysis: AnalysisId) -> bool {
        self.0 >> analysis as u32 & 1 != 0
    }

    /// The analyses, in the table's order.
    pub fn iter(self) -> impl Iterator<Item = AnalysisId> {
        AnalysisId::ALL.into_iter().filter(move |&analysis| self.contains(analysis))
    }
}

/// How often an analysis was asked for.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Counts {
    /// The cache had it.
    pub hits: u64,
    /// It was computed.
    pub misses: u64,
}

/// The analyses of one function that still hold. A result is shared, so a pass may keep it while it edits.
#[derive(Default)]
pub struct Cache {
    results: [Option<Rc<dyn Any>>; ROWS.len()],
    /// For each of [`AnalysisId::ALL`].
    pub counts: [Counts; ROWS.len()],
}

impl Cache {
    /// The analysis of `function`, computed now unless it is cached.
    pub fn get<A: Analysis>(&mut self, function: &Function) -> Rc<A> {
        let index = A::ID as usize;
        if self.results[index].is_some() {
            self.counts[index].hits += 1;
        } else {
            self.counts[index].misses += 1;
            self.results[index] = Some((ROWS[index].compute)(function, self));
        }
        self.results[index].clone().and_then(|result| result.downcast().ok()).expect("a row computes its own type")
    }

    /// Drops the analyses that are not `preserved`, and all that depend on those.
    pub fn invalidate(&mut self, preserved: AnalysisSet) {
        let mut kept = preserved;
        let undermined = |kept: AnalysisSet| kept.iter().find(|&id| ROWS[id as usize].depends_on.0 & !kept.0 != 0);
        while let Some(analysis) = undermined(kept) {
            kept.0 &= !(1 << analysis as u32);
        }
        AnalysisSet(!kept.0).iter().for_each(|analysis| self.results[analysis as usize] = None);
    }

    /// Computes each cached analysis afresh, and gives the first that differs.
    pub fn find_stale(&self, function: &Function) -> Option<AnalysisId> {
        AnalysisId::ALL.into_iter().find(|&analysis| {
            let row = &ROWS[analysis as usize];
            let differs =
                |cached: &Rc<dyn Any>| !(row.equal)(&**cached, &*(row.compute)(function, &mut Self::default()));
            self.results[analysis as usize].as_ref().is_some_and(differs)
        })
    }
}

/// Fails with the names of analyses that depend on each other in a circle, if there are any.
pub fn check_dependencies() -> Result<(), String> {
    find_cycle(|analysis| ROWS[analysis as usize].depends_on).map_or(Ok(()), Err)
}

fn find_cycle(depends_on: impl Fn(AnalysisId) -> AnalysisSet) -> Option<String> {
    let mut paths = Vec::from_iter(AnalysisId::ALL.into_iter().rev().map(|analysis| vec![analysis]));
    while let Some(path) = paths.pop() {
        for next in depends_on(*path.last()?).iter() {
            let longer = [&path[..], &[next]].concat();
            if let Some(start) = path.iter().position(|&seen| seen == next) {
                let names = Vec::from_iter(longer[start..].iter().map(|analysis| analysis.name()));
                return Some(format!("analyses depend on each other: {}", names.join(" -> ")));
            }
            paths.push(longer);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use raddle_ir::{Block, Builder, Origin};

    use super::*;

    fn returning() -> Function {
        let mut function = Function::new(Default::default());
        Builder::at_end(&mut function, Block::ENTRY, Origin::NONE).ret(&[]);
        function
    }

    #[test]
    fn a_cycle_is_reported_by_name() {
        assert_eq!(check_dependencies(), Ok(()));
        let circular = |analysis| match analysis {
            AnalysisId::Cfg => AnalysisSet::of(&[AnalysisId::Dominators]),
            _ => ROWS[analysis as usize].depends_on,
        };
        assert_eq!(find_cycle(circular).unwrap(), "analyses depend on each other: cfg -> dominators -> cfg");
    }

    #[test]
    fn dropping_an_analysis_drops_those_that_rest_on_it() {
        let (function, mut cache) = (returning(), Cache::default());
        cache.get::<Loops>(&function);
        cache.invalidate(AnalysisSet::of(&[AnalysisId::Cfg, AnalysisId::Loops]));
        cache.get::<Loops>(&function);
        let misses =
            [AnalysisId::Cfg, AnalysisId::Dominators, AnalysisId::Loops].map(|id| cache.counts[id as usize].misses);
        assert_eq!(misses, [1, 2, 2]);
    }

    #[test]
    fn a_false_promise_to_preserve_is_found() {
        let (mut function, mut cache) = (returning(), Cache::default());
        cache.get::<Dominators>(&function);
        assert_eq!(cache.find_stale(&function), None);
        let tail = function.split_before(function.terminator(Block::ENTRY));
        Builder::at_end(&mut function, Block::ENTRY, Origin::NONE).jump(tail);
        assert_eq!(cache.find_stale(&function), Some(AnalysisId::Cfg));
    }
}
