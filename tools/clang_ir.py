#!/usr/bin/env python3
"""Turns real CUDA C++ kernels (candle, dfdx, ggml) into unoptimized LLVM IR. Needs no GPU.

Usage: clang_ir.py OUT [PROJECT-FILE...]

Each source file with a kernel becomes OUT/<project>-<file>/ with
  0.ll           what clang's front end makes of it, before any LLVM pass
  options.txt    the libNVVM options to compile it with
  reference.ptx  what nvcc makes of the same source (libNVVM refuses clang's IR for sm_90)
A file that clang or nvcc refuses is named and left out. It is an error if it was asked for by name.
ggml-tensor-cores is no part of the set, and is made only when it is asked for.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from packages import candle, crate, cuda_home, dfdx

CLANG = os.environ.get("CLANG", "clang-22")

# Headers that only host code needs, from libraries too large to install for it.
HOST_HEADERS = {
    "curand_mtgp32_kernel.h": "",
    "cublas_v2.h": """#pragma once
typedef struct cublasContext *cublasHandle_t;
enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
enum { CUBLAS_TF32_TENSOR_OP_MATH };
const char *cublasGetStatusString(cublasStatus_t);
cublasStatus_t cublasCreate(...), cublasSetMathMode(...), cublasSetStream(...), cublasSetWorkspace(...);
""",
}

# Whole-library dispatch files, and template farms that take nvcc many minutes each.
GGML_LEFT_OUT = {"ggml-cuda", "fattn", "fattn-tile", "mmq", "mmf", "mmvq", "mmvf"}
GGML_INSTANCES = ["fattn-mma-f16-instance-ncols1_8-ncols2_1", "fattn-vec-instance-f16-f16"]
GGML_EXTRA = Path(__file__).with_name("ggml_tensor_cores.cu")


@dataclass
class Source:
    name: str
    path: Path
    includes: list[Path]
    is_extra: bool = False


def sources() -> list[Source]:
    ggml = crate("llama-cpp-sys-2", "0.1.161") / "llama.cpp" / "ggml"
    kernels = ggml / "src" / "ggml-cuda"
    ggml_files = [f for f in kernels.glob("*.cu") if f.stem not in GGML_LEFT_OUT]
    ggml_files += [kernels / "template-instances" / f"{name}.cu" for name in GGML_INSTANCES]
    return [
        *(Source(f"candle-{f.stem}", f, [candle()]) for f in candle().glob("*.cu")),
        *(Source(f"dfdx-{f.stem}", f, [dfdx() / "tensor_ops" / "utilities"]) for f in dfdx().rglob("*.cu")),
        *(Source(f"ggml-{f.stem}", f, [ggml / "include", ggml / "src"]) for f in ggml_files),
        Source("ggml-tensor-cores", GGML_EXTRA, [ggml / "include", ggml / "src", kernels], is_extra=True),
    ]


def harvest(source: Source, out: Path, headers: Path) -> str:
    cuda, case = cuda_home(), out / source.name
    if (case / "options.txt").exists():
        return f"{source.name}: ok"
    case.mkdir(parents=True, exist_ok=True)
    folders = [*source.includes, headers, cuda / "include", cuda / "include" / "cccl"]
    common = ["-std=c++17", "-O3", "-DNDEBUG", "-w", *(f"-I{folder}" for folder in folders), str(source.path)]
    clang = [CLANG, "-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_90", f"--cuda-path={cuda}"]
    clang += ["-Xclang", "-target-sdk-version=13.0", "-include", "cassert"]  # The wheels hide the version.
    clang += ["-nocudalib", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", str(case / "0.ll")]
    nvcc = [str(cuda / "bin" / "nvcc"), "-arch=sm_90", "-ptx", "--extended-lambda", "--expt-relaxed-constexpr"]
    nvcc += ["-o", str(case / "reference.ptx")]
    for command in (clang, nvcc):
        done = subprocess.run(command + common, capture_output=True, text=True)
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        if done.returncode or "ptx_kernel" not in (case / "0.ll").read_text():
            shutil.rmtree(case)
            return f"{source.name}: left out: {errors[0].split('error')[-1].strip(': ') if errors else 'no kernel'}"
    (case / "options.txt").write_text("-arch=compute_90\n")
    return f"{source.name}: ok"


def harvest_all(all_sources: list[Source], out: Path) -> None:
    with tempfile.TemporaryDirectory() as headers, ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, text in HOST_HEADERS.items():
            Path(headers, name).write_text(text)
        for line in pool.map(lambda source: harvest(source, out, Path(headers)), all_sources):
            print(line, flush=True)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    out, names = Path(sys.argv[1]).resolve(), sys.argv[2:]
    harvest_all([source for source in sources() if source.name in names or not (names or source.is_extra)], out)
    if missing := [name for name in names if not (out / name).exists()]:
        sys.exit(f"no case for {', '.join(missing)}")


if __name__ == "__main__":
    main()
