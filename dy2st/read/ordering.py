"""Put a graph in reverse postorder, with the nodes of each loop together behind its header."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

ENTRY = 0


class Irreducible(Exception):
    """A loop has more than one way in."""


class Ordering(NamedTuple):
    nodes: list[int]
    loop_ends: dict[int, int]  # from the position of a header to the position after its loop


def order_graph(successors: Callable[[int], Iterable[int]]) -> Ordering:
    """Order the nodes that `ENTRY` reaches. Where there is a choice, earlier successors lead."""
    nodes, predecessors = _reverse_postorder(successors)
    enclosing, headers = _find_loops(nodes, predecessors)
    members: defaultdict[int | None, list[int]] = defaultdict(list)
    for node in nodes:
        members[enclosing.get(node)].append(node)

    ordering = Ordering([], {})

    def lay_out(loop: int | None) -> None:
        for node in members[loop]:
            position = len(ordering.nodes)
            ordering.nodes.append(node)
            if node in headers:
                lay_out(node)
                ordering.loop_ends[position] = len(ordering.nodes)

    lay_out(None)
    return ordering


def _reverse_postorder(
    successors: Callable[[int], Iterable[int]],
) -> tuple[list[int], dict[int, list[int]]]:
    def visit(node: int) -> tuple[int, Iterator[int]]:
        return node, reversed(list(successors(node)))

    postorder = []
    predecessors: dict[int, list[int]] = {ENTRY: []}
    path = [visit(ENTRY)]
    while path:
        node, remaining = path[-1]
        for successor in remaining:
            if successor not in predecessors:
                predecessors[successor] = [node]
                path.append(visit(successor))
                break
            predecessors[successor].append(node)
        else:
            postorder.append(node)
            path.pop()
    return postorder[::-1], predecessors


def _find_loops(
    nodes: list[int], predecessors: dict[int, list[int]]
) -> tuple[dict[int, int], set[int]]:
    """The header of the nearest loop around each node (a header's own aside), and all headers."""
    rank = {node: position for position, node in enumerate(nodes)}
    enclosing: dict[int, int] = {}
    headers = set()
    for header in reversed(nodes):  # inner loops first
        pending = [node for node in predecessors[header] if rank[node] >= rank[header]]
        if pending:
            headers.add(header)
        while pending:
            node = pending.pop()
            while node in enclosing:
                node = enclosing[node]
            if rank[node] < rank[header]:
                raise Irreducible
            if node != header:
                enclosing[node] = header
                pending += predecessors[node]
    return enclosing, headers
