//! The pipelines of `-O0` to `-O3`. The back end legalizes for itself.
//!
//! The order has these reasons:
//!
//! - `globaldce` comes first, so that dead functions cost nothing, and again once inlining has freed more.
//! - `nvvm-reflect` precedes inlining, so that ruled-out code is never copied or counted.
//! - `sroa` precedes inlining, which then sees constant arguments and direct calls, and follows it, when the
//!   slots that were passed to callees no longer escape.
//! - Within `cgscc` stands only what makes a callee smaller before it is copied. The rest runs once, on what is left.
//! - `function-attrs` follows inlining, so that it looks only at the few functions that are still called.
//! - `lower-args` follows inlining, when an argument's reads are in sight, and `sroa` then dissolves its copies.
//! - `infer-address-spaces` follows the last `sroa`, since a pointer that goes through memory is lost to it.
//!   It is mandatory because PTX has no atomics on a generic pointer to the stack.
//! - Unrolling in full alternates with `sroa`, as it frees arrays, and those give more loops constant bounds.
//! - `gvn-sink` precedes unswitching, which would copy a loop for a choice that a select can make.
//! - Unrolling by a factor follows the other loop passes, so that it copies their result. `gvn` and the memory passes
//!   then see across iterations.
//! - `loop-vectorize` precedes `gvn`, which would carry a stencil's loads from one iteration to the next.
//! - `separate-const-offset` and `codegenprepare` come last, as they hide sums and divisions from the others.

/// The pipelines that have names, such as `default<O3>`.
pub(crate) const FAMILIES: [(&str, [&str; 4]); 4] = [
    ("default", [O0, O1, O2, O3]),
    // For a CPU. A call is cheap there, and so is memory; registers and the cache are scarce.
    ("host", [HOST_O0, HOST_O1, HOST_O2, HOST_O3]),
    // The same two with a profile, which must meet the code as the front end has left it.
    ("guided", [O0, "pgo-instr-use,sample-profile,default<O1>", "pgo-instr-use,sample-profile,default<O2>", GUIDED_O3]),
    ("guided-host", [HOST_O0, "pgo-instr-use,sample-profile,host<O1>", GUIDED_HOST, GUIDED_HOST]),
];

const GUIDED_O3: &str = "pgo-instr-use,sample-profile,icall-promotion,default<O3>";

const HOST_O0: &str = "cgscc(always-inline),globaldce";

const HOST_O1: &str = "globaldce,\
    cgscc(function(sroa),always-inline,inline<threshold=20>,function(sroa,instcombine,simplifycfg,early-cse,dce)),\
    globaldce,function(lower-constant-intrinsics,codegenprepare)";

/// `-O3` differs from `-O2` only in its loop passes.
macro_rules! host {
    ($loops:literal) => {
        concat!(
            "\
    globaldce,\
    cgscc(\
        function(sroa,instcombine,simplifycfg),\
        always-inline,\
        inline,\
        function(sroa,early-cse,instcombine,dce,jump-threading,simplifycfg,tailcallelim)\
    ),\
    globaldce,\
    globalopt,\
    ipsccp,\
    argpromotion,\
    deadargelim,\
    function-attrs,\
    function(\
        fixpoint<max=2>(sroa,early-cse,instcombine,dce,jump-threading,simplifycfg),\
        memcpyopt,\
        sroa,\
        lower-constant-intrinsics,\
        correlated-propagation,\
        instcombine,\
        adce,\
        simplifycfg,\
        loop(loop-rotate,loop-unroll<partial=0>,sroa,instcombine,simplifycfg,early-cse,dce),\
        bdce,\
        reassociate,\
        div-rem-pairs,\
        instcombine,\
",
            $loops,
            ",\
        gvn,\
        jump-threading,\
        correlated-propagation,\
        instcombine,\
        dce,\
        sink,\
        simplifycfg,\
        dse,\
        stack-coloring,\
        dce,\
        codegenprepare\
    )"
        )
    };
}

const HOST_O2: &str = host!("loop(licm,indvars,loop-deletion,instcombine,dce,simplifycfg)");

const HOST_O3: &str = host!(
    "gvn-sink,simplifycfg,instcombine,\
    loop(licm,loop-unswitch,indvars,loop-deletion,instcombine,dce,simplifycfg,early-cse,instcombine,licm,loop-idiom,loop-deletion,loop-vectorize,instcombine,simplifycfg)"
);

const GUIDED_HOST: &str = concat!(
    "pgo-instr-use,sample-profile,icall-promotion,",
    host!(
        "loop(licm,indvars,loop-deletion,instcombine,dce,simplifycfg,early-cse,instcombine,licm,loop-idiom,loop-deletion,\
        loop-vectorize,loop-unroll<hot=1>,instcombine,simplifycfg)"
    ),
    ",hotcoldsplit"
);

const O0: &str = "globaldce,function(lower-invoke<host=0>,nvvm-reflect),cgscc(always-inline),globaldce,function(lower-args,infer-address-spaces)";

const O1: &str = "globaldce,\
    cgscc(function(lower-invoke<host=0>,nvvm-reflect,sroa),always-inline,inline<threshold=10>,function(sroa,instcombine,simplifycfg,dce)),\
    globaldce,function(lower-args,infer-address-spaces,fma-contract,dce)";

const O2: &str = "globaldce,\
    cgscc(function(lower-invoke<host=0>,nvvm-reflect,sroa,instcombine),always-inline,inline,\
          function(fixpoint<max=2>(sroa,instcombine,simplifycfg,early-cse,dce))),\
    globaldce,function-attrs,\
    function(lower-args,sroa,loop(loop-rotate,loop-unroll,sroa,instcombine,simplifycfg,dce),\
             infer-address-spaces,codegenprepare,fma-contract,dce)";

const O3: &str = "\
    globaldce,\
    cgscc(\
        function(lower-invoke<host=0>,nvvm-reflect,sroa),\
        always-inline,\
        inline,\
        function(sroa,instcombine,dce,jump-threading,simplifycfg,tailcallelim)\
    ),\
    globaldce,\
    globalopt,\
    ipsccp,\
    argpromotion,\
    deadargelim,\
    propagate-address-spaces,\
    function-attrs,\
    function(\
        fixpoint<max=4>(sroa,early-cse,instcombine,dce,jump-threading,simplifycfg),\
        memcpyopt,\
        lower-args,\
        sroa,\
        lower-constant-intrinsics,\
        correlated-propagation,\
        instcombine,\
        adce,\
        simplifycfg,\
        loop(\
            loop-rotate,\
            fixpoint<max=3>(loop-unroll<partial=0>,sroa,instcombine,simplifycfg,early-cse,dce)\
        ),\
        infer-address-spaces,\
        correlated-propagation,\
        bdce,\
        reassociate,\
        div-rem-pairs,\
        gvn-sink,\
        simplifycfg,\
        instcombine,\
        loop(\
            licm,\
            loop-unswitch,\
            indvars,\
            loop-deletion,\
            correlated-propagation,\
            instcombine,\
            dce,\
            simplifycfg,\
            loop-unroll,\
            instcombine,\
            simplifycfg\
        ),\
        gvn,\
        gvn-hoist,\
        instcombine,\
        dce,\
        sink,\
        simplifycfg,\
        dse,\
        stack-coloring,\
        read-only-loads,\
        load-store-vectorizer,\
        separate-const-offset,\
        dce,\
        codegenprepare,\
        fma-contract\
    )";
