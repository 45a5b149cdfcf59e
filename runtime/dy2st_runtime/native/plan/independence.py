"""Whether the trips of a user's loop can run side by side: each keeps to a slab of its own."""

from __future__ import annotations

from collections.abc import Iterator

from dy2st_ops.ir import Node, Value
from dy2st_ops.layouts import dense_order
from dy2st_ops.library.control import Checkpoint, Exit, Jump
from dy2st_ops.library.host import Host
from dy2st_ops.library.memory import Load, StoreElement
from dy2st_ops.library.products import Matmul
from dy2st_ops.records import record
from dy2st_ops.sizes import Size, as_symbol, substitute, symbols_of
from dy2st_runtime.native.counters import Within, synonyms
from dy2st_runtime.native.main.numbers import scalar_code
from dy2st_runtime.native.plan.boxes import Box, Boxes
from dy2st_runtime.native.plan.counting import Counted
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.steps import Step, walk, works_on_memory
from dy2st_runtime.passes.aliases import Aliases, is_fresh, is_memory


@record()
class Slab:
    """All that a trip touches of a dense array has this one index along this axis."""

    owner: Value
    axis: int
    index: Size  # in terms of the loop's parameters
    move: int  # from one trip to the next


def slabs_of(loop: Counted, aliases: Aliases, boxes: Boxes) -> list[Slab] | None:
    """One for each array that the loop writes, or None if a trip could notice another."""
    steps = list(walk(loop.trip))
    labels = {loop.loop, *(step.work for step in steps)}
    only_counts = len(loop.moves) == len(loop.loop.receivers)
    if not only_counts or not all(_needs_no_python(step.work, labels) for step in steps):
        return None
    private = {value for step in steps for value in step.made}
    touched = [
        (box, writes)
        for step in steps
        for box, writes in _touched(step, boxes)
        if box.owner not in private
    ]
    slabs = []
    for owner in dict.fromkeys(box.owner for box, writes in touched if writes):
        near = [box for box, _ in touched if aliases.may_alias(box.owner, owner)]
        is_plain = dense_order(owner.type) is not None and not aliases.may_fold(owner)
        if not is_plain or any(box.owner is not owner for box in near):
            return None
        slab = next(_common_slabs(loop, owner, near), None)
        if slab is None or not (is_fresh(owner) or _is_contiguous(slab)):
            return None
        slabs.append(slab)
    return slabs or None


def _is_contiguous(slab: Slab) -> bool:
    """Or else undoing it would write to other slabs too, which others may be at work on."""
    array = slab.owner.type
    is_outermost: bool = array.strides[slab.axis] * array.shape[slab.axis] == array.size
    return is_outermost


def _needs_no_python(work: Kernel | Node, labels: set[Kernel | Node]) -> bool:
    """A checkpoint or an exit would need it, but on a thread these only give up."""
    if isinstance(work, Kernel) or isinstance(work.op, Checkpoint | Exit) or works_on_memory(work):
        return True
    if isinstance(work.op, Host) or any(map(is_memory, (*work.operands, *work.results))):
        return False
    if isinstance(work.op, Jump):
        return work.target in labels
    is_control = work.region is not None or not work.results
    return is_control or isinstance(work.op, Within) or scalar_code(work) is not None


def _touched(step: Step, boxes: Boxes) -> Iterator[tuple[Box, bool]]:
    """With whether it is written."""
    match step.work:
        case Kernel(statements=statements):
            for statement in statements:
                arrays = (a for a in statement.accesses if is_memory(a.array))
                yield from ((boxes.of(a.array), a is statement.target) for a in arrays)
        case Node(op=Load(), operands=[array, *positions]):
            yield boxes.of(array, positions), False
        case Node(op=StoreElement(), operands=[array, _, *positions]):
            yield boxes.of(array, positions), True
        case Node(op=Matmul(), operands=operands):
            yield from ((boxes.of(operand), False) for operand in operands)


def _common_slabs(loop: Counted, owner: Value, touched: list[Box]) -> Iterator[Slab]:
    counters = synonyms(loop.loop)
    moving = {as_symbol(p.type.size): p.type.size + move for p, move in loop.moves.items()}
    next_trip = {name: size for name, size in moving.items() if name is not None}
    for axis in range(owner.type.ndim):
        ends = {substitute(end, counters) for box in touched for end in box.spans[axis]}
        index = ends.pop()
        names = symbols_of(index)
        is_known = all(name in next_trip or name.serial < loop.loop.horizon for name in names)
        if is_known and not ends and owner.type.shape[axis] != 1:
            move = substitute(index, next_trip) - index
            if isinstance(move, int) and move:
                yield Slab(owner, axis, index, move)
