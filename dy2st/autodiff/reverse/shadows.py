"""The shadows that the forward code makes, for memory whose identity only a run can tell.

A list's shadow is a list of its items' shadows, in which a number has an array without axes.
"""

from __future__ import annotations

import itertools
import operator
from dataclasses import replace
from typing import Any

from dy2st.autodiff.errors import refusal
from dy2st.autodiff.reverse.activity import Activity
from dy2st.autodiff.reverse.code import Code, is_array
from dy2st.autodiff.reverse.memory import Memory, shared_by
from dy2st.autodiff.reverse.structure import Span
from dy2st.autodiff.reverse.tape import Additions
from dy2st.autodiff.reverse.variables import Forward, Variable
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.control import Block, Check, Checkpoint
from dy2st_ops.library.host import Append, Effect, Host, Pack
from dy2st_ops.library.memory import EmptyLike
from dy2st_ops.library.numbers import Arithmetic, Constant
from dy2st_ops.library.views import Reshape
from dy2st_ops.passing import passed_by
from dy2st_ops.types import Array, Number, Object, Type
from dy2st_runtime.passes.aliases import root_of
from dy2st_runtime.passes.vector_copies import READS_ITS_WRITES, may_show_overlap
from dy2st_runtime.shadows import are_apart, cells_like, reads_before_writing, same_cells

# What rearranges lists, and which of its operands is an item.
_LIST_FUNCTIONS: dict[Any, int | None] = {
    **dict.fromkeys([operator.getitem, operator.delitem, operator.add, operator.mul]),
    **dict.fromkeys([list, list.pop, list.copy, list.reverse, list.clear, list.extend]),
    **dict.fromkeys([operator.setitem, list.insert], -1),
}


def rearranges_lists(node: Node) -> bool:
    if isinstance(node.op, Host):
        is_listed = node.op.function in _LIST_FUNCTIONS
        return is_listed and any(isinstance(type_, Object) for type_ in node.operand_types)
    return isinstance(node.op, Pack | Append)


def _shadow_type(type_: Type) -> Type:
    return type_ if isinstance(type_, Object) else Array(type_.dtype, type_.shape)


