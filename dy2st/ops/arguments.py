"""What the operators accept as sizes, indices and floats."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.traced import ArrayLike, IntLike, class_of
from dy2st.ops.modes import array, expect_size


def integer(value: Any, name: str) -> IntLike:
    """A Python int from an int, or from an integer array of one element."""
    cls = class_of(value)
    if issubclass(cls, int | np.integer):
        return as_index(value)
    if not issubclass(cls, np.ndarray) or value.dtype.kind not in "iu":
        found = value.dtype if issubclass(cls, np.ndarray) else cls.__name__
        raise TypeError(f"{name} must be an integer, not {found}")
    return as_index(only_element(value, name, TypeError))


def only_element(value: Any, name: str, error: type[Exception]) -> Any:
    for size in value.shape:
        expect_size(size, 1, f"{name} must be an array of one element", error)
    return value[(0,) * value.ndim]


def sizes(shape: Any, name: str) -> list[IntLike]:
    """The entries of a shape-like argument."""
    if issubclass(class_of(shape), np.ndarray):
        if shape.dtype.kind not in "iu" or shape.ndim > 1:
            found = f"{shape.dtype} with {shape.ndim} axes"
            raise ValueError(f"`{name}` must be a vector of integers, not {found}")
        entries = shape if shape.ndim else [shape]
    else:
        entries = shape if issubclass(class_of(shape), list | tuple | range) else [shape]
    return [integer(entry, f"each entry of `{name}`") for entry in entries]


def indices(value: ArrayLike, name: str) -> Any:
    """An int64 array, from any integer dtype that it can hold."""
    value = array(value)
    if value.dtype.kind not in "iu" or not np.can_cast(value.dtype, np.int64):
        raise ValueError(f"`{name}` must hold integers that fit int64, not {value.dtype}")
    return value if value.dtype == np.int64 else value.astype(np.int64)


def floats(value: ArrayLike, name: str) -> Any:
    value = array(value)
    if value.dtype.kind != "f":
        raise ValueError(f"`{name}` must hold floats, not {value.dtype}")
    return value


def shaped_like(value: ArrayLike, name: str, like: Any) -> Any:
    """An array of exactly the shape of `like`."""
    value = array(value)
    message = f"`{name}` must have the shape of the input"
    if value.ndim != like.ndim:
        raise ValueError(f"{message}: found {value.ndim} axes where {like.ndim} are needed")
    for size, wanted in zip(value.shape, like.shape, strict=True):
        expect_size(size, wanted, message)
    return value
