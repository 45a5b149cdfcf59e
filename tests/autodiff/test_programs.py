import numpy as np
import pytest

from autodiff.differences import assert_matches, check_gradient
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
