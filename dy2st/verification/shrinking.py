"""The smallest and plainest arguments that still show a difference."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dy2st.verification.calls import Arguments
from dy2st.verification.variations import axes_by_size, laid_out_like, resized


def shrink(
    arguments: Arguments, still_differs: Callable[[Arguments], bool], end: float
) -> Arguments:
    """`end` is a time of `time.monotonic`."""
    while True:
        for candidate in _simpler(arguments):
            if time.monotonic() > end:
                return arguments
            if still_differs(candidate):
                arguments = candidate
                break
        else:
            return arguments


def _simpler(arguments: Arguments) -> Iterator[Arguments]:
    for size, axes in axes_by_size(arguments).items():
        for new in sorted({1, 2, 3, size // 2, size * 7 // 8, size - 1}):
            if 0 < new < size:
                yield from resized(arguments, axes, size, new)
                yield resized(
                    arguments.map(functools.partial(_rolled, axes, new)), axes, size, new
                )[0]
    for path, array in arguments.arrays().items():
        for plainer in _plainer(array):
            yield arguments.map(functools.partial(_replaced, path, plainer))


def _rolled(axes: list[tuple[str, int]], count: int, path: str, value: Any) -> Any:
    """The last elements come first, so that a cut keeps them."""
    own = [axis for owner, axis in axes if owner == path]
    return laid_out_like(value, np.roll(value, count, own)) if own else value


def _plainer(array: Any) -> Iterator[Any]:
    if not array.flags.c_contiguous:
        yield array.copy()
    if array.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            options = [np.where(np.isfinite(array), array, 1), array.round(1), array.round(3)]
        for values in options:
            is_finite = np.isfinite(values) >= np.isfinite(array)
            if is_finite.all() and not np.allclose(
                values, array, rtol=1e-7, atol=0, equal_nan=True
            ):
                yield laid_out_like(array, values)


def _replaced(target: str, replacement: Any, path: str, value: Any) -> Any:
    return replacement if path == target else value
