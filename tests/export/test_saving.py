"""A saved function gives what it gave, for every size, and what a file cannot hold is refused."""

import collections
import contextlib
import functools
import itertools
import pickle

import numpy as np
import pytest

import dy2st
from dy2st import InputSpec
from dy2st.export.python.module import python_source
from export.results import assert_behaves_as, assert_same, line_of
from numpy_api.table import all_samples

VECTOR = InputSpec([None], "float64")
Range = collections.namedtuple("Range", "low high")
RNG = np.random.default_rng(0)


class Net:
    def __init__(self):
        rng = np.random.default_rng(0)
        self.layers = [{"w": rng.normal(size=(3, 5)), "b": rng.normal(size=5)}]
        self.head = np.asfortranarray(rng.normal(size=(5, 2)))
        self.tied, self.unused = self.head, np.ones(9)
        self.scale, self.calls = 0.5, 0

    def __call__(self, x):
        for layer in self.layers:
            x = np.tanh(x @ layer["w"] + layer["b"])
        return (x @ self.head + x @ self.tied) * self.scale

    def decay(self, rate):
        self.head *= rate
        self.layers[0]["b"] -= rate
        return self.head.sum()

    def counting(self, x):
        self.calls += 1
        return x


BATCH = InputSpec(["batch", 3], "float64")


def test_a_model_keeps_its_weights_and_takes_any_batch(reloaded, backend):
    net = Net()
    loaded = reloaded(net, BATCH, backend=backend)
    for batch in (0, 1, 7):
        assert_behaves_as(loaded, net, RNG.normal(size=(batch, 3)))
    assert_same(
        loaded.weights, {f"layers.0.{k}": v for k, v in net.layers[0].items()} | {"head": net.head}
    )
    assert loaded.weights["head"].flags.f_contiguous


def test_weights_are_named_as_the_source_names_them(reloaded):
    table = {"bias": np.ones(2)}

    def shifted(gain, x):
        return gain * x + table["bias"]

    loaded = reloaded(functools.partial(shifted, np.full(2, 3.0)), VECTOR)
    assert "table.bias" in loaded.weights
    assert_same(loaded(np.ones(2)), np.full(2, 4.0))


def test_a_step_in_place_changes_the_weights_of_the_loaded_program(reloaded):
    net = Net()
    loaded = reloaded(net.decay, 0.5)
    for rate in (0.5, 0.25):
        assert_same(loaded(rate), net.decay(rate))
    assert_same(loaded.weights["layers.0.b"], net.layers[0]["b"])


def test_structures_and_numbers_go_in_and_out(reloaded):
    def describe(parts, scale, axis, label="sum"):
        x, y = parts["x"], parts["more"][0]
        return {
            label: (x * scale).sum(axis),
            "range": Range(y.min(), y.max()),
            "rest": [len(x), None, x],
        }

    parts = {"x": np.ones((2, 3)), "more": [np.arange(4)]}
    loaded = reloaded(describe, parts, 2.0, 1)
    other = {"more": [np.array([5, -1])], "x": RNG.normal(size=(4, 1))}
    assert_behaves_as(loaded, describe, other, -3.0, 1)
    assert_same(loaded(parts=other), describe(other, 2.0, 1))
    assert loaded(other)["rest"][2] is other["x"]
    with pytest.raises(ValueError, match="`axis` must be 1, which the program was saved for"):
        loaded(other, 2.0, 0)


def test_a_result_keeps_the_type_of_its_path(reloaded):
    def first_large(x):
        total = 0
        for item in x:
            if item > 5:
                return None, "large"
            total += item
        return total, "all"

    loaded = reloaded(first_large, VECTOR)
    for items in ([], [1.0, 2.0], [1.0, 9.0]):
        assert_behaves_as(loaded, first_large, np.array(items))


