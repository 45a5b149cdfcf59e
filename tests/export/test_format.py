"""A file of version 1 always loads. A damaged or hostile one is refused, or is safe to run."""

import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dy2st
from dy2st_runtime.saved import archive, names
from export import corruption
from export.results import assert_behaves_as

FOLDER = Path(__file__).parent
VERSION_1 = FOLDER / "version-1.dy2st"  # of `corruption.original`; never write it again


def test_a_file_of_version_1_still_runs(backend):
    loaded = dy2st.load(VERSION_1, backend=backend)
    assert_behaves_as(loaded, corruption.original, *corruption.ARGUMENTS)
    assert_behaves_as(loaded, corruption.original, np.ones((9, 3)), np.array([1, 1]), 0)
    with pytest.raises(ValueError, match="nothing after 0 steps"):
        loaded(np.ones((0, 3)), np.array([1]), 0)


def test_every_listed_function_exists_under_its_name():
    pytest.importorskip("scipy.special")
    for name in names._IMPORTED:
        function = names.resolve(name)
        assert names.resolve(names.name_of(function)) is function, name


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a program that `dy2st.save` wrote"),
        (lambda data: b"\x80\x04" + data, "not a program that `dy2st.save` wrote"),
        (lambda data: data[:10], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + b"\0", "oversized"),
        (lambda data: data[:12] + struct.pack("<I", 2**31) + data[16:], "oversized"),
        (lambda data: data[:16] + struct.pack("<Q", 2**60) + data[24:], "truncated"),
        (lambda data: data[:8] + struct.pack("<I", 2) + data[12:], "version 2.*a newer dy2st"),
        (lambda data: data.replace(b"numpy.add", b"numpy.exp"), "altered"),
        (lambda data: data[:-70] + b"\1" + data[-69:], "altered"),
    ],
)
def test_damage_is_named_with_the_file(damage, cause, path):
    path.write_bytes(damage(VERSION_1.read_bytes()))
    with pytest.raises(ValueError, match=f"cannot load '.*model.dy2st': .*{cause}"):
        dy2st.load(path)


def test_what_is_no_file_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        dy2st.load(tmp_path / "missing")
    with pytest.raises(ValueError, match="not a regular file"):
        dy2st.load(tmp_path)


def test_a_write_that_fails_leaves_the_old_file(path, monkeypatch):
    def full(_):
        raise OSError("no space left")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        dy2st.save(np.tanh, path, [np.ones(2)])
    assert [path.read_text(), *path.parent.iterdir()] == ["old", path]


def written_by_hand(path, lines, inputs="%x: f64[n], %i: i64[k], %p: int[p]", backend="native"):
    """A file with a checksum that fits, whose program returns `%r`."""
    description = {
        "parameters": [{"name": name, "pattern": f"operand({i})"} for i, name in enumerate("xip")],
        "inputs": list("xip"),
        "weights": [],
        "endings": [{"pattern": "operand(0)"}],
        "program": [f"program 'p' ({inputs}) {{", *lines.split(";"), "exit[0](%r)", "}"],
    }
    archive.write(path, json.dumps(description).encode(), [])
    return dy2st.load(path, backend=backend)


def call(function, arguments, keywords="", result="object", effect="none"):
    attributes = f"@{function}, ({arguments}), dict({keywords}), (type({result})), effect({effect})"
    return f"%r: {result} = host[{attributes}](%x)"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (call("builtins.print", "'run'"), "`builtins.print` is not a function or a class that may"),
        (call("numpy.load", "'file'"), "`numpy.load` is not"),
        (call("numpy.lib.stride_tricks.as_strided", "operand(0)"), "as_strided` is not"),
        (call("builtins.ValueError", ""), "cannot call"),
        (call("numpy.round", "operand(0), 0, operand(0)"), "write to an argument"),
        (call("numpy.median", "operand(0)", "('overwrite_input', True)"), "write to an argument"),
        (call("numpy.pad", "operand(0), 1, @numpy.put"), "cannot pass"),
        (call("numpy.put", "operand(0), 0, 1"), "writes to its first operand"),
        ("%r: object = constant[[1]]", "cannot hold a `list`"),
        ("%r: f64 = load(%x, %p);checkpoint[0]", "cannot use `checkpoint`"),
        ("%r: f64 = load(%i, %p)", r"gives \(i64\)"),
        ("%r: f64 = load(%x, %p);%c: bool = constant[True];if[True](%c) {;exit[1];}", "no ending"),
    ],
)
def test_a_program_may_use_only_the_fixed_lists(lines, cause, path):
    with pytest.raises(ValueError, match=f"malformed: .*{cause}"):
        written_by_hand(path, lines)


