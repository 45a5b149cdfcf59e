"""Objects stay one, or stay apart, through merges, loops and lists that grow at run time."""

import collections
import copy
import dataclasses
import itertools
import math
import types

import numpy as np
import pytest

import dy2st
from comparing import ARGUMENTS, in_pieces, once, outcome, whole


@dataclasses.dataclass
class Sample:
    value: float
    notes: list = dataclasses.field(default_factory=list)


@once
def test_array_in_a_grown_list_is_still_written(x, n):
    kept = []
    for _ in range(n):
        kept.append(x)
        x += 1
    return kept


@once
def test_array_from_a_grown_list_is_written(m):
    rows = [row for row in m if row[0] != 2]
    rows[0][0] = 50
    rows[-1] += 1
    return m.sum(), rows


@once
def test_one_list_is_appended_many_times(x):
    inner, outer = [], []
    for value in x:
        inner.append(value)
        outer.append(inner)
    return outer, outer[0] is inner, len(outer[0])


@whole
def test_repeated_list_shares_its_item(n):
    table = [[0]] * (n + 1)
    table[0].append(1)
    return table


@once
def test_buckets_are_filled_through_the_outer_list(k):
    buckets = [[] for _ in range(int(k.max()) + 1)]
    for place, label in enumerate(k):
        buckets[label].append(place)
    return buckets, [len(bucket) for bucket in buckets]


@once
def test_object_is_read_after_a_grown_list_took_it(x):
    state, history = Sample(0.0), []
    for value in x:
        state = Sample(state.value + value)
        history.append(state)
        state.notes.append(value)
    return history, state, history[-1] is state, history[0].value


@in_pieces
def test_object_is_written_after_a_grown_list_took_it(x):
    history = []
    for value in x:
        record = {"value": value}
        history.append(record)
        record["double"] = value * 2
    history[0]["value"] = "first"
    return history, record


@in_pieces
def test_one_object_is_appended_and_changed_in_each_trip(x):
    state, history = Sample(0.0), []
    for value in x:
        state.value += value
        history.append(state)
    return history


@whole
def test_outside_objects_are_collected_in_a_loop(x, box):
    chosen = []
    for _ in x:
        chosen.append(box)
        box.count += 1
    return chosen


@once
def test_names_are_one_object_on_one_path_only(x):
    a = [x]
    b = a if x[0] > 0 else [x]
    b.append(1)
    return a, b


@once
def test_object_is_replaced_in_some_trips(x):
    first = current = types.SimpleNamespace(total=0.0)
    for value in x:
        if value > 3:
            current = types.SimpleNamespace(total=0.0)
        current.total += value
    return first, current


@once
def test_attribute_is_set_and_deleted_in_a_loop(x):
    box = types.SimpleNamespace()
    for value in x:
        if hasattr(box, "waiting"):
            del box.waiting
        else:
            box.waiting = value
    return box


@once
def test_attribute_of_an_outside_object_is_deleted_on_one_path(x, box):
    if x[0] > 0:
        del box.count
    box.extra = getattr(box, "count", None)


@once
def test_key_moves_to_the_end_on_one_path(x, table):
    if x[0] > 0:
        table["a"] = table.pop("a")
    return list(table)


@once
def test_old_value_is_kept_when_attributes_swap(x, box):
    for _ in x:
        box.count, box.total = box.total, box.count
    return box.count


@once
def test_shallow_and_deep_copies_in_a_loop(x, table):
    best = None
    for value in x:
        table["a"] += value
        if value > 0:
            best = copy.deepcopy(table)
    return best


@once
def test_iterators_share_their_source(x):
    items = iter(x)
    return list(zip(items, items, strict=False)), list(items)


@once
def test_exhausted_iterator_ignores_new_items(x):
    values = [x[0]]
    items = iter(values)
    first = list(items)
    values.append(x[1])
    return first, list(items)


@once
def test_list_shrinks_while_it_is_iterated(x):
    values = list(x)
    for value in values:
        if value > 0:
            values.remove(value)
    return values


@once
def test_reversed_list_shrinks_while_it_is_iterated(x):
    values, seen = [1, 2, 3, 4], []
    for value in reversed(values):
        seen.append(value)
        del values[-2:]
    return seen, x


@whole
def test_set_that_grows_while_it_is_iterated_raises(n):
    members = {1, 2}
    for member in members:
        if n > 3:
            members.add(member + 10)
    return members


@once
def test_generator_expression_takes_its_iterable_at_once(x):
    values = [1, 2]
    items = (v * x for v in values)
    values, x = [5], x * 2
    return list(items)


