//! Alias analysis: whether two pieces of memory overlap, and whether an instruction touches one.
//!
//! A question goes to each [`Provider`] in turn, and the first that knows answers. Most questions end at the first step,
//! which compares the objects that two pointers come from. That, and each pointer's offset, is remembered in an
//! [`AliasMemo`]. No answer is remembered, so none can outlive an assumption that it rests on.

mod effects;
mod guards;
mod location;
mod memo;
mod merges;
mod objects;
mod offsets;
mod providers;
mod spaces;
mod tags;
mod treatment;
mod whole;

use std::rc::Rc;

use raddle_ir::{Effects, Function, Opcode, Symbol, Symbols, Value};

use crate::Base;
pub use location::MemoryLocation;
pub use memo::AliasMemo;
use memo::Tables;
use objects::{Kind, Object, Sources};
pub use providers::{Provider, Providers};
pub use tags::keeps_type;
pub use treatment::{Treatment, Treatments};
pub use whole::{FunctionAliases, ModuleAliases};

/// How two locations lie to each other.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Alias {
    /// They share no byte.
    No,
    /// Nothing is known.
    May,
    /// They overlap, and are not known to start at one address.
    Partial,
    /// They start at one address.
    Must,
}

/// Answers questions about one function's memory. Two accesses are taken to be in one iteration of every loop.
///
/// A pass may keep it while it edits the function, and ask about new values. The one edit that it does not notice is to
/// let a stack slot escape that did not.
#[derive(Clone)]
pub struct Aliases<'a> {
    symbols: &'a Symbols,
    is_kernel: bool,
    providers: Providers,
    whole: Option<FunctionAliases<'a>>,
    memo: Rc<AliasMemo>,
    timing: Timing,
}

/// When two pointers were computed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timing {
    /// With the same value for every name that both use.
    Together,
    /// Perhaps in different iterations.
    Apart,
    /// Perhaps by different threads.
    Elsewhere,
}

impl<'a> Aliases<'a> {
    /// The answers for the function that is `symbol`. `whole` is what is known of it from the rest of its module.
    pub fn new(
        symbols: &'a Symbols,
        symbol: &Symbol,
        providers: Providers,
        whole: Option<FunctionAliases<'a>>,
        memo: Rc<AliasMemo>,
    ) -> Self {
        Self { symbols, is_kernel: symbol.is_kernel(), providers, whole, memo, timing: Timing::Together }
    }

    /// The same, for accesses with a back edge between them: there one SSA name is not one value.
    pub fn across_iterations(&self) -> Self {
        Self { timing: Timing::Apart, ..self.clone() }
    }

    /// How two locations lie to each other.
    pub fn alias(&self, function: &Function, a: &MemoryLocation, b: &MemoryLocation) -> Alias {
        self.explain(function, a, b).map_or(Alias::May, |(answer, _)| answer)
    }

    /// The same with the provider that knew, or nothing for "may".
    pub fn explain(&self, function: &Function, a: &MemoryLocation, b: &MemoryLocation) -> Option<(Alias, Provider)> {
        self.ask(function, |query| query.alias(a, b, self.timing))
    }

    /// What `instruction` may do to `location`: some of [`Effects::READS`] and [`Effects::WRITES`].
    ///
    /// A barrier, a fence and a volatile or ordering access do both to all that another thread can see.
    pub fn mod_ref(&self, function: &Function, instruction: Value, location: &MemoryLocation) -> Effects {
        self.ask(function, |query| query.mod_ref(instruction, location))
    }

    /// Whether nothing writes the location while the function runs.
    pub fn is_constant(&self, function: &Function, location: &MemoryLocation) -> bool {
        self.ask(function, |query| query.is_constant(location))
    }

    /// What the pointer comes from through offsets, casts, phis and selects, if that is one thing: a variable, a stack
    /// slot, a parameter, or an instruction that says no more, such as a load.
    pub fn underlying_object(&self, function: &Function, pointer: Value) -> Option<Base> {
        self.ask(function, |query| {
            let sources = query.sources(pointer);
            match query.objects(sources) {
                [object] if object.kind != Kind::Any => Some(object.base),
                _ => None,
            }
        })
    }

    /// Whether the pointer is into stack slots or by-value arguments, whose lives end when the function returns.
    pub fn is_local(&self, function: &Function, pointer: Value) -> bool {
        self.ask(function, |query| query.all_objects(pointer, |_, object| object.kind == Kind::Slot))
    }

    #[inline]
    fn ask<T>(&self, function: &Function, question: impl FnOnce(&mut Query) -> T) -> T {
        question(&mut Query { function, aliases: self, tables: &mut self.memo.tables(function) })
    }
}

/// One question, with all that it may consult.
struct Query<'q> {
    function: &'q Function,
    aliases: &'q Aliases<'q>,
    tables: &'q mut Tables,
}

impl Query<'_> {
    fn alias(&mut self, a: &MemoryLocation, b: &MemoryLocation, timing: Timing) -> Option<(Alias, Provider)> {
        let no = |provider| Some((Alias::No, provider));
        let sources = [self.sources(a.pointer), self.sources(b.pointer)];
        if self.has(Provider::Gpu) && !sources[0].spaces.intersects(sources[1].spaces) {
            return no(Provider::Gpu);
        }
        // Addresses come before tags, so that a program that reads a `float` as an `int` gets what it meant.
        if self.has(Provider::Basic) {
            let answer = self.by_address([a, b], sources, timing);
            if answer != Alias::May {
                return Some((answer, Provider::Basic));
            }
        }
        let table = &self.function.tags;
        if let (Some(a), Some(b)) = (table.of(a.access), table.of(b.access)) {
            if self.has(Provider::Types) && tags::types_differ(a, b) {
                return no(Provider::Types);
            }
            if self.has(Provider::Scopes) && tags::scopes_exclude(table, a, b) {
                return no(Provider::Scopes);
            }
        }
        self.aliases.whole?.separates(self.function, sources.map(|sources| self.objects(sources))).and_then(no)
    }

    fn by_address(&mut self, [a, b]: [&MemoryLocation; 2], sources: [Sources; 2], timing: Timing) -> Alias {
        match self.relate(sources, [a.size, b.size]) {
            objects::Relation::Distinct => Alias::No,
            objects::Relation::Unknown => Alias::May,
            objects::Relation::SameOrDistinct => match self.by_offsets([a, b], timing) {
                Alias::May if self.one_fills_the_object(sources, [a.size, b.size]) => Alias::Partial,
                answer => answer,
            },
        }
    }

    #[inline]
    fn has(&self, provider: Provider) -> bool {
        self.aliases.providers.has(provider)
    }

    /// Whether the pointer has objects, and all pass the test.
    fn all_objects(&mut self, pointer: Value, mut test: impl FnMut(&mut Self, Object) -> bool) -> bool {
        let sources = self.sources(pointer);
        !sources.indices().is_empty() && sources.indices().all(|index| test(self, self.tables.objects[index]))
    }
}

/// Whether a pass has replaced or removed the value.
#[inline]
fn is_gone(function: &Function, value: Value) -> bool {
    matches!(function.opcode(value), Opcode::Forward | Opcode::Removed)
}
