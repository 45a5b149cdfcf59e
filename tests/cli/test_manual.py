"""The manual's examples, run in the order in which a reader meets them.

A Python block that starts with `# NAME.py` is saved. Any other is run, and a comment behind a
`print` is what it prints. In a console block, `...` stands for any text.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["getting-started", "command-line", "explain", "coming-from", "verify"]


@pytest.mark.parametrize("page", ["README", *(f"docs/{page}" for page in PAGES)])
def test_the_examples_do_what_the_page_says(page, command, python, write, capsys):
    text = (ROOT / f"{page}.md").read_text("utf-8")
    blocks = re.findall(r"^```(python|console)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    namespace = {}
    for language, block in blocks:
        if language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
                program, *words = shlex.split(line)
                status, out, err = {"dy2st": command, "python": python}[program](*words)
                assert status == 0 and (shows(shown, out + err) or shows(shown, err + out)), line
        elif name := re.match(r"# (\w+\.py)\n", block):
            write(name[1], block)
        else:
            exec(block, namespace)
            assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", block)


def shows(shown, printed):
    wanted = re.sub(r"\s*\.\.\.\s*", "...", " ".join(shown.split()))
    return doctest.OutputChecker().check_output(wanted, " ".join(printed.split()), doctest.ELLIPSIS)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.stem
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+://)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
