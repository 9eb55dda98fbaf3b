"""Unchanged programs under the preload. Each runs in a process of its own, and its log shows the route."""

import importlib.util
import os
import platform
import re
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
import unittest

LIBRARY = os.environ["HETERO_BLAS"]
SPLIT = "devices=0 split=0.5 log=calls"
CPU_ONLY = "devices=none split=0 log=calls"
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


# A BLAS that tells its thread limit through the function QUERY, and is never meant to compute.
LIMITED_BLAS = """
int limit;
int QUERY(void) { return limit; }
void dgemm_(void) { __builtin_trap(); }
"""

# Each routine on one array, as the BLAS that `process` finds first computes it. A starts at its first element.
ROUTINES = """
from ctypes import *
own_blas, process = CDLL("libblas.so.3"), CDLL(None)
def results(blas, result_offset):
    for name in "gemm", "syrk", "trsm":
        memory = np.random.default_rng(2).random(40000) / 100 + np.tile(np.eye(100).ravel(), 4)
        a, c, one = memory.ctypes, memory[result_offset:].ctypes, c_double(1)
        arguments = {"gemm": (111, 111, 100, 100, 100, one, a, 100, a, 100, one),
                     "syrk": (122, 111, 100, 100, one, a, 100, one),
                     "trsm": (141, 122, 111, 131, 100, 100, one, a, 100)}
        blas["cblas_d" + name](102, *arguments[name], c, 100)
        yield memory
def check_same_bits(result_offset):
    for ours, own in zip(results(process, result_offset), results(own_blas, result_offset)):
        assert ours.tobytes() == own.tobytes()
"""


