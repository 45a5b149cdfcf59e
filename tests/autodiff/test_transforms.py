import dataclasses
import inspect
import math
from collections import defaultdict, namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import OptimizeResult, minimize, rosen_der

import dy2st
from autodiff import programs
from autodiff.differences import check_gradient, weighted_sum
from dy2st.static.captured import listening


def whole(fn, backend="interpreter"):
    return dy2st.to_static(fn, full_graph=True, backend=backend)


def cubes(x):
    return np.sum(x**3)


def test_value_and_grad_drives_scipy():
    def rosenbrock(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    start = np.array([1.3, 0.7, 0.8, 1.9])
    assert_allclose(dy2st.grad(rosenbrock)(start), rosen_der(start))
    assert_allclose(minimize(dy2st.value_and_grad(rosenbrock), start, jac=True).x, 1, atol=1e-5)


def test_a_lambda_made_in_a_loop_is_captured_once():
    captures = []
    with listening(captures.append):
        for scale in (1.0, 2.0, 3.0):
            assert dy2st.grad(lambda x, s=scale: s * x * x)(2.0) == 4 * scale
    assert len(captures) == 1


def test_gradients_work_while_compilation_is_off():
    dy2st.enable_to_static(False)
    try:
        assert dy2st.to_static(dy2st.grad(np.sin))(0.0) == 1
    finally:
        dy2st.enable_to_static(True)


@dataclasses.dataclass(frozen=True, slots=True)
class Weighted:
    weight: np.ndarray


@dataclasses.dataclass(frozen=True)
class Layer(Weighted):
    bias: float | None


Pair = namedtuple("Pair", "left right")


def test_gradients_have_the_structure_shapes_and_dtypes_of_their_inputs(backend):
    def loss(tree, scale, *, shift):
        first, second = tree["layers"]
        total = (first.weight * second.weight).sum() * first.bias
        return scale * total + tree["pair"].left * tree["pair"].right[0] + shift

    layers = [Layer(np.full((2, 1), 2, np.float32), 3.0), Layer(np.ones(3), None)]
    tree = {"layers": layers, "pair": Pair(np.array(5.0), (np.float32(7),))}
    by_tree, by_scale = whole(dy2st.grad(loss, (0, -1)), backend)(tree, 1.0, shift=1.0)

    first, second = by_tree["layers"]
    assert_array_equal(first.weight, np.full((2, 1), 9, np.float32), strict=True)
    assert_array_equal(second.weight, np.full(3, 12.0), strict=True)
    assert (first.bias, second.bias, by_scale) == (12, None, 36)
    assert type(by_tree["pair"].left) is np.ndarray
    assert type(by_tree["pair"].right[0]) is np.float32
    assert by_tree["pair"] == (7, (5,))


def test_gradients_are_writable_arrays_of_their_own(backend):
    x = np.ones(3)
    first, second = whole(dy2st.grad(lambda a, b: (a + b).sum(), (0, 1)), backend)(x, x)
    first += 1
    assert (first.tolist(), second.tolist()) == ([2, 2, 2], [1, 1, 1])


def test_a_size_of_one_broadcasts_in_the_same_program(backend):
    gradient = whole(dy2st.grad(lambda a, b: (a * b).sum()), backend)
    b = np.arange(6.0).reshape(2, 3)
    assert_array_equal(gradient(np.ones((2, 3)), b), b)
    assert_array_equal(gradient(np.ones((1, 3)), b), b.sum(0, keepdims=True))
    assert_array_equal(gradient(np.ones((1, 1)), b[:0]), [[0]])
    assert gradient.stats.captures == 1


def test_aux_comes_back_beside_the_gradient():
    gradient, aux = dy2st.grad(lambda x: (cubes(x), {"twice": 2 * x}), has_aux=True)(np.ones(2))
    assert (gradient.tolist(), aux["twice"].tolist()) == ([3, 3], [2, 2])


def test_inputs_are_left_alone_and_other_arguments_are_written_once(backend):
    def loss(x, scratch, calls):
        calls += 1
        x *= 2
        scratch[:] = x * x
        return scratch.sum()

    x, scratch, calls = np.array([1.0, 2.0]), np.zeros(2), np.zeros(1)
    assert_array_equal(whole(dy2st.grad(loss), backend)(x, scratch, calls), [8, 16])
    assert (x.tolist(), scratch.tolist(), calls.tolist()) == ([1, 2], [4, 16], [1])


def test_an_input_is_not_changed_through_another_argument():
    def loss(x, same):
        same[:] = 0
        return cubes(x)

    x = np.ones(2)
    assert_array_equal(dy2st.grad(loss)(x, x), [3, 3])


def test_a_random_draw_is_the_same_in_both_directions():
    def dropped(x, rng):
        return (x * (rng.random(x.shape) < 0.5)).sum()

    kept = np.random.default_rng(0).random(9) < 0.5
    assert_array_equal(dy2st.grad(dropped)(np.ones(9), np.random.default_rng(0)), kept)


def test_gradient_under_a_branch_and_in_a_loop(backend):
    def descend(x, steps):
        for _ in range(steps):
            if x.sum() > 1:
                x -= 0.1 * dy2st.grad(cubes)(x)
        return x

    compiled, x, expected = whole(descend, backend), np.array([1.0, 2.0]), np.array([1.0, 2.0])
    for _ in range(9):
        expected -= 0.3 * expected**2 * (expected.sum() > 1)
    assert_allclose(compiled(x, 9), expected)
    assert_allclose(x, expected)


def test_an_input_whose_type_varies_by_path():
    def newton(steps):
        x = 3.0
        for _ in range(steps):
            value, slope = dy2st.value_and_grad(lambda t: t * t - 2)(x)
            x = x - value / slope
        return x

    assert whole(newton)(8) == pytest.approx(math.sqrt(2))


def test_third_derivative():
    assert dy2st.grad(dy2st.grad(dy2st.grad(math.sin)))(0.5) == pytest.approx(-math.cos(0.5))


def test_nested_gradients_keep_their_inputs_apart():
    assert dy2st.grad(lambda x: x * dy2st.grad(lambda y: x + y)(x))(1.0) == 1


@pytest.mark.parametrize(
    "program",
    [
        programs.straight_line,
        programs.early_returns,
        programs.last_of_equal_indices_wins,
        programs.trips_depend_on_data,
        programs.nested_loops_that_break_and_continue,
        programs.swapped_buffers,
        programs.array_that_shrinks,
    ],
    ids=lambda program: program.__name__,
)
def test_second_derivatives(program):
    rng = np.random.default_rng(0)
    first = whole(dy2st.grad(program, (0, 1)))
    check_gradient(
        lambda x, m: weighted_sum(first(x, m)), rng.normal(size=4), rng.normal(size=(4, 4))
    )


def test_vjp_pulls_back_any_number_of_cotangents():
    def fn(x, scale):
        return {"scaled": scale * np.sin(x), "count": len(x)}

    x = np.array([0.0, 1.0])
    value, pullback = dy2st.vjp(fn, x, 2.0)
    assert_allclose(value["scaled"], 2 * np.sin(x))
    x += 1
    for row, point in zip(np.eye(2), (0, 1), strict=True):
        by_x, by_scale = pullback({"count": None, "scaled": row})
        assert_allclose(by_x, 2 * math.cos(point) * row)
        assert_allclose(by_scale, math.sin(point))


def test_vjp_in_a_compiled_function(backend):
    def hessian_times(x, v):
        return dy2st.vjp(dy2st.grad(cubes), x)[1](v)[0]

    x, v = np.array([1.0, 2.0]), np.array([3.0, 4.0])
    assert_allclose(whole(hessian_times, backend)(x, v), 6 * x * v)


def test_vjp_refuses_what_a_second_run_would_change():
    weight, x = np.ones(2), np.ones(2)
    _, pullback = dy2st.vjp(lambda x: weight * x, x)
    with pytest.raises(ValueError, match="shape of its output"):
        pullback(np.ones(1))
    weight *= 2
    with pytest.raises(ValueError, match="another result"):
        pullback(x)
    rng = np.random.default_rng(0)
    with pytest.raises(dy2st.CaptureError, match="has an effect"):
        dy2st.vjp(lambda x: x * rng.random(), x)[1](x)


def test_stop_gradient():
    def straight_through(x):
        frozen = dy2st.stop_gradient({"step": np.round(x) - x, "scale": x[0]})
        return np.sum((x + frozen["step"]) ** 2) * frozen["scale"]

    x = np.array([1.25, 2.75])
    assert straight_through(x) == 12.5
    assert_allclose(dy2st.grad(straight_through)(x), [2.5, 7.5])


@dy2st.custom_vjp
def unchanged(x):
    return x


unchanged.defvjp(lambda x: (x, None), lambda residuals, grad: (grad,))


@pytest.mark.parametrize("passed_on", [dy2st.stop_gradient, unchanged])
def test_a_write_behind_an_array_that_is_passed_on_acts_alike_without_a_gradient(passed_on):
    def loss(x):
        y = x * 1
        earlier = passed_on(y)
        y += 10
        return earlier.sum()

    x = np.arange(5.0)
    compiled = dy2st.to_static(loss, full_graph=True)

    assert (loss(x), compiled(x), dy2st.value_and_grad(loss)(x)[0]) == (10, 10, 10)


@dataclasses.dataclass
class Sized:
    values: np.ndarray

    def __post_init__(self):
        self.size = len(self.values)


@pytest.mark.parametrize("passed_on", [dy2st.stop_gradient, unchanged])
@pytest.mark.parametrize("run", [lambda fn: fn, whole])
def test_containers_that_are_passed_on_outside_a_gradient_stay_what_they_are(passed_on, run):
    def uses(x, given, log):
        made, given, same_log = passed_on(((Sized(x), defaultdict(int, a=x)), given, log))
        x += 10
        same_log.append(1)
        return [(sized.size, sized.values[0], by["a"][0], by["b"]) for sized, by in (made, given)]

    x, log = np.ones(3), []

    assert run(uses)(x, (Sized(x), defaultdict(int, a=x)), log) == [(3, 1, 1, 0)] * 2
    assert log == [1]


def test_a_librarys_result_keeps_its_class_and_attributes_outside_a_gradient():
    class Pair(tuple):
        pass

    pair = Pair([OptimizeResult(x=np.ones(2))])
    pair.label = "fit"

    passed = unchanged(pair)
    pair[0].x += 1

    assert (passed.label, passed[0].x.tolist()) == ("fit", [1, 1])


@dy2st.custom_vjp
def root(a, trips):
    x = np.ones_like(a)
    for _ in range(trips):
        x = (x + a / x) / 2
    return x


def root_forward(a, trips):
    x = root(a, trips)
    return x, x


def root_backward(x, grad):
    """Not the true gradient: it halves it until it is small."""
    grad = grad / (2 * x)
    while np.abs(grad).max() > 1:
        grad /= 2
    return grad, None


root.defvjp(root_forward, root_backward)


def test_a_custom_rule_replaces_the_gradient(backend):
    def loss(a, times):
        for _ in range(times):
            a = root(a, 20)
        return 24 * a.sum()

    gradient, a = whole(dy2st.grad(loss), backend), np.array([16.0, 81.0])
    assert_allclose(root(a, 20), [4, 9])
    assert_allclose(gradient(a, 1), 24 / np.array([8, 18]) / 4)
    assert_allclose(gradient(a, 2), 24 / np.array([4, 6]) / 8 / np.array([8, 18]))


def test_a_custom_rule_is_differentiated_in_turn():
    sine = dy2st.custom_vjp(lambda x: math.sin(x))
    sine.defvjp(lambda x: (math.sin(x), x), lambda x, grad: (grad * x**3,))
    assert dy2st.grad(dy2st.grad(sine))(2.0) == 12


def test_a_custom_rule_of_the_wrong_shape_is_refused():
    double = dy2st.custom_vjp(lambda x: 2 * x)
    double.defvjp(lambda x: (2 * x, None), lambda _, grad: (grad[:1],))
    with pytest.raises(dy2st.CaptureError, match="the shapes of their arguments"):
        dy2st.grad(lambda x: double(x).sum())(np.ones(3))


def place(function, offset):
    return f"test_transforms.py:{inspect.getsourcelines(function)[1] + offset}: "


@dy2st.not_to_static
def opaque(x):
    return x


def breaks(x):
    return opaque(x).sum()


def has_no_rule(x):
    return math.lgamma(x[0])


@pytest.mark.parametrize("inside", [False, True], ids=["alone", "in_to_static"])
@pytest.mark.parametrize(
    ("function", "argument", "error", "offset", "complaint"),
    [
        (breaks, np.ones(2), dy2st.CaptureError, 1, "`opaque` is marked"),
        (has_no_rule, np.ones(2), dy2st.CaptureError, 1, "`lgamma` has no gradient"),
        (cubes, np.arange(2), TypeError, 0, "only floats have gradients"),
        (cubes, np.ones(2, complex), TypeError, 0, "a gradient needs a real float scalar"),
        (lambda x: x, np.ones(1), TypeError, 0, "a gradient needs a real"),
    ],
)
def test_errors_name_the_users_line(function, argument, error, offset, complaint, inside):
    gradient = dy2st.grad(function)
    with pytest.raises(error, match=place(function, offset) + complaint):
        (dy2st.to_static(gradient) if inside else gradient)(argument)


def test_a_write_that_numpy_makes_is_not_overlooked():
    def reads_first(x):
        weights = np.ones(2)
        total = (x * weights).sum()
        weights.flat[:] = 5
        np.random.default_rng(0).shuffle(weights)
        return total

    def writes_the_input(x):
        y = np.zeros(2)
        y.flat[:] = x
        return y.sum()

    assert_array_equal(dy2st.grad(reads_first)(np.ones(2)), [1, 1])
    with pytest.raises(dy2st.CaptureError, match="has no gradient"):
        dy2st.grad(writes_the_input)(np.ones(2))


def test_an_op_without_a_rule_does_no_harm_off_the_gradients_path():
    assert dy2st.grad(lambda x: x * math.lgamma(dy2st.stop_gradient(x)))(3.0) == math.lgamma(3)


def test_the_users_own_errors_are_raised(backend):
    def step(x, position, other, rng):
        gradient = dy2st.grad(lambda x: x[position] * rng.random())(x)
        return gradient + other

    compiled, rng = whole(step, backend), np.random.default_rng(0)
    with pytest.raises(IndexError, match="index 5"):
        compiled(np.ones(2), 5, np.ones(2), rng)
    with pytest.raises(ValueError, match="could not be broadcast"):
        compiled(np.ones(2), 0, np.ones(3), rng)


def test_a_failed_check_that_python_survives_gives_no_gradient():
    def loss(x, n):
        return x * float(n * n % 7)

    assert dy2st.grad(loss)(1.0, 3) == 2
    with pytest.raises(dy2st.CaptureError, match=place(loss, 0) + "a check failed"):
        dy2st.grad(loss)(1.0, 2**40)


@pytest.mark.parametrize(
    ("written", "read", "reads_its_writes"),
    [
        (np.s_[0, ::2], np.s_[0, :-2], True),
        (np.s_[1], np.s_[:, 2], True),
        (np.s_[0], np.s_[:, 0], False),
        (np.s_[0, :3], np.s_[0, ::2], False),
        (np.s_[0], np.s_[0, ::-1], False),
        (np.s_[0, 1:], np.s_[0, :-1], False),
    ],
)
def test_a_store_over_its_source_has_numpys_gradient_or_none(written, read, reads_its_writes):
    x = np.arange(25.0).reshape(5, 5)

    def loss(y):
        y = y.copy()
        y[written] = y[read]
        return (y * x).sum()

    if reads_its_writes:
        with pytest.raises(dy2st.CaptureError, match="copy a vector"):
            dy2st.grad(loss)(x)
    else:
        units = np.eye(25).reshape(25, 5, 5)
        assert_array_equal(dy2st.grad(loss)(x).ravel(), [loss(unit) for unit in units])


@pytest.mark.parametrize(("written_step", "read_step"), [(2, 1), (1, 2), (2, 2)])
def test_so_has_a_store_between_views_that_a_loop_carries(written_step, read_step):
    x = np.arange(24.0)

    def loss(y, trips):
        y = y.copy()
        written, read = y[::written_step], y[::read_step]
        while trips > 0:
            written, read, trips = written[:-1], read[:-1], trips - 1
        written[:6] = read[:6]
        return (y * x).sum()

    trips = np.int64(2)
    if written_step > read_step:
        with pytest.raises(dy2st.CaptureError, match="copy a vector"):
            dy2st.grad(loss)(x, trips)
    else:
        assert_array_equal(dy2st.grad(loss)(x, trips), [loss(unit, trips) for unit in np.eye(24)])


def test_scratch_arguments_that_overlap_are_refused():
    def loss(x, written, read):
        written[:] = x
        return (read * written).sum()

    scratch = np.ones(2)
    assert_array_equal(dy2st.grad(loss)(np.ones(2), scratch, np.full(2, 3.0)), [3, 3])
    with pytest.raises(dy2st.CaptureError, match="a check failed"):
        dy2st.grad(loss)(np.ones(2), scratch, scratch)
