"""Finds a Dask worker's place among those on its host."""

import sys


def local_rank() -> tuple[int, int] | None:
    """This worker's number and their count; None unless this process is one of several."""
    if "distributed" not in sys.modules:
        return None
    from concurrent.futures import ThreadPoolExecutor
    from urllib.parse import urlsplit

    import distributed

    # Workers that are threads of the scheduler's process share one context already.
    worker = next(iter(distributed.Worker._instances), None)
    if worker is None or distributed.Scheduler._instances:
        return None

    def addresses() -> list[str]:
        with distributed.Client(
            worker.scheduler.address, security=worker.security, set_as_default=False
        ) as client:
            return list(client.nthreads())

    # The caller may be the worker's event loop, in which a client cannot wait.
    with ThreadPoolExecutor(1) as thread:
        everyone = {*thread.submit(addresses).result(), worker.address}
    here = sorted(
        address for address in everyone if urlsplit(address).hostname == urlsplit(worker.address).hostname
    )
    return (here.index(worker.address), len(here)) if len(here) > 1 else None
