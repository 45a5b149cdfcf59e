"""The benchmarks' programs are one graph for all sizes, and give NumPy's answers."""

import copy
import runpy
from pathlib import Path

import numpy as np
import pytest

import dy2st

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
PROGRAMS = sorted([*BENCHMARKS.glob("workloads/*.py"), *BENCHMARKS.glob("classics/*.py")])


def assert_close(actual, wanted):
    assert type(actual) is type(wanted)
    if isinstance(wanted, dict):
        actual, wanted = [*actual.values()], [*wanted.values()]
    if isinstance(wanted, tuple | list):
        for pair in zip(actual, wanted, strict=True):
            assert_close(*pair)
        return
    tolerance = 1e-4 if np.result_type(wanted) == np.float32 else 1e-9
    np.testing.assert_allclose(
        actual, wanted, tolerance, tolerance * np.abs(wanted).max(), strict=True
    )


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program_is_captured_once_and_right(path):
    namespace = runpy.run_path(str(path))
    compiled = dy2st.to_static(namespace["main"], full_graph=True)
    for scale in (1, 2):
        arguments = namespace["inputs"](np.random.default_rng(0), scale)
        copies = copy.deepcopy(arguments)
        assert_close((compiled(*arguments), arguments), (namespace["main"](*copies), copies))
    assert compiled.stats.captures == 1
