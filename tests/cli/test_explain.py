import html
import linecache
import os
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import dy2st


def notes_at(explanation, source):
    """The notes that are printed below the line that holds `source`."""
    below = re.search(rf"{re.escape(source)}.*\n?((?: +\|.*\n?)*)", str(explanation))[1]
    return [line.strip("| ") for line in below.splitlines()]


def hidden(x, w):
    return np.tanh(x[1:] @ w)


def model(x, w):
    h = hidden(x, w)
    ranked = np.sort(h, axis=0)
    return ranked.sum(axis=0)


def test_shapes_and_host_ops_stand_at_their_lines():
    explanation = dy2st.explain(model, np.ones((5, 3), "f"), np.ones((3, 2), "f"))

    assert str(explanation).startswith("model: 1 graph, no breaks, 1 host op")
    assert "input: x: float32[x0, x1] (5, 3)" in notes_at(explanation, "def model")
    assert "shape: float32[x0 - 1, w1] (4, 2)" in notes_at(explanation, "np.tanh")
    assert "host: calls numpy.sort" in notes_at(explanation, "ranked =")


def test_a_kernel_names_the_ops_and_the_lines_that_it_fuses():
    def bump(x):
        square = x * x
        return np.exp(-square) * x

    explanation = dy2st.explain(bump, np.ones(1000))

    [kernel] = [note for note in notes_at(explanation, "np.exp") if note.startswith("kernel")]
    assert "multiply x2" in kernel and "exp" in kernel
    assert kernel.endswith(f"fused with line {bump.__code__.co_firstlineno + 1}")


def test_every_break_is_found_and_the_call_leaves_no_trace(capsys):
    log = []

    def broken(x):
        x += 1
        os.getpid()
        log.append(np.random.rand())
        print("halfway")
        os.getcwd()
        return x * 2

    x, state = np.zeros(3), np.random.get_state()[1].copy()
    explanation = dy2st.explain(broken, x)

    for call in ("getpid", "getcwd"):
        cause, way_out = notes_at(explanation, f"os.{call}()")[-2:]
        assert cause.startswith("break:") and call in cause and way_out.startswith("way out:")
    assert "shape: float64[x0] (3,)" in notes_at(explanation, "return x * 2")
    assert (x.tolist(), log, capsys.readouterr().out) == ([0, 0, 0], [], "")
    np.testing.assert_array_equal(np.random.get_state()[1], state)


def test_past_recaptures_say_what_changed():
    class Scaler:
        @dy2st.to_static
        def scale(self, x, mode):
            return x * (2 if mode == "double" else 3)

    scaler = Scaler()
    scaler.scale(np.ones(2), "double")
    scaler.scale(np.ones(2), "triple")

    notes = notes_at(dy2st.explain(scaler.scale, np.ones(2), mode="double"), "def scale")

    assert "recapture: `mode` is 'triple', and was 'double'" in notes
    assert Scaler.scale.stats.captures == 2


def test_a_function_that_cannot_be_captured_says_why():
    def lazily(x):
        yield x

    explanation = dy2st.explain(lazily, np.ones(2))
    assert "runs as Python" in str(explanation)
    assert "generator" in notes_at(explanation, "def lazily")[0]


def test_a_function_without_source_is_explained_by_line_number():
    explanation = dy2st.explain(eval("lambda x: x * 2"), np.ones(2))
    assert "shape: float64[x0] (2,)" in str(explanation)


SCRIPT = """\
import sys
import numpy as np

def tiny(x):
    return x + 1  # </script><img src=x> \x1b[31m $title

def step(x, weights):
    while x.sum() > 1:
        x = np.exp(-x) * weights["<b>"] - tiny(x)
    return x

if __name__ == "__main__":
    print("arguments:", sys.argv[1:])
    step(np.ones(4), {"<b>": np.ones(4)})
"""


def test_the_command_runs_the_script_and_keeps_its_output_apart(command, write):
    write("script.py", SCRIPT)
    status, out, err = command("explain", "script.py", "--size", "3", "--", "--html")

    assert status == 0 and out.startswith("step: 1 graph") and "\x1b" not in out
    assert "arguments: ['--size', '3', '--html']" in err and "skipped `tiny`" in err


def test_a_named_function_is_explained_as_called_or_for_the_inputs(command, write):
    write("script.py", SCRIPT)
    assert "float64[x0] (4,)" in command("explain", "script.py:tiny").out

    status, out, err = command("explain", "script.py:tiny", "--input", "x:int32[batch,3]")
    assert (status, err) == (0, "") and "shape: int32[batch, 3]" in out


def test_the_page_stands_alone_and_the_users_text_stays_text(command, write, tmp_path):
    write("script.py", SCRIPT)
    assert command("explain", "script.py", "--html", "page.html")[:2] == (0, "")
    page = (tmp_path / "page.html").read_text("utf-8")

    assert html.escape("</script><img src=x>") in page and "<img" not in page
    assert not re.search(r"https?:|<link|<script src|@import", page)
    drawing = ElementTree.fromstring(re.search(r"<svg.*</svg>", page, re.DOTALL)[0])
    rows = {row.find("text").text: row.get("data-line") for row in drawing.iter("g")}
    assert {"x", "weights['<b>']", "loop", "exp"} <= set(rows)
    assert re.search(rf'<div data-line="{rows["exp"]}"><code><i>9</i>', page)


@pytest.mark.parametrize("frontend", ["bytecode", "ast"])
def test_in_a_notebook_a_redefined_cell_takes_effect_and_is_shown(frontend, monkeypatch):
    notebook = {"np": np}

    def run_cell(source):
        name = f"<cell-{len(linecache.cache)}>"
        monkeypatch.setitem(linecache.cache, name, (1, None, source.splitlines(True), name))
        exec(compile(source, name, "exec"), notebook)

    run_cell("def helper(x):\n    return x + 1\n")
    run_cell("def outer(x):\n    return helper(x) * 2\n")
    compiled = dy2st.to_static(notebook["outer"], full_graph=True, frontend=frontend)
    assert compiled(np.ones(1)) == 4
    run_cell("def helper(x):\n    return x + 10\n")

    assert compiled(np.ones(1)) == 22
    assert "return x + 10" in dy2st.explain(compiled, np.ones(1))._repr_html_()


def test_the_cache_is_shown_and_cleared(command, tmp_path, monkeypatch):
    from dy2st_runtime.native import cache

    monkeypatch.setenv("DY2ST_CACHE_DIR", str(tmp_path))
    cache.write("key", b"code")
    (tmp_path / "notes.txt").write_text("mine")

    assert f"folder:  {tmp_path}\nentries: 1\n" in command("cache", "info").out
    assert command("cache", "clear").status == 0
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
