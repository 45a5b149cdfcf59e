"""Undoes one op: hands the cotangents of what it made or wrote to what it read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dy2st.autodiff.errors import refusal
from dy2st.autodiff.markers import CustomGradient, Outlined, SparseRows
from dy2st.autodiff.reverse.activity import Activity
from dy2st.autodiff.reverse.cotangents import Cotangents
from dy2st.autodiff.reverse.draft import Draft, conjugated, fitted, stand_in
from dy2st.autodiff.reverse.memory import arrays_written_by
from dy2st.autodiff.reverse.recall import Recall
from dy2st.autodiff.reverse.scopes import Scopes
from dy2st.autodiff.reverse.shadows import Shadows, rearranges_lists
from dy2st.autodiff.reverse.sparse import SparseGradients
from dy2st.autodiff.reverse.structure import Span
from dy2st.autodiff.reverse.tape import Holding
from dy2st.autodiff.rules import gradients_of
from dy2st.autodiff.rules.selections import JOINERS
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.traced import apply, from_size, wrap
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.elementwise import Iota, Select, broadcast_shapes
from dy2st_ops.library.host import Effect, Host, Operand
from dy2st_ops.library.indexing import Gather, Scatter
from dy2st_ops.library.memory import Empty, EmptyLike, Load, Store, StoreElement
from dy2st_ops.library.numbers import ToScalar
from dy2st_ops.library.views import Reshape
from dy2st_ops.sizes import product_of
from dy2st_ops.types import Array, Object
from dy2st_runtime.passes.aliases import is_memory, written_by
from dy2st_runtime.passes.rewriter import Rewriter
from dy2st_runtime.shadows import add_to_items


class Steps:
    def __init__(
        self,
        span: Span,
        activity: Activity,
        shadows: Shadows,
        recall: Recall,
        scopes: Scopes,
        cotangents: Cotangents,
        sparse: SparseGradients,
    ) -> None:
        self._span = span
        self._activity = activity
        self._shadows = shadows
        self._recall = recall
        self._scopes = scopes
        self._cotangents = cotangents
        self._sparse = sparse

    def undo(self, node: Node) -> None:
        if node.op.is_view and self._activity.root(node.result) is not node.result:
            return
        self._scopes.code.location = node.location
        match node.op:
            case EmptyLike():
                pass
            case Load():
                self._load(node)
            case StoreElement():
                self._store_element(node)
            case Store():
                self._store(node)
            case Gather():
                self._gather(node)
            case Scatter(combine):
                self._scatter(node, combine)
            case SparseRows():
                self._sparse_rows(node)
            case CustomGradient(outputs, inputs, rule) if rule:
                self._custom(node, node.operands[outputs : outputs + inputs], rule)
            case Host(join) as op if join in JOINERS and node.operand_types[:1] == [Object()]:
                self._join(node, op)
            case Host(np.ndarray.tolist) if node.operands[0].type.shape:
                self._to_list(node)
            case _ if rearranges_lists(node):
                self._list(node)
            case Reshape() if node in self._shadows.is_copy:
                self._reshape(node)
            case _:
                self._compute(node)

    def _load(self, node: Node) -> None:
        if grad := self._cotangents.take(node.result):
            self._add_to_element(node.operands[0], node.operands[1:], grad)

    def _add_to_element(self, array: Value, positions: Sequence[Value], grad: Value) -> None:
        if not positions:
            self._cotangents.add(array, grad)
        elif array in self._activity:
            code, shadow = self._scopes.code, self._cotangents.shadow(array)
            place = [*map(self._recall.value, positions)]
            code.emit(
                StoreElement(), shadow, code.add(code.one(Load(), shadow, *place), grad), *place
            )

    def _store_element(self, node: Node) -> None:
        array, value, *positions = node.operands
        if not positions:
            self._store(node)
            return
        code, shadow = self._scopes.code, self._cotangents.shadow(array)
        place = [*map(self._recall.value, positions)]
        grad = code.one(Load(), shadow, *place)
        code.emit(StoreElement(), shadow, code.zero(array.type.dtype), *place)
        self._cotangents.add(value, grad)

    def _store(self, node: Node) -> None:
        target, value = node.operands
        if grad := self._cotangents.take_overwritten(target):
            self.distribute(node, [value], lambda draft: [draft.cotangent(grad, target)])

    def _gather(self, node: Node) -> None:
        array, *indices = node.operands
        if grad := self._cotangents.take(node.result):
            places = [self._recall.at(index, node) for index in indices]
            self._scopes.code.emit(Scatter(np.add), self._cotangents.shadow(array), grad, *places)

    def _sparse_rows(self, node: Node) -> None:
        _, table, positions = node.operands
        if grad := self._cotangents.take(node.result):
            code, places = self._scopes.code, self._recall.at(positions, node)
            count = code.size(self._recall.size(positions.type.size))
            places = code.one(Reshape(), places, count)
            rows = code.one(Reshape(), grad, count, *map(code.size, self._recall.shape(table)[1:]))
            if table in self._sparse.tables:
                self._sparse.add(table, (places, rows))
            else:
                code.emit(Scatter(np.add), self._cotangents.shadow(table), rows, places)

    def _custom(self, node: Node, inputs: Sequence[Value], rule: Outlined) -> None:
        code, seeds = self._scopes.code, []
        for result in node.results:
            seed = self._cotangents.take_or_zeros(result)
            if is_memory(result):  # the rule may write it
                seed = code.filled(code.empty(result.type.dtype, self._recall.shape(result)), seed)
            seeds.append(seed)
        known = [self._recall.at(v, node) for v in node.operands[len(seeds) + len(inputs) :]]
        replay = Rewriter()
        replay.builder = code
        replay.bind(rule.sizes, known[: len(rule.sizes)], horizon=0)
        given = [*seeds, *known[len(rule.sizes) :]]
        replay.values.update(zip([*rule.cotangents, *rule.residuals], given, strict=True))
        replay.region(rule.body)
        gradients = [replay.values[gradient] for gradient in rule.gradients]
        gradients = [code.copied(value) if is_memory(value) else value for value in gradients]
        self.distribute(node, inputs, lambda draft: [*map(draft.cotangent, gradients, inputs)])

    def _to_list(self, node: Node) -> None:
        [array], site = node.operands, self._span.site(node.result)
        cells = self._recall.added(self._shadows.cells_in_front(node.result, site), site)
        dtype = np.promote_types(array.type.dtype, float)
        flat = Array(dtype, (self._recall.size(array.type.size),))
        [grad] = self._scopes.code.call(np.ravel, cells, returns=[flat])
        given = Array(dtype, (array.type.size,))
        self.distribute(node, [array], lambda d: [d.given(grad, given).reshape(wrap(array).shape)])

    def _join(self, node: Node, op: Host) -> None:
        if grad := self._cotangents.take(node.result):
            cells = self._recall.added(self._shadows.cells_in_front(node.operands[0], node), node)
            axis = {name: value for name, value in op.keywords.items() if name == "axis"}
            arguments = Operand(0), Operand(1), op.function, axis
            adding = Host(add_to_items, arguments, {}, (), Effect.WRITES_FIRST)
            self._scopes.code.emit(adding, cells, grad)

    def _scatter(self, node: Node, combine: np.ufunc | None) -> None:
        array, value, *indices = node.operands
        if combine not in (None, np.add, np.subtract):
            raise refusal(node, f"`{combine.__name__}.at` has no gradient")
        memory = self._cotangents.shadow(array)

        def rule(draft: Draft) -> Sequence[Any]:
            shadow = draft.shadow(memory, Array(array.type.dtype, array.type.shape))
            grad = apply(Gather(), shadow, *map(wrap, indices))
            if combine is not None:
                return [grad if combine is np.add else -grad]
            apply(Scatter(None), shadow, grad.dtype.type(0), *map(wrap, indices))
            return [np.where(_is_last_of_its_place(array, indices), grad, 0)]

        self.distribute(node, [value], rule)

    def _list(self, node: Node) -> None:
        code = self._scopes.code
        for result in node.results:
            if not is_memory(result) and (grad := self._cotangents.take(result)):
                code.add_into(self._cotangents.mirror(result), grad)
        for item, cell in self._shadows.cells.get(node, ()):
            if item in self._activity:
                recalled = self._recall.added(cell, node, Holding.REFERENCE)
                self._cotangents.add(item, code.operand(recalled))

    def _reshape(self, node: Node) -> None:
        """If it gave a view, the shadows are one already."""
        source, result = node.operands[0], node.result
        code, shadow = self._scopes.code, self._cotangents.shadow(result)
        is_copy = self._recall.added(self._shadows.is_copy[node], self._span.site(result))
        grad = code.one(Reshape(), shadow, *map(code.size, self._recall.shape(source)))
        condition = code.one(ToScalar(np.dtype(bool)), is_copy)
        zero = code.zero(source.type.dtype)
        self._cotangents.add(source, code.one(Select(), condition, code.operand(grad), zero))

    def _compute(self, node: Node) -> None:
        if not any(operand in self._activity for operand in node.operands):
            return
        if any(value in self._activity for value in _unexplained(node)):
            raise refusal(node, f"{_name_of(node)} has no gradient")
        grads = [*map(self._cotangents.take, node.results)]
        if not any(grads):
            return

        def rule(draft: Draft) -> Sequence[Any]:
            pairs = zip(grads, node.results, strict=True)
            seeds = [conjugated(draft.cotangent(g, result)) if g else None for g, result in pairs]
            results = [*map(stand_in, node.results)]
            grad, result = (x[0] if len(x) == 1 else tuple(x) for x in (seeds, results))
            gradients = gradients_of(node.op, grad, result, [*map(stand_in, node.operands)])
            return [*map(conjugated, gradients)]

        self.distribute(node, node.operands, rule)

    def distribute(
        self, node: Node, values: Sequence[Value], rule: Callable[[Draft], Sequence[Any]]
    ) -> None:
        """`rule` gives the gradients of the leading `values`: 0 for zero, None for unknown."""
        draft = Draft(node, self._recall)
        receivers, wanted = [], []
        try:
            with draft.running():
                for value, gradient in zip(values, rule(draft), strict=False):
                    if value in self._activity and type(gradient) is not int:
                        if gradient is None:
                            raise Unsupported("not by this argument")
                        receivers.append(value)
                        wanted.append(fitted(gradient, value))
        except Unsupported as reason:
            cause = f"{_name_of(node)} has no gradient" + (reason.cause and f": {reason.cause}")
            raise refusal(node, cause) from None
        for value, cotangent in zip(receivers, draft.emit(self._scopes.code, wanted), strict=True):
            self._cotangents.add(value, cotangent)


def _unexplained(node: Node) -> list[Value]:
    """What a rule cannot speak for: the memory that an op writes, and the objects that it makes."""
    written = arrays_written_by(node) if node.op.is_ordered else written_by(node)
    return [*written, *(result for result in node.results if isinstance(result.type, Object))]


def _is_last_of_its_place(array: Value, indices: Sequence[Value]) -> Any:
    """Of equal indices the last one wins. The work is that of the indices, and not of the array."""
    shape = broadcast_shapes(*(index.type.shape for index in indices))
    order = apply(Iota(), from_size(product_of(shape)))
    order = apply(Reshape(), order, *map(from_size, shape))
    winners = apply(Empty(order.dtype), *map(from_size, array.type.shape[: len(indices)]))
    apply(Scatter(None), winners, order, *map(wrap, indices))
    is_last = apply(Gather(), winners, *map(wrap, indices)) == order
    return is_last[(..., *[None] * (array.type.ndim - len(indices)))]


def _name_of(node: Node) -> str:
    function = getattr(node.op, "function", None) or getattr(node.op, "ufunc", None)
    if function is add_to_items:
        return "the gradient of joining a list that grew at run time"
    name = function if isinstance(function, str) else getattr(function, "__name__", node.op.name)
    is_method = node.op.name in ("reduce", "accumulate")
    return f"`{name}.{node.op.name}`" if is_method else f"`{name}`"
