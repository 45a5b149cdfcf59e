"""A kernel's loops as a tree, merged where memory allows, and their vector widths."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from dy2st_ops.ir import Value
from dy2st_ops.layouts import dense_order, dense_strides
from dy2st_ops.library.elementwise import Ufunc
from dy2st_ops.library.reductions import Accumulate, ArgReduce
from dy2st_ops.sizes import Shape, Size, at_most, floordiv, product_of
from dy2st_ops.types import Array
from dy2st_runtime.native.kernels.interface import chunks_for
from dy2st_runtime.native.llvm.machine import processor
from dy2st_runtime.native.plan.domains import dense_array
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.repetition import Repetition
from dy2st_runtime.native.plan.statements import (
    CHUNK,
    SHORT_AXIS,
    Access,
    Apply,
    Expr,
    Position,
    Read,
    Statement,
    cost_in,
    expressions_in,
)
from dy2st_runtime.native.plan.windows import Windows, stretch_factor

_SHORT_BODY_COST = 120  # up to this, two registers of each value keep the processor busier


@dataclass(eq=False, slots=True)
class Loop:
    depth: int
    extent: Size  # of the axes that it walks
    trips: Size  # 1 if the loop inside has taken them over
    body: list[Loop | Statement] = field(default_factory=list)
    lanes: int = 1

    @property
    def own_statements(self) -> list[Statement]:
        return [item for item in self.body if isinstance(item, Statement)]

    def statements(self) -> Iterator[Statement]:
        for item in self.body:
            yield from item.statements() if isinstance(item, Loop) else [item]

    def own_expressions(self) -> list[Expr]:
        return list(dict.fromkeys(e for s in self.own_statements for e in s.expressions))


class Nest:
    def __init__(self, kernel: Kernel, windows: Windows, repetition: Repetition | None) -> None:
        self.kernel, self.repetition = kernel, repetition
        self._windows = windows
        self.root = Loop(-1, 1, 1)
        self.loops_of: dict[Statement, list[Loop]] = {}
        path = [self.root]
        for statement, shared in zip(kernel.statements, kernel.shared, strict=True):
            del path[shared + 1 :]
            for depth, size in enumerate(statement.sizes[shared:], start=shared):
                path.append(Loop(depth, size, size))
                path[-2].body.append(path[-1])
            path[-1].body.append(statement)
            self.loops_of[statement] = path[1:]
        self._row_strides = {
            array: _row_strides(array, axes) for array, axes in kernel.rows.items()
        }
        self._shape(self.root)

        steps = repetition.steps if repetition else 1
        self.nanoseconds = floordiv(
            self._picoseconds(self.root) * steps, 1024
        )  # a shift is near enough
        self.divided = self._outermost()
        is_divisible = all(statement.is_divisible for statement in kernel.statements)
        most = floordiv(self.divided.trips, self.divided.lanes) if is_divisible else 1
        self.chunks = chunks_for(self.nanoseconds, most)

    def row_buffer(self, array: Value) -> Value:
        """Memory for one row of a private array in each chunk, a cache line apart."""
        dtype, shared = array.type.dtype, self.kernel.rows[array]
        length = product_of(s for axis, s in enumerate(array.type.shape) if axis not in shared)
        return Value(Array(dtype, (self.chunks, length), (length + 64 // dtype.itemsize, 1)))

    def excess_buffer(self, total: Statement) -> Access:
        """Memory for what rounding has added to each of its totals."""
        loops = sorted(loop for loop in total.target.loops if loop is not None)
        shape = tuple(self.chunks if loop == CHUNK else total.sizes[loop] for loop in loops)
        return Access(dense_array(total.value.dtype, shape), tuple(loops))

    def strides(self, array: Value) -> Shape:
        if array in self._row_strides:
            return self._row_strides[array]
        return self._windows.strides(array) if isinstance(array.type, Array) else ()

    def step(self, access: Access, loop: int, extent: Size) -> Size:
        """How many elements an access moves on with each trip."""
        if loop not in access.loops:
            return 0
        axis = access.loops.index(loop)
        factor = stretch_factor(access.array.type.shape[axis], extent)
        return self.strides(access.array)[axis] * factor

    def is_regular(self, access: Access, loop: Loop) -> bool:
        """Whether a vector of its elements lies side by side, or is one element."""
        if any(changes_with(index, loop.depth) for index in access.indices):
            return False
        is_register = access.array in self.kernel.in_registers
        return is_register or self.step(access, loop.depth, loop.extent) in (0, 1)

    def is_shifted(self, access: Access, loop: Loop) -> bool:
        """Whether a gather reads elements side by side, but where it passes from -1 to 0."""
        moving = [(a, i) for a, i in enumerate(access.indices) if changes_with(i, loop.depth)]
        if len(moving) != 1 or loop.depth in access.loops:
            return False
        [(axis, index)] = moving
        return self.strides(access.array)[axis] == 1 and _counts_up(index, loop)

    def _outermost(self) -> Loop:
        loop = self.root
        while loop.trips == 1 and len(loop.body) == 1 and isinstance(loop.body[0], Loop):
            loop = loop.body[0]
        return loop

    def _shape(self, loop: Loop) -> None:
        inner = [item for item in loop.body if isinstance(item, Loop)]
        if loop.depth >= 0 and len(inner) == len(loop.body) == 1 and self._are_one(loop, *inner):
            loop.trips, inner[0].trips = 1, loop.trips * inner[0].trips
        if loop.depth >= 0 and (not inner or self._takes_the_vectors(loop, inner)):
            loop.lanes = self._lanes(loop)
        for each in inner if loop.lanes == 1 else ():
            self._shape(each)

    def _takes_the_vectors(self, loop: Loop, inner: list[Loop]) -> bool:
        """Whether each lane had better run the short or strided reductions inside by itself."""
        statements = [statement for each in inner for statement in each.statements()]
        if any(s.reduced != set(range(loop.depth + 1, len(s.sizes))) for s in statements):
            return False
        if any(statement.target.array in self.kernel.rows for statement in statements):
            return False  # all lanes would write the one row
        accesses = (access for statement in loop.statements() for access in statement.accesses)
        is_regular = all(self.is_regular(access, loop) for access in accesses)
        return (
            is_regular
            and not at_most(loop.trips, 3)
            and not any(map(self._suits_vectors, statements))
        )

    def _suits_vectors(self, statement: Statement) -> bool:
        last = self.loops_of[statement][-1]
        is_short = len(statement.reduced) == 1 and at_most(last.extent, SHORT_AXIS)
        is_in_order = statement.adds_plainly or isinstance(statement.op, ArgReduce | Accumulate)
        is_strided = not all(self.is_regular(access, last) for access in statement.accesses)
        return not is_short and not (is_in_order and is_strided)

    def _are_one(self, outer: Loop, inner: Loop) -> bool:
        depths = {outer.depth, inner.depth}
        for statement in inner.statements():
            counts = any(
                isinstance(e, Position) and e.depth - 1 in depths for e in statement.expressions
            )
            if counts or len(depths & statement.reduced) == 1:
                return False
            for access in statement.accesses:
                wide, narrow = (self.step(access, x.depth, x.extent) for x in (outer, inner))
                if access.array not in self.kernel.in_registers and wide != narrow * inner.extent:
                    return False
        return True

    def _varying(self, loop: Loop, statements: list[Statement]) -> tuple[list[Expr], list[Access]]:
        found = dict.fromkeys(expr for statement in statements for expr in statement.expressions)
        expressions = [expr for expr in found if expr.depth > loop.depth]
        targets = [s.target for s in statements if s.target.depth > loop.depth]
        return expressions, [*targets, *(e.access for e in expressions if isinstance(e, Read))]

    def _lanes(self, loop: Loop) -> int:
        statements = list(loop.statements())
        expressions, accesses = self._varying(loop, statements)
        irregular = sum(
            not (self.is_regular(a, loop) or self.is_shifted(a, loop)) for a in accesses
        )
        cost = cost_in(expressions)
        # Lanes that are loaded one by one still pay if each keeps a total of its own.
        has_totals = any(loop.depth == s.register_depth < len(s.sizes) for s in statements)
        is_sequential = any(statement.is_sequential for statement in loop.own_statements)
        if is_sequential or (cost < 4 * irregular and not has_totals):
            return 1
        dtypes = [each.dtype for each in (*expressions, *(s.value for s in statements))]
        dtypes += [s.target.array.type.dtype for s in statements if isinstance(s.op, ArgReduce)]
        widest = max(min(dtype.itemsize, 8) for dtype in dtypes)
        is_short = cost <= _SHORT_BODY_COST and not irregular
        # A step waits for the one before it, unless more vectors fill the time.
        registers = (
            (4 if self.repetition and self.repetition.is_one_chain else 2) if is_short else 1
        )
        lanes = min(processor().vector_bits // (8 * widest) * registers, 64)
        while isinstance(loop.trips, int) and lanes >= 2 * max(loop.trips, 1):
            lanes //= 2
        return lanes

    def _picoseconds(self, loop: Loop, lanes_around: int = 1) -> Size:
        expressions, accesses = self._varying(loop, loop.own_statements)
        cost = cost_in(expressions)
        widest = max((expr.dtype.itemsize for expr in expressions), default=1)
        lanes = min(loop.lanes * lanes_around, max(processor().vector_bits // (8 * widest), 1))
        # What each pass of the first loop reads again comes from the nearest cache.
        streamed = {
            a.array for a in accesses if 0 in a.loops or a.indices
        } - self.kernel.in_registers
        trip: Size = 200 * (cost + len(accesses)) // lanes
        trip += 12 * sum(array.type.dtype.itemsize for array in streamed)
        for item in loop.body:
            trip += self._picoseconds(item, lanes) + 1000 // lanes if isinstance(item, Loop) else 0
        return trip * loop.trips


def _row_strides(array: Value, shared: frozenset[int]) -> Shape:
    shape = tuple(1 if axis in shared else size for axis, size in enumerate(array.type.shape))
    strides = dense_strides(shape, dense_order(array.type))
    return tuple(0 if axis in shared else stride for axis, stride in enumerate(strides))


def changes_with(expr: Expr, loop: int) -> bool:
    return any(
        each.depth - 1 == loop if isinstance(each, Position) else loop in each.access.loops
        for each in expressions_in([expr])
        if isinstance(each, Position | Read)
    )


def _counts_up(index: Expr, loop: Loop) -> bool:
    """Whether it is the loop's position, give or take what stays the same along the loop."""
    if isinstance(index, Apply) and index.op in (Ufunc(np.add), Ufunc(np.subtract)):
        first, second = index.operands
        return _counts_up(first, loop) and not changes_with(second, loop.depth)
    return isinstance(index, Position) and (index.depth - 1, index.size) == (
        loop.depth,
        loop.extent,
    )
