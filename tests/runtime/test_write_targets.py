"""An array that is read-only, or has two elements in one place, is written by NumPy alone."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import dy2st

pytestmark = pytest.mark.parametrize("backend", ["interpreter", "native"])


def doubles_each(arrays):
    for array in arrays:
        array *= 2


def test_a_read_only_item_of_a_long_list_stays_as_it_is(backend):
    compiled = dy2st.to_static(doubles_each, backend=backend)
    arrays = [np.ones(4) for _ in range(40)]
    compiled(arrays)
    arrays[-1].flags.writeable = False

    with pytest.raises(ValueError, match="read-only"):
        compiled(arrays)

    assert [array[0] for array in arrays] == [4] * 39 + [2]
    assert (compiled.stats.graph_breaks, compiled.stats.eager_calls) == (0, 0)


def test_a_view_that_numpy_makes_of_a_read_only_one_is_read_only(backend):
    def fills(x):
        np.trim_zeros(np.broadcast_to(x[:1], (4,)))[:] = 7

    x = np.ones(3)

    with pytest.raises(ValueError, match="read-only"):
        dy2st.to_static(fills, backend=backend)(x)

    assert x.tolist() == [1, 1, 1]


def test_read_only_items_that_are_only_read_stay_in_the_graph(backend):
    def adds_up(total, arrays):
        for array in arrays:
            total += array
        return total

    compiled = dy2st.to_static(adds_up, backend=backend, full_graph=True)

    assert compiled(np.zeros(2), [np.broadcast_to(1.0, 2)] * 40).tolist() == [40, 40]


@pytest.mark.parametrize(
    "write",
    ["w[y == 2] = 0", "m = y == 2; w[m] = y[m] * 10", "w[::-1] = y * 10", "w += y"],
)
@pytest.mark.parametrize("is_made_inside", [False, True])
def test_a_window_that_overlaps_itself_keeps_the_stores_that_numpy_keeps(
    backend, write, is_made_inside
):
    namespace = {"as_strided": as_strided}
    start = "w = as_strided(w, (2, 2), (8, 8)); " if is_made_inside else ""
    exec(f"def f(w, y): {start}{write}", namespace)

    def written_by(function):
        x = np.array([1.0, 2, 3])
        function(x if is_made_inside else as_strided(x, (2, 2), (8, 8)), np.array([[1, 2], [3, 4]]))
        return x.tolist()

    compiled = dy2st.to_static(namespace["f"], backend=backend)

    assert written_by(compiled) == written_by(namespace["f"])
    assert compiled.stats.captures


def test_code_for_any_strides_does_not_take_those_that_overlap(backend):
    def bumps(x):
        x += 1

    compiled = dy2st.to_static(bumps, backend=backend)
    for rows in (5, 6, 7):
        compiled(np.zeros((rows, rows + 3))[:, :3])
    assert compiled.stats.eager_calls == 0
    x = np.zeros(7)

    compiled(sliding_window_view(x, 3, writeable=True))

    assert x.tolist() == [1] * 7
