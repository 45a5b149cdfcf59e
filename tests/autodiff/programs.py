"""Functions of a vector and a matrix, with the control flow and the writes that test a gradient."""

import math

import numpy as np


def straight_line(x, m):
    return np.sum(np.tanh(m @ x + 1) ** 2) / x.size


def unused_input(x, m):
    return x.sum()


def one_cotangent_for_two_inputs(x, m):
    return (x + m[0]).sum()


def slices_and_elements(x, m):
    return (x[1:] * x[:-1]).sum() + m[0, 1] * m[-1, ::2].sum() + np.trace(m.T)


def repeated_indices(x, m):
    return (x[[0, 0, 2, -1]] ** 3).sum() + (m[[1, 1], [2, 2]] ** 2).sum()


def masks(x, m):
    m = m.copy()
    m[m < 0] = x[0]
    m[m > 1] *= 3
    return (x[x > 0] ** 2).sum() + (m * m).sum()


def last_of_equal_indices_wins(x, m):
    y = x * 2
    y[[0, 1, 0]] = m[0, :3]
    np.add.at(y, [2, 2, 1], m[1, :3] ** 2)
    np.subtract.at(y, [3, 3], x[0])
    return np.sin(y).sum()


def writes_its_argument(x, m):
    x *= x
    x[1:] += x[:-1]
    m[0] = x
    return (m * x).sum()


def value_is_read_before_it_is_overwritten(x, m):
    y = np.exp(x)
    z = y * y
    y[:2] = 0
    return (z + y * z).sum()


def writes_through_a_reshape(x, m):
    y = m * 2
    flat = y.reshape(-1)
    flat[: len(x)] *= x
    y[1] += y[0]
    return (flat**2).sum()


def writes_a_reshape_that_is_a_copy(x, m):
    y = m * 2
    flat = y.T.reshape(-1)
    flat[: len(x)] *= x
    y[0] = 1
    return (flat**2).sum() + (y**3).sum()


def array_without_axes(x, m):
    total = np.zeros(())
    for value in x:
        total += value * total + value
    return total[()]


def branch(x, m):
    y = np.sin(x) * m[0] if x[0] > 0 else x[::-1] ** 2
    return y.sum() * x[1]


def early_returns(x, m):
    if x[0] > 1:
        return x[0] * m[0, 0]
    y = x * m[1]
    if y[1] < 0:
        if y[2] < 0:
            return y[1] * y[2]
        y = np.cos(y)
    return (y * y).sum()


def raises_on_another_path(x, m):
    y = x * x
    if y.sum() > 1e6:
        raise ValueError("too large")
    return (y * m[0]).sum()


def writes_one_of_two(x, m):
    a, b = x * 2, m[0] * 3
    chosen = a if x[0] > 0 else b
    chosen[1] *= x[2]
    return (a * b).sum()


def trips_depend_on_data(x, m):
    while np.abs(x).sum() > 0.2:
        x = np.sin(x) * 0.5 + 0.01 * (m @ x)
    return (x * x).sum() * 100


def scalar_recurrence(x, m):
    y = np.zeros(40)
    y[0] = x[0]
    for i in range(1, 40):
        y[i] = math.sin(y[i - 1]) * math.tanh(x[1]) + m[0, i % 3]
    return y.sum()


def nested_loops_that_break_and_continue(x, m):
    total = 0.0
    for i in range(m.shape[0]):
        if x[i] < -1:
            continue
        inner = x[i]
        for j in range(m.shape[1]):
            if m[i, j] > 1:
                break
            inner = inner * m[i, j] + total
        else:
            total *= 0.5
        total += math.tanh(inner)
    return total


def returns_from_an_inner_loop(x, m):
    total = x[0]
    for row in m:
        for value in row:
            total = total * 0.9 + value * x[1]
            if total > 1.5:
                return total * row[0]
    return total


def best_so_far(x, m):
    best = None
    for row in m:
        candidate = row * x
        if best is None or candidate.sum() > best.sum():
            best = candidate
    return (best**2).sum()


def swapped_buffers(x, m):
    first = x.copy()
    old, new = first, np.zeros_like(x)
    for _ in range(len(m) + 1):
        new[1:-1] = old[2:] * old[:-2] + m[0, 1:-1]
        new[0] = 1
        old, new = new, old
    return (old * first).sum()


def state_updated_in_place(x, m):
    u = x.copy()
    for _ in range(5 * len(m)):
        u += 0.05 * (np.roll(u, 1) - u * u * u) + 0.01 * m[0]
    return u @ u


def array_filled_in_each_trip(x, m):
    for row in m:
        y = np.zeros(len(row))
        y[1:] = np.sin(x[0] * row[1:])
        x = y * y + row
    return x.sum()


def array_that_grows(x, m):
    for row in m:
        x = np.concatenate([x * row[0], row[x[: len(row)] > 0]])
    return np.sin(x).sum()


def array_that_shrinks(x, m):
    x = x * m[0]
    while len(x) > 1:
        x = x[1:] * np.cos(x[:-1])
    return x[0]


def view_carried_and_written(x, m):
    y = x * m[0]
    rest = y
    while len(rest) > 1:
        rest[1:] *= rest[0]
        rest = rest[1:]
    return y.sum()


def history_of_arrays(x, m):
    history = [x]
    for row in m:
        history.append(np.tanh(history[-1] * row))
    return (np.array(history) ** 2).sum() + np.stack(history, axis=1)[1].sum()


def history_of_numbers(x, m):
    history = []
    level = 1.0
    for value in x:
        level = level * value + m[0, 0]
        history.append((level, 2 * value))
    return sum(a * b for a, b in history[::-1]) + np.sin(np.array(history)).sum()


def lists_from_arrays(x, m):
    values = x.tolist()
    values[0] = values.pop() * 2
    return sum(a * b for a, b in zip(values, m[1].tolist(), strict=False))


def list_of_one_buffer(x, m):
    buffer, seen = x.copy(), []
    for row in m:
        buffer *= row
        seen.append(buffer)
    return np.concatenate(seen).sum()


def python_floats(x, m):
    a, b = float(x[0]), float(m[0, 0])
    return math.hypot(a, b) / (2 + a**2) - abs(b) + max(a, b) + math.erf(a) + a % 0.7


def complex_inside(x, m):
    z = x * np.exp(1j * m[0])
    w = complex(x[0], x[1]) ** 2
    z.imag *= 2
    return np.abs(z * w + z.conj()).sum() + (z**2).real.sum() + np.angle(z[0])


PROGRAMS = [
    value for value in list(globals().values()) if getattr(value, "__module__", 0) == __name__
]
