//! Single kernels on which a judge is the odd one out. A change to what the generator writes voids these lists.

use super::case::Case;
use crate::memo::Verdict;

/// Our PTX and LLVM's agree. lli alone takes the sign bit of a negative `bfloat` for zero, after a test for NaN.
const HOST_IS_WRONG: [u32; 2] = [10402, 10586];

/// Our PTX and the host agree.
const LLVM_DIFFERS: [(u32, &str); 2] = [
    (4861, "it makes `fptoui` to `i1` a test for zero"),
    (10051, "it compares two equal pointers into a `byval` argument in different spaces"),
];

/// A generated kernel with what is known of it, or why it cannot judge.
pub fn annotate(case: Case) -> Verdict<Case> {
    if HOST_IS_WRONG.contains(&case.seed) {
        return Err("lli loses the sign of a bfloat".to_owned());
    }
    let known = LLVM_DIFFERS.iter().find(|(seed, _)| *seed == case.seed).map(|(_, reason)| *reason);
    Ok(Case { llvm_gap: known.or(case.llvm_gap), ..case })
}
