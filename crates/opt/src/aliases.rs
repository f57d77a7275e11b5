//! Passes that show what alias analysis answers. They change nothing, and their time grows with the square of the
//! number of accesses. Values have the names that the printer gives them.

use std::fmt::Write;

use raddle_analysis::{Alias, Aliases, MemoryLocation, Provider};
use raddle_base::Result;
use raddle_ir::{Access, Effects, Function, Opcode, OpcodeSet, Properties, Type, Value};
use rustc_hash::FxHashSet;

use crate::manager::pass::Context;

const ANSWERS: [&str; 4] = ["no", "may", "partial", "must"];
const EFFECTS: [&str; 4] = ["none", "reads", "writes", "both"];

/// An instruction and what it touches through one pointer.
#[derive(Clone, Copy)]
struct Site {
    value: Value,
    location: MemoryLocation,
    writes: bool,
}

/// `aa-eval` asks what LLVM's pass of that name does: how each two pointers that are loaded or stored through lie to
/// each other. With `tags`, it asks that of each store and each other access.
pub fn evaluate(function: &mut Function, context: &mut Context) -> Result<bool> {
    let [prints, uses_tags, is_across] = ["print", "tags", "across"].map(|option| context.option(option) != 0);
    let aliases = context.aliases(function);
    let aliases = if is_across { aliases.across_iterations() } else { aliases };
    let mut sites = sites(function, &const { OpcodeSet::of(&[Opcode::Load, Opcode::Store]) });
    if !uses_tags {
        let mut seen = FxHashSet::default();
        sites.retain(|site| seen.insert((site.location.pointer, accessed_type(function, site.value))));
        sites.iter_mut().for_each(|site| site.location.access = Access::aligned(1));
    }

    let (mut answers, mut providers) = ([0_u64; 4], Vec::from_iter(Provider::all().map(|it| (it.name(), 0_u64))));
    let mut text = String::new();
    for (a, b) in pairs(&sites).filter(|(a, b)| !uses_tags || a.writes || b.writes) {
        let explained = aliases.explain(function, &a.location, &b.location);
        let answer = explained.map_or(Alias::May, |(answer, _)| answer) as usize;
        answers[answer] += 1;
        explained.inspect(|&(_, provider)| providers[provider as usize].1 += 1);
        if prints {
            let by = explained.map(|(_, provider)| format!(" by {}", provider.name())).unwrap_or_default();
            let [a, b] = [a, b].map(|site| describe(function, context, site));
            _ = writeln!(text, "  {a}, {b}: {}{by}", ANSWERS[answer]);
        }
    }
    let effects = evaluate_effects(function, context, &aliases, &sites, prints.then_some(&mut text));

    providers.retain(|&(_, count)| count > 0);
    let [answers, effects] =
        [(ANSWERS, answers), (EFFECTS, effects)].map(|(names, counts)| tally(names.into_iter().zip(counts)));
    let name = context.symbol.name.escape_debug();
    context.print(&format!(
        "aa-eval of {name}\n{text}  alias: {answers}\n  by: {}\n  mod-ref: {effects}\n",
        tally(providers)
    ));
    Ok(false)
}

/// Asks what each call, fence, atomic or volatile access, copy and fill may do to each site.
fn evaluate_effects(
    function: &Function,
    context: &Context,
    aliases: &Aliases,
    sites: &[Site],
    mut text: Option<&mut String>,
) -> [u64; 4] {
    let is_special = |&value: &Value| {
        function.effects(value).intersects(Effects::READS | Effects::WRITES)
            && !(matches!(function.opcode(value), Opcode::Load | Opcode::Store)
                && function.inst(value).access().is_plain())
    };
    let mut counts = [0; 4];
    for value in function.view(&OpcodeSet::PLACED).iter().filter(is_special) {
        for site in sites.iter().filter(|site| site.value != value) {
            let effects = aliases.mod_ref(function, value, &site.location);
            let answer =
                usize::from(effects.contains(Effects::READS)) + 2 * usize::from(effects.contains(Effects::WRITES));
            counts[answer] += 1;
            if let Some(text) = &mut text {
                let (actor, site) = (name_actor(function, context, value), describe(function, context, site));
                _ = writeln!(text, "  {actor} on {site}: {}", EFFECTS[answer]);
            }
        }
    }
    counts
}

