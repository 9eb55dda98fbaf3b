"""numpy.linalg's decompositions, computed by libhetero."""

from typing import Any, NamedTuple

import numpy as np

from ._ufuncs import TINY, UFUNCS, as_matrices, call, result_type, wrapped_like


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
