"""Writes a random program, running each piece under NumPy as it goes to keep only valid ones.

A program is a module with a function `f`, a function `inputs` and a list `CALLS` of its arguments.
"""

import copy
import math
import random
import string
import textwrap
import warnings

import numpy as np

from dy2st.verification.deadline import OutOfTime, call_within
from fuzz import callees, grammar
from fuzz.values import array

_MODULE = """\
import math

import numpy as np
from fuzz.callees import *
from fuzz.values import array
{variants}

def f({parameters}):
{body}


def inputs(n, m, k, style):
{inputs}
    return {parameters},


CALLS = {calls}
"""

_DTYPES = ["float64"] * 9 + ["float32"] * 7 + ["int64"] * 3 + ["int32", "int32", "bool", "bool"]
_DTYPES += ["int8", "uint8", "int16", "uint32", "uint64", "float16", "complex128", "complex64"]
_SHAPES = ["n,", "n,", "m,", "n, m", "n, m", "n, m", "m, k", "m, m", "n, 1", "1, m", "k, n, m", ""]
_OVERLAPS = ["{}", "{}[::-1]", "{}.T", "{}[...]"]
_NUMBERS = ["k", "n - 2", "0.5 * m", "-1.25", "np.float32(k)", "np.int64(m)", "k > 2"]

# Five calls do not reach the machine code that covers many layouts, or that assumes nothing.
_VARIANTS = {
    "": 2,
    "\nEXACT_VARIANTS, COVERING_VARIANTS = 1, 3\n": 1,
    "\nEXACT_VARIANTS, COVERING_VARIANTS = 0, 1\n": 1,
}

# Code has to be valid at both sizes. The second keeps out what grows with the square of `n`.
_EXAMPLES = ((7, 5, 3, 0), (101, 3, 4, 0))
_MOST_ELEMENTS = 1700
_TRIES = 12
_PATIENCE_SECONDS = 5
_GLOBALS = {"np": np, "math": math, **vars(callees)}


class Invalid(Exception):
    pass


def generate(seed, writer=None):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", DeprecationWarning)
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        return (writer or Writer)(seed).module()


