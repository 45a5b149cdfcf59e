"""A report as a table, and the findings under it."""

from __future__ import annotations

import io
import linecache
from collections.abc import Iterator

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from dy2st.printable import printable
from dy2st.verification.report import Mismatch, Report, Row, Verdict
from dy2st_ops.ir import Location

_STYLES = {
    Verdict.EQUAL: "green",
    Verdict.FELL_BACK: "yellow",
    Verdict.DIFFERENT: "red",
    Verdict.COULD_NOT_RUN: "red",
}
_MOST_SHOWN = 5


def render(report: Report) -> RenderableType:
    verdict = (report.verdict.value, f"bold {_STYLES[report.verdict]}")
    parts: list[RenderableType] = [Text.assemble((f"{printable(report.name)}: ", "bold"), verdict)]
    if report.reference.inputs:
        parts.append(_table(report))
    parts += [Text(printable(line), overflow="ignore", no_wrap=True) for line in findings(report)]
    return Group(*parts)


def as_text(report: Report) -> str:
    text = io.StringIO()
    Console(file=text, width=100, color_system=None, force_jupyter=False).print(report, crop=False)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def findings(report: Report) -> Iterator[str]:
    if report.obstacle:
        yield f"{report.obstacle}."
    for mismatch in report.mismatches:
        yield from _mismatch_lines(mismatch)
    yield from (f"Graph break at {reason}" for reason in report.graph_breaks[:_MOST_SHOWN])
    for branch in report.untaken_branches:
        missed = branch.first_line_not_run
        consequence = f", so line {missed.line} never ran" if missed else ""
        yield f"The branch at {branch.location} went one way only{consequence}"
        yield from _source(branch.location)
    if report.skipped or report.not_tried:
        counts = [f"{len(report.varied)} compared"]
        if report.skipped:
            counts.append(f"{len(report.skipped)} on which the reference fails too")
        if report.not_tried:
            counts.append(f"{report.not_tried} left for lack of time")
        yield f"Variations: {', '.join(counts)}."
    yield from report.notes


def _table(report: Report) -> Table:
    table = Table("", "answer", box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("inputs", "largest error", "time", "speed-up"):
        table.add_column(heading, justify="right")
    table.add_row(
        printable(report.reference.subject), "reference", *_figures(report, report.reference)
    )
    for row in report.rows:
        is_wrong = any(mismatch.subject == row.subject for mismatch in report.mismatches)
        answer = Text("different", "red") if is_wrong else Text("equal", "green")
        answer = answer if row.inputs or is_wrong else Text("not run", "yellow")
        table.add_row(Text(printable(row.subject)), answer, *_figures(report, row))
    return table


def _figures(report: Report, row: Row) -> list[str]:
    error, speed_up = row.largest_error, report.speed_up(row)
    return [
        str(row.inputs),
        "" if error is None else f"{error:.1e}" if error else "0",
        "" if row.seconds is None else _duration(row.seconds),
        "" if speed_up is None else f"{speed_up:.{1 if speed_up >= 10 else 2}f}x",
    ]


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.1f} {unit}"


def _mismatch_lines(mismatch: Mismatch) -> Iterator[str]:
    yield f"{mismatch.subject} differs on {mismatch.input}:"
    yield from (f"  {difference}" for difference in mismatch.differences[:_MOST_SHOWN])
    if (more := len(mismatch.differences) - _MOST_SHOWN) > 0:
        yield f"  and {more} more"
    if mismatch.arguments:
        yield "  The smallest input found, for which the values above are given:"
        shown = list(mismatch.arguments.items())[: 2 * _MOST_SHOWN]
        yield from (f"    {name} = {text}" for name, text in shown)
    if culprit := mismatch.culprit:
        ops = " or ".join(f"`{op}`" for op in culprit.ops)
        yield f"  The first op to diverge is {ops}, from {culprit.location or 'no line'}"
        yield from _source(culprit.location)
    if mismatch.reproducer:
        yield f"  To reproduce it: python {mismatch.reproducer}"


def _source(location: Location | None) -> Iterator[str]:
    if location and (line := linecache.getline(*location).strip()):
        yield f"    {line}"
