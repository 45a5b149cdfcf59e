"""An array that exists on some paths only has the size of one that always does."""

import numpy as np
import pytest

from dy2st import to_static


def shortened_in_a_branch(x, flags):
    spare = x * 2 if len(x) > 100 else None
    if flags[0]:
        x = x[1:]
        spare = x * 3
    return x[::2] + 1, spare


def shortened_in_a_loop(x, flags):
    spare = x * 2 if len(x) > 100 else None
    for flag in flags:
        if flag:
            x = x[1:]
            spare = x * 3
    return x[::2] + 1, spare


def only_measured(y, flags):
    spare = y * 2 if flags[1] else None
    x = y + 1
    if flags[0]:
        x = x[1:]
        spare = x * 3
    return np.arange(len(x)), spare is None


@pytest.mark.parametrize("function", [shortened_in_a_branch, shortened_in_a_loop, only_measured])
@pytest.mark.parametrize("flags", [[0, 0], [1, 0]])
@pytest.mark.parametrize("backend", ["interpreter", "native"])
def test_a_size_is_not_taken_from_an_array_that_is_missing(function, flags, backend):
    arguments = np.arange(7.0), np.array(flags)
    compiled = to_static(function, backend=backend, full_graph=True)
    np.testing.assert_equal(compiled(*arguments), function(*arguments))