class Writer:
    dtypes = _DTYPES

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.scopes = [{} for _ in _EXAMPLES]  # the variables' values, for each example
        self.counters = set()  # of loops, which nothing else may assign
        self.counter = None  # the newest of those
        self.count = 0

    def module(self):
        inputs = self.inputs()
        parameters = ", ".join(self.scopes[0])
        body = self.block(self.random.randint(2, 9), depth=0, loops=0)
        made = [name for name in self.scopes[0] if name not in parameters.split(", ")]
        results = [name for name in made if self.random.random() < 0.7]
        body.append(f"return {', '.join([*results, self.retried(self.expression, 'x', 3) or '0'])}")
        texts = {"body": body, "inputs": inputs}
        indented = {name: "\n".join(_indented(lines)) for name, lines in texts.items()}
        calls, variants = self.calls(), self.weighted(_VARIANTS)
        return _MODULE.format(parameters=parameters, calls=calls, variants=variants, **indented)

    def inputs(self):
        pick, lines = self.random.choice, []
        usual = pick(self.dtypes)
        for position in range(self.random.randint(1, 4)):
            dtype = usual if self.random.random() < 0.6 else pick(self.dtypes)
            shape = pick(_SHAPES if position else _SHAPES[:-1])
            made = f'array("{dtype}", ({shape}), {self.random.randrange(1000)}, style)'
            if position and self.random.random() < 0.12:
                made = pick(_OVERLAPS).format("a0")
            lines.append(f"a{position} = {made}")
        lines += [f"p{position} = {pick(_NUMBERS)}" for position in range(pick([0, 1, 1, 2]))]
        for scope, example in zip(self.scopes, _EXAMPLES, strict=True):
            names = dict(zip(("n", "m", "k", "style"), example, strict=True))
            exec("\n".join(lines), {"array": array, "np": np, **names}, scope)
        return lines

    def calls(self):
        pick, style = self.random.choice, self.random.randrange(2, 200, 2)
        edges, lengths = (0, 1, 1, 2, 3, 4), (8, 15, 16, 17, 33, 64, 67)
        large = pick([(300, 130, 3), (20011, 5, 2), (1025, 67, 2), (70001, 2, 1)])
        return [
            _EXAMPLES[0],
            (pick(lengths), pick(lengths[:5]), pick((2, 4)), pick((0, style))),
            (pick(edges), pick(edges), pick(edges), pick((0, style))),
            (pick(lengths), 6, 3, style + 1),
            *([(*large, pick((0, 0, style)))] if self.random.random() < 0.3 else []),
        ]

    def block(self, length, depth, loops):
        makers = {self.definition: 10, self.write: 7, self.assignment: 3 + 5 * depth, self.swap: 1}
        if depth < 3:
            makers |= {self.branch: 3, self.for_loop: 3 - loops, self.while_loop: 1}
            makers |= {self.nest: 1.5}
            makers |= {self.sweep: 2, self.iteration: 1, self.collecting: 0.7} if not loops else {}
        if depth:
            makers |= {self.leaving: 2, self.growth: 1}
        lines = []
        for _ in range(length):
            lines += self.retried(self.statement, self.weighted(makers), depth, loops) or []
        return lines or ["pass"]

    def statement(self, maker, depth, loops):
        """What a body defines is forgotten behind it."""
        before = self.scopes
        self.scopes = copy.deepcopy(before) if maker in self.compounds else before
        try:
            lines = maker(depth, loops)
        finally:
            self.scopes = before
        if maker == self.leaving:
            return lines
        scopes = copy.deepcopy(before)
        try:
            call_within(_PATIENCE_SECONDS, lambda: self.run(_runnable(lines), scopes, "exec"))
        except OutOfTime:  # an int that is squared on each trip
            raise Invalid from None
        for scope, old in zip(scopes, before, strict=True):
            for name in scope.keys() - old.keys() if maker in self.compounds else ():
                del scope[name]
            _check_values(scope.values())
        self.scopes = scopes
        return lines

    @property
    def compounds(self):
        return self.branch, self.for_loop, self.while_loop, self.sweep, self.iteration, self.nest

    def definition(self, depth, loops):
        value = self.composite(self.random.choice("aaaaaatssi"), self.random.randint(1, 4))
        return [f"{self.new_name('v')} = {value}"]

    def assignment(self, depth, loops):
        """Mostly of the same type. In a loop, a shape that grew would grow without bound."""
        name = self.variable(lambda value: True, is_assigned=True)
        is_array = np.ndim(self.scopes[0][name]) > 0
        value = self.composite("a" if is_array else self.random.choice("ssi"), 2)
        if self.random.random() < 0.6:
            value = f"{name} {self.word('arithmetic')} {value}"
        if loops and type(self.run(value)[0]) is int:
            value = f"({value}) % 1009"  # squared on each trip, it would fill the memory
        for old, new in zip(self.run(name), self.run(value), strict=True):
            is_free = self.random.random() < 0.25
            if np.shape(old) != np.shape(new) and (loops or not is_free):
                raise Invalid
            if np.result_type(old) != np.result_type(new) and not is_free:
                raise Invalid
        return [f"{name} = {value}"]

    def swap(self, depth, loops):
        one, other = (self.variable(np.ndim, is_assigned=True) for _ in range(2))
        if one == other or np.ndim(self.scopes[0][one]) != np.ndim(self.scopes[0][other]):
            raise Invalid
        return [f"{one}, {other} = {other}, {one}"]

    def growth(self, depth, loops):
        name = self.variable(np.ndim, is_assigned=True)
        forms = ["np.concatenate([{0}, {0}[-1:] * 2])", "{0}[1:]", "{0}[::-1]"]
        return [f"{name} = {self.random.choice(forms).format(name)}"]

    def write(self, depth, loops):
        form = self.weighted(grammar.WRITES)
        lines = self.retried(self.filled_write, form, tries=4)
        if lines is None:
            raise Invalid
        return lines

    def filled_write(self, form):
        holes = self.holes(form, self.random.randint(1, 3))
        target = self.run(holes.get("t") or holes["v"])[0]
        value = self.run(holes.get("x") or holes.get("s") or "0")[0]
        if target.dtype.kind in "iu" and np.result_type(value).kind == "f":
            raise Invalid  # C leaves a float that does not fit an integer undefined
        if "j" in holes:
            _check_values(self.run("{v}[{j} % len({v})]".format(**holes)))
        self.check_is_defined(form, holes)
        self.run(form.format(**holes), copy.deepcopy(self.scopes), "exec")
        return [form.format(**holes)]

    def check_is_defined(self, form, holes):
        """NumPy's `ufunc.at` reads behind a vector that it should broadcast to its indices."""
        if ".at(" in form:
            value, indices = (self.run(holes.get(name, "0"))[0] for name in "xj")
            if np.ndim(value) == 1 < np.ndim(indices):
                raise Invalid

    def branch(self, depth, loops):
        lines = [f"if {self.composite('c', 2)}:", *self.body(depth, loops)]
        if self.random.random() < 0.2:
            lines += [f"elif {self.composite('c', 1)}:", *self.body(depth, loops)]
        if self.random.random() < 0.5:
            lines += ["else:", *self.body(depth, loops)]
        return lines

    def nest(self, depth, loops):
        form, lines = self.weighted(grammar.NESTS), []
        holes = self.holes(form, 1)
        for line in form.split("; "):
            if line.endswith("..."):
                lines += [line.removesuffix("...") + each for each in self.body(depth, loops)]
            else:
                lines.append(line.format(**holes))
        return lines

    def for_loop(self, depth, loops):
        header = self.loop_header(grammar.SHORT_LOOPS if loops else grammar.LOOPS)
        return [header, *self.body(depth, loops + 1)]

    def sweep(self, depth, loops):
        header = self.loop_header(grammar.SWEEP_LOOPS)
        steps = [self.step(grammar.SWEEPS) for _ in range(self.random.choice([1, 1, 2]))]
        if self.random.random() < 0.3:
            steps[-1:] = [self.loop_header(grammar.SHORT_LOOPS), *_indented(steps[-1:])]
        return [header, *_indented(steps)]

    def iteration(self, depth, loops):
        header = self.loop_header(grammar.ITERATION_LOOPS)
        steps = [self.step(grammar.ITERATIONS) for _ in range(self.random.randint(1, 3))]
        return [header, *_indented(steps)]

    def collecting(self, depth, loops):
        form = self.weighted(grammar.CONTAINERS).replace("{name}", self.new_name("v"))
        before, self.scopes = self.scopes, copy.deepcopy(self.scopes)
        try:
            header = self.loop_header(grammar.SWEEP_LOOPS)
            holes = self.holes(form, 0)
        finally:
            self.scopes = before
        first, step, last = form.format(**holes).split("; ")
        return [first, header, *_indented([step]), last]

    def step(self, forms):
        line = self.retried(self.filled_step, self.weighted(forms))
        if line is None:
            raise Invalid
        return line

    def filled_step(self, form):
        """No array changes its shape, and no float is stored as an integer."""
        holes = self.holes(form, self.random.randint(0, 1))
        line, scopes = form.format(**holes), copy.deepcopy(self.scopes)
        target, value = (side.format(**holes) for side in form.split("= ", 1))
        self.run(line, scopes, "exec")
        old, new = self.run(holes["v"]), self.run(holes["v"], scopes)
        is_cut = old[0].dtype.kind in "iu" and np.result_type(self.run(value)[0]).kind == "f"
        if (is_cut and "[" in target) or [*map(np.shape, old)] != [*map(np.shape, new)]:
            raise Invalid
        return line

    def loop_header(self, forms):
        name, form = self.new_name("i"), self.weighted(forms)
        header = form.replace("{name}", name)
        header = header.format(**self.holes(header, 1))
        self.run(f"{header} pass", mode="exec")
        if any(name not in scope for scope in self.scopes):
            raise Invalid
        self.counters.add(name)
        self.counter = name
        return header

    def while_loop(self, depth, loops):
        name, condition = self.new_name("i"), self.composite("c", 2)
        self.run(f"{name} = 1", mode="exec")
        self.counters.add(name)
        header = [f"{name} = 0", f"while {name} < 4 and {condition}:", f"    {name} += 1"]
        return [*header, *self.body(depth, loops + 1)]

    def leaving(self, depth, loops):
        way = self.random.choice(["break", "continue", "return"] if loops else ["return"])
        statement = f"return {self.expression('x', 2)}" if way == "return" else way
        return [f"if {self.composite('c', 2)}:", f"    {statement}"]

    def body(self, depth, loops):
        before = self.scopes
        try:
            return _indented(self.block(self.random.randint(1, 3), depth + 1, loops))
        finally:
            self.scopes = before

    def expression(self, kind, depth):
        if kind == "x":
            kind = self.random.choice("aaas")
        if kind == "v":
            return self.variable(np.ndim)
        if kind == "k":
            return self.counter
        if kind in "mjce" or (depth > 0 and self.random.random() < 0.6):
            return self.composite(kind, depth)
        if kind in "at":
            return self.variable(np.ndim)
        is_wanted = _FITS[kind]
        if self.random.random() < 0.7 and any(map(is_wanted, self.scopes[0].values())):
            return self.variable(is_wanted)
        return self.word("small" if kind == "i" else "literal")

    def composite(self, kind, depth):
        if depth < -3:
            raise Invalid
        form = self.weighted(grammar.FORMS[kind])
        text = self.retried(self.filled, form, kind, depth, tries=4)
        if text is None:
            raise Invalid
        return text

    def filled(self, form, kind, depth):
        holes = self.holes(form, depth - 1)
        text = form.format(**holes)
        values = self.run(text)
        _check_values(values)
        if not all(map(_FITS[kind], values)):
            raise Invalid
        is_cast_to_int = ".astype(np.{dtype})" in form and values[0].dtype.kind in "iu"
        if is_cast_to_int and self.run(holes["a"])[0].dtype.kind == "f":
            raise Invalid
        return text

    def holes(self, form, depth):
        names = dict.fromkeys(name for _, name, _, _ in string.Formatter().parse(form) if name)
        kinds = {name: name.rstrip("23") for name in names}
        return {
            name: self.word(kind) if kind in grammar.WORDS else self.expression(kind, depth)
            for name, kind in kinds.items()
        }

    def variable(self, is_wanted, is_assigned=False):
        """The newer ones are the likelier, so that values flow."""
        barred = self.counters if is_assigned else ()
        names = [
            name
            for name in self.scopes[0]
            if name not in barred and all(is_wanted(scope[name]) for scope in self.scopes)
        ]
        if not names:
            raise Invalid
        return self.random.choices(names, range(2, len(names) + 2))[0]

    def run(self, text, scopes=None, mode="eval"):
        code = compile(text, "<piece>", mode)
        try:
            return [_evaluated(code, scope) for scope in scopes or self.scopes]
        except Exception:
            raise Invalid from None

    def retried(self, make, *args, tries=_TRIES):
        for _ in range(tries):
            try:
                return make(*args)
            except Invalid:
                continue
        return None

    def word(self, kind):
        return self.random.choice(grammar.WORDS[kind].split())

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def new_name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"


