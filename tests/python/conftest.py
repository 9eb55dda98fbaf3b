import sys

import hetero
import pytest
from support import NO_TIME_LIMIT

collect_ignore = [] if sys.platform == "linux" else ["test_other_blas.py"]


@pytest.fixture(autouse=True)
def split_with_a_device():
    """Device 0 is the GPU where there is one, and otherwise PoCL."""
    hetero.configure(devices="0", split=0.5, threads=None, emulation=None, timeout=NO_TIME_LIMIT)
    yield
    hetero.restore()
