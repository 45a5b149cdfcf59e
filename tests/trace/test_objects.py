"""Classes of every usual kind, and the standard containers."""

import abc
import collections
import dataclasses
import enum
import functools
import sys
import types
import typing
import weakref

import numpy as np
import pytest

import dy2st
from comparing import in_pieces, once, outcome, whole


@dataclasses.dataclass
class Particle:
    position: np.ndarray
    mass: float = 1.0
    tags: list = dataclasses.field(default_factory=list)
    energy: float = dataclasses.field(init=False)

    def __post_init__(self):
        self.energy = self.mass * (self.position**2).sum()


@dataclasses.dataclass(frozen=True, slots=True, order=True)
class Range:
    low: float
    high: float

    @classmethod
    def of(cls, x):
        return cls(x.min(), x.max())

    @staticmethod
    def unit():
        return Range(0.0, 1.0)


class Point(typing.NamedTuple):
    a: float
    b: float = 0.0


class Mode(enum.Enum):
    UP = 1
    DOWN = -1

    @property
    def opposite(self):
        return Mode(-self.value)

    def apply(self, x):
        return x * self.value


class Level(enum.IntEnum):
    LOW = 0
    HIGH = 1


class Option(enum.Flag):
    CENTRE = enum.auto()
    SCALE = enum.auto()


class Padding(enum.StrEnum):
    EDGE = "edge"


@once
def test_dataclass_is_made_and_returned(x, t):
    particle = Particle(x, mass=t)
    particle.tags.append("new")
    return particle


@once
def test_frozen_dataclass_is_carried_and_replaced(x):
    span = Range.of(x)
    while span.high - span.low > 1:
        span = dataclasses.replace(span, high=(span.low + span.high) / 2)
    return span, span == Range.unit(), span < Range.unit()


@once
def test_dataclass_helpers(x):
    span = Range.of(x)
    names = [field.name for field in dataclasses.fields(span)]
    return names, dataclasses.asdict(span), dataclasses.astuple(span), dataclasses.is_dataclass(x)


@in_pieces
def test_dataclass_is_printed(t):
    print(Range(t, 2.0), Point(t), Mode.UP, f"{Range(t, t)}")


@once
def test_frozen_dataclass_refuses_a_write(x):
    span = Range.of(x)
    if x[0] > 1:
        span.low = 0.0
    return span


@once
def test_match_on_classes(x):
    subject = Range.of(x) if x[0] > 0 else Point(x[0]) if x[0] < 0 else Mode.UP
    match subject:
        case Range(low, high=high):
            return high - low
        case Point(a, 0.0):
            return a
        case Mode.UP:
            return "up"


@whole
def test_named_tuple_methods(x):
    point = Point._make(x[:2])
    return point._asdict(), point._fields, point + (1,), point[::-1], Point(**{"a": 1}) == (1, 0)  # noqa: RUF005


class Pair(collections.namedtuple("Pair", "a b")):
    def total(self):
        return self.a + self.b


@once
def test_subclass_of_a_named_tuple_and_records_of_the_interpreter(jit):
    @jit
    def run(pair):
        pair.seen = True
        a, _ = pair
        return pair.total() * sys.float_info.epsilon, a, pair[1:], sys.version_info >= (3, 0)

    for pair in (Pair(1.0, np.ones(2)), Pair(3.0, np.zeros(3))):
        yield run(pair), vars(pair)


class Options(typing.TypedDict):
    rate: float


class Names(frozenset):
    pass


@in_pieces
def test_objects_that_only_look_like_builtin_ones(jit):
    @jit
    def run(proxy, stack, names):
        return isinstance(proxy, Base), Options(rate=0.5), [0] + stack, "a" in names  # noqa: RUF005

    base = Base()
    yield run(weakref.proxy(base), Stack([1]), Names("ab"))


@once
def test_list_of_named_tuples_grows_in_a_loop(x):
    points = [Point(value, value * 2) for value in x]
    return points, points[-1].b


@once
def test_list_of_dataclasses_grows_in_a_loop(x):
    return [Range(value, value + 1) for value in x if value > 0]


