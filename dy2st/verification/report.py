"""What the verifier found."""

from __future__ import annotations

import dataclasses
import enum
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dy2st.verification.comparison import Difference
from dy2st_ops.ir import Location

if TYPE_CHECKING:
    from rich.console import RenderableType


class Verdict(enum.StrEnum):
    EQUAL = "equal"
    FELL_BACK = "fell back to Python"  # equal, but there was nothing compiled to compare
    DIFFERENT = "different"
    COULD_NOT_RUN = "could not run"


@dataclass(frozen=True, slots=True)
class Culprit:
    """The first op to diverge. There are several where one NumPy call became several ops."""

    ops: tuple[str, ...]
    location: Location | None


@dataclass(frozen=True, slots=True)
class UntakenBranch:
    location: Location
    first_line_not_run: Location | None


@dataclass(slots=True)
class Mismatch:
    subject: str
    input: str  # "the example", or how it was varied
    differences: list[Difference]
    arguments: dict[str, str] = field(default_factory=dict)  # once shrunk, as text
    culprit: Culprit | None = None
    reproducer: Path | None = None


@dataclass(slots=True)
class Row:
    """One way of running the function. The error and the time are those of the example."""

    subject: str
    inputs: int = 0
    largest_error: float | None = None
    seconds: float | None = None


@dataclass(slots=True, repr=False)
class Report:
    name: str
    reference: Row
    rows: list[Row] = field(default_factory=list)
    mismatches: list[Mismatch] = field(default_factory=list)
    obstacle: str | None = None  # why it could not run
    fell_back: bool = False
    graph_breaks: list[str] = field(default_factory=list)
    untaken_branches: list[UntakenBranch] = field(default_factory=list)
    varied: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # the reference fails on these too
    not_tried: int = 0  # variations for which the time ran out
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        if self.mismatches:
            return Verdict.DIFFERENT
        if self.obstacle:
            return Verdict.COULD_NOT_RUN
        return Verdict.FELL_BACK if self.fell_back else Verdict.EQUAL

    @property
    def ok(self) -> bool:
        """Whether the comparison was made, and found no difference."""
        return self.verdict in (Verdict.EQUAL, Verdict.FELL_BACK)

    def speed_up(self, row: Row) -> float | None:
        eager = self.reference.seconds
        return eager / row.seconds if eager and row.seconds else None

    def as_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        plain = _plain(self)
        for row, data in zip(self.rows, plain["rows"], strict=True):
            data["speed_up"] = self.speed_up(row)
        return {"verdict": self.verdict.value, "ok": self.ok, **plain}

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        from dy2st.verification.display import as_text

        return as_text(self)

    def __rich__(self) -> RenderableType:
        from dy2st.verification.display import render

        return render(self)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, Location | Path):
        return str(value)
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