@once
def test_nan_is_found_by_identity(x):
    value = float(x[0]) * float("nan")
    return value in [value], [value] == [value], value == value


@once
def test_pair_with_a_nan_is_equal_to_itself_after_a_merge(x):
    pair = (float("nan"), 1) if x[0] > 0 else (0.5, 2)
    return pair == pair, pair[0] in pair


@whole
def test_long_list_from_outside_is_read_and_changed(jit):
    @jit
    def smooth(values, other):
        for i in range(1, len(values)):
            values[i] = 0.5 * (values[i] + other[i - 1])
        return sum(values), values[-1]

    first, second = [float(i) for i in range(50)], [1.0] * 5000
    yield smooth(first, second), first
    yield smooth(first, first), first
    yield outcome(smooth, second, first), second[:60]


@in_pieces
def test_long_list_from_outside_holds_an_unforeseen_item(jit):
    total = jit(lambda values: sum(value * 2 for value in values))
    values = [1.0] * 100
    yield total(values)
    values[50] = np.ones(2)
    yield total(values)


@whole
def test_list_from_outside_is_read_after_a_loop_extends_it(x, log):
    log.clear()
    log.append(x[0])
    for value in x:
        log.append(value + log[-1])
    return len(log)


@whole
def test_length_of_a_list_from_outside_that_a_loop_extends(x, log):
    for value in x:
        log.append(value)
    return len(log), log[-1]


@once
def test_long_table_of_constants_is_indexed_by_data(k):
    squares = [i * i for i in range(40)]
    return sum(squares[i * 5] for i in k)


@once
def test_deque_from_outside_is_a_window_in_a_loop(jit):
    window = collections.deque([np.float64(0)], maxlen=1)

    @jit
    def push(x):
        for value in x:
            window.append(value + window[0])

    for size in (3, 0, 5):
        yield push(np.arange(float(size))), window


@once
def test_subclass_hooks_run_once_for_each_write(jit):
    class Logged(dict):
        def __setitem__(self, key, value):
            writes.append(key)
            super().__setitem__(key, value)

        def __missing__(self, key):
            return 0

    @jit
    def count(table):
        table["a"] += 1
        table.update(b=table["z"])
        table.setdefault("c", 3)
        return table.get("z")

    writes = []
    for _ in range(2):
        table = Logged()
        yield count(table), table, writes


@once
def test_tuple_of_run_time_length_is_used(x):
    kept = tuple(value for value in x if value != 2)
    return kept, kept[0], kept[1:], len(kept), kept + kept, sum(kept), 9.0 in kept, np.array(kept)


@once
def test_shape_is_filtered_by_data(m):
    return m.reshape(tuple(size for size in m.shape if size != 1)).sum()


@once
def test_items_of_a_grown_list_differ_in_type(x):
    clipped = [value if value > 0 else 0 for value in x]
    return clipped, sum(clipped), [type(value) for value in clipped]


@once
def test_values_pass_a_filter_on_data(x, y):
    return sum(v for v in (x[0], y[0], x[1], y[1]) if v > 0), max(filter(None, [x[0], y[1], 1]))


@once
def test_generator_that_delegates_is_dropped(x):
    def values():
        yield from x

    return next(values()), any(value > 3 for value in values())


@once
def test_exception_variable_is_unbound_after_its_handler(x):
    error = None
    try:
        if x[0] > 1:
            raise ValueError
    except ValueError as error:  # noqa: F841
        pass
    return error


@once
def test_stop_iteration_inside_a_generator_becomes_an_error(x):
    def firsts():
        yield next(value for value in x if value > 0)

    return list(firsts())


@once
def test_return_in_finally_wins(x):
    def attempt():
        for value in x:
            try:
                return 1 / float(value)
            finally:
                if value > 1:
                    continue  # noqa: B012
        return None

    return attempt()


@once
def test_negative_zero_and_true_survive_a_merge(x):
    return (0.0 if x[0] > 0 else -0.0), (1 if x[0] > 0 else True), (1 if x[1] > 0 else 1.0)


@once
def test_in_place_operator_on_a_list_inside_a_tuple(x):
    pair = ([x], x)
    if x[0] > 1:
        pair[0] += [1]
    return pair


@once
def test_list_is_extended_by_an_array_in_place(x):
    items = [0.5]
    items.extend(x)
    return items, [1.0] + x, (2.0,) * len(x[:0])  # noqa: RUF005


