"""A conflict of sizes is told in the shapes of the call that the user wrote."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from dy2st.numpy_api.traced import TracedArray, class_of, size_of
from dy2st_ops.builder import SizesConflict
from dy2st_ops.sizes import Shape, format_size


@contextlib.contextmanager
def naming_shapes(arguments: Sequence[Any]) -> Iterator[None]:
    try:
        yield
    except SizesConflict as conflict:
        if shapes := [_spelled(shape) for shape in _shapes_in(arguments)]:
            conflict.message += f": {' and '.join(shapes)}"
        raise


def _shapes_in(arguments: Sequence[Any]) -> Iterator[Shape]:
    """Those of the arrays, and those that a list of ints spells."""
    for argument in arguments:
        if isinstance(argument, TracedArray):
            yield argument.value.type.shape
        elif isinstance(argument, list | tuple):
            if all(class_of(item) is int for item in argument):
                yield tuple(map(size_of, argument))
            else:
                yield from _shapes_in(argument)


def _spelled(shape: Shape) -> str:
    return f"[{', '.join(format_size(size, lambda name: name.name or '?') for size in shape)}]"
