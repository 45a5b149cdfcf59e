"""A gradient checks a store over its own source, and the check goes wherever the gradient does."""

import numpy as np

import dy2st
from dy2st.export.python.module import python_source

X = np.array([1.0, 2.0, 4.0])


def mirrored(x):
    y = x * 2
    y[:] = y[::-1]
    return (y * x * x).sum()


def slope(x):
    return dy2st.grad(mirrored)(x)


def test_the_gradient_is_saved(tmp_path):
    dy2st.save(slope, tmp_path / "slope.dy2st", [X])

    assert dy2st.load(tmp_path / "slope.dy2st")(X).tolist() == [48, 24, 18]


def test_the_gradient_becomes_plain_numpy():
    source, module = python_source(slope, [X]), {}
    exec(source, module)

    assert "import dy2st" not in source
    assert module["slope"](X).tolist() == [48, 24, 18]
