"""Runs a generated program through both readers and both back ends, against NumPy."""

import contextlib
import dataclasses
import hashlib
import linecache
import time
import warnings
from typing import NamedTuple
from unittest import mock

import numpy as np

import dy2st
from dy2st.verification.calls import Arguments
from dy2st.verification.checker import Checker, Unrepeatable
from dy2st.verification.comparison import Difference, Tolerance, are_alike, differences
from dy2st.verification.deadline import OutOfTime
from dy2st.verification.gradients import NoGradient, check_gradients
from dy2st.verification.noise import in_higher_precision
from dy2st.verification.rounding import Witness
from dy2st.verification.subjects import Compiled, Subject
from dy2st_ops.library.elementwise import Cast
from dy2st_ops.library.host import Host
from dy2st_ops.library.views import Reinterpret
from dy2st_runtime.faults import FaultWarning
from dy2st_runtime.interpreter import Observer
from dy2st_runtime.native import signatures
from dy2st_runtime.native.main.loops import batches, deferring, strips
from dy2st_runtime.native.plan import overlaying

_EAGER_SECONDS = 0.1
_COMPILED_SECONDS = 60  # a call may spend 12 of them compiling, and twice that on a busy machine
_MOST_INTERPRETED_ELEMENTS = 4000
_WIDE_UNSIGNED_CASTS = Cast(np.dtype(np.uint32)), Cast(np.dtype(np.uint64))
_HASTY = [
    (batches, "_TRIAL_NANOSECONDS", 0),
    (batches, "_SHORTEST_NANOSECONDS", 0),
    (batches, "_SAVED_BYTES_IN_A_NANOSECOND", 10**6),
    (strips, "_TRIPS", 3),
    (deferring, "MOST_STEPS", 4),
    (overlaying, "_SMALL_BYTES", 0),
    (overlaying, "_SHORT_ROW", 0),
]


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

    def eager_witness(self, arguments, limit):
        """A run in C order, as Python may get a sum's terms behind a failed check."""
        plain = self.run_reference(self.trial(arguments.copied("K")), limit).facts
        with mock.patch.object(np, "einsum", _precise_einsum):
            reordered = self.run_reference(self.trial(arguments.copied("C")), limit).facts
        unlike = {each.path for each in differences(plain, reordered, Tolerance())}
        alike = {path: fact for path, fact in reordered.items() if path not in unlike}
        return Witness(plain, plain | alike)


def _precise_einsum(subscripts, *operands, einsum=np.einsum):
    """NumPy's adds all terms one by one, and can be further off than any op of ours shows."""
    plain = einsum(subscripts, *operands)
    if np.may_share_memory(plain, operands[0]):
        return plain
    return einsum(subscripts, *(in_higher_precision("", x) for x in operands)).astype(plain.dtype)


def ways_for(seed):
    one, other = ("bytecode", "ast") if seed % 2 else ("ast", "bytecode")
    ways = [Way(one, "interpreter"), Way(other, "native")]
    return ways if seed % 4 else [*ways, Way("auto", "gradient")]


def load(source):
    """The AST reader finds the source through `linecache`."""
    name = f"<program {hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    namespace = {"__name__": "program"}
    with warnings.catch_warnings(action="ignore"):
        exec(compile(source, name, "exec"), namespace)
    return namespace


def judge(source, ways):
    """With one of the readers, what is meant for long loops and large arrays starts at once."""
    program = load(source)
    settings = [*_HASTY] if Way("ast", "native") in ways else []
    if "EXACT_VARIANTS" in program:
        settings.append((signatures, "_EXACT_VARIANTS", program["EXACT_VARIANTS"]))
        settings.append((signatures, "_COVERING_VARIANTS", program["COVERING_VARIANTS"]))
    loudly = warnings.catch_warnings(action="error", category=FaultWarning)
    with loudly, contextlib.ExitStack() as patches:
        for module, name, value in settings:
            patches.enter_context(mock.patch.object(module, name, value))
        return _judge(source, program, ways)


def _judge(source, program, ways):
    function = program["f"]
    plain = [way for way in ways if way.backend != "gradient"]
    compiled = {way: dy2st.to_static(function, **way._asdict()) for way in plain}
    interpreted = Compiled(function, "interpreter")
    checker = _StrictChecker(function, function, interpreted, Tolerance(rtol=0, atol=0))
    earlier_trials = []
    for call in program["CALLS"]:
        trial = checker.trial(Arguments.of(function, program["inputs"](*call), {}))
        expected = _run_eagerly(checker, trial)
        if isinstance(expected.error, OutOfTime | MemoryError) or _is_undefined(function, trial):
            continue
        for way, static in compiled.items():
            if way.backend == "interpreter" and call[0] * call[1] > _MOST_INTERPRETED_ELEMENTS:
                continue
            subject = Subject(way.backend, static)
            actual = checker.run(subject, trial, _COMPILED_SECONDS)
            found = _compare(checker, subject, trial, expected, actual)
            if found:
                twin = _with_history(checker, way, earlier_trials)
                found = _compare(twin, subject, trial, expected, actual)
            if found:
                found = _defined_differences(checker, trial, found, expected.facts, actual.facts)
            if found:
                return Judgement(Finding(way, found[0].aspect, f"inputs{call}: {found[0]}"))
        earlier_trials.append(trial)
    for way in set(ways) - set(plain):
        if "float16" not in source and (detail := _wrong_gradient(checker, program)):
            return Judgement(Finding(way, detail.partition(" ")[0], detail))
    stats = [static.stats for static in compiled.values()]
    return Judgement(None, not any(each.graph_breaks or each.eager_calls for each in stats))