ZERO, ONE = "%0: int[0] = constant[0];", "%1: int[1] = constant[1];"
COUNTED = "%n: int[m] = size_of[size(n)];%c: i64[c] = iota(%n);%s: i64 = to_scalar[i64](%p);"


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ("%r: f64 = load(%x, %p)", IndexError),
        ("%r: f64[k] = gather(%x, %i)", IndexError),
        ("%r: f64 = constant[f64(1.0)];scatter[None](%x, %r, %i)", IndexError),
        (f"{ZERO}{ONE}%r: f64[p] = slice[0](%x, %0, %p, %1)", ValueError),
        (f"{ONE}%n: int[n] = size_of[size(n)];%r: f64[n] = slice[0](%x, %1, %n, %1)", ValueError),
        (f"{COUNTED}%r: f64[g] = gather(%x, %c)".replace("size(n)", "size(n + 1)"), IndexError),
        (
            f"{COUNTED}%d: i64[c] = ufunc[@numpy.subtract](%c, %s);%r: f64[g] = gather(%x, %d)",
            IndexError,
        ),
        (f"{COUNTED}store(%c, %s);%r: f64[g] = gather(%x, %c)", IndexError),
        ("%r: f64[p] = reshape(%x, %p)", ValueError),
        ("%r: f64[k] = cast[f64](%i);store(%r, %x)", ValueError),
        # Sizes whose proofs would not hold: a broadcast that nothing checked, and an overflow.
        (
            "%b: int[b] = size_of[size(broadcast(n, k))];%r: f64[b] = empty[f64](%b);store(%r, %x)",
            ValueError,
        ),
        (f"%b: int[b] = size_of[size({2**62}*n)];%r: f64[b] = empty[f64](%b)", OverflowError),
        # Types that promise too much.
        (f"{ZERO}%e: f64[m >= 9] = empty[f64](%0);%r: f64 = load(%e, %0)", IndexError),
        (
            f"{ZERO}%u: f64[0] = undefined[type(f64[0])];"
            f"%e: f64[n] = block ^0 {{;jump ^0(%u);}};%r: f64 = load(%e, %0)",
            IndexError,
        ),
        (call("numpy.sort", "operand(0)", result="f64[99]"), RuntimeError),
    ],
)
def test_checks_that_a_file_leaves_out_are_put_back(lines, error, path, backend):
    loaded = written_by_hand(path, lines, backend=backend)
    with pytest.raises(error):
        loaded(np.ones(3), np.array([0, 3]), 10**6)


def test_an_input_is_not_taken_for_what_its_type_says(path):
    inputs = "%x: f64[n >= 9]<1>, %i: i64[k], %p: int[4]"
    loaded = written_by_hand(path, "%r: f64 = load(%x, %p)", inputs)
    assert loaded(np.arange(6.0)[::-2], np.array([0]), 1) == 3
    with pytest.raises(IndexError):
        loaded(np.ones(2), np.array([0]), 4)


def test_a_result_that_is_said_to_be_new_is_new(path):
    loaded, x = (
        written_by_hand(path, call("numpy.asarray", "operand(0)", result="f64[n]")),
        np.ones(2),
    )
    assert not np.shares_memory(loaded(x, np.array([0]), 0), x)


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are those of Linux")
def test_seeded_corruptions_are_refused_or_run_safely():
    command = [sys.executable, FOLDER / "corruption.py", "120"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)
    assert done.returncode == 0, done.stderr
    assert "refused" in done.stdout
    assert "ran natively" in done.stdout
