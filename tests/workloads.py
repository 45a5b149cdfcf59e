"""The benchmarks' workloads, as programs for tests to take through dy2st."""

import functools
import runpy
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parents[1] / "benchmarks" / "workloads"
NAMES = sorted(path.stem for path in FOLDER.glob("*.py"))


@functools.cache
def _namespace(name):
    return runpy.run_path(str(FOLDER / f"{name}.py"))


def function(name):
    return _namespace(name)["main"]


def arguments(name, scale=1):
    """New arguments, with the same values each time."""
    return _namespace(name)["inputs"](np.random.default_rng(0), scale)
