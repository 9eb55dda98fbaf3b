"""The command line program that the package carries."""

import os
import sys

_PROGRAM = os.path.join(os.path.dirname(__file__), "bin", "hetero_gemm")


def doctor() -> None:
    """Prints what stands between this machine's GPU and libhetero, and what to do about it."""
    import subprocess

    # Through Python's own output, which is the one that a notebook shows.
    findings = subprocess.run(
        [_PROGRAM, "--doctor"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    print(findings.stdout.decode(errors="replace"), end="")


def main() -> None:
    os.execv(_PROGRAM, [_PROGRAM, *sys.argv[1:]])
