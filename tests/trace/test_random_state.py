"""Random programs that push Python objects through branches, loops, handlers and graph breaks."""

import contextlib
import random
import types

import numpy as np
import pytest

import dy2st
from comparing import observed

NUMBERS = ["a", "b", "box.count", "mine.value", "table['b']", "notes['p']", "cell"]
LISTS = ["items", "other", "log"]
CONDITIONS = ["x[0] > {n}", "{n} > {n}", "{l}", "len({l}) > 1", "'q' in notes", "n > 2", "best"]
ITERABLES = ["x", "range(n)", "(1, 2.5)", "evens(k)", "{l}[:3]", "(v for v in x if v > {n})"]
STATEMENTS = [
    *("{t} = {n} + {n}", "{t} += 1", "{t}, {t} = {n}, {n}", "{t} = max({n}, {n})", "bump({n})"),
    *("{l}.append({n})", "{l}.append({n})", "{l} += [{n}]", "{t} = {l}.pop()", "{t} = {l}[-1]"),
    *("{l}[0] = {n}", "{t} = sum({l})", "items, other = other, items", "other = items[:]"),
    *("other = {l}", "notes['q'] = {n}", "notes.pop('q', 0)", "{t} = notes['q']", "x[0] = {n}"),
    *("best = {n}", "best = None", "mine = Namespace(value={n})", "records.append(mine)"),
    *("records.append({{'v': {n}}})", "records.append([{n}, {l}])", "{t} = x[int({n})]"),
    *("{t} = 1 / float({n})", "print({n})", "{t} = opaque({n})", "text += str(len({l}))"),
    "if {c}: raise KeyError({n})",
]


@dy2st.not_to_static
def opaque(value):
    return value


def evens(values):
    for value in values:
        if value % 2 == 0:
            yield value
    yield 7


@contextlib.contextmanager
def counted(box):
    try:
        yield
    finally:
        box.count += 1


class Filler:
    """Gives `format_map` a new choice for each placeholder."""

    def __init__(self, rng):
        self._rng = rng

    def __getitem__(self, name):
        pools = {"t": NUMBERS, "n": [*NUMBERS, "1", "0.5", "x[1]", "n"], "l": LISTS}
        return self.fill(CONDITIONS) if name == "c" else self._rng.choice(pools[name])

    def fill(self, templates):
        return self._rng.choice(templates).format_map(self)


def block(rng, depth, in_loop):
    fill, lines = Filler(rng).fill, []

    def nested(header, is_loop=in_loop):
        lines.extend([header, *(f"    {line}" for line in block(rng, depth - 1, is_loop))])

    for _ in range(rng.randint(1, 3)):
        match rng.randrange(10) if depth else rng.randrange(5, 10):
            case 0 | 1:
                nested(f"if {fill(CONDITIONS)}:")
                if rng.random() < 0.5:
                    nested("else:")
            case 2:
                nested(f"for {rng.choice('ab')} in {fill(ITERABLES)}:", is_loop=True)
            case 3:
                nested("try:")
                nested(rng.choice(["except LookupError:", "except Exception:", "finally:"]))
            case 4:
                nested("with counted(box):")
            case 5 if in_loop:
                lines.append(f"if {fill(CONDITIONS)}: {rng.choice(['break', 'continue'])}")
            case _:
                lines.append(fill(STATEMENTS))
    return lines


def source_of(seed):
    rng = random.Random(seed)
    lines = [
        "a, b, cell, best, text = 0, x[1], 1.5, None, ''",
        "items, other, records, notes, mine = [1], [], [], {'p': 2}, Namespace(value=0)",
        "log[:] = log[1:]",
        "def bump(by):\n        nonlocal cell\n        cell += by",
        "try:",
        *(f"    {line}" for line in block(rng, 3, False) + block(rng, 2, False)),
        "except (LookupError, ArithmeticError) as error:\n        print(repr(error))",
        "return a, b, cell, best, text, items, other, records, notes, mine",
    ]
    return "def program(x, k, n, log, box, table):\n" + "".join(f"    {line}\n" for line in lines)


def check(seed):
    namespace = {**globals(), "Namespace": types.SimpleNamespace, "np": np}
    exec(source_of(seed), namespace)
    compiled = dy2st.to_static(namespace["program"], backend="interpreter")
    compiled._compilation.catches_failures = seed % 2 == 1
    expected = observed(namespace["program"], lambda function: function)
    for _ in range(2):  # the second round meets the captures that the first has made
        assert observed(namespace["program"], lambda _: compiled) == expected, source_of(seed)
    return compiled


@pytest.mark.parametrize("seed", range(8))
def test_random_program_behaves_as_in_python(seed):
    assert check(seed).stats.captures
