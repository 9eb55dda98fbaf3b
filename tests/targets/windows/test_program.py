"""hetero_gemm.exe and hetero_bench.exe, from the zip."""

import io
import json
import os
import pty
import re
import select
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from wine import HANG_SECONDS, NO_OPENCL, windows_path, wine

SPLIT = ["--devices", "0", "--split", "0.5", "--repeat", "1", "--verify", "--json"]


@pytest.mark.parametrize("kind", ["f32", "f64", "c64", "c128"])
def test_a_split_product_is_right(gemm: Path, kind: str) -> None:
    result = json.loads(wine(gemm, "-m", "301", "-n", "200", "-k", "99", "--type", kind, *SPLIT).stdout)
    assert result["verified"]
    assert result["runs"][0]["workers"][1]["share"] == pytest.approx(0.5, abs=0.01)


def test_without_opencl_it_uses_the_cpu(gemm: Path) -> None:
    assert json.loads(wine(gemm, "--list-devices", "--json", **NO_OPENCL).stdout)["devices"] == []
    result = json.loads(wine(gemm, "--size", "1000", "--verify", "--json", **NO_OPENCL).stdout)
    assert result["verified"]
    assert [worker["share"] for worker in result["runs"][0]["workers"]] == [1]


def test_the_cache_is_under_localappdata(gemm: Path, tmp_path: Path) -> None:
    home = tmp_path / "用户"
    # Wine sets the variable itself when a program starts from Linux.
    script = f"set LOCALAPPDATA={windows_path(home)}&& hetero_gemm --size 200 {' '.join(SPLIT)}"
    wine("cmd", "/c", script, WINEPATH=str(gemm.parent))
    assert json.loads((home / "hetero/verdicts.json").read_bytes())["version"] == 1
    assert any((home / "hetero").rglob("*.bin"))


def test_paths_may_be_in_any_script(gemm: Path, tmp_path: Path) -> None:
    Path("数据").mkdir()
    Path("数据/矩阵 A.csv").write_text("列一,列二\r\n1,2\r\n3,4\r\n", encoding="utf-16")
    np.save("матрица.npy", np.eye(2) * 2)
    options = f'cache="{windows_path(tmp_path)}\\缓存"'
    finished = wine(
        gemm, "数据\\矩阵 A.csv", "матрица.npy", "-o", "数据\\结果.csv", *SPLIT, HETERO_OPTIONS=options
    )
    assert "矩阵 A.csv: skipped row 1" in finished.stderr.decode()
    assert Path("数据/结果.csv").read_bytes() == b"2.0,4.0\n6.0,8.0\n"
    assert Path("缓存/verdicts.json").exists()


def test_the_result_may_replace_an_input(gemm: Path) -> None:
    a = np.arange(9.0).reshape(3, 3)
    np.save("a.npy", a)
    wine(gemm, "a.npy", "a.npy", "-o", "a.npy")
    assert (np.load("a.npy") == a @ a).all()
    assert os.listdir() == ["a.npy"]


def test_standard_streams_are_binary(gemm: Path) -> None:
    a = np.frombuffer(b"\r\n\x1a\r\n\x1a\xf0\x3f").reshape(1, 1)  # text mode would drop or stop at these
    stream = io.BytesIO()
    np.save(stream, a)
    Path("one.txt").write_text("1\n")
    wine(gemm, "/dev/stdin", "one.txt", "-o", "c.npy", stdin=stream.getvalue())
    assert np.load("c.npy").tobytes() == a.tobytes()
    assert wine(gemm, "one.txt", "one.txt").stdout == b"1\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.csv 没有.csv", "没有.csv: No such file"),
        ("a.csv .", "Is a directory"),
        ("a.csv a.csv -o missing\\c.csv", "cannot write missing\\c.csv"),
        ("a.csv a.csv --trace .\\a.csv", "would be overwritten"),
        ("--size 9999999", "would need 2.1 PiB"),
    ],
)
def test_bad_input_is_named(gemm: Path, arguments: str, cause: str) -> None:
    Path("a.csv").write_text("1\n")
    assert cause in wine(gemm, *arguments.split(), status=2).stderr.decode()


@contextmanager
def console(*command: str | Path) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """The program on a terminal of its own, which Wine makes a console of."""
    ours, its = pty.openpty()
    with subprocess.Popen(
        ["setsid", "--ctty", "wine", *command], stdin=its, stdout=its, stderr=its
    ) as program:
        os.close(its)
        try:
            yield program, ours
        finally:
            program.kill()
            os.close(ours)


def read_until(terminal: int, text: bytes) -> None:
    seen, deadline = b"", time.monotonic() + HANG_SECONDS
    while text not in re.sub(rb"\x1b\[[0-9?]*[A-Za-z]", b"", seen):
        assert time.monotonic() < deadline, seen[-2000:]
        if select.select([terminal], [], [], 1)[0]:
            seen += os.read(terminal, 1 << 16)


def test_a_console_shows_progress_and_ctrl_c_leaves_the_older_file(gemm: Path) -> None:
    Path("c.npy").write_text("older")
    with console(gemm, "--size", "600", "--repeat", "100000", "--devices", "none", "-o", "c.npy") as (
        program,
        keys,
    ):
        read_until(keys, b"....]")
        os.write(keys, b"\x03")
        read_until(keys, b"interrupted")
        assert program.wait(HANG_SECONDS) == 130
    assert Path("c.npy").read_text() == "older"
    assert os.listdir() == ["c.npy"]


def test_a_console_shows_any_script(gemm: Path) -> None:
    with console(gemm, "没有.csv", "b.csv") as (_, screen):
        read_until(screen, "没有.csv".encode())


def test_the_benchmark_checks_its_results(package: Path) -> None:
    arguments = "--types f32 --shapes 97x65x33:tn --rounds 1 --seconds 0 --contenders split=0.5,cpu"
    table = wine(package / "bin/hetero_bench.exe", *arguments.split()).stdout.decode()
    assert "split=0.5" in table
