"""NumPy's matmul and numpy.linalg's solvers, computed by libhetero."""

from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from ._arrays import as_array
from ._ufuncs import TINY, UFUNCS, call, in_double, square, wrapped_like


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def _is_bfloat16(array: NDArray[Any]) -> bool:
    return array.dtype.type.__name__ == "bfloat16" and array.dtype.isnative


def matmul(a: object, b: object, out: object = None) -> Any:
    """Returns `a @ b`, as `numpy.matmul` does.

    A float16 product is summed in float32 and rounded once. One of ml_dtypes' bfloat16 is a float32, as in
    NumPy. Integers and other types go to NumPy.
    """
    left, right = as_array(a), as_array(b)
    target = None if out is None else as_array(out)
    if target is not None and target is not out and target.flags.owndata:
        raise TypeError(f"out must be an array, not a {type(out).__name__}")
    if _is_bfloat16(left) and _is_bfloat16(right):
        result = call(UFUNCS["bfloat16_matmul"], left.view(np.uint16), right.view(np.uint16), out=target)
    else:
        is_numeric = left.dtype.kind in "biufc" and right.dtype.kind in "biufc"
        is_ours = is_numeric and np.result_type(left, right).char in "efdFD"
        result = call(UFUNCS["matmul"] if is_ours else np.matmul, left, right, out=target)
    return result if out is None else out


def solve(a: object, b: object) -> Any:
    """Returns the x for which `a @ x == b`, as `numpy.linalg.solve` does.

    Raises `numpy.linalg.LinAlgError` if `a` is singular or not square.
    """
    matrix, right = square(a), np.asarray(as_array(b))
    if matrix.shape[-1] <= TINY:
        return wrapped_like(b, np.linalg.solve(matrix, right))
    ufunc = UFUNCS["solve1"] if right.ndim == 1 else UFUNCS["solve"]
    return wrapped_like(b, in_double(ufunc, "Singular matrix", matrix, right))


def inv(a: object) -> Any:
    """Returns the inverse, as `numpy.linalg.inv` does.

    Raises `numpy.linalg.LinAlgError` if `a` is singular or not square.
    """
    matrix = square(a)
    if matrix.shape[-1] <= TINY:
        return wrapped_like(a, np.linalg.inv(matrix))
    return wrapped_like(a, in_double(UFUNCS["inv"], "Singular matrix", matrix))


def cholesky(a: object, /, *, upper: bool = False) -> Any:
    """Returns the lower or upper Cholesky factor, from that triangle of `a`, as `numpy.linalg.cholesky` does.

    Raises `numpy.linalg.LinAlgError` if `a` is not square or not positive definite, which a NaN makes it.
    """
    matrix = square(a)
    failure = "Matrix is not positive definite"
    if matrix.shape[-1] <= TINY:
        factor = np.linalg.cholesky(matrix, upper=upper)
        # Not every LAPACK takes a NaN for a bad pivot.
        if np.isnan(factor.diagonal(0, -2, -1)).any():
            raise LinAlgError(failure)
        return wrapped_like(a, factor)
    ufunc = UFUNCS["cholesky_up"] if upper else UFUNCS["cholesky_lo"]
    return wrapped_like(a, in_double(ufunc, failure, matrix))


def det(a: object) -> Any:
    """Returns the determinant, as `numpy.linalg.det` does. That of a large matrix overflows: see `slogdet`."""
    matrix = square(a)
    return np.linalg.det(matrix) if matrix.shape[-1] <= TINY else in_double(UFUNCS["det"], None, matrix)


def slogdet(a: object) -> SlogdetResult:
    """Returns the determinant's sign and the logarithm of its magnitude, as `numpy.linalg.slogdet` does."""
    matrix = square(a)
    if matrix.shape[-1] <= TINY:
        return SlogdetResult(*np.linalg.slogdet(matrix))
    return SlogdetResult(*in_double(UFUNCS["slogdet"], None, matrix))
