"""The library's options, its devices and its report."""

import json
from typing import Any

from . import _core
from ._accelerate import start_early

_options: dict[str, str] = {}
_rank: tuple[int, int] | None = None


def _word_for(key: str, value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return (":" if key == "split" else ",").join(map(str, value))
    if '"' in str(value):
        raise ValueError(f"the value of {key} has a double quote in it")
    return f'"{value}"'


def _apply(options: dict[str, str], rank: tuple[int, int] | None) -> None:
    global _options, _rank
    _core.configure(" ".join(f"{key}={word}" for key, word in options.items()), rank)
    _options, _rank = options, rank


def configure(**options: object) -> None:
    """Sets options for later calls, as in `configure(devices="all", split=0.5)`.

    The keys are devices, threads, split, device_memory, precision, emulation, cache, timeout, check and log.
    Those that are not named stay as they are, and None gives one back its default. A bad one raises
    ValueError, and changes nothing. The devices start anew, so a kept array is kept no longer.
    """
    unchanged = {key: word for key, word in _options.items() if key not in options}
    _apply(
        unchanged | {key: _word_for(key, value) for key, value in options.items() if value is not None}, _rank
    )
    start_early()


def share_host(rank: tuple[int, int]) -> None:
    """Makes this process number `rank[0]` of the `rank[1]` that divide the host's cores and devices."""
    if rank != _rank:
        _apply(_options, rank)


def devices() -> list[dict[str, Any]]:
    """Lists the OpenCL devices, GPUs first, in the order in which the option `devices` counts them."""
    return _core.devices()


def last_report() -> dict[str, Any] | None:
    """Says who did how much of the last call that libhetero computed. None if there has been none."""
    text = _core.last_report()
    return None if text is None else dict(json.loads(text))
