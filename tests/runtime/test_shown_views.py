"""A view that native code hands to Python has the place and the flags that NumPy gives it."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import dy2st


def place(view, base):
    return view.strides, view.ctypes.data - base.ctypes.data, view.flags.writeable


@pytest.mark.parametrize(
    "view_of",
    [
        lambda x: x[3::2],
        lambda x: x[::-1][4:].T,
        lambda x: x[1:, 5:1:-2][:, None],
        lambda x: np.broadcast_to(x[:1], (1, 2))[::2],
    ],
)
def test_a_slice_that_may_be_empty(view_of):
    compiled = dy2st.to_static(view_of, backend="native", full_graph=True)

    for rows in (6, 3, 1, 6):
        x = np.ones((rows, 2))
        assert place(compiled(x), x) == place(view_of(x), x)


@pytest.mark.parametrize(
    "view_of",
    [
        lambda x, k: np.broadcast_to(x, (k, *x.shape)).reshape(-1)[1:],
        lambda x, k: sliding_window_view(x, 2, axis=0)[k:].reshape(-1, 2)[1:],
    ],
)
def test_a_reshape_of_a_read_only_view_can_be_written_if_it_is_a_copy(view_of):
    compiled = dy2st.to_static(view_of, backend="native", full_graph=True)

    for x in (np.ones((4, 4)), np.ones((4, 4))[::-1], np.ones((4, 6)).T, np.ones((3, 1))):
        for k in (1, 2):
            assert compiled(x, k).flags.writeable == view_of(x, k).flags.writeable
