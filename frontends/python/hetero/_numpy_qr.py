"""Takes the large calls of numpy.linalg.qr, whose own copies on one thread last longer than the factorisation."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from . import _core, _decompositions
from ._detours import Detour
from ._ufuncs import TINY

_MODES = ("reduced", "complete", "r")


def _qr(original: Callable[..., Any], a: Any, mode: Any = "reduced") -> Any:
    if type(a) is np.ndarray and a.ndim >= 2 and a.dtype.char in "fdFD" and mode in _MODES:
        shorter, longer = sorted(a.shape[-2:])
        if a.size > 0 and longer > TINY and _core.is_large(3 * longer * shorter**2):
            found = []
            if _core.offer(lambda: found.append(_decompositions.qr(a, mode))):
                return found[0] if mode == "r" else _result_type(original)(*found[0])
    return original(a, mode)


@cache
def _result_type(original: Callable[..., Any]) -> type:
    return type(original(np.empty((0, 0))))


def _is_known(function: Any) -> bool:
    """Whether it takes the same arguments, and gives the same forms and signs."""
    a = np.array([[3.0], [4.0]])
    return (
        str(inspect.signature(function)) == "(a, mode='reduced')"
        and function.__closure__ is None
        and np.allclose(function(a).Q, -a / 5)
        and np.allclose(function(a, "complete").R, [[-5], [0]])
        and np.allclose(function(a, "r"), -5)
    )


@cache
def detour() -> Detour | None:
    try:
        function = inspect.unwrap(np.linalg.qr)
        return Detour(function, _qr) if _is_known(function) else None
    except Exception:  # noqa: BLE001 - whatever it raises, it is not the function that we know
        return None
