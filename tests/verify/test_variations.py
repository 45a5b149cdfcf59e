"""Rewrites that are right on the example, and wrong beyond it."""

import threading

import numpy as np
import pytest

import dy2st
from dy2st.verification.calls import Arguments
from dy2st.verification.effects import noticing_effects
from dy2st.verification.variations import variations

UNHURRIED = {"seconds": 300, "timing": False}  # a slow machine tries the same variations
SQUARE = np.arange(16.0).reshape(4, 4)


def in_pairs(x):
    half = len(x) // 2
    return (x[:half] + x[half : 2 * half]).sum(axis=0)


REWRITES = {
    "odd": (lambda x: x.sum(axis=0), in_pairs, "size 7"),
    "one": (lambda x: x * 2, lambda x: x.squeeze() * 2, "size 1"),
    "empty": (lambda x: x.sum(), lambda x: x[0].sum() + x[1:].sum(), "size 0"),
    "unequal": (lambda x: x.shape[1] * x, lambda x: len(x) * x, "alone"),
    "Fortran": (lambda x: x.flatten(), lambda x: x.flatten("K"), "Fortran"),
    "strided": (lambda x: x.T, lambda x: x.T if x.flags.forc else -x.T, "strided"),
    "NaN": (lambda x: np.maximum(x, 0), lambda x: np.where(x > 0, x, 0), "nan in x"),
    "infinity": (lambda x: x * 0, lambda x: np.where(np.isnan(x), x, 0), "inf in x"),
}


@pytest.mark.parametrize("case", REWRITES)
def test_a_fault_that_the_example_hides_is_found(case):
    reference, rewrite, label = REWRITES[case]

    assert dy2st.verify(rewrite, SQUARE, against=reference, variations=False, timing=False).ok
    report = dy2st.verify(rewrite, SQUARE, against=reference, **UNHURRIED)

    assert label in report.mismatches[0].input


def test_indices_and_counts_stay_valid_when_sizes_change():
    def lookup(table, rows, count):
        return table.reshape(count, -1)[rows]

    report = dy2st.verify(lookup, np.ones((10, 2)), np.array([9, 0, -10, 5]), 10, **UNHURRIED)

    assert report.ok
    assert {f"size {size} in place of 10" for size in (1, 3, 13)} <= set(report.varied)


def test_inputs_on_which_both_fail_are_skipped():
    report = dy2st.verify(lambda x, y: (x + y).max(), np.ones(4), np.ones(4), **UNHURRIED)

    assert report.ok
    assert {"size 0 in place of 4", "size 5 on axis 0 of y alone"} <= set(report.skipped)


def converge(x):
    while True:
        x = x / 2
        if x[0] < 1:
            return x


def test_an_input_on_which_the_reference_never_ends_is_skipped_in_any_thread():
    reports = [dy2st.verify(converge, np.full(1, 9.0), **UNHURRIED)]
    thread = threading.Thread(
        target=lambda: reports.append(dy2st.verify(converge, np.full(1, 9.0)))
    )
    thread.start()
    thread.join()

    assert [report.ok and "nan in x" in report.skipped for report in reports] == [True, True]


def test_branches_that_no_input_took_are_reported():
    def clipped(x):
        if len(x) > 1:
            x = x + 1
        if x.size > 1000:
            x = x[:1000] * 2
        return x

    [branch] = dy2st.verify(clipped, np.ones(4), **UNHURRIED).untaken_branches

    first = clipped.__code__.co_firstlineno
    assert (branch.location.line, branch.first_line_not_run.line) == (first + 3, first + 4)


def test_the_seed_decides_the_inputs():
    def places_of_nan(seed):
        made = (make() for make in variations(Arguments((SQUARE,), {}, ("x",)), seed, bool))
        return [np.flatnonzero(np.isnan(each.attempts[0].args[0])).tolist() for each in made]

    assert places_of_nan(1) == places_of_nan(1) != places_of_nan(2)


def test_variations_beyond_the_time_are_counted():
    report = dy2st.verify(np.tanh, SQUARE, seconds=0, timing=False)

    assert (report.ok, report.varied) == (True, [])
    assert f"{report.not_tried} left for lack of time" in str(report)


def test_bytecode_that_an_import_writes_elsewhere_is_no_effect(tmp_path, monkeypatch):
    (tmp_path / "imported_late.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.pycache_prefix", str(tmp_path / "bytecode"))
    monkeypatch.setattr("sys.dont_write_bytecode", False)

    with noticing_effects() as effects:
        __import__("imported_late")

    assert list(tmp_path.glob("bytecode/**/imported_late*.pyc"))
    assert effects == []
