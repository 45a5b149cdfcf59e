"""Programs that use most of Python. Each takes `note`, to record what it sees and when."""

# Much of this is bad style on purpose.
# ruff: noqa

import contextlib
import dataclasses
import sys

import numpy as np

PROGRAMS = []
SETTING = 3
shadowed = "global"


def program(function):
    PROGRAMS.append(function)
    return function


def attempt(note, function, *args):
    try:
        note(function(*args))
    except Exception as error:
        note(describe(error))


def describe(error):
    if error is None:
        return None
    chain = describe(error.__cause__), describe(error.__context__), error.__suppress_context__
    return type(error).__name__, str(error), *chain


class Truth:
    def __init__(self, note, value):
        self.note, self.value = note, value

    def __bool__(self):
        return self.note(self.value)

    def __lt__(self, other):
        return Truth(self.note, self.value < other.value)


class Manager:
    def __init__(self, note, name, suppress=False):
        self.note, self.name, self.suppress = note, name, suppress

    def __enter__(self):
        return self.note(self.name)

    def __exit__(self, kind, error, traceback):
        self.note((self.name, kind, describe(error), traceback is None, repr(sys.exception())))
        return self.suppress


class Base:
    def greet(self, name="base"):
        return name


class Derived(Base):
    def greet(self):
        return super().greet("derived"), super(Derived, self).greet(), super().__thisclass__

    def greet_with_self_in_a_cell(self):
        return super().greet(), (lambda: self)() is self

    def private(self, __given=1):
        __local = self.__hidden = __given
        self.__hidden += 1

        def __inner(*, __keyword=2):
            return __local + __keyword

        return __inner(), __inner.__kwdefaults__, dict(__plain=1), self.__dict__


@dataclasses.dataclass
class Point:
    x: int
    y: int


