"""All that is compiled for one function, and the slow path that adds to it."""

from __future__ import annotations

import logging
import time
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.read import Frontend
from dy2st.static.captured import Captured, announce
from dy2st.static.entry import Entry
from dy2st.static.errors import CaptureError, RecaptureWarning
from dy2st.trace.capture import Start, capture
from dy2st.trace.exits import Reason
from dy2st.trace.plan import Plan
from dy2st_ops.ir import Location
from dy2st_ops.records import record
from dy2st_runtime.faults import FaultWarning, report_fault
from dy2st_runtime.runner import Backend
from dy2st_runtime.signals import letting_handlers_raise

MOST_CAPTURES = 32  # at one place
_CHANGES_UNTIL_RESTLESS = 4  # from then on, text and lists are inputs


@dataclass(slots=True)
class Stats:
    captures: int = 0  # programs made
    graph_breaks: int = 0  # distinct places at which a call was handed to Python
    eager_calls: int = 0  # calls that ran as Python from their start


@record()
class Options:
    full_graph: bool
    frontend: Frontend
    backend: Backend


@dataclass(eq=False, slots=True)
class Entrance:
    """The captures that start at one place."""

    location: Location
    variables: str
    entries: list[tuple[Entry, Callable[..., bool]]] = field(default_factory=list)
    refusal: Reason | None = None  # why no more are made

    def find(self, values: Sequence[Any]) -> Entry | None:
        return next((entry for entry, fits in self.entries if fits(*values)), None)

    def changes(self) -> Counter[str]:
        """In how many ways the captures have found each path."""
        facts = {fact for entry, _ in self.entries for fact in entry.facts.items()}
        return Counter(path for path, _ in sorted(facts))


class Compilation:
    def __init__(self, name: str, options: Options) -> None:
        self.name = name
        self.options = options
        self.stats = Stats()
        self.breaks: dict[Reason, None] = {}
        self.is_too_fragmented = False
        # Forks cost more than checks, so they wait until a handler has proved to be of use.
        self.catches_failures = options.full_graph
        self.meets_handlers = False
        self.has_untraced_paths = False  # which Python may take behind a failed check
        self._has_warned = False

    def add_entry(
        self,
        entrance: Entrance,
        start: Start,
        values: Sequence[Any],
        plan: Plan,
        install: Callable[[Entry], None],
    ) -> Entry | None:
        """A new capture, or None once the entrance has a `refusal`.

        `install` lets calls reach it. That comes first, so that an interrupt cannot leave the
        entrance with an entry that it finds and no call reaches.
        """
        if entrance.refusal:
            return None
        if len(entrance.entries) >= MOST_CAPTURES:
            self._stop_recapturing(entrance)
            return None
        return self._capture(entrance, start, values, plan, install)

    @letting_handlers_raise
    def _capture(
        self,
        entrance: Entrance,
        start: Start,
        values: Sequence[Any],
        plan: Plan,
        install: Callable[[Entry], None],
    ) -> Entry | None:
        changes = entrance.changes()
        restless = {path for path, count in changes.items() if count >= _CHANGES_UNTIL_RESTLESS}
        plan = replace(
            plan,
            frontend=self.options.frontend,
            catches_failures=self.catches_failures,
            restless=frozenset(path.removesuffix(" (its length)") for path in restless),
        )
        started = time.perf_counter()
        try:
            made = capture(self.name, start, plan)
            entry = Entry(made, self.options.backend)
            fits = entry.tester(entrance.variables)
            if not fits(*values):
                raise AssertionError("the guards refuse the call that they were made for")
        except Unsupported as refusal:
            location = refusal.location or entrance.location
            entrance.refusal = Reason(location, refusal.cause, refusal.way_out)
        except FaultWarning:
            raise
        except Exception as error:
            entrance.refusal = Reason(entrance.location, "dy2st failed", "report this")
            report_fault(f"capturing `{self.name}`", error)
        else:
            self.stats.captures += 1
            self.meets_handlers |= made.meets_handlers
            self.has_untraced_paths |= made.enters_a_try or made.has_breaks
            install(entry)
            entrance.entries.append((entry, fits))
            announce(Captured(self, entrance, entry, values, time.perf_counter() - started))
            return entry
        return None

    def note_break(self, reason: Reason) -> None:
        if self.options.full_graph:
            raise CaptureError(reason)
        if reason not in self.breaks:
            self.breaks[reason] = None
            self.stats.graph_breaks += 1
            logging.getLogger("dy2st").info("graph break at %s: %s", reason.location, reason.cause)

    def _stop_recapturing(self, entrance: Entrance) -> None:
        changes = entrance.changes()
        path = max(changes, key=changes.__getitem__, default="its arguments")
        cause = f"`{self.name}` was captured {MOST_CAPTURES} times: `{path.strip()}` kept changing"
        way_out = "keep it the same between calls, or pass it in an array"
        entrance.refusal = Reason(entrance.location, cause, way_out)
        if not self.options.full_graph and not self._has_warned:
            self._has_warned = True
            message = f"{cause}. New kinds of call run as Python; {way_out}."
            warnings.warn_explicit(message, RecaptureWarning, *entrance.location)
