"""A program prints, parses back to the same text, and means the same."""

import numpy as np
import pytest

import dy2st
import workloads
from dy2st_ops.checker import check_program
from dy2st_ops.text.parser import ParseError, parse_program, parse_term
from dy2st_ops.text.printer import format_program, format_term
from dy2st_ops.types import Array, Number
from dy2st_runtime.interpreter import interpret
from numpy_api.table import all_samples

HALVING = """\
program 'halve' (%0: f64[n]) {
  %1: f64 = constant[f64(2.0)]
  loop(%0) ^0(%2: f64[n]) {
    %3: f64 = reduce[@numpy.add, (0), False](%2)
    %4: b8 = ufunc[@numpy.less](%3, %1)
    %5: bool = to_number[@builtins.bool](%4)
    if[True](%5) {
      exit[0](%2)
    }
    %6: f64[n] = ufunc[@numpy.divide](%2, %1)
    jump ^0(%6)
  }
}"""


def parsed_back(program):
    text = format_program(program, locations=True)
    parsed = parse_program(text)
    check_program(parsed)
    assert format_program(parsed, locations=True) == text
    return parsed


def small_inputs(program):
    """Ones, with 4 for each size."""

    def example(type_):
        if isinstance(type_, Array):
            return np.ones((4,) * type_.ndim, type_.dtype)
        return type_.kind(2) if isinstance(type_, Number) else type_.dtype.type(2)

    return [example(parameter.type) for parameter in program.body.parameters]


@pytest.mark.parametrize("name", workloads.NAMES)
def test_workload_parses_back_and_runs_alike(name):
    compiled = dy2st.to_static(workloads.function(name), backend="interpreter")
    program = compiled.program(*workloads.arguments(name))
    wanted, actual = (interpret(p, small_inputs(p)) for p in (program, parsed_back(program)))
    assert repr(actual) == repr(wanted)


@pytest.mark.parametrize("sample", all_samples(), ids=lambda sample: sample.name)
def test_sample_of_the_numpy_api_parses_back(sample):
    compiled = dy2st.to_static(sample.function, backend="interpreter")
    parsed_back(compiled.program(*sample.arguments(next(sample.runs()))))


@pytest.mark.parametrize(
    "text", [HALVING, "\ufeff" + HALVING.replace("\n", " # why\r\n").replace("  ", "\t")]
)
def test_written_text_runs(text):
    program = parse_program(text)
    assert str(program) == HALVING
    number, result = interpret(program, [np.array([8.0, 4.0])])
    assert (number, result.tolist()) == (0, [1.0, 0.5])


@pytest.mark.parametrize(
    "value",
    [
        *(None, ..., True, -(2**70), -0.0, float("inf"), float("nan"), 1e-300, 2 - 1j),
        *("quote ' and \" \\ \n é \U0001f600 } # %0", b"\xff'", (), (1,), [1, (2.0, "x")]),
        *({"a": 1, 2: None}, slice(1, None, -1), range(3), np.dtype("f2"), np.dtype("<U3")),
        *(np.float32(0.1), np.uint64(2**64 - 1), np.True_, np.complex64(1j), np.float16("nan")),
        *(np.eye(2, dtype="i1"), np.zeros((0, 3)), np.add, np.add.reduce, np.linalg.inv, len),
    ],
    ids=format_term,
)
def test_attribute_parses_back(value):
    parsed = parse_term(format_term(value))
    assert (type(parsed), repr(parsed)) == (type(value), repr(value))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("reduce[", "reduct[", "line 4: unknown op `reduct`"),
        (", False]", "]", "line 4: `reduce` takes the attributes"),
        ("(%3, %1)", "(%3, %9)", "line 5: %9 is not defined here"),
        ("jump ^0", "jump ^7", r"line 11: \^7 is not defined here"),
        ("%6: f64[n]", "%5: f64[n]", "line 10: %5 is defined twice"),
        ("%6: f64[n]", "%6: f64[m + 1]", "line 10: the size `m` is not defined"),
        ("%3: f64", "%3: f63", "line 4: unknown type"),
        ("@numpy.less", "@antigravity.fly", "line 5: `antigravity.fly` is not a function"),
        ("      exit[0](%2)\n", "", "line 8: the region does not end"),
        ("  }\n}", "  }", "a '}' is missing"),
        ("f64(2.0)", "(" * 100, "line 2: terms are nested more than"),
        ("f64(2.0)", "i8(300)", "line 2: wrong arguments for `i8`"),
        ("f64(2.0)", "9" * 5000, "line 2: .*digits"),
        ("%6: f64[n]", f"%6: f64[{'*'.join('n' * 40)}]", "line 10: a size is too large"),
        ("    if[", "    if[True](%5) {\n" * 500 + "if[", "regions are nested more than"),
        (HALVING, "", "holds no program"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_text_is_refused_with_its_line(old, new, complaint):
    with pytest.raises(ParseError, match=complaint):
        parse_program(HALVING.replace(old, new))
