"""Accelerates the processes that multiprocessing starts, and so those of concurrent.futures and joblib."""

import os
import sys
from types import FrameType

from . import _accelerate
from ._import_hooks import AfterImport

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_started = 0
_forking: "dict[int, _Ticket]" = {}  # by the thread that does it


class _Ticket:
    """Travels with a process's object. Unpickling it accelerates the child."""

    def __init__(self, rank: tuple[int, int]) -> None:
        self.rank = rank

    def __reduce__(self) -> tuple[object, ...]:
        return _join, (self.rank,)


def _join(rank: tuple[int, int]) -> None:
    _accelerate.accelerate_as(rank)
    follow_workers()


def _pool_size(frame: FrameType | None) -> int:
    """That of the pool whose code is starting a process. The pools tell a process nothing of it."""
    while frame is not None:
        module, names = frame.f_globals.get("__name__", ""), frame.f_locals
        if module == "multiprocessing.pool" and "processes" in names:
            return int(names["processes"])
        if module.endswith(("futures.process", "loky.process_executor")):
            return int(getattr(names.get("self"), "_max_workers", 1))
        if not module.startswith(("multiprocessing", "joblib.", "loky.")):
            break
        frame = frame.f_back
    return 1


def _wrap_start() -> None:
    import functools
    import threading
    from multiprocessing.process import BaseProcess

    original = BaseProcess.start

    @functools.wraps(original)
    def start(process: "Any") -> None:
        global _started
        if not _accelerate.is_on():
            return original(process)
        count = _pool_size(sys._getframe(1))
        process._hetero = _forking[threading.get_ident()] = _Ticket((_started % count, count))
        _started += 1
        try:
            return original(process)
        finally:
            del process._hetero
            _forking.pop(threading.get_ident(), None)

    def after_fork() -> None:
        if ticket := _forking.get(threading.get_ident()):
            _accelerate.accelerate_as(ticket.rank)

    BaseProcess.start = start  # type: ignore[method-assign, assignment]
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=after_fork)


def has_started_workers() -> bool:
    return _started > 0


def follow_workers() -> None:
    AfterImport("multiprocessing.process", _wrap_start).now_or_later()
