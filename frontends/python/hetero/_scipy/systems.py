"""The hooks for solve and inv.

SciPy warns of a matrix whose condition number it estimates above 1 / eps. Its estimate takes longer than our
factorisation, so it is made only if a quick bound cannot rule that out.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from .. import _core
from .operands import (
    Array,
    are_finite,
    checked,
    copy_of,
    is_in_place,
    is_large_square,
    shaped_like,
    sides_for,
)

_STRUCTURES = {
    **dict.fromkeys(("gen", "general"), "gen"),
    **dict.fromkeys(("pos", "positive definite"), "pos"),
    **dict.fromkeys(("sym", "symmetric"), "sym"),
    **dict.fromkeys(("her", "hermitian"), "her"),
}
# Other factors give a slightly different estimate, so a matrix this near to a warning is left to SciPy.
_MARGIN = 4
_PROBES = 4


class _Factored(NamedTuple):
    x: Array
    solve: Callable[[Array, Array], object]  # from the first into the second
    reciprocal_condition: Callable[[float], float]  # given the matrix's norm


def _is_hermitian(a: Array) -> bool:
    return np.array_equal(a[0], a[:, 0].conj()) and not a.diagonal().imag.any() and _core.is_hermitian(a)


@np.errstate(invalid="ignore")  # which a signalling NaN raises
def _structures(a: Array, assume_a: Any) -> tuple[str, ...]:
    """Those to try in turn. There are none for a triangle or a narrow band, which SciPy does quickly."""
    if assume_a is not None:
        return (_STRUCTURES[assume_a],) if type(assume_a) is str and assume_a in _STRUCTURES else ()
    if a[0, -1] == 0 or a[-1, 0] == 0:
        narrower, wider = sorted(scipy.linalg.bandwidth(a))
        if narrower == 0 or wider == 1:
            return ()
    if not _is_hermitian(a):
        return ("gen",)
    return ("pos", "her") if (a.diagonal().real > 0).all() else ("her",)


@np.errstate(invalid="ignore")  # likewise
def _may_be_complex_symmetric(a: Array) -> bool:
    return a.dtype.kind == "c" and np.array_equal(a[0], a[:, 0])


def _norm(a: Array, assume_a: Any) -> float:
    """No less than the 1-norm of the matrix that is meant, which may be given by one triangle."""
    return _core.norm(a) + (0 if assume_a in (None, "gen", "general") else _core.norm(a.T))


def _estimate(name: str, factors: Array, *arguments: object, **keywords: object) -> float:
    (routine,) = scipy.linalg.get_lapack_funcs((name,), (factors,))
    by_columns = factors if factors.flags.f_contiguous else copy_of(factors, "F")
    return float(routine(by_columns, *arguments, **keywords)[0])


def _solve_by(structure: str, a: Array, lower: bool, b: Array) -> _Factored | None:
    x, pivots = np.empty_like(b, order="C"), np.empty(len(a), np.int64)
    if structure == "gen":
        lu = np.empty_like(a)
        if _core.solve(a, lu, pivots, b, x) != 0:
            return None
        return _Factored(
            x, lambda *sides: _core.lu_solve(lu, pivots, 0, *sides), lambda norm: _estimate("gecon", lu, norm)
        )
    if structure == "pos":
        factor = np.empty_like(a)
        if _core.cholesky(a, lower, factor) != 0:
            return None
        _core.cholesky_solve(factor, lower, b, x)
        return _Factored(
            x,
            lambda *sides: _core.cholesky_solve(factor, lower, *sides),
            lambda norm: _estimate("pocon", factor, norm, uplo="UL"[lower]),
        )
    hermitian = structure == "her" and a.dtype.kind == "c"
    factors = copy_of(a, "F")
    if _core.ldl(factors, hermitian, lower, pivots) != 0:
        return None

    def solve_with_factors(source: Array, to: Array) -> None:
        _core.copy(to, source)
        _core.ldl_solve(factors, hermitian, lower, pivots, to)

    solve_with_factors(b, x)
    return _Factored(
        x,
        solve_with_factors,
        lambda norm: _estimate("hecon" if hermitian else "sycon", factors, pivots, norm, lower=lower),
    )


def _is_safe(condition: float, a: Array) -> bool:
    return _MARGIN * condition * float(np.finfo(a.dtype).eps) < 1


def _bound_on_condition(norm: float, solved_probes: Array) -> float:
    """In the 1-norm. A Gaussian vector lies within 0.02 of a given hyperplane once in 60 times, and all four do
    once in 15 million."""
    with np.errstate(all="ignore"):
        # The norm comes first, or the squares of a large matrix's solutions would underflow.
        longest = np.linalg.norm(norm * solved_probes.astype("D"), axis=0).max()
    return math.sqrt(len(solved_probes)) * float(longest) / 0.02


def solve(
    a: Any,
    b: Any,
    lower: Any,
    overwrite_a: Any,
    overwrite_b: Any,
    check_finite: Any,
    assume_a: Any,
    transposed: Any,
) -> Any:
    sides = sides_for(a, b) if is_large_square(a) else None
    if sides is None or type(lower) is not bool or (transposed and a.dtype.kind == "c"):
        return None
    structures = _structures(a, assume_a)
    matrix = a.T if transposed and structures == ("gen",) else a
    if not structures or not are_finite(sides):
        return None
    norm = functools.cache(lambda: _norm(matrix, assume_a))
    if is_in_place(a, overwrite_a) or is_in_place(b, overwrite_b):
        return checked() if norm() < np.inf else None
    probes = np.random.default_rng(0).standard_normal((len(a), _PROBES)).astype(a.dtype)
    count = sides.shape[1]
    # Beside a few columns they cost nothing, while joining them to many takes longer than a solve of their own.
    joins = count <= len(a) // 64
    for structure in structures:
        # If Cholesky succeeds, no entry is larger than the diagonal's largest. That spares reading them all.
        is_bounded = structure == "pos" and assume_a is None
        bound = len(a) * float(a.diagonal().real.max()) if is_bounded else norm()
        if bound == np.inf:
            return None
        if found := _solve_by(structure, matrix, lower, np.hstack([sides, probes]) if joins else sides):
            if joins:
                x, solved = found.x[:, :count].copy(), found.x[:, count:]
            else:
                x, solved = found.x, np.empty_like(probes)
                found.solve(probes, solved)
            if (
                _is_safe(_bound_on_condition(bound, solved), a)
                or _is_safe(_bound_on_condition(norm(), solved), a)
                or found.reciprocal_condition(norm()) > _MARGIN * np.finfo(a.dtype).eps
            ):
                return shaped_like(b, x)
            break
    return checked()


def inv(a: Any, overwrite_a: Any, check_finite: Any, assume_a: Any, lower: Any) -> Any:
    if not is_large_square(a) or type(lower) is not bool or assume_a not in (None, "gen", "general", "pos"):
        return None
    structure = next(iter(_structures(a, assume_a)), None)
    # SciPy's inverse of a complex symmetric matrix is exactly symmetric, which one from LU factors is not.
    if structure not in ("gen", "pos") or (
        assume_a is None and structure == "gen" and _may_be_complex_symmetric(a)
    ):
        return None
    norm = _norm(a, assume_a)
    if norm == np.inf:
        return None
    if is_in_place(a, overwrite_a):
        return checked()
    inverse = np.empty_like(a, order="C")
    if structure == "gen":
        info = _core.invert(a, inverse)
    else:
        info = _core.cholesky(a, lower, inverse) or _core.cholesky_invert(inverse, lower)
        _core.mirror_lower_triangle(inverse if lower else inverse.T)
    return inverse if info == 0 and _is_safe(norm * _core.norm(inverse), a) else checked()
