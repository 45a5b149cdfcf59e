"""The order of adding may decide whether a sum overflows. It may decide nothing else."""

from unittest import mock

import numpy as np
import pytest

import dy2st
from dy2st.verification.overflow import DIRECTIONS, Overflow
from dy2st_ops.library.reductions import Accumulate, Reduce

INF, NAN = np.inf, np.nan


def is_accepted(reference, answer, *arguments):
    """Whether a rewrite that gives `answer` passes, which is not what the reference gives."""
    with np.errstate(all="ignore"):
        expected = reference(*arguments)
    answer = np.array(answer, expected.dtype)
    assert not np.array_equal(answer, expected, equal_nan=True)
    report = dy2st.verify(
        lambda *_: answer.copy(), *arguments, against=reference, variations=False, timing=False
    )
    assert report.verdict in ("equal", "different")
    return report.ok


def row_totals(x):
    return x.sum(axis=1)


def rows(dtype, *terms):
    """In units of a number that can be doubled only by overflowing."""
    return np.array(terms, dtype) * (np.finfo(dtype).max * 0.75)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("terms", "answer", "is_right"),
    [
        ([-INF, 1, 1], NAN, True),
        ([-INF, 1, 1], INF, False),
        ([-INF, 1, 1], 5, False),
        ([-INF, 1, 0], NAN, False),
        ([-INF, -1, -1], NAN, False),
        ([1, -1, 1, -1], INF, True),
        ([1, -1, 1, -1], -INF, True),
        ([1, -1, 1, -1], NAN, True),
        ([1, -1, 1], INF, True),
        ([1, -1, 1], -INF, False),
        ([1, -1, 1], NAN, False),
        ([1, 1, 1], 5, False),
        ([1, -1, 0], INF, False),
    ],
)
def test_a_sum_may_be_what_some_order_of_adding_gives(dtype, terms, answer, is_right):
    assert is_accepted(row_totals, [answer], rows(dtype, terms)) == is_right


def test_each_sum_may_go_its_own_way_but_excuses_no_other():
    x = rows(np.float32, [1, -1, 1, -1], [1, -1, 1, -1], [0, 0, 0, 0])

    assert is_accepted(row_totals, [INF, -INF, 0], x)
    assert not is_accepted(row_totals, [INF, -INF, NAN], x)
    assert not is_accepted(row_totals, [INF, -INF, 1], x)


def test_what_follows_from_an_overflow_is_accepted_with_it():
    def are_undefined(x):
        return np.isnan(x.sum(axis=1))

    assert is_accepted(are_undefined, [True], rows(np.float32, [-INF, 1, 1]))
    assert not is_accepted(are_undefined, [True], rows(np.float32, [-INF, 1, 0]))


def test_the_parts_of_a_complex_sum_overflow_apart():
    x = rows(np.float32, [1, -1, 1]).astype(np.complex64)

    assert is_accepted(row_totals, [complex(INF, 0)], x)
    assert not is_accepted(row_totals, [complex(0, INF)], x)


@pytest.mark.parametrize(("factor", "is_right"), [(-2, True), (2, False), (-1, False)])
def test_a_term_of_a_matrix_product_may_overflow_unless_it_is_fused(factor, is_right):
    def product(left, right):
        return left @ right

    left, right = np.float32([[1, factor]]), rows(np.float32, [-INF], [-1])
    with np.errstate(all="ignore"):
        other_answer = -INF if np.isnan(product(left, right)) else NAN

    assert is_accepted(product, [[other_answer]], left, right) == is_right


@pytest.mark.parametrize("product", [np.multiply, np.matmul])
def test_a_complex_product_may_be_what_its_two_sums_allow(product):
    def squared(z):
        return product(z, z)

    z = np.complex64([[2e30 + 1e30j]])
    with np.errstate(all="ignore"):
        other_real_part = INF if np.isnan(squared(z).real) else NAN

    assert is_accepted(squared, [[complex(other_real_part, INF)]], z)
    assert not is_accepted(squared, [[complex(NAN, 4e30)]], np.complex64([[2e30 + 1j]]))


def test_a_complex_product_may_have_its_factors_swapped_by_a_large_temporary():
    def iterated(z, c):
        for _ in range(9):
            z = z * (z * c)
        return z

    z, c = np.random.default_rng(0).normal(0, 2, (2, 140_000, 2)).astype("f4").view("c8")[..., 0]
    with np.errstate(all="ignore"):
        report = dy2st.verify(iterated, z, c, variations=False, timing=False)

    assert report.verdict == "equal"


@pytest.mark.parametrize("op", [Reduce(np.multiply, (0,), True), Accumulate(np.multiply, 0)])
def test_so_may_a_step_of_a_longer_product(op):
    factors = np.complex64([1, 2e30 + 1e30j, 2e30 + 1e30j])
    with np.errstate(all="ignore"):
        runs = [
            Overflow(directions).applied(mock.Mock(op=op), [factors], [op.kernel(factors)])
            for directions in DIRECTIONS
        ]
    answers = np.array([products[-1] for [products] in runs])

    np.testing.assert_array_equal(answers.real, [INF, INF, -INF, NAN])
    np.testing.assert_array_equal(answers.imag, INF)


@pytest.mark.parametrize(
    ("answer", "is_right"),
    [
        ([1e30, 2], True),
        ([1.000001e30, 2], True),
        ([1.01e30, 2], False),
        ([5, 2], False),
        ([-INF, 2], False),
        ([NAN, 2], False),
        ([1e30, INF], False),
    ],
)
def test_an_overflow_that_higher_precision_avoids_excuses_only_the_true_answer(answer, is_right):
    def square_over_itself(x):
        return x * x / x

    assert is_accepted(square_over_itself, answer, np.float32([1e30, 2])) == is_right


@pytest.mark.parametrize(("answer", "is_right"), [(INF, True), (-INF, False), (NAN, False)])
def test_an_overflow_that_only_higher_precision_reaches_has_its_sign(answer, is_right):
    def lost_part_magnified(x):
        return (x + 1 - 1) * 1e30 * 1e30

    assert is_accepted(lost_part_magnified, [answer], np.float32([1e-10])) == is_right


def test_beside_an_infinite_part_the_other_may_round_and_no_more():
    terms = np.array([[INF + 0.1j, 0.2j, 0.3j]])
    assert is_accepted(row_totals, [complex(INF, 0.6)], terms)
    assert not is_accepted(row_totals, [complex(INF, 0.61)], terms)
    assert not is_accepted(row_totals, [complex(-INF, 0.6)], terms)
