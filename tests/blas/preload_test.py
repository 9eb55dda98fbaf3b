"""Unchanged programs under the preload. Each runs in a process of its own, and its log shows the route."""

import importlib.util
import os
import re
import subprocess
import sys
import textwrap
import unittest

LIBRARY = os.environ["HETERO_BLAS"]
SPLIT = "devices=0 split=0.5 log=calls"
ON_DEVICE = r" -> hetero \(fixed split\).* [1-9]\d% on devices"

# Small whole numbers multiply exactly in every type, and einsum uses no BLAS.
NUMPY = """
import numpy as np
random = np.random.default_rng(1)
def matrix(rows, cols, dtype=np.float64):
    real, imaginary = random.integers(-4, 5, (2, rows, cols))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)
def check(a, b):
    np.testing.assert_array_equal(a @ b, np.einsum("ik,kj->ij", a, b))
"""

# With no BLAS in the process. A is [1 2; 3 4], by columns.
NO_BLAS = """
from ctypes import *
process = CDLL(None)
a, c = (c_double * 4)(1, 3, 2, 4), (c_double * 4)()
def fortran(name, lda=2):
    two, one, zero = byref(c_int(2)), byref(c_double(1)), byref(c_double(0))
    process[name](b"n", b"n", two, two, two, one, a, byref(c_int(lda)), a, two, zero, c, two)
def cblas(name, integer, lda=2):
    two = integer(2)
    process[name](102, 111, 111, two, two, two, c_double(1), a, integer(lda), a, two, c_double(0), c, two)
"""


