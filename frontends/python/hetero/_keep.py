"""Arrays that stay on the devices."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from numpy.typing import NDArray

from . import _core
from ._arrays import as_array

_lock = threading.Lock()
_holders: Counter[int] = Counter()  # by the id of each array that we have made read-only


@contextmanager
def _read_only(array: NDArray[Any]) -> Iterator[None]:
    with _lock, suppress(ValueError):
        if array.flags.writeable:
            array.flags.writeable = True  # raises if it could not be set again
        if array.flags.writeable or id(array) in _holders:
            array.flags.writeable = False
            _holders[id(array)] += 1
    try:
        yield
    finally:
        with _lock:
            _holders[id(array)] -= 1
            if _holders[id(array)] == 0:
                array.flags.writeable = True
            if _holders[id(array)] <= 0:
                del _holders[id(array)]


def _lines_of(array: NDArray[Any]) -> tuple[int, int, int]:
    """The bytes of a line, the number of lines, and the bytes from one to the next."""
    by_rows = array if array.ndim < 2 or array.strides[-1] == array.itemsize else array.T
    line_bytes = by_rows.shape[-1] * array.itemsize if array.ndim > 0 else array.itemsize
    if by_rows.flags.c_contiguous:
        return line_bytes, array.nbytes // max(line_bytes, 1), line_bytes
    if array.ndim == 2 and by_rows.strides[1] == array.itemsize and by_rows.strides[0] >= line_bytes:
        return line_bytes, by_rows.shape[0], by_rows.strides[0]
    raise ValueError("only an array with contiguous rows or columns can be kept: use numpy.ascontiguousarray")


@contextmanager
def keep(array: object) -> Iterator[None]:
    """Within the block, products upload this array, or any part of it, only once.

    The array is read-only meanwhile. It must not be changed through another view of its memory either.
    """
    kept = as_array(array)
    handle = _core.keep(kept.ctypes.data, *_lines_of(kept))
    with _read_only(kept):
        try:
            yield
        finally:
            del handle
