"""What a gradient program calls on real values. It is here so that a saved one finds it.

A list's shadow is a list of the arrays in which its items' gradients add up.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st_ops.library.host import leaves


def mapped(function: Callable[[Any], Any], nest: Any) -> Any:
    if isinstance(nest, tuple | list):
        return type(nest)(mapped(function, item) for item in nest)
    return function(nest)


def are_apart(one: Any, other: Any) -> bool:
    return not np.shares_memory(one, other)


def reads_before_writing(target: Any, value: Any) -> bool:
    """Whether `target[...] = value`, on a vector, does what it would with a copy of `value`."""
    if not np.shares_memory(target, value):
        return True
    value = value.reshape(-1)
    starts = [each.__array_interface__["data"][0] for each in (target, value)]
    places = [
        (start + each.strides[0] * np.arange(len(each))) // target.itemsize
        for start, each in zip(starts, (target, value), strict=True)
    ]
    # It is rehearsed on labels that lie as the elements do.
    first = min(map(np.min, places))
    labels = np.arange(max(map(np.max, places)) - first + 1)
    written, read = (
        np.lib.stride_tricks.as_strided(
            labels[own[0] - first :],
            own.shape,
            [each.strides[0] // each.itemsize * labels.itemsize],
        )
        for own, each in zip(places, (target, value), strict=True)
    )
    wanted = read.copy()
    written[...] = read
    return bool(np.all(written == wanted))


def cells_like(items: Any) -> Any:
    def cell(item: Any) -> Any:
        is_numeric = isinstance(item, np.ndarray | np.number | complex | float)
        return np.zeros_like(item) if is_numeric else item

    return mapped(cell, items)


def same_cells(shadows: Any) -> Any:
    """New lists of the same shadows."""
    return mapped(lambda cell: cell, shadows)


def add_to_items(shadows: Any, grad: Any, join: Any, axis: dict[str, Any]) -> None:
    """Give the shadow of each item its part of the gradient of `join(items)`."""
    cells = list(leaves(shadows))
    ends = np.cumsum([cell.size for cell in cells])
    parts = np.empty(grad.size, grad.dtype)
    if join is np.array:
        parts[:] = grad.ravel()
    else:
        labels = iter(np.split(np.arange(grad.size), ends))
        parts[join(mapped(lambda cell: next(labels).reshape(cell.shape), shadows), **axis)] = grad
    for cell, end in zip(cells, ends.tolist(), strict=True):
        part = parts[end - cell.size : end].reshape(cell.shape)
        if cell.dtype.kind in "fc":
            cell += part if cell.dtype.kind == "c" else part.real
