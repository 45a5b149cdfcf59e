"""The news that a capture was made, for the log and for whoever listens."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dy2st.printable import printable
from dy2st.static.entry import Entry
from dy2st_ops.records import record

if TYPE_CHECKING:
    from dy2st.static.compilation import Compilation, Entrance


@record()
class Captured:
    compilation: Compilation
    entrance: Entrance
    entry: Entry
    values: Sequence[Any]  # of the entrance's variables
    seconds: float


_listeners: list[Callable[[Captured], None]] = []


@contextlib.contextmanager
def listening(listener: Callable[[Captured], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def announce(captured: Captured) -> None:
    log = logging.getLogger("dy2st")
    if log.isEnabledFor(logging.INFO):
        change = what_changed(captured.entrance, captured.entry)
        news = f"captured `{captured.compilation.name}` at {captured.entrance.location}"
        news += f" in {captured.seconds:.3f} s" + (f", again: {change}" if change else "")
        log.info("%s", printable(news))
    for listener in _listeners:
        listener(captured)


def what_changed(entrance: Entrance, entry: Entry) -> str:
    """Why the most alike of the earlier captures did not serve. Empty for the first."""
    entries = [each for each, _ in entrance.entries]
    earlier = entries[: entries.index(entry)]
    if not earlier:
        return ""
    changes = min((_changes(other.facts, entry.facts) for other in reversed(earlier)), key=len)
    return changes[0] if changes else "an object that it reads was replaced"


def _changes(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [
        f"`{path.removesuffix('.__code__')}` is another function"
        if path.endswith(".__code__")
        else f"`{path.strip()}` is {fact}, and was {before[path]}"
        for path, fact in now.items()
        if before.get(path, fact) != fact
    ]
