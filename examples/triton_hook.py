"""Has raddle make Triton's PTX, in the place of LLVM's back end. Import it before any kernel is compiled."""

import re
from typing import Any

from triton import knobs

import raddle


def hook(backend: Any = None, stages: Any = None, options: Any = None, language: Any = None, sm: int = 0) -> Any:
    if stages is None:
        return "raddle", raddle.__version__  # It becomes part of the key of Triton's cache.

    def make_ptx(llvm: str, metadata: dict[str, Any]) -> str:
        ptx = raddle.compile(llvm, arch=f"sm_{sm}{'a' if sm >= 90 else ''}", fma=options.enable_fp_fusion)
        metadata["name"] = re.findall(r"\.entry (\w+)", ptx)[0]
        return ptx

    stages["ptx"] = make_ptx
    return None


knobs.runtime.add_stages_inspection_hook = hook
