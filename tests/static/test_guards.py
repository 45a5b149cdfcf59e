"""Whatever a function reads from outside may change between calls."""

import builtins
import collections
import dataclasses
import enum
import functools
import math
import types

import numpy as np
import pytest

from comparing import once, outcome, whole

X = np.array([1.0, -2.0, 3.0])


@whole
def test_defaults_change(jit):
    def helper(x, by=2, *, shift=1):
        return x * by + shift

    def outer(x, axis=None):
        return helper(x).sum(axis=axis)

    compiled = jit(outer)
    yield compiled(X)
    helper.__defaults__ = (0.5,)
    yield compiled(X)
    helper.__kwdefaults__["shift"] = X
    yield compiled(X)
    outer.__defaults__ = ((),)
    yield compiled(X)
    helper.__defaults__ = None
    yield outcome(compiled, X)


@whole
def test_mutable_default_is_shared_between_calls(jit):
    def remember(x, seen=[]):  # noqa: B006
        seen.append(x)
        return sum(seen)

    compiled = jit(lambda x: remember(x))
    yield [compiled(X * i) for i in range(3)]


@whole
def test_code_is_replaced(jit):
    def helper(x):
        return x + 1

    def outer(x):
        return helper(x)

    compiled = jit(outer)
    yield compiled(X)
    helper.__code__ = (lambda x: x * 5).__code__
    yield compiled(X)
    outer.__code__ = (lambda x, by=2: helper(x) * by).__code__
    yield compiled(X, 3)


@whole
def test_class_of_an_object_and_bases_of_a_class_change(jit):
    class Add:
        def apply(self, x):
            return x + 1

    class Double:
        def apply(self, x):
            return x * 2

    class Step(Add):
        pass

    step, run = Step(), jit(lambda step, x: (step.apply(x), isinstance(step, Add)))
    yield run(step, X)
    Step.__bases__ = (Double,)
    yield run(step, X)
    step.__class__ = Add
    yield run(step, X)


@whole
def test_type_test_alone_notices_new_bases(jit):
    class A:
        pass

    class B:
        pass

    class Child(A):
        pass

    run = jit(lambda thing: (isinstance(thing, A), issubclass(Child, B), Child.__name__))
    yield run(Child())
    Child.__bases__ = (B,)
    yield run(Child())
    Child.__name__ = "Renamed"
    yield run(Child())


@whole
def test_special_methods_appear_later(jit):
    class Thing:
        value = 1.0

    thing, run = Thing(), jit(lambda thing: X * thing.value if thing else X)
    yield run(thing)
    Thing.__getattribute__ = lambda self, name: 7.0
    yield run(thing)
    Thing.__len__ = lambda self: 0
    yield run(thing)


@whole
def test_builtin_is_shadowed_and_patched(jit):
    namespace = {}
    exec("def size(x): return x * abs(-2)", namespace)
    run = jit(namespace["size"])
    yield run(X)
    namespace["abs"] = lambda value: 5
    yield run(X)
    del namespace["abs"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builtins, "abs", np.negative)
        patched = run(X)
    yield patched, run(X)


@whole
def test_attribute_of_a_library_is_patched(jit):
    run = jit(lambda x: np.sin(x) * math.tau)
    yield run(X)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np, "sin", np.cos)
        patch.setattr(math, "tau", 1.0)
        patched = run(X)
    yield patched, run(X)


@once
def test_numbers_in_containers_change_without_a_capture(jit):
    settings = {"rates": [0.1, 0.2], "shape": (2, 3), "on": np.float32(1)}
    run = jit(lambda x: x * settings["rates"][1] * settings["shape"][0] * settings["on"])
    for i in range(3):
        settings.update(rates=[0.1, i / 2], shape=(i, 3), on=np.float32(i))
        yield run(X)


@once
def test_fresh_objects_of_one_class_need_no_capture(jit):
    @dataclasses.dataclass
    class Batch:
        data: np.ndarray
        weight: float
        name: str

    run = jit(lambda batch: (batch.data * batch.weight, batch.name))
    for i in range(40):
        yield run(Batch(np.ones(i), i / 2, f"batch {i}"))


@once
def test_fresh_closures_and_partials_need_no_capture(jit):
    run = jit(lambda f, g, x: f(g(x)))
    for i in range(40):
        yield run(lambda v, i=i: v + i, functools.partial(np.multiply, i), X)


@whole
def test_text_that_is_only_printed_becomes_an_input(jit):
    @jit
    def report(name, x):
        print(name, f"{name}: {x.sum()}")

    for i in range(40):
        yield report(f"run {i}", X)


@once
def test_counter_that_indexes_a_list_needs_no_capture(jit):
    schedule = [0.1 * i for i in range(50)]
    run = jit(lambda x, step: x * schedule[step])
    yield [run(X, step) for step in range(50)]


@whole
def test_list_whose_length_keeps_changing_becomes_an_input(jit):
    run = jit(lambda values: np.asarray(values).sum())
    yield [run([0.5] * size) for size in range(1, 40)]


