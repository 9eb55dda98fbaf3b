"""Matrix products, solves and decompositions for NumPy arrays, split between OpenCL devices and CPU threads.

Call `accelerate()` to speed up unchanged NumPy and SciPy code, or use `matmul`, `solve` and the others.
"""

from ._accelerate import accelerate, restore

# The rest is loaded at its first use. NumPy and libhetero read the environment as they load, and a script
# under `python -m hetero` must be able to set it first.
_HOMES = {
    "__version__": "_core",
    "doctor": "_command",
    "keep": "_keep",
    "summary": "_summary",
    **dict.fromkeys(("configure", "devices", "last_report"), "_settings"),
    **dict.fromkeys(("cholesky", "det", "inv", "matmul", "slogdet", "solve"), "_functions"),
    **dict.fromkeys(("eigh", "eigvalsh", "lstsq", "qr", "svd"), "_decompositions"),
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._command import doctor
    from ._core import __version__ as __version__
    from ._decompositions import eigh, eigvalsh, lstsq, qr, svd
    from ._functions import cholesky, det, inv, matmul, slogdet, solve
    from ._keep import keep
    from ._settings import configure, devices, last_report
    from ._summary import summary
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'hetero' has no attribute {name!r}")
        from importlib import import_module

        return globals().setdefault(name, getattr(import_module(f"hetero.{_HOMES[name]}"), name))


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})


__all__ = [
    "accelerate",
    "cholesky",
    "configure",
    "det",
    "devices",
    "doctor",
    "eigh",
    "eigvalsh",
    "inv",
    "keep",
    "last_report",
    "lstsq",
    "matmul",
    "qr",
    "restore",
    "slogdet",
    "solve",
    "summary",
    "svd",
]


def load_ipython_extension(_shell: object) -> None:
    """What `%load_ext hetero` runs."""
    accelerate()


def unload_ipython_extension(_shell: object) -> None:
    """What `%unload_ext hetero` runs."""
    restore()
