//! The forms of PTX statements that are known to be older than the newest version.
//!
//! New versions often combine old modifiers in new ways (`ld.v4.b64`, `add.f32.f16`, `ld.volatile.local`), so a row
//! must be narrow enough that every valid combination of its modifiers is as old as it says.

use crate::PtxVersion;

/// Statements that a version has. Words are separated by spaces.
pub(super) struct Form {
    pub version: PtxVersion,
    pub mnemonics: &'static str,
    /// Each modifier of a statement, in any order, uses up the first group that has it.
    pub groups: &'static [&'static str],
    pub most_operands: usize,
}

const fn form(major: u8, minor: u8, mnemonics: &'static str, groups: &'static [&'static str]) -> Form {
    Form { version: PtxVersion::new(major, minor), mnemonics, groups, most_operands: usize::MAX }
}

impl Form {
    const fn operands(self, most_operands: usize) -> Self {
        Self { most_operands, ..self }
    }
}

const INTEGER: &str = "s16 s32 s64 u16 u32 u64";
const SCALAR: &str = "pred b16 b32 b64 s16 s32 s64 u16 u32 u64 f32 f64";
const NUMBER: &str = "s8 s16 s32 s64 u8 u16 u32 u64 f16 f32 f64";
const STORED: &str = "b8 b16 b32 b64 s8 s16 s32 s64 u8 u16 u32 u64 f32 f64";
const NARROW: &str = "b8 b16 b32 s8 s16 s32 u8 u16 u32 f32";
const DECLARED: &str = "pred b8 b16 b32 b64 s8 s16 s32 s64 u8 u16 u32 u64 f16 f16x2 f32 f64";
const HALF: &str = "f16 f16x2";
const BFLOAT: &str = "bf16 bf16x2";
const SHORT_FLOAT: &str = "f16 f16x2 bf16 bf16x2";
const ROUNDING: &str = "rn rz rm rp";
const ANY_ROUNDING: &str = "rn rz rm rp rni rzi rmi rpi";
const COMPARISON: &str = "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan";
const LOGIC: &str = "and or xor";
const SPACE: &str = "global shared local const param";
const SHARED: &str = "shared shared::cta shared::cluster";
const COHERENT: &str = "global shared shared::cta shared::cluster";
const CACHING: &str = "weak ca cg cs lu cv wb wt";
const EVICTION: &str = "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate";
const PREFETCH: &str = "L2::64B L2::128B L2::256B";
const ORDER: &str = "volatile relaxed acquire release acq_rel";
const SCOPE: &str = "cta gpu sys";
const ANY_SCOPE: &str = "cta cluster gpu sys";
const ATOMIC: &str = "and or xor cas exch add inc dec min max";
const ATOMIC_TYPE: &str = "b32 b64 s32 s64 u32 u64 f32 f64";
const WORD: &str = "s32 u32";
const GEOMETRY: &str = "1d 2d 3d a1d a2d cube acube 2dms a2dms";
const LAYOUT: &str = "row col";
const MMA_SHAPE: &str = "m8n8k4 m8n8k16 m8n8k32 m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64";
const WMMA_SHAPE: &str = "m16n16k16 m8n32k16 m32n8k16 m16n16k8 m8n8k4 m8n8k32";
const FACTOR: &str = "f16 bf16 tf32 s8 u8 s4 u4";
const SUM: &str = "f16 f32 s32";

/// The rows of a mnemonic go from old to new. Directives are here without their point.
#[rustfmt::skip]
pub(super) static FORMS: &[Form] = &[
    // Declarations and control.
    form(6, 0, "reg local shared param global const", &["align", "v2 v4", DECLARED]),
    form(8, 3, "reg mov", &["b128"]),
    form(6, 0, "bra call ret exit trap brkpt", &["uni"]),
    form(6, 0, "pmevent", &["mask"]),
    form(6, 3, "nanosleep", &["u32"]),
    form(7, 8, "griddepcontrol", &["launch_dependents wait"]),
    form(8, 0, "setmaxnreg", &["inc dec", "sync", "aligned", "u32"]),

    // Integers and bits.
    form(6, 0, "mov", &["v2 v4", SCALAR]),
    form(6, 0, "and or xor not cnot shl shr selp popc clz brev bfe bfi fns sad rem copysign", &[SCALAR]),
    form(6, 0, "add sub addc subc mul mad madc mul24 mad24 div abs neg", &["lo hi wide", "cc", INTEGER]),
    form(6, 0, "add sub mad mad24", &["hi", "sat", "s32"]),
    form(6, 0, "bfind", &["shiftamt", INTEGER]),
    form(6, 0, "shf", &["l r", "clamp wrap", "b32"]),
    form(6, 0, "prmt", &["b32", "f4e b4e rc8 ecl ecr rc16"]),
    form(6, 0, "lop3", &["b32"]),
    form(8, 2, "lop3", &["and or", "b32"]),
    form(6, 0, "dp2a dp4a", &["lo hi", WORD, WORD]),
    form(6, 0, "vadd vsub vabsdiff vmin vmax vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2", &[WORD, WORD, WORD, "sat", "add min max"]),
    form(6, 0, "vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4", &[WORD, WORD, WORD, "sat", "add"]),
    form(6, 0, "vshl vshr vmad", &[WORD, WORD, WORD, "sat", "clamp wrap po", "add min max shr7 shr15"]),
    form(6, 0, "vset vset2 vset4", &[WORD, WORD, COMPARISON, "add min max"]),
    form(7, 6, "bmsk szext", &["clamp wrap", "b32 s32 u32"]),
    form(8, 0, "add", &["s16x2 u16x2"]),

    // Floats.
    form(6, 0, "add sub mul mad fma abs neg", &[ROUNDING, "ftz", "sat", "f32 f64"]),
    form(6, 0, "div rcp sqrt rsqrt sin cos lg2 ex2", &["approx full rn rz rm rp", "ftz", "f32 f64"]),
    form(6, 0, "testp", &["finite infinite number notanumber normal subnormal", "f32 f64"]),
    form(6, 0, "add sub mul fma neg", &["rn", "ftz", "sat", HALF]),
    form(6, 5, "abs", &["ftz", HALF]),
    form(7, 0, "fma abs neg", &["rn", "ftz", "relu", SHORT_FLOAT]),
    form(7, 0, "tanh ex2", &["approx", "f16 f16x2 f32"]),
    form(7, 8, "tanh ex2", &["approx", "ftz", BFLOAT]),
    form(7, 8, "add sub mul", &["rn", BFLOAT]),
    form(8, 6, "add sub mul fma", &[ROUNDING, "ftz", "f32x2"]),

    // Comparisons.
    form(6, 0, "min max", &["ftz", SCALAR]).operands(3),
    form(7, 0, "min max", &["ftz", "NaN", "f16 f16x2 bf16 bf16x2 f32"]).operands(3),
    form(7, 2, "min max", &["ftz", "NaN", "xorsign", "abs", "f16 f16x2 bf16 bf16x2 f32"]).operands(3),
    form(8, 0, "min max", &["relu", "s32 s16x2 u16x2"]).operands(3),
    form(8, 8, "min max", &["ftz", "NaN", "abs", "f32"]).operands(4),
    form(6, 0, "set setp slct", &[COMPARISON, LOGIC, "ftz", SCALAR, SCALAR]),
    form(6, 0, "setp", &[COMPARISON, LOGIC, "ftz", HALF]),
    form(6, 0, "set", &[COMPARISON, LOGIC, "ftz", HALF, HALF]),
    form(6, 5, "set", &[COMPARISON, LOGIC, "ftz", HALF, SCALAR]),
    form(7, 8, "set setp", &[COMPARISON, LOGIC, "ftz", SHORT_FLOAT, SHORT_FLOAT, SCALAR]),

    // Conversions.
    form(6, 0, "cvt", &[ANY_ROUNDING, "ftz", "sat", NUMBER, NUMBER]),
    form(6, 5, "cvt", &["pack", "sat", "s16 u16 s8 u8 s4 u4 s2 u2", "s32", "b32"]),
    form(7, 0, "cvt", &["rn rz", "relu", "f16 f16x2 bf16x2", "f32"]),
    form(7, 0, "cvt", &["rna", "tf32", "f32"]),
    form(7, 1, "cvt", &["rn rz", "relu", "bf16", "f32"]),
    form(7, 8, "cvt", &[ANY_ROUNDING, "ftz", "bf16", "bf16", NUMBER]),
    form(7, 8, "cvt", &["rn rz", "relu", "tf32", "f32"]),
    form(8, 1, "cvt", &["rn rz", "relu", "satfinite", SHORT_FLOAT, "f32"]),
    form(8, 1, "cvt", &["rn", "relu", "satfinite", "e4m3x2 e5m2x2", "f16x2 f32"]),
    form(6, 0, "cvta isspacep", &["to", "global shared local const", "u32 u64"]),
    form(7, 8, "cvta isspacep", &["to", "param shared::cta shared::cluster", "u32 u64"]),
    form(7, 8, "mapa getctarank", &["shared::cluster", "u32 u64"]),

    // Memory.
    form(6, 0, "ld ldu st", &[SPACE, CACHING, "nc", "v2", STORED]),
    form(6, 0, "ld ldu st", &[SPACE, CACHING, "nc", "v4", NARROW]),
    form(6, 0, "ld st", &["global shared", ORDER, SCOPE, "v2", STORED]),
    form(6, 0, "ld st", &["global shared", ORDER, SCOPE, "v4", NARROW]),
    form(7, 4, "ld st", &["global", CACHING, "nc", EVICTION, PREFETCH, "L2::cache_hint", "v2", STORED]),
    form(7, 4, "ld st", &["global", CACHING, "nc", EVICTION, PREFETCH, "L2::cache_hint", "v4", NARROW]),
    form(7, 8, "ld st", &[COHERENT, ORDER, ANY_SCOPE, EVICTION, PREFETCH, "L2::cache_hint", "v2", STORED]),
    form(7, 8, "ld st", &[COHERENT, ORDER, ANY_SCOPE, EVICTION, PREFETCH, "L2::cache_hint", "v4", NARROW]),
    form(8, 2, "ld st", &["global", "mmio", "relaxed", "sys", STORED]),
    form(8, 4, "ld st", &[COHERENT, ORDER, ANY_SCOPE, "b128"]),
    form(8, 8, "ld st", &["global", CACHING, "nc", "v4 v8", STORED]),
    form(6, 0, "prefetch prefetchu", &["global local", "L1 L2"]),
    form(7, 4, "createpolicy", &["fractional range", "L2::evict_last L2::evict_normal L2::evict_first L2::evict_unchanged", "b64"]),
    form(7, 0, "cp", &["async", "ca cg commit_group wait_group wait_all", "shared", "global"]).operands(3),
    form(7, 0, "cp", &["async", "mbarrier", "arrive", "noinc", "shared", "b64"]),
    form(7, 5, "cp", &["async", "ca cg", "shared", "global", "L2::cache_hint", PREFETCH]),
    form(7, 8, "cp", &["async", "ca cg", "shared::cta", "global", "L2::cache_hint", PREFETCH]),
    form(7, 1, "tex tld4", &["base level grad r g b a", GEOMETRY, "v2 v4", "u32 s32 f16 f16x2 f32", "s32 f32"]),
    form(6, 0, "suld sust", &["b", "1d 2d 3d a1d a2d", "v2 v4", "b8 b16 b32 b64", "trap clamp zero"]),

    // Atomics and fences.
    form(6, 0, "atom red", &["global shared", ORDER, SCOPE, ATOMIC, ATOMIC_TYPE]),
    form(6, 3, "atom red", &["global shared", ORDER, SCOPE, "add cas", "noftz", "b16 f16 f16x2"]),
    form(7, 8, "atom red", &[COHERENT, ORDER, ANY_SCOPE, ATOMIC, "L2::cache_hint", ATOMIC_TYPE]),
    form(7, 8, "atom red", &[COHERENT, ORDER, ANY_SCOPE, "add", "noftz", "L2::cache_hint", SHORT_FLOAT]),
    form(8, 1, "atom red", &["global", ORDER, ANY_SCOPE, "add", "v2 v4", "f32"]),
    form(8, 1, "atom red", &["global", ORDER, ANY_SCOPE, "add min max", "noftz", "v2 v4 v8", SHORT_FLOAT]),
    form(8, 4, "atom", &[COHERENT, ORDER, ANY_SCOPE, "cas exch", "b128"]),
    form(6, 0, "membar", &["cta gl sys"]),
    form(6, 0, "fence", &["sc acq_rel", SCOPE]),
    form(7, 8, "fence", &["sc acq_rel", "cluster"]),
    form(8, 0, "fence", &["proxy", "alias async", COHERENT]),
    form(8, 6, "fence", &["acquire release", ANY_SCOPE]),

    // Barriers and warps.
    form(6, 0, "bar barrier", &["warp", "sync arrive red", "popc and or", "aligned", "u32 pred"]),
    form(7, 8, "bar barrier", &["cta cluster", "sync arrive red wait", "popc and or", "aligned", "u32 pred"]),
    form(8, 0, "barrier", &["cluster", "arrive wait", "release relaxed acquire", "aligned"]),
    form(7, 0, "mbarrier", &["init inval test_wait pending_count", "shared", "b64"]),
    form(7, 1, "mbarrier", &["arrive arrive_drop", "shared", "b64"]).operands(2),
    form(7, 8, "mbarrier", &["init inval arrive arrive_drop test_wait try_wait", "noComplete parity", "shared shared::cta", "b64"]),
    form(8, 0, "mbarrier", &["arrive arrive_drop test_wait try_wait", "noComplete parity expect_tx", "acquire release", "cta cluster", SHARED, "b64"]),
    form(6, 0, "shfl vote match", &["sync", "up down bfly idx all any uni ballot", "pred b32 b64"]),
    form(6, 2, "activemask", &["b32"]),
    form(7, 0, "redux", &["sync", "add min max and or xor", "b32 s32 u32"]),
    form(8, 0, "elect", &["sync"]),

    // Matrices.
    form(6, 5, "ldmatrix", &["sync", "aligned", "m8n8", "x1 x2 x4", "trans", "shared", "b16"]),
    form(7, 8, "ldmatrix stmatrix movmatrix", &["sync", "aligned", "m8n8", "x1 x2 x4", "trans", "shared shared::cta", "b16"]),
    form(7, 0, "mma", &["sync", "aligned", MMA_SHAPE, LAYOUT, LAYOUT, "satfinite", FACTOR, FACTOR, SUM, SUM]),
    form(7, 8, "mma", &["sync", "aligned", MMA_SHAPE, LAYOUT, LAYOUT, "f64", "f64", "f64", "f64"]),
    form(7, 0, "wmma", &["load store mma", "a b c d", "sync", "aligned", WMMA_SHAPE, LAYOUT, LAYOUT, "global shared", FACTOR, FACTOR, SUM, SUM]),
];

/// Special registers, without their `%` and any number at their end.
pub(super) static SPECIAL_REGISTERS: &[(PtxVersion, &str)] = &[
    (
        PtxVersion::OLDEST,
        "tid ntid ctaid nctaid laneid warpid nwarpid smid nsmid gridid lanemask_eq lanemask_le lanemask_lt lanemask_ge \
         lanemask_gt clock clock_hi pm envreg globaltimer globaltimer_lo globaltimer_hi total_smem_size \
         dynamic_smem_size",
    ),
    (
        PtxVersion::new(7, 6),
        "reserved_smem_offset_begin reserved_smem_offset_end reserved_smem_offset_cap reserved_smem_offset_",
    ),
    (
        PtxVersion::new(7, 8),
        "is_explicit_cluster clusterid nclusterid cluster_ctaid cluster_nctaid cluster_ctarank cluster_nctarank",
    ),
    (PtxVersion::new(8, 0), "current_graph_exec"),
    (PtxVersion::new(8, 1), "aggr_smem_size"),
];
