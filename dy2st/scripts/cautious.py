"""The decorator of `dy2st run`. Nobody asked for these functions to be compiled: none may lose."""

from __future__ import annotations

from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any, SupportsIndex

from dy2st.static.compilation import Options
from dy2st.static.entry import Entry
from dy2st.static.function import StaticFunction
from dy2st.trace.exits import ExitKind
from dy2st.trace.state import Frame


class CautiousFunction(StaticFunction):
    """It stays with Python if capture finds a break in a loop, which the text did not show.

    Once a call has left its graph, the evaluator has to finish it, and that is slower than Python.
    """

    __slots__ = ()

    def __init__(self, target: Callable[..., Any]) -> None:
        super().__init__(target, Options(False, "auto", "native"), None)

    def _chained(self, entry: Entry) -> Callable[..., Any]:
        for state in entry.exits.values():
            if state.kind is ExitKind.BREAK and state.reason and any(map(_loops, state.frames)):
                self._compilation.note_break(state.reason)
                self._give_up()
        return super()._chained(entry)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Another process imports the plain function. Cloudpickle sends a script's by value."""
        return super().__reduce_ex__(protocol) if self.__module__ == "__main__" else _name_of(self)


def _name_of(function: Any) -> Any:
    return function.__qualname__


ForkingPickler.register(CautiousFunction, _name_of)  # its workers import the script as well


def _loops(frame: Frame) -> bool:
    return any(header <= frame.block < end for header, end in frame.flow.loop_ends.items())
