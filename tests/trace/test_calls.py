"""Functions, closures, generators, and the builtins and modules that call back into them."""

import copy
import functools
import heapq
import itertools
import math
import operator
import typing

import numpy as np

from comparing import in_pieces, once, whole


def every_kind(a, b=2, /, c=3, *rest, d, e=5, **named):
    return a, b, c, rest, d, e, named


@once
def test_every_way_of_passing_arguments(x, table):
    first = every_kind(x, d=1)
    return first, every_kind(*[x, 1], *(2, 3), **table, **{"d": x}), every_kind(1, c=x, d=0, a=4)


@whole
def test_array_is_spread_into_arguments(m):
    return math.hypot(*m[0, :2]), every_kind(*m.shape, d=0)


@once
def test_badly_bound_inner_call_on_one_path(x):
    return every_kind(x) if x[0] > 1 else x


@once
def test_inner_function_has_annotations_defaults_and_a_docstring(x):
    def scale(v: np.ndarray, by: float = 2.0, *, shift: int = 1) -> np.ndarray:
        """Scales."""
        return v * by + shift

    return scale(x), scale.__name__, scale.__doc__


@once
def test_decorator_is_applied_inside(x):
    def twice(function):
        @functools.wraps(function)
        def wrapper(v):
            return function(function(v))

        return wrapper

    @twice
    def grow(v):
        return v * 2 + 1

    return grow(x), grow.__name__


@once
def test_closure_made_in_a_run_time_loop(x):
    total = 0.0
    for value in x:
        total += (lambda v, value=value: v * value)(2.0)
    return total


@once
def test_counter_closure_is_called_in_a_loop(x):
    def counter():
        count = 0

        def bump(by):
            nonlocal count
            count += by
            return count

        return bump

    a, b = counter(), counter()
    for value in x:
        (a if value > 0 else b)(1)
    return a(0), b(0)


@once
def test_functions_are_composed(x):
    steps = [np.abs, np.sqrt, functools.partial(np.clip, a_min=0.5, a_max=2), lambda v: v + 1]
    return functools.reduce(lambda f, g: lambda v: g(f(v)), steps)(x)


def tree_map(function, tree):
    if isinstance(tree, dict):
        return {key: tree_map(function, value) for key, value in tree.items()}
    if isinstance(tree, (list, tuple)):
        return type(tree)(tree_map(function, item) for item in tree)
    return function(tree)


@once
def test_recursion_over_nested_containers(x, table):
    return tree_map(lambda v: v * 2, {"p": [x, (x, 1)], "q": table})


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@whole
def test_recursion_on_an_int(x, n):
    return x * fibonacci(n)


