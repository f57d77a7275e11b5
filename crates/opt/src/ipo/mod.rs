//! Passes across functions.

pub mod attributes;
mod clone;
pub mod dead_arguments;
pub mod exceptions;
pub mod globalopt;
pub mod inline;
pub mod ipsccp;
pub mod merge;
pub mod outline;
pub mod promote_arguments;
pub mod reshape;
mod scopes;
pub mod split_variables;
pub mod strip;
pub mod symbols;
pub mod targets;
