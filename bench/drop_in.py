#!/usr/bin/env python3
"""Times unchanged programs with and without libhetero_blas.so, and with NVBLAS, in double precision.

It needs NumPy. Each contender is a process of its own; they take turns, and every result is checked.
"""

import argparse
import ctypes
import ctypes.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Timer = Callable[[int, float], float]  # (size, seconds to spend) -> mean seconds of a call

SIZES = (8, 16, 32, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096)
THREADED_SIZE = 64  # above it, OpenBLAS wakes its threads
SPIN_SECONDS = 0.15  # for which they then spin


def call_dgemm(a: Matrix, b: Matrix) -> Callable[[], Matrix]:
    """As a Fortran program would: the first dgemm_ in the process, into a C that already exists."""
    ctypes.CDLL("libopenblas.so.0", ctypes.RTLD_GLOBAL)
    dgemm = ctypes.CDLL(None).dgemm_
    c = np.full_like(a, np.nan)
    n, one, zero = (ctypes.byref(x) for x in (ctypes.c_int(len(a)), ctypes.c_double(1), ctypes.c_double(0)))

    def multiply() -> Matrix:
        dgemm(b"N", b"N", n, n, n, one, b.ctypes, n, a.ctypes, n, zero, c.ctypes, n)  # C' = B' A'
        return c

    return multiply


def serve(program: str) -> None:
    """Answers each line "size seconds" with the mean time of a call, trials of the other route included."""
    random = np.random.default_rng(1)
    cores = os.sched_getaffinity(0)

    @lru_cache(maxsize=1)
    def prepare(n: int) -> tuple[Matrix, Matrix, Callable[[], Matrix]]:
        a, b = random.random((n, n)), random.random((n, n))
        return a, b, call_dgemm(a, b) if program == "dgemm_" else lambda: a @ b

    for line in sys.stdin:
        n, budget = int(line.split()[0]), float(line.split()[1])
        a, b, multiply = prepare(n)
        batch = 100 if n <= THREADED_SIZE else 1
        # Cores differ by more than the preload costs, so small calls all run on the same one.
        os.sched_setaffinity(0, {min(cores)} if n <= THREADED_SIZE else cores)
        calls, seconds, start = 0, 0.0, time.perf_counter()
        while calls == 0 or seconds < budget:
            for _ in range(batch):
                c = multiply()
            calls, seconds = calls + batch, time.perf_counter() - start
        rows, cols = random.integers(n, size=(2, 200))
        np.testing.assert_allclose(c[rows, cols], (a[rows] * b[:, cols].T).sum(axis=1), rtol=1e-11)
        del c
        print("seconds", seconds / calls, flush=True)


@contextmanager
def contender(program: str, **environment: str) -> Iterator[Timer]:
    command = [sys.executable, __file__, "--serve", program]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=os.environ | environment) as child:

        def timer(n: int, budget: float) -> float:
            assert child.stdin is not None and child.stdout is not None
            print(n, budget, file=child.stdin, flush=True)
            for line in child.stdout:
                if line.startswith("seconds "):  # NVBLAS prints too
                    time.sleep(SPIN_SECONDS if n > THREADED_SIZE else 0)
                    return float(line.split()[1])
            sys.exit(f"{program} with {environment} failed at n = {n}")

        yield timer


def time_large(name: str, timer: Timer, n: int) -> float:
    first = timer(n, 0)
    later = timer(n, 0.5)
    if later < 0.5:  # a fast contender can afford to settle
        later = min(later, timer(n, 0.5))
    print(f"  {name:<24} first call {first:7.3f} s, later {later:7.3f} s, {2e-9 * n**3 / later:7.0f} GFLOP/s")
    return later


def compare_numpy(library: str, largest: int) -> None:
    with contender("numpy") as plain, contender("numpy", LD_PRELOAD=library) as preloaded:
        print(f"a @ b in NumPy {np.__version__}, n = {largest}")
        gain = time_large("its own BLAS", plain, largest) / time_large("libhetero_blas", preloaded, largest)
        print(
            f"  {gain:.1f}x faster\n{'n':>6} {'own, us':>12} {'preload, us':>12} {'difference':>12} speed-up"
        )
        for n in (n for n in SIZES if n < largest):
            rounds, budget = (10, 0.02) if n <= THREADED_SIZE else (3, 0.1)
            turns = [(plain(n, budget), preloaded(n, budget)) for _ in range(rounds)]
            own, ours = (1e6 * min(times) for times in zip(*turns))
            print(f"{n:>6} {own:12.2f} {ours:12.2f} {ours - own:+12.2f} {own / ours:8.2f}", flush=True)


def compare_dgemm(library: str, largest: int) -> None:
    print(f"dgemm_ over OpenBLAS, n = {largest}")
    with contender("dgemm_", LD_PRELOAD=library) as timer:
        time_large("libhetero_blas", timer, largest)
    installed = [str(path) for path in Path("/usr/local/cuda/lib64").glob("libnvblas.so.*")]
    nvblas = installed[0] if installed else ctypes.util.find_library("nvblas")
    if nvblas is None or not Path("/dev/nvidiactl").exists():
        print("  NVBLAS, or a GPU for it, was not found")
        return
    for tile in (2048, 4096, 8192):
        with tempfile.NamedTemporaryFile("w") as settings:
            settings.write(
                "NVBLAS_CPU_BLAS_LIB libopenblas.so.0\nNVBLAS_GPU_LIST 0\nNVBLAS_LOGFILE /dev/null\n"
            )
            settings.write(f"NVBLAS_TILE_DIM {tile}\nNVBLAS_AUTOPIN_MEM_ENABLED\n")
            settings.flush()
            with contender("dgemm_", LD_PRELOAD=nvblas, NVBLAS_CONFIG_FILE=settings.name) as timer:
                time_large(f"NVBLAS, tiles of {tile}", timer, largest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", nargs="?", type=Path, help="the path of libhetero_blas.so")
    parser.add_argument("--size", type=int, default=8192, help="the largest n")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        return serve(arguments.serve)
    if arguments.library is None or not arguments.library.with_name("libhetero_blas_engine.so").exists():
        parser.error("give the path of libhetero_blas.so, with libhetero_blas_engine.so beside it")
    compare_numpy(str(arguments.library.absolute()), arguments.size)
    compare_dgemm(str(arguments.library.absolute()), arguments.size)


if __name__ == "__main__":
    main()
