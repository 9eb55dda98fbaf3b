"""Runs Windows programs as a user would. `./dev windows` sets up Wine's environment."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[3]
WINDOWS = ROOT / "build/windows"
NO_OPENCL = {"WINEDLLOVERRIDES": os.environ["WINEDLLOVERRIDES"] + ";opencl="}

Finished = subprocess.CompletedProcess[bytes]


def wine(*command: str | Path, status: int = 0, stdin: bytes = b"", **variables: str) -> Finished:
    finished = subprocess.run(
        ["wine", *command],
        input=stdin,
        env=os.environ | variables,
        capture_output=True,
        timeout=300,
        check=False,
    )
    assert finished.returncode == status, (finished.stdout + finished.stderr).decode(errors="replace")[-6000:]
    return finished


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")
