"""Takes the large calls of numpy.linalg.qr, whose own copies on one thread last longer than the factorisation."""

from functools import cache
from typing import Any

import numpy as np

from . import _core, _decompositions
from ._prologues import Prologue
from ._ufuncs import TINY

_MODES = ("reduced", "complete", "r", "raw")


def _qr(a: Any, mode: Any) -> Any:
    if (
        type(a) is np.ndarray
        and a.ndim >= 2
        and (a.dtype.char in "fdFD" or a.dtype.kind in "biu")
        and mode in _MODES
    ):
        shorter, longer = sorted(a.shape[-2:])
        if (
            a.size > 0
            and longer > TINY
            and (3 * longer * shorter**2 >= _core.LARGE_FLOPS or _core.split_is_fixed())
        ):
            found = []
            if _core.offer(lambda: found.append(_decompositions.qr(a, mode))):
                return found[0] if mode in ("r", "raw") else _result_type()(*found[0])
    return None


@cache
def _result_type() -> type:
    return type(_core.unaccelerated(lambda: np.linalg.qr(np.empty((0, 0)))))


def _is_known(function: Any) -> bool:
    """Whether it gives the same forms and signs."""
    a = np.array([[3.0], [4.0]])
    return (
        np.allclose(function(a).Q, -a / 5)
        and np.allclose(function(a, "complete").R, [[-5], [0]])
        and np.allclose(function(a, "r"), -5)
    )


@cache
def prologue() -> Prologue | None:
    try:
        return Prologue(np.linalg.qr, _qr) if _is_known(np.linalg.qr) else None
    except Exception:  # noqa: BLE001 - whatever it raises, it is not the function that we know
        return None
