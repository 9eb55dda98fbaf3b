"""Times twenty whole analyses, each in a fresh process, plain and with hetero.accelerate() as its first line.

A process imports what it needs, makes its data, and then runs the analysis twice. Both calls are timed, and their
answers are compared with the plain run's. It needs SciPy, scikit-learn and statsmodels.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import time
from typing import Any


def run_one(name: str, accelerated: bool, scale: float) -> None:
    if accelerated:
        import hetero

        hetero.accelerate()
    import numpy as np
    from analysis_cases import CASES

    analysis = CASES[name](np.random.default_rng(3), lambda size: max(8, round(size * scale)))
    seconds, answers = [], []
    for _ in range(2):
        start = time.perf_counter()
        answer = analysis()
        seconds.append(time.perf_counter() - start)
        answers.append(np.ravel(answer)[:500].astype(complex).view(float).tolist())
    print(
        json.dumps(
            {"seconds": seconds, "answers": answers, "summary": str(hetero.summary()) if accelerated else ""}
        )
    )


def in_a_fresh_process(name: str, accelerated: bool, scale: float) -> dict[str, Any]:
    command = [
        sys.executable,
        __file__,
        "--scale",
        str(scale),
        "--child",
        "hetero" if accelerated else "plain",
        name,
    ]
    start = time.perf_counter()
    found: dict[str, Any] = json.loads(subprocess.check_output(command))
    found["seconds"].append(time.perf_counter() - start)
    return found


def agree(found: list[float], expected: list[float]) -> bool:
    tolerance = 1e-5 * max(map(abs, expected))
    return all(
        math.isclose(one, other, abs_tol=tolerance) for one, other in zip(found, expected, strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a factor for every size")
    parser.add_argument(
        "--summary", action="store_true", help="show where each accelerated run spent its time"
    )
    parser.add_argument("--child", help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", help="the analyses to run; by default all")
    request = parser.parse_args()
    if request.child:
        return run_one(request.names[0], request.child == "hetero", request.scale)
    from analysis_cases import CASES

    if unknown := set(request.names) - set(CASES):
        parser.error(f"there is no analysis {unknown.pop()}: choose from {', '.join(CASES)}")
    parts = ("first call", "second call", "process")
    gains: dict[str, list[float]] = {part: [] for part in parts}
    for name in request.names or CASES:
        plain, ours = (in_a_fresh_process(name, accelerated, request.scale) for accelerated in (False, True))
        if not all(map(agree, ours["answers"], plain["answers"])):
            raise SystemExit(f"{name}: the accelerated answer is wrong")
        cells = []
        for part, before, after in zip(parts, plain["seconds"], ours["seconds"], strict=True):
            gains[part].append(before / after)
            cells.append(f"{part} {before:.2f} -> {after:.2f} s ({before / after:.2f}x)")
        print(f"{name:<18}", "; ".join(cells), flush=True)
        if request.summary:
            print(ours["summary"], flush=True)
    for part, each in gains.items():
        print(
            f"{part}: {statistics.geometric_mean(each):.2f} times in the geometric mean; least: {min(each):.2f}"
        )


if __name__ == "__main__":
    main()
