"""The checker refuses each kind of malformed program."""

import pytest

from dy2st_ops.checker import Malformed, check_program
from dy2st_ops.ir import Region, Value
from dy2st_ops.library.numbers import SizeOf
from dy2st_ops.sizes import symbol
from dy2st_ops.text.parser import parse_program

INPUTS = (
    "%x: f64[n], %m: f64[n, k], %f: f32[n], %i: i64[k], %z: c128[n], %e: f64[], "
    "%s: f64, %n: int[p], %r: float, %b: bool, %o: object"
)
BLOCK = "%1: f64[n] = block ^0 {\n if[True](%b) {\n %2: f64[n] = copy['C'](%x)\n jump ^0(%2)\n }"
BLOCK += "\n jump ^0(%x)\n }"


def program_with(lines):
    return parse_program(f"program 'p' ({INPUTS}) {{\n{lines}\nexit[0]\n}}")


@pytest.mark.parametrize(
    "line",
    [
        "%1: f64[p] = slice[1](%x, %n, %n, %n)",
        "%1: f64[p] = slice[-1](%x, %n, %n, %n)",
        "%1: f64[p] = slice[0](%x, %r, %n, %n)",
        "%1: f64[] = index[0](%s, %n)",
        "%1: f64[n, n] = transpose[(0, 0)](%m)",
        "%1: f64[n] = transpose[(0)](%m)",
        "%1: const f64[p] = broadcast_to(%m, %n)",
        "%1: f64[n] = diagonal(%x)",
        "%1: f64[n] = reinterpret[f64](%f)",
        "%1: f64[n] = component[True](%x)",
        "%1: f64 = load(%m, %n)",
        "%1: f64[p] = empty_like[f64](%m, %n)",
        "%1: int[q] = stride_of[1](%x)",
        "store(%f, %x)",
        "store(%x, %m)",
        "store(%s, %s)",
        "store_element(%f, %s, %n)",
        "%1: f64[n] = gather(%x, %f)",
        "%1: f64[k] = gather(%x, %i, %i)",
        "%1: f64[n] = gather(%x)",
        "scatter[None](%f, %s, %i)",
        "scatter[None](%x, %m, %i)",
        "scatter[@numpy.less](%x, %s, %i)",
        "%1: i64[q] = nonzero(%x)",
        "%1: f64[n] = ufunc[@numpy.add](%x, %f)",
        "%1: f64[n] = ufunc[@numpy.add](%x, %x, %x)",
        "%1: f64[n] = ufunc[@numpy.add](%x, %r)",
        "%1: f64[n] = ufunc[@numpy.add](%x, %e)",
        "%1: f64[n] = ufunc[@numpy.matmul](%x, %x)",
        "%1: f64[n] = select(%x, %x, %x)",
        "%1: f64[n] = reduce[@numpy.add, (2), False](%m)",
        "%1: f64[n] = reduce[@numpy.add, (1, 1), False](%m)",
        "%1: f64[n] = reduce[@numpy.sin, (1), False](%m)",
        "%1: f64[n] = accumulate[@numpy.add, 1](%x)",
        "%1: i64 = arg_reduce[True, 3](%x)",
        "%1: f64[n, k] = matmul(%m, %x)",
        "%1: f64[p, p] = reduce_as(%x, %n, %n)",
        "%1: float = arithmetic['add'](%r, %n)",
        "%1: float = arithmetic['attrgetter'](%r)",
        "%1: float = arithmetic['lshift'](%r, %r)",
        "%1: float = math['system'](%r)",
        "%1: float = math['atan2'](%r)",
        "%1: object = to_number[@builtins.str](%r)",
        "%1: f64 = to_scalar[f64](%x)",
        "%1: object = pack[@builtins.type](%x)",
        "append(%x, %s)",
        "host[@builtins.len, (operand(1)), dict(), (), effect(none)](%o)",
        "host[@builtins.len, (), dict(), (3), effect(none)]",
        "check[@builtins.ValueError, 'no'](%x)",
        "if[True](%s) {\n exit[1]\n }",
        "%1: f64[n] = reusing_ufunc[@numpy.add, 2](%x, %x)",
        "%1: f64[n] = reusing_ufunc[@numpy.sqrt, 0](%x)",
        "%1: b8[n] = reusing_ufunc[@numpy.less, 0](%x, %x)",
    ],
)
def test_operands_that_an_op_is_not_made_for(line):
    with pytest.raises(Malformed, match="does not take"):
        check_program(program_with(line))


