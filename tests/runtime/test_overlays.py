"""What `pad` and `concatenate` would copy is read where it lies, unless that could show."""

import numpy as np
import pytest

import dy2st
from dy2st_runtime import native

# The first is compiled with constant sizes, and the others with symbolic ones.
SHAPES = [(131, 259), (3, 37), (2, 2), (70, 301), (1, 1), (4, 1), (1, 40)]


def around(p):
    return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2]


def padded_stencil(x, y):
    return around(np.pad(x, 1, constant_values=3)) - 4 * x


def padded_by_hand(x, y):
    p = np.zeros((len(x) + 2, x.shape[1] + 2), x.dtype)
    p[1:-1, 1:-1] = x
    return around(p) * y


def stacked_rows(x, y):
    return np.concatenate([x, y, x[::-1]]) * 2


def side_by_side(x, y):
    return (np.concatenate([x, y], axis=1) ** 2).sum(axis=1)


def wide_margins(x, y):
    return np.pad(x, ((0, 2), (41, 19)))[1:, 5:].max(axis=1)


def in_another_order(x, y):
    return np.concatenate([x, y], axis=1)[:, 1 : x.shape[1] + 1] + np.asfortranarray(x)


def continued(x, y):
    return around(np.pad(x, 1, "edge")) + around(np.pad(y, 1, "wrap"))


def other_value_on_each_side(x, y):
    return around(np.pad(x, 1, constant_values=((1, 2), (3, 4))))


def rolled_by_hand(x, y):
    return np.concatenate([x[:, 1:], x[:, :1]], axis=1) - y


def stretched(x, y):
    return np.concatenate([x, y])[1:2] + np.concatenate([x, y], axis=1)[:, -1:] * x


def written_back(x, y):
    x[:] = around(np.pad(x, 1))
    y -= np.concatenate([y[-1:], y[:-1]])
    return y


def source_changes(x, y):
    p = np.pad(x, 1)
    first = p[2:, 1:-1] * 2
    x += y
    return first + around(p)


def source_changes_before_a_late_use(x, y):
    total = around(np.pad(x, 1))
    x[0] = 5
    return total + x


def copy_changes(x, y):
    both = np.concatenate([x, y])
    both[1:-1, :1] = 9
    return both + 1


def later_copy_wins(x, y):
    p = np.ones((len(x) + 1, x.shape[1]), x.dtype)
    p[1:], p[:-1] = x, y
    return p * 2


def copy_is_returned(x, y):
    p = np.pad(x, 1)
    y += around(p)
    return p


def repeated(x, y):
    for _ in range(len(x) % 3 + 2):
        x = x + around(np.pad(x, 1)) - y
    return x


ONE_KERNEL = [padded_stencil, padded_by_hand, stacked_rows, side_by_side, wide_margins]
OTHERS = [
    in_another_order,
    continued,
    other_value_on_each_side,
    rolled_by_hand,
    stretched,
    written_back,
    source_changes,
    source_changes_before_a_late_use,
    copy_changes,
    later_copy_wins,
    copy_is_returned,
    repeated,
]


def arrays(shape, dtype):
    return [x.astype(dtype) for x in np.random.default_rng(0).integers(9, size=(2, *shape))]


def assert_as_numpy(function, dtype):
    compiled = dy2st.to_static(function, full_graph=True)
    for shape in SHAPES:
        ours, theirs = arrays(shape, dtype), arrays(shape, dtype)
        np.testing.assert_array_equal(compiled(*ours), function(*theirs), strict=True)
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("function", [*ONE_KERNEL, *OTHERS])
def test_the_result_and_the_arguments_are_numpys(function):
    assert_as_numpy(function, np.float64)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.complex64])
@pytest.mark.parametrize("function", [padded_stencil, stacked_rows])
def test_other_dtypes(function, dtype):
    assert_as_numpy(function, dtype)


@pytest.mark.parametrize("function", ONE_KERNEL)
def test_nothing_is_copied(function):
    arguments = arrays(SHAPES[0], np.float64)
    program = dy2st.to_static(function).program(*arguments)
    [step] = native.describe_plan(program, arguments)
    assert step.kind == "kernel"
