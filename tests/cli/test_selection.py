import ast
import textwrap
from pathlib import Path

import pytest

from dy2st.scripts.selection import select

HEAVY = "return np.exp(-x * x).sum() / 2"
WORKLOADS = sorted((Path(__file__).parents[2] / "benchmarks/workloads").glob("*.py"))


@pytest.fixture
def selected(tmp_path):
    def selected(source):
        return select(ast.parse("import numpy as np\n" + textwrap.dedent(source)), tmp_path)

    return selected


@pytest.mark.parametrize(
    "source",
    [
        f"def f(x): {HEAVY}",
        "def f(u): u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])",
        "def f(a, b): return (a @ b + a) * 2 - b",
        "def f(a: np.ndarray):\n for i in range(9): a[i] = i",
        "def f(a):\n for i in range(9): a[i] = i\nf(np.zeros(9))",
        "import copy\ndef f(a):\n for i in range(9): a[i] = i\nf(copy.deepcopy(np.zeros(9)))",
        "from numpy import *\ndef f(x): return sqrt(sin(x) + cos(x))",
        "import time\ndef f(x):\n t = time.time()\n for _ in range(9): x = np.sin(x) * 2",
        f"import functools\n@functools.lru_cache(8)\ndef f(x): {HEAVY}",
        f"if True:\n class Model:\n  @staticmethod\n  def f(x): {HEAVY}",
    ],
)
def test_array_work_is_chosen(selected, source):
    assert [function.name for function in selected(source).functions] == ["f"]


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return x * x + 2 * x + 1 - x / 3",
        "def f(rows):\n for row in rows: row[0] += row[1]",
        "def f(table, i, j): return table[i, j] + table[j, i] * 2 - 1 + i",
        f"import dy2st\n@dy2st.to_static(full_graph=True)\ndef f(x): {HEAVY}",
        f"from dy2st import not_to_static\n@not_to_static\ndef f(x): {HEAVY}",
        "for word in ['a', 'b']: print(word * 2)",
    ],
)
def test_other_code_is_left_without_a_word(selected, source):
    selection = selected(source)
    assert selection.functions == selection.loops == selection.skipped == []


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("def f(x): return np.sqrt(x)", "too little"),
        ("a = np.ones(9)\ndef f(i, j): return a[i] * a[j] + a[j] * 2 - a[0] / 3", "too little"),
        ("def f(t): return np.exp(-t * t) * np.sin(t) + 1\nprint(f(0.5))", "too little"),
        ("def f(x): yield np.exp(-x * x).sum()", "generator"),
        (f"import numba\n@numba.njit\ndef f(x): {HEAVY}", "numba.njit"),
        (f"import numba\ndef f(x): {HEAVY}\ng = numba.jit(cache=True)(f)", "plain function"),
        (f"def f(x): {HEAVY}\nf.__code__.co_argcount", "plain function"),
        (f"class A:\n def __init__(self, x): {HEAVY}", "special method"),
        ("def f(x): return f(np.exp(x[1:] * 2 + 1))", "recursive"),
        (f"import sys\ndef g():\n def f(x): {HEAVY}\n sys.exit()", "move it out"),
        ("import time\ndef f(x):\n while x.sum(): x *= time.time()", "`time.time` in a loop"),
        ("def f(x):\n file = open('a')\n for i in x.T: file.write(str(i * 2))", "`file.write`"),
        ("def f(x):\n with open('a') as file:\n  for line in file: x.T[0] += 1", "`next(file)`"),
        ("def save(x): print(x, file=open('a'))\nfor i in range(9): save(np.ones(i))", "`open`"),
        ("import sys\ndef f(a):\n for v in a @ a.T: print(v)\n sys.exit()", "`sys.exit`"),
        ("def f(a, todo):\n while todo: a.T[todo.pop()] += 1", "`todo.pop` in a loop"),
        ("for name in list(vars()): np.ones(3)", "`vars`"),
        ("for i in range(9): x: float = np.ones(3)", "annotated"),
    ],
)
def test_array_code_that_would_not_gain_is_skipped_with_its_reason(selected, source, why):
    selection = selected(source)
    assert selection.functions == selection.loops == []
    assert any(why in skipped.why for skipped in selection.skipped), selection.skipped


@pytest.mark.parametrize("path", WORKLOADS, ids=lambda path: path.stem)
def test_a_workloads_main_function_is_chosen(selected, path):
    selection = selected(f"{path.read_text()}\nmain(*inputs(np.random.default_rng(0), 1))")
    assert "main" in [function.name for function in selection.functions]


def test_a_variable_is_not_taken_for_its_namesake_in_another_scope(tmp_path):
    source = """
        import time
        import numpy as np

        def work(x):
            t = np.exp(x) * 2 + 1
            return t.reshape(-1) / t.sum()

        t = time.perf_counter()
    """
    selection = select(ast.parse(textwrap.dedent(source)), tmp_path)
    assert [function.name for function in selection.functions] == ["work"]
