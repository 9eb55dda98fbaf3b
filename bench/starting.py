"""Times how long after hetero.accelerate() a GPU takes its first product and its first factorisation.

The first process has an empty cache, and so has NVIDIA's driver. The others find what it left.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

PATIENCE = 30


def run_one() -> None:
    start = time.perf_counter()
    import hetero

    hetero.accelerate()
    import numpy as np

    a = np.random.default_rng(7).standard_normal((2048, 2048))
    for name, call in (("products", lambda: a @ a), ("factorisations", lambda: np.linalg.solve(a, a[0]))):
        seen = {row.routine for row in hetero.summary()}
        while not any(row.device_flops for row in hetero.summary() if row.routine not in seen):
            if time.perf_counter() - start > PATIENCE:
                raise SystemExit(f"no GPU took {name} within {PATIENCE} s")
            call()
        print(f" {name} after {time.perf_counter() - start:.2f} s;", end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    if parser.parse_args().child:
        return run_one()
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"XDG_CACHE_HOME": folder, "CUDA_CACHE_PATH": folder}
        for cache in ("empty", "warm", "warm"):
            print(f"{cache} cache:", end="", flush=True)
            start = time.perf_counter()
            subprocess.run([sys.executable, __file__, "--child"], env=environment, check=True)
            print(f" the process ends after {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
