"""Runs a script with NumPy and SciPy accelerated."""

# No argparse: a module that is imported here would hide one of the same name beside the script.
import atexit
import os
import sys

import hetero

from ._script import run_script

_USAGE = "usage: python -m hetero [--summary] script [arguments ...]"
_HELP = f"""{_USAGE}

{__doc__}

  --summary  list the calls on standard error at the end"""


def _refuse(cause: str) -> None:
    print(f"{_USAGE}\npython -m hetero: error: {cause}", file=sys.stderr)
    sys.exit(2)


def main() -> None:
    words = sys.argv[1:]
    wants_summary = False
    while words and words[0].startswith("-") and (option := words.pop(0)) != "--":
        if option in ("-h", "--help"):
            print(_HELP)
            return
        if option != "--summary":
            _refuse(f"there is no option {option}")
        wants_summary = True
    if not words:
        _refuse("name the script to run")
    if not os.path.exists(words[0]):
        _refuse(f"there is no file {words[0]}")

    if wants_summary:
        # As the first handler it runs last, when the script's threads and handlers have made their calls.
        atexit.register(lambda: print(hetero.summary(), file=sys.__stderr__))
    hetero.accelerate()
    run_script(words)


if __name__ == "__main__":
    main()
