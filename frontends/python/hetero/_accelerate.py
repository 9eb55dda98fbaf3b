"""Puts libhetero under NumPy and SciPy, and takes it out again. Until NumPy is imported, it loads nothing."""

import sys

from . import _dask
from ._import_hooks import AfterEachExtension, AfterImport

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_is_on = False
_undo: "set[Callable[[], None]]" = set()
left_alone: dict[str, str] = {}  # what could not be accelerated, and why


def _redirect() -> None:
    from . import _core

    for library in _core.redirect_symbols():
        left_alone[library] = "it has a second BLAS under the same names"


def _start() -> None:
    import numpy

    if not hasattr(numpy, "ufunc"):  # a script's own numpy.py
        return
    from . import _numpy_qr
    from ._loops import replace_loops

    if qr := _numpy_qr.detour():
        qr.open()
        _undo.add(qr.close)
    for function in [*replace_loops(), *([] if qr else ["numpy.linalg.qr"])]:
        left_alone[function] = (
            "this NumPy computes it in an unknown way, so only its calls of BLAS and LAPACK are seen"
        )
    _redirect()
    _after_each_extension.install()


_after_numpy = AfterImport("numpy", _start)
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
    """Sends large products, solves and factorisations to libhetero wherever that proves faster.

    It covers NumPy, SciPy and what is built on them, imported before or after. It lasts until `restore()`,
    or to the end of a `with` block. `summary()` shows what it took.
    """
    global _is_on
    acceleration = _Acceleration(_is_on)
    if rank := _dask.local_rank():
        from ._settings import share_host

        share_host(rank)
    if "numpy" in sys.modules:
        _start()
    else:
        _after_numpy.install()
    _is_on = True
    return acceleration


def restore() -> None:
    """Undoes `accelerate()`."""
    global _is_on
    _is_on = False
    _after_numpy.remove()
    _after_each_extension.remove()
    while _undo:
        _undo.pop()()
    if "hetero._core" in sys.modules:
        from . import _core

        _core.restore_symbols()
        _core.restore_loops()
