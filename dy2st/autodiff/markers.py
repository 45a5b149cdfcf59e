"""Ops that stand in a program only between capture and the expansion of its gradients."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dy2st_ops.ir import Region, Value
from dy2st_ops.op import Op
from dy2st_ops.records import record
from dy2st_ops.sizes import symbol
from dy2st_ops.types import Array, Scalar, Type


@dataclass(eq=False)
class Marker(Op):
    """Each is equal to itself alone."""


class Snapshot(Marker):
    """A copy of its first operand, which is left out where nothing could tell."""

    def infer(self, value: Type, *others: Type) -> Type:
        return replace(value, strides=None, read_only=False) if isinstance(value, Array) else value


class Watch(Snapshot):
    """An input of a function that is differentiated. Its span starts here."""

    name = "watch"
    is_sparse = False  # its gradient is asked for as rows

    def gradient(self, grad: Any, result: Any, value: Any) -> Sequence[Any]:
        return [grad]


class StopGradient(Snapshot):
    name = "stop_gradient"


class SparseRows(Snapshot):
    """Of rows, the watched table that they are from, and their positions in it."""

    name = "sparse_rows"


class Cotangents(Marker):
    """Stand-ins for the cotangents of its operands. The code of a backward rule starts here."""

    name = "cotangents"

    def infer(self, *outputs: Any) -> Sequence[Type]:
        return [*map(_gradient_type, outputs)]


@record(eq=False, slots=False)
class Outlined:
    """The code of a backward rule, from the first three lists of values to the gradients."""

    sizes: list[Value]
    cotangents: list[Value]
    residuals: list[Value]
    body: Region
    gradients: list[Value]


@dataclass(eq=False)
class CustomGradient(Marker):
    """Copies of the first `outputs` operands, whose gradients go by a rule to the next `inputs`.

    The other operands are the rule's cotangents and gradients; once it is outlined, its sizes and
    residuals.
    """

    outputs: int
    inputs: int
    rule: Outlined | None = None

    name = "custom_gradient"

    def infer(self, *operands: Type) -> Sequence[Type]:
        return [Snapshot().infer(operand) for operand in operands[: self.outputs]]


@dataclass(eq=False)
class Pull(Marker):
    """Ends a span. From outputs, their cotangents and the watched inputs, gives the gradients.

    A sparse gradient is two results: positions and rows.
    """

    outputs: int
    sparse: tuple[bool, ...]
    is_rerun: bool  # the function has run before, so it may have no effects

    name = "pull"

    @property
    def is_ordered(self) -> bool:
        return True  # so that a checkpoint follows it

    def infer(self, *operands: Any) -> Sequence[Type]:
        results: list[Type] = []
        for value, is_sparse in zip(operands[2 * self.outputs :], self.sparse, strict=True):
            if is_sparse:
                count = symbol()
                results.append(Array(np.dtype(np.int64), (count,)))
                results.append(Array(value.dtype, (count, *value.shape[1:])))
            else:
                results.append(_gradient_type(value))
        return results


def _gradient_type(type_: Any) -> Type:
    return Array(type_.dtype, type_.shape) if isinstance(type_, Array) else Scalar(type_.dtype)
