import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from dy2st_ops.library.elementwise import Ufunc
from fuzz import campaign, generator, short_programs
from fuzz.campaign import judge_isolated, judge_seeds, shrunk
from fuzz.generator import generate
from fuzz.judge import Judgement, Way, judge, ways_for
from fuzz.short_programs import generate_short
from fuzz.shrinker import shrink

FOUND = sorted((Path(__file__).parent / "found").glob("*.py"))
INTERPRETED = [Way("bytecode", "interpreter")]

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="programs are isolated by fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.mark.parametrize("write", [generate, generate_short])
def test_random_programs_agree_with_numpy_and_are_one_graph(write, monkeypatch):
    monkeypatch.setattr(short_programs, "_MISTAKEN_SHARE", 0)
    judgements = {seed: judge(write(seed), ways_for(seed)) for seed in range(20)}

    assert {seed: each.finding for seed, each in judgements.items() if each.finding} == {}
    assert sum(each.is_one_graph for each in judgements.values()) >= 18


def test_what_numpy_refuses_is_refused_in_the_same_words(monkeypatch):
    monkeypatch.setattr(short_programs, "_MISTAKEN_SHARE", 1)

    findings = {seed: judge(generate_short(seed), INTERPRETED).finding for seed in range(40)}

    assert {seed: finding for seed, finding in findings.items() if finding} == {}


@pytest.mark.parametrize("file", FOUND, ids=lambda file: file.stem)
def test_a_program_that_once_failed_agrees_with_numpy(file):
    assert judge(file.read_text(), ways_for(0)).finding is None


def test_a_seed_always_gives_the_same_program():
    assert generate(7) == generate(7) != generate(8)


def test_the_shrinker_takes_every_kind_of_generated_module():
    sources = [generate_short(seed) for seed in range(8)]
    assert {"EXACT_VARIANTS" in source for source in sources} == {True, False}

    for source in sources:
        assert len(shrink(source, lambda candidate: True)) < len(source)


def test_a_statement_that_never_ends_is_not_written(monkeypatch):
    class Endless(generator.Writer):
        def definition(self, depth, loops):
            return ["while True:", "    pass"]

    monkeypatch.setattr(generator, "_PATIENCE_SECONDS", 0.01)

    assert "while True" not in generate(0, Endless)


PROGRAM = """
import numpy as np
from fuzz.values import array

def f(a0, a1):
    v1 = a1[1:] + 2
    if a0.sum() < 1000:
        v2 = np.abs(a0.T * 3)
        a1[0] = v1[0]
    return v1, v2 + 1

def inputs(n, m, k, style):
    a0 = array("float32", (n, m), 1, style)
    a1 = array("int64", (n,), 2, style)
    return a0, a1

CALLS = [(7, 5, 3, 0), (16, 8, 2, 4)]
"""


def plant(monkeypatch, fault):
    kernel = Ufunc.kernel

    def faulty(self, *operands):
        result = kernel(self, *operands)
        return fault(result) if self.ufunc is np.absolute else result

    monkeypatch.setattr(Ufunc, "kernel", faulty)


@needs_fork
def test_one_wrong_bit_is_found_and_the_program_shrunk_to_its_cause(monkeypatch):
    plant(monkeypatch, lambda result: np.nextafter(result, np.inf))

    source, finding = shrunk(PROGRAM, judge(PROGRAM, INTERPRETED).finding)

    assert finding.aspect == "values"
    assert "np.abs(" in source
    assert not any(part in source for part in ("if ", "a1", "* 3", "(16, 8"))


def test_a_wrong_gradient_is_a_finding():
    source = "import dy2st\n" + PROGRAM.replace("a0.T * 3", "a0.T * dy2st.stop_gradient(a0.T)")

    assert "central differences" in judge(source, [Way("auto", "gradient")]).finding.detail


def test_a_fault_of_ours_is_a_finding_even_where_numpy_is_undefined(monkeypatch):
    def fail(result):
        raise AssertionError("planted")

    plant(monkeypatch, fail)
    source = PROGRAM.replace("a1[1:] + 2", "(a0[:, 0] * 0 - 2).astype(np.uint32)")

    assert judge(source, INTERPRETED).finding is not None


@pytest.mark.parametrize(("signs", "is_judged"), [("v2", True), ("v2 * np.nan", False)])
def test_a_call_is_skipped_only_if_it_copies_a_nans_sign(signs, is_judged, monkeypatch):
    plant(monkeypatch, lambda result: result + 1)
    copying = f"v3 = {signs} + 0\n    np.copysign(v2, v3, out=v3, casting='unsafe')\n    return"
    source = PROGRAM.replace("return v1, v2 + 1", f"{copying} v3")

    assert (judge(source, INTERPRETED).finding is not None) == is_judged


@pytest.mark.parametrize("dtype", ["int32", "uint8"])
def test_a_nan_in_an_integer_view_excuses_no_other_element(dtype, monkeypatch):
    plant(monkeypatch, lambda result: result + 1)
    source = PROGRAM.replace("v2 + 1", f"np.append(v2, np.float32('nan')).view(np.{dtype})")

    assert judge(source, INTERPRETED).finding.aspect == "values"


@needs_fork
def test_a_crash_of_the_process_is_a_finding(monkeypatch):
    plant(monkeypatch, lambda result: os.kill(os.getpid(), signal.SIGKILL))

    finding = judge_isolated(PROGRAM, INTERPRETED).finding

    assert (finding.aspect, finding.detail) == ("crash", "killed by SIGKILL")


@needs_fork
def test_many_runs_that_each_end_are_no_hang(monkeypatch):
    monkeypatch.setattr(campaign, "_PATIENCE_SECONDS", 2)
    judge(PROGRAM, INTERPRETED)  # so that no run has to import the compiler
    plant(monkeypatch, lambda result: time.sleep(0.1) or result)

    assert judge_isolated(PROGRAM + "CALLS *= 15", INTERPRETED).finding is None


@needs_fork
def test_one_run_that_does_not_end_is_a_hang(monkeypatch):
    monkeypatch.setattr(campaign, "_PATIENCE_SECONDS", 1)
    plant(monkeypatch, lambda result: time.sleep(60))

    assert judge_isolated(PROGRAM, INTERPRETED).finding.aspect == "hang"


@needs_fork
def test_each_seed_is_judged_once_though_workers_crash_and_hang(monkeypatch):
    def judge_badly(seed, ways):
        if seed in (4, 5):
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(60 * (seed == 17))
        return Judgement(None)

    monkeypatch.setattr(campaign, "judge", judge_badly)
    monkeypatch.setattr(campaign, "_PATIENCE_SECONDS", 2)

    judged = sorted(judge_seeds(range(250), int, ["interpreter"], jobs=3))

    assert [seed for seed, _ in judged] == list(range(250))
    aspects = {seed: each.finding.aspect for seed, each in judged if each.finding}
    assert aspects == {4: "crash", 5: "crash", 17: "hang"}
