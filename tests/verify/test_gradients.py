import linecache
import math

import numpy as np
import pytest

import dy2st
from dy2st_ops.library.elementwise import UFUNC_GRADIENTS, Ufunc

RANDOM = np.random.default_rng(0)
PARAMETERS = {"w": RANDOM.normal(size=(4, 3)).astype(np.float32), "b": np.zeros(3, np.float32)}
X = RANDOM.normal(size=(5, 4)).astype(np.float32)


def network(parameters, x, labels, scale):
    hidden = np.maximum(x @ parameters["w"] + parameters["b"], 0)
    hidden = np.tanh(hidden * scale)
    return hidden[np.arange(len(x)), labels].mean(), np.exp(hidden)


def verify_gradients(function, *args):
    return dy2st.verify(function, *args, gradients=True, variations=False, timing=False)


def test_right_gradients_agree_with_central_differences():
    report = verify_gradients(network, PARAMETERS, X, np.arange(5) % 3, 0.7)

    assert (report.verdict, report.notes) == ("equal", [])
    assert report.rows[-1].subject == "gradient"
    assert 0 < report.rows[-1].largest_error < 1e-6


def test_a_fault_in_a_gradient_rule_is_caught_and_its_op_named(monkeypatch):
    monkeypatch.setitem(UFUNC_GRADIENTS, np.tanh, lambda grad, y, x: [grad * (1 - 0.99 * y * y)])

    report = verify_gradients(network, PARAMETERS, X, np.arange(5) % 3, 0.7)

    [mismatch] = report.mismatches
    assert "the gradient by x" in [difference.path for difference in mismatch.differences]
    assert mismatch.culprit.ops == ("tanh",)
    assert "np.tanh(hidden * scale)" in linecache.getline(*mismatch.culprit.location)


def test_halves_excuse_only_the_argument_that_is_rounded_to_them(monkeypatch):
    monkeypatch.setitem(UFUNC_GRADIENTS, np.tanh, lambda grad, y, x: [-grad])

    def weighted(x, weights):
        return (np.tanh(x) * weights.astype(np.float16)).sum()

    [mismatch] = verify_gradients(weighted, np.linspace(1, 2, 5), np.ones(5)).mismatches

    assert [difference.path for difference in mismatch.differences] == ["the gradient by x"]


def test_a_function_that_only_writes_is_differentiated_by_what_it_leaves():
    def relax(u):
        u[1:-1] = np.sin(u[2:] + u[:-2])

    u = np.linspace(0, 1, 6)

    assert verify_gradients(relax, u).rows[-1].inputs == 1
    np.testing.assert_array_equal(u, np.linspace(0, 1, 6))


@pytest.mark.parametrize(
    "at_zero",
    [
        lambda x: np.abs(x).sum(),
        lambda x: np.where(x == 0, 0, x).sum(),
        lambda x: 0 * x[0] if float(x[0]) == 0 else x[0],
        lambda x: (np.sign(x) ** 2 * x).sum(),
    ],
)
def test_a_kink_or_a_path_of_one_point_is_reported_as_unchecked(at_zero):
    report = verify_gradients(lambda x, y: at_zero(x) + y**2, np.zeros(3), 1.5)

    assert report.ok
    assert "gradient by x is unchecked" in str(report)


STAIRCASES = [
    np.trunc,
    lambda x: np.modf(x)[1],
    lambda x: np.divmod(x, 1)[0],
    lambda x: x[0] - math.fmod(x[0], 1),
    lambda x: np.round(x * (1 + 1j), 1).real,
    lambda x: round(float(x[0]), 1),
]


@pytest.mark.parametrize("stairs", STAIRCASES)
def test_stairs_that_are_finer_than_the_step_leave_the_slope_unchecked(stairs):
    report = verify_gradients(lambda x: stairs(x * 1e14), np.array([0.3, 0.7]))

    assert report.ok
    assert "gradient by x is unchecked" in str(report)


@pytest.mark.parametrize("stairs", STAIRCASES)
def test_stairs_that_the_step_does_not_climb_excuse_nothing(stairs):
    report = verify_gradients(
        lambda x: x * dy2st.stop_gradient(x) + stairs(x), np.array([0.3, 1.7])
    )

    assert report.verdict == "different"


@pytest.mark.parametrize(
    ("function", "x"), [(np.cumsum, np.arange(3)), (lambda x: float(repr(x.max().item())), X)]
)
def test_a_gradient_that_cannot_be_had_is_no_pass(function, x):
    assert verify_gradients(function, x).verdict == "could not run"


def test_central_differences_keep_the_memory_order_of_the_argument():
    def flattened_before_a_write(x):
        flat = x.reshape(-1)
        x[1:] = 1
        return flat

    report = verify_gradients(flattened_before_a_write, np.arange(6.0).reshape(3, 2).T)

    assert report.verdict == "equal"
    assert "unchecked" not in str(report)


@pytest.mark.parametrize(
    "step",
    [
        lambda excess: np.where(excess >= 0, 1.0, 0.0),
        lambda excess: np.heaviside(excess, 1.0),
        lambda excess: 1 + np.copysign(1.0, excess),
    ],
)
def test_noise_that_flips_a_condition_does_not_excuse_a_wrong_gradient(step):
    def half_the_slope(x, mask):
        return x * dy2st.stop_gradient(x) * step(mask.sum() - 2)

    report = verify_gradients(half_the_slope, np.array([1.0, 2.0]), np.ones(2))

    assert report.verdict == "different"


