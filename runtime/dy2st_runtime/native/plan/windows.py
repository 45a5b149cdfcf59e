"""A window is a view that native code never makes: it is a pointer and strides into its owner."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.layouts import reshaped_strides
from dy2st_ops.library.control import Checkpoint, Exit, Jump, Loop
from dy2st_ops.library.host import Host
from dy2st_ops.library.views import BroadcastTo, Component, Index, Reshape, Slice, Transpose
from dy2st_ops.sizes import (
    Shape,
    Size,
    Symbol,
    as_symbol,
    differ,
    if_negative,
    maximum,
    minimum,
    symbol,
)
from dy2st_runtime.passes.aliases import is_fresh, root_of

Axes = tuple[int | None, ...]


def stretch_factor(size: Size, wanted: Size) -> Size:
    """1 if an axis is walked, and 0 if it is broadcast to the size wanted."""
    return 1 if size == wanted or differ(size, 1) else minimum(size - 1, 1)


class Windows:
    def __init__(self, program: Program) -> None:
        self.users: dict[Value, list[Node]] = defaultdict(list)
        for node in program.body.walk():
            for operand in node.operands:
                self.users[operand].append(node)
        self._strides: dict[Value, Shape] = {}
        self._is_window: dict[Value, bool] = {}
        self._canonical: dict[object, Value] = {}

    def is_plain_view(self, node: Node) -> bool:
        """Whether it surely makes no copy."""
        if not isinstance(node.op, Reshape):
            return node.op.is_view
        return reshaped_strides(node.operands[0].type, node.result.type.shape) is not None

    def is_window(self, value: Value) -> bool:
        if value not in self._is_window:
            is_view = value.node is not None and self.is_plain_view(value.node)
            self._is_window[value] = is_view and not self._has_an_identity(value)
        return self._is_window[value]

    def _has_an_identity(self, view: Value) -> bool:
        """Whether Python could meet the view twice, and ask if it is one object."""
        keepers = [
            user
            for user in self.users[view]
            if isinstance(user.op, Jump | Loop) or user.op.retains(len(user.operands))
        ]
        shown = [u for u in self.users[view] if isinstance(u.op, Exit | Checkpoint | Host)]
        return bool(keepers) and len({*keepers, *shown}) > 1

    def owner_of(self, value: Value) -> Value:
        while value.node is not None and self.is_window(value):
            value = value.node.operands[0]
        return value

    def is_broadcast(self, view: Value) -> bool:
        """Whether it is read-only even where its owner is not. A type only says that it may be."""
        assert view.node is not None
        if isinstance(view.op, BroadcastTo):
            return True
        return self.is_window(base := view.node.operands[0]) and self.is_broadcast(base)

    def canonical(self, value: Value) -> Value:
        """One value for all the windows that are made in the same way."""
        if value.node is None or not self.is_window(value):
            return value
        base, *numbers = value.node.operands
        key = value.op, self.canonical(base), *(number.type for number in numbers)
        return self._canonical.setdefault(key, value)

    def axes_in_base(self, value: Value) -> Axes | None:
        """For a window that only moves, adds or drops axes: its axis for each of its base's."""
        if value.node is None or not self.is_window(value):
            return None
        shape, base = value.type.shape, value.node.operands[0].type.shape
        match value.op:
            case Transpose(axes):
                return tuple(map(axes.index, range(len(base))))
            case BroadcastTo():
                return tuple(range(len(shape) - len(base), len(shape)))
            case Reshape() | Index() if _without_ones(shape) == _without_ones(base):
                kept = iter(axis for axis, size in enumerate(shape) if size != 1)
                return tuple(None if size == 1 else next(kept) for size in base)
        return None

    def strides(self, value: Value) -> Shape:
        """In elements. One that only a run can tell is a symbol, which its owner defines."""
        if value not in self._strides:
            known = value.type.known_strides
            if None in known and self.is_window(value):
                known = self.view_strides(value)
            self._strides[value] = tuple(symbol(None) if s is None else s for s in known)
        return self._strides[value]

    def stride_symbols(self, owner: Value) -> list[tuple[int, Symbol]]:
        unknown = [axis for axis, s in enumerate(owner.type.known_strides) if s is None]
        names = ((axis, as_symbol(self.strides(owner)[axis])) for axis in unknown)
        return [(axis, name) for axis, name in names if name is not None]

    def view_strides(self, view: Value) -> Any:
        """The strides of a plain view, in terms of its base's."""
        assert view.node is not None
        return _strides_in(view.node, self._operand_types(view.node))

    def offset(self, view: Node) -> Size:
        """Where a view starts in its base, in bytes."""
        return _offset_in(view, self._operand_types(view))

    def shown_place(self, view: Value) -> tuple[Size, Shape]:
        """The offset in its owner, and the strides, that Python is to see.

        NumPy starts an empty slice at 0, with a step of 1, and then takes two such for one array.
        It tells a broadcast from its base by the stride of 0 that each axis of one gets.
        """
        assert view.node is not None
        base, types = view.node.operands[0], self._operand_types(view.node)
        offset, strides = self._shown_place_of_base(base)
        if not isinstance(view.op, Reshape):  # whose strides only the plain ones prove
            types[0] = replace(types[0], strides=strides)
        if isinstance(view.op, Slice):
            _, start, length, step = types
            is_filled = minimum(length.size, 1)
            types[1] = replace(start, size=start.size * is_filled)
            types[3] = replace(step, size=1 + (step.size - 1) * is_filled)
        if type(view.op) is BroadcastTo:
            axes = zip(types[0].shape, types[0].strides, strict=True)
            strides = tuple(stride * _zero_if_one(size) for size, stride in axes)
            types[0] = replace(types[0], strides=strides)
        return offset + _offset_in(view.node, types), _strides_in(view.node, types)

    def _shown_place_of_base(self, base: Value) -> tuple[Size, Shape]:
        if self.is_window(base):
            return self.shown_place(base)
        is_new = root_of(base) is base and is_fresh(base)
        factor = minimum(base.type.size, 1) if is_new else 1  # NumPy's empty array has strides of 0
        return 0, tuple(stride * factor for stride in self.strides(base))

    def _operand_types(self, view: Node) -> list[Any]:
        base, *numbers = view.operands
        return [replace(base.type, strides=self.strides(base)), *(each.type for each in numbers)]


def _strides_in(view: Node, types: Sequence[Any]) -> Any:
    base, shape = types[0], view.result.type.shape
    strides = list(view.op.layout(view.result.type, types))
    if not isinstance(view.op, BroadcastTo):
        return tuple(strides)
    for axis in range(-base.ndim, 0):
        if strides[axis] is None:
            strides[axis] = base.strides[axis] * stretch_factor(base.shape[axis], shape[axis])
    return tuple(strides)


def _offset_in(view: Node, types: Sequence[Any]) -> Size:
    base, *numbers = types
    match view.op:
        case Slice(axis):
            position = numbers[0].size
        case Index(axis):
            index = numbers[0].size
            position = if_negative(index, index + base.shape[axis], index)
        case Component(imaginary):
            return int(imaginary * base.dtype.itemsize // 2)
        case _:
            return 0
    offset: Size = position * base.strides[axis] * base.dtype.itemsize
    return offset


def _zero_if_one(size: Size) -> Size:
    return minimum(maximum(size - 1, 1 - size), 1)


def _without_ones(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)
