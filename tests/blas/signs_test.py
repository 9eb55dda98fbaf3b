"""Under the preload, vectors have the signs of the program's own LAPACK, though it is one that deflates loosely.

OpenBLAS 0.3.34 does so in both gesdd and syevd. The other tests' LAPACKs are older, and tight.
"""

from ctypes import CDLL, byref, c_int
from pathlib import Path

import numpy as np
import pytest

openblas = pytest.importorskip("scipy_openblas32")
OWN = CDLL(str(Path(openblas.get_lib_dir()) / "libscipy_openblas.so"))
PRELOADED = CDLL(None)
N = 300


def vectors(library, routine, matrix):
    n, room, info = byref(c_int(N)), byref(c_int(8 * N * N)), c_int(-1)
    a, u, vh = np.array(matrix, order="F"), np.empty((N, N), order="F"), np.empty((N, N), order="F")
    b = np.eye(N, order="F")
    values, work, integers = np.empty(N).ctypes, np.empty(8 * N * N).ctypes, np.empty(8 * N * N, "i").ctypes
    arguments = {
        "gesdd": (b"A", n, n, a.ctypes, n, values, u.ctypes, n, vh.ctypes, n, work, room, integers),
        "syevd": (b"V", b"L", n, a.ctypes, n, values, work, room, integers, room),
        "sygvd": (
            byref(c_int(1)),
            b"V",
            b"L",
            n,
            a.ctypes,
            n,
            b.ctypes,
            n,
            values,
            work,
            room,
            integers,
            room,
        ),
    }
    library[f"scipy_d{routine}_"](*arguments[routine], byref(info))
    assert info.value == 0
    return u if routine == "gesdd" else a


# Its sygvd calls syevd, which is ours under the preload. With B = I, the two have the same vectors.
@pytest.mark.parametrize(
    ("routine", "reference"), [("gesdd", "gesdd"), ("syevd", "syevd"), ("sygvd", "syevd")]
)
def test_the_signs_are_its_own(routine, reference, capfd):
    flipped = 0
    for seed in range(12):
        root = np.random.default_rng(seed).standard_normal((N, N + 100))
        matrix = root @ root.T
        expected = vectors(OWN, reference, matrix)
        capfd.readouterr()
        cosines = np.sum(vectors(PRELOADED, routine, matrix) * expected, axis=0)
        (line,) = capfd.readouterr().err.splitlines()
        assert f"d{routine}" in line and "-> hetero" in line
        np.testing.assert_allclose(abs(cosines), 1)
        flipped += np.count_nonzero(cosines < 0)
    # Rounding alone flips about one vector in 20000, and the other tolerance one in 400.
    assert flipped <= 2
