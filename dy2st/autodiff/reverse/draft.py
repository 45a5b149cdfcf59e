"""Runs a gradient rule, which is written in NumPy, on stand-ins for the forward values.

The rule thereby sees their exact types. Only the nodes that are needed go into the backward code,
so the tape keeps no operand for the sake of a gradient that nobody asked for.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dy2st.autodiff.reverse.code import Code
from dy2st.autodiff.reverse.recall import Recall
from dy2st.numpy_api.capture import Unsupported, current_capture
from dy2st.numpy_api.conversion import as_array, as_numeric, as_operand, cast
from dy2st.numpy_api.traced import Traced, apply, from_size, lift, wrap
from dy2st_ops.builder import Builder
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.control import Check, Require
from dy2st_ops.library.elementwise import broadcast_shapes
from dy2st_ops.library.memory import Empty, Load, StoreElement
from dy2st_ops.library.stretching import ReduceAs
from dy2st_ops.library.views import BroadcastTo
from dy2st_ops.op import Op
from dy2st_ops.sizes import Expression, Size, Symbol, substitute, symbols_of
from dy2st_ops.types import Number, Type, named_sizes, numeric, sizes_in
from dy2st_runtime.passes.aliases import root_of, written_by


class _Unchecked(Builder):
    """The forward code has passed every check that a rule would make."""

    def __init__(self) -> None:
        super().__init__([])
        self._contents: dict[Value, Value] = {}

    def emit(self, op: Op, *operands: Value) -> list[Value]:
        if isinstance(op, Require | Check):
            return []
        # `np.where` gives an array without axes for scalars, which a scalar loop must not make.
        if (
            isinstance(op, StoreElement)
            and isinstance(operands[0].op, Empty)
            and len(operands) == 2
        ):
            self._contents[operands[0]] = operands[1]
        if isinstance(op, Load) and operands[0] in self._contents:
            return [self._contents[operands[0]]]
        return super().emit(op, *operands)


class Draft:
    """The capture in which one node's rule runs."""

    def __init__(self, node: Node, recall: Recall) -> None:
        self.builder: Builder = _Unchecked()
        self._node = node
        self._recall = recall
        self._given: dict[Value, Value] = {}
        self._written: set[Value] = set()
        self._own_sizes: dict[Symbol, Size] = {}

    def decide(self, condition: Value) -> bool:
        raise Unsupported("its gradient would depend on a size")

    def concrete(self, number: Value) -> int:
        raise Unsupported("its gradient would need a size as a constant")

    def warn(self, deprecation: Warning) -> None:
        pass  # a rule's calls are not the user's

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        token = current_capture.set(self)
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            current_capture.reset(token)

    def given(self, actual: Value, type_: Type) -> Any:
        """A stand-in of a forward type for a value of the backward code."""
        stand_in = Value(type_)
        self._given[stand_in] = actual
        return wrap(stand_in)

    def cotangent(self, actual: Value, of: Value) -> Any:
        return self.given(actual, numeric(actual.type.dtype, of.type.shape))

    def shadow(self, actual: Value, type_: Type) -> Any:
        """Like `given`, for memory that the rule writes."""
        stand_in = self.given(actual, type_)
        self._written.add(stand_in.value)
        return stand_in

    def emit(self, code: Code, wanted: Sequence[Value]) -> list[Value]:
        """Add what is needed for `wanted` and for the shadows to `code`."""
        values = self._given
        for node in self._needed(wanted):
            for operand in node.operands:
                self._supply(operand)
            results = code.emit(
                node.op.map_sizes(self._size), *map(values.__getitem__, node.operands)
            )
            for old, new in zip(node.results, results, strict=True):
                values[old] = new
                for position, name in named_sizes(old.type):
                    if name.serial >= node.horizon:
                        self._own_sizes[name] = sizes_in(new.type)[position]
        return [*map(self._supply, wanted)]

    def _supply(self, value: Value) -> Value:
        if value not in self._given:
            self._given[value] = self._recall.at(value, self._node)
        return self._given[value]

    def _size(self, size: Size) -> Size:
        foreign = symbols_of(size) - self._own_sizes.keys()
        recalled = {name: self._recall.size(Expression({(name,): 1})) for name in foreign}
        return substitute(size, recalled | self._own_sizes)

    def _needed(self, wanted: Sequence[Value]) -> list[Node]:
        live: set[Value | Symbol] = {*wanted, *map(root_of, wanted), *self._written}
        needed = []
        for node in reversed(self.builder.nodes):
            names = (name for result in node.results for _, name in named_sizes(result.type))
            defined = [name for name in names if name.serial >= node.horizon]
            if not live.isdisjoint((*node.results, *defined, *map(root_of, written_by(node)))):
                needed.append(node)
                live.update(node.operands, map(root_of, node.operands), node.symbols())
        return needed[::-1]


def stand_in(value: Value) -> Any:
    """A Python float comes as a NumPy scalar, whose arithmetic never raises."""
    is_float = isinstance(value.type, Number) and value.type.kind in (float, complex)
    return as_numeric(wrap(value)) if is_float else wrap(value)


def conjugated(gradient: Any) -> Any:
    is_complex = isinstance(gradient, Traced) and gradient.dtype.kind == "c"
    return np.conjugate(gradient) if is_complex else gradient


def fitted(gradient: Any, value: Value) -> Value:
    """A gradient in the shape and the dtype of its value."""
    dtype, shape = value.type.dtype, value.type.shape
    gradient = as_operand(gradient)
    if gradient.dtype.kind == "c" and dtype.kind != "c":
        gradient = as_operand(gradient.real)
    own = lift(gradient).type.shape
    joint = broadcast_shapes(own, shape)
    if own != joint:
        gradient = cast(gradient, dtype) if joint == shape else gradient
        gradient = apply(BroadcastTo(), as_array(gradient), *map(from_size, joint))
    if joint != shape:
        gradient = apply(ReduceAs(), gradient, *map(from_size, shape)) if shape else gradient.sum()
    return lift(cast(gradient, dtype))
