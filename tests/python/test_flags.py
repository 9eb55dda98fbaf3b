"""Overflows and invalid values reach numpy.errstate on every route, and nothing else does."""

import contextlib

import hetero
import numpy as np
import pytest
from support import counting, device_share


def errors_in(function, *arguments):
    errors = set()
    with np.errstate(all="call", call=lambda error, _: errors.add(error)):
        function(*arguments)
    return errors


def planted(dtype, shape):
    """Pairs of operands with a few special entries in their last lines, each with the errors of that product."""
    large = 2 * np.sqrt(np.finfo(dtype).max)
    for in_a, in_b, errors in (
        (1, 1, set()),
        (np.nan, 1, set()),
        (np.inf, 1, {"invalid value"} if np.dtype(dtype).kind == "c" else set()),
        (large, large, {"overflow"}),
        (np.inf, 0, {"invalid value"}),
    ):
        a, b = np.ones((2, *shape), dtype)
        a.flat[-1], b.flat[-1] = in_a, in_b
        yield a, b, errors


@pytest.mark.parametrize("split", [0, 0.5, 1])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c16"])
def test_products_follow_errstate(dtype, split):
    hetero.configure(split=split)
    hetero.accelerate()
    for shape in (7, 7), (131, 131), (40, 9, 9):
        for a, b, errors in planted(dtype, shape):
            for multiply in hetero.matmul, np.matmul:
                with counting() as calls:
                    assert errors_in(multiply, a, b) == errors
                assert calls.total() == 1
                assert (device_share() > 0) == (split > 0)
            if not errors or "overflow" in errors:
                assert errors_in(np.matmul, a, a.mT) == errors


def test_the_errors_that_are_expected_here_are_numpys():
    # Its float16 loop is plain arithmetic, with no BLAS that pads or has threads.
    for a, b, errors in planted("f2", (7, 7)):
        assert errors_in(np.matmul, a, b) == errors


def test_weighing_the_routes_raises_nothing():
    hetero.configure(split="auto")
    a = np.ones((200, 200))
    with hetero.accelerate(), counting() as calls:
        for _ in range(8):
            assert errors_in(np.matmul, a, a) == errors_in(np.dot, a, a.T) == set()
    assert calls["dgemm"] > 0


@pytest.mark.parametrize("accelerated", [False, True])
def test_a_determinant_overflows_as_in_numpy(accelerated):
    for scale in 2, 1e100:
        a = scale * np.eye(20)
        expected = errors_in(np.linalg.det, a)
        assert bool(expected) == (scale > 2)
        with hetero.accelerate() if accelerated else contextlib.nullcontext(), counting() as calls:
            assert errors_in(np.linalg.det if accelerated else hetero.det, a) == expected
        assert calls == {"dgetrf": 1}