@pytest.mark.parametrize("swallowed", [lambda x: x + 1e18 - 2e18 + 1e18, lambda x: (x + 1e30) % 7])
def test_a_step_that_a_large_sum_swallows_leaves_the_slope_unchecked(swallowed):
    report = verify_gradients(swallowed, np.ones(1))

    assert report.verdict != "different"
    assert "gradient by x is unchecked" in str(report)


@pytest.mark.parametrize("narrowed", [np.float32, lambda x: np.float32(float(x[0]))])
def test_a_step_that_a_narrower_float_swallows_leaves_the_slope_unchecked(narrowed):
    report = verify_gradients(lambda x: (x, narrowed(x / 1000 + 6000)), np.ones(1))

    assert report.verdict == "equal"
    assert "gradient by x is unchecked" in str(report)


@pytest.mark.parametrize("use", [lambda x: x, lambda x: x.view(np.int32)])
def test_a_narrower_float_excuses_no_more_than_it_swallows(use):
    def half_the_slope(x):
        return x * dy2st.stop_gradient(x), use((x / 1e3 + 10000.3).astype(np.float32))

    assert verify_gradients(half_the_slope, np.array([1.0, 2.0])).verdict == "different"


@pytest.mark.parametrize("beside", [lambda x: 0.0, lambda x: np.float32(x + 1) * 0])
def test_a_fault_that_the_interpreter_shares_with_the_gradient_is_not_excused(beside, monkeypatch):
    kernel = Ufunc.kernel

    def with_tanh_doubled(op, *operands):
        result = kernel(op, *operands)
        return result * 2 if op.ufunc is np.tanh else result

    monkeypatch.setattr(Ufunc, "kernel", with_tanh_doubled)
    monkeypatch.setitem(UFUNC_GRADIENTS, np.tanh, lambda grad, y, x: [2 * grad / np.cosh(x) ** 2])

    assert verify_gradients(lambda x: np.tanh(x) + beside(x), np.zeros(2)).verdict == "different"


def test_a_sum_that_swallows_only_a_negligible_term_excuses_nothing():
    def half_the_slope(x):
        return x * dy2st.stop_gradient(x) + np.exp(-100 * x) + 1e6

    assert verify_gradients(half_the_slope, np.array([1.0, 2.0])).verdict == "different"


@pytest.mark.parametrize("coarse", [lambda n: n * 1e16 + 0.3 - n * 1e16, lambda n: n * 1e18 % 7])
def test_rounding_that_the_step_does_not_reach_excuses_nothing(coarse):
    def half_the_slope(x, n):
        return x * dy2st.stop_gradient(x), coarse(n)

    report = verify_gradients(half_the_slope, np.array([0.3, 0.7]), np.array([1, 2]))

    assert report.verdict == "different"


def test_a_kink_and_a_jump_that_cancel_are_no_wrong_gradient():
    reports = [
        verify_gradients(lambda x: np.copysign(x, x), np.array([1, zero])) for zero in (0.0, -0.0)
    ]

    assert [report.verdict for report in reports] == ["equal", "equal"]
    assert all("gradient by x is unchecked" in str(report) for report in reports)


@pytest.mark.parametrize(
    "half_the_slope",
    [
        lambda x: x * dy2st.stop_gradient(x) * 1e-8,
        lambda x: x * dy2st.stop_gradient(x) + 1e7,
    ],
)
def test_steps_too_noisy_to_tell_do_not_pass_a_wrong_gradient(half_the_slope):
    assert verify_gradients(half_the_slope, np.array([0.3, 0.7])).verdict == "different"


@pytest.mark.parametrize("large", [1e9, 1e13])
def test_a_slope_that_every_step_loses_in_noise_is_no_plain_pass(large):
    def half_the_slope(x):
        return x * dy2st.stop_gradient(x), np.full(2, large)

    with pytest.warns(UserWarning, match="no gradient could be checked"):
        dy2st.testing.assert_equivalent(
            half_the_slope, np.array([0.3, 0.7]), gradients=True, variations=False
        )


def test_a_gradient_that_is_zero_but_for_rounding_is_checked():
    def shares(x, shift):
        return np.exp(x + shift) / np.exp(x + shift).sum()

    report = verify_gradients(shares, np.array([0.3, 0.7, 1.1]), 0.5)

    assert (report.verdict, report.notes) == ("equal", [])


def beside_terms_that_cancel(x):
    first = x[:1] * 3
    return first, (first - first.max()) * 1e30


def test_a_term_that_another_results_terms_swallow_is_no_wrong_gradient():
    report = verify_gradients(beside_terms_that_cancel, np.array([0.3, 0.7]))

    assert report.verdict == "equal"
    assert "gradient by x is unchecked" in str(report)


def test_a_wrong_gradient_shows_among_several_results():
    def half_the_slope(x):
        return x * dy2st.stop_gradient(x), x - x.max(), x.sum()

    assert verify_gradients(half_the_slope, np.array([0.3, 0.7])).verdict == "different"
