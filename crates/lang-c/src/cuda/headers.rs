//! The built-in CUDA headers, and the library that they open.
//!
//! A header is preprocessed at each use, so it holds only macros and `#pragma raddle library PART`. Declarations stand
//! in the parts, which are preprocessed once. `library/notation.cuh` says how those are written.

macro_rules! part {
    ($name:literal: $($file:literal)+) => {
        ($name, concat!($(include_str!(concat!("../../library/", $file, ".cuh"))),+))
    };
}

/// The library's parts and their text. Each may use the macros of those before it.
pub const PARTS: &[(&str, &str)] = &[
    part!("core": "notation" "vectors" "threads" "atomics" "memory" "integers" "lanes"),
    part!("math": "intrinsics" "math"),
    part!("complex": "complex"),
    part!("fp16": "fp16" "short_types" "short_arithmetic" "fp16_math"),
    part!("bf16": "bf16" "short_types" "short_arithmetic" "bf16_math"),
    part!("fp8": "fp8"),
    part!("stdint": "stdint"),
    part!("nvcc": "nvcc"),
    part!("nvrtc": "nvrtc"),
    part!("std": "std"),
    part!("limits": "limits"),
    part!("traits": "traits"),
];

macro_rules! header {
    ($name:literal) => {
        ($name, include_str!(concat!("../../include/cuda/", $name)))
    };
}

/// Defines [`HEADERS`]. A header of C's has two more names, which add `std` and `cuda::std`.
macro_rules! headers {
    (files: $($file:literal)*; implicit: $($implicit:literal)*; c: $($c:literal)*; host: $($host:literal)*;) => {
        /// The headers, by the names that include them. The first is read before every source.
        pub const HEADERS: &[(&str, &str)] = &[
            $(header!($file),)*
            ("cuda/std/limits", "#include <limits>\n"),
            ("type_traits", "#pragma raddle library traits\n"),
            ("cuda/std/type_traits", "#include <type_traits>\n"),
            ("inttypes.h", "#include <stdint.h>\n"),
            $(($implicit, ""),)*
            $(($host, "#pragma raddle library std\n"),)*
            $((concat!("c", $c), headers!(with_std $c)), (concat!("cuda/std/c", $c), headers!(with_std $c)),)*
        ];
    };
    (with_std $c:literal) => {
        concat!("#include <", $c, ".h>\n#pragma raddle library stdint\n#pragma raddle library std\n")
    };
}

headers! {
    files: "__raddle_prelude.h" "cuda_fp16.h" "cuda_bf16.h" "cuda_fp8.h" "cuda.h" "cuComplex.h"
        "math_constants.h" "assert.h" "float.h" "limits.h" "math.h" "stddef.h" "stdint.h" "limits";
    // All that device code may use of these is there already.
    implicit: "cuda_runtime.h" "cuda_runtime_api.h" "device_functions.h" "device_launch_parameters.h"
        "vector_functions.h" "vector_types.h" "stdbool.h" "stdio.h" "stdlib.h" "string.h" "memory.h";
    c: "assert" "float" "limits" "math" "stddef" "stdint" "stdio" "stdlib" "string";
    // Only host code has a use for these, and that is skipped.
    host: "algorithm" "chrono" "cstdarg" "ctime" "cuda_profiler_api.h" "fstream" "iomanip" "iostream" "map" "memory"
        "numeric" "omp.h" "random" "sstream" "stdexcept" "string" "sys/time.h" "time.h" "unistd.h" "utility" "vector";
}

/// Whether a header is one of the toolkit's or of C++'s that no `-I` would help with.
pub fn is_beyond_us(name: &str) -> bool {
    const STARTS: [&str; 7] = ["cooperative_groups", "cub/", "cuda/", "cuda_", "curand", "mma.h", "thrust/"];
    !name.contains('.') || STARTS.iter().any(|start| name.starts_with(start))
}
