"""The hooks for LU and Cholesky factors, and for solving with a triangle.

A scan for infinities and NaNs takes a third as long as these routines do. So only the triangle that a routine leaves
unread is scanned: anywhere else, they make Cholesky fail, or spread to the row of a solution that is found last.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from .. import _core
from .operands import (
    IS_BATCHED,
    ORDER,
    Array,
    are_finite,
    checked,
    copy_of,
    is_in_place,
    is_large,
    is_large_square,
    shaped_like,
    sides_for,
)

_PIVOT = np.int64 if IS_BATCHED and lapack.HAS_ILP64 else np.int32
_OPS = {0: 0, 1: 1, 2: 2, "N": 0, "T": 1, "C": 2}


def lu_factor(a: Any, overwrite_a: Any, check_finite: Any) -> Any:
    if not is_large(a) or (check_finite and not are_finite(a)):
        return None
    if is_in_place(a, overwrite_a):
        return checked()
    factors, pivots = np.empty_like(a, order="F"), np.empty(min(a.shape), np.int64)
    if _core.lu(a, factors, pivots) != 0:
        return checked()
    return factors, (pivots - 1).astype(_PIVOT)


def _is_finite_beside(a: Array, lower: bool) -> bool:
    """On the diagonal, and beyond it from that triangle."""
    return _core.is_finite_triangle(a, not lower)


def _left_to_scipy(check_finite: Any, *matrices: Array) -> Any:
    return checked() if check_finite and are_finite(*matrices) else None


def _is_pair(argument: Any) -> bool:
    return type(argument) in (tuple, list) and len(argument) == 2


def lu_solve(lu_and_piv: Any, b: Any, trans: Any, overwrite_b: Any, check_finite: Any) -> Any:
    if not _is_pair(lu_and_piv) or type(trans) is not int or trans not in _OPS:
        return None
    factors, pivots = lu_and_piv
    if (
        not is_large_square(factors)
        or type(pivots) is not np.ndarray
        or pivots.shape != (len(factors),)
        or pivots.dtype.kind != "i"
    ):
        return None
    # SciPy does not look at the factors.
    sides = sides_for(factors, b)
    if sides is None or (check_finite and not are_finite(sides)):
        return None
    if is_in_place(b, overwrite_b):
        return checked()
    x = np.empty_like(sides, order="F")
    _core.lu_solve(factors, pivots.astype(np.int64) + 1, trans, sides, x)
    return shaped_like(b, x)


def _cholesky(a: Any, lower: Any, overwrite_a: Any, check_finite: Any, keeps_other_triangle: bool) -> Any:
    if not is_large_square(a) or type(lower) is not bool:
        return None
    if overwrite_a and (IS_BATCHED or a.flags.f_contiguous):
        return _left_to_scipy(check_finite, a)
    if check_finite and not _is_finite_beside(a, lower):
        return None
    factor = copy_of(a, ORDER) if keeps_other_triangle else np.zeros(a.shape, a.dtype, ORDER)
    info = _core.cholesky(factor if keeps_other_triangle else a, lower, factor)
    return factor if info == 0 else _left_to_scipy(check_finite, a)


def cholesky(a: Any, lower: Any, overwrite_a: Any, check_finite: Any) -> Any:
    return _cholesky(a, lower, overwrite_a, check_finite, keeps_other_triangle=False)


def cho_factor(a: Any, lower: Any, overwrite_a: Any, check_finite: Any) -> Any:
    found = _cholesky(a, lower, overwrite_a, check_finite, keeps_other_triangle=not IS_BATCHED)
    return (found, np.array(lower) if IS_BATCHED else lower) if type(found) is np.ndarray else found


def cho_solve(c_and_lower: Any, b: Any, overwrite_b: Any, check_finite: Any) -> Any:
    if not _is_pair(c_and_lower):
        return None
    factor, lower = c_and_lower
    sides = sides_for(factor, b) if is_large_square(factor) else None
    if sides is None or np.shape(lower) != () or lower not in (0, 1):
        return None
    if is_in_place(b, overwrite_b) and factor.flags.f_contiguous:
        return _left_to_scipy(check_finite, factor, sides)
    if check_finite and not _is_finite_beside(factor, bool(lower)):
        return None
    x = np.empty_like(sides, order="F")
    _core.cholesky_solve(factor, bool(lower), sides, x)
    return None if check_finite and not np.isfinite(x[0]).all() else _delivered(b, x, overwrite_b)


def _delivered(b: Array, x: Array, overwrite_b: Any) -> Array:
    if not (is_in_place(b, overwrite_b) and b.dtype == x.dtype and b.flags.writeable):
        return shaped_like(b, x)
    b[...] = shaped_like(b, x)
    return b


def solve_triangular(
    a: Any, b: Any, trans: Any, lower: Any, unit_diagonal: Any, overwrite_b: Any, check_finite: Any
) -> Any:
    sides = sides_for(a, b) if is_large_square(a) else None
    if (
        sides is None
        or type(trans) not in (int, str)
        or trans not in _OPS
        or type(lower) is not bool
        or type(unit_diagonal) is not bool
    ):
        return None
    if is_in_place(b, overwrite_b):
        return _left_to_scipy(check_finite, a, sides)
    if check_finite and not _is_finite_beside(a, lower):
        return None
    if not (unit_diagonal or a.diagonal().all()):
        return _left_to_scipy(check_finite, a, sides)
    x = np.empty_like(sides, order="F")
    _core.solve_triangular(a, lower, unit_diagonal, _OPS[trans], sides, x)
    found_last = x[-1 if lower == (_OPS[trans] == 0) else 0]
    return None if check_finite and not np.isfinite(found_last).all() else shaped_like(b, x)
