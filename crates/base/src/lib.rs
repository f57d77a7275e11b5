//! What every other crate stands on: typed ids, views, source positions, errors and threads.
//!
//! Internal to raddle: its interface may change in any release.

mod error;
mod flags;
mod ids;
pub mod parallel;
mod source;
pub mod view;

pub use error::{Error, Result};
pub use ids::{Groups, Id, Table};
pub use source::{BYTE_ORDER_MARK, Lines, Place, Position, Source, Sources};
pub use view::{Descent, View};