@once
def test_enum_is_chosen_by_data(x):
    mode = Mode.UP if x[0] > 0 else Mode.DOWN
    for _ in x:
        mode = mode.opposite
    return mode.apply(x), mode.name, mode is Mode.UP, mode == Mode.DOWN, {Mode.UP: 1}.get(mode)


@once
def test_enum_classes_are_iterated_and_indexed(x):
    return [mode.apply(x) for mode in Mode], Mode["UP"], len(Mode), Mode.UP in (Mode.DOWN,)


@once
def test_int_enum_is_a_number(x):
    level = Level.HIGH if x[0] > 0 else Level.LOW
    return x[level], x * level, level + 1, level > Level.LOW, int(level), len(x) > level


@once
def test_enum_is_looked_up_by_data(k):
    return Level(int(k[0] % 2))


@once
def test_flags_and_string_enums(x):
    options = Option.CENTRE | Option.SCALE
    if Option.CENTRE in options and options & Option.SCALE:
        x = x - x.mean()
    return x, Padding.EDGE == "edge", f"{Padding.EDGE}", Padding.EDGE.upper()


class Dual:
    __array_priority__ = 100

    def __init__(self, value, slope=0.0):
        self.value, self.slope = value, slope

    def __add__(self, other):
        other = other if isinstance(other, Dual) else Dual(other)
        return Dual(self.value + other.value, self.slope + other.slope)

    __radd__ = __add__

    def __mul__(self, other):
        if not isinstance(other, Dual):
            return NotImplemented
        return Dual(self.value * other.value, self.value * other.slope + self.slope * other.value)

    def __rmul__(self, other):
        return Dual(other) * self

    def __neg__(self):
        return -1 * self

    def __pow__(self, power):
        return Dual(self.value**power, power * self.value ** (power - 1) * self.slope)

    def __bool__(self):
        return bool(self.value)

    def __float__(self):
        return float(self.value)

    def __repr__(self):
        return f"Dual({self.value})"


@once
def test_operators_of_a_user_class_in_a_loop(x, t):
    variable, result = Dual(t, 1.0), 0
    for coefficient in x:
        result = result * variable + coefficient
    return result, -variable, sum([variable, variable]), bool(variable), float(variable)


@once
def test_builtins_call_special_methods(t):
    return pow(Dual(t, 1.0), 2), repr(Dual(t)), f"{Dual(t)}"


@once
def test_array_defers_to_an_operand_of_higher_priority(x):
    return x * Dual(2.0, 1.0), x[0] + Dual(1.0)


class Module(abc.ABC):
    def __init__(self):
        object.__setattr__(self, "children", collections.OrderedDict())
        self.training = True

    def __setattr__(self, name, value):
        if isinstance(value, Module):
            self.children[name] = value
        super().__setattr__(name, value)

    def __call__(self, *args, **kwargs):
        return self.forward(*args, **kwargs)

    @abc.abstractmethod
    def forward(self, x): ...

    def train(self, mode=True):
        self.training = mode
        for child in self.children.values():
            child.train(mode)
        return self

    def parameters(self):
        yield from (v for v in vars(self).values() if isinstance(v, np.ndarray))
        for child in self.children.values():
            yield from child.parameters()


class Normalise(Module):
    def __init__(self, size):
        super().__init__()
        self.mean, self.seen = np.zeros(size), 0

    def forward(self, x):
        if self.training:
            self.mean = 0.9 * self.mean + 0.1 * x.mean(axis=0)
            self.seen += len(x)
        return x - self.mean


class Network(Module):
    def __init__(self, depth):
        super().__init__()
        self.depth = depth
        for i in range(depth):
            setattr(self, f"layer{i}", Normalise(2))

    def forward(self, x):
        for i in range(self.depth):
            x = np.tanh(getattr(self, f"layer{i}")(x))
        return x


@whole
def test_model_object_switches_between_training_and_evaluation(jit):
    network = Network(3)
    compiled = jit(network)
    for rows, training in [(2, True), (3, True), (4, False), (2, True)]:
        network.train(training)
        yield compiled(np.arange(rows * 2.0).reshape(rows, 2)), network


