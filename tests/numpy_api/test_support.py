"""How much of NumPy the samples cover, and that the manual says what the code does."""

import ast
from pathlib import Path

import pytest

from numpy_api import support

FOLDER = Path(__file__).parent


def names_in_the_samples():
    """As `usage.tsv` spells them. In the samples, a generator is called `rng`."""
    for path in FOLDER.glob("samples/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute):
                dotted = ast.unparse(node)
                root = dotted.partition(".")[0]
                if root in ("np", "math", "special", "fft"):
                    yield dotted
                else:
                    yield f"{'np.random.Generator' if root == 'rng' else 'ndarray'}.{node.attr}"


def test_the_samples_use_every_name_that_real_projects_call():
    lines = (FOLDER / "usage.tsv").read_text().splitlines()
    _, *rows = (line.split("\t") for line in lines if not line.startswith("#"))
    sampled = set(names_in_the_samples())
    missing = {name: float(share) for name, share in rows if name not in sampled}
    assert missing == {}


def test_every_supported_name_has_a_sample():
    seen = support.observed()
    assert [name for name, composite in support.supported().items() if composite not in seen] == []


def test_the_table_in_the_manual_is_current():
    manual = support.MANUAL.read_text()
    if f"those of {support.VERSION}." not in manual:
        pytest.skip("the table was written for another version of NumPy")
    assert manual.endswith(support.table()), "run `PYTHONPATH=tests python -m numpy_api.support`"
