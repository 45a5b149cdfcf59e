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
    "x[:2] = (y[1], [y[0, 0]] * 4); x[2:] = (y[3], y[2])",
    "x[:] = [y[-1 - i] for i in range(len(y))]",
    "np.copyto(v[::2], w[:8], where=v[:8] >= 0)",
    "np.argmin(y, 1, out=x[1])",
    "v[:] = w.view(np.int32)[:16]",
    "np.copyto(v, w.view(np.int32)[:16])",
    "v[:] = w.view(np.int32)[None, :16]",
    "np.copyto(v, w.view(np.int32)[None, :16])",
    "x[x >= 0] = w.view(np.int32)[:16]",
    "np.concatenate([w.view(np.int32)[:16]], out=v)",
    "np.concatenate([y[:, 2:], y[:, :2]], axis=None, out=v)",
    "np.stack([y[-1 - i] for i in range(len(y))], out=x)",
    "np.stack(y[::-1], out=x)",
    "np.take(v[::-1].copy(), w[:-1], out=v[1:], mode='clip')",
    "v.view(np.float64)[v != 4] = w[0, ...]",
    "np.round(w[:8], out=v[::2])",
    "v[:2] = [w[1, ...], w[0, ...]]",
    "np.divmod(w + 3, 3, out=(v, w[::-1]))",
]
if np.lib.NumpyVersion(np.__version__) < "2.6.0":
    WRITES.append("np.ptp(y, 0, out=x[1])")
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


@pytest.mark.parametrize("backend", ["interpreter", "native"])
@pytest.mark.parametrize(
    "write",
    [
        "x[:2] = [y[1], y[0]]",
        "x[:3] = [y[1], y[2], y[0] * 2]",
        "x[:2] = [y[1, :1], y[0, :1]]",
        "x[None, :2] = [y[1], y[0]]",
        "x.reshape(2, 2, 4)[:] = [[y[1], y[0]], y[:2]]",
        "np.einsum('i->i', w[:8], out=v[::2])",
    ],
)
def test_it_is_one_graph_even_on_overlap(write, backend):
    function = function_of(write)
    compiled = dy2st.to_static(function, backend=backend, full_graph=True)

    assert written_by(compiled, NUMBERS, True) == written_by(function, NUMBERS, True)


def test_rows_that_are_stored_in_turn_have_a_gradient():
    def loss(x):
        y = x * x
        y[:2] = [y[1], y[0]]
        return y.sum()

    np.testing.assert_array_equal(dy2st.grad(loss)(np.ones((3, 2))), [[0, 0], [4, 4], [2, 2]])


def test_a_list_may_come_to_hold_an_array_that_is_newer_than_itself():
    def refill(x):
        rows = [x[i] * 1 for i in range(len(x) - 2)]
        y = x * 2
        rows += y[0], y[1]
        y[:] = rows
        return y

    compiled = dy2st.to_static(refill, backend="native")

    np.testing.assert_array_equal(compiled(NUMBERS), refill(NUMBERS))
    assert compiled.stats.eager_calls == 0


def test_machine_code_tells_overlap_as_numpy_does_and_mostly_without_it(monkeypatch):
    asked = []
    shares_memory = np.shares_memory
    monkeypatch.setattr(np, "shares_memory", lambda *a: asked.append(a) or shares_memory(*a))

    def move(memory, start, step, other_start, other_step):
        source = memory.view(np.int16)[other_start::other_step][:4]
        memory[start::step][:4] = source

    def breaks_in(*numbers):
        memory, expected = np.arange(64, dtype=np.int32), np.arange(64, dtype=np.int32)
        compiled = dy2st.to_static(move, backend="native")
        compiled(memory, *numbers)
        move(expected, *numbers)
        np.testing.assert_array_equal(memory, expected)
        return compiled.stats.graph_breaks

    random = np.random.default_rng(0)
    cases = random.integers([20, 1, 40, 1], [28, 5, 56, 9], (150, 4))
    cases[:, 1::2] *= random.choice([-1, 1], (150, 2))
    memory, overlaps = np.arange(64, dtype=np.int32), 0
    for a, b, c, d in cases.tolist():
        overlap = shares_memory(memory[a::b][:4], memory.view(np.int16)[c::d][:4])
        assert breaks_in(a, b, c, d) == overlap
        overlaps += overlap

    assert 0 < overlaps < len(asked) < 100


def test_under_a_handler_the_overlap_is_no_error():
    def swap(x):
        try:
            x.flat[::-1] = x
            return x[9]
        except (IndexError, ValueError):
            return x

    compiled = dy2st.to_static(swap)

    for _ in range(3):
        np.testing.assert_array_equal(compiled(NUMBERS.copy()), swap(NUMBERS.copy()))
