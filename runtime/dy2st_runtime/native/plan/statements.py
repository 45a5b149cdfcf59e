"""What kernels are made of: an expression, the loops that it runs in, and where its value goes."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from dy2st_ops.ir import Location, Value
from dy2st_ops.library.indexing import Scatter
from dy2st_ops.library.reductions import Accumulate
from dy2st_ops.op import Op
from dy2st_ops.sizes import Shape, Size, Symbol, product_of, symbols_of
from dy2st_ops.types import DType
from dy2st_runtime.native.kernels.ufuncs import cost_of

CHUNK = -1  # in place of a loop: the axis has a row for each chunk of the kernel
SHORT_AXIS = 16  # vectors along an axis no longer than this are mostly overhead


class Access(NamedTuple):
    """`loops` has the loop that walks each axis, or None. `indices` address the leading axes."""

    array: Value
    loops: tuple[int | None, ...]
    indices: tuple[Expr, ...] = ()

    @property
    def depth(self) -> int:
        own = [loop + 1 for loop in self.loops if loop is not None]
        return max([0, *own, *(index.depth for index in self.indices)])


@dataclass(eq=False, slots=True)
class Expr:
    """One element. It changes only with the first `depth` loops."""

    dtype: DType
    depth: int

    @property
    def children(self) -> tuple[Expr, ...]:
        return ()


@dataclass(eq=False, slots=True)
class Uniform(Expr):
    value: Value  # a scalar


@dataclass(eq=False, slots=True)
class Position(Expr):
    """The index of loop `depth - 1`, along an axis of this size, counted from `start`."""

    size: Size
    start: Size = 0


@dataclass(eq=False, slots=True)
class Read(Expr):
    access: Access

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.access.indices


@dataclass(eq=False, slots=True)
class Overlaid(Read):
    """Its indices are positions. Where one lies outside its axis, the element is `below`."""

    below: Expr

    @property
    def children(self) -> tuple[Expr, ...]:
        return *self.access.indices, self.below


@dataclass(eq=False, slots=True)
class Apply(Expr):
    op: Op
    operands: tuple[Expr, ...]
    location: Location | None

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.operands

    @property
    def cost(self) -> int:
        return cost_of(self.op, [operand.dtype for operand in self.operands])


def expressions_in(roots: Iterable[Expr]) -> list[Expr]:
    found = dict.fromkeys(roots)
    pending = list(found)
    while pending:
        new = [child for child in pending.pop().children if child not in found]
        found.update(dict.fromkeys(new))
        pending += new
    return list(found)


def cost_in(expressions: Iterable[Expr]) -> int:
    """Of the arithmetic among them."""
    return sum(expr.cost for expr in expressions if isinstance(expr, Apply))


@dataclass(eq=False)
class Statement:
    """`op` says how values combine along the `reduced` loops. Without one, each is stored."""

    sizes: Shape
    target: Access
    value: Expr
    location: Location | None
    op: Op | None = None
    reduced: frozenset[int] = frozenset()
    creates: list[Value] = field(default_factory=list)  # arrays to allocate, and scalar results
    chunk_count: Symbol | None = None  # it defines this, if its target has a row for each chunk
    combines_chunks: bool = False  # those rows into the result
    adds_plainly: bool = False  # as BLAS does, and NumPy along any axis but the last
    keeps_losses: bool = False  # of its totals in memory, where NumPy may be adding in pairs
    reads_ahead: bool = False  # elements that it writes later, so its trips keep their order
    is_scalar: bool = False  # its last loop takes one element at a time

    @functools.cached_property
    def expressions(self) -> list[Expr]:
        return expressions_in([self.value, *self.target.indices])

    @functools.cached_property
    def reads(self) -> list[Access]:
        return [expr.access for expr in self.expressions if isinstance(expr, Read)]

    @property
    def accesses(self) -> list[Access]:
        return [self.target, *self.reads]

    @property
    def symbols(self) -> list[Symbol]:
        """Of its loops and positions. Those of its arrays are not among them."""
        positions = [expr for expr in self.expressions if isinstance(expr, Position)]
        sizes = [*self.sizes, *(size for each in positions for size in (each.size, each.start))]
        return [name for size in sizes for name in symbols_of(size)]

    @property
    def register_depth(self) -> int:
        """From this loop on, all are reduced, and the running result stays in registers."""
        depth = len(self.sizes)
        while depth - 1 in self.reduced:
            depth -= 1
        return depth

    @property
    def totals_in_memory(self) -> list[int]:
        """The reduced loops further out, along which the running result is kept in the target."""
        return sorted(loop for loop in self.reduced if loop < self.register_depth)

    @property
    def is_sequential(self) -> bool:
        """Whether the trips of its last loop must run one by one."""
        return self.is_scalar or isinstance(self.op, Scatter | Accumulate)

    @property
    def is_divisible(self) -> bool:
        """Whether threads can share its first loop."""
        if not self.sizes or self.reads_ahead or isinstance(self.op, Scatter):
            return False
        return 0 not in self.reduced or self.chunk_count is not None

    @property
    def elements(self) -> Size:
        return product_of(self.sizes)
