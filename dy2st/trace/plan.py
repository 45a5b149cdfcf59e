"""The choices that a capture is made with. An attempt that learns better starts again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import Any, TypeAlias

from dy2st.read import Frontend
from dy2st.trace.state import Position
from dy2st.trace.values import Place
from dy2st_ops.records import record
from dy2st_ops.types import Type

Axis: TypeAlias = tuple[str, int]  # an input's path, and an axis of it; an int has the axis 0
Read: TypeAlias = tuple[Position, tuple[Any, ...]]  # where, and the keys within a list's item


@record()
class Plan:
    frontend: Frontend = "auto"
    declared: Mapping[str, Type] = field(default_factory=dict)  # types of inputs, by path
    has_examples: bool = True  # if not, the declared inputs' sizes are made up
    catches_failures: bool = False  # a check that fails under an `except` reaches the handler
    restless: frozenset[str] = frozenset()  # paths whose text, length or value keeps changing
    takes_lists_whole: bool = True  # a long or restless list is one input
    keeps_nans: bool | None = None  # `np.nan` stays that object; None until it proves to matter
    nan_reads: frozenset[Read] = frozenset()  # those from lists at which it has to be told apart
    pinned: frozenset[Axis] = frozenset()  # sizes and ints that are constants from the start
    rolled: frozenset[Position] = frozenset()  # loops that must not be unrolled
    # Calls whose result must be the builtin's own object, each with a cause and a way out.
    exposed: Mapping[Place, tuple[str, str]] = field(default_factory=dict)


class StartAgain(Exception):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
