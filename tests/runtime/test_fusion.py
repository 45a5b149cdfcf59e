"""What fuses, what must not, and that the result is NumPy's at sizes that reach every path."""

import copy

import numpy as np
import pytest

import dy2st
from dy2st_runtime import native
from dy2st_runtime.native import pipeline

# A vector's tail, several vectors, and enough for threads. All but the first are symbolic.
SHAPES = [(5, 7), (3, 37), (301, 259)]


def softmax(x, y):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def layer_norm(x, y):
    x = x + y
    return y[0] * (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def several_outputs(x, y):
    shared = np.tanh(x * y)
    return shared + x, shared - y, shared.max(axis=1), (shared > 0).sum(axis=1)


def through_views(x, y):
    return (x.T * 2).T[:, None] + (y + 1)[:, None, :]


def rolled(x, y):
    return np.roll(x, 1, 0) + np.roll(x, -3, 1) + np.roll(y, (2, 5), (0, 1))


def in_place(x, y):
    x *= 2
    x += y
    y -= x


def masked_update(x, y):
    mask = x > y
    x[mask] = np.sqrt(x[mask] - y[mask])
    y[mask] *= 2


def overlapping_slices(x, y):
    x[1:] += x[:-1]
    y[:, :-1] = y[:, 1:] * 2
    x[:] = np.minimum(x, x[:, :1] + x[1])


def reading_ahead(x, y):
    x[:-1, :-1] += x[1:, 1:] + x[:-1, 1:]
    y[:0:-1] -= y[-2::-1]
    y[0, :-2] = y[0, 2:] + y[1, 2:]


def reading_ahead_and_behind(x, y):
    x[:-1, 1:] += x[1:, :-1] + x[:-1, :-1]
    y[:, -1] = y[:, -2]
    y[0] = y[:, 0].sum() + y[1]


def short_rows_and_columns(x, y):
    cube = x[:3, None, :7] * y[None, :3, :7]
    pairs = x[:, :1] - x[:, 1] + y[:, 2]
    return cube.sum((0, 1)), cube.max(1), x[:3, :5].sum(0), np.cumsum(y, 0), pairs, pairs.sum(1)


def read_before_a_store(x, y):
    doubled = x * 2
    x[0] = 5
    return doubled + x


def totals_along_every_axis(x, y):
    cube = x[:, :, None] * y[:, None, :3]
    return x.sum(), x.sum(0), y.min(0), cube.sum((0, 2)), cube.sum(1), x.argmax(0), x.cumsum(1)


def distances(x, y):
    squares = ((x[:, None, :5] - y.T[None, :6, :3].sum(2, keepdims=True)) ** 2).sum(2)
    return squares, ((x[:, None, :3] - y.T[None, :5, :3]) ** 2).sum(2).argmin(1)


def swapped_buffers(x, y):
    for _ in range(len(x) % 4 + 2):
        y[1:-1] = x[2:] + x[:-2]
        x, y = y, x
    return x


def invariant_work_in_a_loop(x, y):
    total = x[:1] * 0
    for i in range(len(x) % 5):
        total = total + np.exp(y).sum(0) * x
        x[i] += 1
    return total


def products(x, y):
    stack = x[None] * np.array([1.0, 2.0])[:, None, None]
    return x @ y.T, x.T @ y, stack @ y.T, x @ y[0], x[:, 0] @ y, x[::2, ::-1] @ y[:, :].T[:, :1]


def small_linear_algebra(x, y):
    m = x[:3, :3] @ x[:3, :3].T + np.eye(3)
    return (
        np.linalg.inv(m),
        np.linalg.cholesky(m),
        np.linalg.solve(m, y[:3, 0]),
        np.linalg.solve(m, y[:3]),
    )


ONE_KERNEL = [softmax, layer_norm, several_outputs, through_views, rolled, in_place, masked_update]
OTHERS = [
    overlapping_slices,
    reading_ahead,
    reading_ahead_and_behind,
    short_rows_and_columns,
    read_before_a_store,
    totals_along_every_axis,
    distances,
    swapped_buffers,
    invariant_work_in_a_loop,
    products,
    small_linear_algebra,
]


def arrays(shape):
    return [*map(np.copy, np.random.default_rng(0).normal(size=(2, *shape)))]


def assert_as_numpy(compiled, function, arguments):
    copies = copy.deepcopy(arguments)
    actual, wanted = compiled(*arguments), function(*copies)
    if not isinstance(wanted, tuple):
        actual, wanted = (actual,), (wanted,)
    for got, want in zip((*actual, *arguments), (*wanted, *copies), strict=True):
        if want is not None:
            np.testing.assert_allclose(got, want, rtol=1e-11, atol=1e-11, strict=True)


@pytest.fixture
def variants(monkeypatch):
    """The signatures that were compiled."""
    signatures, compile_variant = [], pipeline.compile_variant

    def counted(program, signature, following):
        signatures.append(signature)
        return compile_variant(program, signature, following)

    monkeypatch.setattr(pipeline, "compile_variant", counted)
    return signatures


@pytest.mark.parametrize("function", [*ONE_KERNEL, *OTHERS])
def test_constant_and_symbolic_sizes_give_numpys_result(function, variants):
    compiled = dy2st.to_static(function, full_graph=True)
    for shape in SHAPES:
        assert_as_numpy(compiled, function, arrays(shape))
    assert (compiled.stats.captures, len(variants)) == (1, 2)
    assert_as_numpy(dy2st.to_static(function, full_graph=True), function, arrays(SHAPES[-1]))


@pytest.mark.parametrize("function", ONE_KERNEL)
def test_it_is_one_kernel(function):
    arguments = arrays((40, 50))
    program = dy2st.to_static(function).program(*arguments)
    assert [step.kind for step in native.describe_plan(program, arguments)] == ["kernel"]


@pytest.mark.parametrize("function", [in_place, masked_update, swapped_buffers])
def test_arguments_that_overlap_get_code_of_their_own(function, variants):
    compiled = dy2st.to_static(function, full_graph=True)
    assert_as_numpy(compiled, function, arrays((9, 20)))
    assert_as_numpy(
        lambda base, _: compiled(base[1:], base[:-1]),
        lambda base, _: function(base[1:], base[:-1]),
        arrays((10, 20)),
    )
    assert [signature.are_apart for signature in variants] == [True, False]


def test_layouts_without_end_share_one_last_variant(variants):
    compiled, rng = dy2st.to_static(layer_norm, full_graph=True), np.random.default_rng(0)
    base = rng.normal(size=(40, 40))
    for _ in range(60):
        steps, (rows, columns) = rng.choice([-2, -1, 1, 3], 2), rng.integers(1, 6, 2)
        x = (base.T if rng.random() < 0.5 else base)[:: steps[0], :: steps[1]][:rows, :columns]
        np.testing.assert_allclose(compiled(x, x[:1]), layer_norm(x, x[:1]), atol=1e-12)
    assert len(variants) <= 10


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_products_at_the_edges_of_tiles_and_panels(dtype):
    rng = np.random.default_rng(0)
    compiled = dy2st.to_static(lambda a, b: a @ b, full_graph=True)
    for rows, inner, columns in [(7, 600, 19), (2, 3, 2), (300, 5, 33), (5, 0, 4), (13, 257, 1)]:
        a, b = (rng.integers(-4, 5, s).astype(dtype) for s in [(rows, inner), (inner, columns)])
        np.testing.assert_array_equal(compiled(a, b), a @ b, strict=True)
        np.testing.assert_array_equal(compiled(a, np.asfortranarray(b)), a @ b, strict=True)


def test_a_singular_matrix_raises_and_a_nan_does_not():
    compiled = dy2st.to_static(lambda m: np.linalg.inv(m), full_graph=True)
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        compiled(np.ones((2, 2)))
    assert np.isnan(compiled(np.full((2, 2), np.nan))).all()


def test_a_product_of_integers_fuses_whatever_their_strides(variants):
    compiled, base = dy2st.to_static(lambda a: a @ a), np.arange(900).reshape(30, 30)
    for a in (base[:10, :10], base[:20:2, :20:2]):
        np.testing.assert_array_equal(compiled(a), a @ a)
    plan = pipeline.Plan(
        pipeline.specialised(compiled.program(a), variants[-1]), inputs_are_apart=True
    )
    assert not plan.objects - {*plan.steps[-1].needs}


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.uint64, bool])
def test_the_first_extreme_wins_whichever_lane_it_is_in(dtype):
    def function(x):
        return x.argmax(), x.argmin(), x.argmax(0), x.argmin(0), x.argmax(1), x.argmin(1)

    compiled, rng = dy2st.to_static(function, full_graph=True), np.random.default_rng(0)
    for shape in [(9, 21), *SHAPES]:
        for choices in ([0], [0, 1, 2], [-np.inf], [0, 1, 2, 3, 4, 5, np.inf, np.nan]):
            if np.dtype(dtype).kind == "f" or np.isfinite(choices).all():
                assert_as_numpy(compiled, function, [rng.choice(choices, shape).astype(dtype)])


@pytest.mark.parametrize("shape", [(3, 7, 5), (300, 2, 4), (2, 300, 21), (40, 64), (9, 9, 130)])
def test_bools_are_counted_along_any_axes_whichever_loop_has_the_vectors(shape):
    def function(mask):
        leading = tuple(range(mask.ndim - 1))
        return mask.sum(leading), np.count_nonzero(~mask, 0), mask.sum((0, -1)), mask.sum(-1)

    mask = np.random.default_rng(0).random(shape) < 0.95
    for laid_out in (mask, np.asfortranarray(mask)):
        assert_as_numpy(dy2st.to_static(function, full_graph=True), function, [laid_out])


@pytest.mark.parametrize("shape", [(50, 31), (5, 8), (1100, 200)])
@pytest.mark.parametrize("then", [np.cumsum, np.argmax, np.sum])
def test_a_running_total_down_the_columns_is_read_again_in_the_same_kernel(shape, then):
    def function(x, y):
        return then(np.cumsum(x, 0), 0)

    assert_as_numpy(dy2st.to_static(function, full_graph=True), function, arrays(shape))
