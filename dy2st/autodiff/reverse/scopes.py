"""The regions of the backward code, while they are being written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from dy2st.autodiff.reverse.code import Code
from dy2st_ops.ir import Location, Node, Value


@dataclass(eq=False)
class Scope:
    """An outer scope gets a branch or a loop only once that is complete. Until then, code that
    is added to it runs in front of that."""

    parent: Scope | None
    code: Code
    pending: dict[Value, Value] = field(default_factory=dict)  # sums that are in no memory yet

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


class Scopes:
    def __init__(self, location: Location | None) -> None:
        self.outermost = self.current = Scope(None, Code(location))
        self._owners: dict[Node, Scope] = {}

    @property
    def code(self) -> Code:
        return self.current.code

    def enter(self) -> None:
        self.current = Scope(self.current, Code(self.code.location))

    def leave(self) -> Scope:
        left = self.current
        assert left.parent is not None
        self.current = left.parent
        return left

    def own(self, nodes: Iterable[Node]) -> None:
        """The current scope runs once for each time that the forward code reached these."""
        self._owners.update(dict.fromkeys(nodes, self.current))

    def of(self, site: Node) -> Scope:
        return self._owners.get(site, self.outermost)
