"""Matrix products and solves for NumPy arrays, split between OpenCL devices and CPU threads.

Call `accelerate()` to speed up unchanged NumPy and SciPy code, or use `matmul`, `solve` and the others.
"""

from . import _core
from ._accelerate import accelerate, restore
from ._command import doctor
from ._functions import cholesky, det, inv, matmul, slogdet, solve
from ._keep import keep
from ._settings import configure, devices, last_report
from ._summary import summary

__version__ = _core.version
__all__ = [
    "accelerate",
    "cholesky",
    "configure",
    "det",
    "devices",
    "doctor",
    "inv",
    "keep",
    "last_report",
    "matmul",
    "restore",
    "slogdet",
    "solve",
    "summary",
]


def load_ipython_extension(_shell: object) -> None:
    """What `%load_ext hetero` runs."""
    accelerate()


def unload_ipython_extension(_shell: object) -> None:
    """What `%unload_ext hetero` runs."""
    restore()
