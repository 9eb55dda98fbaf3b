"""The command line program that the package carries."""

import os
import sys

# On Windows it lies beside the DLLs that it shares with the package.
_PROGRAM = os.path.join(
    os.path.dirname(__file__), "hetero_gemm.exe" if os.name == "nt" else "bin/hetero_gemm"
)


def doctor() -> None:
    """Prints what stands between this machine's GPU and libhetero, and what to do about it."""
    import subprocess

    # Through Python's own output, which is the one that a notebook shows.
    findings = subprocess.run(
        [_PROGRAM, "--doctor"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    print(findings.stdout.decode(errors="replace"), end="")


def main() -> None:
    if os.name == "nt":  # where execv does not wait for the program
        import signal
        import subprocess

        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(subprocess.call([_PROGRAM, *sys.argv[1:]]))
    os.execv(_PROGRAM, [_PROGRAM, *sys.argv[1:]])
