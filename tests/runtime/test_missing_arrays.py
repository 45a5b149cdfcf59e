"""An array that exists on some paths only shares its size with one that always does."""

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


@pytest.mark.parametrize("function", [shortened_in_a_branch, shortened_in_a_loop])
@pytest.mark.parametrize("flags", [[0, 0], [1, 0]])
def test_a_size_is_not_taken_from_an_array_that_specialising_rules_out(function, flags):
    arguments = np.arange(7.0), np.array(flags)
    compiled = to_static(function, backend="native", full_graph=True)
    np.testing.assert_equal(compiled(*arguments), function(*arguments))
