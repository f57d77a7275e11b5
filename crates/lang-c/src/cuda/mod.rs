//! What CUDA adds to C.

pub mod headers;
