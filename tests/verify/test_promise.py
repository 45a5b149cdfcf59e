"""Each part of the promise is compared. A rewrite that breaks one stands for a faulty compiler."""

import dataclasses
import random

import numpy as np
import pytest

import dy2st


def doubled(x):
    return x * 2


def doubled_in_place(x):
    x *= 2
    return x.copy()


def first_half(x):
    return x[: len(x) // 2]


def loudly(x):
    print("total", x.sum())


def refusing(x):
    raise KeyError("no")


def twice(x):
    y = x + 1
    return y, y


REWRITES = {
    "values": (doubled, lambda x: x * 2.001, "result", "values"),
    "small beside large": (lambda x: 10.0**x, lambda x: 10.0**x + 1e-2, "result", "values"),
    "dtype": (doubled, lambda x: (x * 2).astype(np.float32), "result", "dtype"),
    "shape": (doubled, lambda x: x[None] * 2, "result", "shape"),
    "scalar or number": (lambda x: x.sum(), lambda x: float(x.sum()), "result", "type"),
    "list or tuple": (lambda x: [x[0]], lambda x: (x[0],), "result", "type"),
    "mutation": (doubled, doubled_in_place, "x", "values"),
    "identity": (lambda x: x, lambda x: x[...], "result", "aliasing"),
    "view or copy": (
        first_half,
        lambda x: first_half(x).copy(),
        "the memory of result",
        "aliasing",
    ),
    "one result twice": (twice, lambda x: (x + 1, x + 1), "result[1]", "aliasing"),
    "exception": (doubled, refusing, "the call", "type"),
    "output": (loudly, lambda x: loudly(x + 1), "the printed output", "behaviour"),
    "draws": (lambda x: None, lambda x: np.random.seed(len(x)), "np.random", "behaviour"),
}


@pytest.mark.parametrize("case", REWRITES)
def test_a_difference_is_found_and_named(case):
    reference, rewrite, path, aspect = REWRITES[case]

    report = dy2st.verify(rewrite, np.arange(9.0), against=reference, variations=False)

    assert not report.ok
    first = report.mismatches[0].differences[0]
    assert (report.verdict, first.path, first.aspect) == ("different", path, aspect)


def test_a_function_agrees_with_itself_on_both_back_ends():
    report = dy2st.verify(doubled, np.arange(6.0).reshape(2, 3), seconds=300)

    assert report.verdict == "equal"
    assert [row.subject for row in report.rows] == ["interpreter", "native"]
    assert all(row.inputs == len(report.varied) + 1 > 10 for row in report.rows)
    assert all(report.speed_up(row) > 0 for row in report.rows)
    assert all(word in str(report) for word in ("eager", "interpreter", "native", "speed-up"))


@dataclasses.dataclass(slots=True)
class Optimiser:
    weights: np.ndarray
    history: list
    steps: int = 0

    def step(self, rng, rate):
        global CALLS
        CALLS += 1
        self.steps += 1
        self.weights -= rate * rng.normal(size=3) + np.random.rand() + random.random()
        self.history.append(self.weights.sum())
        print("step", self.steps)
        return self.weights


CALLS = 0


def test_arguments_objects_globals_and_random_states_are_left_as_they_were(capsys):
    weights, history, rng = np.ones(3), [0.5], np.random.default_rng(1)
    optimiser = Optimiser(weights, history)
    np.random.seed(2)
    random.seed(3)

    report = dy2st.verify(optimiser.step, rng, kwargs={"rate": 0.1})

    assert report.verdict == "equal"
    assert optimiser.weights is weights
    assert (weights.tolist(), history, optimiser.steps, CALLS) == ([1, 1, 1], [0.5], 0, 0)
    assert rng.random() == np.random.default_rng(1).random()
    assert np.random.rand() == np.random.RandomState(2).rand()
    assert random.random() == random.Random(3).random()
    assert capsys.readouterr().out == ""


def test_a_write_to_a_closure_or_an_object_is_compared():
    state = Optimiser(np.ones(3), [])

    def counting(x):
        state.steps += 1
        return x * 2

    report = dy2st.verify(counting, np.ones(2), against=doubled, variations=False)

    assert str(report.mismatches[0].differences[0]) == "state.steps: 1, expected 0"


def test_overlapping_arguments_overlap_in_every_run():
    def shift(target, source):
        target[:] = source

    def shift_by_elements(target, source):
        for i in range(len(target)):
            target[i] = source[i]

    x = np.arange(6.0)

    assert dy2st.verify(shift_by_elements, x[1:], x[:-1].copy(), against=shift, variations=False).ok
    assert not dy2st.verify(shift_by_elements, x[1:], x[:-1], against=shift, variations=False).ok
    assert x.tolist() == [0, 1, 2, 3, 4, 5]


def test_rounding_is_told_from_error_by_a_run_in_higher_precision():
    def backwards(x):
        total = np.float32(0)
        for value in x[::-1]:
            total += value
        return total

    x = np.random.default_rng(0).normal(size=400).astype(np.float32)
    x -= x.mean()
    assert abs(backwards(x) / x.sum() - 1) > 1e-2

    assert dy2st.verify(backwards, x, against=np.sum, variations=False).ok
    assert not dy2st.verify(backwards, x, against=np.sum, variations=False, rtol=1e-3).ok
    assert not dy2st.verify(lambda x: x.sum() + 0.01, x, against=np.sum, variations=False).ok


def test_a_row_that_cancels_does_not_excuse_the_other_rows():
    def over_mean(a):
        return a / a.mean(axis=1, keepdims=True)

    def over_sum(a):
        return a / a.sum(axis=1, keepdims=True)

    a = np.array([[0.1, 0.2, -0.3], [1, 2, 3], [2, 3, 5]])

    assert not dy2st.verify(over_sum, a, against=over_mean, variations=False).ok


def test_a_divisor_that_cancels_does_not_excuse_nan_in_many_other_rows():
    def floored(a):
        return a // a.mean(axis=1, keepdims=True)

    def spoiled(a):
        return np.where(a == a.mean(axis=1, keepdims=True), np.nan, floored(a))

    a = np.array([[1.0, 2, -3]] + [[2, 2, 2]] * 20)

    assert not dy2st.verify(spoiled, a, against=floored, variations=False).ok


def none_if_it_cancels(centred, factor):
    return None if centred.sum() == 0 else {"scaled": centred * factor}


def raises_if_it_cancels(centred, factor):
    if centred.sum() == 0:
        raise ValueError("the weights sum to 0")
    return centred * factor


def without_rows_that_cancel(centred, factor):
    rows = np.stack([centred, centred**2, centred**2 + 1])
    return rows[rows.sum(axis=1) != 0] * factor


def beside_the_log_of_its_sum(centred, factor):
    return centred * factor + np.log(abs(centred.sum()))


def nan_beside_a_row_that_cancels(centred, factor):
    rows = np.stack([centred, centred**2, centred**2 + 1, centred**2 + 2])
    shares = rows / rows.sum(axis=1, keepdims=True)
    shares[1:] *= 1 if factor == 1 else np.nan
    return shares


@pytest.mark.parametrize(
    "function",
    [
        none_if_it_cancels,
        raises_if_it_cancels,
        without_rows_that_cancel,
        beside_the_log_of_its_sum,
        nan_beside_a_row_that_cancels,
    ],
)
def test_a_sum_that_might_have_been_zero_excuses_no_error_where_it_was_not(function):
    x = np.random.default_rng(1).normal(size=50)
    x -= x.mean()
    x[0] += 0 if x.sum() else 2.0**-52

    report = dy2st.verify(
        lambda x: function(x, 1000), x, against=lambda x: function(x, 1), variations=False
    )

    assert 0 < abs(x.sum()) < 1e-14
    assert report.verdict == "different"


def test_a_tie_that_the_last_bit_decides_is_no_alarm():
    def is_above(x):
        return x.sum() > 0.6

    def is_above_backwards(x):
        return x[2] + x[1] + x[0] > 0.6

    x = np.array([0.1, 0.2, 0.3])
    assert is_above(x) != is_above_backwards(x)

    assert dy2st.verify(is_above_backwards, x, against=is_above, variations=False).ok


def test_noise_still_reaches_a_reference_whose_checks_fail_in_every_call():
    def cancelling(x, k):
        waves = np.sin(np.arange(40 * len(x)) * 1.1)
        x[:] = (waves - waves.mean()).sum()
        return k**5

    def backwards(x, k):
        waves = np.sin(np.arange(40 * len(x)) * 1.1)
        x[:] = (waves - waves.mean())[::-1].sum()
        return k**5

    assert dy2st.verify(backwards, np.ones(50), 10**9, against=cancelling, seconds=300).ok


def test_a_function_that_only_fell_back_is_not_a_plain_pass():
    @dy2st.not_to_static
    def left_alone(x):
        return x + 1

    def calls_it(x):
        return left_alone(x)

    def also_computes(x):
        return left_alone(x * 2) + 1

    assert dy2st.verify(calls_it, np.ones(3)).verdict == "fell back to Python"
    partly = dy2st.verify(also_computes, np.ones(3), variations=False)
    assert partly.verdict == "equal"
    assert "not_to_static" in partly.graph_breaks[0]
    with pytest.warns(dy2st.testing.FallbackWarning):
        dy2st.testing.assert_equivalent(calls_it, np.ones(3))


@pytest.mark.parametrize(
    ("function", "argument", "words"),
    [
        (refusing, np.ones(3), "fails on the example, with KeyError"),
        (lambda x: x + np.random.default_rng().random(), np.ones(3), "not repeatable"),
        (lambda items: sum(items), iter([1, 2]), "iterator"),
    ],
)
def test_what_cannot_be_compared_is_neither_equal_nor_different(function, argument, words):
    report = dy2st.verify(function, argument)

    assert (report.ok, report.verdict) == (False, "could not run")
    assert words in str(report)


def test_a_function_that_writes_a_file_is_not_given_made_up_inputs(tmp_path):
    def saving(x):
        np.save(tmp_path / "results.npy", x * 2)

    report = dy2st.verify(saving, np.ones(3))

    assert report.ok
    assert report.varied == []
    assert "results.npy" in str(report)
    assert np.load(tmp_path / "results.npy").tolist() == [2, 2, 2]


def test_the_assertion_fails_with_the_report():
    dy2st.testing.assert_equivalent(doubled, np.ones(3), against=lambda x: x + x)

    with pytest.raises(AssertionError, match=r"(?s)different.*is 2\.0, expected 3\.0"):
        dy2st.testing.assert_equivalent(doubled, np.ones(3), against=lambda x: x * 3)


def test_a_sum_that_is_more_accurate_than_numpys_is_no_alarm():
    def column_sums(count):
        return np.full((count, 2), 0.1, np.float32).sum(axis=0)

    def exact_sums(count):
        return np.full(2, count * 0.1, np.float32)

    assert abs(column_sums(200_000)[0] / 20_000 - 1) > 1e-3

    assert dy2st.verify(exact_sums, 200_000, against=column_sums, timing=False).ok
    assert not dy2st.verify(lambda n: exact_sums(2 * n), 200_000, against=column_sums).ok


def test_an_error_as_small_as_numpys_rounding_shows_at_other_sizes_and_in_float64():
    def means(x):
        return x.mean(axis=0)

    def one_row_short(x):
        return x.sum(axis=0) / (len(x) - 1)

    x = np.full((3000, 8), 0.1, np.float32)

    assert not dy2st.verify(one_row_short, x, against=means, seconds=300).ok
    assert not dy2st.verify(one_row_short, x.astype(float), against=means, variations=False).ok


def test_an_iterator_or_an_open_file_behind_the_function_is_noticed(tmp_path):
    batches = iter([1.0, 2.0])

    assert "`batches` is an iterator" in str(dy2st.verify(lambda x: x * next(batches), np.ones(2)))
    assert next(batches) == 1.0

    with (tmp_path / "log.txt").open("w") as log:
        report = dy2st.verify(lambda x: log.write(f"{x.sum()} "), np.ones(2))

    assert "can write to `log`" in str(report)
    assert set((tmp_path / "log.txt").read_text().split()) == {"2.0"}


def test_what_blas_loses_in_a_long_dot_is_rounding_and_a_missing_part_is_not():
    def whole(count):
        x = np.full(count, 3.3, np.float32)
        return x @ x

    def without_a_twentieth(count):
        return whole(count - count // 20)

    def verdict(function):
        return dy2st.verify(function, 10**6, against=whole, variations=False, timing=False).verdict

    assert verdict(whole) == "equal"
    assert verdict(without_a_twentieth) == "different"


def test_what_blas_would_lose_excuses_nothing_where_numpy_adds_pairwise():
    def whole(x):
        return (x * x).sum()

    x = np.full(10**6, 3.3, np.float32)
    options = {"against": whole, "variations": False, "timing": False}

    assert dy2st.verify(lambda x: whole(x[500:]), x, **options).verdict == "different"
