"""The table of calls."""

import time
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from . import _core
from ._accelerate import began, left_alone
from ._workers import has_started_workers

_HEADINGS = ("routine", "done by", "reason", "calls", "seconds", "GFLOP/s", "on devices")
_WORDS = 3  # these columns are aligned to the left
_NOTE = (
    "Calls under 2 MFLOP (0.02 in float16), and the quickest of those that libhetero lacks, are not listed."
)
_NOTE_ON_WORKERS = "Calls in worker processes are not counted. HETERO_OPTIONS=log=calls shows them."


class Row(NamedTuple):
    routine: str
    taken: bool
    reason: str
    calls: int
    seconds: float
    flops: float
    device_flops: float

    def _cells(self) -> tuple[str, ...]:
        return (
            self.routine,
            "hetero" if self.taken else "original",
            self.reason,
            str(self.calls),
            f"{self.seconds:.3f}",
            f"{self.flops / 1e9 / self.seconds:.1f}" if self.flops > 0 and self.seconds > 0 else "",
            f"{self.device_flops / self.flops:.0%}" if self.flops > 0 else "",
        )


class Summary:
    """Prints as a table, in a terminal and in a notebook. Iterating gives its rows."""

    def __init__(self, rows: list[Row], left: dict[str, str], seconds: float) -> None:
        self._rows = rows
        self.seconds = seconds
        taken, rest = (sum(row.seconds for row in rows if row.taken == kind) for kind in (True, False))
        whole = (
            f"The run has taken {seconds:.2f} s: {taken:.2f} s ({taken / seconds:.0%}) in calls that libhetero took, "
            f"and {rest:.2f} s ({rest / seconds:.0%}) in linear algebra that it left."
        )
        self._notes = [whole, _NOTE, *(f"{name} was left alone: {reason}." for name, reason in left.items())]
        if has_started_workers():
            self._notes.append(_NOTE_ON_WORKERS)

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    def __repr__(self) -> str:
        if not self._rows:
            return "No call has been seen. " + "\n".join(self._notes)
        table = [_HEADINGS, *(row._cells() for row in self)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        formats = [f"{{:{'<' if index < _WORDS else '>'}{width}}}" for index, width in enumerate(widths)]
        return "\n".join([*("  ".join(formats).format(*cells) for cells in table), *self._notes])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: tuple[str, ...]) -> str:
            return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(line("td", row._cells()) for row in self)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self._notes)
        return f"<table><thead>{line('th', _HEADINGS)}</thead><tbody>{body}</tbody></table>{notes}"


def summary() -> Summary:
    """Says where the time since `import hetero` has gone: the calls that libhetero took and left, and why."""
    rows: dict[tuple[str, bool, str], Row] = {}
    for row in map(Row._make, _core.summary()):
        # NumPy and SciPy each have a LAPACK.
        twin = rows.get(row[:3])
        rows[row[:3]] = (
            row._replace(calls=row.calls + twin.calls, seconds=row.seconds + twin.seconds) if twin else row
        )
    return Summary(
        sorted(rows.values(), key=lambda row: -row.seconds), dict(left_alone), time.perf_counter() - began
    )
