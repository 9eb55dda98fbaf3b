"""Runs a script with NumPy and SciPy accelerated."""

# No argparse: a module that is imported here would hide one of the same name beside the script.
import atexit
import os
import sys

import hetero

from ._script import run_program
from ._workers import follow_workers

_USAGE = "usage: python -m hetero [--summary] (script | -m module | -c command) [arguments ...]"
_HELP = f"""{_USAGE}

{__doc__}

  --summary  say on standard error at the end where the time went"""


def _refuse(cause: str) -> None:
    print(f"{_USAGE}\npython -m hetero: error: {cause}", file=sys.stderr)
    sys.exit(2)


def main() -> None:
    words = sys.argv[1:]
    wants_summary = False
    kind = "script"
    while words and words[0].startswith("-") and (option := words.pop(0)) != "--":
        if option[:2] in ("-m", "-c"):
            kind = "module" if option[1] == "m" else "command"
            words[:0] = [option[2:]] if option[2:] else []
            break
        if option in ("-h", "--help"):
            print(_HELP)
            return
        if option != "--summary":
            _refuse(f"there is no option {option}")
        wants_summary = True
    if not words:
        _refuse(f"name the {kind} to run")
    if kind == "script" and not os.path.exists(words[0]):
        _refuse(f"there is no file {words[0]}")

    if wants_summary:
        # As the first handler it runs last, when the script's threads and handlers have made their calls.
        atexit.register(lambda: print(hetero.summary(), file=sys.__stderr__))
    hetero.accelerate()
    follow_workers()
    run_program(kind, words)


if __name__ == "__main__":
    main()
