"""Calls a function when Python has imported something."""

import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


class AfterImport:
    """Calls `action` once the module `name` has been imported, unless it is removed first."""

    def __init__(self, name: str, action: "Callable[[], None]") -> None:
        self._name = name
        self._action = action

    # Each makes a new list, since an import may be walking the old one.
    def now_or_later(self) -> None:
        if self._name in sys.modules:
            self._action()
        elif self not in sys.meta_path:
            sys.meta_path = [self, *sys.meta_path]

    def remove(self) -> None:
        if self in sys.meta_path:
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = _ActingLoader(spec, self._act)  # type: ignore[assignment]
                return spec
        return None

    def _act(self) -> None:
        if self in sys.meta_path:
            self.remove()
            self._action()


class _ActingLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec, action: "Callable[[], None]") -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._action = action

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._action()


class AfterEachExtension:
    """While it is installed, calls `action` between loading a compiled module and running it."""

    def __init__(self, action: "Callable[[], None]") -> None:
        self._action = action
        self._is_installed = False
        self._wrapper: object = None

    def install(self) -> None:
        self._is_installed = True
        if self._wrapper is not None:
            return
        self._original = original = ExtensionFileLoader.create_module

        def create_module(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
            module = original(loader, spec)
            if self._is_installed:
                self._action()
            return module

        self._wrapper = ExtensionFileLoader.create_module = create_module  # type: ignore[method-assign, assignment]

    def remove(self) -> None:
        self._is_installed = False
        # If someone has wrapped ours in turn, it must stay.
        if ExtensionFileLoader.create_module is self._wrapper:
            ExtensionFileLoader.create_module = self._original  # type: ignore[method-assign]
            self._wrapper = None
