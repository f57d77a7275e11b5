//! What each instruction means, as operations.

mod arithmetic;
mod control;
mod copy;
mod matrix;
mod mbarrier;
mod memory;
mod moves;
pub(crate) mod special;
mod warp;

use raddle_base::Result;

use crate::decode::Decoder;

pub(crate) fn lower(decoder: &mut Decoder) -> Result<()> {
    let lowering: fn(&mut Decoder) -> Result<()> = match decoder.name() {
        "mov" => moves::copy,
        "cvta" => moves::convert_address,
        "isspacep" => moves::test_space,
        "ld" | "ldu" => memory::load,
        "st" => memory::store,
        "atom" | "red" => memory::atomic,
        "cp" => copy::lower,
        "mbarrier" => mbarrier::lower,
        "fence" | "membar" => memory::fence,
        "prefetch" | "prefetchu" | "createpolicy" | "applypriority" | "discard" => memory::hint,
        "alloca" | "stacksave" | "stackrestore" => memory::stack,
        "bra" | "brx" | "call" | "ret" => control::transfer,
        "exit" | "trap" | "brkpt" | "nanosleep" | "pmevent" | "griddepcontrol" | "setmaxnreg" => control::simple,
        "bar" | "barrier" => control::barrier,
        "shfl" => warp::shuffle,
        "vote" => warp::vote,
        "match" => warp::matching,
        "redux" => warp::reduce,
        "elect" => warp::elect,
        "activemask" => warp::active_mask,
        name => arithmetic::lowering(name).or_else(|| matrix::lowering(name)).ok_or_else(|| decoder.unsupported())?,
    };
    lowering(decoder)
}
