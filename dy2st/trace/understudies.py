"""Copies of a call's arguments, on which NumPy can be tried without any effect.

Whether it raises, and in what words, depends on more than their values: on strides, on what is
read-only, and on what shares memory. So the copies keep all of that.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.library.host import leaves


def call_on_copies(function: Callable[..., Any], arguments: Any, keywords: dict[str, Any]) -> None:
    arrays = [x for x in leaves((arguments, [*keywords.values()])) if type(x) is np.ndarray]
    copies = {}
    for group, low, high in _overlapping([x for x in arrays if not x.dtype.hasobject]):
        memory = np.empty(high - low, np.uint8)
        for array in group:
            offset = array.ctypes.data - low
            twin = np.ndarray(array.shape, array.dtype, memory.data, offset, array.strides)
            twin[...] = array
            twin.flags.writeable = array.flags.writeable
            copies[id(array)] = twin
    arguments, keywords = copy.deepcopy((arguments, keywords), copies)
    function(*arguments, **keywords)


def _overlapping(arrays: Sequence[Any]) -> Iterator[tuple[list[Any], int, int]]:
    """Groups whose bytes may meet, each with the addresses between which it lies."""
    pending = sorted(arrays, key=_bounds, reverse=True)
    while pending:
        group = [pending.pop()]
        low, high = _bounds(group[0])
        while pending and _bounds(pending[-1])[0] <= high:
            group.append(pending.pop())
            high = max(high, _bounds(group[-1])[1])
        yield group, low, high


def _bounds(array: Any) -> tuple[int, int]:
    start = array.ctypes.data
    return np.lib.array_utils.byte_bounds(array) if array.size else (start, start + array.itemsize)
