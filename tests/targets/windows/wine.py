"""Runs Windows programs as a user would. `./dev windows` sets up Wine's environment."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[3]
WINDOWS = ROOT / "build/windows"
NO_OPENCL = {"WINEDLLOVERRIDES": os.environ["WINEDLLOVERRIDES"] + ";opencl="}
# The one time limit, which only turns a hang into a failure. The library's own are set beyond it.
HANG_SECONDS = 1800

Finished = subprocess.CompletedProcess[bytes]


def wine(*command: str | Path, status: int = 0, stdin: bytes = b"", **variables: str) -> Finished:
    variables["HETERO_OPTIONS"] = f"timeout={2 * HANG_SECONDS} {variables.get('HETERO_OPTIONS', '')}"
    finished = subprocess.run(
        ["wine", *command],
        input=stdin,
        env=os.environ | variables,
        capture_output=True,
        timeout=HANG_SECONDS,
        check=False,
    )
    assert finished.returncode == status, (finished.stdout + finished.stderr).decode(errors="replace")[-6000:]
    return finished


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")
