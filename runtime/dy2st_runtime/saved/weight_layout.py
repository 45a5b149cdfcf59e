"""How a weight lies in memory, which decides whether a reshape of what it gives is a view."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, slots=True)
class WeightLayout:
    shape: Sequence[int]
    axes: list[int]  # from the slowest to the fastest, without those of a stride of 0

    @classmethod
    def of(cls, weight: Any) -> Self:
        """Gaps and negative strides are left out, as in a copy."""
        dense = np.empty_like(weight)
        axes = sorted(range(weight.ndim), key=lambda axis: -dense.strides[axis])
        if dense.flags.forc:
            axes = sorted(axes, reverse=dense.flags.fnc)
        if weight.size:
            axes = [axis for axis in axes if weight.strides[axis] or weight.shape[axis] == 1]
        return cls(weight.shape, axes)

    @classmethod
    def from_order(cls, shape: Sequence[int], order: object) -> Self:
        axes = list(range(len(shape)))
        if order in ("C", "F"):
            return cls(shape, axes if order == "C" else axes[::-1])
        if not isinstance(order, list) or sorted(order) != [a for a in axes if a in order]:
            raise ValueError("a weight's order is not one of its axes")
        return cls(shape, order)

    @property
    def order(self) -> str | list[int]:
        axes = list(range(len(self.shape)))
        return "C" if self.axes == axes else "F" if self.axes == axes[::-1] else self.axes

    @property
    def stretched(self) -> list[int]:
        return [axis for axis in range(len(self.shape)) if axis not in self.axes]

    @property
    def packed_shape(self) -> list[int]:
        return [1] * len(self.stretched) + [self.shape[axis] for axis in self.axes]

    @property
    def unpacking_axes(self) -> list[int]:
        return [*map(int, np.argsort(self.stretched + self.axes))]

    def packed(self, weight: Any) -> Any:
        """In C order, with each element once."""
        firsts = [slice(1)] * len(self.stretched)
        return np.asarray(weight.transpose(self.stretched + self.axes)[*firsts, ...], order="C")

    def unpacked(self, elements: Any) -> Any:
        weight = elements.reshape(self.packed_shape).transpose(self.unpacking_axes)
        return np.broadcast_to(weight, self.shape) if self.stretched else weight
