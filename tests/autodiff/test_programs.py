import tracemalloc

import numpy as np
import pytest

import dy2st
from autodiff.differences import assert_matches, central_differences, check_gradient
from autodiff.programs import PROGRAMS


def inputs(seed, size=4):
    rng = np.random.default_rng(seed)
    return rng.normal(size=size), rng.normal(size=(size, size))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_one_capture_gives_the_gradient_on_every_path(program, backend):
    compiled = check_gradient(program, *inputs(0), backend=backend)
    for seed in range(1, 6):
        assert_matches(compiled, program, inputs(seed, 4 + seed // 5), (0, 1))
    assert compiled.stats.captures == 1


def recurrence(x, rate):
    y = np.zeros(len(x))
    for i in range(1, len(x)):
        y[i] = rate * y[i - 1] + x[i] * y[i - 1] * 1e-3 + x[i]
    return y.sum()


def test_the_tape_of_a_long_recurrence_grows_linearly():
    gradient, peaks = dy2st.to_static(dy2st.grad(recurrence, (0, 1)), full_graph=True), []
    for size in (20_000, 60_000):
        x = np.random.default_rng(0).normal(size=size)
        by_rate = gradient(x, 0.5)[1]  # this call may compile
        tracemalloc.start()
        gradient(x, 0.5)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert by_rate == pytest.approx(central_differences(recurrence, (x, 0.5), 1), rel=1e-5)
    assert 16 * 40_000 < peaks[1] - peaks[0] < 100 * 40_000
