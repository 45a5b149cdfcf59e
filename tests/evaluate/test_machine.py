"""Frames that are handed over mid-way, and how they look from outside."""

import collections
import logging
import sys
import traceback
import warnings
import weakref

import numpy as np
import pytest

from dy2st.evaluate import Machine
from dy2st.read import intrinsics
from dy2st.read.flow import Call, Next
from evaluate.driving import evaluate, frame_for, generator_of


def advance(frame, kind=Call):
    """Step to the call of the first parameter, or to the first instruction of another kind."""
    machine = Machine([frame])
    while not isinstance(frame.instruction, kind) or getattr(frame.instruction, "callee", 0) != 0:
        machine.step()
    return frame


def guarded(callee):
    try:
        return callee() + 1
    except KeyError as error:
        return repr(error)


def collect(iterator):
    items = []
    for item in iterator:
        items.append(item)
    return items


def fail(error):
    raise error


def user_entries(error):
    entries = traceback.extract_tb(error.__traceback__)[1:]
    return [(e.name, e.lineno, e.line) for e in entries if e.filename == __file__]


def test_a_result_goes_to_the_frame_below():
    machine = Machine([advance(frame_for(guarded, None)), frame_for(lambda: 1)])
    assert machine.finish() == machine.result == 2
    assert machine.done
    assert not machine.frames


def test_an_exception_goes_to_a_handler_in_the_frame_below():
    frames = [advance(frame_for(guarded, None)), frame_for(fail, KeyError(1))]
    assert Machine(frames).finish() == "KeyError(1)"


def test_stop_iteration_ends_the_loop_in_the_frame_below():
    frames = [advance(frame_for(collect, [1]), Next), frame_for(fail, StopIteration)]
    assert Machine(frames).finish() == []


def test_a_running_generator_yields_to_the_frame_below_and_goes_on_later():
    def two():
        yield 1
        yield 2

    frame = frame_for(two)
    frame.generator = generator = generator_of(frame)
    generator.started = generator.running = True
    assert Machine([advance(frame_for(collect, generator), Next), frame]).finish() == [1, 2]
    assert generator.frame is None


def test_throw_raises_at_the_current_position():
    machine = Machine([advance(frame_for(guarded, None))])
    machine.throw(KeyError(2))
    assert machine.finish() == "KeyError(2)"

    machine = Machine([advance(frame_for(collect, []), Next)])
    with pytest.raises(ValueError, match="not handled"):
        machine.throw(ValueError("not handled"))
    assert machine.done


def test_callees_see_the_exception_that_an_outer_frame_handles():
    outer = advance(frame_for(guarded, None))
    outer.handled = error = ValueError()
    seen = []
    Machine([outer, frame_for(lambda: seen.append(sys.exception()) or 0)]).finish()
    assert seen == [error]
    assert error.__traceback__ is None


def test_an_exception_keeps_its_context_when_the_real_caller_is_handling_another():
    def f():
        try:
            raise KeyError
        finally:
            raise IndexError

    try:
        raise ValueError
    except ValueError as outermost:
        with pytest.raises(IndexError) as raised:
            evaluate(f)
        assert isinstance(raised.value.__context__, KeyError)
        assert raised.value.__context__.__context__ is outermost


def test_a_traceback_shows_each_frame_as_python_would():
    def outer(callee):
        try:
            callee()
        except KeyError:
            print("passing it on")
            raise

    def inner():
        with np.errstate():
            fail(KeyError())

    with pytest.raises(KeyError) as expected:
        outer(inner)
    with pytest.raises(KeyError) as actual:
        Machine([advance(frame_for(outer, None)), frame_for(inner)]).finish()
    assert user_entries(actual.value) == user_entries(expected.value)
    assert len(actual.traceback) <= len(expected.traceback) + 1
    assert "^" not in traceback.format_tb(actual.tb)[-2]


def test_the_compilers_own_functions_are_left_out_of_a_traceback():
    frames = [advance(frame_for(guarded, None)), frame_for(intrinsics.match_keys, {1: 1}, (1, 1))]
    with pytest.raises(ValueError, match="duplicate") as raised:
        Machine(frames).finish()
    assert traceback.extract_tb(raised.tb)[-1].name == "guarded"


def test_warnings_name_the_users_line():
    def f(x):
        warnings.warn("direct", stacklevel=1)
        return x / 0

    def warnings_of(run):
        with warnings.catch_warnings(record=True, action="always") as caught:
            run(np.ones(1))
        return [(each.category, each.filename, each.lineno) for each in caught]

    assert warnings_of(lambda x: evaluate(f, x)) == warnings_of(f)


def test_callees_see_the_users_function_and_globals(caplog):
    def f():
        logging.getLogger("test").warning("here")
        return globals(), collections.namedtuple("Pair", "a b").__module__

    namespace, module = evaluate(f)
    assert namespace is globals()
    assert module == __name__
    f()
    ours, pythons = ((each.pathname, each.funcName, each.lineno) for each in caplog.records)
    assert ours == pythons


def test_temporaries_die_when_used_and_variables_at_the_return():
    class Tracked:
        def __init__(self, name, log):
            weakref.finalize(self, log.append, name)

    def f(log):
        _kept = Tracked("variable", log)
        Tracked("dropped", log)
        log.append(id(Tracked("argument", log)) > 0)
        try:
            [Tracked("abandoned", log), 1 / 0]
        except ZeroDivisionError:
            log.append("handler")

    expected, actual = [], []
    f(expected)
    evaluate(f, actual)
    assert actual == expected
