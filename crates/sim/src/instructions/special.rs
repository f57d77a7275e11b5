//! Special registers.

use raddle_base::Result;

use crate::code::{Action, Special};
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::kernel::{MAX_RESIDENT_WARPS, MULTIPROCESSORS};
use crate::lanes::{Slot, WARP};
use crate::syntax::Name;

/// A cluster is always one block.
pub(crate) fn read(decoder: &mut Decoder, name: &Name) -> Result<Slot> {
    let special = match (name.name.trim_start_matches('%'), name.axis().filter(|&axis| axis < 3)) {
        ("tid", Some(axis)) => Special::Thread(axis),
        ("ntid", Some(axis)) => Special::BlockSize(axis),
        ("ctaid" | "clusterid", Some(axis)) => Special::Block(axis),
        ("nctaid" | "nclusterid", Some(axis)) => Special::GridSize(axis),
        ("warpid", _) => Special::Warp,
        ("smid", _) => Special::Multiprocessor,
        ("clock" | "clock64" | "globaltimer" | "globaltimer_lo", _) => Special::Clock,
        ("clock_hi" | "globaltimer_hi", _) => return Ok(high_half(decoder, Special::Clock)),
        ("dynamic_smem_size", _) => Special::DynamicShared,
        ("total_smem_size" | "aggr_smem_size", _) => Special::TotalShared,
        ("envreg1", _) => return Ok(high_half(decoder, Special::Workspace)),
        ("envreg2", _) => Special::Workspace,
        (other, _) => {
            let value = constant(other).ok_or_else(|| {
                decoder.error(format_args!(
                    "`{}` is neither declared nor a special register that the simulator has",
                    name.name
                ))
            })?;
            return Ok(decoder.by_lane(|lane| value(lane as u64)));
        }
    };
    Ok(fetch(decoder, special))
}

/// The value in each lane of a register that never changes.
fn constant(name: &str) -> Option<fn(u64) -> u64> {
    let is_numbered = |stem| name.strip_prefix(stem).is_some_and(|number: &str| number.parse::<u8>().is_ok());
    Some(match name {
        "laneid" => |lane| lane,
        "lanemask_eq" => |lane| 1 << lane,
        "lanemask_lt" => |lane| (1 << lane) - 1,
        "lanemask_le" => |lane| (2 << lane) - 1,
        "lanemask_ge" => |lane| !((1 << lane) - 1),
        "lanemask_gt" => |lane| !((2 << lane) - 1),
        "WARP_SZ" => |_| WARP as u64,
        "nwarpid" => |_| MAX_RESIDENT_WARPS.into(),
        "nsmid" => |_| MULTIPROCESSORS.into(),
        "gridid" | "cluster_nctaid" | "cluster_nctarank" => |_| 1,
        "cluster_ctaid" | "cluster_ctarank" | "is_explicit_cluster" => |_| 0,
        _ if is_numbered("envreg") || is_numbered("pm") => |_| 0,
        _ => return None,
    })
}

fn fetch(decoder: &mut Decoder, special: Special) -> Slot {
    let output = decoder.temporary();
    decoder.emit(Action::Special(output, special));
    output
}

fn high_half(decoder: &mut Decoder, special: Special) -> Slot {
    let whole = fetch(decoder, special);
    decoder.value(Formula::unary(|whole: u64| whole >> 32), &[whole])
}
