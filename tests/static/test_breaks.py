"""A graph break can stand anywhere, and compiled code runs on both sides of it."""

import collections
import contextlib
import decimal
import fractions
import itertools
import sys
import types

import numpy as np

import dy2st
from comparing import in_pieces, outcome


@dy2st.not_to_static
def opaque(value):
    print("opaque", value)
    return value


@dy2st.not_to_static
def call(function, *arguments):
    return function(*arguments)


@in_pieces
def test_break_in_the_middle_of_an_expression(x, y):
    return (x + 1) * np.maximum(y * 2, opaque(x - y)) + [x, opaque(y)][0]


@in_pieces
def test_break_in_a_condition_of_a_while_loop(x):
    steps = 0
    while opaque(np.abs(x).sum()) > 1:
        x, steps = x / 2, steps + 1
    return x, steps


@in_pieces
def test_break_in_nested_loops_over_builtin_iterators(m, table):
    total = 0
    for i, (row, name) in enumerate(zip(m, itertools.cycle(table))):
        for cell in reversed(row):
            total += opaque(cell) * i + len(name)
    return total


@in_pieces
def test_break_while_a_dict_is_iterated(table):
    return {name: opaque(value) * 2 for name, value in table.items()}


@in_pieces
def test_break_in_a_key_function(x):
    return sorted(x, key=opaque), max(x, key=lambda v: -opaque(v)), sum(map(opaque, x))


@in_pieces
def test_break_in_a_constructor_a_property_and_an_operator(jit):
    class Value:
        def __init__(self, x):
            self.x = opaque(x) + 1

        @property
        def doubled(self):
            return opaque(self.x) * 2

        def __add__(self, other):
            return Value(opaque(self.x) + other)

    run = jit(lambda x: (Value(x) + 1).doubled)
    yield run(np.ones(2)), run(np.ones(3))


@in_pieces
def test_opaque_code_changes_what_was_read_before(x, box, table):
    before = box.count + table["b"]
    call(setattr, box, "count", "text")
    call(table.clear)
    call(x.fill, 2.0)
    return before, box.count, len(table), x.sum()


@in_pieces
def test_opaque_code_sees_earlier_writes(x, box, log):
    box.count += 1
    log.append(x[0])
    x[0] = 9
    opaque((box, log, x))
    box.count += 1


@in_pieces
def test_opaque_code_calls_a_closure_that_rebinds(x):
    total = x * 2

    def add(value):
        nonlocal total
        total = total + value

    call(add, 1.0)
    add(2.0)
    return total


@in_pieces
def test_opaque_code_keeps_a_new_object(x, log):
    made = types.SimpleNamespace(items=[x])
    call(log.append, made)
    made.items.append(x * 2)
    return made


@in_pieces
def test_opaque_code_consumes_part_of_an_iterator(x):
    items, pairs = (v * 2 for v in x), enumerate(x)
    first = next(items), next(pairs)
    return first, call(next, items), call(list, pairs), list(items)


@in_pieces
def test_break_in_a_handler_sees_the_exception(x):
    try:
        if x[0] > 0:
            raise ValueError(x[0])
        return call(lambda: 1 / 0)
    except ValueError:
        return call(lambda: repr(sys.exception()))
    except ZeroDivisionError as error:
        if x[0] < 0:
            raise KeyError("inner") from error
        raise


@in_pieces
def test_break_in_a_finally_during_a_return(x):
    try:
        return x * 2
    finally:
        opaque(x)
        x += 1


@contextlib.contextmanager
def announced(name):
    opaque(name)
    try:
        yield name
    finally:
        opaque("end")


@in_pieces
def test_break_inside_a_generator_context_manager(x):
    with announced("a"), announced("b") as name:
        if x[0] > 1:
            raise KeyError(name)
        return opaque(x) + 1


@in_pieces
def test_break_under_a_lenient_error_state(jit):
    @jit
    def ratio(x):
        with np.errstate(divide="warn"):
            y = call(np.abs, x) + 1
        return y, np.geterr()

    yield [ratio(np.ones(2)) for _ in range(40)]


@in_pieces
def test_int_outgrows_64_bits(n):
    value = 3
    for _ in range(n):
        value = value * value + n
    return value


@in_pieces
def test_numbers_of_other_kinds(x, n):
    third = fractions.Fraction(n, 3) + 1
    return x * float(third), str(decimal.Decimal(n) / 4), third.numerator


@in_pieces
def test_arrays_of_text_and_objects(x):
    names = np.array(["a", "b"])
    return names[int(x[0] > 0)] + "!", np.array([None, x], dtype=object)[1] * 2


@in_pieces
def test_iterators_from_outside_are_consumed_once(jit):
    @jit
    def total(items):
        result = np.zeros(2)
        for item in items:
            result += item
            if result[0] > 3:
                break
        return result

    for items in (iter([1, 2, 3, 4]), (v * 2 for v in range(9)), map(float, "1234")):
        yield total(items), total(items), list(items)


@in_pieces
def test_returned_generator_is_lazy(jit):
    @jit
    def scaled(x):
        return (x * opaque(k) for k in range(3)), opaque(0)

    x = np.ones(2)
    items, _ = scaled(x)
    yield next(items)
    x += 1
    yield list(items)


@in_pieces
def test_returned_builtin_iterators_work(jit):
    run = jit(lambda x: (zip(x, "ab", strict=False), reversed([x, 1]), map(abs, opaque(x))))
    yield [list(items) for items in run(np.array([-1.0, 2.0]))]


@in_pieces
def test_class_is_defined_inside(x):
    def make():
        class Local:
            scale = 2

        return Local

    Pair = collections.namedtuple("Pair", "a b")
    return tuple(Pair(x * make().scale, 1))


@in_pieces
def test_object_with_a_finaliser_dies_on_time(jit):
    log = []

    class Lease:
        def __del__(self):
            log.append("released")

    @jit
    def use(x):
        lease = Lease()
        log.append("using")
        x = x * 2
        del lease
        log.append("done")
        return x

    yield use(np.ones(2)), use(np.ones(2)), log


@in_pieces
def test_object_held_by_an_unused_variable_lives_to_the_end(jit):
    log = []

    class Lease:
        def __del__(self):
            log.append("released")

    @jit
    def use(x):
        _lease = Lease()
        call(log.append, "using")
        call(log.append, "still using")
        return x * 2

    yield use(np.ones(2)), use(np.ones(2)), log


@in_pieces
def test_exception_groups_and_system_errors(x):
    try:
        if x[0] > 0:
            raise FileNotFoundError(2, "missing")
        raise ExceptionGroup("several", [ValueError(1)])
    except OSError as error:
        return error.errno
    except ExceptionGroup as group:
        return group.exceptions


@in_pieces
def test_recursion_on_data_through_the_wrapper(jit):
    @jit
    def halvings(x):
        return 0 if np.abs(x).max() < 1 else 1 + halvings(x / 2)

    @jit
    def outer(x):
        return call(halvings, x * 2) + 1

    yield [outer(np.array([value])) for value in (0.1, 5.0, 1e30)]


@in_pieces
def test_error_of_opaque_code_keeps_earlier_effects(jit):
    @jit
    def parse(x, text):
        x += 1
        x *= call(float, text)
        return x

    x = np.ones(2)
    for text in ("2", "no", "3"):
        yield outcome(parse, x, text), x
