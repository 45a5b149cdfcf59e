"""Follows a span's control flow backwards, and puts the code for that in the place of its pull.

A branch is undone by a branch on the same condition, and a loop by a loop of as many trips. Where
a jump arrived, the cotangents of what it passed wait in variables until that jump is undone.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dy2st.autodiff.reverse.activity import Activity
from dy2st.autodiff.reverse.code import Code, is_array
from dy2st.autodiff.reverse.cotangents import Cotangents, variable_for
from dy2st.autodiff.reverse.memory import Memory
from dy2st.autodiff.reverse.recall import Recall
from dy2st.autodiff.reverse.scopes import Scopes
from dy2st.autodiff.reverse.shadows import Shadows
from dy2st.autodiff.reverse.sparse import SparseGradients
from dy2st.autodiff.reverse.steps import Steps
from dy2st.autodiff.reverse.structure import Span
from dy2st.autodiff.reverse.tape import Additions, Tape
from dy2st.autodiff.reverse.variables import Forward, Variable
from dy2st.numpy_api.traced import wrap
from dy2st_ops.ir import Node, Region, Value
from dy2st_ops.library.control import Block, If, Jump, Loop
from dy2st_ops.library.elementwise import Copy
from dy2st_ops.library.stretching import ReduceAs
from dy2st_ops.passing import passed_by
from dy2st_ops.relations import equal
from dy2st_ops.types import Number


class Sweep:
    def __init__(self, span: Span, memory: Memory) -> None:
        self._span = span
        self._activity = activity = Activity(span, memory)
        self._additions = additions = Additions(span)
        self._scopes = scopes = Scopes(span.pull.location)
        self._tape = Tape(span, additions)
        self._recall = recall = Recall(span, memory, scopes, additions, self._tape)
        shadows = Shadows(span, memory, activity, additions)
        self._cotangents = Cotangents(span, activity, shadows, recall, scopes)
        unchanged = (v for v in span.sparse if not memory.is_overwritten(v, span.entrance, span))
        self._sparse = SparseGradients(set(unchanged), scopes)
        self._steps = Steps(span, activity, shadows, recall, scopes, self._cotangents, self._sparse)
        self._waiting: dict[Value, Variable] = {}

    def expand(self) -> None:
        """This leaves variables in the program."""
        span, code = self._span, self._scopes.code
        self._steps.distribute(span.pull, span.outputs, lambda _: [*map(wrap, span.seeds)])
        self._sequence(span.spine)
        code.location = span.pull.location
        gradients = []
        for watched in span.inputs:
            if watched in span.sparse:
                gradients += self._sparse.joined(watched, self._cotangents.take(watched))
            else:
                gradients.append(self._gradient(watched))
        self._tape.finish()
        self._additions.before(span.pull).nodes += code.nodes
        span.pull.op, span.pull.operands = Forward(), gradients
        self._additions.insert()

    def _gradient(self, watched: Value) -> Value:
        """An array of its own, whose shape is proved or else checked to be that of its input."""
        code, grad = self._scopes.code, self._cotangents.take_or_zeros(watched)
        shape = watched.type.shape
        if not shape:
            return (
                code.filled(code.empty(watched.type.dtype, ()), grad) if is_array(watched) else grad
            )
        for size, wanted in zip(grad.type.shape, shape, strict=True):
            code.require(equal(size, wanted, "a gradient has another shape than its input"))
        if grad.type.shape == shape:
            return code.one(Copy("C"), grad)
        return code.one(ReduceAs(), grad, *map(code.size, shape))

    def _sequence(self, nodes: Sequence[Node]) -> None:
        """Undo the nodes of a region from one of them on."""
        forks = (i for i, node in enumerate(nodes) if self._is_fork(node))
        count = next(forks, len(nodes))
        self._scopes.own(nodes[: count + 1])
        if count < len(nodes):
            self._fork(nodes[count], nodes[count + 1 :])
        for node in reversed(nodes[:count]):
            if node in self._span and self._activity.involves(node):
                self._node(node)

    def _is_fork(self, node: Node) -> bool:
        return isinstance(node.op, If | Block) and bool(self._span.targets(node))

    def _node(self, node: Node) -> None:
        match node.op:
            case Block() if node.region:
                self._wait(node.results)
                self._sequence(node.region.nodes)
            case Loop():
                self._loop(node)
            case Jump():
                self._jump(node)
            case _:
                self._steps.undo(node)

    def _fork(self, node: Node, rest: Sequence[Node]) -> None:
        """The forward code may have left through `node`, without running the `rest`."""
        assert node.region is not None
        inner = node.region.nodes
        if not any(map(self._span.targets, rest)):
            self._sequence(inner)
        elif isinstance(node.op, If):
            arms = (lambda: self._sequence(inner)), (lambda: self._sequence(rest))
            self._branch(
                lambda: self._recall.value(*node.operands), *arms[:: 1 if node.op.when else -1]
            )
        else:

            def undo_rest() -> None:
                self._sequence(rest)
                self._wait(node.results)

            self._branch(lambda: self._was_passed(node), undo_rest, lambda: None)
            self._sequence(inner)

    def _branch(self, condition: Callable[[], Value], *undo_arms: Callable[[], None]) -> None:
        arms = []
        for undo in undo_arms:
            self._scopes.enter()
            undo()
            arms.append(self._scopes.leave())
        merged = self._cotangents.merge(arms)
        if any(arm.code.nodes for arm in arms):
            code = self._scopes.code
            code.branch(condition(), arms[0].code, arms[1].code)
            for value, variable in merged.items():
                self._cotangents.add(value, code.read(variable))

    def _was_passed(self, block: Node) -> Value:
        slot = self._tape.slot(Number(bool), block)
        for site, answer in (block, False), (self._span.structure.following[block], True):
            code = self._additions.before(site)
            slot.write(code, code.constant(answer))
        return slot.read(self._scopes.code, Number(bool))

    def _loop(self, loop: Node) -> None:
        assert loop.region is not None
        code, trips = self._scopes.code, self._tape.trips[loop]
        carried = [pair for pair in passed_by(loop) if self._is_passed_by_value(pair[1])]
        for first, parameter in carried:
            self._waiting[parameter] = variable_for(parameter)
            if first.type.shape:  # nothing reads it, but it shows which shape to expect
                unset = code.empty(first.type.dtype, self._recall.shape(first))
                code.assign(self._waiting[parameter], unset)
        earlier_trips = 0
        if self._span.loops(loop):
            count = self._additions.before(loop).read(trips.count)
            earlier_trips = self._recall.added(count, loop).type.size

        self._scopes.enter()
        body = self._scopes.code
        self._sequence(loop.region.nodes)
        for _, parameter in carried:
            grad = self._cotangents.take_or_zeros(parameter)
            body.assign(self._waiting[parameter], body.dense(grad))
        self._cotangents.settle()
        goes_on = body.is_less(earlier_trips, trips.retreat(body))
        self._scopes.leave()
        undoing, header = Node(Loop(), [], region=Region(), location=loop.location), Code()
        trips.turn_back(header, undoing, self._recall.size)
        code.repeat(undoing, [*header.nodes, *body.nodes], goes_on)
        self._jump(loop)

    def _wait(self, receivers: Sequence[Value]) -> None:
        code = self._scopes.code
        for receiver in filter(self._is_passed_by_value, receivers):
            if grad := self._cotangents.take(receiver):
                self._waiting[receiver] = variable_for(receiver)
                code.assign(self._waiting[receiver], code.dense(grad))

    def _jump(self, node: Node) -> None:
        for operand, receiver in passed_by(node):
            if receiver in self._waiting:
                self._cotangents.add(operand, self._scopes.code.read(self._waiting[receiver]))

    def _is_passed_by_value(self, receiver: Value) -> bool:
        return receiver in self._activity and receiver not in self._activity.by_reference
