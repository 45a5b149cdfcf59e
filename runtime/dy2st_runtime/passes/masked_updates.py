"""Finds each `x[mask] = f(y[mask], ...)`, which is `x[...] = where(mask, f(y, ...), x)`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.elementwise import Cast, Select, Ufunc
from dy2st_ops.library.indexing import Gather, Nonzero, Scatter
from dy2st_ops.library.memory import Store
from dy2st_ops.library.numbers import ToScalar
from dy2st_ops.library.views import Reshape
from dy2st_ops.records import record
from dy2st_ops.sizes import Size
from dy2st_ops.types import Array
from dy2st_runtime.passes.aliases import Aliases, written_by

_MOST_OPS = 16  # beyond these, a sparse mask would make it cost more than it saves


@record()
class MaskedUpdate:
    mask: Value
    arrays: dict[Value, Value]  # each selection, with the array that it is from
    steps: list[Node]  # that make the value of these, in their order: pointwise ops and stores


def masked_updates(program: Program) -> dict[Node, MaskedUpdate]:
    aliases = Aliases(program)
    written = {target for node in program.body.walk() for target in written_by(node)}
    found = {}
    for region in program.body.regions():
        for place, node in enumerate(region.nodes):
            listing = _listing_behind(node) if node.op == Scatter(None) else None
            if not listing or not (update := _update(node, listing, region.nodes[:place])):
                continue
            fixed = update.mask, listing.result, *node.operands[2:]
            if not any(aliases.may_alias(value, target) for value in fixed for target in written):
                found[node] = update
    return found


def _unflattened(array: Value, ndim: int) -> Value:
    return array.node.operands[0] if ndim > 1 and array.node and array.op == Reshape() else array


def _update(scatter: Node, listing: Node, before: Sequence[Node]) -> MaskedUpdate | None:
    """Walks back until all that the value needs is explained, with no other write in between."""
    target, value = scatter.operands[:2]
    update = MaskedUpdate(_unflattened(listing.operands[0], target.type.ndim), {}, [])
    wanted = {value} if isinstance(value.type, Array) else set()
    flattened: set[Value] = set()  # which may be copies, of what their arrays held then
    for node in reversed(before):
        if not (wanted or flattened) or len(update.steps) > _MOST_OPS:
            break
        flattened.difference_update(node.results)
        if isinstance(node.op, Store) and node.operands[0] in wanted:
            if not isinstance(node.operands[0].op, Gather):
                return None
        elif node.region or written_by(node):
            return None
        elif wanted.isdisjoint(node.results):
            continue
        elif isinstance(node.op, Gather) and node.operands[1:] == listing.results:
            update.arrays[node.result] = _unflattened(node.operands[0], target.type.ndim)
            flattened |= {node.operands[0]} - {update.arrays[node.result]}
            wanted.remove(node.result)
            continue
        elif not _is_harmless(node):
            return None
        wanted.difference_update(node.results)
        wanted.update(operand for operand in node.operands if isinstance(operand.type, Array))
        update.steps.insert(0, node)
    are_vectors = all(selection.type.ndim == 1 for selection in update.arrays)
    return update if are_vectors and not wanted and not flattened else None


def _is_harmless(node: Node) -> bool:
    """Whether it may see the elements outside the mask, which could be negative exponents."""
    can_raise = node.op == Ufunc(np.power) and node.result.type.dtype.kind == "i"
    return isinstance(node.op, Ufunc | Cast | Select) and not can_raise


def _listing_behind(scatter: Node) -> Node | None:
    """The `nonzero` whose result the positions are, unravelled over the target as indexing does."""
    target, _, flat, *others = scatter.operands
    if len(others) + 1 != target.type.ndim:
        return None
    sizes = []
    for position in others:
        match _operands(flat, np.floor_divide), _operands(position, np.subtract):
            case [whole, size], [minuend, product] if minuend is whole:
                if _operands(product, np.multiply) != [flat, size]:
                    return None
            case _:
                return None
        sizes.append(_size_in(size))
        flat = whole
    if flat.node is None or not isinstance(flat.op, Nonzero):
        return None
    mask = _unflattened(flat.node.operands[0], target.type.ndim)
    return flat.node if list(mask.type.shape[1:]) == sizes else None


def _size_in(scalar: Value) -> Size | None:
    if scalar.node is not None and isinstance(scalar.op, ToScalar):
        size: Size | None = scalar.node.operands[0].type.size
        return size
    return None if (known := constant_of(scalar)) is None else int(known)


def _operands(value: Value, ufunc: np.ufunc) -> list[Value] | None:
    return value.node.operands if value.node and value.op == Ufunc(ufunc) else None