class Shadows:
    def __init__(
        self, span: Span, memory: Memory, activity: Activity, additions: Additions
    ) -> None:
        self._span = span
        self._activity = activity
        self._additions = additions
        self._shadows: dict[Value, Value] = {}
        self._passed: dict[Value, Variable] = {}
        self.cells: dict[Node, list[tuple[Value, Value]]] = {}  # numbers that a list was given
        self.is_copy: dict[Node, Value] = {}  # of a reshape
        for node in span.nodes:
            self._pass_on(node)
            if may_show_overlap(node) and node.operands[0] in activity:
                self._check_store(node, memory)
            if rearranges_lists(node):
                if any(map(self._is_shadowed, shared_by(node) or node.operands)):
                    self._mirror(node)
            elif any(v in activity.by_reference and v in activity for v in node.results):
                self._alias(node)
        self._keep_apart(memory)

    def of(self, value: Value) -> Value:
        """It is made in front of the value's site."""
        if value not in self._shadows:
            self._shadows[value] = self._made(value, self._additions.before(self._span.site(value)))
        return self._shadows[value]

    def cells_in_front(self, items: Value, node: Node) -> Value:
        """The shadows of what a list holds in front of a node."""
        shadow, code = self.of(items), self._additions.before(node)
        return code.call(same_cells, shadow, returns=[Object()], effect=Effect.SHARES)[0]

    def _is_shadowed(self, value: Value) -> bool:
        return value in self._activity and self._activity.is_mirrored(value)

    def _made(self, value: Value, code: Code) -> Value:
        node = value.node
        if value in self._passed:
            return _retyped(code, code.read(self._passed[value]), value)
        if node and self._activity.root(value) is not value:
            return code.shadow_view(node.op, self.of(node.operands[0]), *node.operands[1:])
        if isinstance(value.type, Object):
            if isinstance(value.op, Constant):
                return value
            return code.call(cells_like, value, returns=[Object()])[0]
        if not value.type.shape or self._activity.is_dense(value):
            return code.cleared(code.empty(value.type.dtype, value.type.shape))
        sizes = map(code.size, value.type.shape)
        return code.cleared(code.one(EmptyLike(value.type.dtype), value, *sizes))

    def _pass_on(self, node: Node) -> None:
        for operand, receiver in passed_by(node):
            if receiver in self._activity.by_reference and receiver in self._activity:
                variable = self._passed.setdefault(receiver, Variable(_shadow_type(receiver.type)))
                self._additions.before(node).assign(variable, self.of(operand))
                self.of(receiver)  # it is read on arrival, before a next jump assigns it

    def _mirror(self, node: Node) -> None:
        code, op = self._additions.before(node), node.op
        items = node.operands
        if isinstance(op, Host):
            position = _LIST_FUNCTIONS[op.function]
            items = [] if position is None else [items[position]]
            effect = Effect.SHARES if op.effect is Effect.NONE else op.effect
            op = replace(op, results=tuple(map(_shadow_type, op.results)), effect=effect)
        operands = []
        for position, operand in enumerate(node.operands, start=-len(node.operands)):
            if is_array(operand) or isinstance(operand.type, Object):
                operands.append(self.of(operand))
            elif operand in items and (position == -1 or not isinstance(op, Host)):
                operands.append(code.cleared(code.empty(operand.type.dtype, ())))
                self.cells.setdefault(node, []).append((operand, operands[-1]))
            else:
                operands.append(operand)
        after = self._additions.before(self._span.structure.following[node])
        for result, shadow in zip(node.results, after.emit(op, *operands), strict=True):
            self._shadows[result] = _retyped(after, shadow, result)

    def _keep_apart(self, memory: Memory) -> None:
        """Arrays from outside have a shadow each, so one that is written may overlap no other."""
        span, code = self._span, self._additions.before(self._span.entrance)
        used = (
            value
            for node in span.nodes
            if not isinstance(node.op, Checkpoint)
            for value in node.operands
        )
        roots = dict.fromkeys(map(self._activity.root, filter(is_array, used)))
        for pair in itertools.combinations(filter(span.is_older, roots), 2):
            if any(root in self._activity for root in pair) and memory.may_alias(*pair):
                [is_apart] = code.call(are_apart, *pair, returns=[Number(bool)])
                code.emit(
                    Check(ValueError, "a function writes an array that overlaps another"), is_apart
                )

    def _check_store(self, node: Node, memory: Memory) -> None:
        """Its reverse counts on all being read first."""
        roots = [*map(root_of, node.operands)]
        are_kept_apart = roots[0] is not roots[1] and all(map(self._span.is_older, roots))
        if are_kept_apart or not memory.may_alias(*node.operands):
            return
        code = self._additions.before(node)
        [is_plain] = code.call(reads_before_writing, *node.operands, returns=[Number(bool)])
        code.emit(Check(ValueError, READS_ITS_WRITES), is_plain)

    def _alias(self, node: Node) -> None:
        """A shadow in the layout of its array gives a view, or a copy, just when that does."""
        if isinstance(node.op, Block):
            return
        if not isinstance(node.op, Reshape):
            cause = "an array is written while this view of it is in use"
            raise refusal(node, cause, "copy the view")
        source, *sizes = node.operands
        shadow = self.of(source)
        code = self._additions.before(self._span.site(node.result))
        reshaped = self._shadows[node.result] = code.one(node.op, shadow, *sizes)
        [is_copy] = code.call(are_apart, source, node.result, returns=[Number(bool)])
        [self.is_copy[node]] = code.call(are_apart, shadow, reshaped, returns=[Number(bool)])
        agrees = code.one(Arithmetic("eq"), is_copy, self.is_copy[node])
        code.emit(Check(ValueError, "an array with gaps is reshaped and written"), agrees)


def _retyped(code: Code, shadow: Value, value: Value) -> Value:
    """A shadow has the sizes of its value, and the tape knows only those."""
    node = Node(Forward(), [shadow], location=code.location)
    node.results = [Value(_shadow_type(value.type), node)]
    code.nodes.append(node)
    return node.result
