import re

import pytest

import dy2st

KERNEL = """\
import numpy as np

def kernel(x, i=0):
    y = np.exp(-x * x) + np.ones_like(x)
    return y[i] * x.sum()
"""

SURROUNDINGS = """\
import atexit, sys, __main__
print(sys.argv, __name__, __file__, __package__, __spec__ and __spec__.name, sys.path[0])
print(__main__.__dict__ is globals(), sys.stdin.read())
print("to stderr", file=sys.stderr)
atexit.register(lambda: print(sys.modules["__main__"] is __main__))
sys.exit(7)
"""


@pytest.mark.parametrize(
    "target", [["tool/cli.py"], ["-m", "tool.cli"], ["-m", "tool"], ["tool"]], ids=" ".join
)
def test_a_script_finds_itself_where_python_puts_it(target, python, write):
    write("tool/__init__.py", "")
    write("tool/cli.py", SURROUNDINGS)
    write("tool/__main__.py", SURROUNDINGS)
    words = [*target, "--help", "--", "-m", "two words"]
    assert python("-m", "dy2st", "run", *words, stdin="in") == python(*words, stdin="in")


@pytest.mark.parametrize(
    "ending", ["raise SystemExit", "raise SystemExit('bye')", "raise SystemExit(4)", "1 / 0"]
)
def test_a_script_ends_as_under_python(ending, python, write):
    write("script.py", f"print('before')\n{ending}\n")
    assert python("-m", "dy2st", "run", "script.py") == python("script.py")


def test_an_error_in_compiled_code_has_the_users_traceback(python, write):
    write("script.py", KERNEL + "print(kernel(np.ones(3)))\nkernel(np.ones(3), 5)\n")
    compiled, plain = (
        (status, out, re.sub(r"(?m)^[ ~^]+\n", "", err))  # without the carets
        for status, out, err in (python("-m", "dy2st", "run", "script.py"), python("script.py"))
    )
    assert compiled == plain


def test_a_script_starts_before_numpy_is_loaded(python, write):
    write("script.py", "import sys\nprint({'numpy', 'rich', 'llvmlite'} & set(sys.modules))")
    assert python("-m", "dy2st", "run", "script.py") == (0, "set()\n", "")


def test_workers_that_import_the_plain_script_get_its_functions(python, write):
    source = """
import multiprocessing, beside

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        results = [pool.apply_async(f, [np.zeros(2)]) for f in (kernel, beside.kernel)]
        print(*[result.get(30) for result in results], hasattr(kernel, "stats"))
"""
    write("beside.py", KERNEL)
    write("script.py", KERNEL + source)
    assert python("-m", "dy2st", "run", "script.py") == (0, "0.0 0.0 True\n", "")


def test_only_the_modules_beside_a_script_are_compiled(command, write, tmp_path):
    write("beside.py", KERNEL)
    write("venv/site-packages/installed.py", KERNEL)
    source = "import sys\nsys.path.append('venv/site-packages')\nimport beside, installed\n"
    write("script.py", source + "print(hasattr(beside.kernel, 'stats'), type(installed.kernel))")

    assert command("run", "script.py").out == "True <class 'function'>\n"
    assert not list(tmp_path.glob("__pycache__/beside*"))


def test_a_loop_with_a_break_that_only_capture_sees_stays_with_python(command, write):
    source = """\
import os
import numpy as np

def total(x, noise):
    for i in range(len(x)):
        x[i] += noise() * 0
    return x.sum()

print(total(np.ones(3), os.getpid), total.stats.eager_calls)
"""
    write("script.py", source)
    assert command("run", "script.py") == (0, "3.0 1\n", "")


def test_the_report_counts_functions_that_the_user_decorated_too(command, write):
    source = "import dy2st, os\n@dy2st.to_static\ndef mine(x):\n    return x + os.getpid()\n"
    calls = "for dtype in 'ffd':\n    kernel(np.ones(3, dtype))\n    globals()\nmine(np.ones(3))"
    write("script.py", KERNEL + source + calls)

    result = command("run", "--report", "script.py")

    rows = {line.split()[0]: line.split()[1:5] for line in result.err.splitlines() if line.strip()}
    assert rows["kernel"] == ["script.py:3", "3", "2", "0"]
    assert rows["mine"][1::2] == ["1", "1"]
    assert "skipped the loop: it calls `globals`" in result.err
    assert result.out == "" and "\x1b" not in result.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run missing.py", "cannot read missing.py: No such file"),
        ("run broken.py", "broken.py:2: syntax error"),
        ("run binary.py", "binary.py"),
        ("run -m missing", "no module missing"),
        ("run -m missing.part", "cannot find the module missing.part"),
        ("run", "name what to run"),
        ("convert broken.py", "broken.py:2: syntax error"),
        ("convert script.py -o script.py/inside.py", "cannot write script.py/inside.py"),
        ("explain missing.py", "cannot read missing.py"),
        ("explain script.py:kernal", "no function `kernal`. Did you mean `kernel`?"),
        ("export script.py", "name the function"),
        ("export script.py:kernal", "no function `kernal`. Did you mean `kernel`?"),
        ("export script.py:np", "`np` is a module"),
        ("export script.py:kernel", "the parameter `x` needs an input"),
        ("export script.py:kernel --input x:flaot32[3]", "Did you mean float32?"),
        ("export script.py:kernel --input 1 -o script.py", "would overwrite the script"),
        ("export failing.py:f", "ZeroDivisionError: division by zero"),
    ],
)
def test_a_mistake_gets_a_short_message_and_status_2(words, message, command, write):
    write("script.py", KERNEL)
    write("broken.py", "x = 1\nreturn '\x1b[31m'\n")
    write("binary.py", b"\x00\xff\xfe")
    write("failing.py", "1 / 0")

    status, out, err = command(*words.split())

    assert (status, out) == (2, "")
    assert message in err and len(err.splitlines()) <= 2 and "\x1b" not in err


@pytest.mark.parametrize("name", ["", "run", "convert", "explain", "export", "cache"])
def test_help_has_examples(name, command):
    status, out, _ = command(*name.split(), "--help")
    assert status == 0 and f"examples:\n  dy2st {name}" in out


def test_version(command):
    assert command("--version") == (0, f"dy2st {dy2st.__version__}\n", "")


def test_logging_is_off_unless_asked_for(python, write):
    write("script.py", KERNEL + "kernel(np.ones(3))\nkernel(np.ones(3, 'f'))")
    assert python("-m", "dy2st", "run", "script.py").err == ""
    first, second = python("-m", "dy2st", "run", "script.py", DY2ST_LOG="info").err.splitlines()
    assert first.startswith("dy2st: captured `kernel`")
    assert "`x` is a 1-d float32 array, and was a 1-d float64 array" in second
