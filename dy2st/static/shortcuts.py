"""Which calls of a function get a native shortcut past its entries.

One is made for each capture and each way of passing the arguments, once it is called again.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dy2st.static.binding import Binder
from dy2st.static.compilation import Entrance
from dy2st.static.entry import SideExit
from dy2st.static.gate import GATE, error_state

_MOST_SHORTCUTS = 8
_TRIES_BEHIND_A_CAPTURE = 8


class Shortcuts:
    """`missed` takes the calls that none of them serves."""

    def __init__(
        self,
        binder: Binder,
        entrance: Entrance,
        resume: Callable[[SideExit], Any],
        missed: Callable[..., Any],
    ) -> None:
        self.tries_left = 0
        self._binder, self._entrance, self._newest = binder, entrance, missed
        self._names = {"error_state": error_state, "gate": GATE, "resume": resume}
        self._served: set[object] = set()

    @property
    def first(self) -> Callable[..., Any] | None:
        """Where a call begins, unless there is no shortcut and no prospect of one."""
        return self._newest if self._served or self.tries_left else None

    def note_capture(self) -> None:
        self.tries_left = _TRIES_BEHIND_A_CAPTURE

    def try_to_add(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.tries_left = max(self.tries_left - 1, 0)
        parameters, keywords = self._binder.bind(args, kwargs), tuple(kwargs)
        entry = None if parameters is None else self._entrance.find(parameters)
        way = entry, len(args), keywords
        if not entry or not entry.runner.is_native or way in self._served:
            return
        spelled = self._binder.spelled(len(args), keywords)
        if spelled is None or len(self._served) == _MOST_SHORTCUTS:
            return
        from dy2st.static.steps import shortcut

        arguments, defaults = spelled
        prologue = ["if not (error_state() is gate.open_for): raise Miss", *defaults]
        names = {**self._names, "function": self._binder.function}
        route = entry.route(self._binder.variables, prologue, names)
        self._newest = shortcut(route, arguments, keywords, self._newest)
        self._served.add(way)
