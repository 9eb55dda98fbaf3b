"""scipy.linalg under accelerate(), against itself without."""

import inspect
import itertools
import traceback
import warnings

import hetero
import numpy as np
import pytest
import scipy.linalg as sl
from scipy.linalg import solve as imported_before
from support import counting, device_share, run

N = 70


def matrix(dtype, order="C", shape=(N, N), seed=1):
    normal = np.random.default_rng(seed).standard_normal
    return np.array(normal(shape) + (1j * normal(shape) if dtype.isupper() else 0), dtype, order=order)


def outcome(function, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **keywords)
        except (ValueError, NotImplementedError, np.linalg.LinAlgError) as error:
            result = (
                type(error),
                str(error),
                [frame[:3] for frame in traceback.extract_tb(error.__traceback__)],
            )
    return result, [(each.category, each.filename, each.lineno) for each in caught]


def assert_alike(found, expected, tolerance):
    assert type(found) is type(expected)
    if isinstance(expected, tuple):
        for ours, theirs in zip(found, expected, strict=True):
            assert_alike(ours, theirs, tolerance)
    elif isinstance(expected, np.ndarray | np.generic):
        form = lambda x: (x.dtype, x.shape, x.flags.c_contiguous, x.flags.f_contiguous)
        assert form(found) == form(expected)
        np.testing.assert_allclose(found, expected, atol=tolerance * np.nanmax(abs(expected + 0), initial=0))
    else:
        assert found == expected


