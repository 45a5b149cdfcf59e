"""Stores and scatters that can be said with ops that fuse."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.elementwise import Copy, Iota, Select, Ufunc
from dy2st_ops.library.indexing import Gather, Scatter
from dy2st_ops.library.memory import Allocation, Store
from dy2st_ops.library.numbers import ToScalar
from dy2st_ops.op import Op
from dy2st_ops.types import Array
from dy2st_runtime.native.counters import CounterBounding
from dy2st_runtime.native.lowering import LOWERINGS, laid_out
from dy2st_runtime.passes.masked_updates import masked_updates


class FusibleWriting(CounterBounding):
    """Unlike a lowering, each form here depends on the nodes around the write."""

    def __init__(self, old: Program) -> None:
        super().__init__(old, LOWERINGS)
        self._masked_updates = masked_updates(old)
        self._first_fills = _first_fills(old)

    def rewrite(self, node: Node, op: Op, operands: list[Value]) -> Sequence[Value]:
        forms = self._select, self._fill_by_copy, self._add_rotated
        if any(is_written(node, operands) for is_written in forms):
            return []
        return super().rewrite(node, op, operands)

    def _select(self, scatter: Node, operands: list[Value]) -> bool:
        """Compute a masked update on whole arrays, if they all have the mask's shape."""
        update = self._masked_updates.get(scatter)
        if update is None:
            return False
        target, mask = self.values[scatter.operands[0]], self.values[update.mask]
        whole = {selection: self.values[array] for selection, array in update.arrays.items()}
        if any(array.type.shape != mask.type.shape for array in (target, *whole.values())):
            return False

        def widened(value: Value) -> Value:
            return whole.get(value) or self.values[value]

        for step in update.steps:
            if isinstance(step.op, Store):
                whole[step.operands[0]] = widened(step.operands[1])
            else:
                results = self.simplified(step, step.op, [*map(widened, step.operands)])
                whole.update(zip(step.results, results, strict=True))
        chosen = self.builder.one(Select(), mask, widened(scatter.operands[1]), target)
        self.builder.emit(Store(), target, chosen)
        self.note_writes(scatter)
        return True

    def _add_rotated(self, scatter: Node, operands: list[Value]) -> bool:
        """The gradient of a roll: with each position once, the value can be gathered instead."""
        if scatter.op != Scatter(np.add):
            return False
        target, value, *indices = operands
        index = scatter.operands[2]
        if len(indices) > 1 or index.node is None or index.op != Ufunc(np.subtract):
            return False
        iota, shift = index.node.operands
        is_rotation = isinstance(iota.op, Iota) and not shift.type.shape
        is_whole = (
            value.type.shape == target.type.shape and indices[0].type.shape == target.type.shape[:1]
        )
        if not is_rotation or not is_whole or any(map(self.exposure.may_change, (index, iota))):
            return False
        emit = self.builder.one
        count = self.builder.size(target.type.shape[0])
        back = emit(Ufunc(np.subtract), self.values[shift], emit(ToScalar(iota.type.dtype), count))
        gathered = emit(Gather(), value, emit(Ufunc(np.add), emit(Iota(), count), back))
        self.builder.emit(Store(), target, emit(Ufunc(np.add), target, gathered))
        self.note_writes(scatter)
        return True

    def _fill_by_copy(self, store: Node, operands: list[Value]) -> bool:
        """A copy, unlike a store, can be left to the loops that read it."""
        if store not in self._first_fills:
            return False
        target, value = operands
        if value.type.shape != target.type.shape or None in target.type.known_strides:
            return False
        copy = self.builder.one(Copy("C"), value)
        self.values[store.operands[0]] = laid_out(copy, target.type.strides)
        return True


def _first_fills(program: Program) -> set[Node]:
    """The stores of an array that are the first to use a new one."""
    fills = set()
    for region in program.body.regions():
        unused: set[Value] = set()
        for node in region.nodes:
            is_of_array = isinstance(node.op, Store) and isinstance(node.operands[1].type, Array)
            if is_of_array and node.operands[0] in unused:
                fills.add(node)
            unused = set() if node.region else unused.difference(node.operands)
            unused.update(node.results if isinstance(node.op, Allocation) else ())
    return fills
