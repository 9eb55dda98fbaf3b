"""hetero's own functions, and NumPy's under accelerate(), against plain NumPy."""

import array
import contextlib

import hetero
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as shapes
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal
from support import counting, device_share

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
in_both_ways = pytest.mark.parametrize("accelerated", [False, True])
TYPES = st.sampled_from(["f4", "f8", "c8", "c16", "f8", "c16", "i4", ">f8"])


def with_random_strides(draw, values):
    """The same values: in any order of axes, with gaps, or backwards."""
    order = draw(st.permutations(range(values.ndim)))
    steps = [draw(st.sampled_from([1, 1, 1, 2, -1])) for _ in order]
    pad = draw(st.integers(0, 2))
    memory = np.zeros([values.shape[axis] * abs(steps[axis]) + pad for axis in order], values.dtype)
    view = memory.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]
    view = view[(*(slice(size) for size in values.shape), ...)]
    view[...] = values
    return view


def wholes(draw, shape, types=TYPES):
    random, dtype = np.random.default_rng(draw(st.integers(0, 99))), np.dtype(draw(types))
    values = random.integers(-3, 4, shape) + (1j * random.integers(-3, 4, shape) if dtype.kind == "c" else 0)
    return np.asarray(values).astype(dtype)


def dominant(draw, stack, n):
    values = wholes(draw, (*stack, n, n))
    return with_random_strides(draw, (values + 6 * n * np.eye(n)).astype(values.dtype))


def same_as_numpy(name, accelerated, *arguments, **keywords):
    original = getattr(np.linalg, name)
    expected = original(*arguments, **keywords)
    with hetero.accelerate() if accelerated else contextlib.nullcontext():
        found = (original if accelerated else getattr(hetero, name))(*arguments, **keywords)
    for ours, theirs in zip(found, expected, strict=True) if name == "slogdet" else [(found, expected)]:
        assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
        assert_allclose(
            ours, theirs, rtol=2000 * np.finfo(ours.dtype).eps, atol=50 * np.finfo(ours.dtype).eps
        )


@in_both_ways
@pytest.mark.parametrize(
    "types", [TYPES, st.sampled_from(["f2", "f2", "f2", "f2", ">f2", "i1", "i2"])], ids=["wide", "half"]
)
def test_matmul_follows_numpy(accelerated, types):
    @seeded
    @given(st.data())
    def check(data):
        sizes = data.draw(
            shapes.mutually_broadcastable_shapes(
                signature=np.matmul.signature, max_dims=2, min_side=0, max_side=9
            )
        )
        a, b = (
            with_random_strides(data.draw, wholes(data.draw, shape, types)) for shape in sizes.input_shapes
        )
        if a.ndim >= 2 and data.draw(st.integers(0, 4)) == 0:
            b = a.swapaxes(-1, -2)
        expected = a @ b
        out = with_random_strides(data.draw, np.full_like(expected, 77)) if data.draw(st.booleans()) else None
        with hetero.accelerate() if accelerated else contextlib.nullcontext():
            found = (np.matmul if accelerated else hetero.matmul)(a, b, out=out)
        assert found is out or (out is None and type(found) is type(expected))
        assert_array_equal(found, expected, strict=True)

    with counting() as calls:
        check()
    assert calls.total() > 50


@in_both_ways
@pytest.mark.parametrize("name", ["solve", "inv", "cholesky", "det", "slogdet"])
def test_linalg_follows_numpy(name, accelerated):
    @settings(seeded, max_examples=40)
    @given(
        st.data(),
        shapes.mutually_broadcastable_shapes(num_shapes=2, max_dims=2, min_side=0, max_side=2),
        st.sampled_from([0, 1, 2, 9, 10, 13, 17, 18]),
    )
    def check(data, stacks, n):
        arguments, keywords = [dominant(data.draw, stacks.input_shapes[0], n)], {}
        if name == "solve":
            shape = data.draw(
                st.sampled_from([(n,), *((*stacks.input_shapes[1], n, sides) for sides in (0, 1, 5))])
            )
            arguments.append(with_random_strides(data.draw, wholes(data.draw, shape)))
        if name == "cholesky":
            keywords["upper"] = data.draw(st.booleans())
        same_as_numpy(name, accelerated, *arguments, **keywords)

    with counting() as calls:
        check()
    assert calls.total() > 10


@in_both_ways
def test_large_arrays_reach_the_device_in_any_layout(accelerated):
    random = np.random.default_rng(1)
    a = random.standard_normal((700, 700)) + 100 * np.eye(700)
    for matrix in a, a.T, a[::-1, ::-1]:
        for name, *others in ("solve", a[:, :3]), ("inv",), ("cholesky",), ("slogdet",), ("matmul", matrix.T):
            same_as_numpy(
                name,
                accelerated,
                *((np.round(x) for x in (matrix, *others)) if name == "matmul" else (matrix, *others)),
            )
            assert device_share() > 0.2


@in_both_ways
@pytest.mark.parametrize("stack", [(), (6,)])
def test_float16_is_summed_in_float32_and_rounded_once(accelerated, stack):
    random = np.random.default_rng(1)
    a, b = (random.integers(0, 30, (*stack, *shape)).astype("f2") for shape in ((130, 200), (200, 90)))
    exact = a.astype(int) @ b.astype(int)
    with (
        hetero.accelerate() if accelerated else contextlib.nullcontext(),
        counting() as calls,
        hetero.keep(b),
    ):
        found = (np.matmul if accelerated else hetero.matmul)(a, b)
    assert_array_equal(found, exact.astype("f2"), strict=True)
    assert calls == {"hgemm_batch_strided" if stack else "hgemm": 1}
    report = hetero.last_report()
    assert (report["type"], report["operation"], report["workers"][1]["method"]) == ("f16", "gemm", "half")
    assert device_share() > 0.2


