//! The PTX back end. Internal to raddle: no stable interface.
//!
//! Each function is first [legalized](legalize): operations that PTX lacks become others, still in the IR, where a
//! host can run them. A table then selects the instructions, and one walk writes them. There is no machine IR and no
//! register allocation: ptxas does that part.

#![forbid(unsafe_code)]

mod abi;
mod function;
pub mod intrinsics;
mod legalize;
mod module;
mod options;
mod registers;
mod schedule;
mod select;
pub mod target;
mod text;

use raddle_base::Result;
use raddle_ir::Module;

pub use options::Options;
pub use target::{Needs, PtxVersion, Target};

/// The PTX of a module that passes the verifier. It legalizes the module in place.
///
/// A kernel's by-value parameters must be as the pass `lower-args` leaves them.
pub fn emit(module: &mut Module, options: &Options) -> Result<String> {
    module::write(module, options)
}

/// Rewrites the operations that the target lacks into ones that it has, as [`emit`] does first.
pub fn legalize(module: &mut Module, options: &Options) -> Result<()> {
    legalize::redirect_printf(module)?;
    for (id, body) in module.bodies.iter_mut().filter_map(|(id, body)| Some((id, body.as_mut()?))) {
        let symbol = &module.symbols[id];
        legalize::function(body, options).map_err(|error| error.or_at(symbol.position).in_function(&symbol.name))?;
    }
    Ok(())
}
