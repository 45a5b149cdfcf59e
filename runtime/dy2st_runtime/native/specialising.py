"""The program for one signature: sizes and strides filled in, ops lowered and loops peeled."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.layouts import reshape_must_copy, reshaped_strides
from dy2st_ops.library.control import Require
from dy2st_ops.library.elementwise import Copy
from dy2st_ops.library.numbers import Undefined
from dy2st_ops.library.views import Reshape, shape_from
from dy2st_ops.op import Op
from dy2st_ops.relations import Relation
from dy2st_ops.sizes import (
    Atom,
    Expression,
    Size,
    as_symbol,
    at_most,
    next_serial,
    product_of,
    terms_of,
)
from dy2st_ops.types import Array, Number
from dy2st_runtime.native.arranging import settle_arrangements
from dy2st_runtime.native.choosing import choose_without_branching
from dy2st_runtime.native.fusible_writes import FusibleWriting
from dy2st_runtime.native.lowering import laid_out
from dy2st_runtime.native.plan.overlaying import read_through_copies
from dy2st_runtime.native.signatures import Signature
from dy2st_runtime.passes import TIDYING, run_passes
from dy2st_runtime.passes.aliases import Aliases, compares_arrays, root_of
from dy2st_runtime.passes.memory_order import order_shows_in
from dy2st_runtime.passes.peeling import can_be_peeled, repeats_array_work, settles_after_first_trip


def specialised(program: Program, signature: Signature) -> Program:
    def specialise(general: Program) -> Program:
        special = _Specialising(general, signature).program(general, signature.types)
        special.body.parameters += _strides_as_inputs(signature)
        return special

    finishing = *TIDYING, read_through_copies, choose_without_branching
    return run_passes(program, (specialise, settle_arrangements, *finishing))


def _strides_as_inputs(signature: Signature) -> list[Value]:
    """A symbol that only strides have needs a parameter to define it. The entry supplies it."""
    arrays = [type_ for type_ in signature.types if isinstance(type_, Array)]
    sizes = {size for array in arrays for size in array.shape}
    strides = (stride for array in arrays for stride in array.known_strides)
    own = (s for s in strides if isinstance(s, Expression) and as_symbol(s) and s not in sizes)
    return [Value(Number(int, stride)) for stride in own]


class _Specialising(FusibleWriting):
    def __init__(self, old: Program, signature: Signature) -> None:
        super().__init__(old)
        self._aliases = Aliases(old)
        self._aliases_here = Aliases(old, inputs_are_apart=signature.are_apart)
        self._order_shows = order_shows_in(old)
        self._in_chosen_order: set[Value] = set()  # new values, for which NumPy may choose another
        self._is_in_a_copy = False  # peeling there too would cost two to the power of the depth

    def loop(self, node: Node, operands: list[Value]) -> None:
        passed: list[Value] | None = operands
        if not self._is_in_a_copy and can_be_peeled(node):
            self._is_in_a_copy = True
            if repeats_array_work(node, self._aliases) or self._settles(node, operands):
                passed = self.first_trip(node, operands)
            self._is_in_a_copy = False
        if passed is not None:
            super().loop(node, passed)

    def _settles(self, node: Node, operands: list[Value]) -> bool:
        arrays = [operand for operand in operands if isinstance(operand.type, Array)]
        if not arrays or any(isinstance(array.op, Undefined) for array in arrays):
            return bool(arrays)
        with self.inner_region():  # a trial, whose nodes are dropped
            passed = self.first_trip(node, operands)
        return passed is not None and settles_after_first_trip(operands, passed)

    def rewrite(self, node: Node, op: Op, operands: list[Value]) -> Sequence[Value]:
        operands = [*map(self._pinned, operands)]
        if compares_arrays(node) and not self._aliases_here.may_alias(*node.operands):
            return [self.builder.constant(True)]
        if isinstance(op, Require):
            self._learn_from(op.relation)
        if isinstance(op, Reshape) and self._copies(node, operands):
            operands = [self.builder.one(Copy("C"), operands[0]), *operands[1:]]
        horizon = next_serial()
        results = super().rewrite(node, op, operands)
        for old, new in zip(node.results, results, strict=True):
            is_its_own = new.serial >= horizon  # else it also serves a value whose order may show
            if is_its_own and _has_unknown_order(new) and old not in self._order_shows:
                self._in_chosen_order.add(laid_out(new))
        return results

    def may_be_replaced(self, result: Value, twin: Value) -> bool:
        loses_its_order = result in self._order_shows and twin in self._in_chosen_order
        return not loses_its_order and super().may_be_replaced(result, twin)

    def _learn_from(self, relation: Relation) -> None:
        """A slice of one element may also be empty, but often not behind the next check."""
        for atom in _atoms_in(relation.left) | _atoms_in(relation.right):
            if atom.least is not None and at_most(Expression({(atom,): 1}), atom.least + 1):
                possible = [
                    number
                    for number in (atom.least, atom.least + 1)
                    if relation.map_sizes(partial(_with_atom, atom, number)).verdict() is not False
                ]
                if len(possible) == 1:
                    self.known[atom] = [self.builder.constant(*possible)]

    def _pinned(self, operand: Value) -> Value:
        if not isinstance(operand.type, Number) or operand.type.size is None:
            return operand
        size = operand.type.size
        for atom in filter(self.known.__contains__, _atoms_in(size)):
            size = _with_atom(atom, self.known[atom][0].type.size, size)
        return operand if size == operand.type.size else self.builder.size(size)

    def _copies(self, reshape: Node, operands: list[Value]) -> bool:
        """Whether NumPy would copy, or might, with nothing in the program to tell."""
        x, shape = operands[0].type, shape_from([size.type for size in operands[1:]])
        if reshaped_strides(x, shape) is not None:
            return False
        root, exposure = root_of(reshape.result), self.exposure
        is_unseen = root not in exposure.seen_inside and not exposure.may_change(root)
        is_unseen &= reshape.result not in self._order_shows
        return reshape_must_copy(x, shape) or (is_unseen and exposure.is_private(root))


def _has_unknown_order(value: Value) -> bool:
    if value.node is None or not isinstance(value.type, Array):
        return False
    is_laid_out = value.node.op.prototypes(*value.node.operand_types) is not None
    return is_laid_out and None in value.type.known_strides


def _atoms_in(size: Size) -> set[Atom]:
    return {atom for product in terms_of(size) for atom in product}


def _with_atom(atom: Atom, number: int, size: Size) -> Size:
    terms = (
        product_of(number if a is atom else Expression({(a,): 1}) for a in product) * factor
        for product, factor in terms_of(size).items()
    )
    return sum(terms, start=0)
