"""accelerate(), the options and the summary; and living in someone else's process."""

import re
import threading

import hetero
import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal
from support import counting, device_share, python, run

SPLIT = {"HETERO_OPTIONS": "devices=0 split=0.5"}
A = np.random.default_rng(1).integers(-3, 4, (300, 300)).astype(float)
PRODUCT = np.einsum("ik,kj->ij", A, A)


def products():
    with counting() as calls:
        for product in A @ A, np.dot(A, A), np.tensordot(A, A, 1), np.einsum("ik,kj", A, A, optimize=True):
            assert_array_equal(product, PRODUCT)
    return calls["dgemm"]


def test_restore_undoes_it_all():
    assert products() == 0
    with hetero.accelerate():
        with hetero.accelerate():
            assert products() == 4
        assert products() == 4
        assert device_share() == pytest.approx(0.5, abs=0.01)
    assert products() == 0
    hetero.accelerate()
    assert products() == 4
    hetero.restore()
    hetero.restore()
    assert products() == 0


def test_small_calls_are_left_and_others_are_weighed():
    hetero.configure(devices="none", split="auto")
    with hetero.accelerate(), counting(taken=False) as left, counting() as taken:
        assert (A[:8, :8] @ A[:8, :8]).shape == np.linalg.inv(A[:8, :8]).shape
        assert products() > 0
    assert set(left) == set(taken) == {"dgemm"}
    assert left.total() + taken.total() == 4
    assert "not yet timed" in str(hetero.summary())
    assert "<td>original</td><td>not yet timed</td>" in hetero.summary()._repr_html_()


def test_numpys_float16_loop_gets_no_trial():
    hetero.configure(devices="none", split="auto")
    half = A[:40, :40].astype("f2")
    with hetero.accelerate(), counting(taken=False) as left, counting() as taken:
        for a in half[:8, :8], *[half] * 20:
            assert_array_equal(a @ a, np.einsum("ik,kj", a, a, dtype=float))
    assert (left, taken) == ({}, {"hgemm": 20})


def test_emulation_is_turned_on_and_off():
    for emulation, method in ("on", "split"), (False, "native"):
        hetero.configure(emulation=emulation)
        assert_array_equal(hetero.matmul(A.astype("f4"), A.astype("f4")), PRODUCT)
        assert hetero.last_report()["workers"][1]["method"] == method
        assert device_share() > 0.2


def test_an_unknown_numpy_keeps_its_loops():
    program = """
        import hetero, numpy as np
        np.__version__ = "2.99.0"
        loops = np.linalg._umath_linalg
        # One gives another result, one is no ufunc, one is gone, and one is no longer used.
        loops.cholesky_lo, inv = loops.cholesky_up, loops.inv
        loops.inv = lambda *arguments, **keywords: inv(*arguments, **keywords)
        del loops.slogdet
        np.linalg.det = lambda a: 1.0
        hetero.accelerate()
        a = np.eye(100) + np.triu(np.ones((100, 100))) / 1000
        assert np.allclose(np.einsum("ik,kj", np.linalg.inv(a), a), np.eye(100))
        assert np.linalg.cholesky(a)[0, 1] > 0
        a.astype("f2") @ a.astype("f2")
        calls = {row.routine for row in hetero.summary() if row.device_flops > 0}
        assert calls == {"dgesv", "dpotrf", "hgemm"}, calls
        assert "numpy.linalg.inv was left alone" in hetero.summary()._repr_html_()
        print(hetero.summary())
    """
    left = re.findall(r"(\S+) was left alone", run(program, **SPLIT).stdout)
    assert left == [f"numpy.linalg.{name}" for name in ("inv", "cholesky", "det", "slogdet")]


def test_this_numpy_keeps_none_of_its_loops():
    hetero.accelerate()
    assert not re.search(r"numpy\.\S+ was left alone", str(hetero.summary()))


def test_a_bad_option_changes_nothing():
    for options, cause in (
        ({"splat": 1}, "splat"),
        ({"split": 2}, "split"),
        ({"emulation": "yes"}, "auto, on or off"),
        ({"devices": [0, 77]}, "77"),
        ({"cache": 'a" log="calls'}, "quote"),
    ):
        with pytest.raises(ValueError, match=cause):
            hetero.configure(**options)
    hetero.configure(split=(1, 3), check=True)
    assert_array_equal(hetero.matmul(A, A), PRODUCT)
    assert device_share() == pytest.approx(0.75, abs=0.01)
    assert hetero.last_report()["workers"][1]["name"] == hetero.devices()[0]["name"]
    hetero.configure(check=None)


def test_a_thread_limit_holds():
    hetero.configure(devices="none", split=0)
    with hetero.accelerate():
        for limit in 1, min(2, *(library["num_threads"] for library in threadpoolctl.threadpool_info())):
            with threadpoolctl.threadpool_limits(limit):
                for multiply in np.matmul, np.dot, hetero.matmul:
                    multiply(A, A)
                    assert hetero.last_report()["workers"][0]["units"] == limit


