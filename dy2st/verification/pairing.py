"""Pairs NumPy's steps with the interpreter's, to find the ops at which the two part."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from dy2st.verification.comparison import Tolerance
from dy2st.verification.steps import Step, Steps
from dy2st_ops.ir import Location, Node

_MOST_LOOKED_AT = 200  # of the steps on one line


def first_unmatched(eager: Steps, compiled: Steps) -> list[Node]:
    """The ops that should have made a value of NumPy's, for the first one that they did not.

    Passes move, merge and drop ops, so steps are paired by their values and not by their order.
    """
    unpaired: dict[Location | None, list[Step]] = collections.defaultdict(list)
    for step in compiled:
        unpaired[step.location].append(step)
    for position, wanted in enumerate(eager):
        line = unpaired[wanted.location]
        made = list(_one_visit(line))
        candidates = [step for step in made if _could_stand_for(step, wanted)]
        if paired := next((step for step in candidates if agree(wanted, step)), None):
            del line[: line.index(paired) + 1]
        elif candidates:
            later = list(_one_visit(s for s in eager[position:] if s.location == wanted.location))
            doubtful = _doubtful(made, later)
            # If none is in doubt, this value had no op of its own: it was folded or shared.
            if candidates := [step for step in candidates if step in doubtful]:
                missed = (step for step in later if not any(agree(step, each) for each in made))
                owed = sum(_could_stand_for(step, wanted) for step in missed)
                surplus = max(0, len(candidates) - owed)
                return _one_call(candidates[: surplus + 1], doubtful)
    return []


def _one_visit(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps before a loop comes round again."""
    seen = collections.Counter[Any]()
    for step in itertools.islice(steps, _MOST_LOOKED_AT):
        seen[step.maker] += 1
        if seen[step.maker] > max(1, len(getattr(step.maker, "results", ()))):
            return
        yield step


def _doubtful(made: list[Step], expected: list[Step]) -> list[Step]:
    """Those that NumPy does not confirm, by their own value or by all that is made of them."""
    doubtful: list[Step] = []
    for step in reversed(made):
        if not any(agree(each, step) for each in expected):
            users = [other for other in made if _feeds(step, other)]
            if not users or any(user in doubtful for user in users):
                doubtful.insert(0, step)
    return doubtful


def _one_call(candidates: list[Step], doubtful: list[Step]) -> list[Node]:
    """The first, with the ops around it that NumPy has no value for: a composite hides them."""
    computed = [step for step in candidates if not step.maker.op.writes(1)] or candidates
    fed = computed[:1]
    for step in doubtful:
        if any(_feeds(earlier, step) for earlier in fed):
            fed.append(step)
    last = next(step for step in reversed(computed) if step in fed)
    feeding = [last]
    for step in reversed(doubtful[: doubtful.index(last)]):
        if any(_feeds(step, later) for later in feeding):
            feeding.insert(0, step)
    return [step.maker for step in feeding if step.is_view == last.is_view]


def _feeds(step: Step, other: Step) -> bool:
    return any(operand.node is step.maker for operand in other.maker.operands)


def _could_stand_for(step: Step, wanted: Step) -> bool:
    """Views and computed values are kept apart: one that is about to be stored through is stale."""
    return step.is_view == wanted.is_view and _are_alike(step, wanted)


def _are_alike(one: Step, other: Step) -> bool:
    return (one.value.dtype, one.value.size) == (other.value.dtype, other.value.size)


def agree(expected: Step, actual: Step) -> bool:
    is_alike = _are_alike(expected, actual)
    return is_alike and not Tolerance().outliers(expected.value, actual.value).any()