def test_a_compiled_function_brings_its_spec_or_its_last_call(reloaded, path):
    class Layer:
        w = np.arange(3.0)

        @dy2st.to_static(backend="interpreter")
        def __call__(self, x, *, shift):
            return x @ self.w + shift

    layer = Layer()
    with pytest.raises(TypeError, match=r"input_spec must describe.*'x'"):
        dy2st.save(layer, path)
    layer(np.ones((2, 3)), shift=1.0)
    assert_same(reloaded(layer)(np.ones((5, 3)), shift=2.0), np.full(5, 5.0))
    declared = dy2st.to_static(np.tanh, input_spec=[VECTOR])
    assert_behaves_as(reloaded(declared), np.tanh, np.arange(5.0))


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        (
            (np.ones((2, 3), "f4"), np.ones(2)),
            {},
            TypeError,
            r"`image` is float32\[2, 3\], but .* float64\[n, 3\]",
        ),
        ((np.ones(3), np.ones(2)), {}, ValueError, r"`image` is float64\[3\]"),
        ((np.ones((2, 4)), np.ones(2)), {}, ValueError, r"`image` is float64\[2, 4\]"),
        ((np.ones((2, 3)), np.ones(5)), {}, ValueError, r"`y` is float64\[5\].* n is 2 in `image`"),
        ((np.ones((2, 3)), [1.0, 2.0]), {}, TypeError, "`y` is of type list"),
        (
            (np.ones((2, 3)), np.ones(2), 1.5),
            {},
            TypeError,
            "`k` is of type float, but .* Python int",
        ),
        ((np.ones((2, 3)), np.ones(2), 2**70), {}, TypeError, "`k` is"),
        ((np.ones((2, 3)),), {}, TypeError, r"`y` is missing: the program takes \(x, y, k\)"),
        ((np.ones((2, 3)), np.ones(2)), {"z": 1}, TypeError, "`z` is not expected"),
        ((np.ones((2, 3)), np.broadcast_to(1.0, 2)), {}, ValueError, "`y` is read-only"),
    ],
)
def test_inputs_are_checked_by_name(reloaded, arguments, keywords, error, message):
    def add_rows(x, y, k):
        y += x.sum(1) * k

    loaded = reloaded(add_rows, InputSpec(["n", 3], "f8", "image"), InputSpec(["n"], "f8"), 1)
    loaded(image=np.ones((2, 3)), y=(y := np.ones(2)))
    assert y.tolist() == [4, 4]
    with pytest.raises(error, match=message):
        loaded(*arguments, **keywords)


class Diverged(FloatingPointError):
    pass


