//! The PTX version to declare for assembly that the user wrote.
//!
//! Too low a version makes ptxas refuse the module, and too high a one only shuts out old drivers. So assembly gets a
//! modest version if every word of its instructions is known to be that old, and otherwise the newest.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use crate::PtxVersion;

const MODEST: PtxVersion = PtxVersion::new(7, 8);

/// Mnemonics, modifiers and directives whose forms [`MODEST`] has.
const WORDS: &str = "\
    abs activemask add addc and atom bar barrier bfe bfi bfind bmsk bra brev call clz cnot copysign cos cp cvt cvta \
    div dp2a dp4a ex2 fence fma fns isspacep ld ldmatrix ldu lg2 lop3 mad mad24 madc match max membar min mma mov \
    movmatrix mul mul24 nanosleep neg not or popc prefetch prmt rcp red redux rem rsqrt sad selp set setp shf shfl \
    shl shr sin slct sqrt st sub subc szext tanh testp vote wmma xor \
    b1 b8 b16 b32 b64 s4 s8 s16 s32 s64 u4 u8 u16 u32 u64 f16 f16x2 bf16 bf16x2 tf32 f32 f64 pred v2 v4 \
    rn rz rm rp rna rni rzi rmi rpi ftz noftz sat relu approx full NaN xorsign lo hi wide cc l r wrap clamp shiftamt \
    eq ne lt le gt ge ls hs equ neu ltu leu gtu geu num nan finite infinite number notanumber normal subnormal \
    reg align global shared local const param to nc ca cg cs lu cv wb wt volatile relaxed acq_rel sc cta gpu gl sys \
    exch cas inc dec uni sync aligned arrive warp up down bfly idx all any ballot async commit_group wait_group \
    wait_all L1 L2 L2::64B L2::128B L2::256B row col trans x1 x2 x4 a b c d load store m8n8 m8n8k4 m8n8k16 m8n8k32 \
    m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64 m16n16k8 m16n16k16 m8n32k16 m32n8k16";

/// Special registers that came after [`MODEST`].
const NEWER_REGISTERS: [&str; 2] = ["%aggr_smem_size", "%current_graph_exec"];

/// A version that has every instruction of `assembly`.
pub(crate) fn assembly_version(assembly: &str) -> PtxVersion {
    static KNOWN: OnceLock<FxHashSet<&str>> = OnceLock::new();
    let known = KNOWN.get_or_init(|| WORDS.split(' ').collect());
    let is_old = |token: &str| match token.bytes().next() {
        Some(b'%') => !NEWER_REGISTERS.contains(&token),
        Some(b'0'..=b'9') => true,
        _ => !token.contains('.') || token.split('.').all(|word| word.is_empty() || known.contains(word)),
    };
    let mut tokens = assembly.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_.:%".contains(letter));
    match tokens.all(is_old) {
        true if assembly.trim().is_empty() => PtxVersion::OLDEST,
        true => MODEST,
        false => PtxVersion::NEWEST,
    }
}
