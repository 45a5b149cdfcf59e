"""Which variables are still needed around a call."""

from dy2st.read import read
from dy2st.read.flow import Call, Next, Yield
from dy2st.read.liveness import live_across, live_registers


def live_variables(function, liveness, kind=Call):
    """At the call of the first parameter, or at the only instruction of another kind."""
    flow = read(function.__code__)
    [position] = [
        (number, index)
        for number, block in enumerate(flow.blocks)
        for index, instruction in enumerate(block.instructions)
        if isinstance(instruction, kind) and getattr(instruction, "callee", 0) == 0
    ]
    return {flow.register_names[register] for register in liveness(flow, *position)} - {None}


def test_operands_are_live_before_a_call_and_not_across_it():
    def f(call, argument, later, unused, result):
        result = call(argument)
        return result + later

    assert live_variables(f, live_registers) == {"call", "argument", "later"}
    assert live_variables(f, live_across) == {"later"}


def test_a_handler_keeps_the_old_value_of_the_target():
    def f(call, result, fallback):
        try:
            result = call()
        except KeyError:
            return result, fallback

    assert live_variables(f, live_across) == {"result", "fallback"}


def test_what_a_later_trip_reads_is_live_through_nested_loops():
    def f(call, rows, outer):
        for row in rows:
            print(outer)
            for _ in row:
                call()

    assert live_variables(f, live_across) == {"call", "outer"}


def test_the_loop_variable_survives_only_if_it_is_read_after_the_loop():
    def read_after(items, item):
        for item in items:
            print(item)
        return item

    def read_inside(items, item):
        for item in items:
            print(item)

    assert live_variables(read_after, live_across, Next) == {"item"}
    assert live_variables(read_inside, live_across, Next) == set()


def test_a_suspended_generator_needs_neither_what_it_gave_nor_its_target():
    def f(given, later, sent):
        sent = yield given
        return sent, later

    assert live_variables(f, live_across, Yield) == {"later"}
