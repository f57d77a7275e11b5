"""An optimizing compiler from CUDA C, NVVM IR and LLVM IR to PTX, and a simulator that runs PTX with no GPU."""

from raddle._compile import compile
from raddle._enable import enable
from raddle._launch import launch
from raddle._native import __version__
from raddle._observe import profile
from raddle._query import Page, explore, query, views
from raddle._remarks import remarks
from raddle._results import CompileError, Counters, Fault, FaultKind, Line, Match, Outcome, Profile, Remark, Witness

__all__ = [
    "CompileError",
    "Counters",
    "Fault",
    "FaultKind",
    "Line",
    "Match",
    "Outcome",
    "Page",
    "Profile",
    "Remark",
    "Witness",
    "__version__",
    "compile",
    "enable",
    "explore",
    "launch",
    "profile",
    "query",
    "remarks",
    "views",
]