def launch(program, options=None, preamble=NUMPY, launcher=(), **variables):
    inherited = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    if options is not None:
        options = f"timeout=3600 {options}"  # on a busy machine, a build may take any time
    environment = {**inherited, "LD_PRELOAD": LIBRARY, "HETERO_OPTIONS": options, **variables}
    return subprocess.run(
        [*launcher, sys.executable, "-c", preamble + textwrap.dedent(program)],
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

    def test_products_raise_the_flags_that_numpy_reads(self):
        program = """
            np.seterr(all="raise")
            a, b = np.ones((2, 150, 150))
            for a[-1, -1] in np.nan, np.inf:
                a @ b, a @ a.T
            b[-1, -1] = 0
            np.testing.assert_raises_regex(FloatingPointError, "invalid", np.matmul, a, b)
            a[-1, -1] = b[-1, -1] = 1e200
            for other in b, a.T:
                np.testing.assert_raises_regex(FloatingPointError, "overflow", np.matmul, a, other)
        """
        self.assertEqual(len(re.findall(ON_DEVICE, self.log_of(program, SPLIT))), 7)
        self.assertEqual(self.log_of(program, CPU_ONLY).count("-> hetero"), 7)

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

    def test_numpy_solves_on_the_device(self):
        program = """
            for dtype in float, complex:
                a, b = matrix(200, 200, dtype) + 100 * np.eye(200), matrix(200, 30, dtype)
                np.testing.assert_allclose(np.einsum("ik,kj->ij", a, np.linalg.solve(a, b)), b, atol=1e-12)
                r = np.linalg.cholesky(a + a.T.conj())
                np.testing.assert_allclose(np.einsum("ik,jk->ij", r, r.conj()), a + a.T.conj(), atol=1e-12)
                a[:, 150] = 0
                np.testing.assert_raises(np.linalg.LinAlgError, np.linalg.inv, a)
        """
        log = self.log_of(program, SPLIT)
        for call in "gesv 200x30x200", "potrf 200x200x200":
            for letter in "dz":
                self.assertRegex(log, letter + call + r" -> hetero .* [1-9]\d% on devices")

    def test_lapack_needs_no_other_and_takes_wide_integers(self):
        program = """
            from ctypes import CDLL, byref, c_double, c_int64
            lapack, two, info = CDLL(None), byref(c_int64(2)), c_int64(-77)
            a, pivots, work = (c_double * 4)(1, 4, 2, 4), (c_int64 * 2)(-1, -1), (c_double * 2)()
            lapack.scipy_dgetrf_64_(two, two, a, two, pivots, byref(info))
            assert (list(a), list(pivots), info.value) == ([4, 0.25, 4, 1], [2, 2], 0)
            lapack.dgetri_64_(two, a, two, pivots, work, byref(c_int64(-1)), byref(info))
            assert (a[0], work[0], info.value) == (4, 2, 0)
            lapack.dgetri_64_(two, a, two, pivots, work, byref(c_int64(1)), byref(info))
            assert (a[0], info.value) == (4, -6)
            lapack.dgetri_64_(two, a, two, pivots, work, two, byref(info))
            assert (list(a), info.value) == ([-1, 1, 0.5, -0.25], 0)
        """
        self.assertIn("DGETRI parameter number 6 ", self.log_of(program, "", NO_BLAS))

    def test_plain_names_take_the_integers_of_each_callers_blas(self):
        source = os.path.join(os.path.dirname(__file__), "caller.c")
        with tempfile.TemporaryDirectory() as folder:
            wide, narrow = folder + "/wide.so", folder + "/narrow.so"
            for library, integer, width in (wide, "long", "64"), (narrow, "int", ""):
                needs = f"-l:liblapack{width}.so.3", f"-l:libblas{width}.so.3"
                subprocess.run(
                    ["cc", "-shared", "-fPIC", f"-DINTEGER={integer}", source, "-o", library, *needs],
                    check=True,
                )
            for libraries, scope in ([wide], "GLOBAL"), ([wide, narrow], "LOCAL"), ([narrow, wide], "LOCAL"):
                program = f"""
                    import ctypes
                    for library in [ctypes.CDLL(path, ctypes.RTLD_{scope}) for path in {libraries}]:
                        assert library.count_mistakes(6) == library.count_mistakes(120) == 0
                """
                with self.subTest(libraries):
                    log = self.log_of(program, SPLIT, preamble="")
                    self.assertEqual(len(re.findall("120x120x120" + ON_DEVICE, log)), 3 * len(libraries))
                    self.assertIn("own BLAS", self.log_of(program, "devices=none log=calls", preamble=""))

    def test_a_nan_in_cholesky_ends_as_in_the_programs_lapack(self):
        program = """
            from ctypes import CDLL, byref, c_int
            def outcome(lapack, routine, uplo, n, place, value):
                a, b, info, order = 4 * np.eye(n), np.ones(n), c_int(), byref(c_int(n))
                a[place] = value
                if routine == "dposv_":
                    lapack.dposv_(uplo, order, byref(c_int(1)), a.ctypes, order, b.ctypes, order, byref(info))
                else:
                    getattr(lapack, routine)(uplo, order, a.ctypes, order, byref(info))
                return info.value, a.tobytes(), b.tobytes()
            own, ours = CDLL("liblapack.so.3"), CDLL(None)
            for routine in "dpotrf_", "dposv_", "dpotri_":
                for case in ((b"L", 150, (0, 0), np.nan), (b"U", 151, (-1, 5), np.inf), (b"L", 152, (5, -1), np.nan),
                             (b"U", 153, (5, -1), np.nan), (b"L", 1500, (-1, -1), np.nan)):
                    if routine != "dpotri_" or case[1] < 153:
                        assert outcome(ours, routine, *case) == outcome(own, routine, *case), case
        """
        log = self.log_of(program, SPLIT)
        # Only one has its NaN in the triangle that is not read.
        self.assertEqual(set(re.findall(r"dpo(?:trf|sv) (\d+)x.*" + ON_DEVICE, log)), {"153"})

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

    def test_a_strided_batch_is_answered(self):
        program = """
            from ctypes import CDLL, c_double
            a, b, c = matrix(40 * 8, 9).reshape(40, 8, 9), matrix(9, 7), np.ones((40, 8, 7))
            def call(stride_c, count):
                CDLL(None).cblas_dgemm_batch_strided(101, 111, 111, 8, 7, 9, c_double(1), a.ctypes, 9, 72,
                                                     b.ctypes, 7, 0, c_double(2), c.ctypes, 7, stride_c, count)
            call(56, 40)
            assert np.allclose(c, np.einsum("hik,kj->hij", a, b) + 2)
        """
        self.assertRegex(self.log_of(program, SPLIT), "dgemm_batch_strided 8x7x9 -> hetero .* 50% on devices")

    def test_the_summary_counts_calls(self):
        log = self.log_of("for _ in range(7): check(matrix(8, 8), matrix(8, 8))", "log=summary")
        self.assertRegex(log, r"dgemm +own BLAS +small +7 ")

    def test_a_log_says_so_when_no_call_was_seen(self):
        for options in "log=summary", 'split=1 log="summary"', "log=off log=calls":
            self.assertRegex(self.log_of("", options, ""), "no call .* was seen in python")
        for options in None, "split=1", "log=summary log=off", "cache=/tmp/log=summary":
            self.assertEqual(self.log_of("", options, ""), "")
        self.assertNotIn("no call", self.log_of('fortran("dgemm_")', "log=summary", NO_BLAS))

    def test_the_helpers_that_a_program_starts_stay_quiet(self):
        log = self.log_of("import os; os.system('echo $(echo a | sed s/a/b/) >/dev/null')", "log=summary", "")
        self.assertRegex(log, r"\Ahetero_blas: no call .* was seen in python.*\n\Z")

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

    def test_a_call_that_overwrites_its_operand_goes_to_the_programs_blas(self):
        program = "for offset in 0, 5000, 9999: check_same_bits(offset)"
        log = self.log_of(program, SPLIT, preamble=NUMPY + ROUTINES, OMP_NUM_THREADS="1")
        self.assertEqual(log.count("-> own BLAS (refused)"), 9, log)

    @unittest.skipUnless(platform.machine() == "x86_64", "the rounding modes have other numbers here")
    def test_a_call_in_another_rounding_mode_goes_to_the_programs_blas(self):
        program = """
            libm = CDLL("libm.so.6")
            for mode in 0x400, 0x800, 0xC00:
                libm.fesetround(mode)
                check_same_bits(20000)
            # As _MM_SET_ROUNDING_MODE does it: the last word is the SSE register.
            libm.fesetround(0)
            environment = (c_uint32 * 8)()
            libm.fegetenv(environment)
            environment[7] |= 0x4000
            libm.fesetenv(environment)
            check_same_bits(20000)
            libm.fesetround(0)
            list(results(process, 20000))
        """
        log = self.log_of(program, CPU_ONLY, preamble=NUMPY + ROUTINES, OMP_NUM_THREADS="1")
        self.assertEqual(re.findall(r"\((.*)\)", log), ["rounding mode"] * 12 + ["fixed split"] * 3)

    def threads_in(self, *arguments, **keywords):
        return [int(count) for count in re.findall(r"threads=(\d+)", self.log_of(*arguments, **keywords))]

    def usable_cores(self):
        (cores,) = self.threads_in('fortran("dgemm_")', CPU_ONLY, NO_BLAS)
        if cores == 1:
            self.skipTest("one core shows no limit")
        return cores

    def test_a_thread_limit_in_the_environment_holds_unless_threads_is_set(self):
        self.usable_cores()
        program = """
            import os
            check(matrix(400, 400), matrix(400, 400))
            assert len(os.listdir("/proc/self/task")) == {}
        """
        for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
            self.assertEqual(self.threads_in(program.format(1), CPU_ONLY, **{variable: "1"}), [1])
        self.log_of(program.format(2), CPU_ONLY + " threads=2", OMP_NUM_THREADS="1")

    @unittest.skipUnless(importlib.util.find_spec("threadpoolctl"), "threadpoolctl is not installed")
    def test_threadpoolctl_moves_the_limit_at_run_time(self):
        self.usable_cores()
        program = """
            import threadpoolctl
            for limit in 2, 1, 2, 1:
                with threadpoolctl.threadpool_limits(limit):
                    check(matrix(200, 200), matrix(200, 200))
        """
        self.assertEqual(self.threads_in(program, CPU_ONLY), [2, 1, 2, 1])

    def test_each_kind_of_blas_is_asked_for_its_limit(self):
        cores = self.usable_cores()
        program = """
            limit = c_int.in_dll(CDLL("{}"), "limit")
            for limit.value in 1, 2, 100000, -1:
                fortran("dgemm_")
        """
        spellings = "{}", "{}64_", "scipy_{}", "scipy_{}64_"
        openblas = [spelling.format("openblas_get_num_threads") for spelling in spellings]
        for query in *openblas, "MKL_Get_Max_Threads", "bli_thread_get_num_threads":
            with self.subTest(query), tempfile.TemporaryDirectory() as folder:
                blas = folder + "/blas.so"
                command = ["cc", "-shared", "-fPIC", f"-DQUERY={query}", "-xc", "-", "-o", blas]
                subprocess.run(command, input=LIMITED_BLAS, text=True, check=True)
                threads = self.threads_in(program.format(blas), CPU_ONLY, NO_BLAS, OMP_NUM_THREADS="1")
                self.assertEqual(threads, [1, 2, cores, 1])

    def test_with_no_blas_to_ask_the_environment_gives_the_limit(self):
        self.usable_cores()
        for blas in "OMP", "OPENBLAS", "MKL", "BLIS":
            limits = {"OMP_NUM_THREADS": "2", blas + "_NUM_THREADS": "1"}
            self.assertEqual(self.threads_in('fortran("dgemm_")', CPU_ONLY, NO_BLAS, **limits), [1])

    def test_a_clusters_limits_do_not_end_the_program(self):
        program = """
            a = np.ones((1100, 1100))
            for _ in range(4):
                assert (a @ a == 1100).all()
        """
        # Only one thread with a default stack fits, and PoCL aborts unless it gets one for each core.
        launcher = "prlimit", f"--stack={2 << 30}", f"--as={3 << 30}"
        log = self.log_of(program, "log=calls", launcher=launcher, OMP_NUM_THREADS="1")
        self.assertIn("dgemm 1100x1100x1100 -> hetero (large)", log)

    def test_a_rank_starts_no_driver_that_it_cannot_want(self):
        program = """
            import os
            fortran("dgemm_")
            assert len(os.listdir("/proc/self/task")) == 1
        """
        rank = {"MPI_LOCALRANKID": "1", "MPI_LOCALNRANKS": "2", "OCL_ICD_VENDORS": "pocl.icd"}
        log = self.log_of(program, "log=calls threads=1", NO_BLAS, **rank)
        self.assertIn("local rank 1 of 2 has devices=auto", log)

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

    def test_a_call_that_the_programs_lapack_could_finish_is_finished_under_any_limit(self):
        program = """
            import os, resource, threading
            from ctypes import *
            CDLL("liblapack.so.3", RTLD_GLOBAL)
            n, process = 210, CDLL(None)
            a, x = matrix(n, n) + 1000 * np.eye(n), matrix(n, 1)
            b = np.einsum("ki,kj->ij", a, x)
            size, one, info, pivots = byref(c_int(n)), byref(c_int(1)), c_int(), (c_int * n)()
            def solve(library):
                library.dgesv_(size, one, a.ctypes, size, pivots, b.ctypes, size, byref(info))
            def under_limit(spare):
                used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGESIZE")
                resource.setrlimit(resource.RLIMIT_AS, (used + spare, used + spare))
                solve(process)
                os._exit(info.value != 0 or np.abs(b - x).max() > 1e-10)
            for mebibytes in *np.arange(1, 12, 0.5), 60, 70, 250, 280, 1000:
                if os.fork() == 0:
                    thread = threading.Thread(target=under_limit, args=[int(mebibytes * 2**20)])
                    thread.start(), thread.join(), os._exit(2)
                assert os.wait()[1] == 0, mebibytes
        """
        folder = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
        if not os.path.exists(f"{folder}/lapack/liblapack.so.3"):
            self.skipTest("reference LAPACK, which allocates nothing, is not installed")
        log = self.log_of(program, CPU_ONLY, LD_LIBRARY_PATH=f"{folder}/lapack:{folder}/blas")
        routes = re.findall(r"dgesv .* -> (.*?\))", log)
        self.assertEqual(routes, ["own BLAS (short of memory)"] * 2 + ["hetero (fixed split)"] * 2)

    def test_a_call_that_nobody_can_compute_stops_the_program(self):
        finished = launch('fortran("dgemm_")', "splat=1", preamble=NO_BLAS)
        self.assertNotEqual(finished.returncode, 0)
        self.assertIn("dgemm cannot be computed", finished.stderr)

    def test_only_blas_names_are_exported_and_only_libc_is_needed(self):
        blas = [t + r for r in ("gemm", "symm", "syrk", "syr2k", "trmm", "trsm") for t in "sdcz"]
        blas += [t + r for r in ("hemm", "herk", "her2k") for t in "cz"]
        solvers = "getrf", "getrs", "getri", "gesv", "potrf", "potrs", "potri", "posv", "trtrs"
        others = "sytrf", "sytrs", "sysv", "geqrf", "gels", "gesdd", "gesvd", "gelsd"
        lapack = [t + r for r in solvers + others for t in "sdcz"]
        lapack += [t + r for r in ("orgqr", "ormqr", "syev", "syevd", "syevr", "sygvd") for t in "sd"]
        twins = "ungqr", "unmqr", "heev", "heevd", "heevr", "hegvd", "hetrf", "hetrs", "hesv"
        lapack += [t + r for r in twins for t in "cz"]
        batches = [t + "gemm_batch_strided" for t in "sdcz"]
        fortran = "{}_", "scipy_{}_", "{}_64_", "scipy_{}_64_"
        cblas = "cblas_{}", "cblas_{}64_", "scipy_cblas_{}64_"
        expected = {spelling.format(routine) for spelling in fortran for routine in blas + lapack}
        expected |= {spelling.format(routine) for spelling in cblas for routine in blas + batches}
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
        self.assertEqual({line.split()[-1] for line in symbols.splitlines()}, expected | {"pilaenv_"})
        needed = re.findall(
            r"NEEDED +(lib\S+)", subprocess.check_output(["objdump", "-p", LIBRARY], text=True)
        )
        self.assertEqual(needed, ["libc.so.6"])


if __name__ == "__main__":
    unittest.main()
