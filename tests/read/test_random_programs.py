"""Random nests of loops, handlers and jumps take the same path as in CPython."""

import linecache
import random
import sys
import warnings

import pytest

from dy2st.read.bytecode import read_bytecode
from dy2st.read.source import read_source
from evaluate.driving import evaluate_inlined
from read.corpus import Manager, describe


class Writer:
    def __init__(self, seed):
        self.choose = random.Random(seed).choice

    def function(self):
        body = self.block(depth=3, in_loop=False)
        return "\n".join(["def program(note, flip, a):", *body, ""])

    def expression(self, depth=2):
        if depth == 0:
            return self.choose(["a", "a", "b", "1", "flip()", "flip()", "note(a)", "1 // flip()"])
        forms = [
            *("{}", "{}", "({} + {})", "({} and {})", "({} or {})", "(not {})", "(a := {})"),
            *("({} if {} else {})", "({} < {} <= {})", "max({}, {})", "(yield {}) or 0"),
            "sum([b + a for b in (1, 2) if flip()], {})",
        ]
        return "(" + self.choose(forms).format(*(self.expression(depth - 1) for _ in "abc")) + ")"

    def block(self, depth, in_loop):
        count = self.choose([1, 1, 2, 3])
        return ["    " + line for _ in range(count) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        value = self.expression()
        simple = [f"a = {value}", f"b = {value}", f"a, b = {value}, a", f"note({value})"]
        simple += ["note(exception())", "del b", "pass", f"yield from range({value} % 2)"]
        jumps = ["return a", f"return {value}", "raise KeyError(a)", "raise"]
        jumps += ["break", "continue"] * 2 if in_loop else []
        compound = [
            [f"if {value}:"],
            [f"if {value}:", "else:"],
            ["while flip():"],
            [f"while flip() and {value}:", "else:"],
            ["for b in range(2):"],
            ["for _ in range(2):", "else:"],
            ["try:", "except KeyError as error:"],
            ["try:", "except NameError:", "except Exception:", "else:"],
            ["try:", "finally:"],
            ["try:", "except ArithmeticError:", "finally:"],
            ["with Manager(note, 1, flip()) as b:"],
        ]
        kind = self.choose([simple, simple, jumps] + [compound] * 2 * depth)
        if kind is jumps:
            return [self.choose(["", "if flip(): ", "if flip(): "]) + self.choose(jumps)]
        if kind is simple:
            return [self.choose(simple)]
        lines = []
        for header in self.choose(compound):
            is_loop = header.startswith(("for", "while"))
            lines += [header, *self.block(depth - 1, in_loop or is_loop)]
        return lines


def compile_program(seed):
    source = Writer(seed).function() + "def run(*args):\n    for item in program(*args) or ():\n"
    source += "        args[0](item)\n"
    file = f"<random program {seed}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    namespace = {"Manager": Manager, "exception": sys.exception}
    with warnings.catch_warnings(action="ignore"):  # of jumps out of `finally`
        exec(compile(source, file, "exec"), namespace)
    return namespace["run"]


def observe(run, seed):
    notes, flips = [], random.Random(seed)

    def note(value):
        notes.append(repr(value))
        return value

    try:
        run(note, lambda: flips.random() < 0.6, 1)
    except Exception as error:
        notes.append(describe(error))
    return notes


@pytest.mark.parametrize("reader", [read_bytecode, read_source])
@pytest.mark.parametrize("seed", range(40))
def test_random_program_takes_the_same_path(seed, reader):
    run = compile_program(seed)
    flows = {}

    def cached(code):
        return flows.get(code) or flows.setdefault(code, reader(code))

    for flips in range(4):
        actual = observe(lambda *args: evaluate_inlined(run, *args, reader=cached), flips)
        assert actual == observe(run, flips)
