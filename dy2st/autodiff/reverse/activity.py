"""Which values need a cotangent, and which of them have it in memory that mirrors their own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from dy2st.autodiff.markers import CustomGradient, SparseRows, StopGradient
from dy2st.autodiff.reverse.memory import Groups, Memory, arrays_written_by, shared_by
from dy2st.autodiff.reverse.structure import Span
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.memory import EmptyLike
from dy2st_ops.library.views import BroadcastTo, Reshape
from dy2st_ops.passing import passed_by
from dy2st_ops.types import Object
from dy2st_runtime.passes.aliases import written_by


def carries_gradient(value: Value) -> bool:
    return isinstance(value.type, Object) or value.type.dtype.kind in "fc"


class Activity:
    """A value is active if it depends on an input, and an output depends on it.

    A view shares the cotangent of its *root*. Roots that are known to be the same memory only at
    run time are *mirrored*: the forward code makes their shadows, and passes them on alike.
    """

    def __init__(self, span: Span, memory: Memory) -> None:
        self._span = span
        self._memory = memory
        self._roots: dict[Value, Value] = {}
        self._mirrors = Groups()
        self._mirrored_views: list[Value] = []
        self.by_reference: set[Value] = set()  # the receivers and reshapes that alias their source
        for node in span.nodes:
            self._link(node)
        self._with_views = set(map(self._cell, self._mirrored_views))
        users: dict[Value, list[Value]] = defaultdict(list)
        sources: dict[Value, list[Value]] = defaultdict(list)
        for node in span.nodes:
            for flow in self._flows(node):
                if all(map(carries_gradient, flow)):
                    source, user = map(self._cell, flow)
                    users[source].append(user)
                    sources[user].append(source)
        varied = _reachable(map(self._cell, span.inputs), users)
        self._active = varied & _reachable(map(self._cell, span.outputs), sources)

    def __contains__(self, value: Value) -> bool:
        return self._cell(value) in self._active

    def involves(self, node: Node) -> bool:
        """Whether undoing a node, or one inside it, has anything to do."""
        touched = [*node.results, *written_by(node), *(to for _, to in passed_by(node))]
        inner = node.region.nodes if node.region else ()
        return any(value in self for value in touched) or any(map(self.involves, inner))

    def root(self, value: Value) -> Value:
        if value not in self._roots:
            node = value.node
            if node and _has_a_shadow_view(node):
                self._roots[value] = self.root(node.operands[0])
            else:
                self._roots[value] = value
        return self._roots[value]

    def is_mirrored(self, value: Value) -> bool:
        return isinstance(value.type, Object) or self.root(value) in self._mirrors

    def is_dense(self, value: Value) -> bool:
        """Whether it is mirrored with whole arrays only, whose shadows can be in C order."""
        return self._cell(value) not in self._with_views

    def _join(self, values: Sequence[Value]) -> None:
        self._mirrors.join(map(self.root, values))
        self._mirrored_views += (value for value in values if value.op and value.op.is_view)

    def _cell(self, value: Value) -> Value:
        return self._mirrors[self.root(value)]

    def _link(self, node: Node) -> None:
        for operand, receiver in passed_by(node):
            is_object = isinstance(receiver.type, Object)
            if is_object or self._memory.is_overwritten(operand, node, self._span):
                self._link_receiver(receiver)
        shared = shared_by(node)
        if any(isinstance(value.type, Object) for value in shared):
            self._join(shared)
        elif shared and any(self._is_seen_written(shared[0], view) for view in node.results):
            self.by_reference.update(node.results)
            self._join(shared)

    def _is_seen_written(self, source: Value, view: Value) -> bool:
        return self.root(view) is view and self._memory.is_written_while_seen(source, view)

    def _link_receiver(self, receiver: Value) -> None:
        structure = self._span.structure
        if receiver not in self.by_reference:
            self.by_reference.add(receiver)
            for jump in structure.arrivals[structure.label[receiver]]:
                [operand] = [value for value, to in passed_by(jump) if to is receiver]
                self._join([operand, receiver])

    def _flows(self, node: Node) -> Iterator[tuple[Value, Value]]:
        yield from passed_by(node)
        sources = node.operands
        match node.op:
            case StopGradient() | EmptyLike():
                sources = []
            case SparseRows():
                sources = sources[1:2]
            case CustomGradient(outputs, inputs):
                sources = sources[outputs : outputs + inputs]
        targets = [*node.results, *arrays_written_by(node)]
        if not node.op.is_ordered:
            targets += written_by(node)
        yield from ((source, target) for source in sources for target in targets)


def _has_a_shadow_view(node: Node) -> bool:
    """A reshape may be a copy, and nothing can be added to an element that is repeated."""
    if isinstance(node.op, BroadcastTo):
        return bool(node.result.type.shape == node.operands[0].type.shape)
    return node.op.is_view and not isinstance(node.op, Reshape)


def _reachable(starts: Iterable[Value], edges: dict[Value, list[Value]]) -> set[Value]:
    found, pending = set(), list(starts)
    while pending:
        value = pending.pop()
        if value not in found:
            found.add(value)
            pending += edges[value]
    return found
