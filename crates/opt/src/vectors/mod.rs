//! Passes that turn scalar operations into operations on vectors.

pub mod combine;
pub mod loops;
pub mod straight;
