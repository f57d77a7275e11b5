"""Adapts other packages when they are imported, so that a program can still configure them first."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_Adapter = Callable[[ModuleType], None]


def after(name: str, adapt: _Adapter) -> None:
    """Hands a module to `adapt`: now if it is imported, and otherwise once it has run."""
    if name in sys.modules:
        adapt(sys.modules[name])
        return
    _finder.adapters[name] = adapt
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


class _Finder:
    """Lets the other finders find a module, and adapts it after it has run."""

    def __init__(self) -> None:
        self.adapters: dict[str, _Adapter] = {}
        self.is_searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.adapters or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in sys.meta_path)), None)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                self.adapters[name](module)

            spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec


_finder = _Finder()
