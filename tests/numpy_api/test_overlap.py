"""Some of NumPy's writes see their own stores where a source overlaps the target."""

import numpy as np
import pytest

import dy2st

# `x` is written, and `y` is read meanwhile. Both are square, and `v` and `w` are their elements.
WRITES = [
    "x.flat[::-1] = y",
    "x.flat[[3, 2, 1]] = y[0]",
    "x.flat = y.T",
    "v.flat[w[:6]] = 15",
    "np.fill_diagonal(x[1:, 1:], np.diagonal(y))",
    "v[v >= 0] = w[::-1]",
    "x[x >= 0] = w[::-1]",
    "x[:2] = [y[1], y[0]]",
    "x[:2] = (y[1], [y[0, 0]] * 4); x[2:] = (y[3], y[2])",
    "x[:] = [y[-1 - i] for i in range(len(y))]",
    "np.copyto(v[::2], w[:8], where=v[:8] >= 0)",
    "np.ptp(y, 0, out=x[1])",
    "np.argmin(y, 1, out=x[1])",
    "v[:] = w.view(np.int32)[:16]",
    "np.copyto(v, w.view(np.int32)[:16])",
]
MASKED_WRITES = [
    "v[1:][w[:-1]] = True",
    "v.flat[w[::-1]] = False",
    "np.copyto(v[1:], True, where=w[:-1])",
]
NUMBERS = (np.arange(16) * 3 + 1).reshape(4, 4) % 16
CASES = [(write, NUMBERS) for write in WRITES] + [(write, NUMBERS < 9) for write in MASKED_WRITES]


def function_of(write):
    namespace = {"np": np}
    exec(f"def f(x, y):\n    v, w = x.reshape(-1), y.reshape(-1)\n    {write}", namespace)
    return namespace["f"]


def written_by(function, start, overlaps):
    x = start.copy()
    function(x, x[:] if overlaps else x.copy())
    return x.tolist()


@pytest.mark.parametrize("backend", ["interpreter", "native"])
@pytest.mark.parametrize(("write", "start"), CASES, ids=[write for write, _ in CASES])
def test_it_is_one_graph_when_apart_and_numpys_own_on_overlap(write, start, backend):
    function = function_of(write)
    compiled = dy2st.to_static(function, backend=backend)
    apart, overlapping = (written_by(function, start, overlaps) for overlaps in (False, True))
    assert apart != overlapping

    assert written_by(compiled, start, False) == apart
    assert (compiled.stats.graph_breaks, compiled.stats.eager_calls) == (0, 0)
    assert written_by(compiled, start, True) == overlapping


def test_interleaved_parts_of_one_array_do_not_overlap():
    def move(x):
        x[:, 0][x[:, 0] >= 0] = x[::-1, 1]
        return x

    compiled = dy2st.to_static(move, full_graph=True)

    np.testing.assert_array_equal(compiled(NUMBERS.copy()), move(NUMBERS.copy()))


def test_under_a_handler_the_overlap_is_no_error():
    def swap(x):
        try:
            x[:2] = [x[1], x[0]]
            return x[9]
        except (IndexError, ValueError):
            return x

    compiled = dy2st.to_static(swap)

    for _ in range(3):
        np.testing.assert_array_equal(compiled(NUMBERS.copy()), swap(NUMBERS.copy()))