def calls(dtype, order):
    """Each is a function, its arguments, its keywords, and the routine that is to do it."""
    a = matrix(dtype, order) + np.array(12 * np.eye(N), dtype, order=order)
    tall, wide = matrix(dtype, order, (N, 30)), matrix(dtype, order, (30, N))
    indefinite = np.array(
        matrix(dtype) + matrix(dtype).conj().T + np.diag([60, -60] * (N // 2)), dtype, order=order
    )
    positive = np.array(a @ a.conj().T, order=order)
    positive = np.array(positive + positive.conj().T, order=order)
    ldl = "hetrf" if dtype.isupper() else "sytrf"
    for b in matrix(dtype, order, (N, 3), 2), matrix(dtype, shape=N, seed=2):
        yield sl.solve, (a, b), {}, "gesv"
        yield sl.solve, (a, b), {"transposed": True}, None if dtype.isupper() else "gesv"
        yield sl.solve, (positive, b), {}, "potrf"
        yield sl.solve, (indefinite, b), {}, ldl
        yield sl.solve, (np.triu(a), b), {}, None
        yield sl.lstsq, (tall, b), {}, "gelsd"
        yield sl.lstsq, (np.hstack([tall, tall]), b), {"cond": 1e-4}, "gelsd"
        yield sl.lstsq, (wide, b[:30]), {}, "gelsd"
        for lower in False, True:
            part = np.tril if lower else np.triu
            yield sl.solve, (part(positive), b), {"assume_a": "pos", "lower": lower}, "potrf"
            yield sl.solve, (part(indefinite), b), {"assume_a": "her", "lower": lower}, ldl
            yield sl.solve, (part(indefinite), b), {"assume_a": "sym", "lower": lower}, "sytrf"
            yield sl.cho_solve, (sl.cho_factor(positive, lower), b), {}, "potrs"
            for trans in 0, "T", 2:
                yield sl.solve_triangular, (a, b, trans, lower), {}, "trtrs"
            yield sl.solve_triangular, (a / 30, b, 0, lower, True), {}, "trtrs"
        for trans in 0, 1, 2:
            yield sl.lu_solve, (sl.lu_factor(a), b, trans), {}, "getrs"
    yield sl.inv, (a,), {}, "getri"
    yield sl.inv, (positive,), {}, "potri"
    for lower in False, True:
        yield (
            sl.inv,
            ((np.tril if lower else np.triu)(positive),),
            {"assume_a": "pos", "lower": lower},
            "potri",
        )
        yield sl.cholesky, (positive, lower), {}, "potrf"
        yield sl.cho_factor, (positive, lower), {}, "potrf"
        yield sl.eigh, (indefinite, positive), {"lower": lower, "eigvals_only": True}, None
        yield sl.eigh, (indefinite,), {"lower": lower, "eigvals_only": True, "subset_by_index": [3, 9]}, None
    for each in a, tall, wide:
        yield sl.lu_factor, (each,), {}, "getrf"
        yield sl.svd, (each,), {"compute_uv": False}, "gesdd"
        yield sl.qr, (each,), {"mode": "r"}, "geqrf"
        for mode in "full", "economic":
            yield sl.qr, (each,), {"mode": mode}, "qr"
    for full in False, True:
        yield sl.svd, (tall, full), {}, "gesdd"


@pytest.mark.parametrize("split", [0.5, 1])
@pytest.mark.parametrize(("dtype", "order"), [("d", "C"), ("d", "F"), ("f", "C"), ("D", "C"), ("D", "F")])
def test_results_and_layouts_stay_scipys(dtype, order, split, subtests):
    hetero.configure(split=split)
    for number, (function, arguments, keywords, routine) in enumerate(list(calls(dtype, order))):
        with subtests.test(f"{number}: {function.__name__} {keywords}"):
            inputs = [each for each in arguments if isinstance(each, np.ndarray)]
            before = [each.copy() for each in inputs]
            expected = outcome(function, *arguments, **keywords)
            with hetero.accelerate(), counting() as taken:
                found = outcome(function, *arguments, **keywords)
            assert_alike(found, expected, 1e4 * np.finfo(dtype).eps)
            assert all(map(np.array_equal, inputs, before))
            if routine is not None:
                assert taken[dict(zip("fdFD", "sdcz", strict=True))[dtype] + routine] == 1
                assert split != 1 or routine.endswith(("sytrf", "hetrf")) or device_share() > 0


def bad_calls():
    a, b = matrix("d"), np.ones(N)
    u, _, vh = np.linalg.svd(a)
    singular, spoilt = a.copy(), a + a.T
    singular[:, 5] = 0
    spoilt[9, 8] = spoilt[8, 9] = np.nan
    signalling = (a + a.T).astype("F")
    signalling.view(np.uint32)[0, :2] = 0x7F800001
    matrices = [singular, spoilt, signalling, a + a.T]
    for least in 1e-9, 1e-13, 1e-18:
        values = np.r_[np.ones(N - 1), least]
        matrices += [
            u * values @ vh,
            (a + 20 * np.eye(N)) * values,
            (a @ a.T + np.eye(N)) * np.outer(values, values),
        ]
    for each in matrices:
        yield from (
            (function, (each,))
            for function in (sl.inv, sl.lu_factor, sl.cholesky, sl.cho_factor, sl.qr, sl.svd, sl.eigh)
        )
        yield from (
            (function, (each, b.astype(each.dtype))) for function in (sl.solve, sl.solve_triangular, sl.lstsq)
        )
    for scale in 1e-250, 1e250:
        ill = (a + 20 * np.eye(N)) * np.r_[np.ones(N - 1), 1e-18] * scale
        yield from ((sl.solve, (ill, b)), (sl.inv, (ill,)))
    for sides in b * np.inf, b[1:]:
        yield from ((function, (a, sides)) for function in (sl.solve, sl.solve_triangular, sl.lstsq))
        yield sl.lu_solve, (sl.lu_factor(a), sides)
        yield sl.cho_solve, ((a, True), sides)


def test_warnings_and_exceptions_stay_scipys():
    hetero.configure(split=0)
    complaints = 0
    for function, arguments in list(bad_calls()):
        expected, expected_warnings = outcome(function, *arguments)
        with hetero.accelerate():
            found, found_warnings = outcome(function, *arguments)
        assert found_warnings == expected_warnings, function
        raised = isinstance(expected, tuple) and isinstance(expected[0], type)
        assert (found == expected) if raised else not isinstance(found[0], type), function
        complaints += raised or bool(expected_warnings)
    assert complaints > 30


@pytest.mark.parametrize("split", [0, 0.5, 1])
@pytest.mark.parametrize(("dtype", "order"), [("d", "C"), ("D", "F")])
def test_an_entry_that_is_not_finite_is_found_wherever_it_lies(dtype, order, split):
    """Among zeros, which a routine might skip."""
    hetero.configure(split=split)
    n = 300
    places = [(0, 0), (1, 0), (150, 150), (160, 3), (n - 1, 0), (n - 1, n - 2), (n - 1, n - 1)]
    for number, (place, lower) in enumerate(itertools.product(places, [False, True])):
        a, b = np.eye(n, dtype=dtype, order=order), np.zeros((n, 2), dtype)
        spoilt, sides = a.copy(order), b.copy()
        spoilt[place] = sides[place[0], 1] = [np.inf, np.nan, -np.inf][number % 3]
        hermitian = np.array(a + spoilt + spoilt.T, order=order)
        hermitian[0, -1] = hermitian[-1, 0] = hermitian[-1, 0] + 1
        bad = [(sl.solve, hermitian, b), (sl.cholesky, spoilt, lower), (sl.cholesky, spoilt.T, lower)]
        for factor, right in (spoilt, b), (spoilt.T, b), (a, sides):
            bad += [(sl.cho_solve, (factor, lower), right)]
            bad += [(sl.solve_triangular, factor, right, trans, lower, trans == 2) for trans in (0, 2)]
        with hetero.accelerate():
            for function, *arguments in bad:
                with pytest.raises(ValueError, match="infs or NaNs"):
                    function(*arguments)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (3, 400001), (1201, 1003)])
