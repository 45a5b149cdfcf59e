"""What an optimiser checks before it writes."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.traced import class_of
from dy2st.ops.arguments import floats, indices
from dy2st.ops.modes import expect, expect_size, own_composite


@own_composite
def check_state(state: Any, name: str, param: Any) -> None:
    if not issubclass(class_of(state), np.ndarray):
        found = class_of(state).__name__
        raise TypeError(f"`{name}` is updated in place, so it must be an array, not a {found}")
    # A program that finds a read-only input runs as Python, and so comes here with a real one.
    if isinstance(state, np.ndarray) and not state.flags.writeable:
        raise ValueError(f"`{name}` is read-only")
    _expect_shape(floats(state, name).shape, name, param)


@own_composite
def check_gradient(grad: Any, param: Any) -> None:
    _expect_shape(floats(grad, "grad").shape, "grad", param)


@own_composite
def check_rows(rows: Any, values: Any, height: Any, param: Any) -> None:
    rows, values = indices(rows, "grad.rows"), floats(values, "grad.values")
    _expect_shape((height, *values.shape[1:]), "grad", param)
    if rows.ndim != 1 or not values.ndim:
        raise ValueError("`grad` must have a vector of rows, and values for each")
    expect_size(values.shape[0], rows.shape[0], "`grad` must have values for each of its rows")
    expect(np.all((rows >= 0) & (rows < height)), "`grad` lists a row that `param` lacks")


def _expect_shape(shape: tuple[Any, ...], name: str, param: Any) -> None:
    message = f"`{name}` must have the shape of `param`"
    if len(shape) != param.ndim:
        raise ValueError(f"{message}: found {shape} where {param.shape} is needed")
    for size, wanted in zip(shape, param.shape, strict=True):
        expect_size(size, wanted, message)
