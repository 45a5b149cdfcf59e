"""Programs on which an optimisation would give another answer, were it not careful."""

import copy
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import dy2st
from dy2st_runtime.native import signatures

HUGE = sys.maxsize


def assert_as_numpy(function, *calls):
    compiled = dy2st.to_static(function)
    for arguments in calls:
        with np.errstate(all="ignore"):
            wanted = function(*copy.deepcopy(arguments))
        np.testing.assert_array_equal(compiled(*arguments), wanted, strict=True)
    assert compiled.stats.captures and not compiled.stats.eager_calls


def test_positions_of_a_mask_that_are_changed_before_they_are_used():
    def function(x):
        positions = np.flatnonzero(x > 2)
        positions -= 1
        x[positions] = 0
        return x

    assert_as_numpy(function, [np.arange(6.0)])


def test_a_flattened_copy_is_not_its_changed_source():
    def function(x, y):
        mask, flat = x > 2, y.reshape(-1)
        y += 100
        x[mask] = flat[mask.reshape(-1)]
        return x

    assert_as_numpy(function, [np.arange(6.0).reshape(2, 3), np.asfortranarray(np.ones((2, 3)))])


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_a_product_neither_overflows_nor_vanishes_on_the_way(axis):
    balanced = np.tile([[2.0, 0.5], [0.5, 2.0]], (1500, 2))
    calls = [np.arange(1000.0)], [balanced], [balanced.T.copy()]
    assert_as_numpy(lambda x: np.prod(x, axis), *calls)


def test_a_product_of_a_new_array_goes_in_the_order_that_numpy_gives_it(monkeypatch):
    monkeypatch.setattr(signatures, "_EXACT_VARIANTS", 0)
    monkeypatch.setattr(signatures, "_COVERING_VARIANTS", 1)
    x = np.ones((3, 4, 2), np.float32, order="F")
    x[0, 1:3], x[1, 0] = 1e30, 0

    assert_as_numpy(lambda x: np.nanprod(x, (0, 1)), [np.ones((0, 2, 0), np.float32)], [x])


def test_a_host_call_changes_an_argument_that_another_is():
    def function(a, b):
        doubled = b * 2
        a.sort()
        return doubled + 1

    x = np.array([3.0, 1.0, 2.0])
    assert_as_numpy(function, [x.copy(), x.copy()], [x, x])


def test_slices_with_the_largest_bounds_and_steps():
    bounds = [
        (0, 5, 1),
        (1, 6, 2),
        (HUGE, -20, 1),
        (HUGE, -HUGE, 1),
        (0, 9, HUGE),
        (8, -HUGE, -HUGE),
    ]
    assert_as_numpy(lambda x, a, b, c: x[a:b:c] * 1, *([np.arange(9.0), *each] for each in bounds))
    assert_as_numpy(
        lambda x, n: x[n : 10**19] + x[10**19 :].sum(), *([np.ones(9), n] for n in (1, 2))
    )
    assert_as_numpy(lambda *bounds: len(range(*bounds)), (0, 9, 2), (0, 9, HUGE), (9, 0, -HUGE))


def test_extremes_of_constants_beyond_64_bits():
    assert_as_numpy(
        lambda a: (min(a, 2**64 - 1), max(a, -(2**64)), max(a, 2**64) - 2**64), [7], [-3]
    )


def test_an_empty_array_in_a_loop_has_the_shape_of_its_trip():
    def function(x, n):
        part = x
        for i in range(n):
            part = x[:i] * 2
        return part

    assert_as_numpy(function, [np.ones((9, 0)), 7])


def test_an_update_of_a_window_that_slides_over_itself():
    def function(x):
        window = as_strided(x, (3, 2), (8, 8))
        window += 1
        return x

    assert_as_numpy(function, [np.arange(4.0)])


def test_an_element_is_carried_to_the_next_trip_only_if_nothing_else_writes_it():
    def function(x, y, k):
        for i in range(1, len(x)):
            x[i] = x[i - 1] * 0.5 + 1
        for i in range(1, len(x)):
            x[i] = x[i - 1] + 2
            y[i] = 7
        for i in range(len(x) - 2, -1, -1):
            x[i] = x[i + 1] + x[i]
            if i == k:
                x[i] = 0
        return x

    same = np.ones(8)
    assert_as_numpy(function, [np.ones(8), np.ones(8), 3], [same, same, 3], [np.ones(1), same, 0])


def test_adding_at_rotated_positions():
    def function(x, y, shift):
        np.add.at(x, np.arange(len(x)) - shift, y)
        np.add.at(y.T, np.arange(y.shape[1]) - shift, y.T)
        return x + y

    sizes = [(5, 7, 0), (5, 7, 5), (40, 19, 3), (3, 3, 1)]
    arrays = (np.arange(2.0 * n * m).reshape(2, n, m) for n, m, _ in sizes)
    calls = ([x.copy(), y.copy(), each[2]] for (x, y), each in zip(arrays, sizes, strict=True))
    assert_as_numpy(function, *calls)


def test_a_product_too_large_to_be_a_size_is_still_checked():
    def function(n):
        return n * 2**40 * 2**40 % 1000

    assert_as_numpy(function, [0], [3])
