//! Carries alias tags into an inlined copy, and keeps `restrict` there.
//!
//! The parameters are gone after inlining, so each `noalias` one becomes a scope: the accesses through it are in the
//! scope, and those that are certainly not through it avoid it. That holds for one call. A scope must hold for a whole
//! run of the caller, so a call in a loop gets none, and loses those that the callee had.

use raddle_analysis::{Alias, AliasMemo, Aliases, Base, Cfg, MemoryLocation, Provider};
use raddle_base::{Id, View};
use raddle_ir::{Access, Function, Opcode, OpcodeSet, ParamFlags, Passing, Symbol, Symbols, Tag, Tags, Value};
use smallvec::SmallVec;

/// How often the loops of one caller are looked for anew, for calls that came with an inlined body.
const MAX_SEARCHES: u32 = 16;
const TAGGED: OpcodeSet = OpcodeSet::of(&[Opcode::Load, Opcode::Store, Opcode::AtomicRmw]);

type ScopedParams = SmallVec<[(Value, u32); 4]>;

/// The calls of a caller that run at most once.
#[derive(Default)]
pub struct SingleCalls {
    calls: View<Value>,
    /// The values from this one on are newer than `calls`.
    seen: usize,
    searches: u32,
}

impl SingleCalls {
    fn contains(&mut self, function: &Function, call: Value) -> bool {
        if call.index() >= self.seen && self.searches < MAX_SEARCHES {
            let repeated = Cfg::new(function).blocks_in_cycles();
            let calls = function.view(&const { OpcodeSet::of(&[Opcode::Call]) });
            let is_single = |&call: &Value| function.block_of(call).is_some_and(|block| !repeated.contains(block));
            self.calls = calls.iter().filter(is_single).collect();
            (self.seen, self.searches) = (function.value_count(), self.searches + 1);
        }
        self.calls.contains(call)
    }
}

/// Translates the tags of one callee, for one call.
pub struct Retagger<'a> {
    callee: &'a Function,
    /// Whether a by-value argument gets a slot, which is filled for each call: then loads lose their invariance.
    fills_slots: bool,
    /// The caller's number for the callee's first scope, unless those are dropped.
    first_scope: Option<u32>,
    /// The `noalias` parameters with their scopes, and what tells which accesses are through them.
    restricted: Option<(ScopedParams, Aliases<'a>)>,
}

impl<'a> Retagger<'a> {
    pub fn new(
        function: &mut Function,
        call: Value,
        (callee, symbol, symbols): (&'a Function, &Symbol, &'a Symbols),
        single_calls: &mut SingleCalls,
    ) -> Self {
        let fills_slots = callee.signature.passes_by_value();
        let mut this = Self { callee, fills_slots, first_scope: None, restricted: None };
        let params = restricted_params(callee);
        if (params.is_empty() && callee.tags.domains().is_empty()) || !single_calls.contains(function, call) {
            return this;
        }
        let mut sibling = None;
        let scopes = SmallVec::from_iter(params.into_iter().map_while(|param| {
            sibling = function.tags.add_scope(sibling);
            Some((param, sibling?))
        }));
        let (providers, memo) = ([Provider::Basic].into_iter().collect(), AliasMemo::new(callee).into());
        this.restricted = (!scopes.is_empty()).then(|| (scopes, Aliases::new(symbols, symbol, providers, None, memo)));
        this.first_scope = function.tags.import_scopes(&callee.tags);
        this
    }

    /// The details of the copy of a memory operation, with its tag among the caller's `tags`.
    #[inline]
    pub fn access(&self, tags: &mut Tags, original: Value) -> Access {
        let mut access = self.callee.inst(original).access();
        if self.fills_slots && self.callee.opcode(original) == Opcode::Load {
            access = access.with_invariant(false);
        }
        if (access.tag() == 0 && self.restricted.is_none()) || !TAGGED.contains(self.callee.opcode(original)) {
            return access.without_tag();
        }
        let mut tag = self.callee.tags.of(access).cloned().unwrap_or_default();
        [tag.scopes, tag.avoids] = [tag.scopes, tag.avoids].map(|set| self.first_scope.map_or(0, |first| set << first));
        self.add_restrictions(&mut tag, self.callee.operand(original, 0));
        tags.attach(access, tag)
    }

    fn add_restrictions(&self, tag: &mut Tag, pointer: Value) {
        let Some((params, aliases)) = self.restricted.as_ref().filter(|it| !it.1.is_local(self.callee, pointer)) else {
            return;
        };
        let anywhere = |pointer| MemoryLocation { pointer, size: None, access: Access::aligned(1) };
        for &(param, scope) in params {
            if aliases.underlying_object(self.callee, pointer) == Some(Base::Value(param)) {
                tag.scopes |= 1 << scope;
            } else if aliases.alias(self.callee, &anywhere(pointer), &anywhere(param)) == Alias::No {
                tag.avoids |= 1 << scope;
            }
        }
    }
}

/// The `noalias` parameters of a function that stores to something other than its stack: loads never hinder loads.
fn restricted_params(function: &Function) -> SmallVec<[Value; 4]> {
    let restricted = function.signature.numbered_params().filter(|(_, param)| {
        param.flags.contains(ParamFlags::NO_ALIAS) && matches!(param.passing, Passing::Scalar(ty) if ty.is_pointer())
    });
    let params = SmallVec::from_iter(restricted.map(|(number, _)| Value::new(number)));
    let is_foreign =
        |access| function.opcode(function.base_and_offset(function.operand(access, 0)).0) != Opcode::Alloca;
    let is_useful = || {
        let accesses = function.view(&TAGGED);
        let foreign = accesses.iter().filter(|&access| is_foreign(access));
        let stores = foreign.clone().filter(|&access| function.opcode(access) != Opcode::Load);
        // Stores through one pointer alone, as for a struct that is returned, have their offsets.
        let base = |access| function.base_and_offset(function.operand(access, 0)).0;
        stores.map(base).next().is_some_and(|first| foreign.map(base).any(|other| other != first))
    };
    if !params.is_empty() && is_useful() { params } else { SmallVec::new() }
}