@whole
def test_recursion_that_halves_an_array(x):
    def total(v):
        if len(v) == 1:
            return v[0]
        return total(v[: len(v) // 2]) + total(v[len(v) // 2 :])

    return total(x)


@whole
def test_mutual_recursion(x, n):
    def even(v, depth):
        return v if depth == 0 else odd(v + 1, depth - 1)

    def odd(v, depth):
        return -v if depth == 0 else even(v * 2, depth - 1)

    return even(x, n)


def windows(x, size):
    for start in range(0, len(x), size):
        yield x[start : start + size]


@once
def test_generator_of_batches(x, y):
    return sum((a * b).sum() for a, b in zip(windows(x, 2), windows(y, 2), strict=True))


@once
def test_generator_with_several_yields(x):
    def edges(x):
        yield 0.0
        for value in x:
            if value > 0:
                yield value
            else:
                yield -value
                yield 1.0
        yield 2.0

    total = 0.0
    for value in edges(x):
        total = total * 0.5 + value
    return total


@once
def test_generator_delegates_and_returns(x):
    def inner(x):
        yield from x
        return x.sum()

    def outer(x):
        total = yield from inner(x)
        yield total

    return list(outer(x))


@once
def test_generator_receives_values(x):
    def average():
        total, count, mean = 0.0, 0, None
        while True:
            total += yield mean
            count += 1
            mean = total / count
            yield mean

    running = average()
    for value in x:
        next(running)
        mean = running.send(value)
    return mean


@once
def test_generator_with_finally_runs_to_its_end(x, log):
    def guarded():
        try:
            yield from x
        finally:
            log.append("closed")

    return max(guarded())


@once
def test_recursive_generator_flattens(x):
    def leaves(tree):
        for item in tree:
            if isinstance(item, list):
                yield from leaves(item)
            else:
                yield item

    return sum(leaves([x, [x * 2, [x * 3]], []]))


@once
def test_min_max_and_sorted_with_keys(x):
    places = range(len(x))
    order = sorted(places, key=lambda i: -x[i])
    return max(places, key=lambda i: x[i]), min(x, key=abs), order, max(x[:0], default=None)


@once
def test_candidates_are_ranked_by_data(x):
    scores = {"mean": x.mean(), "first": x[0], "last": x[-1]}
    ranked = sorted(scores.items(), key=operator.itemgetter(1), reverse=True)
    return max(scores, key=scores.get), ranked[0], [name for name, _ in ranked]


@once
def test_map_filter_and_reversed_on_arrays(x, y):
    products = list(map(operator.mul, x, y))
    return products, list(filter(None, x)), list(reversed(x)), list(map(float, y))


@once
def test_enumerate_starts_anywhere(x, k):
    return [i for i, _ in enumerate(x, k[0])], [i for i, _ in enumerate("ab", start=True)]


@once
def test_conversions_and_type_tests(x, n):
    kinds = isinstance(x[0], float), isinstance(n, (int, np.integer)), type(x) is np.ndarray
    return kinds, int(x[0]), float(n), complex(x[1]), str(n), callable(x), np.isscalar(x[0])


@once
def test_abstract_number_and_collection_classes(x, n, table):
    import collections.abc
    import numbers

    is_real = isinstance(n, numbers.Real), isinstance(x, numbers.Number)
    return is_real, isinstance(table, collections.abc.Mapping), isinstance(x, typing.Iterable)


@once
def test_tolist_and_item(x):
    values = x.tolist()
    return values, sum(values), x[0].item(), values[-1] * 2


@once
def test_math_on_run_time_numbers(x, n):
    v = abs(float(x[1])) + 1
    rounded = math.floor(v), math.ceil(v), math.trunc(v), math.isclose(v, 3.0)
    whole = math.gcd(n, 4), math.comb(n, 2), math.factorial(n), math.isqrt(n), math.prod(x.shape)
    return rounded, whole, math.log(v, 2), math.fsum(x), math.atan2(v, n), math.copysign(v, x[0])


@once
def test_operator_functions(x, box):
    get = operator.attrgetter("total.shape", "count")
    return get(box), operator.methodcaller("sum", axis=0)(x)


@once
def test_product_and_combinations_of_run_time_ranges(m):
    total = 0.0
    for i, j in itertools.product(range(m.shape[0]), range(m.shape[1])):
        total = total * 0.9 + m[i, j]
    for i, j in itertools.combinations(range(len(m)), 2):
        total += m[i] @ m[j]
    return total


@once
def test_itertools_over_arrays(x, y):
    sums = list(itertools.accumulate(x, max))
    early = list(itertools.takewhile(lambda v: v < 3, itertools.chain(x, y)))
    return sums, early, list(itertools.islice(x, 1, None, 2)), list(itertools.pairwise(y))


@whole
def test_itertools_cycle_count_and_zip_longest(x):
    signs = [v * s for v, s in zip(x, itertools.cycle([1, -1]))]
    for step in itertools.count(1):
        if step * 2 > x[1]:
            break
    return signs, step, list(itertools.zip_longest("ab", [x], fillvalue=0))


@in_pieces
def test_itertools_groupby_tee_and_replacement(x):
    groups = [(key, len(list(run))) for key, run in itertools.groupby("aabccc")]
    first, second = itertools.tee([x, x * 2])
    pairs = list(itertools.combinations_with_replacement(range(2), 2))
    return groups, next(first), list(second), pairs


@functools.lru_cache
def weights(order):
    return tuple(1 / (i + 1) for i in range(order))


@functools.singledispatch
def doubled(value):
    return value * 2


@doubled.register
def _(value: list):
    return [doubled(item) for item in value]


@in_pieces
def test_cached_function_of_constants(x):
    return sum(w * x for w in weights(3))


@in_pieces
def test_single_dispatch(x):
    return doubled(x), doubled([x, 1])


@once
def test_copies_of_containers_and_arrays(table, box):
    deep, shallow, twin = copy.deepcopy(table), copy.copy(table), copy.copy(box)
    deep["a"] += 1
    shallow["a"] += 10
    twin.count += 1
    return deep, shallow, twin, copy.deepcopy([box, box])


@in_pieces
def test_heap_of_run_time_values(x):
    heap = []
    for i, value in enumerate(x):
        heapq.heappush(heap, (value, i))
    return heapq.heappop(heap), len(heap)


@once
def test_typing_cast_and_string_methods(x):
    name = "Layer_1.weight".lower()
    head, _, tail = name.partition(".")
    parts = "-".join(reversed(head.split("_"))), tail[::-1], name.startswith(("la", "x"))
    return typing.cast(np.ndarray, x), parts, "{} {v:.2f}".format(head, v=x[0]), "%d" % len(x)  # noqa: UP031, UP032


@whole
def test_starred_unpacking(x, m):
    *leading, last = m.shape
    first, *rest = x
    (a, b), c = m[0, :2], [*leading, *"ab"]
    return leading, last, first, rest, a, b, c


@once
def test_slices_are_objects(m):
    index = [slice(None)] * m.ndim
    index[-1] = slice(1, None)
    return m[tuple(index)], slice(1, None).indices(len(m)), m[np.s_[::2]]


@whole
def test_id_tells_objects_apart(x, box, table):
    seen, total = set(), 0
    for item in (box, table, box):
        if id(item) not in seen:
            seen.add(id(item))
            total += 1
    return total * x
