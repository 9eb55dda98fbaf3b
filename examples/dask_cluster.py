"""Multiplies Dask arrays on a local cluster whose workers use libhetero. Usage: dask_cluster.py [SIZE]"""

import sys

import dask.array
import hetero
from distributed import Client


def main() -> None:
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 8192
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        client.run(hetero.accelerate)
        a = dask.array.full((size, size), 2.0, chunks=size // 4)
        product = a @ (a + 1)
        print("C ranges from {} to {}".format(*dask.compute(product.min(), product.max())))
        for worker, summary in client.run(hetero.summary).items():
            print(f"\nworker {worker}\n{summary}")


if __name__ == "__main__":
    main()
