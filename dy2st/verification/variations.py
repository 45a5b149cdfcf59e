"""Inputs beyond the example: other sizes, other layouts, and values that are not finite."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dy2st.verification.calls import Arguments

Axis = tuple[str, int]  # of the array at a path

_SMALL = 24
_MOST_UNEQUAL = 6  # axes tried for each size


@dataclass(frozen=True, slots=True)
class Variation:
    """Of the `attempts`, the first that the reference accepts is used, or else the first."""

    label: str
    attempts: tuple[Arguments, ...]
    parts_equal_sizes: bool = False


def variations(
    example: Arguments, seed: int, is_accepted: Callable[[Arguments], bool]
) -> Iterator[Callable[[], Variation]]:
    """Most are of a small copy of the example, which is quick. Each is made when it is called."""
    random = np.random.default_rng(seed)
    small = _reduced(example, is_accepted)
    kinds = [_layouts(small, ""), _extremes(small, random), _sizes(small), _unequal(small, random)]
    pending = collections.deque(kinds)
    while pending:  # by turns, so that a short budget still sees each kind
        if (following := next(pending[0], None)) is None:
            pending.popleft()
        else:
            pending.rotate(-1)
            yield following
    if small is not example:
        yield from _layouts(example, ", at full size")


def axes_by_size(arguments: Arguments) -> dict[int, list[Axis]]:
    found = collections.defaultdict(list)
    for path, array in arguments.arrays().items():
        for axis, size in enumerate(array.shape):
            found[size].append((path, axis))
    return dict(sorted(found.items(), reverse=True))


def resized(arguments: Arguments, axes: list[Axis], old: int, new: int) -> tuple[Arguments, ...]:
    """With the other values as they were; then with the ints that may count or index those axes."""

    def resize(path: str, value: Any) -> Any:
        own = [axis for owner, axis in axes if owner == path]
        return _resized_array(value, dict.fromkeys(own, new)) if own else value

    def fold(path: str, value: Any) -> Any:
        if type(value) is int or isinstance(value, np.integer):
            return (
                type(value)(new if value == old else value % max(new, 1))
                if new < value <= old
                else value
            )
        is_index = type(value) is np.ndarray and value.dtype.kind in "iu" and value.size
        if is_index and new <= max(int(value.max()), -1 - int(value.min())) < old:
            return laid_out_like(value, value % max(new, 1))
        return value

    def recount(path: str, value: Any) -> Any:
        return new if type(value) is int and value == old else value

    plain = arguments.map(resize)
    return plain, plain.map(fold if new < old else recount)


def laid_out_like(model: Any, values: Any) -> Any:
    """A new array of the values, with the model's order of axes, gaps and directions."""
    order = sorted(range(model.ndim), key=lambda axis: -abs(model.strides[axis]))
    steps = [-1 if stride < 0 else 1 for stride in model.strides]
    if model.ndim and abs(model.strides[order[-1]]) > model.itemsize:
        steps[order[-1]] *= 2
    made = _laid_out(np.asarray(values, model.dtype), order, steps)
    made.flags.writeable = model.flags.writeable
    return made


def _laid_out(values: Any, order: list[int], steps: list[int]) -> Any:
    shape = [values.shape[axis] * abs(steps[axis]) for axis in order]
    memory: Any = np.zeros(shape, values.dtype).transpose(np.argsort(order).tolist())
    made = memory[(*(slice(None, None, step) for step in steps), ...)]
    made[...] = values
    return made


def _resized_array(array: Any, sizes: Mapping[int, int]) -> Any:
    """Cut short, or repeated."""
    if not array.size:
        shape = [sizes.get(axis, size) for axis, size in enumerate(array.shape)]
        return np.ones(shape, array.dtype)
    values = array
    for axis, size in sizes.items():
        values = values.take(np.arange(size), axis, mode="wrap")
    return laid_out_like(array, values)


def _reduced(example: Arguments, is_accepted: Callable[[Arguments], bool]) -> Arguments:
    """Sizes that differ still differ."""
    small = example
    for size, axes in axes_by_size(example).items():
        taken = axes_by_size(small)
        free = next((n for n in range(_SMALL, 4 * _SMALL, 4) if n not in taken), size)
        if size > 2 * free:
            small = next(filter(is_accepted, resized(small, axes, size, free)), small)
    return small


def _sizes(example: Arguments) -> Iterator[Callable[[], Variation]]:
    groups = axes_by_size(example)
    for choose in (
        lambda size: size + 3 + size % 2,
        lambda size: 1,
        lambda size: 0,
        lambda size: 3,
    ):
        for size, axes in groups.items():
            if (new := choose(size)) != size:
                label = f"size {new} in place of {size}"
                yield functools.partial(_resizing, label, example, axes, size, new)


def _unequal(example: Arguments, random: np.random.Generator) -> Iterator[Callable[[], Variation]]:
    for size, axes in axes_by_size(example).items():
        for position in random.permutation(len(axes))[: _MOST_UNEQUAL if len(axes) > 1 else 0]:
            path, axis = axes[position]
            for new in sorted({size + 1, 1} - {size}):
                label = f"size {new} on axis {axis} of {path} alone"
                yield functools.partial(_resizing, label, example, [(path, axis)], size, new)


def _resizing(label: str, example: Arguments, axes: list[Axis], old: int, new: int) -> Variation:
    is_partial = axes != axes_by_size(example)[old]
    return Variation(label, resized(example, axes, old, new), is_partial)


def _layouts(example: Arguments, suffix: str) -> Iterator[Callable[[], Variation]]:
    def fortran(array: Any) -> Any:
        return array.copy("F")

    def stepped(step: int, array: Any) -> Any:
        steps = [step if axis == array.ndim - 1 else 1 for axis in range(array.ndim)]
        return _laid_out(array, list(range(array.ndim)), steps)

    most_axes = max((array.ndim for array in example.arrays().values()), default=0)
    if most_axes > 1:
        yield _changing(f"Fortran order{suffix}", example, fortran)
    if most_axes > 0:
        yield _changing(f"strided arrays{suffix}", example, functools.partial(stepped, 2))
        yield _changing(f"negative strides{suffix}", example, functools.partial(stepped, -1))


def _extremes(example: Arguments, random: np.random.Generator) -> Iterator[Callable[[], Variation]]:
    def planted(extreme: float, seed: int, array: Any) -> Any:
        values = array.copy()
        values.flat[np.random.default_rng(seed).integers(array.size)] = extreme
        return laid_out_like(array, values)

    paths = [path for path, x in example.arrays().items() if x.dtype.kind in "fc" and x.size]
    for position in random.permutation(len(paths)):
        for extreme in (np.nan, np.inf, -np.inf):
            plant = functools.partial(planted, extreme, int(random.integers(2**32)))
            yield _changing(f"{extreme} in {paths[position]}", example, plant, paths[position])


def _changing(
    label: str, example: Arguments, change: Callable[[Any], Any], only: str | None = None
) -> Callable[[], Variation]:
    def changed(path: str, value: Any) -> Any:
        return change(value) if type(value) is np.ndarray and only in (None, path) else value

    return lambda: Variation(label, (example.map(changed),))
