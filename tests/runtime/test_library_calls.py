"""LLVM rewrites calls of the C library that have a constant operand. The answers stay Python's."""

import math

import numpy as np
import pytest

import dy2st


@pytest.mark.parametrize(
    "expression",
    [
        "0 % v",
        "divmod(0.0, v)[1]",
        "math.fmod(0.0, v) if v != 0 else v",
        "8.0**v",
        "math.pow(8, v)",
    ],
)
def test_an_operator_on_a_float_and_a_constant(expression):
    namespace = {"math": math}
    lines = ["def f(x):", "for i in range(len(x)):", " v = float(x[i])", f" x[i] = {expression}"]
    exec("\n ".join(lines), namespace)
    expected = np.array([1.0, np.nan, -7.7, 123.456, np.inf])
    actual = expected.copy()

    namespace["f"](expected)
    dy2st.to_static(namespace["f"], backend="native", full_graph=True)(actual)

    np.testing.assert_array_equal(actual, expected)
