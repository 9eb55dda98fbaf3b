"""Runs a script with NumPy and SciPy accelerated."""

import argparse
import os
import runpy
import sys

from . import accelerate, summary


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m hetero", description=__doc__)
    parser.add_argument("--summary", action="store_true", help="list the calls on standard error at the end")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the script")
    request = parser.parse_args()
    if not os.path.exists(request.script):
        parser.error(f"there is no file {request.script}")

    # From the script on, the words are its own: argparse would drop a "--" among them.
    sys.argv = sys.argv[sys.argv.index(request.script, 1) :]
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(request.script))
    accelerate()
    try:
        runpy.run_path(request.script, run_name="__main__")
    finally:
        if request.summary:
            print(summary(), file=sys.stderr)


if __name__ == "__main__":
    main()
