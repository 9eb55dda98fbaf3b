"""Takes the large calls of scipy.linalg, whose own copies and scans on one thread outlast the arithmetic.

Each hook gives a result only where SciPy would give one in silence. Any other call goes on in SciPy's own code,
which then warns or raises as it always does.
"""

import functools
from collections.abc import Callable
from typing import Any

import scipy
import scipy.linalg

from .. import _core
from .._prologues import Prologue
from . import decompositions, factors, systems
from .operands import RELEASE

_KNOWN_RELEASES = ("1.17", "1.18")
_HOOKS: tuple[Callable[..., Any], ...] = (
    systems.solve,
    systems.inv,
    factors.lu_factor,
    factors.lu_solve,
    factors.cholesky,
    factors.cho_factor,
    factors.cho_solve,
    factors.solve_triangular,
    decompositions.qr,
    decompositions.lstsq,
    decompositions.eigh,
    decompositions.svd,
)
_INSTEAD = "so only its calls of BLAS and LAPACK are seen"


def _or_nothing(hook: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(hook)
    def guarded(*arguments: object) -> Any:
        try:
            return hook(*arguments)
        except (_core.Declined, MemoryError):
            return None

    return guarded


@functools.cache
def prologues() -> tuple[list[Prologue], dict[str, str]]:
    """With them comes what is left alone, and why."""
    if RELEASE not in _KNOWN_RELEASES:
        return [], {"scipy.linalg": f"libhetero does not know release {scipy.__version__}, {_INSTEAD}"}
    found, left = [], {}
    for hook in _HOOKS:
        try:
            found.append(Prologue(getattr(scipy.linalg, hook.__name__), _or_nothing(hook)))
        except (AttributeError, LookupError) as error:
            left[f"scipy.linalg.{hook.__name__}"] = f"{error}, {_INSTEAD}"
    return found, left
