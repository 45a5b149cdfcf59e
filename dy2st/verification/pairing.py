"""Pairs NumPy's steps with the interpreter's, to find the ops at which the two part."""

from __future__ import annotations

import collections
import functools
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from dy2st.verification.comparison import Tolerance
from dy2st.verification.steps import Step, Steps
from dy2st_ops.ir import Location, Node
from dy2st_ops.library.memory import Store

_MOST_LOOKED_AT = 200  # of the steps on one line

_Agreement = Callable[[Step, Step], bool]


def first_unmatched(eager: Steps, compiled: Steps, end: float) -> list[Node]:
    """The ops that should have made a value of NumPy's, for the first one that they did not.

    Passes move, merge and drop ops, so steps are paired by their values and not by their order.
    """
    agrees = functools.cache(agree)
    unpaired: dict[Location | None, list[Step]] = collections.defaultdict(list)
    for step in compiled:
        unpaired[step.location].append(step)
    for position, wanted in enumerate(eager):
        if time.monotonic() > end:
            break
        line = unpaired[wanted.location]
        made = list(_one_visit(line))
        candidates = [step for step in made if _could_stand_for(step, wanted)]
        if not candidates:
            continue
        later = (
            step
            for step in itertools.islice(eager, position, None)
            if step.location == wanted.location
        )
        expected = itertools.islice(later, _MOST_LOOKED_AT)
        if paired := next((step for step in candidates if agrees(wanted, step)), None):
            del line[: line.index(paired) + 1]
            suspects = _wrong_copies(made[made.index(paired) :], expected, agrees)
        else:
            suspects = _suspects(made, list(expected), agrees)
        if suspects:
            return suspects
    return []


def agree(expected: Step, actual: Step) -> bool:
    is_alike = _are_alike(expected, actual)
    return is_alike and not Tolerance().outliers(expected.value, actual.value).any()


def _wrong_copies(made: list[Step], expected: Iterable[Step], agrees: _Agreement) -> list[Node]:
    """Of the first step, which is right. NumPy has one value for an op and the store behind it."""
    sources = made[:1]
    for step in made[1:]:
        if not any(_feeds(source, step) for source in sources):
            continue
        if step.is_view:
            sources.append(step)
        elif isinstance(step.maker.op, Store) and _are_alike(step, made[0]):
            is_right = any(agrees(other, step) for other in itertools.chain(sources, expected))
            return [] if is_right else [step.maker]
    return []


def _suspects(made: list[Step], expected: list[Step], agrees: _Agreement) -> list[Node]:
    """For the first expected value. None if it had no op of its own: it was folded or shared."""
    wanted, doubtful = expected[0], _doubtful(made, expected, agrees)
    candidates = [step for step in doubtful if _could_stand_for(step, wanted)]
    if not candidates:
        return []
    candidates = [step for step in candidates if not _is_write(step)] or candidates
    missed = [
        step
        for step in _one_visit(expected)
        if step is not wanted
        and _could_stand_for(step, wanted)
        and not any(agrees(step, each) for each in made)
    ]
    # Each later value that is missed has a candidate of its own, so this one's is no later.
    own = candidates[: max(1, len(candidates) - len(missed))]
    return [step.maker for step in _with_feeders(own, doubtful) if step.is_view == wanted.is_view]


def _doubtful(made: list[Step], expected: list[Step], agrees: _Agreement) -> list[Step]:
    """Those that NumPy does not confirm, by their own value or by all that is made of them."""
    confirmed, unclaimed = set(), list(expected)
    for step in made:
        # A value confirms one computation, or a `where` that picks the wrong side would pass.
        is_copy = step.is_view or _is_write(step)
        for other in expected if is_copy else unclaimed:
            if agrees(other, step):
                confirmed.add(step)
                if not is_copy:
                    unclaimed.remove(other)
                break
    doubtful: list[Step] = []
    for step in reversed(made):
        users = [other for other in made if _feeds(step, other)]
        if step not in confirmed and (not users or any(user in doubtful for user in users)):
            doubtful.insert(0, step)
    return doubtful


def _with_feeders(steps: list[Step], doubtful: list[Step]) -> list[Step]:
    """NumPy has no value for those, since a composite hides them."""
    feeding: list[Step] = []
    for step in reversed(doubtful):
        if step in steps or any(_feeds(step, later) for later in feeding):
            feeding.insert(0, step)
    return feeding


def _one_visit(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps before a loop comes round again."""
    seen = collections.Counter[Any]()
    for step in itertools.islice(steps, _MOST_LOOKED_AT):
        seen[step.maker] += 1
        if seen[step.maker] > max(1, len(getattr(step.maker, "results", ()))):
            return
        yield step


def _feeds(step: Step, other: Step) -> bool:
    return any(operand.node is step.maker for operand in other.maker.operands)


def _is_write(step: Step) -> bool:
    return bool(step.maker.op.writes(len(step.maker.operands)))


def _could_stand_for(step: Step, wanted: Step) -> bool:
    """A view stands only for a view, since the target of a store still has its old values."""
    return step.is_view == wanted.is_view and _are_alike(step, wanted)


def _are_alike(one: Step, other: Step) -> bool:
    return (one.value.dtype, one.value.size) == (other.value.dtype, other.value.size)
