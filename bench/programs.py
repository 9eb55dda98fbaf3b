"""Times twenty ordinary NumPy, SciPy and scikit-learn programs: plain, under hetero.accelerate(), and in CuPy.

The contenders take turns in one process. CuPy, if it is installed, runs the programs for which it is a change
of one name, and its time includes the copies. Each result is compared with plain NumPy's.
"""

import argparse
import contextlib
import importlib.util
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import hetero
import numpy as np
import scipy.linalg
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge


@dataclass
class Program:
    name: str
    compute: Callable[..., Any]  # takes the array module, and then the inputs
    inputs: tuple[Any, ...]
    suits_cupy: bool = True
    keeps_first_input: bool = False


def power_iteration(xp: Any, matrix: Any, basis: Any) -> Any:
    for _ in range(20):
        basis = matrix @ basis / len(matrix) ** 0.5
    return basis


def layers(xp: Any, weights: Any, activations: Any) -> Any:
    for _ in range(6):
        activations = xp.maximum(activations @ weights, 0) * len(weights) ** -0.5
    return activations


def programs(n: int) -> list[Program]:
    normal = np.random.default_rng(7).standard_normal
    a, b, samples = normal((n, n)), normal((n, n)), normal((12 * n, n // 4))
    singles = a.astype("f4"), b.astype("f4")
    positive = a + a.T + np.diag(np.full(n, 4 * n**0.5))
    corner = (slice(n // 2),) * 2
    contraction = a[corner] / (n // 2) ** 0.5
    target = samples[:, :2].sum(axis=1)
    some = n + n // 2

    def on_host(name: str, compute: Callable[..., Any], *inputs: Any) -> Program:
        return Program(name, lambda _, *arrays: compute(*arrays), inputs, suits_cupy=False)

    pca = PCA(min(100, n // 8), svd_solver="randomized", random_state=0)
    kmeans = KMeans(256, init="random", n_init=1, max_iter=3, random_state=0)
    return [
        Program("matmul64", lambda _, x, y: x @ y, (a, b)),
        Program("matmul32", lambda _, x, y: x @ y, singles),
        Program("gram", lambda _, x: x.T @ x, (samples,)),
        Program("batched", lambda _, x: x @ x, (normal((256, n // 16, n // 16), dtype="f4"),)),
        Program("subspace", power_iteration, (a, b[:, :64].copy()), keeps_first_input=True),
        Program("network", layers, (singles[1], singles[0][: n // 4]), keeps_first_input=True),
        Program("power", lambda xp, x: xp.linalg.matrix_power(x, 16), (contraction,)),
        Program("solve", lambda xp, x, y: xp.linalg.solve(x, y), (a, b[:, :16].copy())),
        Program("inv", lambda xp, x: xp.linalg.inv(x), (a,)),
        Program("cholesky", lambda xp, x: xp.linalg.cholesky(x), (positive,)),
        Program("qr", lambda xp, x: xp.linalg.qr(x)[0], (contraction,)),
        Program("eigh", lambda xp, x: xp.linalg.eigh(x)[0], (positive[corner].copy(),)),
        on_host("lu_factor", lambda x: scipy.linalg.lu_factor(x, check_finite=False)[0], a.T),
        on_host("cho_factor", lambda x: scipy.linalg.cho_factor(x, check_finite=False)[0], positive.T),
        on_host(
            "triangular",
            lambda x, y: scipy.linalg.solve_triangular(x, y, lower=True, check_finite=False),
            np.tril(positive),
            b.T,
        ),
        on_host("expm", scipy.linalg.expm, contraction),
        on_host("ridge", lambda x, y: Ridge().fit(x, y).coef_, samples, target),
        on_host("pca", lambda x: pca.fit(x).singular_values_, samples),
        on_host(
            "kernel_ridge", lambda x, y: KernelRidge().fit(x, y).dual_coef_, samples[:some], target[:some]
        ),
        on_host("kmeans", lambda x: kmeans.fit(x).inertia_, samples),
    ]


def contenders_for(program: Program) -> dict[str, Callable[[], tuple[float, Any]]]:
    def timed(compute: Callable[[], Any]) -> tuple[float, Any]:
        start = time.perf_counter()
        result = compute()
        return time.perf_counter() - start, result

    def plain(keep: bool = False) -> Any:
        with hetero.keep(program.inputs[0]) if keep else contextlib.nullcontext():
            return program.compute(np, *program.inputs)

    def accelerated(keep: bool) -> tuple[float, Any]:
        with hetero.accelerate():
            return timed(lambda: plain(keep))

    contenders = {"plain": lambda: timed(plain), "hetero": lambda: accelerated(False)}
    if program.keeps_first_input:
        contenders["with keep"] = lambda: accelerated(True)
    if program.suits_cupy and importlib.util.find_spec("cupy"):
        import cupy

        contenders["CuPy"] = lambda: timed(
            lambda: program.compute(cupy, *map(cupy.asarray, program.inputs)).get()
        )
    return contenders


def measure(program: Program, rounds: int) -> dict[str, float]:
    """Median seconds, after one round that is not counted."""
    contenders = contenders_for(program)
    times: dict[str, list[float]] = {name: [] for name in contenders}
    expected = None
    for turn in range(1 + rounds):
        # Each finds memory as the one before has left it, so the order alternates.
        for name, run in list(contenders.items())[:: -1 if turn % 2 else 1]:
            time.sleep(0.2)  # for the threads of the last one to stop spinning
            seconds, result = run()
            times[name].append(seconds)
            expected = result if expected is None else expected
            # Magnitudes, since the signs of Q are free.
            if not np.max(abs(abs(result) - abs(expected))) <= 1e-3 * np.max(abs(expected)):
                raise SystemExit(f"{program.name}: the result of {name} is wrong")
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=8192, help="the side of the largest square matrices")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("names", nargs="*", help="the programs to run; by default all")
    request = parser.parse_args()
    everything = {program.name: program for program in programs(request.size)}
    if unknown := set(request.names) - set(everything):
        parser.error(f"there is no program {unknown.pop()}: choose from {', '.join(everything)}")
    gains = []
    for name in request.names or everything:
        seconds = measure(everything[name], request.rounds)
        gains.append(seconds["plain"] / seconds["hetero"])
        cells = (
            f"{contender} {each:.3f} s ({seconds['plain'] / each:.2f}x)"
            for contender, each in seconds.items()
        )
        print(f"{name:<13}", "; ".join(cells), flush=True)
    print(
        f"geometric mean: {statistics.geometric_mean(gains):.2f} times plain NumPy; least: {min(gains):.2f}"
    )


if __name__ == "__main__":
    main()
