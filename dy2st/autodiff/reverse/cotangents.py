"""The gradients that the backward code has summed so far.

In straight-line code a sum is an expression, which fuses and needs no zeros. It goes into a
*shadow* only if part of it is addressed or a loop adds to it: a variable for a scalar, and for an
array a buffer, whose views stand for the array's own.
"""

from __future__ import annotations

from dy2st.autodiff.reverse.activity import Activity
from dy2st.autodiff.reverse.code import Code, is_array
from dy2st.autodiff.reverse.recall import Recall
from dy2st.autodiff.reverse.scopes import Scope, Scopes
from dy2st.autodiff.reverse.shadows import Shadows
from dy2st.autodiff.reverse.structure import Span
from dy2st.autodiff.reverse.tape import Holding
from dy2st.autodiff.reverse.variables import Variable
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.elementwise import Copy
from dy2st_ops.library.views import Index, Transpose
from dy2st_ops.types import numeric


def variable_for(value: Value) -> Variable:
    return Variable(numeric(value.type.dtype, value.type.shape))


class Cotangents:
    """A cotangent is an operand of its value's shape and dtype, and nothing writes it."""

    def __init__(
        self, span: Span, activity: Activity, shadows: Shadows, recall: Recall, scopes: Scopes
    ) -> None:
        self._span = span
        self._activity = activity
        self._shadows = shadows
        self._recall = recall
        self._scopes = scopes
        self._buffers: dict[Value, Value] = {}
        self._variables: dict[Value, Variable] = {}

    def add(self, value: Value, cotangent: Value) -> None:
        if value not in self._activity:
            return
        code, node = self._scopes.code, value.node
        if node and (unviewed := _through_view(node, cotangent, code)):
            self.add(node.operands[0], unviewed)
        elif self._activity.root(value) is not value or self._activity.is_mirrored(value):
            code.add_into(self.shadow(value), cotangent)
        else:
            pending = self._scopes.current.pending
            pending[value] = code.add(pending[value], cotangent) if value in pending else cotangent

    def take(self, root: Value) -> Value | None:
        """The whole sum, where the value was made. None is zero."""
        if root not in self._activity:
            return None
        code = self._scopes.code
        if self._activity.is_mirrored(root):
            stored: Value | None = code.operand(self.shadow(root))
        elif root in self._buffers:
            stored = code.operand(self._buffers.pop(root))
        else:
            stored = code.read(self._variables.pop(root)) if root in self._variables else None
        pending = self._scopes.current.pending.pop(root, None)
        return code.add(stored, pending) if stored and pending else stored or pending

    def take_or_zeros(self, root: Value) -> Value:
        taken = self.take(root)
        return taken or self._scopes.code.zeros(root.type.dtype, self._recall.shape(root))

    def take_overwritten(self, target: Value) -> Value | None:
        """The sum for the elements that a store has replaced. Their earlier contents get none."""
        is_root = self._activity.root(target) is target and not self._activity.is_mirrored(target)
        if is_root and self._owner(target) is self._scopes.current:
            return self.take(target)
        shadow = self.shadow(target)
        taken = self._scopes.code.copied(shadow)
        self._scopes.code.cleared(shadow)
        return taken

    def shadow(self, value: Value) -> Value:
        """The memory that holds all of the sum for an array or a list."""
        node = value.node
        if node and self._activity.root(value) is not value:
            base, *sizes = node.operands
            return self._scopes.code.shadow_view(
                node.op, self.shadow(base), *map(self._recall.value, sizes)
            )
        if value not in self._buffers:
            self._buffers[value] = self._new_buffer(value)
        for scope in self._scopes.current.outwards():
            if value in scope.pending:
                scope.code.add_into(self._buffers[value], scope.pending.pop(value))
        return self._buffers[value]

    def mirror(self, value: Value) -> Value:
        """The shadow that the forward code made."""
        holding = Holding.DENSE_REFERENCE if self._activity.is_dense(value) else Holding.REFERENCE
        return self._recall.added(self._shadows.of(value), self._span.site(value), holding)

    def _new_buffer(self, root: Value) -> Value:
        if self._activity.is_mirrored(root):
            return self.mirror(root)
        owner = self._owner(root)
        if root in owner.pending and root.type.shape:
            return owner.code.one(Copy("K"), owner.pending.pop(root))
        return owner.code.cleared(owner.code.empty(root.type.dtype, self._recall.shape(root)))

    def _owner(self, value: Value) -> Scope:
        return self._scopes.of(self._span.site(value))

    def settle(self) -> None:
        """The current scope ends, so what it has summed for outer values goes to their shadows."""
        for value in list(self._scopes.current.pending):
            self._settle(value)

    def _settle(self, value: Value) -> None:
        if is_array(value):
            self.shadow(value)
            return
        if value not in self._variables:
            self._variables[value] = variable_for(value)
            owner = self._owner(value).code
            owner.assign(self._variables[value], owner.zero(value.type.dtype))
        code, variable = self._scopes.code, self._variables[value]
        code.assign(
            variable, code.add(code.read(variable), self._scopes.current.pending.pop(value))
        )

    def merge(self, arms: list[Scope]) -> dict[Value, Variable]:
        """End the arms of a branch. Sums for this scope's own values come out in variables."""
        current = self._scopes.current
        merged = {
            value: variable_for(value)
            for arm in arms
            for value in arm.pending
            if self._owner(value) is current and value not in self._buffers
        }
        for arm in arms:
            self._scopes.current = arm
            for value, variable in merged.items():
                part = arm.pending.pop(value, None)
                part = part or arm.code.zeros(value.type.dtype, self._recall.shape(value))
                arm.code.assign(variable, arm.code.dense(part))
            self.settle()
        self._scopes.current = current
        return merged


def _through_view(node: Node, cotangent: Value, code: Code) -> Value | None:
    """The cotangent of a view's base, if the view shows all of it."""
    if not node.op.is_view or not node.result.type.shape or not node.operands[0].type.shape:
        return None
    match node.op:
        case Transpose(axes):
            for axis in reversed([i for i, source in enumerate(axes) if source is None]):
                cotangent = code.one(Index(axis), cotangent, code.size(0))
            kept = [axis for axis in axes if axis is not None]
            return code.one(Transpose(tuple(map(kept.index, range(len(kept))))), cotangent)
        case Index(axis) if node.operands[0].type.shape[axis] == 1:
            ndim = node.result.type.ndim
            return code.one(Transpose((*range(axis), None, *range(axis, ndim))), cotangent)
    return None
