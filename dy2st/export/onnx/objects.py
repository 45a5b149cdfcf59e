"""Lists as ONNX sequences, and the few host calls that ONNX has nodes for."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.export.onnx import tensors
from dy2st.export.onnx.graph import BOOL, INT64, Graph, Inexpressible, Tensor
from dy2st.export.onnx.state import State
from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import Jump, Loop
from dy2st_ops.library.host import Append, Host, Pack, fill_in
from dy2st_ops.library.numbers import Undefined
from dy2st_ops.passing import passed_by
from dy2st_ops.text.references import reference_to
from dy2st_ops.types import DType, Object
from dy2st_runtime import shadows


def is_on_objects(node: Node) -> bool:
    makes_one = any(isinstance(result.type, Object) for result in node.results)
    return makes_one or isinstance(node.op, Host | Append)


class Objects:
    """A sequence needs the dtype of its items from the start, when a list may still be empty."""

    def __init__(self, program: Program) -> None:
        self._groups: dict[Value, Value] = {}
        self._items: list[tuple[Value, Value]] = []
        for node in program.body.walk():
            if isinstance(node.op, Jump | Loop):
                for operand, receiver in passed_by(node):
                    self._unite(receiver, operand)
            elif isinstance(node.op, Host) and node.op.results == (Object(),) and node.operands:
                self._unite(node.result, node.operands[0])
            elif isinstance(node.op, Append):
                self._items.append((node.operands[0], node.operands[1]))
            elif node.op == Pack(list):
                self._items += [(node.result, item) for item in node.operands]

    def lower(self, state: State, node: Node) -> Sequence[Tensor]:
        graph, operands = state.graph, [*map(state.read, node.operands)]
        match node.op:
            case Pack(kind) if kind is tuple:
                _kind_of(node.result)
                return [graph.add("Concat", *(item.unsqueezed(0) for item in operands), axis=0)]
            case Pack() | Undefined():
                items = graph.placeholder(graph.tensor(*self._kind_in(node.result), True))
                for item in operands:
                    items = _appended(items, item)
                return [items]
            case Append():
                state.write(node.operands[0], _appended(*operands))
                return []
            case Host(shadows.reads_before_writing):
                return [state.reads_before_writing(*node.operands)]
            case Host() as call:
                arguments, keywords = fill_in((call.arguments, call.keywords), operands)
                return _called(graph, node, call.function, arguments, keywords)
        raise Inexpressible("text, or another Python object")

    def _group(self, value: Value) -> Value:
        while value in self._groups:
            value = self._groups[value]
        return value

    def _unite(self, one: Value, other: Value) -> None:
        if isinstance(one.type, Object) and self._group(one) is not self._group(other):
            self._groups[self._group(one)] = self._group(other)

    def _kind_in(self, items: Value) -> tuple[DType, int]:
        group = self._group(items)
        return _one_kind([item for owner, item in self._items if self._group(owner) is group])


def _kind_of(item: Value) -> tuple[DType, int]:
    """The dtype and the rank of its tensor. A tuple is stacked."""
    if item.node is not None and item.op == Pack(tuple) and item.node.operands:
        dtype, ndim = _one_kind(item.node.operands)
        return dtype, ndim + 1
    if isinstance(item.type, Object):
        raise Inexpressible("a list that holds more than arrays, numbers and tuples of those")
    return item.type.dtype, len(item.type.shape)


def _one_kind(items: Sequence[Value]) -> tuple[DType, int]:
    first, *others = set(map(_kind_of, items)) or [(INT64, 0)]
    if others:
        raise Inexpressible("a list whose items differ in dtype or rank", "convert them to one")
    return first


def _appended(items: Tensor, item: Tensor) -> Tensor:
    return items.graph.node("SequenceInsert", [items, item], [items])[0]


def _item(items: Tensor, position: Any) -> Tensor:
    return items.graph.add("SequenceAt", items, position)


def _length(items: Tensor) -> Tensor:
    return items.graph.add("SequenceLength", items, dtype=INT64, ndim=0)


def _called(
    graph: Graph, node: Node, function: Any, arguments: Sequence[Any], keywords: dict[str, Any]
) -> Sequence[Tensor]:
    first = arguments[0] if arguments else None
    if isinstance(first, Tensor) and first.is_sequence and node.results:
        if (result := _on_a_list(node, function, first, arguments[1:], keywords)) is not None:
            return result
    elif function in (np.sort, np.argsort) and isinstance(first, Tensor):
        x, axis = first, keywords.get("axis")
        x, axis = (tensors.flattened(x), 0) if axis is None or not x.ndim else (x, axis)
        order = tensors.sorting_order(x, axis)
        return [order if function is np.argsort else tensors.picked(x, axis, order)]
    raise Inexpressible(f"`{reference_to(function)}`")


def _on_a_list(
    node: Node, function: Any, items: Tensor, rest: Sequence[Any], keywords: dict[str, Any]
) -> Sequence[Tensor] | None:
    graph, wanted = items.graph, node.results[0].type
    if function is len:
        return [_length(items)]
    if function is operator.getitem and isinstance(rest[0], slice):
        return [_sliced(items, rest[0])]
    if function is operator.getitem:
        item = _item(items, rest[0])
        if len(node.results) == 1 and item.ndim == len(wanted.shape):
            return [item]
        if all(len(result.type.shape) == item.ndim - 1 for result in node.results):
            return [
                graph.add("Gather", item, i, ndim=item.ndim - 1) for i in range(len(node.results))
            ]
    axis = {np.vstack: 0, np.hstack: min(1, items.ndim - 1)}.get(function, keywords.get("axis", 0))
    if function in (np.array, np.stack, np.concatenate, np.vstack, np.hstack) and axis is not None:
        added = len(wanted.shape) - items.ndim
        if (
            added in (0, 1)
            and axis >= -len(wanted.shape)
            and (items.ndim or function is not np.hstack)
        ):
            options: dict[str, Any] = {"axis": axis, "new_axis": added, "ndim": len(wanted.shape)}
            return [graph.add("ConcatFromSequence", items, **options).cast(wanted.dtype)]
    return None


def _sliced(items: Tensor, key: slice) -> Tensor:
    """ONNX's `Slice` clamps as Python does, so it picks the positions, and a loop their items."""
    graph, step = items.graph, 1 if key.step is None else key.step
    if not isinstance(step, int) or (step < 0 and key.start is not None):
        raise Inexpressible("this slice of a list", "turn the list into an array first")
    first, last = (0, 2**62) if step > 0 else (2**62, -(2**62))
    ends = first if key.start is None else key.start, last if key.stop is None else key.stop
    positions = tensors.sliced(tensors.counting(_length(items)), 0, *ends, step)
    trip, going, kept = graph.tensor(INT64, 0), graph.tensor(BOOL, 0), graph.fresh(items)
    with graph.inside(scope := graph.new_scope()):
        longer = _appended(kept, _item(items, tensors.taken(positions, 0, trip)))
    body = graph.subgraph(scope, [trip, going, kept], [going, longer])
    inputs = [tensors.length_of(positions, 0), graph.constant(True), graph.placeholder(items)]
    return graph.node("Loop", inputs, [items], body=body)[0]