@pytest.mark.parametrize("stack", [(), (6,)])
def test_bfloat16_gives_float32_as_in_numpy(stack):
    random = np.random.default_rng(1)
    a, b = (random.integers(-99, 99, (*stack, *shape)).astype(bfloat16) for shape in ((130, 200), (200, 90)))
    with counting() as calls, hetero.keep(b):
        found = hetero.matmul(a, b)
    assert_array_equal(found, a @ b, strict=True)
    assert calls == {"bgemm_batch_strided" if stack else "bgemm": 1}
    report = hetero.last_report()
    assert (report["type"], report["workers"][1]["method"]) == ("bf16", "half")
    assert device_share() > 0.2
    for left, right in (
        (a, a.mT),
        (a[..., ::-2, ::2], b[..., ::2, :]),
        (a, b.ravel()[:200]),
        (a, b.astype("f4")),
    ):
        assert_array_equal(hetero.matmul(left, right), left @ right, strict=True)
    assert_array_equal(hetero.matmul(a, b, out=np.empty_like(found, bfloat16)), found.astype(bfloat16))


def test_a_matrix_times_its_transpose_is_exactly_symmetric():
    a = np.random.default_rng(1).standard_normal((900, 300))
    with counting() as calls:
        product = hetero.matmul(a, a.T)
    assert calls == {"dsyrk": 1}
    assert_array_equal(product, product.T)
    assert_allclose(product, a @ a.T, atol=1e-11)
    half = a.astype("f2")
    product = hetero.matmul(half, half.T)
    assert_array_equal(product, product.T)
    assert_allclose(product, half.astype(float) @ half.astype(float).T, rtol=2**-10, atol=1e-3)


@in_both_ways
def test_errors_are_numpys(accelerated):
    if accelerated:
        hetero.accelerate()
    linalg = np.linalg if accelerated else hetero
    singular = np.array([np.eye(30), np.ones((30, 30))])
    for function, message in (
        (linalg.inv, "Singular"),
        (linalg.cholesky, "not positive definite"),
        (lambda a: linalg.solve(a, a), "Singular"),
    ):
        with pytest.raises(np.linalg.LinAlgError, match=message):
            function(singular)
        for bad in np.ones(3), np.ones((2, 3)):
            with pytest.raises(np.linalg.LinAlgError):
                function(bad)
        with pytest.raises(TypeError):
            function(np.eye(2, dtype="f2"))
    assert_array_equal(linalg.det(singular), [1, 0])
    assert_array_equal(linalg.slogdet(singular), [[1, 0], [0, -np.inf]])
    with pytest.raises(ValueError, match="mismatch"):
        linalg.matmul(np.ones((2, 3)), np.ones((2, 3)))


def test_subclasses_come_back_as_from_numpy():
    plain = np.eye(12) * 4 + 1
    with pytest.warns(PendingDeprecationWarning):
        matrix = np.matrix(plain)
    for a in matrix, np.ma.array(plain, mask=plain > 3):
        for name, *others in ("solve", plain[0]), ("solve", a), ("inv",), ("cholesky",), ("det",):
            found, expected = (getattr(module, name)(a, *others) for module in (hetero, np.linalg))
            assert (type(found), np.shape(found)) == (type(expected), np.shape(expected))
            assert_allclose(np.asarray(found), np.asarray(expected), atol=1e-12)


def test_a_nan_in_cholesky_is_left_to_numpy():
    def outcome():
        a = np.eye(40)
        a[5, 5] = np.nan
        try:
            return np.linalg.cholesky(a).tobytes()
        except np.linalg.LinAlgError:
            return None

    expected = outcome()
    with hetero.accelerate():
        assert outcome() == expected


@pytest.mark.parametrize("n", [3, 40])
def test_a_nan_in_our_own_cholesky_is_an_error_at_any_size(n):
    for place in (1, 1), (2, 0):
        a = np.eye(n)
        a[place] = np.nan
        with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
            hetero.cholesky(a)
    assert_array_equal(hetero.cholesky(a, upper=True), np.eye(n))


def test_an_output_may_be_an_input():
    a = np.arange(400.0).reshape(20, 20)
    expected = a @ a
    hetero.matmul(a, a, out=a)
    assert_array_equal(a, expected)


def test_other_libraries_arrays_need_no_copy():
    class Tensor:
        def __init__(self, values):
            self.values = values

        def __dlpack__(self, **keywords):
            return self.values.__dlpack__(**keywords)

        def __dlpack_device__(self):
            return self.values.__dlpack_device__()

    result = np.zeros(2)
    out = Tensor(result)
    assert hetero.matmul(Tensor(np.eye(2) * 2), array.array("d", [1, 2]), out=out) is out
    assert_array_equal(result, [2, 4])
    assert_array_equal(hetero.solve([[2, 0], [0, 4]], memoryview(result)), [1, 1])
    with pytest.raises(TypeError, match="out must be an array"):
        hetero.matmul(np.eye(2), result, out=[0.0, 0.0])


def test_other_types_go_to_numpy():
    with counting() as calls:
        for dtype in int, bool, object, np.longdouble:
            a = np.ones((3, 3), dtype)
            assert_array_equal(hetero.matmul(a, a), a @ a, strict=True)
    assert not calls