/// `print-alias-sets` groups accesses so that none in one group overlaps one in another.
pub fn print_sets(function: &mut Function, context: &mut Context) -> Result<bool> {
    let aliases = context.aliases(function).across_iterations();
    let sites = sites(function, &const { OpcodeSet::having(Properties::READS.with(Properties::WRITES)) });
    let mut sets: Vec<Vec<Site>> = Vec::new();
    let mut providers = Vec::new();
    for site in sites {
        let mut joined = vec![site];
        let mut overlaps = |other: &Site| match aliases.explain(function, &site.location, &other.location) {
            Some((Alias::No, provider)) => {
                providers.extend((!providers.contains(&provider)).then_some(provider));
                false
            }
            _ => true,
        };
        joined.extend(sets.extract_if(.., |set| set.iter().any(&mut overlaps)).flatten());
        joined.sort_by_key(|site| site.value);
        sets.push(joined);
    }
    sets.sort_by_key(|set| set[0].value);
    let mut text = format!("alias sets of {}\n", context.symbol.name.escape_debug());
    for set in &sets {
        let is_one =
            set[1..].iter().all(|site| aliases.alias(function, &set[0].location, &site.location) == Alias::Must);
        let kind =
            usize::from(set.iter().any(|site| !site.writes)) + 2 * usize::from(set.iter().any(|site| site.writes));
        let members = Vec::from_iter(set.iter().map(|site| describe(function, context, site))).join(", ");
        _ = writeln!(text, "  {}, {}: {members}", if is_one { "must" } else { "may" }, EFFECTS[kind]);
    }
    if sets.len() > 1 {
        let names = Provider::all().filter(|provider| providers.contains(provider)).map(Provider::name);
        _ = writeln!(text, "  kept apart by {}", Vec::from_iter(names).join(", "));
    }
    context.print(&text);
    Ok(false)
}

fn sites(function: &Function, class: &OpcodeSet) -> Vec<Site> {
    let of = |value| {
        let both =
            [(MemoryLocation::read_by(function, value), false), (MemoryLocation::written_by(function, value), true)];
        both.into_iter().filter_map(move |(location, writes)| Some(Site { value, location: location?, writes }))
    };
    function.view(class).iter().flat_map(of).collect()
}

fn pairs(sites: &[Site]) -> impl Iterator<Item = (&Site, &Site)> {
    sites.iter().enumerate().flat_map(|(index, second)| sites[..index].iter().map(move |first| (first, second)))
}

fn accessed_type(function: &Function, access: Value) -> Type {
    function.ty(if function.opcode(access) == Opcode::Store { function.operand(access, 1) } else { access })
}

/// `store 4 at %v7`
fn describe(function: &Function, context: &Context, site: &Site) -> String {
    let (pointer, name) = (site.location.pointer, function.opcode(site.value).name());
    let size = site.location.size.map(|size| format!(" {size}")).unwrap_or_default();
    match function.as_address(pointer) {
        Some((symbol, 0)) => format!("{name}{size} at @{}", context.symbols[symbol].name.escape_debug()),
        Some((symbol, offset)) => format!("{name}{size} at @{}{offset:+}", context.symbols[symbol].name.escape_debug()),
        None => format!("{name}{size} at %{pointer}"),
    }
}

fn name_actor(function: &Function, context: &Context, value: Value) -> String {
    let callee = function.direct_callee(value).map(|id| context.symbols[id].name.as_str());
    match callee.or(function.intrinsic_name(value)) {
        Some(name) => format!("call @{}", name.escape_debug()),
        None => function.opcode(value).name().into(),
    }
}

/// `3 no, 1 may`
fn tally<'a>(counts: impl IntoIterator<Item = (&'a str, u64)>) -> String {
    let parts = Vec::from_iter(counts.into_iter().map(|(name, count)| format!("{count} {name}")));
    if parts.is_empty() { "nothing".into() } else { parts.join(", ") }
}