def launch(program, options=None, preamble=NUMPY):
    environment = {**os.environ, "LD_PRELOAD": LIBRARY, "HETERO_OPTIONS": options}
    return subprocess.run(
        [sys.executable, "-c", preamble + textwrap.dedent(program)],
        env={key: value for key, value in environment.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


class PreloadTest(unittest.TestCase):
    def log_of(self, *arguments, **keywords):
        finished = launch(*arguments, **keywords)
        self.assertEqual(finished.returncode, 0, finished.stderr)
        return finished.stderr

    def test_products_of_every_type_reach_the_device(self):
        program = """
            with np.errstate(all="raise"):
                for dtype in np.float32, np.float64, np.complex64, np.complex128:
                    a = matrix(150, 70, dtype)
                    check(a, matrix(70, 90, dtype))
                    check(a[5:, 3:].T, matrix(40, 145, dtype).T)
                    check(a, a.T)
        """
        log = self.log_of(program, SPLIT)
        for letter in "sdcz":
            for call in "gemm 150x90x70", "gemm 67x40x145", "syrk 150x150x70":
                self.assertRegex(log, letter + call + ON_DEVICE)

    @unittest.skipUnless(importlib.util.find_spec("scipy"), "SciPy is not installed")
    def test_scipy_reaches_the_device(self):
        program = """
            from scipy.linalg import blas
            a, z = matrix(200, 200), matrix(200, 50, complex)
            np.testing.assert_array_equal(blas.dgemm(1, a, a), np.einsum("ik,kj->ij", a, a))
            np.testing.assert_array_equal(blas.zherk(1, z), np.triu(np.einsum("ik,jk->ij", z, z.conj())))
            t = np.triu(a) + 100 * np.eye(200)
            np.testing.assert_allclose(np.einsum("ik,kj->ij", t, blas.dtrsm(1, t, a)), a, atol=1e-12)
        """
        log = self.log_of(program, SPLIT)
        for call in "dgemm 200x200x200", "zherk 200x200x50", "dtrsm 200x200x200":
            self.assertRegex(log, call + ON_DEVICE)

    def test_forked_children_multiply(self):
        program = """
            import multiprocessing
            def work(n):
                check(matrix(n, n), matrix(n, n))
                return n
            work(200)
            with multiprocessing.get_context("fork").Pool(2) as pool:
                assert pool.map(work, [210, 220]) == [210, 220]
            work(230)
        """
        log = self.log_of(program, SPLIT)
        self.assertIn("dgemm 210x210x210 -> hetero", log)
        self.assertIn("dgemm 220x220x220 -> hetero", log)
        self.assertRegex(log, "dgemm 230x230x230" + ON_DEVICE)

    def test_small_calls_go_to_the_programs_blas_and_load_nothing(self):
        program = """
            check(matrix(8, 9), matrix(9, 10))
            maps = open("/proc/self/maps").read()
            assert "libhetero_blas.so" in maps and "libhetero.so" not in maps
        """
        self.assertEqual(self.log_of(program), "")

    def test_each_call_is_logged_once_with_its_reason(self):
        log = self.log_of("for n in 8, 200, 200: check(matrix(n, n), matrix(n, n))", "log=calls")
        routes = re.findall(r"dgemm (\d+)x.* -> (.*\))", log)
        expected = [("8", "own BLAS (small)"), ("200", "own BLAS (not yet timed)"), ("200", "hetero (trial)")]
        self.assertEqual(routes, expected)

    def test_the_summary_counts_calls(self):
        log = self.log_of("for _ in range(7): check(matrix(8, 8), matrix(8, 8))", "log=summary")
        self.assertRegex(log, r"dgemm +own BLAS +small +7 ")

    def test_bad_options_are_named_once_and_the_program_goes_on(self):
        for options, cause in ("splat=1", "unknown option 'splat'"), ("devices=99 split=1", "99"):
            log = self.log_of("for _ in range(3): check(matrix(200, 200), matrix(200, 200))", options)
            self.assertIn(cause, log)
            self.assertEqual(len(log.splitlines()), 1, log)

    def test_a_split_that_does_not_fit_leaves_a_solve_whole(self):
        program = """
            from ctypes import *
            CDLL("libblas.so.3")
            a, b = 2 * np.eye(200), np.ones((200, 200))
            CDLL(None).cblas_dtrsm(102, 141, 121, 111, 131, 200, 200, c_double(1), a.ctypes, 200, b.ctypes, 200)
            assert (b == 0.5).all()
        """
        self.assertIn("weights", self.log_of(program, "devices=0 split=1:2:3"))

    def test_a_gemm_that_overwrites_its_operand_goes_to_the_programs_blas(self):
        program = """
            CDLL("libblas.so.3")
            c = a
            fortran("dgemm_")
        """
        self.assertIn("-> own BLAS (refused)", self.log_of(program, SPLIT, preamble=NO_BLAS))

    def test_every_spelling_computes_when_there_is_no_blas(self):
        program = """
            for call, *arguments in [(fortran, "dgemm_"), (fortran, "scipy_dgemm_"),
                                     (cblas, "cblas_dgemm", c_int), (cblas, "cblas_dgemm64_", c_int64),
                                     (cblas, "scipy_cblas_dgemm64_", c_int64)]:
                c[:] = [0] * 4
                call(*arguments)
                assert list(c) == [7, 15, 10, 22], arguments
        """
        log = self.log_of(program, "log=calls", preamble=NO_BLAS)
        self.assertEqual(log.count("-> hetero (no other BLAS)"), 5)

    def test_a_bad_argument_is_named_when_there_is_no_xerbla(self):
        program = """
            fortran("dgemm_", lda=1)
            cblas("cblas_dgemm", c_int, lda=1)
            assert list(c) == [0] * 4
        """
        log = self.log_of(program, preamble=NO_BLAS)
        self.assertIn("DGEMM  parameter number 8 ", log)
        self.assertIn("cblas_dgemm parameter number 9 ", log)

    def test_a_call_that_nobody_can_compute_stops_the_program(self):
        finished = launch('fortran("dgemm_")', "splat=1", preamble=NO_BLAS)
        self.assertNotEqual(finished.returncode, 0)
        self.assertIn("dgemm cannot be computed", finished.stderr)

    def test_only_blas_names_are_exported_and_only_libc_is_needed(self):
        routines = [t + r for r in ("gemm", "syrk", "trsm") for t in "sdcz"] + ["cherk", "zherk"]
        spellings = "{}_", "scipy_{}_", "cblas_{}", "cblas_{}64_", "scipy_cblas_{}64_"
        expected = {spelling.format(routine) for spelling in spellings for routine in routines}
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
        self.assertEqual({line.split()[-1] for line in symbols.splitlines()}, expected | {"pilaenv_"})
        needed = re.findall(
            r"NEEDED +(lib\S+)", subprocess.check_output(["objdump", "-p", LIBRARY], text=True)
        )
        self.assertEqual(needed, ["libc.so.6"])


if __name__ == "__main__":
    unittest.main()
