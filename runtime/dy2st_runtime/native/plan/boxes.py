"""Which part of its owner a window covers, and so whether two of them can share an element."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dy2st_ops.ir import Value
from dy2st_ops.library.views import Index, Slice, Transpose, spliced
from dy2st_ops.records import record
from dy2st_ops.sizes import Size, at_most, if_negative
from dy2st_runtime.native.plan.windows import Windows
from dy2st_runtime.passes.aliases import Aliases


class Span(NamedTuple):
    """Positions along an axis, with both ends."""

    low: Size
    high: Size


class _Walk(NamedTuple):
    axis: int  # of the owner
    start: Size
    step: int


@record()
class Box:
    owner: Value
    spans: tuple[Span, ...]
    walks: tuple[_Walk | None, ...]  # for each axis of the window, where that is known

    def sliced(self, axis: int, start: Size, length: Size, step: Size) -> Box:
        outer = self.walks[axis]
        if outer is None or not isinstance(step, int):
            return replace(self, walks=spliced(self.walks, axis, None))
        walk = _Walk(outer.axis, outer.start + start * outer.step, step * outer.step)
        ends = walk.start, walk.start + (length - 1) * walk.step
        spans = spliced(self.spans, walk.axis, Span(*ends[:: 1 if walk.step > 0 else -1]))
        return Box(self.owner, spans, spliced(self.walks, axis, walk))

    def picked(self, axis: int, index: Size, size: Size) -> Box:
        return self.sliced(axis, if_negative(index, index + size, index), 1, 1)


class Boxes:
    def __init__(self, windows: Windows, aliases: Aliases) -> None:
        self._windows, self._aliases = windows, aliases

    def of(self, array: Value, positions: Sequence[Value] = ()) -> Box:
        box = self._whole(array)
        for axis, position in enumerate(positions):
            box = box.picked(axis, position.type.size, array.type.shape[axis])
        return box

    def is_plain(self, array: Value) -> bool:
        """Whether each of its elements has a place of its own."""
        return not self._aliases.may_fold(array)

    def may_overlap(self, one: Value, other: Value) -> bool:
        if not self._aliases.may_alias(one, other):
            return False
        if one is other or self._aliases.may_fold(one):
            return True
        first, second = self.of(one), self.of(other)
        # Even an empty window is a part of its owner, which then cannot shrink to a register.
        if first.owner is not second.owner or first.owner in (one, other):
            return True
        pairs = zip(first.spans, second.spans, strict=True)
        return not any(at_most(a.high + 1, b.low) or at_most(b.high + 1, a.low) for a, b in pairs)

    def is_ahead(self, read: Value, written: Value) -> bool:
        """Whether one view is the other, moved on along the axes that both walk."""
        one, other = self.of(read), self.of(written)
        is_alike = one.owner is other.owner and read.type.shape == written.type.shape
        if not is_alike or not self.is_plain(written):
            return False
        return all(
            a
            and b
            and (a.axis, a.step) == (b.axis, b.step)
            and at_most(0, (a.start - b.start) * a.step)
            for a, b in zip(one.walks, other.walks, strict=True)
        )

    def _whole(self, array: Value) -> Box:
        shape = array.type.shape
        if array.node is None or not self._windows.is_window(array):
            spans = tuple(Span(0, size - 1) for size in shape)
            return Box(array, spans, tuple(_Walk(axis, 0, 1) for axis in range(len(shape))))
        base, *numbers = array.node.operands
        box, sizes = self._whole(base), [number.type.size for number in numbers]
        match array.op:
            case Slice(axis):
                return box.sliced(axis, *sizes)
            case Index(axis):
                box = box.picked(axis, sizes[0], base.type.shape[axis])
                return replace(box, walks=spliced(box.walks, axis))
            case Transpose(axes):
                return replace(box, walks=tuple(None if a is None else box.walks[a] for a in axes))
        return replace(box, walks=(None,) * len(shape))