def test_errors_keep_their_class_and_their_line(reloaded, backend):
    def fragile(m, indices, n):
        m[0] += 1
        if n < 0:
            raise Diverged(f"after {n} steps")
        return np.linalg.inv(m)[indices] * (1 // n), n**40

    loaded = reloaded(fragile, np.eye(2), np.zeros(1, int), 1, backend=backend)
    first = fragile.__code__.co_firstlineno
    for m, index, n, error, message, line in [
        (np.eye(2), 0, -3, FloatingPointError, "^after -3 steps", 3),
        (np.ones((0, 2)), 0, 1, IndexError, "out of bounds", 1),
        (np.zeros((2, 2)), 0, 1, np.linalg.LinAlgError, "Singular matrix", 4),
        (np.eye(2), 2, 1, IndexError, "out of bounds", 4),
        (np.eye(2), 0, 0, ZeroDivisionError, "by zero", 4),
        (np.eye(2), 0, 9, OverflowError, "64 bits", 4),
    ]:
        with pytest.raises(error, match=message) as raised:
            loaded(m, np.array([index]), n)
        assert raised.value.__notes__[-1].endswith(f"line {first + line}")


@pytest.mark.parametrize(("case", "error"), [(0, AttributeError), (1, KeyError), (2, TypeError)])
def test_an_arm_that_always_fails_raises_as_python_does(reloaded, case, error):
    def mistaken(x, case):
        if case == 0:
            return x.no_such_attribute
        if case == 1:
            return {}["key"]
        return len(x.sum()) if case == 2 else x

    loaded = reloaded(mistaken, VECTOR, 3)
    assert_behaves_as(loaded, mistaken, np.ones(2), 3)
    with pytest.raises(error):
        loaded(np.ones(2), case)


def test_the_checks_of_fromiter_dot_and_einsum_are_no_obstacle(reloaded):
    def products(m):
        first = np.fromiter((2 * value for value in m[0]), float, 2)
        return np.dot(m[:, :1], first[:1]) + np.einsum("ij,ij->i", m, m[:, :1])

    m = np.arange(6.0).reshape(2, 3)

    np.testing.assert_array_equal(reloaded(products, m)(m), products(m))


def test_a_lenient_error_state_and_a_finally_are_no_obstacle(reloaded):
    def ratio(x, y):
        try:
            with np.errstate(divide="ignore"):
                return x / y
        finally:
            x[0] = 0

    assert_behaves_as(reloaded(ratio, VECTOR, VECTOR), ratio, np.ones(2), np.array([0.0, 2.0]))


LOG = []


def breaks(x):
    return pickle.dumps(x)  # refused


def breaks_on_one_path(x):
    if x.sum() > 0:
        input()  # refused
    return x


def prints(x):
    print(x)  # refused


def draws(x):
    return x + RNG.normal(size=x.shape)  # refused


def appends(x):
    LOG.append(x)  # refused


def assigns(x):
    global LAST
    LAST = x  # refused


def catches(x):
    try:
        return x[3]  # refused
    except IndexError:
        return 0.0


def suppresses(x):
    with contextlib.suppress(ValueError):
        x = x.max()  # refused
    return x


def needs_a_size(x):
    return np.ones((2,) * len(x))  # refused


def recurses_on_a_size(x):  # refused
    return x if len(x) < 2 else recurses_on_a_size(x[1:]) + 1


def returns_an_object(x):  # refused
    return Net, x


@pytest.mark.parametrize(
    "function",
    [
        *(breaks, breaks_on_one_path, prints, draws, appends, assigns, catches, suppresses),
        *(needs_a_size, recurses_on_a_size, returns_an_object),
    ],
)
def test_what_needs_python_is_refused_with_its_line(function, path):
    path.write_text("old")
    with pytest.raises(dy2st.CaptureError) as refusal:
        dy2st.save(function, path, [VECTOR])
    assert line_of(refusal.value).endswith("# refused")
    assert "full_graph" not in str(refusal.value)
    assert [path.read_text(), *path.parent.iterdir(), *LOG] == ["old", path]


def test_a_changed_attribute_and_an_object_argument_are_named(path):
    with pytest.raises(dy2st.CaptureError, match=r"`calls` is changed.*\n *self.calls \+= 1"):
        dy2st.save(Net().counting, path, [VECTOR])
    with pytest.raises(TypeError, match=r"`self` is not an array.*functools.partial"):
        dy2st.save(Net.__call__, path, [Net(), BATCH])


def test_a_size_that_python_needs_is_fixed_by_an_example(reloaded):
    loaded = reloaded(needs_a_size, np.zeros(3))
    assert loaded(np.ones(3)).shape == (2, 2, 2)
    with pytest.raises(ValueError, match=r"takes float64\[3\]"):
        loaded(np.ones(4))


def test_weights_that_overlap_may_not_be_written(path):
    whole = np.ones(4)
    part = whole[:2]

    def step():
        part[:] = 0
        return whole.sum()

    with pytest.raises(dy2st.CaptureError, match="`part` is written, and shares its memory"):
        dy2st.save(step, path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_samples_of_the_numpy_api_save_and_load(reloaded):
    samples, refused = all_samples()[::8], []
    for sample in samples:
        runs = list(sample.runs())
        try:
            loaded = reloaded(sample.function, *sample.arguments(runs[0]))
        except (dy2st.CaptureError, TypeError) as refusal:
            refused.append(refusal)
            continue
        for run in runs[: 3 if sample.captures == 1 else 1]:
            assert_behaves_as(loaded, sample.function, *sample.arguments(run))
    assert len(refused) < len(samples) / 3, refused


CUBE = np.arange(64.0).reshape(4, 4, 4)
LAID_OUT = {
    "dense": CUBE,
    "with gaps": CUBE[::2],
    "a broadcast row": np.broadcast_to(CUBE[0, 0], CUBE.shape),
    "a broadcast plane": np.broadcast_to(CUBE[0], CUBE.shape),
    "a broadcast number": np.broadcast_to(2.0, CUBE.shape),
}


@pytest.mark.parametrize("axes", [*itertools.permutations(range(3))])
@pytest.mark.parametrize("layout", LAID_OUT)
def test_a_weight_keeps_the_order_of_its_axes_in_memory(reloaded, axes, layout):
    weight = LAID_OUT[layout].transpose(axes)

    def flattened(x):
        y, copied = weight * x.sum(), np.copy(weight)
        y.reshape(-1)[1] = copied.reshape(-1)[1] = -1  # a view of C order alone
        return y, y.ravel("K"), copied

    exec(python_source(flattened, [VECTOR]), module := {})

    assert_behaves_as(reloaded(flattened, VECTOR), flattened, np.ones(2))
    assert_behaves_as(module["flattened"], flattened, np.ones(2))
