"""libhetero's ufuncs, called by the conventions of numpy.linalg."""

import contextlib
import threading
from typing import Any, NoReturn

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from . import _core
from ._arrays import as_array

# NumPy is quicker for these, and its rounding decides whether a textbook's example is singular.
TINY = 8

UFUNCS = _core.make_ufuncs()


def call(ufunc: np.ufunc, *operands: NDArray[Any], **keywords: Any) -> Any:
    _core.expect_loop(threading.current_thread() is threading.main_thread())
    try:
        return ufunc(*operands, **keywords)
    finally:
        _core.raise_from_loop()


def as_matrices(a: object) -> NDArray[Any]:
    array = np.asarray(as_array(a))
    if array.ndim < 2:
        raise LinAlgError(f"a {array.ndim}-dimensional array is no matrix")
    return array


def square(a: object) -> NDArray[Any]:
    array = as_matrices(a)
    if array.shape[-1] != array.shape[-2]:
        raise LinAlgError(f"the last two dimensions must be equal, but the shape is {array.shape}")
    return array


def result_type(*arrays: NDArray[Any]) -> np.dtype[Any]:
    for array in arrays:
        if array.dtype.kind in "fc" and array.dtype.char not in "fdFD":
            raise TypeError(f"{array.dtype} is not supported, here or in numpy.linalg")
    return np.result_type(*(array.dtype.char if array.dtype.kind in "fc" else "d" for array in arrays))


def failing_as(failure: str) -> np.errstate:
    """Raises that error for the invalid flag, and ignores the others."""

    def fail(*_: object) -> NoReturn:
        raise LinAlgError(failure)

    return np.errstate(all="ignore", invalid="call", call=fail)


def in_double(ufunc: np.ufunc, failure: str | None, *arrays: NDArray[Any]) -> Any:
    """Computes in double precision and rounds the result, as numpy.linalg does.

    Without a `failure`, the flags are the caller's to see.
    """
    dtype = result_type(*arrays)
    signature = (np.result_type(dtype, "d"),) * len(arrays) + (None,) * ufunc.nout
    with failing_as(failure) if failure else contextlib.nullcontext():
        result = call(ufunc, *arrays, signature=signature)
    return rounded(result, dtype) if ufunc.nout == 1 else tuple(rounded(each, dtype) for each in result)


def rounded(result: Any, dtype: np.dtype[Any]) -> Any:
    """To that precision. A real result stays real."""
    return result.astype(dtype if result.dtype.kind == "c" else np.finfo(dtype).dtype, copy=False)


def wrapped_like(given: object, result: Any) -> Any:
    return given.__array_wrap__(result) if isinstance(given, np.ndarray) else result
