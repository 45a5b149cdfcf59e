"""Tells rounding from error, by how far the answer moves when nothing but the rounding changes.

A witness is a run that rounds in another way. The first has its inputs in a higher precision. The
others add noise behind each op that may round otherwise than NumPy does, which also finds the ties
and thresholds at which a last bit decides a branch or an index.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dy2st.verification.comparison import Difference, Tolerance, are_alike, differences, distances
from dy2st.verification.snapshot import Facts

_MARGIN = 8
_COLLAPSE = 256


class Witness(NamedTuple):
    plain: Facts
    changed: Facts
    is_exhaustive: bool = False  # it hit every element that it could, and speaks for no other
    is_precise: bool = False  # it shows the true answer, not one of many that rounding may give


def borne_out(witness: Witness, expected: Facts) -> Witness:
    """With only those changes of values that lead towards the expected ones."""
    changed = dict(witness.changed)
    for path in expected.keys() & witness.plain.keys() & changed.keys():
        goal, before, after = (facts[path].value for facts in (expected, witness.plain, changed))
        if are_alike(before, after) and are_alike(goal, before):
            is_nearer = distances(goal, after) < distances(goal, before)
            changed[path] = replace(changed[path], value=np.where(is_nearer, after, before))
    return witness._replace(changed=changed)


def unexplained(
    found: Sequence[Difference],
    expected: Facts,
    actual: Facts,
    tolerance: Tolerance,
    witnesses: Iterable[Witness],
) -> list[Difference]:
    """The differences that are larger than what the witnesses show, which are made on demand."""
    remaining = [_Case(each, expected, actual, tolerance) for each in found]
    for witness in witnesses:
        remaining = [case for case in remaining if not case.is_explained_after(witness)]
        if not remaining:
            break
    return [case.difference for case in remaining]


@dataclass
class _Case:
    difference: Difference
    expected: Facts
    actual: Facts
    tolerance: Tolerance
    reach: Any = 0  # the farthest that a witness has moved each element, short of a leap
    has_leapt: Any = False  # for each element: to or from an infinity or NaN
    has_leapt_by_chance: Any = False

    @cached_property
    def _values(self) -> tuple[Any, Any]:
        return self.expected[self.difference.path].value, self.actual[self.difference.path].value

    @cached_property
    def _error(self) -> Any:
        return distances(*self._values)

    @cached_property
    def _is_outlier(self) -> Any:
        return self.tolerance.outliers(*self._values)

    def is_explained_after(self, witness: Witness) -> bool:
        path = self.difference.path
        plain, changed = witness.plain, witness.changed
        if path not in self.expected or path not in self.actual:
            return (path in plain) != (path in changed)
        if path not in plain or path not in changed:
            return False
        if self.difference.aspect != "values":
            return _goes_the_same_way(path, witness, self.actual)
        before, after = plain[path].value, changed[path].value
        one, other = self._values
        if not are_alike(before, after) or not are_alike(one, before):
            return False
        error, noise = self._error, distances(before, after)
        if one.dtype.kind not in "fc":
            return bool(np.count_nonzero(error) <= _MARGIN * np.count_nonzero(noise))
        if witness.is_precise:
            leaps_elsewhere = np.isinf(noise) & self.tolerance.outliers(after, other)
            after = np.where(leaps_elsewhere, before, after)
            noise = distances(before, after)
        leaps = np.isinf(noise)
        self.reach = np.maximum(self.reach, np.where(leaps, 0, noise))
        self.has_leapt |= leaps
        self.has_leapt_by_chance |= leaps & (not (witness.is_exhaustive or witness.is_precise))
        is_left = self._is_outlier & (error / _MARGIN > self.reach)
        is_left &= ~(self.has_leapt & np.isinf(error))
        is_left &= ~_is_at_a_pole(before, after, is_left & (self.has_leapt | ~np.isfinite(other)))
        return _are_missed_by_chance(error[is_left], self.reach, self.has_leapt_by_chance)


def _goes_the_same_way(path: str, witness: Witness, actual: Facts) -> bool:
    """Whether the witness takes another branch, and the one that the run in question took."""
    plain, changed = witness.plain, witness.changed
    loosely = Tolerance(rtol=0, atol=np.inf)
    ways = (differences({path: f[path]}, {path: changed[path]}, loosely) for f in (plain, actual))
    from_plain, from_actual = ([d.aspect for d in way if d.aspect != "values"] for way in ways)
    return bool(from_plain) and from_actual in ([], ["shape"], ["behaviour"])


def _are_missed_by_chance(errors: Any, reach: Any, has_leapt: Any) -> bool:
    """It is chance which elements rounding hits, so those that it did hit speak for some others."""
    if np.count_nonzero(np.isinf(errors)) > _MARGIN * np.count_nonzero(has_leapt):
        return False
    errors, reach = (np.sort(x[np.isfinite(x)])[::-1] for x in (errors, np.asarray(reach)))
    # It takes two for each but the first, or one ill-conditioned row would excuse another row.
    peers = reach[::2][: len(errors)]
    return len(peers) == len(errors) and bool(np.all(errors / _MARGIN <= peers))


def _is_at_a_pole(plain: Any, noisy: Any, is_suspect: Any) -> Any:
    """A divisor that is all noise makes its quotients collapse, and might as well have been 0."""
    with np.errstate(all="ignore"):
        collapses = (np.abs(noisy) < np.abs(plain) / _COLLAPSE) & (noisy != 0)
    is_floored_away = (noisy != plain) & ((noisy == 0) | (noisy == -1))
    cannot_tell = is_suspect & ((plain == 0) | is_floored_away)
    are_few = np.count_nonzero(cannot_tell) <= _MARGIN * np.count_nonzero(collapses)
    return (is_suspect & collapses) | (cannot_tell & are_few)
