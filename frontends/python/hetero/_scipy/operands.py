"""Which of SciPy's arguments are taken, and how its results lie."""

from typing import Any, Literal

import numpy as np
import scipy

from .. import _core
from .._prologues import Arguments

Array = np.ndarray[Any, Any]
Order = Literal["C", "F"]

RELEASE = ".".join(scipy.__version__.split(".")[:2])
# From 1.18 on, the decompositions are written in C++ for whole stacks, and their results lie by rows.
IS_BATCHED = RELEASE != "1.17"
ORDER: Order = "C" if IS_BATCHED else "F"

_LEAST_ENTRIES = 1 << 20


def is_plain(a: Any) -> bool:
    return (
        type(a) is np.ndarray
        and a.ndim == 2
        and a.dtype.char in "fdFD"
        and a.dtype.isnative
        and a.flags.aligned
        and a.flags.forc
    )


def is_large(a: Any) -> bool:
    return (
        type(a) is np.ndarray
        and (a.size >= _LEAST_ENTRIES or _core.split_is_fixed())
        and is_plain(a)
        and min(a.shape) > 1
    )


def is_large_square(a: Any) -> bool:
    return is_large(a) and a.shape[0] == a.shape[1]


def sides_for(a: Array, b: Any) -> Array | None:
    """The right-hand sides as a matrix of the type of `a`, if that is what SciPy would compute in."""
    if type(b) is not np.ndarray or b.ndim not in (1, 2) or len(b) != len(a) or b.size == 0:
        return None
    if b.dtype != a.dtype and (a.dtype.char not in "dD" or b.dtype.char not in "lfd"):
        return None
    sides = b.reshape(len(b), -1).astype(a.dtype, copy=False)
    return sides if is_plain(sides) else sides.copy()


def shaped_like(b: Array, x: Array) -> Array:
    return x[:, 0] if b.ndim == 1 else x


def are_finite(*matrices: Array) -> bool:
    return all(map(_core.is_finite, matrices))


def is_in_place(matrix: Array, overwrite: Any) -> bool:
    """Whether SciPy would work in its memory, which a program may count on."""
    return bool(overwrite) and matrix.flags.f_contiguous


def checked() -> Arguments:
    """Leaves a call to SciPy, without the scan that has just been done."""
    return Arguments(check_finite=False)


def copy_of(matrix: Array, order: Order) -> Array:
    copy = np.empty_like(matrix, order=order)
    _core.copy(copy, matrix)
    return copy