@program
def operators(note):
    a, b = 7, 2
    note((a + b, a - b, a * b, a / b, a // b, a % b, a**b, a << b, a >> b, a & b, a | b, a ^ b))
    note((-a, +a, ~a, not a, -1, a < b, a <= b, a == b, a != b, a > b, a >= b))
    note((a is b, a is not b, a in (1, 7), a not in {1, 7}, a is None))
    a += b
    a -= 1
    a *= b
    a //= 3
    a %= 4
    a **= b
    a <<= b
    a >>= 1
    a &= 7
    a |= 8
    a ^= b
    a /= b
    m = np.eye(2) * 2
    m @= m @ m
    return a, m.tolist()


@program
def evaluation_order(note):
    table = {}
    table[note(1)] = note(2)
    table[note(1)] += note(3)
    note({note(4): note(5), **note({6: 7}), note(8): note(9)})
    first = second = table[note(10)] = note([])
    note(dict)(note([]), key=note(11), **note({}))
    return first is second, table


@program
def a_variable_that_changes_while_it_waits(note):
    a, b, c = 1, 2, 3
    a, b = b, a
    a, b, c = c, a, b
    note((a, b, c))
    note((a, (a := a + 1), a))
    note((a, [(a := a + i) for i in range(3)], a))
    note((b, (b := 0) if a else b, b))
    a, a = [8, 9]
    return a


@program
def truth_is_asked_once_for_each_condition(note):
    for a in (False, True):
        for b in (False, True):
            x, y = Truth(note, a), Truth(note, b)
            note("and" if x and y else "not and")
            note("or" if x or not y else "not or")
            note("chain" if x < y < x else "no chain")
            note("nested" if (x if y else y) else "not nested")
            note(((x or y).value, (x and y).value, (x < y < y).value))


@program
def loops(note):
    for i in range(5):
        if i == 1:
            continue
        for j in range(i):
            if j == 2:
                break
        else:
            note(("no break", i))
            continue
        note((i, j))
    while i:
        i -= 1
        if i % 2:
            continue
        note(i)
    else:
        note("ended")
    while True:
        while True:
            break
        for k in "ab":
            for _ in "cd":
                return k


@program
def unpacking(note):
    (a, b), [c, *d], *e, f = (1, 2), "xyz", 3, 4, 5
    note((a, b, c, d, e, f))
    box = [0, 0]
    box[1], a, box[0] = iter("pqr")

    def pair(value):
        a, b = value

    def starred(value):
        a, *b, c = value

    for value in (None, [1], [1, 2, 3], iter("abcd"), np.array(1.0)):
        attempt(note, pair, value)
        attempt(note, starred, value)
    return box, a


@program
def displays(note):
    a, b = [1, 2], {"k": 0}
    note(([*a, 3, *a], (*a, 3), {*a, 3}, {**b, "j": 1}, {"a": a, "b": b}, [1, 2, 3], {1, 2, 3}))
    attempt(note, lambda: [*None])
    attempt(note, lambda: {**[(1, 2)]})
    attempt(note, lambda: {*None})
    return f"{a!r:>10}|{b!s}|{'é'!a}|{1.5:{a[1]}.{a[0]}f}|{a=}", f"{a}", "", "%s %r" % (a, b)


@program
def slices(note):
    a = list(range(10))
    i = 2
    a[i:4] = "x"
    a[::3] = a[::3][::-1]
    del a[:1], a[i]
    a[i:] += [0]
    return a, a[1:-1:i], a[:], np.arange(12).reshape(3, 4)[1:, ..., ::i, None].tolist()


@program
def calls(note):
    def every(a, /, b=2, *rest, c, d=4, **more):
        return a, b, rest, c, d, more

    note(every(1, c=3))
    note(every(*[1, 2], 3, *"ab", c=0, **{"a": 5}, e=6))
    note(every(*iter([1]), **{"c": 1}, **{"d": 2}))
    attempt(note, lambda: dict(a=1, **{"a": 2}))
    attempt(note, lambda: dict(**[1]))
    attempt(note, lambda: dict(*1 .real))  # fmt: skip
    attempt(note, lambda: dict(**{1: 2}))
    return ["a", "b"]


@program
def functions(note):
    def twice(function):
        return lambda *args: 2 * function(*args)

    @twice
    @twice
    def add(a, b=note(1)):
        return a + b

    def typed(a: int, /, *b: "text", c: list[int] = 0) -> SETTING:
        "Its docstring."

    local: undefined = 1
    f, g = lambda: 1, lambda: lambda: 2
    return add(1), typed.__annotations__, typed.__doc__, typed.__qualname__, local, f(), g()()


@program
def closures(note):
    def counter(count):
        def step():
            nonlocal count
            count += 1
            return count

        return step

    step = counter(10)
    late = [lambda: i for i in range(3)]
    apart = [[lambda: (i, j) for j in range(1)] for i in range(2)]
    return step(), step(), [f() for f in late], [f() for [f] in apart]


@program
def unbound_names(note):
    def one_arm(flag):
        if flag:
            value = 1
        return value

    def deleted_in_a_loop(value):
        for _ in range(2):
            note(value)
            del value

    def empty_cell():
        read = lambda: value
        attempt(note, read)
        value = 1
        del value
        del value

    def after_except():
        try:
            1 / 0
        except ZeroDivisionError:
            pass
        return error

    attempt(note, one_arm, True)
    attempt(note, one_arm, False)
    attempt(note, deleted_in_a_loop, 1)
    attempt(note, empty_cell)
    attempt(note, after_except)
    attempt(note, lambda: undefined)


@program
def global_variables(note):
    global made_here

    def delete():
        global made_here
        del made_here

    made_here = SETTING
    made_here += 1
    note(made_here)
    attempt(note, delete)
    attempt(note, delete)


@program
def imports(note):
    import os.path
    import os.path as path
    from math import pi as half_turn
    from math import tau

    def missing():
        pass

    attempt(note, missing)
    return os.__name__, path.__name__, half_turn, tau


@program
def comprehensions(note):
    i = "kept"
    note([(i, j) for i in range(4) if i % 2 if i for j in range(i)])
    note(({i % 2 for i in range(4)}, {note(i): note(-i) for i in range(2)}))
    note(([shadowed for shadowed in "ab"], shadowed, [[i for i in i] for i in ["ab", "c"]]))
    try:
        [1 // i for i in (1, 0)]
    except ZeroDivisionError:
        note(i)
    i = [i for i in i]
    return i, any(k > 1 for k in range(3)), all(k for k in [0]), tuple(k for k in "ab")


@program
def a_generator_expression_takes_its_iterator_at_once(note):
    attempt(note, lambda: (item for item in None) and "lazy")
    items = [1, 2]
    doubled = (note(item) * 2 for item in (items if items else ()))
    items = note("made")
    return list(doubled)


@program
def methods(note):
    instance = Derived()
    note((instance.greet(), instance.greet_with_self_in_a_cell(), instance.private()))
    instance.extra = 1
    del instance.extra
    return hasattr(instance, "extra")


@program
def handlers(note):
    def classify(error):
        try:
            if error:
                raise error
        except (KeyError, IndexError) as caught:
            return describe(caught)
        except ValueError:
            note(repr(sys.exception()))
        else:
            note("else")
        finally:
            note(("finally", repr(sys.exception())))
        return repr(sys.exception())

    def catch_with(classes):
        try:
            raise KeyError
        except classes:
            pass

    for error in (None, KeyError("k"), IndexError, ValueError(), OSError, 3):
        attempt(note, classify, error)
    attempt(note, catch_with, (KeyError, 1))


@program
def chaining(note):
    def during(action):
        try:
            raise KeyError("first")
        except KeyError as first:
            try:
                raise IndexError("second")
            except IndexError:
                pass
            action(first)

    def raise_bare(first):
        raise

    def raise_new(first):
        raise ValueError

    def raise_same(first):
        raise first

    def raise_from(first):
        raise ValueError from first

    def raise_from_none(first):
        raise ValueError("new") from None

    def raise_from_rubbish(first):
        raise ValueError from 1

    for action in (raise_bare, raise_new, raise_same, raise_from, raise_from_none):
        attempt(note, during, action)
    attempt(note, during, raise_from_rubbish)
    attempt(note, during, lambda first: 1 / 0)
    attempt(note, during, lambda first: undefined)
    attempt(note, raise_bare, None)


@program
def jumps_through_finally(note):
    def jump(way):
        result = "before"
        for i in range(2):
            try:
                try:
                    if way == "return":
                        return result
                    if way == "break":
                        break
                    if way == "continue":
                        continue
                    raise KeyError(way)
                except KeyError as error:
                    if way == "return in except":
                        return str(error)
                    if way == "break in except":
                        break
                    raise
                finally:
                    result = note("inner")
            finally:
                note(("outer", repr(sys.exception())))
        return result, repr(sys.exception())

    for way in ("return", "break", "continue", "return in except", "break in except", "raise"):
        attempt(note, jump, way)


@program
def context_managers(note):
    def leave(way):
        for _ in range(2):
            with Manager(note, "a", way == "outer") as a, Manager(note, "b", way == "inner"):
                if way == "return":
                    return a
                if way == "break":
                    break
                if way == "continue":
                    continue
                if way:
                    raise KeyError(way)
        return repr(sys.exception())

    def enter(manager):
        with manager:
            pass

    for way in ("", "return", "break", "continue", "inner", "outer", "neither"):
        attempt(note, leave, way)
    attempt(note, enter, 1)
    with contextlib.suppress(TypeError), Manager(note, 1) as (a, b):
        note("not reached")


@program
def assertions(note):
    def check(value):
        assert value > 0
        assert 1 < value < 3, note(f"{value} is out of range")

    for value in range(4):
        attempt(note, check, value)


@program
def generators(note):
    def count(limit):
        try:
            for i in range(limit):
                yield i
        finally:
            note("closed")

    def leaks_stop_iteration():
        yield next(iter(()))

    def handling():
        try:
            raise KeyError
        except KeyError:
            yield repr(sys.exception())
            yield repr(sys.exception())

    for i in count(2):
        note(i)
    for i in count(5):
        note("about to break")
        break
    note("after the loop")
    for seen in handling():
        note((seen, repr(sys.exception())))
    attempt(note, lambda: [item for item in leaks_stop_iteration()])


@program
def delegation(note):
    def inner():
        try:
            note((yield 1))
            yield 2
        except KeyError:
            yield "caught"
        finally:
            note("inner ends")
        return "result"

    def using():
        note(("got", (yield from inner())))
        yield from iter([3])

    def dropping():
        yield from inner()
        yield from iter((4, 5))

    for outer in (using, dropping):
        note(list(outer()))
        running = outer()
        note((next(running), running.send("sent"), running.throw(KeyError()), next(running)))
        attempt(note, running.send, "to a plain iterator")
        running = outer()
        next(running)
        attempt(note, running.throw, ValueError("uncaught"))
        running = outer()
        next(running)
        note(running.close())


@program
def patterns(note):
    def classify(subject):
        match subject:
            case None | True:
                return "singleton"
            case 0 | -1 | "zero" as literal:
                return "literal", literal
            case []:
                return "empty"
            case [x, 0] | [0, x] | [x, 0, 0]:
                return "axis", x
            case [1, a, b] | [b, a, 2]:
                return "crossed", a, b
            case [first, *middle, "end"]:
                return "starred", first, middle
            case [[first, *_], *_, last]:
                return "ends", first, last
            case {"kind": str(kind), "size": int() as size, **rest} if size > 0:
                return "record", kind, size, rest
            case {}:
                return "mapping"
            case Point(0, y=y) | Point(y, 0):
                return "point", y
            case Point(x, y) if x == y:
                return "diagonal"
            case np.pi:
                return "pi"
        return "other"

    def misuse(cls):
        match Point(1, 2):
            case cls(_, _, _):
                pass

    sequences = [], (5, 0), [0, 6], [1, 7, 8], [7, 8, 2], [1, 2, 3, "end"], [[1, 2], 3, 4], "ab"
    records = {"kind": "k", "size": 1, "more": 2}, {"kind": "k", "size": 0}, {"kind": 1}
    points = Point(0, 1), Point(2, 0), Point(3, 3), Point(3, 4)
    for subject in (None, True, -1, "zero", np.pi, *sequences, *records, *points):
        note(classify(subject))
    for cls in (Point, object, 1):
        attempt(note, misuse, cls)