@once
def test_model_is_built_inside(m):
    network = Network(2)
    out = network(m[:, :2])
    return out, network.train(False), sum(p.sum() for p in network.parameters())


@once
def test_optimiser_keeps_state_by_parameter_identity(jit):
    parameters = list(Network(2).parameters())
    velocity = {id(p): np.zeros(2) for p in parameters}

    @jit
    def step(rate):
        for p in parameters:
            velocity[id(p)] += rate
            p -= velocity[id(p)]

    for rate in (0.1, 0.2):
        yield step(rate), parameters


@in_pieces
def test_objects_are_keys(jit):
    layers = [Normalise(2), Normalise(2)]
    rates = dict(zip(layers, (0.1, 0.2), strict=True))

    @jit
    def step(x):
        outputs = {layer: layer(x) * rates[layer] for layer in layers}
        return outputs[layers[0]], layers[1] in outputs

    for rows in (2, 3):
        yield step(np.ones((rows, 2)))


class Base:
    scale = 2.0

    def apply(self, x):
        return x * self.scale

    @classmethod
    def name(cls):
        return cls.__name__

    @property
    def size(self):
        return 1


class Shifting(Base):
    def apply(self, x):
        return super().apply(x + 1)


class Clipping(Base):
    def apply(self, x):
        return np.minimum(super().apply(x), 5)


class Both(Shifting, Clipping):
    scale = 3.0

    @classmethod
    def name(cls):
        return "<" + super().name() + ">"

    @property
    def size(self):
        return super().size + 1


@once
def test_super_follows_the_method_resolution_order(x):
    both = Both()
    return both.apply(x), both.name(), both.size, Base.apply(both, x), super(Both, both).apply(x)


@once
def test_object_of_one_class_or_another(x):
    step = Shifting() if x[0] > 0 else Clipping()
    return step.apply(x), type(step).__name__, isinstance(step, Shifting), step.__class__()


class Positive:
    def __set_name__(self, owner, name):
        self.name = "_" + name

    def __get__(self, instance, owner=None):
        return getattr(instance, self.name)

    def __set__(self, instance, value):
        if value < 0:
            raise ValueError(f"{self.name} is {value}")
        setattr(instance, self.name, value)


class Tank(typing.Generic[typing.AnyStr]):
    level = Positive()


@once
def test_descriptor_validates_a_run_time_value(t):
    tank = Tank()
    tank.level = t
    return tank


class Countdown:
    def __init__(self, x):
        self.x = x

    def __iter__(self):
        return self

    def __next__(self):
        if np.abs(self.x).max() < 1:
            raise StopIteration
        self.x = self.x / 2
        return self.x

    def __contains__(self, value):
        return (self.x == value).any()

    def __array__(self, dtype=None, copy=None):
        return self.x


@once
def test_iterator_class_stops_on_data(x):
    return 2.0 in Countdown(x), sum(Countdown(x))


@in_pieces
def test_object_converts_itself_to_an_array(x):
    return np.asarray(Countdown(x)) + 1


@once
def test_linked_objects_are_walked(jit):
    chain = None
    for i in range(4):
        chain = types.SimpleNamespace(weight=np.full(2, i + 1.0), next=chain)

    @jit
    def total(x, node):
        while node is not None:
            x, node = x * node.weight, node.next
        return x

    yield total(np.ones(2), chain), total(np.zeros(2), chain)


@once
def test_objects_that_hold_each_other(x):
    parent = types.SimpleNamespace(children=[])
    parent.children.append(types.SimpleNamespace(parent=parent, value=x * 2))
    return parent


@once
def test_attributes_are_reached_by_name(box):
    for name in ("count", "total"):
        setattr(box, name, getattr(box, name) + 1)
    box.__dict__.update(extra=1)
    return dict(vars(box)), getattr(box, "missing", None), hasattr(box, "extra")


class Settings(dict):
    __getattr__ = dict.__getitem__

    def doubled(self, key):
        return self[key] * 2


class Stack(list):
    def top(self):
        return self[-1]


@once
def test_subclass_of_dict(jit):
    @jit
    def step(x, settings):
        settings["steps"] += 1
        return x * settings.rate + settings.doubled("rate"), Settings(a=x)

    settings = Settings(rate=0.5, steps=0)
    for size in (2, 3):
        yield step(np.ones(size), settings), settings


