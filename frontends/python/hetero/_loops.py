"""Replaces those of NumPy's loops that do what libhetero's do.

These ufuncs, and how they tell of a singular matrix, are no part of NumPy's interface. So each is tried on small
matrices first, whatever the version.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._deflation import follow_numpy


class _Trial(NamedTuple):
    operands: tuple[Any, ...]
    results: tuple[Any, ...]
    is_invalid: bool = False


class _Loop(NamedTuple):
    function: str  # the public one that uses it, under numpy
    ufunc: str
    types: str
    trials: Callable[[complex], Iterator[_Trial]]  # given 1, or i for a complex type
    keywords: tuple[tuple[str, object], ...] = ()


_ZEROS = [[0, 0], [0, 0]]
_NANS = [[np.nan, np.nan], [np.nan, np.nan]]


def _matmul(u: complex) -> Iterator[_Trial]:
    yield _Trial(([[1, 2 * u], [0, 3]], [[4, 0], [5, u]]), ([[4 + 10 * u, 2 * u * u], [15, 3 * u]],))


def _solve(u: complex) -> Iterator[_Trial]:
    yield _Trial(([[2, u], [0, 4]], [[2 + u, 6], [4, 0]]), ([[1, 3], [1, 0]],))
    yield _Trial((_ZEROS, _ZEROS), (_NANS,), True)


def _solve_vector(u: complex) -> Iterator[_Trial]:
    yield _Trial(([[2, u], [0, 4]], [6 + u, 4]), ([3, 1],))
    yield _Trial((_ZEROS, _ZEROS[0]), (_NANS[0],), True)


def _inv(u: complex) -> Iterator[_Trial]:
    yield _Trial(([[2, u], [0, 4]],), ([[1 / 2, -u / 8], [0, 1 / 4]],))
    yield _Trial((_ZEROS,), (_NANS,), True)


def _cholesky_lower(u: complex) -> Iterator[_Trial]:
    yield _Trial(([[4, 9], [2 * u, 5]],), ([[2, 0], [u, 2]],))
    yield _Trial((_ZEROS,), (_NANS,), True)


def _cholesky_upper(u: complex) -> Iterator[_Trial]:
    yield _Trial(([[4, 2 * u], [9, 5]],), ([[2, u], [0, 2]],))
    yield _Trial((_ZEROS,), (_NANS,), True)


def _det(u: complex) -> Iterator[_Trial]:
    yield _Trial(([[0, u], [2, 3]],), (-2 * u,))
    yield _Trial((_ZEROS,), (0,))


def _slogdet(u: complex) -> Iterator[_Trial]:
    yield _Trial(([[0, u], [2, 3]],), (-u, np.log(2)))
    yield _Trial((_ZEROS,), (0, -np.inf))


# Its vectors are unit ones in a cyclic order, which tells rows from columns and needs no choice of signs.
_DIAGONAL = np.diag([3, 1, 2])
_RISING = np.eye(3)[:, [1, 2, 0]]


def _eigh(
    other_triangle: Callable[[Any, int], Any], side: int, outputs: int
) -> Callable[[complex], Iterator[_Trial]]:
    def trials(u: complex) -> Iterator[_Trial]:
        yield _Trial((_DIAGONAL + other_triangle(np.full((3, 3), u), side),), ([1, 2, 3], _RISING)[:outputs])

    return trials


def _singular_values(u: complex) -> Iterator[_Trial]:
    yield _Trial(([[0, 3, 0], [4 * u, 0, 0]],), ([4, 3],))


def _svd(cols: int) -> Callable[[complex], Iterator[_Trial]]:
    def trials(_: complex) -> Iterator[_Trial]:
        falling = [1, 2, 0]
        a = np.vstack([np.diag([1, 3, 2]), np.zeros(3)])
        yield _Trial((a,), (np.eye(4)[:, [*falling, 3][:cols]], [3, 2, 1], np.eye(3)[falling]))

    return trials


def _lstsq(u: complex) -> Iterator[_Trial]:
    a, b = [[2, 0], [0, 1], [0, 0]], [[4 * u], [3], [5]]
    yield _Trial((a, b, np.float64(0.1)), ([[2 * u], [3]], [25], 2, [2, 1]))
    yield _Trial((a, b, np.float64(0.6)), ([[2 * u], [0]], [np.nan], 1, [2, 1]))


_LOOPS = (
    _Loop("matmul", "matmul", "efdFD", _matmul),
    _Loop("linalg.solve", "solve", "dD", _solve),
    _Loop("linalg.solve", "solve1", "dD", _solve_vector),
    _Loop("linalg.inv", "inv", "dD", _inv),
    _Loop("linalg.cholesky", "cholesky_lo", "dD", _cholesky_lower),
    _Loop("linalg.cholesky", "cholesky_up", "dD", _cholesky_upper, (("upper", True),)),
    _Loop("linalg.det", "det", "dD", _det),
    _Loop("linalg.slogdet", "slogdet", "dD", _slogdet),
    _Loop("linalg.eigh", "eigh_lo", "dD", _eigh(np.triu, 1, 2)),
    _Loop("linalg.eigh", "eigh_up", "dD", _eigh(np.tril, -1, 2), (("UPLO", "U"),)),
    _Loop("linalg.eigvalsh", "eigvalsh_lo", "dD", _eigh(np.triu, 1, 1)),
    _Loop("linalg.eigvalsh", "eigvalsh_up", "dD", _eigh(np.tril, -1, 1), (("UPLO", "U"),)),
    _Loop("linalg.svd", "svd", "dD", _singular_values, (("compute_uv", False),)),
    _Loop("linalg.svd", "svd_s", "dD", _svd(3), (("full_matrices", False),)),
    _Loop("linalg.svd", "svd_f", "dD", _svd(4)),
    _Loop("linalg.lstsq", "lstsq", "dD", _lstsq),
)


def _trials_of(loop: _Loop, dtype: str) -> Iterator[_Trial]:
    for trial in loop.trials(1j if dtype.isupper() else 1):
        yield trial._replace(
            operands=tuple(each if np.isscalar(each) else np.array(each, dtype) for each in trial.operands)
        )


def _passes(ufunc: np.ufunc, trial: _Trial) -> bool:
    errors = []
    with np.errstate(all="ignore", invalid="call", call=lambda error, _: errors.append(error)):
        found = ufunc(*trial.operands)
    return bool(errors) == trial.is_invalid and all(
        np.allclose(ours, theirs, equal_nan=True)
        for ours, theirs in zip(trial.results, found if ufunc.nout > 1 else [found], strict=True)
    )


def _replace_if_alike(loop: _Loop) -> np.ufunc | None:
    """Returns the ufunc, if its loops are now ours."""
    try:
        ufunc: np.ufunc = getattr(
            np if loop.ufunc == "matmul" else vars(np.linalg)["_umath_linalg"], loop.ufunc
        )
        if not all(_passes(ufunc, trial) for dtype in loop.types for trial in _trials_of(loop, dtype)):
            return None
    except Exception:  # noqa: BLE001 - whatever it raises, it is not the ufunc that we know
        return None
    return ufunc if _core.replace_loops(ufunc) else None


def _is_reached(loop: _Loop) -> bool:
    function = partial(attrgetter(loop.function)(np), **dict(loop.keywords))
    return all(
        _core.reaches_our_loop(partial(function, *next(_trials_of(loop, dtype)).operands))
        for dtype in loop.types
    )


@cache
def _replace_for_the_first_time() -> tuple[list[np.ufunc], list[str]]:
    follow_numpy()
    ufuncs, left = [], []
    for loop in _LOOPS:
        ufunc = _replace_if_alike(loop)
        if ufunc is not None:
            ufuncs.append(ufunc)
        if ufunc is None or not _is_reached(loop):
            left.append(f"numpy.{loop.function}")
    return ufuncs, list(dict.fromkeys(left))


def replace_loops() -> list[str]:
    """Returns the names of the functions that keep NumPy's own."""
    ufuncs, left = _replace_for_the_first_time()
    for ufunc in ufuncs:
        _core.replace_loops(ufunc)
    return left
