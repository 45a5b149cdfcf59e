"""`DY2ST_VERIFY=1`."""

import io
import os
import subprocess
import sys
import threading
import types

import numpy as np
import pytest

import dy2st
from dy2st.static.gate import supervised_by
from dy2st.verification.calls import Trial
from dy2st.verification.live import checked_call
from dy2st_ops.library.elementwise import Ufunc

LIVE = """
import sys
import numpy as np
import dy2st
from dy2st_ops.library.host import Host

log = []

@dy2st.to_static(backend="interpreter")
def step(x):
    x += np.random.normal(size=len(x))
    log.append(x[0])
    print("step", len(log))
    return np.sort(x)

@dy2st.to_static
def save(x):
    with open("log.txt", "a") as file:
        file.write("once")
    return x * 2

if "fault" in sys.argv:
    kernel = Host.kernel
    Host.kernel = lambda self, *x: -kernel(self, *x) if self.results else kernel(self, *x)
np.random.seed(0)
x = np.zeros(3)
print(step(x), step(x), save(x), x, log, np.random.rand())
"""


def run_live(folder, *words, **environment):
    (folder / "live.py").write_text(LIVE)
    command = [sys.executable, "live.py", *words]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


def test_checking_real_calls_has_each_effect_once(tmp_path):
    checked = run_live(tmp_path, DY2ST_VERIFY="1")

    assert (tmp_path / "log.txt").read_text() == "once"
    assert "leaves `save` unchecked" in checked.stderr
    assert checked.stdout == run_live(tmp_path, DY2ST_DISABLE="1").stdout != ""


def test_checking_real_calls_raises_on_a_wrong_answer(tmp_path):
    checked = run_live(tmp_path, "fault", DY2ST_VERIFY="1")

    assert checked.returncode == 1
    assert "MismatchError: the compiled `step` differs" in checked.stderr


def checked(function, **options):
    with supervised_by(checked_call):
        return dy2st.to_static(function, backend="interpreter", **options)


def test_a_line_for_an_open_file_is_written_once(caplog):
    log = io.StringIO()

    def logged(x):
        print("total", x.sum(), file=log)
        return x * 2

    static = checked(logged)
    static(np.ones(2))
    static(np.ones(2))

    assert log.getvalue() == "total 2.0\n" * 2
    assert caplog.text.count("leaves `logged` unchecked, since it can write to `log`") == 1


def test_a_line_for_the_original_standard_output_is_written_once(capfd):
    def told(x):
        print("total", x.sum(), file=sys.__stdout__, flush=True)
        return x * 2

    checked(told)(np.ones(2))

    assert capfd.readouterr().out == "total 2.0\n"


def test_the_standard_output_still_takes_bytes_and_describes_itself(capfd):
    def told(x):
        sys.stdout.buffer.write(b"by")
        sys.stdout.buffer.writelines([b"tes", b"\n"])
        return x * 2, sys.stdout.encoding, sys.stdout.fileno(), sys.stdout.isatty()

    _, *description = checked(told)(np.ones(2))

    assert description == [sys.stdout.encoding, sys.stdout.fileno(), sys.stdout.isatty()]
    assert capfd.readouterr().out == "bytes\n"


def test_a_standard_output_of_text_alone_stays_one(monkeypatch):
    def told(x):
        print("sum", x.sum())
        return hasattr(sys.stdout, "buffer"), sys.stdout.getvalue()

    monkeypatch.setattr(sys, "stdout", io.StringIO())
    print("before")

    assert checked(told)(np.ones(2)) == (False, "before\nsum 2.0\n")
    assert dy2st.verify(told, np.ones(2), variations=False).ok


def counts_by_assignment(x, counts):
    counts.calls = getattr(counts, "calls", 0) + 1
    return x * counts.calls


def counts_by_setattr(x, counts):
    setattr(counts, "calls", getattr(counts, "calls", 0) + 1)  # noqa: B010
    return x * 2


@pytest.mark.parametrize("counted", [counts_by_assignment, counts_by_setattr])
def test_an_attribute_that_a_call_adds_to_a_class_is_counted_once(counted):
    class Counts:
        pass

    assert dy2st.verify(counted, np.ones(2), Counts, variations=False).ok
    assert not hasattr(Counts, "calls")
    checked(counted)(np.ones(2), Counts)

    assert Counts.calls == 1


def test_a_write_through_a_local_import_happens_once(monkeypatch, caplog):
    module = types.ModuleType("tallies")
    module.table = np.zeros(1)
    monkeypatch.setitem(sys.modules, "tallies", module)

    def counted(x):
        import tallies

        tallies.table[0] += 1
        return x * 2

    checked(counted)(np.ones(2))

    assert (module.table[0], caplog.text) == (1, "")


def refuse_negative(x):
    x += 1
    if np.tanh(x).sum() < 0:
        raise ValueError("negative")
    return x


def test_an_error_that_the_eager_call_raises_too_comes_through():
    x = np.full(2, -3.0)

    with pytest.raises(ValueError, match="negative"):
        checked(refuse_negative)(x)

    assert x.tolist() == [-2, -2]


def test_an_error_of_the_compiled_call_alone_is_a_mismatch(monkeypatch):
    kernel = Ufunc.kernel

    def faulty(op, *operands):
        return -kernel(op, *operands) if op.ufunc is np.tanh else kernel(op, *operands)

    monkeypatch.setattr(Ufunc, "kernel", faulty)

    with pytest.raises(AssertionError, match="raises ValueError"):
        checked(refuse_negative)(np.ones(2))


def test_what_a_context_manager_does_about_an_error_happens_once(tmp_path):
    class Noting:
        def __enter__(self):
            return self

        def __exit__(self, kind, error, traceback):
            if kind:
                with open(tmp_path / "errors.txt", "a") as file:
                    file.write("failed")

    def element(x, position):
        with Noting():
            return x[position]

    with pytest.raises(IndexError):
        checked(element)(np.ones(2), 5)

    assert (tmp_path / "errors.txt").read_text() == "failed"


def test_a_refusal_by_the_input_spec_is_no_mismatch():
    static = checked(refuse_negative, input_spec=[dy2st.InputSpec([3], "float64")])

    with pytest.raises(ValueError, match="input_spec"):
        static(np.ones(2))


def test_what_another_thread_prints_meanwhile_is_kept_and_not_compared(monkeypatch, capsys):
    asked, printed = threading.Semaphore(0), threading.Semaphore(0)
    trial_run = Trial.run

    def bystander():
        asked.acquire()
        print("from elsewhere")
        printed.release()

    def run_with_a_print(trial, function, *limits):
        def interrupted(*args):
            asked.release()
            printed.acquire(timeout=60)
            return function(*args)

        return trial_run(trial, interrupted, *limits)

    monkeypatch.setattr(Trial, "run", run_with_a_print)
    threading.Thread(target=bystander, daemon=True).start()

    checked(refuse_negative)(np.ones(2))

    assert capsys.readouterr().out == "from elsewhere\n"