@in_pieces
def test_subclass_of_list(x):
    stack = Stack([x])
    stack.append(x * 2)
    return stack.top(), len(stack), sum(stack), stack


@whole
def test_default_dict_is_made_inside(x):
    groups, totals = collections.defaultdict(list), collections.defaultdict(float)
    for value in x[0], x[1]:
        totals["high" if value > 1 else "low"] += value
    for name, part in [("a", x), ("b", -x), ("a", x * 2)]:
        groups[name].append(part)
    return groups, totals["high"], totals["low"], dict(groups), groups.get("c")


@whole
def test_default_dict_and_deque_from_outside(jit):
    @jit
    def observe(name, x):
        window.append(x)
        totals[name] += x.sum()
        return sum(window) / len(window)

    window, totals = collections.deque(maxlen=2), collections.defaultdict(float)
    for i, name in enumerate("pqpp"):
        yield observe(name, np.arange(3.0) + i), window, totals


@once
def test_counter_of_constants(x):
    counts = collections.Counter("abca")
    counts["d"] += 2
    counts.update(["a"])
    return counts, counts.most_common(), counts["z"] * x, counts.total()


@once
def test_deque_is_a_moving_window(x):
    window, means = collections.deque(maxlen=2), []
    for value in x:
        window.append(value)
        means.append(sum(window) / len(window))
    return means, window


@once
def test_deque_is_a_queue(k):
    queue, visits = collections.deque([0]), 0
    while queue:
        node = queue.popleft()
        visits += int(k[node])
        queue.extend(child for child in (2 * node + 1, 2 * node + 2) if child < len(k))
    return visits


@once
def test_deque_methods(x):
    items = collections.deque([x, x * 2, x * 3], 4)
    items.appendleft(-x)
    items.rotate(1)
    items.appendleft(x * 5)
    return items.pop(), items[0], items[-1], list(items), items.maxlen


@once
def test_ordered_dict_moves_and_pops(table):
    cache = collections.OrderedDict(table)
    cache["c"] = 1
    cache.move_to_end("a")
    return cache.popitem(last=False), list(reversed(cache)), cache


@once
def test_dict_methods(table, x):
    other = dict(zip("bc", (x, 1), strict=True), d=2) | table
    common = sorted(other.keys() & table.keys()), other.keys() == table.keys()
    return other.popitem(), common, dict.fromkeys(table, 0), "a" in table.keys(), other  # noqa: SIM118


@once
def test_set_methods(x):
    names = {"a", "b"} | set("cd")
    names -= {"a"}
    names &= {"b", "c", "z"}
    names ^= {"q"}
    names.difference_update(["c"])
    return names, sorted(names), frozenset(names) <= names, x


@once
def test_set_from_outside_is_tested_and_edited(jit):
    @jit
    def visit(x, seen):
        if "skip" in seen:
            return x
        seen.add("done")
        seen.discard("todo")
        return -x

    for seen in ({"todo"}, {"other", 3}, set()):
        yield visit(np.ones(2), seen), seen


@whole
def test_list_methods(x, log):
    items = [3, 1, 2]
    items.sort(reverse=True)
    items.remove(2)
    items *= 2
    log[:] = (v for v in items)
    return items.index(1), items.count(3), items < [4], log == items, x


@whole
def test_lookup_errors_of_containers(jit):
    @jit
    def look(items, key):
        return items[key]

    for items, key in [([1.0], 0), ([1.0], 2), ((1.0,), -2), ({"a": 1.0}, "b"), ([1.0], "a")]:
        yield outcome(look, items, key)


def moody_enum():
    """Its special methods answer by a table that changes, and count their calls."""
    state = {"calls": 0, "names": {1: "low", 2: "high"}}

    class Level(enum.Enum):
        LOW = 1
        HIGH = 2

        def __str__(self):
            state["calls"] += 1
            return state["names"][self.value]

        def __lt__(self, other):
            state["calls"] += 1
            return self.value < other.value

        def __bool__(self):
            state["calls"] += 1
            return self.value > 1

        @classmethod
        def _missing_(cls, value):
            state["calls"] += 1
            return cls.LOW

    return Level, state


