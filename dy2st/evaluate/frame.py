"""The state of one call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dy2st.read.flow import Flow, Instruction

if TYPE_CHECKING:
    from dy2st.evaluate.generator import FlowGenerator


@dataclass(slots=True, eq=False)
class Frame:
    flow: Flow
    globals: dict[str, Any] = field(repr=False)
    registers: list[Any]
    block: int = 0
    index: int = 0
    handled: BaseException | None = None
    # Set only while the generator runs: a suspended one must be free of cycles, to close on time.
    generator: FlowGenerator | None = None
    callers: dict[int, Callable[..., Any]] = field(default_factory=dict, init=False, repr=False)

    @property
    def instruction(self) -> Instruction:
        return self.flow.blocks[self.block].instructions[self.index]
