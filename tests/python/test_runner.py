"""`python -m hetero script.py` against `python script.py`."""

import os
import py_compile
import re
import sys
import textwrap
import zipapp
from pathlib import Path

import pytest
from support import python

SPLIT = {"HETERO_OPTIONS": "devices=0 split=0.5"}

SURROUNDINGS = """
    "A docstring."
    import sys, __main__
    print(sys.argv, sys.path, vars(__main__) is globals(), sorted(globals()))
    print(__name__, __doc__, __file__, __package__, __spec__ and __spec__.origin, type(__loader__), type(__builtins__))
    def annotated(x: int): ...
    print(annotated.__annotations__, annotated.__code__.co_filename)
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    # The path to the package may be relative, or on Windows lack its drive.
    folders = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, folders)))
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(textwrap.dedent(text))
    return name


def same_as_python(*arguments, flags=()):
    plain, ours = (python(*flags, *runner, *arguments, check=False) for runner in ((), ("-m", "hetero")))
    assert (ours.returncode, ours.stdout, ours.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    return plain


@pytest.mark.parametrize("flags", [(), ("-P",)])
def test_each_kind_of_script_has_pythons_surroundings(flags):
    write("app/__main__.py", SURROUNDINGS)
    py_compile.compile("app/__main__.py", "compiled.pyc")
    zipapp.create_archive("app", "app.pyz")
    for script in (
        "./app/__main__.py",
        str(Path("app/__main__.py").absolute()),
        "app",
        "app.pyz",
        "compiled.pyc",
    ):
        assert (
            "'--', '--summary', '-h']" in same_as_python(script, "--", "--summary", "-h", flags=flags).stdout
        )


@pytest.mark.parametrize(
    "ending",
    [
        "sys.exit(3)",
        "sys.exit('a message')",
        "def fail(): raise ValueError('bad') from KeyError()\nfail()",
        "raise KeyboardInterrupt",
        "a syntax error",
        "sys.excepthook = lambda *error: traceback.print_exception(error[1]) or traceback.print_tb(error[2])\n1 / 0",
        "atexit.register(lambda: traceback.print_tb(sys.last_traceback) or print(sys.excepthook))\n1 / 0",
    ],
)
def test_a_script_ends_as_under_python(ending):
    assert same_as_python(write("script.py", f"import atexit, sys, traceback\n{ending}\n")).returncode != 0


def test_work_that_outlives_the_last_line_is_done():
    script = """
        import atexit, pickle, sys, threading
        from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
        class Result:
            def __del__(self, write=sys.stdout.write):
                write("gone ")
        def square(n):
            return n * n
        def later():
            threading.main_thread().join()
            print(sys.argv, len(pickle.dumps(square)))
        if __name__ == "__main__":
            kept = Result()
            # Under Wine, a pool of processes can hang plain Python too.
            pool = (ThreadPoolExecutor if sys.platform == "win32" else ProcessPoolExecutor)(2)
            tasks = [pool.submit(square, n) for n in range(20)]
            threading.Thread(target=later).start()
            atexit.register(lambda: print(sum(task.result() for task in tasks), len(pickle.dumps(kept))))
    """
    assert "\n2470 " in same_as_python(write("script.py", script)).stdout


def test_a_module_beside_the_script_hides_pythons_own():
    names = "argparse", "json", "typing", "numpy", "gettext"
    for name in names:
        write(f"folder/{name}.py", "print('mine')")
    assert "mine" in same_as_python(write("folder/script.py", f"import {', '.join(names)}")).stdout


def test_the_script_sets_the_environment_before_anything_reads_it():
    script = """
        import os, sys
        assert "numpy" not in sys.modules
        os.environ.update(OPENBLAS_NUM_THREADS="1", HETERO_OPTIONS="devices=0 split=1")
        import numpy as np, threadpoolctl
        print(sorted(library["num_threads"] for library in threadpoolctl.threadpool_info()))
        print(type(np.__loader__), type(np.__spec__.loader), [type(finder) for finder in sys.meta_path if "hetero" not in repr(finder)])
        assert (np.ones((50, 50)) @ np.ones((50, 50)) == 50).all()
        import hetero
        print(hetero.last_report(), file=open("report", "w"))
    """
    assert same_as_python(write("script.py", script)).returncode == 0
    assert "'kind': 'opencl'" in Path("report").read_text()


def test_the_summary_comes_after_the_scripts_last_call():
    script = """
        import atexit, importlib.util, sys
        importlib.util.find_spec("numpy")
        from numpy.linalg import inv
        atexit.register(lambda: print(inv([[2.0 * (i == j) for i in range(200)] for j in range(200)])[0, 0]))
        sys.exit(3)
    """
    finished = python("-m", "hetero", "--summary", write("script.py", script), check=False, **SPLIT)
    assert (finished.returncode, finished.stdout) == (3, "0.5\n")
    row = finished.stderr.splitlines()[1].split()
    assert row[:5] == ["dgetri", "hetero", "fixed", "split", "1"]
    assert row[-1] != "0%"


def test_a_bad_command_line_is_named():
    for arguments, cause in (
        ((), "name the script"),
        (("missing.py",), "no file"),
        (("--fast", "."), "--fast"),
    ):
        finished = python("-m", "hetero", *arguments, check=False)
        assert finished.returncode == 2
        assert cause in finished.stderr
    assert "--summary" in python("-m", "hetero", "--help").stdout


@pytest.mark.parametrize("flags", [(), ("-P",)])
def test_a_module_and_a_command_have_pythons_surroundings(flags):
    write("tool.py", SURROUNDINGS)
    same_as_python("-m", "tool", "--summary", flags=flags)
    same_as_python("-mjson.tool", "missing.json", flags=flags)
    same_as_python(
        "-c", "import sys; print(sys.argv, sys.path, sorted(globals())); sys.exit(3)", "-h", flags=flags
    )


WORKERS = """
    import concurrent.futures, multiprocessing, sys
    def work(barrier):
        barrier.wait()
        import hetero, numpy as np
        assert (np.ones((200, 200)) @ np.full((200, 200), 2.0) == 400).all()
        workers = hetero.last_report()["workers"]
        return len(workers), sum(worker["share"] for worker in workers[1:]) > 0
    if __name__ == "__main__":
        context = multiprocessing.get_context(sys.argv[1])
        with context.Manager() as manager:
            barriers = [manager.Barrier(2)] * 2
            with context.Pool(2) as pool:
                print(pool.map(work, barriers))
            with concurrent.futures.ProcessPoolExecutor(2, context) as pool:
                print(list(pool.map(work, barriers)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it needs PoCL's two devices")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pools_workers_are_accelerated_and_divide_the_devices(method):
    options = {"HETERO_OPTIONS": "devices=0,1 split=0.5", "POCL_DEVICES": "pthread pthread"}
    finished = python("-m", "hetero", write("pools.py", WORKERS), method, **options)
    assert finished.stdout.splitlines() == ["[(2, True), (2, True)]"] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="only there are calls of LAPACK seen")
def test_the_summary_says_where_the_time_went():
    command = (
        "import numpy as np, time; a = np.random.default_rng(1).random((200, 200)); time.sleep(0.5);"
        "assert np.isclose(np.linalg.eigvals(a @ a).sum(), (a * a.T).sum())"
    )
    text = python("-m", "hetero", "--summary", "-c", command, **SPLIT).stderr
    left_row = re.search(r"dgeev +original +not in libhetero +[12] +(\S+)", text)
    whole, taken, left = map(float, re.search(r"taken (\S+) s: (\S+) s .* and (\S+) s", text).groups())
    assert left == pytest.approx(float(left_row[1]), abs=0.006)
    assert whole >= 0.48 + taken + left
    assert "worker" not in text


def test_the_summary_says_how_to_see_the_calls_of_workers():
    script = """
        import multiprocessing
        import numpy as np
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(np.matmul, (np.eye(300), np.eye(300)))
    """
    options = "devices=none log=calls"
    text = python("-m", "hetero", "--summary", write("pool.py", script), HETERO_OPTIONS=options).stderr
    assert "worker processes are not counted. HETERO_OPTIONS=log=calls" in text
    assert "300x300x300" in text


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.parametrize("options", ["devices=all", "devices=0 split=0.5", "no=such"])
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_are_right_while_the_parent_starts_its_devices(method, options):
    script = """
        import multiprocessing, sys
        import numpy as np
        def work(value):
            import decimal
            return (np.ones((300, 300)) @ np.full((300, 300), value)).mean()
        if __name__ == "__main__":
            with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
                print(*pool.map(work, [1.0, 2.0]), work(3.0))
    """
    finished = python("-m", "hetero", write("pool.py", script), method, HETERO_OPTIONS=options)
    assert finished.stdout.split() == ["300.0", "600.0", "900.0"]
    assert "Traceback" not in finished.stderr
