"""Puts libhetero under NumPy and SciPy, and takes it out again. Until NumPy is imported, it loads nothing."""

import atexit
import os
import sys
import time

from . import _dask
from ._import_hooks import AfterEachExtension, AfterImport

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._prologues import Prologue

_is_on = False
_prologues: "set[Prologue]" = set()
_rank: tuple[int, int] | None = None  # of a worker, among those that divide the host
began = time.perf_counter()
left_alone: dict[str, str] = {}  # what could not be accelerated, and why


def _redirect() -> None:
    from . import _core

    for library in _core.redirect_symbols():
        left_alone[library] = "it has a second BLAS under the same names"


def _start() -> None:
    import numpy

    if not hasattr(numpy, "ufunc"):  # a script's own numpy.py
        return
    from . import _core, _numpy_qr
    from ._loops import replace_loops

    if _rank is not None:
        from contextlib import suppress

        from ._settings import share_host

        with suppress(ValueError):  # bad options are reported as in any other process
            share_host(_rank)
    _core.switch(True)
    start_early()
    qr = _numpy_qr.prologue()
    _install([qr] if qr else [])
    for function in [*replace_loops(), *([] if qr else ["numpy.linalg.qr"])]:
        left_alone[function] = (
            "this NumPy computes it in an unknown way, so only its calls of BLAS and LAPACK are seen"
        )
    _redirect()
    _after_each_extension.install()
    _after_scipy.now_or_later()


def _start_in_scipy() -> None:
    from ._scipy import prologues

    found, left = prologues()
    _install(found)
    left_alone.update(left)


def is_on() -> bool:
    return _is_on


def _install(prologues: "list[Prologue]") -> None:
    for prologue in prologues:
        prologue.install()
    _prologues.update(prologues)


def start_early() -> None:
    """A worker leaves that to its first large call, since most of a pool's never make one."""
    if _is_on and "numpy" in sys.modules and _rank is None:
        from . import _core

        _core.start_early()


def _calm_openblas() -> None:
    """Its idle threads spin for 2^28 cycles after each call, on the cores that ours need next.

    It reads this as it loads. The variable is set only once, since by then a driver may be reading others.
    """
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")


def _await_drivers() -> None:
    """A child could load no library if a driver was half loaded at the fork, and Windows would kill a build at exit."""
    if core := sys.modules.get("hetero._core"):
        core.await_drivers()


atexit.register(_await_drivers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_await_drivers)

_after_numpy = AfterImport("numpy", _start)
_after_scipy = AfterImport("scipy.linalg", _start_in_scipy)
_after_each_extension = AfterEachExtension(_redirect)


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
    """Sends large products, solves and decompositions to libhetero wherever that proves faster.

    It covers NumPy, SciPy and what is built on them, imported before or after. It lasts until `restore()`,
    or to the end of a `with` block. `summary()` shows what it took.
    """
    return accelerate_as(_dask.local_rank() or _rank)


def accelerate_as(rank: tuple[int, int] | None) -> _Acceleration:
    """`rank` is this process's number among those that divide the host, and their count."""
    global _is_on, _rank
    acceleration = _Acceleration(_is_on)
    _is_on, _rank = True, rank
    _calm_openblas()
    _after_numpy.now_or_later()
    return acceleration


def restore() -> None:
    """Undoes `accelerate()`."""
    global _is_on
    _is_on = False
    _after_numpy.remove()
    _after_each_extension.remove()
    _after_scipy.remove()
    while _prologues:
        _prologues.pop().remove()
    if "hetero._core" in sys.modules:
        from . import _core

        _core.switch(False)
        _core.restore_loops()
