"""Times NumPy's and SciPy's decompositions in f64: plain, under hetero.accelerate(), and in CuPy with its copies.

The contenders take turns in one process, from host to host. Each result is checked against its definition.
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
from threadpoolctl import threadpool_limits

Shape = tuple[int, int]


@dataclass
class Case:
    compute: Callable[..., Any]  # takes the array module, and then the inputs; gives a sequence of arrays
    inputs: Callable[[Shape], tuple[Any, ...]]
    # From the inputs, the results and a random vector: pairs of vectors that must be equal.
    sides: Callable[..., list[tuple[Any, Any]]]
    shape: Callable[[int], Shape] = lambda n: (n, n)
    suits_cupy: bool = True


def general(shape: Shape) -> tuple[Any, ...]:
    return (np.random.default_rng(7).standard_normal(shape),)


def symmetric(shape: Shape) -> tuple[Any, ...]:
    (half,) = general(shape)
    return (half + half.T,)


def with_right_side(inputs: Callable[[Shape], tuple[Any, ...]]) -> Callable[[Shape], tuple[Any, ...]]:
    return lambda shape: (*inputs(shape), np.cos(np.arange(shape[0])))


def sysv(_: Any, a: Any, b: Any) -> Any:
    """With the work space that LAPACK asks for, without which it would be many times slower."""
    size, _ = scipy.linalg.lapack.dsysv_lwork(len(a))
    return scipy.linalg.lapack.dsysv(a.T, b[:, None], lwork=int(size))[2].T


CASES = {
    "qr": Case(
        lambda xp, a: xp.linalg.qr(a),
        general,
        lambda a, q, r, x: [(q @ (r @ x), a @ x), (q.T @ (q @ x[: len(r)]), x[: len(r)])],
    ),
    "sysv": Case(sysv, with_right_side(symmetric), lambda a, b, y, _: [(a @ y, b)], suits_cupy=False),
    "eigh": Case(
        lambda xp, a: xp.linalg.eigh(a),
        symmetric,
        lambda a, w, v, x: [(v @ (w * x), a @ (v @ x)), (v.T @ (v @ x), x)],
    ),
    "eigvalsh": Case(
        lambda xp, a: [xp.linalg.eigvalsh(a)],
        symmetric,
        lambda a, w, _: [
            (np.array([w @ w, w.sum() * len(w)]), np.array([np.vdot(a, a), a.trace() * len(w)]))
        ],
    ),
    "svd": Case(
        lambda xp, a: xp.linalg.svd(a, full_matrices=False),
        general,
        lambda a, u, s, vh, x: [(u @ (s * (vh @ x)), a @ x), (vh @ (vh.T @ s), s), (u.T @ (u @ s), s)],
    ),
    "svdvals": Case(
        lambda xp, a: [xp.linalg.svd(a, compute_uv=False)], general, lambda a, s, _: [(s @ s, np.vdot(a, a))]
    ),
    "lstsq": Case(
        lambda xp, a, b: xp.linalg.lstsq(a, b, rcond=None)[:1],
        with_right_side(general),
        lambda a, b, y, _: [(a.T @ (a @ y), a.T @ b)],
        shape=lambda n: (8 * n, n // 2),
    ),
}


def contenders_for(case: Case, inputs: tuple[Any, ...], names: list[str]) -> dict[str, Callable[[], Any]]:
    def on_gpu() -> Any:
        import cupy

        return [array.get() for array in case.compute(cupy, *map(cupy.asarray, inputs))]

    everyone: dict[str, Callable[[], Any]] = dict.fromkeys(
        ("plain", "hetero"), lambda: case.compute(np, *inputs)
    )
    if case.suits_cupy and importlib.util.find_spec("cupy"):
        everyone["CuPy"] = on_gpu
    return {name: run for name, run in everyone.items() if name in names}


def measure(case: Case, shape: Shape, names: list[str], rounds: int) -> dict[str, float]:
    """Median seconds. The contenders that have something to start or to learn first make two calls more."""
    inputs = case.inputs(shape)
    contenders = contenders_for(case, inputs, names)
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for turn in range(-2, rounds):
        # Each finds memory as the one before has left it, so the order alternates.
        for name, run in list(contenders.items())[:: -1 if turn % 2 else 1]:
            if turn < {"plain": 0, "CuPy": -1, "hetero": -2}[name]:
                continue
            time.sleep(0.2)  # for the threads of the last one to stop spinning
            with hetero.accelerate() if name == "hetero" else contextlib.nullcontext():
                start = time.perf_counter()
                results = run()
                times[name].append(time.perf_counter() - start)
            for found, expected in case.sides(*inputs, *results, np.sin(np.arange(shape[1]))):
                if not np.linalg.norm(found - expected) <= 1e-8 * np.linalg.norm(expected):
                    raise SystemExit(f"the result of {name} is wrong")
            del results
    return {name: statistics.median(each[-rounds:]) for name, each in times.items()}


def parse(request: str) -> tuple[str, Shape]:
    name, _, size = request.partition(":")
    if name not in CASES:
        raise argparse.ArgumentTypeError(f"there is no case {name}: choose from {', '.join(CASES)}")
    rows, _, cols = (size or "4096").partition("x")
    return name, (int(rows), int(cols)) if cols else CASES[name].shape(int(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", type=parse, help="as qr, qr:8192 or qr:100000x1000; by default all"
    )
    parser.add_argument("--contenders", default="plain,hetero,CuPy")
    parser.add_argument("--threads", type=int, help="for OpenBLAS and libhetero alike")
    parser.add_argument("--rounds", type=int, default=3)
    request = parser.parse_args()
    with threadpool_limits(request.threads):
        if any(device["kind"] == "gpu" for device in hetero.devices()):
            # A fixed split waits until the kernels are built.
            hetero.configure(split=1)
            hetero.inv(np.eye(99))
            hetero.configure(split=None)
        for name, shape in request.cases or map(parse, CASES):
            seconds = measure(CASES[name], shape, request.contenders.split(","), request.rounds)
            ours = seconds.get("hetero")
            cells = (
                f"{contender} {each:.3f} s"
                + (f" ({each / ours:.2f}x)" if ours and contender != "hetero" else "")
                for contender, each in seconds.items()
            )
            print(f"{name:<9}{shape[0]:>7} x {shape[1]:<6}", "; ".join(cells), flush=True)


if __name__ == "__main__":
    main()
