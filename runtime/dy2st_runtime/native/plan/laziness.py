"""Which nodes kernels run, and which of their results are computed only where they are used."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dy2st_ops.ir import Node, Value
from dy2st_ops.layouts import is_dense_in
from dy2st_ops.library.elementwise import Iota, Pointwise, Ufunc
from dy2st_ops.library.indexing import Gather, Scatter
from dy2st_ops.library.memory import Store
from dy2st_ops.library.reductions import Accumulate, ArgReduce, Reduce
from dy2st_ops.types import Array
from dy2st_runtime.native.kernels.ufuncs import code_for, cost_of, identity_of, own_code
from dy2st_runtime.native.own_ops import ListTrue, Overlay
from dy2st_runtime.native.plan.domains import (
    Mapped,
    domain_of,
    rank_of,
)
from dy2st_runtime.native.plan.windows import Windows
from dy2st_runtime.passes.aliases import Aliases
from dy2st_runtime.passes.memory_order import multiplies_in_memory_order

_MOST_INLINED_OPS = 100
_CHEAP_COST = 4  # so little is computed again for each use
_FIXED_COSTS = {Iota: 0, Overlay: 1, Gather: _CHEAP_COST + 1}


def _has_kernel_code(node: Node) -> bool:
    """Whether a kernel can run it. NumPy runs the others, and lays out their results itself."""
    arrays = [result.type for result in node.results if isinstance(result.type, Array)]
    if any(None in array.known_strides for array in arrays):
        return False
    dtypes: list[Any] = [getattr(operand.type, "dtype", None) for operand in node.operands]
    match node.op:
        case Iota() | Gather() | Overlay() | Store() | ListTrue():
            return True
        case Scatter(None):
            # Of equal indices the last wins, but NumPy may go by their order in memory.
            value, *indices = (operand.type for operand in node.operands[1:])
            is_one_vector = [index.ndim for index in indices] == [1]
            return not value.shape or is_one_vector or all(map(is_dense_in, indices))
        case Pointwise():
            return bool(arrays) and code_for(node.op, dtypes) is not None
        case Reduce(ufunc):
            if multiplies_in_memory_order(node):
                return False
            return identity_of(ufunc, dtypes[0]) is not None
        case ArgReduce():
            return own_code(np.maximum, dtypes) is not None
        case Accumulate(ufunc) | Scatter(ufunc) if ufunc is not None:
            return identity_of(ufunc, dtypes[0]) is not None
    return False


def _needs_memory_for(node: Node, operand: Value) -> bool:
    addresses = isinstance(node.op, Gather | Overlay | Store | Scatter | ListTrue)
    return addresses and node.operands[0] is operand


@dataclass(slots=True)
class _Lazy:
    sources: set[Value]  # the arrays in memory that it reads
    ops: int
    cost: int
    last_use: int


class Laziness:
    def __init__(self, run: Sequence[Node], windows: Windows, aliases: Aliases) -> None:
        self._windows, self._aliases = windows, aliases
        self._places = {
            node: place
            for place, node in enumerate(run)
            if _has_kernel_code(node) and not self._may_show_overlap(node)
        }
        self._lazy: dict[Value, _Lazy] = {}

    def is_fusable(self, node: Node) -> bool:
        return node in self._places

    def is_deferred(self, value: Value) -> bool:
        return value in self._lazy

    def defer(self, node: Node) -> bool:
        """Leave its result to the nodes that use it, if that pays."""
        if not isinstance(node.op, Mapped):
            return False
        found = [*self._consumers(node.result)]
        consumers = [consumer for consumer in found if consumer is not None]
        if not found or len(consumers) < len(found):
            return False
        lazy = self._described(node, max(map(self._places.__getitem__, consumers)))
        array = node.result.type
        is_repeated = any(
            rank_of(domain_of(consumer)) > rank_of(array.shape) for consumer in consumers
        )
        if lazy.ops > _MOST_INLINED_OPS or (is_repeated and lazy.cost > 0):
            return False
        # A scatter takes one element at a time, and a listing is quickest from bytes.
        free_cost = {Scatter: _CHEAP_COST, ListTrue: 0}.get(type(consumers[0].op))
        if free_cost is not None and lazy.cost > free_cost:
            return False
        whole = [source.type for source in lazy.sources if source.type.size == array.size]
        reads_more = sum(source.dtype.itemsize for source in whole) > array.dtype.itemsize
        if len(consumers) > 1 and (lazy.cost > _CHEAP_COST or reads_more):
            return False
        self._lazy[node.result] = lazy
        return True

    def due_before_writing(self, target: Value, place: int) -> Iterator[Node]:
        """The nodes that can wait no longer. Each is still deferred while it is handed out."""
        for value, lazy in list(self._lazy.items()):
            is_endangered = (self._aliases.may_alias(source, target) for source in lazy.sources)
            if value.node is not None and lazy.last_use > place and any(is_endangered):
                yield value.node
                del self._lazy[value]

    def _may_show_overlap(self, node: Node) -> bool:
        """NumPy copies one vector to another without a buffer, so only it gives its result."""
        if not isinstance(node.op, Store) or len(node.operands[0].type.shape) != 1:
            return False
        target, value = node.operands
        if rank_of(value.type.shape) == 0 or not self._aliases.may_alias(target, value):
            return False
        return self._windows.strides(target) != self._windows.strides(value)

    def _consumers(self, value: Value) -> Iterator[Node | None]:
        """The nodes that would compute it in their own loops, and None for any that cannot."""
        for user in dict.fromkeys(self._windows.users[value]):
            if user.op.is_view and self._windows.axes_in_base(user.result) is not None:
                yield from self._consumers(user.result)
            else:
                yield user if user in self._places and not _needs_memory_for(user, value) else None

    def _base_of(self, value: Value) -> Value:
        while value.node is not None and self._windows.axes_in_base(value) is not None:
            value = value.node.operands[0]
        return value

    def _described(self, node: Node, last_use: int) -> _Lazy:
        cost = _FIXED_COSTS.get(type(node.op))
        if cost is None:
            cost = cost_of(node.op, [operand.type.dtype for operand in node.operands])
        lazy = _Lazy(set(), 1, cost, last_use)
        arrays = [operand for operand in node.operands if isinstance(operand.type, Array)]
        for base in set(map(self._base_of, arrays)):
            inner = self._lazy.get(base) or _Lazy({base}, 0, 0, 0)
            lazy.sources |= inner.sources
            lazy.ops += inner.ops
            lazy.cost += inner.cost
        if not lazy.sources and node.op in (Ufunc(np.add), Ufunc(np.subtract)):
            lazy.cost -= cost  # a shifted position is as free as the position
        return lazy
