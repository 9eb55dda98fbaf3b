"""numpy.linalg's decompositions, computed by libhetero."""

from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ._arrays import as_array
from ._deflation import follow_numpy
from ._ufuncs import (
    TINY,
    UFUNCS,
    as_matrices,
    call,
    failing_as,
    in_double,
    result_type,
    rounded,
    square,
    wrapped_like,
)

follow_numpy()


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


class QRResult(NamedTuple):
    Q: Any
    R: Any


def qr(a: object, mode: str = "reduced") -> Any:
    """Returns Q and R, as `numpy.linalg.qr` does. The modes are "reduced", "complete", "r" and "raw"."""
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"the mode is {mode!r}: use 'reduced', 'complete', 'r' or 'raw'")
    matrix = as_matrices(a)
    *stack, m, n = matrix.shape
    order = min(m, n)
    dtype = result_type(matrix)
    double = np.result_type(dtype, "d")
    if order == 0 or max(m, n) <= TINY:
        found = np.linalg.qr(a if isinstance(a, np.ndarray) else matrix, mode)  # type: ignore[call-overload]
        return QRResult(*found) if mode in ("reduced", "complete") else found

    def finished(array: Any) -> Any:
        return wrapped_like(a, array.astype(dtype, copy=False))

    def fill(ufunc: str, *outputs: Any) -> None:
        with np.errstate(all="ignore"):
            call(UFUNCS[ufunc], matrix, out=outputs, signature=(double,) * 3)

    if mode == "raw":
        factors, tau = np.empty(matrix.shape, double), np.empty((*stack, order), double)
        fill("raw_qr", factors, tau)
        return finished(factors.mT), tau.astype(dtype, copy=False)
    inner = m if mode == "complete" else order
    q, r = np.empty((*stack, m, 0 if mode == "r" else inner), double), np.zeros((*stack, inner, n), double)
    fill("explicit_qr", q, r)
    return finished(r) if mode == "r" else QRResult(finished(q), finished(r))


def _require_finite(matrix: Any, failure: str) -> None:
    """NumPy may hang otherwise, or give a finite answer."""
    if not np.isfinite(matrix).all():
        raise LinAlgError(failure)


def _diagonalise(name: str, a: object, uplo: str) -> Any:
    if uplo.upper() not in ("L", "U"):
        raise ValueError(f"UPLO is {uplo!r}: use 'L' or 'U'")
    matrix, is_lower = square(a), uplo.upper() == "L"
    failure = "Eigenvalues did not converge: the matrix is not finite"
    if matrix.shape[-1] <= TINY:
        _require_finite(np.tril(matrix) if is_lower else np.triu(matrix), failure)
        return getattr(np.linalg, name)(matrix, uplo)
    return in_double(UFUNCS[f"{name}_{'lo' if is_lower else 'up'}"], failure, matrix)


def eigh(a: object, UPLO: str = "L") -> EighResult:
    """Returns the rising eigenvalues and the eigenvectors of a Hermitian matrix, as `numpy.linalg.eigh` does.

    It reads only that triangle. Raises `numpy.linalg.LinAlgError` if `a` is not square or not finite.
    """
    values, vectors = _diagonalise("eigh", a, UPLO)
    return EighResult(values, wrapped_like(a, vectors))


def eigvalsh(a: object, UPLO: str = "L") -> Any:
    """Returns the eigenvalues that `eigh` does."""
    return _diagonalise("eigvalsh", a, UPLO)


def _hermitian_svd(a: object, compute_uv: bool) -> Any:
    if not compute_uv:
        return np.sort(abs(eigvalsh(a)))[..., ::-1]
    values, vectors = eigh(np.asarray(as_array(a)))
    order = np.argsort(abs(values))[..., ::-1]
    values = np.take_along_axis(values, order, -1)
    u = np.take_along_axis(vectors, order[..., None, :], -1)
    vh = np.where(values[..., None, :] < 0, -u, u).mT.conj()
    return SVDResult(wrapped_like(a, u), abs(values), wrapped_like(a, vh))


def svd(a: object, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    """Returns U, the falling singular values and Vh, or the values alone, as `numpy.linalg.svd` does.

    Raises `numpy.linalg.LinAlgError` if `a` is not finite.
    """
    if hermitian:
        return _hermitian_svd(a, compute_uv)
    matrix = as_matrices(a)
    *stack, m, n = matrix.shape
    order = min(m, n)
    dtype = result_type(matrix)
    double = np.result_type(dtype, "d")
    failure = "SVD did not converge: the matrix is not finite"
    outputs = [np.empty((*stack, order))]
    if max(m, n) <= TINY:
        _require_finite(matrix, failure)
        outputs = [*np.linalg.svd(matrix, full_matrices)] if compute_uv else [np.linalg.svdvals(matrix)]
    else:
        if compute_uv:
            cols, rows = (m, n) if full_matrices else (order, order)
            outputs = [np.empty((*stack, m, cols), double), *outputs, np.empty((*stack, rows, n), double)]
        ufunc = UFUNCS["svd" if not compute_uv else "svd_f" if full_matrices else "svd_s"]
        with failing_as(failure):
            call(ufunc, matrix, out=tuple(outputs), signature=(double, *(each.dtype for each in outputs)))
    if not compute_uv:
        return rounded(outputs[0], dtype)
    u, values, vh = (rounded(each, dtype) for each in outputs)
    return SVDResult(wrapped_like(a, u), values, wrapped_like(a, vh))


def lstsq(a: object, b: object, rcond: float | None = None) -> tuple[Any, Any, Any, Any]:
    """Returns the shortest x that brings `a @ x` nearest to `b`, as `numpy.linalg.lstsq` does.

    With it come the squared norms of the residuals, the rank and the singular values. Those up to `rcond` times
    the largest count as zero. Raises `numpy.linalg.LinAlgError` if the sizes do not fit, or `a` is not finite.
    """
    matrix, given = as_matrices(a), np.asarray(as_array(b))
    if matrix.ndim != 2 or given.ndim not in (1, 2) or len(given) != len(matrix):
        raise LinAlgError(
            f"a must be a matrix with as many rows as b, but the shapes are {matrix.shape} and {given.shape}"
        )
    m, n = matrix.shape
    sides = given[:, None] if given.ndim == 1 else given
    dtype = result_type(matrix, sides)
    double = np.result_type(dtype, "d")
    failure = "SVD did not converge in Linear Least Squares: the matrix is not finite"
    if max(m, n) <= TINY:
        _require_finite(matrix, failure)
        return np.linalg.lstsq(matrix, b if isinstance(b, np.ndarray) else given, rcond)
    cutoff = np.finfo(double).eps * max(m, n) if rcond is None else rcond
    outputs = (
        np.empty((n, sides.shape[1]), double),
        np.empty(sides.shape[1]),
        np.empty((), "i"),
        np.empty(min(m, n)),
    )
    with failing_as(failure):
        types = (double, double, "d", *(each.dtype for each in outputs))
        call(UFUNCS["lstsq"], matrix, sides, np.asarray(cutoff, "d"), out=outputs, signature=types)
    x, squares, rank, values = outputs
    squares = squares if rank == n and m > n else squares[:0]
    x = x[:, 0] if given.ndim == 1 else x
    return (
        wrapped_like(b, rounded(x, dtype)),
        wrapped_like(b, rounded(squares, dtype)),
        rank[()],
        rounded(values, dtype),
    )
