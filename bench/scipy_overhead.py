"""Times the functions of scipy.linalg under hetero.accelerate(), beside the time that libhetero's routines take in them."""

import argparse
import statistics
import time
from collections.abc import Callable

import hetero
import numpy as np
from scipy import linalg


def calls_of(n: int) -> dict[str, Callable[[], object]]:
    normal = np.random.default_rng(7).standard_normal
    a, b, tall = normal((n, n)), normal((n, n)), normal((2 * n, n // 2))
    symmetric = a + a.T
    positive = symmetric + np.diag(np.full(n, 4 * n**0.5))
    lu, cholesky = linalg.lu_factor(a), linalg.cho_factor(positive)
    return {
        "solve": lambda: linalg.solve(a, b[0]),
        "solve symmetric": lambda: linalg.solve(symmetric, b[0]),
        "solve positive": lambda: linalg.solve(positive, b[0]),
        "inv": lambda: linalg.inv(a),
        "lu_factor": lambda: linalg.lu_factor(a),
        "lu_solve": lambda: linalg.lu_solve(lu, b),
        "cholesky": lambda: linalg.cholesky(positive),
        "cho_factor": lambda: linalg.cho_factor(positive),
        "cho_solve": lambda: linalg.cho_solve(cholesky, b),
        "solve_triangular": lambda: linalg.solve_triangular(positive, b),
        "qr": lambda: linalg.qr(a),
        "lstsq": lambda: linalg.lstsq(tall, tall[:, 0]),
        "eigh": lambda: linalg.eigh(symmetric),
        "svd": lambda: linalg.svd(a),
    }


def seconds_in_routines() -> float:
    return sum(row.seconds for row in hetero.summary() if row.taken)


def whole_and_routines(call: Callable[[], object]) -> tuple[float, float]:
    before, start = seconds_in_routines(), time.perf_counter()
    _result = call()  # freeing it is the program's time
    return time.perf_counter() - start, seconds_in_routines() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--rounds", type=int, default=3)
    request = parser.parse_args()
    hetero.accelerate()
    for name, call in calls_of(request.size).items():
        turns = [whole_and_routines(call) for _ in range(1 + request.rounds)][1:]
        whole, routines = map(statistics.median, zip(*turns, strict=True))
        share = f"{whole / routines:.2f} times its routines' time" if routines else "left to SciPy"
        print(f"{name:<17}{whole:.3f} s, {share}", flush=True)


if __name__ == "__main__":
    main()