@whole
def test_strings_enums_dtypes_and_flags_select_code(jit):
    Mode = enum.Enum("Mode", "A B")

    @jit
    def run(x, how, mode, dtype, flag):
        x = getattr(x, how)() if mode is Mode.A else x
        return x.astype(dtype) if flag else x

    for how, mode, dtype, flag in [
        ("sum", Mode.A, np.float32, True),
        ("max", Mode.A, np.float32, True),
        ("max", Mode.B, np.dtype("i4"), True),
        ("max", Mode.B, "f2", 1),
        ("max", Mode.B, "f2", None),
    ]:
        yield run(X, how, mode, dtype, flag)


@whole
def test_equal_constants_of_other_types_are_told_apart(jit):
    run = jit(lambda keys, table: ([key * X for key in keys], list(table)))
    for value in (1, 1.0, True, 0.0, -0.0):
        yield run(frozenset([value]), {value: None})


@whole
def test_objects_start_and_stop_being_one(jit):
    @jit
    def update(a, b):
        a.value = a.value + 1
        b.items.append(1)
        return b.value, len(a.items), a is b

    def make(items):
        return types.SimpleNamespace(value=1.0, items=items)

    one, shared = make([]), []
    for a, b in [(make([]), make([])), (one, one), (make(shared), make(shared)), (one, make([]))]:
        yield update(a, b), a, b


@whole
def test_dict_may_be_the_attributes_of_an_object(jit):
    @jit
    def update(table, box):
        table["value"] = 5.0
        return box.value

    box = types.SimpleNamespace(value=1.0)
    yield update({}, box), update(vars(box), box)


@whole
def test_cell_is_shared_by_two_closures_or_not(jit):
    def pair():
        value = 0

        def put(new):
            nonlocal value
            value = new

        return put, lambda: value

    run = jit(lambda put, get, x: (put(x), get()))
    (put, get), (_, other) = pair(), pair()
    yield run(put, other, 1.0), run(put, get, 2.0), run(put, other, 3.0)


@whole
def test_slots_fill_and_empty(jit):
    class Slotted:
        __slots__ = ("value",)

    thing, run = Slotted(), jit(lambda thing: getattr(thing, "value", None))
    yield run(thing)
    thing.value = 2.0
    yield run(thing)
    del thing.value
    yield run(thing)


@whole
def test_attribute_of_a_function_is_state(jit):
    def helper(x):
        helper.calls += 1
        return x * helper.calls

    helper.calls = 0
    run = jit(lambda x: helper(x))
    yield run(X), run(X), helper.calls


@whole
def test_attribute_of_the_compiled_function_is_state(jit):
    @jit
    def counted(x):
        counted.calls += 1
        return x * counted.calls

    counted.calls = 0
    yield counted(X), counted(X), counted.calls


@whole
def test_guards_do_not_fill_a_default_dict(jit):
    run = jit(lambda table: table.get("a"))
    for table in (collections.defaultdict(int, a=1), collections.defaultdict(int)):
        yield run(table), table


@whole
def test_guards_run_no_property(jit):
    class Gauge:
        __slots__ = ("level", "reads")

    def read(self):
        self.reads += 1
        return 2.0

    gauge, run = Gauge(), jit(lambda gauge: gauge.level)
    gauge.level, gauge.reads = 1.0, 0
    yield run(gauge)
    Gauge.level = property(read)
    yield run(gauge), gauge.reads


@whole
def test_array_is_reshaped_in_place_between_calls(jit):
    weights = np.arange(4.0)
    run = jit(lambda: weights.sum(axis=0))
    yield run()
    weights.resize((2, 2), refcheck=False)
    yield run()


@whole
def test_large_ints_are_passed_through(jit):
    run = jit(lambda x, n: x * float(n))
    yield run(X, 3), run(X, 2**70), run(X, 2**71)


@whole
def test_unhashable_callable(jit):
    @dataclasses.dataclass
    class Scale:
        by: float

        def __call__(self, x):
            return x * self.by

    run = jit(lambda f, x: f(x))
    yield run(Scale(2.0), X), jit(Scale(3.0))(X)


@whole
def test_bound_methods_of_other_owners(jit):
    run = jit(lambda method, value: method(value))
    first, second = [], []
    yield run(first.append, 1), run(second.append, 2), run(X.dot, X), first, second


@whole
def test_attribute_of_an_enum_member_changes(jit):
    class Unit(enum.Enum):
        METRE = 1

        def __init__(self, _):
            self.factor = 1.0

    run = jit(lambda x: x * Unit.METRE.factor)
    yield run(X)
    Unit.METRE.factor = 3.0
    yield run(X)


@whole
def test_virtual_subclass_is_registered_later(jit):
    class Thing:
        pass

    run = jit(lambda thing: isinstance(thing, collections.abc.Sequence))
    yield run(Thing())
    collections.abc.Sequence.register(Thing)
    yield run(Thing())