@pytest.mark.parametrize(
    ("line", "attribute"),
    [
        ("%1: f64[] = index[0.0](%x, %n)", "axis"),
        ("%1: f64[n] = transpose[[0]](%x)", "axes"),
        ("%1: f64[n] = copy['F'](%x)", "order"),
        ("%1: f64[n] = cast[dtype('O8')](%x)", "dtype"),
        ("%1: f64[n] = cast[dtype('>f8')](%x)", "dtype"),
        ("%1: f64[n] = ufunc[@builtins.print](%x)", "ufunc"),
        ("%1: int[q] = size_of['n']", "size"),
        ("check[@builtins.print, 'no'](%b)", "error"),
        ("check[@builtins.int, 'no'](%b)", "error"),
        ("require[True, @builtins.ValueError, 'no']", "relation"),
        ("checkpoint['first']", "number"),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_attribute_of_a_wrong_type(line, attribute):
    with pytest.raises(Malformed, match=f"has a wrong `{attribute}`"):
        check_program(program_with(line))


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("%1: f32[n] = copy['C'](%x)", r"gives \(f64\[n\]\), where \(f32\[n\]\) is declared"),
        ("%1: f64[k] = copy['C'](%x)", r"where \(f64\[k\]\) is declared"),
        ("%1: f64[n] = broadcast_to(%x, %n)", "const f64"),
        ("%1: int[4] = constant[3]", "is declared"),
        ("%1: f64[k] = nonzero(%x)", "does not take"),
        ("%1: f64 = checkpoint[0]", "has results"),
        (BLOCK.replace("jump ^0(%x)", "jump ^0"), "wrong number of values"),
        (BLOCK.replace("jump ^0(%x)", "jump ^0(%f)"), "is declared"),
        (BLOCK.replace("%1: f64[n]", "%1: f64[k]"), "is declared"),
        ("block ^0 {\n loop(%n) ^1(%1: int[0]) {\n jump ^0\n }\n }", "is declared"),
    ],
)
def test_types_that_do_not_follow(lines, complaint):
    with pytest.raises(Malformed, match=complaint):
        check_program(program_with(lines))


MAY_BE_MISSING = """
%u: f64[0] = undefined[type(f64[0])]
%1: f64[a] = block ^0 {{
  if[True](%b) {{
    jump ^0(%u)
  }}
  %2: f64[q] = slice[0](%x, %n, %n, %n)
  jump ^0(%2)
}}
%3: f64[c], %4: f64[{size}] = block ^1 {{
  if[True](%b) {{
    jump ^1(%1, %1)
  }}
  jump ^1(%x, %x)
}}
"""


def test_a_value_that_may_be_missing_shares_no_new_size():
    check_program(program_with(MAY_BE_MISSING.format(size="d")))
    with pytest.raises(Malformed, match="may be missing"):
        check_program(program_with(MAY_BE_MISSING.format(size="c")))


def use_an_inner_value(body, block, branch):
    body.nodes[-1].operands = branch.region.nodes[0].results


def jump_to_a_branch(body, block, branch):
    branch.region.nodes[-1].target = branch


def jump_from_outside(body, block, branch):
    body.nodes[-1] = block.region.nodes[-1]


def drop_a_terminator(body, block, branch):
    branch.region.nodes.pop()


def leave_early(body, block, branch):
    body.nodes.insert(0, parse_program("program 'p' () {\nexit[1]\n}").body.nodes[0])


def define_twice(body, block, branch):
    branch.region.nodes.insert(0, branch.region.nodes[0])


def steal_a_result(body, block, branch):
    block.result.node = branch


def drop_a_region(body, block, branch):
    branch.region = None


def give_a_branch_parameters(body, block, branch):
    branch.region = Region([Value(block.result.type)], branch.region.nodes)


def use_an_unknown_size(body, block, branch):
    [node, _] = program_with("%1: int[n] = size_of[size(n)]").body.nodes
    node.op = SizeOf(symbol() + 1)
    node.result.type = node.op.infer()
    body.nodes.insert(0, node)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (use_an_inner_value, "value that is not in scope"),
        (jump_to_a_branch, "no block or loop around it"),
        (jump_from_outside, "no block or loop around it"),
        (drop_a_terminator, "does not end in a terminator"),
        (leave_early, "is not the last of its region"),
        (define_twice, "defined twice"),
        (steal_a_result, "belongs to another node"),
        (drop_a_region, "lacks a region"),
        (give_a_branch_parameters, "only a loop takes"),
        (use_an_unknown_size, "size that is not in scope"),
    ],
)
def test_broken_structure(damage, complaint):
    program = program_with(BLOCK)
    check_program(program)
    block = program.body.nodes[0]
    damage(program.body, block, block.region.nodes[0])
    with pytest.raises(Malformed, match=complaint):
        check_program(program)
