"""Finds how NumPy's and SciPy's own LAPACKs deflate, by what they do, so that our vectors get their signs.

Each matrix is the smallest that LAPACK cuts in two, and its halves are coupled by 24 roundoffs. Only a loose
LAPACK neglects that, and then no vector has entries on both sides of the cut.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from . import _core

_ORDER = 26


def _falls_apart(vectors_of: Callable[[Any], Any], cut: int) -> bool:
    matrix = np.diag(np.arange(1.0, _ORDER + 1)) + 24 * _ORDER * 2.0**-53 * np.eye(_ORDER, k=1)
    vectors = _core.unaccelerated(lambda: vectors_of(matrix))
    return not np.logical_and(vectors[cut - 1], vectors[cut]).any()


def is_loose(svd: Callable[[Any], Any]) -> bool:
    return _falls_apart(lambda a: svd(a)[0], _ORDER // 2 + 1)


@cache
def follow_numpy() -> None:
    """It must come before NumPy's loops are replaced, and before ours find any vectors."""
    _core.deflate_loosely(
        eigh=_falls_apart(lambda a: np.linalg.eigh(a, "U")[1], _ORDER // 2), svd=is_loose(np.linalg.svd)
    )