def test_the_norm_behind_the_warnings_counts_every_threads_part(shape, order):
    from hetero._core import norm

    a = matrix("d", order, shape)
    assert norm(a) == pytest.approx(np.linalg.norm(a, 1), rel=1e-12)
    a[-1, -1] = np.nan
    assert norm(a) == np.inf


@pytest.mark.parametrize("dtype", "fdFD")
def test_gels_solves_at_the_ends_of_the_range(dtype):
    hetero.configure(split=0)
    info = np.finfo(dtype)
    gels = sl.get_lapack_funcs("gels", dtype=dtype)
    for shape, scale in itertools.product([(90, 40), (40, 90)], [info.max / 8, info.tiny * 4]):
        a = matrix(dtype, shape=shape)
        b = np.zeros(90, dtype)
        b[: len(a)] = a[:, 0]
        expected = np.linalg.lstsq(a, a[:, 0])[0]
        with hetero.accelerate(), counting() as taken:
            x = gels(a * scale, b * scale)[1]
        assert sum(taken.values()) == 1
        np.testing.assert_allclose(x[: a.shape[1]], expected, atol=1e3 * info.eps)


def test_gels_keeps_a_tiny_column_beside_a_huge_one():
    hetero.configure(split=0)
    a = matrix("d", shape=(90, 2))
    scales = np.array([1e295, 1e-295])
    with hetero.accelerate(), counting() as taken:
        x = sl.lapack.dgels(a * scales, a.sum(axis=1))[1]
    assert sum(taken.values()) == 1
    np.testing.assert_allclose(x[:2] * scales, 1, rtol=1e-12)


def test_a_matrix_that_may_be_overwritten_is_where_scipy_would():
    a = matrix("d", "F")
    with hetero.accelerate():
        assert np.shares_memory(sl.lu_factor(a, overwrite_a=True)[0], a)


def test_a_function_keeps_its_looks_and_is_taken_under_any_name():
    looks = inspect.signature(sl.solve), sl.solve.__doc__, inspect.getsource(sl.solve)
    with hetero.accelerate(), counting() as taken:
        assert (inspect.signature(sl.solve), sl.solve.__doc__, inspect.getsource(sl.solve)) == looks
        imported_before(matrix("d"), np.ones(N))
    assert +taken == {"dgesv": 1}
    assert "left alone" not in str(hetero.summary())


def test_an_unknown_release_gets_the_redirection_and_the_summary_says_so():
    program = """
        import hetero, numpy as np, scipy
        scipy.__version__ = "9.1.0"
        hetero.accelerate()
        import scipy.linalg
        assert np.allclose(scipy.linalg.lu_factor(np.eye(99))[0], np.eye(99))
        print(hetero.summary())
    """
    text = run(program, HETERO_OPTIONS="devices=none split=0").stdout
    assert "scipy.linalg was left alone: libhetero does not know release 9.1.0" in text
    assert "dgetrf   hetero" in text
