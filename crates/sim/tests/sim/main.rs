//! Tests of the simulator, on PTX from NVIDIA's compiler and on PTX that is written out here.

mod checkers;
mod counters;
mod execution;
mod loading;
mod support;
