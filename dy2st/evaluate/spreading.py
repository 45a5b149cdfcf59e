"""`*` and `**` in calls and displays, with the errors that Python gives for them.

Flow spells these with ordinary functions such as `list.extend`, which word them otherwise
and do not name the callee. Here the syntax itself is left to raise.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dy2st.read import intrinsics
from dy2st.read.flow import BlockIndex, Call, CallSpread, Flow, Literal


def with_exact_errors(call: Call, flow: Flow, block: BlockIndex, index: int) -> Call:
    """The call at a position, or a stricter one to run in its place."""
    function = call.callee.value if isinstance(call.callee, Literal) else None
    if function is list.extend:
        return replace(call, callee=Literal(_extend_list))

    spread: CallSpread | None = None
    stricter: Callable[..., Any]
    if function is tuple:
        following = flow.blocks[block].instructions[index + 1]
        if isinstance(following, CallSpread) and following.arguments == call.target:
            spread, stricter = following, _spread_arguments
    elif function is intrinsics.merge_keywords:
        spread, stricter = _receiver_of_keywords(call, flow, block, index), _merge_keywords
    if spread is None:
        return call
    return replace(call, callee=Literal(stricter), arguments=(spread.callee, *call.arguments))


def _receiver_of_keywords(
    merge: Call, flow: Flow, block: BlockIndex, index: int
) -> CallSpread | None:
    for instruction in itertools.islice(flow.blocks[block].instructions, index, None):
        if isinstance(instruction, CallSpread) and instruction.keywords == merge.arguments[0]:
            return instruction
    return None


def _extend_list(into: list[Any], iterable: Any) -> None:
    into += [*iterable]


def _spread_arguments(callee: Any, iterable: Any) -> tuple[Any, ...]:
    if not intrinsics.is_iterable(iterable):
        callee(*iterable)  # raises
    return tuple(iterable)


def _merge_keywords(callee: Any, into: dict[str, Any], mapping: Any) -> None:
    if not hasattr(mapping, "keys"):
        callee(**mapping)  # raises
    entries = {**mapping}
    if not into.keys().isdisjoint(entries):
        callee(**into, **entries)  # raises
    into |= entries
