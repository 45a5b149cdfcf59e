"""What an op needs of its operands' sizes, and the error if that does not hold."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import replace

from dy2st_ops.records import record
from dy2st_ops.sizes import Size, at_most, broadcast_parts, differ


class Comparison(enum.Enum):
    EQUAL = "equal"
    AT_MOST = "at_most"
    STRETCHES_TO = "stretches_to"  # the left is 1, or equals the right
    BROADCASTS_WITH = "broadcasts_with"  # either stretches to the other
    INDEXES = "indexes"  # -right <= left < right


@record()
class Relation:
    left: Size
    comparison: Comparison
    right: Size

    def map_sizes(self, function: Callable[[Size], Size]) -> Relation:
        return replace(self, left=function(self.left), right=function(self.right))

    def verdict(self) -> bool | None:
        """Whether the relation holds, or None if only a run can tell."""
        left, right = self.left, self.right
        match self.comparison:
            case Comparison.EQUAL:
                holds, fails = left == right, differ(left, right)
            case Comparison.AT_MOST:
                holds, fails = at_most(left, right), at_most(right + 1, left)
            case Comparison.STRETCHES_TO:
                holds = _is_part(left, right)
                fails = not holds and differ(left, 1) and differ(left, right)
            case Comparison.BROADCASTS_WITH:
                holds = _is_part(left, right) or _is_part(right, left)
                fails = not holds and differ(left, 1) and differ(right, 1) and differ(left, right)
            case Comparison.INDEXES:
                holds = at_most(-right, left) and at_most(left + 1, right)
                fails = at_most(right, left) or at_most(left + 1, -right)
        return holds if holds or fails else None


def _is_part(size: Size, whole: Size) -> bool:
    return set(broadcast_parts(size)) <= set(broadcast_parts(whole))


@record()
class Requirement:
    relation: Relation
    message: str
    error: type[Exception] = ValueError


def equal(left: Size, right: Size, message: str) -> Requirement:
    return Requirement(Relation(left, Comparison.EQUAL, right), message)


def at_least(size: Size, least: Size, message: str) -> Requirement:
    return Requirement(Relation(least, Comparison.AT_MOST, size), message)


def stretches_to(size: Size, target: Size, message: str) -> Requirement:
    return Requirement(Relation(size, Comparison.STRETCHES_TO, target), message)


def indexes(index: Size, size: Size) -> Requirement:
    relation = Relation(index, Comparison.INDEXES, size)
    return Requirement(relation, "index is out of bounds", IndexError)
