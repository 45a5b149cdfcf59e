"""The table of `dy2st run --report`."""

from __future__ import annotations

import collections
import contextlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from dy2st.cli.terminal import console, tell
from dy2st.printable import printable
from dy2st.static.captured import Captured, listening
from dy2st.static.function import StaticFunction
from dy2st.static.gate import GATE, supervised_by
from dy2st_runtime.runner import Runner

_NUMBERS = ("calls", "captures", "breaks", "compile s", "run s")


@dataclass(slots=True)
class _Tally:
    calls: int = 0
    seconds: float = 0
    compile_seconds: float = 0


class RunReport:
    """A function's times include those of the compiled functions that it calls behind a break."""

    def __init__(self) -> None:
        self._tallies: dict[StaticFunction, _Tally] = collections.defaultdict(_Tally)
        self._capture_seconds = 0.0
        self._next_supervisor = GATE.supervisor

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        with listening(self._note_capture), supervised_by(self._time):
            yield

    def show(self) -> None:
        from rich.table import Column, Table

        if not self._tallies:
            tell("dy2st: no compiled function was called")
            return
        names = [Column(heading, overflow="fold") for heading in ("function", "defined at")]
        numbers = [Column(heading, justify="right", no_wrap=True) for heading in _NUMBERS]
        table = Table(*names, *numbers, box=None)
        for static, tally in sorted(self._tallies.items(), key=lambda item: -item[1].seconds):
            file, line = static._entrance.location
            name = getattr(static, "__qualname__", static._compilation.name)
            counts = (tally.calls, static.stats.captures, static.stats.graph_breaks)
            times = (tally.compile_seconds, tally.seconds - tally.compile_seconds)
            texts = map(printable, (name, f"{os.path.basename(file)}:{line}"))
            table.add_row(*texts, *map(str, counts), *(f"{seconds:.3f}" for seconds in times))
        console(stderr=True).print(table)

    def _note_capture(self, captured: Captured) -> None:
        self._capture_seconds += captured.seconds

    def _compile_seconds(self) -> float:
        return self._capture_seconds + Runner.compile_seconds

    def _time(
        self, static: StaticFunction, call: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        tally = self._tallies[static]
        tally.calls += 1
        compiled, started = self._compile_seconds(), time.perf_counter()
        try:
            if self._next_supervisor:
                return self._next_supervisor(static, call, *args, **kwargs)
            return call(*args, **kwargs)
        finally:
            tally.seconds += time.perf_counter() - started
            tally.compile_seconds += self._compile_seconds() - compiled
