"""Branches and loops on run-time values, and variables whose type depends on the path.

PYTEST_DONT_REWRITE: an `assert` here is part of a program.
"""

import math

import numpy as np

from comparing import in_pieces, once, whole


@once
def test_early_returns_give_different_types(x):
    if x[0] > 1:
        return None
    if x[0] < 0:
        return "negative", x
    return [x.sum(), len(x)]


@once
def test_one_element_array_is_a_condition(x):
    head = x[:1]
    if head == 0:
        return x + 1
    return x - 1 if not head > 0 else x


@once
def test_and_or_give_an_operand(x, t):
    return x[0] and t, t or x[1], (x[0] > 0 and x[1] > 0) or None, not t


@once
def test_shapes_compare_with_tuples_and_lists(m):
    return m.shape == (2, 2), m.shape != (3, 2), list(m.shape) == [4, 3], m.shape[:1] < (3,)


@once
def test_size_is_looked_up_in_constants(x, n):
    return len(x) in (2, 3), n in {0, 1}, n not in [3, 4], n in range(2, 9), x[0] in (0.0, 1.5)


@once
def test_label_chosen_at_run_time_is_compared_and_formatted(x):
    label = "up" if x[0] > 0 else "down" if x[0] < 0 else "flat"
    if label == "up":
        x = x * 2
    return x, label.upper(), f"{label}!", len(label), label in ("up", "flat")


@once
def test_label_chosen_at_run_time_is_a_key(x):
    scales = {"up": 2.0, "down": 0.5}
    key = "up" if x[0] > 0 else "down"
    scales[key] += 1
    return x * scales[key], scales


@once
def test_function_chosen_at_run_time_is_called(x):
    function = np.sin if x[0] > 0 else (lambda v: v * 2) if x[0] < 0 else abs
    return function(x) + function(x + 1)


@once
def test_table_of_functions_is_indexed_by_data(x, k):
    steps = [np.sin, np.cos, np.tanh]
    for code in k:
        x = steps[code % 3](x)
    return x


@once
def test_dict_is_read_with_a_key_from_data(k):
    names = {0: 1.5, 1: 2.5, 2: 4.0}
    total = 0.0
    for code in k:
        total += names.get(int(code), -1.0)
    return total, names[k[0]], k[1] in names


@once
def test_dict_is_read_with_a_run_time_bool(x):
    return {True: x, False: -x}[bool(x[0] > 0)], ("no", "yes")[int(x[1] > 0)]


@once
def test_dict_with_fixed_keys_is_updated_under_a_key_from_data(k):
    counts = {0: 0, 1: 0}
    for value in k:
        counts[int(value % 2)] += 1
    return counts


@once
def test_best_so_far_starts_as_none(m):
    best = where = None
    for i, row in enumerate(m):
        if best is None or row.sum() > best.sum():
            best, where = row, i
    return best, where


@once
def test_best_so_far_is_a_tuple(x):
    best = (math.inf, -1)
    for i, value in enumerate(x):
        best = min(best, (abs(value), i))
    return best


@once
def test_accumulator_changes_from_int_to_scalar_to_array(x, n):
    total = 0
    for i in range(n):
        total = total + (x if i > 3 else x[0])
    return total


@once
def test_while_else_and_continue(k, n):
    i = 0
    while i < len(k):
        i += 1
        if k[i - 1] == 0:
            continue
        if k[i - 1] > n:
            break
    else:
        return -1
    return i


@once
def test_walrus_in_a_loop_condition(x):
    steps = 0
    while (size := np.abs(x).sum()) > 1:
        x, steps = x / 2, steps + 1
    return size, steps


@once
def test_binary_search(x, t):
    x = np.sort(x)
    low, high = 0, len(x)
    while low < high:
        middle = (low + high) // 2
        if x[middle] < t:
            low = middle + 1
        else:
            high = middle
    return low


@once
def test_collatz_on_python_ints(n):
    n, steps, peak = n + 1, 0, 0
    while n != 1:
        n = 3 * n + 1 if n & 1 else n >> 1
        steps += 1
        peak = max(peak, n)
    return steps, peak


