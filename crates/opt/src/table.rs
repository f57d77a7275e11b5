//! Every pass.

use raddle_analysis::AnalysisId::*;
use raddle_analysis::AnalysisSet;
use raddle_base::Result;
use raddle_ir::Opcode::*;
use raddle_ir::{Function, OpcodeSet, Properties};

use crate::manager::pass::{Context, Pass, PassOption, Run, WorksOn};
use crate::{aliases, control, dot, gpu, ipo, late, library, loops, memory, profile, redundancy, scalar, vectors};

const CALLS: WorksOn = WorksOn::new("call", OpcodeSet::of(&[Call]));
const ACCESSES: WorksOn = WorksOn::new("load|store", OpcodeSet::having(Properties::READS.with(Properties::WRITES)));

/// A pass that rebuilds loops one by one.
const fn on_each_loop(
    name: &'static str,
    summary: &'static str,
    run: fn(&mut Function, &mut Context) -> Result<bool>,
) -> Pass {
    Pass::new(name, summary, Run::Loop(run)).requires(&[Cfg, Dominators, Loops, Uses])
}

/// Every pass, by family.
pub static PASSES: &[Pass] = &[
    //
    // The module.
    //
    Pass::new(
        "verify",
        "Checks that the module is well formed",
        Run::Module(|module, _| raddle_ir::verify::module(module).map(|()| false)),
    ),
    Pass::new(
        "internalize",
        "Hides every definition but kernels, `main` and those marked used",
        Run::Module(ipo::symbols::internalize),
    ),
    Pass::new("globaldce", "Removes functions and variables that nothing needs", Run::Module(ipo::symbols::globaldce))
        .delivers(&["strip-dead-prototypes"])
        .mandatory(),
    Pass::new("strip-debug", "Removes the lines of the user's source", Run::Module(ipo::strip::debug)),
    Pass::new("strip", "Removes those lines, and the names of internal symbols", Run::Module(ipo::strip::all)),
    Pass::new("constmerge", "Keeps one of each set of equal constants", Run::Module(ipo::merge::constants::run)),
    Pass::new("mergefunc", "Keeps one of each set of equal functions", Run::Module(ipo::merge::functions::run)),
    Pass::new(
        "globalsplit",
        "Makes a variable of each field of an internal one",
        Run::Module(ipo::split_variables::run),
    ),
    Pass::new("dot-cfg", "Prints each control-flow graph, for Graphviz", Run::Function(dot::blocks)),
    Pass::new("dot-callgraph", "Prints the call graph, for Graphviz", Run::Module(dot::calls)),
    Pass::new(
        "globalopt",
        "Makes unwritten variables constant, and drops stores to unread ones",
        Run::Module(ipo::globalopt::run),
    ),
    Pass::new(
        "nvvm-reflect",
        "Answers `__nvvm_reflect` and drops the code that it rules out",
        Run::Function(gpu::reflect::run),
    )
    .works_on(WorksOn::new("call", OpcodeSet::of(&[Call, Intrinsic])))
    .mandatory(),
    //
    // Across functions.
    //
    Pass::new("always-inline", "Inlines the calls that ask for it", Run::Component(ipo::inline::always))
        .works_on(CALLS)
        .mandatory(),
    Pass::new(
        "inline",
        "Inlines cheap functions, and those that are called once",
        Run::Component(ipo::inline::by_cost),
    )
    .works_on(CALLS)
    .options(&[PassOption::new(
        "threshold",
        100,
        "the cost of the largest callee, in percent of the target's limit",
    )]),
    Pass::new("ipsccp", "Propagates constants through parameters and results", Run::Module(ipo::ipsccp::run)),
    Pass::new(
        "deadargelim",
        "Removes the parameters and results that nothing needs",
        Run::Module(ipo::dead_arguments::run),
    ),
    Pass::new(
        "argpromotion",
        "Passes the values read through a pointer in its place",
        Run::Module(ipo::promote_arguments::run),
    )
    .options(&[PassOption::new("max-elements", 8, "the most values that replace one pointer")]),
    Pass::new(
        "function-attrs",
        "Infers what functions do to memory and to their pointers, and tells their calls",
        Run::Module(ipo::attributes::run),
    ),
    Pass::new(
        "partial-inliner",
        "Inlines the early return of a large function",
        Run::Module(ipo::inline::partial::run),
    )
    .options(&[PassOption::new("threshold", 16, "the cost of the code that is inlined")]),
    Pass::new("hotcoldsplit", "Moves cold code to functions of its own", Run::Module(ipo::outline::cold::run))
        .options(&[PassOption::new("threshold", 24, "the cost of the smallest region that moves")]),
    Pass::new("loop-extract", "Makes a function of each outermost loop", Run::Module(ipo::outline::loops::run)),
    Pass::new(
        "called-value-propagation",
        "Makes an indirect call a choice among its few targets",
        Run::Module(ipo::targets::propagate),
    ),
    Pass::new(
        "icall-promotion",
        "Tries the likeliest target of an indirect call first",
        Run::Module(ipo::targets::promote),
    ),
    Pass::new(
        "callsite-splitting",
        "Copies a call to the paths that give it constants",
        Run::Function(control::split_calls::run),
    )
    .works_on(CALLS),
    Pass::new(
        "prune-eh",
        "Drops the code after calls that cannot throw, or cannot return",
        Run::Module(ipo::exceptions::prune),
    ),
    Pass::new(
        "openmp-opt",
        "Merges OpenMP's queries, and drops parallel regions without effect",
        Run::Function(library::openmp::run),
    )
    .works_on(CALLS)
    .requires(&[Dominators])
    .preserves(AnalysisSet::CONTROL_FLOW),
    //
    // Profiles.
    //
    Pass::new("pgo-instr-gen", "Counts how often each block runs", Run::Module(profile::counting::run)),
    Pass::new("pgo-instr-use", "Gives code the counts of a profile", Run::Module(profile::use_counts)),
    Pass::new("sample-profile", "Gives code the samples of its lines", Run::Module(profile::samples::run)),
    //
    // Scalars.
    //
    Pass::new("sroa", "Splits stack slots and turns them into SSA values", Run::Function(memory::sroa::run))
        .delivers(&["mem2reg"])
        .works_on(WorksOn::new("alloca", OpcodeSet::of(&[Alloca])))
        .requires(&[Cfg, Dominators, Frontiers])
        .preserves(AnalysisSet::CONTROL_FLOW)
        .options(&[
            PassOption::new("max-size", 4096, "the largest slot, in bytes"),
            PassOption::new("max-elements", 1, "the most elements that a variable index may choose among, by selects"),
        ]),
    Pass::new(
        "instcombine",
        "Folds constants and applies algebraic identities",
        Run::Function(scalar::instcombine::run),
    )
    .delivers(&["instsimplify"])
    .works_on(WorksOn::new("pure|phi|load", OpcodeSet::having(Properties::PURE).with(&[Phi, Load, Intrinsic])))
    .requires(&[Cfg])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "early-cse",
        "Reuses values, loads and conditions from dominating code",
        Run::Function(scalar::early_cse::run),
    )
    .requires(&[Cfg, Dominators])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "sccp",
        "Propagates constants optimistically, over reachable edges only",
        Run::Function(scalar::sccp::run),
    )
    .works_on(WorksOn::new("phi", OpcodeSet::of(&[Phi])))
    .requires(&[Cfg])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "dce",
        "Removes values that no effect or branch depends on, cycles too",
        Run::Function(scalar::dce::values),
    )
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "adce",
        "Removes dead values, and branches that decide nothing",
        Run::Function(scalar::dce::values_and_branches),
    )
    .requires(&[Cfg])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new("bdce", "Drops the work that goes into bits that nothing reads", Run::Function(scalar::bdce::run))
        .works_on(WorksOn::new("trunc|mask|shift", scalar::bdce::SELECTIVE))
        .requires(&[Cfg, Uses])
        .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "correlated-propagation",
        "Simplifies and narrows by ranges and by the branches above",
        Run::Function(scalar::correlated::run),
    )
    .works_on(WorksOn::new("pure|branch", OpcodeSet::having(Properties::PURE).with(&[Branch, Switch])))
    .requires(&[Cfg, Dominators])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "reassociate",
        "Regroups sums and products, so that constants and invariants meet",
        Run::Function(scalar::reassociate::run),
    )
    .works_on(WorksOn::new("associative", scalar::reassociate::CHAINS))
    .requires(&[Uses, Dominators, Loops])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "div-rem-pairs",
        "Takes a remainder from the quotient of the same operands",
        Run::Function(scalar::div_rem_pairs::run),
    )
    .works_on(WorksOn::new("rem", scalar::div_rem_pairs::REMAINDERS))
    .requires(&[Dominators])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "lower-constant-intrinsics",
        "Answers `llvm.is.constant` and `llvm.objectsize`",
        Run::Function(scalar::constant_intrinsics::run),
    )
    .works_on(WorksOn::new("intrinsic", scalar::constant_intrinsics::INTRINSICS))
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new("float2int", "Computes in integers what is exact in floats", Run::Function(scalar::float_to_int::run))
        .works_on(WorksOn::new("fptoi|fcmp", scalar::float_to_int::ROOTS))
        .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new("mergeicmps", "Compares neighbouring fields in one step", Run::Function(scalar::merge_compares::run))
        .works_on(WorksOn::new("load", OpcodeSet::of(&[Load])))
        .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "simplify-libcalls",
        "Folds calls of the C library, or makes them cheaper",
        Run::Module(library::simplify::run),
    ),
    Pass::new(
        "libcalls-shrinkwrap",
        "Makes a call that can only set `errno` only if it would",
        Run::Module(library::shrinkwrap::run),
    ),
    //
    // Control flow.
    //
    Pass::new(
        "lower-invoke",
        "Makes each `invoke` a call, for code that nothing throws through",
        Run::Function(ipo::exceptions::lower),
    )
    .works_on(WorksOn::new("intrinsic", OpcodeSet::of(&[Intrinsic])))
    .options(&[PassOption::new("host", 1, "0 to leave code for a CPU as it is")])
    .mandatory(),
    Pass::new(
        "simplifycfg",
        "Folds branches, merges blocks and turns small branches into selects",
        Run::Function(control::simplifycfg::run),
    )
    .works_on(WorksOn::new("branch", OpcodeSet::of(&[Jump, Branch, Switch])))
    .requires(&[Cfg])
    .options(&[
        PassOption::new("speculate", 4, "the cost of code that may run needlessly, to save a branch"),
        PassOption::new("keep-loops", 1, "whether loops keep their preheaders, and each exit its own branch"),
    ]),
    Pass::new(
        "jump-threading",
        "Leads an edge past a branch whose outcome is known on that edge",
        Run::Function(control::jump_threading::run),
    )
    .works_on(WorksOn::new("branch", OpcodeSet::of(&[Branch, Switch])))
    .requires(&[Cfg, Dominators])
    .options(&[PassOption::new("threshold", 4, "the cost of code that may be copied, to save a branch")]),
    Pass::new(
        "speculative-execution",
        "Runs the cheap arithmetic of a short arm before its branch",
        Run::Function(control::speculate::run),
    )
    .works_on(WorksOn::new("branch", OpcodeSet::of(&[Branch])))
    .requires(&[Cfg])
    .preserves(AnalysisSet::CONTROL_FLOW)
    .options(&[PassOption::new("threshold", 7, "the cost of the code that may leave one arm")]),
    Pass::new(
        "tailcallelim",
        "Turns a function's last calls of itself into a loop",
        Run::Function(control::tail_calls::run),
    )
    .works_on(CALLS),
    Pass::new(
        "lower-switch",
        "Replaces each switch with a balanced tree of branches",
        Run::Function(control::lower_switch::run),
    )
    .works_on(WorksOn::new("switch", OpcodeSet::of(&[Switch]))),
    //
    // Redundancy.
    //
    Pass::new(
        "newgvn",
        "Keeps one of each set of values that are always equal",
        Run::Function(redundancy::numbering::run),
    )
    .requires(&[Cfg, Dominators, MemorySsa])
    .preserves(AnalysisSet::CONTROL_FLOW)
    .options(redundancy::numbering::OPTIONS),
    Pass::new(
        "gvn",
        "As `newgvn`, and also for values that only some paths have",
        Run::Function(redundancy::numbering::run),
    )
    .requires(&[Cfg, Dominators, MemorySsa])
    .preserves(AnalysisSet::CONTROL_FLOW)
    .options(redundancy::numbering::OPTIONS_WITH_PRE),
    Pass::new(
        "gvn-hoist",
        "Computes before a branch what both its successors do",
        Run::Function(redundancy::hoist::run),
    )
    .works_on(WorksOn::new("branch", OpcodeSet::of(&[Branch])))
    .requires(&[Cfg, Dominators])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "gvn-sink",
        "Does once after a join what all its predecessors do last",
        Run::Function(redundancy::tails::run),
    )
    .delivers(&["mldst-motion"])
    .works_on(WorksOn::new("branch", OpcodeSet::of(&[Branch, Switch])))
    .requires(&[Cfg])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new("sink", "Moves values down to the branches that use them", Run::Function(redundancy::sink::run))
        .works_on(WorksOn::new("branch", OpcodeSet::of(&[Branch, Switch])))
        .requires(&[Cfg, Dominators, Loops, MemorySsa])
        .preserves(AnalysisSet::CONTROL_FLOW),
    //
    // Memory.
    //
    Pass::new("aa-eval", "Counts the answers of alias analysis, by provider", Run::Function(aliases::evaluate))
        .works_on(ACCESSES)
        .options(&[
            PassOption::new("print", 0, "1 to print each answer"),
            PassOption::new("tags", 0, "1 to ask about pairs of accesses, with their tags, in place of pointers"),
            PassOption::new("across", 0, "1 to take each pair to be in different iterations"),
        ]),
    Pass::new("print-alias-sets", "Prints the accesses in groups that may overlap", Run::Function(aliases::print_sets))
        .works_on(ACCESSES),
    Pass::new(
        "load-store-vectorizer",
        "Merges neighbouring loads, and neighbouring stores, where alignment allows",
        Run::Function(memory::vectorizer::run),
    )
    .works_on(ACCESSES)
    .requires(&[Cfg, Dominators])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "dse",
        "Removes stores that are overwritten, never read, or change nothing",
        Run::Function(memory::dse::run),
    )
    .works_on(WorksOn::new("store", memory::dse::STORES))
    .requires(&[Cfg])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "memcpyopt",
        "Reads memory in place of its copies, and expands short copies",
        Run::Function(memory::copies::run),
    )
    .works_on(WorksOn::new("copy|fill", memory::copies::BULK))
    .requires(&[Cfg, Dominators])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "stack-coloring",
        "Lets stack slots that are never live together share memory",
        Run::Function(memory::frame::run),
    )
    .works_on(WorksOn::new("alloca", OpcodeSet::of(&[Alloca])))
    .requires(&[Dominators, Loops])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "licm",
        "Hoists and sinks code out of loops, and keeps their memory in registers",
        Run::Loop(loops::licm::run),
    )
    .requires(&[Cfg, Dominators, Loops])
    .options(&[PassOption::new(
        "registers",
        32,
        "the most that a loop's invariants may hold, if cheap ones are to move",
    )]),
    //
    // Loops.
    //
    Pass::new(
        "loop-simplify",
        "Gives each loop a preheader, one latch and exit blocks of its own",
        Run::Loop(loops::simplify::run),
    )
    .requires(&[Cfg, Dominators, Loops]),
    Pass::new("lcssa", "Makes a loop's values leave it through phis", Run::Loop(loops::lcssa::run))
        .requires(&[Cfg, Dominators, Loops]),
    Pass::new("loop-rotate", "Moves a loop's test from its top to its bottom", Run::Loop(loops::rotate::run))
        .requires(&[Cfg, Dominators, Loops])
        .options(&[PassOption::new("max-size", 24, "the cost of the largest header that is copied")]),
    Pass::new("indvars", "Simplifies, narrows and merges the counters of loops", Run::Loop(loops::indvars::run))
        .works_on(WorksOn::new("phi", OpcodeSet::of(&[Phi])))
        .requires(&[Cfg, Dominators, Loops, Uses])
        .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new("loop-deletion", "Removes loops that do nothing", Run::Loop(loops::deletion::run))
        .requires(&[Cfg, Dominators, Loops, Uses]),
    Pass::new("loop-idiom", "Turns loops that fill or copy memory into one operation", Run::Loop(loops::idiom::run))
        .works_on(WorksOn::new("store", OpcodeSet::of(&[Store])))
        .requires(&[Cfg, Dominators, Loops, Uses]),
    Pass::new("loop-unswitch", "Moves branches on invariants out of loops", Run::Loop(loops::unswitch::run))
        .requires(&[Cfg, Dominators, Loops])
        .options(&[PassOption::new("threshold", 64, "the cost of the code that both versions of a loop may have")]),
    Pass::new("loop-unroll", "Unrolls loops in full, or by a factor", Run::Loop(loops::unroll::run))
        .requires(&[Cfg, Dominators, Loops])
        .options(&[
            PassOption::new("threshold", 220, "the instructions that a loop may become if it has no pragma"),
            PassOption::new("partial", 1, "whether to unroll by a factor too"),
            PassOption::new("hot", 0, "1 if a factor needs a profile that shows the loop to be hot"),
        ]),
    on_each_loop(
        "loop-versioning-licm",
        "Keeps memory in registers, behind a test for overlap",
        loops::versioning::run,
    ),
    on_each_loop("loop-predication", "Makes a loop's checks once, before it", loops::predication::run),
    on_each_loop(
        "loop-load-elim",
        "Hands the next iteration what this one stores for it",
        loops::load_elimination::run,
    ),
    on_each_loop("loop-distribute", "Splits the serial part of a loop from the rest", loops::distribute::run),
    on_each_loop("loop-fusion", "Joins neighbouring loops that run equally often", loops::fusion::run),
    on_each_loop(
        "loop-interchange",
        "Swaps two loops, so that the inner one walks along memory",
        loops::nest::interchange::run,
    ),
    on_each_loop("loop-unroll-and-jam", "Runs two iterations of an outer loop side by side", loops::nest::jam::run),
    on_each_loop("loop-reroll", "Rolls up a loop that was unrolled in the source", loops::reroll::run),
    Pass::new("loop-sink", "Moves a value into a loop that seldom uses it", Run::Loop(loops::sink::run))
        .requires(&[Cfg, Dominators, Loops, Uses])
        .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "transform-warning",
        "Remarks on each loop whose pragma has not been followed",
        Run::Loop(loops::unroll::warn),
    )
    .requires(&[Cfg, Dominators, Loops]),
    //
    // Vectors.
    //
    Pass::new("loop-vectorize", "Runs several iterations of a loop at once, in lanes", Run::Loop(vectors::loops::run))
        .requires(&[Cfg, Dominators, Loops, Uses]),
    Pass::new(
        "slp-vectorizer",
        "Computes the values of adjacent stores in lanes",
        Run::Function(vectors::straight::run),
    )
    .works_on(WorksOn::new("store", OpcodeSet::of(&[Store])))
    .requires(&[Uses])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new("vector-combine", "Computes just the lane that is needed", Run::Function(vectors::combine::run))
        .works_on(WorksOn::new("extractelement", vectors::combine::EXTRACTIONS))
        .requires(&[Uses])
        .preserves(AnalysisSet::CONTROL_FLOW),
    //
    // The GPU.
    //
    Pass::new(
        "lower-args",
        "Reads a kernel's by-value arguments in place, or copies them",
        Run::Function(gpu::lower_args::run),
    )
    .requires(&[Uses])
    .preserves(AnalysisSet::CONTROL_FLOW)
    .mandatory(),
    Pass::new(
        "infer-address-spaces",
        "Gives accesses through generic pointers their real space",
        Run::Function(gpu::address_spaces::run),
    )
    .works_on(WorksOn::new("load|store|intrinsic", ACCESSES.opcodes.with(&[Intrinsic])))
    .requires(&[Cfg])
    .preserves(AnalysisSet::CONTROL_FLOW)
    .mandatory(),
    Pass::new(
        "read-only-loads",
        "Sends loads of memory that the kernel never writes through the read-only cache",
        Run::Function(gpu::read_only_loads::run),
    )
    .works_on(WorksOn::new("load", OpcodeSet::of(&[Load])))
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "propagate-address-spaces",
        "Infers address spaces through the parameters and results of functions",
        Run::Module(gpu::address_spaces::across_calls::run),
    ),
    Pass::new("fma-contract", "Fuses a product with the sum that alone uses it", Run::Function(gpu::fma_contract::run))
        .works_on(WorksOn::new("fmul", OpcodeSet::of(&[FMul])))
        .requires(&[Uses])
        .preserves(AnalysisSet::CONTROL_FLOW),
    //
    // The back end.
    //
    Pass::new("loop-reduce", "Turns costly addresses in loops into pointers that step", Run::Loop(loops::reduce::run))
        .works_on(ACCESSES)
        .requires(&[Cfg, Dominators, Loops])
        .options(&[
            PassOption::new("gain", 1, "the fewest instructions that a pointer must save in an iteration"),
            PassOption::new("pointers", 8, "the most pointers that one loop gets"),
        ]),
    Pass::new(
        "rematerialize",
        "Computes cheap values again at their uses, where registers are short",
        Run::Function(late::rematerialize::run),
    )
    .works_on(WorksOn::new("branch", OpcodeSet::of(&[Jump, Branch, Switch])))
    .requires(&[Pressure, Uses])
    .preserves(AnalysisSet::CONTROL_FLOW)
    .options(&[PassOption::new("registers", 64, "the pressure from which registers are short")]),
    Pass::new(
        "separate-const-offset",
        "Gives accesses that lie a constant apart one pointer",
        Run::Function(late::separate_offsets::run),
    )
    .works_on(WorksOn::new("getelementptr", OpcodeSet::of(&[PtrAdd])))
    .requires(&[Dominators])
    .preserves(AnalysisSet::CONTROL_FLOW),
    Pass::new(
        "codegenprepare",
        "Multiplies in place of dividing by a constant, and tries a narrow division first",
        Run::Function(late::codegenprepare::run),
    )
    .works_on(WorksOn::new("division, or", late::codegenprepare::CANDIDATES)),
    Pass::new(
        "legalize",
        "Rewrites operations and types that the target lacks",
        Run::BackEnd(|module, context| context.target.legalize(module).map(|()| true)),
    )
    .mandatory(),
];

/// The pass that delivers `name`.
pub fn find_pass(name: &str) -> Option<&'static Pass> {
    PASSES.iter().find(|pass| pass.names().any(|known| known == name))
}
