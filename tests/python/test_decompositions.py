"""The decompositions, as hetero's own functions and under accelerate(), against plain NumPy: signs included."""

import inspect
from functools import partial

import hetero
import numpy as np
import pytest
from numpy.linalg import qr as qr_imported_early
from numpy.testing import assert_allclose, assert_array_equal
from support import counting, device_share

on_each_backend = pytest.mark.parametrize("split", [0, 1])


def normal(shape, dtype="f8", seed=1):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real * 3).astype(dtype)


def arrays_in(result):
    return list(result) if isinstance(result, tuple) else [result]


def assert_same(found, expected):
    assert getattr(found, "_fields", None) == getattr(expected, "_fields", None)
    for ours, theirs in zip(arrays_in(found), arrays_in(expected), strict=True):
        assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
        assert_allclose(ours, theirs, atol=1e-4 if ours.dtype.char in "fF" else 1e-9)


def assert_as_numpy(name, *arguments, **keywords):
    """Both ways of calling it give NumPy's own result, and keep their input."""
    before = [np.copy(each) for each in arguments]
    expected = getattr(np.linalg, name)(*arguments, **keywords)
    assert_same(getattr(hetero, name)(*arguments, **keywords), expected)
    with hetero.accelerate(), counting() as calls:
        found = getattr(np.linalg, name)(*arguments, **keywords)
    assert type(found) is type(expected)
    assert_same(found, expected)
    for now, then in zip(arguments, before, strict=True):
        assert_array_equal(now, then)
    return calls


def in_each_layout(a):
    return a, np.asfortranarray(a), np.repeat(a, 2, -1)[..., ::2]


@on_each_backend
@pytest.mark.parametrize("dtype", ["f8", "c16", "f4", "i4"])
@pytest.mark.parametrize("mode", ["reduced", "complete", "r", "raw"])
def test_qr_is_numpys_in_every_mode(mode, dtype, split):
    hetero.configure(split=split)
    for shape in (70, 40), (30, 50), (2, 20, 20), (40, 1):
        for a in in_each_layout(normal(shape, dtype)):
            assert assert_as_numpy("qr", a, mode)
            assert device_share() == split


def test_qr_arrives_under_any_name_and_leaves_again():
    a, signature = normal((40, 30)), inspect.signature(np.linalg.qr)
    with hetero.accelerate(), counting() as calls:
        qr_imported_early(a=a)
        assert inspect.signature(np.linalg.qr) == signature
        with pytest.raises(ValueError, match="Unrecognized mode"):
            np.linalg.qr(a, "thin")
    assert calls == {"dqr": 1}
    with counting() as calls:
        qr_imported_early(a)
    assert not calls


# 25 is the largest order that QR iteration solves alone.
@on_each_backend
@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("uplo", "LU")
def test_eigh_has_numpys_signs(uplo, dtype, split):
    hetero.configure(split=split)
    for n in 9, 25, 26, 53, 150:
        for a in in_each_layout(normal((n, n), dtype, n)):
            assert assert_as_numpy("eigh", a, uplo)
            assert assert_as_numpy("eigvalsh", a, uplo)
            assert device_share() == split


# Square, a little and very tall, and the same wide: LAPACK has a path for each.
@on_each_backend
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_svd_has_numpys_signs(dtype, split):
    hetero.configure(split=split)
    for shape in (20, 20), (200, 12), (110, 110), (109, 60), (110, 60), (113, 60), (2, 40, 30):
        for a in normal(shape, dtype), normal(shape, dtype).mT:
            assert assert_as_numpy("svd", a, full_matrices=False)
            assert assert_as_numpy("svd", a)
            assert assert_as_numpy("svd", a, compute_uv=False)
            assert device_share() == split
    for compute_uv in False, True:
        assert_as_numpy("svd", normal((40, 40), dtype), compute_uv=compute_uv, hermitian=True)


@on_each_backend
def test_a_seeded_multivariate_normal_draws_the_same_samples(split):
    hetero.configure(split=split)
    root = normal((120, 200))
    lags = abs(np.subtract.outer(*[np.arange(120)] * 2))
    blocks = root @ root.T * (np.subtract.outer(*[np.arange(120) // 40] * 2) == 0)
    for covariance in root @ root.T, blocks, np.eye(120), np.diag(np.arange(120.0) % 7), 0.5**lags:
        for method in "svd", "eigh":
            draw = partial(
                np.random.Generator.multivariate_normal, mean=np.zeros(120), cov=covariance, method=method
            )
            expected = draw(np.random.default_rng(5))
            with hetero.accelerate(), counting() as calls:
                assert_allclose(draw(np.random.default_rng(5)), expected, atol=1e-7)
            assert calls["dgesdd" if method == "svd" else "dsyevd"] == 1


@on_each_backend
@pytest.mark.parametrize("dtype", ["f8", "c16", "c8"])
def test_lstsq_is_numpys_at_any_shape_and_rank(dtype, split):
    hetero.configure(split=split)
    for m, n in (100, 30), (50, 40), (40, 40), (30, 100), (40, 50):
        dependent = normal((m, 5), dtype) @ normal((5, n), dtype, 2)
        for a, b in (normal((m, n), dtype), normal((m,), seed=3)), (dependent, normal((m, 3), dtype, 3)):
            assert assert_as_numpy("lstsq", a.astype("c16" if dtype == "c8" else dtype), b, 1e-5)
            assert device_share() == split


@pytest.mark.parametrize("shape", [(0, 0), (0, 20), (20, 0), (0, 20, 20), (3, 3), (1, 1)])
def test_empty_and_tiny_matrices_give_numpys_shapes(shape):
    a = normal(shape, "f4")
    for mode in "reduced", "complete", "r":
        assert_as_numpy("qr", a, mode)
    for full_matrices in False, True:
        assert_as_numpy("svd", a, full_matrices)
    if shape[-1] == shape[-2]:
        assert_as_numpy("eigh", a)
    if len(shape) == 2:
        assert_as_numpy("lstsq", a, normal((shape[0], 2), "f4"))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("n", [3, 60])
def test_what_is_not_finite_is_an_error(n, bad):
    a = normal((n, n))
    a[2, 1] = bad
    with hetero.accelerate():
        for module in hetero, np.linalg:
            for function in module.eigh, module.eigvalsh, module.svd, partial(module.lstsq, b=np.ones(n)):
                with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
                    function(a)
    assert np.isfinite(hetero.eigh(a, "U").eigenvectors).all()


def test_bad_arguments_are_named():
    for function, arguments, message in [
        (hetero.qr, (np.ones((20, 20)), "thin"), "the mode is 'thin'"),
        (hetero.qr, (np.ones(20),), "1-dimensional"),
        (hetero.eigh, (np.ones((20, 21)),), r"the shape is \(20, 21\)"),
        (hetero.eigh, (np.ones((20, 20)), "X"), "UPLO is 'X'"),
        (hetero.lstsq, (np.ones((20, 20)), np.ones(21)), "as many rows as b"),
    ]:
        with pytest.raises(ValueError, match=message):
            function(*arguments)