@once
def test_bubble_sort_swaps_in_place(x):
    swapped = True
    while swapped:
        swapped = False
        for i in range(len(x) - 1):
            if x[i] > x[i + 1]:
                x[i], x[i + 1] = x[i + 1], x[i]
                swapped = True
    return x


@once
def test_state_machine_on_strings(x):
    state, flips = "idle", 0
    for value in x:
        if state == "idle" and value > 1:
            state = "high"
        elif state == "high" and value < 3:
            state, flips = "low", flips + 1
        elif state == "low":
            state = "idle"
    return state, flips


@once
def test_four_nested_loops_with_python_zero_accumulators(m):
    total = 0
    for i in range(m.shape[0]):
        row = 0
        for j in range(m.shape[1]):
            cell = 0
            for a in range(i + 1):
                for b in reversed(range(j + 1)):
                    cell += m[a, b]
            row += cell
        total += row
    return total


@once
def test_stack_of_indices_is_pushed_and_popped(x):
    stack, spans = [], []
    for i in range(len(x)):
        while stack and x[stack[-1]] <= x[i]:
            stack.pop()
        spans.append(i - stack[-1] if stack else i + 1)
        stack.append(i)
    return spans, stack


@once
def test_work_list_of_intervals(x):
    pending, total = [(0, len(x))], 0.0
    while pending:
        low, high = pending.pop()
        if high - low == 1:
            total += x[low]
        else:
            middle = (low + high) // 2
            pending += [(low, middle), (middle, high)]
    return total


@once
def test_history_is_read_while_it_grows(x, n):
    history = [x]
    for _ in range(n):
        history.append(history[-1] * 0.5 + history[0])
    return np.stack(history), len(history)


@once
def test_grown_list_is_reduced_by_builtins(x):
    kept = [value for value in x if value != 2]
    return sum(kept), max(kept), min(kept), sorted(kept), kept[::-1], any(kept), np.mean(kept)


@once
def test_grown_list_starts_with_a_python_number(x):
    sums = [0]
    for value in x:
        sums.append(sums[-1] + value)
    return sums


@once
def test_grown_list_of_python_numbers_starts_with_a_float(x):
    losses = [math.inf]
    for value in x:
        if value * value < losses[-1]:
            losses.append(value * value)
    return losses[1:], np.array(losses)


@once
def test_grown_lists_are_zipped_and_enumerated(x):
    highs, lows = [], []
    for value in x:
        (highs if value > 1 else lows).append(value)
    return [i * a * b for i, (a, b) in enumerate(zip(highs, lows, strict=False))]


@once
def test_grown_list_becomes_a_tuple(x):
    return tuple(value * 2 for value in x if value > 0)


@in_pieces
def test_grown_list_of_pairs_is_unzipped(x):
    pairs = [(i, value) for i, value in enumerate(x)]
    places, values = zip(*pairs, strict=True)
    return np.array(places), np.array(values)


@once
def test_list_of_lists_is_built_in_loops(m):
    return [[cell * 2 for cell in row] for row in m]


@once
def test_array_from_nested_comprehensions(m):
    return np.array([[a @ b for b in m] for a in m])


@once
def test_list_of_records_is_built_in_a_loop(x):
    records = []
    for i, value in enumerate(x):
        if value > 0:
            records.append({"index": i, "value": value})
    return records


@once
def test_list_of_messages_is_built_in_a_loop(x):
    notes = []
    for i, value in enumerate(x):
        notes.append(f"{i}: {value:.1f}" if value > 0 else "skipped")
    return ", ".join(notes), notes


@once
def test_text_grows_in_a_loop(x):
    text = ""
    for value in x:
        text += "+" if value > 0 else "-"
    return text


@once
def test_table_as_a_list_of_python_numbers(n):
    ways = [1] + [0] * n
    for coin in (1, 2):
        for amount in range(coin, n + 1):
            ways[amount] += ways[amount - coin]
    return ways


