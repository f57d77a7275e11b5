//! Writes random kernels whose results are fully determined: no undefined behaviour, no poison that is used, no race.
//!
//! A kernel is a sequence of statements, each of which takes its operands from the values that dominate it. A result
//! that nothing else uses goes into a checksum, which every thread stores at its end. Three rules keep it determined:
//!
//! - A pointer's type says how many bytes behind it are initialized, and whether they are the thread's own to write.
//! - A NaN is made canonical before its bits can be seen.
//! - The generator knows which threads get to each statement together, and only those may wait for each other.

mod calls;
mod composites;
mod control;
mod floats;
mod function;
mod integers;
mod kernel;
mod memory;
mod pointers;
mod threads;
mod types;
mod values;

use std::collections::BTreeSet;
use std::mem;

use fastrand::Rng;

use super::case::Case;
use calls::Helper;
use function::{Function, Value};
use types::Type;

/// No kernel has more statements.
pub const MOST_STATEMENTS: u32 = 44;

/// The kernel of a seed, cut off after `limit` statements. Those before the cut do not depend on it.
pub fn case(seed: u32, limit: u32) -> Case {
    let mut rng = Rng::with_seed(seed.into());
    // Each kernel leaves out some statements and favours others, and has few types, so that those meet often.
    let weights = STATEMENTS.map(|(weight, _)| weight * [0, 1, 1, 3][rng.usize(..4)]).to_vec();
    let length = rng.u32(MOST_STATEMENTS / 4..=MOST_STATEMENTS);
    let mut generator = Generator {
        prefix: format!("k{seed}"),
        weights,
        length,
        statements_left: length,
        cut: length.saturating_sub(limit),
        integers: types::palette(&mut rng),
        floats: types::float_palette(&mut rng),
        is_daring: rng.u32(..12) == 0,
        rng,
        ..Generator::default()
    };
    let (parameters, launch) = generator.kernel();
    let Generator { definitions, declarations, llvm_gap, .. } = generator;
    Case { seed, definitions, declarations, parameters, launch, llvm_gap }
}

type Statement = fn(&mut Generator);

/// Every kind of statement, with its usual weight. One that cannot stand where it is drawn writes nothing.
const STATEMENTS: [(u32, Statement); 35] = [
    (10, Generator::integer),
    (8, Generator::related_integers),
    (3, Generator::promise),
    (1, Generator::fact),
    (3, Generator::selection),
    (4, Generator::conversion),
    (4, Generator::repetition),
    (8, Generator::float),
    (1, Generator::contraction),
    (4, Generator::vector),
    (3, Generator::aggregate),
    (6, Generator::assignment),
    (3, Generator::slot),
    (8, Generator::load),
    (8, Generator::store),
    (3, Generator::neighbouring_accesses),
    (3, Generator::overlapping_accesses),
    (7, Generator::hazard),
    (3, Generator::transfer),
    (1, Generator::guarded_load),
    (2, Generator::private_atomic),
    (4, Generator::new_pointer),
    (1, Generator::pointer_comparison),
    (1, Generator::new_scratch),
    (6, Generator::conditional),
    (2, Generator::switch),
    (6, Generator::counted_loop),
    (1, Generator::maze),
    (3, Generator::early_exit),
    (5, Generator::call),
    (4, Generator::exchange),
    (2, Generator::handover),
    (1, Generator::block_vote),
    (5, Generator::warp_operation),
    (2, Generator::contended_atomic),
];

#[derive(Default)]
struct Generator {
    rng: Rng,
    /// The kernel's name, with which all its symbols start.
    prefix: String,
    weights: Vec<u32>,
    length: u32,
    statements_left: u32,
    /// How many of the last statements to leave out.
    cut: u32,
    /// The scalar types that this kernel mostly uses.
    integers: Vec<Type>,
    floats: Vec<Type>,
    has_full_warps: bool,
    has_byval_argument: bool,
    /// Whether it may use what LLVM's back end gets wrong, and what of that it has used.
    is_daring: bool,
    llvm_gap: Option<&'static str>,
    /// Read-only variables, which every function may use.
    tables: Vec<Value>,
    helpers: Vec<Helper>,
    symbol_count: u32,
    definitions: String,
    declarations: BTreeSet<String>,
    /// The function that is being written.
    function: Function,
}

impl Generator {
    /// Writes up to `count` statements, and observes the results that they leave unused.
    fn statements(&mut self, count: u32) {
        let outer = mem::take(&mut self.function.unused);
        for _ in 0..count {
            if self.statements_left <= self.cut {
                break;
            }
            self.statements_left -= 1;
            let kind = self.weighted(&self.weights.clone());
            STATEMENTS[kind].1(self);
        }
        let unused = mem::replace(&mut self.function.unused, outer);
        self.observe(&unused);
    }

    /// Whether to use a construct that LLVM's back end gets wrong. Few kernels do, so that LLVM can judge the rest.
    fn dares(&mut self, gap: &'static str) -> bool {
        self.llvm_gap = self.llvm_gap.or(self.is_daring.then_some(gap));
        self.is_daring
    }

    /// A name for a new function or variable.
    fn symbol(&mut self, stem: &str) -> String {
        self.symbol_count += 1;
        format!("@{}_{stem}{}", self.prefix, self.symbol_count)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// An index, drawn in proportion to its weight. With no weight at all, the first.
    fn weighted(&mut self, weights: &[u32]) -> usize {
        let mut rest = self.rng.u32(..weights.iter().sum::<u32>().max(1));
        let is_hit = |weight: &u32| rest.checked_sub(*weight).map(|less| rest = less).is_none();
        weights.iter().position(is_hit).unwrap_or(0)
    }
}

/// A statement may write nothing, so one that has stopped writing at all would otherwise go unnoticed.
#[test]
fn the_first_kernels_have_every_feature() {
    let features = "i128|half|bfloat|double|<2 x |<{ |byval|noalias|addrspace(3)|addrspace(4)|addrspace(5)|phi ptr|\
        select i1|memcpy|memmove|memset|noinline|alwaysinline|_callees|switch|unreachable|cmpxchg|atomicrmw fadd|\
        atomicrmw xchg|barrier.cta.sync.aligned|barrier.cta.sync.all|barrier0.popc|bar.warp.sync|shfl.sync.bfly|\
        vote.ballot|match.any|inttoptr|alloca i8|with.overflow|shufflevector|fmul contract|exact|llvm.assume";
    let text: String = (0..300).map(|seed| case(seed, MOST_STATEMENTS).definitions).collect();
    let missing: Vec<_> = features.split('|').filter(|feature| !text.contains(feature)).collect();
    assert!(missing.is_empty(), "no kernel has {missing:?}");
}

#[test]
fn a_kernel_depends_on_its_seed_and_its_cut() {
    let text = |seed, limit| case(seed, limit).definitions;
    assert_eq!(text(7, MOST_STATEMENTS), text(7, MOST_STATEMENTS));
    assert_ne!(text(7, MOST_STATEMENTS), text(8, MOST_STATEMENTS));
    assert!(text(7, 0).len() < text(7, MOST_STATEMENTS).len());
}
