#!/usr/bin/env python3
"""A worker of `cargo xtask suite`: runs modules of Numba's own tests under pytest, and reports on each test.

Usage: python -m raddle numba_suite.py    reads requests and writes events, as lines of JSON
       python numba_suite.py --list       prints the names of the modules
"""

import faulthandler
import gc
import hashlib
import importlib.util
import json
import os
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any, TextIO

import pytest

import raddle

PACKAGE = "numba.cuda.tests.cudapy"
SECONDS_PER_TEST = 900


class Reporter:
    """A pytest plugin for one request."""

    def __init__(self, request: dict[str, Any], events: TextIO) -> None:
        self.request, self.events = request, events
        self.reports: list[pytest.TestReport] = []

    def send(self, **event: Any) -> None:
        print(json.dumps(event), file=self.events, flush=True)

    def name(self, item: pytest.Item) -> str:
        return f"{self.request['module']}::{item.nodeid.partition('::')[2]}"

    @pytest.fixture(scope="class")
    def initialize_from_pytest_config(self, request: pytest.FixtureRequest) -> None:
        """Numba's tests expect this of a `conftest.py` that its wheel leaves out."""
        request.cls._dump_failed_filechecks = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.finish(self.request["module"], [report], 0)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        only, done = self.request["only"], self.request["done"]
        items[:] = [item for item in items if self.name(item) not in done and (not only or self.name(item) in only)]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self.send(Started=self.name(item))
        self.reports, start = [], time.process_time()
        faulthandler.dump_traceback_later(SECONDS_PER_TEST, exit=True, file=self.request["log"])
        result = yield
        faulthandler.cancel_dump_traceback_later()
        self.finish(self.name(item), self.reports, time.process_time() - start)
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    def finish(self, name: str, reports: list[Any], seconds: float) -> None:
        """A test fails if any of its subtests does. One that Numba expects to fail counts as skipped."""
        failures = [report.longreprtext for report in reports if report.failed]
        skips = [report for report in reports if report.skipped and not isinstance(report, pytest.SubtestReport)]
        reasons = ["expected to fail" if hasattr(report, "wasxfail") else report.longrepr[2] for report in skips]
        verdict = "Failed" if failures else "Skipped" if skips else "Passed"
        self.send(Finished=[name, {"verdict": verdict, "messages": failures or reasons, "seconds": seconds}])


def folder() -> Path:
    spec = importlib.util.find_spec("numba_cuda")
    assert spec and spec.origin
    return Path(spec.origin).parent.joinpath(*PACKAGE.split("."))


def remember_nvrtc(memo: Path) -> None:
    """NVRTC takes seconds for each kernel that uses 16-bit floats or allocates, and its PTX is not under test."""
    from cuda.core import ObjectCode
    from numba.cuda import config
    from numba.cuda.cudadrv import nvrtc

    compile_afresh, versions = nvrtc.compile, Path(__file__).with_name("requirements.txt").read_text()
    memo.mkdir(parents=True, exist_ok=True)

    def compile_once(source: str | bytes, name: str, *arguments: Any, **options: Any) -> tuple[Any, Any]:
        question = (versions, source, name, arguments, options, config.CUDA_NVRTC_EXTRA_SEARCH_PATHS)
        answer = memo / hashlib.sha256(repr(question).encode()).hexdigest()
        if answer.exists():
            return ObjectCode.from_ptx(answer.read_bytes(), name=name), ""
        code, warnings = compile_afresh(source, name, *arguments, **options)
        if code.code_type == "ptx" and not warnings:
            draft = answer.with_suffix(f".{os.getpid()}")
            draft.write_bytes(code.code)
            draft.replace(answer)
        return code, warnings

    nvrtc.compile = compile_once


def serve() -> None:
    # Tests and kernels print to standard output, so the events need a descriptor of their own.
    events, log = os.fdopen(os.dup(1), "w"), os.dup(2)
    os.dup2(2, 1)
    faulthandler.enable(log)
    # Compiled kernels stay alive, and the collector would spend much of the run in walking them.
    gc.set_threshold(100_000)
    for line in sys.stdin:
        gc.collect()
        gc.freeze()
        request = {**json.loads(line), "log": log}
        if request["checks"] is not None:
            os.environ["RADDLE_CHECKS"] = "all" if request["checks"] else "none"
            raddle.enable(compiler=request["compiler"], checks=request["checks"])
        if request["switches"]:
            os.environ["RADDLE_NVVM_OPTIONS"] = request["switches"]
        reporter = Reporter(request, events)
        options = ["--quiet", "--tb=short", "--assert=plain", "-pno:cacheprovider", "-pno:faulthandler"]
        options += ["--config-file", os.devnull, "-oconsider_namespace_packages=true", "--disable-warnings"]
        status = pytest.main([*options, "--pyargs", f"{PACKAGE}.{request['module']}"], plugins=[reporter])
        if status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
            sys.exit(status)
        reporter.send(Done=None)


if __name__ == "__main__":
    if sys.argv[1:] == ["--list"]:
        print(*sorted(path.stem for path in folder().glob("test_*.py")))
    else:
        remember_nvrtc(Path(sys.prefix).parent / "verdicts" / "nvrtc")  # This Python lives in the cache.
        serve()
