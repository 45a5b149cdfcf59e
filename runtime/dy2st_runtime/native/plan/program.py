"""The plan of a whole program: its steps, what memory each array gets, and when that is freed."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import Checkpoint
from dy2st_ops.library.memory import Empty, EmptyLike
from dy2st_ops.types import Array
from dy2st_runtime.native.plan.boxes import Boxes
from dy2st_runtime.native.plan.counting import Counted
from dy2st_runtime.native.plan.flat_lists import FlatLists
from dy2st_runtime.native.plan.fusion import Kernel, Scheduler
from dy2st_runtime.native.plan.independence import Slab, slabs_of
from dy2st_runtime.native.plan.inlining import work_of
from dy2st_runtime.native.plan.recurrences import recurrences
from dy2st_runtime.native.plan.repetition import Repetition, repetition_of
from dy2st_runtime.native.plan.steps import Step, works_on_memory
from dy2st_runtime.native.plan.windows import Windows
from dy2st_runtime.passes.aliases import Aliases, is_memory
from dy2st_runtime.passes.checkpoints import may_fail

_LONGEST_RUN = 1000  # planning a run takes time quadratic in its length


class Plan:
    def __init__(self, program: Program, *, inputs_are_apart: bool) -> None:
        self.windows = Windows(program)
        self.objects: set[Value] = set()  # owners that Python may come to see
        self.without_memory: set[Value] = set()
        self._aliases = Aliases(program, inputs_are_apart=inputs_are_apart)
        self._boxes = Boxes(self.windows, self._aliases)
        self.lists = FlatLists(program, self.windows.users)
        self._users: Counter[Value] = Counter()
        self._kernels: list[tuple[Kernel, set[Value]]] = []
        self.steps = self._region(program.body, set())
        for kernel, local in self._kernels:
            self._shrink_private_arrays(kernel, local)

    def recurrences(self, loop: Node) -> list[tuple[Node, Node]]:
        assert loop.region is not None
        is_short = len(loop.region.nodes) <= _LONGEST_RUN
        return list(recurrences(loop, self._aliases)) if is_short else []

    def repetition_of(self, loop: Counted) -> Repetition | None:
        return repetition_of(loop, self._boxes)

    def slabs_of(self, loop: Counted) -> list[Slab] | None:
        return slabs_of(loop, self._aliases, self._boxes)

    def _region(self, region: Region, saved: set[Value]) -> list[Step]:
        """`saved`: the owners that the checkpoint in force holds."""
        steps = []
        for step in self._scheduled(region):
            work = step.work
            step.needs = self._owners_used_by(work)
            self._users.update(step.needs)
            if isinstance(work, Node):
                if not works_on_memory(work):
                    self.objects |= step.needs
                if isinstance(work.op, Checkpoint):
                    saved = set(step.needs)
                elif may_fail(work):
                    step.needs |= saved
                elif work.region:
                    step.body = self._region(work.region, saved)
                    step.needs.update(*(inner.needs for inner in step.body))
            steps.append(step)
        _free_after_last_use(steps, region.parameters)
        return steps

    def _scheduled(self, region: Region) -> Iterator[Step]:
        for is_boundary, group in itertools.groupby(region.nodes, _ends_a_run):
            nodes = list(group)
            if is_boundary:
                yield from map(Step, nodes)
                continue
            for start in range(0, len(nodes), _LONGEST_RUN):
                scheduler = Scheduler(self.windows, self._aliases, self._boxes)
                run = nodes[start : start + _LONGEST_RUN]
                for work in work_of(run, self.windows, self._aliases, self._boxes):
                    scheduler.add(work)
                ordered = [*map(Step, scheduler.in_order())]
                local = {made for step in ordered for made in step.made if _is_raw(step.work)}
                self._kernels += [(s.work, local) for s in ordered if isinstance(s.work, Kernel)]
                yield from ordered

    def _owners_used_by(self, work: Kernel | Node) -> set[Value]:
        if isinstance(work, Kernel):
            used = [access.array for each in work.statements for access in each.accesses]
        else:
            used = work.operands
        return {self.windows.owner_of(value) for value in used if is_memory(value)}

    def _shrink_private_arrays(self, kernel: Kernel, local: set[Value]) -> None:
        """An array that one kernel writes and then reads needs no axis for the loops in between."""
        spans: dict[Value, list[int]] = {}
        for number, statement in enumerate(kernel.statements):
            for access in statement.accesses:
                spans.setdefault(self.windows.owner_of(access.array), []).append(number)
        for array, numbers in spans.items():
            first, *later = numbers
            writer = kernel.statements[first]
            if array not in local or self._users[array] > 1 or not isinstance(array.type, Array):
                continue
            if writer.target.array is not array or not later or later[0] == first:
                continue
            depth = min(kernel.shared[first + 1 : later[-1] + 1])
            loops = writer.target.loops
            shared = {axis for axis, loop in enumerate(loops) if loop is None or 0 <= loop < depth}
            self.without_memory.add(array)
            if len(shared) == len(loops):
                kernel.in_registers.add(array)
            else:
                kernel.rows[array] = frozenset(shared)


def _ends_a_run(node: Node) -> bool:
    return node.region is not None or node.op.is_terminator or isinstance(node.op, Checkpoint)


def _is_raw(work: Kernel | Node) -> bool:
    """Whether the arrays that it makes are memory alone, with no contents from elsewhere."""
    return isinstance(work, Kernel) or (
        isinstance(work.op, Empty | EmptyLike) and works_on_memory(work) and not may_fail(work)
    )


def _free_after_last_use(steps: list[Step], parameters: list[Value]) -> None:
    # A poll at a loop's first checkpoint starts the trip again, from all its parameters.
    first = next(s for s in steps if isinstance(s.work, Node) and _ends_a_run(s.work))
    last_steps = dict.fromkeys(filter(is_memory, parameters), first)
    for step in steps:
        last_steps.update(dict.fromkeys(step.needs & last_steps.keys(), step))
        last_steps.update(dict.fromkeys(filter(is_memory, step.made), step))
    for owner, step in last_steps.items():
        step.frees.append(owner)
