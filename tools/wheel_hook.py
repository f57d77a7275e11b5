"""Builds the native parts of the wheel with cargo, and says where each goes.

raddle/_native.abi3.so       the Python package's native half
bin/                         the commands
lib/raddle/                  libnvvm and libnvrtc, under their sonames
lib/raddle/simulator/        libcuda, apart, so that it hides no real driver by accident
include/raddle/              their headers
"""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGES = ["raddle", "raddle-cuda", "raddle-nvrtc", "raddle-nvvm", "raddle-python"]
COMMANDS = ["raddle", "raddle-nvcc"]
LIBRARIES = {"nvvm": "libnvvm.so.4", "nvrtc": "libnvrtc.so.13", "cuda": "simulator/libcuda.so.1"}


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        products = build(Path(self.root))
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["pure_python"], build_data["tag"] = False, f"cp311-abi3-{platform}"
        build_data["shared_scripts"] = {products[name]: name for name in COMMANDS}
        if version == "editable":
            beside_sources = Path(self.root, "python/raddle/_native.abi3.so")
            beside_sources.unlink(missing_ok=True)
            beside_sources.symlink_to(products["_native"])
        else:
            build_data["force_include"] = {products["_native"]: "raddle/_native.abi3.so"}
        if sys.platform == "linux":
            libraries = {products[name]: f"lib/raddle/{place}" for name, place in LIBRARIES.items()}
            build_data["shared_data"] = libraries | {str(Path(self.root, "include")): "include/raddle"}


def build(root: Path) -> dict[str, str]:
    """Each command and shared library, by its name in cargo."""
    command = ["cargo", "build", "--locked", "--release", "--message-format=json-render-diagnostics"]
    command += [f"--package={package}" for package in PACKAGES]
    try:
        lines = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    except FileNotFoundError:
        sys.exit("building raddle needs Rust: install it with rustup, so that `cargo` is on PATH")
    products = {}
    for message in map(json.loads, lines):
        shared = (file for file in message.get("filenames", []) if file.endswith((".so", ".dylib")))
        if product := message.get("executable") or next(shared, None):
            products[message["target"]["name"]] = product
    return products
