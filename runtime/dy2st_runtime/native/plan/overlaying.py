"""What is copied into a part of a new array, as by `pad` and `concatenate`, is read in its place.

The store goes, and each window that is read becomes an `Overlay` of the source on that window.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator

from dy2st_ops.builder import Builder
from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.layouts import dense_order, dense_strides
from dy2st_ops.library.elementwise import Pointwise
from dy2st_ops.library.indexing import Gather
from dy2st_ops.library.memory import Allocation, Store
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.library.views import Slice, Transpose
from dy2st_ops.sizes import at_most
from dy2st_ops.types import Array
from dy2st_runtime.native.lowering import laid_out
from dy2st_runtime.native.own_ops import Overlay
from dy2st_runtime.native.plan.boxes import Boxes
from dy2st_runtime.native.plan.windows import Windows
from dy2st_runtime.passes.aliases import Aliases, root_of, written_by
from dy2st_runtime.passes.dead_code import remove_dead_code

_SMALL_BYTES = 2**16  # so much is copied faster than each read can look where it stands
_SHORT_ROW = 128
_MOST_OVERLAYS = 12


def read_through_copies(program: Program) -> Program:
    """In place."""
    analysis = _Analysis(program)
    for region in program.body.regions():
        for node in [node for node in region.nodes if isinstance(node.op, Allocation)]:
            if _is_large(node.result.type) and _Assembly(node.result, region, analysis).overlay():
                analysis = _Analysis(remove_dead_code(program))
    return program


class _Analysis:
    """Most programs never need it."""

    def __init__(self, program: Program) -> None:
        self._program = program

    @functools.cached_property
    def windows(self) -> Windows:
        return Windows(self._program)

    @functools.cached_property
    def aliases(self) -> Aliases:
        return Aliases(self._program)

    @functools.cached_property
    def boxes(self) -> Boxes:
        return Boxes(self.windows, self.aliases)


class _Assembly:
    def __init__(self, array: Value, region: Region, analysis: _Analysis) -> None:
        self._array, self._region, self._analysis = array, region, analysis
        self._stores: list[Node] = []
        self._readers: list[Node] = []
        self._others: list[Node] = []
        for user, window in self._uses(array):
            if isinstance(user.op, Store) and user.operands[0] is window:
                self._stores.append(user)
            elif isinstance(user.op, Pointwise | Reduce | Store):
                self._readers.append(user)
            else:
                self._others.append(user)

    def overlay(self) -> bool:
        copies = [store for store in self._stores if self._is_plain_copy(store)]
        if not copies or self._others or not self._readers:
            return False
        places = {node: place for place, node in enumerate(self._region.nodes)}
        if not places.keys() >= {*self._stores, *self._readers}:
            return False
        for nodes in (self._stores, self._readers, copies):
            nodes.sort(key=places.__getitem__)
        first_readers: dict[Value, Node] = {}
        for reader in self._readers:
            for window in filter(self._is_window, reader.operands):
                first_readers.setdefault(window, reader)
        is_complete = places[self._stores[-1]] < places[self._readers[0]]
        if not is_complete or len(copies) * len(first_readers) > _MOST_OVERLAYS:
            return False
        end = places[self._readers[-1]]
        if not all(
            self._lasts(copy, self._region.nodes[places[copy] + 1 : end]) for copy in copies
        ):
            return False
        self._replace(copies, first_readers)
        return True

    def _uses(self, window: Value) -> Iterator[tuple[Node, Value]]:
        for user in dict.fromkeys(self._analysis.windows.users[window]):
            is_part = isinstance(user.op, Slice) and user.operands[3].type.size == 1
            if is_part or user.op == Transpose(tuple(range(window.type.ndim))):
                yield from self._uses(user.result)
            else:
                yield user, window

    def _is_window(self, value: Value) -> bool:
        return root_of(value) is self._array

    def _is_plain_copy(self, store: Node) -> bool:
        """A value that is computed for this store alone is best computed into its place."""
        target, source = store.operands
        if source.type.shape != target.type.shape or self._is_window(source):
            return False
        is_shared = len(self._analysis.windows.users[source]) > 1
        is_in_memory = is_shared or not isinstance(source.op, Pointwise | Gather)
        return is_in_memory and _is_large(source.type) and self._has_long_runs(source.type)

    def _has_long_runs(self, source: Array) -> bool:
        """Whether most vectors lie wholly inside it, and side by side."""
        order = dense_order(self._array.type)
        if order is None or source.dtype.kind not in "fiu":
            return False
        axis = order[-1]
        is_cut = source.shape[axis] != self._array.type.shape[axis]
        if is_cut and source.dtype.itemsize < 4:
            return False  # few processors can load a part of such a vector
        return source.known_strides[axis] == 1 and not at_most(source.shape[axis], _SHORT_ROW)

    def _lasts(self, copy: Node, later: list[Node]) -> bool:
        """Whether its source and its target stay equal through these nodes."""
        target, source = copy.operands
        return not any(node.region or node.op.is_ordered for node in later) and not any(
            self._analysis.boxes.may_overlap(array, kept)
            for node in later
            for array in written_by(node)
            for kept in (target, source)
        )

    def _replace(self, copies: list[Node], first_readers: dict[Value, Node]) -> None:
        rest = {store.operands[1] for store in self._stores if store not in copies}
        is_uniform = len(rest) <= 1 and not any(value.type.shape for value in rest)
        overlays: dict[Value, Value] = {}
        nodes: list[Node] = []
        builder = Builder(nodes)
        for node in self._region.nodes:
            builder.location = node.location
            for window in (w for w, reader in first_readers.items() if reader is node):
                shown = window
                if is_uniform:
                    shown = next(iter(rest), None) or builder.constant(window.type.dtype.type(0))
                for copy in copies:
                    shown = self._overlaid(builder, copy, window, shown)
                overlays[window] = shown
            if node in self._readers:
                node.operands = [overlays.get(operand, operand) for operand in node.operands]
            if node not in copies:
                nodes.append(node)
        self._region.nodes = nodes

    def _overlaid(self, builder: Builder, copy: Node, window: Value, below: Value) -> Value:
        target, source = copy.operands
        boxes, shape = self._analysis.boxes, window.type.shape
        corners = zip(boxes.of(window).spans, boxes.of(target).spans, strict=True)
        starts = [read.low - written.low for read, written in corners]
        overlay = builder.one(Overlay(), source, below, *map(builder.size, (*starts, *shape)))
        return laid_out(overlay, dense_strides(shape, dense_order(self._array.type)))


def _is_large(array: Array) -> bool:
    return array.ndim > 0 and not at_most(array.size * array.dtype.itemsize, _SMALL_BYTES)
