"""The installed wheel among SciPy, scikit-learn, Jupyter and Dask."""

import re
import subprocess
import sys
from pathlib import Path

import hetero
import nbclient
import nbformat
import numpy as np
import pytest
import scipy.linalg
from support import counting, python, run

EXAMPLES = Path(__file__).parents[3] / "examples"
SPLIT = {"HETERO_OPTIONS": "devices=0 split=0.5"}


def test_the_wheel_needs_nothing_but_the_c_and_cpp_runtimes():
    package = Path(hetero.__file__).parent
    for binary in *package.glob("_core*.so"), package / "bin" / "hetero_gemm":
        found = re.findall(r"(\S+) => (\S+)", subprocess.check_output(["ldd", binary], text=True))
        outside = {name.split(".")[0] for name, path in found if not path.startswith(str(package.parent))}
        assert any("OpenCL" in name for name, _ in found)
        assert outside <= {"libc", "libm", "libdl", "libpthread", "libgcc_s", "libstdc++", "libz"}
    command = Path(sys.executable).parent / "hetero_gemm"
    assert '"verified":true' in subprocess.check_output(
        [command, "--size=99", "--verify", "--json"], text=True
    )


PRODUCTS = ["numpy._core.tests.test_multiarray", "-k", "(matmul or dot) and not huge"]
LAPACK_NAMES = (
    "ldl or gels or sytr or hetr or sycon or orgqr or ormqr or geqrf or standard_eigh or generalized_eigh"
)
SOLVERS = [
    (["numpy.linalg.tests.test_linalg", "numpy.linalg.tests.test_regression", "-m", "not slow"], 1000),
    (["scipy.linalg.tests.test_basic", "-k", "solve or inv or det or lstsq"], 500),
    (["scipy.linalg.tests.test_decomp_lu", "scipy.linalg.tests.test_decomp_cholesky"], 100),
    (
        [
            "scipy.linalg.tests.test_decomp",
            "-k",
            "TestEigh or TestSVD or TestQR or null_space or orth",
            "-m",
            "not slow",
        ],
        500,
    ),
    (["scipy.linalg.tests.test_decomp_ldl", "scipy.linalg.tests.test_lapack", "-k", LAPACK_NAMES], 50),
]


# A split of 1 is the device backend.
@pytest.mark.parametrize(
    ("tests", "least_calls", "split"),
    [(PRODUCTS, 500, 0.5), *((tests, calls, split) for tests, calls in SOLVERS for split in (0.5, 1))],
)
def test_their_own_tests_pass(tests, least_calls, split, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = f"""
        import hetero, pytest
        hetero.accelerate()
        status = pytest.main(["-q", "-p", "no:cacheprovider", "--pyargs", *{tests}])
        print(hetero.summary())
        assert status == 0
        assert sum(row.calls for row in hetero.summary() if row.taken and row.device_flops > 0) >= {least_calls}
    """
    print(run(program, HETERO_OPTIONS=f"devices=0 split={split}").stdout[-3000:])


def test_scipy_inverts_a_positive_definite_matrix_on_the_device():
    program = """
        import hetero, numpy as np, scipy.linalg
        root = np.random.default_rng(1).random((150, 150))
        a = root @ root.T + np.eye(150)
        expected = np.linalg.inv(a)
        hetero.accelerate()
        np.testing.assert_allclose(scipy.linalg.inv(a, assume_a="pos"), expected, atol=1e-11)
        (row,) = (row for row in hetero.summary() if row.routine == "dpotri")
        assert row.taken and row.device_flops > 0.99 * row.flops
    """
    run(program, HETERO_OPTIONS="devices=0 split=1")


@pytest.mark.parametrize(
    "order",
    [
        "hetero.accelerate(); import scipy.linalg, sklearn.linear_model",
        "import scipy.linalg, sklearn.linear_model; hetero.accelerate()",
    ],
)
def test_scipy_and_scikit_learn_arrive_whenever_they_are_imported(order):
    program = f"""
        import hetero, numpy as np
        {order}
        def work():
            x = np.random.default_rng(1).standard_normal((400, 100))
            assert np.allclose(sklearn.linear_model.Ridge(1e-9).fit(x, x[:, 7]).coef_, np.eye(100)[7])
            a = x[:100]
            assert np.allclose(scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), a), np.eye(100))
            assert np.allclose(scipy.linalg.solve_triangular(np.eye(100) * 2, a), a / 2)
            return {{row.routine: row.calls for row in hetero.summary() if row.device_flops > 0}}
        calls = work()
        assert {{"dsyrk", "dpotrf", "dgetrf", "dgetrs", "dtrtrs"}} <= set(calls), calls
        hetero.restore()
        assert work() == calls
    """
    run(program, **SPLIT)


def test_a_nan_in_scipys_cholesky_ends_as_without_us():
    def outcome():
        try:
            return scipy.linalg.cholesky(a, check_finite=False).tobytes()
        except np.linalg.LinAlgError as error:
            return str(error)

    a = np.eye(200)
    a[5, 150] = a[150, 5] = np.nan
    expected = outcome()
    with hetero.accelerate(), counting(taken=False) as left:
        assert outcome() == expected
    assert left["dpotrf"] == 1


def test_the_notebook_shows_its_calls(monkeypatch):
    monkeypatch.setenv("HETERO_OPTIONS", SPLIT["HETERO_OPTIONS"])
    notebook = nbformat.read(EXAMPLES / "accelerate.ipynb", as_version=4)
    nbclient.execute(notebook)
    assert "True" in notebook.cells[2].outputs[0].data["text/plain"]
    table = notebook.cells[-1].outputs[0].data["text/html"]
    assert "<td>dsyrk</td><td>hetero</td>" in table
    assert "<td>dgesv</td><td>hetero</td>" in table


def test_each_dask_worker_makes_calls():
    output = python(EXAMPLES / "dask_cluster.py", "1200", **SPLIT).stdout
    result, *workers = output.split("\nworker ")
    assert "C ranges from 7200.0 to 7200.0" in result
    assert len(workers) == 2
    for table in workers:
        assert re.search(r"dgemm +hetero .* [1-9]\d%", table), table


def test_dask_workers_divide_the_devices(tmp_path):
    script = tmp_path / "cluster.py"
    script.write_text(
        "import distributed, hetero\n"
        "def workers():\n"
        "    hetero.matmul([[1.0]], [[1.0]])\n"
        "    return len(hetero.last_report()['workers'])\n"
        "if __name__ == '__main__':\n"
        "    with distributed.Client(n_workers=2, dashboard_address=None) as client:\n"
        "        print(*client.run(workers).values())\n"
        "        client.run(hetero.accelerate)\n"
        "        print(*client.run(workers).values())\n"
    )
    finished = python(script, HETERO_OPTIONS="devices=all split=0.5", POCL_DEVICES="pthread pthread")
    assert finished.stdout.split() == ["3", "3", "2", "2"]


def test_joblibs_workers_are_accelerated(tmp_path):
    script = tmp_path / "jobs.py"
    script.write_text(
        "import hetero, joblib, numpy as np\n"
        "def work():\n"
        "    assert (np.ones((200, 200)) @ np.full((200, 200), 2.0) == 400).all()\n"
        "    return any(row.taken for row in hetero.summary())\n"
        "print(*joblib.Parallel(2)(joblib.delayed(work)() for _ in range(2)))\n"
    )
    assert (
        python("-m", "hetero", script, HETERO_OPTIONS="devices=none split=0").stdout.split() == ["True"] * 2
    )
