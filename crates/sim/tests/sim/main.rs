//! Tests of the simulator, on PTX from NVIDIA's compiler and on PTX that is written out here.

mod arithmetic;
mod asynchronous;
mod atomics;
mod buffer;
mod checkers;
mod counters;
mod execution;
mod loading;
mod matrix;
mod support;
