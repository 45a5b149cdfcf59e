"""Machine code that serves all layouts still gives NumPy's order to whatever can see it."""

import types

import numpy as np
import pytest

import dy2st
from dy2st_runtime.native import signatures


@pytest.fixture(autouse=True)
def _general_code_at_once(monkeypatch):
    monkeypatch.setattr(signatures, "_EXACT_VARIANTS", 0)
    monkeypatch.setattr(signatures, "_COVERING_VARIANTS", 0)


def arguments():
    return np.arange(6.0).reshape(3, 2).T, np.array([9]), types.SimpleNamespace(kept=None)


def seen_by_a_handler(x, index, state):
    doubled = x * 2
    x[0, 0] = 7
    try:
        return doubled.sum() + x[index].sum()
    except IndexError:
        return doubled.ravel("K")


def seen_by_the_handler_of_a_certain_error(x, index, state):
    doubled = x * 2
    try:
        return x[0, 0, 0]
    except IndexError:
        return doubled.ravel("K")


def seen_by_a_finally(x, index, state):
    doubled = x * 2
    x[0, 0] = 7
    try:
        doubled = x[index].copy()
    finally:
        x[0, 0] = doubled.ravel("K")[1]


def left_in_an_object(x, index, state):
    state.kept = x * 2
    x[0, 0] = 7
    state.kept = x[index].sum()


def left_in_an_object_by_a_certain_error(x, index, state):
    state.kept = x * 2
    return x[0, 0, 0]


@pytest.mark.parametrize("function", [seen_by_a_handler, seen_by_the_handler_of_a_certain_error])
def test_a_handler_finds_arrays_in_numpys_order(function):
    compiled = dy2st.to_static(function)

    np.testing.assert_array_equal(compiled(*arguments()), function(*arguments()))
    assert compiled.stats.eager_calls == 0


@pytest.mark.parametrize("function", [left_in_an_object, left_in_an_object_by_a_certain_error])
def test_an_array_that_outlives_an_error_is_in_numpys_order(function):
    def strides_left_by(call):
        x, index, state = arguments()
        with pytest.raises(IndexError):
            call(x, index, state)
        return state.kept.strides

    compiled = dy2st.to_static(function)

    assert strides_left_by(compiled) == strides_left_by(function)
    assert compiled.stats.eager_calls == 0


def test_a_finally_finds_arrays_in_numpys_order():
    def written_by(call):
        x, index, state = arguments()
        with pytest.raises(IndexError):
            call(x, index, state)
        return x[0, 0]

    compiled = dy2st.to_static(seen_by_a_finally)

    assert written_by(compiled) == written_by(seen_by_a_finally)
    assert compiled.stats.eager_calls == 0


@pytest.mark.parametrize("order", "CF")
def test_a_sum_of_halves_stalls_only_where_numpys_does(order):
    def totals(counts):
        return counts.sum(axis=0, dtype=np.float16), (counts * np.float16(1)).sum(axis=0)

    compiled, counts = dy2st.to_static(totals, full_graph=True), np.ones((3000, 2), "i1", order)

    np.testing.assert_equal(compiled(counts), totals(counts))


def test_a_view_of_a_new_empty_array_has_its_strides():
    def views(x):
        nothing = x[x > 9]
        return nothing[...], np.broadcast_to(nothing, nothing.shape)

    compiled, x = dy2st.to_static(views, full_graph=True), np.ones(3)

    assert [each.strides for each in compiled(x)] == [each.strides for each in views(x)]


def shown_before_a_hidden_twin(x, trips):
    shown = x * 2 + 1
    step, total = x, 0.0
    for _ in range(trips):
        total += (step * 2).sum() + np.exp(x).sum()
        step = step + 1
    return shown, total


def shown_behind_a_hidden_twin(x, trips):
    step, total = x, 0.0
    shown = x
    for _ in range(trips):
        total += (x * 2).sum() + np.exp(x).sum()
        shown = step * 2 + 1
        step = step + 1
    return shown, total


@pytest.mark.parametrize("function", [shown_before_a_hidden_twin, shown_behind_a_hidden_twin])
def test_an_array_keeps_its_order_where_a_peeled_trip_computes_it_too(function):
    compiled, x = dy2st.to_static(function, full_graph=True), np.ones((3, 2), order="F")

    assert compiled(x, 1)[0].strides == function(x, 1)[0].strides
