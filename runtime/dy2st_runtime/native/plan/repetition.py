"""A loop around one pointwise kernel turns inside out: each vector takes many steps in registers.

The loop still makes its trips, but only to note the scalars of each. The kernel catches up later.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator

import numpy as np

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.control import Checkpoint
from dy2st_ops.library.elementwise import Select
from dy2st_ops.library.memory import Load
from dy2st_ops.records import record
from dy2st_ops.sizes import Expression, Symbol, symbol
from dy2st_ops.types import Array, symbols_in
from dy2st_runtime.native.counters import Within
from dy2st_runtime.native.main.numbers import scalar_code
from dy2st_runtime.native.plan.boxes import Boxes
from dy2st_runtime.native.plan.counting import Counted
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.statements import Access, Apply, Expr, Read, Uniform
from dy2st_runtime.passes.aliases import chain_of, is_memory, root_of
from dy2st_runtime.passes.checkpoints import may_fail

MOST_STEPS = 256
SCALAR_BYTES = 16
_MOST_SCALARS = 8


@record(slots=False)
class Repetition:
    kernel: Kernel
    steps: Expression  # a symbol for how many it takes in one launch
    scalars: list[Value]  # that change from step to step
    table: Value  # with a row of those for each step
    state: dict[Access, Access]  # what a step reads, and where the one before it has written that
    guards: list[Expr] | None  # with these false, a step that changes nothing is the last to matter

    @functools.cached_property
    def invariants(self) -> list[Expr]:
        written = {*self.state, *(statement.target for statement in self.kernel.statements)}

        @functools.cache
        def is_invariant(expr: Expr) -> bool:
            if isinstance(expr, Uniform):
                return expr.value not in self.scalars
            is_written = isinstance(expr, Read) and expr.access in written
            return not is_written and all(map(is_invariant, expr.children))

        return [e for s in self.kernel.statements for e in s.expressions if is_invariant(e)]

    @property
    def is_one_chain(self) -> bool:
        """Whether it keeps so little that four vectors of all fit in the registers."""
        parts = sum(1 + (read.array.type.dtype.kind == "c") for read in self.state)
        return parts <= 2 and self.guards is None


def repetition_of(loop: Counted, boxes: Boxes) -> Repetition | None:
    works = [step.work for step in loop.trip]
    nodes = [work for work in works if isinstance(work, Node)]
    if len(works) != len(nodes) + 1 or nodes[-1].target is not loop.loop:
        return None
    [kernel] = (work for work in works if isinstance(work, Kernel))
    is_alone = all(_ignores(node, loop, kernel, boxes) for node in nodes[:-1])
    if not is_alone or not _is_pointwise(kernel):
        return None
    if any(name.serial >= loop.loop.horizon for name in _symbols_of(kernel)):
        return None
    state = _state(kernel, nodes[-1], boxes)
    changing = set(loop.loop.receivers)
    for node in nodes:
        is_new = any(name.serial >= loop.loop.horizon for name in node.symbols())
        is_steady = (
            not is_new and not isinstance(node.op, Load) and changing.isdisjoint(node.operands)
        )
        changing.update(() if is_steady else node.results)
    uniforms = (e.value for s in kernel.statements for e in s.expressions if isinstance(e, Uniform))
    scalars = [value for value in dict.fromkeys(uniforms) if value in changing]
    if not state or len(scalars) > _MOST_SCALARS:
        return None
    table = Value(Array(np.dtype(np.uint8), (MOST_STEPS, SCALAR_BYTES * len(scalars))))
    return Repetition(kernel, symbol(least=1), scalars, table, state, _guards(kernel, scalars))


def _is_pointwise(kernel: Kernel) -> bool:
    sizes = kernel.statements[0].sizes
    is_one_body = bool(sizes) and all(shared == len(sizes) for shared in kernel.shared[1:])
    return is_one_body and all(s.op is None and s.sizes == sizes for s in kernel.statements)


def _ignores(node: Node, loop: Counted, kernel: Kernel, boxes: Boxes) -> bool:
    """Whether it can run before the kernel has taken the steps of earlier trips."""
    if isinstance(node.op, Load):
        array = node.operands[0]
        is_given = root_of(array).serial < loop.loop.horizon
        targets = (statement.target.array for statement in kernel.statements)
        return is_given and not any(boxes.may_overlap(array, target) for target in targets)
    is_scalar = isinstance(node.op, Within) or scalar_code(node) is not None
    return isinstance(node.op, Checkpoint) or (is_scalar and not may_fail(node))


def _symbols_of(kernel: Kernel) -> Iterator[Symbol]:
    for statement in kernel.statements:
        yield from statement.symbols
        for view in (view for access in statement.accesses for view in chain_of(access.array)):
            is_view = view.node is not None and view.node.op.is_view
            yield from view.node.symbols() if view.node and is_view else symbols_in(view.type)


def _state(kernel: Kernel, way_back: Node, boxes: Boxes) -> dict[Access, Access] | None:
    """None unless each element of a step depends on the last step through itself alone."""
    assert way_back.target is not None
    accesses = [access for statement in kernel.statements for access in statement.accesses]
    reads = {access for statement in kernel.statements for access in statement.reads}
    made = {s.target.array: s.target for s in kernel.statements if s.creates}
    in_place = [s.target for s in kernel.statements if s.target.array not in made]
    if not all(boxes.is_plain(target.array) for target in in_place):
        return None
    state = {target: target for target in in_place if target in reads}
    for target in (*in_place, *made.values()):
        if any(a != target and boxes.may_overlap(a.array, target.array) for a in accesses):
            return None
    for parameter, passed in zip(way_back.target.receivers, way_back.operands, strict=True):
        if not is_memory(parameter) or passed is parameter:
            continue
        uses = {access for access in accesses if root_of(access.array) is parameter}
        if passed not in made or (uses and passed.type != parameter.type):
            return None
        if uses - {Access(parameter, made[passed].loops)} or not uses.isdisjoint(in_place):
            return None
        state.update(dict.fromkeys(uses, made[passed]))
    return state


def _guards(kernel: Kernel, scalars: list[Value]) -> list[Expr] | None:
    """The masks behind which alone the changing scalars count, in a kernel that has masks."""
    guards: list[Expr] = []

    @functools.cache
    def is_steady(expr: Expr) -> bool:
        if isinstance(expr, Apply) and isinstance(expr.op, Select):
            mask, chosen, other = expr.operands
            if mask.dtype.kind == "b" and not is_steady(chosen):
                guards.append(mask)
                return is_steady(mask) and is_steady(other)
        is_changing = isinstance(expr, Uniform) and expr.value in scalars
        return not is_changing and all(map(is_steady, expr.children))

    has_masks = any(e.dtype.kind == "b" for s in kernel.statements for e in s.expressions)
    return guards if has_masks and all(is_steady(s.value) for s in kernel.statements) else None
