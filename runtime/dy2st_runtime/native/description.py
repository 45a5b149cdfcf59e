"""A plan in words, for those who want to know what became of their lines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from dy2st_ops.ir import Location, Node, Program
from dy2st_ops.library.host import Host
from dy2st_ops.library.products import Matmul
from dy2st_ops.records import record
from dy2st_runtime.native.plan.fusion import Kernel
from dy2st_runtime.native.plan.program import Plan
from dy2st_runtime.native.plan.statements import Apply
from dy2st_runtime.native.plan.steps import walk, works_on_memory
from dy2st_runtime.native.signatures import Specialiser
from dy2st_runtime.native.specialising import specialised
from dy2st_runtime.passes.aliases import is_memory


@record()
class PlannedStep:
    kind: Literal["kernel", "product", "host"]
    ops: tuple[str, ...]
    locations: tuple[Location, ...]


def planned_steps(program: Program, inputs: Sequence[Any]) -> Iterator[PlannedStep]:
    signature = Specialiser(program).signature_for(inputs)
    plan = Plan(specialised(program, signature), inputs_are_apart=signature.are_apart)
    for work in (step.work for step in walk(plan.steps)):
        if isinstance(work, Kernel):
            yield _of_kernel(work)
        elif isinstance(work.op, Matmul) and works_on_memory(work):
            yield PlannedStep("product", ("matmul",), _locations([work]))
        elif work not in plan.lists.uses and (
            isinstance(work.op, Host) or _is_left_to_numpy(work, plan)
        ):
            yield PlannedStep("host", (_name(work.op),), _locations([work]))


def _is_left_to_numpy(node: Node, plan: Plan) -> bool:
    is_control = node.region or node.op.is_terminator or not (node.results or node.op.writes(1))
    if is_control or works_on_memory(node) or plan.windows.is_plain_view(node):
        return False
    return any(map(is_memory, (*node.operands, *node.results)))


def _of_kernel(kernel: Kernel) -> PlannedStep:
    expressions = dict.fromkeys(e for s in kernel.statements for e in reversed(s.expressions))
    applied = [expr for expr in expressions if isinstance(expr, Apply)]
    combining = [statement.op for statement in kernel.statements if statement.op]
    names = [_name(expr.op) for expr in applied] + [op.name for op in combining]
    return PlannedStep(
        "kernel", tuple(names) or ("copy",), _locations([*applied, *kernel.statements])
    )


def _name(op: Any) -> str:
    function = getattr(op, "function", None) or getattr(op, "ufunc", None)
    return str(getattr(function, "__name__", op.name))


def _locations(items: Sequence[Any]) -> tuple[Location, ...]:
    return tuple(sorted({item.location for item in items if item.location}))
