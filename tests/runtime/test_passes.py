"""Each pass, as text in and text out."""

import pytest

from dy2st_ops.checker import check_program
from dy2st_ops.library.control import Loop
from dy2st_ops.text.parser import parse_program
from dy2st_runtime.passes.aliases import Aliases, written_inputs
from dy2st_runtime.passes.checkpoints import hoist_checks, prune_checkpoints
from dy2st_runtime.passes.dead_code import remove_dead_code
from dy2st_runtime.passes.peeling import straighten_loops
from dy2st_runtime.passes.simplify import simplify

INPUTS = "%x: f64[n], %y: f64[n], %k: int[p], %b: bool"
INDEXES = "require[indexes(p, n), @builtins.IndexError, 'out of bounds']"


def program(lines):
    return parse_program(f"program 'p' ({INPUTS}) {{\n{lines}\n}}")


def assert_gives(passes, before, after):
    result = program(before)
    for each in passes:
        result = each(result)
        check_program(result)
    assert str(result) == str(program(after))


def test_constants_fold_and_decide_branches():
    before = """%1: int[2] = constant[2]
        %2: bool = arithmetic['lt'](%1, %1)
        %3: f64[n] = block ^0 {
          if[True](%2) {
            jump ^0(%x)
          }
          jump ^0(%y)
        }
        exit[0](%3)"""
    assert_gives([simplify, remove_dead_code], before, "exit[0](%y)")


def test_a_repeated_expression_is_computed_once():
    before = """%1: f64[n] = ufunc[@numpy.exp](%x)
        %2: f64[n] = ufunc[@numpy.exp](%x)
        %3: f64[n] = ufunc[@numpy.add](%1, %2)
        exit[0](%3)"""
    after = """%1: f64[n] = ufunc[@numpy.exp](%x)
        %3: f64[n] = ufunc[@numpy.add](%1, %1)
        exit[0](%3)"""
    assert_gives([simplify], before, after)


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param("%2: f64[n] = ufunc[@numpy.exp](%x)\nexit[0](%1, %2)", id="both are seen"),
        pytest.param(
            """store(%y, %1)
            %2: f64[n] = ufunc[@numpy.exp](%x)
            %3: f64[n] = ufunc[@numpy.add](%1, %2)
            exit[0](%3)""",
            id="an input that may be the operand is written",
        ),
        pytest.param(
            """store(%1, %y)
            %2: f64[n] = ufunc[@numpy.exp](%x)
            %3: f64[n] = ufunc[@numpy.add](%1, %2)
            exit[0](%3)""",
            id="the first result is written",
        ),
    ],
)
def test_arrays_that_can_be_told_apart_stay_two(lines):
    text = f"%1: f64[n] = ufunc[@numpy.exp](%x)\n{lines}"
    assert_gives([simplify], text, text)


def test_dead_values_go_but_their_checks_and_visible_stores_stay():
    before = f"""{INDEXES}
        %1: f64 = load(%x, %k)
        %2: f64[n] = copy['C'](%x)
        store(%2, %y)
        store(%x, %y)
        exit[0]"""
    assert_gives([remove_dead_code], before, f"{INDEXES}\nstore(%x, %y)\nexit[0]")


def test_a_value_that_only_goes_round_a_loop_is_dead():
    before = """loop(%x) ^0(%1: f64[n]) {
          if[True](%b) {
            exit[0]
          }
          %2: f64[n] = ufunc[@numpy.exp](%1)
          jump ^0(%2)
        }"""
    after = "loop ^0 {\nif[True](%b) {\nexit[0]\n}\njump ^0\n}"
    assert_gives([remove_dead_code], before, after)


def test_a_check_moves_above_a_store_and_frees_its_checkpoint():
    before = f"""checkpoint[1]
        store(%x, %y)
        checkpoint[2]
        {INDEXES}
        exit[0]"""
    after = f"checkpoint[1]\n{INDEXES}\nstore(%x, %y)\nexit[0]"
    assert_gives([hoist_checks, prune_checkpoints], before, after)


def test_a_check_never_stands_between_a_store_and_its_checkpoint():
    text = """store(%x, %y)
        %1: f64 = reduce[@numpy.add, (0), False](%x)
        %2: bool = to_number[@builtins.bool](%1)
        checkpoint[2]
        check[@builtins.ValueError, 'zero'](%2)
        exit[0]"""
    assert_gives([hoist_checks, prune_checkpoints], text, text)


def test_the_way_back_of_a_loop_becomes_its_last_node():
    before = "loop ^0 {\nif[True](%b) {\nstore(%x, %y)\njump ^0\n}\nexit[0]\n}"
    after = "loop ^0 {\nif[False](%b) {\nexit[0]\n}\nstore(%x, %y)\njump ^0\n}"
    assert_gives([straighten_loops], before, after)


@pytest.mark.parametrize(("passed", "may_alias"), [("%2, %1", False), ("%2, %2", True)])
def test_buffers_that_swap_each_trip_stay_apart(passed, may_alias):
    swapping = program(f"loop(%x, %y) ^0(%1: f64[n], %2: f64[n]) {{\njump ^0({passed})\n}}")
    [loop] = (node for node in swapping.body.nodes if isinstance(node.op, Loop))
    assert Aliases(swapping, inputs_are_apart=True).may_alias(*loop.receivers) == may_alias
    assert Aliases(swapping).may_alias(*loop.receivers)


def test_an_input_is_written_through_a_view_that_a_jump_passes():
    lines = """%1: f64[n] = transpose[(0)](%y)
        loop(%1) ^0(%2: f64[n]) {
          store(%2, %x)
          jump ^0(%2)
        }"""
    assert written_inputs(program(lines)) == [1]
