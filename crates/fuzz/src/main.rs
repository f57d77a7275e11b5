//! libFuzzer's program, for the target that `RADDLE_FUZZ_TARGET` names.

#![no_main]
#![allow(unsafe_code, missing_docs)]

use std::sync::LazyLock;

static TARGET: LazyLock<raddle_fuzz::Target> = LazyLock::new(|| {
    let name = std::env::var("RADDLE_FUZZ_TARGET").unwrap_or_default();
    raddle_fuzz::TARGETS.iter().find(|target| target.0 == name).expect("RADDLE_FUZZ_TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
