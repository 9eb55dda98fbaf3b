"""The hooks for qr, lstsq, eigh and svd."""

import inspect
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg

from .. import _core
from .._deflation import is_loose
from .._prologues import Arguments
from .operands import (
    IS_BATCHED,
    ORDER,
    Array,
    are_finite,
    copy_of,
    is_in_place,
    is_large,
    is_large_square,
    is_plain,
    shaped_like,
    sides_for,
)


def _is_worth_it(a: Any) -> bool:
    """A very thin matrix takes too little arithmetic to gain."""
    return is_large(a) and (4 * a.size * min(a.shape) >= _core.LARGE_FLOPS or _core.split_is_fixed())


def _values_for(a: Array) -> Array:
    return np.empty(min(a.shape), a.real.dtype)


@cache
def _deflates_loosely() -> bool:
    """Its LAPACK need not be NumPy's."""
    return is_loose(scipy.linalg.lapack.dgesdd)


def qr(a: Any, overwrite_a: Any, lwork: Any, mode: Any, pivoting: Any, check_finite: Any) -> Any:
    if not _is_worth_it(a):
        return None
    # SciPy checks a size that it is given, or warns of it.
    has_lwork = lwork is not inspect.signature(scipy.linalg.qr).parameters["lwork"].default
    if (
        has_lwork
        or is_in_place(a, overwrite_a)
        or pivoting
        or mode not in ("full", "qr", "r", "economic")
        or (check_finite and not are_finite(a))
    ):
        return None
    (m, n), shorter = a.shape, min(a.shape)
    inner = shorter if mode == "economic" else m
    q, r = np.empty((m, 0 if mode == "r" else inner), a.dtype, ORDER), np.zeros((inner, n), a.dtype)
    _core.qr(a, q, r[:shorter])
    return (r,) if mode == "r" else (q, r)


def svd(
    a: Any, full_matrices: Any, compute_uv: Any, overwrite_a: Any, check_finite: Any, lapack_driver: Any
) -> Any:
    if not _is_worth_it(a) or lapack_driver != "gesdd":
        return None
    (m, n), values = a.shape, _values_for(a)
    cols, rows = (0, 0) if not compute_uv else (m, n) if full_matrices else (len(values), len(values))
    if max(m * cols, n * rows) > np.iinfo(np.int32).max:  # which SciPy refuses
        return None
    u, vh = np.empty((m, cols), a.dtype, ORDER), np.empty((rows, n), a.dtype, ORDER)
    # It finds a matrix that is not finite by itself.
    if _core.svd(a, u, values, vh, _deflates_loosely()) != 0:
        return None
    return (u, values, vh) if compute_uv else values


def lstsq(
    a: Any, b: Any, cond: Any, overwrite_a: Any, overwrite_b: Any, check_finite: Any, lapack_driver: Any
) -> Any:
    sides = sides_for(a, b) if _is_worth_it(a) else None
    driver = scipy.linalg.lstsq.default_lapack_driver if lapack_driver is None else lapack_driver
    if (
        sides is None
        or driver != "gelsd"
        or not isinstance(cond, float | int | np.floating | None)
        or not are_finite(sides)
    ):
        return None
    (m, n), values = a.shape, _values_for(a)
    room = np.zeros((max(m, n), sides.shape[1]), a.dtype, ORDER)
    room[:m] = sides
    rank = _core.least_squares(a, room, values, float(np.finfo(a.dtype).eps if cond is None else cond))
    if rank < 0:
        return None
    x, rest = shaped_like(b, room)[:n], shaped_like(b, room)[n:]
    if m <= n or (rank < n and not IS_BATCHED):
        residuals = np.zeros(0, a.dtype)
    elif IS_BATCHED:
        residuals = np.asarray(np.sum(rest * rest.conj(), axis=0))
        residuals[...] = residuals if rank == n else np.nan
    else:
        residuals = np.sum(abs(rest) ** 2, axis=0)
    return x, residuals, np.int64(rank) if IS_BATCHED else rank, values


def eigh(
    a: Any,
    b: Any,
    lower: Any,
    eigvals_only: Any,
    overwrite_a: Any,
    overwrite_b: Any,
    type: Any,
    check_finite: Any,
    subset_by_index: Any,
    subset_by_value: Any,
    driver: Any,
) -> Any:
    """Its many forms stay SciPy's, and reach the drop-in. Only the scans and the copies are ours."""
    if not is_large_square(a) or not (b is None or is_plain(b)):
        return None
    given = {"a": (a, overwrite_a)} | ({} if b is None else {"b": (b, overwrite_b)})
    if check_finite and not are_finite(*(matrix for matrix, _ in given.values())):
        return None
    changed = Arguments(check_finite=False)
    for name, (matrix, overwrite) in given.items():
        if not is_in_place(matrix, overwrite):
            changed |= {name: copy_of(matrix, "F"), f"overwrite_{name}": True}
    return changed
