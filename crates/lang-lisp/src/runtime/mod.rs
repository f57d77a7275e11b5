//! What compiled code stands on: values, their heap, and the ways into and out of that code.
//!
//! One rule keeps the Rust here simple: **allocating never collects**. The collector runs only when compiled code calls
//! in. So a value in a Rust container needs a root only while Lisp code runs, and one on the stack never does.

#![allow(unsafe_code, reason = "values point into a heap of their own, and compiled code calls in")]

pub mod cells;
pub mod conditions;
pub mod control;
pub mod equality;
pub mod heap;
pub mod map;
pub mod object;
pub mod print;
pub mod sequence;
pub mod services;
pub mod value;
pub mod vector;
