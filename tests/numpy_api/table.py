"""The table of samples: small NumPy functions, and how to make their arguments at any size.

A file in `samples/` adds to it with `@sample(...)`, one description for each argument:

- `"f4[n,3]"` is an array. A letter is a size that varies from run to run; `"f4[]"` is 0-d.
- `"i8[k]<n"` holds integers from 0 up to, but not including, a size or a number.
- `"f8[n]!"` also holds NaN, infinities and both zeros, or the extremes of an integer dtype.
- `"T[n]"` has each of the sample's `dtypes` in turn.
- `"f8"` is a NumPy scalar, `"n"` that size as an int, and `float` a Python float.
- A function `(rng, sizes)` gives any other value, and anything else is passed as it is.
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

INTEGERS = "i1 i2 i4 i8 u1 u2 u4 u8"
FLOATS = "f2 f4 f8"
REALS = f"{INTEGERS} {FLOATS}"
EVERY_DTYPE = f"? {REALS} c8 c16"
EACH_KIND = "? i4 u1 f4 f8 c16"

_ARRAY = re.compile(
    r"(?P<dtype>\?|[iufc]\d+)(?:\[(?P<shape>[^]]*)\])?(?:<(?P<limit>\w+))?(?P<extreme>!)?"
)
_LETTERS = "nmkb"


@dataclass(frozen=True)
class Run:
    """The sizes, and the memory layout of the arrays, in one call."""

    sizes: Mapping[str, int]
    layout: str


@dataclass(frozen=True)
class Sample:
    function: Callable[..., Any]
    descriptions: tuple[Any, ...]
    least: int
    captures: int
    same_layout: bool
    signed_zeros: bool
    dtype: str

    @property
    def name(self) -> str:
        topic = self.function.__module__.rpartition(".")[2]
        return f"{topic}.{self.function.__name__}" + (f".{self.dtype}" if self.dtype else "")

    def runs(self) -> Iterator[Run]:
        for sizes, layout in (
            ((4, 5, 3, 2), "C"),
            ((6, 3, 4, 3), "F"),
            ((3, 7, 5, 2), "strided"),
            ((1, 1, 1, 1), "C"),
            ((0, 3, 0, 2), "C"),
        ):
            raised = (max(size, self.least) for size in sizes)
            yield Run(dict(zip(_LETTERS, raised, strict=True)), layout)

    def arguments(self, run: Run) -> list[Any]:
        """New arguments, with the same values each time."""
        rng = np.random.default_rng(0)
        return [_laid_out(_made(item, rng, run.sizes), run.layout) for item in self.descriptions]


_SAMPLES: list[Sample] = []


def sample(
    *descriptions: Any,
    dtypes: str = "",
    least: int = 0,
    captures: int = 1,
    same_layout: bool = True,
    signed_zeros: bool = False,
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`least` is the smallest size to try; without `same_layout`, memory orders may differ."""

    def add(function: Callable[..., Any]) -> Callable[..., Any]:
        for dtype in dtypes.split(" "):
            typed = tuple(re.sub("^T", dtype, d) if type(d) is str else d for d in descriptions)
            options = least, captures, same_layout, signed_zeros, dtype
            _SAMPLES.append(Sample(function, typed, *options))
        return function

    return add


def all_samples() -> list[Sample]:
    for path in sorted(Path(__file__).with_name("samples").glob("*.py")):
        importlib.import_module(f"numpy_api.samples.{path.stem}")
    return _SAMPLES


def _made(description: Any, rng: np.random.Generator, sizes: Mapping[str, int]) -> Any:
    def size(text: str) -> int:
        return sizes[text] if text in sizes else int(text)

    if description is float:
        return rng.uniform(0.5, 2)
    if callable(description):
        return description(rng, sizes)
    if not isinstance(description, str):
        return description
    if description in sizes:
        return sizes[description]
    if not (match := _ARRAY.fullmatch(description)):
        return description
    shape = [size(text.strip()) for text in (match["shape"] or "").split(",") if text]
    limit = match["limit"] and max(size(match["limit"]), 1)
    array = np.array(_random(rng, np.dtype(match["dtype"]), shape, limit), match["dtype"])
    if match["extreme"]:
        places = rng.random(shape) < 0.6
        array[places] = rng.choice(_extremes(array.dtype), places.sum())
    return array[()] if match["shape"] is None else array


def _random(rng: np.random.Generator, dtype: np.dtype[Any], shape: list[int], limit: Any) -> Any:
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if limit or dtype.kind in "iu":
        return rng.integers(0 if limit or dtype.kind == "u" else -9, limit or 10, shape)
    values = 2 * rng.normal(size=shape)
    return values + 1j * rng.normal(size=shape) if dtype.kind == "c" else values


def _extremes(dtype: np.dtype[Any]) -> Any:
    if dtype.kind in "iu":
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1], dtype)
    if dtype.kind == "f":
        return np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, -1, 0.5, 2.5], dtype)
    return np.array([0, 1], dtype)


def _laid_out(value: Any, layout: str) -> Any:
    if not isinstance(value, np.ndarray) or not value.ndim:
        return value
    if layout != "strided":
        return np.asarray(value, order="F" if layout == "F" else "C")
    spread = np.zeros([2 * size for size in value.shape], value.dtype)
    view = spread[(slice(None, None, -2), *[slice(None, None, 2)] * (value.ndim - 1))]
    view[...] = value
    return view
