import os
from collections.abc import Iterator
from unittest import mock

import pytest


@pytest.fixture(scope="module", autouse=True)
def own_environment() -> Iterator[None]:
    """`raddle.enable()` sets variables for child processes, which those of other modules must not inherit."""
    with mock.patch.dict(os.environ):
        yield
