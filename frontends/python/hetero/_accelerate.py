"""Puts libhetero under NumPy and SciPy, and takes it out again."""

import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType

import numpy as np

from . import _core, _dask, _settings

# How a loop tells of a singular matrix is no part of NumPy's interface, so a later version keeps its loops.
_LATEST_KNOWN_NUMPY = (2, 5)

_create_module = ExtensionFileLoader.create_module
_is_on = False


def _create_and_redirect(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
    module = _create_module(loader, spec)
    if _is_on:
        _core.redirect_symbols()
    return module


class _Acceleration:
    def __init__(self, was_on: bool) -> None:
        self._was_on = was_on

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if not self._was_on:
            restore()

    def __repr__(self) -> str:
        return "<libhetero accelerates NumPy and SciPy>"

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        """In another process, such as a Dask worker's client, it restores nothing."""
        return _Acceleration, (True,)


def accelerate() -> _Acceleration:
    """Sends large products, solves and factorisations to libhetero wherever that proves faster.

    It covers NumPy, SciPy and what is built on them, imported before or after. It lasts until `restore()`,
    or to the end of a `with` block. `summary()` shows what it took.
    """
    global _is_on
    acceleration = _Acceleration(_is_on)
    if rank := _dask.local_rank():
        _settings.share_host(rank)
    if tuple(map(int, np.__version__.split(".")[:2])) <= _LATEST_KNOWN_NUMPY:
        for ufunc in (np.matmul, *vars(sys.modules["numpy.linalg._umath_linalg"]).values()):
            _core.replace_loops(ufunc)
    _core.redirect_symbols()
    ExtensionFileLoader.create_module = _create_and_redirect  # type: ignore[method-assign, assignment]
    _is_on = True
    return acceleration


def restore() -> None:
    """Undoes `accelerate()`."""
    global _is_on
    _is_on = False
    if ExtensionFileLoader.create_module is _create_and_redirect:
        ExtensionFileLoader.create_module = _create_module  # type: ignore[method-assign]
    _core.restore_symbols()
    _core.restore_loops()