@whole
def test_keys_of_an_outside_dict_keep_the_order_in_which_a_loop_wrote_them(jit):
    @jit
    def last_of_each_sign(values, found):
        for value in values:
            if value > 0:
                found["positive"] = value
            else:
                found["negative"] = value
        return list(found.values())

    for values in ([1.0, -2.0, 3.0], [-1.0, 2.0, -3.0], [1.0, 2.0], [-1.0, 2.0, 4.0]):
        found = {}
        yield last_of_each_sign(np.array(values), found), found


@in_pieces
def test_a_sequence_of_one_number_in_a_long_list_is_not_that_number(jit):
    item = jit(lambda items, position: items[position])

    yield item([0] * 40, 3)
    yield item([[7]] * 40, 3)
    yield item([0] * 50 + [(7, None)] + [0] * 49, 50)


@in_pieces
def test_a_write_to_a_row_of_a_long_list_shows_in_its_array(jit):
    @jit
    def stacked(rows, row):
        row[0] = 7
        return np.array(rows)

    yield stacked([(1, 2)] * 40, [1, 2])
    row = [1, 2]
    yield stacked([row] * 40, row)


@in_pieces
def test_a_nan_is_in_a_list_that_holds_the_same_object(jit):
    contains = jit(lambda value, items: value in items)

    yield contains(2.0, [1.0, 2.0])
    yield contains(np.nan, [1.0, np.nan])
    yield contains(float("nan"), [1.0, np.nan])


@in_pieces
def test_equal_strings_need_not_be_one_object(jit):
    are_one = jit(lambda left, right: left is right)
    text = "some text"

    yield are_one(text, text)
    yield are_one(text, " ".join(["some", "text"]))
    ones = frozenset([1])
    yield are_one(ones, ones)
    yield are_one(ones, frozenset([1]))


AUTOMATIC = "automatic"


@once
def test_a_string_serves_as_a_sentinel(jit):
    @jit
    def shifted(x, mode=AUTOMATIC):
        return x + 1 if mode is AUTOMATIC else x

    yield shifted(np.ones(2)), shifted(np.ones(3))


@in_pieces
def test_a_copy_of_a_nan_is_another_object(x):
    nan = x[0] * np.nan
    return nan.copy() in [nan], nan in [nan]


def positive_or_nan(number, missing=np.nan):
    return float(number) if number > 0 else missing


@whole
def test_a_nan_with_a_name_comes_out_as_itself(jit):
    @jit
    def cleaned(x):
        kept, last = [], math.nan
        for number in x:
            kept.append(positive_or_nan(number))
            if number < -3:
                last = float(number)
        return kept, positive_or_nan(x[0]), last, np.nan * 2

    for x in ARGUMENTS["x"]:
        kept, *others = cleaned(x)
        yield [(each is np.nan, each is math.nan) for each in kept + others], kept.count(np.nan)


@in_pieces
def test_a_nan_with_a_name_is_found_behind_a_branch_and_in_a_list_that_grew(x):
    first = positive_or_nan(x[0])
    kept = [positive_or_nan(number) for number in x]
    return np.nan in kept, kept.count(np.nan), math.nan in kept, first is np.nan


@whole
def test_many_numbers_that_may_be_a_named_nan_make_one_array(x):
    first, last = positive_or_nan(x[0]), math.nan if x[1] < 0 else positive_or_nan(x[-1])
    return np.array(
        [first, last, *(positive_or_nan(x[0] - shift) for shift in range(-4, 5))]
    ), first


@whole
def test_rows_of_many_numbers_that_may_be_a_named_nan_are_handed_out(jit):
    table = jit(lambda x: [tuple(positive_or_nan(v - k) for k in (0, 1, 2, 3, 4, 5, 6)) for v in x])

    for x in ARGUMENTS["x"]:
        yield [(row, row.count(np.nan)) for row in table(x)]


@in_pieces
def test_a_named_nan_is_found_as_a_key(x):
    return x + 1, {np.nan: "missing", 1.5: "known"}.get(positive_or_nan(x[0]))


def test_a_saved_program_takes_any_float_where_its_example_was_a_named_nan(tmp_path):
    dy2st.save(positive_or_nan, tmp_path / "f.dy2st", [1.0, np.nan])

    assert dy2st.load(tmp_path / "f.dy2st")(-1.0, 2.5) == 2.5


