#!/usr/bin/env python3
"""Records the CUDA C kernels that tinygrad generates to train two small networks. Needs no GPU.

Usage: tinygrad_cuda.py OUT [NETWORK-TYPE...]

The networks are convolution and transformer, and the types float, half and bfloat16. The default is all six.
Each distinct kernel becomes
  OUT/<hash>.cu    the text that tinygrad hands to NVRTC, for sm_90
  OUT/<hash>.json  its launch: the name, the grid, the block, and each buffer's type, length and role
"""

import hashlib
import json
import math
import os
import sys
from pathlib import Path
from typing import Any

# The null device generates code and runs none. One process does it all, and nothing comes from an earlier run.
os.environ.update(DEV="NULL:CUDA:sm_90", NULL_ALLOW_COPYOUT="1", CACHELEVEL="0", PARALLEL="0")

from tinygrad import Context, Tensor, dtypes, nn
from tinygrad.runtime.support import compiler_cuda
from tinygrad.uop.ops import UOp


def record_kernels(out: Path) -> None:
    to_binary = UOp.to_elf

    def record(program: Any) -> Any:
        binary, info = to_binary(program), program.arg
        assert not info.vars, f"{binary.name} takes more than buffers"
        buffers = [
            {"element": dtype.name, "length": math.prod(shape), "is_written": slot in info.outs}
            for _, slot, dtype, shape in binary.signature
        ]
        launch = {"kernel": binary.name, "grid": info.global_size, "block": info.local_size, "buffers": buffers}
        case = out / hashlib.sha1(binary.lib).hexdigest()[:10]
        case.with_suffix(".cu").write_bytes(binary.lib)
        case.with_suffix(".json").write_text(json.dumps(launch))
        return binary

    # The source stands in for its own binary.
    compiler_cuda.NVRTCCompiler.__init__ = lambda self, *arguments, **keywords: setattr(self, "cachekey", None)
    compiler_cuda.NVRTCCompiler.compile = lambda self, source: source.encode()
    UOp.to_elf = record


def train_step(layers: list[Any], inputs: Tensor) -> None:
    optimizer = nn.optim.Adam([tensor for tensor in nn.state.get_parameters(layers) if tensor.is_param])
    labels = Tensor.randint(inputs.shape[0], high=10)
    with Context(TRAINING=1):
        inputs.sequential(layers).float().sparse_categorical_crossentropy(labels).backward()
        optimizer.step()


def convolution() -> None:
    layers = [nn.Conv2d(3, 32, 3), nn.BatchNorm(32), Tensor.relu, Tensor.max_pool2d]
    layers += [nn.Conv2d(32, 64, 3), Tensor.silu, lambda x: x.mean((2, 3)), nn.Linear(64, 10)]
    train_step(layers, Tensor.randn(16, 3, 32, 32))


def attention(x: Tensor) -> Tensor:
    heads = x.reshape(8, 64, 4, 32).transpose(1, 2)
    return heads.scaled_dot_product_attention(heads, heads, is_causal=True).transpose(1, 2).reshape(x.shape)


def transformer() -> None:
    layers = [nn.LayerNorm(128), attention, nn.Linear(128, 512), Tensor.gelu]
    layers += [nn.Linear(512, 128), nn.RMSNorm(128), lambda x: x.mean(1), nn.Linear(128, 10)]
    train_step(layers, Tensor.randn(8, 64, 128))


PARTS = {
    f"{network.__name__}-{name}": (network, getattr(dtypes, name))
    for name in ("float", "half", "bfloat16")
    for network in (convolution, transformer)
}


def main() -> None:
    if len(sys.argv) < 2 or not PARTS.keys() >= set(sys.argv[2:]):
        sys.exit(__doc__)
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    record_kernels(out)
    for network, dtype in (PARTS[name] for name in sys.argv[2:] or PARTS):
        with Context(DEFAULT_FLOAT=dtype):
            network()
    print(len(list(out.glob("*.cu"))), "kernels")


if __name__ == "__main__":
    main()
