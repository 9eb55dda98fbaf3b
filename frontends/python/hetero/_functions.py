"""NumPy's matmul and numpy.linalg's solvers, computed by libhetero."""

import contextlib
import threading
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from . import _core
from ._arrays import as_array

# NumPy is quicker for these, and its rounding decides whether a textbook's example is singular.
_TINY = 8

_UFUNCS = _core.make_ufuncs()


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def _call(ufunc: np.ufunc, *operands: NDArray[Any], **keywords: Any) -> Any:
    _core.expect_loop(threading.current_thread() is threading.main_thread())
    try:
        return ufunc(*operands, **keywords)
    finally:
        _core.raise_from_loop()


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
        result = _call(_UFUNCS["bfloat16_matmul"], left.view(np.uint16), right.view(np.uint16), out=target)
    else:
        is_numeric = left.dtype.kind in "biufc" and right.dtype.kind in "biufc"
        is_ours = is_numeric and np.result_type(left, right).char in "efdFD"
        result = _call(_UFUNCS["matmul"] if is_ours else np.matmul, left, right, out=target)
    return result if out is None else out


def _square(a: object) -> NDArray[Any]:
    array = np.asarray(as_array(a))
    if array.ndim < 2:
        raise LinAlgError(f"a {array.ndim}-dimensional array is no matrix")
    if array.shape[-1] != array.shape[-2]:
        raise LinAlgError(f"the last two dimensions must be equal, but the shape is {array.shape}")
    return array


def _result_type(*arrays: NDArray[Any]) -> np.dtype[Any]:
    for array in arrays:
        if array.dtype.kind in "fc" and array.dtype.char not in "fdFD":
            raise TypeError(f"{array.dtype} is not supported, here or in numpy.linalg")
    return np.result_type(*(array.dtype.char if array.dtype.kind in "fc" else "d" for array in arrays))


def _in_double(ufunc: np.ufunc, failure: str | None, *arrays: NDArray[Any]) -> Any:
    """Computes in double precision and rounds the result, as numpy.linalg does.

    `failure` is the error that the invalid flag stands for. Without one, the flags are the caller's to see.
    """

    def fail(*_: object) -> NoReturn:
        raise LinAlgError(failure)

    dtype = _result_type(*arrays)
    signature = (np.result_type(dtype, "d"),) * len(arrays) + (None,) * ufunc.nout
    with np.errstate(all="ignore", invalid="call", call=fail) if failure else contextlib.nullcontext():
        result = _call(ufunc, *arrays, signature=signature)
    if ufunc.nout == 1:
        return result.astype(dtype, copy=False)
    return result[0].astype(dtype, copy=False), result[1].astype(np.finfo(dtype).dtype, copy=False)


def _wrapped_like(given: object, result: Any) -> Any:
    return given.__array_wrap__(result) if isinstance(given, np.ndarray) else result


def solve(a: object, b: object) -> Any:
    """Returns the x for which `a @ x == b`, as `numpy.linalg.solve` does.

    Raises `numpy.linalg.LinAlgError` if `a` is singular or not square.
    """
    matrix, right = _square(a), np.asarray(as_array(b))
    if matrix.shape[-1] <= _TINY:
        return _wrapped_like(b, np.linalg.solve(matrix, right))
    ufunc = _UFUNCS["solve1"] if right.ndim == 1 else _UFUNCS["solve"]
    return _wrapped_like(b, _in_double(ufunc, "Singular matrix", matrix, right))


def inv(a: object) -> Any:
    """Returns the inverse, as `numpy.linalg.inv` does.

    Raises `numpy.linalg.LinAlgError` if `a` is singular or not square.
    """
    matrix = _square(a)
    if matrix.shape[-1] <= _TINY:
        return _wrapped_like(a, np.linalg.inv(matrix))
    return _wrapped_like(a, _in_double(_UFUNCS["inv"], "Singular matrix", matrix))


def cholesky(a: object, /, *, upper: bool = False) -> Any:
    """Returns the lower or upper Cholesky factor, from that triangle of `a`, as `numpy.linalg.cholesky` does.

    Raises `numpy.linalg.LinAlgError` if `a` is not square or not positive definite, which a NaN makes it.
    """
    matrix = _square(a)
    failure = "Matrix is not positive definite"
    if matrix.shape[-1] <= _TINY:
        factor = np.linalg.cholesky(matrix, upper=upper)
        # Not every LAPACK takes a NaN for a bad pivot.
        if np.isnan(factor.diagonal(0, -2, -1)).any():
            raise LinAlgError(failure)
        return _wrapped_like(a, factor)
    ufunc = _UFUNCS["cholesky_up"] if upper else _UFUNCS["cholesky_lo"]
    return _wrapped_like(a, _in_double(ufunc, failure, matrix))


def det(a: object) -> Any:
    """Returns the determinant, as `numpy.linalg.det` does. That of a large matrix overflows: see `slogdet`."""
    matrix = _square(a)
    return np.linalg.det(matrix) if matrix.shape[-1] <= _TINY else _in_double(_UFUNCS["det"], None, matrix)


def slogdet(a: object) -> SlogdetResult:
    """Returns the determinant's sign and the logarithm of its magnitude, as `numpy.linalg.slogdet` does."""
    matrix = _square(a)
    if matrix.shape[-1] <= _TINY:
        return SlogdetResult(*np.linalg.slogdet(matrix))
    return SlogdetResult(*_in_double(_UFUNCS["slogdet"], None, matrix))