@once
def test_table_as_a_list_of_lists(x, y):
    cost = [[0.0] * (len(y) + 1) for _ in range(len(x) + 1)]
    for i in range(len(x)):
        for j in range(len(y)):
            cost[i + 1][j + 1] = float(abs(x[i] - y[j])) + min(cost[i][j + 1], cost[i + 1][j])
    return cost[-1][-1]


@once
def test_placeholders_are_filled_in_a_loop(x):
    out = [None] * len(x)
    for i in range(len(x)):
        out[i] = x[i] * 2
    return out


@in_pieces
def test_set_of_seen_values_grows_at_run_time(k):
    seen, firsts = set(), []
    for value in k:
        if int(value) not in seen:
            seen.add(int(value))
            firsts.append(value)
    return firsts, len(seen)


@in_pieces
def test_dict_is_keyed_by_data(k):
    counts = {}
    for value in k:
        counts[int(value)] = counts.get(int(value), 0) + 1
    return counts


@once
def test_list_has_one_more_item_on_one_path(x):
    parts = [x]
    if x[0] > 0:
        parts.append(x * 2)
    return np.concatenate(parts), sum(parts), len(parts)


@once
def test_dict_has_one_more_key_on_one_path(x):
    report = {"mean": x.mean()}
    if x[0] > 0:
        report["peak"] = x.max()
    if x[1] > 0:
        report["low"] = x.min()
    report["n"] = len(report)
    return report


@once
def test_many_independent_flags_do_not_multiply_paths(x):
    notes = {}
    for i, name in enumerate("abcdefghijkl"):
        if x[0] > i - 6:
            notes[name] = x[1] + i
    return notes


@once
def test_variable_is_one_of_two_lists(x, log):
    mine = [0]
    target = log if x[0] > 0 else mine
    target.append(x.sum())
    return mine


@once
def test_buffers_swap_round_a_loop(x, n):
    a, b = [x, 0], [x * 2, 1]
    for _ in range(n):
        a, b = b, a
        a[1] += 1
    return a, b


@once
def test_deleted_variable_raises(x):
    v = x * 2
    if x[0] > 1:
        del v
    return v


@once
def test_match_on_shapes(m):
    match m.shape:
        case (2, 2):
            return "small"
        case (rows, 2):
            return rows
        case (_, *rest):
            return rest


@once
def test_match_on_mappings_and_alternatives(table, n):
    match table, n:
        case {"a": a, **rest}, 0 | 1:
            return a, rest
        case {"b": float(b)}, int() as count if count > b + 1:
            return count
        case _:
            return None


@once
def test_loop_with_a_negative_step_from_data(x, k):
    total = 0.0
    for i in range(len(x) - 1, -1, -(int(k[0]) + 1)):
        total = total * 2 + x[i]
    return total, i


@once
def test_iterator_is_advanced_by_hand(x):
    items = iter(x)
    previous = next(items)
    jumps = 0
    for value in items:
        jumps += value > previous
        previous = next(items, value)
    return jumps


@once
def test_constant_loop_of_a_million_trips_with_a_break(x):
    for step in range(1_000_000):  # noqa: B007
        x = x / 2
        if np.abs(x).max() < 0.01:
            break
    return step


@whole
def test_loop_over_axes_needs_constants(m):
    for axis in range(m.ndim):
        m = m - m.mean(axis=axis, keepdims=True)
    return m


@whole
def test_loop_makes_keys_from_its_counter(x, n):
    out = {}
    for i in range(n):
        out[f"layer{i}"] = x * i
    return out


@whole
def test_rank_grows_with_each_trip(x, n):
    for _ in range(n):
        x = x[None]
    return x


@once
def test_python_floats_follow_pythons_rules(t):
    return t // 0.3, t % -0.3, round(t), round(t, 1), divmod(t, 2), int(t), t**2, -t, 1 / t


@once
def test_bools_count_and_combine(x):
    positive, large = bool(x[0] > 0), bool(x[1] > 3)
    return positive + large, positive & large, positive is True, positive is large, -positive


@once
def test_assert_with_a_computed_message(x):
    assert x[0] >= 0, f"{x[0]} is negative"
    return np.sqrt(x[0])