@whole
def test_a_named_nan_moves_within_a_long_list(jit):
    @jit
    def shift(items):
        for i in range(1, len(items)):
            items[i - 1] = items[i]

    items = [1.5, np.nan, math.nan, float("inf") * 0, 2.5] * 10
    shift(items)
    yield items, items.count(np.nan), items.count(math.nan)


@whole
def test_a_named_nan_is_read_back_from_a_list_that_grew(jit):
    @jit
    def middles(x):
        singles, pairs = [], []
        for number in x:
            singles.append(positive_or_nan(number))
            pairs.append((1, positive_or_nan(-number)))
        return singles[len(x) // 2], pairs[len(x) // 2][1]

    for x in ARGUMENTS["x"]:
        yield [(each, each is np.nan) for each in middles(x)]


def named_or_not(values):
    return [(value, value is np.nan, value is math.nan) for value in values]


@whole
def test_a_named_nan_comes_in_where_the_capture_saw_another_float(jit):
    filled = jit(lambda x, missing: [float(v) if v > 0 else missing for v in x])
    kept = jit(lambda items: [item for item in items if not item > 2])

    for missing in (0.5, np.nan, math.nan, 1.5):
        yield named_or_not(filled(np.array([1.0, -1.0]), missing))
        yield named_or_not(kept([1.0, missing, 3.0] * 20))


@whole
def test_a_named_nan_is_read_from_the_rows_of_a_long_list(jit):
    for row in (
        lambda score: (1.0, score),
        lambda score: ("name", score),
        lambda score: ((1, 2.0), (0.5, score)),
    ):

        @jit
        def scores(rows):
            return [last[1] if type(last) is tuple else last for _, last in rows]

        for score in (2.5, np.nan, math.nan):
            yield named_or_not(scores([row(score), row(3.0)] * 20))


@whole
def test_many_floats_of_a_long_list_may_be_named_nans_at_once(jit):
    @jit
    def extremes(items, rows):
        a, b, c, d, e, f, g, h = rows[-1]
        least = min(items[0], items[1], items[2], items[3], items[4], items[5])
        return least, max(a, b, c, d, e, f, g, h), h, a * b + c

    for first in (0.5, np.nan, math.nan):
        items = [first, *map(float, range(40))]
        yield named_or_not(extremes(items, [(first, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, first)] * 40))


def test_a_list_is_not_searched_for_named_nans_that_python_cannot_see():
    def mean(rows):
        total, count = 0.0, 0
        for weight, value in rows:
            if value == value:
                total, count = total + weight * value, count + 1
        return total / count if count else np.nan

    def values(rows):
        return [value for _, value in rows]

    rows = [(1.0, 2.0), (2.0, np.nan)] * 20
    programs = [str(dy2st.to_static(function).program(rows)) for function in (mean, values)]

    assert [program.count("_place_among_nans") for program in programs] == [0, 1]


@in_pieces
def test_a_row_of_a_long_list_is_not_taken_for_one_of_another_shape(jit):
    for odd in ([1.0, 2], (1.0, 2, 3), (1.0,), ((1.0,), 2), (1, 2), (1.0, 2**70), (1.0, True), 1.0):
        item = jit(lambda items, position: items[position])
        rows = [(0.5, 3)] * 50 + [odd] + [(1.5, -4)] * 50
        yield item(rows, 3), item(rows, -1), item(rows, 50), outcome(item, rows, 101)


def lowest(items):
    best = None
    for item in items:
        if best is None or item < best:
            best = item
    return best


def merged_spans(items):
    spans = list(itertools.pairwise(items))
    merged = [spans[0]]
    for low, high in spans[1:]:
        if low <= merged[-1][1] - 0.5:
            merged[-1] = (merged[-1][0], max(merged[-1][1], high))
        else:
            merged.append((low, high))
    return merged


def with_their_norm(items):
    row = items[0], items[1], items[2], items[3], items[4], items[5]
    return row, "{} {} {} {} {} {}".format(*row), math.hypot(*row)


def running_maximum(items):
    table = [items[0]] * len(items)
    for i in range(1, len(items)):
        table[i] = max(table[i - 1], items[i])
    return table


@pytest.mark.parametrize("function", [lowest, merged_spans, with_their_norm, running_maximum])
def test_a_long_list_stays_one_input_though_it_may_hold_a_named_nan(function):
    compiled = dy2st.to_static(function, full_graph=True)

    for length, first in ((40, 0.5), (41, 2.0), (42, np.nan)):
        items = [first, *np.random.default_rng(length).random(length).tolist()]
        assert repr(compiled(items)) == repr(function(items))

    assert compiled.stats.captures == 1
