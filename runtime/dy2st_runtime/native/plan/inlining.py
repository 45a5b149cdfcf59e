"""Turns straight-line code into statements. A pointwise result is computed where it is used, and
gets memory of its own only where that pays or where a store would change its operands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dy2st_ops.ir import Node, Value
from dy2st_ops.layouts import Prototype, dense_strides, kept_order
from dy2st_ops.library.elementwise import Cast, Iota, Pointwise, Ufunc
from dy2st_ops.library.indexing import Gather, Scatter, selected_shape
from dy2st_ops.library.memory import Store
from dy2st_ops.library.numbers import Constant
from dy2st_ops.library.reductions import Accumulate, ArgReduce, Reduce
from dy2st_ops.sizes import Shape, as_symbol, at_most, product_of, symbol
from dy2st_ops.types import Array, DType, Scalar
from dy2st_runtime.native.kernels.ufuncs import code_for, cost_of, identity_of, own_code
from dy2st_runtime.native.lowering import ListTrue
from dy2st_runtime.native.plan.statements import (
    CHUNK,
    SHORT_AXIS,
    Access,
    Apply,
    Expr,
    Position,
    Read,
    Statement,
    Uniform,
    expressions_in,
)
from dy2st_runtime.native.plan.windows import Axes, Windows
from dy2st_runtime.native.support.threads import most_chunks
from dy2st_runtime.passes.aliases import Aliases, written_by

_MOST_INLINED_OPS = 100
_CHEAP_COST = 4  # so little is computed again for each use
_FEW_ELEMENTS = 2048  # a reduction of no more is not split among threads
_MOST_PARTIAL_ELEMENTS = 4096


def is_fusable(node: Node) -> bool:
    """Whether a kernel can run it. NumPy runs the others, and lays out their results itself."""
    arrays = [result.type for result in node.results if isinstance(result.type, Array)]
    if any(None in array.known_strides for array in arrays):
        return False
    dtypes: list[Any] = [getattr(operand.type, "dtype", None) for operand in node.operands]
    match node.op:
        case Iota() | Gather() | Store() | ListTrue() | Scatter(None):
            return True
        case Pointwise():
            return bool(arrays) and code_for(node.op, dtypes) is not None
        case Reduce(ufunc):
            return identity_of(ufunc, dtypes[0]) is not None
        case ArgReduce():
            return own_code(np.maximum, dtypes) is not None
        case Accumulate(ufunc) | Scatter(ufunc) if ufunc is not None:
            return identity_of(ufunc, dtypes[0]) is not None
    return False


def _domain(node: Node) -> Shape:
    """The shape that a fusable node loops over."""
    first = node.operands[0].type
    if isinstance(node.op, Scatter):
        return selected_shape(first, [index.type for index in node.operands[2:]])
    shape: Shape = (node.result.type if isinstance(node.op, Pointwise | Gather) else first).shape
    return shape


def _rank(shape: Shape) -> int:
    return sum(size != 1 for size in shape)


def _needs_memory_for(node: Node, operand: Value) -> bool:
    return isinstance(node.op, Gather | Store | Scatter | ListTrue) and node.operands[0] is operand


def _memory_order(array: Array) -> list[int]:
    order = kept_order(array.ndim, [(array, Prototype(0, tuple(range(array.ndim))))])
    return list(order or range(array.ndim))


def _loops_over(shape: Shape, order: Sequence[int]) -> tuple[Shape, Axes]:
    """The size of each loop, and the loop of each axis. An axis of size 1 needs none."""
    walked = [axis for axis in order if shape[axis] != 1]
    loops = tuple(walked.index(axis) if axis in walked else None for axis in range(len(shape)))
    return tuple(shape[axis] for axis in walked), loops


def _aligned(loops: Axes, operand: Value) -> Axes:
    """The loops of an operand that broadcasts to a result with these."""
    shape = operand.type.shape
    pairs = zip(shape, loops[len(loops) - len(shape) :], strict=True)
    return tuple(None if size == 1 else loop for size, loop in pairs)


def dense_array(dtype: DType, shape: Shape, order: Sequence[int] | None = None) -> Value:
    """Memory that the plan adds."""
    return Value(Array(dtype, shape, dense_strides(shape, order)))


@dataclass(slots=True)
class _Lazy:
    sources: set[Value]  # the arrays in memory that it reads
    ops: int
    cost: int
    last_use: int


class Inliner:
    def __init__(self, run: Sequence[Node], windows: Windows, aliases: Aliases) -> None:
        self._windows, self._aliases = windows, aliases
        self._run = run
        self._places = {
            node: place
            for place, node in enumerate(run)
            if is_fusable(node) and not self._may_show_overlap(node)
        }
        self._lazy: dict[Value, _Lazy] = {}
        self._expressions: dict[tuple[Value, Axes], Expr] = {}

    def work(self) -> Iterator[Statement | Node]:
        for place, node in enumerate(self._run):
            targets = written_by(node)
            for target in targets:
                yield from self._before_writing(target, place)
            if node not in self._places:
                yield node
            elif not self._defer(node):
                yield from self._statements(node)
            if targets:
                self._expressions.clear()

    def _may_show_overlap(self, node: Node) -> bool:
        """NumPy copies one vector to another without a buffer, so only it gives its result."""
        if not isinstance(node.op, Store) or len(node.operands[0].type.shape) != 1:
            return False
        target, value = node.operands
        if _rank(value.type.shape) == 0 or not self._aliases.may_alias(target, value):
            return False
        return self._windows.strides(target) != self._windows.strides(value)

    def _consumers(self, value: Value) -> Iterator[Node | None]:
        """The nodes that would compute it in their own loops, and None for any that cannot."""
        for user in dict.fromkeys(self._windows.users[value]):
            if user.op.is_view and self._windows.axes_in_base(user.result) is not None:
                yield from self._consumers(user.result)
            else:
                yield user if user in self._places and not _needs_memory_for(user, value) else None

    def _base_of(self, value: Value) -> Value:
        while value.node is not None and self._windows.axes_in_base(value) is not None:
            value = value.node.operands[0]
        return value

    def _defer(self, node: Node) -> bool:
        if not isinstance(node.op, Pointwise | Gather):
            return False
        found = [*self._consumers(node.result)]
        consumers = [consumer for consumer in found if consumer is not None]
        if not found or len(consumers) < len(found):
            return False
        lazy = self._described(node, max(map(self._places.__getitem__, consumers)))
        array = node.result.type
        is_repeated = any(_rank(_domain(consumer)) > _rank(array.shape) for consumer in consumers)
        if lazy.ops > _MOST_INLINED_OPS or (is_repeated and lazy.cost > 0):
            return False
        if isinstance(consumers[0].op, ListTrue | Scatter) and lazy.cost > _CHEAP_COST:
            return False  # which take one element at a time
        whole = [source.type for source in lazy.sources if source.type.size == array.size]
        reads_more = sum(source.dtype.itemsize for source in whole) > array.dtype.itemsize
        if len(consumers) > 1 and (lazy.cost > _CHEAP_COST or reads_more):
            return False
        self._lazy[node.result] = lazy
        return True

    def _described(self, node: Node, last_use: int) -> _Lazy:
        if isinstance(node.op, Gather | Iota):
            cost = _CHEAP_COST + 1 if isinstance(node.op, Gather) else 0
        else:
            cost = cost_of(node.op, [operand.type.dtype for operand in node.operands])
        lazy = _Lazy(set(), 1, cost, last_use)
        arrays = [operand for operand in node.operands if isinstance(operand.type, Array)]
        for base in set(map(self._base_of, arrays)):
            inner = self._lazy.get(base) or _Lazy({base}, 0, 0, 0)
            lazy.sources |= inner.sources
            lazy.ops += inner.ops
            lazy.cost += inner.cost
        if not lazy.sources and node.op in (Ufunc(np.add), Ufunc(np.subtract)):
            lazy.cost -= cost  # a shifted position is as free as the position
        return lazy

    def _before_writing(self, target: Value, place: int) -> Iterator[Statement]:
        for value, lazy in list(self._lazy.items()):
            if lazy.last_use > place and any(
                self._aliases.may_alias(s, target) for s in lazy.sources
            ):
                assert value.node is not None
                yield from self._statements(value.node)
                del self._lazy[value]
                self._expressions.clear()

    def _access(self, value: Value, loops: Axes) -> Access:
        while value.node is not None and (axes := self._windows.axes_in_base(value)) is not None:
            value = value.node.operands[0]
            loops = _aligned(tuple(None if a is None else loops[a] for a in axes), value)
        return Access(self._windows.canonical(value), loops)

    def _expression(self, value: Value, outer: Axes) -> Expr:
        access = self._access(value, _aligned(outer, value))
        key = access.array, access.loops
        if key not in self._expressions:
            base = access.array
            if not isinstance(base.type, Array):
                self._expressions[key] = Uniform(base.type.dtype, 0, base)
            elif base.node is not None and base in self._lazy:
                self._expressions[key] = self._computed(base.node, access.loops)
            else:
                self._expressions[key] = Read(base.type.dtype, access.depth, access)
        return self._expressions[key]

    def _computed(self, node: Node, loops: Axes) -> Expr:
        dtype = node.result.type.dtype
        if isinstance(node.op, Iota):
            return Position(dtype, 0 if loops[0] is None else loops[0] + 1, node.result.type.size)
        if isinstance(node.op, Gather):
            access = self._indexed(node.operands[0], node.operands[1:], loops)
            return Read(dtype, access.depth, access)
        operands = tuple(self._expression(operand, loops) for operand in node.operands)
        depth = max(operand.depth for operand in operands)
        return Apply(dtype, depth, node.op, operands, node.location)

    def _indexed(self, array: Value, indices: Sequence[Value], loops: Axes) -> Access:
        split = len(loops) - (array.type.ndim - len(indices))
        positions = tuple(self._expression(index, loops[:split]) for index in indices)
        return Access(array, (*[None] * len(indices), *loops[split:]), positions)

    def _statements(self, node: Node) -> Iterator[Statement]:
        match node.op:
            case Store() | Scatter():
                yield from self._store(node)
            case Reduce() | ArgReduce() | Accumulate():
                yield from self._reduction(node)
            case ListTrue():
                buffer, mask = node.operands
                sizes, value = mask.type.shape, self._expression(mask, (0,))
                target, creates = Access(buffer, (None,)), [node.result]
                yield Statement(
                    sizes, target, value, node.location, node.op, frozenset([0]), creates
                )
            case _:
                array = node.result.type
                sizes, loops = _loops_over(array.shape, _memory_order(array))
                target, value = Access(node.result, loops), self._computed(node, loops)
                yield Statement(sizes, target, value, node.location, creates=[node.result])

    def _store(self, node: Node) -> Iterator[Statement]:
        array, value, *indices = node.operands
        shape = _domain(node)
        order = range(len(shape)) if indices else _memory_order(array.type)
        sizes, loops = _loops_over(shape, order)
        target = self._indexed(array, indices, loops) if indices else self._access(array, loops)

        endangered = self._endangered(self._expression(value, loops), array, target)
        if endangered and all(_is_smaller(read, sizes) for read in endangered):
            self._expressions.clear()
            for read in endangered:
                yield self._set_aside(read, node)

        operands = []
        for operand in (self._expression(value, loops), *target.indices):
            if self._endangered(operand, array, target):
                copy = dense_array(operand.dtype, shape, order)
                yield Statement(sizes, Access(copy, loops), operand, node.location, creates=[copy])
                operand = Read(operand.dtype, len(sizes), Access(copy, loops))
            operands.append(operand)
        target = target._replace(indices=tuple(operands[1:]))
        yield Statement(sizes, target, operands[0], node.location, node.op if indices else None)

    def _endangered(self, operand: Expr, array: Value, target: Access) -> list[Access]:
        """The reads whose elements the store could change before they are read."""
        reads = [expr.access for expr in expressions_in([operand]) if isinstance(expr, Read)]
        others = reads if target.indices else [read for read in reads if read != target]
        return [read for read in others if self._aliases.may_alias(read.array, array)]

    def _set_aside(self, read: Access, user: Node, fastest: int | None = None) -> Statement:
        """Copy what a read walks, in the order of its loops, and have it read the copy."""
        array = read.array.type
        order = sorted(
            range(array.ndim), key=lambda a: (read.loops[a] == fastest, read.loops[a] or 0)
        )
        copy = dense_array(array.dtype, array.shape, order)
        self._expressions[read.array, read.loops] = Read(
            array.dtype, read.depth, Access(copy, read.loops)
        )
        sizes, loops = _loops_over(array.shape, order)
        source = Read(array.dtype, len(sizes), Access(read.array, loops))
        return Statement(sizes, Access(copy, loops), source, user.location, creates=[copy])

    def _tables_to_turn(
        self, x: Value, sizes: Shape, loops: Axes, axes: Sequence[int]
    ) -> list[Access]:
        """Between many points and a few centres, vectors are better laid across the centres than
        along a short last axis. Gives the arrays that must then be read transposed."""
        last = len(sizes) - 1
        if last < 2 or {loops[axis] for axis in axes} != {last}:
            return []
        if not at_most(sizes[last], SHORT_AXIS) or at_most(sizes[last - 1], 3):
            return []
        expressions = expressions_in([self._expression(x, loops)])
        across = [
            e.access for e in expressions if isinstance(e, Read) and last - 1 in e.access.loops
        ]
        are_tables = all(0 not in read.loops and not read.indices for read in across)
        return across if are_tables else []

    def _reduction(self, node: Node) -> Iterator[Statement]:
        [x], result = node.operands, node.result
        op: Any = node.op
        order = _memory_order(x.type)
        if isinstance(op, Reduce):
            axes, kept = op.axes, op.result_axes(x.type.ndim)
        else:
            axes, order = (op.axis,), [*(a for a in order if a != op.axis), op.axis]
            kept = tuple(
                a for a in range(x.type.ndim) if isinstance(op, Accumulate) or a != op.axis
            )
        sizes, loops = _loops_over(x.type.shape, order)
        if isinstance(op, Reduce) and (tables := self._tables_to_turn(x, sizes, loops, axes)):
            self._expressions.clear()
            for table in tables:
                yield self._set_aside(table, node, fastest=len(sizes) - 2)
        reduced = frozenset(loop for axis in axes if (loop := loops[axis]) is not None)
        target = Access(result, tuple(None if axis is None else loops[axis] for axis in kept))
        value = self._expression(x, loops)
        whole = Statement(sizes, target, value, node.location, op, reduced, [result])
        if isinstance(op, Reduce):
            whole.value = _bools_if_counted(whole, op.ufunc)
            for statement in _in_chunks(whole):
                yield from _safe_when_empty(statement, op.ufunc)
        else:
            yield whole


def _is_smaller(read: Access, sizes: Shape) -> bool:
    return not read.indices and len({*read.loops} - {None}) < len(sizes)


def _bools_if_counted(total: Statement, ufunc: np.ufunc) -> Expr:
    """A sum of bools along the last loops takes them as they are."""
    value, count = total.value, len(total.sizes)
    is_last = total.reduced and total.reduced == set(range(count - len(total.reduced), count))
    is_long = not at_most(product_of(total.sizes[loop] for loop in total.reduced), SHORT_AXIS)
    if (
        is_last
        and is_long
        and ufunc is np.add
        and value.dtype.kind in "iu"
        and isinstance(value, Apply)
    ):
        is_count = isinstance(value.op, Cast) and value.operands[0].dtype.kind == "b"
        return value.operands[0] if is_count else value
    return value


def _in_chunks(whole: Statement) -> list[Statement]:
    """If its first loop is reduced, each chunk gets a total of its own, and these are combined."""
    result: Scalar | Array = whole.target.array.type
    is_small = at_most(whole.elements, _FEW_ELEMENTS)
    fits = at_most(product_of(result.shape), _MOST_PARTIAL_ELEMENTS)
    if 0 not in whole.reduced or most_chunks() == 1 or is_small or not fits:
        return [whole]
    count = symbol(least=1)
    kept = sorted(loop for loop in whole.target.loops if loop is not None)
    sizes = tuple(whole.sizes[loop] for loop in kept)
    row = product_of(sizes) + 64 // result.dtype.itemsize  # no two threads write one cache line
    shape = (most_chunks(), *sizes)
    totals = Value(Array(result.dtype, shape, (row, *dense_strides(sizes))))
    part = Statement(whole.sizes, Access(totals, (CHUNK, *kept)), whole.value, whole.location)
    part.op, part.reduced, part.creates = whole.op, whole.reduced, [totals]
    part.chunk_count = as_symbol(count)
    loops = tuple(None if loop is None else 1 + kept.index(loop) for loop in whole.target.loops)
    total = Read(result.dtype, len(shape), Access(totals, tuple(range(len(shape)))))
    final = Statement((count, *sizes), whole.target._replace(loops=loops), total, whole.location)
    final.op, final.reduced, final.creates = whole.op, frozenset([0]), whole.creates
    final.is_scalar = not sizes
    return [part, final]


def _safe_when_empty(statement: Statement, ufunc: np.ufunc) -> list[Statement]:
    """Totals in memory start with their first term. If there may be none, they are filled first."""
    kept = [loop for loop in range(len(statement.sizes)) if loop not in statement.reduced]
    outer = [loop for loop in statement.reduced if kept and loop < kept[-1]]
    if all(at_most(1, statement.sizes[loop]) for loop in outer):
        return [statement]
    array = statement.target.array
    dtype = array.type.dtype
    identity = Node(Constant(np.asarray(identity_of(ufunc, dtype)).astype(dtype)[()]), [])
    sizes, loops = _loops_over(array.type.shape, _memory_order(array.type))
    value = Uniform(dtype, 0, Value(Scalar(dtype), identity))
    fill = Statement(sizes, Access(array, loops), value, statement.location, creates=[array])
    statement.creates = []
    return [fill, statement]
