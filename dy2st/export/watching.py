"""A tracer that notes where a capture leans on Python: guards, writes to objects, and handlers.

Compiled code guards a pinned value, writes objects back and lets Python run a handler. A file can
do none of these, and each refusal needs the user's line.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api.registry import Composite
from dy2st.read.flow import BlockIndex, Flow, Return, Yield
from dy2st.read.operands import successors_of
from dy2st.trace.libraries import is_own_code
from dy2st.trace.locations import user_location
from dy2st.trace.outside import Outside
from dy2st.trace.plan import Plan
from dy2st.trace.state import Contents, Frame, State
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Items, Ref
from dy2st_ops.builder import Builder
from dy2st_ops.ir import Location, Value
from dy2st_ops.sizes import Symbol


class WatchedOutside(Outside):
    def __init__(self, plan: Plan, builder: Builder) -> None:
        super().__init__(plan)
        self._builder = builder
        self.pinned_sizes: dict[Symbol, tuple[int, Location | None]] = {}
        self.pinned: set[Value] = set()

    def pin_size(self, name: Symbol) -> int:
        size = super().pin_size(name)
        self.pinned_sizes.setdefault(name, (size, self._builder.location))
        return size

    def pin(self, value: Value) -> Any:
        self.pinned.add(value)
        return super().pin(value)


class WatchedTracer(Tracer):
    outside: WatchedOutside

    def __init__(self, plan: Plan) -> None:
        builder = Builder([])
        super().__init__(plan, WatchedOutside(plan, builder))
        self.builder = builder
        self.writes: dict[tuple[Ref, Any], Location | None] = {}  # a list's key is None
        self.handled: set[Location] = set()  # lines whose errors a handler may catch
        self.names: dict[str, str] = {}  # what the user calls the place at a path
        self._error_states: set[tuple[Flow, int]] = set()
        self._catches = functools.cache(self._may_go_on)

    def begin(self, state: State) -> None:
        super().begin(state)
        if any(map(self._is_in_a_try, state.frames)):
            self.handled.add(user_location(state))

    def store(self, ref: Ref, key: Any, value: Any) -> None:
        self.writes[ref, key] = self.builder.location
        super().store(ref, key, value)

    def write(self, ref: Ref, contents: Contents) -> None:
        if isinstance(contents, Items):
            self.writes[ref, None] = self.builder.location
        super().write(ref, contents)

    def field(self, ref: Ref, name: Any) -> Any:
        if name == "__closure__" and ref.source:
            for position, cell in enumerate(self.field(ref, "__code__").co_freevars):
                self.names[f"{ref.source.path}.__closure__[{position}]"] = cell
        return super().field(ref, name)

    def compose(
        self,
        composite: Composite,
        original: Any,
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> Any:
        if original is np.errstate:
            self._error_states.add((self.state.top.flow, self.state.top.instruction.line))
        return super().compose(composite, original, arguments, keywords)

    def plain_name(self, path: str) -> str:
        """Such as `layers.0.w`, without the steps through wrappers, methods and closures."""
        known = max((known for known in self.names if path.startswith(known)), key=len, default="")
        name = self.names.get(known, "") + path.removeprefix(known)
        name = re.sub(r"""\[['"]?(.*?)['"]?\]""", r".\1", name)
        return re.sub(r"^target\b|\.__\w+__", "", name).lstrip(".") or "self"

    def _is_in_a_try(self, frame: Frame) -> bool:
        handler = frame.flow.blocks[frame.block].handler
        if handler is None or is_own_code(frame.flow.code):
            return False
        return self._catches(frame.flow, handler.block)

    def _may_go_on(self, flow: Flow, handler: BlockIndex) -> bool:
        """Whether the function can get past an exception. `np.errstate` lets none end."""
        seen, pending = set(), [handler]
        while pending:
            if (number := pending.pop()) in seen:
                continue
            seen.add(number)
            block = flow.blocks[number]
            if any(isinstance(step, Return | Yield) for step in block.instructions):
                return True
            if not any((flow, step.line) in self._error_states for step in block.instructions):
                pending += successors_of(block.instructions[-1])
            pending += [block.handler.block] if block.handler else []
        return False
