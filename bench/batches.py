#!/usr/bin/env python3
"""Times batches of small products through libhetero's C interface, beside PyTorch's bmm.

It needs NumPy and PyTorch. The contenders take turns, from host memory to host memory, and results are checked.
"""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

BATCHES = ((100000, 16), (20000, 64), (2000, 256), (256, 512), (64, 1024))
ROW_MAJOR, NO_TRANS = 101, 111
ROUNDS = 3
SPIN_SECONDS = 0.2  # for which OpenMP's threads spin, which would slow the next contender

torch = import_module("torch")


class Hetero:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.hetero_last_error.restype = ctypes.c_char_p
        self.context = ctypes.c_void_p()
        self.require(self.library.hetero_context_create(None, ctypes.byref(self.context)))

    def require(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self.library.hetero_last_error().decode())

    def bmm(self, a: NDArray[Any], b: NDArray[Any], c: NDArray[Any]) -> None:
        single = a.dtype == np.float32
        function = self.library.hetero_sgemm_batched if single else self.library.hetero_dgemm_batched
        real = ctypes.c_float if single else ctypes.c_double
        count, n, stride = (ctypes.c_int64(x) for x in (len(a), a.shape[1], a[0].size))
        shape = (ROW_MAJOR, NO_TRANS, NO_TRANS, n, n, n)
        operands = (a.ctypes, n, stride, b.ctypes, n, stride)
        self.require(function(self.context, *shape, real(1), *operands, real(0), c.ctypes, n, stride, count))


def time_turn(multiply: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        multiply()
        times.append(time.perf_counter() - start)
    time.sleep(SPIN_SECONDS)
    return statistics.median(times)


def compare(hetero: Hetero, dtype: Any, count: int, n: int) -> None:
    left, right, result = (torch.rand(count, n, n, dtype=dtype) for _ in range(3))
    a, b, c = left.numpy(), right.numpy(), result.numpy()
    contenders: dict[str, Callable[[], object]] = {
        "hetero": lambda: hetero.bmm(a, b, c),
        "torch on the CPU": lambda: torch.bmm(left, right, out=result),
    }
    if torch.cuda.is_available():
        contenders["torch with copies"] = lambda: result.copy_(torch.bmm(left.cuda(), right.cuda()))
    time_turn(contenders["hetero"], 1)  # its kernel is built in the background
    times: dict[str, list[float]] = {name: [] for name in contenders}
    some = np.linspace(0, count - 1, 5, dtype=int)
    for _ in range(ROUNDS):
        for name, multiply in contenders.items():
            c[some] = np.nan
            times[name].append(time_turn(multiply, 0.2))
            np.testing.assert_allclose(c[some], a[some] @ b[some], rtol=100 * np.finfo(c.dtype).eps)
    medians = {name: statistics.median(each) for name, each in times.items()}
    row = "; ".join(f"{name} {seconds * 1e3:.1f} ms" for name, seconds in medians.items())
    ours = medians.pop("hetero")
    gain = min(medians.values()) / ours
    print(f"{c.dtype} {count} of {n}: {row}; {gain:.2f} times the best peer", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libhetero.so")
    hetero = Hetero(parser.parse_args().library)
    for dtype in torch.float32, torch.float64:
        for count, n in BATCHES:
            compare(hetero, dtype, count, n)


if __name__ == "__main__":
    main()