def _evaluated(code, scope):
    """The variables are globals meanwhile, for lambdas and comprehensions to see."""
    namespace = _GLOBALS | scope
    try:
        return eval(code, namespace)
    finally:
        namespace.pop("__warningregistry__", None)
        scope |= {name: value for name, value in namespace.items() if name not in _GLOBALS}


def _is_array(value):
    return isinstance(value, np.ndarray) and value.ndim > 0


_FITS = {
    "a": _is_array,
    "t": _is_array,
    "e": _is_array,
    "m": lambda value: _is_array(value) and value.dtype == bool,
    "j": lambda value: _is_array(value) and value.dtype.kind == "i",
    "s": lambda value: np.ndim(value) == 0,
    "i": lambda value: type(value) is int,
    "c": lambda value: np.ndim(value) == 0,
}


def _check_values(values):
    for value in values:
        is_huge = type(value) is int and abs(value) > 2**40
        if is_huge or np.size(value) > _MOST_ELEMENTS or np.ndim(value) > 4:
            raise Invalid


def _runnable(lines):
    """Outside its function and its loop, a statement still needs something to leave."""
    return "\n".join(["for _ in [0]:", *_indented(lines), "del _"]).replace("return ", "_ = ")


def _indented(lines):
    return textwrap.indent("\n".join(lines), "    ").splitlines()
