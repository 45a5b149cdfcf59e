"""A checkpoint keeps values alive and ends fusion, so checks move up to need fewer of them.

Failing early is always right: Python goes on from an earlier state. Both passes work in place.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import Barrier, Checkpoint, Loop
from dy2st_ops.library.host import Host
from dy2st_ops.sizes import Symbol
from dy2st_ops.types import named_sizes
from dy2st_runtime.passes.aliases import is_memory


def may_fail(node: Node) -> bool:
    return node.op.may_fail(*node.operand_types)


def hoist_checks(program: Program) -> Program:
    """Within straight-line code, compute numbers as soon as their operands exist."""
    for region in program.body.regions():
        runs = itertools.groupby(region.nodes, _is_control)
        region.nodes = [
            n for is_control, run in runs for n in (run if is_control else _hoisted([*run]))
        ]
    return program


def _hoisted(run: list[Node]) -> list[Node]:
    clean_from = [*_next_clean_places(run)][::-1]
    places: dict[Value | Symbol, int] = {}
    keyed = []
    last_check = 0  # nothing passes a check, since it may rely on it
    for position, node in enumerate(run):
        place, stays = position + 1, not _is_on_numbers(node)
        if not stays:
            needed: list[Value | Symbol] = [*node.operands, *node.symbols()]
            place = max([last_check, *(places.get(item, 0) for item in needed)])
            if may_fail(node):
                place = last_check = min(clean_from[place], position)
        keyed.append(((place, not stays, position), node))
        for result in node.results:
            places[result] = place
            for _, name in named_sizes(result.type):
                if name.serial >= node.horizon:
                    places.setdefault(name, place)
    return [node for _, node in sorted(keyed, key=lambda item: item[0])]


def _next_clean_places(run: list[Node]) -> Iterator[int]:
    """From the last place to the first: the next one that has no effect since its checkpoint."""
    first = next((n for n in run if isinstance(n.op, Checkpoint) or may_fail(n)), None)
    is_clean = [first is not None and not isinstance(first.op, Checkpoint)]
    for node in run:
        acts = node.op.is_ordered or bool(node.op.writes(len(node.operands)))
        is_clean.append(isinstance(node.op, Checkpoint) or (is_clean[-1] and not acts))
    following = len(run)
    for place in reversed(range(len(is_clean))):
        following = place if is_clean[place] else following
        yield following


def _is_control(node: Node) -> bool:
    return node.region is not None or node.op.is_terminator or isinstance(node.op, Barrier)


def _is_on_numbers(node: Node) -> bool:
    if isinstance(node.op, Checkpoint | Host) or node.op.is_ordered or _is_control(node):
        return False
    return not any(map(is_memory, (*node.operands, *node.results)))


def prune_checkpoints(program: Program) -> Program:
    """Keep those at which something can fail. A loop's first also serves an interrupt."""
    used: set[Node | None] = {n for n in program.body.walk() if isinstance(n.op, Barrier)}

    def scan(region: Region, current: Node | None) -> None:
        for node in region.nodes:
            if isinstance(node.op, Checkpoint):
                current = node
            elif node.region:
                used.add(header_checkpoint(node))
                scan(node.region, current)
            elif may_fail(node):
                used.add(current)
        region.nodes = [n for n in region.nodes if n in used or not isinstance(n.op, Checkpoint)]

    scan(program.body, None)
    return program


def header_checkpoint(node: Node) -> Node | None:
    if not isinstance(node.op, Loop) or node.region is None:
        return None
    first = next(n for n in node.region.nodes if not _is_on_numbers(n) or may_fail(n))
    return first if isinstance(first.op, Checkpoint) else None
