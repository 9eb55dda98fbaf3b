"""accelerate() in a process with other BLAS libraries than NumPy's, which it reaches only on Linux."""

import subprocess
from pathlib import Path

import pytest
from support import run

CALLER = Path(__file__).parents[1] / "blas" / "caller.c"


@pytest.mark.parametrize("widths", [("64", ""), ("", "64")], ids=["wide first", "narrow first"])
def test_the_first_blas_is_served_at_its_width_and_a_second_is_named(widths, tmp_path):
    first, second = (str(tmp_path / f"caller{width}.so") for width in widths)
    for width, library in zip(widths, (first, second), strict=True):
        needs = f"-l:liblapack{width}.so.3", f"-l:libblas{width}.so.3"
        integer = "-DINTEGER=long" if width else "-DINTEGER=int"
        subprocess.run(["cc", "-shared", "-fPIC", integer, CALLER, "-o", library, *needs], check=True)
    program = f"""
        import ctypes, hetero, numpy
        libraries = ctypes.CDLL({first!r}), ctypes.CDLL({second!r})
        hetero.accelerate()
        assert [library.count_mistakes(120) for library in libraries] == [0, 0]
        calls = {{row.routine: row.calls for row in hetero.summary() if row.device_flops > 0}}
        assert calls == {{"dgemm": 2, "dgesv": 1}}, calls
        print(hetero.summary())
    """
    summary = run(program, HETERO_OPTIONS="devices=0 split=0.5").stdout
    assert f"{second} was left alone" in summary
    assert first not in summary
