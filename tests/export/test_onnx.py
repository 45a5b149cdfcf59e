"""An ONNX model gives NumPy's answers under onnxruntime, or the export is refused with its line."""

import itertools

import numpy as np
import pytest

import dy2st
from dy2st import InputSpec
from export.results import assert_behaves_as, assert_same, line_of, observed

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from dy2st.export.onnx import files  # noqa: E402
from dy2st.export.onnx.running import OnnxFunction  # noqa: E402

VECTOR, MATRIX = InputSpec([None], "float64"), InputSpec([None, None], "float64")
RNG = np.random.default_rng(0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def exported(path):
    def export(function, *specs):
        dy2st.export_onnx(function, path, specs)
        onnx.checker.check_model(path, full_check=True)
        return OnnxFunction(path)

    return export


def test_inputs_outputs_and_axes_have_the_users_names(exported):
    weight = RNG.normal(size=(3, 2)).astype(np.float32)

    def score(x, mask, scale):
        return {"scores": np.where(mask[:, None], x @ weight * scale, 0), "count": mask.sum()}

    specs = InputSpec(["batch", 3], name="features"), InputSpec(["batch"], bool), 2.0
    session = exported(score, *specs).session
    declared = [(v.name, v.shape) for v in (*session.get_inputs(), *session.get_outputs())]
    names = [("features", ["batch", 3]), ("mask", ["batch"]), ("scores", ["batch", 2])]
    assert declared == [*names, ("count", [])]
    x, mask = np.ones((4, 3), np.float32), np.array([True, False, True, True])
    for scale, given in ((2.0, {}), (5.0, {"scale": np.array(5.0)})):
        [scores] = session.run(["scores"], {"features": x, "mask": mask, **given})
        assert_same(scores, score(x, mask, scale)["scores"])
    with pytest.raises(Exception, match="axis 0 of `mask` is not `batch`"):
        session.run(None, {"features": x, "mask": mask[:1]})


def leaves_two_loops(m):
    total = 0.0
    for i in range(len(m)):
        for j in range(m.shape[1]):
            if m[i, j] < -1:
                break
            if m[i, j] > 1.5:
                return total, i
            m[i, j] = total = total + m[i, j]
        else:
            total *= 2
    return total, -1


def writes_through_views(m):
    row, column = m[-1], m.T[0, ::-1]
    row[::2] = 1
    column += row[0]
    m.reshape(-1)[1:] -= m.reshape(-1)[:-1]
    m[None, 1:, None] *= 2
    np.fill_diagonal(m, 7)
    return row.sum(), column.copy()


def writes_what_a_broadcast_made(m):
    halves = np.broadcast_to(np.arange(4), (3, 4)) * 0.5
    halves.reshape(-1)[0] = m[0, 0]
    return halves


def writes_what_einsum_made(m):
    turned, plain = np.einsum("ij,ij->ji", m, m), np.einsum("ij,kj", m, m)
    plain.reshape(-1)[0] = 7
    return turned, plain


def swaps_buffers(m):
    old, new = m.copy(), np.zeros_like(m)
    while old.sum() < 100:
        new[...] = abs(old) + 1
        old, new = new, old
    return old, new


def selects_and_scatters(m):
    rows = m.argmax(0)
    m[rows, np.arange(len(rows))] = -m[m > -9][0]
    np.add.at(m, rows, 1.0)
    m[rows % 2] = m[rows]
    return m[m[:, 0] > 0], np.sort(m, 0), m.argsort(kind="stable"), m.cumsum(1), np.diag(m).copy()


def grows_lists(m):
    rows, places = [], [(0, 0)]
    for i, row in enumerate(m):
        double = np.zeros_like(row)
        double[:] = 2 * row
        rows.append(double)
        places.append((i, len(rows)))
    return np.stack(rows, 1), np.concatenate(rows[::-1]), np.array(places[1:]), rows[-1]


def stretches(m):
    tiled = dy2st.ops.tile(m, [2, 1, 2])
    return tiled, dy2st.ops.expand(m[:1], [3, -1]), dy2st.ops.reduce_as(m, m[:1])


@pytest.mark.parametrize(
    "function",
    [
        *(leaves_two_loops, writes_through_views, swaps_buffers, selects_and_scatters),
        *(writes_what_a_broadcast_made, writes_what_einsum_made),
        *(grows_lists, stretches, dy2st.grad(lambda m: np.tanh(m @ m.T + m[:, :1]).mean())),
    ],
    ids=lambda function: function.__name__,
)
def test_one_model_serves_every_size(function, exported):
    model = exported(function, MATRIX)
    for shape in [(2, 1), (3, 5), (6, 4)]:
        assert_behaves_as(model, function, RNG.normal(size=shape))


def test_a_written_argument_is_an_output_behind_the_others(exported):
    def step(w, grad):
        w -= grad
        return grad.sum()

    session = exported(step, VECTOR, VECTOR).session
    assert [output.name for output in session.get_outputs()] == ["output", "new_w"]


FLOATS = [-np.inf, -1e30, -7.5, -1, -0.3, 0, 1e-20, 0.5, 1, 2.5, 1e6, np.inf, np.nan]
UNARY = (
    "absolute sign square reciprocal sqrt cbrt exp exp2 expm1 log log2 log10 log1p floor ceil rint"
    " trunc sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh isnan isinf isfinite"
    " signbit logical_not degrees"
)
BINARY = "add subtract multiply maximum minimum fmax fmin less greater_equal not_equal logical_xor"
ON_FLOATS = f"{UNARY} {BINARY} divide power hypot arctan2 logaddexp copysign heaviside"
DIVIDING = "floor_divide remainder fmod"
ON_INTEGERS = (
    f"{BINARY} {DIVIDING} negative absolute sign invert bitwise_and left_shift right_shift"
)


@pytest.mark.parametrize(
    ("dtype", "values", "names"),
    [
        *((dtype, FLOATS, ON_FLOATS) for dtype in ("f4", "f8")),
        ("f8", [-7.5, -2, -0.3, 0, 0.1, 1, 3, np.inf, np.nan], DIVIDING),
        *((dtype, [-128, -7, -1, 0, 1, 3, 127], ON_INTEGERS) for dtype in ("i1", "i2", "i4")),
        ("i8", [-(2**63), -(2**40) - 1, -1, 0, 3, 2**31, 2**53 + 1], ON_INTEGERS),
        *((dtype, [0, 1, 3, 200, 255], ON_INTEGERS) for dtype in ("u1", "u2", "u4")),
        ("?", [False, True], "add multiply maximum less invert bitwise_xor logical_and"),
    ],
    ids=lambda value: value[:2] if isinstance(value, str) else "",
)
def test_ufuncs_agree_on_special_values(dtype, values, names, exported):
    ufuncs = {name: getattr(np, name) for name in names.split()}

    def apply_all(x, y):
        return {name: ufunc(*(x, y)[: ufunc.nin]) for name, ufunc in ufuncs.items()}

    arguments = [grid.ravel() for grid in np.meshgrid(*[np.array(values, dtype)] * 2)]
    model = exported(apply_all, *arguments)
    actual, wanted = (observed(f, arguments)["result"] for f in (model, apply_all))
    for name, result in wanted.items():
        if result.dtype.kind == "f":
            tolerance = 1e-5 if dtype == "f4" else 1e-12
            np.testing.assert_allclose(actual[name], result, tolerance, err_msg=name, strict=True)
        else:
            np.testing.assert_array_equal(actual[name], result, name, strict=True)


def test_reductions_see_nan_and_empty_axes(exported):
    def reduce(m):
        extremes = m.max(1), m.min(1), m.argmax(1), m.argmin(1), np.sort(m)
        return extremes, m.sum(0), m.prod(0), (m > 0).any(0), (m > 0).all(0)

    model = exported(reduce, MATRIX)
    assert_behaves_as(
        model, reduce, np.array([[1, np.nan, np.inf, 3], [np.nan, 2, 0, -1], [4, 1, 5, 5]])
    )
    assert_behaves_as(model, reduce, np.ones((0, 2)))


def test_an_error_is_one_of_the_runtime_that_has_its_message(exported):
    def guarded(x, n):
        for _ in range(n):
            if x.sum() > 10:
                raise OverflowError("it grew too much")
            x = 2 * x
        return x * (6 // n)

    model = exported(guarded, VECTOR, 1)
    assert_behaves_as(model, guarded, np.ones(2), 3)
    with pytest.raises(Exception, match=r"OverflowError at line \d+: it grew too much"):
        model(np.ones(2), 5)
    with pytest.raises(Exception, match="ZeroDivisionError"):
        model(np.ones(2), 0)


WEIGHT = np.ones(3)


def inverts(x):
    return np.linalg.inv(np.outer(x, x))  # refused


def turns(x):
    return x * 1j  # refused


def writes_a_weight(x):
    WEIGHT[0] = x[0]  # refused
    return x


def writes_either(x):
    y, z = x + 1, x + 2
    chosen = y if x[0] > 0 else z
    chosen[0] = 0  # refused
    return y


def writes_what_may_be_a_copy(x):
    m = np.outer(x, x)
    flat = m[:, 1:].reshape(-1)
    m[0] = 0  # refused
    return flat


def writes_what_a_list_holds(x):
    seen, y = [], x.copy()
    while y.sum() < 9:
        y += 1  # refused
        seen.append(y)
    return np.array(seen)


def swaps_its_argument(x):
    y = np.zeros_like(x)
    for _ in range(len(x)):
        y[:] = x + 1  # refused
        x, y = y, x
    return x


def may_give_nothing(x):  # refused
    return x if x[0] else None


@pytest.mark.parametrize(
    "function",
    [
        *(inverts, turns, writes_a_weight, writes_either, writes_what_may_be_a_copy),
        *(writes_what_a_list_holds, swaps_its_argument, may_give_nothing),
    ],
)
def test_what_onnx_cannot_express_is_refused_with_its_line(function, path):
    with pytest.raises(dy2st.CaptureError, match="ONNX cannot express") as refusal:
        dy2st.export_onnx(function, path, [VECTOR])
    assert line_of(refusal.value).endswith("# refused")
    assert not path.exists()


def test_large_weights_go_to_a_second_file(exported, path, monkeypatch):
    first, second = RNG.normal(size=(300, 40)).T, RNG.normal(size=300)

    def project(x):
        return x @ first + second

    monkeypatch.setattr(files, "MOST_INLINE_BYTES", 50_000)
    assert_behaves_as(exported(project, MATRIX), project, RNG.normal(size=(2, 40)))
    assert (
        path.stat().st_size < 10_000 < first.nbytes < path.with_suffix(".onnx.data").stat().st_size
    )


def test_a_loaded_program_exports(exported, tmp_path):
    dy2st.save(swaps_buffers, tmp_path / "saved", [MATRIX])
    dy2st.export_onnx(dy2st.load(tmp_path / "saved"), tmp_path / "model.onnx")
    assert_behaves_as(OnnxFunction(tmp_path / "model.onnx"), swaps_buffers, np.ones((2, 3)))


def test_rows_from_a_list_see_the_stores_before_them(exported):
    def swapped(x):
        y = x * 2
        y[:2] = [y[1], y[0]]
        return y

    assert_behaves_as(exported(swapped, MATRIX), swapped, RNG.normal(size=(3, 4)))


def test_a_write_that_reads_its_own_array_fails_only_where_they_overlap(exported):
    def moved(x):
        y = x * 2
        np.copyto(y[:3, 0], y[-3:, 0], where=x[:3, 0] > -9)
        return y

    model = exported(moved, MATRIX)

    assert_behaves_as(model, moved, RNG.normal(size=(6, 2)))
    with pytest.raises(Exception, match=r"ValueError at line .* read while it is written"):
        model(RNG.normal(size=(5, 2)))


def test_a_write_is_refused_if_its_source_is_the_target_on_some_paths(exported):
    def moved(x):
        y = x * 2
        source = y if x.sum() > 0 else x
        np.copyto(y[:, 0], source[::-1, 0], where=x[:, 0] > 0)
        return y

    with pytest.raises(dy2st.CaptureError, match="yet to read"):
        exported(moved, MATRIX)


def test_a_list_of_new_rows_and_a_mask_from_outside_can_be_stored(exported):
    def refilled(x, mask):
        x[:] = [row * 2 for row in x]
        x[mask] = 0
        return x

    model = exported(refilled, MATRIX, InputSpec([None, None], "bool"))
    x = RNG.normal(size=(3, 4))

    np.testing.assert_array_equal(model(x.copy(), x > 0), refilled(x.copy(), x > 0))


def test_a_store_over_its_source_fails_just_where_numpy_reads_what_it_wrote(exported):
    def shifted(x, to, to_step, start, step, count, is_buffered=False):
        y = x.copy()
        source = y[start::step][:count]
        y[to::to_step][:count] = source.copy() if is_buffered else source
        return y

    x = np.arange(25.0)
    model = exported(shifted, x, 12, 2, 11, 1, 4)
    steps, refused = (-3, -1, 1, 2), 0

    for places in itertools.product((10, 12), steps, (10, 11, 13), steps, (0, 1, 4)):
        if np.array_equal(shifted(x, *places), shifted(x, *places, is_buffered=True)):
            np.testing.assert_array_equal(model(x, *places), shifted(x, *places))
        else:
            refused += 1
            with pytest.raises(Exception, match="reads elements that it has written"):
                model(x, *places)
    assert refused


@pytest.mark.parametrize("order", ["C", "F", "of a weight"])
def test_the_memory_order_decides_whether_a_store_reads_what_it_wrote(exported, order):
    weight = np.arange(25.0).reshape(5, 5).T

    def crossed(m, row, column, step, is_buffered=False):
        y = {"C": m, "F": m.T, "of a weight": weight}[order] * m[0, 2]
        source = y[::step, column]
        y[row, ::step] = source.copy() if is_buffered else source
        return y

    m = np.arange(25.0).reshape(5, 5)
    model = exported(crossed, m, 1, 2, 1)
    refused = 0

    for places in itertools.product(range(5), range(5), (1, -1)):
        if np.array_equal(crossed(m, *places), crossed(m, *places, is_buffered=True)):
            np.testing.assert_array_equal(model(m, *places), crossed(m, *places))
        else:
            refused += 1
            with pytest.raises(Exception, match="reads elements that it has written"):
                model(m, *places)
    assert refused


def test_a_write_through_a_reshape_that_a_weights_order_makes_a_copy_is_refused(exported):
    weight = np.arange(6.0).reshape(2, 3).T

    def flattened(x):
        y = weight * x.sum()
        y.reshape(-1)[0] = 99
        return y

    with pytest.raises(dy2st.CaptureError, match="may share the memory"):
        exported(flattened, VECTOR)


def stores_between_carried_views(x):
    y = x * 2
    written, read = y[::2], y[:]
    while written[0] < 4:
        written, read = written[1:], read[2:]
    written[:3] = read[:3]
    return written


def stores_in_a_view_of_either_direction(x):
    y = x * 2
    if x[0] > 0:
        y = y[::-1]
    y[::2][:3] = y[1:4]
    return y


def loss_of_a_store_in_either_order(x):
    m = x[:, None] - x
    y = (m if x[0] > 0 else m.T) * 2
    y[1] = y[:, 2]
    return y.sum()


@pytest.mark.parametrize(
    "function",
    [
        stores_between_carried_views,
        stores_in_a_view_of_either_direction,
        dy2st.grad(loss_of_a_store_in_either_order),
    ],
)
def test_a_store_over_its_source_is_refused_if_the_path_decides_the_strides(exported, function):
    with pytest.raises(dy2st.CaptureError, match="yet to read"):
        exported(function, VECTOR)


def test_the_gradient_of_a_store_over_its_source_exports(exported):
    def mirrored(x):
        y = x * 2
        y[:] = y[::-1]
        return (y * x * x).sum()

    x = np.array([1.0, 2.0, 4.0])

    np.testing.assert_allclose(exported(dy2st.grad(mirrored), x)(x), [48, 24, 18])
