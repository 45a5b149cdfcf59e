"""Regions as `If` and `Loop`.

A jump may leave several levels and a subgraph only one, so each subgraph gives a tag for where it
was heading, and the values for every place that it may have been heading to.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dy2st.export.errors import refusal
from dy2st.export.onnx.graph import BOOL, INT64, Inexpressible, Scope, Tensor
from dy2st.export.onnx.hazards import buffer_of, is_view
from dy2st.export.onnx.lowering import lower
from dy2st.export.onnx.objects import Objects, is_on_objects
from dy2st.export.onnx.state import CHECKS, State
from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import Block, Exit, If, Jump, Loop
from dy2st_ops.records import record
from dy2st_runtime.passes.aliases import written_by

Target = Node | None  # None is the end of the program


@record(slots=False)
class _Leaving:
    tag: Tensor
    values: dict[Target, list[Tensor]]

    def without(self, target: Target) -> _Leaving:
        return _Leaving(
            self.tag, {t: values for t, values in self.values.items() if t is not target}
        )


class Walk:
    def __init__(self, program: Program, state: State, outputs: Callable[[Node], list[Tensor]]):
        """`outputs` gives the graph's outputs at an exit."""
        self._program = program
        self._state = state
        self._graph = state.graph
        self._outputs = outputs
        self._objects = Objects(program)
        self._tags: dict[Target, int] = {}

    def outputs(self) -> list[Tensor]:
        return self._nodes(self._program.body.nodes).values[None]

    def _nodes(self, nodes: Sequence[Node]) -> _Leaving:
        for position, node in enumerate(nodes):
            try:
                if leaving := self._node(node, nodes, position + 1):
                    return leaving
            except Inexpressible as error:
                places = (n.location for n in (node, *nodes[position:], *reversed(nodes)))
                raise refusal(
                    next(filter(None, places), None), error.cause, error.way_out
                ) from None
        raise AssertionError("a region has no terminator")

    def _node(self, node: Node, nodes: Sequence[Node], following: int) -> _Leaving | None:
        """None if the walk goes on with the next node."""
        state, inner = self._state, node.region.nodes if node.region else []

        def rest() -> _Leaving:
            return self._nodes(nodes[following:])

        match node.op:
            case Jump():
                return self._going_to(node.target, [*map(state.read, node.operands)])
            case Exit():
                return self._going_to(None, self._outputs(node))
            case Loop():
                return self._loop(node, inner)
            case If(when):
                arms = [lambda: self._nodes(inner), rest]
                return self._branch(state.read(*node.operands), arms if when else arms[::-1])
            case Block():
                leaving = self._nodes(inner)
                if node not in leaving.values:
                    return leaving
                state.define(node.results, leaving.values[node], node.horizon)
                if len(leaving.values) > 1:
                    has_arrived = leaving.tag.equals(self._tag(node))
                    return self._branch(has_arrived, [rest, lambda: leaving.without(node)])
            case _ if is_view(node):
                state.read(node.result)  # it is refused here, or made once for all its readers
            case _:
                rule = self._objects.lower if is_on_objects(node) else lower
                state.define(node.results, rule(state, node), node.horizon)
        return None

    def _tag(self, target: Target) -> Tensor:
        return self._graph.constant(self._tags.setdefault(target, len(self._tags)), INT64)

    def _going_to(self, target: Target, values: list[Tensor]) -> _Leaving:
        return _Leaving(self._tag(target), {target: values})

    def _branch(self, condition: Tensor, arms: Sequence[Callable[[], _Leaving]]) -> _Leaving:
        graph, state, before = self._graph, self._state, self._state.tensors
        built = []
        for arm in arms:
            state.tensors = dict(before)
            with graph.inside(scope := graph.new_scope()):
                built.append((scope, arm(), state.tensors))
        state.tensors = before
        changed = [v for v in before if any(after[v] is not before[v] for *_, after in built)]
        likes = {t: values for _, leaving, _ in built for t, values in leaving.values.items()}
        given = [
            [*(after[buffer] for buffer in changed), *self._flat(scope, leaving, likes)]
            for scope, leaving, after in built
        ]
        if_true, if_false = (graph.subgraph(b[0], [], g) for b, g in zip(built, given, strict=True))
        results = graph.node("If", [condition], given[0], then_branch=if_true, else_branch=if_false)
        return self._arrived(changed, likes, results)

    def _loop(self, node: Node, body: Sequence[Node]) -> _Leaving:
        """The loop carries its parameters, the buffers that it writes, and what it leaves with."""
        graph, state, before = self._graph, self._state, self._state.tensors
        assert node.region is not None
        written = (
            buffer_of(target) for inner in node.region.walk() for target in written_by(inner)
        )
        changed = [buffer for buffer in dict.fromkeys([CHECKS, *written]) if buffer in before]
        first = [*map(state.read, node.operands), *(before[buffer] for buffer in changed)]
        carried, count = [*map(graph.fresh, first)], len(node.operands)
        state.tensors = before | dict(zip(changed, carried[count:], strict=True))
        state.define(node.receivers, carried[:count], node.horizon)
        with graph.inside(scope := graph.new_scope()):
            leaving = self._nodes(body)
            goes_on = leaving.tag.equals(self._tag(node))
        likes = leaving.without(node).values
        if not likes:
            raise Inexpressible("a loop that never ends")
        left = self._flat(scope, leaving, likes)
        again = [
            *leaving.values.get(node, carried[:count]),
            *map(state.tensors.__getitem__, changed),
        ]
        state.tensors = before
        inputs = [graph.tensor(INT64, 0), graph.tensor(BOOL, 0), *carried, *map(graph.fresh, left)]
        trip = graph.subgraph(scope, inputs, [goes_on, *again, *left])
        first += map(graph.placeholder, left)
        results = graph.node("Loop", [None, graph.constant(True), *first], first, body=trip)
        return self._arrived(changed, likes, results[count:])

    def _flat(
        self, scope: Scope, leaving: _Leaving, likes: dict[Target, list[Tensor]]
    ) -> list[Tensor]:
        flat = [leaving.tag]
        with self._graph.inside(scope):
            for target, values in likes.items():
                flat += leaving.values.get(target) or map(self._graph.placeholder, values)
        return flat

    def _arrived(
        self, changed: Sequence[Value], likes: dict[Target, list[Tensor]], results: Sequence[Tensor]
    ) -> _Leaving:
        """The reverse of `_flat`, behind the new versions of the buffers."""
        rest = iter(results)
        self._state.tensors.update({buffer: next(rest) for buffer in changed})
        tag = next(rest)
        return _Leaving(tag, {t: [next(rest) for _ in values] for t, values in likes.items()})
