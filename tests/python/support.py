import os
import subprocess
import sys
import textwrap
from collections import Counter
from contextlib import contextmanager

import hetero

# On a busy machine, a build may take any time.
NO_TIME_LIMIT = 3600


def calls_so_far(taken=True):
    calls = Counter()
    for row in hetero.summary():
        calls[row.routine] += row.calls if row.taken == taken else 0
    return calls


@contextmanager
def counting(taken=True):
    """Gives a Counter, which afterwards holds the block's calls by routine."""
    before, calls = calls_so_far(taken), Counter()
    yield calls
    calls.update(calls_so_far(taken) - before)


def device_share():
    return sum(worker["share"] for worker in hetero.last_report()["workers"][1:])


def python(*arguments, check=True, timeout=600, **variables):
    variables["HETERO_OPTIONS"] = f"timeout={NO_TIME_LIMIT} {variables.get('HETERO_OPTIONS', '')}"
    finished = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert not check or finished.returncode == 0, finished.stdout[-6000:] + finished.stderr[-6000:]
    return finished


def run(program, **keywords):
    return python("-c", textwrap.dedent(program), **keywords)
