"""The checker that campaigns use finds all that the whole one does."""

import collections
import random

import dy2st
from dy2st_ops.checker import Malformed, check_program
from fuzz.checking import IncrementalChecker
from fuzz.generator import generate
from fuzz.judge import load


def damage(program, pick):
    """Gives what was changed: an object, the name of a field, and its new value."""
    region = pick(program.body.regions())
    node, other = pick(region.nodes), pick(list(program.body.walk()))
    values = [value for each in program.body.walk() for value in each.results]
    without = [each for each in region.nodes if each is not node]
    place = pick(range(len(region.nodes)))
    return pick(
        [
            (region, "nodes", without),
            (region, "nodes", [*without[:place], node, *without[place:]]),
            (region, "nodes", [node, *region.nodes]),
            (node, "op", other.op),
            (node, "horizon", other.horizon),
            (node, "operands", [*node.operands[1:], pick(values)]),
            (node, "results", other.results),
            (node, "target", other.target),
            (pick(values), "type", pick(values).type),
            (pick(values), "node", other),
        ]
    )


def is_refused(check, program):
    try:
        check(program)
    except Malformed:
        return True
    return False


def test_damage_to_a_program_that_it_has_passed_gets_the_verdict_of_the_whole_checker():
    pick, verdicts = random.Random(0).choice, collections.Counter()
    for seed in range(6):
        module = load(generate(seed))
        program = dy2st.to_static(module["f"]).program(*module["inputs"](*module["CALLS"][0]))
        incremental = IncrementalChecker()
        for _ in range(40):
            incremental(program)
            owner, field, damaged = damage(program, pick)
            intact = getattr(owner, field)
            setattr(owner, field, damaged)
            verdicts[is_refused(check_program, program), is_refused(incremental, program)] += 1
            setattr(owner, field, intact)

    assert verdicts.keys() == {(True, True), (False, False)}
