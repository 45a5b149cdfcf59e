"""Which of an exit's objects exist. One that only a `Choice` leads to may not, and then what it
holds is undefined."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from dy2st.trace.exits import ExitState
from dy2st.trace.state import must_be_closed, values_in
from dy2st.trace.values import Choice, Ref, parts_of

_Conditions: TypeAlias = tuple[tuple[int, int], ...]  # a place in `tags`, and the option it must be
_Link: TypeAlias = tuple[Ref, _Conditions]


class Presence:
    def __init__(self, state: ExitState) -> None:
        self.tags: list[Any] = []
        roots = [state.result, *(value for frame in state.frames for value in frame.values())]
        roots += [r for r, held in state.heap.items() if r.source or must_be_closed(r, held)]
        self._roots = [*self._links_in(roots)]
        self._links = {ref: [*self._links_in(values_in(held))] for ref, held in state.heap.items()}
        self.doubtful = state.heap.keys() - self(*[None] * len(self.tags))

    def __call__(self, *tags: int | None) -> set[Ref]:
        """The objects that exist when `self.tags` have these values."""
        present, pending = set(), [*self._roots]
        while pending:
            ref, conditions = pending.pop()
            if ref not in present and all(tags[place] == option for place, option in conditions):
                present.add(ref)
                pending += self._links.get(ref, ())
        return present

    def _links_in(self, values: Iterable[Any], conditions: _Conditions = ()) -> Iterator[_Link]:
        for value in values:
            if isinstance(value, Ref):
                yield value, conditions
            elif isinstance(value, Choice):
                place = len(self.tags)
                self.tags.append(value.tag)
                for number, option in enumerate(value.options):
                    yield from self._links_in([option], (*conditions, (place, number)))
            else:
                yield from self._links_in(parts_of(value), conditions)
