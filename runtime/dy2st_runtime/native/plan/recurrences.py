"""Finds the elements that one trip of a loop stores and the next one loads.

In a register, such an element is there many cycles sooner than it would come through memory.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from dy2st_ops.ir import Node, Region
from dy2st_ops.joins import bind_sizes
from dy2st_ops.library.memory import Load, StoreElement
from dy2st_ops.sizes import Size, Symbol, substitute, symbols_of
from dy2st_runtime.native.counters import synonyms
from dy2st_runtime.passes.aliases import Aliases, written_by
from dy2st_runtime.passes.peeling import ends_in_its_only_way_back


def recurrences(loop: Node, aliases: Aliases) -> Iterator[tuple[Node, Node]]:
    """Each such load with its store."""
    assert loop.region is not None
    if not ends_in_its_only_way_back(loop):
        return
    nodes = loop.region.nodes
    receivers = [value.type for value in loop.receivers]
    next_trip = bind_sizes(receivers, nodes[-1].operand_types, loop.horizon)
    counters = synonyms(loop)
    next_trip = {name: substitute(size, counters) for name, size in next_trip.items()}
    for place, load in enumerate(nodes):
        if not isinstance(load.op, Load) or load.operands[0].serial >= loop.horizon:
            continue
        writers = [
            (at, node)
            for at, outer in enumerate(nodes)
            for node in Region([], [outer]).walk()
            if any(aliases.may_alias(target, load.operands[0]) for target in written_by(node))
        ]
        if writers and writers[0][0] > place:
            at, last = writers[-1]
            if nodes[at] is last and _is_read_next(last, load, counters, next_trip, loop.horizon):
                yield load, last


def _is_read_next(
    store: Node,
    load: Node,
    counters: Mapping[Symbol, Size],
    next_trip: Mapping[Symbol, Size],
    horizon: int,
) -> bool:
    if not isinstance(store.op, StoreElement) or store.operands[0] is not load.operands[0]:
        return False
    read = [substitute(position.type.size, counters) for position in load.operands[1:]]
    names = (name for size in read for name in symbols_of(size))
    if not all(name in next_trip or name.serial < horizon for name in names):
        return False
    stored = [substitute(position.type.size, counters) for position in store.operands[2:]]
    return [substitute(size, next_trip) for size in read] == stored