@whole
def test_special_methods_of_an_enum_run_in_each_call(jit):
    Level, state = moody_enum()
    use = jit(lambda level: (f"{level}", level < Level.HIGH, not level, max(level, Level(1))))

    for name in ("low", "bas", "tief"):
        state["names"][1] = name
        yield use(Level.LOW), state["calls"]


@in_pieces
def test_builtins_call_the_special_methods_of_an_enum_in_each_call(jit):
    Level, state = moody_enum()

    @jit
    def use(level):
        return "%s!" % level, sorted([Level.HIGH, level]), Level(5)  # noqa: UP031

    for name in ("low", "bas", "tief"):
        state["names"][1] = name
        yield use(Level.LOW), state["calls"]


@whole
def test_a_member_keeps_the_operators_that_it_inherits_beside_a_hook(jit):
    class Power(enum.IntEnum):
        SQUARE = 2
        CUBE = 3

        def __call__(self, x):
            return x**self.value

        def __repr__(self):
            return self.name.lower()

    use = jit(lambda x, power: (power(x) * power, power == Power.CUBE, f"{power} {power!r}"))

    for power in Power:
        yield use(np.arange(3.0), power)


@in_pieces
def test_a_member_is_asked_for_its_index_in_each_call(jit):
    positions = [0, 1, 0]

    class Cursor(enum.Enum):
        NEXT = 1

        def __index__(self):
            return positions.pop()

    pick = jit(lambda cursor: [10, 20][cursor])

    yield [pick(Cursor.NEXT) for _ in range(3)]


@in_pieces
def test_a_member_that_is_a_tuple_stays_itself(jit):
    class Size(collections.namedtuple("Size", "width height"), enum.Enum):
        SMALL = 1, 2
        LARGE = 3, 4

    largest = jit(lambda x, size: (x + 1, max(size, Size.LARGE) is Size.LARGE, Size(size) is size))

    yield largest(np.ones(2), Size.SMALL)


@in_pieces
def test_a_static_method_that_finds_a_missing_member_runs_in_each_call(jit):
    misses = []

    class Level(enum.Enum):
        LOW = 1

        @staticmethod
        def _missing_(value):
            misses.append(value)
            return Level.LOW

    look_up = jit(lambda number: (Level(5), Level(number)))

    for _ in range(3):
        yield look_up(7), len(misses)


@in_pieces
def test_a_special_method_of_an_enum_need_not_be_a_function(jit):
    names = {1: "low"}

    class Level(enum.Enum):
        LOW = 1

        def _named(self, prefix):
            return prefix + names[self.value]

        __repr__ = functools.partialmethod(_named, "level ")
        __str__ = functools.lru_cache(maxsize=0)(lambda self: names[self.value])

    use = jit(lambda x, level: (x + 1, f"{level} {level!r}", "%s %r" % (level, level)))  # noqa: UP031

    for names[1] in ("low", "bas", "tief"):
        yield use(np.ones(2), Level.LOW)


@pytest.mark.parametrize("wrapped", [int.__repr__, enum.Enum.__str__])
def test_a_special_method_of_an_enum_may_wrap_a_librarys(wrapped):
    suffix = [""]

    class Level(enum.IntEnum):
        LOW = 1

        @functools.wraps(wrapped)
        def __str__(self):
            return wrapped(self) + suffix[0]

    named = dy2st.to_static(lambda x, level: (x + 1, str(level)))

    for suffix[0] in "ab":
        assert named(np.ones(2), Level.LOW)[1] == str(Level.LOW)
    assert named.stats.captures


@in_pieces
def test_special_methods_of_an_enums_metaclass_run_in_each_call(jit):
    aliases = {"least": "LOW"}

    class Aliased(enum.EnumMeta):
        def __getitem__(cls, name):
            return super().__getitem__(aliases[name])

    class Level(enum.Enum, metaclass=Aliased):
        LOW = 1
        HIGH = 2

    look_up = jit(lambda x: (x + 1, Level["least"]))

    for aliases["least"] in ("LOW", "HIGH"):
        yield look_up(np.ones(2))
