"""Compares what a function and its exported form give, and leave in their arguments."""

import copy

import numpy as np

_TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-9}  # by bytes in each real component


def assert_same(actual, wanted, place="result"):
    if isinstance(wanted, tuple) and hasattr(wanted, "_fields"):
        actual, wanted = actual._asdict(), wanted._asdict()
    assert type(actual) is type(wanted), place
    if isinstance(wanted, tuple | list):
        actual, wanted = dict(enumerate(actual)), dict(enumerate(wanted))
    if isinstance(wanted, dict):
        assert list(actual) == list(wanted), place
        for key, item in wanted.items():
            assert_same(actual[key], item, f"{place}[{key!r}]")
    elif np.asarray(wanted).dtype.kind in "fc":
        actual, wanted = np.asarray(actual), np.asarray(wanted)
        tolerance = _TOLERANCES[wanted.real.dtype.itemsize]
        floor = 0.1 * tolerance * float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        np.testing.assert_allclose(actual, wanted, tolerance, floor, err_msg=place, strict=True)
    else:
        np.testing.assert_array_equal(actual, wanted, place, strict=True)


def observed(function, arguments):
    arguments = copy.deepcopy(arguments)
    with np.errstate(all="ignore"):
        return {"result": function(*arguments), "arguments": arguments}


def assert_behaves_as(exported, function, *arguments):
    assert_same(observed(exported, arguments), observed(function, arguments), "call")


def line_of(error):
    """The text of the line that a refusal names."""
    with open(error.file, encoding="utf-8") as file:
        return file.readlines()[error.line - 1].strip()
