//! The intrinsic table, one file for each family. [`super::table`] describes the language.

mod conversion;
mod copy;
mod math;
mod mbarrier;
mod memory;
mod mma;
mod registers;
mod synchronization;
mod tcgen05;
mod texture;
mod warp;
mod wmma;

use super::table::{Choice, Family, case, choice};
use crate::target::Needs;

/// Searched in order, so the commonest come first.
pub(super) static FAMILIES: [&Family; 12] = [
    &registers::FAMILY,
    &math::FAMILY,
    &conversion::FAMILY,
    &synchronization::FAMILY,
    &warp::FAMILY,
    &memory::FAMILY,
    &mbarrier::FAMILY,
    &copy::FAMILY,
    &mma::FAMILY,
    &wmma::FAMILY,
    &texture::FAMILY,
    &tcgen05::FAMILY,
];

/// The choices that every family may use.
pub(super) static COMMON: &[Choice] = &[
    choice("round", &[case("rn"), case("rz"), case("rm"), case("rp")]),
    choice("ftz", &[case(""), case(".ftz")]),
    choice("relu", &[case(""), case(".relu")]),
    choice("satfinite", &[case(""), case(".satfinite")]),
    choice("space | ptx", &[case("p0 |"), case("p1 | .global"), case("p3 | .shared")]),
    choice("shared | pointer", &[case("| p0"), case(".shared | p3")]),
];

const SM_75: Needs = Needs::sm(75);
const SM_80: Needs = Needs::sm(80);
const SM_90: Needs = Needs::sm(90);
const SM_100: Needs = Needs::sm(100);
/// The Blackwell targets that have tensor memory.
const TENSOR_MEMORY: Needs = Needs::family(100).or(Needs::family(110));
/// The `a` and `f` variants of every Blackwell target.
const BLACKWELL_SPECIFIC: Needs = TENSOR_MEMORY.or(Needs::family(120));
/// The `a` and `f` variants of every target from Hopper on.
const HOPPER_SPECIFIC: Needs = Needs::architecture(90).or(BLACKWELL_SPECIFIC);