def _with_history(checker, way, trials):
    """Noise reaches only compiled ops, and the reader and the earlier calls decide which are."""
    interpreted = Compiled(checker.function, "interpreter", frontend=way.frontend)
    for trial in trials:
        checker.run(interpreted, trial, _COMPILED_SECONDS)
    return dataclasses.replace(checker, interpreted_reference=interpreted)


def _compare(checker, subject, trial, expected, actual):
    try:
        return checker.compare(subject, trial, expected, actual)
    except Unrepeatable:  # a ufunc that fails may write out a buffer that it never filled
        if not (expected.error and actual.error):
            raise
    found = differences(expected.facts, actual.facts, checker.tolerance)
    faults = [Difference("dy2st", "fault", fault) for fault in actual.faults]
    return [each for each in found if each.aspect != "values"] + faults


def _run_eagerly(checker, trial):
    """The limit is on processor time, or a busy machine would have calls skipped as too long."""
    limit = _EAGER_SECONDS
    while True:
        started = time.process_time()
        run = checker.run_reference(trial, limit)
        was_starved = time.process_time() - started < 0.9 * _EAGER_SECONDS
        if not (isinstance(run.error, OutOfTime) and was_starved):
            return run
        limit *= 2


def _wrong_gradient(checker, program):
    """NaN is no finding: the chain rule makes it of 0 times infinity, wherever `sqrt` meets a 0."""
    function, call = program["f"], program["CALLS"][0]
    arguments = Arguments.of(function, program["inputs"](*call), {})
    try:
        with np.errstate(all="ignore"):
            check = check_gradients(function, arguments, 0)
    except NoGradient as refusal:
        return f"failure {refusal}" if "dy2st failed" in str(refusal) else None
    wrong = [each for each in check.differences if "nan," not in each.detail]
    if not wrong or _is_undefined(function, checker.trial(arguments)):
        return None
    return f"values inputs{call}: {wrong[0]} {check.culprit or ''}"


class _SignReader:
    """Stands in for a ufunc that takes the sign of its last operand."""

    def __init__(self, ufunc):
        self._ufunc, self.met_nan = ufunc, False

    def __call__(self, *operands, **options):
        self._look_at(operands[-1])
        return self._ufunc(*operands, **options)

    def accumulate(self, array, axis):
        self._look_at(array)
        return self._ufunc.accumulate(array, axis)

    def _look_at(self, signs):
        self.met_nan |= bool(np.any(signs != signs))


def _is_undefined(function, trial):
    """Whether it does what NumPy's own loops disagree on, from one processor to the next.

    That is to cast a float to an integer that cannot hold it, or to take the sign of a NaN.
    """
    messages = []
    readers = {"signbit": _SignReader(np.signbit), "copysign": _SignReader(np.copysign)}

    def watched(*args):
        with np.errstate(invalid="warn"), warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            try:
                with mock.patch.multiple(np, **readers):
                    function(*args)
            finally:
                messages.extend(str(each.message) for each in warned)

    trial.run(watched)
    met_nan = any(reader.met_nan for reader in readers.values())
    return met_nan or "invalid value encountered in cast" in messages


class _MisfitWatcher(Observer):
    """NumPy does not reliably warn of a float that an unsigned integer cannot hold."""

    met_a_misfit = False

    def applied(self, node, operands, results):
        if node.op in _WIDE_UNSIGNED_CASTS and operands[0].dtype.kind == "f":
            floats, end = np.float64(operands[0]), 256.0**node.op.dtype.itemsize
            self.met_a_misfit |= not np.all((floats > -1) & (floats < end))
        return results


class _NanSigner(Observer):
    """Gives one sign, in place, to the NaNs that an integer view shows."""

    def __init__(self, sign):
        self._sign = sign

    def applied(self, node, operands, results):
        match node.op:
            case Reinterpret() | Host(np.ndarray.view) if results[0].dtype.kind in "iu":
                viewed = operands[0]
                if viewed.dtype.kind == "f" and viewed.flags.writeable:
                    np.copysign(viewed, self._sign, out=viewed, where=np.isnan(viewed))
        return results


def _defined_differences(checker, trial, found, expected, actual):
    def facts_under(observer):
        return checker.run(checker.interpreted_reference, trial, _COMPILED_SECONDS, observer).facts

    watcher = _MisfitWatcher()
    facts_under(watcher)
    if watcher.met_a_misfit:
        return [each for each in found if each.aspect == "fault"]
    positive, negative = facts_under(_NanSigner(1)), facts_under(_NanSigner(-1))

    def hangs_on_the_sign(path):
        runs = expected, actual, positive, negative
        arrays = [facts[path].value if path in facts else None for facts in runs]
        if not all(are_alike(arrays[0], each) for each in arrays):
            return False
        outliers = checker.tolerance.outliers
        return np.all(outliers(*arrays[:2]) <= outliers(*arrays[2:]))

    return [each for each in found if each.aspect != "values" or not hangs_on_the_sign(each.path)]
