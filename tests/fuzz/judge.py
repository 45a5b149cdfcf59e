"""Runs a generated program through both readers and both back ends, against NumPy."""

import hashlib
import linecache
import warnings
from typing import NamedTuple

import numpy as np

import dy2st
from dy2st.verification.calls import Arguments
from dy2st.verification.checker import Checker, Subject
from dy2st.verification.comparison import Tolerance
from dy2st.verification.deadline import OutOfTime

_EAGER_SECONDS = 0.1
_COMPILED_SECONDS = 20
_MOST_INTERPRETED_ELEMENTS = 4000


class Way(NamedTuple):
    frontend: str
    backend: str


class Finding(NamedTuple):
    way: Way
    aspect: str
    detail: str


class Judgement(NamedTuple):
    finding: Finding | None
    is_one_graph: bool = False


class _StrictChecker(Checker):
    """Only ops that the promise lets round otherwise can excuse a last bit."""

    def in_higher_precision(self, arguments, limit):
        return {}, {}


def ways_for(seed):
    one, other = ("bytecode", "ast") if seed % 2 else ("ast", "bytecode")
    return Way(one, "interpreter"), Way(other, "native")


def load(source):
    """The AST reader finds the source through `linecache`."""
    name = f"<program {hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    namespace = {"__name__": "program"}
    with warnings.catch_warnings(action="ignore"):
        exec(compile(source, name, "exec"), namespace)
    return namespace


def judge(source, ways):
    program = load(source)
    function = program["f"]
    compiled = {way: dy2st.to_static(function, **way._asdict()) for way in ways}
    interpreted = dy2st.to_static(function, backend="interpreter")
    checker = _StrictChecker(function, function, interpreted, Tolerance(rtol=0, atol=0))
    for call in program["CALLS"]:
        trial = checker.trial(Arguments.of(function, program["inputs"](*call), {}))
        expected = checker.run_reference(trial, _EAGER_SECONDS)
        if isinstance(expected.error, OutOfTime | MemoryError) or _is_undefined(function, trial):
            continue
        for way, static in compiled.items():
            if way.backend == "interpreter" and call[0] * call[1] > _MOST_INTERPRETED_ELEMENTS:
                continue
            actual = checker.run(Subject(way.backend, static), trial, _COMPILED_SECONDS)
            for difference in checker.compare(trial, expected, actual):
                return Judgement(Finding(way, difference.aspect, f"inputs{call}: {difference}"))
    stats = [static.stats for static in compiled.values()]
    return Judgement(None, not any(each.graph_breaks or each.eager_calls for each in stats))


def _is_undefined(function, trial):
    """Whether a float is cast to an integer that cannot hold it, where NumPy's loops disagree."""
    messages = []

    def watched(*args):
        with np.errstate(invalid="warn"), warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            try:
                function(*args)
            finally:
                messages.extend(str(each.message) for each in warned)

    trial.run(watched)
    return "invalid value encountered in cast" in messages