def test_a_kept_array_is_read_only_and_serves_its_parts():
    weights = A.copy()
    with hetero.keep(weights), hetero.accelerate():
        assert_array_equal(weights[:100] @ A, PRODUCT[:100])
        assert_array_equal(hetero.matmul(A.T, weights.T), PRODUCT.T)
        with pytest.raises(ValueError, match="read-only"):
            weights[0, 0] = 1
    weights *= 2
    assert_array_equal(hetero.matmul(weights, A), 2 * PRODUCT)
    alias = weights.view()
    with hetero.keep(weights[:, :100].T), pytest.raises(ValueError, match="kept"):
        hetero.matmul(A, A, out=alias)
    with pytest.raises(ValueError, match="contiguous"), hetero.keep(weights[::2, ::2]):
        pass


def test_keeps_may_overlap_and_take_any_view():
    weights = A.copy()
    first, second = hetero.keep(weights), hetero.keep(weights)
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert not weights.flags.writeable
    assert weights.flags.writeable
    for view in np.lib.stride_tricks.as_strided(weights), np.broadcast_to(weights, weights.shape):
        before = view.flags.writeable
        with hetero.keep(view):
            assert_array_equal(hetero.matmul(view, A), PRODUCT)
        assert view.flags.writeable == before


def test_a_daemon_thread_may_be_in_a_call_at_exit():
    run("""
        import sys, threading, time, hetero, numpy as np
        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.5)
        def work(function, *arrays):
            while True:
                function(*arrays)
        sys.slow = SlowToGo()
        a = np.random.rand(1500, 1500)
        for arguments in (hetero.matmul, a, a), (hetero.slogdet, a):
            threading.Thread(target=work, args=arguments, daemon=True).start()
        while len(list(hetero.summary())) < 2:
            time.sleep(0.01)
    """)


def test_threads_may_call_at_once():
    results = []
    threads = [threading.Thread(target=lambda: results.append(A @ A)) for _ in range(6)]
    with hetero.accelerate():
        for action in threading.Thread.start, threading.Thread.join:
            list(map(action, threads))
    assert_array_equal(results, [PRODUCT] * 6)


def test_ctrl_c_ends_a_long_call_while_other_threads_run():
    run(
        """
        import _thread, signal, threading, time, hetero, numpy as np
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
        a = np.broadcast_to(np.ones((1500, 1500)), (10000, 1500, 1500))
        out = np.lib.stride_tricks.as_strided(np.zeros((1500, 1500)), a.shape, (0, 12000, 8))
        def interrupt():
            while out[0, 0, 0] == 0:
                time.sleep(0.01)
            _thread.interrupt_main()
        threading.Thread(target=interrupt).start()
        try:
            hetero.matmul(a, a, out=out)
        except KeyboardInterrupt:
            assert hetero.matmul([1.0, 2], [3.0, 4]) == 11
        else:
            raise SystemExit("it ran to its end")
        """,
        timeout=120,
    )


def test_forked_and_spawned_children_multiply(tmp_path):
    script = tmp_path / "pool.py"
    script.write_text(
        "import multiprocessing, hetero, numpy as np\n"
        "def work(n):\n"
        "    hetero.accelerate()\n"
        "    return (np.ones((n, n)) @ np.ones((n, n)))[-1, 0], hetero.last_report()['m']\n"
        "if __name__ == '__main__':\n"
        "    assert work(300) == (300, 300)\n"
        "    for method in 'fork', 'spawn':\n"
        "        with multiprocessing.get_context(method).Pool(2) as pool:\n"
        "            assert pool.map(work, [200, 250]) == [(200, 200), (250, 250)]\n"
    )
    python(script, **SPLIT)


def test_calls_go_on_after_a_subinterpreter():
    program = """
        import importlib, sys, hetero, numpy as np
        interpreters = importlib.import_module("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
        interpreters.destroy(interpreters.create())
        hetero.accelerate()
        # NumPy keeps the GIL for the first size, and lets go of it for the second.
        for n in 9, 200:
            a = np.ones((n, n))
            assert (hetero.matmul(a, a) == n).all() and (a @ a == n).all()
        assert hetero.last_report()["workers"][1]["share"] > 0
    """
    run(program, **SPLIT)


def test_loading_gives_no_warning_and_leaves_the_gil_as_it_was():
    program = """
        import sys, numpy
        is_enabled = getattr(sys, "_is_gil_enabled", lambda: True)
        before = is_enabled()
        from hetero import *
        assert matmul([2.0], [3.0]) == 6 and is_enabled() == before
    """
    run(program, PYTHONWARNINGS="error")


def test_accelerate_waits_for_numpy_unless_it_is_undone():
    program = """
        import sys, hetero
        hetero.accelerate()
        assert "numpy" not in sys.modules
        {}
        import numpy as np
        np.eye(20) @ np.eye(20)
        print(sum(row.calls for row in hetero.summary() if row.device_flops > 0))
    """
    for between, calls in ("", 1), ("hetero.restore()", 0), ("hetero.matmul([1.0], [1.0])", 2):
        assert int(run(program.format(between), HETERO_OPTIONS="devices=0 split=1").stdout) == calls


def test_with_no_driver_it_uses_the_cpu_and_says_what_to_install(tmp_path):
    program = """
        import hetero
        assert hetero.devices() == [] and hetero.last_report() is None
        assert hetero.inv([[4.0]]) == 0.25
        hetero.doctor()
    """
    findings = " ".join(run(program, OCL_ICD_VENDORS=str(tmp_path)).stdout.split())
    # The second is for a machine that has the driver, which this test has only hidden.
    assert "Install your GPU's OpenCL driver" in findings or "no ICD file names it" in findings
